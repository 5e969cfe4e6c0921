"""The answers that a question about a score can get, and the interval that each one claims. All of it is public."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar, NamedTuple, Self

from peekless._holdout.bounds.scale import Bounds, Grid
from peekless._holdout.bounds.window import window_size

SIZES_IN_DOUBLING = 6
# Added to the log of one over the level. With these, one test certifies about the same size as the level falls.
_USUAL_COST, _COST_OF_MISSES = 1.3, 2.5
# A 0/1 score's variance is taken this far from the score towards the truth, which mimics the binomial's skew.
_SKEW = 2 / 3


class Reading(NamedTuple):
    """A score's cell, and the number of a size on the menu. Size 0 is the only one of most menus."""

    cell: int
    size: int = 0

    @property
    def outcome(self) -> int | list[int]:
        """The form that the record keeps."""
        return [self.cell, self.size] if self.size else self.cell

    @classmethod
    def of(cls, outcome: Any) -> Self:
        return cls(outcome) if isinstance(outcome, int) else cls(*outcome)


@dataclass(frozen=True)
class Menu:
    """Cells with no claims. `error` is a typical sampling error, and `log_level` the level before the answer."""

    # Whether its claims follow from the cell, so that an upper one holds for every entry that scored no more.
    IS_PUBLIC: ClassVar = True

    grid: Grid
    error: float
    log_level: float

    @property
    def sizes(self) -> int:
        return 1

    def at(self, size: int) -> Self:
        """The menu with the grid and the error of answers of this size."""
        return self

    def error_near(self, utility: float) -> float:
        """About how far apart two samples put such a score. A small loss varies little."""
        grid, scale = self.grid, self.grid.scale
        share = min(1.0, 3 * abs(utility) / scale.width) if scale.is_loss else 1.0
        return max(share * self.error, grid.step_at(scale.score(utility)) / 2)

    def log_level_at(self, bits: float) -> float:
        return self.log_level - bits * math.log(2)

    def claims(self, reading: Reading, lower: float, upper: float) -> tuple[float | None, float | None]:
        """The least and the greatest true utility. The two claims get shares of the level of so many bits."""
        return None, None

    def window(self, reading: Reading, first: int, lower: float, upper: float) -> int | None:
        """At least how many cells of this size, from `first` up, share a truth with the reading. None for no claims.

        `lower` and `upper` are the most bits that any of their claims is made at.
        """
        return None


@dataclass(frozen=True)
class BoundMenu(Menu):
    """One size, whose claims are those of a public bound (H5)."""

    bounds: Bounds

    def claims(self, reading: Reading, lower: float, upper: float) -> tuple[float, float]:
        return self._low(reading.cell, lower), self._high(reading.cell, upper)

    def window(self, reading: Reading, first: int, lower: float, upper: float) -> int:
        return window_size(
            lambda cell: self._low(cell, lower),
            lambda cell: self._high(cell, upper),
            reading.cell,
            first,
            self.grid.last,
        )

    def _low(self, cell: int, bits: float) -> float:
        low = self.bounds.at_least(self.grid.floor(cell), self.log_level_at(bits))
        assert low is not None
        return low

    def _high(self, cell: int, bits: float) -> float:
        high = self.bounds.at_most(self.grid.floor(cell + 1), self.log_level_at(bits), strictly=True)
        assert high is not None
        return high


@dataclass(frozen=True)
class SizedMenu(Menu):
    """An answer claims what a 0/1 score in its cell would on so many rows as its size, once a test agrees (H3).

    The claims depend on nothing but the reading and the level before it, and both ends rise with the cell. Size 0
    claims the whole range, and `usual_rows` is a likely size. `follow` gives the grid and the error for a number of
    rows, unless they are fixed. Without `has_windows`, the level that an answer leaves does not rest on the test.
    """

    IS_PUBLIC: ClassVar = False

    units: int
    usual_rows: float
    has_windows: bool
    follow: Callable[[float], tuple[Grid, float]] | None = None

    @cached_property
    def sizes(self) -> int:
        """No test proves more than a size of 4·units² claims."""
        return size_of(4 * self.units**2) + 1

    def at(self, size: int) -> Self:
        if not 0 <= size < self.sizes:
            raise ValueError("no such size")
        if self.follow is None:
            return self
        grid, error = self.follow(rows_of(size))
        return replace(self, grid=grid, error=error)

    def shares(self, reading: Reading) -> tuple[float, float]:
        """Its two claims, as shares of the range."""
        return self._low(reading.cell, reading.size), self._high(reading.cell, reading.size)

    def claims(self, reading: Reading, lower: float = 0, upper: float = 0) -> tuple[float, float]:
        low, high = self.shares(reading)
        return self.grid.scale.at_least(low), self.grid.scale.at_most(high)

    def window(self, reading: Reading, first: int, lower: float, upper: float) -> int:
        (cell, size), last = reading, self.grid.last
        if not self.has_windows:
            return last - first + 1
        return window_size(lambda it: self._low(it, size), lambda it: self._high(it, size), cell, first, last)

    def _low(self, cell: int, size: int) -> float:
        return least_share(self._edge(cell), rows_of(size), self.units, self.log_level) if size else 0.0

    def _high(self, cell: int, size: int) -> float:
        return (
            1 - least_share(1 - self._edge(cell + 1), rows_of(size), self.units, self.log_level)
            if size
            else 1.0
        )

    def _edge(self, cell: int) -> float:
        return min(max(float(self.grid.scale.share(self.grid.floor(cell))), 0.0), 1.0)


def least_share(score: float, rows: float, units: int, log_level: float) -> float:
    """The menu's lower end, which rises with the score (H3).

    For coin flips it is score − d, where d² = k·y(1 − y) at y = score − `_SKEW`·d. But however small the variance, the
    `units` may have missed a few worst cases, and a bet then needs more room.
    """
    k = 2 * (_USUAL_COST - log_level) / rows
    square, linear = 1 + k * _SKEW**2, k * _SKEW * (1 - 2 * score)
    distance = min(
        score, (math.sqrt(linear**2 + 4 * square * k * score * (1 - score)) - linear) / (2 * square)
    )
    missed = score * min((_COST_OF_MISSES - log_level) / units, 1 / 2)
    return score - (distance if distance >= 2 * missed else missed + distance**2 / (4 * missed))


def rows_of(size: int) -> float:
    return float(2 ** (size / SIZES_IN_DOUBLING))


def size_of(rows: float) -> int:
    return round(SIZES_IN_DOUBLING * math.log2(max(rows, 1)))
