"""The accountant against searches whose output laws are enumerated."""

import itertools
import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from peekless import (
    ApproxDp,
    CustomLaw,
    EachOnce,
    Fixed,
    Geometric,
    Logarithmic,
    NegativeBinomial,
    Poisson,
    PureDp,
    tuning_epsilon,
)
from peekless._privacy.accountant import hull
from peekless._privacy.accountant.composition import composed
from peekless._privacy.accountant.profile import ADD, REMOVE, Corner, Profile, average, subsampled, tabulated
from peekless._privacy.accountant.renyi import renyi_epsilon
from peekless._privacy.accountant.runs import from_corner
from peekless._privacy.search import Search
from tests.privacy.accountant.exact_search import (
    chances_of_runs,
    exact_delta,
    peaked_pair,
    pure_loss,
    winners,
    worst_delta,
    worst_pair,
)

TAIL = 1e-30
LEVELS = np.linspace(-3, 8, 45)
ORACLE_ERROR = 1e-13


def normalised(weights):
    return np.array(weights) / sum(weights)


def pairs(size):
    weight = st.sampled_from([0.0, 1e-4, 0.02]) | st.floats(0.05, 1) | st.floats(0.3, 1)
    chances = st.lists(weight, min_size=size, max_size=size).filter(any).map(normalised)
    return st.tuples(chances, chances)


caps = st.none() | st.integers(1, 25)
means = st.floats(1.1, 8)
laws = st.one_of(
    st.builds(Poisson, st.floats(0.2, 30), cap=caps),
    st.builds(Geometric, st.floats(1, 40), cap=caps),
    st.builds(Logarithmic, means, cap=caps),
    st.builds(NegativeBinomial, st.floats(1.1, 4), st.floats(-0.5, 6), cap=caps),
    st.builds(Fixed, st.integers(1, 6)),
    st.dictionaries(st.integers(0, 15), st.floats(0.01, 1), min_size=2, max_size=4).map(
        lambda weights: CustomLaw({k: w / sum(weights.values()) for k, w in weights.items()})
    ),
)


def profile_of(p, q):
    return Profile(
        (
            lambda x: exact_delta(p, q, np.minimum(x, 100)) * (1 + 1e-14),
            lambda x: exact_delta(q, p, np.minimum(x, 100)) * (1 + 1e-14),
        )
    )


def understatement(profile, laws_of_output):
    """The most by which the profile falls below the exact δ of any of the pairs, in either direction."""
    remove, add = profile.delta(REMOVE, LEVELS), profile.delta(ADD, LEVELS)
    return max(
        max((exact_delta(p, q, LEVELS) - remove).max(), (exact_delta(q, p, LEVELS) - add).max())
        for p, q in laws_of_output
    )


def searches(p, q, law, rankings):
    chances = chances_of_runs(law)
    chances = chances[: 1 + np.flatnonzero(chances > 1e-22).max()]
    return [(winners(p, scores, chances), winners(q, scores, chances)) for scores in rankings]


def every_ranking(size):
    return [*itertools.permutations(range(size)), *itertools.product(range(2), repeat=size)]


@settings(max_examples=70)
@given(st.integers(2, 4).flatmap(pairs), laws)
def test_the_hull_covers_every_ranking_of_a_random_mechanism(pair, law):
    bound = hull.best_of(profile_of(*pair), law, TAIL)
    assert understatement(bound, searches(*pair, law, every_ranking(len(pair[0])))) < ORACLE_ERROR


@settings(max_examples=20)
@given(pairs(2), pairs(2), st.integers(1, 3), laws)
def test_the_average_profile_covers_mixed_candidates(first, second, copies, law):
    run = average([(profile_of(*first), 1), (profile_of(*second), copies)], TAIL)
    p, q = (np.append(one, copies * other) / (1 + copies) for one, other in zip(first, second, strict=True))
    assert understatement(hull.best_of(run, law, TAIL), searches(p, q, law, every_ranking(4))) < ORACLE_ERROR


@settings(max_examples=8)
@given(pairs(3), pairs(2), laws)
def test_a_search_composes_with_another_release(pair, other, law):
    search = tabulated(hull.best_of(profile_of(*pair), law, TAIL), TAIL)
    together = composed([(search, 1), (profile_of(*other), 2)], TAIL)
    twice = [np.kron(chances, chances) for chances in other]
    exact = [(np.kron(p, twice[0]), np.kron(q, twice[1])) for p, q in searches(*pair, law, every_ranking(3))]
    assert understatement(together, exact) < ORACLE_ERROR


def test_a_symmetric_release_does_not_make_a_composition_symmetric():
    lopsided, even = LOPSIDED[::-1], worst_pair(0.5, 0.1)
    together = composed([(profile_of(*lopsided), 1), (from_corner(Corner(0.5, 0.1)), 1)], TAIL)
    p, q = (np.kron(one, other) for one, other in zip(lopsided, even, strict=True))
    assert understatement(together, [(p, q)]) < ORACLE_ERROR
    assert together.delta(ADD, LEVELS) == pytest.approx(exact_delta(q, p, LEVELS), abs=1e-3)


@given(pairs(3), st.floats(0.001, 1))
def test_subsampling_is_exact_in_both_directions(pair, rate):
    p, q = pair
    sampled, mixed = subsampled(profile_of(p, q), rate), rate * p + (1 - rate) * q
    assert sampled.delta(REMOVE, LEVELS) == pytest.approx(exact_delta(mixed, q, LEVELS), abs=1e-9)
    assert sampled.delta(ADD, LEVELS) == pytest.approx(exact_delta(q, mixed, LEVELS), abs=1e-9)


@settings(max_examples=30)
@given(st.floats(0.01, 2), st.sampled_from([0, 0, 1e-5]), laws, st.sampled_from([0, 1e-3, 0.05]))
def test_the_reported_epsilon_holds_for_the_worst_mechanisms(epsilon, run_delta, law, delta):
    reported = tuning_epsilon(ApproxDp(epsilon, run_delta), law, delta)
    by_renyi = renyi_epsilon([([Search(ApproxDp(epsilon, run_delta), law)], 1)], delta)
    assert reported <= by_renyi
    outputs = searches(*worst_pair(epsilon, run_delta), law, itertools.permutations(range(4)))
    for lowest in (0.1, 0.5, 0.8, 0.95):
        outputs += searches(*peaked_pair(epsilon, lowest), law, [range(4)])
    if reported < math.inf:
        assert max(worst_delta(p, q, reported) for p, q in outputs) <= delta + ORACLE_ERROR
    else:
        assert run_delta > 0


LOPSIDED = np.array([0.5, 0.3, 0.2]), np.array([0.01, 0.594, 0.396])


def test_ignoring_the_shift_in_rank_is_caught(monkeypatch):
    monkeypatch.setattr(hull, "_most_on_neighbour", lambda *_: lambda chance: chance)
    broken = hull.best_of(profile_of(*LOPSIDED), Geometric(5), TAIL)
    assert understatement(broken, searches(*LOPSIDED, Geometric(5), every_ranking(3))) > 0.01


def understatement_of_a_long_search():
    """Many outcomes and many runs, where the hull's shortcuts decide the price."""
    centres = np.linspace(-3, 3, 120)
    p, q = (normalised(np.exp(-((centres - mean) ** 2) / 2)) for mean in (0.1, -0.1))
    # The greatest losses are moved from the bottom to a rank that seldom wins.
    rankings = [np.where(centres > 2, rank, -centres) for rank in (-9, 0.8, 1, 1.2)]
    exact = searches(p, q, Poisson(100), rankings)
    return understatement(hull.best_of(profile_of(p, q), Poisson(100), TAIL), exact)


def test_shortcuts_cover_a_long_search_and_skipping_their_toll_is_caught(monkeypatch):
    assert understatement_of_a_long_search() < ORACLE_ERROR
    tolls = hull._tolls
    monkeypatch.setattr(hull, "_tolls", lambda *arguments: tolls(*arguments) / 100)
    assert understatement_of_a_long_search() > 1e-6


def test_a_toll_is_the_area_that_its_shortcut_passes():
    a, b, widths = np.random.default_rng(0).uniform(size=(3, 50))
    slopes = np.array([1e-9, 0.3, 1, 4, 1e9])
    areas = np.maximum(a - b / slopes[:, None], 0) @ widths
    tolls = hull._tolls(a, b, widths, slopes)
    assert (areas <= tolls).all()
    assert tolls == pytest.approx(areas)


def test_reflecting_a_direction_onto_itself_is_caught():
    law, (remove, add) = Geometric(5), profile_of(*LOPSIDED).curves
    curves = [hull.best_of(Profile((curve, curve)), law, TAIL).curves[0] for curve in (remove, add)]
    assert understatement(Profile(tuple(curves)), searches(*LOPSIDED, law, every_ranking(3))) > 0.01


def test_averaging_the_candidates_epsilons_is_caught():
    law, delta = Geometric(5), 1e-3
    p, q = (np.append(one, other) / 2 for one, other in zip(worst_pair(0.1), worst_pair(1.9), strict=True))
    outputs = searches(p, q, law, [[0, 0, 1, 0, 0, 0, 1, 0], [0, 0, 3, 0, 0, 1, 2, 0]])
    right = tuning_epsilon([PureDp(0.1), PureDp(1.9)], law, delta, candidates=2)
    assert max(worst_delta(*pair, right) for pair in outputs) <= delta
    assert max(worst_delta(*pair, tuning_epsilon(PureDp(1.0), law, delta)) for pair in outputs) > delta
    assert right < tuning_epsilon(PureDp(1.9), law, delta)


@pytest.mark.parametrize("runs", [1, 2, 5, 12])
def test_a_fixed_number_of_runs_attains_its_full_price(runs):
    epsilon = 0.25
    low = math.exp(-epsilon) / 2
    [output] = searches([0.5, 0.5], [low, 1 - low], Fixed(runs), [[0, 1]])
    assert pure_loss(*output) == pytest.approx(runs * epsilon, rel=1e-12)
    assert tuning_epsilon(PureDp(epsilon), Fixed(runs)) == runs * epsilon
    assert tuning_epsilon(PureDp(epsilon), EachOnce(), candidates=runs) == runs * epsilon


def greatest_pure_loss(epsilon, law):
    ranks = np.concatenate([np.linspace(0.01, 0.9, 90), 1 - np.geomspace(0.1, 1e-4, 40)])
    chances = chances_of_runs(law)
    mechanisms = [peaked_pair(epsilon, lowest) for lowest in ranks]
    assert all(pure_loss(*pair) <= epsilon + 1e-9 for pair in mechanisms)
    return max(pure_loss(*(winners(side, range(4), chances) for side in pair)) for pair in mechanisms)


@pytest.mark.parametrize(
    ("law", "times"),
    [(Geometric(100), 3), (Logarithmic(8), 2), (NegativeBinomial(20, 2), 4), (Poisson(6), 4)],
)
def test_pure_runs_stay_within_their_multiple_and_attain_the_reported_price(law, times):
    attained, reported = greatest_pure_loss(0.5, law), tuning_epsilon(PureDp(0.5), law)
    assert attained <= reported <= times * 0.5
    assert reported < 1.005 * attained


def test_a_cap_breaks_three_epsilon_and_is_priced():
    attained = greatest_pure_loss(0.5, Geometric(100, cap=20))
    assert 4.2 * 0.5 < attained <= tuning_epsilon(PureDp(0.5), Geometric(100, cap=20)) < 1.005 * attained


def test_a_law_that_never_makes_one_run_has_a_pure_price_below_composition():
    law = CustomLaw({3: 0.9, 40: 0.1})
    attained = greatest_pure_loss(0.2, law)
    assert attained <= tuning_epsilon(PureDp(0.2), law) < 1.01 * attained < 40 * 0.2
