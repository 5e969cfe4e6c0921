"""Settles a solution's classes, and checks its labels against the schema. A message says where, and never what."""

import re
from contextlib import suppress
from dataclasses import replace
from typing import Literal, TypeAlias

import numpy as np

from peekless._shared.spelling import option
from peekless._tables.columns.cells import Cells
from peekless._tables.columns.classes import EMPTY, canonical, class_reader, is_number, likeness, twins
from peekless._tables.columns.reading import Reading
from peekless._tables.faults import examples
from peekless._tables.layout import ClassType, Layout
from peekless._tables.values import Categories, Values

# How a new holdout comes by its classes. "exact" is "auto" with every spelling apart, or "text" if they are many.
Settling: TypeAlias = Literal["declared", "auto", "exact", "text"]

_MOST_CLASSES = 10_000
_MISSING = {"na", "n/a", "null", "\\n"}
_MISSING_AMONG_NUMBERS = {*_MISSING, "none", "missing", "?", ".", "-", "-100", "-999"}
_NEGATIVE_AND_POSITIVE = ("0 1", "-1 1", "no yes", "n y", "f t", "neg pos", "negative positive")


def read_labels(cells: Cells, reading: Reading, settling: Settling | None) -> tuple[Values, Layout]:
    """The labels and the schema. Each class is listed once, and in the schema's order."""
    if reading.layout.expects != "number":
        return _classes(cells, reading, settling)
    limits, mend = reading.layout.limits, "Declare a range that any label could lie in."
    labels = reading.numbers(cells, "label", limits)
    return reading.within(labels, "label", limits, mend) if limits else labels, reading.layout


def _classes(cells: Cells, reading: Reading, settling: Settling | None) -> tuple[Categories, Layout]:
    layout, first = reading.layout, cells[0] if reading.encoding is None else None
    # An object tells text and floats from whole numbers, as their spelling alone does not.
    given: ClassType | None = (
        "text" if isinstance(first, str) else "float" if isinstance(first, float | np.floating) else None
    )
    spellings = reading.texts(cells).respelled(class_reader(replace(layout, exact_spelling=True))).compact()
    if settling == "declared":
        layout = replace(layout, class_type=class_type(layout.classes or (), given), exact_spelling=False)
    elif settling:
        layout = _settled(spellings, given, settling, reading)
    labels = spellings.respelled(class_reader(layout))
    mend = "Fill them in, or drop those rows. A class that is spelled like a missing number must be declared."
    reading.note(labels.where(EMPTY.__eq__), "label", "missing", mend)
    if layout.classes:
        known = {EMPTY, *layout.classes}
        fault = f"not among the classes, {examples(layout.classes, most=10)}"
        mend = f"Declare every class with {option('classes')}." if settling else "Spell each as one of those."
        reading.note(
            labels.where(lambda text: text not in known), "label", fault, mend + reading.assumed_encoding
        )
    else:
        reading.check_open_ended(labels)
    return labels.compact(layout.classes), layout


def _settled(spellings: Categories, given: ClassType | None, settling: Settling, reading: Reading) -> Layout:
    layout, faults = reading.layout, reading.faults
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
        _doubt(spellings, found, settling, reading)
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


def _doubt(spellings: Categories, found: list[str], settling: Settling, reading: Reading) -> None:
    """Note the labels that may be a class of their own, or may be a slip."""
    apart = f"set {option('classes', repr('exact'))}"
    # Open-ended text is compared by value, which would merge 250.1 and 250.10.
    alike = (
        twins(spellings) if settling == "auto" else twins(spellings.respelled(likeness).compact(), canonical)
    )
    mend = f"Spell them alike, or declare the classes. If each spelling is a class of its own, {apart}."
    reading.note(alike, "label", "spelled almost like another, as x and X are, or 1 and 1.0", mend)
    others = [text for text in found if text.lower() not in _MISSING_AMONG_NUMBERS]
    missing = _MISSING_AMONG_NUMBERS if others and all(map(is_number, others)) else _MISSING
    # Beside the codes 0, 1 and 2, it marks rows that have no label.
    missing = missing | {"-1"} if {"0", "1", "2"} <= {*found} and "-2" not in found else missing
    gaps = spellings.where(lambda text: text.lower() in missing)
    mend = f"Drop those rows. If it is a class, {apart}, or declare the classes."
    reading.note(gaps, "label", "spelled like a missing value, such as R's NA", mend)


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
