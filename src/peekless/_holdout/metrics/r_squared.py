"""R²: one less the squared error over the labels' variance."""

import math
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from weakref import WeakKeyDictionary

import numpy as np

from peekless._holdout.bounds.betting import Bets, shared_out
from peekless._holdout.bounds.evidence import Level, Test
from peekless._holdout.bounds.scale import Scale
from peekless._holdout.metrics.base import Measurement, Metric, Rows, amounts, without_rounding_noise
from peekless._holdout.metrics.means import Error, Mean
from peekless._tables.values import Floats, Values

# Lower scores count as these, with a range and without, so that each has a cell.
_WORST, _WORST_WITH_NO_RANGE = -1, -1e6
_KNOTS = np.linspace(0, 1, 513)


class _Variance:
    """Bounds on the labels' true variance, as a share of their squared range, from their weights at `_KNOTS` (H19)."""

    def __init__(self, counts: Floats, units: int) -> None:
        self._knots, self._counts, self._units = _KNOTS[counts > 0], counts[counts > 0], units
        self._gaps = math.ceil(math.sqrt(units) / 2)
        self._mean, self._squares = self._bets(self._knots), dict[int, Test]()

    def least(self, level: Level) -> float:
        slack = 1 / (2 * self._gaps) ** 2 + _KNOTS[1] ** 2 / 4
        return float(min(it.floor(level.part(7 / 8)) for it in self._near_the_mean(level)) - slack)

    def most(self, level: Level) -> float:
        return max(it.roof(level.part(7 / 8)) for it in self._near_the_mean(level))

    def _near_the_mean(self, level: Level) -> list[Test]:
        """The tests of the mean square about each point of a fixed grid that may be the nearest to the true mean."""
        ends = self._mean.floor(level.part(1 / 16)), self._mean.roof(level.part(1 / 16))
        first, last = sorted(round(end * self._gaps) for end in ends)
        for point in set(range(first, last + 1)) - set(self._squares):
            self._squares[point] = self._bets((self._knots - point / self._gaps) ** 2)
        return [self._squares[point] for point in range(first, last + 1)]

    def _bets(self, values: Floats) -> Test:
        return Bets(values, np.ones(len(values)), self._counts, self._units)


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
    """`at_knots` are the labels' weights at the knots of a range that is `width` wide."""

    error: Mean
    at_knots: Floats
    width: float

    @cached_property
    def test(self) -> Test:
        variance = _Variance(self.at_knots, self.error.rows.public_units)
        return _FitTest(self.error.test, variance, self.error.metric.scale.width / self.width**2)


class RSquared(Metric):
    """Where all labels are equal it is 1 for a perfect fit and 0 for any other, as in scikit-learn."""

    expects = "number"
    natural_step = 0.01

    def __init__(self, label_range: tuple[float, float] | None, cap: float | None = None) -> None:
        self.label_range, self._squared_error = label_range, Error("mse", label_range, cap)
        self.scale = Scale(True, None if label_range is None else (Fraction(_WORST), Fraction(1)))
        self._spreads = WeakKeyDictionary[Rows, tuple[float, Floats]]()

    def measure(self, rows: Rows, predictions: Values) -> Measurement:
        if rows not in self._spreads:
            self._spreads[rows] = self._spread(rows)
        error, (variance, at_knots) = self._squared_error.measure(rows, predictions), self._spreads[rows]
        score = 1 + float(error.utility) / variance if variance else float(not error.utility)
        if self.label_range is None:
            return Measurement(without_rounding_noise(max(score, _WORST_WITH_NO_RANGE)))
        low, high = self.label_range
        return _Fit(without_rounding_noise(max(score, _WORST)), error, at_knots, high - low)

    def _spread(self, rows: Rows) -> tuple[float, Floats]:
        """The labels' variance, and with a range their weights at the knots."""
        labels, weights, at_knots = amounts(rows), rows.row_weights, np.empty(0)
        if self.label_range is not None:
            at_knots = shared_out(labels, *self.label_range, len(_KNOTS) - 1, weights)
        with np.errstate(all="ignore"):
            centred = labels - np.average(labels, weights=weights)
            variance = np.average(np.square(centred, out=centred), weights=weights)
        return min(float(np.nan_to_num(variance, nan=math.inf)), 1e300), at_knots
