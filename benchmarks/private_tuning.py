"""The accuracy of `tune_model` at one total, beside other ways to spend it.

    python -m benchmarks.private_tuning [SETTING ...]

Every search is whole and real, with its own seed. Accuracy is the released model's, on rows that are used for
nothing else. Each way uses the same trainer, so each has the gain from averaging.
"""

import itertools
import math
import sys
import warnings
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import torch

import peekless
from benchmarks.common import shared_file
from examples.adult import read_adult
from peekless._report.table import table

DELTA = 1e-6
GRID = {"rate": [0.3, 1, 3, 10, 30], "steps": [10, 30, 90], "clip": [0.1, 1]}


def digits(path: Path):
    """MNIST averaged to 14 × 14 pixels: 4,000 private rows, and 1,000 to test on."""
    rows = np.random.default_rng(0).permutation(np.loadtxt(path, delimiter=",", dtype=np.float32))
    pictures = rows[:, :-1].reshape(-1, 14, 2, 14, 2).mean(axis=(2, 4)).reshape(-1, 196)
    return split(pictures - pictures.mean(axis=1, keepdims=True), rows[:, -1], 4000)


def adult(path: Path):
    """38,000 private rows, and the rest to test on."""
    people = read_adult(path)
    people = people.where(np.random.default_rng(0).permutation(len(people.ids)))
    return split(people.features, people.labels, 38_000)


def split(features, labels, size):
    x = torch.from_numpy(features / np.linalg.norm(features, axis=1, keepdims=True))
    y = torch.from_numpy(labels.astype(np.int64))
    return torch.utils.data.TensorDataset(x[:size], y[:size]), (x[size:], y[size:])


def right(output, target):
    return output.argmax(1) == target


@dataclass(frozen=True)
class Setting:
    read: object
    epsilon: float
    searches: int
    hidden: int = 0
    grid: dict = field(default_factory=lambda: GRID)
    optimizer: object = None


SETTINGS = {
    "digits": Setting(digits, 1, 20),
    "adult-0.1": Setting(adult, 0.1, 12),
    "adult-1": Setting(adult, 1, 8),
    "mlp": Setting(digits, 1, 3, hidden=32),
    "batches": Setting(digits, 1, 3, grid=GRID | {"batch": [1000]}),
    "adam": Setting(digits, 1, 3, 0, GRID | {"rate": [0.01, 0.03, 0.1, 0.3, 1]}, torch.optim.Adam),
    "digits-0.5": Setting(digits, 0.5, 3),
}


class Task:
    def __init__(self, setting: Setting, path: Path):
        self.setting, (self.data, self.test) = setting, setting.read(path)
        self.candidates = [
            dict(zip(setting.grid, each, strict=True)) for each in itertools.product(*setting.grid.values())
        ]
        size = len(self.data)
        self.terms = {
            "loss": torch.nn.functional.cross_entropy,
            "score": right,
            "people": range(size),
            "size": size,
        }
        self.terms["optimizer"] = setting.optimizer
        self.trainer = peekless.PrivateTrainer(self.make_model, self.data, **self.terms)

    def make_model(self, _=None):
        inputs, classes, hidden = self.test[0].shape[1], int(self.test[1].max()) + 1, self.setting.hidden
        if hidden:
            layers = (
                torch.nn.Linear(inputs, hidden, bias=False),
                torch.nn.Tanh(),
                torch.nn.Linear(hidden, classes),
            )
            return torch.nn.Sequential(*layers)
        return torch.nn.Linear(inputs, classes, bias=False)

    def accuracy(self, weights, rows=None):
        model, (x, y) = self.make_model(), rows or self.test
        model.load_state_dict(weights)
        return float(right(model(x), y).float().mean())

    def tuned(self, seed):
        total = {"epsilon": self.setting.epsilon, "delta": DELTA}
        result = peekless.tune_model(
            self.make_model, self.data, self.setting.grid, **self.terms, **total, seed=seed
        )
        return self.accuracy(result.output)

    def each_with_the_whole_total(self, seed):
        """The test accuracy of a candidate at random, and that of the best by exact accuracy on the private rows."""
        found = []
        for place, candidate in enumerate(self.candidates):
            sample_rate, steps = self.trainer.schedule(candidate)
            batches = {"sample_rate": sample_rate, "steps": steps} if sample_rate < 1 else {}
            lone = peekless.calibrate(self.setting.epsilon, DELTA, stopping=peekless.Fixed(1), **batches)
            weights = peekless.tune(
                lambda each, lone=lone: (self.trainer.train(each, lone), 0),
                [candidate],
                privacy=lone,
                validation="public",
                stopping=peekless.Fixed(1),
                seed=1000 * seed + place,
            ).output
            found.append((self.accuracy(weights, self.data.tensors), self.accuracy(weights)))
        return np.mean([tested for _, tested in found]), max(found)[1]


def path_of(setting):
    return shared_file("mnist_5k.csv.gz" if setting.read is digits else "adult.csv.gz")


def mean_and_error(values):
    return f"{np.mean(values):.3f} ± {np.std(values, ddof=1) / math.sqrt(len(values)):.3f}"


def main() -> None:
    warnings.filterwarnings("ignore", "With epsilon")
    header = ["Setting", "ε", "Searches", "tune_model", "Worst", "No search", "Uncounted (not private)"]
    print(f"Mean test accuracy ± its standard error, δ = {DELTA:g}")
    rows = []
    for name in sys.argv[1:] or SETTINGS:
        if (path := path_of(setting := SETTINGS[name])) is None:
            continue
        task = Task(setting, path)
        tuned = [task.tuned(seed) for seed in range(setting.searches)]
        alone = zip(*map(task.each_with_the_whole_total, range(max(2, setting.searches // 6))), strict=True)
        figures = mean_and_error(tuned), f"{min(tuned):.3f}", *map(mean_and_error, alone)
        rows.append([name, f"{setting.epsilon:g}", str(setting.searches), *figures])
    print(table(header, rows, right=range(1, len(header))))


if __name__ == "__main__":
    main()
