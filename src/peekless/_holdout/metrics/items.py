"""Metrics of the scores that items come with. An item is one unit, however many repeats it has."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from peekless._errors import InputError
from peekless._holdout.bounds.scale import Scale
from peekless._holdout.metrics.base import Rows
from peekless._holdout.metrics.means import Mean, RowMean
from peekless._shared.checks import as_written
from peekless._shared.text import counted
from peekless._tables.layout import ItemScore
from peekless._tables.values import Floats, Values, repeats_of


class OfItems(RowMean):
    """A mean over items of something of their `score`, which is number `at` of those that each item gets."""

    expects = "score"
    may_be_coins = True

    def __init__(self, score: ItemScore, at: int) -> None:
        self.score, self.at = score, at


class ItemMean(OfItems):
    """Each item has the mean of its repeats."""

    def __init__(self, score: ItemScore, at: int) -> None:
        super().__init__(score, at)
        low, high = score.score_range
        self.scale = Scale(score.higher_is_better is not False, (as_written(low), as_written(high)))
        self.is_count = score.binary and (low, high) == (0, 1)

    def row_scores(self, rows: Rows, predictions: Values) -> NDArray[Any]:
        repeats = repeats_of(predictions, self.at)
        return (
            repeats[:, 0]
            if repeats.shape[1] == 1
            else np.nansum(repeats, axis=1) / np.maximum(_tries(repeats), 1)
        )

    def measure(self, rows: Rows, predictions: Values) -> Mean:
        measured = super().measure(rows, predictions)
        # Only the shape is looked at, which for a file does not depend on which items are scored.
        return replace(measured, repeated=True) if repeats_of(predictions, self.at).shape[1] > 1 else measured


class Passes(OfItems):
    """The chance that `k` repeats, drawn from an item's own without replacement, hold a pass, or are `all` passes.

    A pass is the best score of the range. An item that a run gave fewer than `k` repeats fails the rest.
    """

    def __init__(self, score: ItemScore, at: int, k: int, all: bool) -> None:
        super().__init__(score, at)
        self.k, self.all = k, all
        self.best = score.score_range[score.higher_is_better is not False]

    def row_scores(self, rows: Rows, predictions: Values) -> NDArray[Any]:
        repeats = repeats_of(predictions, self.at)
        tries, passes = np.maximum(_tries(repeats), self.k), (repeats == self.best).sum(axis=1)
        alike, chances = passes if self.all else tries - passes, np.ones(len(repeats))
        for drawn in range(self.k):
            chances *= np.maximum(alike - drawn, 0) / (tries - drawn)
        return chances if self.all else 1 - chances

    def check(self, predictions: Values) -> None:
        repeats, name = repeats_of(predictions, self.at), f"pass{'^' if self.all else '@'}{self.k}"
        if short := int(np.sum(_tries(repeats) < self.k)):
            raise InputError(
                f"{name} needs {self.k} repeats of each item, and {counted(short, 'item has', 'items have')} fewer. "
                "Give more repeats, or lower k. Nothing was spent."
            )
        if not (np.isin(repeats, self.score.score_range) | np.isnan(repeats)).all():
            low, high = self.score.score_range
            raise InputError(
                f"{name} counts passes, so each score must be {low:g} or {high:g}, and some lie between. Give each "
                "repeat as a pass or a fail, or ask about their mean. Nothing was spent."
            )


def _tries(repeats: Floats) -> NDArray[Any]:
    return np.asarray(np.count_nonzero(~np.isnan(repeats), axis=1))
