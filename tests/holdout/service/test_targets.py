"""Several metrics, slices, and gates of several rules, in one vault."""

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics

from peekless import Holdout, InputError, Rule
from peekless._holdout.holdout import service_of
from peekless._holdout.requests import CompareRequest

RANDOM = np.random.default_rng(0)
LABELS = RANDOM.integers(0, 2, 4000)
CHANCES = np.clip(LABELS * 0.3 + RANDOM.random(4000) * 0.7, 0.01, 0.99)
WOMEN = RANDOM.random(4000) < 0.3
PEERS = {
    "log_loss": metrics.log_loss,
    "brier": metrics.brier_score_loss,
    "auc": metrics.roc_auc_score,
    "accuracy": lambda y, p: metrics.accuracy_score(y, p > 0.5),
    "balanced_accuracy": lambda y, p: metrics.balanced_accuracy_score(y, p > 0.5),
    "precision": lambda y, p: metrics.precision_score(y, p > 0.5),
    "recall": lambda y, p: metrics.recall_score(y, p > 0.5),
    "f1": lambda y, p: metrics.f1_score(y, p > 0.5),
    "macro_f1": lambda y, p: metrics.f1_score(y, p > 0.5, average="macro"),
}


@pytest.fixture
def holdout():
    others = [name for name in PEERS if name != "accuracy"]
    slices = {"women": WOMEN, "nobody": np.zeros(4000, bool)}
    return Holdout.create(None, labels=LABELS, classes=[0, 1], other_metrics=others, slices=slices)


@pytest.mark.parametrize("metric", PEERS)
@pytest.mark.parametrize("slice", [None, "women"])
def test_each_metric_and_slice_agrees_with_scikit_learn(holdout, metric, slice):
    rows = WOMEN if slice else np.ones(4000, bool)
    score, is_loss = PEERS[metric](LABELS[rows], CHANCES[rows]), metric in ("log_loss", "brier")
    target, better = {"metric": metric, "slice": slice}, -1e-6 if is_loss else 1e-6
    bars = [{"at_most" if is_loss else "at_least": score + it} for it in (-better, better)]
    assert [holdout.gate(CHANCES, **bar, **target).passed for bar in bars] == [True, False]
    answer = holdout.estimate(CHANCES, **target)
    assert answer.low < score < answer.high
    easy = {"at_most": score + 0.5} if is_loss else {"at_least": score - 0.3}
    assert holdout.gate(CHANCES, **easy, **target, certify=True)
    assert not holdout.gate(CHANCES, **bars[0], **target, certify=True)
    assert holdout.verify().bits == holdout.status().bits > answer.bits


@pytest.mark.parametrize("metric", PEERS)
def test_a_slice_with_no_row_gives_ordinary_charged_answers(holdout, metric):
    target = {"metric": metric, "slice": "nobody"}
    holdout.set_baseline("prod", CHANCES)
    estimate = holdout.estimate(CHANCES, **target)
    assert estimate.low in (0, None) and estimate.bits > 0
    assert not holdout.gate(CHANCES, no_worse_than="prod", within=0.1, **target)
    assert holdout.compare(CHANCES, against="prod", **target).bits > estimate.bits
    assert holdout.verify().events == 4


def test_classes_serve_the_metrics_of_classes_alone():
    names = np.array(["yes", "no"])
    holdout = Holdout.create(None, labels=names[LABELS], classes=names, other_metrics=["log_loss"])
    assert holdout.submit(names[LABELS]).best_score == 1
    holdout.set_baseline("hard", names[LABELS])
    with pytest.raises(InputError):
        holdout.estimate(names[LABELS], metric="log_loss")
    with pytest.raises(InputError, match="lacks the probabilities"):
        holdout.compare(CHANCES, against="hard", metric="log_loss")
    backwards = Holdout.create(None, labels=LABELS, classes=[1, 0], other_metrics=["log_loss"])
    assert backwards.submit(pd.DataFrame(np.eye(2)[LABELS], columns=["p0", "p1"])).best_score == 1


def test_items_take_several_columns_of_scores():
    holdout = Holdout.create(
        None, items=1000, metric="acc", other_metrics=["acc_norm"], binary=True, reserve=0.5, dev=0.1
    )
    scores = pd.DataFrame({"acc_norm": np.ones(1000), "acc": np.zeros(1000)})
    assert (
        holdout.estimate(scores, metric="acc_norm").score == holdout.dev(scores, metric="acc_norm").score == 1
    )
    assert holdout.submit(scores).best_score == 0
    assert holdout.gate(
        lambda ids: {id: {"acc": 0, "acc_norm": 1} for id in ids}, at_least=0.9, metric="acc_norm"
    )
    assert holdout.reveal().score == 0 and holdout.verify().events == 5


def test_r_squared_has_a_certified_gate_and_an_interval():
    labels = RANDOM.random(20_000)
    predictions = np.clip(labels + RANDOM.normal(0, 0.1, 20_000), 0, 1)
    holdout = Holdout.create(None, labels=labels, metric="rmse", other_metrics=["r2"], value_range=(0, 1))
    score, answer = metrics.r2_score(labels, predictions), holdout.estimate(predictions, metric="r2")
    assert score - 0.01 < answer.score <= score and answer.low < score < answer.high
    assert [
        holdout.gate(predictions, at_least=score - it, metric="r2", certify=True).passed for it in (0.1, 0)
    ] == [True, False]


def test_a_gate_names_the_first_rule_that_fails(holdout, tmp_path):
    holdout.set_baseline("prod", CHANCES)
    worse = np.where(WOMEN & (np.arange(4000) % 8 == 0), 1 - CHANCES, CHANCES)
    rules = [
        Rule(no_worse_than="prod", within=0.03),
        Rule(no_worse_than="prod", within=0.02, slice="women"),
        Rule(at_most=0.01, metric="log_loss"),
    ]
    verdicts = [
        holdout.gate(worse, rules=rules),
        holdout.gate(CHANCES, rules=rules),
        holdout.gate(CHANCES, rules=rules[:2]),
    ]
    assert [(it.passed, it.failed_rule) for it in verdicts] == [(False, 1), (False, 2), (True, None)]
    assert "Rule 2 of 3" in verdicts[0].compared and "'women'" in verdicts[0].compared
    (tmp_path / "rules.toml").write_bytes(
        b'\xef\xbb\xbf[[rule]]\r\nno-worse-than = "prod"\r\nwithin = 0.03\r\n\r\n'
        b'[[rule]]\r\nno_worse_than = "prod"\r\nwithin = 0.02\r\nslice = "women"\r\n'
    )
    assert holdout.gate(worse, rules=tmp_path / "rules.toml").failed_rule == 1
    proof = holdout.gate(CHANCES, rules=tmp_path / "rules.toml", certify=True)
    assert proof.passed and proof.proved.count("The true") == 2
    assert holdout.verify().events == 6


def test_beats_takes_a_margin():
    holdout = Holdout.create(None, items=10_000, binary=True)
    holdout.set_baseline("prod", np.arange(10_000) < 7000)
    better = np.arange(10_000) < 7500
    assert [holdout.gate(better, beats="prod", by=it).passed for it in (0.05, 0.0501)] == [True, False]
    assert [holdout.gate(better, beats="prod", by=it, certify=True).passed for it in (0.03, 0.049)] == [
        True,
        False,
    ]


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"at_least": 0.5, "metric": "luck"}, "no metric 'luck'"),
        ({"at_least": 0.5, "slice": "men"}, "no slice 'men'. It has 'women'"),
        ({"at_least": 0.5, "by": 0.1}, "Only beats"),
        ({"at_least": 0.5, "rules": [Rule(at_least=0.5)]}, "belongs inside a rule"),
        ({"rules": []}, "from 1 to"),
        ({"rules": [Rule(at_least=0.5), Rule(at_least=0.5, metric="log_loss")]}, "In rule 2: .*Use at_most"),
        ({"rules": [{"at_lest": 0.5}]}, "'at_lest'"),
        ({"rules": [0.5]}, "Rule 1 is a float"),
        ({"rules": [Rule(at_least=0.5), Rule(beats="prod")]}, "no baseline named"),
    ],
)
def test_a_bad_rule_spends_nothing(holdout, options, words):
    with pytest.raises(InputError, match=words):
        holdout.gate(CHANCES, **options)
    assert holdout.history() == []


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (b"at_least = 0.5", "outside any rule"),
        (b"[rule]\nat_least = 1", "no one list"),
        (b"[[rule]]\nbeats = prod", "not TOML"),
        (b"", ""),
    ],
)
def test_a_bad_file_of_rules_says_how_to_write_one(holdout, tmp_path, content, words):
    (tmp_path / "rules.toml").write_bytes(content)
    with pytest.raises(InputError, match=words or "rules.toml"):
        holdout.gate(CHANCES, rules=tmp_path / "rules.toml")


def test_compare_takes_a_file_but_never_from_a_remote_asker(holdout, tmp_path):
    pd.DataFrame({"id": range(4000), "prediction": LABELS}).to_csv(
        file := tmp_path / "other.csv", index=False
    )
    assert holdout.compare(CHANCES, against=str(file)).high < 0
    with pytest.raises(InputError, match="no baseline named"):
        service_of(holdout).answer(CompareRequest(CHANCES, against=str(file)))


def test_top_k_takes_logits():
    holdout = Holdout.create(None, labels=[0, 1, 2, 2], classes=[0, 1, 2], metric="top_2", step=0.25)
    assert holdout.submit(np.tile([-3.0, 0.5, 7.0], (4, 1))).best_score == 0.75
