import itertools
import math
import random

import numpy as np
import pytest
from scipy import special

from peekless import ClosedError, Gaussian, InputError, PureDp, TwoStageSelection
from tests.privacy.laws import fits, laplace_nodes, loss, transcript_law


def exact_law(selection, scores, bar_scale=None):
    """The law of the released score, for a run whose scores have the law `scores`."""
    walk, give_up = selection._design.walk, 1 / selection._patience.mean
    noise, weights = laplace_nodes(walk.bar_scale if bar_scale is None else bar_scale)
    passing = [sum(p for score, p in scores.items() if score >= bar) for bar in selection._thresholds]
    logits = special.logit(walk.flip + (1 - 2 * walk.flip) * np.minimum(passing, 1))
    first = transcript_law([special.expit(walk.steps * (x - walk.centre - noise)) for x in logits], weights)
    law = dict.fromkeys(scores, 0.0)
    for place, (bar, chance) in enumerate(zip(selection._thresholds, passing, strict=True)):
        for score in scores:
            ends = chance + give_up * (1 - chance)
            law[score] += first[(False,) * place + (True,)] * (score >= bar) * scores[score] / ends
    return law | {None: max(0.0, 1 - sum(law.values()))}


def test_the_exact_loss_is_within_the_total_unless_the_bar_has_no_noise():
    selection = TwoStageSelection(np.linspace(0.5, 2, 60), PureDp(0.05), 1.1, quantile=0.5)

    def worst(**variant):
        losses = []
        for top in (0.01, 0.3, 0.48):
            scores = {2: top, 0.5: 0.01, 0: 0.99 - top}
            moved = {2: top * math.exp(0.05), 0.5: 0.01 / math.exp(0.05)}
            moved[0] = 1 - sum(moved.values())
            assert loss(scores, moved) <= 0.05 + 1e-12
            losses.append(loss(*(exact_law(selection, each, **variant) for each in (scores, moved))))
        return max(losses)

    assert 0.4 < worst() <= 1.1 < worst(bar_scale=0)
    assert float(selection._design.walk.epsilon) == pytest.approx(1.0)


def test_released_scores_fit_the_exact_law_within_the_stated_runs():
    draw, runs, released = random.Random(0).choice, itertools.count(), []

    def run(candidate):
        next(runs)
        return "model", draw(candidate)

    for seed in range(400):
        selection = TwoStageSelection(
            [1, 3, 2], PureDp(0.05), 1.1, quantile=0.5, validation="public", seed=seed
        )
        winner = selection.select(run, [(0, 1), (2, 3)])
        released.append(winner and winner.score)
    assert fits(released, exact_law(selection, dict.fromkeys(range(4), 0.25)))
    assert not fits(released, dict.fromkeys([1, 2, 3], 1 / 3))
    assert next(runs) / 400 < selection.expected_runs()


def test_it_releases_a_good_candidate_once():
    selection = TwoStageSelection([0.9, 0.7, 0.5], PureDp(0.01), 1.0, seed=0)
    winner = selection.select(lambda setting: ("model", setting["score"]), {"score": [0.2, 0.6, 0.8]})
    assert (winner.candidate, winner.score, winner.private) == ({"score": 0.8}, None, False)
    assert selection.margin[0] < 0.1 < selection.margin[1]
    with pytest.raises(ClosedError, match="one selection"):
        selection.select(lambda score: (None, score), [1])


def test_the_stated_runs_cover_a_second_stage_at_the_margins_edge():
    selection = TwoStageSelection([0.9], PureDp(0.01), 1.0)
    second_stage = selection.expected_runs() - selection._design.walk.most_expected_runs()
    assert second_stage >= 1 / selection.margin[0] + 0.025 * selection._patience.mean


def test_it_is_empty_when_no_threshold_is_reached():
    assert TwoStageSelection([0.9], PureDp(0.01), 1.0).select(lambda score: (None, score), [0.1]) is None


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"epsilon": 0.25}, r"NegativeBinomial\(mean, shape=0.5\)"),
        ({"epsilon": 0.2}, "twice"),
        ({"privacy": Gaussian(3)}, "PureDp"),
        ({"privacy": PureDp(0.001), "confidence": 1 - 1e-14}, "confidence"),
        ({"thresholds": np.array(0.5)}, "at least one"),
        ({"thresholds": []}, "at least one"),
        ({"thresholds": 0.5}, "at least one"),
        ({"thresholds": [math.nan]}, "threshold"),
    ],
)
def test_a_bad_or_hopeless_setting_is_named(change, cause):
    with pytest.raises(InputError, match=cause):
        TwoStageSelection(**{"thresholds": [0.9, 0.8], "privacy": PureDp(0.1), "epsilon": 2} | change)
