"""Works out where the events of an older format leave a holdout, from its public record alone."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from peekless._holdout.migration.pricing import new_positions, new_settings
from peekless._holdout.migration.schema import new_layout
from peekless._holdout.record.encoding import plain
from peekless._holdout.record.events import Event, Migration, Record, Tally, digest_of
from peekless._holdout.record.period import Period
from peekless._holdout.record.verify import MALFORMED, unverified
from peekless._tables.layout import Layout

Json = dict[str, Any]

ADDED, MOVED, SUBMIT = "rows-added/1", "rows-to-dev/1", "ladder/1"
_QUESTIONS = (SUBMIT, "estimate/1", "check/1", "compare/1", "gate/1")
_NOTES = (ADDED, MOVED, "baseline/1", "correction/1", "close/1", "reveal/1")
_CLAIMS = ("low", "high", "ceiling")


def migrated_record(first: Json, events: Sequence[Event], layout: Layout | None = None) -> Record:
    """`first` are the settings as they were stored. `layout` is the present one, if the rows are at hand."""
    present, old = present_settings(first, events), old_positions(first, events)
    settings = new_settings(present, layout or new_layout(present), first, events)
    additions = tuple(event.number for event in events if event.kind == ADDED)
    last_added = additions[-1] if additions else 0
    period = Period(settings, present["rows_since"], (), additions, last_added, last_added)
    bits, positions = new_positions(settings, first, present, events, old)
    tally = Tally(len(events), bits, len(old), any(it.kind == "close/1" for it in events), period.since)
    migration = Migration(first, period, tally, positions)
    migration = replace(migration, digest=digest_of(migration, events))
    return Record(new_settings(first, new_layout(first)), period, events, plain(migration))


def present_settings(first: Json, events: Sequence[Event]) -> Json:
    settings = {"batches": 1, "rows_since": 0} | first
    for event in events:
        if event.kind in (ADDED, MOVED):
            after = event.question["after"]
            settings = (
                settings
                | after
                | {
                    "layout": settings["layout"] | after.get("layout", {}),
                    "batches": settings["batches"] + (event.kind == ADDED),
                    "rows_since": event.number,
                }
            )
    return settings


def old_positions(first: Json, events: Sequence[Event]) -> dict[str, Json]:
    """Each asker's bits, entries, dev scores and leader, as its answers gave them. What can be checked of those is."""
    positions: dict[str, Json] = {}
    everyones, is_closed, rows_since = 0.0, False, 0
    for number, event in enumerate(events, 1):
        try:
            is_question = event.kind in _QUESTIONS or bool(event.question.get("may_fail"))
            is_in_place = not is_closed if is_question else event.kind in _NOTES
            if event.number != number or not is_in_place:
                raise ValueError("no such event")
            is_closed = is_closed or event.kind == "close/1"
            rows_since = number if event.kind in (ADDED, MOVED) else rows_since
            if is_question:
                position = positions.setdefault(
                    event.team, {"bits": 0.0, "submissions": 0, "lead": None, "dev_scores": []}
                )
                _check_answer(event.answer, position["bits"] if first.get("teams") else everyones)
                position["bits"] = everyones = event.answer["bits"]
            if event.kind == SUBMIT:
                position["submissions"] += len(event.question["names"])
                position["lead"] = _lead_after(event, position["lead"])
                if event.question.get("dev_score") is not None and event.outcome != "failed":
                    position["dev_scores"].append((rows_since, event.question["dev_score"]))
        except MALFORMED:
            raise unverified(f"event {number}") from None
    return positions


def new_lead(event: Event) -> Json | None:
    """The leader that a submission made, if it made one."""
    if not isinstance(event.outcome, list):
        return None
    (position, cell), question = event.outcome[:2], event.question
    revision = question.get("revision", 1)
    return {
        "name": question["names"][position],
        "number": event.number,
        "position": position,
        "cell": cell,
        "score": event.answer["best_score"],
        **{name: event.answer[name] for name in _CLAIMS},
        "revision": revision,
        "by_run": question["may_fail"] and revision > 1,
    }


def _lead_after(event: Event, before: Json | None) -> Json | None:
    lead, answer = new_lead(event) or before, event.answer
    if answer["improved"] != (lead is not before):
        raise ValueError("another verdict")
    if lead is None:
        return None
    revision = max(lead["revision"], event.question.get("revision", 1))
    # A later revision made the leader's claims again.
    fixed = ("low", "high") if revision == lead["revision"] else ()
    told = [answer["leader"], answer["best_score"], *(answer[name] for name in fixed)]
    if told != [lead["name"], lead["score"], *(lead[name] for name in fixed)]:
        raise ValueError("another leader")
    return lead | {name: answer[name] for name in _CLAIMS} | {"revision": revision}


def _check_answer(answer: Json, bits_before: float) -> None:
    low, high = answer.get("low"), answer.get("high")
    if not bits_before - 1e-6 <= answer["bits"] < math.inf or (
        low is not None and high is not None and low > high
    ):
        raise ValueError("no such answer")
