import itertools
import math
import random

import numpy as np
import pytest
from scipy import stats

from peekless import (
    ClosedError,
    DpSgd,
    EachOnce,
    Fixed,
    Gaussian,
    Geometric,
    InputError,
    PrivateRounds,
    PureDp,
)
from tests.privacy.laws import fits, loss


def scored(score):
    return "model", score


def best_of_geometric(scores, mean):
    at_most = np.cumsum([0, *scores])
    return np.diff(at_most / (mean - (mean - 1) * at_most))


def two_rounds(first, then, mean):
    """The law of both winners, when the first winner's score chooses the second round's candidate."""
    return {
        (one, two): chance * later
        for one, chance in enumerate(best_of_geometric(first, mean))
        for two, later in enumerate(best_of_geometric(then[one], mean))
    }


def test_the_exact_loss_of_adaptive_rounds_is_within_the_price_unless_losers_are_told():
    claim = PrivateRounds(PureDp(0.2), rounds=2, stopping=Geometric(50)).epsilon
    grow = math.exp(0.2)
    here = [0.8999, 0.0001, 0.1]
    there = [1 - 0.0001 * grow - 0.1 / grow, 0.0001 * grow, 0.1 / grow]
    worst = max(
        loss(
            two_rounds(here, [pair[0] for pair in plan], 50),
            two_rounds(there, [pair[1] for pair in plan], 50),
        )
        for plan in itertools.product([(here, there), (there, here)], repeat=3)
    )
    assert 0.8 * claim < worst <= claim
    # An optimiser that hears every run of a round can hear seven top scores in a row.
    assert 7 * math.log(here[2] / there[2]) > claim


def test_winners_fit_the_exact_law():
    choose, draws = random.Random(0).choices, []
    first, then = [0.8, 0.2], [[0.5, 0.5], [0.9, 0.1]]

    def run(chances):
        return None, choose([0, 1], chances)[0]

    for seed in range(300):
        rounds = PrivateRounds(PureDp(1), rounds=2, stopping=Geometric(3), validation="public", seed=seed)
        one = int(rounds.submit(run, [first]).score)
        draws.append((one, int(rounds.submit(run, [then[one]]).score)))
    assert fits(draws, two_rounds(first, then, 3))
    assert not fits(draws, two_rounds(first, then, 1))


def test_gaussian_rounds_cost_what_their_exact_composition_does():
    def exact_delta(epsilon, rounds):
        mean = math.sqrt(rounds) / 4
        return stats.norm.cdf(mean / 2 - epsilon / mean) - math.exp(epsilon) * stats.norm.cdf(
            -mean / 2 - epsilon / mean
        )

    claim = PrivateRounds(Gaussian(4), rounds=5, delta=1e-6).epsilon
    assert exact_delta(claim, 5) <= 1e-6 < exact_delta(claim * 0.99, 5)
    assert exact_delta(claim, 6) > 1e-6


@pytest.mark.slow
def test_ten_visible_dp_sgd_runs_compose_tightly():
    import dp_accounting

    rounds = PrivateRounds(DpSgd(2, 0.01, 2000), rounds=10, delta=1e-6, validation="public")
    step = dp_accounting.PoissonSampledDpEvent(0.01, dp_accounting.GaussianDpEvent(2))
    peer = dp_accounting.pld.PLDAccountant().compose(step, 20_000)
    assert rounds.epsilon == pytest.approx(peer.get_epsilon(1e-6), rel=0.003)


def test_an_optimiser_is_told_each_winner_and_no_loser():
    proposals, told = iter([0.3, 0.5, 0.2, 0.1]), []
    rounds = PrivateRounds(PureDp(0.01), rounds=2, stopping=Fixed(40), validation="public", seed=0)
    best = rounds.search(scored, lambda: next(proposals), lambda *said: told.append(said), batch=2)
    assert told == [(0.3, None), (0.5, 0.5), (0.2, 0.2), (0.1, None)]
    assert best.score == 0.5
    with pytest.raises(ClosedError, match="rounds"):
        rounds.search(scored, lambda: 1, print)


@pytest.mark.filterwarnings("ignore:The search is empty")
def test_a_crash_uses_a_round_and_bad_input_does_not():
    rounds = PrivateRounds(PureDp(1), rounds=2, validation="public")
    with pytest.raises(InputError, match="candidates"):
        rounds.submit(scored, [])
    assert rounds.submit(lambda _: 1 / 0, [1]) is None
    assert rounds.submit(scored, iter([0.5])).score == 0.5
    assert rounds.closed


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"privacy": Gaussian(4)}, "delta=1e-6"),
        ({"privacy": DpSgd(2, 0.01, 100), "delta": 1e-6}, "validation"),
        ({"stopping": EachOnce()}, "stopping"),
        ({"rounds": 0}, "rounds"),
    ],
)
def test_a_bad_setting_is_named(change, cause):
    with pytest.raises(InputError, match=cause):
        PrivateRounds(**{"privacy": PureDp(0.1), "rounds": 2} | change)
