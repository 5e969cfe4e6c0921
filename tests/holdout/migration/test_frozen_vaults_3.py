"""Vaults and a record in format 3."""

import shutil
from pathlib import Path

import numpy as np
import pytest

from peekless import CustomMetric, Holdout
from tests.holdout.store.frozen import IDS, NUMBERS, RESERVE, chances, classes, repeats
from tests.server.hosting import Hosted

FROZEN = Path(__file__).parents[2] / "frozen" / "vault-3"


@pytest.fixture
def thaw(tmp_path):
    return lambda name, **more: Holdout.open(shutil.copytree(FROZEN / name, tmp_path / name), **more)


@pytest.mark.parametrize(
    ("name", "events"), [("editions", 21), ("items", 5), ("wide", 2), ("revealed", 6), ("migrated", 13)]
)
def test_every_answer_of_this_format_is_recomputed(thaw, name, events):
    verified = thaw(name).verify()
    assert (verified.events, verified.not_recomputed) == (events, 11 if name == "migrated" else None)


def test_an_exported_record_verifies(cli):
    assert cli("verify", FROZEN / "record.json", "--json").json["events"] == 21


def test_editions_weights_groups_inputs_late_slices_and_a_withdrawal_are_all_there(thaw):
    holdout = thaw("editions")
    status = holdout.status()
    assert (status.edition, status.grouped, status.slices) == (2, True, ("early", "odd"))
    assert status.baseline_versions == {"prod": 2}
    assert holdout.compare(chances(90, 120), against="prod", slice="odd").difference == 0
    rows, seen = np.array(holdout.dev_ids), holdout.dev(chances(45, 120))
    assert seen.score == pytest.approx(np.average(rows < 45, weights=1 + rows % 3))
    assert seen.inputs == [{"text": f"row {row}"} for row in rows]
    assert holdout.reveal().name == "third"


def test_ranges_directions_and_repeats_go_on(thaw):
    holdout = thaw("items")
    assert [holdout.gate(repeats(45), at_most=bar, metric="cost").passed for bar in (0.9, 1.1)] == [
        False,
        True,
    ]
    assert holdout.compare(repeats(30), against="prod", metric="pass@2").difference == 0
    assert holdout.reveal(["first"]).score == 0.25


def test_a_losers_many_probabilities_can_be_revealed(thaw):
    standings = thaw("wide").reveal(["leader", "loser"]).standings
    assert [it.score for it in standings] == pytest.approx(-np.log([0.9, 0.25]), abs=1e-4)


def test_a_reveal_keeps_its_cap_and_its_correction(thaw):
    labels = np.where(np.arange(60) == 3, 0.55, NUMBERS)
    errors = [np.sqrt(np.mean((np.clip(NUMBERS + off, 0, 6) - labels)[RESERVE] ** 2)) for off in (-0.25, 1)]
    assert [it.score for it in thaw("revealed").reveal().standings] == pytest.approx(errors, abs=1e-4)


def test_a_metric_by_the_row_goes_on(thaw):
    same = CustomMetric(
        lambda labels, given: 1.0 * (labels == given),
        name="same",
        per_row=True,
        score_range=(0, 1),
        higher_is_better=True,
    )
    assert thaw("custom", metric=same).reveal().score == 0.75


def test_a_migrated_vault_keeps_the_entries_of_both_formats(thaw):
    holdout = thaw("migrated")
    assert holdout.estimate(classes(45), key="new").replayed
    assert [it.score for it in holdout.reveal(["b", "late"]).standings] == [16 / 20, 11 / 20]


@pytest.mark.slow
def test_tokens_rules_choices_and_waiting_runs_go_on(thaw, cli):
    """Its tokens were replaced by plain words, which the command would never give out."""
    site = Hosted(thaw("hosted"))
    tokens = ["first", "second", "third", "fourth", "fifth"]
    assert [site.get("team", token).status_code for token in tokens] == [200, 200, 401, 403, 200]
    assert site.get("team", "first").json()["chosen"] == [2]
    rules = site.get("competition", "first").json()["rules"]
    assert (rules["title"], rules["total_limit"], rules["final_entries"]) == ("Prüfung", 10, 2)
    assert site.client("fourth").gate(dict.fromkeys(IDS, 1), beats="prod").passed
    assert site.get("runs/2", "second").json()["state"] == "refused"
    assert [site.client("second").wait_for_run(run).answer.leader for run in (1, 3)] == ["zeros", "ones"]
    site.rules(deadline="now")
    standings = cli("reveal", site.folder, "--json").json["standings"]
    assert [(it["team"], it["score"]) for it in standings] == [("=1+1", 1), ("Ärger", 0.5)]
    assert site.holdout.verify().ok
    site.stop()
