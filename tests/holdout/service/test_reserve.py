import itertools
import os

import numpy as np
import pytest
from scipy import stats

from peekless import ClosedError, Holdout, InputError
from tests.inner import sample_of

LABELS = np.arange(1000) % 2
RESERVE = np.arange(1000) >= 600


def entry(scored, reserve):
    """Predictions with so many right on each side."""
    return np.where(np.r_[np.arange(600) < scored, np.arange(400) < reserve], LABELS, 1 - LABELS)


@pytest.fixture
def holdout():
    holdout = Holdout.create(None, labels=LABELS, reserve=RESERVE, step=0.01)
    holdout.submit(entry(400, 300), name="early")
    holdout.submit_batch({"leader": entry(500, 280), "loser": entry(450, 300)})
    return holdout


def test_a_drawn_split_is_uniform_over_the_systems_random_bytes(monkeypatch):
    monkeypatch.setattr(os, "urandom", np.random.default_rng(0).bytes)
    draws = [tuple(sample_of(Holdout.create(None, items=4, reserve=0.5)).columns.usage) for _ in range(300)]
    counts = [draws.count(split) for split in set(itertools.permutations([0, 0, 1, 1]))]
    assert sum(counts) == len(draws)
    assert stats.chisquare(counts).pvalue > 1e-3


def test_reveal_scores_the_leader_with_an_ordinary_interval(holdout):
    result = holdout.reveal()
    assert (result.name, result.score) == ("leader", 0.7)
    assert (result.low, result.high) == pytest.approx(
        tuple(stats.binomtest(280, 400).proportion_ci()), abs=1e-6
    )
    assert holdout.reveal() == result
    assert holdout.verify().ok


def test_the_intervals_of_several_entries_hold_together(holdout):
    standings = holdout.reveal(["loser", 2, "early", 1]).standings
    assert [(row.rank, row.name) for row in standings] == [(1, "early"), (1, "loser"), (3, "leader")]
    assert standings[0].low == pytest.approx(stats.beta.ppf(0.05 / 6, 300, 101), abs=1e-6)


def test_the_reserve_is_looked_at_once(holdout):
    holdout.reveal()
    with pytest.raises(ClosedError, match="finalists are fixed"):
        holdout.reveal(["loser"])


@pytest.mark.parametrize(
    ("entries", "words"),
    [
        (["nobody"], "No entry is named"),
        (["early"], "Choose by number: 1, 3"),
        ([9], "no submission number 9"),
        ([4], "no winner"),
        ([], "no entry"),
        (2.5, "no submission number 2.5"),
    ],
)
def test_a_refused_reveal_leaves_the_holdout_open(holdout, entries, words):
    holdout.submit(entry(1, 1), name="early")
    holdout.submit_batch({"a": entry(1, 1), "b": entry(2, 2)})
    with pytest.raises(InputError, match=words):
        holdout.reveal(entries)
    assert not holdout.status().closed


def test_reveal_needs_a_reserve():
    holdout = Holdout.create(None, labels=LABELS)
    holdout.submit(LABELS)
    with pytest.raises(InputError, match="no reserve"):
        holdout.reveal()


def test_a_corrected_label_changes_the_final_standings_only(holdout):
    before = holdout.status()
    holdout.correct_label(999, 0)  # The leader had this one wrong.
    for row in range(20):
        holdout.correct_label(row, 1 - LABELS[row])
    assert (holdout.status().best_score, holdout.status().bits) == (before.best_score, before.bits)
    assert holdout.estimate(entry(600, 0)).score == 1
    assert holdout.reveal().score == 281 / 400
    holdout.correct_label(600, 1)
    assert holdout.reveal().score == 280 / 400
    assert [event.question for event in holdout.history() if event.kind == "correction/1"] == [{}] * 22
    assert holdout.verify().ok


def test_a_harness_that_failed_on_the_reserve_pays_for_its_next_try():
    def revealed(failures):
        holdout = Holdout.create(None, items=1000, binary=True, reserve=RESERVE)
        holdout.submit(lambda rows: np.ones(len(rows)))
        with pytest.raises(InputError, match="Give the command"):
            holdout.reveal()
        for _ in range(failures):
            with pytest.raises(InputError, match="function failed"):
                holdout.reveal(lambda rows: None)
        result = holdout.reveal(lambda rows: (np.array(rows) < 900) * 1.0)
        assert holdout.verify().ok
        return result.low

    levels = [stats.beta.cdf(revealed(failures), 300, 101) for failures in range(3)]
    # An eighth of the level is kept for a run that gives repeats.
    assert levels == pytest.approx(np.array([0.0225, 0.00225, 0.000225]) * 7 / 8, rel=1e-4)
