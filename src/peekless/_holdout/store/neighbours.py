"""Notices a vault beside a new one that holds the same rows, which would void the guarantees of both."""

import sqlite3
import zlib
from contextlib import closing, suppress
from itertools import islice
from pathlib import Path

import numpy as np

from peekless._errors import PeeklessError
from peekless._holdout.store.folders import FILE_NAME
from peekless._holdout.store.packing import unpack
from peekless._tables.ids import Ids
from peekless._tables.values import Categories, Values

_MOST_LOOKED_AT = 1000
_FEWEST_SHARED = 20


def twin_of(folder: Path, ids: Ids, labels: Values | None) -> Path | None:
    """A vault in the same parent folder that has many of these rows. None is changed, and none need be readable."""
    with suppress(OSError):
        for other in islice(folder.absolute().parent.iterdir(), _MOST_LOOKED_AT):
            with suppress(OSError, ValueError, KeyError, sqlite3.Error, zlib.error, PeeklessError):
                is_other = other.name != folder.name and (other / FILE_NAME).is_file()
                if is_other and _are_alike(ids, labels, *_rows_of(other)):
                    return other
    return None


def _rows_of(folder: Path) -> tuple[Ids, Values | None]:
    # Read in any other way, a vault of format 1 would gain a log.
    with closing(sqlite3.connect(f"{(folder / FILE_NAME).as_uri()}?immutable=1", uri=True)) as file:
        secrets = dict(file.execute("SELECT name, value FROM secrets WHERE name IN ('ids', 'labels')"))
    return Ids.from_bytes(secrets["ids"]), unpack(secrets["labels"]) if "labels" in secrets else None


def _are_alike(ids: Ids, labels: Values | None, their_ids: Ids, theirs: Values | None) -> bool:
    if type(labels) is not type(theirs) or (ids.numbers is None) != (their_ids.numbers is None):
        return False
    ours_by, theirs_by = (
        it.column.hash().to_numpy() if it.numbers is None else it.numbers for it in (ids, their_ids)
    )
    shared, ours_at, theirs_at = np.intersect1d(ours_by, theirs_by, assume_unique=True, return_indices=True)
    if len(shared) < max(_FEWEST_SHARED, min(len(ids), len(their_ids)) / 2):
        return False
    if labels is None or theirs is None:
        # Many evals number their items, so numbers alone say nothing.
        return ids.numbers is None or not set(ids.fingerprints.values()).isdisjoint(
            their_ids.fingerprints.values()
        )
    if isinstance(labels, Categories) and isinstance(theirs, Categories):
        ours, others = (
            labels.codes,
            theirs.positions_in({text: code for code, text in enumerate(labels.texts)}),
        )
    else:
        ours, others = np.asarray(labels), np.asarray(theirs)
    counts = np.unique(ours[ours_at], return_counts=True)[1] / len(shared)
    # Unrelated labels would differ about this often. A few corrections do not make a new test set.
    return bool(np.mean(ours[ours_at] != others[theirs_at]) < (1 - counts @ counts) / 4)
