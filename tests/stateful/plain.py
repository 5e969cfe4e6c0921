"""Each metric, computed the plain way. It shares no code with the product.

A score is None where a denominator is empty, which leaves it to convention.
"""

from math import comb

import numpy as np

OF_CHANCES = ("log_loss", "brier", "auc", "top_2")


def of_items(metric, repeats, weights):
    """`repeats` has a row of scores for each item."""
    tries, passes = repeats.shape[1], repeats.sum(axis=1).astype(int)
    if metric == "pass@2":
        values = [1 - comb(tries - it, 2) / comb(tries, 2) for it in passes]
    elif metric == "pass^2":
        values = [comb(it, 2) / comb(tries, 2) for it in passes]
    else:
        values = repeats.mean(axis=1)
    return _mean(values, weights)


def of_numbers(metric, labels, given, weights):
    metric, _, cap = metric.partition(":")
    errors = np.minimum(abs(given - labels), float(cap or "inf"))
    squares = _mean(errors**2, weights)
    if metric == "r2":
        spread = _mean((labels - _mean(labels, weights)) ** 2, weights)
        return max(1 - squares / spread, -1) if spread > 1e-12 else None
    return {
        "mae": _mean(errors, weights),
        "miss": _mean(errors, weights),
        "near": _mean(errors < 1, weights),
        "mse": squares,
        "rmse": squares**0.5,
        "rmsle": _mean((np.log1p(given) - np.log1p(labels)) ** 2, weights) ** 0.5,
    }[metric]


def of_chances(metric, labels, chances, weights):
    """Labels are the positions of their classes."""
    own = chances[np.arange(len(labels)), labels]
    if metric == "log_loss":
        return _mean(-np.log(np.maximum(own, 0.001)), weights)
    if metric == "top_2":
        return _mean((chances > own[:, None]).sum(axis=1) < 2, weights)
    if metric == "brier":
        squares = ((chances - np.eye(chances.shape[1])[labels]) ** 2).sum(axis=1)
        return _mean(squares / 2 if chances.shape[1] == 2 else squares, weights)
    gaps = chances[labels == 1, 1][:, None] - chances[labels == 0, 1]
    pairs = np.outer(weights[labels == 1], weights[labels == 0])
    return _mean((np.sign(gaps) + 1) / 2, pairs) if gaps.size else None


def of_classes(metric, labels, given, weights, classes):
    """Labels and predictions are positions in `classes`."""
    metric, _, named = metric.partition(":")
    if metric == "accuracy":
        return _mean(labels == given, weights)
    if metric == "lenient":
        return _mean((labels == given) | (given == 0), weights)
    positive = [list(map(str, classes)).index(named) if named else -1]
    hits, true, said = (
        np.bincount(rows, shares, len(classes))
        for rows, shares in ((labels, weights * (labels == given)), (labels, weights), (given, weights))
    )
    above, below = {
        "balanced_accuracy": (hits, true),
        "macro_f1": (2 * hits, true + said),
        "recall": (hits[positive], true[positive]),
        "precision": (hits[positive], said[positive]),
        "f1": (2 * hits[positive], (true + said)[positive]),
    }[metric]
    return float(np.mean(above / below)) if below.all() else None


def _mean(values, weights):
    return float(np.average(values, weights=weights))
