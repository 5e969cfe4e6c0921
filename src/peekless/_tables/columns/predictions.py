"""Reads a submission's classes, numbers or probabilities, as its question needs them."""

import re
from collections.abc import Sequence

import numpy as np

from peekless._shared.spelling import option
from peekless._shared.text import counted, quoted
from peekless._tables.columns import names
from peekless._tables.columns.cells import Cells, as_cells, distinct
from peekless._tables.columns.classes import EMPTY, are_sorted, canonical, class_reader, is_number
from peekless._tables.columns.numbers import read_numbers, without_rounding
from peekless._tables.columns.reading import Reading
from peekless._tables.faults import SHOWN, Faults, examples
from peekless._tables.layout import Form, Wanted
from peekless._tables.values import Categories, Floats, Values

_FRACTION = re.compile(r"[+-]?([0-9]*[.,][0-9]*[1-9][0-9]*|[0-9.]+[eE]-[0-9]+)")
_NEGATIVE = re.compile(r"(?i)(?<![a-z])neg(ative)?(?![a-z])")
_NOT_CLASSES = (
    "It seems to hold probabilities or margins where classes are expected. Give the predicted class of each item, "
    "such as predict() returns, or one column for each class."
)
# Past this gap between logits, their probabilities round to 1 and would tie.
_WIDEST_GAP = 30
_FEWEST_TO_TELL = 20
_HINT = " This question needs probabilities, as predict_proba() gives."
_NOUN = "prediction"


def read_columns(columns: Sequence[Cells], name: str, wanted: Wanted, reading: Reading) -> Values:
    """`name` is the first column's."""
    values = _read(columns, name, wanted, reading)
    reading.faults.refuse_if_any()
    return values


def _read(columns: Sequence[Cells], name: str, wanted: Wanted, reading: Reading) -> Values:
    first, forms, layout = columns[0], set(wanted.forms), reading.layout
    classes = layout.classes or ()
    if "number" in forms:
        if len(columns) > 1 or len(forms) > 1:
            raise reading.faults.refusal(
                "One column of numbers serves no metric of classes. Ask about each alone."
            )
        return reading.numbers(first, _NOUN, layout.limits, may_lack=layout.empty_is_wrong)
    if classes and len(first.shape) == 1 and isinstance(first[0], list | np.ndarray):
        first = as_cells(list(first))
    if classes and isinstance(first, np.ndarray) and first.ndim == 2 and first.shape[1] > 1:
        if first.shape[1] == len(classes) == 2 and not are_sorted(layout):
            raise reading.faults.refusal(
                f"Its two columns have no names, and could be in the order {examples(classes)} or in sorted "
                "order. Name each for its class, as in pd.DataFrame(values, columns=model.classes_)."
            )
        if first.dtype.kind in "biuf" and np.isfinite(first).all():
            return _of_each_class(first.astype(np.float64), name, forms, reading)
        columns = list(first.T)
    if len(columns) > 1:
        numbers = np.column_stack([reading.numbers(it, _NOUN, (0, 1), _HINT) for it in columns])
        return _of_each_class(numbers, name, forms, reading)
    if forms != {"class"} or _are_chances(first, name, wanted, reading):
        return _of_the_positive(first, name, wanted, reading)
    if names.is_probability(name, layout):
        reading.faults.add(_NOT_CLASSES)
    return _classes(first, reading)


def _classes(cells: Cells, reading: Reading) -> Categories:
    layout, faults, written = reading.layout, reading.faults, reading.texts(cells)
    column, known = written.respelled(class_reader(layout)), {EMPTY, *(layout.classes or ())}
    if EMPTY in column.texts and not layout.empty_is_wrong:
        reading.note(
            column.where(EMPTY.__eq__), _NOUN, "empty, NaN or infinite", "Give a class for every item."
        )
    is_rounded = isinstance(cells, np.ndarray) and cells.dtype.kind == "f" and layout.class_type == "text"
    if is_rounded and len(set(map(canonical, known))) < len(known):
        faults.add("Some classes differ only in how they are written, which floats lose. Give them as text.")
    if known.issuperset(column.texts):
        return column
    others = column.where(lambda text: text not in known)
    may_be_numbers = layout.classes or layout.class_type != "float"
    are_numbers = may_be_numbers and all(is_number(it) for it in column.texts if it not in known)
    if are_numbers and np.count_nonzero(others & column.where(_FRACTION.fullmatch)) > len(column) / 2:
        faults.add(_NOT_CLASSES)
    elif layout.classes:
        shown = list(dict.fromkeys(written.texts[code] for code in written.codes[others][: SHOWN + 1]))
        mend = (
            f"Use {examples(layout.classes, most=10)}.{reading.assumed_encoding} A holdout takes other answers "
            f"only if it is made with {option('classes', repr('text'))}."
        )
        reading.note(others, _NOUN, f"not among the classes, such as {examples(shown)}", mend)
    else:
        reading.check_open_ended(column)
    return column


def _are_chances(cells: Cells, name: str, wanted: Wanted, reading: Reading) -> bool:
    """Whether a lone column serves a metric of classes as probabilities, since another metric may need those."""
    is_expected = reading.layout.expects != "class"
    if len(reading.layout.classes or ()) != 2 or not (is_expected or wanted.is_baseline):
        return False
    if not any(is_number(canonical(it)) for it in distinct(cells[:1]).texts):
        return False
    numbers = read_numbers(cells, reading.separator, (0, 1), Faults(""))
    has_fractions = np.isfinite(numbers).all() and (numbers != np.round(numbers)).any()
    return bool(is_expected or has_fractions) and not _are_classes(numbers, name, set(wanted.forms), reading)


def _are_classes(numbers: Floats, name: str, forms: set[Form], reading: Reading) -> bool:
    """Whether a lone column of numbers holds just the two classes. If so, both readings of it must agree."""
    classes = reading.layout.classes or ()
    texts = list(map(canonical, classes))
    is_named = names.class_named(name, reading.layout) or names.is_probability(name, reading.layout)
    if is_named or not all(is_number(text) and "," not in text for text in texts):
        return False
    negative, positive = map(float, texts)
    if not np.isin(numbers, (negative, positive)).all():
        return False
    as_ranks = "ranking" in forms and negative > positive and np.ptp(numbers) > 0
    as_chances = forms != {"ranking"} and np.isin(numbers, (0, 1)).all()
    if as_ranks or (as_chances and (numbers != (numbers == positive)).any()):
        raise reading.faults.refusal(
            f"Its one column of whole numbers could be classes, or the probabilities of the class "
            f"{quoted(classes[1])}, and those say opposite things. Give one column for each class."
        )
    return True


def _of_the_positive(cells: Cells, name: str, wanted: Wanted, reading: Reading) -> Floats:
    layout, forms, classes = reading.layout, set(wanted.forms), reading.layout.classes or ()
    numbers = reading.numbers(cells, _NOUN, None if "ranking" in forms else (0, 1), _HINT)
    if len(classes) != 2:
        return _of_each_class(numbers[:, None], name, forms, reading)
    is_declared = names.is_declared(name, layout)
    named = None if is_declared else names.class_named(name, layout)
    # A model's confidence is in the class that it predicts, whichever that is.
    is_unclear = _NEGATIVE.search(name) or ("confidence" in name.lower() and numbers.min() >= 0.5)
    is_positive = layout.has_positive and (wanted.column or is_declared or not is_unclear)
    if named == classes[0] or not (named or is_positive):
        cause = f"is named for the class {quoted(named)}" if named else "could be for either class"
        raise reading.faults.refusal(
            f"Its one column {cause}, and one column is read as the positive class's. Give one for each class, "
            f"or the one for {quoted(classes[1])} under that name."
        )
    _are_classes(numbers, name, forms, reading)
    if forms == {"ranking"} and ((numbers < 0) | (numbers > 1)).any():
        return numbers
    chances = reading.within(
        numbers, _NOUN, (0, 1), "Give probabilities, or logits with one column for each class."
    )
    return np.column_stack([1 - chances, chances])


def _of_each_class(numbers: Floats, name: str, forms: set[Form], reading: Reading) -> Floats:
    classes, faults = reading.layout.classes or (), reading.faults
    if numbers.shape[1] != len(classes):
        raise faults.refusal(
            f"It has {counted(numbers.shape[1], 'number')} for each item. Give one probability for each of the "
            f"{len(classes):,} classes, in the order or under the names {examples(classes, most=10)}."
        )
    # Of two classes, the ranks of the positive one differ with the way that a row is normalised.
    by_order = "probabilities" not in forms and ("ranking" not in forms or len(classes) > 2)
    chances, mend = without_rounding(numbers, 0, np.inf), "Give probabilities that add up to 1."
    with np.errstate(all="ignore"):
        sums, least = chances.sum(axis=1, keepdims=True), chances.min()
        is_outside = bool(least < 0 or chances.max() > 1.01)
        if _are_no_shares(numbers, may_be_logits=is_outside and not name.lower().startswith("pred")):
            faults.add(
                "Its columns do not seem to be one for each class: they may be several models' predictions, or "
                "classes in order of rank. Give one prediction for each item, or probabilities that add up to 1."
            )
        are_most_outside = least < 0 and ((chances < 0) | (chances > 1.01)).any(axis=1).mean() > 0.5
        if are_most_outside and not np.allclose(sums, 1, atol=1e-3):
            gaps = numbers - numbers.max(axis=1, keepdims=True)
            if gaps.min() < -_WIDEST_GAP and (by_order or forms == {"ranking"}):
                return numbers if by_order else numbers[:, 1] / 2 - numbers[:, 0] / 2
            chances = np.exp(gaps)
            sums = chances.sum(axis=1, keepdims=True)
        elif is_outside and least >= 0 and not np.allclose(sums, sums[0], rtol=0.02):
            if by_order and (chances != np.round(chances)).any():
                return numbers
            faults.add(f"Its rows could be logits, counts or classes. {mend}")
        reading.note(
            chances < 0, _NOUN, "negative", "Give probabilities in every row, or logits in every row."
        )
        reading.note(sums == 0, _NOUN, "0 for every class", mend)
        reading.note(np.isinf(sums), _NOUN, "too large to add up", mend)
        shares: Floats = chances / sums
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
    sample = numbers[:: rows // 1_000 + 1]
    return not may_be_logits and bool(
        sample.sum(axis=1).var() > 0.6 * columns * sample.var(axis=0).sum() + 1e-9
    )
