"""Tells what kind of thing was given, by its content and not its name, and hands it to its reader."""

import io
import os
import re
from contextlib import suppress
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from peekless._holdout.readers.cells import as_cells
from peekless._holdout.readers.faults import examples
from peekless._holdout.readers.files import File, Upload, open_file
from peekless._holdout.readers.layout import Layout
from peekless._holdout.readers.objects import read_object
from peekless._holdout.readers.table import Table, keyed, table_of
from peekless._text import counted, quoted

if TYPE_CHECKING:
    from peekless._holdout.readers.logs import Log

_NOT_READ = {
    re.compile(rb"\x80[\x02-\x05]"): "a pickle, which is never read, since that would run the code in it",
    re.compile(rb"\xd0\xcf\x11\xe0"): "an old or password-protected Excel workbook",
    re.compile(rb"%PDF-"): "a PDF document",
    re.compile(rb"(?i)\s{0,99}<(!doctype|html|\?xml)"): "a web page or XML",
    re.compile(rb"(?s).{257}ustar[\0 ]"): "a tar archive",
    re.compile(rb"version https://git-lfs"): "a Git LFS pointer, not the data it points to",
}


def subject(source: object, otherwise: str) -> str:
    """What to call `source` in a message."""
    if isinstance(source, Upload):
        return quoted(source.name, 200)
    return quoted(os.fspath(source), 200) if isinstance(source, str | os.PathLike) else otherwise


def read_table(source: object, layout: Layout, *, items_only: bool = False) -> Table:
    """The table in `source`. An evaluation log gives its scores by id, or with `items_only` its ids."""
    if not isinstance(source, str | os.PathLike | Upload):
        return read_object(source, layout)
    file = open_file(source)
    for start, kind in _NOT_READ.items():
        if start.match(file.data):
            raise file.refusal(f"is {kind}. Give the table as CSV, Parquet, JSON or xlsx.")
    table = _read_binary(file, layout) or _read_text(file, layout, items_only)
    return replace(table, encoding=table.encoding or "ascii")


def _read_binary(file: File, layout: Layout) -> Table | None:
    if file.data.startswith(b"PAR1") and b"\0" in file.data:
        from peekless._holdout.readers.parquet import read_parquet

        return read_parquet(file)
    if file.data.startswith(b"\x93NUMPY"):
        with suppress(Exception):
            return read_object(_load_array(file), layout)
        raise file.damaged("a NumPy array of numbers or text (pickled objects are never read)")
    if file.is_zip and "xl/workbook.xml" in file.members():
        from peekless._holdout.readers.workbook import read_workbook

        return read_workbook(file, layout)
    return None


def _load_array(file: File) -> object:
    array = np.load(io.BytesIO(file.data), allow_pickle=False)
    return array if array.size <= min(len(file.data), file.max_cells) else None


def _read_text(file: File, layout: Layout, items_only: bool) -> Table:
    from peekless._holdout.readers.json_text import check_json_size, looks_like_json, read_json

    if not file.is_zip and not looks_like_json(file):
        from peekless._holdout.readers.delimited import read_delimited

        return read_delimited(file, layout)
    if not file.is_zip:
        check_json_size(file)
    if layout.expects == "score" or items_only:
        from peekless._holdout.readers.logs import read_log

        log = read_log(file, layout.log_choice, scored=not items_only)
        if log is not None:
            return _from_log(log, items_only)
    if file.is_zip:
        inside = file.members()
        raise file.refusal(
            f"is a zip archive of {counted(len(inside), 'file')}{f' ({examples(inside)})' if inside else ''}. "
            "It must hold one table and nothing else, or be an xlsx workbook."
        )
    return read_json(file, layout)


def _from_log(log: "Log", items_only: bool) -> Table:
    if items_only:
        return table_of(["value"], [as_cells(list(log.items))], is_bare=True)
    return keyed(as_cells(list(log.scores)), np.array(list(log.scores.values()), dtype=np.float64))
