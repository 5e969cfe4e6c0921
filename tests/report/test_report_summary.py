"""The report's first screen: the best model, its verdict against production, and the wear."""

import numpy as np
import pytest
from bs4 import BeautifulSoup

from peekless import Holdout
from tests.report import vaults
from tests.report.vaults import scoring


def read(holdout, selector):
    page = BeautifulSoup(holdout.report(), "html.parser")
    return [" ".join(tag.get_text().split()) for tag in page.select(selector)]


def test_a_winner_on_earlier_rows_stays_the_best_and_is_marked():
    holdout = vaults.changed(None)
    assert read(holdout, ".headline, #summary .badge, .verdict .answer") == [
        "trial-2",
        "earlier rows",
        "Cannot tell",
    ]
    assert len(read(holdout, "#leader .earlier")) == 1


def test_a_later_better_model_comes_before_an_early_narrow_interval():
    holdout = vaults.empty(None)
    early = holdout.estimate(scoring(0.8), name="early")
    for turn in range(30):
        holdout.estimate(scoring(0.1 + turn * 7 % 30 / 50))
    assert holdout.estimate(scoring(0.82), name="late").low < early.low
    assert read(holdout, ".headline") == ["late"]


def test_a_model_that_is_scored_again_on_new_rows_goes_by_its_new_score():
    holdout = vaults.changed(None)
    holdout.estimate(np.arange(4100) < 2000, name="trial-2")
    assert read(holdout, ".headline") == ["trial-1"]


def test_a_withdrawn_entry_is_not_the_best():
    holdout = vaults.empty(None)
    holdout.submit(scoring(0.7), name="honest")
    holdout.submit(scoring(1), name="leak")
    holdout.estimate(scoring(1), name="leak")
    holdout.withdraw("leak")
    assert read(holdout, ".headline") == ["honest"]


@pytest.mark.parametrize("is_loss", [False, True])
@pytest.mark.parametrize(("production", "verdict"), [(0.7, "Yes"), (0.8, "Cannot tell"), (0.9, "No")])
def test_the_verdict_is_what_the_comparison_proved(production, verdict, is_loss):
    labels = np.ones(vaults.ROWS)
    options = {"metric": "mae", "value_range": (0, 1)} if is_loss else {"classes": [0, 1]}
    holdout = Holdout.create(None, labels=labels, **options)
    holdout.set_baseline("prod", 1 * scoring(production))
    holdout.submit(1 * scoring(0.8), name="new")
    assert read(holdout, ".verdict .answer") == ["Cannot tell"]
    holdout.compare(1 * scoring(0.8), against="prod", name="new")
    assert read(holdout, ".headline, .verdict .answer") == ["new", verdict]


def test_a_verdict_names_the_version_that_it_was_against():
    holdout = vaults.empty(None)
    holdout.set_baseline("prod", scoring(0.7))
    holdout.compare(scoring(0.8), against="prod", name="new")
    holdout.set_baseline("prod", scoring(0.9))
    (card,), (table,) = read(holdout, ".verdict"), read(holdout, "#comparisons")
    assert "prod, version 1" in card and "is at version 2" in card and "'prod', version 1" in table


def test_another_models_win_is_not_the_best_models():
    holdout = vaults.empty(None)
    holdout.set_baseline("prod", scoring(0.7))
    holdout.submit(scoring(0.72), name="model")
    holdout.submit(scoring(0.5), name="model")
    holdout.compare(scoring(0.5), against="prod", name="model")
    holdout.gate(scoring(0.9), beats="prod", certify=True, name="other")
    assert read(holdout, ".verdict .answer") == ["Cannot tell"]


def test_intervals_that_lie_apart_on_the_same_rows_are_a_verdict():
    holdout = vaults.empty(None)
    holdout.estimate(scoring(0.7), name="prod")
    holdout.submit(scoring(0.9), name="new")
    assert read(holdout, ".verdict .answer") == ["Yes"]


def test_a_years_report_is_short_and_keeps_its_certified_pass():
    holdout = vaults.year(None)
    assert read(holdout, ".headline, .answer") == ["release-13", "Yes", "In use"]
    (proved,) = read(holdout, "#proved li")
    assert "release-1" in proved and "edition 1" in proved
    assert len(read(holdout, "#summary")[0].split()) < 120
    assert len(read(holdout, "main")[0].split()) < 1500


def test_a_worn_holdout_says_so_with_its_advice():
    holdout = vaults.empty(None)
    for turn in range(30):
        holdout.estimate(scoring(0.1 + turn * 7 % 30 / 50))
    assert read(holdout, "#worn .answer") == ["Worn"]
    assert read(holdout, "#advice") == [" ".join(holdout.status().advice).replace("`", "")]
