"""The public state that the mechanisms step through."""

import math
from dataclasses import dataclass, replace
from typing import Self

from peekless._holdout.models.model import Model
from peekless._holdout.models.pricing import Expected, Price

OWNER = ""  # The team name under which the vault's owner, and a CI gate, ask.
HOST = "(host)"  # What boards and tables call that team.


@dataclass(frozen=True)
class Lead:
    """A Ladder's leader. `position` is its place in the batch; `number` is the event that submitted it.

    `scored_at` is the event whose rows its claims are about.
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


@dataclass(frozen=True, order=True)
class Origin:
    """What the host knew when it stored a baseline: so many answers of this edition, worth so many bits."""

    answers: int = 0
    bits: float = 0.0


@dataclass(frozen=True, kw_only=True)
class Position:
    """Where one asker stands. `bits` is the count that its claims pay for: everyone's, under joint accounting."""

    bits: float = 0.0
    answers: int = 0
    submissions: int = 0
    lead: Lead | None = None
    # The `rows_since` of the present rows, and the dev utility that an entry must beat to pass screening.
    best_dev: tuple[int, float] | None = None
    # The `rows_since` of the rows on which a leader was withdrawn, and its ceiling, which later ones must keep.
    kept_ceiling: tuple[int, float] | None = None
    # As much of the host's knowledge as it has paid for, by using baselines.
    borrowed: Origin = Origin()
    # It has paid `Inherited.owed_bits`.
    has_paid: bool = False


@dataclass(frozen=True, kw_only=True)
class Account(Position):
    """An asker's position, with the model that prices the question at hand."""

    model: Model

    def charged(self, price: float | Price, model: Model) -> Self:
        return replace(
            self, bits=self.bits + (price.follows if isinstance(price, Price) else price), model=model
        )

    def after_verdict(self, kind: str, yes: bool, expected: Expected = None) -> Self:
        """A yes or a no (H7)."""
        return self.charged(*self.model.verdict(kind, yes, expected))

    def after_borrowing(self, origin: Origin) -> Self:
        """Pay for the host's answers behind a baseline, and for how many they are, unless that is done (H22)."""
        more = origin.answers - self.borrowed.answers
        account = self.after_verdict("newer baseline", more > 0)
        if more <= 0:
            return account
        bits = max(origin.bits - self.borrowed.bits, 0) + math.log2(more * (more + 1))
        return replace(account, bits=account.bits + bits, borrowed=origin)
