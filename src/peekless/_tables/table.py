"""The one shape that every file and object is brought to."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Literal, Protocol, TypeAlias

from peekless._errors import InputError
from peekless._tables.columns.cells import Cells
from peekless._tables.columns.names import UNNAMED
from peekless._tables.layout import Layout

if TYPE_CHECKING:
    import polars as pl


Purpose: TypeAlias = Literal["labels", "items", "predictions"]


class Collector(Protocol):
    def add(self, cells: Cells, /) -> None: ...


@dataclass(frozen=True, repr=False)
class Table:
    """Named columns that are read part by part, so that a long file is never held as cells all at once."""

    names: Sequence[str]
    # Given column numbers, gives consecutive parts of those columns: at least one part.
    parts: Callable[[Sequence[int]], Iterator[Sequence[Cells]]]
    # A bare list or array, or a pandas Series or a dict: the names are ours, and the roles are known.
    is_bare: bool = False
    # Rows with no ids may be taken to be in the holdout's order.
    is_ordered: bool = False
    # The names are a row that was taken for the header. In a file that has none, they would be data.
    names_are_a_row: bool = False
    # Commas in numbers are decimal commas, as they are in a file that semicolons separate.
    decimal_comma: bool = False
    # The encoding that was assumed, if this was a file.
    encoding: str | None = None
    # Hashes of the items by id, where an evaluation log has them.
    fingerprints: Mapping[str, str] = field(default_factory=dict)
    # What an evaluation log offers to choose from, as `KEY=VALUE`.
    log_options: tuple[str, ...] = ()
    # The count of rows, where it is known before they are read.
    rows: int = 0
    # The schema, with what an evaluation log settles of it.
    layout: Layout | None = None

    def pour(self, collectors: Sequence[tuple[int, Collector]]) -> None:
        """Read the table once, handing each collector its column."""
        columns = sorted({column for column, _ in collectors})
        for part in self.parts(columns):
            cells_of = dict(zip(columns, part, strict=True))
            for column, collector in collectors:
                collector.add(cells_of[column])


def table_of(names: Sequence[str], columns: Sequence[Cells], *, is_bare: bool = False) -> Table:
    """A table of columns that are already in memory."""
    if len({len(column) for column in columns}) > 1:
        raise InputError("The columns differ in length. Give each column one value for each item.")
    return Table(names, lambda wanted: iter([[columns[at] for at in wanted]]), is_bare, is_ordered=True)


def keyed(ids: Cells, values: Cells, name: str = UNNAMED) -> Table:
    """Values with their ids, whose roles are known."""
    return table_of([UNNAMED, name], [ids, values], is_bare=True)


def without_blank_rows(frame: "pl.DataFrame") -> "pl.DataFrame":
    import polars as pl

    first = frame.to_series()
    # Most files have no blank row, and this is the quickest way to tell.
    if not first.null_count() and (first.dtype != pl.String or str(first.min()) >= "!"):
        return frame
    blank = [pl.col(name).cast(pl.String).fill_null("").str.strip_chars() == "" for name in frame.columns]
    return frame.filter(~pl.all_horizontal(blank))
