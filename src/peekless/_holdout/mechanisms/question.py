"""What all mechanisms share: two pure steps, and the charges that come before an answer's own.

`decide` turns secret measurements into an outcome. `charge` turns the outcome, and nothing else secret, into
the next account and the answer with its claims; `verify` replays that step from the public record.
"""

import json
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar, Self, TypeAlias

from peekless._holdout.mechanisms.account import Account, Origin
from peekless._holdout.mechanisms.scoring import MAIN, Scoring, Target
from peekless._holdout.metrics.base import Measurement
from peekless._shared.display import Displayed

# One entry or baseline, measured on each target of the question.
Measured: TypeAlias = Mapping[Target, Measurement]
# The outcome of a function or a harness that gave no scores.
FAILED = "failed"
# Holds the outcome, where scores that are declared 0 or 1 came with repeats, whose means are not.
_REPEATS = "with repeats"


@dataclass(frozen=True, repr=False)
class Reply(Displayed):
    """What every answer has."""

    replayed: bool = field(default=False, kw_only=True, compare=False)
    advice: Sequence[str] = field(default=(), kw_only=True, compare=False)


@dataclass(frozen=True, kw_only=True)
class Question(ABC):
    """The public part of a question. `may_fail` marks one whose scores come from a function or a harness.

    `origin` is the latest of those of the host's baselines that it uses, where each team has its own count.
    """

    TAG: ClassVar[str]
    # The outcomes that only `free_outcome` gives.
    FREE_OUTCOMES: ClassVar[tuple[str, ...]] = ()

    may_fail: bool = False
    origin: Origin | None = None

    @property
    def view(self) -> str:
        """Which of the asker's models prices the answer. Each metric and slice has its own; the main one's is ""."""
        return ""

    @property
    def targets(self) -> Sequence[Target]:
        """What each entry and baseline must be measured on."""
        return [MAIN]

    @property
    def baselines(self) -> Sequence[str]:
        """The stored baselines that it needs. They are measured after the question's own entries, in this order."""
        return []

    def with_baselines(self, versions: Sequence[int | None], guesses: Sequence[float | None]) -> Self:
        """The question, naming the version of each of its baselines and the guess that was stored with it."""
        return self

    def with_dev(self, scoring: Scoring, dev: Sequence[Measured]) -> Self:
        """The question, with what the dev rows say of its entries and baselines. That is public."""
        return self

    def free_outcome(self, scoring: Scoring, account: Account) -> Any | None:
        """The outcome, if the public state settles it and the scored rows need not be asked."""
        return None

    def decide(self, scoring: Scoring, account: Account, entries: Sequence[Measured]) -> Any:
        own = entries[: len(entries) - len(self.baselines)]
        repeats = self._minds_repeats(scoring) and any(it.repeated for entry in own for it in entry.values())
        if repeats:  # Each entry then has one test, whether or not the repeats were its own (H24).
            entries = [{at: replace(it, repeated=True) for at, it in entry.items()} for entry in entries]
        outcome = self._decide(*self._before(scoring, account, False, repeats), entries)
        return {_REPEATS: outcome} if repeats else outcome

    def charge(self, scoring: Scoring, account: Account, outcome: Any, number: int) -> tuple[Account, Any]:
        repeats = isinstance(outcome, dict)
        if outcome == FAILED and not self.may_fail:
            raise ValueError("only a run can fail")
        scoring, account = self._before(scoring, account, outcome == FAILED, repeats)
        account = replace(account, answers=account.answers + 1)
        return self._charge(scoring, account, outcome[_REPEATS] if repeats else outcome, number)

    @abstractmethod
    def _decide(self, scoring: Scoring, account: Account, entries: Sequence[Measured]) -> Any: ...

    @abstractmethod
    def _charge(
        self, scoring: Scoring, account: Account, outcome: Any, number: int
    ) -> tuple[Account, Any]: ...

    def _before(
        self, scoring: Scoring, account: Account, failed: bool, repeats: bool
    ) -> tuple[Scoring, Account]:
        """Whether a run failed, and whether it gave repeats, are answers (H24). A file's repeats are public."""
        inherited = scoring.settings.inherited
        if (
            inherited
            and inherited.owed_bits
            and not account.has_paid
            and any(it.metric for it in self.targets)
        ):
            account = replace(account, bits=account.bits + inherited.owed_bits, has_paid=True)
        if self.origin is not None:
            account = account.after_borrowing(self.origin)
        if self.may_fail:
            account = account.after_verdict("failed", failed)
        if self._may_be_a_run and not failed and self._minds_repeats(scoring):
            account = account.after_verdict("repeats", repeats)
        return scoring.with_repeats if repeats else scoring, account

    @property
    def _may_be_a_run(self) -> bool:
        return self.may_fail

    def _minds_repeats(self, scoring: Scoring) -> bool:
        return bool(scoring.settings.layout.scores) and any(scoring.of(it).is_public for it in self.targets)


@dataclass(frozen=True, kw_only=True)
class OnOneTarget(Question):
    """A question whose claim is an interval for one target."""

    name: str | None = None
    metric: str | None = None
    slice: str | None = None
    dev_score: float | None = None

    @property
    def target(self) -> Target:
        return Target(self.metric, self.slice)

    @property
    def targets(self) -> Sequence[Target]:
        return [self.target]

    @property
    def view(self) -> str:
        return view_of(self.target)

    def with_dev(self, scoring: Scoring, dev: Sequence[Measured]) -> Self:
        return replace(self, dev_score=dev_score(scoring, dev[0], self.target))

    @abstractmethod
    def _decide_on(self, scoring: Scoring, account: Account, entries: Sequence[Measurement]) -> Any:
        """`scoring` is the target's own, here and in `_charge_on`."""

    @abstractmethod
    def _charge_on(self, scoring: Scoring, account: Account, outcome: Any) -> tuple[Account, Any]: ...

    def _decide(self, scoring: Scoring, account: Account, entries: Sequence[Measured]) -> Any:
        return self._decide_on(scoring.of(self.target), account, [entry[self.target] for entry in entries])

    def _charge(self, scoring: Scoring, account: Account, outcome: Any, number: int) -> tuple[Account, Any]:
        return self._charge_on(scoring.of(self.target), account, outcome)


def view_of(target: Target, kind: str = "") -> str:
    return "" if target == MAIN and not kind else json.dumps([kind, target.metric, target.slice])


def dev_score(scoring: Scoring, dev: Measured, target: Target) -> float | None:
    """The score on the dev rows, or None if none of them is in the target."""
    return None if dev[target].empty else scoring.of(target).scale.score(dev[target].utility)
