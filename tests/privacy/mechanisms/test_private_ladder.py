import itertools
import math
import random

import numpy as np
import pytest
from scipy import stats

from peekless import ClosedError, DpSgd, Gaussian, InputError, PrivateLadder, PureDp, private_score
from tests.privacy.laws import chance_pairs, fits, fits_curve, loss, transcript_law

EACH = 0.2


def ladder(total, releases, **settings):
    return PrivateLadder(
        PureDp(EACH), total, releases=releases, **{"start": 0.0, "validation": "public"} | settings
    )


def sure(**settings):
    """A Ladder whose coin all but always keeps."""
    return ladder(1e9, **settings)


def scored(score):
    return "model", score


def keep_chances(shape):
    """Values of r and their weights, where Pr[r ≤ x] = x^shape."""
    rarity = np.linspace(0, 30, 3001)[1:] - 0.005
    weights = np.exp(-shape * rarity)
    return np.exp(-rarity), weights / weights.sum()


def worst_loss(releases, keeps, weights):
    pairs = chance_pairs(EACH, [0.01, 0.45])
    return max(
        loss(
            *(
                transcript_law(
                    [keeps * early[side]] * 25 + [keeps * late[side]] * releases, weights, releases
                )
                for side in (0, 1)
            )
        )
        for early, late in itertools.product(pairs, repeat=2)
    )


@pytest.mark.parametrize(("releases", "total"), [(1, 0.6), (1, 0.5), (2, 1.2)])
def test_the_exact_loss_comes_near_the_total_and_not_above(releases, total):
    kept = ladder(total, releases).keep_chance
    assert 0.9 * total < worst_loss(releases, *keep_chances(kept / (1 - kept))) < total * (1 + 1e-3)


def test_wrong_variants_lose_more_than_the_total():
    keeps, weights = keep_chances(1)
    assert worst_loss(1, np.array([0.5]), [1.0]) > 1  # a public r, or one drawn again for each run
    assert worst_loss(2, keeps, weights) > 0.9  # one release too many
    # If skips can be seen, so can "run, and no better".
    seen = [(keeps * (1 - chance)) ** 10 @ weights for chance in chance_pairs(EACH, [0.45])[1]]
    assert math.log(seen[0] / seen[1]) > 1.9


def test_the_secret_has_the_right_law_and_not_one_30_percent_off():
    rarities = [float(ladder(0.8, 1, seed=seed)._rarity) for seed in range(2000)]
    for factor in (1, 0.7, 1.3):
        assert fits_curve(rarities, stats.expon(scale=factor / 2)) == (factor == 1)


def test_transcripts_fit_one_secret_coin_and_not_a_fresh_one():
    draw, draws = random.Random(0).random, []
    for seed in range(700):
        mechanism = ladder(1.0, 2, seed=seed)
        scores = [step * (draw() < 0.8) for step in (1, 2, 3, 4)]
        draws.append(tuple(bool(mechanism.submit(scored, score)) for score in scores if not mechanism.closed))
    keeps, weights = keep_chances(1)
    assert fits(draws, transcript_law([0.8 * keeps] * 4, weights, 2))
    assert not fits(draws, transcript_law([np.array([0.4])] * 4, [1.0], 2))


def test_every_submission_runs_even_when_it_cannot_be_kept():
    mechanism, ran = ladder(0.42, 1, seed=1), []
    mechanism._rarity = 1000
    assert not any(mechanism.submit(lambda score: (ran.append(score), score), 1) for _ in range(20))
    assert len(ran) == 20


def test_it_releases_whole_steps_and_closes():
    mechanism = sure(releases=2, start=0.2, step=0.1)
    answers = [mechanism.submit(scored, score) for score in (0.25, math.nan, 0.3, 0.39, 0.5)]
    assert [answer and answer.score for answer in answers] == [None, None, 0.3, None, 0.5]
    assert (mechanism.best.candidate, mechanism.best.output, mechanism.best.private) == (0.5, "model", True)
    with pytest.raises(ClosedError, match="releases"):
        mechanism.submit(scored, 0.9)


def test_a_tie_or_a_crash_is_no_better_and_infinity_is_the_end():
    mechanism = sure(releases=2)
    assert mechanism.submit(scored, 0.0) is mechanism.submit(lambda _: 1 / 0, None) is None
    assert mechanism.submit(scored, math.inf).score == math.inf
    assert mechanism.submit(scored, math.inf) is None


def test_an_optimiser_is_told_only_what_was_released():
    proposals, told = iter([0.3, 0.1, 0.5, 0.4, 0.6, 0.9]), []
    best = sure(releases=3).search(scored, lambda: next(proposals), lambda *said: told.append(said))
    assert told == [(0.3, 0.3), (0.1, None), (0.5, 0.5), (0.4, None), (0.6, 0.6)]
    assert best.score == 0.6


@pytest.mark.parametrize(
    ("run", "cause"),
    [(lambda _: 0.9, "pair"), (lambda _: (None, private_score([1], privacy=PureDp(1), rows=1)), "declared")],
)
def test_a_run_of_another_kind_is_named_and_closes_it(run, cause):
    mechanism = sure(releases=2, validation=None)
    with pytest.raises(InputError, match=cause):
        mechanism.submit(run, None)
    assert mechanism.closed


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"privacy": DpSgd(2, 0.01, 100), "validation": "public"}, "PrivateRounds"),
        ({"validation": Gaussian(5)}, "PrivateRounds"),
        ({"validation": PureDp(0.5)}, "hopeless"),
        ({"releases": 5}, "epsilon 1.1 it keeps half"),
        ({"start": -math.inf}, "start"),
        ({"step": -1}, "step"),
    ],
)
def test_a_bad_setting_is_named(change, cause):
    with pytest.raises(InputError, match=cause):
        PrivateLadder(**{"privacy": PureDp(0.1), "epsilon": 1, "releases": 2, "start": 0} | change)
