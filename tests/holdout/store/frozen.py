"""The data behind the vaults in tests/frozen, which were made once and must never be made again."""

import numpy as np

ROWS = 60
RESERVE = np.arange(ROWS) % 3 == 0
IDS = [f"é-{row:03}" for row in range(ROWS)]
CLASSES = np.array(["cat", "dog", "NA"] * (ROWS // 6) + ["dog"] * (ROWS // 2))
NUMBERS = np.arange(ROWS) / 10


def classes(right):
    return dict(zip(IDS, np.where(np.arange(ROWS) < right, CLASSES, "eel"), strict=True))


def chances(right, rows=ROWS):
    """Probabilities of class 1 for the labels 0, 1, 0, …, of which the first `right` lean the right way."""
    labels = np.arange(rows) % 2
    return np.where(np.arange(rows) < right, labels, 1 - labels) * 0.6 + 0.2


def repeats(right):
    """Two tries at each item, of which the first `right` items pass one, and what each try cost."""
    return {id: {"acc": [row < right, 0], "cost": [0.5, 1.5]} for row, id in enumerate(IDS)}


def wide(chance):
    """Probabilities of twenty classes, for the labels 0, 1, …, 19, 0, …, with the rest on the next class."""
    return np.eye(20)[np.arange(ROWS) % 20] * chance + np.eye(20)[np.arange(1, ROWS + 1) % 20] * (1 - chance)
