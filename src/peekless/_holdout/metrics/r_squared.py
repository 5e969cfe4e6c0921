"""R²: one less the squared error over the labels' variance."""

import math
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property

import numpy as np

from peekless._holdout.bounds.betting import Bets
from peekless._holdout.bounds.evidence import Level, Test
from peekless._holdout.bounds.scale import Scale
from peekless._holdout.metrics.base import Measurement, Metric, Rows, amounts, without_rounding_noise
from peekless._holdout.metrics.means import Error, Mean
from peekless._tables.values import Floats, Values

# Lower scores count as these, with a range and without, so that each has a cell.
_WORST, _WORST_WITH_NO_RANGE = -1, -1e6


class _Variance:
    """Bounds on the labels' true variance, as a share of their squared range (H19)."""

    def __init__(self, rows: Rows, label_range: tuple[float, float]) -> None:
        low, high = label_range
        self._rows, self._labels = rows, (amounts(rows) - low) / (high - low)
        self._gaps = math.ceil(math.sqrt(rows.public_units) / 2)
        self._mean, self._squares = self._bets(self._labels), dict[int, Test]()

    def least(self, level: Level) -> float:
        return (
            min(it.floor(level.part(7 / 8)) for it in self._near_the_mean(level)) - 1 / (2 * self._gaps) ** 2
        )

    def most(self, level: Level) -> float:
        return max(it.roof(level.part(7 / 8)) for it in self._near_the_mean(level))

    def _near_the_mean(self, level: Level) -> list[Test]:
        """The tests of the mean square about each point of a fixed grid that may be the nearest to the true mean."""
        ends = self._mean.floor(level.part(1 / 16)), self._mean.roof(level.part(1 / 16))
        first, last = sorted(round(end * self._gaps) for end in ends)
        for point in set(range(first, last + 1)) - set(self._squares):
            self._squares[point] = self._bets((self._labels - point / self._gaps) ** 2)
        return [self._squares[point] for point in range(first, last + 1)]

    def _bets(self, values: Floats) -> Test:
        return Bets.of_units(self._rows.unit_sums(values), self._rows.unit_weights, self._rows.public_units)


@dataclass(frozen=True, repr=False, eq=False)
class _FitTest(Test):
    """`error` tests one less the squared error's share of its range, which is `reach` times the variance's."""

    error: Test
    variance: _Variance
    reach: float
    is_mirror: bool = False

    @cached_property
    def mirror(self) -> Test:
        return _FitTest(self.error, self.variance, self.reach, not self.is_mirror)

    def _floor(self, level: Level) -> float:
        """R²'s share of its range is 1 − error / (2·variance)."""
        half = level.part(1 / 2)
        if self.is_mirror:
            return min(self.reach * (1 - self.error.roof(half)) / (2 * self.variance.most(half)), 1.0)
        least = self.variance.least(half)
        return max(1 - self.reach * (1 - self.error.floor(half)) / (2 * least), 0.0) if least > 0 else 0.0


@dataclass(frozen=True, repr=False, eq=False)
class _Fit(Measurement):
    label_range: tuple[float, float] | None
    error: Mean

    @cached_property
    def test(self) -> Test:
        assert self.label_range is not None
        reach = self.error.metric.scale.width / (self.label_range[1] - self.label_range[0]) ** 2
        return _FitTest(self.error.test, _Variance(self.error.rows, self.label_range), reach)


class RSquared(Metric):
    """Where all labels are equal it is 1 for a perfect fit and 0 for any other, as in scikit-learn."""

    expects = "number"
    natural_step = 0.01

    def __init__(self, label_range: tuple[float, float] | None, cap: float | None = None) -> None:
        self.label_range, self._squared_error = label_range, Error("mse", label_range, cap)
        self.scale = Scale(True, None if label_range is None else (Fraction(_WORST), Fraction(1)))

    def measure(self, rows: Rows, predictions: Values) -> Measurement:
        error, labels = self._squared_error.measure(rows, predictions), amounts(rows)
        with np.errstate(all="ignore"):
            squares = (labels - np.average(labels, weights=rows.row_weights)) ** 2
            variance = min(
                float(np.nan_to_num(np.average(squares, weights=rows.row_weights), nan=math.inf)), 1e300
            )
        score = 1 + float(error.utility) / variance if variance else float(not error.utility)
        worst = _WORST if self.label_range else _WORST_WITH_NO_RANGE
        return _Fit(without_rounding_noise(max(score, worst)), self.label_range, error)
