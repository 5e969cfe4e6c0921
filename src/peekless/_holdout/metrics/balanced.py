"""Balanced accuracy: the mean recall of the classes that the rows hold. Its truth is that of all the classes."""

from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import NDArray

from peekless._holdout.bounds.betting import DIFFERENCES, Bets
from peekless._holdout.bounds.classwise import ClassMean
from peekless._holdout.bounds.evidence import Level, TailTest, Test
from peekless._holdout.bounds.tails import BoundedDifferences, BoundedMean, Narrower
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
        """Plain rows are tested given the classes' sizes, which stay secret (H16)."""
        if not self.rows.is_plain:
            return ClassMean(self.hits, self.rows.class_sizes, self.rows.public_units)
        held = self.rows.class_sizes > 0
        sizes = self.rows.class_sizes[held]
        weighted = len(sizes) ** 2 / float(np.sum(1 / sizes))
        tail = Narrower(
            BoundedMean(len(sizes) * int(sizes.min())), BoundedDifferences(weighted, 1 / weighted)
        )
        return _OfSomeClasses(TailTest(tail, self.utility), float(held.mean()))

    def against(self, other: Self) -> Test:
        """Every class stakes the same in all, so that a gain on a large class cannot hide a loss on a small one."""
        rows, held = self.rows, self.rows.class_sizes > 0
        if not rows.is_plain:
            return super().against(other)
        sizes = rows.class_sizes[held]
        won, lost = (
            rows.by_class(rows.classes.codes, ours & ~theirs)[held]
            for ours, theirs in ((self.right, other.right), (other.right, self.right))
        )
        stakes, counts = sizes.min() / sizes, np.concatenate([won, sizes - won - lost, lost])
        a, b = np.outer([1, 0.5, 0], stakes).ravel(), np.tile(stakes, 3)
        return _OfSomeClasses(Bets(a, b, counts, float(sizes @ stakes**2), DIFFERENCES), float(held.mean()))


class BalancedAccuracy(Metric):
    expects = "class"
    steadiness = 1 / 2
    share_of_rows = 1 / 3
    assumes = ALIKE
    needs_classes = True

    def measure(self, rows: Rows, predictions: Values) -> Measurement:
        codes, sizes = rows.classes.codes, rows.class_sizes
        right = rows.as_label_codes(predictions) == codes
        hits = rows.by_class(codes, right)
        return _Recalls(
            sum(map(ratio, hits, sizes), Fraction(0)) / int(np.count_nonzero(sizes)), rows, right, hits
        )
