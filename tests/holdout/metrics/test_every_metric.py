"""One set of checks on every metric's test, and on that of its differences, in worlds whose truths are known.

A world is a list of kinds of unit, and each scored unit's chances of being each kind. The truth is the score of all
the kinds, weighted by their expected numbers. The level is high, so that a fault shows in a few dozen samples.
"""

import math
from dataclasses import dataclass, replace

import numpy as np
import pytest
from scipy import stats

from peekless import CustomMetric, ItemScore
from peekless._holdout.bounds.evidence import Level
from peekless._holdout.mechanisms.measuring import measure
from peekless._holdout.mechanisms.scoring import Scoring
from peekless._holdout.metrics import NAMES, auc
from peekless._holdout.metrics.base import Rows
from peekless._holdout.record.settings import Settings
from peekless._holdout.rows.order import declaration
from peekless._tables.layout import Layout
from peekless._tables.values import Categories

KINDS, UNITS, SAMPLES, FAILURE = 600, 400, 40, 0.1
LEVEL = Level.alone(math.log(FAILURE))
MOST_MISSES = stats.binom.isf(1e-3, SAMPLES, FAILURE)
GAP = CustomMetric(
    lambda y, p: np.abs(y - p), per_row=True, higher_is_better=False, score_range=(0, 10), name="gap"
)

OF_TWO = ["accuracy", "balanced_accuracy", "auc", "brier", "log_loss", "precision", "recall", "f1", "f2"]
OF_THREE = ["top_2", "macro_f1"]
OF_NUMBERS = ["mae", "mse", "rmse", "rmsle", "rmse:2", "r2", "custom:gap"]
OF_ITEMS = ["rating", "passed", "passed/pass@2", "passed/pass^2"]
METRICS = [*OF_TWO, *OF_THREE, *OF_NUMBERS, *OF_ITEMS]
WORLDS = [
    "alike",
    "skewed classes and rare large losses",
    "unequal weights",
    "groups",
    "batches that differ",
    "slice",
]


def scoring_of(name):
    layout = Layout("class", tuple("012"[: 2 + (name in OF_THREE)]))
    if name in OF_ITEMS:
        scores = (
            ItemScore("rating", score_range=(1, 5), higher_is_better=False),
            ItemScore("passed", binary=True),
        )
        layout = Layout("score", scores=scores)
    layout = Layout("number") if name in OF_NUMBERS else layout
    settings = Settings(name, layout, 0.01, 0.95, UNITS, value_range=(0, 10), customs=(declaration(GAP),))
    return Scoring(settings, {"custom:gap": GAP.function})


def kinds_of(name, is_skewed):
    """Each kind's label, and two models' predictions. The second is often the same, and the early kinds are harder."""
    random, hard = np.random.default_rng(0), np.linspace(0.5, 0.1, KINDS)
    if name in OF_ITEMS:
        passes = random.random((2, KINDS, 3)) > hard[:, None]
        labels, models = (
            None,
            np.stack([1 + 4 * random.beta(1, 60 if is_skewed else 2, (2, KINDS, 3)), passes], axis=2),
        )
    elif name in OF_NUMBERS:
        labels = random.uniform(0, 2 if is_skewed else 8, KINDS)
        errors = random.exponential(hard / 20 if is_skewed else 3 * hard, (2, KINDS))
        models = labels + np.where(is_skewed & (np.arange(KINDS) % 300 == [[0], [1]]), 8, errors)
    else:
        count = 2 + (name in OF_THREE)
        codes = np.where(
            np.arange(KINDS) % (25 if is_skewed else 3), random.integers(count - 1, size=KINDS), count - 1
        )
        logits = np.eye(count)[codes] * 1.5 + random.normal(0, 3 * hard[:, None], (2, KINDS, count)).round(1)
        labels, models = (
            Categories("012"[:count], codes),
            np.exp(logits) / np.exp(logits).sum(axis=2, keepdims=True),
        )
    same = (random.random(KINDS) < 0.6).reshape(-1, *[1] * (models.ndim - 2))
    return labels, models[0], np.where(same, *models)


@dataclass
class World:
    name: str
    world: str

    def __post_init__(self):
        self.scoring = scoring_of(self.name)
        self.labels, *self.models = kinds_of(self.name, self.world.startswith("skewed"))
        self.weights = np.ones(KINDS)
        if self.world == "unequal weights":
            self.weights = 1 + 7 * (np.arange(KINDS) % 5 < 2) * (np.arange(KINDS) < KINDS / 2)
        self.in_slice = np.arange(KINDS) % 7 < 3 if self.world == "slice" else np.ones(KINDS, bool)

    def drawn(self, random):
        """The rows' kinds, and their groups. A group is one kind, repeated, and is no more evidence for that."""
        kinds = random.integers(KINDS, size=UNITS)
        if self.world == "batches that differ":
            kinds = kinds // 2 + KINDS // 2 * (np.arange(UNITS) % 2)
        groups = np.repeat(np.arange(UNITS), 1 + kinds % 6) if self.world == "groups" else None
        return kinds if groups is None else kinds[groups], groups

    def measured(self, kinds, groups=None):
        weights = self.weights[kinds] if self.world == "unequal weights" else None
        rows = Rows(len(kinds), None if self.labels is None else self.labels[kinds], groups, weights)
        chosen = np.flatnonzero(self.in_slice[kinds]) if self.world == "slice" else None
        return [measure(self.scoring, rows, model[kinds], chosen) for model in self.models]

    def misses(self, level=LEVEL, samples=SAMPLES):
        """How often each side of the score's test, and of the difference's, passes the truth."""
        scale, (ours, theirs) = self.scoring.scale, self.measured(np.arange(KINDS))
        truths = (
            float(scale.share(ours.utility)),
            float(scale.differences.share(ours.utility - theirs.utility)),
        )
        random, counts = np.random.default_rng(1), np.zeros(4, int)
        for _ in range(samples):
            ours, theirs = self.measured(*self.drawn(random))
            counts += [
                0 < truth < 1 and side(truth, level)
                for test, truth in zip((ours.test, ours.against(theirs)), truths, strict=True)
                for side in (test.exceeds, test.stays_under)
            ]
        return counts


def test_every_built_in_metric_is_listed():
    named = {name.split()[0] for name in NAMES.replace("top_K", "top_2").split(", ")} - {"f0.5)"}
    assert named <= set(METRICS)


@pytest.mark.slow
@pytest.mark.parametrize("world", WORLDS)
@pytest.mark.parametrize("name", METRICS)
def test_the_truth_is_rarely_passed(name, world):
    if world == "batches that differ" and scoring_of(name).metric.assumes:
        pytest.skip("it assumes that rows are alike")
    assert max(World(name, world).misses()) <= MOST_MISSES


@pytest.mark.parametrize("name", ["accuracy", "log_loss", "recall", "auc"])
def test_a_test_at_the_wrong_level_is_caught(name):
    assert max(World(name, "slice").misses(Level(6, LEVEL.tuning))) > MOST_MISSES


@pytest.mark.parametrize("name", METRICS)
def test_many_rows_prove_much_and_a_lower_level_less(name):
    world = World(name, "alike")
    scale, (ours, theirs) = world.scoring.scale, world.measured(np.tile(np.arange(KINDS), 30))
    shares = float(scale.share(ours.utility)), float(scale.differences.share(ours.utility - theirs.utility))
    for test, share in zip((ours.test, ours.against(theirs)), shares, strict=True):
        for side, score in ((test, share), (test.mirror, 1 - share)):
            assert side.exceeds(score - 0.02, LEVEL) and not side.exceeds(score, LEVEL)
            assert not side.exceeds(max(score - 0.02, 1e-3), Level(-1e6, LEVEL.tuning))


@pytest.mark.parametrize("name", METRICS)
@pytest.mark.parametrize("rows", [0, 1])
@pytest.mark.parametrize("weight", [None, 0, 1])
def test_a_slice_that_is_empty_or_nearly_so_is_measured_and_proves_next_to_nothing(name, rows, weight):
    world = World(name, "alike")
    whole = Rows(KINDS, world.labels, None, None if weight is None else np.r_[weight, np.ones(KINDS - 1)])
    ours, theirs = (measure(world.scoring, whole, model, np.arange(rows)) for model in world.models)
    assert ours.empty == (rows == 0 or weight == 0)
    for test in (ours.test, ours.against(theirs)):
        assert not test.exceeds(0.15, LEVEL) and not test.stays_under(0.85, LEVEL)


def test_pairs_within_a_group_are_no_evidence_for_auc_and_counting_them_is_caught():
    """Each group ranks its own two rows rightly, and just half of the pairs between groups are."""
    rows = Rows(12, Categories("01", np.arange(12) % 2), np.arange(12) // 2)
    measured = auc.Auc().measure(rows, np.arange(12.0))

    def share_of_hits(ranking):
        hits, misses = ranking.test.own.counts
        return hits / (hits + misses)

    assert share_of_hits(measured) == pytest.approx(1 / 2)
    assert share_of_hits(replace(measured, within=0)) > 0.58


def test_the_variance_of_a_block_is_that_of_all_possible_blocks(monkeypatch):
    world, seen = World("auc", "alike"), []
    monkeypatch.setattr(auc, "_BLOCKING", 2)
    monkeypatch.setattr(
        auc, "Bets", lambda a, b, counts, *_: seen.append((a[0], counts[0] / counts.sum(), counts.sum()))
    )
    ours, theirs = world.measured(np.arange(48))
    _ = ours.test, ours.against(theirs)
    positive, random = world.labels.codes[:48] == 1, np.random.default_rng(0)
    own, other = (
        np.sign(it[:48][positive, 1, None] - it[:48][~positive, 1]) / 2 + 0.5 for it in world.models
    )
    for pairs, (value, share, blocks), slack in zip(
        (own, (1 + own - other) / 2), seen[::2], (1.03, 1.3), strict=True
    ):
        rows, columns = (
            random.random((20_000, size)).argsort()[:, : size // round(blocks)] for size in pairs.shape
        )
        drawn = pairs[rows[:, :, None], columns[:, None]].mean(axis=(1, 2))
        assert value * share == pytest.approx(pairs.mean())
        assert 0.97 < value**2 * share * (1 - share) / drawn.var() < slack
