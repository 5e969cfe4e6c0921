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

_REPEAT = re.compile(r"(epoch|repeat|rep|trial|attempt|seed|run|sample)([ _]?(id|idx|index|number))?")


@dataclass(frozen=True)
class Roles:
    """Of a submission. Several `values` are one for each class, or the item scores of those names."""

    id: int | None
    values: Sequence[int]
    # The refusal that is due if the values turn out to be a sample's, or classes in place of probabilities.
    doubt: str | None = None


def submission_roles(table: Table, layout: Layout, wanted: Wanted, faults: Faults) -> Roles:
    last = len(table.names) - 1
    if table.is_bare or list(table.names) == [names.UNNAMED]:
        return Roles(0 if last else None, [last])
    columns = Columns(table, faults)
    id = columns.take_named(layout.id_column)
    chosen = columns.take_named(wanted.column, f"Check {option('column')}.")
    faults.refuse_if_any()
    if chosen is not None:
        return Roles(columns.take_id(0) if id is None else id, [chosen])
    by_name = _score_columns(columns, layout) or _class_columns(columns, layout)
    # The host's own columns, and the number of a repeat, are not values.
    known = [*layout.fields, (layout.only or "").partition("=")[0], "usage", "split"]
    aside = columns.matching(
        lambda it: names.is_among(it, known) or (layout.scores and _REPEAT.fullmatch(folded(it)))
    )
    aside = [at for at in aside if not names.is_declared(table.names[at], layout)]
    has_id = id is not None or any(names.may_be_id(table.names[at]) for at in {*columns.free} - {*aside})
    columns.take(*(aside if has_id or not layout.scores else ()))
    if id is None:
        stored = columns.take_named(layout.target_column)
        id = columns.take_id(int(not by_name and stored is None))
        columns.free = sorted([*columns.free, *([] if stored is None else [stored])])
    if id is not None and table.names[id] != "index":
        columns.take(*columns.matching("index".__eq__))
    if not (by_name or columns.free) and len(aside) == 1 and layout.scores:
        columns.free = aside
    if by_name and (not columns.free or (not layout.scores and "class" not in wanted.forms)):
        return Roles(id, by_name)
    if not by_name and len(columns.free) == 1:
        return Roles(id, columns.free)
    doubt = _unclear([table.names[at] for at in sorted([*by_name, *columns.free])], layout, wanted)
    if by_name and layout.scores:
        return Roles(id, by_name, doubt if len(by_name) == 1 else None)
    # The solution's name may hold the true labels, so only a name for predictions wins over others.
    is_ours = (lambda name: folded(name) == "score") if layout.scores else names.is_prediction
    found = columns.take_only(is_ours)
    if found is None or names.is_declared(table.names[found], layout):
        raise faults.refusal(doubt)
    return Roles(id, [found], doubt)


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
        return columns.take(*(found[name][0] for name in classes))
    # pandas numbers an array's columns. They are in the declared order, or scikit-learn's, which is sorted.
    numbered = columns.matching(str.isdecimal)
    if [columns.names[at] for at in numbered] != list(map(str, range(len(classes)))):
        return []
    if list(classes) != sorted(
        classes, key=float if all(is_number(it) and "," not in it for it in classes) else str
    ):
        raise columns.faults.refusal(
            "Its columns are numbered, and the classes are not in sorted order, so two orders could be meant. "
            f"Name one column for each class: {examples(classes, most=10)}."
        )
    return columns.take(*numbered)


def _unclear(candidates: Sequence[str], layout: Layout, wanted: Wanted) -> str:
    noun = "scores" if layout.scores else "predictions"
    if not candidates:
        header = f"{layout.id_column or 'id'},{layout.value_column}"
        return f"It has no column of {noun}. Give it a header such as {quoted(header)}."
    mend = f"Keep only the ids and the one to score, or name it with {option('column')}."
    if layout.classes and {"probabilities", "ranking"} & {*wanted.forms}:
        mend += f" Or give one column for each class: {examples(layout.classes, most=10)}."
    return f"The {noun} could be any of the columns {examples(candidates, most=12)}. {mend}"
