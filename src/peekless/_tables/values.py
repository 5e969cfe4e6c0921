"""A column of labels or predictions, in the holdout's row order.

Classes are `Categories`, and all else is an array with the rows on its first axis:

- numbers, and the ranks of the positive class: (rows,);
- a probability or a rank for each class: (rows, classes);
- item scores, in their own units: (rows, scores, repeats). An item with fewer repeats than another ends in NaN,
  and a score that was not given is NaN throughout. Without repeats the last axes may be left out.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from peekless._tables.layout import Form, Layout

Floats: TypeAlias = NDArray[np.float64]
Integers: TypeAlias = NDArray[np.integer[Any]]
Mask: TypeAlias = NDArray[np.bool_]


@dataclass(frozen=True, repr=False, eq=False)
class Categories:
    """Row i has the class `texts[codes[i]]`.

    Two rows have the same class exactly if their texts are equal. A text may be listed twice, or belong to no row.
    """

    texts: Sequence[str]
    codes: Integers

    def __len__(self) -> int:
        return len(self.codes)

    def __getitem__(self, rows: Integers) -> "Categories":
        return Categories(self.texts, self.codes[rows])

    def positions_in(self, position_of: dict[str, int]) -> Integers:
        """Each row's class as a number from `position_of`, and -1 for a class that is not in it."""
        kind = np.min_scalar_type(-len(position_of) - 1)
        return np.array([position_of.get(text, -1) for text in self.texts], dtype=kind).take(self.codes)

    def where(self, test: Callable[[str], object]) -> Mask:
        """The rows whose text passes `test`."""
        passes = np.array([bool(test(text)) for text in self.texts], dtype=bool)
        return passes[self.codes] if passes.any() else np.zeros(len(self), bool)

    def respelled(self, spell: Callable[[str], str]) -> "Categories":
        return Categories(list(map(spell, self.texts)), self.codes)

    def compact(self, texts: Sequence[str] | None = None) -> "Categories":
        """The same column, which lists just `texts`: by default those that some row has, sorted."""
        if texts is None:
            texts = sorted({self.texts[code] for code in np.flatnonzero(np.bincount(self.codes)).tolist()})
        return Categories(texts, self.positions_in({text: code for code, text in enumerate(texts)}))


Values: TypeAlias = Categories | Floats


def repeats_of(scores: Values, at: int = 0) -> Floats:
    """One of the item scores, as (rows, repeats)."""
    assert isinstance(scores, np.ndarray)
    return _with_repeats(scores)[:, at]


def _with_repeats(scores: Floats) -> Floats:
    return scores.reshape(*scores.shape, *[1] * (3 - scores.ndim))


def serves(values: Values, form: Form, score: int = 0) -> bool:
    """Whether predictions that were read for one metric do for another, which takes `form`. It needs no label."""
    if isinstance(values, Categories):
        return form == "class"
    if form == "score":
        return not np.isnan(repeats_of(values, score)[:, 0]).any()
    if values.ndim == 1:
        return form in ("number", "ranking")
    if form == "probabilities":
        return bool((values >= 0).all() and np.allclose(values.sum(axis=1), 1, atol=1e-3))
    return form != "number"


def concatenated(parts: Sequence[Values]) -> Values:
    """One column after another. The first one's classes keep their order, and each is listed once."""
    if classes := [part for part in parts if isinstance(part, Categories)]:
        assert len(classes) == len(parts)
        texts = list(dict.fromkeys(text for part in classes for text in part.texts))
        return Categories(texts, np.concatenate([part.compact(texts).codes for part in classes]))
    arrays = [np.asarray(part) for part in parts]
    if any(array.ndim == 3 for array in arrays):
        arrays = [_with_repeats(array) for array in arrays]
        most = max(array.shape[2] for array in arrays)
        arrays = [
            np.pad(array, [(0, 0), (0, 0), (0, most - array.shape[2])], constant_values=np.nan)
            for array in arrays
        ]
    elif any(array.ndim == 1 for array in arrays):
        arrays = [array if array.ndim == 1 else array[:, -1] for array in arrays]
    return np.concatenate(arrays)


def as_written(column: Categories, layout: Layout) -> NDArray[Any]:
    """Each row's class as the host wrote it: an int, a float, a bool or a text. An empty one is None or ''."""
    if layout.class_type == "text":
        return np.array(column.texts, dtype=object)[column.codes]
    typed = [_typed(text, layout) for text in column.texts]
    rows = np.array(typed, dtype=object)[column.codes]
    is_plain = np.array([isinstance(it, int | float) for it in typed], dtype=bool)
    return np.array(rows.tolist()) if is_plain[column.codes].all() else rows


def _typed(text: str, layout: Layout) -> object:
    if layout.class_type == "bool" and text:
        return text.lower() in ("true", "1")
    try:
        return int(text) if layout.class_type == "int" else float(text)
    except ValueError:
        return text or None
