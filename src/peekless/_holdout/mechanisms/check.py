"""Guess and check: confirms the asker's guess to a tolerance, or releases a corrected cell."""

from dataclasses import dataclass
from fractions import Fraction
from typing import ClassVar, Self

from peekless._checks import as_written, number
from peekless._errors import InputError
from peekless._holdout.account import Account
from peekless._holdout.scale import Grid
from peekless._holdout.settings import Rules

_CELLS_IN_TOLERANCE = 8


@dataclass(frozen=True)
class CheckAnswer:
    """The true score lies between `low` and `high`.

    If `confirmed`, `score` is the guess and the interval is the tolerance. If not, `score` is the middle
    of a corrected cell, and the interval can be wider than the tolerance.
    """

    confirmed: bool
    score: float
    low: float
    high: float
    bits: float


@dataclass(frozen=True)
class Check:
    TAG: ClassVar = "check/1"
    ANSWER: ClassVar = CheckAnswer

    guess: float
    within: float
    name: str | None = None

    @classmethod
    def checked(cls, rules: Rules, guess: object, within: object, name: str | None) -> Self:
        if rules.bounds.tail is None:
            raise InputError(
                f"check needs a metric with an interval, and this holdout's {rules.settings.metric} has none. "
                "Use estimate or gate."
            )
        width = rules.scale.width
        tolerance = number("within", within, at_least=width * 1e-6, at_most=width)
        return cls(rules.checked_score("guess", guess), tolerance, name)

    def decide(self, rules: Rules, account: Account, merit: Fraction) -> int | None:
        """None confirms. Both ends are tested, at the level that a confirmation would leave."""
        log_level = rules.log_level(self._after_verdict(account, confirmed=True).bits)
        worst, best = self._tolerance(rules)
        low, high = rules.bounds.at_least(merit, log_level), rules.bounds.at_most(merit, log_level)
        assert low is not None and high is not None
        return None if worst <= low and high <= best else self._grid(rules).cell(merit)

    def settle(
        self, rules: Rules, account: Account, cell: int | None, number: int
    ) -> tuple[Account, CheckAnswer]:
        account = self._after_verdict(account, confirmed=cell is None)
        if cell is None:
            score, (low, high) = self.guess, rules.scale.ordered(*self._tolerance(rules))
        else:
            grid = self._grid(rules)
            account = account.charged(account.model.correction(cell))
            score = grid.score(cell, Fraction(1, 2))
            low, high = rules.scale.ordered(*rules.bounds.of_cell(grid, cell, rules.log_level(account.bits)))
        assert low is not None and high is not None
        return account, CheckAnswer(cell is None, score, low, high, account.bits)

    def _after_verdict(self, account: Account, confirmed: bool) -> Account:
        return account.charged(account.model.verdict("confirmed", confirmed))

    def _grid(self, rules: Rules) -> Grid:
        origin = rules.scale.merit(as_written(self.guess))
        return Grid(rules.scale, as_written(self.within) / _CELLS_IN_TOLERANCE, origin)

    def _tolerance(self, rules: Rules) -> tuple[float, float]:
        grid, (worst, best) = self._grid(rules), rules.scale.merits
        return float(max(worst, grid.floor(-_CELLS_IN_TOLERANCE))), float(
            min(best, grid.floor(_CELLS_IN_TOLERANCE))
        )
