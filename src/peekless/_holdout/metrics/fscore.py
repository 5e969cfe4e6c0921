"""Precision, recall and the F-scores of one class. Each is a ratio of sums, and 0 where its denominator is."""

from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from typing import Self

import numpy as np

from peekless._holdout.bounds.betting import DIFFERENCES, Bets
from peekless._holdout.bounds.evidence import Test
from peekless._holdout.bounds.paired import RatioDifference
from peekless._holdout.metrics.base import Measurement, Metric, Rows, without_rounding_noise
from peekless._tables.values import Floats, Integers, Values

# A row's kind is 0 for a true negative, 1 for a false alarm, 2 for a miss and 3 for a hit.
_HITS = np.array([0.0, 0, 0, 1])


@dataclass(frozen=True, repr=False, eq=False)
class _Confusion(Measurement):
    """`sizes` holds each kind's b, and `totals` its weight among the rows."""

    rows: Rows
    kinds: Integers
    sizes: Floats
    totals: Floats

    @cached_property
    def test(self) -> Bets:
        if self.rows.is_plain:
            return Bets(_HITS, self.sizes, self.totals, self.rows.public_units)
        return Bets.of_units(*self._pairs, self.rows.public_units)

    def against(self, other: Self) -> Test:
        units = self.rows.public_units
        if self.rows.is_plain:
            ours, theirs = np.divmod(np.arange(16), 4)
            pairs = _HITS[ours], self.sizes[ours], _HITS[theirs], self.sizes[theirs]
            counts: Floats | None = np.bincount(4 * self.kinds + other.kinds, minlength=16).astype(float)
        else:
            pairs, counts = (*self._pairs, *other._pairs), None
        if self.sizes[1]:
            return RatioDifference(pairs, counts, self.test, other.test)
        # Recall's denominator is the same for every model.
        a, b = np.clip((pairs[1] + pairs[0] - pairs[2]) / 2, 0, pairs[1]), pairs[1]
        return (
            Bets.of_units(a, b, units, DIFFERENCES)
            if counts is None
            else Bets(a, b, counts, units, DIFFERENCES)
        )

    @property
    def _pairs(self) -> tuple[Floats, Floats]:
        return self.rows.unit_sums(_HITS[self.kinds]), self.rows.unit_sums(self.sizes[self.kinds])


class FScore(Metric):
    """Hits, over a weighted mean of the positive rows and the rows called positive.

    The first have the weight `of_recall`: 0 for precision, 1 for recall, and β² / (1 + β²) for an F-score.
    """

    expects = "class"
    steadiness = 1 / 4

    def __init__(self, of_recall: Fraction, positive: int) -> None:
        self.sizes, self.positive = (Fraction(0), 1 - of_recall, of_recall, Fraction(1)), positive

    def measure(self, rows: Rows, predictions: Values) -> Measurement:
        actual, called = (
            rows.classes.codes == self.positive,
            rows.as_label_codes(predictions) == self.positive,
        )
        kinds = 2 * actual.view(np.uint8) + called
        totals = np.bincount(kinds, rows.row_weights, 4).astype(float)
        whole = sum(size * Fraction(total) for size, total in zip(self.sizes, totals, strict=True))
        score = Fraction(totals[3]) / whole if whole else Fraction(0)
        score = score if rows.is_plain else without_rounding_noise(float(score))
        return _Confusion(score, rows, kinds, np.array(self.sizes, dtype=float), totals)
