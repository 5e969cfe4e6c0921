"""A connection to SQLite with the settings that docs/reference/storage.md explains."""

import os
import sqlite3
import weakref
from contextlib import suppress
from pathlib import Path
from typing import Any

from peekless._errors import StorageError
from peekless._storage.format import Format

BUSY_SECONDS = 60
LEAST_SQLITE = (3, 31)


class Connection(sqlite3.Connection):
    """It knows its cursors, because one that is half read keeps the file locked even after a commit."""

    _keeps_journal_in: int | None = None

    def __init__(self, path: Path | None, format: Format, mode: str = "mode=rw") -> None:
        """With no path, `mode=memory` keeps it in memory, and `mode=rwc` in a private file that has no name."""
        if sqlite3.sqlite_version_info < LEAST_SQLITE:
            raise StorageError(
                f"This Python has SQLite {sqlite3.sqlite_version}, and peekless needs "
                f"{'.'.join(map(str, LEAST_SQLITE))} or later. Use a Python that was built with a newer one."
            )
        super().__init__(
            f"{path.absolute().as_uri() if path else 'file:'}?{mode}",
            uri=True,
            timeout=BUSY_SECONDS,
            isolation_level=None,
            check_same_thread=False,
        )
        self._cursors: weakref.WeakSet[sqlite3.Cursor] = weakref.WeakSet()
        try:
            self.executescript(
                # Deleting the journal is what commits, and only EXTRA syncs that to disk.
                "PRAGMA synchronous = EXTRA;"
                # On macOS a plain fsync stops at the drive's cache.
                "PRAGMA fullfsync = ON;"
                # Until a write passes 32 MB, the file is neither changed nor closed to readers before the commit.
                "PRAGMA cache_spill = 8000;"
                f"PRAGMA secure_delete = {int(format.secure_delete)};"
            )
        except BaseException:
            self.close()
            raise

    def __del__(self) -> None:
        """Nothing is lost when a connection is dropped unclosed, so Python need not warn of it."""
        with suppress(sqlite3.Error):
            self.close()

    def execute(self, sql: str, parameters: Any = (), /) -> sqlite3.Cursor:
        cursor = super().execute(sql, parameters)
        self._cursors.add(cursor)
        return cursor

    def fetch(self, sql: str, parameters: Any = ()) -> list[Any]:
        """Run a statement to its end, and give its rows."""
        return super().execute(sql, parameters).fetchall()

    def pragma(self, text: str) -> Any:
        return self.fetch(f"PRAGMA {text}")[0][0]

    def end(self, *, commit: bool) -> None:
        """End the transaction, and let go of the file."""
        try:
            while self._cursors:
                self._cursors.pop().close()
            if commit:
                self.fetch("COMMIT")
        finally:
            self.rollback()

    def keep_journal(self) -> None:
        """Commit by blanking the journal until `close`. That is as safe as deleting it, and takes half the time."""
        if self._keeps_journal_in is None:
            self.executescript("PRAGMA journal_mode = PERSIST; PRAGMA journal_size_limit = 1000000")
            self._keeps_journal_in = os.getpid()

    def close(self) -> None:
        if self._keeps_journal_in == os.getpid():
            self._keeps_journal_in = None
            with suppress(sqlite3.Error):  # If another is writing, the journal is theirs to remove.
                self.rollback()
                self.executescript("PRAGMA busy_timeout = 0; PRAGMA journal_mode = DELETE")
        super().close()
