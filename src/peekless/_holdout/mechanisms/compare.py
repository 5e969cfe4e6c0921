"""The paired comparison: releases the cell of one submission's score less another's."""

import math
from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass, replace
from fractions import Fraction
from typing import Any, ClassVar, Self

from peekless._holdout.bounds.scale import Bounds, Grid, Scale, default_step
from peekless._holdout.bounds.spread import Spreads
from peekless._holdout.bounds.tails import Binomial, BoundedMean, Chernoff, Hypergeometric
from peekless._holdout.mechanisms.account import Account
from peekless._holdout.mechanisms.question import FAILED, Measured, OnOneTarget, Reply, dev_score, view_of
from peekless._holdout.mechanisms.scoring import Scoring
from peekless._holdout.metrics.base import Measurement
from peekless._holdout.models import surprise2
from peekless._holdout.models.pricing import Reading, Ruler
from peekless._shared.checks import as_written

_MIDDLE = Fraction(1, 2)
# A step is about half this many sampling errors.
_FINENESS = 1.1
# This share of the range covers the rounding in a difference of roots.
_ROOT_MARGIN = 1e-7


@dataclass(frozen=True, repr=False)
class CompareAnswer(Reply):
    """By how much one model's score differs from another's. For a loss, a negative difference is the better.

    Attributes:
        difference: This model's score less the other's on the scored rows, to the grid. None if the run `failed`.
        low: The least that the true difference can be. None for a metric with no paired interval.
        high: The most that the true difference can be. None for a metric with no paired interval.
        bits: The count of bits after this answer.
        against: The baseline's name, or None if the other model's predictions were given.
        baseline_version: How many times a baseline of that name had been stored, counting from 1.
        metric: The metric that was asked about, or None for the main one.
        slice: The slice that was asked about, or None for all rows.
        dev_difference: The exact difference on the dev rows, of which nothing is claimed. None if there are none.
        failed: A function or a harness gave no scores, and that was charged.
        replayed: This is the stored answer to an earlier request with the same key. Nothing was scored.
    """

    difference: float | None
    low: float | None
    high: float | None
    bits: float
    _: KW_ONLY
    against: str | None = None
    baseline_version: int | None = None
    metric: str | None = None
    slice: str | None = None
    dev_difference: float | None = None
    failed: bool = False


@dataclass(frozen=True, kw_only=True)
class Compare(OnOneTarget):
    """Against the baseline named `against`, or else a second entry. `guess` and `dev_score` are differences.

    The outcome is the `Reading` of the difference. For a root, such as RMSE, it is that of the difference of the
    squares, and then that of the other model's own score.
    """

    TAG: ClassVar = "compare/1"

    against: str | None = None
    baseline_version: int | None = None
    guess: float | None = None

    @property
    def view(self) -> str:
        return view_of(self.target, "compare")

    @property
    def baselines(self) -> Sequence[str]:
        return [] if self.against is None else [self.against]

    def with_baselines(
        self, versions: Sequence[int | None], guesses: Sequence[float | None], host_bits: Sequence[float]
    ) -> Self:
        return replace(self, baseline_version=versions[0])

    def with_dev(self, scoring: Scoring, dev: Sequence[Measured]) -> Self:
        ours, theirs = (dev_score(scoring, each, self.target) for each in dev)
        return replace(self, dev_score=None if ours is None or theirs is None else ours - theirs)

    def _decide_on(self, scoring: Scoring, account: Account, entries: Sequence[Measurement]) -> list[int]:
        (ours, theirs), spreads = entries, _bounds(scoring).spreads
        spread = spreads.cell(ours.spread_against(scoring.scale, theirs)) if spreads else 0
        grid = _ruler(scoring, account, spread).grid
        if _by_squares(scoring):
            return [grid.cell(ours.utility**2 - theirs.utility**2), spread, *scoring.read(theirs)]
        return [grid.cell(scoring.scale.utility(ours.utility - theirs.utility)), spread]

    def _charge_on(self, scoring: Scoring, account: Account, outcome: Any) -> tuple[Account, CompareAnswer]:
        difference = low = high = None
        if outcome != FAILED:
            guess = self.dev_score if self.guess is None else self.guess
            release = _release_by_squares if _by_squares(scoring) else _release
            account, difference, low, high = release(scoring, account, outcome, guess)
        return account, CompareAnswer(
            difference,
            low,
            high,
            account.bits,
            against=self.against,
            baseline_version=self.baseline_version,
            metric=self.metric,
            slice=self.slice,
            dev_difference=self.dev_score,
            failed=outcome == FAILED,
        )


def _release(
    scoring: Scoring, account: Account, outcome: Sequence[int], guess: float | None
) -> tuple[Account, float, float | None, float | None]:
    reading = Reading(*outcome)
    ruler = _ruler(scoring, account, reading.spread)
    price, model = account.model.cell(ruler, reading, guess)
    return (
        account.charged(price, model),
        ruler.grid.score(reading.cell, _MIDDLE),
        *ruler.claims(reading, price),
    )


def _release_by_squares(
    scoring: Scoring, account: Account, outcome: Sequence[int], guess: float | None
) -> tuple[Account, float, float | None, float | None]:
    """Two answers in a row: an estimate of the other model's root r, and then the difference d of the squares.

    Where the claims of both are true, the difference of the roots is √(r² + d) − r for some r and d that they allow.
    """
    ruler, theirs = scoring.ruler(account.bits), Reading(*outcome[2:])
    price, _ = surprise2.Model().cell(ruler, theirs, None)
    root = ruler.grid.score(theirs.cell, _MIDDLE)
    least, most = scoring.scale.ordered(*ruler.claims(theirs, price))
    guess = None if guess is None else guess * (2 * root + guess)
    account, middle, low, high = _release(scoring, account.charged(price, account.model), outcome[:2], guess)
    assert least is not None and most is not None and low is not None and high is not None

    def rise(root: float, squares: float) -> float:
        return math.sqrt(max(root**2 + squares, 0)) - root

    def extremes(squares: float) -> list[float]:
        """`rise` is monotone in the root, on each side of the one at which the square reaches 0."""
        return [rise(it, squares) for it in (least, most, min(max(math.sqrt(max(-squares, 0)), least), most))]

    margin = _ROOT_MARGIN * scoring.scale.width
    return (
        account,
        float(f"{rise(root, middle):.3g}"),
        min(extremes(low)) - margin,
        max(extremes(high)) + margin,
    )


def _by_squares(scoring: Scoring) -> bool:
    return scoring.scale.squared and scoring.bounds.tail is not None


def _bounds(scoring: Scoring) -> Bounds:
    """A difference, as a share of its range, is a score of the same form as the metric's own, but not 0 or 1."""
    metric, own, size = scoring.metric, scoring.bounds, scoring.settings.effective_rows
    if scoring.scale.limits is None:
        return Bounds(Scale(True, None), None)
    reach = (scoring.scale.limits[1] - scoring.scale.limits[0]) ** (2 if _by_squares(scoring) else 1)
    scale = Scale(True, (-reach, reach))
    if own.tail is None or metric.size_follows_predictions:
        return Bounds(scale, None)
    tail = BoundedMean(size) if isinstance(own.tail, Binomial | Hypergeometric) else own.tail
    if metric.over_pairs and scoring.about_whole_file:  # A stored baseline may be from a run that samples.
        tail = Chernoff(size)
    spreads = None if scoring.settings.custom else Spreads(size, scoring.counts or not metric.is_mean)
    return Bounds(scale, tail, spreads, own.held)


def _ruler(scoring: Scoring, account: Account, spread: int) -> Ruler:
    """The step follows the spread. Cells are centred on its multiples, so that two equal models differ by 0."""
    bounds, size = _bounds(scoring), max(scoring.settings.effective_rows, 1)
    error = step = scoring.settings.step
    if bounds.spreads:
        deviation = bounds.scale.width / 2 * 2 ** (-spread / 4)
        error, step = deviation / math.sqrt(size), default_step(_FINENESS * deviation, size)
    grid = Grid(bounds.scale, as_written(step), -as_written(step) / 2)
    return Ruler(grid, bounds, error, scoring.log_level(account.bits), scoring.uses_windows)
