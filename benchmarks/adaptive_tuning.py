"""Searches that Optuna's TPE drives, against `tune`, on Adult at the same total privacy."""

import warnings
from functools import partial

import numpy as np
import optuna

from benchmarks.common import shared_file
from examples import optuna_private_adult as adult
from examples.adult import read_adult
from peekless import (
    Fixed,
    Geometric,
    PeeklessWarning,
    Poisson,
    PrivateLadder,
    PrivateRounds,
    PureDp,
    calibrate,
    in_validation,
    optimize_privately,
    tune,
)
from peekless._report.table import table

REPEATS = 20
RULE_RUNS, RELEASES = 120, 8
CLIMB_RUNS, CLIMB_RELEASES = 600, 20
RULE_TERMS = 6


def study_for(seed, startup):
    sampler = optuna.samplers.TPESampler(seed=seed, n_startup_trials=startup)
    return optuna.create_study(direction="maximize", sampler=sampler)


def summarise(name, noise, search, accuracy):
    """A search that ends empty counts as the model that always says no."""
    scores = [accuracy(getattr(search(seed), "output", None)) for seed in range(REPEATS)]
    error = np.std(scores, ddof=1) / np.sqrt(REPEATS)
    return [name, f"{noise:.3g}", f"{np.mean(scores):.4f} ± {error:.4f}", f"{min(scores):.4f}"]


def accuracy_on(people):
    return lambda weights: np.mean(~people.labels if weights is None else adult.correct(people, weights))


def dp_sgd_search(parts, law, rounds, privacy, scoring, seed):
    run = adult.make_run(*parts, privacy, scoring)
    if rounds == 1:

        def sampler(generator):
            return {name: 10 ** generator.uniform(-2, 2) for name in ("learning_rate", "clip")}

        return tune(run, sampler, privacy=privacy, stopping=law, validation=scoring, seed=seed)
    mechanism = PrivateRounds(
        privacy, rounds=rounds, delta=adult.DELTA, stopping=law, validation=scoring, seed=seed
    )
    return optimize_privately(study_for(seed, 5), adult.suggest, run, mechanism, batch=12 // rounds)


def dp_sgd(training, validation, test):
    for name, law, rounds in [
        ("tune, Poisson(12)", Poisson(12), 1),
        ("TPE, 12 rounds of one run", Fixed(1), 12),
        ("TPE, 3 rounds of Poisson(4)", Poisson(4), 3),
    ]:
        privacy, scoring = adult.calibrated(law, rounds)
        search = partial(dp_sgd_search, (training, validation), law, rounds, privacy, scoring)
        yield summarise(name, privacy.noise_multiplier, search, accuracy_on(test))


def rule_run(rows, privacy, weights):
    """The candidate is a linear rule itself, so a run is one noisy score."""
    return weights, adult.score(rows, weights, privacy)


def rule_search(rows, kind, privacy, total, seed):
    run = partial(rule_run, rows, privacy)

    def suggest(trial):
        return np.array([trial.suggest_float(f"w{term}", -1, 1) for term in range(RULE_TERMS)])

    if isinstance(kind, Geometric):
        return tune(
            run, lambda rng: rng.uniform(-1, 1, RULE_TERMS), privacy=privacy, stopping=kind, seed=seed
        )
    if kind is PrivateLadder:
        mechanism = PrivateLadder(privacy, total, releases=RELEASES, start=0.7, step=0.005, seed=seed)
    else:
        mechanism = PrivateRounds(privacy, rounds=RULE_RUNS, seed=seed)
    return optimize_privately(study_for(seed, 10), suggest, run, mechanism, submissions=RULE_RUNS)


def narrowed(people):
    numeric = people.features[:, : RULE_TERMS - 1]
    return people._replace(features=np.column_stack([numeric, np.ones(len(numeric))]))


def linear_rules(validation, test, total):
    law = Geometric(RULE_RUNS)
    for name, kind, privacy in [
        (f"tune, Geometric({RULE_RUNS})", law, calibrate(total, 0, stopping=law)),
        (f"TPE, Ladder of {RELEASES} releases", PrivateLadder, PureDp(total / (2 * RELEASES + 4))),
        (f"TPE, {RULE_RUNS} rounds of one run", PrivateRounds, PureDp(total / RULE_RUNS)),
    ]:
        search = partial(rule_search, narrowed(validation), kind, privacy, total)
        yield summarise(name, privacy.epsilon, search, accuracy_on(narrowed(test)))


def climb(rows, privacy, total, seed):
    """Each proposal is a random step from the best released rule."""
    ladder = PrivateLadder(privacy, total, releases=CLIMB_RELEASES, start=0.7, step=0.002, seed=seed)
    generator = np.random.default_rng(seed)

    def ask():
        return (ladder.best.output if ladder.best else 0) + generator.normal(0, 0.3, RULE_TERMS)

    return ladder.search(partial(rule_run, rows, privacy), ask, lambda *_: None, submissions=CLIMB_RUNS)


def long_searches(validation, test, total):
    rows, accuracy, law = narrowed(validation), accuracy_on(narrowed(test)), Geometric(CLIMB_RUNS)
    each = calibrate(total, 0, stopping=law)
    yield summarise(
        f"tune, Geometric({CLIMB_RUNS})", each.epsilon, partial(rule_search, rows, law, each, total), accuracy
    )
    each = PureDp(total / (2 * CLIMB_RELEASES + 4))
    name = f"Hill climber, Ladder of {CLIMB_RELEASES} releases"
    yield summarise(name, each.epsilon, partial(climb, rows, each, total), accuracy)


def main():
    path = shared_file("adult.csv.gz")
    if path is None:
        return
    optuna.logging.set_verbosity(optuna.logging.WARNING)
    warnings.simplefilter("ignore", PeeklessWarning)
    people = read_adult(path)
    held_out, tested = in_validation(people.ids, adult.VALIDATION_SHARE), np.arange(len(people.ids)) % 4 == 0
    training, validation, test = map(people.where, (~held_out & ~tested, held_out, ~held_out & tested))
    rules = f"Pure runs: the {RULE_TERMS} weights of a rule"
    for title, noise, rows in [
        (
            "DP-SGD: rate and clip, about 12 runs, ε = 3, δ = 1e-6",
            "Noise multiplier",
            dp_sgd(training, validation, test),
        ),
        (f"{rules}, about {RULE_RUNS} runs, ε = 3", "ε of a run", linear_rules(validation, test, 3.0)),
        (f"{rules}, about {RULE_RUNS} runs, ε = 0.1", "ε of a run", linear_rules(validation, test, 0.1)),
        (f"{rules}, about {CLIMB_RUNS} runs, ε = 3", "ε of a run", long_searches(validation, test, 3.0)),
    ]:
        print(
            title,
            table(["Search", noise, f"Test accuracy (mean of {REPEATS} ± s.e.)", "Worst"], rows),
            "",
            sep="\n",
        )


if __name__ == "__main__":
    main()
