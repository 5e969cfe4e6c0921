"""Tells what kind of thing was given, by its content and not its name, and hands it to its reader."""

import io
import os
import re
import warnings
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import TypeVar

import numpy as np

from peekless._errors import InputError
from peekless._shared.text import counted, quoted
from peekless._tables.columns.cells import as_text
from peekless._tables.faults import examples
from peekless._tables.formats.files import MAX_BYTES, File, FileSource, Upload, open_file
from peekless._tables.formats.json_text import looks_like_json, read_json
from peekless._tables.formats.objects import read_object
from peekless._tables.ids import Ids
from peekless._tables.layout import Layout
from peekless._tables.table import Purpose, Table
from peekless._tables.worker import Limits, in_reading_process, polars_hangs

_Result = TypeVar("_Result")

_SMALL_BYTES = 2**20
_BYTES_PER_ID = 500
_BYTES_PER_VALUE = 50
# In any encoding.
_JSON = re.compile(rb"[\s\0\xef\xbb\xbf\xfe\xff]*+[\[{]")
_PICTURE = (
    rb"(?s)\x89PNG|\xff\xd8\xff|GIF8[79]a|RIFF....WEBP|II\*\0|MM\0\*|BM....\0{4}|....ftyp(hei|hev|mif1|avif)"
    rb"|\s{0,99}<svg"
)
_NOT_READ = {
    re.compile(_PICTURE): "a picture, not a table",
    re.compile(rb"\x80[\x02-\x05]"): "a pickle, which is never read, since that would run the code in it",
    re.compile(rb"\xd0\xcf\x11\xe0"): "an old or password-protected Excel workbook",
    re.compile(rb"```"): "in a Markdown code fence",
    re.compile(
        rb'(//|#)[^\n]{0,999}\n\s{0,99}(\[\s{0,99})?\{\s{0,99}"'
    ): "JSON with a comment, which JSON does not allow",
    re.compile(
        rb'\s*\{\s*"(cells"\s*:\s*\[\s*[{\]]|nbformat|metadata"\s*:\s*\{\s*"(kernelspec|language_info|kaggle|colab))'
    ): "a notebook, not the table that it writes",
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


def with_table(
    work: Callable[[Callable[[], Table]], _Result],
    source: object,
    layout: Layout,
    purpose: Purpose,
    ids: Ids | None = None,
) -> _Result:
    """The result of `work`, given a function that reads `source`. `ids` are the holdout's, if it has any yet.

    The work is done in another process, under limits, where the file could unpack to too much.
    """
    reader = _Reader(source, layout, purpose, ids, isinstance(source, Upload))
    limits = reader.open(source) if isinstance(source, str | os.PathLike | Upload) else None
    return in_reading_process(partial(work, reader), limits) if limits or polars_hangs() else work(reader)


def text_columns(source: FileSource, name: str) -> list[tuple[str, list[str]]]:
    """Each column's name and texts. The header is the first row that holds `name`, or else the first row."""
    return with_table(_texts, source, Layout("class", id_column=name), "text")


def _texts(read: Callable[[], Table]) -> list[tuple[str, list[str]]]:
    table = read()
    columns = table.read(range(len(table.names)))
    return [(name, as_text(cells).to_list()) for name, cells in zip(table.names, columns, strict=True)]


@dataclass(repr=False)
class _Reader:
    source: object
    layout: Layout
    purpose: Purpose
    ids: Ids | None
    is_upload: bool

    @property
    def takes_logs(self) -> bool:
        return self.purpose == "items" or (self.purpose == "predictions" and self.layout.expects == "score")

    def open(self, source: FileSource) -> Limits | None:
        """Take in the file's bytes. No limits are needed where their size bounds what parsing them takes."""
        if self.takes_logs and not isinstance(source, Upload) and os.path.isdir(source):  # noqa: PTH112
            self.source = Path(source)
            return File(os.fspath(source), b"").limits(MAX_BYTES)
        self.source = file = open_file(source)
        is_packed = file.is_zip or file.data.startswith(b"PAR1")
        is_long = len(file.data) > _SMALL_BYTES
        if not (is_packed or (is_long and (self.is_upload or _JSON.match(file.data)))):
            return None
        spare = 4 * min(file.unpacked_size(), file.max_bytes) if file.is_zip else 0
        if self.ids is not None and self.purpose == "predictions":
            values = len(self.layout.scores or self.layout.classes or ())
            spare += len(self.ids) * (_BYTES_PER_ID + _BYTES_PER_VALUE * values)
        elif is_packed and not file.is_zip:
            # Parquet packs a host's ids and labels into next to nothing.
            spare += file.max_bytes
        return file.limits(len(file.data), spare)

    def __call__(self) -> Table:
        # A long file's bytes go when its table does.
        source, self.source = self.source, None
        if not isinstance(source, File | Path):
            return read_object(source, self.layout)
        table = self._logs(source) if isinstance(source, Path) else self._table(source)
        assert table is not None
        return replace(table, encoding=table.encoding or "ascii")

    def _table(self, file: File) -> Table:
        if table := _read_binary(file, self.layout, self.purpose):
            return table
        if not (file.is_zip or looks_like_json(file)):
            from peekless._tables.formats.delimited import read_delimited

            return read_delimited(file, self.layout, self.purpose)
        if self.takes_logs and (table := self._logs(file)):
            return table
        if file.is_zip:
            raise _several_files(file)
        return read_json(file, self.layout)

    def _logs(self, source: File | Path) -> Table | None:
        from peekless._tables.logs.evaluations import table_of_logs

        ids, held = (self.ids, None) if self.purpose == "predictions" else (None, self.ids)
        return table_of_logs(source, self.layout, ids, is_upload=self.is_upload, held=held)


def _read_binary(file: File, layout: Layout, purpose: Purpose) -> Table | None:
    for start, kind in _NOT_READ.items():
        if start.match(file.data):
            raise file.refusal(f"is {kind}. Give the table as CSV, Parquet, JSON or xlsx.")
    if file.data.startswith(b"PAR1") and b"\0" in file.data:
        from peekless._tables.formats.parquet import read_parquet

        return read_parquet(file)
    if file.data.startswith(b"\x93NUMPY"):
        return read_object(_load_array(file), layout)
    if file.is_zip and "xl/workbook.xml" in file.members():
        from peekless._tables.formats.workbook import read_workbook

        return read_workbook(file, layout, purpose)
    return None


def _load_array(file: File) -> object:
    with suppress(Exception), warnings.catch_warnings(action="ignore"):
        array = np.load(io.BytesIO(file.data), allow_pickle=False)
        if array.itemsize and array.size:
            return array
    raise file.damaged("a NumPy array of numbers or text (pickled objects are never read)")


def _several_files(file: File) -> InputError:
    inside = file.members()
    listed = f" ({examples(inside)})" if inside else ""
    return file.refusal(
        f"is a zip archive of {counted(len(inside), 'file')}{listed}. It must hold one table and nothing "
        "else, or be an xlsx workbook."
    )
