"""A plan keeps to its total, its runs and its chance of missing, with little noise."""

import math
import pickle

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from peekless import (
    DpSgd,
    EachOnce,
    Fixed,
    InputError,
    NegativeBinomial,
    Poisson,
    PureDp,
    calibrate,
    plan_search,
    tuning_epsilon,
)
from peekless._privacy.accountant import run_profile
from tests.privacy.accountant.exact_search import chances_of_runs

DELTA = 1e-6
BATCHES = [(0.01, 1000), (0.2, 50)]


def cost(plan, training=None, final=None, **more):
    also = [] if plan.final is None else [final or plan.final]
    more.setdefault("candidates", plan._candidates)
    return tuning_epsilon(
        training or plan.training, plan.stopping, plan.delta, validation=plan.scoring, also=also, **more
    )


def test_the_planned_law_needs_two_thirds_of_the_noise_of_poisson():
    plan = plan_search(epsilon=3.0, delta=DELTA, runs=45, good_share=0.1, miss=0.05)
    assert plan.training == plan.scoring
    assert plan.training.noise_multiplier <= 3.1
    assert 2.99 < cost(plan) <= 3
    chances = chances_of_runs(plan.stopping)
    runs = np.arange(len(chances))
    assert chances @ runs <= 45
    assert chances @ 0.9**runs == pytest.approx(plan.chance_of_missing)
    assert all(0.047 < each.chance_of_missing <= 0.05 for each in plan.laws)
    (poisson,) = (each for each in plan.laws if isinstance(each.stopping, Poisson))
    assert poisson.run.noise_multiplier == pytest.approx(4.64, abs=0.01)
    assert pickle.loads(pickle.dumps(plan)) == plan


@pytest.mark.slow
@settings(max_examples=10)
@given(
    st.floats(1, 300),
    st.sampled_from([0.01, 0.1, 0.6, 1]),
    st.sampled_from([None, 0.3]),
    st.none() | st.integers(1, 200),
    st.none() | st.integers(1, 50),
)
def test_a_plan_keeps_to_its_limits_or_no_law_could(runs, good_share, miss, cap, candidates):
    limits = {"runs": runs, "good_share": good_share, "miss": miss, "cap": cap, "candidates": candidates}
    try:
        plan = plan_search(1, 0, **limits)
    except InputError:
        assert (1 - good_share) ** math.floor(min(runs, cap or runs)) > miss
        return
    assert isinstance(plan.training, PureDp)
    assert cost(plan, candidates=candidates) <= 1
    assert plan.mean_runs <= runs * 1.001
    assert plan.runs_95th_percentile <= (cap or math.inf)
    assert plan.chance_of_missing <= (miss or 1)


@pytest.mark.parametrize("runs", [12, 30])
def test_by_default_few_runs_raise_the_chance_of_missing_and_not_the_noise(runs):
    plan = plan_search(3, DELTA, runs=runs)
    assert plan.stopping == NegativeBinomial(runs, 4)
    assert f"no good candidate with chance {plan.chance_of_missing:.0%}" in str(plan)


def test_runs_that_would_not_help_are_not_used():
    assert plan_search(3, DELTA, runs=10**6).mean_runs < 100


def test_few_candidates_are_each_run_once():
    plan = plan_search(3, DELTA, runs=45, candidates=3)
    assert (plan.stopping, plan.chance_of_missing, plan.mean_runs) == (EachOnce(), 0, 3)
    assert "Composition is better here" in str(plan)


def test_the_advice_on_composition_is_true():
    plan = plan_search(3, DELTA, runs=45, miss=0.05)
    (advice,) = plan.advice
    assert "3 candidates or fewer" in advice
    three, four = (calibrate(3, DELTA, stopping=EachOnce(), candidates=n).noise_multiplier for n in (3, 4))
    assert three <= plan.training.noise_multiplier < four


@pytest.mark.parametrize(
    ("epsilon", "more", "advised"),
    [(0.5, {}, True), (0.5, {"rows": 10**5}, False), (3, {"runs": 30, "miss": 0.05}, True)],
)
def test_it_says_when_not_searching_is_likely_to_be_better(epsilon, more, advised):
    assert ("Not searching" in str(plan_search(epsilon, DELTA, **{"runs": 12, **more}))) == advised


@pytest.mark.parametrize("more", [{"runs": 1}, {"good_share": 0.96}, {"candidates": 1}, {"cap": 1}])
def test_one_run_is_planned_when_no_more_are_wanted_or_allowed(more):
    plan = plan_search(3, DELTA, **{"runs": 45, **more})
    assert (plan.stopping, plan.training) == (Fixed(1), calibrate(3, DELTA, stopping=Fixed(1)))


@pytest.mark.slow
def test_one_pair_of_batches_gets_the_calibrated_noise():
    plan = plan_search(3, DELTA, runs=12, dp_sgd=(0.2, 50))
    assert plan.training == calibrate(3, DELTA, stopping=plan.stopping, sample_rate=0.2, steps=50)
    assert plan.training_for(0.2, 50) == plan.training
    with pytest.raises(InputError, match="not made for"):
        plan.training_for(0.2, 51)
    with pytest.raises(InputError, match="no last run"):
        plan.final_for(0.2, 50)


@pytest.mark.slow
def test_listed_batches_are_calibrated_jointly_and_an_envelope_is_nearly_as_good():
    listed, any_pair = (plan_search(3, DELTA, runs=12, dp_sgd=each) for each in (BATCHES * 10, "any"))
    assert [(each.sample_rate, each.steps) for each in listed.training] == BATCHES * 10
    assert (
        2.98 < tuning_epsilon(listed.training, listed.stopping, DELTA, candidates=len(listed.training)) <= 3
    )
    x = np.linspace(0, 4, 200)
    for pair in BATCHES:
        run = any_pair.training_for(*pair)
        assert (run_profile(run, x) <= run_profile(any_pair.training, x)).all()
        assert cost(any_pair, run) <= 3
        assert run.noise_multiplier < 1.05 * listed.training_for(*pair).noise_multiplier


@pytest.mark.slow
def test_a_last_run_can_tip_the_choice_to_composition():
    alone, shared = (plan_search(3, DELTA, runs=45, candidates=6, final=each) for each in (False, True))
    assert alone.stopping != shared.stopping == EachOnce()
    assert 2.99 < cost(shared, candidates=6) <= 3


@pytest.mark.slow
def test_a_last_run_takes_half_of_a_pure_total():
    plan = plan_search(1, 0, runs=12, final=True)
    assert plan.final == PureDp(0.5)
    assert plan_search(1, 0, runs=12, final=0.75).final == PureDp(0.75)
    assert 0.999 < cost(plan) <= 1


@pytest.mark.slow
@pytest.mark.parametrize(
    "dp_sgd", [None, BATCHES[0], BATCHES * 10, "any"], ids=["none", "one", "list", "any"]
)
def test_a_last_run_is_priced_with_the_search_whichever_candidate_wins(dp_sgd):
    plan = plan_search(1, DELTA, runs=45, dp_sgd=dp_sgd, final=True)
    assert 0.99 < cost(plan) <= 1
    if dp_sgd is None:
        lone = calibrate(1, DELTA, stopping=Fixed(1))
        assert plan.final.noise_multiplier == pytest.approx(2**0.5 * lone.noise_multiplier, rel=1e-3)
        return
    for pair in [dp_sgd] if isinstance(dp_sgd, tuple) else BATCHES:
        assert plan.final_for(*pair).noise_multiplier < plan.training_for(*pair).noise_multiplier
        assert cost(plan, final=plan.final_for(*pair)) <= 1


def test_very_many_batches_share_one_envelope():
    plan = plan_search(3, DELTA, runs=12, dp_sgd=[(0.1, steps) for steps in range(1, 1001)])
    assert cost(plan) <= 3
    assert isinstance(plan.training_for(0.1, 7), DpSgd)


@pytest.mark.parametrize(
    ("more", "cause"),
    [
        ({"runs": 10, "miss": 0.05}, r"takes 29 runs, and 10 can at best reach 0\.349"),
        ({"cap": 10, "miss": 0.05}, "takes 29 runs"),
        ({"runs": 0.5}, "runs"),
        ({"runs": 1e9}, "runs"),
        ({"good_share": 10}, "For 10%, write 0.1"),
        ({"miss": 0}, "miss"),
        ({"epsilon": math.nan}, "epsilon"),
        ({"final": print}, "final must be"),
        ({"dp_sgd": lambda candidate: (0.1, 10)}, "dp_sgd must be"),
        ({"dp_sgd": []}, "dp_sgd must be"),
        ({"dp_sgd": (100, 0.1)}, "sample_rate"),
        ({"dp_sgd": BATCHES, "candidates": 3}, "2 pairs for 3 candidates"),
        ({"dp_sgd": "any", "delta": 0}, "delta above 0"),
    ],
)
def test_impossible_settings_name_their_cause(more, cause):
    with pytest.raises(InputError, match=cause):
        plan_search(**{"epsilon": 3, "delta": DELTA, "runs": 45, **more})
