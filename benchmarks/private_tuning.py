"""Noise and accuracy of a tuned model on Adult at one total, by plain composition, Rényi and peekless.

The model is DP-SGD logistic regression, in NumPy for speed. For each way of accounting, each learning rate
is trained a few times. Searches then go through `tune`, whose runs draw from those models and score them
with fresh noise. Accuracy is the winner's, on people used for neither training nor validation.
"""

from collections.abc import Callable

import dp_accounting
import numpy as np

import peekless
from benchmarks.common import shared_file
from examples.adult import People, read_adult
from examples.optuna_private_adult import correct, train
from peekless import DpSgd, EachOnce, Gaussian, Geometric, Poisson
from peekless._report.table import table

TOTALS, DELTA = (3.0, 0.3), 1e-6
LEARNING_RATES = [float(rate) for rate in np.geomspace(0.01, 50, 12)]
SAMPLE_RATE, STEPS, VALIDATION_ROWS = 0.033, 300, 8000
MODELS_PER_RATE, SEARCHES = 5, 400

Noise = tuple[DpSgd, Gaussian]


def by_peekless(epsilon: float, stopping: Poisson | Geometric | EachOnce) -> Noise:
    search = {"stopping": stopping, "candidates": len(LEARNING_RATES)}
    training = peekless.calibrate(epsilon, DELTA, sample_rate=SAMPLE_RATE, steps=STEPS, **search)
    return training, peekless.calibrate(epsilon, DELTA, **search)


def by_renyi(epsilon: float, stopping: Poisson | Geometric) -> Noise:
    """dp-accounting's own calibration, of Papernot and Steinke's bound."""
    shape = np.inf if isinstance(stopping, Poisson) else 1

    def least_noise(run: Callable[[float], dp_accounting.DpEvent]) -> float:
        return dp_accounting.calibrate_dp_mechanism(
            lambda: dp_accounting.rdp.RdpAccountant(orders=[*range(2, 64), *range(64, 513, 16)]),
            lambda noise: dp_accounting.dp_event.RepeatAndSelectDpEvent(run(noise), stopping.mean, shape),
            epsilon,
            DELTA,
            dp_accounting.ExplicitBracketInterval(0.8, 200),
            tol=1e-3,
        )

    def dp_sgd(noise: float) -> dp_accounting.DpEvent:
        step = dp_accounting.PoissonSampledDpEvent(SAMPLE_RATE, dp_accounting.GaussianDpEvent(noise))
        return dp_accounting.SelfComposedDpEvent(step, STEPS)

    return DpSgd(least_noise(dp_sgd), SAMPLE_RATE, STEPS), Gaussian(
        least_noise(dp_accounting.GaussianDpEvent)
    )


def accuracies(parts: list[People], noise: Noise, stopping: Poisson | Geometric | EachOnce) -> np.ndarray:
    """The test accuracy of each search's winner. An empty search counts as 0."""
    training, validation, test = parts
    privacy, scoring = noise
    rng = np.random.default_rng(0)
    pool = {}
    for rate in LEARNING_RATES:
        models = [train(training, privacy, rng, rate) for _ in range(MODELS_PER_RATE)]
        pool[rate] = [(correct(test, model).mean(), correct(validation, model)) for model in models]

    def run(rate: float) -> tuple[float, float]:
        accuracy, right = pool[rate][rng.integers(MODELS_PER_RATE)]
        return accuracy, peekless.private_score(right, privacy=scoring, rows=VALIDATION_ROWS)

    settings = {"privacy": privacy, "validation": scoring, "stopping": stopping}
    results = (peekless.tune(run, LEARNING_RATES, seed=seed, **settings) for seed in range(SEARCHES))
    return np.array([result.output or 0.0 for result in results])


def main() -> None:
    path = shared_file("adult.csv.gz")
    if path is None:
        return
    people = read_adult(path)
    # Nested shares of one hash: a sixth validates, a fifth tests, and the rest trains.
    validates, held_out = (peekless.in_validation(people.ids, share) for share in (1 / 6, 1 / 6 + 1 / 5))
    parts = [people.where(mask) for mask in (~held_out, validates, held_out & ~validates)]
    ways = [("plain composition", by_peekless, EachOnce())]
    for law in Poisson(12), Geometric(12):
        ways += [("Rényi (dp-accounting)", by_renyi, law), ("peekless", by_peekless, law)]
    rows = []
    for epsilon in TOTALS:
        for name, calibrate, stopping in ways:
            noise = calibrate(epsilon, stopping)
            found = accuracies(parts, noise, stopping)
            figures = [f"{each.noise_multiplier:.2f}" for each in noise]
            figures += [
                f"{figure:.4f}" for figure in (found.mean(), np.median(found), np.quantile(found, 0.05))
            ]
            rows.append([f"{epsilon:g}", type(stopping).__name__, name, *figures])
    header = ["ε", "Law", "Accountant", "Training noise", "Score noise", "Mean accuracy", "Median", "5th pct"]
    print(
        f"Adult, 12 learning rates, δ = {DELTA:g}; {SEARCHES} searches over {MODELS_PER_RATE} models a rate"
    )
    print(table(header, rows, right=range(3, 8)))


if __name__ == "__main__":
    main()
