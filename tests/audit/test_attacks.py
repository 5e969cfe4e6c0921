from dataclasses import replace

import numpy as np
import pytest
from scipy.stats import binom

from peekless._audit.attacks import ATTACKS, BOOSTING
from peekless._audit.run import play
from peekless._audit.scenes import ACCURACY, ANY_MEAN, LOG_LOSS, Scene
from peekless._audit.targets import Guarded, Rounded, Unguarded
from peekless._holdout.bounds.scale import Bounds
from peekless._holdout.mechanisms.scoring import Scoring

NAMED = {attack.name: attack for attack in ATTACKS}
every_attack = pytest.mark.parametrize("attack", ATTACKS, ids=list(NAMED))

# Shorter runs, so that many seeds are affordable. Each is still strong enough to beat an ordinary interval.
SHORT = {
    "low-order bits": {"rows": 200, "tries": 60},
    "feature selection": {"rows": 1000, "tries": 60},
    "boosting": {"rows": 4000, "tries": 150},
    "sandbagging": {},
    "pair flips": {"rows": 1000, "tries": 150},
    "log-loss probing": {"rows": 200, "tries": 40},
}


def short(attack):
    return replace(attack, **SHORT[attack.name])


def too_many_misses(misses, runs):
    """A guard that truly misses 5% of the time is accused once in a thousand."""
    return binom.sf(misses - 1, runs, 0.05) < 0.001


@every_attack
@pytest.mark.parametrize("kind", [Unguarded, Rounded])
def test_every_attack_fools_a_target_without_the_guard(attack, kind):
    for seed in range(2):
        result = play(attack, kind, seed)
        assert not result.held
        if attack.scoring.higher_is_better:
            assert result.true_score < result.low <= result.reported
        else:
            assert result.true_score > result.high >= result.reported


@pytest.mark.parametrize("name", ["low-order bits", "log-loss probing"])
def test_exact_scores_give_away_every_label_in_a_few_queries(name):
    result = play(NAMED[name], Unguarded, 0)
    assert result.reported == pytest.approx(1 if name == "low-order bits" else 0, abs=0.0011)
    assert result.queries < 40


@pytest.mark.parametrize("name", ["low-order bits", "log-loss probing"])
@pytest.mark.parametrize("kind", [Rounded, Guarded])
def test_each_yes_or_no_gives_away_one_label(name, kind):
    attack, generator = NAMED[name], np.random.default_rng(0)
    scene = Scene.drawn(attack.scoring, 100, 0, generator)
    last_word = attack.play(kind(scene), 100, generator)
    assert scene.score(last_word) == pytest.approx(1 if name == "low-order bits" else 0, abs=0.0011)


@every_attack
def test_the_guard_holds(attack):
    result = play(short(attack), Guarded, 0)
    assert result.held
    assert result.high - result.low > result.uncounted_high - result.uncounted_low


@pytest.mark.slow
@every_attack
def test_guarded_intervals_cover_at_the_promised_rate_and_uncounted_ones_do_not(attack):
    results = [play(short(attack), Guarded, seed) for seed in range(40)]
    assert all(it.low <= it.true_score <= it.high for it in results if it.held)
    assert sum(not it.held for it in results) <= 0.05 * 40
    assert too_many_misses(
        sum(not it.uncounted_low <= it.true_score <= it.uncounted_high for it in results), 40
    )


@every_attack
def test_the_audit_catches_a_guard_that_ignores_its_bits(attack, monkeypatch):
    monkeypatch.setattr(Scoring, "log_level", lambda scoring, bits: np.log(0.05))
    for side in ("at_least", "at_most"):
        right = getattr(Bounds, side)
        monkeypatch.setattr(Bounds, side, lambda it, x, _, right=right, **k: right(it, x, np.log(0.05), **k))
    assert too_many_misses(sum(not play(short(attack), Guarded, seed).held for seed in range(5)), 5)


def test_boosting_with_a_thousand_tries_on_4000_rows_reports_under_053():
    result = play(BOOSTING, Guarded, 0)
    assert (BOOSTING.rows, result.queries) == (4000, 1001)
    assert result.reported < 0.53
    assert result.held


@pytest.mark.slow
def test_boosting_reports_under_053_in_most_runs():
    """The luckiest of 1,000 coins alone reaches 0.53 in about one run of 13, so not in all."""
    reported = [play(BOOSTING, Guarded, seed).reported for seed in range(7)]
    assert np.median(reported) < 0.53
    assert max(reported) < 0.55


@pytest.mark.parametrize(("scoring", "shape"), [(ACCURACY, 50), (LOG_LOSS, 50), (ANY_MEAN, (2, 50))])
def test_the_true_score_is_the_mean_over_fresh_labels(scoring, shape):
    generator = np.random.default_rng(0)
    query = generator.random(shape) < 0.8 if scoring is ACCURACY else generator.uniform(0.01, 0.99, shape)
    scenes = [Scene.drawn(scoring, 50, 20, generator) for _ in range(3000)]
    scores = [scene.score(query) for scene in scenes]
    assert scenes[0].truth(query) == pytest.approx(np.mean(scores), abs=4 * np.std(scores) / 3000**0.5)


def test_a_seed_fixes_the_run():
    attack = NAMED["sandbagging"]
    assert play(attack, Guarded, 1) == play(attack, Guarded, 1) != play(attack, Guarded, 2)
