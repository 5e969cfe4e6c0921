"""Joins a submission's ids to the holdout's.

A message lists ids in sorted order or in the submission's, since the holdout's own order is secret.
"""

import re

import numpy as np

from peekless._errors import InputError
from peekless._shared.text import counted, quoted
from peekless._tables.columns.classes import canonical
from peekless._tables.faults import SHOWN, Faults, examples
from peekless._tables.ids import Ids
from peekless._tables.values import Integers
from peekless._tables.worker import fork_safe

ABSENT = -1

_ROUNDED = re.compile(r"[0-9]([.,][0-9]+)?[eE]\+[0-9]+")
_THOUSANDS = re.compile(r"[1-9][0-9]{0,2}([,'’ \xa0\u202f])[0-9]{3}(\1[0-9]{3})*")
_KEEP_AS_TEXT = "A spreadsheet or pandas may have read the ids as numbers: have it read that column as text."


def match(
    given: Ids,
    ids: Ids,
    faults: Faults,
    *,
    rows: Integers | None = None,
    may_lack: bool = False,
    may_repeat: bool = False,
    encoding: str | None = None,
) -> Integers:
    """For each given id, its place among the holdout's `rows` (by default all), or `ABSENT`."""
    places = _exact(given, ids)
    if places.min(initial=0) < 0:
        _match_respelled(given, ids, places, faults)
    if rows is None and len(given) == len(ids) and inverse(places, len(ids)).min() >= 0:
        return places
    # Unknown ids are counted first, and left out.
    times = np.bincount(places + 1, minlength=len(ids) + 1)[1:]
    wanted = np.arange(len(ids)) if rows is None else rows
    times = times if rows is None else times[rows]
    missing, repeated, unknown = wanted[times == 0], wanted[times > 1], np.flatnonzero(places < 0)
    if len(missing) and not may_lack:
        faults.add(
            f"{len(missing):,} of {counted(len(wanted), 'id')} {'is' if len(missing) == 1 else 'are'} missing "
            f"({examples(ids.least(SHOWN + 1, missing))}). Give a row for every id."
        )
    if len(unknown):
        shown = given.texts(unknown[: SHOWN + 1])
        faults.add(
            f"{counted(len(unknown), 'id is', 'ids are')} unknown ({examples(shown)}). "
            + _mend(shown, ids, encoding)
        )
    if len(repeated) and not may_repeat:
        faults.repeated(len(repeated), ids.least(SHOWN + 1, repeated))
    if len(repeated) and len(missing):
        spelling_of = {_loosely(text): text for text in ids.least(1_000, repeated)}
        for text in [text for text in ids.least(10_000, missing) if _loosely(text) in spelling_of][:1]:
            faults.add(
                f"{quoted(text)} and {quoted(spelling_of[_loosely(text)])} are two ids. {_KEEP_AS_TEXT}"
            )
    return places if rows is None else inverse(rows, len(ids) + 1)[places]


def inverse(places: Integers, count: int) -> Integers:
    """For each of so many places, the row that has it, or `ABSENT`."""
    # Rows with no place land in a spare slot at the end.
    sources = np.full(count + 1, ABSENT, dtype=np.int32)
    sources[places] = np.arange(len(places), dtype=np.int32)
    return sources[:count]


@fork_safe
def refuse_known(new: Ids, ids: Ids) -> None:
    """Refuse new rows that the holdout has. One that came back as `7.0` for `7` would count as fresh."""
    if new.are_positions:
        if ids.are_positions:
            return
        raise InputError("The holdout's rows have ids, so the new rows need ids too. Give one each.")
    if new.numbers is not None and ids.numbers is not None:
        alike = ids.texts(np.flatnonzero(np.isin(ids.numbers, new.numbers)))
    else:
        import polars as pl

        keys = pl.Series([canonical(text) for text in new.texts()] + new.column.str.to_lowercase().to_list())
        is_alike = ids.column.str.to_lowercase().is_in(keys.implode())
        if len(numbers := keys.cast(pl.Float64, strict=False).drop_nulls()):
            is_alike |= ids.column.cast(pl.Float64, strict=False).is_in(numbers.implode()).fill_null(False)
        alike = ids.column.filter(is_alike).to_list()
    if not alike:
        return
    if same := sorted({*alike} & {*new.texts()}):
        raise InputError(
            f"{counted(len(same), 'id is', 'ids are')} in the holdout already ({examples(same)}). Give only new "
            "rows, each with an id of its own."
        )
    known = {canonical(text): text for text in alike}
    twins = sorted(text for text in new.texts() if canonical(text) in known)
    # Ids that tell such twins apart already may go on doing so.
    if twins and len(set(map(canonical, ids.texts()))) == len(ids):
        raise InputError(
            f"The new id {quoted(twins[0])} looks like {quoted(known[canonical(twins[0])])}, which is in the "
            f"holdout already ({len(twins):,} in all). Give only new rows, with ids that differ by more than spelling."
        )


def _exact(given: Ids, ids: Ids) -> Integers:
    """The row of `ids` that holds each given id, or `ABSENT`."""
    if not len(given):
        return np.zeros(0, dtype=np.int32)
    if given.numbers is None or ids.numbers is None:
        return _exact_texts(given, ids)
    low, high = int(ids.numbers.min()), int(ids.numbers.max())
    if high - low <= 4 * len(ids) and low <= given.numbers.min() <= given.numbers.max() <= high:
        return inverse(ids.numbers - np.int64(low), high - low + 1).take(given.numbers - np.int64(low))
    given_order, order = np.argsort(given.numbers), np.argsort(ids.numbers)
    places = _nearest(given.numbers[given_order], given_order, ids.numbers[order], order)
    places[ids.numbers[places] != given.numbers] = ABSENT
    return places


def _exact_texts(given: Ids, ids: Ids) -> Integers:
    """Sorted hashes find the rows in half a join's time and memory. The texts have the last word."""
    row_bits = max(len(given), len(ids)).bit_length()
    places = _nearest(*_sorted_hashes(given, row_bits), *_sorted_hashes(ids, row_bits))
    if len(others := (ids.column.gather(places) != given.column).arg_true()):
        texts = given.column.gather(others)
        rows = ids.column.is_in(texts.implode()).arg_true()
        row_of = dict(zip(ids.column.gather(rows), rows, strict=True))
        places[others.to_numpy()] = [row_of.get(text, ABSENT) for text in texts]
    return places


def _sorted_hashes(ids: Ids, row_bits: int) -> tuple[Integers, Integers]:
    """The hashes in order, and their rows. Carried in a hash's low bits, a row sorts several times as fast."""
    keys = ids.column.hash().to_numpy() << np.uint64(row_bits)
    keys |= np.arange(len(ids), dtype=np.uint64)
    keys.sort()
    return keys >> np.uint64(row_bits), keys.astype(np.int32) & (2**row_bits - 1)


def _nearest(given: Integers, given_rows: Integers, known: Integers, known_rows: Integers) -> Integers:
    """For each given key, a row with that key if there is one. Both lists of keys are sorted."""
    places = np.empty(len(given), dtype=np.int32)
    is_same = np.array_equal(given, known)
    places[given_rows] = (
        known_rows if is_same else known_rows.take(np.searchsorted(known, given), mode="clip")
    )
    return places


def _loosely(id: str) -> str:
    """The spelling that an id shares with what a spreadsheet or pandas makes of it."""
    id = id.removesuffix(" 00:00:00")
    if grouped := _THOUSANDS.fullmatch(id):
        id = id.replace(grouped[1], "")
    return canonical(re.sub(r",0+$", "", id) if id.endswith((",0", ",00")) else id)


def _match_respelled(given: Ids, ids: Ids, places: Integers, faults: Faults) -> None:
    """Fill in `places` where a spreadsheet made `7` of `007`, or `7.0` of `7`, and one id alone fits."""
    unknown, missing = np.flatnonzero(places < 0), np.flatnonzero(inverse(places, len(ids)) < 0)
    # A stray id or two is refused without a pass over all the holdout's.
    if set(map(_loosely, ids.texts(missing))).isdisjoint(map(_loosely, given.texts(unknown))):
        return
    row_of: dict[str, int] = {}
    rivals: dict[str, list[int]] = {}
    for row, text in enumerate(ids.texts()):
        loose = _loosely(text)
        if row_of.setdefault(loose, row) != row:
            rivals.setdefault(loose, [row_of[loose]]).append(row)
    ambiguous = None
    for row, text in zip(unknown.tolist(), given.texts(unknown), strict=True):
        loose = _loosely(text)
        if loose in rivals:
            ambiguous = ambiguous or (text, *ids.least(2, np.array(rivals[loose])))
        else:
            places[row] = row_of.get(loose, ABSENT)
    if ambiguous:
        text, one, other = map(quoted, ambiguous)
        faults.add(f"The id {text} could be {one} or {other}. {_KEEP_AS_TEXT}")


def _mend(unknown: list[str], ids: Ids, encoding: str | None) -> str:
    if any(_ROUNDED.fullmatch(text) for text in unknown):
        return f"They look rounded. {_KEEP_AS_TEXT}"
    if encoding is None:
        return (
            "A pandas index and a dict's keys are matched to the ids. For values that are already in the "
            "holdout's order, pass a list or .to_numpy()."
        )
    mend = f"The holdout's ids look like {quoted(ids.least(1)[0])}."
    if encoding == "ascii" and not any("?" in text for text in unknown):
        return mend
    return f"{mend} The file was read as {encoding}: if that is wrong, save it as UTF-8."
