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
from peekless._tables.columns import parts
from peekless._tables.columns.beside import Beside
from peekless._tables.columns.cells import Cells, cell_text, distinct, is_a
from peekless._tables.columns.classes import plain
from peekless._tables.columns.labels import Settling, read_labels
from peekless._tables.columns.parts import DEV, IGNORED, RESERVE, SCORED
from peekless._tables.columns.reading import Reading
from peekless._tables.columns.row_ids import checked_ids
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
    index = next((it.index for it in (source, given.ids) if is_a(it, "pandas", "Series", "DataFrame")), None)
    if layout.expects == "score" and isinstance(source, numbers.Number):
        source = np.zeros(count("items", source, at_most=MAX_ITEMS), bool)
        given = replace(given, is_count=True)
    elif layout.expects == "score" and is_a(source, "pandas", "Series"):
        source = bare_cells(source)
    work = partial(_solution, faults, layout, replace(given, slices=masks, inputs=inputs), index)
    return with_table(work, source, layout, "items" if layout.expects == "score" else "labels", given.held)


def _solution(
    faults: Faults, layout: Layout, given: Given, index: Any, read: Callable[[], Table]
) -> Solution:
    table = read()
    layout, is_new = table.layout or layout, given.held is None
    roles = solution_roles(table, layout, faults, is_new=is_new)
    cells = dict(zip(roles.columns, table.read(roles.columns), strict=True))
    if not (rows := min(map(len, cells.values()), default=table.rows)):
        raise faults.refusal("It has no rows. Give one for each item.")
    ids = Ids.positions(rows)
    if given.ids is not None:
        is_of_the_frame = is_a(given.ids, "pandas", "Series") and index.isin(given.ids.index).all()
        ids = Ids.read(
            Beside(ids, index).cells(
                given.ids if is_of_the_frame else bare_cells(given.ids), "The list of ids"
            )
        )
    elif roles.id is not None and not given.is_count:
        ids = Ids.read(cells[roles.id])
    beside = Beside(ids, index)
    if roles.only is not None:
        kept = parts.rows_with(cells[roles.only], layout.only or "", faults)
        beside, cells = replace(beside, kept=kept), {at: column[kept] for at, column in cells.items()}
        ids = Ids.positions(len(kept)) if ids.are_positions else ids.take(kept)
    ids.fingerprints = table.fingerprints
    shown = checked_ids(
        ids, table, roles if given.ids is None else SolutionRoles(None, None), cells, layout, faults
    )
    if roles.weight is not None and given.weights is not False:
        raise faults.refusal(_unused_weights(table.names[roles.weight], is_new))
    reading, labels = Reading(shown, layout, faults, table.separator, table.encoding), None
    if roles.target is not None:
        labels, layout = read_labels(cells[roles.target], reading, given.settling)
    splits = [(table.names[at], cells[at]) for at in roles.splits]
    usage = parts.usage_in(splits, reading, is_settled=layout.only == "all" or roles.only is not None)

    def column(name: str | None, values: object = None, what: str = "") -> Cells:
        return cells[roles.fields[name]] if name else beside.cells(values, what)

    groups = weights = None
    if layout.grouped or layout.group_column:
        groups = parts.named_groups(column(layout.group_column, given.groups, "The list of groups"), reading)
    if layout.weighted:
        weights = parts.checked_weights(
            column(layout.weight_column, given.weights, "The list of weights"), reading
        )
    slices = parts.column_slices({it: column(it) for it in layout.slice_columns}, given.slices, faults)
    faults.refuse_if_any()
    inputs = {name: column(name) for name in layout.inputs}
    inputs |= {name: beside.cells(it, f"The input {quoted(name)}") for name, it in given.inputs.items()}
    layout = replace(
        layout,
        id_column=table.title(roles.id),
        target_column=table.title(roles.target),
        grouped=groups is not None,
        weight_column=layout.weight_column or table.title(roles.weight),
        inputs=tuple(inputs),
    )
    return Solution(
        ids,
        labels,
        None if groups is None else groups.codes.astype(np.int64),
        usage,
        layout,
        slices | {name: beside.mask(it, f"The slice {quoted(name)}") for name, it in given.slices.items()},
        () if groups is None else tuple(groups.texts),
        weights,
        {name: distinct(it).compact() for name, it in inputs.items()},
        {name: beside.mask(it, f"The mask of {name} rows") for name, it in given.marks.items()},
        table.layout is not None,
    )


def _unused_weights(name: str, is_new: bool) -> str:
    use = f"Weigh the rows by it with {option('weights', repr(name))}, or else set weights=False (init's --no-weight)."
    return (
        f"It has a column {quoted(name)}. {use if is_new else 'This holdout has no weights, so take it out.'}"
    )
