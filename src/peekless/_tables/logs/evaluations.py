"""Brings evaluation logs to the shape of a table."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from peekless._errors import InputError
from peekless._tables.columns.cells import as_cells
from peekless._tables.columns.names import UNNAMED
from peekless._tables.formats.files import File
from peekless._tables.ids import Ids
from peekless._tables.layout import Layout
from peekless._tables.logs.choice import mend
from peekless._tables.logs.fields import placed
from peekless._tables.logs.finding import Finder
from peekless._tables.logs.fingerprints import Question, check_unchanged
from peekless._tables.logs.items import check_declarations, settled
from peekless._tables.logs.scores import column_of
from peekless._tables.logs.settling import Piece, pieces_of
from peekless._tables.table import Table, table_of


def table_of_logs(
    source: File | Path, layout: Layout, ids: Ids | None, *, is_upload: bool, held: Ids | None = None
) -> Table | None:
    """The scores of the holdout's `ids`, with a row for each repeat. None for a file that is no log.

    With no `ids`, it is the log's items, which make a holdout or join those that one has `held`.
    """
    known = ids or held
    texts = frozenset(known.texts() if known else ())
    finder = Finder(layout.logs, texts, is_scored=ids is not None, is_local=not is_upload)
    if not (pieces := _pieces(finder, source, layout)):
        return None
    if ids is None:
        layout, columns = settled(pieces, layout, texts)
        listed = [it.task.prefix + item for it in pieces for item in it.items]
        marks = {id: mark for id, question in _questions(pieces).items() if (mark := question.fingerprint())}
        table = table_of([UNNAMED, *columns], [as_cells(column) for column in (listed, *columns.values())])
        return replace(table, fingerprints=marks, layout=layout)
    given, scores = _scores(pieces, layout, texts)
    # The questions may be secret too, and a stranger could use this refusal to test guesses at them.
    if ids.fingerprints and not is_upload:
        check_unchanged(_questions(pieces), ids.fingerprints, any_wording=bool(layout.logs.chosen("wording")))
    return table_of([UNNAMED, *layout.score_names], [as_cells(given), *scores])


def scores_in(folder: Path, layout: Layout) -> dict[str, list[Any]]:
    """A folder's columns of ids and scores, for a client to send in place of the folder."""
    ids, scores = _scores(_pieces(Finder(layout.logs, (), is_scored=True), folder, layout), layout, ())
    named = zip(layout.score_names, scores, strict=True)
    return {layout.id_column or "id": ids, **{name: column.tolist() for name, column in named}}


def _pieces(finder: Finder, source: File | Path, layout: Layout) -> list[Piece]:
    parts = finder.parts_of(source)
    with placed(str(source) if isinstance(source, Path) else source.name):
        return pieces_of(parts, layout, finder.held, is_scored=finder.is_scored) if parts else []


def _scores(pieces: Sequence[Piece], layout: Layout, held: Collection[str]) -> tuple[list[str], list[Any]]:
    (ids, _), *others = columns = [column_of(pieces, at, layout) for at in range(len(layout.scores))]
    if any(other != ids for other, _ in others):
        raise InputError("These metrics are of different items. Give each a holdout of its own.")
    check_declarations(pieces, layout, held)
    if held and ids[0].startswith("vars-") and not any(id in held for id in ids):
        raise InputError(
            "No test in this log has the variables of one of the holdout's. If a variable holds the prompt, make "
            f"the holdout with {mend('id', 'NAME')}, which names the variable that identifies a test."
        )
    return ids, [scores for _, scores in columns]


def _questions(pieces: Sequence[Piece]) -> dict[str, Question]:
    return {
        it.task.prefix + item: question
        for it in pieces
        for item, question in it.part.questions().items()
        if item in it.items
    }
