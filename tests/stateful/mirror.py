"""What a careful user would know of a vault, kept apart from it."""

import shutil
from collections import Counter, defaultdict
from dataclasses import dataclass

import numpy as np

from peekless import Holdout
from tests.stateful.sources import RUNS, by_id


@dataclass(eq=False)
class Entry:
    """`rows` are those for which the vault was given predictions. `model` is None if a frozen vault came with it."""

    name: str | None
    model: np.ndarray | None
    rows: np.ndarray
    number: int
    form: str = "dict"
    team: str = ""
    scored_at: int = 0
    withdrawn: bool = False
    was_replaced: bool = False  # As the leader, so the vault need keep only its predictions for the reserve.
    is_unbeaten: bool = False  # It led, and may never have been scored beside the entry that led next.

    def covers(self, rows):
        return bool(np.isin(rows, self.rows).all())


class Mirror:
    """The vault has the first `count` rows of the population. `scored`, `dev` and `reserve` list rows."""

    def __init__(self, population, count):
        self.population, self.count = population, count
        self.scored = self.dev = self.reserve = np.arange(0)
        self.masks, self.has_sites = [], False
        self.entries, self.baselines, self.versions = [], {}, Counter()
        self.led, self.choices = defaultdict(list), {}
        # The last events that changed the scored rows, that added rows or renewed them, and that may have added to
        # the scored and dev rows.
        self.rows_since = self.grown_at = self.opened_at = 0
        self.most_bits = (
            np.inf
        )  # A walk ends before a vault can retire, since its split could not then be learnt.
        self.edition, self.corrections = 1, {}
        self.finalists, self.is_open_ended = None, False

    @property
    def is_closed(self):
        return self.finalists is not None

    @property
    def slices(self):
        sites = np.unique(self.population.sites[: self.count]) if self.has_sites else ()
        return [*self.masks, *(f"site={it}" for it in sites)]

    @property
    def leaders(self):
        standing = {team: [it for it in led if not it.withdrawn] for team, led in self.led.items()}
        return {team: led[-1] for team, led in standing.items() if led}

    def present_leader(self, team):
        """None if it was scored on earlier rows."""
        entry = self.leaders.get(team)
        return entry if entry and entry.scored_at > self.rows_since else None

    def reference(self, name, team):
        """What a question names in `against` or `beats`."""
        return self.leaders[team] if name == "leader" else self.baselines[name]

    def entry(self, name, model, number, form, team):
        rows = np.union1d(self.scored, self.dev) if form in RUNS else np.arange(self.count)
        return Entry(name, model, rows, number, form, team)

    def table_of(self, model, with_later_rows=False):
        return self.population.predictions(model, np.arange(len(model) if with_later_rows else self.count))

    def learn_split(self, site):
        """A function of ids is told the scored ones. That is a charged question, so it is put to a copy."""
        row_of, seen = {id: row for row, id in enumerate(self.population.ids)}, []
        model = self.population.model(np.random.default_rng(0), 0.5)

        def note(ids):
            seen.extend(rows := [row_of[id] for id in ids])
            return by_id(self.population.predictions(model, rows))

        copy = shutil.copytree(site.folder, site.files / "probe")
        with Holdout.open(copy, metric=site.custom) as holdout:
            self.dev = np.array(sorted(row_of[id] for id in holdout.dev_ids), int)
            holdout.set_baseline("probe", note)
        shutil.rmtree(copy)
        self.scored = np.setdiff1d(seen, self.dev)
        self.reserve = np.setdiff1d(np.arange(self.count), [*self.scored, *self.dev])

    def units(self, rows):
        groups = self.population.groups
        return len(rows) if groups is None else len(set(groups[rows]))

    def final_score(self, model):
        return self.population.corrected(self.corrections).score(model, self.reserve)

    def can_be_final(self, entry):
        """True, False, or None where the vault need not have kept predictions that would serve."""
        if entry.withdrawn or not (entry.form in RUNS or entry.covers(self.reserve)):
            return False
        return True if entry.form in RUNS or entry.number > self.grown_at else None

    def can_be_measured(self, entry):
        """The same, for a baseline or a leader on the scored rows."""
        if not entry.covers(self.scored):
            return False
        return (
            True
            if entry.covers(self.dev) and not entry.was_replaced and entry.number > self.opened_at
            else None
        )
