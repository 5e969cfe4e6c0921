"""Keeps users' text as text wherever it is shown."""

import re
from decimal import ROUND_CEILING, ROUND_FLOOR, ROUND_HALF_EVEN, Context, Decimal
from typing import Literal

# Control characters, line separators, lone surrogates, and the marks that reorder text.
_ACTIVE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(text: str) -> str:
    """`text` on one line, with anything that a terminal would act on spelled out as an escape."""
    return _ACTIVE.sub(lambda found: found.group().encode("unicode_escape").decode(), text)


def quoted(text: str, longest: int = 60) -> str:
    """`text` in quotes for a message, printable and cut to a readable length."""
    return f"'{printable(text[:longest])}{'…' if len(text) > longest else ''}'"


def counted(number: int, one: str, many: str | None = None) -> str:
    """'1 row' or '2,000 rows'."""
    return f"{number:,} {one if number == 1 else many or one + 's'}"


def spreadsheet_cell(text: str) -> str:
    """`text` for a CSV export, led by an apostrophe if a spreadsheet would run it as a formula."""
    text = printable(text)
    return f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@")) else text


def rounded(score: float, step: float, way: Literal["down", "up", "nearest"] = "nearest") -> str:
    """`score` to one more decimal than a grid of `step` needs. Round the ends of an interval outwards."""
    rounding = {"down": ROUND_FLOOR, "up": ROUND_CEILING, "nearest": ROUND_HALF_EVEN}[way]
    last_place = Decimal(1).scaleb(min(0, int(Decimal(repr(step)).normalize().as_tuple().exponent) - 1))
    return f"{Decimal(repr(score)).quantize(last_place, rounding, Context(prec=1000)):f}"
