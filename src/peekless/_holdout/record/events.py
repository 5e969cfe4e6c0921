"""The public record: the settings and every event. Everything that leaves a holdout is a function of it."""

import hashlib
import json
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any

from peekless._holdout.mechanisms.account import Account, Position
from peekless._holdout.mechanisms.baseline import SetBaseline
from peekless._holdout.mechanisms.question import Question
from peekless._holdout.mechanisms.scoring import Scoring
from peekless._holdout.record.encoding import plain
from peekless._holdout.record.period import RENEWAL as RENEWAL
from peekless._holdout.record.period import ROW_CHANGES as ROW_CHANGES
from peekless._holdout.record.period import ROWS_ADDED as ROWS_ADDED
from peekless._holdout.record.period import ROWS_TO_DEV as ROWS_TO_DEV
from peekless._holdout.record.period import SLICES_ADDED as SLICES_ADDED
from peekless._holdout.record.period import Period
from peekless._holdout.record.settings import Settings

RECORD_FORMAT = 3

# Events that release nothing about the scored rows. A baseline from a run is a question, since the run may fail.
BASELINE = SetBaseline.TAG
CORRECTION = "correction/1"
REVEAL = "reveal/1"
WITHDRAWAL = "withdrawal/1"


@dataclass(frozen=True)
class Event:
    """One line of a holdout's history.

    Attributes:
        number: Its place in the history, from 1.
        time: When it happened, in UTC, as ISO 8601.
        team: The team that asked. Empty for the vault's owner.
        kind: A mechanism and its version, such as "ladder/1".
        question: The public part of what was asked.
        outcome: All that came from the scored rows.
        answer: What the asker was told, by attribute name.
    """

    number: int
    time: str
    team: str
    kind: str
    question: dict[str, Any]
    outcome: Any
    answer: dict[str, Any]


@dataclass(frozen=True)
class Tally:
    """The whole holdout's state. `bits` are this edition's, and `since` is the present period's."""

    events: int = 0
    bits: float = 0.0
    askers: int = 0
    closed: bool = False
    since: int = 0


@dataclass(frozen=True)
class Migration:
    """Where the events of an older format left a holdout. They are not recomputed: `digest` covers them and this.

    `settings` are those that the holdout was made with, as that format stored them.
    """

    settings: dict[str, Any]
    period: Period
    tally: Tally
    positions: dict[str, Position]
    digest: str = ""

    @property
    def events(self) -> int:
        return self.tally.events


def digest_of(migration: object, events: Iterable[Event]) -> str:
    """`migration` is a `Migration`, or its JSON."""
    digest = hashlib.sha256(json.dumps(plain(migration) | {"digest": ""}, sort_keys=True).encode())
    for event in events:
        digest.update(json.dumps(vars(event), sort_keys=True).encode())
    return digest.hexdigest()


@dataclass(frozen=True)
class Record:
    """`settings` are those that the holdout was made with, and `period` is where its events have taken the rows.

    `migrated` is the JSON of a `Migration`, kept as it was written so that its digest holds in every release.
    """

    settings: Settings
    period: Period
    events: Sequence[Event]
    migrated: dict[str, Any] | None = None
    format: int = RECORD_FORMAT

    @property
    def older_events(self) -> int:
        """How many of the first events were answered in an older format."""
        return int(self.migrated["tally"]["events"]) if self.migrated else 0


def paying(scoring: Scoring, tally: Tally, stored: Account | None, view: str = "") -> Account:
    """The account that an asker's next answer is charged to. Under joint accounting it bears everyone's bits."""
    account = stored or scoring.new_account(view)
    return (
        account if scoring.settings.teams or account.bits == tally.bits else replace(account, bits=tally.bits)
    )


def charge(
    scoring: Scoring, tally: Tally, stored: Account | None, question: Question, outcome: Any
) -> tuple[Tally, Account, Any]:
    """Charge for an outcome. Answering and verifying both go through here."""
    before = paying(scoring, tally, stored, question.view)
    account, answer = question.charge(scoring, before, outcome, tally.events + 1)
    bits = tally.bits + (account.bits - before.bits) if scoring.settings.teams else account.bits
    return Tally(tally.events + 1, bits, tally.askers + (stored is None), False, tally.since), account, answer


def renewed(position: Position) -> Position:
    """Where an asker stands in a new edition, whose scored rows no question has used."""
    return Position(submissions=position.submissions, lead=position.lead)
