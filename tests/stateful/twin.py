"""A second vault with other secrets and the same outcomes. It is asked in Python, and must say the same.

Its ids belong to other rows, so each id has another label and another side of the split. Its reserve may have other
labels altogether. And wherever the outcome stays the same, it is asked about a model with another exact score.
"""

import itertools
import shutil
from dataclasses import replace

import numpy as np

from tests.stateful.population import SIZE
from tests.stateful.sources import RUNS
from tests.stateful.surfaces import Site


def outcomes(site):
    return [event.outcome for event in site.holdout.history()]


def disguised(population, rows, reserve, random):
    """The same rows, the first `rows` of them under each other's ids. Those of the mask `reserve` swap labels."""
    ids = [population.ids[row] for row in (*random.permutation(rows), *range(rows, SIZE))]
    labels = population.labels
    if labels is not None and reserve is not None:
        labels, hidden = labels.copy(), np.flatnonzero(reserve)
        labels[hidden] = labels[random.permutation(hidden)]
    return replace(population, ids=ids, labels=labels)


class Twin:
    def __init__(self, site, population, has_other_reserve=False):
        self.site, self.population, self.has_other_reserve = site, population, has_other_reserve
        self.altered = set()  # The names of the models that it was asked about in another form.
        self._copies = itertools.count()

    def ask(self, question, mirror, wanted, random):
        """Its answer. `wanted` are the first vault's outcomes, this question's included."""
        form = "function" if question.form in RUNS else "dict"
        question = replace(question, surface="python", form=form)

        def table_of(model):
            return self.population.predictions(model, np.arange(mirror.count))

        if question.verb not in ("dev", "set_baseline"):
            trial, others = self._copy(), self.population.model(random, 0.5)
            models = {name: model.copy() for name, model in question.models.items()}
            for model in models.values():
                rows = random.choice(mirror.scored, 2)
                model[rows] = others[rows]
            answer = trial.ask(replace(question, models=models), table_of)
            if is_same := outcomes(trial) == wanted:
                self.site, trial = trial, self.site
                self.altered.update(models)
            trial.close()
            shutil.rmtree(trial.folder.parent)
            if is_same:
                return answer
        return self.site.ask(question, table_of)

    def _copy(self):
        folder = self.site.folder.parent.with_name(f"twin{next(self._copies)}") / "vault"
        site = Site(shutil.copytree(self.site.folder, folder), self.site.custom)
        site.tokens = self.site.tokens
        return site
