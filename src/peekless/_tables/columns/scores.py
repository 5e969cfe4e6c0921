"""Reads items' scores, with their repeats, and checks them against their ranges."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from peekless._shared.text import quoted
from peekless._tables.columns import names
from peekless._tables.columns.cells import Cells, as_cells
from peekless._tables.columns.numbers import ROUNDING
from peekless._tables.columns.reading import Reading
from peekless._tables.faults import examples
from peekless._tables.layout import UNNAMED_SCORE, ItemScore
from peekless._tables.values import Floats, Integers

MAX_REPEATS = 10_000
_MOST_PADDED = 50_000_000


def by_score(columns: Mapping[str, Cells], asked: Sequence[str], reading: Reading) -> dict[str, Cells]:
    """Each given score's column. One with no score's name is the score that is asked about."""
    layout, faults = reading.layout, reading.faults
    found = {
        it: cells
        for name, cells in columns.items()
        for it in layout.score_names
        if names.is_among(name, [it])
    }
    if not found:
        (cells,) = columns.values()
        if isinstance(cells, np.ndarray) and cells.shape[1:] == (len(layout.scores),) != (1,):
            if not reading.ids.are_positions:
                raise faults.refusal(
                    "Its lists could be an item's repeats or its several scores. Put each list of repeats, or each "
                    f"score, under its name: {examples(layout.score_names, most=12)}."
                )
            return dict(zip(layout.score_names, cells.T, strict=True))
        found = {asked[0]: cells} if len(set(asked)) == 1 else {}
    if lacking := [name for name in asked if name not in found]:
        raise faults.refusal(
            f"It has no column {examples(lacking)}. Give the ids, and a column for each score that is asked about."
        )
    return found


def are_too_many(items: int, scores: int, repeats: int) -> bool:
    return repeats > MAX_REPEATS or (repeats > 1 and items * scores * repeats > _MOST_PADDED)


def read_scores(columns: Mapping[str, Cells], places: Integers, count: int, reading: Reading) -> Floats:
    """The scores of so many items. Row i belongs to the item `places[i]`."""
    layout, faults, read = reading.layout, reading.faults, {}
    for score in (it for it in layout.scores if it.name in columns):
        cells, rows = _one_by_one(columns[score.name])
        of_repeats = reading if rows is None else replace(reading, ids=reading.ids.take(rows))
        read[score] = _checked(cells, score, of_repeats), places if rows is None else places[rows]
    faults.refuse_if_any()
    widths = {score: int(np.bincount(items).max()) for score, (_, items) in read.items()}
    most = max(widths.values())
    if are_too_many(count, len(layout.scores), most):
        raise faults.refusal(
            f"An item has {most:,} repeats, which is past the limit of {MAX_REPEATS:,}, or of {_MOST_PADDED:,} for "
            "all items and scores together. Give fewer."
        )
    scores = np.full((count, len(layout.scores), most), np.nan)
    for score, (numbers, items) in read.items():
        own = scores[:, layout.scores.index(score)]
        own[items, _repeat_numbers(items) if widths[score] > 1 else 0] = numbers
        own[np.isnan(own[:, 0]), : widths[score]] = score._worst
    return scores if most > 1 else scores[:, :, 0] if len(layout.scores) > 1 else scores[:, 0, 0]


def _one_by_one(cells: Cells) -> tuple[Cells, Integers | None]:
    """A cell for each repeat in a column that holds lists, and the row that each came from."""
    if isinstance(cells, np.ndarray) and cells.ndim == 2 and cells.shape[1]:
        return cells.ravel(), np.repeat(np.arange(len(cells)), cells.shape[1])
    is_of_objects = isinstance(cells, np.ndarray) and cells.dtype == object and cells.ndim == 1
    if not (is_of_objects and any(isinstance(it, list | tuple | np.ndarray) for it in cells)):
        return cells, None
    lists = [it.tolist() if isinstance(it, np.ndarray) else it for it in cells]
    lists = [(it or [None]) if isinstance(it, list | tuple) else [it] for it in lists]
    rows = np.repeat(np.arange(len(lists)), list(map(len, lists)))
    return as_cells([it for each in lists for it in each]), rows


def _repeat_numbers(items: Integers) -> Integers:
    """For each row, how many rows above it belong to the same item."""
    order, numbers = np.argsort(items, kind="stable"), np.empty(len(items), np.intp)
    numbers[order] = np.arange(len(items)) - np.searchsorted(items[order], items[order])
    return numbers


def _checked(cells: Cells, score: ItemScore, reading: Reading) -> Floats:
    noun = "score" if score.name == UNNAMED_SCORE else f"{quoted(score.name)} score"
    mend = "Scale them, or make the holdout with their own range, in init's --score-range or an ItemScore's."
    numbers = reading.within(reading.numbers(cells, noun, score.score_range), noun, score.score_range, mend)
    if score.binary:
        numbers = np.where(np.abs(numbers - np.round(numbers)) <= ROUNDING, np.round(numbers), numbers)
        reading.note(
            (numbers > 0) & (numbers < 1), noun, "neither 0 nor 1", "The holdout was declared binary."
        )
    return numbers
