"""Reads what the host gives: labels or items, with their ids, split, groups, slices, weights and inputs.

No message here quotes a label. One may say where a label is missing or does not fit the schema.
"""

import numbers
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np

from peekless._errors import InputError
from peekless._shared.checks import count, label
from peekless._shared.spelling import option
from peekless._shared.text import counted, quoted
from peekless._tables.columns import names, parts
from peekless._tables.columns.beside import Beside
from peekless._tables.columns.cells import Cells, cell_text, distinct, is_a
from peekless._tables.columns.classes import is_number, plain
from peekless._tables.columns.header import has_digit, no_header
from peekless._tables.columns.labels import Settling, label_classes, label_numbers
from peekless._tables.columns.parts import DEV, IGNORED, RESERVE, SCORED
from peekless._tables.columns.solution_roles import SolutionRoles, solution_roles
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

_TOTAL = re.compile(r"(?i)((grand )?totals?|sum|mean|average|overall):?")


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
    (slice_columns, masks), has_items = columns_and_values(given.slices, "slices"), layout.expects == "score"
    layout = replace(
        layout,
        group_column=given.groups if isinstance(given.groups, str) else None,
        grouped=given.groups is not None,
        weight_column=given.weights if isinstance(given.weights, str) else None,
        weighted=given.weights is not None and given.weights is not False,
        slice_columns=slice_columns,
        mask_slices=tuple(masks),
        inputs=columns_and_values(given.inputs, "inputs")[0],
    )
    frames = [
        it for it in (source, given.ids) if is_a(it, "pandas", "Series") or is_a(it, "pandas", "DataFrame")
    ]
    total = (
        count("items", source, at_most=MAX_ITEMS) if has_items and isinstance(source, numbers.Number) else 0
    )
    source = [] if total else bare_cells(source) if has_items and is_a(source, "pandas", "Series") else source
    work = partial(_solution, faults, layout, given, frames[0].index if frames else None, total)
    return with_table(work, source, layout, "items" if has_items else "labels", given.held)


def _solution(
    faults: Faults, layout: Layout, given: Given, index: Any, total: int, read: Callable[[], Table]
) -> Solution:
    table = read()
    layout = table.layout or layout
    roles = solution_roles(
        table, layout, faults, is_new=given.held is None, has_no_weights=given.weights is False
    )
    cells = dict(zip(roles.columns, table.read(roles.columns), strict=True))
    ids = _ids(
        given.ids,
        None if total else cells.get(roles.id),
        total or len(cells[roles.columns[0]]),
        index,
        faults,
    )
    beside = Beside(ids, index)
    kept: Any = slice(None)
    if roles.only is not None:
        kept = parts.rows_with(cells[roles.only], layout.only or "", faults)
        cells = {at: column[kept] for at, column in cells.items()}
        ids = Ids.positions(len(kept)) if ids.are_positions else ids.take(kept)
    ids.fingerprints = table.fingerprints
    shown = _checked(ids, table, roles, cells, layout, faults, are_given=given.ids is not None)

    def column(name: str | None, values: object, what: str) -> Cells:
        return cells[roles.fields[name]] if name else beside.cells(values, what)[kept]

    labels: Values | None = None
    if roles.target is not None and layout.expects == "number":
        labels = label_numbers(cells[roles.target], table, layout, shown, faults)
    elif roles.target is not None:
        labels, layout = label_classes(cells[roles.target], table, layout, given.settling, shown, faults)
    usages = [
        parts.usage_in(table.names[at], cells[at], shown, faults, is_settled=roles.is_settled)
        for at in roles.splits
    ]
    if len(usages := [usage for usage in usages if usage is not None]) > 1:
        faults.add("It has more than one Usage or split column. Keep one.")
    groups = weights = None
    if layout.grouped or layout.group_column:
        groups = parts.named_groups(
            column(layout.group_column, given.groups, "The list of groups"), shown, faults
        )
    if layout.weighted:
        written = column(layout.weight_column, given.weights, "The list of weights")
        weights = parts.checked_weights(written, table.separator, shown, faults)
    masks, inputs = (
        columns_and_values(given.slices, "slices")[1],
        columns_and_values(given.inputs, "inputs")[1],
    )
    slices = parts.column_slices(
        {it: cells[roles.fields[it]] for it in layout.slice_columns}, len(masks), faults
    )
    faults.refuse_if_any()
    if twice := slices.keys() & masks.keys():
        raise faults.refusal(
            f"Both a column and a mask make the slice {quoted(min(twice))}. Rename the mask."
        )
    slices |= {name: beside.mask(mask, f"The slice {quoted(name)}")[kept] for name, mask in masks.items()}
    texts = {name: distinct(column(name, None, "")) for name in layout.inputs}
    texts |= {
        name: distinct(column(None, values, f"The input {quoted(name)}")) for name, values in inputs.items()
    }
    layout = replace(
        layout,
        id_column=_public_name(table, roles.id),
        target_column=_public_name(table, roles.target),
        grouped=groups is not None,
        weight_column=layout.weight_column or _public_name(table, roles.unused_weight),
        inputs=tuple(texts),
    )
    return Solution(
        ids,
        labels,
        None if groups is None else groups.codes.astype(np.int64),
        usages[0] if usages else None,
        layout,
        slices,
        () if groups is None else tuple(groups.texts),
        weights,
        {name: it.compact() for name, it in texts.items()},
        {name: beside.mask(mask, f"The mask of {name} rows")[kept] for name, mask in given.marks.items()},
        table.layout is not None,
    )


def _ids(given: Any, own: "Cells | None", rows: int, index: Any, faults: Faults) -> Ids:
    if not rows:
        raise faults.refusal("It has no rows. Give one for each item.")
    if given is None:
        return Ids.positions(rows) if own is None else Ids.read(own)
    ids = Ids.read(bare_cells(given))
    if len(ids) != rows:
        raise faults.refusal(
            f"It has {counted(rows, 'label')} for {counted(len(ids), 'id')}. Give one id each."
        )
    is_of_the_frame = is_a(given, "pandas", "Series") and index.isin(given.index).all()
    return (
        Ids.read(Beside(Ids.positions(rows), index).cells(given, "The list of ids"))
        if is_of_the_frame
        else ids
    )


def _checked(
    ids: Ids,
    table: Table,
    roles: SolutionRoles,
    cells: Mapping[int | None, Cells],
    layout: Layout,
    faults: Faults,
    *,
    are_given: bool,
) -> Ids:
    """The ids that a message may show. A column that was taken for them only by its place may hold the labels."""
    name, target = _public_name(table, roles.id), _public_name(table, roles.target)
    is_known = (
        name is None or names.may_be_id(name) or (bool(layout.id_column) and not names.may_be_value(name))
    )
    is_declared = layout.id_column or layout.target_column
    if table.names_are_a_row and not is_declared and (name or roles.id is None) and not (name and is_known):
        # Column names are public, and this row may be data.
        is_numbered = (
            name
            and not has_digit(name)
            and (ids.numbers is not None or ids.column.str.contains("[0-9]").all())
        )
        is_label = target and names.is_among(
            target, [*(layout.classes or ()), *distinct(cells[roles.target]).texts]
        )
        if (
            is_label
            or is_number(target or "")
            or not (is_numbered or names.is_among(target, names.LABELS) or not (name or target))
        ):
            raise no_header(faults.subject, layout, "items" if roles.target is None else "labels")
    repeats = faults if is_known or are_given or roles.target is None else Faults("")
    ids.check(repeats)
    if repeats and repeats is not faults:
        raise faults.refusal(
            "The column that was taken for the ids has repeated or empty cells. Give each row an id of its own, and "
            f"name that column with {option('id_column')}."
        )
    if name and ids.numbers is None:
        first, last = ids.texts(range(min(len(ids), 20))), ids.texts([max(len(ids) - 2, 0), len(ids) - 1])
        if (ids.column == name).any() or any(
            names.is_id(it) and not has_digit(it) for it in first if has_digit(last[1])
        ):
            faults.add(
                "Its header comes again among the rows, as when files are joined. Keep only the first."
            )
        if _TOTAL.fullmatch(last[1]) and has_digit(last[0]):
            faults.add("Its last row is a total and not an item. Take that row out.")
    return ids if repeats is faults else Ids.positions(len(ids))


def _public_name(table: Table, at: int | None) -> str | None:
    return None if at is None or table.is_bare or names.is_unnamed(table.names[at]) else table.names[at]
