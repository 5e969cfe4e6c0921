"""A profile of the best of K runs from the overlap Σ √(pq) of its two output laws (Lemma A3).

It is tighter than the hull at a small ε, which matters when a search is composed with other releases. It needs
ln φ′ to be convex, as it is for Poisson and negative binomial laws with no cap.
"""

import numpy as np
from scipy import special

from peekless._privacy.accountant.profile import ADD, LARGEST_EXPONENT, REMOVE, TINY, Profile
from peekless._privacy.stopping import Law
from peekless._privacy.stopping.families import Floats

# Beyond this loss, an outcome is counted as if it gave the neighbour away.
_FURTHEST = 40.0
_ROUNDED_UP = 1 + 1e-9
# The slabs of φ′ end at these shares of the ranks, counted from the top.
_WIDTHS = np.concatenate([[0], special.expit(np.linspace(-35, 8, 1500)), [1]])


def by_overlap(run: Profile, law: Law, tail: float) -> Profile:
    """The profile of a search in which every run has the profile `run`."""
    lost = min(lost_overlap(run, law, tail), 1.0)
    squared_sine = lost * (2 - lost)

    def curve(x: Floats) -> Floats:
        x = np.minimum(x, LARGEST_EXPONENT)
        gap = -np.expm1(-x)
        root = np.sqrt(gap * gap + 4 * squared_sine * np.exp(-x))
        return np.asarray(np.minimum(2 * squared_sine / (gap + root) * _ROUNDED_UP, 1))

    return Profile((curve, curve))


def lost_overlap(run: Profile, law: Law, tail: float) -> float:
    """An upper bound on the search's 1 − Σ √(pq), which is its squared Hellinger distance."""
    levels, excesses = _excesses(run, tail)
    heights = np.exp(law._log_slope(_WIDTHS))
    slabs = heights - np.append(heights[1:], 0)
    widths = np.append(_WIDTHS[1:], 1)
    # Any level is valid for a slab. The best is where the excess falls as fast as the slab is wide.
    falls = np.maximum.accumulate((-np.diff(excesses) / np.diff(levels))[::-1])
    best = len(falls) - np.searchsorted(falls, widths)
    return float(slabs @ (levels[best] * widths + excesses[best])) * (_ROUNDED_UP + law._slope_error) + TINY


def _excesses(run: Profile, tail: float) -> tuple[Floats, Floats]:
    """Rising levels t, and for each a bound on one run's Σ (½(√p − √q)² − ½t(p + q))₊.

    Where p > q the term is q times a convex function of p/q. Its chords are a sum of hinges, and each hinge
    adds up to one value of the profile. The other direction covers p < q.
    """
    x = run.knots(tail)
    x = x[x <= _FURTHEST]
    deltas = run.delta(REMOVE, x) + run.delta(ADD, x)
    rises = np.expm1(x / 2)
    levels = rises**2 / (1 + (1 + rises) ** 2)
    pairs = rises[:-1] + rises[1:]
    slopes = np.append(pairs / (2 * pairs + 4), 0.5)
    later_hinges = np.append(np.cumsum((np.diff(slopes) * deltas[1:])[::-1])[::-1], 0)
    return levels, (slopes - levels / 2) * deltas + later_hinges
