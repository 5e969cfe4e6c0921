"""Reads predictions or per-item scores, and puts them in the holdout's row order.

Nothing here sees a label or knows which rows are scored, so no message can depend on either.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from peekless._shared.text import counted, quoted
from peekless._tables.columns import names
from peekless._tables.columns.cells import Cells, distinct
from peekless._tables.columns.classes import canonical
from peekless._tables.columns.matching import inverse, match
from peekless._tables.columns.predictions import read_columns
from peekless._tables.columns.reading import Reading
from peekless._tables.columns.scores import MAX_REPEATS, by_score, read_scores
from peekless._tables.columns.submission_roles import check_other_columns, submission_roles
from peekless._tables.faults import Faults
from peekless._tables.formats.files import ColumnRead, Upload
from peekless._tables.ids import Ids
from peekless._tables.layout import Layout, Wanted
from peekless._tables.sources import subject, with_table
from peekless._tables.table import Table
from peekless._tables.values import Integers, Values

_COUNTED_ROWS = (
    "Its ids may only count its rows, as an index with no name can, and its order gives the items other values. To "
    "join it on id, name the ids 'id', as in .rename_axis('id'). To take it in order, pass a list or .to_numpy()."
)


def read_predictions(
    source: object, ids: Ids, layout: Layout, rows: Integers | None = None, wanted: Wanted | None = None
) -> Values:
    """A value for each of `rows`, in that order, or else for every row. Other rows may be there or not.

    A plain list or array is taken in order, and anything else is joined on id.
    """
    wanted, faults = wanted or Wanted(), Faults(subject(source, "The submission"))
    wanted = replace(
        wanted, forms=wanted.forms or (layout.expects,), scores=wanted.scores or layout.score_names[:1]
    )
    is_plain = type(source) is np.ndarray and source.shape == (len(ids),) and source.dtype.kind in "biuf"
    if is_plain and rows is None and not layout.scores:
        # A search submits such arrays thousands of times, and there is no table to make sense of.
        return read_columns(
            [np.asarray(source)], "", wanted, Reading(Ids.positions(len(ids)), layout, faults)
        )
    values, column = with_table(
        _Submission(ids, layout, rows, wanted, faults).read, source, layout, "predictions", ids
    )
    if column and isinstance(source, Upload) and source.on_column:
        is_usual = wanted.column or names.is_declared(column, layout) or names.may_be_value(column)
        source.on_column(
            ColumnRead(column, layout.value_column, bool(is_usual or names.class_named(column, layout)))
        )
    return values


@dataclass(frozen=True, repr=False)
class _Submission:
    ids: Ids
    layout: Layout
    rows: Integers | None
    wanted: Wanted
    faults: Faults

    @property
    def count(self) -> int:
        return len(self.ids if self.rows is None else self.rows)

    def read(self, read_table: Callable[[], Table]) -> tuple[Values, str | None]:
        """The values, and the name of their column if they have just one."""
        table, layout, faults = read_table(), self.layout, self.faults
        roles = submission_roles(table, layout, self.wanted, faults)
        self._refuse_far_too_many(table.rows)
        check_other_columns(table, roles, layout, faults)
        columns = list(table.read([*roles.values, *([] if roles.id is None else [roles.id])]))
        # A long file's text is let go before the join takes its memory.
        table = replace(table, read=lambda _: ())
        if not len(columns[0]):
            raise faults.refusal(f"It has no rows. Give one for each of the {counted(self.count, 'item')}.")
        self._refuse_far_too_many(len(columns[0]))
        if roles.doubt and self._may_be_a_bystander(columns[0]):
            raise faults.refusal(roles.doubt)
        if roles.id is None:
            given, places = self._in_order(len(columns[0]), table)
        else:
            given, places = self._joined(Ids.read(columns.pop()), table, roles.id)
        if places.min() < 0:
            kept = np.flatnonzero(places >= 0)
            if not len(kept):
                raise faults.refusal("It has none of the items that were asked for.")
            if self.rows is not None or layout.scores:
                given, places, columns = given.take(kept), places[kept], [column[kept] for column in columns]
        named = [table.names[at] for at in roles.values]
        # The values are checked in the submission's own order, since a message shows the first few at fault.
        reading = Reading(given, layout, faults, table.separator, table.encoding)
        if layout.scores:
            by_name = dict(zip([names.UNNAMED] if self.wanted.column else named, columns, strict=True))
            values: Values = read_scores(
                by_score(by_name, self.wanted.scores, reading), places, self.count, reading
            )
        else:
            values = read_columns(columns, named[0], self.wanted, reading)
            values = values if given.are_positions else values[inverse(places, self.count)]
        return values, named[0] if len(named) == 1 and not table.is_bare else None

    def _refuse_far_too_many(self, rows: int) -> None:
        """A few rows too many are read, so that the message can name them."""
        if rows > (most := (MAX_REPEATS // 10 if self.layout.scores else 2) * len(self.ids) + 50_000):
            raise self.faults.refusal(
                f"It is past the limit of {most:,} rows, as the holdout has {counted(len(self.ids), 'item')}. Give one "
                "row for each item, and check that the file is for this holdout."
            )

    def _may_be_a_bystander(self, cells: Cells) -> bool:
        """Whether a column beside others may be the sample's constant, or classes beside their probabilities."""
        if isinstance(cells[0], list | tuple | np.ndarray):
            return False
        is_wanted_whole, scores = not {"probabilities", "ranking"} & {*self.wanted.forms}, self.layout.scores
        for part in (cells[:1000], cells):
            texts = set(distinct(part).respelled(canonical).compact().texts)
            if len(texts) > 1 and (is_wanted_whole or any("." in text or "," in text for text in texts)):
                return False
        return not scores or texts <= {"0", "", canonical(str(scores[0].score_range[0]))}

    def _in_order(self, size: int, table: Table) -> tuple[Ids, Integers]:
        """What a message calls each of the submission's rows, and its place among those that are wanted."""
        is_file, column = table.encoding is not None, self.layout.value_column
        if is_file and not self.ids.are_positions:
            header = f"{self.layout.id_column or 'id'},{column}"
            raise self.faults.refusal(
                "It has no column of ids, and a file's rows are joined on id, never on position. Start it with a "
                f"header such as {quoted(header)}, with commas, semicolons or tabs between the cells."
            )
        if size != self.count:
            header = f" If the first is a header, call it {quoted(column)}."
            raise self.faults.refusal(
                f"It has {counted(size, 'value')}, and the holdout has {counted(self.count, 'item')}"
                f"{'' if self.rows is None else ' to score'}. Give one value for each item, in order."
                f"{header * (is_file and size == self.count + 1)}"
            )
        return Ids.positions(size), np.arange(size)

    def _joined(self, given: Ids, table: Table, at: int) -> tuple[Ids, Integers]:
        """As `_in_order`, for the ids in a column. An index is refused where its order could be meant instead."""
        ids, rows, size, first = self.ids, self.rows, len(given), given.counts_from
        is_index = table.is_index(at) and not names.is_declared(table.names[at], self.layout)
        # R numbers a file's rows from 1, in a column with no name.
        if table.names_are_a_row and is_index and ids.are_positions and (first, size) == (1, len(ids)):
            return self._in_order(size, table)
        has_scores = bool(self.layout.scores)
        may_lack = has_scores and self.layout.absent_is_worst
        places = match(
            given,
            ids,
            self.faults,
            rows=rows,
            may_lack=may_lack,
            may_repeat=has_scores,
            encoding=table.encoding,
        )
        if rows is not None and size <= len(rows):
            is_by_keys = table.encoding is None and not table.names[at]
            is_in_doubt = first is not None and (is_index or (is_by_keys and places.min() < 0))
        elif first is None:
            is_in_doubt = is_index and ids.are_positions and rows is None and size == len(ids)
        else:
            # This tells only whether the holdout's ids count its rows too, and nothing more of their order.
            is_in_doubt = is_index and ids.counts_from != first
        if (
            is_in_doubt
            and not self.faults
            and not np.array_equal(places, np.arange(size if rows is not None else len(ids)))
        ):
            self.faults.add(_COUNTED_ROWS)
        return given, places
