"""The mean F1 of the declared classes. A class that no row has or is given counts as 0."""

from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property

from peekless._holdout.bounds.classwise import ClassMean
from peekless._holdout.bounds.evidence import Test
from peekless._holdout.metrics.base import Measurement, Metric, Rows, ratio
from peekless._tables.values import Floats, Values


@dataclass(frozen=True, repr=False, eq=False)
class _Overlaps(Measurement):
    hits: Floats
    tries: Floats
    units: int

    @cached_property
    def test(self) -> Test:
        return ClassMean(self.hits, self.tries, self.units)


class MacroF1(Metric):
    expects = "class"
    steadiness = 1 / 4

    def measure(self, rows: Rows, predictions: Values) -> Measurement:
        codes, given = rows.classes.codes, rows.as_label_codes(predictions)
        hits, both = rows.by_class(codes, codes == given), rows.class_sizes + rows.by_class(given, given >= 0)
        score = sum(map(ratio, 2 * hits, both), Fraction(0)) / len(hits)
        return _Overlaps(score, hits, both / 2, rows.public_units)
