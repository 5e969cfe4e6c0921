"""The default grid of a loss, whose cells shrink with the loss."""

import math
from bisect import bisect_left
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property, lru_cache
from itertools import pairwise

from peekless._holdout.bounds.scale import Grid, Scale
from peekless._shared.checks import as_written

# Cells stop shrinking this many powers of ten below the worst loss.
_DECADES = 9


@dataclass(frozen=True)
class _Band:
    """Losses above `start`, in cells of one `step`. There are `before` cells of smaller losses, apart from 0's."""

    start: Fraction
    step: Fraction
    before: int


@dataclass(frozen=True)
class LossGrid(Grid):
    """Between one round loss and the next (…, 0.1, 0.2, 0.5, 1, …) the cells are even, and their step is round.

    A cell is about the share 2 · `step` / range of its loss, which for the default step is 1/√rows, as is the
    sampling error of most losses. No cell is wider than `step`. Cell 0 holds a loss of 0, and worse cells are negative.
    """

    def floor(self, cell: int) -> Fraction:
        band = self._bands[max(0, bisect_left(self._bands, -cell, key=lambda band: band.before) - 1)]
        return (cell + band.before) * band.step - band.start

    def step_at(self, score: float) -> float:
        # A round score is the worse edge of its cell, which its float may just miss.
        cell = self.cell(-as_written(score))
        return float(self.floor(cell + 1) - self.floor(cell))

    def _unclipped(self, utility: Fraction) -> int:
        band = self._bands[max(0, bisect_left(self._bands, -utility, key=lambda band: band.start) - 1)]
        return (utility + band.start) // band.step - band.before

    @cached_property
    def _bands(self) -> list[_Band]:
        worst = -self.scale.utilities[0]
        top = _decade(worst)
        starts = [
            digit * top / Fraction(10) ** down for down in range(_DECADES, -2, -1) for digit in (1, 2, 5)
        ]
        bands, before = [], 0
        for start, end in pairwise([Fraction(0), *starts]):
            # A step of at most the decade divides the band.
            step = round_below(min(2 * self.step * end / worst, self.step, _decade(start or end)))
            bands.append(_Band(start, step, before))
            before += (end - start) // step
        return bands


@lru_cache(maxsize=256)
def default_grid(scale: Scale, step: float) -> Grid:
    """The grid of a metric with a range, where the host sets no step. `step` is a `default_step`."""
    return (LossGrid if scale.is_loss else Grid)(scale, as_written(step))


def _decade(number: Fraction) -> Fraction:
    """The greatest power of ten that is at most `number`."""
    power = Fraction(10) ** round(math.log10(number))
    return power if power <= number else power / 10


def round_below(number: Fraction) -> Fraction:
    """The greatest of 1, 2 and 5 times a power of ten that is at most `number`."""
    decade = _decade(number)
    return next(digit * decade for digit in (5, 2, 1) if digit * decade <= number)
