"""The user's own arrays: every row that a vault has or may be given later, and models of them."""

from dataclasses import dataclass, field, replace

import numpy as np

from tests.stateful import plain

SIZE = 600
_LOSSES = {"log_loss", "brier", "mae", "mse", "rmse", "rmsle", "miss", "cost", "rmse:2", "mae:2"}
_TOPS = {
    "log_loss": 6.9,
    "mae": 10,
    "miss": 10,
    "rmse": 10,
    "mse": 100,
    "rmsle": 2.39,
    "rmse:2": 2,
    "mae:2": 2,
}
ITEM_RANGES = {"cost": (0, 0.5), "rating": (1, 5)}
_RANGES = {**ITEM_RANGES, "r2": (-1, 1)}


@dataclass(frozen=True)
class Population:
    """A model is an array with a row for each row here.

    It holds positions in `classes`, or a column for each class if `chances`; or numbers from 0 to 10; or, with no
    labels, so many `repeats` of each of the `metrics`. The `late` metrics fit too, and are not named at creation.
    """

    ids: list
    labels: np.ndarray | None
    metrics: list[str]
    classes: list = field(default_factory=list)
    late: list[str] = field(default_factory=list)
    chances: bool = False
    binary: bool = False
    repeats: int = 1
    groups: np.ndarray | None = None
    weights: np.ndarray | None = None
    masks: dict[str, np.ndarray] = field(default_factory=dict)
    sites: np.ndarray | None = None  # A column, each of whose values makes a slice.

    def model(self, random, skill):
        if self.labels is None:
            shares = random.random((len(self.metrics), SIZE, self.repeats)) ** ((1 - skill) / skill)
            return np.stack([self._scaled(*pair) for pair in zip(self.metrics, shares, strict=True)], axis=1)
        if not self.classes:
            return np.clip(self.labels + random.normal(0, 5 * (1 - skill), SIZE), 0, 10)
        count = len(self.classes)
        said = (self.labels + (random.random(SIZE) > skill) * random.integers(1, count, SIZE)) % count
        if not self.chances:
            return said
        chances = random.random((SIZE, count)) + np.eye(count)[said]
        return chances / chances.sum(axis=1, keepdims=True)

    def within(self, rows, slice):
        if slice is None:
            return rows
        return rows[
            self.masks[slice][rows] if slice in self.masks else self.sites[rows] == slice.split("=")[1]
        ]

    def score(self, model, rows, metric=None, slice=None):
        """None if it is undefined on these rows."""
        metric, rows = metric or self.metrics[0], self.within(rows, slice)
        if not len(rows):
            return None
        given, weights = model[rows], np.ones(len(rows))
        if self.weights is not None:
            weights = self.weights[rows]
        elif self.groups is not None:
            weights /= np.bincount(self.groups[rows])[self.groups[rows]]
        if self.labels is None:
            return plain.of_items(
                metric, given[:, self.metrics.index(metric) if metric in self.metrics else 0], weights
            )
        if not self.classes:
            return plain.of_numbers(metric, self.labels[rows], given, weights)
        if metric in plain.OF_CHANCES:
            return plain.of_chances(metric, self.labels[rows], given, weights)
        said = given.argmax(axis=1) if self.chances else given
        return plain.of_classes(metric, self.labels[rows], said, weights, self.classes)

    def sign(self, metric=None):
        return -1 if (metric or self.metrics[0]) in _LOSSES else 1

    def limits(self, metric=None):
        metric = metric or self.metrics[0]
        return _RANGES.get(metric, (0, len(self.classes) - 1 if metric == "brier" else _TOPS.get(metric, 1)))

    def width(self, metric=None):
        return float(np.ptp(self.limits(metric)))

    def written(self, values):
        """Labels or hard predictions, as the user spells them."""
        return [self.classes[it] for it in values] if self.classes else values.tolist()

    def predictions(self, model, rows):
        """A table, as a dict of columns. An item has a row for each repeat."""
        given = model[rows]
        if self.labels is None:
            names = ["score" if it == "mean_score" else it for it in self.metrics]
            columns = {name: given[:, at].ravel().tolist() for at, name in enumerate(names)}
        elif self.chances:
            columns = dict(zip(map(str, self.classes), given.T.tolist(), strict=True))
        else:
            columns = {"prediction": self.written(given)}
        return {"id": [self.ids[row] for row in np.repeat(rows, self.repeats)], **columns}

    def solution(self, rows):
        """A table, as a dict of columns."""
        columns = {"id": [self.ids[row] for row in rows]}
        if self.labels is not None:
            columns["label"] = self.written(self.labels[rows])
        if self.groups is not None:
            columns["patient"] = [f"p{it}" for it in self.groups[rows]]
        others = {"weight": self.weights, "site": self.sites}
        return columns | {name: it[rows].tolist() for name, it in others.items() if it is not None}

    def corrected(self, corrections):
        if not corrections:
            return self
        labels = self.labels.copy()
        labels[list(corrections)] = list(corrections.values())
        return replace(self, labels=labels)

    def _scaled(self, name, shares):
        if self.binary and name not in ITEM_RANGES:
            return (shares > 0.5) * 1.0
        return (self.limits(name)[0] + self.width(name) * shares).round(3)
