"""Settles a solution's classes, and checks its labels against the schema. A message says where, and never what."""

import re
from contextlib import suppress
from dataclasses import replace
from typing import Literal, TypeAlias

import numpy as np

from peekless._shared.spelling import option
from peekless._tables.columns.cells import Cells
from peekless._tables.columns.classes import (
    EMPTY,
    assumed_encoding,
    canonical,
    class_cells,
    class_reader,
    is_number,
    likeness,
    other_words,
    twins,
)
from peekless._tables.columns.numbers import read_numbers, without_rounding
from peekless._tables.faults import Faults, examples
from peekless._tables.ids import Ids
from peekless._tables.layout import ClassType, Layout
from peekless._tables.table import Table
from peekless._tables.values import Categories, Floats

# How a new holdout comes by its classes. "exact" is "auto" with every spelling apart, or "text" if they are many.
Settling: TypeAlias = Literal["declared", "auto", "exact", "text"]

_MOST_CLASSES = 10_000
_MISSING = {"na", "n/a", "null", "\\n"}
_MISSING_AMONG_NUMBERS = {*_MISSING, "none", "missing", "?", ".", "-", "-100", "-999"}
_NEGATIVE_AND_POSITIVE = ("0 1", "-1 1", "no yes", "n y", "f t", "neg pos", "negative positive")


def label_classes(
    cells: Cells, table: Table, layout: Layout, settling: Settling | None, ids: Ids, faults: Faults
) -> tuple[Categories, Layout]:
    """The labels, with each class listed once and in the schema's order, and the schema."""
    written = class_cells(cells, layout, table.separator)
    spellings = written.respelled(class_reader(replace(layout, exact_spelling=True))).compact()
    if settling in ("auto", "exact", "text"):
        layout = _settled(spellings, _given_type(cells, table), layout, settling, ids, faults)
    elif settling:
        kind = class_type(layout.classes or (), _given_type(cells, table))
        layout = replace(layout, class_type=kind, exact_spelling=False)
    labels = spellings.respelled(class_reader(layout))
    mend = "Fill them in, or drop those rows. A class that is spelled like a missing number must be declared."
    faults.rows(labels.where(EMPTY.__eq__), ids, "label", "missing", mend)
    assumed = assumed_encoding(table.encoding)
    if layout.classes:
        known = {EMPTY, *layout.classes}
        fault = f"not among the classes, {examples(layout.classes, most=10)}"
        mend = f"Declare every class with {option('classes')}." if settling else "Spell each as one of those."
        faults.rows(labels.where(lambda text: text not in known), ids, "label", fault, mend + assumed)
    elif assumed and not all(map(str.isascii, labels.texts)):
        faults.add(f"Garbled labels would make right answers wrong.{assumed}")
    elif len(labels) > 1 and (fault := other_words(labels, layout)):
        faults.add(fault)
    return labels.compact(layout.classes), layout


def _settled(
    spellings: Categories,
    given: ClassType | None,
    layout: Layout,
    settling: Settling,
    ids: Ids,
    faults: Faults,
) -> Layout:
    found = [text for text in spellings.texts if text != EMPTY]
    kind, are_many = class_type(found, given), len(found) > min(_MOST_CLASSES, max(10, len(spellings) // 2))
    if settling == "auto" and are_many:
        regression = f"For regression, set {option('metric', repr('rmse'))} and {option('value_range')}. "
        raise faults.refusal(
            "Its labels are too many to be classes, and listing them would give them away. "
            f"{regression * all(map(is_number, found[:50]))}For open-ended answers that must match, set "
            f"{option('classes', repr('text'))}."
        )
    is_exact = settling == "exact" or layout.exact_spelling
    if not is_exact:
        _doubt(spellings, found, settling, ids, faults)
    layout = replace(layout, class_type=kind, exact_spelling=is_exact and kind == "text")
    if settling == "text" or are_many:
        return layout
    # Which of two such classes the rows hold is then no part of what is public.
    for pair in (("0", "1"), ("False", "True")):
        found = list(pair) if found and {*found} < {*pair} else found
    if len(found) < 2:
        raise faults.refusal(
            f"Its labels hold fewer than two classes. Declare them all with {option('classes')}."
        )
    # scikit-learn's order, so that its columns fit. Neither it nor a spelling says how common a class is.
    with suppress(ValueError):
        found = sorted(found, key=str if given == "text" else float)
    is_usual = " ".join(map(canonical, found)) in _NEGATIVE_AND_POSITIVE
    return replace(layout, classes=tuple(found), has_positive=layout.has_positive or is_usual)


def _doubt(spellings: Categories, found: list[str], settling: Settling, ids: Ids, faults: Faults) -> None:
    """Note the labels that may be a class of their own, or may be a slip."""
    mend = f"If each spelling is a class of its own, set {option('classes', repr('exact'))}."
    if settling == "auto":
        alike, mend = (
            twins(spellings),
            f"Spell them alike, or declare the classes with {option('classes')}. {mend}",
        )
    else:
        # Open-ended text is compared by value, which would merge 250.1 and 250.10.
        alike = twins(spellings.respelled(likeness).compact(), canonical)
    faults.rows(alike, ids, "label", "spelled almost like another, as x and X are, or 1 and 1.0", mend)
    others = [text for text in found if text.lower() not in _MISSING_AMONG_NUMBERS]
    missing = _MISSING_AMONG_NUMBERS if others and all(map(is_number, others)) else _MISSING
    mend = (
        f"Drop those rows. If it is a class, set {option('classes', repr('exact'))}, or declare the classes."
    )
    fault = "spelled like a missing value, such as R's NA"
    faults.rows(spellings.where(lambda text: text.lower() in missing), ids, "label", fault, mend)


def _given_type(cells: Cells, table: Table) -> ClassType | None:
    """Text and floats, where an object holds them. Their spelling alone does not tell them from whole numbers."""
    first = cells[0] if table.encoding is None else None
    return "text" if isinstance(first, str) else "float" if isinstance(first, float | np.floating) else None


def class_type(texts: list[str] | tuple[str, ...], given: ClassType | None) -> ClassType:
    """The type that gives each text back as it is written."""
    if given == "text":
        return given
    if all(text.lower() in ("false", "true") for text in texts):
        return "bool"
    if all(re.fullmatch("0|-?[1-9][0-9]{0,17}", text) for text in texts):
        return given or "int"
    with suppress(ValueError):
        if all(text in (repr(float(text)), f"{float(text):.15g}") for text in texts):
            return "float"
    return "text"


def label_numbers(cells: Cells, table: Table, layout: Layout, ids: Ids, faults: Faults) -> Floats:
    labels = read_numbers(cells, table.separator, layout.limits, faults)
    finite, mend = np.isfinite(labels), "This metric needs a number in every row."
    faults.rows(~finite, ids, "label", "missing or not a finite number", mend)
    if layout.limits is not None:
        low, high = layout.limits
        labels = without_rounding(labels, low, high)
        fault, mend = (
            f"outside the declared range, {low:g} to {high:g}",
            "Declare a range that any label could lie in.",
        )
        faults.rows(finite & ((labels < low) | (labels > high)), ids, "label", fault, mend)
    return labels
