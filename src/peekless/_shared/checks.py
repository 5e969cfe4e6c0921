"""Checks on what users pass as settings. Their messages quote the value: pass no secret.

A `name` that is a parameter's is spelled for the surface in use. Any other is a phrase, and stands as it is.
"""

import math
import numbers
import operator
from fractions import Fraction

from peekless._errors import InputError
from peekless._shared.spelling import named

LONGEST_LABEL = 255


def number(
    name: str,
    value: object,
    *,
    above: float | None = None,
    at_least: float | None = None,
    below: float | None = None,
    at_most: float | None = None,
) -> float:
    """Return `value` as a finite float within the limits, or raise `InputError`."""
    limits = [
        (words, limit, holds)
        for words, limit, holds in [
            ("above", above, operator.gt),
            ("at least", at_least, operator.ge),
            ("below", below, operator.lt),
            ("at most", at_most, operator.le),
        ]
        if limit is not None
    ]
    if isinstance(value, numbers.Real) and not isinstance(value, bool):
        # An integer too large for a float is as unusable as infinity.
        result = math.inf if isinstance(value, int) and value.bit_length() > 1023 else float(value)
        if math.isfinite(result) and all(holds(result, limit) for _, limit, holds in limits):
            return result
    wanted = " and".join(f" {words} {limit:g}" for words, limit, _ in limits)
    hint = ""
    if 1 in (below, at_most) and isinstance(value, int | float) and 2 <= value <= 100:
        hint = f" For {value:g}%, write {value / 100:g}."
    raise InputError(f"{_subject(name)} must be a finite number{wanted}; got {value!r:.60}.{hint}")


def count(name: str, value: object, *, at_least: int = 1, at_most: int | None = None) -> int:
    """Return `value` as an int within the limits, or raise `InputError`."""
    if isinstance(value, numbers.Integral) and not isinstance(value, bool):
        result = int(value)
        if result >= at_least and (at_most is None or result <= at_most):
            return result
    wanted = f"at least {at_least:,}" if at_most is None else f"from {at_least:,} to {at_most:,}"
    raise InputError(f"{_subject(name)} must be a whole number, {wanted}; got {value!r:.60}.")


def label(name: str, value: object) -> str:
    """Return a name or a key as text of a sane length, or raise `InputError`."""
    if not isinstance(value, str | numbers.Number):
        raise InputError(f"{_subject(name)} must be text; got a {type(value).__name__}.")
    text = str(value).encode(errors="replace").decode()
    if not text.strip() or len(text) > LONGEST_LABEL:
        raise InputError(
            f"{_subject(name)} must have from 1 to {LONGEST_LABEL} characters, not all blank; got {len(text):,}."
        )
    return text


def switch(name: str, value: object) -> bool:
    """Return `value` as a bool, or raise `InputError`: the text "false" would be true."""
    if isinstance(value, str):
        raise InputError(f"{_subject(name)} must be true or false, and not text; got {value!r:.60}.")
    return bool(value)


def as_written(value: float) -> Fraction:
    """The decimal that a user typed: 0.29 is 29/100, not the float just below it."""
    return Fraction(repr(float(value)))


def _subject(name: str) -> str:
    return named(name) if name.isidentifier() else name
