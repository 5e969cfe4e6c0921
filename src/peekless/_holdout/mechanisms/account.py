"""The public state that the mechanisms step through."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Self

from peekless._holdout.models import Model
from peekless._holdout.models.pricing import Expected, Price

OWNER = ""  # The team name under which the vault's owner, and a CI gate, ask.
HOST = "(host)"  # What boards and tables call that team.


@dataclass(frozen=True)
class Lead:
    """A Ladder's leader. `position` is its place in the batch; `number` is the event that submitted it.

    `scored_at` is the event whose rows its claims are about.

    `revision` is that of the bounds behind its claims. `by_run` marks scores from a function or a harness.
    """

    name: str | None
    number: int
    position: int
    cell: int
    score: float
    low: float | None
    high: float | None
    ceiling: float | None
    scored_at: int
    revision: int = 1
    by_run: bool = False


@dataclass(frozen=True, kw_only=True)
class Position:
    """Where one asker stands. `bits` is the count that its claims pay for: everyone's, under joint accounting."""

    bits: float = 0.0
    submissions: int = 0
    lead: Lead | None = None
    # The `rows_since` of the present rows, and the best utility on their dev rows that it has asked about.
    best_dev: tuple[int, float] | None = None
    # For each secret size that it has been told: the `rows_since` at the time, and the size's cells.
    sizes: Mapping[str, tuple[int, ...]] = field(default_factory=dict)


@dataclass(frozen=True, kw_only=True)
class Account(Position):
    """An asker's position, with the model that prices the question at hand."""

    model: Model

    def charged(self, price: float | Price, model: Model) -> Self:
        return replace(
            self, bits=self.bits + (price.follows if isinstance(price, Price) else price), model=model
        )

    def after_verdict(self, kind: str, yes: bool, expected: Expected = None) -> Self:
        return self.charged(*self.model.verdict(kind, yes, expected))
