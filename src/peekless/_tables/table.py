"""The one shape that every file and object is brought to."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Literal, TypeAlias

from peekless._errors import InputError
from peekless._tables.columns.cells import Cells
from peekless._tables.columns.names import is_index, is_unnamed
from peekless._tables.layout import Layout

if TYPE_CHECKING:
    import polars as pl

# For "text", the first row is a header whatever it holds.
Purpose: TypeAlias = Literal["labels", "items", "predictions", "text"]


@dataclass(frozen=True, repr=False)
class Table:
    """Named columns, which are converted only if they are wanted."""

    names: Sequence[str]
    # From the numbers of some columns to their cells.
    read: Callable[[Sequence[int]], Sequence[Cells]]
    # A list, an array, a Series or a dict by id: the last column holds the values, and any before it the ids.
    is_bare: bool = False
    # The names are a row that was taken for the header. In a file that has none, they would be data.
    names_are_a_row: bool = False
    # A dataset's other columns are a model's inputs, so only a name such as `id` makes one the ids.
    has_features: bool = False
    # What stood between the cells, which tells what a comma or a point in a number may mean.
    separator: str = ","
    # The encoding that was assumed, if this was a file. Only an object's rows are in a known order.
    encoding: str | None = None
    # The count of rows, where it is known before they are read.
    rows: int = 0
    # From an evaluation log: hashes of the items by id, and the schema with what the log settles of it.
    fingerprints: Mapping[str, str] = field(default_factory=dict)
    layout: Layout | None = None

    def title(self, at: int | None) -> str | None:
        """A column's name, if it has one that a file could have."""
        return None if at is None or self.is_bare or is_unnamed(self.names[at]) else self.names[at]

    def is_index(self, at: int) -> bool:
        """Whether a column is one that pandas, polars or R adds unasked, so that it may only number the rows."""
        name = self.names[at]
        return is_index(name) or name == "index" or (self.names_are_a_row and not name)


def table_of(names: Sequence[str], columns: Sequence[Cells], *, is_bare: bool = False) -> Table:
    """A table of columns that are already in memory."""
    if len({len(column) for column in columns}) > 1:
        raise InputError("The columns differ in length. Give each column one value for each item.")
    return Table(names, lambda wanted: [columns[at] for at in wanted], is_bare)


def without_blank_rows(frame: "pl.DataFrame") -> "pl.DataFrame":
    import polars as pl

    first = frame.to_series()
    # Most files have no blank row, and this is the quickest way to tell.
    if not first.null_count() and str(first.min()) >= "!":
        return frame
    return frame.filter(~pl.all_horizontal(pl.all().fill_null("").str.strip_chars() == ""))
