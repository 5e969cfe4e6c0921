"""zCDP, Rényi and composed runs, against enumerated searches and dp-accounting."""

import itertools
import math
import warnings

import dp_accounting as dp
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import special

from peekless import (
    ApproxDp,
    Composed,
    DpSgd,
    EachOnce,
    Fixed,
    Gaussian,
    Geometric,
    InputError,
    NegativeBinomial,
    Poisson,
    PureDp,
    Renyi,
    Zcdp,
    tuning_epsilon,
)
from peekless._privacy.accountant import covers, renyi, run_profile
from peekless._privacy.guarantees import ApproxGaussian, Laplace
from peekless._privacy.search import Search
from tests.privacy.accountant.exact_search import exact_delta, worst_delta, worst_pair
from tests.privacy.accountant.test_accountant_exact import ORACLE_ERROR, laws, normalised, searches

DELTA = 1e-6
SOME_ORDERS = np.array([1.5, 4, 17.3, 100])
chances = st.lists(st.sampled_from([1e-3, 0.02]) | st.floats(0.2, 1), min_size=3, max_size=3).map(normalised)


def divergences(p, q, orders):
    """The exact Rényi curve, in the worse direction."""
    possible = (p > 0) | (q > 0)
    logs, orders = np.log([p[possible], q[possible]]), np.asarray(orders)
    both = [
        special.logsumexp(np.outer(orders, a) + np.outer(1 - orders, b), axis=1)
        for a, b in (logs, logs[::-1])
    ]
    return np.maximum(np.max(both, axis=0) / (orders - 1), 0)


def least_rho(p, q):
    orders = 1 + np.geomspace(1e-5, 1e5, 4000)
    return float((divergences(p, q, orders) / orders).max()) * 1.0001 + 1e-9


def worst_search_delta(p, q, law, epsilon):
    outputs = searches(p, q, law, itertools.permutations(range(len(p))))
    return max(worst_delta(*pair, epsilon) for pair in outputs)


@settings(max_examples=15)
@given(chances, chances, laws, st.sampled_from([1e-8, 1e-3, 0.05]), st.booleans())
def test_the_price_holds_for_every_ranking_of_a_mechanism_with_that_curve(p, q, law, delta, as_zcdp):
    run = Zcdp(least_rho(p, q)) if as_zcdp else Renyi(SOME_ORDERS, divergences(p, q, SOME_ORDERS) + 1e-12)
    epsilon = tuning_epsilon(run, law, delta)
    assert worst_search_delta(p, q, law, min(epsilon, 500)) <= delta + ORACLE_ERROR


def test_pricing_zcdp_as_a_gaussian_is_caught():
    p, q = (side[1:3] for side in worst_pair(0.5))
    rho, law, delta = least_rho(p, q), Geometric(2), 0.15
    assert worst_search_delta(p, q, law, tuning_epsilon(Zcdp(rho), law, delta)) <= delta
    as_gaussian = tuning_epsilon(Gaussian((2 * rho) ** -0.5), Fixed(1), delta)
    assert worst_search_delta(p, q, Fixed(1), as_gaussian) > 1.1 * delta


def excess_over_the_poisson_curve(p, q, mean):
    orders = np.array([1.2, 2, 5, 20])
    bound = renyi._poisson(divergences(p, q, orders) + 1e-12, orders, mean)
    outputs = searches(p, q, Poisson(mean), itertools.permutations(range(len(p))))
    return max((divergences(*pair, orders) - bound).max() for pair in outputs)


@settings(max_examples=60)
@given(chances, chances, st.floats(0.01, 1), st.floats(0.05, 8))
def test_the_poisson_curve_is_above_the_exact_one_at_any_mean(p, far, share, mean):
    assert excess_over_the_poisson_curve(p, share * far + (1 - share) * p, mean) < 1e-9


def test_a_poisson_curve_that_ignores_the_shift_in_rank_is_caught(monkeypatch):
    monkeypatch.setattr(renyi, "_deltas", lambda curve, *_: 0 * curve)
    assert excess_over_the_poisson_curve(np.array([0.7, 0.3]), np.array([0.3, 0.7]), 8) > 0.1


def by_dp_accounting(rho, orders, mean, shape, delta):
    event = dp.dp_event.RepeatAndSelectDpEvent(dp.dp_event.ZCDpEvent(rho), mean, shape)
    return dp.rdp.RdpAccountant(orders).compose(event).get_epsilon(delta)


@settings(max_examples=12)
@given(
    st.sampled_from([1e-5, 1e-3, 0.02, 0.5, 30]),
    st.sampled_from([None, SOME_ORDERS]),
    st.sampled_from([1.5, 12, 45, 1000]),
    st.sampled_from([0, 1, 4, math.inf]),
    st.sampled_from([1e-12, 1e-6, 1e-2]),
)
def test_a_search_never_costs_more_than_by_dp_accounting(rho, orders, mean, shape, delta):
    run = Zcdp(rho) if orders is None else Renyi(orders, rho * orders)
    law = Poisson(mean) if shape == math.inf else NegativeBinomial(mean, shape)
    assert tuning_epsilon(run, law, delta) <= by_dp_accounting(rho, orders, mean, shape, delta) * (1 + 1e-11)


def test_the_hull_makes_a_zcdp_search_cheaper_than_by_its_curve_alone():
    assert tuning_epsilon(Zcdp(0.02), Geometric(12), DELTA) < 0.8 * by_dp_accounting(0.02, None, 12, 1, DELTA)


def test_rho_adds_up_however_it_is_composed():
    whole = tuning_epsilon(Zcdp(0.06), Fixed(1), DELTA)
    for epsilon in (
        tuning_epsilon(Composed(Zcdp(0.01), Zcdp(0.02), times=2), Fixed(1), DELTA),
        tuning_epsilon([Zcdp(0.01), Zcdp(0.05)], EachOnce(), DELTA),
        tuning_epsilon(Zcdp(0.02), Fixed(1), DELTA, also=[Zcdp(0.04)]),
    ):
        assert epsilon == pytest.approx(whole, rel=1e-6)


def test_composed_normal_noise_is_one_gaussian():
    run = Composed(Gaussian(4), DpSgd(12, 1, 8), Composed(Gaussian(24), times=4))
    assert tuning_epsilon(run, Geometric(9), DELTA) == pytest.approx(
        tuning_epsilon(Gaussian(8**0.5), Geometric(9), DELTA), rel=1e-9
    )


def test_a_composed_run_is_priced_for_its_worst_mechanism_and_a_list_is_not():
    parts, law, delta = [PureDp(0.4), ApproxDp(0.6, 0)], Geometric(4), 1e-3
    p, q = (np.kron(a[1:3], b[1:3]) for a, b in zip(worst_pair(0.4), worst_pair(0.6), strict=True))
    assert worst_search_delta(p, q, law, tuning_epsilon(Composed(*parts), law, delta)) <= delta
    with pytest.raises(InputError, match=r"Composed\(\*privacy\).*candidates=2"):
        tuning_epsilon(parts, law, delta)
    as_alternatives = tuning_epsilon(parts, law, delta, candidates=2)
    assert worst_search_delta(p, q, law, as_alternatives) > 10 * delta


def test_a_list_that_cannot_be_misread_is_priced():
    mixed = [PureDp(1), Gaussian(10)]
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        assert tuning_epsilon(mixed, Fixed(1), DELTA, candidates=2) < tuning_epsilon(mixed, EachOnce(), DELTA)
        assert (
            tuning_epsilon([PureDp(1), PureDp(2)], Fixed(1), candidates=2, also=[PureDp(1), PureDp(1)]) == 4
        )


def test_unlike_parts_cost_what_they_do_as_separate_releases():
    parts = [DpSgd(1.1, 0.01, 1000), Gaussian(10), Zcdp(0.001)]
    together = tuning_epsilon(Composed(*parts), Fixed(1), DELTA)
    assert together == pytest.approx(tuning_epsilon(parts[0], Fixed(1), DELTA, also=parts[1:]), rel=2e-3)
    assert together > tuning_epsilon(Composed(*parts[:2]), Fixed(1), DELTA)


def test_laplace_noise_has_its_exact_profile_and_curve():
    centres = np.linspace(-60, 60, 24001)
    p, q = (normalised(np.exp(-np.abs(centres - mean) / 2)) for mean in (0, 1))
    x = np.linspace(0, 0.6, 7)
    assert run_profile(Laplace(2), x) == pytest.approx(exact_delta(p, q, x), abs=1e-5)
    assert renyi.curve_of(Laplace(2), SOME_ORDERS) == pytest.approx(divergences(p, q, SOME_ORDERS), rel=1e-3)


@pytest.mark.parametrize("epsilon", [1e-3, 0.5, 30])
def test_a_pure_run_has_the_curve_of_randomised_response(epsilon):
    exact = divergences(special.expit([epsilon, -epsilon]), special.expit([-epsilon, epsilon]), SOME_ORDERS)
    assert renyi.curve_of(PureDp(epsilon), SOME_ORDERS) == pytest.approx(exact, rel=1e-6)


@pytest.mark.parametrize("size", [0, 1e-300, 1e-12, 1e6, 1e300])
@pytest.mark.parametrize("law", [Fixed(1), Poisson(3), Geometric(5, cap=9)], ids=repr)
def test_extreme_curves_get_a_price_that_is_no_less_than_their_divergence(size, law):
    for run in (Zcdp(size), Renyi([2, 1e9], [size, size]), Composed(Zcdp(size), PureDp(0), times=3)):
        with warnings.catch_warnings():
            warnings.simplefilter("error")
            assert tuning_epsilon(run, law, DELTA) >= size - 1e-5


def test_a_subsample_amplifies_a_zcdp_search():
    search = Search(Zcdp(0.02), Geometric(12))
    whole = tuning_epsilon(search.privacy, search.stopping, DELTA)
    assert tuning_epsilon(search.privacy, search.stopping, DELTA, subsample=0.1) < whole / 4


@pytest.mark.parametrize(
    ("declared", "fits", "too_much"),
    [
        (Zcdp(0.02), [Gaussian(5)], [Gaussian(5), PureDp(0.01)]),
        (Renyi([2, 8], [0.04, 0.16]), [Gaussian(5)], [Gaussian(4.9)]),
        (Laplace(2), [PureDp(0.25)] * 2, [Gaussian(100)]),
        (ApproxGaussian(3, 1e-9), [DpSgd(2, 0.01, 1000)], [DpSgd(1, 0.01, 1000)]),
        (Composed(Gaussian(2), Gaussian(5)), [Gaussian(5), Gaussian(2)], [Gaussian(2), Gaussian(4)]),
        (Composed(DpSgd(1, 0.1, 9), PureDp(1)), [PureDp(1)], [Gaussian(100)]),
        (Composed(PureDp(1), times=2), [PureDp(1)] * 2, [PureDp(1)] * 3),
    ],
)
def test_what_a_run_spent_is_checked_against_any_kind_of_declaration(declared, fits, too_much):
    assert (covers(declared, []), covers(declared, fits), covers(declared, too_much)) == (True, True, False)
