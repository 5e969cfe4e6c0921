"""`GuardedCallback`."""

import copy
import pickle
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

import numpy as np
import optuna
import pytest

from peekless import BudgetExhausted, GuardedCallback, Holdout, InputError, PeeklessWarning

ITEMS = 2000


def per_item(trial):
    return np.arange(ITEMS) < ITEMS * trial.user_attrs["on_holdout"]


def scripted(*pairs):
    """An objective whose trial i has the validation score and the holdout score in `pairs[i]`."""

    def objective(trial):
        value, on_holdout = pairs[trial.number]
        trial.set_user_attr("on_holdout", on_holdout)
        if value is None:
            raise optuna.TrialPruned
        return value

    return objective


def rising(trial):
    trial.set_user_attr("on_holdout", 0.5 + trial.number / 50)
    return 0.5 + trial.number / 50


def new_holdout(folder=None, **settings):
    return Holdout.create(folder, items=ITEMS, binary=True, step=0.01, **settings)


def nearly_retired():
    return new_holdout(retire_at=1.05 * new_holdout().status().next_half_width)


def new_study(**options):
    return optuna.create_study(**{"direction": "maximize", "study_name": "same", **options})


def test_validation_steers_and_guesses_and_the_holdout_picks():
    holdout, study = new_holdout(), new_study()
    guard = GuardedCallback(holdout, per_item)
    pairs = [(None, 1), (0.6, 0.6), (0.5, 1), (float("nan"), 1), (0.7, 0.72), (0.7, 1), (0.9, 0.65)]
    assert guard.leader(study) is None
    study.optimize(scripted(*pairs), n_trials=len(pairs), callbacks=[guard])
    assert [event.question["guess"] for event in holdout.history()] == [0.6, 0.7, 0.9]
    assert (study.best_trial.number, study.best_value) == (6, 0.9)
    assert (guard.leader(study).number, holdout.status().best_score) == (4, 0.72)


def test_another_studys_leader_is_not_taken_for_this_ones():
    guard, first, second = GuardedCallback(new_holdout(), per_item), new_study(), new_study()
    first.optimize(scripted((0.8, 0.8)), n_trials=1, callbacks=[guard])
    second.optimize(scripted((0.9, 0.6)), n_trials=1, callbacks=[guard])
    assert guard.leader(first).number == 0 and guard.leader(second) is None


@pytest.mark.parametrize("zone", ["WEST+12", "NPT-5:45"])
def test_the_leader_is_found_from_another_time_zone(tmp_path, monkeypatch, zone):
    def load():
        file = optuna.storages.journal.JournalFileBackend(str(tmp_path / "study.log"))
        return new_study(storage=optuna.storages.JournalStorage(file), load_if_exists=True)

    guard = GuardedCallback(new_holdout(), per_item)
    try:
        with monkeypatch.context() as patch:
            patch.setenv("TZ", "EAST-14")
            time.tzset()
            load().optimize(rising, n_trials=3, callbacks=[guard])
            patch.setenv("TZ", zone)
            time.tzset()
            assert guard.leader(load()).number == 2
    finally:
        time.tzset()


def test_an_objective_that_is_not_the_metric_needs_a_guess():
    holdout = new_holdout()
    with pytest.raises(InputError, match="guess="):
        new_study(direction="minimize").optimize(
            rising, n_trials=1, callbacks=[GuardedCallback(holdout, per_item)]
        )
    guard = GuardedCallback(holdout, per_item, guess=lambda trial: 1 - trial.value)
    new_study(direction="minimize").optimize(scripted((0.25, 0.7)), n_trials=1, callbacks=[guard])
    assert [event.question["guess"] for event in holdout.history()] == [0.75]


def test_it_goes_on_through_infeasible_failed_and_infinite_trials():
    holdout = new_holdout()
    study = new_study(sampler=optuna.samplers.TPESampler(constraints_func=lambda trial: [2 - trial.number]))
    pairs = [(0.9, 1), (0.9, 1), (-np.inf, 0.5), ("text", 1), (0.6, 0.6), (np.inf, 0.7)]
    guard = GuardedCallback(holdout, per_item, guess=lambda trial: trial.value)
    study.optimize(scripted(*pairs), n_trials=len(pairs), callbacks=[guard])
    study.enqueue_trial({})
    study.ask()
    assert [event.question["guess"] for event in holdout.history()] == [None, 0.6, None]
    assert guard.leader(study).number == 5


@pytest.mark.parametrize(("screen", "runs"), [(None, [500, 1500, 500]), (False, [500, 1500, 500, 1500])])
def test_dev_rows_screen_by_default(screen, runs):
    holdout, asked = new_holdout(dev=np.arange(ITEMS) % 4 == 0), []

    def run(trial):
        return lambda ids: asked.append(len(ids)) or per_item(trial)[ids]

    guard = GuardedCallback(holdout, run, screen=screen)
    new_study().optimize(scripted((0.6, 0.6), (0.7, 0.5)), n_trials=2, callbacks=[guard])
    assert asked == runs


def test_several_metrics_and_added_rows():
    holdout, study = new_holdout(metric="acc", other_metrics=["norm"], dev=0.2), new_study()
    guard = GuardedCallback(holdout, lambda trial: lambda ids: {id: {"acc": 1, "norm": 0} for id in ids})
    study.optimize(rising, n_trials=2, callbacks=[guard])
    assert guard.leader(study).number == 0
    holdout.add_rows(items=500)
    guard(study, study.best_trial)
    assert guard.leader(study).number == 1 and not holdout.status().board[0].on_earlier_rows


def test_several_objectives_are_refused():
    study = optuna.create_study(directions=["maximize", "minimize"])
    with pytest.raises(InputError, match="one objective"):
        study.optimize(lambda trial: (1, 1), n_trials=1, callbacks=[GuardedCallback(new_holdout(), per_item)])


def test_a_spent_budget_stops_the_study_whatever_it_catches():
    holdout, study = nearly_retired(), new_study()
    with pytest.raises(BudgetExhausted):
        study.optimize(rising, n_trials=25, catch=[Exception], callbacks=[GuardedCallback(holdout, per_item)])
    assert len(study.trials) == len(holdout.history()) + 1 < 25
    with pytest.raises(BudgetExhausted):
        GuardedCallback(holdout, per_item)


def test_a_spent_budget_is_loud_in_threads():
    guard = GuardedCallback(nearly_retired(), per_item)
    with pytest.raises(BudgetExhausted), pytest.warns(PeeklessWarning, match="not submitted"):
        new_study().optimize(rising, n_trials=25, n_jobs=2, callbacks=[guard])


def test_threads_copies_and_pickles_share_one_ledger(tmp_path):
    holdout, study = new_holdout(tmp_path / "vault"), new_study()
    guard = GuardedCallback(holdout, per_item)
    for it in (guard, copy.deepcopy(guard), pickle.loads(pickle.dumps(guard))):
        study.optimize(rising, n_trials=4, n_jobs=2, callbacks=[it])
        assert guard.leader(study).number == len(study.trials) - 1
    holdout.verify()


def work(storage, guard):
    optuna.load_study(study_name="same", storage=storage).optimize(rising, n_trials=5, callbacks=[guard])


@pytest.mark.slow
def test_processes_share_a_stored_study_and_one_ledger(tmp_path):
    storage, holdout = f"sqlite:///{tmp_path}/study.db", new_holdout(tmp_path / "vault")
    study, guard = new_study(storage=storage), GuardedCallback(holdout, per_item)
    with ProcessPoolExecutor(2, get_context("fork")) as pool:
        list(pool.map(work, [storage] * 2, [guard] * 2))
    assert guard.leader(study).number == 9
    holdout.verify()
