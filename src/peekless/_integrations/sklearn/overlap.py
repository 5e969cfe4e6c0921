"""Notices training data that holds the holdout's own rows. It compares features and indexes, and never a label."""

from collections.abc import Iterable
from itertools import pairwise
from typing import Any

import numpy as np
from scipy import sparse

from peekless._errors import InputError
from peekless._holdout.holdout import Holdout, service_of
from peekless._integrations.searches import seen_already
from peekless._integrations.sklearn.predictions import is_joined, is_pandas
from peekless._tables.columns.cells import cell_text
from peekless._tables.values import Integers, Mask

# Equal features are taken for a copy only if there are so many times more of them than chance explains.
_BEYOND_CHANCE = 10
_NO_COINCIDENCE = 1e-3


def check_unseen(holdout: Holdout, features: Any, training: Any, allow_overlap: bool) -> bool:
    """Refuse training data that holds hidden rows, or seems to unless that is allowed. Say if it holds dev rows."""
    service, dev_ids = service_of(holdout), set(map(str, holdout.dev_ids))
    ids = map(cell_text, features.index) if is_joined(holdout, features) else service.ids.texts()
    is_dev = np.array([id in dev_ids for id in ids], dtype=bool)
    try:
        own, trained = _marks(features).reshape(is_dev.shape), _marks(training)
    except (
        TypeError,
        ValueError,
    ):  # Some estimators take containers of their own, whose rows cannot be read.
        return False
    counts = np.unique(own, return_counts=True)[1]
    equal_pairs = float(np.sum(counts * (counts - 1) / 2))
    # How often two of the holdout's own rows are equal tells how often an unrelated row would equal one.
    chance = min(1, (equal_pairs + 1) / max(1, len(own) * (len(own) - 1) / 2))
    shared, agree = _counterparts(features, training, own, trained)
    same = shared & (agree and chance ** np.count_nonzero(shared) < _NO_COINCIDENCE)
    in_training = np.isin(own, trained)
    has_names = is_pandas(training) and is_pandas(features) and training.index.dtype.kind not in "iu"

    def copied(rows: Mask) -> int:
        found = int(np.count_nonzero(rows & in_training))
        return found if found > max(2, _BEYOND_CHANCE * chance * len(trained) * np.count_nonzero(rows)) else 0

    if seen := int(np.count_nonzero(same & ~is_dev)):
        raise InputError(seen_already("X", seen))
    signs = {
        "its features": copied(~np.isin(own, own[is_dev])),
        "its index": int(np.count_nonzero(shared & ~is_dev)) if has_names else 0,
    }
    if signs["its features"] and in_training[~is_dev].all():
        raise InputError(seen_already("X", int(np.count_nonzero(~is_dev))))
    for sign, seen in signs.items():
        if seen and not allow_overlap:
            raise InputError(
                f"{seen_already(f'To judge by {sign}, X', seen)} If these are other examples that only look the "
                "same, pass allow_overlap=True."
            )
    return bool(same.any() or copied(is_dev))


def _counterparts(features: Any, training: Any, own: Integers, trained: Integers) -> tuple[Mask, bool]:
    """Which of the holdout's rows have a training row of the same name, and whether all such pairs are equal.

    A row's name is its index label, or else its place. Two unrelated tables share names too, if each was numbered
    from 0, but then their features differ.
    """
    indexed = is_pandas(features) and is_pandas(training)
    names, trained_names = (
        (features.index, training.index) if indexed else (range(len(own)), range(len(trained)))
    )
    known, pairs = set(trained_names), set(zip(trained_names, trained.tolist(), strict=True))
    rows = list(zip(names, own.tolist(), strict=True))
    shared = np.array([name in known for name, _ in rows], dtype=bool)
    return shared, all(row in pairs for row in rows if row[0] in known)


def _marks(table: Any) -> Integers:
    """A hash of each row, the same whether its numbers are stored as integers or as floats."""
    rows: Iterable[Any]
    if sparse.issparse(table):
        rows = _sparse_rows(table)
    else:
        rows = table if isinstance(table, list | tuple) else np.asarray(table)
    return np.fromiter(map(_mark, rows), np.int64)


def _sparse_rows(table: Any) -> Iterable[Any]:
    table = table.tocsr().sorted_indices()
    for start, end in pairwise(table.indptr):
        yield np.concatenate([table.indices[start:end], table.data[start:end]])


def _mark(row: Any) -> int:
    try:
        return hash(np.asarray(row, dtype=float).tobytes())
    except (TypeError, ValueError):
        return hash(repr(row.tolist() if isinstance(row, np.ndarray | np.generic) else row))
