"""The estimate: one reading of one submission's score (H3 to H5)."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any, ClassVar

from peekless._holdout.bounds.menu import Menu, Reading
from peekless._holdout.mechanisms.account import Account
from peekless._holdout.mechanisms.certifying import certified
from peekless._holdout.mechanisms.question import FAILED, OnOneTarget, Reply
from peekless._holdout.mechanisms.scoring import Scoring
from peekless._holdout.metrics.base import Measurement
from peekless._holdout.models.pricing import Price


@dataclass(frozen=True, repr=False)
class EstimateAnswer(Reply):
    """One model's score, and the interval that holds its true score.

    Attributes:
        score: The score on the scored rows, cut to the grid on its worse side. None if the run `failed`.
        low: The least that the true score can be. None for a metric with no interval.
        high: The most that the true score can be. None for a metric with no interval.
        bits: The count of bits after this answer.
        metric: The metric that was asked about, or None for the main one.
        slice: The slice that was asked about, or None for all rows.
        dev_score: The exact score on the dev rows, of which nothing is claimed. None if there are none.
        failed: The function or the harness gave no scores, and that was charged.
        replayed: This is the stored answer to an earlier request with the same key. Nothing was scored.
        advice: What to do, if this answer showed the holdout to be too worn or its range too wide.
    """

    score: float | None
    low: float | None
    high: float | None
    bits: float
    _: KW_ONLY
    metric: str | None = None
    slice: str | None = None
    dev_score: float | None = None
    failed: bool = False


@dataclass(frozen=True, kw_only=True)
class Estimate(OnOneTarget):
    TAG: ClassVar = "estimate/1"

    guess: float | None = None

    def _decide_on(self, scoring: Scoring, account: Account, entries: Sequence[Measurement]) -> Any:
        def price(menu: Menu, reading: Reading) -> Price:
            return account.model.cell(menu, reading, self._guess(scoring))[0]

        (entry,), last = entries, account.model.last_size
        return certified(
            scoring.menu(account.bits, usual=account.model.usual),
            entry.utility,
            lambda: entry.test,
            price,
            last,
        ).outcome

    def _guess(self, scoring: Scoring) -> float | None:
        return scoring.guess(self.dev_score if self.guess is None else self.guess)

    def _charge_on(self, scoring: Scoring, account: Account, outcome: Any) -> tuple[Account, EstimateAnswer]:
        score = low = high = None
        if outcome != FAILED:
            menu, reading = scoring.menu(account.bits, usual=account.model.usual), Reading.of(outcome)
            price, model = account.model.cell(menu, reading, self._guess(scoring))
            menu, account = menu.at(reading.size), account.charged(price, model)
            score = menu.grid.score(reading.cell)
            low, high = scoring.scale.ordered(*menu.claims(reading, price.lower, price.upper))
        return account, EstimateAnswer(
            score,
            low,
            high,
            account.bits,
            metric=self.metric,
            slice=self.slice,
            dev_score=self.dev_score,
            failed=outcome == FAILED,
        )
