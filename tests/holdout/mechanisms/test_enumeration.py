"""A wide interval passes any simulation, so these sum exact probabilities under the best strategy."""

import itertools
import math
from dataclasses import replace

import numpy as np
import pytest

from peekless._holdout.bounds import menu
from peekless._holdout.bounds.evidence import Level
from peekless._holdout.mechanisms import certifying
from peekless._holdout.mechanisms.check import Check
from peekless._holdout.mechanisms.compare import Compare
from peekless._holdout.mechanisms.estimate import Estimate
from peekless._holdout.mechanisms.gate import Gate
from peekless._holdout.mechanisms.ladder import Submit
from peekless._holdout.mechanisms.measuring import measure
from peekless._holdout.mechanisms.rules import Condition
from peekless._holdout.mechanisms.scoring import MAIN, Scoring
from peekless._holdout.metrics.base import Rows
from peekless._holdout.models import experts, habits
from peekless._holdout.record.settings import Settings
from peekless._tables.layout import ItemScore, Layout
from tests.holdout.mechanisms.adversary import Game, Stage, independent_draws

LADDER = Submit(["entry"])
BATCH = Submit(["entry", "baseline"])
COMPARE = Compare(against="baseline")
EVERY_MECHANISM = [
    Submit(["entry"], guess=0.5),
    BATCH,
    Estimate(),
    Check(guess=0.5, within=0.3),
    Gate([Condition(bar=0.75)], guess=0.8),
    Gate([Condition(bar=0.3)], certify=True),
    Gate([Condition(baseline="baseline", within=0.0)]),
    Gate([Condition(baseline="baseline", within=0.2)], certify=True),
]
RULES = [Condition(bar=0.3), Condition(baseline="baseline", within=0.2), Condition(bar=0.2, slice="part")]
ON_SLICES = [Estimate(slice="part"), Gate(RULES), Gate(RULES, certify=True), replace(COMPARE, slice="part")]


def scoring(rows, confidence, binary=True, step=None, **more):
    layout = Layout("score", scores=(ItemScore("mean_score", higher_is_better=True, binary=binary),))
    return Scoring(
        Settings("mean_score", layout, step or 1 / rows, confidence, rows, slices=("part",), **more)
    )


def unchanging(universe, rows, questions, turns, confidence, binary=True, step=None, **game):
    counts, chances = independent_draws(universe, rows)
    return Game([Stage(scoring(rows, confidence, binary, step), counts)] * turns, chances, questions, **game)


def with_added_rows(questions):
    """Three rows are drawn from one source, and then two from another."""
    (first, early), (second, late) = independent_draws(4, 3), independent_draws(2, 2)
    counts, old = (
        np.array([np.concatenate(pair) for pair in itertools.product(first, second)]),
        np.arange(6) < 4,
    )
    before = Stage(scoring(3, 0.4, step=0.25), counts * old, 1.0 * old)
    after = Stage(scoring(5, 0.4, batches=2, rows_since=3), counts, np.where(old, 3 / 4, 2 / 2))
    return Game([before, after], np.outer(early, late).ravel(), questions, baseline=[1, 1, 0, 0, 1, 0])


def with_a_row_moved_to_dev(questions):
    draws, chances = independent_draws(5, 5)
    sample, moved = np.nonzero(draws)
    stages = [
        Stage(scoring(5, 0.6), draws[sample]),
        Stage(scoring(4, 0.6, rows_since=3), draws[sample] - np.eye(5, dtype=int)[moved], shown=moved),
    ]
    return Game(stages, chances[sample] * draws[sample, moved] / 5, questions, baseline=[1, 1, 0, 0, 0])


HALVES = [1, 1, 0, 0]
GAMES = {
    "ladder": lambda: unchanging(6, 4, [LADDER], 3, 0.8),
    "estimates": lambda: unchanging(6, 5, [Estimate(), Gate([Condition(bar=0.8)])], 2, 0.9),
    "all": lambda: unchanging(4, 5, EVERY_MECHANISM, 2, 0.8, baseline=HALVES),
    "three turns": lambda: unchanging(3, 4, EVERY_MECHANISM[1:5], 3, 0.5, baseline=HALVES[1:]),
    "one look": lambda: unchanging(4, 20, [*EVERY_MECHANISM, COMPARE], 1, 0.8, step=0.1, baseline=HALVES),
    "coarse cells": lambda: unchanging(2, 201, [LADDER, Estimate()], 1, 0.9, step=0.25),
    "sizes": lambda: unchanging(
        2, 4, [BATCH, Estimate(guess=0.5)], 2, 0.5, False, 0.34, scores=(0, 0.5, 1), baseline=[1, 0.5]
    ),
    "sizes, one look": lambda: unchanging(
        2, 60, [*EVERY_MECHANISM[:4], COMPARE], 1, 0.5, False, 0.1, scores=(0, 0.3, 1)
    ),
    "compare": lambda: unchanging(4, 6, [COMPARE, LADDER], 2, 0.5, baseline=HALVES),
    "rules and slices": lambda: unchanging(3, 3, ON_SLICES, 2, 0.3, baseline=HALVES[1:], part=[1, 1, 0]),
    "added rows": lambda: with_added_rows([*EVERY_MECHANISM, COMPARE]),
    "moved to dev": lambda: with_a_row_moved_to_dev([*EVERY_MECHANISM, COMPARE]),
}
QUICK = ["ladder", "estimates", "coarse cells"]


def shares_of_failure(game):
    """The two chances of `Game.worst_chances`, as shares of δ."""
    return game.worst_chances() / (1 - game.stages[0].scoring.settings.confidence)


@pytest.mark.parametrize(
    "name", [pytest.param(it, marks=[pytest.mark.slow] * (it not in QUICK)) for it in GAMES]
)
def test_the_best_strategy_stays_under_the_failure_probability(name):
    played, with_the_rest = shares_of_failure(GAMES[name]())
    assert played <= with_the_rest <= 1
    assert with_the_rest > (0.01 if "sizes" in name else 0.25)


def test_bits_that_are_not_counted_are_caught(monkeypatch):
    counted = Scoring.log_level
    monkeypatch.setattr(Scoring, "log_level", lambda scoring, bits: counted(scoring, 0))
    monkeypatch.setattr(menu.Menu, "log_level_at", lambda own, bits: own.log_level)
    assert shares_of_failure(GAMES["estimates"]())[0] > 1


def test_a_window_one_cell_too_small_is_caught(monkeypatch):
    right = menu.window_size
    monkeypatch.setattr(menu, "window_size", lambda *window: max(1, right(*window) - 1))
    assert shares_of_failure(GAMES["coarse cells"]())[1] > 1


def of_a_slice(questions=ON_SLICES[:1]):
    return unchanging(3, 16, questions, 1, 0.9, part=[1, 1, 0], baseline=[1, 0, 0])


@pytest.mark.parametrize("question", [ON_SLICES[0], pytest.param(COMPARE, marks=pytest.mark.slow)])
def test_a_size_that_is_not_paid_for_is_caught(question, monkeypatch):
    assert shares_of_failure(of_a_slice([question]))[1] <= 1
    monkeypatch.setattr(habits, "chances_of_sizes", lambda counts, menu: np.ones(menu.sizes))
    assert shares_of_failure(of_a_slice([question]))[1] > 1


@pytest.mark.parametrize("question", [ON_SLICES[0], pytest.param(COMPARE, marks=pytest.mark.slow)])
def test_a_test_at_the_wrong_level_is_caught(question, monkeypatch):
    def game():
        return unchanging(2, 80, [question], 1, 0.9999, part=[1, 1], baseline=[1, 0])

    assert shares_of_failure(game())[1] <= 1
    monkeypatch.setattr(certifying, "Level", lambda log, tuning: Level(math.log(0.1), tuning))
    assert shares_of_failure(game())[0] > 1


def test_a_failed_rule_that_is_named_for_free_is_caught(monkeypatch):
    def game():
        return unchanging(4, 4, [Gate([Condition(bar=bar) for bar in (0.25, 0.5, 0.75, 1)])], 1, 0.7)

    assert shares_of_failure(game())[1] <= 1
    monkeypatch.setattr(Gate, "_after_naming", lambda gate, account, failed_rule: account)
    assert shares_of_failure(game())[1] > 1


@pytest.mark.parametrize("change", [with_added_rows, with_a_row_moved_to_dev])
def test_a_count_that_starts_again_when_the_rows_change_is_caught(change, monkeypatch):
    charge = Gate.charge
    monkeypatch.setattr(
        Gate, "charge", lambda gate, at, account, *rest: charge(gate, at, replace(account, bits=0), *rest)
    )
    assert shares_of_failure(change([Gate([Condition(bar=0.5)])]))[1] > 1


def chance_of_a_false_winner(binary):
    """A batch holds every way to guess twelve coin flips, so one entry is always right, and all are truly at ½."""
    own, rows = scoring(12, 0.9, binary), Rows(12, None)
    by_hits = [{MAIN: measure(own, rows, 1.0 * (np.arange(12) < hits))} for hits in range(13)]
    entries = [by_hits[guess.bit_count()] for guess in range(2**12)]
    batch, account = Submit([str(at) for at in range(2**12)]), own.new_account()
    return float(batch.charge(own, account, batch.decide(own, account, entries), 1)[1].low > 0.5)


def test_a_batch_whose_lower_claim_is_not_divided_is_caught(monkeypatch):
    assert chance_of_a_false_winner(binary=True) == chance_of_a_false_winner(binary=False) == 0
    divided = experts.Branch.shares.fget
    monkeypatch.setattr(experts.Branch, "shares", property(lambda it: divided(it) * [1, it.entries, 1]))
    assert chance_of_a_false_winner(binary=True) == chance_of_a_false_winner(binary=False) == 1
