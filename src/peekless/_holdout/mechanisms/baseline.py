"""Storing a baseline. It releases nothing, unless its scores come from a run, which may fail."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

from peekless._holdout.mechanisms.account import Account
from peekless._holdout.mechanisms.question import FAILED, Measured, Question, Reply
from peekless._holdout.mechanisms.scoring import Scoring, Target


@dataclass(frozen=True, repr=False)
class BaselineRun(Reply):
    failed: bool
    bits: float
    version: int | None = None


@dataclass(frozen=True, kw_only=True)
class SetBaseline(Question):
    TAG: ClassVar = "baseline/1"

    name: str
    guess: float | None = None

    @property
    def targets(self) -> Sequence[Target]:
        return []

    def _decide(self, scoring: Scoring, account: Account, entries: Sequence[Measured]) -> None:
        return None

    def _charge(self, scoring: Scoring, account: Account, outcome: Any, number: int) -> tuple[Account, Any]:
        return account, BaselineRun(outcome == FAILED, account.bits)
