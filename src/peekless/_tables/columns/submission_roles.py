"""Decides which of a submission's columns is scored: the only one left, one for each class, or a stored name."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from peekless._errors import InputError
from peekless._shared.spelling import option
from peekless._shared.text import quoted
from peekless._tables.columns import names
from peekless._tables.columns.cells import distinct
from peekless._tables.columns.classes import are_sorted, folded
from peekless._tables.columns.roles import Columns
from peekless._tables.faults import Faults, examples
from peekless._tables.layout import UNNAMED_SCORE, Layout, Wanted
from peekless._tables.table import Table

_REPEAT = re.compile(
    r"(epoch|repeat|rep|trial|attempt|seed|run|rollout|generation)([ _]?(id|idx|index|number))?"
)
_SYSTEM = re.compile(r"(model|system|agent|provider|variant|metric|scorer|judge|split)([ _]?(id|name))?")
# A column that has nearly all its values for every item is what was varied, and no outcome.
_CROSSED = 0.9


@dataclass(frozen=True)
class Roles:
    """Of a submission. Several `values` are one for each class, or the item scores of those names."""

    id: int | None
    values: Sequence[int]
    # The refusal that is due if the values turn out to be a sample's, or classes in place of probabilities.
    doubt: str | None = None


def check_other_columns(table: Table, roles: Roles, layout: Layout, faults: Faults) -> None:
    """One with no name may hold the predictions, and one that parts an item's rows shows that they are no repeats."""
    others = [at for at in range(len(table.names)) if at not in (roles.id, *roles.values)]
    blank = [
        at
        for at in others
        if at and names.is_unnamed(table.names[at]) and not names.is_index(table.names[at])
    ]
    for at, cells in zip(blank, table.read(blank) if blank else (), strict=True):
        if len(distinct(cells).compact().texts) > 1:
            place = at + table.names_are_a_row
            raise faults.refusal(f"Its column {place} has values and no name. Name it, or take it out.")
    named = [at for at in others if not (table.is_index(at) or _REPEAT.fullmatch(folded(table.names[at])))]
    if not (layout.scores and named) or roles.id is None:
        return
    items = distinct(table.read([roles.id])[0]).compact()
    for at, cells in zip(named, table.read(named), strict=True) if len(items.texts) < len(items) else ():
        try:
            column = distinct(cells).compact()
        except InputError:
            continue
        pairs = len(np.unique(items.codes.astype(np.int64) * len(column.texts) + column.codes)) / len(
            items.texts
        )
        if pairs > 1 and (
            _SYSTEM.fullmatch(folded(table.names[at])) or pairs >= _CROSSED * len(column.texts)
        ):
            raise faults.refusal(
                f"An item's rows differ in the column {quoted(table.names[at])}, so they may be of several systems or "
                "metrics. Keep the rows of one. If they are repeats, take that column out."
            )


def submission_roles(table: Table, layout: Layout, wanted: Wanted, faults: Faults) -> Roles:
    last = len(table.names) - 1
    if table.is_bare or list(table.names) == [names.UNNAMED]:
        return Roles(0 if last else None, [last])
    columns = Columns(table, faults)
    id = columns.take_named(layout.id_column)
    chosen = columns.take_named(wanted.column, f"Check {option('column')}.")
    by_name = [] if chosen is not None else _score_columns(columns, layout) or _class_columns(columns, layout)
    columns.take(*columns.matching(lambda name: _is_no_value(name, layout)))
    if id is None:
        stored = columns.matching(lambda name: names.is_declared(name, layout))
        columns.take(*stored)
        is_first = chosen is None and (not stored or min(columns.free, default=0) < stored[0])
        id = columns.take_id(values=int(not (by_name or stored) and chosen is None), may_be_spare=is_first)
        columns.free = sorted([*columns.free, *stored])
    columns.take(*(at for at in columns.matching("index".__eq__) if id is not None and at < id))
    if chosen is not None:
        return Roles(id, [chosen])
    if len(columns.free) == 1 and not by_name:
        _refuse_a_cost(table.names[columns.free[0]], layout, wanted, faults)
        return Roles(id, columns.free)
    if by_name and not columns.free:
        return Roles(id, by_name)
    doubt = _unclear([table.names[at] for at in sorted([*by_name, *columns.free])], layout, wanted)
    if by_name and ("class" not in wanted.forms or layout.expects != "class"):
        return Roles(id, by_name, doubt)
    # The solution's name may hold the true labels, so only a name for predictions wins over others.
    found = columns.take_only(
        (lambda name: folded(name) == "score") if layout.scores else names.is_prediction
    )
    if found is None or names.is_declared(table.names[found], layout):
        raise faults.refusal(doubt)
    return Roles(id, [found], doubt)


def _refuse_a_cost(name: str, layout: Layout, wanted: Wanted, faults: Faults) -> None:
    if names.may_fall(name) and any(it.higher_is_better for it in layout.scores if it.name in wanted.scores):
        raise faults.refusal(
            f"Its column {quoted(name)} may be better when it is lower, and this score is better when it is higher. "
            f"If it does hold the score, name it with {option('column')}."
        )


def _is_no_value(name: str, layout: Layout) -> bool:
    """Whether a column is one of the host's own, a note, or the number of a repeat."""
    is_known = names.is_among(name, [*layout.fields, layout.only_column])
    is_repeat = layout.scores and _REPEAT.fullmatch(folded(name))
    return bool(is_known or is_repeat or names.is_note(name)) and not names.is_declared(name, layout)


def _score_columns(columns: Columns, layout: Layout) -> list[int]:
    found = (columns.take_named(name) for name in layout.score_names if name != UNNAMED_SCORE)
    return [at for at in found if at is not None]


def _class_columns(columns: Columns, layout: Layout) -> list[int]:
    classes = layout.classes or ()
    if not 0 < len(classes) <= len(columns.free):
        return []
    found: dict[str | None, list[int]] = {}
    for at in columns.matching(lambda name: not names.is_declared(name, layout) or name in classes):
        found.setdefault(names.class_named(columns.names[at], layout), []).append(at)
    if all(len(found.get(name, ())) == 1 for name in classes):
        columns.take(*(taken := [found[name][0] for name in classes]))
        return taken
    # pandas and polars number an array's columns. They are in the declared order, or scikit-learn's, which is sorted.
    numbered = columns.matching(lambda name: name.removeprefix("column_").isdecimal())
    if [columns.names[at].removeprefix("column_") for at in numbered] != list(map(str, range(len(classes)))):
        return []
    if not are_sorted(layout):
        raise columns.faults.refusal(
            "Its columns are numbered, and the classes are not in sorted order, so two orders could be meant. "
            f"Name one column for each class: {examples(classes, most=10)}."
        )
    columns.take(*numbered)
    return numbered


def _unclear(candidates: Sequence[str], layout: Layout, wanted: Wanted) -> str:
    noun = "scores" if layout.scores else "predictions"
    if not candidates:
        header = f"{layout.id_column or 'id'},{layout.value_column}"
        return f"It has no column of {noun}. Give it a header such as {quoted(header)}."
    mend = f"Keep only the ids and the one to score, or name it with {option('column')}."
    if layout.classes and {"probabilities", "ranking"} & {*wanted.forms}:
        mend += f" Or give one column for each class: {examples(layout.classes, most=10)}."
    return f"The {noun} could be any of the columns {examples(candidates, most=12)}. {mend}"
