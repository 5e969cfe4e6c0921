import gzip
import itertools
from datetime import datetime

import optuna
import pytest

from examples import optuna_private_adult
from examples.adult import read_adult
from peekless import (
    Fixed,
    Geometric,
    InputError,
    PrivacyLedger,
    PrivateLadder,
    PrivateRounds,
    PureDp,
    SparseVector,
    in_validation,
    optimize_privately,
)


def new_study(direction="maximize"):
    return optuna.create_study(
        direction=direction, sampler=optuna.samplers.TPESampler(seed=0, n_startup_trials=4)
    )


def suggest(trial):
    return trial.suggest_float("x", -1, 1)


def run(x):
    return "model", -abs(x - 0.3)


def new_ladder():
    return PrivateLadder(PureDp(0.01), 1, releases=20, start=-1, validation="public", seed=0)


def test_losing_scores_leave_no_trace_in_the_study():
    def trials(penalty):
        study, ladder = new_study(), new_ladder()

        def losing_by_more(x):
            score = run(x)[1]
            return "model", score - penalty * (ladder._best is not None and score <= ladder._best.score)

        best = optimize_privately(study, suggest, losing_by_more, ladder, submissions=20)
        assert (study.best_value, study.best_params) == (best.score, {"x": best.candidate})
        return [(trial.params, trial.value, trial.state, trial.intermediate_values) for trial in study.trials]

    seen = trials(0)
    assert seen == trials(5)
    assert {state.name for _, _, state, _ in seen} == {"COMPLETE", "PRUNED"}


def test_each_round_completes_one_trial_of_its_batch():
    study = new_study()
    rounds = PrivateRounds(PureDp(0.1), validation="public", rounds=4, stopping=Fixed(3), seed=0)
    best = optimize_privately(study, suggest, run, rounds, batch=3)
    told = [trial for trial in study.trials if trial.value is not None]
    assert [trial.number // 3 for trial in told] == [0, 1, 2, 3]
    assert all(trial.value == run(trial.params["x"])[1] for trial in told)
    assert best.score == study.best_value


@pytest.mark.parametrize("stored", [False, True])
def test_no_real_time_reaches_the_study_or_the_sampler(stored, tmp_path):
    storage = f"sqlite:///{tmp_path}/study.db" if stored else None
    study, times = optuna.create_study(storage=storage, direction="maximize"), set()
    study.enqueue_trial({"x": 0.25})

    def note(trials):
        times.update(time for each in trials for time in (each.datetime_start, each.datetime_complete))

    def looking(trial):
        note(trial.study.trials)
        return suggest(trial)

    optimize_privately(
        study, looking, run, PrivateRounds(PureDp(0.1), validation="public", rounds=3, stopping=Geometric(3))
    )
    note(study.trials)
    assert times - {None} == {datetime(2000, 1, 1)}
    assert [trial.state.name for trial in study.trials] == ["WAITING", *["COMPLETE"] * 3]


@pytest.mark.parametrize("study_survives", [False, True])
def test_a_killed_search_resumes_with_its_trials_and_is_charged_once(study_survives):
    ledger, calls = PrivacyLedger(None, epsilon=0.5), []

    def interrupted(x):
        calls.append(x)
        if len(calls) == 3:
            raise KeyboardInterrupt
        return run(x)

    def search(study):
        rounds = PrivateRounds(PureDp(0.1), validation="public", rounds=5, ledger=ledger, name="tpe")
        best = optimize_privately(study, suggest, interrupted, rounds)
        return best.score, [trial.params["x"] for trial in study.trials if trial.value is not None]

    first = new_study()
    with pytest.raises(KeyboardInterrupt):
        search(first)
    study = first if study_survives else new_study()
    score, tried = search(study)
    assert (calls[2], len(set(calls)), len(ledger.charges)) == (calls[3], 5, 1)
    assert (score, tried) == (study.best_value, [*calls[:3], *calls[4:]]) == search(study)


def test_earlier_and_enqueued_trials_reach_the_sampler_once():
    storage, known = optuna.storages.InMemoryStorage(), []
    _, study = (optuna.create_study(storage=storage, direction="maximize") for _ in range(2))
    study.optimize(suggest, n_trials=1)
    study.enqueue_trial({"x": 0.25})
    study.set_user_attr("reach", 1)

    def noting(trial):
        known.append(
            (len(trial.study.get_trials(states=[optuna.trial.TrialState.COMPLETE])), trial.study.user_attrs)
        )
        return suggest(trial)

    for _ in range(2):
        optimize_privately(study, noting, run, PrivateRounds(PureDp(0.1), validation="public", rounds=2))
    assert known == [(count, {"reach": 1}) for count in (1, 2, 3, 4)]
    assert [trial.params["x"] == 0.25 for trial in study.trials if trial.params] == [0, 1, 0, 0, 0]


@pytest.mark.parametrize("batch", [1, 2])
def test_a_grid_that_runs_out_ends_the_search_with_its_winner(batch):
    study = optuna.create_study(
        direction="maximize", sampler=optuna.samplers.GridSampler({"x": [0, 0.25, 1]})
    )
    rounds = PrivateRounds(PureDp(0.01), validation="public", rounds=9, stopping=Fixed(20))
    assert optimize_privately(study, suggest, run, rounds, batch=batch).score == study.best_value
    assert {trial.params["x"] for trial in study.trials} == {0, 0.25, 1}
    assert not rounds.closed


def test_deleting_a_line_of_adult_moves_nobody_else(shared, tmp_path):
    with gzip.open(shared / "data" / "adult.csv.gz", "rt") as file:
        header, *lines = itertools.islice(file, 500)
    sides = []
    for kept in lines, lines[1:]:
        (tmp_path / "adult.csv").write_text("".join([header, *kept]))
        sides.append(in_validation(read_adult(tmp_path / "adult.csv").ids, 0.2).tolist())
    assert sides[0][1:] == sides[1]


def test_an_error_leaves_no_trial_running():
    study = new_study()
    with pytest.raises(ZeroDivisionError):
        optimize_privately(study, lambda trial: 1 / 0, run, new_ladder())
    assert [trial.state.name for trial in study.trials] == ["FAIL"]


def test_a_minimising_study_or_another_mechanism_is_refused():
    with pytest.raises(InputError, match="maximize"):
        optimize_privately(new_study("minimize"), suggest, run, new_ladder())
    with pytest.raises(InputError, match="PrivateLadder or PrivateRounds"):
        optimize_privately(new_study(), suggest, run, SparseVector(0, 1, 1))


@pytest.mark.slow
def test_the_adult_example_stays_within_its_total(shared, capsys):
    optuna_private_adult.main([str(shared / "data" / "adult.csv.gz")])
    printed = capsys.readouterr().out
    assert printed.count("learning rate") == 12
    assert 2.99 <= float(printed.split("ε = ")[1].split()[0]) <= 3


def test_the_adult_example_says_when_its_data_is_absent(tmp_path):
    with pytest.raises(SystemExit, match="absent"):
        optuna_private_adult.main([str(tmp_path / "adult.csv")])
