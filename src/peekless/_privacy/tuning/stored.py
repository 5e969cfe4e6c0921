"""A search's journal in a ledger, so that the search outlives its process."""

import json
import pickle
import secrets
import sqlite3
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from peekless._errors import ClosedError, InputError, StorageError
from peekless._privacy.execution.runs import Fault, Outcome
from peekless._privacy.ledger import PrivacyLedger
from peekless._privacy.tuning.journal import Entry, Flight, Journal
from peekless._shared.text import printable, quoted

_MOST_BYTES = 990_000_000  # SQLite holds no row above 10⁹
# Stored among a search's settings, but free to differ when it resumes.
_NOT_BINDING = ("planned_from",)


@dataclass(repr=False)
class StoredJournal(Journal):
    """Writes each change to a ledger before it takes effect."""

    ledger: PrivacyLedger = field(kw_only=True)
    charge: int = field(kw_only=True)
    delta: float = field(kw_only=True)  # of the charge

    def note(self, flight: Flight, losses: int) -> None:
        with self.ledger._database.writing() as connection:
            connection.execute(
                "UPDATE searches SET started = ?, seed = ? WHERE charge = ?",
                (self.started, self.seed, self.charge),
            )
            connection.execute(
                "REPLACE INTO flights (charge, position, seed, pick, losses) VALUES (?, ?, ?, ?, ?)",
                (self.charge, flight.position, flight.seed, pickled(flight.pick), losses),
            )

    def end(self, flight: Flight, outcome: Outcome, tie: int) -> None:
        is_last = flight.position == self.runs
        kept = is_last or self.leads(Entry(flight.pick, outcome, tie))
        blob = pickled((flight.pick, outcome.output) if kept and not outcome.fault else (None, None))
        if blob is None:
            self.end(flight, Outcome(fault=Fault.UNSTORABLE), tie)
            return
        row = self.charge, outcome.fault, json.dumps(["withheld"] * outcome.withheld), blob
        with self.ledger._database.writing() as connection:
            connection.execute(
                "DELETE FROM flights WHERE charge = ? AND position = ?", (self.charge, flight.position)
            )
            if is_last:
                connection.execute(
                    "INSERT INTO finals (charge, fault, checked, pickled) VALUES (?, ?, ?, ?)", row
                )
            elif kept:
                connection.execute(
                    "REPLACE INTO leaders (charge, fault, checked, pickled, score, tie) VALUES (?, ?, ?, ?, ?, ?)",
                    (*row, repr(outcome.score), str(tie)),
                )
        super().end(flight, outcome, tie)


def check_ledger(ledger: object, name: object) -> None:
    """Refuse a ledger with no name to resume under, and a name with no ledger."""
    if ledger is None:
        if name is not None:
            raise InputError("A search resumes under its name only with a ledger. Pass ledger= too.")
    elif not isinstance(ledger, PrivacyLedger):
        raise InputError(f"ledger must be a PrivacyLedger(path, epsilon=…, delta=…); got {ledger!r:.60}.")
    elif not isinstance(name, str) or not 0 < len(name) <= 200 or printable(name) != name:
        raise InputError(
            'A search on a ledger needs a name to resume under, such as name="learning-rate": one line of '
            "at most 200 characters."
        )


def enrol(
    ledger: PrivacyLedger, name: str, settings: dict[str, Any], fresh: Journal, pay: Callable[[], int]
) -> int:
    """The charge of the search of this name. A new one is paid for and stored in one transaction."""
    text = json.dumps(settings)
    with ledger._database.writing() as connection:
        found = connection.execute("SELECT charge, settings FROM searches WHERE name = ?", (name,)).fetchone()
        if found is None:
            charge = pay()
            connection.execute(
                "INSERT INTO searches (charge, name, settings, runs, started, sample_key, seed, drawn) "
                "VALUES (?, ?, ?, ?, 0, ?, ?, ?)",
                (charge, name, text, fresh.runs, fresh.sample_key, fresh.seed, pickled(fresh.drawn)),
            )
            return charge
    given, stored = json.loads(text), json.loads(found[1])
    if changed := [
        key for key in given | stored if key not in _NOT_BINDING and given.get(key) != stored.get(key)
    ]:
        raise InputError(
            f"The ledger's search {quoted(name)} was started with other settings: {', '.join(changed)}. "
            "Restore them to resume it, or choose a new name and pay for a new search."
        )
    if fresh.drawn:  # A search that began in an earlier format has no list yet.
        with ledger._database.writing() as connection:
            connection.execute(
                "UPDATE searches SET drawn = ? WHERE charge = ? AND drawn IS NULL AND runs IS NOT NULL",
                (pickled(fresh.drawn), found[0]),
            )
    return int(found[0])


def stored_settings(ledger: PrivacyLedger | None, name: str | None) -> dict[str, Any]:
    """Those of the search of this name. They are empty if there is none."""
    if ledger is None:
        return {}
    with ledger._database.reading() as connection:
        found = connection.execute("SELECT settings FROM searches WHERE name = ?", (name,)).fetchone()
    return {} if found is None else dict(json.loads(found[0]))


def load(ledger: PrivacyLedger, charge: int, threshold: float | None) -> StoredJournal:
    with ledger._database.reading() as connection:

        def rows(columns: str, tables: str) -> list[Any]:
            return connection.execute(
                f"SELECT {columns} FROM {tables} WHERE charge = ?", (charge,)
            ).fetchall()

        ((runs, started, key, seed, drawn, delta),) = rows(
            "runs, started, sample_key, seed, drawn, delta", "searches JOIN charges ON charge = id"
        )
        leaders = rows("fault, checked, pickled, score, tie", "leaders")
        finals = rows("fault, checked, pickled", "finals")
        flights = rows("position, seed, pick, losses", "flights")
    return StoredJournal(
        runs or 0,
        key or b"",
        seed or secrets.token_bytes(32),
        threshold,
        unpickled(drawn) if drawn else (),
        started or 0,
        _entry(*leaders[0]) if leaders else None,
        _entry(*finals[0]).outcome if finals else None,
        {row[0]: Flight(row[0], row[1], row[2] and unpickled(row[2]), row[3]) for row in flights},
        ledger=ledger,
        charge=charge,
        delta=delta,
    )


def finish(ledger: PrivacyLedger, charge: int) -> None:
    """Erase a search's secrets, and its lock. The ledger overwrites what is removed, so no seed stays in the file."""
    with ledger._database.writing() as connection:
        connection.execute(
            "UPDATE searches SET runs = NULL, started = NULL, sample_key = NULL, seed = NULL, drawn = NULL "
            "WHERE charge = ?",
            (charge,),
        )
    if ledger._database.path is not None:
        Path(f"{ledger._database.path}-lock-{charge}").unlink(missing_ok=True)


def pickled(value: object) -> bytes | None:
    try:
        blob = pickle.dumps(value, protocol=5)
    except Exception:
        return None
    return blob if len(blob) <= _MOST_BYTES else None


def unpickled(blob: bytes) -> Any:
    try:
        return pickle.loads(blob)
    except Exception as error:
        raise StorageError(
            f"A run that the ledger holds for this search cannot be loaded ({type(error).__name__}). "
            "Resume with the classes and libraries that made its candidate and its output."
        ) from None


def _entry(fault: str | None, checked: str, blob: bytes, score: str = "0", tie: str = "0") -> Entry:
    pick, output = unpickled(blob)
    outcome = Outcome(
        output, float(score), Fault(fault) if fault else None, "withheld" in json.loads(checked)
    )
    return Entry(pick, outcome, int(tie))


@contextmanager
def sole_use(ledger: PrivacyLedger, charge: int) -> Iterator[None]:
    """Hold a lock that dies with this process, and that its forked workers do not inherit."""
    busy = ClosedError("Another call is running this search. Wait for it to end, then make this call again.")
    database = ledger._database.path
    # A ledger in memory has no file to lock beside it. Connections to one named memory exclude each other.
    target = (
        f"file:peekless-{id(ledger)}-{charge}?mode=memory&cache=shared"
        if database is None
        else Path(f"{database}-lock-{charge}").as_uri()
    )
    with closing(sqlite3.connect(target, uri=True, timeout=0, isolation_level=None)) as lock:
        try:
            lock.execute("PRAGMA journal_mode = MEMORY")
            lock.execute("BEGIN EXCLUSIVE")
        except sqlite3.OperationalError:
            raise busy from None
        yield
