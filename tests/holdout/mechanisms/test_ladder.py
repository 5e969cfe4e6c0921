"""Screening and withdrawal, through the public class."""

import numpy as np
import pytest

from peekless import Holdout
from peekless._holdout.mechanisms.ladder import Submit
from peekless._holdout.service import keeping
from peekless._holdout.service.answering import Asker


def model(dev_rows, on_dev, on_scored):
    """Right on about these shares of the dev rows, which come first, and of 4,000 scored rows."""
    return np.r_[np.arange(dev_rows) < on_dev * dev_rows, np.arange(4000) < on_scored * 4000]


def screening(dev_rows):
    return Holdout.create(None, items=dev_rows + 4000, binary=True, dev=np.arange(dev_rows + 4000) < dev_rows)


@pytest.mark.parametrize("dev_rows", [50, 2000])
@pytest.mark.parametrize("memorises_first", [True, False])
def test_an_entry_that_memorises_the_dev_rows_does_not_lock_screening(dev_rows, memorises_first):
    holdout, early = screening(dev_rows), [(0.7, 0.7), (1, 0.6)]
    for shares in early[:: -1 if memorises_first else 1]:
        assert holdout.submit(model(dev_rows, *shares), screen=True).asked
    assert not holdout.submit(model(dev_rows, 0.6, 0.9), screen=True).asked
    assert holdout.submit(model(dev_rows, 0.8, 0.8), screen=True).improved
    assert holdout.verify().ok


def test_a_model_that_is_fitted_to_the_dev_rows_pays_a_fraction_of_a_bit():
    holdout = screening(2000)
    bits = [holdout.submit(model(2000, dev, 0.7), screen=True).bits for dev in (0.7, 0.8, 0.9, 1)]
    assert max(np.diff(bits)) < 0.6


@pytest.mark.parametrize("moves", [False, True])
def test_the_ceiling_still_covers_entries_that_lost_to_a_withdrawn_one(moves):
    holdout = screening(100)
    if moves:
        holdout.submit(model(100, 0.5, 0.5), name="early")
        holdout.move_to_dev(10)
    holdout.submit(model(100, 1, 1), name="slip")
    assert not holdout.submit(model(100, 0.8, 0.8)).improved
    holdout.withdraw("slip")
    answer = holdout.submit(model(100, 0.6, 0.6))
    assert answer.improved and answer.high < 0.8 < answer.ceiling
    assert holdout.verify().ok


@pytest.mark.parametrize("withdraws", [False, True])
def test_the_boards_ceiling_covers_a_team_whose_leader_is_gone_or_on_other_rows(withdraws):
    holdout = screening(100)

    def submit(team, name, score):
        holdout._service.as_asker(Asker(team)).ask(Submit([name]), [model(100, score, score)])

    for entry in (("a", "slip", 1), ("a", "good", 0.9), ("b", "fair", 0.6)):
        submit(*entry)
    holdout.withdraw("slip")
    if not withdraws:
        holdout.move_to_dev(10)
        submit("a", "poor", 0.3)
    status = holdout.status()
    assert status.leader == "fair" and (status.ceiling > 0.9 if withdraws else status.ceiling is None)


def test_a_runs_many_repeats_do_not_show_in_a_later_refusal(monkeypatch):
    monkeypatch.setattr(keeping, "_MOST_BYTES_OF_A_LEADER", 10_000)
    holdout = Holdout.create(None, items=500)
    holdout.submit(lambda ids: {id: [1.0] * (9 if id == 7 else 1) for id in ids})
    assert holdout.compare(np.ones(500), against="leader").difference == 0
