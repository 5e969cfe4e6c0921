"""Inspect's built-in ways to turn an item's epochs into one score, by the names that logs give them."""

import re
from collections.abc import Callable, Sequence
from math import comb, nan
from statistics import fmean, median, mode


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


_PLAIN: dict[str, Callable[[Sequence[float]], float]] = {
    "mean": fmean,
    "median": median,
    "mode": mode,
    "majority": _majority,
    "max": max,
    "min": min,
}
_WITH_K = {"at_least": _at_least, "pass_at": _pass_at, "pass_k": _pass_k}


def built_in(name: str, grades: Sequence[float]) -> float | None:
    """An item's score, or None where the log does not say enough: for a task's own reducer, and for one that
    counts correct epochs where some have partial credit, since the score that counts as correct is not logged."""
    if found := re.fullmatch(r"(at_least|pass_at|pass_k)_(\d{1,4})", name):
        return _WITH_K[found[1]](int(found[2]), grades) if set(grades) <= {0.0, 1.0} else None
    return _PLAIN[name](grades) if name in _PLAIN else None
