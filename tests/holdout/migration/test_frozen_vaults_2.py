"""Vaults and a record in format 2, with the model `surprise/2`."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest

from peekless import CustomMetric, Holdout, Rule
from tests.holdout.migration.test_every_example import stored
from tests.holdout.store.frozen import chances
from tests.inner import vault_of
from tests.tables.logs.log_samples import lm_eval_line, lm_eval_run

FROZEN = Path(__file__).parents[2] / "frozen" / "vault-2"


@pytest.fixture
def thaw(tmp_path):
    return lambda name, **more: Holdout.open(shutil.copytree(FROZEN / name, tmp_path / name), **more)


@pytest.mark.parametrize(
    ("name", "events"), [("team", 17), ("loss", 6), ("items", 1), ("choices", 2), ("sizes", 4)]
)
def test_every_stored_answer_replays(thaw, name, events):
    assert thaw(name).verify().events == events


def test_metrics_slices_dev_rows_added_rows_keys_and_baselines_are_all_there(thaw):
    holdout, perfect = thaw("team"), chances(72, rows=72)
    status = holdout.status()
    assert (status.rows, status.dev_rows, status.slices, status.leader) == (43, 17, ("early",), "second")
    rules = [Rule(beats="prod", by=0.1), Rule(at_most=0.1, metric="log_loss")]
    again = holdout.gate(perfect, rules=rules, key="g")
    assert (again.replayed, again.failed_rule, again.baseline_version) == (True, 1, 1)
    assert holdout.compare(perfect, against="prod", slice="early").difference == 0
    assert holdout.dev(perfect, metric="log_loss").score == pytest.approx(-np.log(0.8))
    assert holdout.reveal().score == 1 and holdout.verify().events == 20


@pytest.mark.parametrize("name", ["vault-2/team", "harness-1"])
def test_the_bar_of_screening_is_the_one_that_was_stored(name, tmp_path):
    folder = Path(shutil.copytree(FROZEN.parent / name, tmp_path / "vault"))
    bars = dict(stored(folder, "SELECT team, json_extract(standing, '$[3].best_dev') FROM accounts"))
    positions = vault_of(Holdout.open(folder)).positions()
    assert any(bars.values())
    assert {team: it.best_dev for team, it in positions.items()} == {
        team: bar and tuple(json.loads(bar)) for team, bar in bars.items()
    }


def test_groups_corrections_and_columns_of_scores_go_on(thaw):
    assert thaw("loss").reveal().score == pytest.approx(0.4822, abs=1e-4)
    assert thaw("items").estimate(np.c_[np.zeros(60), np.ones(60)], metric="acc_norm").score == 1


def test_a_custom_metric_beside_another_still_gets_classes(thaw):
    metric = CustomMetric(
        lambda labels, given: np.mean(labels == given),
        higher_is_better=True,
        score_range=(0, 1),
        expects="class",
        name="agreement",
    )
    holdout = thaw("custom", metric=metric)
    assert holdout.estimate([0.1, 0.9] * 30).score == 1 and holdout.verify().events == 2


def test_a_choice_that_came_with_added_rows_still_binds(thaw, tmp_path):
    samples = {
        task: [lm_eval_line(number, doc_hash=f"{task}{number}", acc=1, **more) for number in range(20)]
        for task, more in {"a": {}, "b": {"acc_norm": 0}}.items()
    }
    (tmp_path / "run.zip").write_bytes(lm_eval_run(samples))
    assert thaw("choices").estimate(tmp_path / "run.zip").score == 0.5


def test_an_exported_record_verifies(cli):
    assert cli("verify", FROZEN / "record.json", "--json").json["events"] == 17
