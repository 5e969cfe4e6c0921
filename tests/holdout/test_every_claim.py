"""Whole vaults, on files drawn from a population whose true scores are known.

The confidence is low, so that a fault shows in a few dozen vaults. The truth comes from scikit-learn.
"""

from dataclasses import dataclass
from functools import partial

import numpy as np
import pytest
from scipy import stats
from sklearn import metrics

from peekless import CustomMetric, Holdout
from peekless._holdout.bounds import menu
from peekless._holdout.bounds.betting import Bets
from peekless._holdout.mechanisms.account import Account
from peekless._holdout.metrics import balanced
from peekless._holdout.metrics.items import ItemMean
from peekless._holdout.metrics.means import RowMean
from tests.inner import as_team

pytestmark = pytest.mark.filterwarnings("ignore")

FAILURE, POPULATION, ROWS = 0.2, 4000, 300
RESERVES = [0, 0.1, 0.8]


def most_misses(vaults):
    """A vault that failed just as often as it may would pass this once in a thousand runs."""
    return stats.binom.isf(1e-3, vaults, FAILURE)


@dataclass
class World:
    """The population's labels, and two models' predictions for it."""

    score: object
    options: dict
    labels: np.ndarray
    models: list


def classes(score, shares, as_predictions=None):
    """Recalls of 0.8, but for the rarest of three classes, which is never found."""
    random, count = np.random.default_rng(0), len(shares)
    labels = random.choice(count, POPULATION, p=shares)
    models = [
        np.where((random.random(POPULATION) < 0.8) & (labels < 2), labels, (labels + 1) % count) for _ in "ab"
    ]
    if as_predictions:
        scores = [np.eye(count)[model] * 4 + random.exponential(1, (POPULATION, count)) for model in models]
        models = [as_predictions(it / it.sum(axis=1, keepdims=True)) for it in scores]
    return World(score, {"classes": range(count)}, labels, models)


def numbers(score):
    """Errors are small, but for one in 200 that spans the range."""
    random = np.random.default_rng(0)
    labels = random.uniform(0, 2, POPULATION)
    errors = [
        np.where(random.random(POPULATION) < 0.005, 8, random.uniform(0, 0.2, POPULATION)) for _ in "ab"
    ]
    return World(score, {"value_range": (0, 10)}, labels, [labels + error for error in errors])


def share_right(labels, predictions):
    return np.mean(labels == predictions)


def positive(chances):
    return chances[:, 1]


SKEWED, RARE = [0.9, 0.1], [0.6, 0.397, 0.003]
THREE = {"labels": range(3)}
CUSTOM = CustomMetric(share_right, higher_is_better=True, score_range=(0, 1), sensitivity=lambda n: 1 / n)
MEANS = {
    "accuracy": classes(share_right, RARE),
    "top_2": classes(partial(metrics.top_k_accuracy_score, k=2, **THREE), RARE, np.asarray),
    "brier": classes(lambda labels, chances: np.mean((labels - chances) ** 2), SKEWED, positive),
    "log_loss": classes(lambda y, p: -np.log(p[np.arange(len(y)), y].clip(0.001)).mean(), RARE, np.asarray),
    "mae": numbers(metrics.mean_absolute_error),
    "mse": numbers(metrics.mean_squared_error),
    "rmse": numbers(metrics.root_mean_squared_error),
    "rmsle": numbers(metrics.root_mean_squared_log_error),
}
WORLDS = MEANS | {
    "balanced_accuracy": classes(metrics.balanced_accuracy_score, RARE),
    "auc": classes(metrics.roc_auc_score, SKEWED, positive),
    "precision": classes(metrics.precision_score, SKEWED),
    "recall": classes(metrics.recall_score, SKEWED),
    "f1": classes(metrics.f1_score, SKEWED),
    "macro_f1": classes(partial(metrics.f1_score, average="macro", **THREE), RARE),
    "r2": numbers(metrics.r2_score),
    "custom": World(share_right, {}, *list(vars(classes(None, SKEWED)).values())[2:]),
}


def misses(answer, truth):
    return (answer.low is not None and truth < answer.low) or (
        answer.high is not None and truth > answer.high
    )


def kept(random, share, count=ROWS):
    return random.permutation(count) < share * count


def false_claims(name, reserve, grouped, vaults):
    """How many vaults made a false claim before the reveal, and how many in it."""
    world, random, counts = WORLDS[name], np.random.default_rng(1), np.zeros(2, int)
    population = [world.score(world.labels, model) for model in world.models]
    for _ in range(vaults):
        drawn, in_reserve = random.integers(POPULATION, size=ROWS), kept(random, reserve)
        # A group is one drawn row, repeated. Groups differ in size, and a large one is no more evidence.
        groups = np.repeat(np.arange(ROWS), 1 + drawn % 8 * grouped)
        first, second = (model[drawn[groups]] for model in world.models)
        holdout = Holdout.create(
            None,
            labels=world.labels[drawn[groups]],
            metric=CUSTOM if name == "custom" else name,
            groups=groups if grouped else None,
            reserve=in_reserve[groups] if reserve else None,
            confidence=1 - FAILURE,
            **world.options,
        )
        status, truths = holdout.status(), population
        led = holdout.submit_batch({"0": first, "1": second})
        bar = {"at_least": truths[0] + 1e-9} if status.higher_is_better else {"at_most": truths[0] - 1e-9}
        counts[0] += any(
            [
                misses(led, truths[int(led.leader)]),
                misses(holdout.estimate(first), truths[0]),
                misses(holdout.compare(first, against=second), truths[0] - truths[1]),
                holdout.gate(first, certify=True, **bar).passed,
            ]
        )
        if reserve:
            counts[1] += any(
                misses(it, population[int(it.name)]) for it in holdout.reveal(["0", "1"]).standings
            )
    return counts


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "grouped", "reserve"),
    [
        *((it, False, share) for it in WORLDS for share in (0.1, 0.8)),
        *((it, True, 0.5) for it in WORLDS if it != "custom"),
    ],
)
def test_every_metric_covers(name, grouped, reserve):
    assert max(false_claims(name, reserve, grouped, 16)) <= most_misses(16)


def misses_of_a_rare_class(reserve):
    """The recalls are 0.9, 0.9 and 0, and the last class has 4 rows of 4,000. So the truth is 0.6."""
    random, labels, counts = np.random.default_rng(0), np.repeat(range(3), [2000, 1996, 4]), np.zeros(2)
    predictions = np.where((np.arange(4000) % 10 > 0) & (labels < 2), labels, (labels + 1) % 3)
    for _ in range(20):
        options = {"classes": range(3), "reserve": kept(random, reserve, 4000), "confidence": 1 - FAILURE}
        holdout = Holdout.create(None, labels=labels, metric="balanced_accuracy", step=0.02, **options)
        counts += misses(holdout.submit(predictions), 0.6), misses(holdout.reveal(), 0.6)
        assert holdout.verify().ok
    return counts


@pytest.mark.parametrize(("reserve", "side"), [(0.9, 0), (0.1, 1)])
def test_a_class_that_one_side_lacks_is_allowed_for_and_dropping_it_is_caught(reserve, side, monkeypatch):
    assert max(misses_of_a_rare_class(reserve)) <= 20 * FAILURE
    monkeypatch.setattr(balanced, "_OfSomeClasses", lambda test, held: test)
    assert misses_of_a_rare_class(reserve)[side] > most_misses(20)


def test_a_gate_allows_for_a_class_that_only_the_reserve_has():
    labels = np.minimum(np.arange(4000) // 1000, 2)
    holdout = Holdout.create(
        None, labels=labels, metric="balanced_accuracy", classes=range(3), reserve=labels == 2
    )
    holdout.set_baseline("prod", labels)
    assert [holdout.gate(labels, at_least=bar, certify=True).passed for bar in (0.7, 0.6)] == [False, True]
    verdicts = [
        holdout.gate(labels, no_worse_than="prod", within=it, certify=True).passed for it in (0.3, 0.4)
    ]
    assert verdicts == [False, True]


def test_a_class_that_a_slice_lacks_is_allowed_for():
    labels = np.arange(3000) % 3
    options = {"classes": range(3), "other_metrics": ["balanced_accuracy"], "slices": {"two": labels < 2}}
    ask = {"metric": "balanced_accuracy", "slice": "two"}
    holdout = Holdout.create(None, labels=labels, **options)
    assert 0.6 < holdout.estimate(labels, **ask).low < 2 / 3
    assert holdout.estimate(labels, metric="balanced_accuracy").low > 0.98
    assert holdout.compare(labels, against=labels, **ask).high > 1 / 3
    assert not holdout.gate(labels, at_least=0.7, certify=True, **ask)
    assert holdout.verify().ok


@pytest.mark.parametrize("metric", ["precision", "recall"])
def test_a_ratio_is_revealed_with_an_interval(metric):
    labels = np.arange(4000) % 2
    holdout = Holdout.create(None, labels=labels, metric=metric, reserve=np.arange(4000) < 2000)
    holdout.submit(labels ^ (np.arange(4000) % 10 < 2))
    final = holdout.reveal()
    assert 0.74 < final.low < final.score == 0.8 < final.high < 0.85
    assert holdout.verify().ok


def test_a_slice_of_batches_that_differ_is_covered_for_their_mix():
    """The slice has a tenth of the first batch, all wrong, and a third of the second, all right."""
    random, count = np.random.default_rng(4), 0
    for _ in range(20):
        first, second = random.random((2, ROWS)) < [[1 / 10], [1 / 3]]
        holdout = Holdout.create(None, items=ROWS, binary=True, slices={"a": first}, confidence=1 - FAILURE)
        holdout.add_rows(items=list(range(ROWS, 2 * ROWS)), slices={"a": second})
        answer = holdout.estimate(np.arange(2 * ROWS) >= ROWS, slice="a")
        count += misses(answer, 10 / 13)
        assert answer.high - answer.low < 0.5
    assert count <= 20 * FAILURE


def misses_of_a_sampler(reserve, binary, grouped=False, **options):
    """Ten runs of a system that gives each item a random score, with a mean of a half."""
    random, counts = np.random.default_rng(2), np.zeros(2, int)
    for _ in range(20):
        holdout = Holdout.create(
            None,
            items=ROWS,
            binary=binary,
            groups=np.arange(ROWS) // 3 if grouped else None,
            reserve=np.repeat(kept(random, reserve, ROWS // 3), 3) if reserve else None,
            confidence=1 - FAILURE,
            **options,
        )
        runs = random.random((10, ROWS)) < 0.5 if binary else random.beta(0.3, 0.3, (10, ROWS))
        counts[0] += any([misses(holdout.submit(run), 0.5) for run in runs])  # noqa: C419
        counts[1] += bool(reserve) and misses(holdout.reveal(), 0.5)
    return counts


@pytest.mark.slow
@pytest.mark.parametrize("reserve", RESERVES)
@pytest.mark.parametrize(("binary", "grouped"), [(True, False), (False, False), (True, True)])
def test_random_scores_cover_their_expectation(reserve, binary, grouped):
    assert max(misses_of_a_sampler(reserve, binary, grouped)) <= most_misses(20)


def misses_of_repeats():
    """Of 200 repeats, an item passes just one, unless it is one of the three in ten that pass none."""
    random, count = np.random.default_rng(5), 0
    for _ in range(40):
        holdout = Holdout.create(None, items=3, binary=True, confidence=1 - FAILURE, step=1e-4)
        repeats = {at: [float(random.random() < 0.7), *[0.0] * 199] for at in range(3)}
        count += holdout.submit(repeats).low > 0.7 / 200
    return count


def test_means_of_repeats_that_are_taken_for_coins_are_caught(monkeypatch):
    assert misses_of_repeats() <= 40 * FAILURE
    monkeypatch.setattr(ItemMean, "measure", RowMean.measure)
    assert misses_of_repeats() > most_misses(40)


def misses_against_a_chosen_baseline():
    """The host keeps each guess at a coin that a gate shows to do better. Every model's true score is a half."""
    random, count = np.random.default_rng(6), 0
    for _ in range(8):
        holdout = Holdout.create(None, labels=random.integers(2, size=60), teams=3, confidence=1 - FAILURE)
        holdout.set_baseline("prod", chosen := np.zeros(60, int))
        for row in range(60):
            if holdout.gate(other := chosen ^ (np.arange(60) == row), beats="prod"):
                holdout.set_baseline("prod", chosen := other)
        count += misses(as_team(holdout, "a").compare(random.integers(2, size=60), against="prod"), 0)
    assert holdout.verify().ok
    return count


@pytest.mark.slow
def test_a_team_pays_for_the_hosts_choice_of_a_baseline_and_not_paying_is_caught(monkeypatch):
    assert misses_against_a_chosen_baseline() == 0
    monkeypatch.setattr(Account, "after_borrowing", lambda account, origin: account)
    assert misses_against_a_chosen_baseline() > most_misses(8)


def test_a_team_pays_for_a_baselines_origin_once_and_not_for_what_the_host_asks_later():
    labels = np.arange(2000) % 2
    holdout = Holdout.create(None, labels=labels, teams=3)
    spent = holdout.estimate(labels).bits
    holdout.set_baseline("prod", labels)
    holdout.estimate(1 - labels)
    first, second = (as_team(holdout, "a").gate(labels, beats="prod").bits for _ in "ab")
    assert spent + 1 < first < spent + 9 and second < first + 2


def misses_of_rare_losses():
    """A loss of 1 on one row in 1,000, and of 0.001 otherwise. Three samples in four show no large one."""
    random, count = np.random.default_rng(3), 0
    for _ in range(30):
        holdout = Holdout.create(
            None, labels=np.zeros(ROWS), metric="mae", value_range=(0, 1), confidence=1 - FAILURE
        )
        count += misses(
            holdout.estimate(np.where(random.random(ROWS) < 0.001, 1, 0.001)), 0.001 + 0.999 * 0.001
        )
    return count


def test_rarely_large_losses_are_covered_and_a_normal_bound_is_caught(monkeypatch):
    def normal(test, bar, level):
        mean = np.average(test.a, weights=test.counts)
        return bar < mean - np.sqrt(-2 * level.log * test.counts @ (test.a - mean) ** 2) / test.counts.sum()

    def bold(score, rows, units, log_level):
        """A menu with no room for unseen losses, which leaves the secret test alone to keep the claims true."""
        return max(0.0, score - np.sqrt(-2 * log_level * score * (1 - score) / rows))

    assert misses_of_rare_losses() <= 30 * FAILURE
    monkeypatch.setattr(menu, "least_share", bold)
    assert misses_of_rare_losses() <= 30 * FAILURE
    monkeypatch.setattr(Bets, "exceeds", normal)
    assert misses_of_rare_losses() > most_misses(30)


def test_an_allowance_on_rmse_is_in_its_own_units():
    def passes(error):
        holdout = Holdout.create(None, labels=np.zeros(4000), metric="rmse", value_range=(0, 10))
        holdout.set_baseline("prod", 10.0 * (np.arange(4000) % 4 == 0))
        worse = 10.0 * (np.arange(4000) % 100 < error**2)
        return holdout.gate(worse, no_worse_than="prod", within=2.001, certify=True).passed

    assert [passes(error) for error in (5, 6, 7)] == [True, True, False]


@pytest.mark.parametrize("metric", ["accuracy", "balanced_accuracy", "auc", "brier", "recall", "f1"])
def test_an_allowance_certifies_a_model_that_is_worse_by_less(metric):
    labels = np.arange(4000) % 2
    holdout = Holdout.create(None, labels=labels, metric=metric)
    as_given = (lambda it: np.eye(2)[it]) if metric in ("auc", "brier") else np.asarray
    holdout.set_baseline("prod", as_given(labels))
    worse = as_given(labels ^ (np.arange(4000) < 200))  # By 0.05, on each of these metrics.
    verdicts = [
        holdout.gate(worse, no_worse_than="prod", within=it, certify=True).passed for it in (0.051, 0.1)
    ]
    assert verdicts == [False, True]


def test_gains_on_a_large_class_do_not_certify_a_worse_balanced_accuracy():
    labels, tenths = 1 * (np.arange(4000) < 200), np.arange(4000) % 10
    ours, theirs = (labels ^ (tenths >= np.where(labels, *recalls)) for recalls in [(3, 9), (8, 5)])
    holdout = Holdout.create(None, labels=labels, metric="balanced_accuracy")
    holdout.set_baseline("prod", theirs)
    assert not holdout.gate(ours, no_worse_than="prod", within=0.05, certify=True)
    assert holdout.gate(ours, no_worse_than="prod", within=0.25, certify=True)
