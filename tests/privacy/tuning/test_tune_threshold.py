"""The known-threshold algorithm, against its exact law on small runs."""

import math
import random

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from peekless import (
    CustomLaw,
    EachOnce,
    Gaussian,
    Geometric,
    InputError,
    Logarithmic,
    Poisson,
    PrivacyLedger,
    PureDp,
    private_score,
    tune,
    tuning_epsilon,
)
from tests.privacy.laws import fits, loss


def cost(privacy, stopping, delta=0.0, **more):
    def run(_):
        return None, private_score([1] * 999, privacy=more["validation"], rows=1) if more else 1

    return tune(run, [0], privacy=privacy, stopping=stopping, threshold=0, **more).epsilon(delta)


def exact_law(chances, hits, mean, cap=None):
    """Follows the algorithm run by run. The first `hits` outcomes reach the threshold."""
    law = dict.fromkeys([*range(hits), None], 0.0)
    going = 1.0
    for _ in range(cap or int(60 * mean)):
        for outcome in range(hits):
            law[outcome] += going * chances[outcome]
        missed = going * sum(chances[hits:])
        law[None] += missed / mean
        going = missed * (1 - 1 / mean)
    law[None] += going
    return law


def worst_loss(epsilon, mean, cap):
    """Over runs with a rare hit, a rare miss and everything between, each as far apart as ε allows."""
    losses = []
    for hit in 1 / (1 + np.exp(np.linspace(-9, 12, 43))):
        other = min(hit * math.exp(epsilon), 1 - (1 - hit) * math.exp(-epsilon))
        rare = 1e-6 * hit
        first, second = [rare, hit - rare, 1 - hit], [rare / math.exp(epsilon), other - rare, 1 - other]
        losses.append(loss(exact_law(first, 2, mean, cap), exact_law(second, 2, mean, cap)))
    return max(losses)


weights = st.lists(st.tuples(st.floats(-8, 0), st.floats(-1, 1)), min_size=2, max_size=5)


@settings(max_examples=60)
@given(weights, st.integers(1, 4), st.floats(1, 30), st.none() | st.integers(1, 40))
def test_no_small_run_loses_more_than_the_price(outcomes, hits, mean, cap):
    first = np.exp([weight for weight, _ in outcomes])
    second = first * np.exp([shift for _, shift in outcomes])
    first, second, hits = first / first.sum(), second / second.sum(), min(hits, len(outcomes) - 1)
    epsilon = float(np.abs(np.log(first / second)).max())
    lost = loss(exact_law(first, hits, mean, cap), exact_law(second, hits, mean, cap))
    assert lost <= cost(PureDp(epsilon), Geometric(mean, cap=cap)) + 1e-9


def test_twice_epsilon_holds_and_is_nearly_attained():
    assert cost(PureDp(0.5), Geometric(40)) == 1.0 < tuning_epsilon(PureDp(0.5), Geometric(40))
    assert 0.97 < worst_loss(0.5, 40, None) <= 1.0


@pytest.mark.parametrize(("mean", "cap"), [(1000, 20), (20, 20), (10, 30)])
def test_a_cap_is_priced(mean, cap):
    assert worst_loss(0.5, mean, cap) <= cost(PureDp(0.5), Geometric(mean, cap=cap))


def test_a_cap_priced_at_nothing_is_caught():
    assert worst_loss(0.5, 1000, 20) > 1.3


def test_never_stopping_at_random_is_caught():
    """Up to 50 runs, and an empty result only after all of them miss."""
    assert worst_loss(0.5, 1e12, 50) > 10


@pytest.mark.parametrize("spare", [0.5, 0.1, 0.001])
def test_liu_and_talwars_cut_off_costs_no_more_than_they_prove(spare):
    cap = math.ceil(max(20 * math.log(2 / spare), 1 + 20 / math.e))
    assert 1.0 < cost(PureDp(0.5), Geometric(20, cap=cap)) <= 1.0 + spare


def test_tune_has_the_exact_law_and_not_that_of_the_best_run():
    chances = [0.1, 0.25, 0.65]

    def run(_):
        (outcome,) = random.choices(range(3), chances)
        return outcome, -outcome

    def outputs(**more):
        fixed = {"privacy": PureDp(1), "stopping": Geometric(5, cap=6)}
        return [tune(run, [0], seed=seed, **fixed, **more).output for seed in range(900)]

    law = exact_law(chances, 2, 5, 6)
    assert fits(outputs(threshold=-1), law)
    assert not fits([None if output == 2 else output for output in outputs()], law)


def test_it_stops_at_the_first_hit_and_releases_no_miss():
    scores, fixed = (
        iter([0.1, math.nan, 0.8, 0.99]),
        {"privacy": PureDp(1), "validation": "public", "threshold": 0.8},
    )
    result = tune(lambda c: (c, next(scores)), [0], stopping=CustomLaw({9: 1}), **fixed)
    assert (result.score, next(scores)) == (0.8, 0.99)
    assert tune(lambda c: (c, 0.79), [0], stopping=Geometric(5), **fixed).empty


@pytest.mark.parametrize(
    ("privacy", "stopping"),
    [(Gaussian(5.0), Geometric(9)), (PureDp(0.5), Poisson(9)), (PureDp(1), Logarithmic(9))],
)
def test_other_runs_and_laws_cost_what_the_best_of_them_costs(privacy, stopping):
    assert cost(privacy, stopping, 1e-6) == tuning_epsilon(privacy, stopping, 1e-6)


def test_the_dearest_candidate_and_part_set_the_price_and_the_charge():
    ledger = PrivacyLedger(None, epsilon=2)
    assert cost(PureDp(0.25), Geometric(50), validation=PureDp(0.75), ledger=ledger, name="first") == 1.5
    assert ledger.spent == (1.5, 0)
    each = [PureDp(0.4), PureDp(0.5)]
    result = tune(lambda c: (c, 1), [0, 1], privacy=each, stopping=Geometric(50), threshold=0)
    assert result.epsilon() == 1.0
    assert "known threshold" in result.report()


@pytest.mark.parametrize("stored", [False, True])
def test_only_the_first_run_of_a_search_with_no_hit_can_raise(stored):
    """An error for any malformed run would tell of the losers, and of how many there were."""

    def search(*returned):
        kept = {"ledger": PrivacyLedger(None, epsilon=9), "name": "a"} if stored else {}
        return tune(lambda c: c, returned, privacy=PureDp(1), stopping=EachOnce(), threshold=0.5, **kept)

    miss, hit, malformed = ("miss", 0), ("hit", 1), "wrong"
    assert search(miss, malformed, malformed).empty
    assert search(malformed, miss, hit).output == "hit"
    with pytest.raises(InputError, match="pair"):
        search(malformed, miss, miss)


def test_a_run_too_dear_to_double_has_no_finite_price():
    assert cost(PureDp(1e308), Geometric(3)) >= 1e308
