"""Each metric's value against scikit-learn's, and its direction, range and grid."""

import re
from functools import partial

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn import metrics

from peekless import CustomMetric, Holdout, InputError, ItemScore
from tests.inner import sample_of

ROWS = 120


def exact_score(metric, labels, predictions, **options):
    """The reveal gives exact scores, so the rows under test are the reserve."""
    holdout = Holdout.create(
        None,
        labels=np.concatenate([labels, labels]),
        metric=metric,
        reserve=np.arange(2 * ROWS) < ROWS,
        **options,
    )
    answer = holdout.submit(np.concatenate([predictions, predictions]))
    score, status = holdout.reveal().score, holdout.status()
    shortfall = (score - answer.best_score) * (1 if status.higher_is_better else -1)
    assert -1e-12 <= shortfall < status.step
    return score


def classes(random, count):
    return random.permutation(
        np.r_[np.arange(count), random.choice(count, ROWS - count, p=random.dirichlet([1] * count))]
    )


CLASS_METRICS = [
    ("accuracy", 3, metrics.accuracy_score),
    ("balanced_accuracy", 4, metrics.balanced_accuracy_score),
    ("f1", 2, metrics.f1_score),
    ("f2", 2, lambda y, p: metrics.fbeta_score(y, p, beta=2)),
    ("F0.5", 2, lambda y, p: metrics.fbeta_score(y, p, beta=0.5)),
]
PROBABILITY_METRICS = [
    ("top_2", 5, lambda y, p: metrics.top_k_accuracy_score(y, p, k=2)),
    ("brier", 2, lambda y, p: metrics.brier_score_loss(y, p[:, 1])),
    ("brier", 3, lambda y, p: 3 * metrics.mean_squared_error(np.eye(3)[y], p)),
    ("log_loss", 2, metrics.log_loss),
    ("log_loss:1e-9", 4, metrics.log_loss),
    ("auc", 2, lambda y, p: metrics.roc_auc_score(y, p[:, 1])),
]
ERROR_METRICS = [
    ("mae", metrics.mean_absolute_error),
    ("mse", metrics.mean_squared_error),
    ("rmse", metrics.root_mean_squared_error),
    ("rmsle", metrics.root_mean_squared_log_error),
]


@pytest.mark.parametrize(("name", "count", "reference"), CLASS_METRICS)
@settings(max_examples=10)
@given(seed=st.integers(0, 10**6))
def test_metrics_of_classes(name, count, reference, seed):
    random = np.random.default_rng(seed)
    labels, predictions = classes(random, count), classes(random, count)
    assert exact_score(name, labels, predictions) == pytest.approx(reference(labels, predictions), abs=1e-12)


@pytest.mark.parametrize(("name", "count", "reference"), PROBABILITY_METRICS)
@settings(max_examples=10)
@given(seed=st.integers(0, 10**6))
def test_metrics_of_probabilities_with_ties(name, count, reference, seed):
    random = np.random.default_rng(seed)
    labels, chances = (
        classes(random, count),
        (random.multinomial(16 - count, [1 / count] * count, ROWS) + 1) / 16,
    )
    assert exact_score(name, labels, chances, classes=range(count)) == pytest.approx(
        reference(labels, chances), abs=1e-11
    )


@pytest.mark.parametrize(("name", "reference"), ERROR_METRICS)
@pytest.mark.parametrize("options", [{"value_range": (0, 50)}, {"step": 0.25}])
def test_metrics_of_errors(name, reference, options):
    labels, predictions = np.random.default_rng(0).uniform(0, 50, (2, ROWS))
    assert exact_score(name, labels, predictions, **options) == pytest.approx(
        reference(labels, predictions), rel=1e-11
    )


def test_predictions_are_clipped_to_what_was_declared():
    zeros = np.zeros(ROWS)
    assert exact_score("mae", zeros, zeros + 1e300, value_range=(0, 2)) == 2
    assert exact_score("log_loss", zeros, zeros + 1) == pytest.approx(-np.log(0.001))
    assert exact_score("mae", zeros, zeros + np.nan, value_range=(0, 2), empty_is_wrong=True) == 2


def test_an_error_with_no_range_is_laddered_without_an_interval():
    holdout = Holdout.create(None, labels=np.zeros(10), metric="mae", step=0.05)
    first, second = holdout.submit(np.full(10, 0.42)), holdout.submit(np.full(10, 0.12))
    assert (first.best_score, second.best_score, second.improved) == (0.45, 0.15, True)
    assert (second.low, second.high, second.ceiling) == (None, None, None)
    assert not holdout.submit(np.full(10, 1e308), guess=1.0).improved
    assert "no interval" in holdout.status().assumptions[0]
    assert holdout.verify().ok


def test_a_loss_has_its_ceiling_below():
    holdout = Holdout.create(None, labels=np.zeros(4000), metric="rmse", value_range=(0, 10), step=0.1)
    leader = holdout.submit(np.full(4000, 3.03))
    later = holdout.submit(np.full(4000, 4.0))
    assert later.ceiling < leader.ceiling == leader.low < 3.03 < leader.best_score == 3.1 < leader.high


def test_the_score_of_groups_is_the_mean_of_their_means():
    groups = ["a"] * 8 + ["b", "c"]
    holdout = Holdout.create(None, labels=[1] * 10, groups=groups, step=0.01)
    assert holdout.estimate([1] * 4 + [0] * 4 + [1, 0]).score == 0.5
    assert holdout.estimate([1] * 8 + [0, 0]).score == 0.33
    assert holdout.status().rows == 3


def test_a_drawn_reserve_keeps_groups_whole():
    groups = np.repeat(np.arange(50), np.arange(1, 51))
    holdout = Holdout.create(None, labels=groups % 2, groups=groups, reserve=0.4)
    usage = sample_of(holdout).columns.usage
    assert (holdout.status().rows, holdout.status().reserve_rows) == (30, 20)
    assert not set(groups[usage == 0]) & set(groups[usage == 1])


@pytest.mark.parametrize("expects", ["number", "class"])
def test_a_custom_metric_works_again_after_opening(tmp_path, expects):
    metric = CustomMetric(
        metrics.matthews_corrcoef, higher_is_better=True, score_range=(-1, 1), expects=expects
    )
    labels, predictions = (classes(np.random.default_rng(seed), 3) for seed in (1, 2))
    assert exact_score(metric, labels, predictions) == pytest.approx(
        metrics.matthews_corrcoef(labels, predictions)
    )
    Holdout.create(tmp_path / "vault", labels=labels, metric=metric)
    with pytest.raises(InputError, match=r"Holdout.open\(vault, metric="):
        Holdout.open(tmp_path / "vault").submit(labels)
    with pytest.raises(InputError, match="cannot change"):
        Holdout.open(tmp_path / "vault", metric=CustomMetric(metrics.f1_score, higher_is_better=True))
    answer = Holdout.open(tmp_path / "vault", metric=metric).submit(labels)
    assert (answer.best_score, answer.low) == (1, None)
    assert Holdout.open(tmp_path / "vault").verify().ok


def test_a_custom_metric_of_probabilities_gets_class_numbers():
    metric = CustomMetric(metrics.log_loss, higher_is_better=False, expects="probabilities")
    chances = np.random.default_rng(0).dirichlet([1, 1], ROWS)
    labels = np.array(["no", "yes"] * (ROWS // 2))
    score = exact_score(metric, labels, chances, classes=["no", "yes"], step=0.1)
    assert score == pytest.approx(metrics.log_loss(labels, chances))


@pytest.mark.parametrize(("metric", "score"), [("mae", 3), ("mse", 9), ("rmse", 3)])
@pytest.mark.parametrize("low", [-8, 0, 100])
def test_only_the_width_of_a_range_matters(metric, score, low):
    def answers(low):
        holdout = Holdout.create(None, labels=np.full(4000, low), metric=metric, value_range=(low, low + 10))
        predictions = np.full(4000, low + 3)
        gates = [holdout.gate(predictions, at_most=score * it, certify=True).passed for it in (1.001, 1.2)]
        return holdout.estimate(predictions), gates

    estimate, gates = answers(low)
    assert gates == [False, True]
    assert estimate.low < score < estimate.high
    assert estimate == answers(0)[0]


def test_the_worst_rmsle_is_the_ranges_width_in_logs():
    holdout = Holdout.create(None, labels=[9.0], metric="rmsle", value_range=(9, 99))
    assert holdout.estimate([99.0]).high == pytest.approx(np.log(10))


def test_balanced_accuracy_allows_for_a_declared_class_that_no_row_has():
    labels = np.arange(2000) % 2
    with pytest.warns(UserWarning, match="A declared class has no row"):
        holdout = Holdout.create(None, labels=labels, metric="balanced_accuracy", classes=[0, 1, 2])
    answer = holdout.estimate(labels)
    assert 0.6 < answer.low < 2 / 3 < answer.score == 1


def test_balanced_accuracy_is_refused_for_open_ended_labels_whose_classes_are_secret():
    labels = np.array(["cat", "dog"] * 1000 + ["only in the reserve"])
    create = partial(Holdout.create, None, labels=labels, classes="text", reserve=np.arange(2001) > 1500)
    for options in ({"metric": "balanced_accuracy"}, {"other_metrics": ["balanced_accuracy"]}):
        with pytest.raises(InputError, match="balanced_accuracy needs a list of classes"):
            create(**options)
    holdout = create()
    with pytest.raises(InputError, match="balanced_accuracy needs a list of classes"):
        holdout.estimate(labels, metric="balanced_accuracy")
    assert holdout.status().bits == 0


WEIGHTED = [
    *((name, count, score, False) for name, count, score in CLASS_METRICS if count > 2 or name == "f1"),
    ("precision:0", 2, partial(metrics.precision_score, pos_label=0), False),
    ("macro_f1", 3, partial(metrics.f1_score, average="macro"), False),
    ("log_loss", 2, metrics.log_loss, True),
    ("auc", 2, metrics.roc_auc_score, True),
]


@pytest.mark.parametrize(("name", "count", "reference", "takes_chances"), WEIGHTED)
@pytest.mark.parametrize("grouped", [False, True])
def test_weights_are_scikit_learns(name, count, reference, takes_chances, grouped):
    random = np.random.default_rng(0)
    labels, weights = classes(random, count), random.integers(0, 9, ROWS) / 3
    predictions = random.integers(1, 8, ROWS) / 8 if takes_chances else classes(random, count)
    groups = np.arange(2 * ROWS) // 4 if grouped else None
    score = exact_score(name, labels, predictions, weights=np.tile(weights, 2), groups=groups)
    assert score == pytest.approx(reference(labels, predictions, sample_weight=weights), abs=1e-11)


@pytest.mark.parametrize(("name", "reference"), [*ERROR_METRICS, ("r2", metrics.r2_score)])
def test_weighted_errors_are_scikit_learns(name, reference):
    labels, noise, weights = np.random.default_rng(0).uniform(0, 20, (3, ROWS))
    score = exact_score(name, labels, labels + noise / 4, value_range=(0, 50), weights=np.tile(weights, 2))
    assert score == pytest.approx(reference(labels, labels + noise / 4, sample_weight=weights), rel=1e-11)


def test_a_cap_is_suggested_where_the_range_rules_and_narrows_the_interval():
    random = np.random.default_rng(0)
    prices = random.lognormal(12, 0.4, 3000).clip(0, 2e6)
    predictions = prices + random.normal(0, 2e4, 3000)
    holdout = Holdout.create(None, labels=prices, metric="rmse", value_range=(0, 2e6))
    whole = holdout.estimate(predictions)
    (suggested,) = re.findall(r"rmse:\d+", " ".join(whole.advice))
    capped = holdout.estimate(predictions, metric=suggested)
    assert capped.low < 2e4 < capped.high < capped.low + (whole.high - whole.low) / 8
    assert not capped.advice


def test_a_cap_limits_each_rows_error_and_needs_no_range():
    errors = np.arange(ROWS) % 4.0
    assert exact_score("mae:2", np.zeros(ROWS), errors) == 1.25
    assert exact_score("mse:2", np.zeros(ROWS), errors, value_range=(0, 9)) == 2.25


def test_a_value_for_each_row_needs_no_sensitivity_and_fails_row_by_row():
    def gap(labels, predictions):
        assert not np.any(predictions == 7)
        return np.where(predictions == 6, np.nan, np.abs(labels - predictions))

    metric = CustomMetric(gap, per_row=True, higher_is_better=False, score_range=(0, 4))
    assert exact_score(metric, np.zeros(ROWS), np.resize([0.0, 1, 5, 6, 7], ROWS)) == 13 / 5


def test_a_custom_metric_may_be_a_further_one_on_a_slice(tmp_path):
    metric = CustomMetric(np.equal, per_row=True, higher_is_better=True, score_range=(0, 1), expects="class")
    labels = np.arange(4000) % 3
    Holdout.create(
        tmp_path / "vault", labels=labels, other_metrics=[metric], slices={"a": labels < 9}
    ).close()
    with pytest.raises(InputError, match="custom metric"):
        Holdout.open(tmp_path / "vault").estimate(labels, metric="equal")
    answer = Holdout.open(tmp_path / "vault", metric=[metric]).estimate(labels % 2, metric="equal", slice="a")
    assert 0.6 < answer.low < 2 / 3 < answer.high < 0.72


@pytest.mark.parametrize(
    ("function", "options", "words"),
    [
        (lambda labels, given: labels.fraud, {}, "raised AttributeError"),
        (lambda labels, given: np.mean(labels == given), {"per_row": True}, "one value for each row"),
        (np.equal, {}, "one number"),
        (lambda labels, given: np.mean((labels == "fraud") & (given == "fraud")), {}, "lower-case"),
    ],
)
def test_a_custom_metric_that_could_only_fail_in_silence_is_refused(function, options, words):
    metric = CustomMetric(function, higher_is_better=True, score_range=(0, 1), expects="class", **options)
    with pytest.raises(InputError, match=words):
        Holdout.create(None, labels=["Ok", "Fraud"] * 50, metric=metric)


def test_repeats_give_their_mean_and_the_chances_to_pass():
    repeats = {f"q{at}": [[1, 0, 1, 1], [0, 0, 0, 0], [1, 0, 0], [1, 1]][at % 4] for at in range(400)}
    holdout = Holdout.create(None, items=list(repeats), binary=True, dev=np.arange(400) < 200)
    scores = [holdout.dev(repeats, metric=name).score for name in (None, "pass@2", "pass^2")]
    assert scores == pytest.approx([(3 / 4 + 1 / 3 + 1) / 4, (1 + 2 / 3 + 1) / 4, (1 / 2 + 1) / 4])
    answer = holdout.estimate(repeats, metric="pass@2")
    assert answer.low < 2 / 3 < answer.high
    with pytest.raises(InputError, match="100 items have fewer"):
        holdout.estimate(repeats, metric="pass@3")
    assert holdout.submit(repeats).low < scores[0]
    assert holdout.verify().ok


def test_an_item_score_has_its_own_range_and_direction_and_a_gate_states_them():
    cost = ItemScore("cost", score_range=(0.1, 0.5), higher_is_better=False)
    holdout = Holdout.create(None, items=1000, metric=cost)
    holdout.set_baseline("prod", np.full(1000, 0.3))
    cheaper, dearer = (holdout.gate(np.full(1000, it), beats="prod", certify=True) for it in (0.2, 0.4))
    assert cheaper and not dearer
    assert "'cost' runs from 0.1 to 0.5, and lower is better" in cheaper.compared
    answer = holdout.estimate(np.full(1000, 0.2))
    assert 0.18 < answer.low < 0.2 == answer.score < answer.high < 0.22
