"""Brings lists, arrays, dicts and frames to the shape of a table."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import chain
from typing import Any

import numpy as np

from peekless._errors import InputError
from peekless._tables.columns import names
from peekless._tables.columns.cells import Cells, as_cells, cell_text, is_a
from peekless._tables.formats.files import MAX_COLUMNS
from peekless._tables.layout import Layout
from peekless._tables.table import Table, table_of

# An object with more keys than this is no wrapper around a table.
_MOST_NOTES = 100


def read_object(source: Any, layout: Layout) -> Table:
    if is_a(source, "pandas", "Series"):
        index = names.INDEX if source.index.name is None else names.UNNAMED
        return table_of([index, _name(source)], [_index(source), as_cells(source)], is_bare=True)
    if is_a(source, "pandas", "DataFrame"):
        index = source.index.name
        index = names.INDEX if index is None else names.UNNAMED if index in source.columns else index
        return _lazily([index, *source.columns], lambda at: source.iloc[:, at - 1] if at else _index(source))
    if is_a(source, "polars", "LazyFrame"):
        raise InputError("A LazyFrame holds no values yet. Pass its .collect().")
    if isinstance(source, Mapping):
        return _from_mapping(source, layout)
    if isinstance(source, list | tuple) and source and isinstance(source[0], Mapping):
        return _from_records(source)
    # Arrow's tables and the datasets built on them give a column by its name, as a record array does.
    fields = source.dtype.names if isinstance(source, np.ndarray) else getattr(source, "column_names", None)
    if isinstance(fields, list | tuple) and hasattr(source, "__len__"):
        table = _lazily(fields, lambda at: source[fields[at]][:])
        return replace(table, has_features=not isinstance(source, np.ndarray), rows=len(source))
    if hasattr(source, "__arrow_c_stream__") and hasattr(source, "columns"):
        import polars as pl

        frame = source if isinstance(source, pl.DataFrame) else pl.DataFrame(source)
        return _lazily(frame.columns, frame.to_series)
    return table_of([_name(source)], [bare_cells(source)], is_bare=True)


def bare_cells(source: Any) -> Cells:
    """The values of a list or an array, in their order."""
    is_column = isinstance(source, Iterable) or hasattr(source, "__array__")
    if is_column and not isinstance(source, str | bytes | bytearray | set | frozenset):
        cells = as_cells(source)
        if not isinstance(cells, np.ndarray) or cells.ndim:
            return cells
    raise InputError(
        f"Expected a value for each item, in a list, an array, a dict, a Series, a DataFrame or the path of "
        f"a file; got {type(source).__name__}."
    )


def _name(column: object) -> str:
    name = getattr(column, "name", None)
    return name if isinstance(name, str) else names.UNNAMED


def _lazily(column_names: Iterable[object], column: Callable[[int], object]) -> Table:
    texts = [cell_text(name).strip() for name in column_names]
    if len(texts) > MAX_COLUMNS:
        raise InputError(
            f"The table is past the limit of {MAX_COLUMNS:,} columns. Keep those that are needed."
        )
    return Table(texts, lambda wanted: [as_cells(column(at)) for at in wanted])


def _index(source: Any) -> Cells:
    if source.index.nlevels > 1:
        raise InputError(
            "A pandas index is matched to the ids, so it must have one level. Use .reset_index()."
        )
    return as_cells(source.index)


def _from_records(records: Sequence[Any], ids: Sequence[object] | None = None) -> Table:
    if not all(isinstance(record, Mapping) for record in records):
        raise InputError("Some rows have named fields and some do not. Give every row the same fields.")
    fields = _all_keys(records)
    if ids is None:
        return _lazily(fields, lambda at: [record.get(fields[at]) for record in records])
    return _lazily(
        [names.UNNAMED, *fields], lambda at: [it.get(fields[at - 1]) for it in records] if at else ids
    )


def _all_keys(mappings: Sequence[Mapping[Any, Any]]) -> list[Any]:
    """The keys of all `mappings`, unless the table that they span would be nearly all gaps."""
    keys = list(dict.fromkeys(chain.from_iterable(mappings)))
    if len(keys) * len(mappings) > max(4 * sum(map(len, mappings)), 10**6):
        raise InputError("The rows have too many different fields. Give every row the same fields.")
    return keys


def _from_mapping(source: Mapping[Any, Any], layout: Layout) -> Table:
    """Values by id, columns by name, or a table beside notes."""
    if (inside := _unwrapped(source, layout)) is not None:
        return read_object(inside, layout)
    values = list(source.values())
    are_collections = bool(values) and all(map(_is_collection, values))
    if are_collections and any(is_a(it, "pandas", "Series") or hasattr(it, "column_names") for it in values):
        raise InputError("This dict holds Series or tables. Pass one DataFrame, or one split of a dataset.")
    are_mappings = are_collections and all(isinstance(value, Mapping) for value in values)
    if not (are_collections and _are_columns(source, layout)):
        if are_mappings:
            return _from_records(values, list(source))
        return table_of([names.UNNAMED] * 2, [as_cells(list(source)), as_cells(values)], is_bare=True)
    if are_mappings:
        index = _all_keys(values)
        return _lazily(
            [names.UNNAMED, *source], lambda at: list(map(values[at - 1].get, index)) if at else index
        )
    return table_of([cell_text(name).strip() for name in source], list(map(as_cells, values)))


def _unwrapped(source: Mapping[Any, Any], layout: Layout) -> object:
    """The table in `{"model": ..., "predictions": [...]}`, or None if `source` is a table itself."""
    if len(source) > _MOST_NOTES:
        return None
    inner = {key: value for key, value in source.items() if _is_collection(value)}
    longest = max(map(len, inner.values()), default=0)
    records = [it for it in inner.values() if isinstance(it, list) and it and isinstance(it[0], Mapping)]
    if len(records) == 1 and all(len(it) < len(records[0]) or it is records[0] for it in inner.values()):
        return records[0]
    # Beside the columns, a scalar is a note, and so is a shorter dict beside lists.
    is_by_id = all(isinstance(it, Mapping) for it in inner.values())
    kept = {
        key: it for key, it in inner.items() if is_by_id or len(it) == longest or not isinstance(it, Mapping)
    }
    return kept if len(kept) < len(source) and any(_is_column_name(key, layout) for key in kept) else None


def _are_columns(source: Mapping[Any, Any], layout: Layout) -> bool:
    """Whether the keys name columns and not items. An item's row of probabilities is as long as the classes."""
    first, classes = next(iter(source.values())), layout.classes or ()
    if isinstance(first, Mapping) and first and all(_is_column_name(key, layout) for key in first):
        return False
    if any(_is_column_name(key, layout) for key in source):
        return True
    if len(source) == len(classes) < len(first):
        return all(names.class_named(cell_text(key), layout) for key in source)
    return len(source) == 1 and layout.expects != "score" and len(first) != len(classes)


def _is_collection(value: object) -> bool:
    return isinstance(value, list | tuple | range | Mapping) or getattr(value, "shape", ()) != ()


def _is_column_name(key: object, layout: Layout) -> bool:
    return isinstance(key, str) and (
        names.is_declared(key, layout) or names.is_id(key) or names.may_be_value(key)
    )
