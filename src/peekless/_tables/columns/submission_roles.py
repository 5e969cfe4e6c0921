"""Decides which of a submission's columns is scored: the only one left, one for each class, or a stored name."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from peekless._shared.spelling import option
from peekless._shared.text import quoted
from peekless._tables.columns import names
from peekless._tables.columns.classes import folded, is_number
from peekless._tables.columns.roles import Columns
from peekless._tables.faults import Faults, examples
from peekless._tables.layout import UNNAMED_SCORE, Layout, Wanted
from peekless._tables.table import Table

_REPEAT = re.compile(r"(epoch|repeat|rep|trial|attempt|seed|run)([ _]?(id|idx|index|number))?")
_SYSTEM = re.compile(r"(model|system|agent|provider|variant|metric|scorer|judge)([ _]?(id|name))?")
_BLANK = re.compile(r"(unnamed: [1-9][0-9]*)?")


@dataclass(frozen=True)
class Roles:
    """Of a submission. Several `values` are one for each class, or the item scores of those names."""

    id: int | None
    values: Sequence[int]
    # The refusal that is due if the values turn out to be a sample's, or classes in place of probabilities.
    doubt: str | None = None


def constant_columns(table: Table, roles: Roles, layout: Layout) -> list[int]:
    """Columns that must hold one value: else one with no name may be the predictions, or rows be of several systems."""
    return [
        at
        for at, name in enumerate(table.names)
        if at not in (roles.id, *roles.values)
        and ((_BLANK.fullmatch(folded(name)) and at) or (layout.scores and _SYSTEM.fullmatch(folded(name))))
        and not names.is_among(name, layout.fields)
    ]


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
    columns.take(*columns.matching("index".__eq__))
    if chosen is not None or (len(columns.free) == 1 and not by_name):
        return Roles(id, columns.free if chosen is None else [chosen])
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
    # pandas numbers an array's columns. They are in the declared order, or scikit-learn's, which is sorted.
    numbered = columns.matching(str.isdecimal)
    if [columns.names[at] for at in numbered] != list(map(str, range(len(classes)))):
        return []
    are_numbers = all(is_number(name) and "," not in name for name in classes)
    if list(classes) != sorted(classes, key=float if are_numbers else str):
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
