"""What all mechanisms share: two pure steps, and the charges for a run that may fail and for a secret size.

`decide` turns secret measurements into an outcome. `charge` turns the outcome, and nothing else secret, into
the next account and the answer with its claims; `verify` replays that step from the public record.
"""

import json
import math
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar, Self, TypeAlias

from peekless._holdout.bounds.balance import balance_bits
from peekless._holdout.bounds.sizes import size_cells
from peekless._holdout.mechanisms.account import Account
from peekless._holdout.mechanisms.scoring import MAIN, REVISION, Scoring, Target, size_cells_of
from peekless._holdout.metrics.base import Measurement
from peekless._shared.display import Displayed

# One entry or baseline, measured on each target of the question.
Measured: TypeAlias = Mapping[Target, Measurement]
# The outcome of a function or a harness that gave no scores.
FAILED = "failed"
# Added to the price of a size, so that rounding cannot make the probabilities sum to more than 1.
_ROUNDING_BITS = 1e-8


@dataclass(frozen=True, repr=False)
class Reply(Displayed):
    """What every answer has."""

    replayed: bool = field(default=False, kw_only=True, compare=False)
    advice: Sequence[str] = field(default=(), kw_only=True, compare=False)


@dataclass(frozen=True, kw_only=True)
class Question(ABC):
    """The public part of a question. `may_fail` marks one whose scores come from a function or a harness."""

    TAG: ClassVar[str]
    # The outcomes that only `free_outcome` gives.
    FREE_OUTCOMES: ClassVar[tuple[str, ...]] = ()

    may_fail: bool = False
    revision: int = REVISION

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

    def with_baselines(
        self, versions: Sequence[int | None], guesses: Sequence[float | None], host_bits: Sequence[float]
    ) -> Self:
        """The question, naming the version of each of its baselines and the guess that was stored with it."""
        return self

    def with_dev(self, scoring: Scoring, dev: Sequence[Measured]) -> Self:
        """The question, with what the dev rows say of its entries and baselines. That is public."""
        return self

    def free_outcome(self, scoring: Scoring, account: Account) -> Any | None:
        """The outcome, if the public state settles it and the scored rows need not be asked."""
        return None

    def decide(self, scoring: Scoring, account: Account, entries: Sequence[Measured]) -> Any:
        return self._decide(*self._after_run(scoring, account, failed=False), entries)

    def charge(self, scoring: Scoring, account: Account, outcome: Any, number: int) -> tuple[Account, Any]:
        scoring, account = self._after_run(scoring, account, failed=outcome == FAILED)
        if outcome == FAILED and not self.may_fail:
            raise ValueError("only a run can fail")
        return self._charge(scoring, account, outcome, number)

    @abstractmethod
    def _decide(self, scoring: Scoring, account: Account, entries: Sequence[Measured]) -> Any: ...

    @abstractmethod
    def _charge(
        self, scoring: Scoring, account: Account, outcome: Any, number: int
    ) -> tuple[Account, Any]: ...

    def _after_run(self, scoring: Scoring, account: Account, failed: bool) -> tuple[Scoring, Account]:
        if self.may_fail:
            account = account.after_verdict("failed", failed)
        return scoring.at(self.revision, self.may_fail), account


@dataclass(frozen=True, kw_only=True)
class OnOneTarget(Question):
    """A question whose claim is an interval for one target.

    Where the target's size is secret, the outcome also holds that size's cell. It is charged for first, and the
    claim is then made for the least size in the cell.
    """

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
        """`scoring` is the target's own, at its size."""

    @abstractmethod
    def _charge_on(self, scoring: Scoring, account: Account, outcome: Any) -> tuple[Account, Any]:
        """`scoring` is the target's own, at its size unless the outcome is `FAILED`."""

    def _decide(self, scoring: Scoring, account: Account, entries: Sequence[Measured]) -> Any:
        own, measured = scoring.of(self.target), [entry[self.target] for entry in entries]
        if not self._releases_size(own):
            return self._decide_on(own, account, measured)
        cells = size_cells_of(measured[0])
        told = {"size": cells[0]} | ({"balance": cells[1:]} if cells[1:] else {})
        return told | {"rest": self._decide_on(*_after_size(own, account, cells), measured)}

    def _charge(self, scoring: Scoring, account: Account, outcome: Any, number: int) -> tuple[Account, Any]:
        own = scoring.of(self.target)
        if outcome == FAILED or not self._releases_size(own):
            return self._charge_on(own, account, outcome)
        cells = [outcome["size"], *outcome.get("balance", ())]
        return self._charge_on(*_after_size(own, account, cells), outcome["rest"])

    def _releases_size(self, scoring: Scoring) -> bool:
        return scoring.size_is_secret


def view_of(target: Target, kind: str = "") -> str:
    return "" if target == MAIN and not kind else json.dumps([kind, target.metric, target.slice])


def dev_score(scoring: Scoring, dev: Measured, target: Target) -> float | None:
    """The score on the dev rows, or None if none of them is in the target."""
    return None if dev[target].size == 0 else scoring.of(target).scale.score(dev[target].utility)


def _after_size(scoring: Scoring, account: Account, told: Sequence[int]) -> tuple[Scoring, Account]:
    """Charge for the cells of `size_cells_of`. Those that cannot have changed since they were last told are free."""
    settings, metric = scoring.settings, scoring.metric
    counts_rows = not (metric.is_ratio or metric.given_class_counts)
    name = json.dumps([None if counts_rows else settings.metric, scoring.target.slice])
    cells, (cell, *balance) = size_cells(settings.rows), told
    if not 0 <= cell < cells:
        raise ValueError("no such size")
    since, *before = account.sizes.get(name, (0,))
    bits = balance_bits(*balance) if balance else 0.0
    if not before:
        bits += math.log2(cells)
    elif since == settings.rows_since and not metric.size_follows_predictions:
        if list(told) != before:
            raise ValueError("the size cannot have changed")
        bits = 0.0
    else:
        distance = abs(cell - before[0])
        bits += math.log2(4 * distance * (distance + 1) if distance else 2)
    sizes = {**account.sizes, name: (settings.rows_since, *told)}
    return scoring.at_cells(told), replace(account, bits=account.bits + bits + _ROUNDING_BITS, sizes=sizes)
