"""Reads a submission's classes, numbers or probabilities, as its question needs them."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from peekless._shared.spelling import option
from peekless._shared.text import counted, quoted
from peekless._tables.columns import names
from peekless._tables.columns.cells import Cells, as_cells, distinct
from peekless._tables.columns.classes import (
    EMPTY,
    are_sorted,
    assumed_encoding,
    canonical,
    class_cells,
    class_reader,
    is_number,
    other_words,
)
from peekless._tables.columns.numbers import Range, read_numbers, without_rounding
from peekless._tables.faults import SHOWN, Faults, examples
from peekless._tables.ids import Ids
from peekless._tables.layout import Form, Layout, Wanted
from peekless._tables.values import Categories, Floats, Mask, Values

_FRACTION = re.compile(r"[+-]?([0-9]*[.,][0-9]*[1-9][0-9]*|[0-9.]+[eE]-[0-9]+)")
_NEGATIVE = re.compile(r"(?i)(?<![a-z])neg(ative)?(?![a-z])")
_NOT_CLASSES = (
    "It seems to hold probabilities or margins where classes are expected. Give the predicted class of each item, "
    "such as predict() returns, or one column for each class."
)
# Past this gap between logits, their probabilities round to 1 and would tie.
_WIDEST_GAP = 30
_FEWEST_TO_TELL = 20


@dataclass(frozen=True, repr=False)
class Predictions:
    """Checks columns whose rows have these `ids`. It goes on after a fault, so as to tell of them all."""

    ids: Ids
    layout: Layout
    wanted: Wanted
    faults: Faults
    separator: str = ","
    encoding: str | None = None

    @property
    def forms(self) -> Sequence[Form]:
        return self.wanted.forms

    def checked(self, columns: Sequence[Cells], name: str) -> Values:
        """`name` is the first column's."""
        values = self._read(columns, name)
        self.faults.refuse_if_any()
        return values

    def _read(self, columns: Sequence[Cells], name: str) -> Values:
        first, classes = columns[0], self.layout.classes or ()
        if "number" in self.forms:
            if len(columns) > 1 or len(set(self.forms)) > 1:
                raise self.faults.refusal(
                    "One column of numbers serves no metric of classes. Ask about each alone."
                )
            return self._numbers(first, self.layout.limits, may_lack=self.layout.empty_is_wrong)
        if (
            classes
            and isinstance(first, np.ndarray)
            and first.dtype == object
            and isinstance(first[0], list | np.ndarray)
        ):
            first = as_cells(list(first))
        if classes and isinstance(first, np.ndarray) and first.ndim == 2 and first.shape[1] > 1:
            if first.shape[1] == len(classes) == 2 and not are_sorted(self.layout):
                raise self.faults.refusal(
                    f"Its two columns have no names, and could be in the order {examples(classes)} or in sorted "
                    "order. Name each for its class, as in pd.DataFrame(values, columns=model.classes_)."
                )
            numbers = read_numbers(first.ravel(), self.separator, (0, 1), self.faults).reshape(first.shape)
            return self._of_each_class(self._finite(numbers), name)
        if len(columns) > 1:
            return self._of_each_class(np.column_stack([self._numbers(it, (0, 1)) for it in columns]), name)
        if set(self.forms) != {"class"}:
            return self._of_the_positive(
                self._numbers(first, None if "ranking" in self.forms else (0, 1)), name
            )
        # Where a metric named at creation takes probabilities, one column of them serves the others too.
        takes_chances = self.layout.expects != "class"
        if (
            len(classes) == 2
            and (takes_chances or self.wanted.is_baseline)
            and any(is_number(canonical(it)) for it in distinct(first[:1]).texts)
        ):
            numbers = read_numbers(first, self.separator, (0, 1), Faults(""))
            are_whole = (numbers == np.round(numbers)).all() or np.isnan(numbers).any()
            if (takes_chances or not are_whole) and not self._are_classes(numbers, name):
                return self._of_the_positive(self._numbers(first, (0, 1)), name)
        if names.is_probability(name, self.layout):
            self.faults.add(_NOT_CLASSES)
        return self._classes(first)

    def _note(self, unfit: Mask, fault: str, mend: str) -> None:
        self.faults.rows(unfit, self.ids, "prediction", fault, mend)

    def _classes(self, cells: Cells) -> Categories:
        layout = self.layout
        written = class_cells(cells, layout, self.separator)
        column, known = written.respelled(class_reader(layout)), {EMPTY, *(layout.classes or ())}
        if EMPTY in column.texts and not layout.empty_is_wrong:
            self._note(column.where(EMPTY.__eq__), "empty, NaN or infinite", "Give a class for every item.")
        is_rounded = isinstance(cells, np.ndarray) and cells.dtype.kind == "f" and layout.class_type == "text"
        if is_rounded and len(set(map(canonical, known))) < len(known):
            self.faults.add(
                "Some classes differ only in how they are written, which floats lose. Give them as text."
            )
        if known.issuperset(column.texts):
            return column
        others = column.where(lambda text: text not in known)
        are_numbers = (layout.classes or layout.class_type != "float") and all(
            is_number(it) for it in column.texts if it not in known
        )
        if are_numbers and np.count_nonzero(others & column.where(_FRACTION.fullmatch)) > len(column) / 2:
            self.faults.add(_NOT_CLASSES)
        elif layout.classes:
            shown = list(dict.fromkeys(written.texts[code] for code in written.codes[others][: SHOWN + 1]))
            mend = (
                f"Use {examples(layout.classes, most=10)}.{assumed_encoding(self.encoding)} A holdout takes other "
                f"answers only if it is made with {option('classes', repr('text'))}."
            )
            self._note(others, f"not among the classes, such as {examples(shown)}", mend)
        elif (assumed := assumed_encoding(self.encoding)) and not all(map(str.isascii, column.texts)):
            self.faults.add(f"Garbled text would pass for wrong answers.{assumed}")
        elif fault := other_words(column, layout):
            self.faults.add(fault)
        return column

    def _numbers(self, cells: Cells, limits: Range | None, *, may_lack: bool = False) -> Floats:
        return self._finite(read_numbers(cells, self.separator, limits, self.faults), may_lack=may_lack)

    def _finite(self, numbers: Floats, *, may_lack: bool = False) -> Floats:
        if np.isfinite(numbers).all():
            return numbers
        why = (
            "" if "number" in self.forms else " This question needs probabilities, as predict_proba() gives."
        )
        self._note(np.isinf(numbers), "infinite or not a number", f"Give plain numbers, such as 0.25.{why}")
        if may_lack:
            return numbers
        self._note(np.isnan(numbers), "empty or NaN", "Give a number for every item.")
        return np.where(np.isfinite(numbers), numbers, 0.5)

    def _are_classes(self, numbers: Floats, name: str) -> bool:
        """Whether a lone column of numbers holds just the two classes. If so, both readings of it must agree."""
        texts = [canonical(text) for text in self.layout.classes or ()]
        is_named = names.class_named(name, self.layout) or names.is_probability(name, self.layout)
        if is_named or not all(is_number(text) and "," not in text for text in texts):
            return False
        negative, positive = map(float, texts)
        if not np.isin(numbers, (negative, positive)).all():
            return False
        as_ranks = "ranking" in self.forms and negative > positive and np.ptp(numbers) > 0
        as_chances = set(self.forms) != {"ranking"} and np.isin(numbers, (0, 1)).all()
        if as_ranks or (as_chances and (numbers != (numbers == positive)).any()):
            last = (self.layout.classes or ())[-1]
            raise self.faults.refusal(
                f"Its one column of whole numbers could be classes, or the probabilities of the class {quoted(last)}, "
                "and those say opposite things. Give one column for each class."
            )
        return True

    def _of_the_positive(self, numbers: Floats, name: str) -> Floats:
        classes = self.layout.classes or ()
        if len(classes) != 2:
            return self._of_each_class(numbers[:, None], name)
        named = None if names.is_declared(name, self.layout) else names.class_named(name, self.layout)
        # A model's confidence is in the class that it predicts, whichever that is.
        is_unclear = _NEGATIVE.search(name) or ("confidence" in name.lower() and numbers.min() >= 0.5)
        is_stated = self.wanted.column or names.is_declared(name, self.layout)
        if named == classes[0] or not (named or (self.layout.has_positive and (is_stated or not is_unclear))):
            cause = f"is named for the class {quoted(named)}" if named else "could be for either class"
            raise self.faults.refusal(
                f"Its one column {cause}, and one column is read as the positive class's. Give one for each class, "
                f"or the one for {quoted(classes[1])} under that name."
            )
        self._are_classes(numbers, name)
        chances = without_rounding(numbers, 0, 1)
        outside = (chances < 0) | (chances > 1)
        if set(self.forms) == {"ranking"} and (outside.any() or chances is not numbers):
            return numbers
        self._note(outside, "outside 0 to 1", "Give probabilities, or logits with one column for each class.")
        return np.column_stack([1 - chances, chances])

    def _of_each_class(self, numbers: Floats, name: str) -> Floats:
        classes = self.layout.classes or ()
        if numbers.shape[1] != len(classes):
            raise self.faults.refusal(
                f"It has {counted(numbers.shape[1], 'number')} for each item. Give one probability for each of the "
                f"{len(classes):,} classes, in the order or under the names {examples(classes, most=10)}."
            )
        # Of two classes, the ranks of the positive one differ with the way that a row is normalised.
        by_order = "probabilities" not in self.forms and ("ranking" not in self.forms or len(classes) > 2)
        chances = without_rounding(numbers, 0, np.inf)
        with np.errstate(all="ignore"):
            sums, outside = chances.sum(axis=1, keepdims=True), ((chances < 0) | (chances > 1.01)).any(axis=1)
            if _are_no_shares(
                numbers, may_be_logits=bool(outside.any()) and not name.lower().startswith("pred")
            ):
                self.faults.add(
                    "Its columns do not seem to be one for each class: they may be several models' predictions, or "
                    "classes in order of rank. Give one prediction for each item, or probabilities that add up to 1."
                )
            if chances.min(initial=0) < 0 and outside.mean() > 0.5 and not np.allclose(sums, 1, atol=1e-3):
                return self._from_logits(numbers, by_order)
            if outside.any() and chances.min() >= 0 and not np.allclose(sums, sums[0], rtol=0.02):
                if by_order and (chances != np.round(chances)).any():
                    return numbers
                self.faults.add(
                    "Its rows could be logits, counts or classes. Give probabilities that add up to 1."
                )
            self._note(chances < 0, "negative", "Give probabilities in every row, or logits in every row.")
            self._note(sums == 0, "0 for every class", "Give probabilities that add up to 1.")
            self._note(np.isinf(sums), "too large to add up", "Give probabilities that add up to 1.")
            shares: Floats = chances / sums
        return shares

    def _from_logits(self, logits: Floats, by_order: bool) -> Floats:
        gaps = logits - logits.max(axis=1, keepdims=True)
        if gaps.min() < -_WIDEST_GAP and (by_order or set(self.forms) == {"ranking"}):
            return logits if by_order else logits[:, 1] / 2 - logits[:, 0] / 2
        shares: Floats = np.exp(gaps) / np.exp(gaps).sum(axis=1, keepdims=True)
        return shares


def _are_no_shares(numbers: Floats, *, may_be_logits: bool) -> bool:
    """One class's share rises as the others' fall. Columns that rise together are of folds or models."""
    rows, columns = numbers.shape
    if rows < _FEWEST_TO_TELL:
        return False
    if columns > 2 and any(
        (np.sort(numbers[:_FEWEST_TO_TELL]) == np.arange(columns) + it).all() for it in (0, 1)
    ):
        return True
    sample = numbers[:: rows // 10_000 + 1]
    return not may_be_logits and bool(
        sample.sum(axis=1).var() > 0.6 * columns * sample.var(axis=0).sum() + 1e-9
    )
