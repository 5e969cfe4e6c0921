"""A file that may be of an older format, which is read without being changed, even in a read-only folder."""

import sqlite3
import time
from contextlib import closing, suppress
from pathlib import Path

from peekless._storage.connection import BUSY_SECONDS, Connection
from peekless._storage.format import Format
from peekless._storage.messages import Messages

_HEADER_BYTES = 100
# This byte of the header is 2 in a file whose commits go to a write-ahead log, as those of format 1 did.
_JOURNAL_BYTE = 18


class OlderFile:
    """Its user holds the process's turn at the file, since closing a file drops all of a process's locks on it."""

    def __init__(self, path: Path, format: Format, messages: Messages) -> None:
        self._path, self._format, self._messages = path, format, messages
        self._copy: Connection | None = None
        self._copied: object = None

    def migrated_copy(self) -> Connection | None:
        """The file as its migration will leave it. None if it needs no migration."""
        while (state := self._state()) != self._copied:
            header, _, log = state
            has_log = header[_JOURNAL_BYTE : _JOURNAL_BYTE + 1] == b"\2"
            # SQLite would make a log for a reader too, unless it is told that the file cannot change.
            mode = "mode=rw" if not has_log else "mode=ro" if log else "immutable=1"
            try:
                with closing(Connection(self._path, self._format, mode)) as file:
                    file.fetch("BEGIN")
                    version = self._messages.checked_version(file, self._format)
                    if version == self._format.version and not has_log:
                        return None
                    # A vault can be larger than the memory. Secrets that must be erased stay off the disk.
                    place = "mode=memory" if self._format.secure_delete else "mode=rwc"
                    file.backup(copy := Connection(None, self._format, place))
            except sqlite3.Error:
                if self._state() == state:
                    raise
            if self._state() == state:
                copy.fetch("BEGIN")
                self._format.upgrade(copy, version)
                copy.end(commit=True)
                self._copy, self._copied = copy, state
        return self._copy

    def for_migrating(self) -> Connection:
        """A connection to the file itself, with any log's commits moved into it. That needs its sole user."""
        end = time.monotonic() + BUSY_SECONDS
        while True:
            connection = Connection(self._path, self._format)
            try:
                connection.pragma("journal_mode = DELETE")
            except sqlite3.OperationalError as error:
                connection.close()
                if not error.sqlite_errorname.startswith("SQLITE_BUSY") or time.monotonic() > end:
                    raise
                time.sleep(0.01)
            else:
                return connection

    def _state(self) -> tuple[bytes, int, int]:
        """What any commit changes: the header or the time of the file, or else the size of its log."""
        log = 0
        with suppress(FileNotFoundError):
            log = Path(f"{self._path}-wal").stat().st_size
        with self._path.open("rb") as file:
            return file.read(_HEADER_BYTES), self._path.stat().st_mtime_ns, log
