"""What is kept of each entry's predictions, and what can be asked of them later."""

import subprocess
import sys
import tracemalloc

import numpy as np
import pytest
from scipy.special import softmax
from sklearn.metrics import accuracy_score, top_k_accuracy_score

from peekless import Holdout, InputError, Rule
from peekless._holdout.service import keeping, measuring
from peekless._tables.columns import scores
from tests.inner import as_team, vault_of

CLASSES = 200
LABELS = np.arange(2000) % CLASSES
RESERVE = np.arange(2000) >= 1000
PLAIN = {
    "accuracy": lambda labels, chances: accuracy_score(labels, chances.argmax(axis=1)),
    "top_5": lambda labels, chances: top_k_accuracy_score(labels, chances, k=5),
    "log_loss": lambda labels, chances: -np.log(chances[np.arange(len(labels)), labels].clip(0.001)).mean(),
    "brier": lambda labels, chances: ((chances - np.eye(CLASSES)[labels]) ** 2).sum(axis=1).mean(),
}


def chances(skill, seed=0):
    return softmax(
        np.random.default_rng(seed).normal(0, 4, (2000, CLASSES)) + skill * np.eye(CLASSES)[LABELS], axis=1
    )


def made(metric, folder=None):
    others = ["log_loss"] * (metric != "log_loss")
    return Holdout.create(
        folder, labels=LABELS, classes=range(CLASSES), metric=metric, other_metrics=others, reserve=RESERVE
    )


@pytest.mark.parametrize(
    ("metric", "share"), [("accuracy", 0.01), ("top_5", 0.05), ("log_loss", 0.15), ("brier", 0.51)]
)
def test_a_loser_keeps_little_and_is_still_scored_rightly_after_a_correction(metric, share):
    holdout, loser, labels = made(metric), chances(6), LABELS.copy()
    holdout.submit(chances(20))
    assert not holdout.submit(loser, name="loser").improved
    assert len(vault_of(holdout).secret("entry/2/0")) < share * loser[RESERVE].nbytes
    for row in (1500, 1501):
        assert holdout.reveal(["loser"]).score == pytest.approx(
            PLAIN[metric](labels[RESERVE], loser[RESERVE]), abs=1e-8
        )
        labels[row] = np.argsort(loser[row])[-2]
        holdout.correct_label(row, labels[row])


def test_a_beaten_leader_and_a_replaced_baseline_give_up_their_predictions():
    holdout = made("accuracy")
    for skill in (6, 20):
        holdout.submit(chances(skill))
        holdout.set_baseline("prod", chances(skill))
    vault = vault_of(holdout)
    assert len(vault.secret("entry/1/0")) < 10_000 and vault.secret("entry/2/0") is None
    assert holdout.reveal([1]).score == PLAIN["accuracy"](LABELS[RESERVE], chances(6)[RESERVE])


def test_a_batch_is_not_held_in_memory(tmp_path):
    holdout, one = made("brier", tmp_path / "vault"), chances(6)
    holdout.submit(chances(20))
    tracemalloc.start()
    holdout.submit_batch({str(number): one for number in range(60)})
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < (tmp_path / "vault" / "vault.sqlite").stat().st_size / 2
    assert holdout.reveal(["0", "59"]).score == pytest.approx(
        PLAIN["brier"](LABELS[RESERVE], one[RESERVE]), abs=1e-8
    )


def test_a_question_can_name_ones_own_leader_and_no_other():
    holdout = Holdout.create(None, items=4000, binary=True)
    red, blue, scores = as_team(holdout, "red"), as_team(holdout, "blue"), np.arange(4000) % 10 < 7
    red.submit(scores, name="first")
    red.submit(np.zeros(4000), name="loser")
    for name in ("first", "leader"):
        answer = red.compare(np.arange(4000) % 10 < 9, against=name)
        assert (answer.difference, answer.baseline_version) == (pytest.approx(0.2, abs=0.01), None)
    for asker, name in ((red, "loser"), (blue, "first"), (blue, "leader")):
        with pytest.raises(InputError, match="no leader of yours"):
            asker.compare(scores, against=name)
    assert holdout.verify().events == 4


def test_an_entry_whose_run_failed_cannot_be_revealed():
    holdout = Holdout.create(None, items=1000, reserve=0.5)
    holdout.submit(np.ones(1000), name="good")
    with pytest.warns(match="failed on the scored"):
        holdout.submit(lambda ids: 1 / 0, name="broken")
    with pytest.raises(InputError, match=r"'broken' failed on the scored rows.*skip_failed=True"):
        holdout.reveal(["good", "broken"])
    with pytest.warns(match="'broken' failed on the scored rows. It is left out"):
        assert [row.name for row in holdout.reveal(["good", "broken"], skip_failed=True).standings] == [
            "good"
        ]


@pytest.mark.slow
def test_a_function_is_scored_on_a_stored_vault_without_fcntl(tmp_path):
    code = (
        "import sys; sys.modules['fcntl'] = None; from peekless import Holdout; "
        "it = Holdout.create('vault', items=100, reserve=0.5); ones = lambda ids: [1] * len(ids); "
        "assert it.submit(ones).improved and it.reveal(ones).score == 1"
    )
    subprocess.run([sys.executable, "-c", code], cwd=tmp_path, check=True, capture_output=True)


def test_a_team_pays_once_for_what_the_host_knew_when_it_stored_a_baseline():
    def costs(gates_before, gates_after, renew=False):
        holdout, scores = (
            Holdout.create(None, items=4000, binary=True, teams=3, reserve=0.5),
            np.arange(4000) % 2,
        )
        red = as_team(holdout, "red")
        for turn in range(gates_before + gates_after + 1):
            if turn == gates_before:
                host_bits = holdout.status().bits
                holdout.set_baseline("prod", scores)
            else:
                holdout.gate(scores, at_least=0.1 + 0.8 * (turn * turn % 7 < 3))
        if renew:
            holdout.renew()
        first, second = (red.gate(scores, no_worse_than="prod", within=0.1).bits for _ in range(2))
        assert holdout.verify().ok
        return first, second - first, host_bits

    first, second, host_bits = costs(30, 0)
    assert first > host_bits > 15 and second < 3
    assert costs(30, 10) == (first, second, host_bits)
    assert costs(0, 30)[0] < 3 and costs(30, 0, renew=True)[0] < 3


@pytest.mark.parametrize("name", ["leader", "prod"])
def test_a_run_that_ranked_the_classes_can_be_compared_on_its_likeliest(name):
    holdout, theirs, ours = made("top_5"), chances(6), chances(12, seed=1)
    holdout.submit(lambda ids: theirs[ids])
    holdout.set_baseline("prod", lambda ids: theirs[ids])
    lead = np.diff([PLAIN["accuracy"](LABELS[~RESERVE], it[~RESERVE]) for it in (theirs, ours)])[0]
    assert holdout.gate(ours, metric="accuracy", beats=name, by=lead - 0.0005).passed
    assert not holdout.gate(ours, metric="accuracy", beats=name, by=lead + 0.0005).passed


def test_a_run_that_ranked_the_rows_gives_no_classes():
    labels = LABELS % 2
    holdout = Holdout.create(None, labels=labels, metric="auc")
    holdout.submit(lambda ids: 5.0 * labels[ids] - 2)
    with pytest.raises(InputError, match="it lacks the probabilities, the classes"):
        holdout.gate(labels, metric="accuracy", beats="leader")


@pytest.mark.parametrize("metric", ["top_5", "log_loss"])
def test_a_run_with_a_number_for_each_class_is_not_measured_as_one_number(metric):
    holdout = made(metric)
    holdout.submit(lambda ids: chances(6)[ids])
    with pytest.raises(InputError, match="does not give this metric"):
        holdout.compare(1.0 * LABELS, against="leader", metric="mae")


@pytest.mark.parametrize("different", [1, 1000])
def test_whether_a_run_is_kept_does_not_tell_how_many_different_answers_it_gave(different, monkeypatch):
    monkeypatch.setattr(keeping, "_MOST_BYTES_OF_A_LEADER", 1500)
    labels = np.array([f"word{row}" for row in range(1000)])
    holdout = Holdout.create(None, labels=labels, classes="text")
    holdout.submit(lambda ids: [f"other{id % different}" for id in ids])
    assert holdout.compare(labels, against="leader").low > 0.9


@pytest.mark.filterwarnings("ignore::peekless.PeeklessWarning")
@pytest.mark.parametrize("score", [0.2, 0.9])
def test_a_run_with_too_many_repeats_to_store_fails_whether_or_not_it_would_win(score, monkeypatch):
    monkeypatch.setattr(scores, "_MOST_PADDED", 20_000)
    holdout = Holdout.create(None, items=1000, reserve=0.7)
    holdout.submit(np.full(1000, 0.5))

    def run(repeats):
        return holdout.submit(lambda ids: {id: [score] * (repeats if id == ids[0] else 1) for id in ids})

    assert run(50).failed and not run(20).failed


@pytest.mark.filterwarnings("ignore::peekless.PeeklessWarning")
@pytest.mark.parametrize("right", [0, 900])
def test_so_does_one_whose_texts_are_too_long(right, monkeypatch):
    monkeypatch.setattr(measuring, "_MOST_BYTES_OF_TEXTS", 50_000)
    labels = np.array([f"word{row}" for row in range(1000)])
    holdout = Holdout.create(None, labels=labels, classes="text")
    holdout.submit(np.where(np.arange(1000) < 500, labels, "other"))

    def run(length):
        return holdout.submit(lambda ids: [labels[id] if id < right else "x" * length for id in ids])

    assert run(60_000).failed and not run(10).failed


def test_a_gate_names_its_first_baselines_version_after_a_rule_on_the_leader_and_so_does_its_retry():
    holdout, scores = Holdout.create(None, items=4000, binary=True), np.arange(4000) % 2
    holdout.submit(scores)
    for _ in range(2):
        holdout.set_baseline("prod", scores)
    rules = [Rule(beats="leader"), Rule(beats="prod")]
    assert [holdout.gate(scores, rules=rules, key="once").baseline_version for _ in range(2)] == [2, 2]
