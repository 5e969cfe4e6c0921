"""Inspect's built-in ways to turn an item's epochs into one score, by the names that logs give them."""

import re
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from math import comb, isclose, nan
from statistics import fmean, median, mode
from typing import TypeAlias

Reducer: TypeAlias = Callable[[Sequence[float]], float]


def _majority(scores: Sequence[float]) -> float:
    commonest = mode(scores)
    return commonest if 2 * scores.count(commonest) > len(scores) else nan


def _at_least(k: int, scores: Sequence[float]) -> float:
    return float(scores.count(1.0) >= k)


def _pass_at(k: int, scores: Sequence[float]) -> float:
    """The chance that k of the epochs, drawn without replacement, include a correct one."""
    draws = comb(len(scores), k)
    return 1 - comb(len(scores) - scores.count(1.0), k) / draws if draws else nan


def _pass_k(k: int, scores: Sequence[float]) -> float:
    """The chance that k of the epochs, drawn without replacement, are all correct."""
    draws = comb(len(scores), k)
    return comb(scores.count(1.0), k) / draws if draws else nan


_PLAIN: dict[str, Reducer] = {
    "mean": fmean,
    "median": median,
    "mode": mode,
    "majority": _majority,
    "max": max,
    "min": min,
}
_WITH_K = {"at_least": _at_least, "pass_at": _pass_at, "pass_k": _pass_k}


def passing_score(name: str, logged: Iterable[tuple[Sequence[float], float]]) -> float | None:
    """The score from which an epoch counts as correct, for the reducers that count such epochs.

    A log does not state it. This is the highest that explains the log's results, given as pairs of an
    item's grades and its result. The true one is no higher, so no item gets more than it has earned.
    """
    reduce = built_in(name)
    if reduce is None or name in _PLAIN:
        return None
    passing = 1.0
    for grades, result in logged:
        for bar in sorted({passing, *(grade for grade in grades if 0 < grade < passing)}, reverse=True):
            if isclose(reduce([float(grade >= bar) for grade in grades]), result, abs_tol=1e-9):
                passing = bar
                break
    return passing


def built_in(name: str) -> Reducer | None:
    """The reducer with this name, or None for a task's own."""
    if found := re.fullmatch(r"(at_least|pass_at|pass_k)_(\d{1,4})", name):
        return partial(_WITH_K[found[1]], int(found[2]))
    return _PLAIN.get(name)
