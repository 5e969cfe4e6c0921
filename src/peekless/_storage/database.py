"""One SQLite file, readable by its owner alone, that says what it is and which format it has."""

import os
import sqlite3
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, closing, contextmanager, nullcontext
from pathlib import Path
from typing import Any, Self

from peekless._errors import PeeklessError, StorageError
from peekless._storage.connection import BUSY_SECONDS, Connection
from peekless._storage.files import drafting, private_folder
from peekless._storage.format import Format
from peekless._storage.messages import Messages
from peekless._storage.older import OlderFile
from peekless._storage.turns import identity, turn_at

__all__ = ["Database", "Format"]

# SQLite forbids even closing a connection that came through a fork, so those are kept, unused.
_INHERITED: list[object] = []


class Database:
    """A connection that threads may share and that a forked process opens again.

    Between transactions it holds no lock, and the one file holds every commit. A file of an older format is read
    through a migrated copy, and is itself migrated by the first write, in that write's transaction.
    """

    def __init__(self, path: Path | None, format: Format, connection: Connection | None = None) -> None:
        self.path = path
        self._format = format
        self._messages = Messages(format.noun, path)
        self._file = identity(path)
        self._turn = turn_at(self._file)
        self._lock = threading.RLock()
        self._process = os.getpid()
        self._connection = connection
        self._older: OlderFile | None = None
        self._active: Connection | None = None
        self._writes = 0
        self._closed = False

    @classmethod
    def in_memory(cls, format: Format) -> Self:
        connection = Connection(None, format, "mode=memory")
        format.lay_out(connection)
        return cls(None, format, connection)

    @classmethod
    @contextmanager
    def creating(cls, path: Path, format: Format, *, own_folder: bool = False) -> Iterator[Self]:
        """Yield a new database to fill. It appears at `path` whole or not at all, and replaces nothing.

        With `own_folder`, the folder that holds it is made too, and is private.
        """
        with _draft(path, format, own_folder) as connection:
            format.lay_out(connection)
            draft = cls(None, format, connection)
            draft._messages = Messages(format.noun, path)
            yield draft

    @classmethod
    def open(cls, path: Path, format: Format) -> Self:
        """Open a file, and change nothing."""
        if not os.access(path, os.R_OK) or not path.is_file():
            raise Messages(format.noun, path).missing()
        database = cls(path.resolve(), format)
        with database.reading():
            return database

    def writing(self) -> AbstractContextManager[Connection]:
        """Hold the write lock and commit to disk on leaving. Nested uses join the outermost."""
        return self._transaction(writes=True)

    def reading(self) -> AbstractContextManager[Connection]:
        """Read one consistent state. It may nest inside `writing`, but not the other way round.

        Writers wait for it, so fetch inside the block and do long work after it.
        """
        return self._transaction(writes=False)

    def fetch(self, sql: str, parameters: Sequence[object] = (), *, writes: bool = False) -> list[Any]:
        """Run one statement, in the caller's transaction or else in its own, and give its rows."""
        self._follow_fork()
        with self._lock:
            if self._active is not None:
                try:
                    return self._active.fetch(sql, parameters)
                except sqlite3.Error as error:
                    raise self._translated(error) from None
            with self._transaction(writes=writes) as connection:
                return connection.fetch(sql, parameters)

    def change(self, sql: str, parameters: Sequence[object] = ()) -> None:
        self.fetch(sql, parameters, writes=True)

    def backup(
        self, path: Path, check: Callable[[Self], object] | None = None, *, own_folder: bool = False
    ) -> None:
        """Write a checked copy to a new file. Writers wait only while its pages are read.

        Args:
            path: Where the copy appears, whole or not at all.
            check: Reads the copy before it appears, and refuses it by raising.
            own_folder: Whether the folder that holds the copy is made too.
        """
        with _draft(path, self._format, own_folder) as filling:
            with self.reading() as connection:
                self._messages.checked_version(connection, self._format)
                with Messages(self._format.noun, path).making():
                    connection.backup(filling)
            draft = type(self)(None, self._format, filling)
            draft._messages = self._messages
            draft.check_integrity()
            if check is not None:
                check(draft)

    def check_integrity(self) -> None:
        """Raise `StorageError` unless SQLite's own structures are whole."""
        if self.fetch("PRAGMA integrity_check(1)") != [("ok",)]:
            raise self.damaged("it fails SQLite's integrity check")

    def check_in_place(self) -> None:
        """SQLite goes on writing to a file that was deleted, and what it was told would be on no record."""
        if identity(self.path) != self._file:
            raise self._messages.moved()

    def damaged(self, reason: str) -> StorageError:
        return self._messages.damaged(reason)

    def close(self) -> None:
        """Let go of the file. Any later use raises `ClosedError`, except closing again."""
        self._follow_fork()
        with self._lock, self._turn:
            self._closed = True
            if self._connection is not None:
                self._connection.close()
            self._connection = self._older = None

    @contextmanager
    def _transaction(self, *, writes: bool) -> Iterator[Connection]:
        self._follow_fork()
        with self._lock:
            if self._closed:
                raise self._messages.closed()
            try:
                if self._active is None:
                    yield from self._outermost(writes)
                elif writes:
                    yield from _nested(self._active)
                else:
                    yield self._active
            except sqlite3.Error as error:
                raise self._translated(error) from None

    def _outermost(self, writes: bool) -> Iterator[Connection]:
        if not self._turn.acquire(timeout=BUSY_SECONDS):
            raise self._messages.locked()
        try:
            if writes or self._connection is None:
                self.check_in_place()
            connection, done = self._connection or self._connect(writes), False
            is_migrating = writes and self._older is not None
            # A journal keeps old pages, so a format that erases its secrets keeps none.
            if writes and self._writes and self.path and not (is_migrating or self._format.secure_delete):
                connection.keep_journal()
            try:
                connection.fetch("BEGIN IMMEDIATE" if writes else "BEGIN")
                self._active = connection
                if is_migrating:  # Another process may have got there first.
                    self._format.upgrade(connection, self._messages.checked_version(connection, self._format))
                yield connection
                done = True
            finally:
                self._active = None
                try:
                    connection.end(commit=done)
                finally:
                    if is_migrating:
                        connection.close()
            self._writes += writes
        finally:
            self._turn.release()

    def _connect(self, writes: bool) -> Connection:
        if self.path is None:
            raise self._messages.forked()
        self._older = self._older or OlderFile(self.path, self._format, self._messages)
        if (copy := self._older.migrated_copy()) is not None:
            return self._older.for_migrating() if writes else copy
        self._connection, self._older = Connection(self.path, self._format), None
        return self._connection

    def _translated(self, error: sqlite3.Error) -> PeeklessError:
        return self._messages.closed() if self._closed else self._messages.translated(error)

    def _follow_fork(self) -> None:
        if self._process != os.getpid():
            _INHERITED.extend([self._connection, self._older])
            self._connection = self._older = self._active = None
            self._lock, self._process = threading.RLock(), os.getpid()


@contextmanager
def _draft(path: Path, format: Format, own_folder: bool) -> Iterator[Connection]:
    with (
        Messages(format.noun, path).making(),
        private_folder(path.parent) if own_folder else nullcontext(),
        drafting(path, private=True) as draft,
        closing(Connection(draft, format)) as connection,
    ):
        connection.executescript("PRAGMA journal_mode = MEMORY; PRAGMA synchronous = OFF")
        yield connection


def _nested(connection: Connection) -> Iterator[Connection]:
    connection.fetch("SAVEPOINT nested")
    try:
        yield connection
    except BaseException:
        if connection.in_transaction:
            connection.fetch("ROLLBACK TO nested")
        raise
    finally:
        if connection.in_transaction:
            connection.fetch("RELEASE nested")
