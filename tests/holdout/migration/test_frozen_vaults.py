"""Vaults and a record in format 1, as its first release stored them."""

import shutil
from pathlib import Path

import numpy as np
import pytest

from peekless import CustomMetric, Holdout, InputError
from tests.holdout.store.frozen import IDS, NUMBERS, ROWS, classes

FROZEN = Path(__file__).parents[2] / "frozen" / "vault-1"


@pytest.fixture
def thaw(tmp_path):
    return lambda name, **options: Holdout.open(shutil.copytree(FROZEN / name, tmp_path / name), **options)


@pytest.mark.parametrize(("name", "events"), [("classes", 11), ("revealed", 4), ("items", 2), ("custom", 1)])
def test_every_stored_answer_replays(thaw, name, events):
    assert thaw(name).verify().events == events


def test_labels_keys_baselines_entries_and_corrections_are_all_there(thaw):
    holdout = thaw("classes")
    assert (holdout.status().leader, holdout.status().best_score) == ("b", 0.75)
    assert holdout.submit(classes(0), name="first", guess=0.5, key="k").best_score == 0.5
    assert [holdout.gate(classes(right), beats="prod").passed for right in (40, 41)] == [False, True]
    assert [row.score for row in holdout.reveal(["b", "first"]).standings] == [16 / 20, 11 / 20]
    assert holdout.verify().ok


def test_answers_in_other_words_than_undeclared_classes_are_refused(thaw):
    holdout = thaw("classes")
    with pytest.raises(InputError, match="none of the holdout's classes"):
        holdout.submit(dict.fromkeys(IDS, 1))
    assert holdout.status().events == 11
    assert any("classes were read from the labels" in it for it in holdout.status().assumptions)


def test_standings_stay_and_can_be_corrected(thaw):
    holdout = thaw("revealed")
    assert (holdout.reveal().standings[0].team, holdout.reveal().score) == ("blue", 0.5)
    holdout.correct_label(7 * 59, 5.4)
    assert holdout.reveal().score == pytest.approx(np.sqrt(0.25 * 19 / 20))


def test_items_and_custom_metrics_go_on(thaw):
    assert thaw("items").submit(np.ones(ROWS)).best_score == 1
    metric = CustomMetric(
        lambda labels, values: np.mean(labels == values), higher_is_better=True, name="same"
    )
    assert 0.5 < thaw("custom", metric=metric).submit(NUMBERS).low < 1


def test_an_exported_record_verifies(cli):
    assert cli("verify", FROZEN / "record.json", "--json").json["events"] == 4
