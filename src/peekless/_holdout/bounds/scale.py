"""A metric's direction and range, and the grid on which scores are released.

Inside the package a score is a *utility*: the metric's value, negated if lower is better, so that more is
always better. Bounds and tests see a utility as a *share* of the range, from 0 (worst) to 1 (best).
"""

import math
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property

from peekless._holdout.bounds.tails import Tail

# Where a metric has no range, cells past this one count as this one.
_FARTHEST_CELL = 2**62
# Every bound moves outwards by this share, which covers the rounding on the way back to a score.
_OUTWARDS = 1e-13


@dataclass(frozen=True)
class Scale:
    """`squared` marks a root of a mean, such as RMSE, whose share is linear in the score's square."""

    higher_is_better: bool
    limits: tuple[Fraction, Fraction] | None
    squared: bool = False

    def utility(self, score: Fraction) -> Fraction:
        return score if self.higher_is_better else -score

    def score(self, utility: Fraction | float) -> float:
        return float(utility if self.higher_is_better else -utility) + 0.0  # The sum turns −0.0 into 0.0.

    @cached_property
    def is_loss(self) -> bool:
        """Whether the best score is 0, and there is a worst."""
        return not self.higher_is_better and self.limits is not None and self.limits[0] == 0

    @cached_property
    def utilities(self) -> tuple[Fraction, Fraction]:
        """The worst and the best utility."""
        assert self.limits is not None
        worst, best = sorted(map(self.utility, self.limits))
        return worst, best

    @cached_property
    def width(self) -> float:
        return float(self.utilities[1] - self.utilities[0])

    def share(self, utility: Fraction) -> Fraction:
        """The utility's place in the range. It is below 0 or above 1 for a utility outside the range."""
        worst, best = self.utilities
        if worst == 0 and best == 1:
            return utility
        shortfall = (best - utility) / (best - worst)
        return 1 - shortfall * abs(shortfall) if self.squared else 1 - shortfall

    def utility_of_share(self, share: float) -> float:
        worst, best = self.utilities
        if share <= 0 or share >= 1:
            return float(worst if share <= 0 else best)
        return float(best) - self.width * (math.sqrt(1 - share) if self.squared else 1 - share)

    def at_least(self, share: float) -> float:
        """The utility of a lower bound on the share, rounded outwards."""
        return self.utility_of_share(share - _OUTWARDS)

    def at_most(self, share: float) -> float:
        return self.utility_of_share(share + _OUTWARDS)

    @cached_property
    def differences(self) -> "Scale":
        """The scale of one score less another."""
        if self.limits is None:
            return Scale(True, None)
        return Scale(True, (self.limits[0] - self.limits[1], self.limits[1] - self.limits[0]))

    def ordered(self, worst: float | None, best: float | None) -> tuple[float | None, float | None]:
        """Bounds on a utility as `low` and `high` on the score."""
        low, high = (worst, best) if self.higher_is_better else (best, worst)
        return None if low is None else self.score(low), None if high is None else self.score(high)


@dataclass(frozen=True)
class Bounds:
    """Claims about the true utility that follow from a public bound. Each is None where there is no such bound."""

    scale: Scale
    tail: Tail | None

    def at_least(self, utility: Fraction, log_level: float) -> float | None:
        """A lower bound on the truth, from a sample utility of `utility` or more."""
        if self.tail is None:
            return None
        return self.scale.at_least(self.tail.low(self.scale.share(utility), log_level))

    def at_most(self, utility: Fraction, log_level: float, *, strictly: bool = False) -> float | None:
        """An upper bound on the truth, from a sample utility of `utility` or less (or, `strictly`, less)."""
        if self.tail is None:
            return None
        share = self.scale.share(utility)
        return self.scale.at_most(
            self.tail.high(self.tail.just_below(share) if strictly else share, log_level)
        )


@dataclass(frozen=True)
class Grid:
    """Cell c holds the utilities from `origin` + c·`step` up to, and without, the next cell's."""

    scale: Scale
    step: Fraction
    origin: Fraction = Fraction(0)

    def cell(self, utility: Fraction) -> int:
        return max(self.first, min(self._unclipped(utility), self.last))

    def floor(self, cell: int) -> Fraction:
        return self.origin + cell * self.step if self.origin else cell * self.step

    def score(self, cell: int, part: Fraction = Fraction(0)) -> float:
        """The score shown for a cell: its worse edge, or `part` of the way in, kept inside the range."""
        utility = (1 - part) * self.floor(cell) + part * self.floor(cell + 1)
        if self.scale.limits is not None:
            utility = max(self.scale.utilities[0], min(utility, self.scale.utilities[1]))
        return self.scale.score(utility)

    def step_at(self, score: float) -> float:
        """The width of the cell that holds this score."""
        return float(self.step)

    @cached_property
    def first(self) -> int:
        return self._unclipped(self.scale.utilities[0]) if self.scale.limits else -_FARTHEST_CELL

    @cached_property
    def last(self) -> int:
        return self._unclipped(self.scale.utilities[1]) if self.scale.limits else _FARTHEST_CELL

    def span(self, first: int, last: int) -> tuple[float, float]:
        """The utilities that fall in cells `first` to `last`. The grid's two ends are open."""
        return (
            -math.inf if first <= self.first else float(self.floor(first)),
            math.inf if last >= self.last else float(self.floor(last + 1)),
        )

    def _unclipped(self, utility: Fraction) -> int:
        return (utility - self.origin) // self.step


def default_step(width: float, rows: float) -> float:
    """The round number (1, 2 or 5 times a power of ten) nearest to 0.5/√rows of the range."""
    target = math.log10(width * 0.5 / math.sqrt(max(rows, 1)))
    steps = [float(f"{digit}e{math.floor(target)}") for digit in (1, 2, 5, 10)]
    return min(steps, key=lambda step: abs(math.log10(step) - target))
