"""A holdout's SQLite file: the public record, the accounts, and the secrets."""

import zlib
from collections.abc import Callable, Iterator, Mapping
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, Self

import msgspec

from peekless._holdout.mechanisms.account import Account, Position
from peekless._holdout.record.encoding import encode
from peekless._holdout.record.events import Event, Record, Tally
from peekless._holdout.record.period import Period
from peekless._holdout.record.settings import Settings
from peekless._holdout.store.folders import FILE_NAME, refuse_other, refuse_taken
from peekless._holdout.store.schema import FORMAT, KEYED
from peekless._storage.database import Database

_EVENTS_AT_ONCE = 2000


class Vault:
    """Its methods join the caller's `database.writing()` or `database.reading()` block, or make their own."""

    def __init__(self, database: Database) -> None:
        self.database = database
        self.folder = database.path and database.path.parent
        # The positions that were last read, by their rows. Few of them change between two looks at a board.
        self._seen: dict[tuple[str, int, bytes], Position] = {}
        with database.reading():
            self.first_settings: Settings = self._needed_fact("settings", Settings)
            self.last_seen_period: Period = self._needed_fact("period", Period)

    @classmethod
    def create(cls, folder: Path | None, settings: Settings, secrets: Mapping[str, bytes]) -> Self:
        if folder is None:
            return cls(_fill(Database.in_memory(FORMAT), settings, secrets))
        with Database.creating(folder / FILE_NAME, FORMAT, own_folder=True) as database:
            _fill(database, settings, secrets)
        return cls.open(folder)

    @classmethod
    def open(cls, folder: Path) -> Self:
        refuse_other(folder)
        return cls(Database.open(folder / FILE_NAME, FORMAT))

    def backup(self, folder: Path, check: Callable[["Vault"], object]) -> None:
        """Copy the vault to a new folder, which appears only if the copy passes `check`."""
        refuse_taken(folder)
        self.database.backup(folder / FILE_NAME, lambda draft: check(Vault(draft)), own_folder=True)

    @property
    def period(self) -> Period:
        """The rows as they are now. Another process may have changed them."""
        period = self.last_seen_period
        if self._needed_fact("tally", Tally).since != period.since:
            self.last_seen_period = period = self._needed_fact("period", Period)
        return period

    @property
    def settings(self) -> Settings:
        return self.period.settings

    def fact(self, name: str, kind: Any = Any) -> Any:
        """A public value, or None."""
        value = self._value("facts", name)
        return value and self.decoded(value, kind)

    def put_fact(self, name: str, value: Any) -> None:
        _put(self.database, "facts", name, encode(value))

    def secret(self, name: str) -> bytes | None:
        return self._value("secrets", name)

    def needed_secret(self, name: str) -> bytes:
        value = self.secret(name)
        if value is None:
            raise self.database.damaged("a stored value is missing")
        return value

    def put_secret(self, name: str, value: bytes) -> None:
        _put(self.database, "secrets", name, value)

    def drop_secret(self, name: str) -> None:
        self.database.change("DELETE FROM secrets WHERE name = ?", [name])

    def tally(self) -> Tally:
        rows = self.database.fetch(
            "SELECT checksum, value, (SELECT max(number) FROM events) FROM facts WHERE name = 'tally'"
        )
        tally: Tally | None = self.decoded(self._checked(*rows[0][:2]), Tally) if rows else None
        if tally is None or tally.events != (rows[0][2] or 0):
            raise self.database.damaged("its history is not as long as its tally says")
        return tally

    def position(self, team: str) -> Position | None:
        """None if the team has asked nothing."""
        if (value := self._value("accounts", team)) is None:
            with self.database.reading():
                if self.database.fetch("SELECT count(*) FROM accounts") != [(self.tally().askers,)]:
                    raise self.database.damaged("an account is missing")
        return self.decoded(value, Position) if value else None

    def put_position(self, team: str, position: Position) -> None:
        fields = {name: value for name, value in vars(position).items() if name != "model"}
        _put(self.database, "accounts", team, encode(fields))

    def positions(self) -> dict[str, Position]:
        """Where every asker stands, in the order that they first asked."""
        rows, seen = (
            self.database.fetch("SELECT name, checksum, value FROM accounts ORDER BY rowid"),
            self._seen,
        )
        self._seen = seen = {
            row: seen.get(row) or self.decoded(self._checked(*row[1:]), Position) for row in rows
        }
        return {row[0]: position for row, position in seen.items()}

    def account(self, team: str, view: str, blank: Account) -> Account | None:
        """The team's position, with its model for one view; or with that of `blank`, if it has none yet."""
        if (position := self.position(team)) is None:
            return None
        packed = self._value("models", _model_name(team, view))
        return Account(**vars(position), model=blank.model.from_bytes(packed) if packed else blank.model)

    def put_account(self, team: str, view: str, account: Account) -> None:
        self.put_position(team, account)
        _put(self.database, "models", _model_name(team, view), account.model.to_bytes())

    def models(self) -> dict[tuple[str, str], bytes]:
        """Each stored model, by its team and its view."""
        rows = self.database.fetch("SELECT name, checksum, value FROM models")
        return {self.decoded(name, tuple[str, str]): self._checked(*stored) for name, *stored in rows}

    def drop_models(self) -> None:
        self.database.change("DELETE FROM models")

    def askers(self) -> set[str]:
        return {team for (team,) in self.database.fetch("SELECT name FROM accounts")}

    def append(
        self,
        tally: Tally,
        team: str,
        kind: str,
        question: object,
        outcome: object = None,
        answer: object = None,
        key: str | None = None,
    ) -> None:
        """Add event number `tally.events`, and store the tally that it leaves. The caller holds the write lock."""
        parts = [encode(part).decode() for part in (question, outcome, {} if answer is None else answer)]
        time = datetime.now(UTC).isoformat(timespec="milliseconds")
        self.database.change(
            "INSERT INTO events VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
            [tally.events, time, team, kind, *parts, key],
        )
        self.put_fact("tally", tally)

    def events(
        self,
        *,
        number: int | None = None,
        team: str | None = None,
        key: str | None = None,
        kind: str | None = None,
        after: int | None = None,
        before: int | None = None,
        new_leaders: bool = False,
        last: int | None = None,
    ) -> list[Event]:
        """The events that match all that is given, in order: all of them, or the `last` few."""
        # A plus keeps SQLite from an index that nearly every event would match.
        tests = {
            "number = ?": number,
            "team = ?" if number is None and not new_leaders else "+team = ?": team,
            "key = ?": key,
            "kind = ?" if number is None and team is None else "+kind = ?": kind,
            "number > ?": after,
            "number < ?" if team is None else "+number < ?": before,
            "? AND number IN (SELECT number FROM entries WHERE lead IS NOT NULL)": new_leaders or None,
        }
        where, values = matching(tests)
        rows = self.database.fetch(
            "SELECT number, time, team, kind, question, outcome, answer FROM events "
            f"WHERE {where} ORDER BY number DESC LIMIT ?",
            [*values, last or -1],
        )
        return [Event(*row[:4], *map(self.decoded, row[4:])) for row in reversed(rows)]

    def each_event(self, count: int) -> Iterator[Event]:
        """The first `count` events, fetched a few at a time so that neither memory nor a lock is held for long."""
        for first in range(0, count, _EVENTS_AT_ONCE):
            yield from self.events(after=first, before=min(first + _EVENTS_AT_ONCE, count) + 1)

    def count(self, kind: str, after: int = 0) -> int:
        query = "SELECT count(*) FROM events WHERE kind = ? AND number > ?"
        return int(self.database.fetch(query, [kind, after])[0][0])

    def entries_since(self, team: str, time: str) -> int:
        """How many entries a team has asked about since then. Each file of a batch is one."""
        query = (
            "SELECT count(*) FROM events LEFT JOIN entries USING (number) WHERE events.team = ? AND time >= ?"
        )
        return int(self.database.fetch(query, [team, time])[0][0])

    def record(self, *, with_events: bool = True) -> Record:
        with self.database.reading():
            events = self.events() if with_events else []
            return Record(self.first_settings, self.period, events, self.fact("migration"))

    def check_storage(self) -> None:
        """Raise `StorageError` unless SQLite's structures and every checksum are whole."""
        with self.database.reading() as connection:
            self.database.check_integrity()
            for table in KEYED:
                for stored in connection.execute(f"SELECT checksum, value FROM {table}"):
                    self._checked(*stored)

    def decoded(self, stored: bytes | str, kind: Any = Any) -> Any:
        try:
            return msgspec.json.decode(stored, type=kind)
        except (ValueError, TypeError):
            raise self.database.damaged("a stored record cannot be read") from None

    def _needed_fact(self, name: str, kind: type[Any]) -> Any:
        if (value := self.fact(name, kind)) is None:
            raise self.database.damaged("a stored value is missing")
        return value

    def _value(self, table: str, name: str) -> bytes | None:
        rows = self.database.fetch(f"SELECT checksum, value FROM {table} WHERE name = ?", [name])
        return self._checked(*rows[0]) if rows else None

    def _checked(self, checksum: int, value: object) -> bytes:
        if not isinstance(value, bytes) or zlib.crc32(value) != checksum:
            raise self.database.damaged("a stored value fails its checksum")
        return value


def matching(tests: Mapping[str, object]) -> tuple[str, list[object]]:
    """A condition and its parameters, from those of the tests that have a value."""
    given = {test: value for test, value in tests.items() if value is not None}
    return " AND ".join(given) or "true", list(given.values())


def _model_name(team: str, view: str) -> str:
    return encode([team, view]).decode()


def _fill(database: Database, settings: Settings, secrets: Mapping[str, bytes]) -> Database:
    with database.writing():
        for name, fact in (("settings", settings), ("period", Period(settings)), ("tally", Tally())):
            _put(database, "facts", name, encode(fact))
        for name, value in secrets.items():
            _put(database, "secrets", name, value)
    return database


def _put(database: Database, table: str, name: str, value: bytes) -> None:
    database.change(
        f"INSERT INTO {table} VALUES (?, ?, ?) "
        "ON CONFLICT (name) DO UPDATE SET checksum = excluded.checksum, value = excluded.value",
        [name, zlib.crc32(value), value],
    )
