"""Tells the host of a new holdout when its rows are too few."""

import math
from fractions import Fraction

from peekless._holdout.bounds.scale import Bounds
from peekless._holdout.mechanisms.scoring import Scoring
from peekless._holdout.planning.widths import middle_half_width
from peekless._shared.spelling import option
from peekless._shared.text import counted

# About what a search of a thousand models releases without guesses.
_BITS_OF_A_SEARCH = 40
# Half-widths, as shares of the metric's range.
_TOO_WIDE = 0.1
_USELESS = 0.3


def shortage_of_rows(scoring: Scoring) -> str | None:
    """A warning that says what to do, or None if the rows are enough."""
    settings = scoring.settings
    if scoring.bounds.tail is None:
        return None
    width = scoring.scale.width
    searched = middle_half_width(scoring, _BITS_OF_A_SEARCH)
    if searched <= _TOO_WIDE * width or _once(scoring, settings.reserve_rows) <= _TOO_WIDE * width:
        return None
    rows = counted(settings.rows, "scored group" if settings.grouped else "scored row")
    if _once(scoring, settings.rows) > _USELESS * width:
        return f"With {rows} the intervals say nothing: that is too few. Add rows; `peekless plan` says how many."
    mend = (
        "Add rows, or send the candidates as one batch."
        if settings.reserve_rows
        else f"Keep a reserve ({option('reserve', '0.5')}) and reveal it once at the end, or send "
        "the candidates as one batch."
    )
    return (
        f"With {rows} a long search will leave intervals of about ±{searched:.2g}: that is too few to climb on. "
        f"{mend} `peekless plan` compares the ways."
    )


def _once(scoring: Scoring, rows: int) -> float:
    """The half-width of an ordinary interval on so many rows, in the middle of the range."""
    if not rows:
        return math.inf
    middle = sum(scoring.scale.utilities, Fraction(0)) / 2
    bounds = Bounds(scoring.scale, scoring.metric.public_bound(rows, not scoring.settings.grouped)[0])
    worst = bounds.at_least(middle, math.log((1 - scoring.settings.confidence) / 2))
    return math.inf if worst is None else float(middle) - worst
