"""Reads xlsx workbooks."""

from contextlib import suppress

import fastexcel
import polars as pl

from peekless._tables.columns.header import SAMPLE_ROWS, header_of, named_row, trimmed
from peekless._tables.faults import examples
from peekless._tables.formats.files import File
from peekless._tables.layout import Layout
from peekless._tables.table import Purpose, Table, without_blank_rows

_MOST_ROWS_OF_NOTES = 10
_MAX_SHEETS = 100


def read_workbook(file: File, layout: Layout, purpose: Purpose) -> Table:
    if file.unpacked_size() > file.max_bytes:
        raise file.too_large()
    # This checks each member's checksum, which the reader does not.
    for name in file.members():
        file.member(name)
    cells = _only_table(file, _sheets(file), layout)
    file.check_shape(*cells.shape)
    file.check_unpacked(cells)
    above, names = header_of(file, _rows(cells), layout, purpose)
    body = cells.slice(above)
    if any(column.null_count() < len(column) for column in body.get_columns()[len(names) :]):
        raise file.refusal("has cells in a column with no name. Name every column, or take that one out.")
    return Table(names, lambda wanted: [body.to_series(at) for at in wanted], names_are_a_row=True)


def _rows(cells: pl.DataFrame) -> list[list[str]]:
    return [trimmed([cell or "" for cell in row]) for row in cells.head(SAMPLE_ROWS).rows()]


def _sheets(file: File) -> dict[str, pl.DataFrame]:
    """The cells of each visible sheet that has any."""
    with suppress(Exception, pl.exceptions.PanicException):
        book = fastexcel.read_excel(file.data)
        if len(book.sheet_names) > _MAX_SHEETS:
            raise ValueError
        sheets = {}
        for name in book.sheet_names:
            texts = book.load_sheet(name, header_row=None, dtypes="string")
            if texts.visible == "visible" and texts.height and texts.width:
                numbers = book.load_sheet(name, header_row=None, dtypes="float")
                sheets[name] = _exact(texts.to_polars(), numbers.to_polars())
        return sheets
    raise file.damaged(f"an xlsx workbook of at most {_MAX_SHEETS} sheets")


def _exact(texts: pl.DataFrame, numbers: pl.DataFrame) -> pl.DataFrame:
    """Every cell as text. The reader's own text for a number stops at nine places, so those are put right."""
    columns = []
    for text, number in zip(texts, numbers, strict=True):
        is_rounded = (text.cast(pl.Float64, strict=False) != number).fill_null(False)
        columns.append(number.cast(pl.String).zip_with(is_rounded, text))
    return without_blank_rows(pl.DataFrame(columns))


def _only_table(file: File, sheets: dict[str, pl.DataFrame], layout: Layout) -> pl.DataFrame:
    """The one sheet that is more than a few rows of notes. Its name cannot tell."""
    longest = max(map(len, sheets.values()), default=0)
    if not longest:
        raise file.refusal("is empty. Give a header and a row for each item.")
    short = {
        name: cells for name, cells in sheets.items() if len(cells) <= min(_MOST_ROWS_OF_NOTES, longest - 1)
    }
    notes = [
        name
        for name, it in short.items()
        if len(it) <= max(longest // 10, (longest - 2) * (it.width == 1), 1)
        and named_row(_rows(it), layout) is None
    ]
    tables = [name for name in sheets if name not in notes]
    if len(tables) > 1:
        raise file.refusal(
            f"has several sheets that could be meant ({examples(tables)}). Hide the others, or save the one "
            "as CSV."
        )
    return sheets[tables[0]]
