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
    is_settled: bool = False
    unused_weight: int | None = None

    @property
    def columns(self) -> list[int]:
        return sorted({self.id, self.target, self.only, *self.fields.values(), *self.splits} - {None})  # type: ignore[type-var, arg-type]


def solution_roles(
    table: Table, layout: Layout, faults: Faults, *, is_new: bool, has_no_weights: bool
) -> SolutionRoles:
    """Rows that are not the first of a holdout may lack the column by which those were chosen."""
    has_labels, only = (
        layout.expects != "score",
        "" if layout.only == "all" else (layout.only or "").partition("=")[0],
    )
    if table.is_bare:
        if named := layout.fields or (is_new and only and [only]):
            raise faults.refusal(
                f"It has no columns, so none is {quoted(named[0])}. Pass a value for each row."
            )
        last = len(table.names) - 1
        return SolutionRoles(0 if last or not has_labels else None, last if has_labels else None)
    columns, by_name = Columns(table, faults), Columns(table, faults)
    id = columns.take_named(layout.id_column, f"Check {option('id_column')}.")
    target = (
        columns.take_named(layout.target_column, f"Check {option('target_column')}.") if has_labels else None
    )
    mend = (
        "Check its name." if is_new else "The holdout's rows were read with it. Add it, or pass its values."
    )
    found = {name: by_name.take_named(name, mend) for name in layout.fields}
    chosen = Columns(table, faults).take_named(only, f"Check {option('only')}." if is_new else None)
    faults.refuse_if_any()
    fields = {name: at for name, at in found.items() if at is not None}
    # The names of slices are public, so they are never made from ids or labels.
    barred = [
        layout.id_column or "id",
        "usage",
        *([layout.target_column] if layout.target_column else names.LABELS * has_labels),
    ]
    if secret := [name for name in layout.slice_columns if names.is_among(name, barred)]:
        raise faults.refusal(
            f"The column {quoted(secret[0])} holds the ids, the labels or the split, so it cannot make slices. If it "
            f"does not, name the columns that do with {option('id_column')} and {option('target_column')}."
        )
    id = columns.take_named("id") if id is None else id
    columns.take(
        *fields.values(),
        *([] if chosen is None else [chosen]),
        *columns.matching(lambda it: folded(it) == "usage"),
    )
    wanted = int(has_labels and target is None)
    aside = columns.matching(
        lambda it: folded(it) == "split" or (_WEIGHT.fullmatch(folded(it)) and not has_no_weights)
    )
    # With no other column left, one of those is the labels.
    columns.take(
        *(aside if len(columns.free) - len(aside) >= wanted + (id is None and not has_labels) else ())
    )
    if id is None and wanted and columns.may_be_reversed:
        raise faults.refusal(f"Either of its columns could hold the ids. Name it with {option('id_column')}.")
    if id is None:
        # A column that is spare only because others have roles is likelier a feature, unless it comes first.
        is_first = not any(at < min(columns.free, default=0) for at in fields.values())
        id = columns.take_id(
            wanted,
            may_be_spare=is_first
            and (not fields or not names.may_be_value(table.names[min(columns.free, default=0)])),
        )
    if wanted and (target := columns.take_only()) is None and len(columns.matching(names.may_be_value)) == 1:
        target = columns.take_only(lambda name: folded(name) in ("label", "labels", "target"))
    if wanted and target is None and not columns.free:
        raise faults.refusal("It has no column of labels. Give it a header such as 'id,label'.")
    if (target if has_labels else id) is None and (is_new or has_labels or layout.id_column or not fields):
        what, name = ("labels", "target_column") if has_labels else ("ids", "id_column")
        raise faults.refusal(
            f"It is not clear which column holds the {what}. {columns.listed}Name it with {option(name)}."
        )
    others = [at for at in range(len(table.names)) if at not in (id, target)]
    weight = next(
        (at for at in others if _WEIGHT.fullmatch(folded(table.names[at])) and at not in fields.values()),
        None,
    )
    if weight is not None and not (layout.weighted or has_no_weights):
        name = table.names[weight]
        raise faults.refusal(
            f"It has a column {quoted(name)}. Weigh the rows by it with {option('weights', repr(name))}, or say that "
            f"it holds no weights with {option('weights', 'False')}."
            if is_new
            else f"It has a column {quoted(name)}, and the holdout's rows have no weights. Take that column out."
        )
    splits = [at for at in others if may_be_split(table.names[at])]
    is_settled = layout.only == "all" or chosen is not None
    return SolutionRoles(id, target, fields, splits, chosen, is_settled, None if layout.weighted else weight)
