"""What users are told when a file fails them."""

import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from peekless._errors import ClosedError, StorageError
from peekless._shared.text import quoted
from peekless._storage.connection import BUSY_SECONDS, Connection
from peekless._storage.format import Format


@dataclass(frozen=True)
class Messages:
    """The errors of the `noun` at `path`."""

    noun: str
    path: Path | None

    def __str__(self) -> str:
        return f"The {self.noun} at {self._place}"

    def missing(self) -> StorageError:
        return StorageError(
            f"There is no {self.noun} that you can read at {self._place}. Check the path and its owner."
        )

    def checked_version(self, connection: Connection, format: Format) -> int:
        """The version of a file that this release can read. Any other is refused."""
        version: int = connection.pragma("user_version")
        if connection.pragma("application_id") != format.application_id or version < 1:
            raise self.damaged("it lacks the mark of one")
        if version > format.version:
            raise StorageError(
                f"{self} has format {version}, and this peekless reads up to format {format.version}. "
                "Upgrade peekless to open it."
            )
        # SQLite notices missing pages, but reads the missing end of the last page as zeros.
        if self.path and self.path.exists() and self.path.stat().st_size % connection.pragma("page_size"):
            raise self.damaged("its end is cut off")
        return version

    def damaged(self, reason: str) -> StorageError:
        return StorageError(
            f"{self} is damaged or is not a {self.noun}: {reason}. Nothing was changed. "
            "Restore the newest backup; it will not know of what was spent after it was made."
        )

    def moved(self) -> StorageError:
        return StorageError(
            f"{self} was moved, removed or replaced while it was open. Nothing was spent. Open it again."
        )

    def locked(self) -> StorageError:
        return StorageError(f"{self} stayed locked for {BUSY_SECONDS} s. Nothing was spent; try again.")

    def closed(self) -> ClosedError:
        mend = "It was in memory, so make a new one." if self.path is None else "Open it again to use it."
        return ClosedError(f"This {self.noun} was closed with close(). Nothing was spent. {mend}")

    def forked(self) -> StorageError:
        return StorageError(
            f"This {self.noun} is in another process's memory, and a copy would forget what is spent. "
            "Give it a path on disk to share it between processes."
        )

    @contextmanager
    def making(self) -> Iterator[None]:
        """Explain why the file could not be made."""
        try:
            yield
        except FileExistsError:
            raise StorageError(
                f"There is a {self.noun} at {self._place} already. Open it, or choose another path."
            ) from None
        except OSError as error:
            raise StorageError(
                f"Cannot make a {self.noun} at {self._place}: {error.strerror}. "
                "Choose a folder on a local disk that you can write to."
            ) from None
        except sqlite3.Error as error:
            raise self.translated(error) from None

    def translated(self, error: sqlite3.Error) -> StorageError:
        # SQLite's own text can quote a stored value, so only the name of its code is passed on.
        code = getattr(error, "sqlite_errorname", "unreadable content")
        if code.startswith(("SQLITE_BUSY", "SQLITE_LOCKED")):
            return self.locked()
        if code.startswith(("SQLITE_FULL", "SQLITE_IOERR", "SQLITE_READONLY", "SQLITE_CANTOPEN")):
            return StorageError(
                f"{self} cannot be written ({code}). It needs a local disk with free space, and a folder "
                "that you can write to."
            )
        if code == "SQLITE_TOOBIG":
            return StorageError(f"{self} cannot hold a value over 1 GB. Store something smaller.")
        return self.damaged(f"SQLite reports {code}")

    @property
    def _place(self) -> str:
        return "this process's memory" if self.path is None else quoted(str(self.path), 200)
