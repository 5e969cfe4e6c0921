"""The truncated estimator: releases one submission's cell."""

from dataclasses import dataclass
from fractions import Fraction
from typing import ClassVar

from peekless._holdout.account import Account
from peekless._holdout.settings import Rules


@dataclass(frozen=True)
class EstimateAnswer:
    """`score` is cut to the grid on its worse side. The true score lies between `low` and `high`."""

    score: float
    low: float | None
    high: float | None
    bits: float


@dataclass(frozen=True)
class Estimate:
    TAG: ClassVar = "estimate/1"
    ANSWER: ClassVar = EstimateAnswer

    name: str | None = None
    guess: float | None = None

    def decide(self, rules: Rules, account: Account, merit: Fraction) -> int:
        return rules.grid.cell(merit)

    def settle(
        self, rules: Rules, account: Account, cell: int, number: int
    ) -> tuple[Account, EstimateAnswer]:
        account = account.charged(account.model.cell(rules.grid, cell, rules.guess(self.guess)))
        low, high = rules.scale.ordered(
            *rules.bounds.of_cell(rules.grid, cell, rules.log_level(account.bits))
        )
        return account, EstimateAnswer(rules.grid.score(cell), low, high, account.bits)
