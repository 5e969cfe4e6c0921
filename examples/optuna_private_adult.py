"""Optuna's TPE tunes DP-SGD on Adult, at a total of ε = 3, δ = 10⁻⁶, private scoring included.

    python -m examples.optuna_private_adult adult.csv.gz

TPE hears every round's score, so the rounds are composed.
"""

import sys
from pathlib import Path

import numpy as np
import optuna

import peekless
from examples.adult import FEATURES, read_adult

EPSILON, DELTA, ROUNDS = 3.0, 1e-6, 12
# Public constants. None is computed from the number of rows, which adding a person changes.
SAMPLE_RATE, STEPS, BATCH = 0.03, 150, 1000
VALIDATION_SHARE, VALIDATION_ROWS = 0.2, 10_000


def calibrated(stopping, rounds):
    """The guarantees of one training and of one score that together keep the search within the total."""
    search = {"delta": DELTA, "stopping": stopping, "rounds": rounds}
    scoring = peekless.calibrate(0.9 * EPSILON, **search)
    return peekless.calibrate(
        EPSILON, **search, sample_rate=SAMPLE_RATE, steps=STEPS, validation=scoring
    ), scoring


def train(people, privacy, generator, learning_rate, clip=1.0):
    """Logistic regression by DP-SGD."""
    weights = np.zeros(FEATURES, dtype=np.float32)
    limits = clip / np.linalg.norm(people.features, axis=1)
    for _ in range(privacy.steps):
        size = generator.binomial(len(limits), privacy.sample_rate)
        rows = generator.choice(len(limits), size, replace=False, shuffle=False)
        batch = people.features[rows]
        errors = np.clip(
            (1 + np.tanh(batch @ weights / 2)) / 2 - people.labels[rows], -limits[rows], limits[rows]
        )
        noise = generator.normal(0, privacy.noise_multiplier * clip, FEATURES)
        weights -= learning_rate * (errors @ batch + noise) / BATCH
    return weights


def correct(people, weights):
    return (people.features @ weights > 0) == people.labels


def score(people, weights, privacy):
    return peekless.private_score(correct(people, weights), privacy=privacy, rows=VALIDATION_ROWS)


def make_run(training, validation, privacy, scoring):
    generator = np.random.default_rng()

    def run(settings):
        weights = train(training, privacy, generator, **settings)
        return weights, score(validation, weights, scoring)

    return run


def suggest(trial):
    return {name: trial.suggest_float(name, 0.01, 100, log=True) for name in ("learning_rate", "clip")}


def main(arguments):
    if len(arguments) != 1 or not Path(arguments[0]).is_file():
        sys.exit(
            "The Adult data is absent. Give its path: python -m examples.optuna_private_adult adult.csv.gz"
        )
    people = read_adult(Path(arguments[0]))
    held_out = peekless.in_validation(people.ids, VALIDATION_SHARE)
    privacy, scoring = calibrated(peekless.Fixed(1), ROUNDS)
    run = make_run(people.where(~held_out), people.where(held_out), privacy, scoring)
    rounds = peekless.PrivateRounds(privacy, rounds=ROUNDS, delta=DELTA, validation=scoring)

    optuna.logging.set_verbosity(optuna.logging.WARNING)
    study = optuna.create_study(direction="maximize", sampler=optuna.samplers.TPESampler(n_startup_trials=5))
    best = peekless.optimize_privately(study, suggest, run, rounds)

    for number, trial in enumerate(study.trials, 1):
        rate, clip = trial.params["learning_rate"], trial.params["clip"]
        print(f"round {number:2}: learning rate {rate:7.3f}, clip {clip:7.3f}, score {trial.value:.3f}")
    print(f"Best private score {best.score:.3f}, with noise multiplier {privacy.noise_multiplier}.")
    print(f"All of the above costs ε = {rounds.epsilon:.3f} at δ = {rounds.delta:g}.")


if __name__ == "__main__":
    main(sys.argv[1:])
