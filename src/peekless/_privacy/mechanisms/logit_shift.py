"""How far one person can move the log-odds that a private run passes, once its verdict may be flipped."""

import math
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from peekless._privacy.guarantees import Guarantee, PureDp

Floats = NDArray[np.float64]

_SLOPES = np.concatenate([[0.0], np.geomspace(1e-4, 20, 800)])
_ROUND_UP = 1 + 1e-9
_LEAST = 1e-9  # covers absolute rounding error, and keeps the noise's grid above zero


def flipped_logit(chance: Floats | float, flip: float) -> Floats:
    """The log-odds of a verdict that passes with this chance and is then flipped with chance `flip`."""
    kept = 1 - 2 * flip
    with np.errstate(divide="ignore"):
        return np.asarray(np.log(flip + kept * chance) - np.log(flip + kept * (1 - chance)))


def logistic(logit: Floats | float) -> Floats:
    return np.asarray(np.exp(-np.logaddexp(0, -np.asarray(logit))))


def logit_shift(guarantee: Guarantee, flip: float) -> float:
    """An upper bound on the move of `flipped_logit` between neighbours. Infinite if there is none."""
    if flip == 0:
        return max(2 * guarantee.epsilon, _LEAST) if isinstance(guarantee, PureDp) else math.inf
    before, after = _corners(guarantee)
    return float(np.max(flipped_logit(after, flip) - flipped_logit(before, flip))) * _ROUND_UP + _LEAST


@lru_cache(maxsize=64)
def _corners(guarantee: Guarantee) -> tuple[Floats, Floats]:
    """The corners of a polygon that holds every pair (p, p′) of passing chances with p + p′ ≤ 1.

    Its edges lie on the lines p′ = eˣp + δ(x). Every such line is valid for every p, so where one edge
    hands over to the next affects only tightness.
    """
    if isinstance(guarantee, PureDp):
        return logistic(np.array([-guarantee.epsilon])), logistic(np.array([guarantee.epsilon]))
    from peekless._privacy.accountant import run_profile

    exponents = np.unique(np.append(_SLOPES, min(getattr(guarantee, "epsilon", 0.0), 20)))[::-1]
    slopes, heights = np.exp(exponents), np.clip(run_profile(guarantee, exponents), 0, 1)
    with np.errstate(divide="ignore", invalid="ignore"):
        meetings = np.nan_to_num(np.diff(heights) / -np.diff(slopes))
    handovers = np.maximum.accumulate(np.clip(np.concatenate([[0], meetings, [0.5]]), 0, 0.5))
    on_diagonal = (1 - heights) / (1 + slopes)
    before = np.minimum(np.stack([handovers[:-1], handovers[1:]]), on_diagonal)
    return before, np.minimum(slopes * before + heights, 1)
