"""Runs an evaluation harness on some of a holdout's items. Of a run on secret items, only the vault keeps anything."""

import os
import shlex
import shutil
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import replace
from pathlib import Path

from peekless._errors import InputError
from peekless._holdout.harness.evaluator import Evaluator
from peekless._holdout.harness.placeholders import check_ids, filled, write_ids
from peekless._holdout.harness.process import Ended, check_startable, run_command
from peekless._holdout.harness.quiet import no_standard_error
from peekless._holdout.harness.reading import Reader
from peekless._holdout.store.runs import NotStarted
from peekless._shared.checks import number
from peekless._tables.ids import Ids
from peekless._tables.logs.choice import require_readable
from peekless._tables.notices import kept_warnings
from peekless._tables.values import Integers, Values

DEFAULT_TIMEOUT = 6 * 3600
_LINES_QUOTED = 20
_BYTES_QUOTED = 4000
_IGNORES_IDS = (
    "The harness evaluated every item, and not only the dev items that it was given. It has thus run the secret "
    "ones, and what it prints tells of them, uncounted. Have it evaluate only the ids in {ids}. Nothing was spent."
)


class HarnessFailed(InputError):
    """A run gave no scores. `summary` is one of a few fixed phrases, and holds nothing that the harness wrote."""

    def __init__(self, message: str, summary: str) -> None:
        super().__init__(message)
        self.summary = summary


class Harness(Evaluator):
    """A command that evaluates the ids listed in the file `{ids}`, and writes its log at `{log}`.

    `show` is given the output of a run on dev rows as it comes. Without it, an error quotes that output's end.
    """

    NOUN = "harness"
    _directory: Path | None = None

    def __init__(
        self, command: Sequence[str], timeout: float, show: Callable[[bytes], None] | None = None
    ) -> None:
        self._command, self._timeout = list(command), number("timeout", timeout, above=0)
        self._show = show

    def check(self, reader: Reader) -> None:
        self.check_for(reader.ids)

    def check_untried(self, reader: Reader) -> None:
        require_readable(reader.layout)

    def check_for(self, ids: Ids) -> None:
        check_startable(self._command[0], self._directory)
        check_ids(self._command, ids)

    def _values(self, reader: Reader, rows: Integers, is_secret: bool) -> Values:
        with self._working_folder(reader, is_secret) as folder:
            (folder / "out").mkdir()
            (folder / "command.txt").write_bytes(os.fsencode(shlex.join(self._command) + "\n"))
            places = write_ids(self._command, folder, reader.ids.texts(rows), reader.ids, reader.layout.logs)
            places["log"] = str(folder / "out" / "log")
            ended = self._run(folder, places, None if is_secret else self._show)
            (folder / "output.txt").write_bytes(ended.output)
            try:
                values = self._read(folder, ended, reader, rows, is_secret)
            except HarnessFailed as failure:
                if is_secret:
                    raise
                raise self._explained(failure, folder, ended) from None
            if not is_secret and _has_every_item(reader, _log_in(folder)):
                raise HarnessFailed(_IGNORES_IDS, "evaluated items that it was not given")
            return values

    @contextmanager
    def _working_folder(self, reader: Reader, is_secret: bool) -> Iterator[Path]:
        """A run on dev rows works far from the vault, whose other runs would show it the split."""
        shared = self._shared_folder(reader)
        if is_secret and (runs := shared or reader.runs):
            folder = self._new_folder(runs)
            try:
                yield folder
            except NotStarted:
                shutil.rmtree(folder)
                raise
        else:
            with tempfile.TemporaryDirectory(
                prefix="peekless-", dir=shared, ignore_cleanup_errors=True
            ) as made:
                yield Path(made)

    def _shared_folder(self, reader: Reader) -> Path | None:
        """Where all runs must work, if the command runs as another user."""
        return None

    def _run(self, folder: Path, places: dict[str, str], show: Callable[[bytes], None] | None) -> Ended:
        variables = {f"PEEKLESS_{name.upper()}": place for name, place in places.items()}
        return run_command(filled(self._command, places), variables, self._timeout, self._directory, show)

    def _read(self, folder: Path, ended: Ended, reader: Reader, rows: Integers, is_secret: bool) -> Values:
        if ended.status is None:
            message = f"The harness ran past the timeout of {self._timeout:g} seconds, and was ended."
            raise HarnessFailed(message, "ran past its time limit")
        if ended.status != 0:
            how = f"signal {-ended.status}" if ended.status < 0 else f"exit status {ended.status}"
            raise HarnessFailed(f"The harness ended with {how}.", "ended with an error")
        try:
            with no_standard_error() if is_secret else nullcontext():
                return reader.read(_log_in(folder), rows)
        except InputError as error:
            raise HarnessFailed(str(error), "left no log with a valid result for every item") from None

    def _explained(self, failure: HarnessFailed, folder: Path, ended: Ended) -> HarnessFailed:
        """The folder is about to go, so the message holds all that is needed, and names no file in it."""
        reason = str(failure).replace(str(folder / "out" / "log"), "{log}")
        reason = reason.replace(str(folder / "out"), "{log}")
        lines = ended.output[-_BYTES_QUOTED:].decode(errors="replace").strip().splitlines()[-_LINES_QUOTED:]
        quote = ["The end of its output:", *(f"  {line}" for line in lines)] if lines else []
        parts = ["The harness failed on the dev items, and nothing was spent.", reason]
        return HarnessFailed("\n".join(parts if self._show else parts + quote), failure.summary)


def _log_in(folder: Path) -> Path:
    from peekless._tables.logs.finding import files_in  # Importing the log readers takes time.

    files = files_in(folder / "out")
    if not files:
        raise InputError("The harness wrote no log. Have it write to {log}, or to $PEEKLESS_LOG.")
    return files[0] if len(files) == 1 else folder / "out"


def _has_every_item(reader: Reader, log: Path) -> bool:
    with suppress(InputError), kept_warnings():
        replace(reader, layout=replace(reader.layout, absent_is_worst=False)).read(log)
        return True
    return False
