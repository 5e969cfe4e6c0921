"""Reads a column of numbers as people write them: with decimal commas, marks between thousands, or signs."""

from typing import TYPE_CHECKING

import numpy as np

from peekless._tables.columns.cells import Cells, as_text, flat
from peekless._tables.faults import Faults
from peekless._tables.values import Floats

if TYPE_CHECKING:
    import polars as pl

Range = tuple[float, float]

# A few steps of arithmetic in single precision are off by less than this share.
ROUNDING = 1e-6

# A number whose mark M surely stands between thousands, and one where it may or may not.
_GROUPED = r"^[+-]?[1-9][0-9]{0,2}(?:(?:[M][0-9]{2,3})+[M][0-9]{3}(?:[D][0-9]*)?|[M][0-9]{3}[D][0-9]*)$"
_DOUBTFUL = r"^[+-]?[1-9][0-9]{0,2}[M][0-9]{3}$"
_SPACED = r"^[+-]?[0-9]{1,3}(?:[\s'’][0-9]{3})+(?:[.,][0-9]*)?$"
_WORDS = {
    **dict.fromkeys(["true", "t"], "1"),
    **dict.fromkeys(["false", "f"], "0"),
    **dict.fromkeys(["", "na", "n/a", "#n/a", "<na>", "none", "null"], "nan"),
}
_AMBIGUOUS = (
    "Its numbers hold commas or points that may stand between thousands. Write them with a decimal point and "
    "no other mark, and not all with three decimals, as 1.2 in place of 1.200."
)
_PERCENT_IN_DOUBT = (
    "Its numbers have percent signs, and the range goes beyond ±1, so 50% could mean 50 or 0.5. Write them "
    "without the sign."
)


def read_numbers(cells: Cells, separator: str, limits: Range | None, faults: Faults) -> Floats:
    """One number for each cell. An empty cell gives NaN, and one that is no number gives infinity."""
    cells = flat(cells)
    if isinstance(cells, np.ndarray) and (
        cells.dtype.kind in "biuf" or set(map(type, cells)) <= {float, np.float64, bool}
    ):
        return cells.astype(np.float64)
    import polars as pl

    texts = as_text(cells) if isinstance(cells, np.ndarray) else cells
    numbers = texts.cast(pl.Float64, strict=False)
    for part in () if numbers.null_count() else (texts.head(100), texts):
        points = part.filter(part.str.contains(".", literal=True)).str.strip_chars()
        if not points.str.contains(_DOUBTFUL.replace("M", ".")).all() or (part is texts and not len(points)):
            return numbers.to_numpy()
    return _as_written(as_text(texts), separator, limits, faults)


def _as_written(texts: "pl.Series", separator: str, limits: Range | None, faults: Faults) -> Floats:
    """What `1,200` means is settled by the cells in which a comma or a point can mean only one thing."""
    import polars as pl

    texts = texts.str.to_lowercase().replace(_WORDS).str.replace("−", "-", literal=True)
    # Accountants put a loss in brackets, and a dash for zero.
    texts = texts.str.replace(r"^(\p{Sc}?)\s*\((.*[0-9].*)\)\s*(\p{Sc}?)$", "-$1$2$3")
    has_money = texts.str.contains(r"\p{Sc}").any()
    texts = texts.str.replace(r"^(?:\p{Sc}\s*-|-\s*\p{Sc})$", "0")
    texts = texts.str.replace(r"^(-?)\p{Sc}\s*|\s*\p{Sc}$", "$1")
    is_percent = texts.str.contains(r"[0-9]\s*%$")
    reach = max(map(abs, limits)) if limits else None
    if is_percent.any() and reach and reach > 1:
        faults.add(_PERCENT_IN_DOUBT)
    texts = texts.str.replace(r"([0-9])\s*%$", "$1")
    texts = texts.str.replace_all(r"[\s'’]", "").zip_with(texts.str.contains(_SPACED), texts)
    texts = texts.set(~texts.str.contains(r"^[+-]?(?:[0-9.,]+(?:e[+-]?[0-9]+)?|nan)$"), "inf")
    written, decimal, is_clear = texts, [], True
    for mark, other in (".,", ",."):
        is_grouped = written.str.contains(_GROUPED.replace("M", mark).replace("D", other))
        is_doubtful = written.str.contains(_DOUBTFUL.replace("M", mark))
        is_decimal = (written.str.contains(mark, literal=True) & ~is_grouped & ~is_doubtful).any()
        if is_grouped.any():
            texts = texts.str.replace_all(mark, "", literal=True).zip_with(is_grouped | is_doubtful, texts)
        elif is_doubtful.any() and not is_decimal:
            # No program writes 950 beside 1.200, and money seldom has three decimals.
            has_wholes = written.str.contains("^-?[0-9]+$").any()
            is_odd = has_money or (has_wholes and (is_doubtful & written.str.ends_with("0")).any())
            is_decimal = (mark == "." and separator == "," and not is_odd) or (reach or 1e3) < 1e3
            is_clear &= is_decimal
        is_clear &= not (is_decimal and is_grouped.any())
        decimal.append(is_decimal)
    if all(decimal) or not is_clear:
        faults.add(_AMBIGUOUS)
    scaled = (texts + "e-2").zip_with(is_percent, texts)
    return (
        scaled.str.replace(",", ".", literal=True).cast(pl.Float64, strict=False).fill_null(np.inf).to_numpy()
    )


def without_rounding(numbers: Floats, low: float, high: float) -> Floats:
    """`numbers`, with each that is past a limit by no more than single precision's rounding put at that limit."""
    for limit, is_past in ((low, numbers < low), (high, numbers > high)):
        if is_past.any():
            slack = min(ROUNDING * max(abs(limit), 1), 1e-3 * (high - low))
            numbers = np.where(is_past & (np.abs(numbers - limit) <= slack), limit, numbers)
    return numbers
