"""The bets, against exact sums."""

import itertools
import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from peekless._holdout.bounds import betting
from peekless._holdout.bounds.betting import Bets, gathered, log_wealths
from peekless._holdout.bounds.classwise import ClassMean
from peekless._holdout.bounds.evidence import Level

LEVEL = Level.alone(math.log(0.05))


@pytest.mark.parametrize("values", [(0.0, 1.0), (0.0, 0.6), (0.45, 1.0)])
def test_a_true_mean_at_the_bar_passes_rarely_and_a_clear_one_always(values):
    size, bar = 200, 0.5
    chance = (bar - values[0]) / (values[1] - values[0])

    def passing(chance, level):
        tests = (
            Bets(np.array(values), np.ones(2), np.array([size - hits, hits]), size)
            for hits in range(size + 1)
        )
        return stats.binom.pmf(np.arange(size + 1), size, chance) @ [it.exceeds(bar, level) for it in tests]

    assert 0 < passing(chance, LEVEL) <= 0.05
    assert passing(chance, Level(3, LEVEL.tuning)) > 0.05  # The broken variant: the level has the wrong sign.
    assert passing((chance + 3) / 4, LEVEL) > 0.95


@settings(max_examples=40)
@given(st.integers(0, 10**6), st.floats(-40, -1))
def test_the_mean_wealth_at_the_truth_is_at_most_one_for_units_that_differ(seed, tuning):
    random = np.random.default_rng(seed)
    b = random.random((5, 3)) ** 2
    a, chances = b * random.random((5, 3)).round(1), random.dirichlet([0.5] * 3, 5)
    truth = np.sum(a * chances) / np.sum(b * chances)
    sizes, weights = betting.bets(
        5000, Level.alone(tuning), betting.ANY_VARIANCE, 0.99 * math.sqrt(1 / truth - 1)
    )
    factors = 1 + sizes[:, None, None] * (a - truth * b) / math.sqrt(truth * (1 - truth))
    assert factors.min() > 0
    assert weights @ np.sum(factors * chances, axis=2).prod(axis=1) <= 1 + 1e-12


@settings(max_examples=40)
@given(st.integers(0, 10**6), st.integers(1, 3000), st.floats(-60, -1))
def test_the_bars_that_pass_are_those_under_the_floor(seed, units, log_level):
    random = np.random.default_rng(seed)
    b = random.random(units) ** random.choice([0, 3])
    test, level = (
        Bets.of_units(b * random.beta(*random.uniform(0.1, 9, 2), units), b, units),
        Level.alone(log_level),
    )
    floor, roof = test.floor(level), test.roof(level)
    assert all(test.exceeds(bar, level) for bar in np.linspace(0, floor, 20))
    assert not any(test.exceeds(bar, level) for bar in np.linspace(floor + (roof - floor) / 100, 1, 20))


@pytest.mark.parametrize("weighted", [False, True])
def test_gathering_loses_a_little_wealth_and_rounding_to_the_nearest_knot_is_caught(weighted):
    random = np.random.default_rng(0)
    b = random.random(5000) if weighted else np.ones(5000)
    a, sizes = b * np.r_[0, 1, np.full(4998, 0.2 + 0.6 / 512 - 0.4 / 512)], np.array([0.01, 0.3, 0.9])
    test = Bets.of_units(a, b if weighted else None, 5000)
    for side in (1, -1):
        exact = log_wealths(sizes, side * (a - 0.2 * b), np.ones(5000))
        found = log_wealths(sizes, side * (test.a - 0.2 * test.b), test.counts)
        assert np.all(found <= exact + 1e-9) and np.all(found > exact - 0.05)
    assert np.any(
        log_wealths(sizes, np.round(a / b * 512) / 512 * b - 0.2 * b, np.ones(5000)) > -exact + 0.05
    )


def test_values_that_are_all_alike_are_gathered_at_that_value():
    values, counts = gathered(np.full(2000, 0.3))
    assert (values.tolist(), counts.tolist()) == ([0.3], [2000])


@pytest.mark.parametrize("truths", [(0.5, 0.5), (0.9, 0.2), (0.02, 0.7)])
def test_a_mean_of_two_ratios_covers_exactly(truths):
    sizes, level = np.array([14.0, 5.0]), Level.alone(math.log(0.3))
    missed = sum(
        np.prod(stats.binom.pmf(hits, sizes, truths))
        for hits in itertools.product(range(15), range(6))
        if ClassMean(np.array(hits, float), sizes, 19).floor(level) >= np.mean(truths)
    )
    assert missed <= 0.3


@pytest.mark.parametrize(
    ("classes", "rows", "most"), [(2, 2000, 0.03), (10, 1000, 0.03), (2, 500_000, 0.002)]
)
def test_a_mean_of_ratios_is_near_its_score(classes, rows, most):
    test = ClassMean(np.full(classes, 0.7 * rows), np.full(classes, float(rows)), classes * rows)
    assert 0.7 - most < test.floor(LEVEL) < 0.7 < test.roof(LEVEL) < 0.7 + most
