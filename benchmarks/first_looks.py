"""How wide are the first few intervals, beside the ordinary one that a user would have computed?

The ordinary interval is 1.96 standard errors. It holds only for a model fixed in advance, and only roughly.
"""

import warnings
from functools import partial
from pathlib import Path
from statistics import median

import numpy as np
import polars as pl

from benchmarks.common import shared_file
from benchmarks.histories import adult, cifar, swebench
from peekless import Holdout, PeeklessWarning
from peekless._report.table import table

DRAWS = 21
# A metric, a slice, and whether it is the difference from round 16.
QUESTIONS = {
    "Log loss": ("log_loss", None, False),
    "Brier": ("brier", None, False),
    "Accuracy on women": ("accuracy", "women", False),
    "Precision": ("precision", None, False),
    "F1": ("f1", None, False),
    "AUC": ("auc", None, False),
    "Balanced accuracy": ("balanced_accuracy", None, False),
    "Difference in accuracy": ("accuracy", None, True),
    "Difference in log loss": ("log_loss", None, True),
    "Difference in F1": ("f1", None, True),
}

# A holdout's half-width, and the ordinary one.
Widths = tuple[float, float]


def widths(answer: object, scores: np.ndarray) -> Widths:
    return (answer.high - answer.low) / 2, 1.96 * scores.std() / np.sqrt(len(scores))


def medians(draws: list[Widths]) -> Widths:
    return tuple(map(median, zip(*draws, strict=True)))


def best_quarter(right: np.ndarray) -> np.ndarray:
    return right[np.argsort(-right.mean(axis=1), kind="stable")[: len(right) // 4]]


def last_estimate(models: np.ndarray, step: float) -> Widths:
    holdout = Holdout.create(None, items=models.shape[1], binary=True, step=step)
    return [widths(holdout.estimate(model), model) for model in models][-1]


def later_estimate(right: np.ndarray, step: float, looks: int, draws: int = DRAWS) -> Widths:
    """The last of so many estimates, of different models from the best quarter, with no guess."""
    best = best_quarter(right)
    return medians(
        [last_estimate(np.random.default_rng(seed).permutation(best)[:looks], step) for seed in range(draws)]
    )


def comparison(right: np.ndarray, rows: int) -> Widths:
    """Two models from the best quarter, on random rows."""
    best, draws = best_quarter(right), []
    for seed in range(DRAWS):
        random = np.random.default_rng(seed)
        ours, theirs = best[random.choice(len(best), 2, replace=False)][
            :, random.permutation(best.shape[1])[:rows]
        ]
        answer = Holdout.create(None, items=rows, binary=True).compare(ours, against=theirs)
        draws.append(widths(answer, ours.astype(int) - theirs))
    return medians(draws)


def boosting(path: Path) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For the rows after the 20,000 that it fits: each of 100 rounds' chances, the labels, and who is a woman."""
    from sklearn.ensemble import HistGradientBoostingClassifier

    table = pl.read_csv(path)
    labels, women = (
        table["income"].str.starts_with(">").to_numpy().astype(int),
        (table["sex"] == "Female").to_numpy(),
    )
    features = table.drop("income").with_columns(pl.col(pl.String).rank("dense")).to_numpy().astype(float)
    model = HistGradientBoostingClassifier(early_stopping=False, random_state=0).fit(
        features[:20_000], labels[:20_000]
    )
    chances = np.array([stage[:, 1] for stage in model.staged_predict_proba(features[20_000:])])
    return chances, labels[20_000:], women[20_000:]


def looks(rounds: tuple[np.ndarray, ...], question: str, draws: int = DRAWS) -> np.ndarray:
    """The mean half-widths of twenty looks at 10,000 random rows: at round 100, and then at others from 20 up."""
    metric, slice, is_difference = QUESTIONS[question]
    found = []
    for seed in range(draws):
        random = np.random.default_rng(seed)
        rows = random.permutation(len(rounds[1]))[:10_000]
        chances, labels, women = (it[..., rows] for it in rounds)
        models = chances if metric in ("log_loss", "brier", "auc") else 1 * (chances > 0.5)
        holdout = Holdout.create(None, labels=labels, metric=metric, slices={"women": women})
        ask = partial(holdout.compare, against=models[15]) if is_difference else holdout.estimate
        answers = [
            ask(models[at - 1], slice=slice) for at in (100, *random.permutation(np.arange(20, 97, 4))[:19])
        ]
        found.append([(it.high - it.low) / 2 for it in answers])
    return np.mean(found, axis=0)


def one_small_class() -> Widths:
    """Balanced accuracy on nine classes of 1,000 rows and one of 20, with recalls of 0.8."""
    sizes = np.array([1000] * 9 + [20])
    labels = np.repeat(np.arange(10), sizes)
    predictions = np.where(np.arange(len(labels)) % 5, labels, (labels + 1) % 10)
    answer = Holdout.create(None, labels=labels, metric="balanced_accuracy", step=0.005).estimate(predictions)
    return (answer.high - answer.low) / 2, 1.96 * np.sqrt(np.sum(0.16 / sizes)) / 10


def main() -> None:
    warnings.simplefilter("ignore", PeeklessWarning)  # Some workloads have too few rows, on purpose.
    found = {}
    if path := shared_file("adult_tuning.npz"):
        right = adult(path)[0]
        first = right[:, :10_000]
        found["Adult, 10,000 rows, step 0.005: the best model"] = last_estimate(
            best_quarter(first)[:1], 0.005
        )
        found["  the fifth of different good models"] = later_estimate(first, 0.005, 5)
        found["  the twentieth"] = later_estimate(first, 0.005, 20)
        found["Adult, 3,000 rows: compare two good models"] = comparison(right, 3000)
    labels, predictions = (shared_file(f"cifar10_test_{it}.csv.gz") for it in ("labels", "predictions"))
    if labels and predictions:
        found["CIFAR-10, 3,000 rows: compare two good models"] = comparison(cifar(labels, predictions), 3000)
    if path := shared_file("swebench_verified_resolved.csv.gz"):
        right = swebench(path)
        found["SWE-bench, 500 rows, step 0.02: the best entry"] = last_estimate(best_quarter(right)[:1], 0.02)
        found["SWE-bench, 500 rows: compare two good entries"] = comparison(right, 500)
    found["Balanced accuracy, 9 classes of 1,000 and 1 of 20"] = one_small_class()
    print(f"Half-width of a 95% interval; the median of {DRAWS} where models or rows are drawn")
    lines = [
        [name, f"{ours:.4f}", f"{usual:.4f}", f"{ours / usual:.1f}"] for name, (ours, usual) in found.items()
    ]
    print(table(["Question", "Holdout", "Ordinary", "Ratio"], lines, right=[1, 2, 3]))
    if path := shared_file("adult.csv.gz"):
        rounds = boosting(path)
        print(f"\nA boosted model on 10,000 Adult rows, with no guesses; the mean of {DRAWS} draws")
        lines = [[name, *(f"{it:.4f}" for it in looks(rounds, name)[[0, 4, 19]])] for name in QUESTIONS]
        print(table(["Question", "First look", "Fifth", "Twentieth"], lines, right=[1, 2, 3]))


if __name__ == "__main__":
    main()
