"""Each metric, computed the plain way. It shares no code with the product."""

import numpy as np

LOSSES = {"log_loss", "brier", "mae", "mse", "rmse", "rmsle"}


def score(metric, labels, given, weights, classes=0):
    """Classes are their positions, the positive one last. `given` has a column for each class, or is flat."""

    def mean(values):
        return float(np.average(values, weights=weights))

    if labels is None:
        return mean(given)
    if not classes:
        return _of_numbers(metric, labels, given, mean)
    if metric in ("log_loss", "brier", "auc", "top_2"):
        return _of_chances(metric, labels, given, mean)
    return _of_classes(metric, labels, given.argmax(axis=1) if given.ndim > 1 else given, mean, classes)


def _of_numbers(metric, labels, given, mean):
    squares = mean((given - labels) ** 2)
    if metric == "r2":
        spread = mean((labels - mean(labels)) ** 2)
        return 1 - squares / spread if spread > 1e-12 else None
    return {
        "mae": mean(abs(given - labels)),
        "mse": squares,
        "rmse": squares**0.5,
        "rmsle": mean((np.log1p(given) - np.log1p(labels)) ** 2) ** 0.5,
        "near": mean(abs(given - labels) < 1),
    }[metric]


def _of_chances(metric, labels, chances, mean):
    own = chances[np.arange(len(labels)), labels]
    if metric == "log_loss":
        return mean(-np.log(np.maximum(own, 0.001)))
    if metric == "top_2":
        return mean((chances > own[:, None]).sum(axis=1) < 2)
    if metric == "brier":
        squares = ((chances - np.eye(chances.shape[1])[labels]) ** 2).sum(axis=1)
        return mean(squares / 2 if chances.shape[1] == 2 else squares)
    gaps = chances[labels == 1, 1][:, None] - chances[labels == 0, 1]
    return float(np.mean((np.sign(gaps) + 1) / 2)) if gaps.size else None


def _of_classes(metric, labels, given, mean, classes):
    """None where a denominator is empty, which leaves the score to convention."""
    if metric in ("accuracy", "agreement"):
        return mean(labels == given)
    hits, true, said = (
        np.array([mean(rows(one)) for one in range(classes)])
        for rows in (lambda c: (labels == c) & (given == c), lambda c: labels == c, lambda c: given == c)
    )
    above, below = {
        "balanced_accuracy": (hits, true),
        "macro_f1": (2 * hits, true + said),
        "recall": (hits[-1:], true[-1:]),
        "precision": (hits[-1:], said[-1:]),
        "f1": (2 * hits[-1:], (true + said)[-1:]),
    }[metric]
    return float(np.mean(above / below)) if below.all() else None
