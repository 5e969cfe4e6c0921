"""The random walk behind `PercentileTest`: its settings, their cost and accuracy, and the walk itself.

In docs/proofs/selection.md, `steps` is m, `flip` is α, `shift` is Δ, and the two scales are s and b.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from fractions import Fraction

import numpy as np

from peekless._privacy.mechanisms.logit_shift import Floats, flipped_logit, logistic
from peekless._privacy.mechanisms.utility import noise_reach
from peekless._privacy.sampling.noise import RandomSource

# The noise lies on a grid of shift/_CELLS, so the bar is a fraction and a move of `shift` stays on it.
_CELLS = 1 << 20


@dataclass(frozen=True)
class Walk:
    """Any number of walks against one bar, up to the first that ends above, costs `epsilon`.

    `query_cost` pays for fresh noise on each query's bar. With 0, the walk's own randomness serves instead.
    """

    epsilon: Fraction
    shift: float
    flip: float
    steps: int
    query_cost: Fraction = Fraction(0)
    centre: float = 0.0

    @property
    def bar_cost(self) -> Fraction:
        return self.epsilon - (self.query_cost or 2 * self.steps * Fraction(self.shift))

    @property
    def bar_scale(self) -> float:
        return self.shift / float(self.bar_cost)

    @property
    def query_scale(self) -> float:
        return 2 * self.shift / float(self.query_cost) if self.query_cost else 0.0

    def draw_bar(self, source: RandomSource) -> Fraction:
        """The secret bar, drawn once."""
        return Fraction(self.centre) + self._noise(source, _CELLS / self.bar_cost)

    def ends_above(self, source: RandomSource, bar: Fraction, passes: Callable[[], bool]) -> bool:
        """True with chance logistic(steps·(flipped_logit(p) − bar)), where p is the chance of `passes()`."""
        if self.query_cost:
            bar += self._noise(source, 2 * _CELLS / self.query_cost)
        height = 0
        while abs(height) < self.steps:
            step = 1 if passes() != source.bernoulli(self.flip) else -1
            if source.bernoulli_exp(step * bar):
                height += step
        return height > 0

    def reach(self, queries: int, risk: float) -> float:
        """How far noise can carry any of `queries` verdicts' log-odds one way, except with chance `risk`."""
        scale, weight = 1 / self.steps, 1.0
        if self.query_cost:
            scale = self.query_scale
            weight = math.pi / scale / math.sin(math.pi / scale) / 2
        return noise_reach(self.bar_scale, scale, weight * queries, risk) + 2 * self.shift / _CELLS

    def chance_at(self, distance: float) -> float:
        """The passing chance whose log-odds lie this far from the centre. Outside [0, 1] if there is none."""
        return (float(logistic(self.centre + distance)) - self.flip) / (1 - 2 * self.flip)

    def expected_runs(self, chances: Floats) -> Floats:
        """The mean length of a walk at each passing chance, by quadrature over the bar's noise."""
        noise, weights = self._noise_density()
        bars = self.centre + noise
        logits = flipped_logit(chances, self.flip)[:, None]
        half = np.maximum(np.abs(logits - bars) / 2, 1e-9)
        moves = self.steps * np.tanh(self.steps * half) / np.tanh(half)
        moving = logistic(logits) * np.exp(-np.maximum(bars, 0)) + logistic(-logits) * np.exp(
            np.minimum(bars, 0)
        )
        return np.asarray(moves / moving @ weights)

    def most_expected_runs(self) -> float:
        """Walks are longest near the centre, or at an extreme where most runs make no move."""
        near = [self.chance_at(distance) for distance in np.linspace(-2, 2, 17) / self.steps]
        return float(self.expected_runs(np.clip([0, 1, *near], 0, 1)).max())

    def _noise(self, source: RandomSource, cells: Fraction) -> Fraction:
        return Fraction(self.shift) / _CELLS * source.discrete_laplace(cells)

    def _noise_density(self) -> tuple[Floats, Floats]:
        narrow, wide = sorted([self.bar_scale, self.query_scale])
        share = min(max(narrow / wide, 1e-9), 0.999)
        units = np.linspace(-25, 25, 1001)
        density = np.exp(-np.abs(units)) - share * np.exp(-np.abs(units) / share)
        return wide * units, density / density.sum()
