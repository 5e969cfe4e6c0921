"""How the model learns from guesses. Stored holdouts are verified against its numbers."""

import math
from dataclasses import dataclass, field
from typing import Self

import numpy as np

from peekless._holdout.bounds.menu import Menu
from peekless._holdout.models.experts import FOLLOWS, mixed, student_cdf
from peekless._tables.values import Floats

_STRETCH = np.linspace(-4, 4, 41)
_WIDTHS = 8
# Offsets and widths are in units of the sampling error. Offsets are dense near 0 and reach ±14.
_OFFSET, _WIDTH = (
    axis.ravel() for axis in np.meshgrid(np.sinh(_STRETCH) / 2, 2.0 ** (np.arange(_WIDTHS) - 4))
)
_PRIOR = (
    np.tile(np.cosh(_STRETCH), _WIDTHS) / (1 + _OFFSET**2 / 3) ** 1.5 / (1 + np.log2(2 * _WIDTH) ** 2 / 6)
)
_PRIOR /= _PRIOR.sum()
# A step of a random walk among the offsets.
_WALK = (np.eye(len(_STRETCH), k=1) + np.eye(len(_STRETCH), k=-1)) / 2
_WALK[0, 0] = _WALK[-1, -1] = 1 / 2
# The share of the weights that returns to the prior after each guess, so that none falls to nothing.
_RETURNING = 2.0**-16


@dataclass(frozen=True, eq=False)
class Guesses:
    """A mixture of the plain forecast and of experts that expect the score at some offset and width from the guess.

    `trust` is the log of the odds on those experts. They start even, so bad guesses cost about one bit in all.
    """

    trust: float = 0.0
    weights: Floats = field(default_factory=_PRIOR.copy)
    seen: int = 0

    def plain_weight(self, hedge: float) -> float:
        """The plain forecast's weight in all, where each expert keeps the share `hedge` for it."""
        doubt, belief = self._odds
        return doubt + belief * hedge

    def chances_below(self, menu: Menu, guess: float, edge: float) -> Floats:
        """Each expert's chance of a utility under `edge`."""
        return student_cdf(((edge - guess) / menu.error_near(guess) - _OFFSET) / _WIDTH)

    def mix(self, plain: Floats, rows: Floats, hedge: float) -> tuple[Floats, Self]:
        """The mixture's row, from the plain forecast's and each expert's.

        A search slowly overfits its validation rows, so the weights drift among the offsets, ever more slowly.
        """
        guided, weights = mixed(self.weights, (1 - hedge) * rows + hedge * plain)
        drift = 0.5 / math.sqrt(self.seen + 1)
        weights = (1 - drift) * weights + drift * (weights.reshape(_WIDTHS, -1) @ _WALK).ravel()
        weights = (1 - _RETURNING) * weights + _RETURNING * _PRIOR
        row, after = self.choose(plain, guided)
        return row, type(self)(after.trust, weights, self.seen + 1)

    def choose(self, plain: Floats, guided: Floats) -> tuple[Floats, Self]:
        """The mixture's row, from the plain forecast's and one for all the experts."""
        doubt, belief = self._odds
        trust = self.trust + math.log(guided[FOLLOWS] / plain[FOLLOWS])
        return doubt * plain + belief * guided, type(self)(trust, self.weights, self.seen)

    @property
    def _odds(self) -> tuple[float, float]:
        lesser = math.exp(-abs(self.trust))
        pair = lesser / (1 + lesser), 1 / (1 + lesser)
        return pair if self.trust > 0 else pair[::-1]
