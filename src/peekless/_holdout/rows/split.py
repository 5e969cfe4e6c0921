"""Decides which rows are scored, which are dev rows, and which are kept in reserve."""

import os

import numpy as np

from peekless._errors import InputError
from peekless._holdout.record.settings import Settings
from peekless._shared.checks import number
from peekless._shared.spelling import named
from peekless._tables.solution import DEV, IGNORED, RESERVE, SCORED
from peekless._tables.values import Integers, Mask

KINDS = {"scored": SCORED, "dev": DEV, "reserve": RESERVE}
_NAMES = {DEV: "dev", RESERVE: "reserve"}


def split(
    count: int, dev: object, reserve: object, usage: Integers | None, groups: Integers | None
) -> Integers | None:
    """Each row's usage, or None if all are scored. `dev` and `reserve` are shares, masks, or None."""
    rows = np.full(count, SCORED, np.int8) if usage is None else usage.astype(np.int8)
    shares = {}
    for kind, given in ((DEV, dev), (RESERVE, reserve)):
        name = _NAMES[kind]
        if given is not None and np.any(rows == kind):
            raise InputError(
                f"The solution has its own Usage or split column. Drop that column, or the {name} setting."
            )
        if np.ndim(given):  # type: ignore[arg-type]
            _mark(rows, kind, np.asarray(given))
        elif given is not None and (share := number(name, given, at_least=0, below=1)):
            shares[kind] = share
    if groups is not None:
        refuse_torn(rows, groups)
    units = units_among(rows != IGNORED, groups)
    for kind, share in shares.items():
        wanted = round(units * share)
        if not 0 < wanted < units_among(rows == SCORED, groups):
            what, name = "rows" if groups is None else "groups", "dev share" if kind == DEV else "reserve"
            raise InputError(
                f"A {name} of {share} of {units:,} {what} leaves one side empty. Choose shares that leave "
                f"some {what} of each kind."
            )
        draw(rows, rows == SCORED, groups, wanted, kind)
    if not np.any(rows == SCORED):
        raise InputError("No row is left to score. Mark some rows Public, or keep fewer in reserve.")
    return rows if np.any(rows != SCORED) else None


def usage_with_more(
    old: Integers,
    count: int,
    marks: Integers | None,
    to: str | None,
    groups: Integers | None,
    first: Settings,
    present: Settings,
) -> Integers:
    """The usage of the `old` rows and of so many new ones, which go `to` one kind or else by their own `marks`.

    With neither, a row that joins a group takes its kind, and the others are split by the `first` shares.
    """
    if to is not None and marks is not None:
        raise InputError(
            f"The new rows have their own Usage or split column. Drop that column, or {named('to')}."
        )
    more = np.full(count, KINDS[to or "scored"], np.int8) if marks is None else marks.astype(np.int8)
    usage = np.concatenate([old, more])
    fresh = np.arange(len(usage)) >= len(old)
    if groups is not None:
        fresh &= ~_join_groups(usage, groups, len(old), to, is_marked=marks is not None)
    if to is not None or marks is not None:
        return usage
    units = units_among(fresh, groups)
    before, total = (it.rows + it.reserve_rows + it.dev_rows for it in (present, first))
    for kind, had in ((RESERVE, first.reserve_rows), (DEV, first.dev_rows)):
        # Rounding the running total keeps the shares, even if rows come one at a time.
        wanted = round((before + units) * had / total) - round(before * had / total)
        among = fresh & (usage == SCORED)
        draw(usage, among, groups, min(wanted, units_among(among, groups)), kind)
    return usage


def _join_groups(usage: Integers, groups: Integers, old: int, to: str | None, is_marked: bool) -> Mask:
    """Give each row from `old` on the kind of the group that it joins, and return the rows that join one.

    A row that `is_marked` Public or Private takes either kind, since the host need not know which its group has.
    """
    if is_marked:
        refuse_torn(np.where(usage == RESERVE, SCORED, usage), groups)
    kind_of = np.full(int(groups.max()) + 1, -1, np.int8)
    for kind in KINDS.values():
        kind_of[groups[:old][usage[:old] == kind]] = kind
    joins: Mask = (np.arange(len(usage)) >= old) & (usage != IGNORED) & (kind_of[groups] >= 0)
    if to is not None and (strays := int(np.count_nonzero(kind_of[groups[joins]] != KINDS[to]))):
        raise InputError(
            f"{strays:,} of the new rows are of groups that the holdout has already, as rows of another kind than "
            f"'{to}'. A group is never split. Nothing was added. Leave those rows out, or add them without "
            f"{named('to')}, so that each goes with its group."
        )
    usage[joins] = kind_of[groups[joins]]
    refuse_torn(usage, groups)
    return joins


def draw(usage: Integers, among: Mask, groups: Integers | None, wanted: int, kind: int) -> None:
    """Give `kind` to so many of the units `among`, drawn uniformly by the operating system's generator."""
    if not wanted:
        return
    rows = np.flatnonzero(among)
    unit_of = np.arange(len(rows)) if groups is None else np.unique(groups[rows], return_inverse=True)[1]
    units = int(unit_of.max()) + 1
    drawn = np.zeros(units, bool)
    drawn[np.frombuffer(os.urandom(8 * units), np.uint64).argpartition(wanted - 1)[:wanted]] = True
    usage[rows[drawn[unit_of]]] = kind


def refuse_torn(usage: Integers, groups: Integers) -> None:
    held = np.concatenate([np.unique(groups[usage == kind]) for kind in (SCORED, DEV, RESERVE)])
    if torn := int(np.count_nonzero(np.bincount(held) > 1)):
        raise InputError(
            f"The split cuts through {torn:,} of the groups. Put each group on one side, or drop the split and "
            "give a share for the reserve."
        )


def units_among(among: Mask, groups: Integers | None) -> int:
    return int(among.sum()) if groups is None else len(np.unique(groups[among]))


def _mark(usage: Integers, kind: int, mask: Mask) -> None:
    if mask.dtype != bool or mask.shape != usage.shape:
        raise InputError(
            f"{_NAMES[kind]} must be a share, or one True or False for each of the {len(usage):,} rows."
        )
    if np.any(mask & np.isin(usage, list(_NAMES))):
        raise InputError("Some rows are marked both as dev rows and as reserve. Give each row one kind.")
    usage[mask & (usage == SCORED)] = kind
