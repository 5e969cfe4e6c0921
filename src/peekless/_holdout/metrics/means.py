"""Metrics that are a mean of bounded row scores, or the root of one."""

import math
from abc import abstractmethod
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from peekless._holdout.bounds.betting import DIFFERENCES, Bets
from peekless._holdout.bounds.evidence import Either, TailTest, Test
from peekless._holdout.bounds.paired import RootDifference
from peekless._holdout.bounds.scale import Scale
from peekless._holdout.bounds.tails import Binomial, BoundedMean, Tail
from peekless._holdout.metrics.base import Measurement, Metric, Rows, amounts, numbers, without_rounding_noise
from peekless._shared.checks import as_written
from peekless._tables.values import Floats, Integers, Values

# Where no range is declared, a larger error counts as this one, so that sums of squares stay finite.
_LARGEST_ERROR = 1e140


@dataclass(frozen=True, repr=False, eq=False)
class Mean(Measurement):
    """`sums` holds each unit's weighted sum of row scores, counted from the low end of the range."""

    metric: "RowMean"
    rows: Rows
    sums: NDArray[Any]

    @cached_property
    def test(self) -> Test:
        metric, rows = self.metric, self.rows
        if rows.whole is not None or rows.weights is not None:
            return self._bets
        tail, is_all = metric.public_bound(rows.units, rows.groups is None and not self.repeated)
        assert tail is not None
        public = TailTest(tail, metric.scale.share(self.utility))
        return public if is_all else Either(public, self._bets) if metric.may_be_coins else self._bets

    def against(self, other: Self) -> Test:
        sizes = self.rows.unit_weights
        halves = ((1 if sizes is None else sizes) + self._shares() - other._shares()) / 2
        paired = Bets.of_units(halves, sizes, self.rows.public_units, DIFFERENCES)
        return RootDifference(paired, self._bets, other._bets) if self.metric.scale.squared else paired

    @cached_property
    def _bets(self) -> Bets:
        units = self.rows.public_units
        if self.sums.dtype == bool:
            hits = int(np.count_nonzero(self.sums))
            return Bets.of_coins(hits, len(self.sums) - hits, units)
        return Bets.of_units(self._shares(), self.rows.unit_weights, units)

    def _shares(self) -> Floats:
        scale, sizes = self.metric.scale, 1.0 if self.rows.unit_weights is None else self.rows.unit_weights
        shares: Floats = self.sums / scale.width ** (2 if scale.squared else 1)
        np.minimum(shares, sizes, out=shares)
        return shares if scale.higher_is_better else np.subtract(sizes, shares, out=shares)


class RowMean(Metric):
    """The weighted mean of row scores. Groups with no weights count alike, whatever their sizes."""

    is_count = False  # Its row scores are declared to be 0 or 1.
    may_be_coins = False  # They often are, although that is not declared.

    @abstractmethod
    def row_scores(self, rows: Rows, predictions: Values) -> NDArray[Any]:
        """In the metric's range, or up to the square of its top for a root."""

    def measure(self, rows: Rows, predictions: Values) -> Mean:
        scores, least = self.row_scores(rows, predictions), self.scale.limits[0] if self.scale.limits else 0
        if least:
            scores = scores - float(least)
        sums = scores if rows.is_plain else rows.unit_sums(scores)
        total = float(np.count_nonzero(sums) if sums.dtype == bool else sums.sum())
        weight = len(sums) if rows.unit_weights is None else float(rows.unit_weights.sum())
        if self.scale.squared:
            score = without_rounding_noise(math.sqrt(total / weight))
        elif rows.weights is None:
            score = without_rounding_noise(total) / len(sums)
        else:
            score = without_rounding_noise(total / weight)
        return Mean(self.scale.utility(score + least), self, rows, sums)

    def public_bound(self, units: int, one_score_each: bool) -> tuple[Tail | None, bool]:
        if self.is_count and one_score_each:
            return Binomial(units), True
        return BoundedMean(units) if self.scale.limits else None, False

    def shortfalls(self, rows: Rows, predictions: Values) -> tuple[Floats, Floats]:
        scores, (least, most) = self.row_scores(rows, predictions).astype(float), self.scale.limits or (0, 0)
        return scores, float(most) - scores if self.scale.higher_is_better else scores - float(least)


class Accuracy(RowMean):
    expects = "class"
    is_count = True

    def row_scores(self, rows: Rows, predictions: Values) -> NDArray[Any]:
        return np.equal(rows.as_label_codes(predictions), rows.classes.codes)


class TopK(RowMean):
    """Among equal probabilities the later class ranks first, or of two classes the earlier, as in scikit-learn."""

    is_count = True

    def __init__(self, k: int, classes: int) -> None:
        self.k = k
        # Of two classes, a ranking is the second one's number alone, which does not say which is ahead.
        self.expects = "ranking" if classes > 2 else "probabilities"

    def row_scores(self, rows: Rows, predictions: Values) -> NDArray[Any]:
        chances, given = numbers(predictions), _chance_of_label(rows, predictions)[:, None]
        wins_ties = np.less if chances.shape[1] == 2 else np.greater
        preferred = wins_ties(np.arange(chances.shape[1]), rows.classes.codes[:, None])
        ahead: Integers = ((chances > given) | (chances == given) & preferred).sum(axis=1)
        return ahead < self.k

    def reduced(self, predictions: Values) -> Values:
        chances = numbers(predictions)
        least = np.partition(chances, -self.k, axis=1)[:, [-self.k]]
        return np.where(chances >= least, chances, chances.min(initial=0))


class Brier(RowMean):
    """From 0 to 1 for two classes and from 0 to 2 for more, as in scikit-learn."""

    expects = "probabilities"
    steadiness = 2

    def __init__(self, classes: int) -> None:
        self.scale = _loss_up_to(1 if classes == 2 else 2)

    def row_scores(self, rows: Rows, predictions: Values) -> NDArray[Any]:
        squares: Floats = np.square(numbers(predictions)).sum(axis=1) - 2 * _chance_of_label(
            rows, predictions
        )
        return np.clip(squares + 1, 0, 2) * (self.scale.width / 2)


class LogLoss(RowMean):
    expects = "probabilities"
    steadiness = 6

    def __init__(self, least_chance: float) -> None:
        self.least_chance = least_chance
        self.scale = _loss_up_to(without_rounding_noise(-math.log(least_chance)))

    def row_scores(self, rows: Rows, predictions: Values) -> NDArray[Any]:
        return -np.log(np.clip(_chance_of_label(rows, predictions), self.least_chance, 1))

    def reduced(self, predictions: Values) -> Values:
        return np.where(numbers(predictions) > self.least_chance, numbers(predictions), 0)


class Error(RowMean):
    """MAE, MSE, RMSE or RMSLE. Predictions are clipped to the labels' declared range, which never hurts them.

    A row's error counts as `cap` at most.
    """

    expects = "number"
    steadiness = 6

    def __init__(self, name: str, label_range: tuple[float, float] | None, cap: float | None = None) -> None:
        self.power = 1 if name == "mae" else 2
        self.in_logs = name == "rmsle"
        self.label_range = label_range or (0 if self.in_logs else -math.inf, math.inf)
        caps = [] if cap is None else [as_written(cap)]
        if label_range is not None:
            low, high = label_range
            in_logs = self.in_logs and without_rounding_noise(math.log1p(high) - math.log1p(low))
            caps.append(in_logs or as_written(high) - as_written(low))
        self.largest = float(min(caps, default=_LARGEST_ERROR))
        self.scale = Scale(higher_is_better=False, limits=None, squared=name.startswith("r"))
        if caps:
            self.scale = _loss_up_to(min(caps) ** (2 if name == "mse" else 1), squared=self.scale.squared)

    def row_scores(self, rows: Rows, predictions: Values) -> NDArray[Any]:
        # All in one new array, since this step sets the peak memory.
        labels = amounts(rows)
        errors: Floats = np.clip(numbers(predictions), *self.label_range, dtype=float)
        with np.errstate(all="ignore"):
            if self.in_logs:
                np.log1p(errors, out=errors)
            errors -= np.log1p(labels) if self.in_logs else labels
            # An empty prediction is NaN, which `fmin` turns into the largest error.
            np.fmin(np.abs(errors, out=errors), self.largest, out=errors)
            errors **= self.power
        return errors


def _loss_up_to(worst: Fraction | int, squared: bool = False) -> Scale:
    return Scale(higher_is_better=False, limits=(Fraction(0), Fraction(worst)), squared=squared)


def _chance_of_label(rows: Rows, predictions: Values) -> Floats:
    return numbers(predictions)[np.arange(rows.count), rows.classes.codes]
