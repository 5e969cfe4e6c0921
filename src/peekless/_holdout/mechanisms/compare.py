"""The paired comparison: an estimate of one submission's score less another's (H3, H4)."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass, replace
from fractions import Fraction
from typing import Any, ClassVar, Self

from peekless._holdout.bounds.evidence import Test
from peekless._holdout.bounds.menu import Menu, Reading
from peekless._holdout.mechanisms.account import Account
from peekless._holdout.mechanisms.certifying import certified
from peekless._holdout.mechanisms.question import FAILED, Measured, OnOneTarget, Reply, dev_score, view_of
from peekless._holdout.mechanisms.scoring import Scoring
from peekless._holdout.metrics.base import Measurement
from peekless._holdout.models.pricing import Price


@dataclass(frozen=True, repr=False)
class CompareAnswer(Reply):
    """By how much one model's score differs from another's. For a loss, a negative difference is the better.

    Attributes:
        difference: This model's score less the other's on the scored rows, to the grid. None if the run `failed`.
        low: The least that the true difference can be. None for a metric with no interval.
        high: The most that the true difference can be. None for a metric with no interval.
        bits: The count of bits after this answer.
        against: The baseline's name, or None if the other model's predictions were given.
        baseline_version: How many times a baseline of that name had been stored, counting from 1.
        metric: The metric that was asked about, or None for the main one.
        slice: The slice that was asked about, or None for all rows.
        dev_difference: The exact difference on the dev rows, of which nothing is claimed. None if there are none.
        failed: A function or a harness gave no scores, and that was charged.
        replayed: This is the stored answer to an earlier request with the same key. Nothing was scored.
        advice: What to do, if this answer showed the holdout to be too worn or its range too wide.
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
    """Against the baseline named `against`, or else a second entry. `guess` and `dev_score` are differences."""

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

    def with_baselines(self, versions: Sequence[int | None], guesses: Sequence[float | None]) -> Self:
        return replace(self, baseline_version=versions[0])

    def with_dev(self, scoring: Scoring, dev: Sequence[Measured]) -> Self:
        ours, theirs = (dev_score(scoring, each, self.target) for each in dev)
        return replace(self, dev_score=None if ours is None or theirs is None else ours - theirs)

    @property
    def _guess(self) -> float | None:
        return self.dev_score if self.guess is None else self.guess

    def _minds_repeats(self, scoring: Scoring) -> bool:
        return False

    def _decide_on(self, scoring: Scoring, account: Account, entries: Sequence[Measurement]) -> Any:
        (ours, theirs), menu = entries, scoring.menu_of_differences(account.bits)

        def test() -> Test:
            return ours.against(theirs) if scoring.scale.higher_is_better else ours.against(theirs).mirror

        def price(menu: Menu, reading: Reading) -> Price:
            return account.model.cell(menu, reading, self._guess)[0]

        difference = scoring.scale.utility(ours.utility - theirs.utility)
        return certified(menu, difference, test, price, account.model.last_size).outcome

    def _charge_on(self, scoring: Scoring, account: Account, outcome: Any) -> tuple[Account, CompareAnswer]:
        difference = low = high = None
        if outcome != FAILED:
            menu, reading = scoring.menu_of_differences(account.bits), Reading.of(outcome)
            price, model = account.model.cell(menu, reading, self._guess)
            menu, account = menu.at(reading.size), account.charged(price, model)
            difference = menu.grid.score(reading.cell, Fraction(1, 2))
            low, high = menu.claims(reading, price.lower, price.upper)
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
