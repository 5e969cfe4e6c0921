"""Turns a log's grades into scores, once nothing that the log states speaks against them."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from peekless._errors import InputError
from peekless._shared.text import counted, quoted
from peekless._tables.layout import ItemScore, Layout
from peekless._tables.logs.choice import mend
from peekless._tables.logs.fields import placed
from peekless._tables.logs.part import USAGE, Measure
from peekless._tables.logs.settling import Piece

# float32 is off by about 1e-7.
_ROUNDING = 1e-6


def fitted(measure: Measure, metric: str, score: ItemScore) -> "np.typing.NDArray[np.float64]":
    """The grades, if they have the score's direction and range."""
    if measure.higher_is_better is False and score.higher_is_better is not False:
        raise InputError(
            f"The log says that lower is better for {quoted(metric)}, and this holdout takes higher to be better. "
            "Choose another metric, or make a holdout from this log, which then takes its direction."
        )
    grades, (low, high) = np.array(measure.grades), score.score_range
    clipped = grades.clip(low, high)
    if (abs(grades - clipped) > _ROUNDING * (high - low)).any():
        raise InputError(
            f"The values of {quoted(metric)} are not all scores from {low:g} to {high:g}. Nothing is rescaled: "
            "make the holdout with their own range, in init's --score-range or an ItemScore's score_range."
        )
    return clipped


def column_of(pieces: Sequence[Piece], at: int, layout: Layout) -> tuple[list[str], Any]:
    """The id and the score number `at` of every run. What has no grade gets the worst score, if that is accepted."""
    score, ids, scores = layout.scores[at], list[str](), []
    runs = graded = 0
    lacking: list[tuple[Piece, int]] = []
    for piece in pieces:
        metric, measure = piece.metrics[at], piece.measures[at]
        with placed(piece.part.file):
            grades = fitted(measure, metric, score)
            runs, ungraded = runs + len(grades), int(np.isnan(grades).sum())
            graded += (has_grades := ungraded < len(grades))
            if (
                reduced := piece.part.reduced(measure, metric, piece.task.variant, score._worst)
            ) is not measure:
                grades = fitted(reduced, metric, score)
            if has_grades and reduced.contradicted and not layout.logs.chosen("totals"):
                raise InputError(
                    f"The log's own {reduced.contradicted} is not what its items give. Either the log was cut short, "
                    "edited or joined, or the task sums up its items in a way of its own. If the items are whole and "
                    f"their mean is what you want, add {mend('totals')}."
                )
        if count := max(ungraded, int(np.isnan(grades).sum())):
            lacking.append((piece, count))
        ids += [piece.task.prefix + item for item in reduced.items]
        scores.append(np.nan_to_num(grades, nan=score._worst))
    if not graded:
        raise _outage(next((it.metrics[at] for it in pieces if it.metrics[at]), ""))
    count, is_accepted = (
        sum(count for _, count in lacking),
        layout.absent_is_worst or layout.logs.chosen("errors"),
    )
    if count > math.ceil(pieces[0].part.TOLERATED * runs) and not is_accepted:
        file, metric = lacking[0][0].part.file, lacking[0][0].metrics[at]
        raise InputError(
            f"In {quoted(file, 200)}: {counted(count, 'run')} of {runs:,} errored, or "
            f"{'was' if count == 1 else 'were'} invalidated or not graded{_for(metric)}. Run them again. To give "
            f"them the worst score instead, add {mend('errors')}."
        )
    return ids, np.concatenate(scores)


def _outage(metric: str) -> InputError:
    """Errors would pass for wrong answers."""
    if metric in USAGE:
        return InputError(
            f"No run in this log has a figure for {quoted(metric)}. Have the tool log it: for a cost, Inspect needs "
            "the model's prices in --model-cost-config."
        )
    return InputError(
        f"Nothing in this log was graded{_for(metric)}, so it shows an outage and not a score. Mend the evaluation "
        "and run it again."
    )


def _for(metric: str) -> str:
    return f" for {quoted(metric)}" if metric else ""
