"""Reads what the host gives: labels or items, with their ids, split, groups, slices, weights and inputs.

No message here quotes a label. One may say where a label is missing or does not fit the schema.
"""

import numbers
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np

from peekless._errors import InputError
from peekless._shared.checks import count, label
from peekless._shared.spelling import option
from peekless._shared.text import quoted
from peekless._tables.columns import names, parts
from peekless._tables.columns.beside import Beside
from peekless._tables.columns.cells import Cells, cell_text, distinct, is_a
from peekless._tables.columns.classes import plain
from peekless._tables.columns.labels import Settling, label_classes, label_numbers
from peekless._tables.columns.parts import DEV, IGNORED, RESERVE, SCORED
from peekless._tables.columns.row_ids import check_header, check_ids, check_spare
from peekless._tables.columns.solution_roles import solution_roles
from peekless._tables.faults import Faults
from peekless._tables.formats.objects import bare_cells
from peekless._tables.ids import Ids
from peekless._tables.layout import Layout
from peekless._tables.sources import subject, with_table
from peekless._tables.table import Table
from peekless._tables.values import Categories, Floats, Integers, Mask, Values
from peekless._tables.worker import fork_safe

__all__ = ["DEV", "IGNORED", "RESERVE", "SCORED"]

MAX_ITEMS = 10**8


@dataclass(frozen=True, repr=False, eq=False)
class Solution:
    """Secret, but for `ids` and `layout`."""

    ids: Ids
    labels: Values | None
    groups: Integers | None
    usage: Integers | None
    layout: Layout
    slices: dict[str, Mask] = field(default_factory=dict)
    # The text of each code in `groups`.
    group_names: tuple[str, ...] = ()
    weights: Floats | None = None
    # The texts that dev rows show, under the names in `layout.inputs`.
    inputs: dict[str, Categories] = field(default_factory=dict)
    # The masks that were given for dev rows and the reserve, in the order of the rows.
    marks: dict[str, Mask] = field(default_factory=dict)
    is_from_log: bool = False


@dataclass(frozen=True, repr=False)
class Given:
    """What is passed beside the rows: the names of columns, or a value for each row."""

    ids: Any = None
    groups: Any = None
    # Names of columns, masks by name, or a list of both. `inputs` is alike.
    slices: Any = None
    # False says that a column called `weight` holds no weights.
    weights: Any = None
    inputs: Any = None
    marks: Mapping[str, Any] = field(default_factory=dict)
    # None for rows that are added, which have the holdout's classes, and `held` its ids.
    settling: Settling | None = None
    held: Ids | None = None
    is_count: bool = False


def read_solution(source: object, layout: Layout, **beside: Any) -> Solution:
    """The labels in `source`. `beside` are the fields of `Given`."""
    return _read(source, layout, Given(**beside), Faults(subject(source, "The solution")))


def read_items(source: object, layout: Layout, **beside: Any) -> Solution:
    """The items of an evaluation, from a count, a list or a table of ids, or an evaluation log."""
    faults = Faults(subject(source, "The list of items"))
    return _read(source, replace(layout, expects="score"), Given(**beside), faults)


def read_label(value: object, layout: Layout) -> Values:
    """One corrected label, as a column of one row."""
    labels = read_solution([cell_text(value)], replace(layout, only=None)).labels
    assert labels is not None
    return labels


@fork_safe
def read_masks(masks: Mapping[str, object], ids: Ids) -> dict[str, Mask]:
    """Slices of the rows that have these ids."""
    return {name: Beside(ids).mask(mask, f"The slice {quoted(name)}") for name, mask in masks.items()}


def columns_and_values(given: object, what: str) -> tuple[tuple[str, ...], dict[str, Any]]:
    """The names of columns, and the values by name, that `slices` or `inputs` holds."""
    listed = [] if given is None else given if isinstance(given, list | tuple) else [given]
    columns = [it.strip() for it in listed if isinstance(it, str) and it.strip()]
    values = [it for it in listed if isinstance(it, Mapping) and all(isinstance(name, str) for name in it)]
    if len(columns) + len(values) < len(listed):
        raise InputError(
            f"{option(what)} must be a dict of names and a value for each row, or names of columns."
        )
    by_name = {plain(label("A name", name)): column for each in values for name, column in each.items()}
    return tuple(dict.fromkeys(columns)), by_name


def _read(source: Any, layout: Layout, given: Given, faults: Faults) -> Solution:
    slice_columns, masks = columns_and_values(given.slices, "slices")
    input_columns, inputs = columns_and_values(given.inputs, "inputs")
    layout = replace(
        layout,
        group_column=given.groups if isinstance(given.groups, str) else None,
        grouped=given.groups is not None,
        weight_column=given.weights if isinstance(given.weights, str) else None,
        weighted=given.weights is not None and given.weights is not False,
        slice_columns=slice_columns,
        mask_slices=tuple(masks),
        inputs=input_columns,
    )
    index = next(
        (
            it.index
            for it in (source, given.ids)
            if is_a(it, "pandas", "Series") or is_a(it, "pandas", "DataFrame")
        ),
        None,
    )
    if layout.expects == "score" and isinstance(source, numbers.Number):
        source = np.zeros(count("items", source, at_most=MAX_ITEMS), bool)
        given = replace(given, is_count=True)
    elif layout.expects == "score" and is_a(source, "pandas", "Series"):
        source = bare_cells(source)
    work = partial(_solution, faults, layout, replace(given, slices=masks, inputs=inputs), index)
    return with_table(work, source, layout, "items" if layout.expects == "score" else "labels", given.held)


class _Rows:
    """A solution's columns, and the values beside them, for the rows that are taken."""

    def __init__(self, table: Table, layout: Layout, given: Given, index: Any, faults: Faults) -> None:
        self.table, self.roles = table, solution_roles(table, layout, faults, is_new=given.held is None)
        self._cells = dict(zip(self.roles.columns, table.read(self.roles.columns), strict=True))
        self.ids = self._all_ids(given, index, faults)
        self._beside = Beside(self.ids, index)
        self._kept: Any = slice(None)
        if self.roles.only is not None:
            self._kept = parts.rows_with(self[self.roles.only], layout.only or "", faults)
            self.ids = Ids.positions(len(self._kept)) if self.ids.are_positions else self.ids.take(self._kept)
        self.ids.fingerprints = table.fingerprints

    def __getitem__(self, at: int) -> Cells:
        cells: Cells = self._cells[at][self._kept]
        return cells

    def name(self, at: int | None) -> str | None:
        return (
            None
            if at is None or self.table.is_bare or names.is_unnamed(self.table.names[at])
            else self.table.names[at]
        )

    def field(self, name: str | None, values: object = None, what: str = "") -> Cells:
        """The column with this name, or else the `values` that were passed for it."""
        return self[self.roles.fields[name]] if name else self._beside.cells(values, what)[self._kept]

    def mask(self, values: object, what: str) -> Mask:
        mask: Mask = self._beside.mask(values, what)[self._kept]
        return mask

    def _all_ids(self, given: Given, index: Any, faults: Faults) -> Ids:
        if not (rows := min(map(len, self._cells.values()), default=self.table.rows)):
            raise faults.refusal("It has no rows. Give one for each item.")
        if given.ids is None:
            return (
                Ids.positions(rows)
                if self.roles.id is None or given.is_count
                else Ids.read(self._cells[self.roles.id])
            )
        is_of_the_frame = is_a(given.ids, "pandas", "Series") and index.isin(given.ids.index).all()
        return Ids.read(
            Beside(Ids.positions(rows), index).cells(
                given.ids if is_of_the_frame else bare_cells(given.ids), "The list of ids"
            )
        )


def _solution(
    faults: Faults, layout: Layout, given: Given, index: Any, read: Callable[[], Table]
) -> Solution:
    table = read()
    layout = table.layout or layout
    rows = _Rows(table, layout, given, index, faults)
    roles, shown = rows.roles, _checked_ids(rows, layout, given, faults)
    if (name := rows.name(roles.weight)) and given.weights is not False:
        raise faults.refusal(parts.unused_weights(name, is_new=given.held is None))
    labels: Values | None = None
    if roles.target is not None and layout.expects == "number":
        labels = label_numbers(rows[roles.target], table, layout, shown, faults)
    elif roles.target is not None:
        labels, layout = label_classes(rows[roles.target], table, layout, given.settling, shown, faults)
    splits = [(table.names[at], rows[at]) for at in roles.splits]
    usage = parts.usage_in(splits, shown, faults, is_settled=layout.only == "all" or roles.only is not None)
    groups = weights = None
    if layout.grouped or layout.group_column:
        groups = parts.named_groups(
            rows.field(layout.group_column, given.groups, "The list of groups"), shown, faults
        )
    if layout.weighted:
        cells = rows.field(layout.weight_column, given.weights, "The list of weights")
        weights = parts.checked_weights(cells, table.separator, shown, faults)
    slices = parts.column_slices({it: rows.field(it) for it in layout.slice_columns}, given.slices, faults)
    faults.refuse_if_any()
    slices |= {name: rows.mask(mask, f"The slice {quoted(name)}") for name, mask in given.slices.items()}
    inputs = {name: rows.field(name) for name in layout.inputs}
    inputs |= {name: rows.field(None, it, f"The input {quoted(name)}") for name, it in given.inputs.items()}
    return Solution(
        rows.ids,
        labels,
        None if groups is None else groups.codes.astype(np.int64),
        usage,
        replace(
            layout,
            id_column=rows.name(roles.id),
            target_column=rows.name(roles.target),
            grouped=groups is not None,
            weight_column=layout.weight_column or rows.name(roles.weight),
            inputs=tuple(inputs),
        ),
        slices,
        () if groups is None else tuple(groups.texts),
        weights,
        {name: distinct(cells).compact() for name, cells in inputs.items()},
        {name: rows.mask(mask, f"The mask of {name} rows") for name, mask in given.marks.items()},
        table.layout is not None,
    )


def _checked_ids(rows: _Rows, layout: Layout, given: Given, faults: Faults) -> Ids:
    """The ids by which a message may say where a fault is."""
    ids, roles, name = rows.ids, rows.roles, rows.name(rows.roles.id)
    is_under_an_index = roles.id is not None and name is None
    if rows.table.names_are_a_row and not (layout.id_column or layout.target_column or is_under_an_index):
        labels = None if roles.target is None else rows[roles.target]
        check_header(ids, name, rows.name(roles.target), labels, faults)
    is_sure = name is None or names.may_be_id(name) or (layout.id_column and not names.may_be_value(name))
    may_be_labels = not is_sure and given.ids is None and roles.target is not None
    check_ids(ids, name, faults, may_be_labels=may_be_labels)
    if roles.spare is not None and given.ids is None and not faults:
        check_spare(ids, rows.table.names[roles.spare], rows[roles.spare], faults)
    return Ids.positions(len(ids)) if may_be_labels else ids
