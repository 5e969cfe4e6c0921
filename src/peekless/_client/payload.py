"""Turns whatever `Holdout.submit` takes into one file to upload."""

import csv
import io
import os
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from peekless._competition.runs.run import read_file
from peekless._competition.views import About
from peekless._errors import InputError
from peekless._holdout.harness.evaluator import Evaluator
from peekless._holdout.harness.function import as_source
from peekless._holdout.harness.reading import Reader
from peekless._holdout.metrics import canonical_name, metric_named
from peekless._holdout.requests import UNNAMED, DevRequest
from peekless._tables.formats.files import Upload
from peekless._tables.formats.objects import read_object
from peekless._tables.layout import Layout, Wanted
from peekless._tables.logs.choice import with_choices
from peekless._tables.sending import as_parquet
from peekless._tables.solution import read_items
from peekless._tables.values import Categories, Values, repeats_of


def as_file(source: Any, terms: About, choose: tuple[str, ...], column: str | None) -> Upload:
    """A file goes as it is, and the server reads it."""
    layout, name = with_choices(terms.layout, choose), UNNAMED
    if isinstance(as_source(source), Evaluator):
        raise InputError(
            "A function or a harness cannot be run for a server, which keeps secret which rows it scores. Send "
            "predictions for all ids, or send a candidate to the host's own harness with `peekless run`. Nothing "
            "was spent."
        )
    if isinstance(source, Upload):
        return source
    if isinstance(source, str | os.PathLike):
        path = Path(source)
        if layout.expects != "score" or not os.path.isdir(path):  # noqa: PTH112
            return read_file(path, terms.rules.max_upload_bytes)
        from peekless._tables.logs.evaluations import scores_in

        source, name = scores_in(path, layout), path.name
    content, has_ids = as_parquet(source, layout, column)
    if not (has_ids or terms.takes_rows_in_order):
        raise InputError(
            "These predictions have no ids, and the order of a server's rows is secret. Pass a dict or a Series by "
            "id, or a frame with a column of ids."
        )
    return Upload(name, content)


def for_dev_rows(
    request: DevRequest, terms: About, dev_ids: Callable[[], Sequence[int | str]], sample: Callable[[], bytes]
) -> DevRequest:
    """With its predictions by id, if they are a function, a harness, or a bare list with a value for each dev row.

    `sample` gives the sample submission, which lists every id. What a run returns may hold any of them.
    """
    source: Any = as_source(request.source)
    layout = terms.layout
    is_bare = isinstance(source, list | tuple | np.ndarray) and read_object(source, layout).is_bare
    if not (is_bare or isinstance(source, Evaluator)):
        return request
    if not (listed := dev_ids()):
        raise InputError("This holdout has no dev rows. Its host can open some with `peekless rows to-dev`.")
    if is_bare:
        is_for_dev = len(source) == len(listed)
        return replace(request, predictions=dict(zip(listed, source, strict=True))) if is_for_dev else request
    _, *rows = csv.reader(io.StringIO(sample().decode(), newline=""))
    row_of, metric = {row[0]: place for place, row in enumerate(rows)}, request.metric or terms.metric
    if layout.scores:
        wanted = Wanted(scores=(layout.score_of(metric),), column=request.column)
    else:
        wanted = Wanted(
            (metric_named(canonical_name(metric), layout, layout.limits).expects,), column=request.column
        )
    reader = Reader(
        read_items(list(row_of), Layout("score")).ids, layout, wanted, isinstance(listed[0], str), None
    )
    source.check(reader)
    values = source.on_dev_rows(reader, np.array([row_of[str(id)] for id in listed]))
    return replace(
        request, predictions=dict(zip(listed, _plain(values, layout, wanted), strict=True)), column=None
    )


def _plain(values: Values, layout: Layout, wanted: Wanted) -> list[Any]:
    if isinstance(values, Categories):
        return [values.texts[code] for code in values.codes]
    if not layout.scores:
        rows = list(values.tolist())
        return rows if values.ndim == 1 else [dict(zip(layout.classes or (), it, strict=True)) for it in rows]
    (name,) = wanted.scores
    return [
        {name: row[~np.isnan(row)].tolist()} for row in repeats_of(values, layout.score_names.index(name))
    ]
