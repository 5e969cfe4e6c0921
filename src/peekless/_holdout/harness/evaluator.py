"""What a Python function of ids and a harness command have in common: each scores the rows that it is given."""

import tempfile
import traceback
from abc import ABC, abstractmethod
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import ClassVar

import numpy as np

from peekless._errors import InputError
from peekless._holdout.harness.quiet import no_warnings
from peekless._holdout.harness.reading import Reader
from peekless._holdout.store.runs import NotStarted
from peekless._tables.notices import kept_warnings, warn
from peekless._tables.values import Integers, Values


class Evaluator(ABC):
    """`folder` holds what its latest run left behind, if that left anything."""

    NOUN: ClassVar[str]
    folder: Path | None = None

    @abstractmethod
    def check(self, reader: Reader) -> None:
        """Refuse all that can be seen to be wrong without running it."""

    def check_untried(self, reader: Reader) -> None:  # noqa: B027
        """Refuse what is all but sure to fail, where no dev rows can show that for free."""

    @abstractmethod
    def _values(self, reader: Reader, rows: Integers, is_secret: bool) -> Values:
        """Run on `rows`, which are sorted by id, and give a value for each."""

    def on_dev_rows(self, reader: Reader, rows: Integers) -> Values:
        """Dev rows are public, so an error is raised as it is, and costs nothing."""
        return self._in_order(reader, rows, is_secret=False)

    def on_secret_rows(self, reader: Reader, rows: Integers) -> Values | None:
        """A value for each of `rows`; or None. The reason, and any warning about the log, is left in the vault.

        How a run went can depend on the items. So nothing leaves here but its values or None, and the holdout
        charges for either.
        """
        self.folder = None
        warned: list[str] = []
        try:
            with no_warnings(), kept_warnings() as warned:
                return self._in_order(reader, rows, is_secret=True)
        except NotStarted:
            raise
        except (Exception, SystemExit) as error:
            if isinstance(error, SystemExit) and isinstance(error.code, int) and error.code > 128:
                raise  # A signal is ending this process.
            reason = f"{error}\n" if isinstance(error, InputError) else traceback.format_exc()
            self._leave(reader, "failure.txt", reason)
            return None
        finally:
            self._leave(reader, "warnings.txt", "".join(f"{text}\n" for text in dict.fromkeys(warned)))

    def _leave(self, reader: Reader, name: str, text: str) -> None:
        """Keep `text` for the vault's owner, in the run's folder."""
        with suppress(OSError):
            if text and reader.runs is not None:
                folder = self.folder or self._new_folder(reader.runs)
                (folder / name).write_text(text, "utf-8", "backslashreplace")

    def _new_folder(self, runs: Path) -> Path:
        runs.mkdir(mode=0o700, exist_ok=True)
        self.folder = Path(tempfile.mkdtemp(prefix=f"{datetime.now(UTC):%Y%m%dT%H%M%S.%fZ}-", dir=runs))
        return self.folder

    def _in_order(self, reader: Reader, rows: Integers, is_secret: bool) -> Values:
        order = reader.by_id(rows)
        return self._values(reader, rows[order], is_secret)[np.argsort(order)]


def warn_of_failure(evaluators: Sequence[Evaluator], has_dev: bool) -> None:
    """Say that a run failed on the scored rows, but neither why nor, of several, which."""
    folder = evaluators[0].folder if len(evaluators) == 1 else None
    where = (
        f" The vault's owner can read why in {folder}"
        if folder
        else " Why is not shown, since it may tell of them."
    )
    hint = "" if has_dev else " Dev rows would let it be tried first, free and in the open."
    message = f"The {evaluators[0].NOUN} failed on the scored items, and that was charged.{hint}{where}"
    warn(message)
