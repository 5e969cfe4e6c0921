"""Claims at their edges: scores that are sampled, labels that are corrected, and answers that are replayed."""

import shutil
from pathlib import Path

import numpy as np
import pytest
from scipy import stats

from peekless import Holdout, InputError

SAMPLED = Path(__file__).parents[2] / "frozen" / "vault-1" / "sampled"


def misses(make, flips):
    """In how many of 12 vaults the best of 100 fair coins gets an interval without 0.5."""
    random, missed = np.random.default_rng(0), 0
    for _ in range(12):
        holdout = make()
        answers = [holdout.submit(flips(random)) for _ in range(100)]
        missed += any(not answer.low <= 0.5 <= answer.high for answer in answers)
    return missed


def test_a_system_that_samples_is_covered():
    def make():
        return Holdout.create(None, items=500, binary=True, reserve=0.1)

    # At 95%, three or more of 12 has a chance under 2%.
    assert misses(make, lambda random: random.random(500) < 0.5) <= 2


def test_a_function_that_samples_its_predictions_is_covered():
    def make():
        return Holdout.create(None, labels=np.arange(500) % 2, classes=[0, 1], reserve=0.1)

    assert misses(make, lambda random: lambda ids: random.integers(0, 2, len(ids))) <= 2


def test_an_old_vault_verifies_and_gives_the_corrected_bound_from_now_on(tmp_path):
    holdout = Holdout.open(shutil.copytree(SAMPLED, tmp_path / "vault"))
    assert holdout.verify().events == 3
    assert holdout.history()[0].answer["low"] > 0.5  # What the release claimed of a fair coin.
    assert holdout.status().low < 0.5
    answer = holdout.submit(np.zeros(500))
    assert not answer.improved and answer.low < 0.5 and answer.ceiling > 0.6
    assert holdout.estimate(np.arange(500) % 9 < 5).low < 0.5
    assert holdout.verify().events == 5


def test_rescorings_share_a_tenth_of_the_failure_probability():
    labels = np.arange(1000) % 2
    holdout = Holdout.create(None, labels=labels, classes=[0, 1], reserve=np.arange(1000) >= 600)
    holdout.submit(np.where(np.arange(1000) < 900, labels, 1 - labels))
    levels = []
    for _ in range(4):
        levels.append(2 * stats.beta.cdf(holdout.reveal().low, 300, 101))
        holdout.correct_label(0, 0)
    assert levels == pytest.approx([0.05, 0.005 / 2, 0.005 / 6, 0.005 / 12], rel=1e-4)
    assert holdout.verify().events == 11


@pytest.mark.parametrize(
    ("question", "options"),
    [
        ("submit", {}),
        ("estimate", {}),
        ("check", {"guess": 0.5, "within": 0.1}),
        ("gate", {"at_least": 0.5}),
        ("compare", {"against": np.zeros(500)}),
    ],
)
def test_every_replay_is_marked(question, options):
    ask = getattr(Holdout.create(None, items=500), question)
    first, again = (ask(scores, key="k", **options) for scores in (np.ones(500), np.zeros(500)))
    assert (first.replayed, again.replayed, again == first) == (False, True, True)
    assert "replayed=True" in repr(again) and "replayed" not in repr(first)
    with pytest.raises(InputError, match="another question"):
        ask(np.ones(500), key="k", name="other", **options)


def test_a_replayed_gate_names_the_baseline_that_it_was_about(tmp_path):
    holdout = Holdout.open(shutil.copytree(SAMPLED, tmp_path / "vault"))
    new = holdout.gate(np.ones(500), beats="prod", certify=True, key="new")
    assert new.baseline_version == 1 and "'prod' (version 1)" in new.compared
    holdout.set_baseline("prod", np.ones(500))
    for key in ("g", "new"):  # The release answered the first of these.
        again = holdout.gate(np.ones(500), beats="prod", certify=True, key=key)
        assert (again.passed, again.replayed, again.baseline_version) == (True, True, 1)
        assert "version 1 of 'prod', which version 2 has since replaced" in again.proved
    assert holdout.gate(np.ones(500), beats="prod").baseline_version == 2


def test_an_unconfirmed_check_is_false():
    holdout = Holdout.create(None, items=5000)
    assert holdout.check(np.full(5000, 0.5), guess=0.5, within=0.1)
    assert not holdout.check(np.full(5000, 0.5), guess=0.9, within=0.1)
