"""Columns as they come, before anything is known of their meaning, and the text that a cell stands for."""

import math
import sys
from collections import defaultdict
from contextlib import suppress
from itertools import count
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from peekless._errors import InputError
from peekless._tables.values import Categories

if TYPE_CHECKING:
    import polars as pl

# An array of any type, or a polars column of text. Lists of one length make a two-dimensional array.
Cells: TypeAlias = "NDArray[Any] | pl.Series"

_NESTED = (list, tuple, dict, set, np.ndarray)


def cell_text(cell: object) -> str:
    """What a CSV file would hold for `cell`: nothing, for each library's way to say that it is missing."""
    if isinstance(cell, str):
        return str.__str__(cell)
    if isinstance(cell, _NESTED):
        raise InputError(
            "A cell holds a list or a table where one value belongs. Give one value for each item."
        )
    if isinstance(cell, bytes):
        return cell.decode(errors="replace")
    if cell is None or type(cell).__name__ in ("NAType", "NaTType", "MaskedConstant"):
        return ""
    if isinstance(cell, float | np.floating) and math.isnan(cell):
        return ""
    if _is_array(type(cell)):
        return cell_text(np.asarray(as_cells(cell))[()])
    with suppress(ValueError):
        return str(cell)
    raise InputError("A cell holds a number of thousands of digits. Give it as text.")


def _is_array(kind: type) -> bool:
    return hasattr(kind, "__array__") and not issubclass(kind, np.generic)


def as_cells(column: Any) -> Cells:
    """The cells of a list, a polars column, or anything with the array protocol, as pandas and torch have."""
    if is_a(column, "polars", "Series"):
        return _from_polars(column)
    if isinstance(column, np.ma.MaskedArray):
        return np.where(np.ma.getmaskarray(column), np.array(None), column.data)
    with suppress(Exception):
        return np.asarray(column) if hasattr(column, "__array__") else _from_list(list(column))
    with suppress(Exception):
        # A tensor that has a gradient, is on another device, or is of a type that NumPy lacks.
        return np.array(column.tolist())
    raise InputError(
        f"This {type(column).__name__} cannot be read as a column. Pass a list or a NumPy array with one "
        "value, or one row of the same length, for each item. For a tensor, pass .tolist()."
    )


def _from_list(cells: list[Any]) -> NDArray[Any]:
    # Left to itself, NumPy would turn a NaN among texts into 'nan', and round a long integer among floats.
    kinds = set(map(type, cells))
    if kinds == {int}:
        # By far the quickest way to read small whole numbers.
        with suppress(ValueError):
            return np.frombuffer(bytes(cells), dtype=np.uint8)
    if kinds in ({int}, {float}, {bool}):
        with suppress(OverflowError):
            return np.fromiter(cells, dtype=kinds.pop(), count=len(cells))
    if kinds and all(issubclass(kind, list | tuple) or _is_array(kind) for kind in kinds):
        rows = [as_cells(row) if _is_array(type(row)) else np.asarray(row, dtype=object) for row in cells]
        if len({np.shape(row) for row in rows}) == 1:
            return np.stack(rows)
    return np.fromiter(cells, dtype=object, count=len(cells))


def _from_polars(column: "pl.Series") -> Cells:
    import polars as pl

    kind = column.dtype
    if kind in (pl.String, pl.Categorical, pl.Enum) or kind.is_decimal() or kind in (pl.Int128, pl.Date):
        return column.cast(pl.String)
    with suppress(Exception, pl.exceptions.PanicException):
        if isinstance(kind, pl.List | pl.Array) and kind.inner.is_numeric() and not column.null_count():
            rows = column.cast(pl.List(pl.Float64))
            if rows.list.len().n_unique() == 1:
                return rows.list.to_array(len(rows[0])).to_numpy()
        plain = kind.is_float() or ((kind.is_integer() or kind == pl.Boolean) and not column.null_count())
        return column.to_numpy() if plain else _from_list(column.to_list())
    raise InputError("A column holds values of a kind that cannot be read. Give numbers, text, or lists.")


def is_a(value: object, library: str, *kinds: str) -> bool:
    """`isinstance`, without importing a library that the caller has not."""
    return any(isinstance(value, getattr(sys.modules.get(library), kind, ())) for kind in kinds)


def flat(cells: Cells) -> Cells:
    """`cells` with one value for each item."""
    if not isinstance(cells, np.ndarray) or cells.ndim == 1:
        return cells
    if cells.shape[1:] == (1,):
        return cells[:, 0]
    raise InputError(
        f"There must be one value for each item, but the shape is {cells.shape}. If these are probabilities "
        "or one-hot rows, give the class of each row instead."
    )


def as_text(cells: Cells) -> "pl.Series":
    """A column of trimmed text with no nulls."""
    import polars as pl

    cells = flat(cells)
    if isinstance(cells, np.ndarray):
        if cells.dtype.kind in "iu":
            return pl.Series(cells.astype(cells.dtype.newbyteorder("="), copy=False)).cast(pl.String)
        if cells.dtype.kind == "M":
            # NumPy lists nanoseconds as whole numbers, not as times.
            cells = cells.astype("datetime64[us]")
        texts = [cell_text(cell) for cell in (cells if cells.dtype.kind == "f" else cells.tolist())]
        with suppress(Exception):
            return pl.Series(texts, dtype=pl.String).str.strip_chars()
        raise InputError(
            "A cell holds text that is not valid Unicode. Decode the data again from its source."
        )
    return cells.fill_null("").str.strip_chars()


def distinct(cells: Cells) -> Categories:
    """The cells as codes into a list of their texts, as they were written."""
    cells = flat(cells)
    if not isinstance(cells, np.ndarray):
        import polars as pl

        cells = cells.fill_null("")
        texts = cells.unique(maintain_order=True)
        return Categories(texts.to_list(), cells.cast(pl.Enum(texts)).to_physical().to_numpy())
    if cells.dtype.kind == "b":
        return Categories(("False", "True"), cells.astype(np.uint8))
    if cells.dtype.kind in "iuf":
        return _small_whole_numbers(cells) or _any_numbers(cells)
    values = cells.tolist()
    with suppress(TypeError):
        code_of: dict[object, int] = defaultdict(count().__next__)
        codes = np.fromiter(map(code_of.__getitem__, values), np.int32, len(values))
        return Categories([cell_text(value) for value in code_of], codes)
    return distinct(np.array([cell_text(value) for value in values], dtype=object))


def _small_whole_numbers(cells: NDArray[Any]) -> Categories | None:
    """Numbers that are their own codes, which saves sorting them."""
    if not len(cells):
        return None
    low, high = float(cells.min()), float(cells.max())
    if not (low > -(2**31) and high < 2**31 and high - low < 256):
        return None
    whole = cells
    if cells.dtype.kind == "f":
        whole = cells.astype(np.int32)
        if not (whole == cells).all():
            return None
    codes = whole.astype(np.uint8)
    if low:
        codes -= np.uint8(int(low) % 256)
    return Categories([str(number) for number in range(int(low), int(high) + 1)], codes)


def _any_numbers(cells: NDArray[Any]) -> Categories:
    numbers, codes = np.unique(cells, return_inverse=True)
    texts = [cell_text(number) for number in numbers]
    # pandas makes floats of whole numbers that have a gap among them.
    if all(text.endswith(".0") for text in texts if text):
        texts = [text.removesuffix(".0") for text in texts]
    return Categories(texts, codes.astype(np.min_scalar_type(len(numbers))))
