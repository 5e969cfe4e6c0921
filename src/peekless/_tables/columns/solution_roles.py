"""Decides which of a solution's columns hold the ids, the labels and the rest, or refuses it with the option."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from peekless._shared.spelling import option
from peekless._shared.text import quoted
from peekless._tables.columns import names
from peekless._tables.columns.classes import folded
from peekless._tables.columns.parts import may_be_split
from peekless._tables.columns.roles import Columns
from peekless._tables.faults import Faults
from peekless._tables.layout import Layout
from peekless._tables.table import Table

_WEIGHT = re.compile(r"((sample|row|instance|case|example|item)[ _]?)?(weights?|wgt)")


@dataclass(frozen=True)
class SolutionRoles:
    id: int | None
    target: int | None
    # The columns of groups, weights, slices and inputs, by the names that the schema has for them.
    fields: Mapping[str, int] = field(default_factory=dict)
    # The columns that may part the rows, and the one by which the host has chosen among them.
    splits: Sequence[int] = ()
    only: int | None = None
    # A column called `weight` that is not used, and a first column that is not used.
    weight: int | None = None
    spare: int | None = None

    @property
    def columns(self) -> list[int]:
        every = (self.id, self.target, self.only, self.spare, *self.fields.values(), *self.splits)
        return sorted({at for at in every if at is not None})


def solution_roles(table: Table, layout: Layout, faults: Faults, *, is_new: bool) -> SolutionRoles:
    """Rows that join a holdout may lack the column by which its first rows were chosen."""
    has_labels, last = layout.expects != "score", len(table.names) - 1
    only = layout.only_column
    if table.is_bare:
        for name in (*layout.fields, *[only] * bool(only and is_new)):
            raise faults.refusal(f"It has no columns, so none is {quoted(name)}. Pass a value for each row.")
        return SolutionRoles(0 if last or not has_labels else None, last if has_labels else None)
    _refuse_secret_slices(layout, faults)
    columns = Columns(table, faults)
    mend = "Check {}." if is_new else "The holdout's rows were read with it. Give it that name."
    id = columns.take_named(layout.id_column or "id", layout.id_column and mend.format(option("id_column")))
    target = columns.take_named(
        layout.target_column if has_labels else None, mend.format(option("target_column"))
    )
    mend = (
        "Check its name." if is_new else "The holdout's rows were read with it. Add it, or pass its values."
    )
    fields = {name: at for name in layout.fields if (at := columns.take_named(name, mend)) is not None}
    chosen = columns.take_named(only, f"Check {option('only')}." if is_new else None)
    wanted = int(has_labels and target is None)
    columns.take_named("usage")
    aside = columns.matching(lambda name: names.is_note(name) or _WEIGHT.fullmatch(folded(name)))
    # Where they would leave too few columns, one of those may be the labels.
    is_enough = len(columns.free) - len(aside) >= wanted + (id is None)
    columns.take(*(aside if is_enough or not wanted or columns.matching(names.may_be_value) else ()))
    if id is None:
        id = _id_by_place(columns, wanted, has_fields=bool(fields))
    if wanted:
        target = _labels_by_place(columns)
    elif id is None and not (has_labels or table.has_features or (fields and not is_new)):
        raise faults.refusal(
            f"It is not clear which column holds the ids. {columns.listed}Name it with {option('id_column')}."
        )
    others = {at: name for at, name in enumerate(table.names) if at not in (id, target)}
    weights = [
        at for at, name in others.items() if _WEIGHT.fullmatch(folded(name)) and at not in fields.values()
    ]
    is_numbered = id is None or names.is_unnamed(table.names[id])
    return SolutionRoles(
        id,
        target,
        fields,
        [at for at, name in others.items() if may_be_split(name)],
        chosen,
        weights[0] if weights and not layout.weighted else None,
        columns.free[0] if is_numbered and columns.free and not table.has_features else None,
    )


def _id_by_place(columns: Columns, labels: int, *, has_fields: bool) -> int | None:
    left = [columns.names[at] for at in columns.free]
    is_unknown = [not (names.may_be_id(name) or names.may_be_value(name)) for name in left]
    if labels and len(left) == 2 and is_unknown[0] and names.is_id(left[1]):
        raise columns.faults.refusal(f"Either column could hold the ids. Name it with {option('id_column')}.")
    # A column that is spare only because others have roles is likelier a feature, unless it comes first.
    first = next((name for name in columns.names if not names.is_unnamed(name)), "")
    return columns.take_id(
        values=labels, may_be_spare=not has_fields or (first in left and not names.may_be_value(first))
    )


def _labels_by_place(columns: Columns) -> int:
    """The one column left, or the one called `label` if no other is named like values."""
    if not columns.free:
        raise columns.faults.refusal("It has no column of labels. Give it a header such as 'id,label'.")
    found = columns.take_only()
    if found is None and len(columns.matching(names.may_be_value)) == 1:
        found = columns.take_only(lambda name: folded(name) in ("label", "labels", "target"))
    if found is None:
        mend = f"{columns.listed}Name it with {option('target_column')}."
        raise columns.faults.refusal(f"It is not clear which column holds the labels. {mend}")
    return found


def _refuse_secret_slices(layout: Layout, faults: Faults) -> None:
    """The names of slices are public, so they are never made from ids, labels or the split."""
    labels = [layout.target_column] if layout.target_column or layout.expects == "score" else names.LABELS
    for name in layout.slice_columns:
        if names.is_among(name, [layout.id_column or "id", "usage", *labels]):
            raise faults.refusal(
                f"The column {quoted(name)} holds the ids, the labels or the split, so it cannot make slices. If it "
                f"does not, name the columns that do with {option('id_column')} and {option('target_column')}."
            )
