"""Balanced accuracy: the mean recall of the classes that the rows hold. Its truth is that of all the classes."""

from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import NDArray

from peekless._holdout.bounds.betting import DIFFERENCES, KNOWN_VARIANCE, Bets
from peekless._holdout.bounds.classwise import ClassMean
from peekless._holdout.bounds.evidence import Level, Test
from peekless._holdout.metrics.base import Measurement, Metric, Rows, ratio
from peekless._tables.values import Floats, Values

ALIKE = "rows are drawn alike, in every batch, and that submitters do not see their inputs"


@dataclass(frozen=True, repr=False, eq=False)
class _OfSomeClasses(Test):
    """`test` is about the share `held` of the classes. The others may have any score."""

    test: Test
    held: float

    @cached_property
    def mirror(self) -> Test:
        return _OfSomeClasses(self.test.mirror, self.held)

    def exceeds(self, bar: float, level: Level) -> bool:
        return self.test.exceeds(bar / self.held, level)

    def _floor(self, level: Level) -> float:
        return self.held * self.test.floor(level)


@dataclass(frozen=True, repr=False, eq=False)
class _Recalls(Measurement):
    rows: Rows
    right: NDArray[np.bool_]
    hits: Floats

    @cached_property
    def test(self) -> Test:
        if not self.rows.is_plain:
            return ClassMean(self.hits, self.rows.class_sizes, self.rows.public_units)
        return self._given_class_sizes(
            {1.0: self.hits, 0.0: self.rows.class_sizes - self.hits}, KNOWN_VARIANCE
        )

    def against(self, other: Self) -> Test:
        if not self.rows.is_plain:
            return super().against(other)
        rows = self.rows
        won, lost = (
            rows.by_class(rows.classes.codes, ours & ~theirs)
            for ours, theirs in ((self.right, other.right), (other.right, self.right))
        )
        return self._given_class_sizes({1.0: won, 0.5: rows.class_sizes - won - lost, 0.0: lost}, DIFFERENCES)

    def _given_class_sizes(self, counts: dict[float, Floats], likely: range) -> Test:
        """From how many rows of each class have each value (H16). Every class stakes the same in all."""
        held = self.rows.class_sizes > 0
        sizes = self.rows.class_sizes[held]
        stakes = sizes.min() / sizes
        a, b = np.outer(list(counts), stakes).ravel(), np.tile(stakes, len(counts))
        bets = Bets(
            a, b, np.concatenate([it[held] for it in counts.values()]), float(sizes @ stakes**2), likely
        )
        return _OfSomeClasses(bets, float(held.mean()))


class BalancedAccuracy(Metric):
    expects = "class"
    steadiness = 1 / 2
    share_of_rows = 1 / 3
    assumes = ALIKE

    def measure(self, rows: Rows, predictions: Values) -> Measurement:
        codes, sizes = rows.classes.codes, rows.class_sizes
        right = rows.as_label_codes(predictions) == codes
        hits = rows.by_class(codes, right)
        return _Recalls(
            sum(map(ratio, hits, sizes), Fraction(0)) / int(np.count_nonzero(sizes)), rows, right, hits
        )
