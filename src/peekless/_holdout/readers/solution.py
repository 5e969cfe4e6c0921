"""Reads what the host gives: labels or items, with their ids, groups and split.

No message here quotes a label. One may say where a label is missing or outside what the host declared.
"""

import numbers
from dataclasses import dataclass, replace

import numpy as np

from peekless._checks import count
from peekless._holdout.readers import names
from peekless._holdout.readers.cells import distinct, is_a
from peekless._holdout.readers.classes import EMPTY, canonical_classes, class_reader, folded
from peekless._holdout.readers.collectors import AMBIGUOUS_NUMBERS, IdColumn, TextColumn, place, rows_with
from peekless._holdout.readers.faults import Faults, examples
from peekless._holdout.readers.ids import Ids
from peekless._holdout.readers.layout import Layout
from peekless._holdout.readers.matching import match
from peekless._holdout.readers.numbers import NumberColumn
from peekless._holdout.readers.objects import bare_cells
from peekless._holdout.readers.roles import Roles, solution_roles
from peekless._holdout.readers.sources import read_table, subject
from peekless._holdout.readers.table import Collector, Table
from peekless._holdout.values import Categories, Floats, Integers, Values
from peekless._text import counted

SCORED, RESERVE, IGNORED = 0, 1, 2
MAX_ITEMS = 10**9

_USAGES = {
    "public": SCORED,
    "private": RESERVE,
    "ignored": IGNORED,
    "publictest": SCORED,
    "privatetest": RESERVE,
}


@dataclass(frozen=True, repr=False, eq=False)
class Solution:
    """Secret, but for `ids` and `layout`."""

    ids: Ids
    labels: Values | None
    groups: Integers | None
    usage: Integers | None
    layout: Layout


def read_solution(source: object, layout: Layout, *, ids: object = None, groups: object = None) -> Solution:
    """The labels in `source`. `groups` is a column's name or a value for each row."""
    faults = Faults(subject(source, "The solution"))
    table = read_table(source, layout)
    roles = solution_roles(table, layout, groups if isinstance(groups, str) else None, faults, labelled=True)
    return _read(table, roles, layout, ids, groups, faults)


def read_items(source: object, layout: Layout, *, groups: object = None) -> Solution:
    """The items of an evaluation, from a count, a list or a table of ids, or an evaluation log."""
    faults = Faults(subject(source, "The list of items"))
    if isinstance(source, numbers.Number):
        ids = Ids.positions(count("items", source, at_most=MAX_ITEMS))
        codes = None if groups is None else _groups(_given_groups(groups, ids, faults), ids, faults)
        faults.refuse_if_any()
        return Solution(ids, None, codes, None, layout)
    if is_a(source, "pandas", "Series"):
        source = bare_cells(source)
    table = read_table(source, layout, items_only=True)
    roles = solution_roles(table, layout, groups if isinstance(groups, str) else None, faults, labelled=False)
    return _read(table, roles, layout, None, groups, faults)


def read_label(value: object, layout: Layout) -> Values:
    """One corrected label, as a column of one row."""
    labels = read_solution([value], layout).labels
    assert labels is not None
    return labels


def _read(
    table: Table, roles: Roles, layout: Layout, given_ids: object, groups: object, faults: Faults
) -> Solution:
    id_column, usage_column, group_column = IdColumn(), TextColumn(), TextColumn()
    label_column = (
        NumberColumn(table.decimal_comma) if layout.expects in ("number", "score") else TextColumn()
    )
    target = roles.values[0] if roles.values else None
    wanted: list[tuple[int | None, Collector]] = [
        (roles.id if given_ids is None else None, id_column),
        (target, label_column),
        (roles.usage, usage_column),
        (roles.group, group_column),
    ]
    table.pour([(at, collector) for at, collector in wanted if at is not None])
    labels = None if target is None else label_column.finish()
    if given_ids is not None:
        ids = Ids.read(bare_cells(given_ids))
    else:
        ids = (
            Ids.positions(len(labels if labels is not None else ()))
            if roles.id is None
            else id_column.finish()
        )
    if labels is not None and len(labels) != len(ids):
        raise faults.refusal(f"It has {counted(len(labels), 'label')} for {counted(len(ids), 'id')}.")
    if not len(ids):
        raise faults.refusal("It has no rows. Give one for each item.")
    ids.check(faults)
    if isinstance(label_column, NumberColumn) and label_column.is_ambiguous:
        faults.add(AMBIGUOUS_NUMBERS)
    if isinstance(labels, Categories):
        _check_header(table, roles, layout, labels, faults)
        labels = _classes(labels, table, layout, ids, faults)
    elif labels is not None:
        _check_header(table, roles, layout, None, faults)
        _check_numbers(labels, layout, ids, faults)
    usage = None if roles.usage is None else _usage(usage_column.finish(), ids, faults)
    codes = None
    if groups is not None:
        texts = _given_groups(groups, ids, faults) if roles.group is None else group_column.finish()
        codes = _groups(texts, ids, faults)
    faults.refuse_if_any()
    layout = replace(layout, id_column=_name(table, roles.id), target_column=_name(table, target))
    return Solution(ids, labels, codes, usage, layout)


def _name(table: Table, at: int | None) -> str | None:
    return None if at is None or table.is_bare or names.is_unnamed(table.names[at]) else table.names[at]


def _check_header(
    table: Table, roles: Roles, layout: Layout, labels: Categories | None, faults: Faults
) -> None:
    """Refuse a file whose first row was taken for a header and holds a label: column names are public."""
    name = table.names[roles.values[0]]
    id_name = "" if roles.id is None else table.names[roles.id]
    is_known = layout.target_column or names.may_be_value(name) or names.may_be_id(id_name) or not id_name
    if table.is_ordered or is_known or layout.id_column:
        return
    is_number = name.lstrip("+-").replace(".", "").replace(",", "").isdigit()
    if is_number or names.is_among(name, [*(layout.classes or ()), *(labels.texts if labels else ())]):
        raise faults.refusal(
            "It has no header: its first row looks like the others. Add a first row such as 'id,label'."
        )


def _classes(cells: Categories, table: Table, layout: Layout, ids: Ids, faults: Faults) -> Categories:
    read = class_reader(layout, decimal_comma=table.decimal_comma)
    texts = [read(text) for text in cells.texts]
    empty = rows_with(cells, [text == EMPTY for text in texts])
    if len(empty):
        faults.add(
            f"{counted(len(empty), 'label is', 'labels are')} missing ({place(empty, ids)}). Fill them in, or "
            "drop those rows. A class that is spelled like a missing number must be declared with --classes."
        )
    if layout.classes:
        allowed = {EMPTY, *canonical_classes(layout)}
        others = rows_with(cells, [text not in allowed for text in texts])
        if len(others):
            assumed = "" if table.encoding in (None, "ascii") else f" The file was read as {table.encoding}."
            faults.add(
                f"{counted(len(others), 'label is', 'labels are')} not among the declared classes, "
                f"{examples(layout.classes, most=10)} ({place(others, ids)}). Declare every class.{assumed}"
            )
    return _compact(Categories(texts, cells.codes))


def _compact(column: Categories) -> Categories:
    """`column` with each text listed once, in sorted order, and none that no row has."""
    is_used = np.zeros(len(column.texts), dtype=np.bool_)
    is_used[column.codes] = True
    texts = sorted({text for text, used in zip(column.texts, is_used, strict=True) if used})
    codes = column.positions_in({text: code for code, text in enumerate(texts)})
    return Categories(texts, codes)


def _check_numbers(labels: Floats, layout: Layout, ids: Ids, faults: Faults) -> None:
    finite = np.isfinite(labels)
    if not finite.all():
        rows = np.flatnonzero(~finite)
        faults.add(
            f"{counted(len(rows), 'label is', 'labels are')} missing or not a finite number "
            f"({place(rows, ids)}). This metric needs a number in every row."
        )
    if layout.limits is not None:
        low, high = layout.limits
        rows = np.flatnonzero(finite & ((labels < low) | (labels > high)))
        if len(rows):
            faults.add(
                f"{counted(len(rows), 'label is', 'labels are')} outside the declared range, {low:g} to "
                f"{high:g} ({place(rows, ids)}). Declare a range that any label could lie in."
            )


def _usage(cells: Categories, ids: Ids, faults: Faults) -> Integers:
    usage = Categories([folded(text) for text in cells.texts], cells.codes).positions_in(_USAGES)
    others = np.flatnonzero(usage < 0)
    if len(others):
        faults.add(
            f"The Usage or split column must say Public, Private or Ignored, and in "
            f"{counted(len(others), 'row')} does not ({place(others, ids)}). Mend those, or rename the column."
        )
    elif not (usage == SCORED).any():
        faults.add("The Usage or split column marks no row as Public, so nothing could be scored.")
    return usage


def _given_groups(groups: object, ids: Ids, faults: Faults) -> Categories:
    if isinstance(groups, str):
        raise faults.refusal("It has no columns to take the groups from. Pass the groups as a list.")
    is_series = is_a(groups, "pandas", "Series")
    if isinstance(groups, dict) or (is_series and not ids.are_positions):
        keys, values = (
            (list(groups), list(groups.values())) if isinstance(groups, dict) else (groups.index, groups)
        )  # type: ignore[attr-defined]
        theirs = Faults("groups")
        rows = match(Ids.read(bare_cells(keys)), ids, theirs, rows=None, absent_is_fine=False, encoding=None)
        faults.refuse_if_any()
        theirs.refuse_if_any()
        return distinct(bare_cells(values))[rows]
    cells = distinct(bare_cells(groups))
    if len(cells) != len(ids):
        raise faults.refusal(f"groups has {counted(len(cells), 'value')} for {counted(len(ids), 'row')}.")
    return cells


def _groups(cells: Categories, ids: Ids, faults: Faults) -> Integers:
    """Groups are numbered by their texts. Two spellings that may be one group are one: that is the safe side."""
    texts = [folded(text) for text in cells.texts]
    empty = rows_with(cells, [not text for text in texts])
    if len(empty):
        faults.add(
            f"{counted(len(empty), 'row has', 'rows have')} no group ({place(empty, ids)}). Give each one."
        )
    return _compact(Categories(texts, cells.codes)).codes.astype(np.int64)
