"""Exact results on the dev rows. Those rows are public, so this costs nothing and claims nothing."""

from collections.abc import Mapping, Sequence, Sized
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from peekless._errors import InputError
from peekless._holdout.harness.evaluator import Evaluator
from peekless._holdout.harness.reading import Reader
from peekless._holdout.mechanisms.measuring import as_taken, measure
from peekless._holdout.mechanisms.scoring import Scoring
from peekless._holdout.store.sample import Sample
from peekless._shared.display import Displayed, html_table
from peekless._shared.text import quoted
from peekless._tables.layout import Layout
from peekless._tables.solution import DEV
from peekless._tables.values import Categories, Integers, Values, as_written

_MOST_SHOWN = 20


@dataclass(frozen=True, repr=False)
class DevResult(Displayed):
    """How one model did on the dev rows, row by row. In a notebook it shows its worst rows as a table.

    Attributes:
        score: Its exact score on the dev rows. Nothing is claimed of it: a model can be fitted to these rows.
        ids: The dev rows' ids, sorted. The other lists are in this order.
        scores: Each row's own score, or its loss. Where the metric is no mean of rows, it is 1 for the right class
            and 0 for a wrong one, or the absolute error; for `auc`, the share of the other class that the row is
            rightly ordered against.
        labels: Each row's label; open-ended text is in lower case. None for a holdout of items, and where a
            competition hides them.
        predictions: Each row's prediction, as the metric takes it. None for a holdout of items.
        errors: The ids of the rows that fall short of a perfect score, the worst first.
        inputs: Each row's inputs, by column. None if the holdout was made without any.
    """

    score: float
    ids: Sequence[int | str]
    scores: Sequence[float]
    labels: Sequence[Any] | None
    predictions: Sequence[Any] | None = field(repr=False)
    errors: Sequence[int | str]
    inputs: Sequence[Mapping[str, Any]] | None = field(default=None, repr=False)

    def _repr_html_(self) -> str:
        header, rows = dev_table(self)
        shown = min(len(self.errors), _MOST_SHOWN)
        return (
            f"<p>Dev score {self.score:.4g}. {len(self.errors):,} of {len(self.ids):,} rows fall short; "
            f"the worst {shown:,} follow.</p>{html_table(header, rows[:shown])}"
        )


def dev_table(result: DevResult) -> tuple[list[str], list[list[Any]]]:
    """A header, and a row for each dev row: the errors first, the worst of them on top."""
    inputs = result.inputs or [{}]
    columns = [
        ("id", result.ids),
        *((name, [row[name] for row in inputs]) for name in inputs[0]),
        ("label", result.labels),
        ("prediction", result.predictions),
        ("score", result.scores),
    ]
    present = [(name, column) for name, column in columns if column]
    place_of = {id: place for place, id in enumerate(result.ids)}
    order = dict.fromkeys([*result.errors, *result.ids])
    return [name for name, _ in present], [[column[place_of[id]] for _, column in present] for id in order]


def dev_ids(sample: Sample, reader: Reader) -> Sequence[int | str]:
    rows = sample.columns.numbers(DEV)
    return reader.listed(rows[reader.by_id(rows)])


def need_dev_rows(sample: Sample) -> None:
    if not sample.settings.dev_rows:
        raise InputError(
            "This holdout has no dev rows. Open some scored rows with `peekless rows to-dev` or move_to_dev."
        )


def on_dev_rows(scoring: Scoring, sample: Sample, reader: Reader, source: object) -> DevResult:
    """`scoring` is the target's own."""
    need_dev_rows(sample)
    numbered, slice = sample.columns.numbers(DEV), scoring.target.slice
    chosen = np.arange(len(numbered)) if slice is None else sample.in_slice(slice, DEV)
    if not len(chosen):
        raise InputError(f"No dev row is in the slice {quoted(str(slice))}. Open more with move_to_dev.")
    chosen = chosen[reader.by_id(numbered[chosen])]
    if isinstance(source, Evaluator):
        source.check(reader)
        given = source.on_dev_rows(reader, numbered[chosen])
    else:
        given = _read(reader, source, numbered)[chosen]
    rows = sample.columns.rows(DEV).subset(chosen)
    given, ids = as_taken(scoring, rows, given), reader.listed(numbered[chosen])
    scoring.metric.check(given)
    scores, shortfalls = scoring.metric.shortfalls(rows, given)
    worst = np.argsort(-shortfalls, kind="stable")[: np.count_nonzero(shortfalls > 0)]
    return DevResult(
        scoring.scale.score(measure(scoring, rows, given).utility),
        ids,
        scores.tolist(),
        None if rows.labels is None else _as_given(rows.labels, reader.layout),
        None if rows.labels is None else _as_given(given, reader.layout),
        [ids[place] for place in worst],
        _inputs(sample, numbered[chosen]),
    )


def _inputs(sample: Sample, rows: Integers) -> list[dict[str, str]] | None:
    columns = {
        name: [it.texts[code] for code in it.codes[rows].tolist()] for name, it in sample.inputs.items()
    }
    return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)] or None


def _read(reader: Reader, source: object, numbered: Integers) -> Values:
    """Predictions for all rows, or for the dev rows alone. A list of those is in the order of their ids."""
    if isinstance(source, Sized) and not isinstance(source, str) and len(source) == len(reader.ids):
        return reader.read(source)[numbered]
    order = reader.by_id(numbered)
    try:
        return reader.read(source, numbered[order])[np.argsort(order)]
    except InputError:
        if reader.ids.are_positions:  # A file with no ids can only be whole.
            whole = replace(reader, layout=replace(reader.layout, absent_is_worst=False))
            with suppress(InputError):
                return whole.read(source)[numbered]
        raise


def _as_given(values: Values, layout: Layout) -> list[Any]:
    """Classes as the host wrote them."""
    if not isinstance(values, Categories):
        return list(np.where(np.isfinite(values), values, None).tolist())  # type: ignore[call-overload]
    return list(as_written(values, layout).tolist())
