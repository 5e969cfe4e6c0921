"""Rewrites a vault of format 1 or 2 in the present tables, inside its caller's transaction.

Old events stay as they were answered.
"""

import json
import sqlite3
import zlib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import msgspec
import numpy as np

from peekless._errors import StorageError
from peekless._holdout.mechanisms.account import Lead, Origin, Position
from peekless._holdout.migration import competition
from peekless._holdout.migration.records import (
    ADDED,
    MOVED,
    SUBMIT,
    Json,
    migrated_record,
    new_lead,
    old_positions,
    present_settings,
)
from peekless._holdout.migration.schema import new_classes, new_layout
from peekless._holdout.record.encoding import encode, plain
from peekless._holdout.record.entries import Entry
from peekless._holdout.record.events import Event, Migration
from peekless._holdout.record.verify import MALFORMED, is_same
from peekless._holdout.store import entries
from peekless._holdout.store.packing import pack, unpack, unpack_mask
from peekless._holdout.store.schema import TABLES
from peekless._tables.ids import Ids
from peekless._tables.layout import Layout
from peekless._tables.solution import DEV, SCORED
from peekless._tables.values import Categories

# The secrets stay where they are, since their table is unchanged and may be large.
_REPLACED = (
    "facts",
    "accounts",
    "events",
    "attempts",
    "competition",
    "members",
    "refusals",
    "harness",
    "runs",
)
_MODELS = ("surprise/1", "surprise/2")


def migrate(connection: sqlite3.Connection) -> None:
    try:
        _Migrating(connection).run()
    except MALFORMED:
        raise _damaged("a stored value is missing or cannot be read") from None


class _Migrating:
    def __init__(self, connection: sqlite3.Connection) -> None:
        self._run = connection.execute
        self._connection = connection
        rows = self._run("SELECT name, checksum, value FROM facts WHERE name NOT GLOB 'model/*'")
        self._facts = {name: json.loads(_checked(*stored)) for name, *stored in rows}
        rows = self._run(
            "SELECT number, time, team, kind, question, outcome, answer FROM events ORDER BY number"
        )
        self._events = [Event(*row[:4], *map(json.loads, row[4:])) for row in rows]
        self._first: Json = self._facts["settings"]
        if self._first["model"] not in _MODELS:
            raise ValueError("no release made this")

    def run(self) -> None:
        self._check_accounts()
        self._note_absent_classes()
        present, count = present_settings(self._first, self._events), len(Ids.from_bytes(self._secret("ids")))
        masks = {
            name: unpack_mask(self._secret(f"slice/{name}"), count) for name in present.get("slices", ())
        }
        labels = None if present["layout"]["expects"] == "score" else unpack(self._secret("labels"))
        layout = new_layout(present, masks, labels if isinstance(labels, Categories) else None)
        record = migrated_record(self._first, self._events, layout)
        migration = msgspec.convert(record.migrated, Migration)
        old_tables = self._replace_tables()
        self._run(
            "INSERT INTO events SELECT number, time, team, kind, question, outcome, answer, key FROM old_events"
        )
        facts = competition.migrate(self._connection, _question)
        facts |= {"settings": record.settings, "period": record.period, "tally": migration.tally}
        for name, fact in (facts | {"migration": record.migrated}).items():
            self._put("facts", name, encode(plain(fact)))
        for team, position in migration.positions.items():
            self._put("accounts", team, encode(position))
        self._move_attempts()
        self._respell_classes(layout)
        for entry in [*self._submissions(migration.positions), *self._baselines(present, count, migration)]:
            self._run(entries.PUT, entries.as_row(entry))
        for table in old_tables:
            self._run(f"DROP TABLE old_{table}")

    def _check_accounts(self) -> None:
        """What is stored beside the events must agree with them, since nothing else can show that they are whole."""
        stored = {}
        for team, standing, checksum, model in self._run(
            "SELECT team, standing, checksum, model FROM accounts"
        ):
            _checked(checksum, standing.encode() + model)
            stored[team] = _comparable(*json.loads(standing)[:3])
        derived = {team: _comparable(**it) for team, it in old_positions(self._first, self._events).items()}
        if self._facts["tally"]["events"] != len(self._events) or not is_same(derived, stored):
            raise _damaged("its accounts do not follow from its history")

    def _note_absent_classes(self) -> None:
        """Format 1 did not record that the scored rows lack a class of the file, which its claims overlooked."""
        first = self._first
        if first["metric"] == "balanced_accuracy" and first["partly_scored"] and "balance" not in first:
            codes = unpack(self._secret("labels")).codes
            sizes = np.unique(codes[unpack(self._secret("usage")) == SCORED], return_counts=True)[1]
            if len(sizes) < (classes := len(np.unique(codes))):
                first["balance"] = [
                    int(len(sizes) ** 2 / np.sum(1 / sizes) * (1 - 1e-12)),
                    len(sizes),
                    classes,
                ]

    def _replace_tables(self) -> list[str]:
        listed = self._run("SELECT type, name FROM sqlite_master WHERE sql IS NOT NULL").fetchall()
        for index in (name for kind, name in listed if kind == "index"):
            self._run(f'DROP INDEX "{index}"')
        tables = [name for name in _REPLACED if ("table", name) in listed]
        for table in tables:
            self._run(f"ALTER TABLE {table} RENAME TO old_{table}")
        for statement in TABLES.replace("CREATE TABLE secrets", "CREATE TABLE IF NOT EXISTS secrets").split(
            ";"
        ):
            self._run(statement)
        return tables

    def _move_attempts(self) -> None:
        for lock, team, key, question in self._run("SELECT * FROM old_attempts ORDER BY rowid").fetchall():
            if not (key or "").startswith(competition.RUN_KEYS):
                self._run(
                    "INSERT INTO runs (team, state, key, question, lock) VALUES (?, 'started', ?, ?, ?)",
                    [team, key, _question(question), lock],
                )

    def _respell_classes(self, layout: Layout) -> None:
        for (name,) in self._run("SELECT name FROM secrets").fetchall():
            value = self._secret(name)
            is_column = name.startswith(("labels", "entry/", "baseline/", "correction/"))
            if is_column and isinstance(column := unpack(value), Categories):
                self._put("secrets", name, pack(new_classes(column, layout)))

    def _submissions(self, positions: Mapping[str, Position]) -> Iterator[Entry]:
        kept = {name for (name,) in self._run("SELECT name FROM secrets WHERE name GLOB 'entry/*'")}
        candidates = dict(self._run("SELECT event, number FROM runs WHERE event IS NOT NULL"))
        unbeaten = _unbeaten(self._events)
        for event in (it for it in self._events if it.kind == SUBMIT):
            names, lead = event.question["names"], _lead(event, positions[event.team].lead)
            winner = event.outcome[0] if isinstance(event.outcome, list) else None
            is_chosen = event.number in self._facts.get(f"choice/{event.team}", ())
            for position, name in enumerate(names):
                yield Entry(
                    event.number,
                    position,
                    event.team,
                    name,
                    by_run=event.question["may_fail"] and f"entry/{event.number}/{position}" not in kept,
                    candidate=candidates.get(event.number),
                    failed=event.outcome == "failed",
                    chosen=is_chosen and position == (winner or 0),
                    leads=position == winner and event.number in unbeaten,
                    lead=lead if position == winner else None,
                    kept="reserve" if f"entry/{event.number}/{position}" in kept else None,
                )

    def _baselines(self, present: Json, count: int, migration: Migration) -> Iterator[Entry]:
        """A baseline held the open rows alone, in their order. They are given their places among all rows."""
        stored = [it for it in self._events if it.kind == "baseline/1" and it.outcome != "failed"]
        last_added = max((it.number for it in self._events if it.kind == ADDED), default=0)
        usage = unpack(self._secret("usage")) if present["partly_scored"] else np.full(count, SCORED)
        places = np.maximum(np.cumsum(np.isin(usage, [SCORED, DEV])) - 1, 0)
        latest, versions = {it.question["name"]: it.number for it in stored}, dict[str, int]()
        host = migration.positions.get("") if present.get("teams") else None
        asked_from = min((it.number for it in self._events if not it.team and "bits" in it.answer), default=0)
        for event in stored:
            name, by_run = event.question["name"], bool(event.question.get("may_fail"))
            versions[name] = versions.get(name, 0) + 1
            entry = Entry(event.number, 0, "", name, versions[name], event.question["guess"], by_run=by_run)
            if host and event.number >= asked_from:
                entry = replace(entry, origin=Origin(host.answers, host.bits))
            if latest[name] == event.number > last_added:
                predictions = unpack(self._secret(f"baseline/{name}"))
                self._put("secrets", f"entry/{event.number}/0", pack(predictions[places]))
                entry = replace(entry, kept="open")
            yield entry
        self._run("DELETE FROM secrets WHERE name GLOB 'baseline/*'")

    def _secret(self, name: str) -> bytes:
        return _checked(*self._run("SELECT checksum, value FROM secrets WHERE name = ?", [name]).fetchone())

    def _put(self, table: str, name: str, value: bytes) -> None:
        query = f"INSERT OR REPLACE INTO {table} (name, checksum, value) VALUES (?, ?, ?)"
        self._run(query, [name, zlib.crc32(value), value])


def _comparable(bits: float, submissions: int, lead: Json | None, **_: object) -> list[Any]:
    return [
        bits,
        submissions,
        lead and [lead[name] for name in ("number", "score", "low", "high", "ceiling")],
    ]


def _unbeaten(events: Sequence[Event]) -> set[int]:
    """Each asker's last leader of each period."""
    last, period = {}, 0
    for event in events:
        period += event.kind in (ADDED, MOVED)
        if event.kind == SUBMIT and isinstance(event.outcome, list):
            last[event.team, period] = event.number
    return set(last.values())


def _lead(event: Event, present: Lead | None) -> Lead | None:
    """The claims that a withdrawal would put back on the board. Revision 1's could be wrong, so those are dropped."""
    old = new_lead(event)
    if old is None or present is None or present.number == event.number:
        return present if old else None
    claims: dict[str, Any] = {
        name: old[name] if old["revision"] > 1 else None for name in ("low", "high", "ceiling")
    }
    own = {name: old[name] for name in ("name", "number", "position", "cell", "score")}
    return replace(present, scored_at=event.number, **own, **claims)


def _question(stored: str) -> str:
    """A run that was under way is charged by the present bounds."""
    return json.dumps(
        {"kind": SUBMIT} | {name: it for name, it in json.loads(stored).items() if name != "revision"}
    )


def _checked(checksum: int, value: bytes) -> bytes:
    if zlib.crc32(value) != checksum:
        raise _damaged("a stored value fails its checksum")
    return value


def _damaged(reason: str) -> StorageError:
    return StorageError(
        f"This vault is damaged: {reason}. Nothing was changed. Restore the newest backup; it will not know of what "
        "was spent after it was made."
    )
