"""A user's own metric."""

import sys
import warnings
from collections.abc import Callable, Sequence
from dataclasses import KW_ONLY, dataclass, replace
from functools import cached_property
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from peekless._errors import InputError
from peekless._holdout.bounds.evidence import NoEvidence, TailTest, Test
from peekless._holdout.bounds.scale import Scale
from peekless._holdout.bounds.tails import BoundedDifferences, Tail
from peekless._holdout.metrics.base import Measurement, Metric, Rows, amounts, without_rounding_noise
from peekless._holdout.metrics.means import RowMean
from peekless._shared.checks import as_written, number
from peekless._shared.text import quoted
from peekless._tables.faults import examples
from peekless._tables.layout import Form, Layout
from peekless._tables.values import Categories, Floats, Integers, Values
from peekless._tables.values import as_written as typed_classes

Function = Callable[[NDArray[Any], NDArray[Any]], Any]
_MADE_UP_ROWS = 1000


@dataclass(frozen=True)
class CustomMetric:
    """A score of your own, for `metric` or `other_metrics` in `Holdout.create`.

    With `per_row=True` it is the mean of a value for each row, and has all that a built-in mean has: intervals, slices,
    groups and weights. Any other has intervals only with a `sensitivity`, and not on slices. A vault cannot hold code,
    so pass the same object to `Holdout.open`.

    Args:
        function: Takes the labels and the predictions, and returns the score, or with `per_row` an array of a value
            for each row. That value must depend on its own row alone. Where the function raises or gives NaN, the
            submission, or with `per_row` the row, silently gets the worst score.
        higher_is_better: Which way the score improves. It must be given.
        score_range: The least and the greatest score, or value of a row. Those outside it are clipped.
        per_row: The function gives a value for each row. It needs a `score_range`, and no `sensitivity`.
        sensitivity: The most that replacing one row can move the score, as a function of the number of rows. A number
            is taken to hold for the rows that are scored at first, and for more; fewer rows then have no interval.
            It is trusted, not checked.
        expects: What the function gets. "number" is two float arrays. "class" is two arrays of the classes as they
            were written: integers as integers, and text with its case. "probabilities" is each label's place among
            the classes, and a row of probabilities for each.
        name: What questions and reports call the metric, after "custom:". By default, the function's name.

    Raises:
        InputError: The direction is missing, or `per_row` or a sensitivity comes without a range.

    Examples:
        >>> import numpy as np
        >>> from peekless import Holdout
        >>> def near(labels, predictions):
        ...     return np.abs(predictions - labels) <= 1
        >>> metric = CustomMetric(near, per_row=True, higher_is_better=True, score_range=(0, 1))
        >>> labels = np.arange(5000.0)
        >>> Holdout.create(None, labels=labels, metric=metric).submit(labels + labels % 4).best_score
        0.5
    """

    function: Function
    _: KW_ONLY
    higher_is_better: bool | None = None
    score_range: tuple[float, float] | None = None
    per_row: bool = False
    sensitivity: float | Callable[[int], float] | None = None
    expects: Literal["number", "class", "probabilities"] = "number"
    name: str | None = None

    def __post_init__(self) -> None:
        if not callable(self.function):
            raise InputError("A custom metric needs a function of (labels, predictions).")
        if not isinstance(self.higher_is_better, bool):
            raise InputError("A custom metric needs a direction: pass higher_is_better=True or False.")
        if self.expects not in ("number", "class", "probabilities"):
            raise InputError("A custom metric expects 'number', 'class' or 'probabilities'.")
        if self.per_row and self.sensitivity is not None:
            raise InputError("A metric with a value for each row needs no sensitivity. Drop it.")
        if (self.per_row or self.sensitivity is not None) and self.score_range is None:
            needy = "per_row" if self.per_row else "A sensitivity"
            raise InputError(f"{needy} needs a range as well: pass score_range=(low, high).")

    @property
    def _stored_name(self) -> str:
        return f"custom:{self.name or getattr(self.function, '__name__', 'metric')}"


@dataclass(frozen=True)
class Declaration:
    """What a vault keeps of a custom metric. Each of `sensitivities` holds from its number of rows up to the next."""

    name: str
    higher_is_better: bool
    score_range: tuple[float, float] | None
    expects: Form
    per_row: bool = False
    sensitivities: tuple[tuple[int, float], ...] = ()

    @property
    def scale(self) -> Scale:
        limits = self.score_range and (as_written(self.score_range[0]), as_written(self.score_range[1]))
        return Scale(self.higher_is_better, limits)

    def for_rows(self, given: CustomMetric, scored: int, reserve: int) -> "Declaration":
        """With the sensitivities for these numbers of rows. A number speaks only of the first scored rows."""
        if callable(given.sensitivity):
            known = {rows: given.sensitivity(rows) for rows in (scored, reserve) if rows}
        elif given.sensitivity is not None and not self.sensitivities:
            known = {scored: given.sensitivity}
        else:
            return self
        checked = ((rows, number("sensitivity", it, above=0)) for rows, it in sorted(known.items()))
        return replace(self, sensitivities=tuple(checked))


class Custom(Metric):
    """What both kinds share: the call of the user's function."""

    def __init__(self, declared: Declaration, layout: Layout, function: Function | None) -> None:
        self.expects, self.scale, self.function = declared.expects, declared.scale, function
        self._declared, self._layout = declared, layout
        self._range = declared.score_range or (-sys.float_info.max / 2, sys.float_info.max / 2)
        self._worst = self._range[not declared.higher_is_better]

    def rehearse(self) -> None:
        """Refuse a function that fails on all made-up labels. On the real ones a failure must stay silent."""
        (classes, codes), limits = self._made_up, self._layout.limits
        tries: list[Values] = [Categories(classes, codes)]
        if self.expects == "number" and not self._layout.classes:
            tries = [codes + start for start in (0.0, 1.0, 0.25, *(limits or ())[:1])]
        for labels in tries:
            rows = Rows(len(codes), labels)
            perfect = np.eye(len(classes))[codes] if self.expects == "probabilities" else labels
            try:
                self._call(*self._arguments(rows, amounts(rows) if self.expects == "number" else perfect))
            except Exception as error:
                failure = error
            else:
                self.refuse_other_spellings()
                return
        raise InputError(
            f"The metric {quoted(self._declared.name)} raised {type(failure).__name__}, {quoted(str(failure), 200)}, "
            "on made-up labels. On the real ones it could only fail in silence, with the worst score. Make it score "
            "any labels and predictions."
        ) from failure

    def refuse_other_spellings(self) -> None:
        """Refuse a function that tells the classes apart only as lower-case text, which is not what it gets."""
        if self.expects != "class":
            return
        classes, codes = self._made_up
        lowered = np.array([text.lower() for text in classes], dtype=object)[codes]
        if self._is_blind(typed_classes(Categories(classes, codes), self._layout)) and not self._is_blind(
            lowered
        ):
            raise InputError(
                f"The metric {quoted(self._declared.name)} looks for lower-case text, and so gives right and wrong "
                f"predictions the same score. It gets the classes as they were written: {examples(classes, most=10)}, "
                f"of the type {self._layout.class_type}. Compare with those."
            )

    @property
    def _made_up(self) -> tuple[Sequence[str], Integers]:
        classes = self._layout.classes or ("a b c d e", "f g h i j")
        return classes, np.arange(max(_MADE_UP_ROWS, len(classes))) % len(classes)

    def _is_blind(self, labels: NDArray[Any]) -> bool:
        try:
            return bool(np.array_equal(self._call(labels, labels), self._call(labels, np.roll(labels, 1))))
        except Exception:
            return True

    def _arguments(self, rows: Rows, predictions: Values) -> tuple[NDArray[Any], NDArray[Any]]:
        if isinstance(predictions, Categories):
            return typed_classes(rows.classes, self._layout), typed_classes(predictions, self._layout)
        return rows.classes.codes if self.expects == "probabilities" else amounts(rows), predictions

    def _call(self, labels: NDArray[Any], predictions: NDArray[Any]) -> Floats:
        assert self.function is not None
        with warnings.catch_warnings(action="ignore"), np.errstate(all="ignore"):
            scores = np.asarray(self.function(labels.copy(), predictions.copy()), dtype=float)
        if self._declared.per_row and scores.shape != (len(labels),):
            raise TypeError("with per_row=True it must return one value for each row")
        if not self._declared.per_row and scores.size != 1:
            raise TypeError("it must return one number, unless per_row=True")
        clipped: Floats = np.clip(np.where(np.isnan(scores), self._worst, scores), *self._range)
        return clipped


class PerRow(Custom, RowMean):
    may_be_coins = True

    def row_scores(self, rows: Rows, predictions: Values) -> NDArray[Any]:
        return self._values(*self._arguments(rows, predictions))

    def _values(self, labels: NDArray[Any], predictions: NDArray[Any]) -> Floats:
        """A failure is narrowed to the rows that cause it, so that no row's value depends on another's."""
        try:
            return self._call(labels, predictions)
        except Exception:  # The failure and its text depend on the labels.
            if len(labels) == 1:
                return np.full(1, self._worst)
        half = len(labels) // 2
        return np.concatenate(
            [self._values(labels[at], predictions[at]) for at in (slice(half), slice(half, None))]
        )


@dataclass(frozen=True, repr=False, eq=False)
class _Bounded(Measurement):
    scale: Scale
    tail: Tail | None

    @cached_property
    def test(self) -> Test:
        return NoEvidence() if self.tail is None else TailTest(self.tail, self.scale.share(self.utility))


class OfAllRows(Custom):
    def measure(self, rows: Rows, predictions: Values) -> Measurement:
        try:
            score = self._call(*self._arguments(rows, predictions)).item()
        except Exception:  # The failure and its text depend on the labels, so it is just the worst score.
            score = self._worst
        tail = None if rows.whole else self._tail(rows.count)
        return _Bounded(self.scale.utility(without_rounding_noise(score)), self.scale, tail)

    def has_test(self, units: int, sliced: bool) -> bool:
        return not sliced and self._tail(units) is not None

    def public_bound(self, units: int, one_score_each: bool) -> tuple[Tail | None, bool]:
        return self._tail(units), True

    def _tail(self, units: int) -> Tail | None:
        known = [sensitivity for rows, sensitivity in self._declared.sensitivities if rows <= units]
        if not known:
            return None
        # The second term allows for the score's being cut to 13 digits.
        return BoundedDifferences(units, (known[-1] + 1e-12 * max(map(abs, self._range))) / self.scale.width)
