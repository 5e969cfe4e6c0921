"""Checks a vault: the file itself, its record, and that its accounts and entries are where the record leads."""

import json
from collections.abc import Iterator
from dataclasses import fields
from typing import Any

from peekless._holdout.mechanisms.ladder import Submit
from peekless._holdout.mechanisms.question import FAILED
from peekless._holdout.record.events import BASELINE, Event
from peekless._holdout.record.verify import Replay, Verification, is_same
from peekless._holdout.store import entries
from peekless._holdout.store.sample import Sample
from peekless._holdout.store.vault import Vault


def verify_vault(vault: Vault) -> Verification:
    # Writers wait for readers, so only the reading is done under the lock. Events never change once stored.
    with vault.database.reading():
        vault.check_storage()
        record, tally = vault.record(with_events=False), vault.tally()
        Sample(vault, record.period).check_whole()
        positions, models, summary = vault.positions(), vault.models(), entries.summary(vault)
        leaders = entries.find(vault, led=True)
    made: list[tuple[int, int, str, str | None]] = []

    def events() -> Iterator[Event]:
        for event in vault.each_event(tally.events):
            yield event
            is_baseline = event.kind == BASELINE and event.outcome != FAILED
            names = [event.question["name"]] if is_baseline else []
            for position, name in enumerate(event.question["names"] if event.kind == Submit.TAG else names):
                made.append((event.number, position, "" if is_baseline else event.team, name))

    replay = Replay(record, events())
    blank = replay.scoring.new_account
    stored = {key: blank(key[1]).model.from_bytes(packed) for key, packed in models.items()}
    led = {it.place: it.lead for it in leaders if it.lead and it.lead.scored_at > record.older_events}
    ours = [replay.tally, replay.positions, _by_text(replay.models), _by_text(replay.leads)]
    if not is_same(_plain(ours), _plain([tally, positions, _by_text(stored), _by_text(led)])):
        raise vault.database.damaged("its accounts do not follow from its history")
    if summary != [(*entry, entry[:2] in replay.withdrawn) for entry in made]:
        raise vault.database.damaged("its entries do not follow from its history")
    return replay.verification


def _by_text(mapping: dict[Any, Any]) -> dict[str, Any]:
    return {str(key): value for key, value in mapping.items()}


def _plain(value: Any) -> Any:
    def parts(it: Any) -> Any:
        if hasattr(it, "tolist"):
            return it.tolist()
        return {field.name: getattr(it, field.name) for field in fields(it) if field.name != "model"}

    return json.loads(json.dumps(value, default=parts))
