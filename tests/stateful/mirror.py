"""What a careful user would know of a vault, kept apart from it."""

import shutil
from collections import Counter
from dataclasses import dataclass

import numpy as np

from peekless import Holdout
from tests.stateful.sources import by_id


@dataclass(frozen=True)
class Entry:
    """`model` is None for one that a frozen vault came with. `count` is how many rows it covers."""

    name: str | None
    model: np.ndarray | None
    count: int
    form: str = "dict"
    team: str = ""
    number: int = 0


class Mirror:
    """The vault has the first `count` rows of the population. `scored`, `dev` and `reserve` list rows."""

    def __init__(self, population, count):
        self.population, self.count = population, count
        self.scored = self.dev = self.reserve = np.arange(0)
        self.slices = []
        self.entries, self.baselines, self.versions = [], {}, Counter()
        self.leaders, self.choices = {}, {}
        self.rows_since = 0
        self.corrected = {}
        self.finalists, self.is_open_ended = None, False

    def table_of(self, model):
        return self.population.predictions(model, np.arange(self.count))

    def learn_split(self, site):
        """A function of ids is told the scored ones. That is a charged question, so it is put to a copy."""
        row_of, seen = {id: row for row, id in enumerate(self.population.ids)}, []
        copy = shutil.copytree(site.folder, site.files / "probe")
        with Holdout.open(copy, metric=site.custom) as holdout:
            self.dev = np.array(sorted(row_of[id] for id in holdout.dev_ids), int)
            model = self.population.model(np.random.default_rng(0), 0.5)

            def note(ids):
                seen.extend(rows := [row_of[id] for id in ids])
                return by_id(self.population.predictions(model, rows))

            holdout.set_baseline("probe", note)
        shutil.rmtree(copy)
        self.scored = np.setdiff1d(seen, self.dev)
        self.reserve = np.setdiff1d(np.arange(self.count), [*self.scored, *self.dev])
        self.slices = [name for name, mask in self.population.slices.items() if mask[: self.count].any()]

    def units(self, rows):
        groups = self.population.groups
        return len(rows) if groups is None else len(set(groups[rows]))

    def final_score(self, model):
        population = self.population
        for row, label in self.corrected.items():
            population = population.with_label(row, label)
        return population.score(model, self.reserve)

    def leader(self, team):
        """The entry to beat: none after a change of rows."""
        entry = self.leaders.get(team)
        return entry if entry and entry.number > self.rows_since else None
