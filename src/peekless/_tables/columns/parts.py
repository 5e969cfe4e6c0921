"""Reads how a solution's rows are parted and weighed: the split, the groups, the slices and the weights.

The size of a slice is secret, so no message here counts its rows.
"""

import re
from collections.abc import Collection, Mapping, Sequence

import numpy as np

from peekless._shared.spelling import option
from peekless._shared.text import quoted
from peekless._tables.columns.cells import Cells, distinct
from peekless._tables.columns.classes import canonical, folded, plain, twins
from peekless._tables.columns.names import words_of
from peekless._tables.columns.reading import Reading
from peekless._tables.faults import Faults, examples
from peekless._tables.values import Categories, Floats, Integers, Mask

SCORED, RESERVE, IGNORED, DEV = 0, 1, 2, 3
MAX_SLICES = 1_000

_USAGES = {"public": SCORED, "private": RESERVE, "ignored": IGNORED, "dev": DEV}
_USAGES |= {"publictest": SCORED, "privatetest": RESERVE}
_SPLIT = re.compile(
    r"usage|.*split|(sub|data)?set|part(ition)?|fold|phase|stage|source|origin|mode|type|group|cohort"
    r"|(is)?(train(ing)?|test|val(id|idation)?|holdout)"
)
_SEEN = re.compile(r"train(ing)?([ _-]?(set|data|split|val|[0-9]+))?")
_HELD = re.compile(
    r"(test(ing)?|val(id|idation)?|dev|eval(uation)?|h[oe]ld.?out)([ _-]?(set|data|split|[0-9]+))?"
)
_FLAG = re.compile(r"(train|training|test|holdout)|i[sn][ _]?(train|test|val|hold).*")


def may_be_split(name: str) -> bool:
    return any(map(_SPLIT.fullmatch, words_of(name)))


def usage_in(columns: Sequence[tuple[str, Cells]], reading: Reading, *, is_settled: bool) -> Integers | None:
    """Each row's usage, if a column that `may_be_split` gives it. Any other split must be settled by the host."""
    usage, faults = None, reading.faults
    for name, cells in columns:
        if isinstance(cells[0], list | tuple | dict | np.ndarray):
            continue
        column, kind = distinct(cells).respelled(folded).compact(), folded(name)
        if kind == "usage" or (kind == "split" and (_USAGES.keys() - {"dev"}) & {*column.texts}):
            if usage is not None:
                raise faults.refusal("It has more than one Usage or split column. Keep one.")
            usage = column.positions_in(_USAGES)
            mend = "The Usage or split column takes no other word: mend those, or rename the column."
            reading.note(usage < 0, "row", "not Public, Private, Dev or Ignored", mend)
        elif not is_settled and (held := _held_out(kind, column.texts)):
            example = f"{name}={held}"
            faults.add(
                f"The column {quoted(name)} seems to mark rows that models were trained or tuned on. Keep just the "
                f"held-out rows, as with {option('only', repr(example))}, or every row with "
                f"{option('only', repr('all'))}."
            )
    return usage


def _held_out(name: str, words: Sequence[str]) -> str | None:
    """A value for the held-out rows, if a column with this name and these words marks others."""
    if _FLAG.fullmatch(name) and len(words) == 2 and {*map(canonical, words)} in ({"0", "1"}, {"no", "yes"}):
        return sorted(map(canonical, words))["train" not in name]
    seen = sum(_SEEN.fullmatch(word) is not None for word in words)
    parts = seen + sum(_HELD.fullmatch(word) is not None for word in words)
    return "test" if parts > 1 or seen == len(words) or (name == "split" and len(words) > 1) else None


def rows_with(cells: Cells, only: str, faults: Faults) -> Integers:
    """The rows that `only`, which is `COLUMN=VALUE`, keeps."""
    value = canonical(only.rpartition("=")[2])
    rows = np.flatnonzero(distinct(cells).where(lambda text: canonical(text) == value))
    if not len(rows):
        raise faults.refusal(f"No row has {quoted(only)}. Check {option('only')}.")
    return rows


def named_groups(cells: Cells, reading: Reading) -> Categories:
    groups = distinct(cells).respelled(plain).compact()
    reading.note(groups.where("".__eq__), "row", "in no group", "Give each one.")
    mend = "Spell them alike if they are one group, or further apart if they are two."
    reading.note(twins(groups), "row", "in a group that is spelled almost like another", mend)
    return groups


def column_slices(columns: Mapping[str, Cells], masks: Collection[str], faults: Faults) -> dict[str, Mask]:
    """A slice `COLUMN=VALUE` for each value of each column. A row whose cell is empty is in none of them."""
    slices: dict[str, Mask] = {}
    for name, cells in columns.items():
        column = distinct(cells).respelled(plain).compact()
        check_slice_count(len(masks) + len(slices) + sum(map(bool, column.texts)), faults)
        if len(odd := np.unique(column.codes[twins(column)])):
            faults.add(
                f"In the column {quoted(name)}, {examples([column.texts[code] for code in odd])} may be another "
                "value's spelling, as x is of X, or 1.0 of 1. Spell them alike if so, or else further apart."
            )
        slices |= {f"{name}={text}": column.codes == code for code, text in enumerate(column.texts) if text}
    check_slice_count(len(masks), faults)
    for name in slices.keys() & masks:
        faults.add(f"Both a column and a mask make the slice {quoted(name)}. Rename the mask.")
    return slices


def check_slice_count(count: int, faults: Faults) -> None:
    if count > MAX_SLICES:
        raise faults.refusal(
            f"It would have more than {MAX_SLICES:,} slices. Slice by a column with fewer values, such as an "
            "age band in place of an age."
        )


def checked_weights(cells: Cells, reading: Reading) -> Floats:
    weights = reading.numbers(cells, "weight", None)
    reading.note(
        (weights < 0) | (weights > 1e50), "weight", "negative or too large", "Keep each from 0 to 1e50."
    )
    if not weights.any():
        reading.faults.add("Every weight is 0. Give some rows more.")
    return weights
