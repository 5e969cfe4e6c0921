"""Recomputes every bit count and interval from the public record alone."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any

import msgspec

from peekless._errors import StorageError
from peekless._holdout.mechanisms.account import Account, Lead, Position
from peekless._holdout.mechanisms.ladder import Submit, withdrawn
from peekless._holdout.mechanisms.reveal import Closing
from peekless._holdout.mechanisms.scoring import Scoring
from peekless._holdout.record import codecs
from peekless._holdout.record.encoding import plain
from peekless._holdout.record.events import (
    BASELINE,
    CORRECTION,
    RENEWAL,
    REVEAL,
    ROW_CHANGES,
    WITHDRAWAL,
    Event,
    Migration,
    Record,
    Tally,
    charge,
    digest_of,
    paying,
    renewed,
)
from peekless._holdout.record.period import Period
from peekless._shared.display import Displayed

# What replaying a record that was edited or cut can raise.
MALFORMED = (ArithmeticError, AssertionError, AttributeError, LookupError, TypeError, ValueError)


@dataclass(frozen=True, repr=False)
class Verification(Displayed):
    """The result of replaying a holdout's record.

    Attributes:
        ok: Every stored answer follows from the events before it.
        events: How many events were checked. It is 0 if the record is not `ok`.
        bits: The count of bits that they lead to. It is 0 if the record is not `ok`.
        problem: What is wrong, if anything is.
        not_recomputed: How many of the first events were answered in an older format. Their order and their bits
            were checked, and that they have not changed since the migration; their intervals were not recomputed.
            None if there are none.
    """

    ok: bool
    events: int
    bits: float
    problem: str | None = None
    not_recomputed: int | None = None


def unverified(place: str) -> StorageError:
    return StorageError(
        f"The record does not verify at {place}: what is stored there does not follow from what came before. It "
        "was edited or damaged, so do not quote its intervals. Restore it from a backup."
    )


class Replay:
    """The state that a record leads to. Making one raises `StorageError` if the record does not verify."""

    def __init__(self, record: Record, events: Iterable[Event] | None = None) -> None:
        """`events` are read one at a time, in place of the record's own."""
        self.tally, self.period = Tally(), Period(record.settings)
        self.positions: dict[str, Position] = {}
        self.models: dict[tuple[str, str], Any] = {}
        # Each entry that has led, by its place, with its latest claims.
        self.leads: dict[tuple[int, int], Lead] = {}
        self.withdrawn: set[tuple[int, int]] = set()
        self._closing: Closing | None = None
        self._older = record.older_events
        remaining, place = iter(record.events if events is None else events), "its settings"
        try:
            if record.migrated is not None:
                place = f"one of its first {self._older:,} events"
                self._start_from(record.migrated, remaining)
            self.scoring = Scoring(self.period.settings)
            _ = self.scoring.grid
            for number, event in enumerate(remaining, self._older + 1):
                place = f"event {number}"
                if event.number != number or not self._follows(event):
                    raise ValueError("another answer")
            place = "its present settings"
            if self.period != record.period:
                raise ValueError("other rows")
        except MALFORMED:
            raise unverified(place) from None

    @property
    def verification(self) -> Verification:
        return Verification(True, self.tally.events, self.tally.bits, None, self._older or None)

    def _start_from(self, stored: dict[str, Any], events: Iterator[Event]) -> None:
        def older() -> Iterator[Event]:
            for event in islice(events, self._older):
                if event.kind == Closing.TAG:
                    self._close(event)
                yield event

        migration = msgspec.convert(stored, Migration)
        if digest_of(stored, older()) != migration.digest:
            raise ValueError("other events")
        self.tally, self.period, self.positions = migration.tally, migration.period, migration.positions

    def _follows(self, event: Event) -> bool:
        if codecs.is_charged(event):
            ours = vars(self._answer(event)) | {"advice": event.answer.get("advice")}
            names = (ours.keys() | event.answer.keys()).difference(codecs.SENTENCES)
            return ours == event.answer or all(is_same(ours[name], event.answer[name]) for name in names)
        was_closed, self.tally = self.tally.closed, replace(self.tally, events=event.number)
        if event.kind == REVEAL:
            assert self._closing is not None
            reveal = self._closing.standings(self.scoring, event.outcome)
            return is_same(plain(reveal), event.answer)
        if event.kind == Closing.TAG:
            self._close(event)
        elif event.kind in ROW_CHANGES and not was_closed:
            self._change_rows(event)
        elif event.kind == WITHDRAWAL and not was_closed:
            self._withdraw(event)
        elif event.kind not in (BASELINE, CORRECTION):
            raise ValueError("unknown kind of event")
        return not event.answer

    def _answer(self, event: Event) -> Any:
        question, outcome = codecs.decode_question(event.kind, event.question), event.outcome
        scoring, team, view, stored = self.scoring, event.team, question.view, None
        if (position := self.positions.get(team)) is not None:
            model = self.models.get((team, view)) or scoring.new_account(view).model
            stored = position if isinstance(position, Account) else Account(**vars(position), model=model)
            stored = stored if stored.model is model else replace(stored, model=model)
        if self.tally.closed or (stored is None and self.tally.askers == scoring.settings.teams):
            raise ValueError("no question could be asked here")
        if outcome in question.FREE_OUTCOMES and outcome != question.free_outcome(
            scoring, paying(scoring, self.tally, stored, view)
        ):
            raise ValueError("this outcome was not free")
        self.tally, account, answer = charge(scoring, self.tally, stored, question, outcome)
        self.positions[team], self.models[team, view] = account, account.model
        if event.kind == Submit.TAG and (lead := account.lead) and lead.scored_at == event.number:
            self.leads[lead.number, lead.position] = lead
        return answer

    def _close(self, event: Event) -> None:
        tries = self._closing.tries + 1 if self._closing else 0
        self._closing = replace(msgspec.convert(event.question, Closing), tries=tries)
        self.tally = replace(self.tally, closed=True)

    def _change_rows(self, event: Event) -> None:
        self.period = self.period.after(event.kind, event.number, event.question)
        self.scoring, self.tally = Scoring(self.period.settings), replace(self.tally, since=event.number)
        if event.kind == RENEWAL:
            self.tally, self.models = replace(self.tally, bits=0.0), {}
            self.positions = {team: renewed(position) for team, position in self.positions.items()}

    def _withdraw(self, event: Event) -> None:
        team, place = event.question["team"], (event.question["number"], event.question["position"])
        position, lead = self.positions[team], msgspec.convert(event.outcome, Lead | None)
        self.withdrawn.add(place)
        is_restored = lead is not None and lead != position.lead and lead.scored_at > self._older
        if lead and is_restored and not is_same(plain(self.leads[lead.number, lead.position]), event.outcome):
            raise ValueError("it never led with these claims")
        self.positions[team] = withdrawn(position, lead, self.period.settings.rows_since)


def is_same(ours: Any, theirs: Any) -> bool:
    """Equality of plain values, but for the last digits of floats, which differ between machines."""
    if isinstance(ours, dict):
        return ours.keys() == theirs.keys() and all(is_same(ours[name], theirs[name]) for name in ours)
    if isinstance(ours, list | tuple):
        return len(ours) == len(theirs) and all(map(is_same, ours, theirs))
    if isinstance(ours, float) and isinstance(theirs, int | float):
        return math.isclose(ours, theirs, rel_tol=1e-7, abs_tol=1e-9)
    return bool(ours == theirs)
