"""`peekless dev`."""

import codecs
import csv
import io
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import click

from peekless._cli.options import csv_path, open_target
from peekless._cli.output import emit, writing
from peekless._cli.question import Asked, question_command
from peekless._errors import InputError
from peekless._holdout.requests import DevRequest
from peekless._holdout.service.dev import DevResult, dev_table
from peekless._shared.text import printable, quoted, spreadsheet_cell
from peekless._storage.files import write_file

_MEND = "Choose another --rows."
_ROWS = click.Option(
    ["--rows"],
    type=click.Path(dir_okay=False, path_type=Path),
    callback=csv_path,
    metavar="OUT.csv",
    help="Write each dev row here, the worst first. It may replace an earlier such file, and nothing else.",
)
_IDS = click.Option(["--ids"], is_flag=True, help="In place of scoring a FILE, list the ids of the dev rows.")


@question_command(DevRequest, also=[_ROWS, _IDS])
def dev(rows: Path | None, ids: bool, **given: Any) -> None:
    """See exactly how FILE does on the dev rows, row by row. It is free.

    FILE holds predictions for all rows, or for the dev rows alone. With -- COMMAND it rehearses a harness on the
    dev items, and shows what the harness prints.
    """
    asked = Asked.of(given)
    if ids:
        if rows or asked.files or asked.command or asked.candidate or asked.options:
            raise click.UsageError(
                "--ids lists all the dev ids, and takes no FILE, --rows, --metric or --slice."
            )
        _list_ids(asked)
        return
    if rows is not None:  # A harness is dear to run, so what can be refused is refused first.
        _check_place(rows, b"id,", asked.files)
    seen = asked.answered(DevRequest)
    if rows is not None:
        _write(rows, seen.answer)
    ending = "For every row, add --rows OUT.csv." if rows is None else f"Wrote {quoted(str(rows), 200)}."
    emit(seen.as_json, asked.as_json, lambda: f"{seen.text()}\n{ending}")


def _list_ids(asked: Asked) -> None:
    if not (listed := open_target(asked.target, asked.token, asked.choose)[0].dev_ids):
        raise InputError("There are no dev ids to list. The host can open rows with `peekless rows to-dev`.")
    emit({"dev_ids": listed}, asked.as_json, lambda: "\n".join(printable(str(id)) for id in listed))


def _check_place(output: Path, start: bytes, inputs: Sequence[str] = ()) -> None:
    """Refuse to replace one of `inputs`, or a file that does not begin as the new one will."""
    start = codecs.BOM_UTF8 + start
    with writing(output, _MEND):
        output.parent.stat()
        if not output.is_file():
            return
        with output.open("rb") as earlier:
            head = earlier.read(len(start))
        is_an_input = any(Path(file).exists() and output.samefile(file) for file in inputs)
    if is_an_input or head not in (b"", start):
        raise InputError(
            f"{quoted(str(output), 200)} exists and is not a file of dev rows. Remove it, or choose another --rows."
        )


def _write(output: Path, seen: DevResult) -> None:
    header, rows = dev_table(seen)
    text = io.StringIO()
    csv.writer(text).writerows(
        [header, *([spreadsheet_cell(it) if isinstance(it, str) else it for it in row] for row in rows)]
    )
    _check_place(output, text.getvalue().encode().splitlines(keepends=True)[0])
    with writing(output, _MEND):  # Excel needs the byte-order mark to read accents.
        write_file(output, text.getvalue().encode("utf-8-sig"), replace=True)
