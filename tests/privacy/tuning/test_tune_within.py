"""A total in, a model out."""

import dataclasses
import pickle
import signal

import numpy as np
import pytest

from peekless import (
    Gaussian,
    InputError,
    PeeklessWarning,
    PrivacyLedger,
    PureDp,
    plan_search,
    private_score,
    tune,
    tune_within,
    tuning_epsilon,
)
from peekless._privacy.stopping import Fixed

TOTAL = {"epsilon": 3.0, "delta": 1e-6}


def scored(candidate, noise):
    return noise, private_score([candidate / 30] * 3000, privacy=noise.scoring, rows=3000)


def search(run=scored, candidates=range(30), **more):
    return tune_within(run, candidates, **TOTAL | {"runs": 45} | more)


def test_each_run_is_told_the_planned_noise_and_has_a_generator_of_its_own():
    told = []
    result = search(lambda c, noise: (told.append((noise, noise.rng.random())), scored(c, noise)[1]), seed=1)
    plan = plan_search(**TOTAL, runs=45, candidates=30)
    assert {(noise.training, noise.scoring, noise.searched) for noise, _ in told} == {
        (plan.training, plan.scoring, plan.training)
    }
    assert len({draw for _, draw in told}) == len(told) > 5
    assert repr(plan.stopping) in " ".join(result.report().split())


def test_the_search_and_the_last_run_are_one_charge_and_neither_could_have_less_noise():
    ledger, calls = PrivacyLedger(None, **TOTAL), []

    def last(candidate, noise):
        calls.append(candidate)
        return noise

    result = search(final=last, ledger=ledger, name="all")
    noise, law = result.output, plan_search(**TOTAL, runs=45, candidates=30, final=True).stopping
    assert noise.scoring is None
    assert noise.training.noise_multiplier < noise.searched.noise_multiplier
    cost = tuning_epsilon(noise.searched, law, 1e-6, also=noise.training)
    assert 2.99 < cost == result.epsilon(1e-6) == ledger.spent.epsilon <= 3
    assert tuning_epsilon(noise.searched, law, 1e-6) < 2.5  # what forgetting the last run would report
    assert "The search and the last run, composed" in result.report()
    assert "the output of its last run" in " ".join(result.report().split())

    again = search(final=last, ledger=ledger, name="all")
    assert (again.report(), calls, len(ledger.charges)) == (result.report(), [result.candidate], 1)
    assert pickle.loads(pickle.dumps(result)).epsilon(1e-6) == cost
    with pytest.raises(InputError, match="other settings"):
        search(ledger=ledger, name="all")


def test_an_interrupted_last_run_is_made_again_and_the_search_is_not():
    ledger, runs, draws = PrivacyLedger(None, **TOTAL), [], []

    def last(_, noise):
        draws.append(noise.rng.random())
        if len(draws) == 1:
            raise KeyboardInterrupt
        return draws[-1]

    how = {
        "run": lambda c, noise: (runs.append(c), scored(c, noise)[1]),
        "final": last,
        "ledger": ledger,
        "name": "all",
    }
    with pytest.raises(KeyboardInterrupt):
        search(**how)
    made = len(runs)
    assert [search(**how).output] * 2 == draws
    assert len(runs) == made


def test_a_search_resumes_under_the_plan_that_it_paid_for(monkeypatch):
    how = {"final": lambda _, noise: noise.training, "ledger": PrivacyLedger(None, **TOTAL), "name": "all"}
    paid = plan_search(**TOTAL, runs=45, candidates=30, final=True)
    with pytest.raises(KeyboardInterrupt):
        search(lambda *_: signal.default_int_handler(0, None), **how)
    later = dataclasses.replace(paid, training=Gaussian(1.0), final=Gaussian(1.0), stopping=Fixed(2))
    monkeypatch.setattr("peekless._privacy.tuning.within.plan_search", lambda *_, **__: later)
    result = search(**how)
    assert (result.output, result._settings.search) == (paid.final, paid._search)
    with pytest.raises(InputError, match="other settings"):
        search(runs=44, **how)


def test_a_run_that_changes_its_candidate_reaches_no_other_run_and_no_result():
    def run(candidate, _):
        candidate["log"].append("a loser's figure")
        return len(candidate["log"]), candidate.pop("rate")

    result = tune(lambda c: run(c, None), [{"rate": 1, "log": []}], privacy=PureDp(1), stopping=Fixed(5))
    assert (result.candidate, result.output) == ({"rate": 1, "log": []}, 1)


def test_a_failed_last_run_leaves_the_searchs_winner_and_quotes_nothing():
    with pytest.warns(PeeklessWarning, match="last run failed") as caught:
        result = search(lambda c, noise: (f"model {c}", scored(c, noise)[1]), final=lambda *_: {}["row 812"])
    assert result.output == f"model {result.candidate}"
    assert "The last run failed" in result.report()
    assert "812" not in str(caught[0].message)


def test_an_empty_search_has_no_last_run():
    calls = []
    with pytest.warns(PeeklessWarning, match="empty"):
        assert search(lambda *_: 1 / 0, final=lambda *given: calls.append(given)).empty
    assert not calls


def test_a_pure_total_gives_pure_runs():
    result = search(delta=0, epsilon=1.0, final=lambda _, noise: noise.training)
    assert isinstance(result.output, PureDp)
    assert 0.99 < result.epsilon() <= 1


def test_a_released_generator_does_not_give_the_noise_away():
    def run(_, noise):
        child = noise.rng.spawn(1)[0]
        return {"rngs": (noise.rng, child), "entropy": child.bit_generator.seed_seq.entropy}, scored(
            0, noise
        )[1]

    output = search(run).output
    assert output["entropy"] not in [rng.bit_generator.seed_seq.entropy for rng in output["rngs"]]


@pytest.mark.slow
@pytest.mark.parametrize(
    "candidates", [[10, 40], lambda rng: int(rng.choice([10, 40]))], ids=["list", "sampler"]
)
def test_each_candidate_gets_the_noise_for_its_own_batches(candidates):
    told = {}

    def run(steps, noise):
        told[steps] = noise.training
        return scored(0, noise)

    how = {"dp_sgd": lambda steps: (2 / steps, steps), "final": lambda _, noise: noise, "seed": 0}
    result = search(run, candidates, runs=20, **how)
    assert {steps: (each.sample_rate, each.steps) for steps, each in told.items()} == {
        10: (0.2, 10),
        40: (0.05, 40),
    }
    assert told[10].noise_multiplier > told[40].noise_multiplier
    assert (result.output.searched, result.output.training.steps) == (
        told[result.candidate],
        result.candidate,
    )
    law = result._settings.search.stopping
    assert (
        2.5 < tuning_epsilon(list(told.values()), law, 1e-6, candidates=2, also=result.output.training) <= 3
    )


@pytest.mark.parametrize(
    ("rehearsal", "error", "words"),
    [
        (lambda c, _: (c, 1), InputError, "not one that private_score gave"),
        (lambda c, noise: private_score([1], privacy=noise.scoring, rows=1), InputError, "a pair"),
        (lambda c, _: (c, private_score([1], privacy=Gaussian(0.1), rows=1)), InputError, "the scoring was"),
        (lambda c, _: {}["made-up row"], KeyError, "made-up row"),
        ((scored, lambda c, _: {}["last row"]), KeyError, "last row"),
    ],
)
@pytest.mark.slow
def test_a_rehearsal_names_a_slip_before_anything_is_spent(rehearsal, error, words):
    ledger, calls = PrivacyLedger(None, **TOTAL), []
    how = {"dp_sgd": (1.0, 50), "final": lambda *_: None, "ledger": ledger, "name": "all"}
    with pytest.raises(error, match=words):
        search(lambda *given: calls.append(given), rehearsal=rehearsal, **how)
    assert (calls, ledger.charges) == ([], ())


def test_a_rehearsal_warns_of_a_score_that_is_nan():
    with pytest.warns(PeeklessWarning, match="was NaN"):
        assert not search(rehearsal=lambda c, _: (c, float("nan"))).empty


@pytest.mark.parametrize(
    ("more", "words"),
    [
        ({"rehearsal": lambda c, _: (c, None)}, "score was None"),
        ({"rehearsal": lambda c, noise: (lambda: c, scored(0, noise)[1])}, "pickle the output"),
        ({"rehearsal": (lambda c, noise: scored(c, noise), lambda c, _: lambda: c)}, "pickle the output"),
        ({"candidates": lambda _: lambda: 1, "rehearsal": lambda _, n: scored(0, n)}, "pickle the candidate"),
    ],
)
def test_a_rehearsal_refuses_a_run_whose_result_would_be_lost(more, words):
    ledger = PrivacyLedger(None, **TOTAL)
    with pytest.raises(InputError, match=words):
        search(runs=2, final=lambda *_: None, ledger=ledger, name="all", **more)
    assert ledger.charges == ()


def test_tune_rehearses_each_different_guarantee():
    def run(_):
        return None, private_score([1], privacy=PureDp(1), rows=1)

    with pytest.raises(InputError, match="rehearsal of 'b'"):
        tune(run, ["a", "b"], privacy=[PureDp(1), PureDp(0.5)], stopping=Fixed(1), rehearsal=lambda c: run(c))
    with pytest.raises(InputError, match="the very function"):
        tune(run, ["a"], privacy=PureDp(1), stopping=Fixed(1), rehearsal=run)


@pytest.mark.parametrize(
    ("wrong", "words"),
    [
        ({"run": lambda c: (c, 0)}, r"run\(candidate, noise\)"),
        ({"final": lambda c: c}, r"final\(candidate, noise\)"),
        ({"final": True}, "final must be a function"),
        ({"rehearsal": (scored, scored)}, "no final"),
        ({"rehearsal": scored}, "the very function"),
        ({"rehearsal": np.zeros(3)}, "rehearsal must be a function"),
        ({"dp_sgd": lambda c: 50}, "must give a pair"),
        ({"dp_sgd": lambda c: (256, 10)}, "sample_rate"),
        ({"dp_sgd": (0.1, 2.5)}, "whole number"),
        ({"dp_sgd": (0.1, 10), "delta": 0}, "delta above 0"),
        ({"epsilon": 0}, "epsilon"),
        ({"runs": 0}, "runs"),
        ({"runs": 3, "miss": 0.01}, "Allow more runs"),
        ({"name": None}, "needs a name"),
    ],
)
def test_a_bad_setting_is_refused_before_any_charge(wrong, words):
    ledger = PrivacyLedger(None, **TOTAL)
    with pytest.raises(InputError, match=words):
        search(**{"ledger": ledger, "name": "all"} | wrong)
    assert ledger.charges == ()
