"""Brings evaluation logs to the shape of a table."""

from collections import Counter
from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from peekless._errors import InputError
from peekless._shared.text import quoted
from peekless._tables.columns.cells import as_cells
from peekless._tables.columns.names import UNNAMED
from peekless._tables.formats.files import File, open_file
from peekless._tables.ids import Ids
from peekless._tables.layout import Layout
from peekless._tables.logs import promptfoo
from peekless._tables.logs.choice import mend
from peekless._tables.logs.finding import Finder, placed
from peekless._tables.logs.fingerprints import Question, check_unchanged
from peekless._tables.logs.items import Piece, check_declarations, settled
from peekless._tables.logs.scores import Grades, metrics_of
from peekless._tables.logs.settling import Settler, of_one_system
from peekless._tables.table import Table, table_of


def table_of_logs(
    source: File | Path,
    layout: Layout,
    ids: Ids | None,
    opener: Callable[[str], File] = open_file,
    *,
    is_upload: bool,
    held: Ids | None = None,
) -> Table | None:
    """The scores of the holdout's `ids`, with a row for each repeat. None for a file that is no log.

    With no `ids`, it is the log's items, which make a holdout or join those that one has `held`.
    """
    known = ids or held
    texts = frozenset(known.texts() if known else ())
    finder = Finder(layout.logs, texts, ids is not None, opener)
    if not (pieces := _pieces(finder, source, layout, is_local=not is_upload)):
        return None
    if ids is None:
        return _items(pieces, layout, texts)
    columns = _scores(pieces, layout, texts)
    # The questions may be secret too, and a stranger could use this refusal to test guesses at them.
    if not is_upload:
        check_unchanged(_questions(pieces), ids.fingerprints, any_wording=bool(layout.logs.chosen("wording")))
    given, *scores = columns
    return table_of(
        [UNNAMED, *layout.score_names], [as_cells(given), *(np.array(it, dtype=float) for it in scores)]
    )


def scores_in(folder: Path, layout: Layout) -> dict[str, list[Any]]:
    """A folder's columns of ids and scores, for a client to send in place of the folder."""
    pieces = _pieces(Finder(layout.logs, (), is_scored=True), folder, layout, is_local=True)
    return dict(
        zip([layout.id_column or "id", *layout.score_names], _scores(pieces, layout, ()), strict=True)
    )


def _pieces(finder: Finder, source: File | Path, layout: Layout, *, is_local: bool) -> list[Piece]:
    if not (parts := finder.parts_of(source, is_local=is_local)):
        return []
    with placed(str(source) if isinstance(source, Path) else source.name):
        parts = of_one_system(parts, layout, is_scored=finder.is_scored)
        for part in parts if finder.is_scored else ():
            with placed(part.file):
                part.check()
        pieces = list(map(Piece, parts, Settler(parts, layout, finder.held, finder.is_scored).tasks()))
        uses = Counter(it.task.prefix + item for it in pieces for item in it.items)
        if repeated := next((id for id, count in uses.items() if count > 1), None):
            files = [it.part.file for it in pieces if repeated.removeprefix(it.task.prefix) in it.items]
            raise InputError(
                f"{quoted(files[0], 200)} and {quoted(files[-1], 200)} have ids in common, so they are of two "
                "runs. Take one of them out."
            )
    return pieces


def _items(pieces: Sequence[Piece], layout: Layout, held: Collection[str]) -> Table:
    layout, columns = settled(pieces, layout, held)
    if isinstance(first := pieces[0].part, promptfoo.Results) and not held:
        logs = replace(layout.logs, shared=first.shared, open=("prompt",) if first.is_open else ())
        layout = replace(layout, logs=logs)
    ids = [it.task.prefix + item for it in pieces for item in it.items]
    marks = {id: mark for id, question in _questions(pieces).items() if (mark := question.fingerprint())}
    table = table_of([UNNAMED, *columns], [as_cells(column) for column in (ids, *columns.values())])
    return replace(table, fingerprints=marks, layout=layout)


def _scores(pieces: Sequence[Piece], layout: Layout, held: Collection[str]) -> list[list[Any]]:
    """The column of ids, and one for each score."""
    ids: list[str] = []
    columns: list[list[float]] = [[] for _ in layout.scores]
    grades = [Grades(score, layout) for score in layout.scores]
    for piece in pieces:
        with placed(piece.part.file):
            pairs = zip(grades, metrics_of(piece.task, layout), strict=True)
            found = [each.of(piece.part, metric, piece.task.variant) for each, (_, metric) in pairs]
        if any(scores.keys() != found[0].keys() for scores in found):
            raise InputError("These metrics are of different items. Give each a holdout of its own.")
        ids += [piece.task.prefix + item for item, repeats in found[0].items() for _ in repeats]
        for column, scores in zip(columns, found, strict=True):
            column += [score for item in found[0] for score in scores[item]]
    for each in grades:
        each.refuse_outage()
    check_declarations(pieces, layout, held)
    if held and ids[0].startswith("vars-") and not any(id in held for id in ids):
        raise InputError(
            "No test in this log has the variables of one of the holdout's. If a variable holds the prompt, make "
            f"the holdout with {mend('id', 'NAME')}, which names the variable that identifies a test."
        )
    return [ids, *columns]


def _questions(pieces: Sequence[Piece]) -> dict[str, Question]:
    return {
        it.task.prefix + item: question
        for it in pieces
        for item, question in it.part.questions.items()
        if item in it.items
    }
