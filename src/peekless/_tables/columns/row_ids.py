"""Checks a solution's ids, and that the row which was taken for its header is one."""

import re
from collections.abc import Mapping

import numpy as np

from peekless._shared.spelling import option
from peekless._shared.text import quoted
from peekless._tables.columns import names
from peekless._tables.columns.cells import Cells, distinct
from peekless._tables.columns.classes import is_number
from peekless._tables.columns.header import MAX_TITLE_ROWS, has_digit, no_header
from peekless._tables.columns.solution_roles import SolutionRoles
from peekless._tables.faults import Faults
from peekless._tables.ids import Ids
from peekless._tables.layout import Layout
from peekless._tables.table import Table

_TOTAL = re.compile(r"(?i)((grand )?totals?|(sum|mean|average|overall)):?")


def checked_ids(
    ids: Ids, table: Table, roles: SolutionRoles, cells: Mapping[int, Cells], layout: Layout, faults: Faults
) -> Ids:
    """The ids by which a message may say where a fault is. One column may be labels, though it was taken for ids."""
    name, has_labels = table.title(roles.id), roles.target is not None
    is_under_an_index = roles.id is not None and name is None
    if table.names_are_a_row and not (layout.id_column or layout.target_column or is_under_an_index):
        _check_header(
            ids,
            name,
            table.title(roles.target),
            None if roles.target is None else cells[roles.target],
            faults,
        )
    is_sure = name is None or names.may_be_id(name) or (layout.id_column and not names.may_be_value(name))
    may_be_labels = has_labels and not is_sure
    ids.check(repeats := Faults("") if may_be_labels else faults)
    if may_be_labels and repeats:
        raise faults.refusal(
            "The column that was taken for the ids has repeated or empty cells. Give each row an id of its own, and "
            f"name that column with {option('id_column')}."
        )
    if name and ids.numbers is None:
        _check_ends(ids, name, faults)
    if roles.spare is not None and not faults and _is_reordered(ids, cells[roles.spare]):
        spare = quoted(table.names[roles.spare])
        faults.add(
            f"The column {spare} may hold the ids. Name it with {option('id_column')}, or take it out."
        )
    return Ids.positions(len(ids)) if may_be_labels else ids


def _check_header(
    ids: Ids, name: str | None, target: str | None, labels: "Cells | None", faults: Faults
) -> None:
    """For a file whose columns the host did not name. Their names are public, so a row of data must not become them."""
    if not (name or target) or names.may_be_id(name or ""):
        return
    have_digits = ids.numbers is not None or ids.column.str.contains("[0-9]").all()
    is_above_ids = name and not has_digit(name) and have_digits
    is_label = labels is not None and (
        is_number(target or "") or names.is_among(target, distinct(labels).texts)
    )
    if is_label or not (is_above_ids or names.is_among(target, names.LABELS)):
        raise no_header(faults.subject, Layout("class"), "items" if labels is None else "labels")


def _check_ends(ids: Ids, name: str, faults: Faults) -> None:
    top = ids.texts(range(min(len(ids), MAX_TITLE_ROWS)))
    above, last = ids.texts([max(len(ids) - 2, 0), len(ids) - 1])
    has_title = has_digit(last) and any(names.is_id(it) and not has_digit(it) for it in top)
    if has_title or (ids.column == name).any():
        faults.add("Its header comes again among the rows, as when files are joined. Keep only the first.")
    if (total := _TOTAL.fullmatch(last)) and (has_digit(above) or not total[3]):
        faults.add("Its last row is a total and not an item. Take that row out.")


def _is_reordered(ids: Ids, cells: Cells) -> bool:
    """A submission by a column that holds the rows' numbers in another order would be joined to the wrong rows."""
    is_plain = not isinstance(cells, np.ndarray) or (cells.ndim == 1 and cells.dtype.kind in "iuf")
    theirs, ours = Ids.read(cells).numbers if is_plain else None, ids.numbers
    if theirs is None or ours is None:
        return False
    return bool((theirs != ours).any()) and np.array_equal(np.sort(theirs), np.sort(ours))
