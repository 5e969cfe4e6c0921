"""Checks a solution's ids, and that the row which was taken for its header is one."""

import re

import numpy as np

from peekless._shared.spelling import option
from peekless._shared.text import quoted
from peekless._tables.columns import names
from peekless._tables.columns.cells import Cells, distinct
from peekless._tables.columns.classes import is_number
from peekless._tables.columns.header import MAX_TITLE_ROWS, has_digit, no_header
from peekless._tables.faults import Faults
from peekless._tables.ids import Ids
from peekless._tables.layout import Layout

_TOTAL = re.compile(r"(?i)((grand )?totals?|(sum|mean|average|overall)):?")


def check_header(
    ids: Ids, name: str | None, target: str | None, labels: "Cells | None", faults: Faults
) -> None:
    """For a file whose columns the host did not name. Their names are public, so a row of data must not become them."""
    if not (name or target) or names.may_be_id(name or ""):
        return
    is_above_ids = (
        name and not has_digit(name) and (ids.numbers is not None or ids.column.str.contains("[0-9]").all())
    )
    is_label = labels is not None and (
        is_number(target or "") or names.is_among(target, distinct(labels).texts)
    )
    if is_label or not (is_above_ids or names.is_among(target, names.LABELS)):
        raise no_header(faults.subject, Layout("class"), "items" if labels is None else "labels")


def check_ids(ids: Ids, name: str | None, faults: Faults, *, may_be_labels: bool) -> None:
    """A column that was taken for the ids only by its place `may_be_labels`, and is not quoted."""
    ids.check(repeats := Faults("") if may_be_labels else faults)
    if may_be_labels and repeats:
        raise faults.refusal(
            "The column that was taken for the ids has repeated or empty cells. Give each row an id of its own, and "
            f"name that column with {option('id_column')}."
        )
    if not name or ids.numbers is not None:
        return
    top, (above, last) = (
        ids.texts(range(min(len(ids), MAX_TITLE_ROWS))),
        ids.texts([max(len(ids) - 2, 0), len(ids) - 1]),
    )
    if (ids.column == name).any() or (
        has_digit(last) and any(names.is_id(it) and not has_digit(it) for it in top)
    ):
        faults.add("Its header comes again among the rows, as when files are joined. Keep only the first.")
    if (total := _TOTAL.fullmatch(last)) and (has_digit(above) or not total[3]):
        faults.add("Its last row is a total and not an item. Take that row out.")


def check_spare(ids: Ids, name: str, cells: Cells, faults: Faults) -> None:
    """A submission by a column that holds the rows' numbers in another order would be joined to the wrong rows."""
    is_plain = not isinstance(cells, np.ndarray) or (cells.ndim == 1 and cells.dtype.kind in "iuf")
    theirs, ours = Ids.read(cells).numbers if is_plain else None, ids.numbers
    if (
        theirs is not None
        and ours is not None
        and (theirs != ours).any()
        and np.array_equal(np.sort(theirs), np.sort(ours))
    ):
        faults.add(
            f"The column {quoted(name)} may hold the ids. Name it with {option('id_column')}, or take it out."
        )
