"""Runs that have started on the scored rows. Each must end in a charged answer, if only that it failed.

A queued candidate's run is its worker's to finish. A caller's own function or command has a row only while it
runs, and a locked file beside the vault. The operating system frees that lock when the process dies, which is how
an abandoned run is told from a slow one.
"""

import sqlite3
import uuid
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

from peekless._errors import InputError, StorageError
from peekless._holdout.mechanisms.question import Question
from peekless._holdout.record import codecs
from peekless._holdout.record.encoding import encode
from peekless._holdout.store.vault import Vault

# The locks that are held in vaults in memory, which have no files.
_IN_MEMORY: set[str] = set()


class NotStarted(InputError):
    """The harness never ran, so it saw nothing and nothing is charged."""


@dataclass(frozen=True)
class Started:
    """`lock` is None for a queued candidate's run."""

    number: int
    team: str
    key: str | None
    question: Question
    lock: str | None


@contextmanager
def new_lock(vault: Vault) -> Iterator[str]:
    """Yield the name of a new lock, and hold it meanwhile."""
    name = f"run-{uuid.uuid4().hex}.lock"
    with ExitStack() as stack:
        if vault.folder is None:
            _IN_MEMORY.add(name)
            stack.callback(_IN_MEMORY.remove, name)
        else:
            stack.callback(drop_lock, vault, name)
            stack.enter_context(_locked(vault.folder / name))
        yield name


def is_abandoned(vault: Vault, run: Started) -> bool:
    if run.lock is None or vault.folder is None:
        return run.lock is not None and run.lock not in _IN_MEMORY
    with _locked(vault.folder / run.lock) as was_free:
        return was_free


def drop_lock(vault: Vault, name: str | None) -> None:
    if vault.folder is not None and name is not None:
        (vault.folder / name).unlink(missing_ok=True)


def start(
    vault: Vault, queued: int | None, team: str, key: str | None, question: Question, lock: str
) -> None:
    """Record that a run is about to see the scored rows. `queued` is its number, if it came from the queue."""
    stored = encode({"kind": question.TAG, **codecs.encode_question(question)}).decode()
    if queued is None:
        query = "INSERT INTO runs (team, state, key, question, lock) VALUES (?, 'started', ?, ?, ?)"
        vault.database.change(query, [team, key, stored, lock])
    else:
        query = "UPDATE runs SET state = 'started', question = ?, secret_starts = secret_starts + 1 WHERE number = ?"
        vault.database.change(query, [stored, queued])


def undo_start(vault: Vault, queued: int | None, lock: str) -> None:
    """For a run that never began. An earlier start of a queued one is still owed."""
    with vault.database.writing():
        end(vault, None, lock, None)
        vault.database.change(
            "UPDATE runs SET secret_starts = secret_starts - 1, "
            "state = CASE secret_starts WHEN 1 THEN 'running' ELSE state END WHERE number = ?",
            [queued],
        )


def end(vault: Vault, queued: int | None, lock: str | None, event: int | None) -> None:
    if queued is not None:
        vault.database.change(
            "UPDATE runs SET state = 'answered', event = ? WHERE number = ?", [event, queued]
        )
    elif lock is not None:
        vault.database.change("DELETE FROM runs WHERE state = 'started' AND lock = ?", [lock])


def started(vault: Vault) -> list[Started]:
    query = "SELECT number, team, key, question, lock FROM runs WHERE state = 'started' ORDER BY number"
    found = []
    for number, team, key, text, lock in vault.database.fetch(query):
        stored = vault.decoded(text)
        question = codecs.decode_question(stored["kind"], stored)
        found.append(Started(number, team, key if lock else None, question, lock))
    return found


def count_waiting(vault: Vault) -> int:
    """The queued runs that will yet be answered. With the harness removed, only those that have started are."""
    states = "'queued', 'running', 'started'" if vault.fact("harness") else "'started'"
    query = f"SELECT count(*) FROM runs WHERE state IN ({states}) AND lock IS NULL"
    return int(vault.database.fetch(query)[0][0])


@contextmanager
def _locked(path: Path) -> Iterator[bool]:
    """Lock a file, and say whether it was free. SQLite's lock works on every system, and no forked child keeps it."""
    try:
        path.touch(mode=0o600)
        connection = sqlite3.connect(path, timeout=0, isolation_level=None)
    except (OSError, sqlite3.Error):
        raise StorageError("A run needs a vault whose folder you can write to. Nothing was spent.") from None
    with closing(connection):
        try:
            connection.executescript("PRAGMA journal_mode = OFF; BEGIN EXCLUSIVE")
            was_free = True
        except sqlite3.OperationalError:
            was_free = False
        yield was_free
