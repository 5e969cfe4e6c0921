"""A test of a difference knows the other truth only roughly, and must pass for every value that this allows."""

import math

import numpy as np
import pytest

from peekless._holdout.bounds import paired
from peekless._holdout.bounds.betting import BOLDEST, DIFFERENCES, Bets, bets
from peekless._holdout.bounds.evidence import Level

LEVEL = Level.alone(math.log(0.05))
REST = Level(math.log(0.05 * 7 / 8), LEVEL.tuning)


def allowed(test):
    rough = Level(math.log(0.05 / 16), LEVEL.tuning)
    return np.linspace(test.floor(rough), test.roof(rough), 21)


def ratios_hold():
    """Two precisions. Our model calls far more rows positive, so that the other truth matters much."""
    a, b, their_a, their_b = pairs = tuple(
        np.array([[1.0, 0, 1, 0], [1, 1, 1, 1], [1, 0, 0, 0], [1, 1, 0, 0]])
    )
    counts = np.array([60.0, 40, 800, 100])
    theirs = Bets(their_a, their_b, counts, 1000)
    lead = 2 * paired.RatioDifference(pairs, counts, Bets(a, b, counts, 1000), theirs).floor(LEVEL) - 1
    sizes, weights = bets(1000, LEVEL, DIFFERENCES, BOLDEST / 2)
    gains = (a - (truth + lead) * b - (their_a - truth * their_b) for truth in allowed(theirs))
    return all(weights @ np.prod((1 + np.outer(sizes, it)) ** counts, axis=1) >= 8 / 7 / 0.05 for it in gains)


def roots_hold():
    other = np.random.default_rng(0).uniform(0, 0.6, 400) ** 2
    squares = Bets.of_units((1 + other - other / 4) / 2, None, 400, DIFFERENCES)
    ours, theirs = (Bets.of_units(1 - it, None, 400) for it in (other / 4, other))
    lead = 2 * paired.RootDifference(squares, ours, theirs).floor(LEVEL) - 1
    assert lead > 0
    return all(
        squares.exceeds((1 + root**2 - max(root - lead, 0) ** 2) / 2, REST)
        for root in np.sqrt(1 - allowed(theirs))
    )


@pytest.mark.parametrize("holds", [ratios_hold, roots_hold])
def test_a_difference_passes_for_every_other_truth_and_taking_that_as_known_is_caught(holds, monkeypatch):
    assert holds()
    ends = paired._rough_ends
    monkeypatch.setattr(paired, "_rough_ends", lambda *given: [sum(ends(*given)) / 2] * 2)
    assert not holds()


@pytest.mark.parametrize("holds", [ratios_hold, roots_hold])
def test_rough_bounds_at_the_whole_level_are_caught(holds, monkeypatch):
    monkeypatch.setattr(paired, "_rough_ends", lambda test, level: (test.floor(level), test.roof(level)))
    assert not holds()
