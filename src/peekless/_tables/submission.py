"""Reads predictions or per-item scores, and puts them in the holdout's row order.

Nothing here sees a label or knows which rows are scored, so no message can depend on either.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from peekless._shared.text import counted, quoted
from peekless._tables.columns import names
from peekless._tables.columns.cells import Cells, distinct
from peekless._tables.columns.classes import canonical
from peekless._tables.columns.matching import inverse, match
from peekless._tables.columns.predictions import Predictions
from peekless._tables.columns.scores import MAX_REPEATS, by_score, read_scores
from peekless._tables.columns.submission_roles import Roles, constant_columns, submission_roles
from peekless._tables.faults import Faults
from peekless._tables.formats.files import ColumnRead, Upload
from peekless._tables.ids import Ids
from peekless._tables.layout import Layout, Wanted
from peekless._tables.sources import subject, with_table
from peekless._tables.table import Table
from peekless._tables.values import Integers, Values

_COUNTED_ROWS = (
    "Its ids only count its rows, as pandas' default index does, and are not those that were asked for. Give "
    "each score under its item's id, as in pd.Series(scores, index=ids), or give a list in the order of the ids."
)


def read_predictions(
    source: object, ids: Ids, layout: Layout, rows: Integers | None = None, wanted: Wanted | None = None
) -> Values:
    """A value for each of `rows`, in that order, or else for every row. Other rows may be there or not.

    A plain list or array is taken in order, and anything else is joined on id.
    """
    wanted, faults = _in_full(wanted or Wanted(), layout), Faults(subject(source, "The submission"))
    is_plain = type(source) is np.ndarray and source.shape == (len(ids),) and source.dtype.kind in "biuf"
    if is_plain and rows is None and not layout.scores:
        # A search submits such arrays thousands of times, and there is no table to make sense of.
        values = Predictions(Ids.positions(len(ids)), layout, wanted.forms, faults).read(
            [np.asarray(source)], ""
        )
        faults.refuse_if_any()
        return values
    values, column = with_table(
        partial(_read, faults, ids, layout, rows, wanted), source, layout, "predictions", ids
    )
    if column and isinstance(source, Upload) and source.on_column:
        is_usual = names.is_declared(column, layout) or names.may_be_value(column) or bool(wanted.column)
        source.on_column(
            ColumnRead(column, layout.value_column, is_usual or bool(names.class_named(column, layout)))
        )
    return values


def _in_full(wanted: Wanted, layout: Layout) -> Wanted:
    return replace(
        wanted, forms=wanted.forms or (layout.expects,), scores=wanted.scores or layout.score_names[:1]
    )


def _read(
    faults: Faults, ids: Ids, layout: Layout, rows: Integers | None, wanted: Wanted, read: Callable[[], Table]
) -> tuple[Values, str | None]:
    """The values, and the name of their column if they have just one."""
    table, count = read(), len(ids if rows is None else rows)
    roles = submission_roles(table, layout, wanted, faults)
    _refuse_far_too_many(table.rows, ids, layout, faults)
    constant, with_ids = constant_columns(table, roles, layout), [] if roles.id is None else [roles.id]
    columns = list(table.read([*roles.values, *with_ids, *constant]))
    for at in reversed(constant):
        if len(distinct(columns.pop()).compact().texts) > 1:
            raise faults.refusal(
                f"Its column {quoted(table.names[at])} has several values, so its rows may be of several systems or "
                "metrics. Keep the rows of one, or else take that column out."
                if not names.is_unnamed(table.names[at])
                else f"Its column {at + table.names_are_a_row} has values and no name. Name it, or take it out."
            )
    # A long file's text is let go before the join takes its memory.
    table = replace(table, read=lambda _: ())
    if not len(columns[0]):
        raise faults.refusal(f"It has no rows. Give one for each of the {counted(count, 'item')}.")
    _refuse_far_too_many(len(columns[0]), ids, layout, faults)
    if roles.doubt and _may_be_a_bystander(columns[0], layout, wanted):
        raise faults.refusal(roles.doubt)
    given = None if roles.id is None else Ids.read(columns.pop())
    given, places = _placed(given, len(columns[0]), table, roles, ids, layout, rows, faults)
    if places.min() < 0:
        kept = np.flatnonzero(places >= 0)
        if not len(kept):
            raise faults.refusal("It has none of the items that were asked for.")
        if rows is not None or layout.scores:
            given, places, columns = given.take(kept), places[kept], [column[kept] for column in columns]
    named = [table.names[at] for at in roles.values]
    # The values are checked in the submission's own order, since a message shows the first few at fault.
    if layout.scores:
        given_scores = dict(zip([names.UNNAMED] if wanted.column else named, columns, strict=True))
        scores = by_score(given_scores, layout, wanted.scores, faults, has_ids=roles.id is not None)
        values: Values = read_scores(scores, places, count, given, layout, table.separator, faults)
    else:
        reader = Predictions(given, layout, wanted.forms, faults, table.separator, table.encoding)
        values = reader.read(columns, named[0])
        faults.refuse_if_any()
        values = values if given.are_positions else values[inverse(places, count)]
    return values, named[0] if len(named) == 1 and not table.is_bare else None


def _refuse_far_too_many(rows: int, ids: Ids, layout: Layout, faults: Faults) -> None:
    """A few rows too many are read, so that the message can name them."""
    if rows > (most := (MAX_REPEATS // 10 if layout.scores else 2) * len(ids) + 50_000):
        raise faults.refusal(
            f"It is past the limit of {most:,} rows, as the holdout has {counted(len(ids), 'item')}. Give one row "
            "for each item, and check that the file is for this holdout."
        )


def _may_be_a_bystander(cells: Cells, layout: Layout, wanted: Wanted) -> bool:
    """Whether a column beside others may be the sample's constant, or classes beside their probabilities."""
    if isinstance(cells, np.ndarray) and (cells.ndim > 1 or isinstance(cells[0], list | tuple | np.ndarray)):
        return False
    is_wanted_whole = not {"probabilities", "ranking"} & {*wanted.forms}
    for part in (cells[:1000], cells):
        texts = set(distinct(part).respelled(canonical).compact().texts)
        if len(texts) > 1 and (is_wanted_whole or any("." in text or "," in text for text in texts)):
            return False
    return not layout.scores or texts <= {"0", "", canonical(str(layout.scores[0].score_range[0]))}


def _placed(
    given: Ids | None,
    size: int,
    table: Table,
    roles: Roles,
    ids: Ids,
    layout: Layout,
    rows: Integers | None,
    faults: Faults,
) -> tuple[Ids, Integers]:
    """What a message calls each of the submission's rows, and its place among those that are wanted."""
    count, is_file = len(ids if rows is None else rows), table.encoding is not None
    is_index = roles.id is not None and not table.names[roles.id] and (table.names_are_a_row or not is_file)
    first = None if given is None or given.numbers is None else _counts_from(given.numbers)
    # R numbers a file's rows from 1, in a column with no name.
    if given is None or (is_index and is_file and ids.are_positions and (first, size) == (1, len(ids))):
        if is_file and not ids.are_positions:
            header = f"{layout.id_column or 'id'},{layout.value_column}"
            raise faults.refusal(
                "It has no column of ids, and a file's rows are joined on id, never on position. Start it with a "
                f"header such as {quoted(header)}, with commas, semicolons or tabs between the cells."
            )
        if size != count:
            header = f" If the first is a header, call it {quoted(layout.value_column)}." * (
                is_file and size == count + 1
            )
            raise faults.refusal(
                f"It has {counted(size, 'value')}, and the holdout has {counted(count, 'item')}"
                f"{'' if rows is None else ' to score'}. Give one value for each item, in order.{header}"
            )
        return Ids.positions(size), np.arange(size)
    may_lack = layout.absent_is_worst and bool(layout.scores)
    places = match(
        given,
        ids,
        faults,
        rows=rows,
        may_lack=may_lack,
        may_repeat=bool(layout.scores),
        encoding=table.encoding,
    )
    if (
        may_lack
        and is_index
        and rows is not None
        and first is not None
        and size <= count
        and places.min() < 0
    ):
        faults.add(_COUNTED_ROWS)
    return given, places


def _counts_from(numbers: Integers) -> int | None:
    """0 or 1, if the numbers count up from there."""
    first = int(numbers[0])
    return first if first in (0, 1) and np.array_equal(numbers, np.arange(len(numbers)) + first) else None
