"""Reads text whose cells are separated by commas, semicolons or the like."""

import csv
import io
import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, partial
from itertools import islice

import polars as pl

from peekless._tables.columns.header import SAMPLE_ROWS, header_of, named_row, trimmed
from peekless._tables.columns.names import UNNAMED, may_be_id, may_be_value
from peekless._tables.formats.files import File
from peekless._tables.layout import Layout
from peekless._tables.table import Purpose, Table, without_blank_rows

# Where two fit the earlier wins, since `1;0,5` holds a decimal comma.
_SEPARATORS = "\t;|,"
# For a file of one column, whose cells may hold any of those.
_NO_SEPARATOR = "\x1f"
_SAMPLE_BYTES = 2**22
_SAMPLE_LINES = 2_000
# How R's write.table starts a file: quoted names, and then a quoted cell or a number.
_FROM_R = re.compile(r'(?:"[^"\n]*" )*"[^"\n]*"\n(?:"[^"\n]*"|[^"\s]+) ')
_QUOTED = r'"(?:[^"]|"")*"'


@dataclass(frozen=True, repr=False)
class _Sample:
    """The first rows that are not blank, as one separator splits them."""

    separator: str
    rows: list[list[str]]
    widths: list[int]
    # The count of lines above each row's end, after a 0.
    ends: list[int]

    @property
    def is_even(self) -> bool:
        """Whether the rows below the first that has several cells all have one count of them."""
        first = next((at for at, width in enumerate(self.widths) if width > 1), len(self.widths))
        return len(set(self.widths[first + 1 :] or self.widths[first:])) == 1 < self.widths[-1]


def read_delimited(file: File, layout: Layout, purpose: Purpose) -> Table:
    if b"\0" in file.utf8:
        raise file.refusal(
            "holds NUL bytes: it is not plain text, or is UTF-16 with no byte-order mark. Save it as CSV in "
            "the UTF-8 encoding."
        )
    raw = list(islice(io.BytesIO(file.utf8[:_SAMPLE_BYTES]), _SAMPLE_LINES))
    sample = _separated([line.decode(errors="replace") for line in raw], layout, purpose)
    file.check_shape(0, max(sample.widths, default=0))
    if not sample.rows:
        raise file.refusal(
            "is empty, or does not start like a table. Give a header, then a row for each item."
        )
    # R leaves out the name of its column of row names.
    starts = [row[0] for row in sample.rows[1:]]
    has_row_names = raw[0].startswith(b'"') or starts == list(map(str, range(1, len(starts) + 1)))
    if sample.separator in " \t" and has_row_names and {*map(len, sample.rows[1:])} == {sample.widths[0] + 1}:
        sample.rows[0].insert(0, UNNAMED)
    above, names = header_of(file, sample.rows, layout, purpose)
    width = max(len(names), *sample.widths[max(above - 1, 0) :])
    start = sum(map(len, raw[: sample.ends[above]]))
    lines = file.utf8.count(b"\n", start)
    file.check_shape(lines - 1, width)
    cells = cache(_Body(file, start, sample.separator, len(names), width).cells)
    return Table(
        names,
        lambda wanted: list(map(cells().to_series, wanted)),
        names_are_a_row=True,
        separator=sample.separator if sample.separator in _SEPARATORS else ",",
        encoding=file.encoding,
        rows=0 if b'"' in file.utf8 else lines // 2,
    )


def _separated(lines: list[str], layout: Layout, purpose: Purpose) -> _Sample:
    """By the separator that sets the id's name apart, or else by one that cuts the rows evenly."""
    # Excel's own way to say which separator a file has.
    if lines and (said := re.fullmatch(r'"?sep=([\t;|,])"?\s*', lines[0])):
        return _sample(["\n", *lines[1:]], said[1])
    text = "".join(lines[:SAMPLE_ROWS])
    samples = [_sample(lines, separator) for separator in _SEPARATORS if separator in text]
    named = [
        (not sample.is_even, at, place)
        for place, sample in enumerate(samples)
        if (at := named_row(sample.rows, layout)) is not None and sample.widths[at] > 1
    ]
    if named:
        return samples[min(named)[2]]
    lone, spaced = _sample(lines, _NO_SEPARATOR), _sample(lines, " ")
    first = lone.rows[0][0] if lone.rows else ""
    has_id = purpose in ("labels", "predictions") and named_row(spaced.rows, layout) == 0
    is_from_r = _FROM_R.match(text) or (may_be_value(first) and text.startswith(f"{first}\n1 "))
    if spaced.is_even and ((has_id and spaced.widths[0] > 1) or is_from_r):
        return spaced
    is_name = may_be_id(first) or may_be_value(first) or purpose == "text"
    even = [it for it in samples if it.is_even and (it.widths[0] > 1 or not is_name)]
    return even[0] if even else lone


def _sample(lines: list[str], separator: str) -> _Sample:
    sample = _Sample(separator, [], [], [0])
    csv.field_size_limit(max(csv.field_size_limit(), _SAMPLE_BYTES))
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    with suppress(csv.Error):
        for row in reader:
            if cells := trimmed(row):
                sample.rows.append(cells)
                sample.widths.append(len(row))
                sample.ends.append(reader.line_num)
            if len(sample.rows) == SAMPLE_ROWS:
                break
    return sample


def _likeness_to(column: pl.Series) -> Callable[[str], bool]:
    """Whether a cell is one of a column's values, or differs only in its digits from one of a column of ids."""
    shape = partial(re.sub, "[0-9]+", "0") if column.is_unique().all() else str
    known = {shape(it.strip()) for it in column.unique() if it}
    return lambda cell: shape(cell.strip()) in known


@dataclass(frozen=True, repr=False)
class _Body:
    """The rows from the byte `start` on. Cells past the `named` columns, up to `width`, must be empty."""

    file: File
    start: int
    separator: str
    named: int
    width: int

    def cells(self) -> pl.DataFrame:
        # polars takes the count of columns from the first row, so it is given one that is right.
        header = self.separator.join(f"c{column}" for column in range(self.width)).encode()
        ending = b"" if self.file.utf8.endswith(b"\n") else b"\n"
        text = b"".join([header, b"\n", memoryview(self.file.utf8)[self.start :], ending])
        text, quote = self._with_sure_quotes(text) if b'"' in text else (text, None)
        frame = None
        with suppress(Exception, pl.exceptions.PanicException):
            frame = pl.read_csv(text, separator=self.separator, quote_char=quote, infer_schema=False)
        if frame is None or any(
            (it.str.strip_chars() != "").any() for it in frame.get_columns()[self.named :]
        ):
            cell = self._pattern(rf"(?:{_QUOTED}|[^S\n]*+)" if quote else r"[^S\n]*+").decode()
            row = rf"{cell}(?:[S]{cell}){{0,{self.named - 1}}}(?:[S] *){{0,{self.width - self.named}}}\n"
            raise self.file.refusal(
                f"has more cells in line {self._line_after(text, row):,} than its header has names "
                f"({self.named:,}). Name every column, and put quotes around a cell that holds the separator, as "
                "a number with a decimal comma may."
            )
        if quote and len(frame) + 1 < text.count(b"\n"):
            self._refuse_swallowed_rows(text, frame.select(frame.columns[: self.named]).fill_null(""))
        if self.width > 1:
            return without_blank_rows(frame)
        # In a lone column, `""` is how a missing value is written, and dropping it would shift the rows below.
        return frame.filter((pl.first() == "") | (pl.first().str.strip_chars() != ""))

    def _with_sure_quotes(self, text: bytes) -> tuple[bytes, str | None]:
        """The text and its quotation mark, if it has one. polars misreads quotes that break the CSV standard."""
        cell = rf'(?:{_QUOTED}|[^"S\n]*)[S\n]'
        if pl.Series([text]).cast(pl.String).str.contains(f"^(?:{self._pattern(cell).decode()})*$").item():
            return text, '"'
        if not re.search(self._pattern(r'[S\n] *+"'), text):
            return text, None
        # Spaces around a quoted cell are no part of it, and a quote within a bare cell is.
        typed = rf'(?<=[S\n]) *+({_QUOTED}) *?(?=[S\n])|(?<=[S\n]) *+([^"S\n]++"[^S\n]*+)'
        text = re.sub(self._pattern(typed), lambda it: it[1] or b'"%s"' % it[2].replace(b'"', b'""'), text)
        if not re.fullmatch(self._pattern(f"(?:{cell})*+"), text):
            raise self._stray_quote(self._line_after(text, cell))
        return text, '"'

    def _refuse_swallowed_rows(self, text: bytes, frame: pl.DataFrame) -> None:
        """Two stray quotes make one cell of the rows between them. Its lines then have the cells of rows.

        So may a text's by chance, but they do not also start or end as the other rows do.
        """
        is_long = frame.select(pl.any_horizontal(pl.all().str.contains("\n", literal=True))).to_series()
        rows = {
            at: [
                line.split(self.separator) for line in self.separator.join(frame.row(at)).split("\n") if line
            ]
            for at in is_long.arg_true()
        }
        suspects = {at: it for at, it in rows.items() if len(it) > 1 and min(map(len, it)) >= self.named}
        if suspects and len(suspects) < len(rows):
            tests = [(at, _likeness_to(frame.filter(~is_long).to_series(at))) for at in (0, -1)]
            suspects = {
                row: lines
                for row, lines in suspects.items()
                if any(all(len(it) == self.named and fits(it[at]) for it in lines) for at, fits in tests)
            }
        for at in suspects:
            row = rf'(?:{_QUOTED}|[^"\n]++)*+\n'
            raise self._stray_quote(self._line_after(text, row, most=at))

    def _pattern(self, pattern: str) -> bytes:
        return pattern.replace("S", self.separator).encode()

    def _line_after(self, text: bytes, pattern: str, most: int | str = "") -> int:
        """The file's line at which `pattern` stops repeating."""
        fitting = re.match(self._pattern(rf"[^\n]*\n(?:{pattern}){{0,{most}}}+"), text)
        return self.file.utf8.count(b"\n", 0, self.start) + text.count(
            b"\n", 0, fitting.end() if fitting else 0
        )

    def _stray_quote(self, line: int) -> Exception:
        return self.file.refusal(
            f"has a quotation mark in line {line:,} that opens a cell and does not close it there. Put quotes "
            "around the whole cell and double each one inside it, or save the table as Parquet or JSON."
        )
