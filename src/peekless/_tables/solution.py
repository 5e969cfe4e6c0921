"""Reads what the host gives: labels or items, with their ids, groups and split.

No message here quotes a label. One may say where a label is missing or outside what the host declared.
"""

import numbers
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np

from peekless._errors import InputError
from peekless._shared.checks import count
from peekless._tables.columns import names
from peekless._tables.columns.cells import Cells, cell_text, is_a
from peekless._tables.columns.collectors import TextColumn
from peekless._tables.columns.groups import (
    slice_columns,
)
from peekless._tables.columns.header import is_number, no_header
from peekless._tables.columns.labels import label_classes, label_numbers
from peekless._tables.columns.matching import match
from peekless._tables.columns.numbers import NumberColumn
from peekless._tables.columns.others import (
    DEV,
    IGNORED,
    RESERVE,
    SCORED,
    OtherColumns,
    are_surely_ids,
    given_ids,
    public_name,
)
from peekless._tables.columns.roles import Roles, solution_roles
from peekless._tables.faults import Faults
from peekless._tables.formats.objects import bare_cells
from peekless._tables.ids import Ids
from peekless._tables.layout import Layout
from peekless._tables.notices import warn
from peekless._tables.sources import subject, with_table
from peekless._tables.table import Table, table_of
from peekless._tables.values import Categories, Floats, Integers, Mask, Values
from peekless._tables.worker import apart, fork_safe, polars_hangs

__all__ = ["DEV", "IGNORED", "RESERVE", "SCORED", "Solution", "read_items", "read_label", "read_solution"]

MAX_ITEMS = 10**8

_UNSURE_HEADER = (
    "The solution's first row was taken for the header, though nothing sets it apart from the other rows. If "
    "it is an item, add a header and make the holdout again. If it is the header, --target says so."
)
_TAKEN_IN_ORDER = (
    "The mask of dev or reserve rows was taken in order, though its index has the rows' numbers in another order. "
    "If it should follow that index, name it, as in mask.rename_axis('id'), and make the holdout again. If not, "
    "mask.to_numpy() says so."
)


@dataclass(frozen=True, repr=False, eq=False)
class Solution:
    """Secret, but for `ids` and `layout`."""

    ids: Ids
    labels: Values | None
    groups: Integers | None
    usage: Integers | None
    layout: Layout
    slices: dict[str, Mask] = field(default_factory=dict)
    # The canonical text of each code in `groups`.
    group_names: tuple[str, ...] = ()
    # Each spelling of a class among the labels.
    written: Sequence[str] = ()
    weights: Floats | None = None
    # The texts that dev rows show, under the names in `layout.inputs`.
    inputs: dict[str, Categories] = field(default_factory=dict)


def read_solution(
    source: object, layout: Layout, *, ids: object = None, groups: object = None, slices: object = None
) -> Solution:
    """The labels in `source`.

    `groups` is a column's name or a value for each row. `slices` is names of columns, or masks by name.
    """
    groups, slices = _beside(groups, slices, source, ids)
    work = partial(_solution, Faults(subject(source, "The solution")), layout, ids, groups, slices)
    if (
        polars_hangs()
        and isinstance(source, np.ndarray)
        and any(it is not None for it in (ids, groups, slices))
    ):
        return apart(partial(with_table, work, source, layout, "labels"))
    return with_table(work, source, layout, "labels")


def _solution(
    faults: Faults, layout: Layout, ids: object, groups: object, slices: object, read: Callable[[], Table]
) -> Solution:
    table = read()
    roles = solution_roles(table, layout, groups, slice_columns(slices), faults, labelled=True)
    column = NumberColumn(table.decimal_comma) if layout.expects in ("number", "score") else TextColumn()
    others = OtherColumns(table, replace(roles, id=None) if ids is not None else roles)
    table.pour([*others.collectors, (roles.values[0], column)])
    labels = column.finish(layout, faults) if isinstance(column, NumberColumn) else column.finish()
    may_lack_header = _may_lack_header(table, roles, layout)
    target = public_name(table, roles.values[0])
    if may_lack_header:
        _refuse_label_as_name(target or "", layout, labels, faults)
    own = others.ids(layout, len(labels), faults) if ids is None else given_ids(ids, len(labels), faults)
    # A column that was taken for the ids only by its place may hold the labels, and is not quoted.
    shown = own if ids is not None or are_surely_ids(table, roles, layout) else Ids.positions(len(own))
    written = labels.texts if isinstance(labels, Categories) else ()
    if isinstance(labels, Categories):
        labels = label_classes(labels, table, layout, shown, faults)
    else:
        labels = label_numbers(labels, layout, shown, faults)
    usage = others.usage(shown, faults)
    codes, group_names = others.groups(groups, own, faults)
    masks = others.slices(slices, own, faults)
    faults.refuse_if_any()
    if may_lack_header and target and not (names.may_be_value(target) or _all_hold_digits(own)):
        # Column names are public, and this one could be a label.
        warn(_UNSURE_HEADER)
        target = None
    layout = replace(layout, id_column=public_name(table, roles.id), target_column=target)
    return Solution(own, labels, codes, usage, layout, masks, group_names, written)


def read_items(source: object, layout: Layout, *, groups: object = None, slices: object = None) -> Solution:
    """The items of an evaluation, from a count, a list or a table of ids, or an evaluation log."""
    work = partial(
        _items, Faults(subject(source, "The list of items")), layout, *_beside(groups, slices, source)
    )
    if isinstance(source, numbers.Number):
        counted_out = partial(
            work, partial(table_of, [], [], is_bare=True), count("items", source, at_most=MAX_ITEMS)
        )
        return apart(counted_out) if polars_hangs() and (groups is not None or slices) else counted_out()
    return with_table(
        work, bare_cells(source) if is_a(source, "pandas", "Series") else source, layout, "items"
    )


def _items(
    faults: Faults, layout: Layout, groups: object, slices: object, read: Callable[[], Table], total: int = 0
) -> Solution:
    table = read()
    roles = solution_roles(table, layout, groups, slice_columns(slices), faults, labelled=False)
    others = OtherColumns(table, roles)
    table.pour(others.collectors)
    ids = others.ids(layout, total, faults)
    ids.fingerprints = table.fingerprints
    usage = others.usage(ids, faults)
    codes, group_names = others.groups(groups, ids, faults)
    masks = others.slices(slices, ids, faults)
    faults.refuse_if_any()
    layout = replace(
        layout, id_column=public_name(table, roles.id), log_options=table.log_options or layout.log_options
    )
    return Solution(ids, None, codes, usage, layout, masks, group_names)


def read_label(value: object, layout: Layout) -> Values:
    """One corrected label, as a column of one row."""
    labels = read_solution([cell_text(value)], layout).labels
    assert labels is not None
    return labels


def in_row_order(mask: Any, ids: Ids, *others: Any) -> object:
    """A pandas Series follows the index of a pandas object among `others`, or else the ids, if it has those.

    Anything else is in order already. So is a Series whose index may only number its rows, or once did.
    """
    if not is_a(mask, "pandas", "Series") or not mask.index.is_unique:
        return mask
    shared = (it.index for it in _frames(others) if len(it) == len(mask) and it.index.is_unique)
    if (index := next((it for it in shared if it.isin(mask.index).all()), None)) is not None:
        rows = mask.index.get_indexer(index)
    elif ids.are_positions or (rows := _rows_of_index(bare_cells(list(mask.index)), ids)) is None:
        return mask
    numbering = np.arange(len(mask))
    if mask.index.name is not None or not mask.index.isin(numbering).all():
        return mask.to_numpy()[rows]
    if not np.array_equal(rows, numbering):
        warn(_TAKEN_IN_ORDER)
    return mask


@fork_safe
def _rows_of_index(index: Cells, ids: Ids) -> Integers | None:
    faults = Faults("")
    with suppress(InputError):
        rows = match(Ids.read(index), ids, faults, rows=None, absent_is_fine=False, encoding=None)
        return None if faults else rows
    return None


def _beside(groups: object, slices: object, *others: object) -> tuple[object, object]:
    if isinstance(slices, Mapping):
        slices = {name: _in_order(mask, *others) for name, mask in slices.items()}
    return _in_order(groups, *others), slices


def _in_order(groups: Any, *others: Any) -> object:
    """A Series from the same DataFrame as the labels or the ids is in their order, whatever its index."""
    if is_a(groups, "pandas", "Series") and any(
        groups.index.equals(frame.index) for frame in _frames(others)
    ):
        return bare_cells(groups)
    return groups


def _frames(others: Sequence[Any]) -> list[Any]:
    return [it for it in others if is_a(it, "pandas", "Series") or is_a(it, "pandas", "DataFrame")]


def _may_lack_header(table: Table, roles: Roles, layout: Layout) -> bool:
    id_name = None if roles.id is None else table.names[roles.id]
    is_header = id_name is not None and (names.is_unnamed(id_name) or names.may_be_id(id_name))
    return table.names_are_a_row and not (is_header or layout.id_column or layout.target_column)


def _all_hold_digits(ids: Ids) -> bool:
    """Above such ids, a row is taken for the header only if its first cell is unlike them."""
    return ids.numbers is not None or ids.column.str.contains("[0-9]").all()


def _refuse_label_as_name(name: str, layout: Layout, labels: Values, faults: Faults) -> None:
    """Refuse a file whose first row was taken for a header and holds a label: column names are public."""
    seen = labels.texts if isinstance(labels, Categories) else ()
    if is_number(name) or names.is_among(name, [*(layout.classes or ()), *seen]):
        raise no_header(faults.subject, layout)
