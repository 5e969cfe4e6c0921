"""Keeps users' text as text wherever it is shown."""

import re
import unicodedata
from decimal import ROUND_CEILING, ROUND_FLOOR, ROUND_HALF_EVEN, Context, Decimal
from typing import Literal

# Control characters, line separators, lone surrogates, and the marks that reorder text.
_ACTIVE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
# Spaces that look like a plain one, or like none.
_ODD_SPACE = re.compile("[\xa0\u2000-\u200b\u202f\u205f\u2060\ufeff]")
# Letters, marks and symbols that are drawn as nothing: fillers, variation selectors and empty Braille.
_BLANK = re.compile(
    "[\u034f\u115f\u1160\u17b4\u17b5\u180b-\u180f\u2065\u2800\u3164\ufe00-\ufe0f\uffa0\ufff0-\ufff8\ufffc"
    "\U0001d159\U000e0000-\U000e0fff]"
)
# Where a formula could start. Spreadsheets in much of the world split a CSV file's lines at semicolons.
_FORMULA = re.compile(r"""(?:^|(?<=;))(?=[\s"]*[-=+@])""")
_WHOLE_PART = re.compile(r"(?<![.\d])\d{4,}")


def printable(text: str) -> str:
    """`text` on one line, with anything that a terminal would act on spelled out as an escape."""
    return _ACTIVE.sub(_escape, text)


def visible(text: str) -> str:
    """`text` without the characters that leave no mark, other than white space."""
    kept = (it for it in _BLANK.sub("", text) if it.isspace() or unicodedata.category(it) not in ("Cc", "Cf"))
    return "".join(kept)


def quoted(text: str, longest: int = 60) -> str:
    """`text` in quotes for a message, printable and cut to a readable length. An odd space shows as one."""
    return f"'{_ODD_SPACE.sub(_escape, printable(text[:longest]))}{'…' if len(text) > longest else ''}'"


def counted(number: int, one: str, many: str | None = None) -> str:
    """'1 row' or '2,000 rows'."""
    return f"{number:,} {one if number == 1 else many or one + 's'}"


def separated(figures: str) -> str:
    """'1234.5 to 20000' as '1,234.5 to 20,000'."""
    return _WHOLE_PART.sub(lambda found: f"{int(found.group()):,}", figures)


def spreadsheet_cell(text: str) -> str:
    """`text` for a CSV export, with an apostrophe before each part that a spreadsheet would run as a formula."""
    return _FORMULA.sub("'", printable(text))


def rounded(score: float, step: float, way: Literal["down", "up", "nearest"] = "nearest") -> str:
    """`score` to one more decimal than a grid of `step` needs. Round the ends of an interval outwards."""
    rounding = {"down": ROUND_FLOOR, "up": ROUND_CEILING, "nearest": ROUND_HALF_EVEN}[way]
    last_place = Decimal(1).scaleb(min(0, int(Decimal(repr(step)).normalize().as_tuple().exponent) - 1))
    return f"{Decimal(repr(score)).quantize(last_place, rounding, Context(prec=1000)):f}"


def _escape(found: re.Match[str]) -> str:
    return found.group().encode("unicode_escape").decode()
