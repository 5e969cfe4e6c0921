"""Guess and check: confirms the asker's guess to a tolerance, or releases a corrected cell."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from fractions import Fraction
from typing import Any, ClassVar, Self

from peekless._errors import InputError
from peekless._holdout.bounds.menu import Menu, Reading
from peekless._holdout.bounds.scale import Grid
from peekless._holdout.mechanisms.account import Account
from peekless._holdout.mechanisms.certifying import certified, proves_at_least, proves_at_most
from peekless._holdout.mechanisms.question import FAILED, OnOneTarget, Reply
from peekless._holdout.mechanisms.scoring import Scoring, Target
from peekless._holdout.metrics.base import Measurement
from peekless._holdout.models.pricing import Price
from peekless._shared.checks import as_written, number

_CELLS_IN_TOLERANCE = 8


@dataclass(frozen=True, repr=False)
class CheckAnswer(Reply):
    """A guess that was confirmed or corrected. The answer is true if the guess was confirmed.

    Attributes:
        confirmed: The true score is within the tolerance of the guess.
        score: The guess if it was confirmed, and otherwise the middle of a corrected cell.
        low: The least that the true score can be.
        high: The most that the true score can be. If the guess was not confirmed, the interval can be wider
            than the tolerance.
        bits: The count of bits after this answer.
        metric: The metric that was asked about, or None for the main one.
        slice: The slice that was asked about, or None for all rows.
        failed: The function or the harness gave no scores, and that was charged. The interval is then the
            metric's whole range, and `score` is the guess.
        replayed: This is the stored answer to an earlier request with the same key. Nothing was scored.
        advice: What to do, if this answer showed the holdout to be too worn or its range too wide.
    """

    confirmed: bool
    score: float
    low: float
    high: float
    bits: float
    _: KW_ONLY
    metric: str | None = None
    slice: str | None = None
    failed: bool = False

    def __bool__(self) -> bool:
        return self.confirmed


@dataclass(frozen=True, kw_only=True)
class Check(OnOneTarget):
    TAG: ClassVar = "check/1"

    guess: float
    within: float

    @classmethod
    def checked(
        cls, scoring: Scoring, target: Target, guess: object, within: object, name: str | None
    ) -> Self:
        own = scoring.of(target)
        if not own.has_interval:
            raise InputError(
                f"check needs a metric with an interval, and this holdout's {own.name} has none. "
                "Use estimate or gate."
            )
        width = own.scale.width
        tolerance = number("within", within, at_least=width * 1e-6, at_most=width)
        return cls(guess=own.checked_score("guess", guess), within=tolerance, name=name, **vars(target))

    def _decide_on(self, scoring: Scoring, account: Account, entries: Sequence[Measurement]) -> Any:
        """None confirms. The truth is outside on one side at most, so each end has all that a yes leaves (H7)."""
        (entry,), scale, grid = entries, scoring.scale, self._grid(scoring)
        log_level = scoring.log_level(self._after_verdict(account, True).bits)
        worst, best = grid.floor(-_CELLS_IN_TOLERANCE), grid.floor(_CELLS_IN_TOLERANCE)
        if proves_at_least(entry.test, scale, worst, log_level) and proves_at_most(
            entry.test, scale, best, log_level
        ):
            return None
        after = self._after_verdict(account, False)

        def price(menu: Menu, reading: Reading) -> Price:
            return after.model.correction(menu, reading)[0]

        menu = scoring.menu(after.bits, grid)
        return certified(menu, entry.utility, lambda: entry.test, price, after.model.last_size).outcome

    def _charge_on(self, scoring: Scoring, account: Account, outcome: Any) -> tuple[Account, CheckAnswer]:
        score = self.guess
        ends: tuple[float | None, float | None]
        if outcome == FAILED:
            ends = float(scoring.scale.utilities[0]), float(scoring.scale.utilities[1])
        elif outcome is None:
            account, ends = self._after_verdict(account, True), self._tolerance(scoring)
        else:
            account, reading = self._after_verdict(account, False), Reading.of(outcome)
            menu = scoring.menu(account.bits, self._grid(scoring))
            price, model = account.model.correction(menu, reading)
            account, ends = account.charged(price, model), menu.claims(reading, price.lower, price.upper)
            score = menu.grid.score(reading.cell, Fraction(1, 2))
        low, high = scoring.scale.ordered(*ends)
        assert low is not None and high is not None
        return account, CheckAnswer(
            outcome is None,
            score,
            low,
            high,
            account.bits,
            metric=self.metric,
            slice=self.slice,
            failed=outcome == FAILED,
        )

    def _after_verdict(self, account: Account, confirmed: bool) -> Account:
        return account.after_verdict("confirmed", confirmed)

    def _grid(self, scoring: Scoring) -> Grid:
        origin = scoring.scale.utility(as_written(self.guess))
        return Grid(scoring.scale, as_written(self.within) / _CELLS_IN_TOLERANCE, origin)

    def _tolerance(self, scoring: Scoring) -> tuple[float, float]:
        grid, (worst, best) = self._grid(scoring), scoring.scale.utilities
        return float(max(worst, grid.floor(-_CELLS_IN_TOLERANCE))), float(
            min(best, grid.floor(_CELLS_IN_TOLERANCE))
        )
