"""When two cells name the same class, slice or group.

Open-ended labels are stored as `canonical` texts, so what it returns must never change.
"""

import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterable
from functools import lru_cache

import numpy as np

from peekless._errors import InputError
from peekless._shared.text import quoted
from peekless._tables.columns.cells import cell_text
from peekless._tables.layout import Layout
from peekless._tables.values import Categories, Mask

# What a cell that holds no class is read as. No label is.
EMPTY = ""

_NUMBER = re.compile(r"([+-]?)(?=\.?[0-9])([0-9]*)(?:\.([0-9]*))?(?:e([+-]?[0-9]{1,4}))?")
_TRUTH = {"true": "1", "false": "0"}
_NO_VALUE = re.compile(r"[+-]?(nan|inf|infinity)|<na>|#(n/a|div/0!|value!|ref!|num!|name\?|null!)")
_SPACES = str.maketrans(
    {"\xa0": " ", "\u2007": " ", "\u2009": " ", "\u202f": " ", "\u200b": "", "\ufeff": ""}
)
# Colour codes, a final point, and the decimals that a whole number gets on its way through floats.
_STRAY = re.compile(r"\x1b\[[0-9;]*m|(?<=[0-9])\.0+$|(?<=\w)\.$")


def plain(text: str) -> str:
    """`text` trimmed, with its accents composed and every kind of space as the plain one."""
    return text.strip() if text.isascii() else unicodedata.normalize("NFC", text.translate(_SPACES).strip())


def folded(text: str) -> str:
    """`plain`, with letter case folded."""
    return unicodedata.normalize("NFC", plain(text).casefold())


def canonical(text: str) -> str:
    """The spelling that `4`, ` 4.0` and `04` share, as do `TRUE`, `true` and `1`."""
    text = folded(text)
    found = _NUMBER.fullmatch(text)
    if not found:
        return _TRUTH.get(text, text)
    sign, whole, fraction, exponent = found.groups("")
    padded = (whole + fraction).lstrip("0")
    digits = padded.rstrip("0")
    if not digits:
        return "0"
    point = len(padded) - len(fraction) + int(exponent or 0)
    if abs(point) > 40:
        number = f"0.{digits}e{point}"
    elif point >= len(digits):
        number = digits.ljust(point, "0")
    else:
        number = f"{digits[:point]}.{digits[point:]}" if point > 0 else f"0.{'0' * -point}{digits}"
    return sign.strip("+") + number


def is_number(text: str) -> bool:
    return _NUMBER.fullmatch(text.strip().lower().replace(",", ".")) is not None


def likeness(text: str) -> str:
    """What a value shares with a slip in writing it, as `Cat` and `1.0` do. `3.10` is no slip for `3.1`."""
    text = folded(unicodedata.normalize("NFKC", _STRAY.sub("", text)))
    return _TRUTH.get(text, text)


def twins(column: Categories, key: Callable[[str], str] = likeness) -> Mask:
    """The rows that spell a value otherwise than most rows with it do. `column` is compact."""
    rising = np.bincount(column.codes, minlength=len(column.texts)).argsort(kind="stable").tolist()
    usual = {key(column.texts[code]): column.texts[code] for code in rising}
    return column.where(lambda text: usual[key(text)] != text)


def declare_classes(classes: object) -> tuple[str, ...]:
    """The host's classes as texts, in the order given."""
    if isinstance(classes, str | bytes | set | frozenset) or not isinstance(classes, Iterable):
        raise InputError(
            "The classes are a list in order, such as ['no', 'yes'], with the positive one last; or 'auto', "
            "'exact' or 'text'."
        )
    texts = tuple(plain(cell_text(name)) for name in classes)
    if len(texts) < 2 or EMPTY in texts:
        raise InputError("Declare at least two classes, none of them empty.")
    if twice := [text for text, times in Counter(texts).items() if times > 1]:
        raise InputError(f"The class {quoted(twice[0])} is declared twice. Name each class once.")
    return texts


def are_sorted(layout: Layout) -> bool:
    """Whether the classes are in the order that scikit-learn gives their columns."""
    classes = list(layout.classes or ())
    are_numbers = all(is_number(name) and "," not in name for name in classes)
    is_text = layout.class_type == "text" or not are_numbers
    return (is_text and classes == sorted(classes)) or (are_numbers and classes == sorted(classes, key=float))


def class_reader(layout: Layout) -> Callable[[str], str]:
    """The function from a cell's text to its class as the host wrote it, or to `EMPTY` for no value."""
    return _class_reader(tuple(layout.classes or ()), layout.exact_spelling)


@lru_cache(maxsize=32)
def _class_reader(classes: tuple[str, ...], is_exact: bool) -> Callable[[str], str]:
    """A text names the one class that it matches, by the strictest spelling under which it matches any."""
    spellings: list[tuple[Callable[[str], str], dict[str, list[str]]]] = []
    for spell in (plain,) if is_exact else (plain, folded, canonical):
        alike: dict[str, list[str]] = {}
        for name in classes:
            alike.setdefault(spell(name), []).append(name)
        spellings.append((spell, alike))
    # R writes T and F for true and false.
    for one, other in (("01", "ft"), ("ft", "01")):
        if not is_exact and sorted(map(canonical, classes)) == list(one):
            alike |= {same: alike[text] for text, same in zip(one, other, strict=True)}

    def read(text: str) -> str:
        for spell, alike in spellings if classes else ():
            if len(found := alike.get(spell(text), [])) == 1:
                return found[0]
        loose = canonical(text)
        return EMPTY if _NO_VALUE.fullmatch(loose) else plain(text) if classes or is_exact else loose

    remembered = lru_cache(maxsize=4096)(read)
    return lambda text: remembered(text) if len(text) < 100 else read(text)
