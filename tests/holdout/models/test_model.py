"""After any history and for any truth, false claims and what follows the other answers share one level."""

import json
import math
from dataclasses import replace
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from peekless._holdout.bounds import menu as menus
from peekless._holdout.bounds.menu import Reading
from peekless._holdout.bounds.scale import Grid
from peekless._holdout.mechanisms.scoring import Scoring, Target
from peekless._holdout.models import experts
from peekless._holdout.models.model import Model
from peekless._holdout.record.settings import Settings
from peekless._tables.layout import Layout
from tests.inner import one_rule

ACCURACY = Scoring(Settings("accuracy", Layout("class"), 0.1, 0.9, 400))
F1 = Scoring(Settings("f1", Layout("class", ("0", "1")), 0.125, 0.9, 12, slices=("a",)))
RMSE = Scoring(Settings("rmse", Layout("number"), 0.125, 0.9, 12, value_range=(0, 1)))
UNBOUNDED = Scoring(Settings("mae", Layout("number"), 0.5, 0.95, 400))


def histories_of(*kinds):
    """A question is its kind, its number of entries and its guess."""
    questions = st.tuples(st.sampled_from(kinds), st.sampled_from([1, 3]), st.none() | st.floats(0, 1))
    return st.lists(st.tuples(questions, st.integers(0, 10**6)), max_size=8), questions


ON_THE_GRID = histories_of("estimate", "ladder", "dev ladder", "check")
histories = ON_THE_GRID[0]


class State:
    def __init__(self, scoring, history=()):
        self.scoring, self.model, self.bits, self.best = scoring, Model(), 0.0, None
        for question, pick in history:
            readings = self.readings(question)
            reading = readings[pick % len(readings)]
            price, self.model = self.priced(question, reading)
            self.bits += price.follows
            self.best = reading.cell if reading and "ladder" in question[0] else self.best

    def menu(self, question):
        scoring = self.scoring
        if question[0] == "compare":
            return scoring.menu_of_differences(self.bits)
        about_guess = Grid(scoring.scale, scoring.grid.step, Fraction(2, 5))
        return scoring.menu(self.bits, about_guess if question[0] == "check" else None, self.model.usual)

    def readings(self, question):
        """Every answer, from the lowest cell of each size up. None is "no better"."""
        menu, climbing = self.menu(question), "ladder" in question[0] and self.best is not None
        grids = [menu.at(size).grid for size in range(menu.sizes)]
        return [None] * climbing + [
            Reading(cell, size)
            for size, grid in enumerate(grids)
            for cell in range(self.best + 1 if climbing else grid.first, grid.last + 1)
        ]

    def priced(self, question, reading, menu=None):
        (kind, entries, guess), menu = question, menu or self.menu(question)
        guess = self.scoring.guess(guess)
        if "ladder" in kind:
            return self.model.ladder(menu, self.best, reading, entries, guess, kind == "dev ladder")
        return (
            self.model.correction(menu, reading) if kind == "check" else self.model.cell(menu, reading, guess)
        )

    def left_side(self, question):
        """The greatest left side of H3's inequality. It changes only at an end, so all θ are tried."""
        menu, entries = self.menu(question), question[1] if "ladder" in question[0] else 1
        readings, stays, rows = self.readings(question), 0, []
        for reading in readings:
            price = self.priced(question, reading, menu)[0]
            if reading is None:
                stays = 2**-price.follows
            else:
                shares = [entries * 2**-bits for bits in (price.follows, price.lower, price.upper)]
                rows.append([*menu.at(reading.size).claims(reading), *shares])
        if not rows:
            return stays
        low, high, follows, lower, upper = np.array(rows).T
        ends = np.unique([low, high])
        truths = np.concatenate([ends, (ends[1:] + ends[:-1]) / 2])[:, None]
        false = np.max(lower * (low > truths), axis=1) + np.max(upper * (high < truths), axis=1)
        return stays + np.max(false + ((low <= truths) & (truths <= high)) @ follows)

    def most_spent(self, question):
        """For a public bound (H5): the most that any truth takes, if every stop is as likely as its claim allows."""
        menu, entries = self.menu(question), question[1] if "ladder" in question[0] else 1
        truths = np.linspace(0, 1, 401)
        stop_below, between, stopped = np.zeros(401), np.zeros(401), np.zeros(401, bool)
        for reading in self.readings(question):
            price, winners = self.priced(question, reading)[0], entries if reading else 1
            low, high = menu.claims(reading or Reading(self.best), price.lower, price.upper)
            too_low, too_high = truths > high, (truths < low) & (reading is not None) & ~stopped
            stop_below[too_low], between[too_low] = 2**-price.upper, 0
            between[too_high] += 2**-price.lower * winners
            stopped |= too_high
            between[~too_low & ~stopped] += 2**-price.follows * winners
        return np.max(stop_below + between)


@settings(max_examples=60)
@given(*ON_THE_GRID)
def test_no_truth_takes_more_than_the_level_of_a_public_bound(history, question):
    assert State(ACCURACY, history).most_spent(question) <= 1


@pytest.mark.slow
@pytest.mark.parametrize(
    ("scoring", "drawn"),
    [
        (F1, ON_THE_GRID),
        (RMSE, ON_THE_GRID),
        (F1.of(Target(slice="a")), histories_of("estimate", "check")),
        (F1, histories_of("compare")),
    ],
    ids=["score", "root of a loss", "slice", "difference"],
)
@settings(max_examples=10)
@given(data=st.data())
def test_the_inequality_holds_in_random_states(scoring, drawn, data):
    assert State(scoring, data.draw(drawn[0])).left_side(data.draw(drawn[1])) <= 1


@pytest.mark.parametrize(
    "question", [("estimate", 1, None), ("estimate", 1, 0.5), ("ladder", 1, None), ("ladder", 3, None)]
)
def test_all_of_the_level_is_used_and_a_window_one_cell_too_small_is_caught(question, monkeypatch):
    assert 0.99 < State(ACCURACY).most_spent(question) <= 1
    right = menus.window_size
    monkeypatch.setattr(menus, "window_size", lambda *window: max(1, right(*window) - 1))
    assert State(ACCURACY).most_spent(question) > 1


def test_the_inequality_is_nearly_tight_and_a_window_one_cell_too_small_is_caught(monkeypatch):
    assert 0.95 < State(F1).left_side(("estimate", 1, None)) <= 1
    right = menus.window_size
    monkeypatch.setattr(menus, "window_size", lambda *window: max(1, right(*window) - 1))
    assert State(F1).left_side(("estimate", 1, None)) > 1


def test_a_menu_that_is_not_monotone_is_caught(monkeypatch):
    history, question = [(("estimate", 1, None), 9 * 40 + 4)] * 6, ("estimate", 1, None)
    assert State(F1, history).left_side(question) <= 1
    right = menus.least_share
    monkeypatch.setattr(
        menus, "least_share", lambda score, *rest: score if round(8 * score) % 2 else right(score, *rest)
    )
    assert State(F1, history).left_side(question) > 1


@given(st.floats(0, 1), st.floats(0, 1), st.floats(1, 1e12), st.integers(1, 10**6), st.floats(-3000, -0.01))
def test_the_menus_ends_rise_with_the_score(first, second, rows, units, log_level):
    lower, higher = (menus.least_share(it, rows, units, log_level) for it in sorted([first, second]))
    assert 0 <= lower <= higher + 1e-15 <= max(first, second) + 2e-15


@pytest.mark.parametrize("undivided", [experts.FOLLOWS, experts.LOWER, experts.UPPER])
def test_each_share_of_a_batch_with_secret_tests_must_be_divided(undivided, monkeypatch):
    divided = experts.Branch.shares.fget
    shares = property(lambda branch: np.where(np.arange(3) == undivided, 1, divided(branch)))
    monkeypatch.setattr(experts.Branch, "shares", shares)
    assert State(F1).left_side(("ladder", 8, None)) > 1


@settings(max_examples=30)
@given(histories, st.none() | st.floats(0, 1))
def test_no_claim_of_an_estimate_is_dearer_than_the_dearest(history, guess):
    state, question = State(ACCURACY, history), ("estimate", 1, guess)
    prices = [state.priced(question, reading)[0] for reading in state.readings(question)]
    assert max(max(it.lower, it.upper) for it in prices) <= state.model.dearest_claim() + 1e-9


@settings(max_examples=30)
@given(st.lists(st.tuples(st.sampled_from("ab"), st.booleans(), st.none() | st.booleans()), max_size=30))
def test_a_yes_and_a_no_share_the_level(verdicts):
    model = Model()
    for kind, yes, expected in verdicts:
        assert 1 - 1e-6 < sum(2 ** -model.verdict(kind, it, expected)[0] for it in (False, True)) <= 1
        model = model.verdict(kind, yes, expected)[1]


def test_a_metric_with_no_range_has_a_proper_model_too():
    menu = UNBOUNDED.menu(0)
    model = Model().cell(menu, Reading(-4), None)[1]
    total = sum(2 ** -model.cell(menu, Reading(cell), -3.0)[0].follows for cell in range(-300, 300))
    assert 0.99 < total <= 1


@settings(max_examples=10)
@given(histories)
def test_a_model_comes_back_from_its_bytes(history):
    def plain(model):
        return json.dumps(model, default=lambda it: it.tolist() if hasattr(it, "tolist") else vars(it))

    model = State(F1, history).model
    assert plain(Model.from_bytes(model.to_bytes())) == plain(model)


def bits_of_estimates(scores, guesses):
    scoring, model, bits = (
        Scoring(replace(ACCURACY.settings, step=0.005, rows=10**4)),
        Model(),
        0,
    )
    for score, guess in zip(scores, guesses, strict=True):
        price, model = model.cell(scoring.menu(bits), Reading(int(score / 0.005)), guess)
        bits += price.follows
    return bits


def test_scores_near_earlier_ones_are_cheap_and_wild_guesses_cost_about_a_bit():
    scores = np.random.default_rng(0).normal(0.8, 0.004, 40)
    plain = bits_of_estimates(scores, [None] * 40)
    assert plain < 2.5 * 40
    assert plain < bits_of_estimates(scores, [0.1, 0.3] * 20) < plain + 1.5


def test_a_guess_whose_offset_drifts_stays_useful():
    scores = np.random.default_rng(0).uniform(0.3, 0.9, 60)
    steady, drifting = (
        bits_of_estimates(scores, scores + offset) for offset in (0.01, np.linspace(0, 0.03, 60))
    )
    assert steady < drifting < 1.8 * 60


def test_close_calls_do_not_make_clear_ones_dear():
    def bits(turns):
        account = ACCURACY.new_account()
        for guess, passed in turns:
            account, _ = one_rule(bar=0.5, guess=guess).charge(ACCURACY, account, passed, 1)
        return account.bits

    close, clear = [(0.51, True), (0.51, False)] * 5, [(0.9, True), (0.1, False)] * 50
    assert bits(close + clear) < bits(close) + 6


@pytest.mark.parametrize(
    "gate", [one_rule(bar=0.8), one_rule(baseline="b", within=0.05, baseline_guess=0.85)]
)
def test_guesses_that_foretell_a_gate_make_it_cheap(gate):
    def bits(guided):
        scoring = Scoring(replace(ACCURACY.settings, step=0.01, rows=10_000))
        account = scoring.new_account()
        for guess in [0.81, 0.79] * 20:
            account, _ = replace(gate, guess=guess if guided else None).charge(
                scoring, account, guess > 0.8, 1
            )
        return account.bits

    assert bits(guided=True) < 10 < 40 < bits(guided=False)


def test_a_loss_of_zero_has_no_minus_sign():
    assert math.copysign(1, UNBOUNDED.scale.score(0.0)) == 1


def test_the_prices_never_move():
    history = [
        (("ladder", 3, 0.4), 21),
        (("ladder", 1, 0.3), 0),
        (("ladder", 2, 0.6), 8),
        (("estimate", 1, None), 17),
        (("estimate", 1, 0.5), 2),
        (("check", 1, None), 13),
        (("check", 1, None), 14),
    ]
    states = [State(scoring, history[scoring is ACCURACY :]) for scoring in (ACCURACY, F1)]
    last = states[1].priced(("estimate", 1, 0.7), Reading(2, 20))[0]
    verdict = states[1].model.verdict("a", True, True)[1].verdict("a", False, True)[0]
    assert [*(it.bits for it in states), last.lower, last.upper, verdict] == pytest.approx(
        [20.84394217, 42.22465154, 6.72106751, 6.94987840, 2.71049339], abs=1e-7
    )
