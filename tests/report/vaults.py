"""Vaults of each kind that a report must show well."""

import numpy as np

from peekless import Holdout
from tests.inner import as_team

ROWS = 4000
MARKUP = '<img src=x onerror="alert(1)">{{7*7}}\u202e'


def scoring(share):
    return np.arange(ROWS) < round(share * ROWS)


def empty(folder):
    return Holdout.create(folder, items=ROWS, binary=True, step=0.01)


def mixed(folder):
    holdout = Holdout.create(folder, items=ROWS, binary=True, step=0.01, retire_at=0.2)
    for number, share in enumerate([0.61, 0.58, 0.7, 0.72, 0.71, 0.78, 0.74]):
        holdout.submit(scoring(share), name=f"model-{number}")
    holdout.set_baseline("prod", scoring(0.7))
    holdout.estimate(scoring(0.75), name="candidate")
    holdout.check(scoring(0.75), guess=0.74, within=0.1, name=MARKUP)
    holdout.gate(scoring(0.6), at_least=0.7, name="pr-12")
    holdout.gate(scoring(0.7), no_worse_than="prod", within=0.01, name="pr-13")
    holdout.gate(scoring(0.9), beats="prod", certify=True, name="release")
    return holdout


def loss(folder, value_range=(0, 50)):
    rng = np.random.default_rng(0)
    labels = rng.uniform(15, 35, ROWS)
    holdout = Holdout.create(folder, labels=labels, metric="mae", value_range=value_range, step=0.1)
    for number, error in enumerate([9, 12, 6, 6.5, 4.2, 5]):
        holdout.submit(labels + rng.uniform(-error, error, ROWS), name=f"forest-{number}")
    return holdout


def no_interval(folder):
    return loss(folder, None)


def teams(folder, many=12):
    rng = np.random.default_rng(0)
    holdout = Holdout.create(folder, items=ROWS, binary=True, reserve=np.arange(ROWS) % 2 == 0, teams=many)
    names = [MARKUP, "w" * 120, *(f"team-{number}" for number in range(2, many))]
    for turn in range(4):
        for name in names:
            as_team(holdout, name).submit(scoring(rng.uniform(0.5, 0.65) + turn / 20), name=f"try-{turn}")
    return holdout


def revealed(folder):
    holdout = teams(folder, 3)
    holdout.reveal()
    return holdout


def year(folder, pull_requests=24):
    """A certified release in the first month, then many gates, monthly comparisons and a renewal."""
    rng, rows = np.random.default_rng(0), ROWS
    luck = rng.random(ROWS + 3000)
    holdout = Holdout.create(folder, items=ROWS, binary=True, dev=0.2)

    def model(skill):
        return np.where(rng.random(rows) < 0.1, rng.random(rows), luck[:rows]) < skill

    for month in range(1, 13):
        holdout.set_baseline("prod", model(0.7 if month == 1 else 0.78))
        if month == 1:
            holdout.gate(model(0.78), beats="prod", certify=True, name="release-1")
        for number in range(pull_requests):
            holdout.gate(model(0.78), no_worse_than="prod", within=0.01, name=f"pr-{month}-{number}")
        holdout.compare(model(0.785), against="prod", name=f"release-{month}")
        holdout.estimate(model(0.785), name=f"release-{month}")
        holdout.add_rows(items=list(range(rows, rows + 250)), to="reserve")
        rows += 250
    holdout.renew()
    holdout.set_baseline("prod", model(0.78))
    holdout.compare(best := model(0.84), against="prod", name="release-13")
    holdout.estimate(best, name="release-13")
    return holdout


def changed(folder):
    """A search, and then production is scored on more rows."""
    holdout = empty(folder)
    for number, share in enumerate([0.8, 0.85, 0.9, 0.88]):
        holdout.submit(scoring(share), name=f"trial-{number}")
    holdout.add_rows(items=list(range(ROWS, ROWS + 100)))
    holdout.estimate(np.arange(ROWS + 100) < 0.78 * ROWS, name="prod")
    return holdout


ALL = [empty, mixed, loss, no_interval, teams, revealed, changed, year]
