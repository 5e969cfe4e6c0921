import itertools
import math
from fractions import Fraction

import mpmath
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from peekless._holdout.bounds.tails import (
    Binomial,
    BoundedDifferences,
    BoundedMean,
    _chernoff_logit,
    _climb,
    _logistic,
)

log_levels = st.floats(-60, math.log(0.2))


@st.composite
def counts(draw, most=400):
    size = draw(st.integers(1, most))
    return size, draw(st.integers(0, size))


def log_binomial_tail(size, hits, chance, terms=None):
    with mpmath.workdps(40):
        p = mpmath.mpf(chance)
        term = total = mpmath.binomial(size, hits) * p**hits * (1 - p) ** (size - hits)
        for count in range(hits, min(size, hits + (terms or size))):
            term *= p / (1 - p) * (size - count) / (count + 1)
            total += term
        return float(mpmath.log(total))


@given(counts(), log_levels)
def test_binomial_bound_is_safe_and_tight(case, log_level):
    size, hits = case
    low = Binomial(size).low(Fraction(hits, size), log_level)
    if hits == 0:
        assert low == 0
    elif hits == 1:
        assert low * size == pytest.approx(math.exp(log_level), rel=1e-5)
        assert low * size <= math.exp(log_level)
    else:
        assert log_level - 1e-4 <= log_binomial_tail(size, hits, low) <= log_level


@pytest.mark.parametrize(
    ("size", "hits", "bits"), [(10_000, 8_600, 5_000), (10**7, 5 * 10**6, 30), (10**7, 10**7, 2_000)]
)
def test_binomial_bound_survives_underflow_and_many_rows(size, hits, bits):
    log_level = -bits * math.log(2)
    low = Binomial(size).low(Fraction(hits, size), log_level)
    assert log_level - 1e-4 <= log_binomial_tail(size, hits, low, terms=6_000) <= log_level


def test_the_upper_bound_is_clopper_and_pearsons():
    assert Binomial(500).high(Fraction(420, 500), math.log(0.01)) == pytest.approx(
        stats.beta.ppf(0.99, 421, 80), abs=1e-7
    )


def test_a_cell_ends_at_its_last_whole_count():
    assert Binomial(100).just_below(Fraction(29, 100)) == Fraction(28, 100)
    assert Binomial(100).just_below(Fraction(291, 1000)) == Fraction(29, 100)


@pytest.mark.parametrize("level", [0.6, 0.3, 0.05, 1e-4])
def test_binomial_bound_holds_for_unequal_chances(level):
    """The worst chances with a given mean are some ones, some zeros, and the rest equal (Hoeffding 1956)."""
    size = 7

    def worst_tail(hits, mean):
        shapes = [
            (ones, rest)
            for ones in range(size)
            for rest in range(1, size - ones + 1)
            if 0 <= mean * size - ones <= rest
        ]
        return max(
            stats.binom.sf(hits - 1 - ones, rest, (mean * size - ones) / rest) for ones, rest in shapes
        )

    for hits in range(1, size + 1):
        low = Binomial(size).low(Fraction(hits, size), math.log(level))
        assert worst_tail(hits, low) <= level
    # The broken variant: the plain binomial bound, one count from the end.
    assert worst_tail(1, stats.beta.ppf(level, 1, size)) > level


@given(st.integers(1, 300), st.floats(0.001, 1), log_levels)
def test_bounded_mean_is_bentkus_or_better_than_chernoff(size, score, log_level):
    low = BoundedMean(size).low(Fraction(score), log_level)
    assert 0 <= low < score
    if low > 1e-200:
        pmf, counts = stats.binom.pmf(np.arange(size + 1), size, low), np.arange(size + 1)
        knees = [*range(-1, math.ceil(size * score))]
        hinge = min(pmf @ np.maximum(counts - knee, 0) / (size * score - knee) for knee in knees)
        assert min(hinge, low / score) <= math.exp(log_level) * (1 + 1e-9)
        assert -size * stats.entropy([score, 1 - score], [low, 1 - low]) >= log_level - 1e-3


def test_bentkus_gains_on_chernoff():
    low = BoundedMean(10_000).low(Fraction(86, 100), -30)
    assert -10_000 * stats.entropy([0.86, 0.14], [low, 1 - low]) > -30 + 1.5


def test_bounded_mean_covers_scores_between_the_counts_and_a_binomial_tail_does_not():
    size, level = 6, 0.05

    def worst_miss(tail):
        misses = []
        for top, chance in itertools.product([0.1, 0.2, 0.35, 0.55, 0.85, 1.0], np.linspace(0.02, 0.98, 25)):
            lows = np.array(
                [tail.low(Fraction(top * hits / size), math.log(level)) for hits in range(size + 1)]
            )
            misses.append(stats.binom.pmf(np.arange(size + 1), size, chance) @ (lows > top * chance))
        for bottom, chance in itertools.product([0.02, 0.1], np.linspace(0.02, 0.98, 25)):
            scores = [bottom + (1 - bottom) * hits / size for hits in range(size + 1)]
            lows = np.array([tail.low(Fraction(score), math.log(level)) for score in scores])
            misses.append(
                stats.binom.pmf(np.arange(size + 1), size, chance) @ (lows > bottom + (1 - bottom) * chance)
            )
        return max(misses)

    assert worst_miss(BoundedMean(size)) <= level < worst_miss(Binomial(size))


@given(
    counts(),
    log_levels,
    st.floats(0, 5),
    st.sampled_from([Binomial, BoundedMean]),
)
def test_bounds_widen_with_bits_and_rise_with_the_score(case, log_level, more, kind):
    size, hits = case
    tail, score = kind(size), Fraction(hits, size)
    low = tail.low(score, log_level)
    assert tail.low(score, log_level - more) <= low + 1e-7
    assert tail.low(score + Fraction(1, size), log_level) >= low - 1e-7
    assert low <= score <= tail.high(score, log_level) + 1e-15


def test_mcdiarmid_is_hoeffding_for_a_mean():
    assert BoundedDifferences(200, 1 / 200).low(Fraction(7, 10), math.log(0.01)) == pytest.approx(
        0.7 - math.sqrt(math.log(100) / 400), abs=1e-7
    )


def test_the_solver_backs_off_from_a_step_that_passes_the_level():
    found = _climb(lambda x: (math.exp(x) - 10, math.exp(x)), -2.0, -5.0)
    assert math.log(5) - 1e-6 < found <= math.log(5)


@pytest.mark.parametrize(("size", "score"), [(50, 0.3), (10_000, 0.86), (400, 0.999)])
def test_chernoffs_bound_is_solved_to_its_level(size, score):
    chance = _logistic(_chernoff_logit(size, score, -20))
    assert -20 - 1e-6 < -size * stats.entropy([score, 1 - score], [chance, 1 - chance]) <= -20


@pytest.mark.parametrize("tail", [BoundedMean(100), BoundedDifferences(100, 1e-20)])
def test_a_score_within_rounding_of_zero_proves_nothing(tail):
    assert tail.low(Fraction(1, 10**12), -1e-9) == 0
