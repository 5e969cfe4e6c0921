"""The profile of the best of K runs, for any law of K, from one run's profile (Lemmas A1, A2).

With φ(x) = E[x^K], an outcome's chance of winning is its chance in one run times φ′ of its rank. Ranks are
held as `above`, the chance that a run ranks higher, since φ′ is steepest at the top.
"""

import math

import numpy as np
from scipy import special

from peekless._privacy.accountant.profile import (
    ADD,
    LARGEST_EXPONENT,
    REMOVE,
    ROUNDING,
    TINY,
    Corner,
    Curve,
    Profile,
    lower_hull,
)
from peekless._privacy.stopping import Law
from peekless._privacy.stopping.families import Floats

_LEAST_LOG_SLOPE = -650.0
_LOWEST_RANK = 1e-9
_MOST_CELLS = 40_000
_MOST_SHIFTS = 200
_SUM_ERROR = ROUNDING * _MOST_CELLS
# A shortcut with a higher toll cannot help at a useful δ.
_HIGHEST_TOLL = 0.01


def best_of(run: Profile, law: Law, tail: float) -> Profile:
    """The profile of a search in which every run has the profile `run`."""
    knots = run.knots(tail)
    remove, peak = _one_direction(run, REMOVE, law, knots)
    symmetric = run.curves[REMOVE] is run.curves[ADD]
    add, other_peak = (remove, peak) if symmetric else _one_direction(run, ADD, law, knots)
    if run.corner.delta > 0 or run.corner.epsilon == math.inf:
        return Profile((remove, add))
    peak = max(peak, other_peak, _peak_at_lowest_ranks(run.corner.epsilon, law))
    return Profile((remove, add), Corner((run.corner.epsilon + peak) * (1 + ROUNDING), 0.0))


def _one_direction(run: Profile, direction: int, law: Law, knots: Floats) -> tuple[Curve, float]:
    """The search's curve, and the greatest ln(φ′(u)/φ′(v)) above the lowest cell of ranks."""
    on_neighbour = _most_on_neighbour(run, direction, knots)
    above = _ranks(law, on_neighbour)
    log_a = _log_slope(law, above[1:], 1)
    log_b = _log_slope(law, on_neighbour(above[:-1]), -1)
    a = np.maximum.accumulate(np.exp(np.maximum(log_a, _LEAST_LOG_SLOPE)))
    b = np.minimum.accumulate(np.where(log_b < _LEAST_LOG_SLOPE, 0, np.exp(log_b))[::-1])[::-1]
    weights, slopes = _hull_edges(a, b)
    flat = slopes == 0
    certain = weights[flat].sum()
    weights, slopes = _fewer(weights[~flat], slopes[~flat])
    # A shortcut goes straight from the origin to a corner, and pays a toll for the points that it passes.
    corners = certain + np.cumsum(weights)
    shortcuts = np.cumsum(weights * slopes) / corners
    tolls = _tolls(a, b, -np.diff(above), shortcuts)
    useful = np.flatnonzero(tolls < _HIGHEST_TOLL)

    def terms(x: Floats, widths: Floats, slopes: Floats) -> Floats:
        shifts = np.log(slopes)
        shifts -= ROUNDING * (_MOST_SHIFTS + np.abs(shifts))
        return widths * run.delta(direction, np.add.outer(x * (1 - ROUNDING), shifts))

    def curve(x: Floats) -> Floats:
        edges = np.append(terms(x, weights, slopes), np.zeros((*x.shape, 1)), axis=-1)
        onwards = np.cumsum(edges[..., ::-1], axis=-1)[..., ::-1]
        by_shortcut = tolls[useful] + terms(x, corners[useful], shortcuts[useful]) + onwards[..., useful + 1]
        deltas = np.minimum(certain + onwards[..., 0], by_shortcut.min(axis=-1, initial=1))
        return np.asarray(np.minimum(deltas * (1 + _SUM_ERROR), 1))

    return curve, float((log_a - log_b)[1:].max())


def _tolls(a: Floats, b: Floats, widths: Floats, slopes: Floats) -> Floats:
    """For each slope, Σ width × (a − b/slope)₊ over the cells."""
    order = np.argsort(b / a, kind="stable")
    passed = np.searchsorted((b / a)[order], slopes)
    sum_a, sum_b = (np.append(0, np.cumsum((widths * each)[order]))[passed] for each in (a, b))
    tolls = sum_a * (1 + _SUM_ERROR) - sum_b / np.maximum(slopes, TINY) + _MOST_CELLS * TINY
    return np.where(slopes > TINY, tolls, 1)


def _log_slope(law: Law, above: Floats, side: int) -> Floats:
    """ln φ′(1 − above), rounded up for side 1 and down for side −1."""
    logs = law._log_slope(above)
    return logs * (1 + side * law._slope_error * np.sign(logs)) + side * law._slope_error


def _most_on_neighbour(run: Profile, direction: int, knots: Floats) -> Curve:
    """The most chance that an event can have on the neighbour: eˣ × chance + δ(x), for a well-chosen x."""
    x = np.concatenate([-knots[(knots > 0) & (knots < 20)][::-1], knots[knots < LARGEST_EXPONENT]])
    deltas, factors = run.delta(1 - direction, x), np.exp(x)
    turns = np.maximum.accumulate((-np.diff(deltas) / (factors[:-1] * np.expm1(np.diff(x))))[::-1])

    def most(chance: Floats) -> Floats:
        best = len(turns) - np.searchsorted(turns, chance)
        return np.asarray(np.minimum((factors[best] * chance + deltas[best]) * (1 + ROUNDING), 1))

    return most


def _ranks(law: Law, on_neighbour: Curve) -> Floats:
    """Cell edges from 1 down to 0. A cell costs the change in ln φ′ across it, so that is spread evenly."""
    logits = np.linspace(special.logit(1 - _LOWEST_RANK), -230, 1000)
    above = special.expit(logits)
    logs = law._log_slope(above)
    loss = float(np.clip(np.max(logs - law._log_slope(on_neighbour(above))), 1e-9, 1))
    # Far below 1, φ′ matters less, and is followed less closely.
    progress = np.maximum.accumulate(np.arcsinh(logs / 4))
    cells = int(min((progress[-1] - progress[0]) / (2e-4 * loss), _MOST_CELLS))
    even = special.expit(np.interp(np.linspace(progress[0], progress[-1], cells), progress, logits))
    return np.unique(np.concatenate([[0, 1], above, even[even < above[0]]]))[::-1]


def _hull_edges(a: Floats, b: Floats) -> tuple[Floats, Floats]:
    """The widths and slopes of the lower convex hull of the origin and the points (a, b)."""
    a, first = np.unique(np.append(0, a), return_index=True)
    b = np.append(0, b)[first]
    corners = lower_hull(a, b)
    widths = np.diff(a[corners])
    return widths, np.diff(b[corners]) / widths


def _fewer(weights: Floats, slopes: Floats) -> tuple[Floats, Floats]:
    """Share each weight between two of a few slopes, keeping its mean. By convexity, δ only rises."""
    if len(slopes) <= _MOST_SHIFTS or slopes[0] == slopes[-1]:
        return weights, slopes
    by_rank = slopes[np.linspace(0, len(slopes) - 1, _MOST_SHIFTS // 2).astype(int)]
    by_size = slopes[np.searchsorted(slopes[:-1], np.geomspace(slopes[0], slopes[-1], _MOST_SHIFTS // 2))]
    kept = np.unique(np.concatenate([by_rank, by_size]))
    upper = np.clip(np.searchsorted(kept, slopes), 1, len(kept) - 1)
    gaps = kept[upper] - kept[upper - 1]
    down = np.bincount(upper - 1, weights * ((kept[upper] - slopes) / gaps), len(kept))
    up = np.bincount(upper, weights * ((slopes - kept[upper - 1]) / gaps), len(kept))
    return np.add(down, up, dtype=float), kept


def _peak_at_lowest_ranks(epsilon: float, law: Law) -> float:
    """For pure runs v ≥ u·e^−ε, and φ′(u)/φ′(u·e^−ε) rises with u, so the lowest cell's top bounds it."""
    top = 2 * _LOWEST_RANK
    on_neighbour = min(1.0, 1 - top * math.exp(-epsilon) + ROUNDING)
    return float((_log_slope(law, np.array([1 - top]), 1) - _log_slope(law, np.array([on_neighbour]), -1))[0])
