"""The user's own arrays: every row that a vault has or may be given later, and models of them."""

from dataclasses import dataclass, field, replace

import numpy as np

from tests.stateful import plain

SIZE = 600


@dataclass(frozen=True)
class Population:
    """A model is an array with a row for each row here.

    It holds positions in `classes`, or a column for each class if `chances`; or numbers from 0 to 10; or, with no
    labels, a column of scores for each metric.
    """

    ids: list
    labels: np.ndarray | None
    metrics: list[str]
    classes: list = field(default_factory=list)
    chances: bool = False
    binary: bool = False
    groups: np.ndarray | None = None
    slices: dict[str, np.ndarray] = field(default_factory=dict)
    sites: np.ndarray | None = None  # A column, each of whose values makes a slice.

    def model(self, random, skill):
        if self.labels is None:
            scores = random.random((SIZE, len(self.metrics))) ** ((1 - skill) / skill)
            return (scores > 0.5) * 1.0 if self.binary else scores.round(3)
        if not self.classes:
            return np.clip(self.labels + random.normal(0, 5 * (1 - skill), SIZE), 0, 10)
        count = len(self.classes)
        said = (self.labels + (random.random(SIZE) > skill) * random.integers(1, count, SIZE)) % count
        if not self.chances:
            return said
        chances = random.random((SIZE, count)) + np.eye(count)[said]
        return chances / chances.sum(axis=1, keepdims=True)

    def score(self, model, rows, metric=None, slice=None):
        """None if it is undefined on these rows."""
        metric = metric or self.metrics[0]
        rows = rows if slice is None else rows[self.slices[slice][rows]]
        if not len(rows):
            return None
        weights = np.ones(len(rows))
        if self.groups is not None:
            weights /= np.bincount(self.groups[rows])[self.groups[rows]]
        if self.labels is None:
            return plain.score(metric, None, model[rows, self.metrics.index(metric)], weights)
        return plain.score(metric, self.labels[rows], model[rows], weights, len(self.classes))

    def sign(self, metric=None):
        return -1 if (metric or self.metrics[0]) in plain.LOSSES else 1

    def limits(self, metric=None):
        top = {
            "log_loss": 6.9,
            "brier": len(self.classes) - 1,
            "mae": 10,
            "rmse": 10,
            "mse": 100,
            "rmsle": 2.39,
        }
        return 0, top.get(metric or self.metrics[0], 1)

    def written(self, values):
        """Labels or hard predictions, as the user spells them."""
        return [self.classes[it] for it in values] if self.classes else values.tolist()

    def predictions(self, model, rows):
        """A table, as a dict of columns."""
        given = model[rows]
        if self.labels is None:
            names = self.metrics if self.metrics[1:] else ["score"]
            columns = dict(zip(names, given.T.tolist(), strict=True))
        elif self.chances:
            columns = dict(zip(map(str, self.classes), given.T.tolist(), strict=True))
        else:
            columns = {"prediction": self.written(given)}
        return {"id": [self.ids[row] for row in rows], **columns}

    def solution(self, rows):
        """A table, as a dict of columns."""
        columns = {"id": [self.ids[row] for row in rows]}
        if self.labels is not None:
            columns["label"] = self.written(self.labels[rows])
        if self.groups is not None:
            columns["patient"] = [f"p{it}" for it in self.groups[rows]]
        if self.sites is not None:
            columns["site"] = self.sites[rows].tolist()
        return columns

    def with_label(self, row, label):
        labels = self.labels.copy()
        labels[row] = label
        return replace(self, labels=labels)
