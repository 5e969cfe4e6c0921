"""What `tune` runs and what it releases."""

import itertools
import math
import pickle
import random
import sys
from collections import Counter

import numpy as np
import pytest
from scipy import stats

from peekless import (
    ApproxDp,
    BudgetExhausted,
    Composed,
    CustomLaw,
    DpSgd,
    EachOnce,
    Fixed,
    Gaussian,
    Geometric,
    InputError,
    Logarithmic,
    NegativeBinomial,
    PeeklessWarning,
    Poisson,
    PrivacyLedger,
    PrivateRounds,
    PureDp,
    private_score,
    tune,
    tuning_epsilon,
)
from peekless._privacy.tuning.demo import privacy_demo
from peekless._report.privacy_demo import privacy_demo_text
from tests.privacy.laws import fits

PURE = PureDp(0.5)


def echo(candidate):
    return f"model {candidate}", candidate


def tried(candidates, stopping, **settings):
    """The candidates of a search's runs, in order."""
    calls = []
    tune(lambda c: (calls.append(c), 0), candidates, privacy=PURE, stopping=stopping, **settings)
    return calls


@pytest.mark.filterwarnings("ignore:The search is empty")
@pytest.mark.parametrize(
    ("stopping", "chance"),
    [
        (Poisson(2), stats.poisson(2).pmf),
        (Geometric(2), stats.geom(1 / 2).pmf),
        (Logarithmic(stats.logser(0.7).mean()), stats.logser(0.7).pmf),
        (NegativeBinomial(8 / 3, 2), lambda k: (k > 0) * stats.nbinom(2, 0.5).pmf(k) / 0.75),
        (Geometric(4, cap=2), lambda k: {1: 0.25, 2: 0.75}.get(k, 0)),
        (CustomLaw({0: 0.2, 3: 0.8}), lambda k: {0: 0.2, 3: 0.8}.get(k, 0)),
    ],
    ids=lambda value: repr(value)[:20] if not callable(value) else "",
)
def test_the_number_of_runs_has_the_law_and_not_one_30_per_cent_off(stopping, chance):
    runs = [len(tried([0], stopping, seed=seed)) for seed in range(700)]
    law = {k: chance(k) for k in range(40)}
    assert fits(runs, law)
    assert not fits([k + (seed % 10 < 3) * k for seed, k in enumerate(runs)], law)


def test_each_once_runs_every_candidate_and_releases_the_best():
    assert tried([3, 1, 2], EachOnce()) == [3, 1, 2]
    result = tune(echo, [3, 7, 5], privacy=PURE, validation="public", stopping=EachOnce())
    assert (result.candidate, result.output, result.score) == (7, "model 7", 7.0)
    assert result.epsilon() == 1.5


def test_picks_are_uniform_and_independent():
    picks = tried(["a", "b", "c"], Fixed(1800), seed=0)
    pairs = list(zip(picks[::2], picks[1::2], strict=True))
    assert fits(pairs, dict.fromkeys(itertools.product("abc", repeat=2), 1 / 9))


def test_a_uniform_pick_costs_one_run():
    assert len(tried([1, 2, 3], Fixed(1))) == 1
    assert tune(echo, [1, 2, 3], privacy=PURE, stopping=Fixed(1)).epsilon() == 0.5


def test_ties_are_broken_at_random_and_not_by_position():
    searches = (
        tune(lambda c: (c, 1), range(3), privacy=PURE, stopping=EachOnce(), seed=s) for s in range(300)
    )
    assert fits([result.candidate for result in searches], dict.fromkeys(range(3), 1 / 3))


def test_a_grid_gives_every_combination_and_is_never_listed():
    assert tried({"lr": [1, 2], "clip": np.array([5, 6])}, EachOnce()) == [
        {"lr": lr, "clip": clip} for lr in (1, 2) for clip in (5, 6)
    ]
    vast = {f"axis {axis}": range(10) for axis in range(30)}
    first, second = tried(vast, Fixed(2))
    assert first.keys() == vast.keys()
    assert first != second


def test_a_sampler_is_drawn_into_a_list_that_the_runs_pick_from():
    drawn = []
    runs = tried(lambda rng: drawn.append(rng.uniform()) or drawn[-1], Fixed(20))
    assert len(set(drawn)) == len(drawn) >= 256
    assert len(runs) == 20 and set(runs) <= set(drawn) and len(set(runs)) > 10


@pytest.mark.parametrize(
    "form", [list, tuple, set, iter, np.array, lambda values: dict.fromkeys(values).keys()]
)
def test_candidates_come_in_any_collection(form):
    assert tune(echo, form([1, 3, 2]), privacy=PURE, stopping=EachOnce()).candidate == 3


def test_each_candidate_may_have_its_own_guarantee():
    each = [Gaussian(4.0), Gaussian(8.0)]
    listed = tune(echo, [4, 8], privacy=each, stopping=Geometric(5))
    computed = tune(echo, [4, 8], privacy=lambda noise: Gaussian(noise), stopping=Geometric(5))
    assert (
        listed.epsilon(1e-6)
        == computed.epsilon(1e-6)
        == tuning_epsilon(each, Geometric(5), 1e-6, candidates=2)
    )
    assert "Gaussian(noise_multiplier=8.0), for 1 candidate" in listed.report()


def raises(_):
    raise ValueError("row 17 has cancer")


FAILURES = [raises, sys.exit, lambda c: (c, math.nan), lambda c: (c, None), lambda c: 5, lambda c: (c, "9")]


@pytest.mark.parametrize("failure", FAILURES)
def test_a_failed_run_counts_and_ranks_below_every_score(failure, capfd, caplog):
    calls = []

    def run(candidate):
        calls.append(candidate)
        return ("poor", -math.inf) if candidate == "works" else failure(candidate)

    result = tune(run, ["fails", "works", "fails"], privacy=PURE, validation="public", stopping=EachOnce())
    assert (result.output, result.score, len(calls)) == ("poor", -math.inf, 3)
    assert (*capfd.readouterr(), caplog.text) == ("", "", "")


def test_no_runs_and_only_crashes_give_the_same_empty_result():
    seen = set()
    for seed in range(8):
        calls = []
        with pytest.warns(PeeklessWarning, match="empty") as caught:
            result = tune(
                lambda c, to=calls: raises(to.append(c)), [1], privacy=PURE, stopping=Poisson(1), seed=seed
            )
        assert (result.empty, result.candidate, result.output, result.score) == (True, None, None, None)
        seen.add((bool(calls), str(caught[0].message), pickle.dumps(result), result.report()))
    assert len(seen) == 2
    assert len({shown[1:] for shown in seen}) == 1
    assert "cancer" not in repr(seen)


@pytest.mark.parametrize("threshold", [None, 0.5])
@pytest.mark.parametrize("returned", [0.9, ("model", np.array([0.9, 0.8]))])
def test_a_run_of_the_wrong_shape_is_named(returned, threshold):
    with pytest.raises(InputError, match=r"pair \(output, score\)"):
        tune(lambda c: returned, [1], privacy=PURE, stopping=Fixed(2), threshold=threshold)


def test_results_with_one_winner_are_identical_whatever_else_ran():
    released, runs = set(), set()
    for _ in range(30):
        calls = []

        def run(candidate, calls=calls):
            calls.append(candidate)
            return ("winner", 1.0) if len(calls) == 1 else (f"loser {len(calls)}", 0.5)

        result = tune(run, [0], privacy=PURE, stopping=Geometric(10))
        released.add((pickle.dumps(result), repr(result), result.report()))
        runs.add(len(calls))
    assert len(runs) > 3
    assert len(released) == 1


def test_nothing_offers_the_winning_runs_epsilon_as_the_cost():
    result = tune(echo, range(40), privacy=PURE, stopping=EachOnce())
    assert result.epsilon() == pickle.loads(pickle.dumps(result)).epsilon() == 20
    assert "ε = 20 at δ = 0, in total" in result.report()
    assert result.report().count("ε =") == 1
    public = {name for name in dir(result) if not name.startswith("_")}
    assert public == {"candidate", "output", "score", "empty", "private", "epsilon", "report"}
    assert "0.5" not in repr(result)


def test_the_cost_is_that_of_the_dearer_part():
    training, law = DpSgd(8.0, 0.01, 100), Poisson(30)
    scored = lambda c: (c, private_score([1], privacy=Gaussian(5.0), rows=1))  # noqa: E731
    result = tune(scored, [1], privacy=training, validation=Gaussian(5.0), stopping=law)
    assert (
        result.epsilon(1e-6) == tuning_epsilon(Gaussian(5.0), law, 1e-6) > tuning_epsilon(training, law, 1e-6)
    )
    assert result.epsilon() == math.inf


def test_the_report_states_what_a_reviewer_needs():
    def run(candidate):
        return None, private_score([1] * 90, privacy=Gaussian(5.0), rows=100)

    settings = {"privacy": DpSgd(2.0, 0.01, 100), "validation": Gaussian(5.0), "stopping": Geometric(3)}
    result = tune(run, ["\x1b[2J"], delta=1e-7, **settings)
    report = " ".join(result.report().split())
    stated = float(report.split("ε = ")[1].split()[0])
    assert result.epsilon(1e-7) <= stated < result.epsilon(1e-7) * 1.002
    for words in [
        "δ = 1e-07",
        'not peer reviewed ("hull"',
        "add or remove",
        "Geometric(mean=3.0)",
        "steps=100",
        "keeps its declared guarantee",
    ]:
        assert words in report
    assert "\x1b" not in report
    assert "δ = 0.001" in result.report(1e-3)


def test_the_report_finds_a_delta_at_which_there_is_a_guarantee():
    result = tune(echo, [1], privacy=ApproxDp(0.5, 1e-6), stopping=Fixed(5))
    assert "at δ = 1e-05, in total" in result.report()
    assert "None: ε = ∞" in result.report(1e-9)


@pytest.mark.parametrize(
    ("privacy", "delta", "enough"), [(ApproxDp(1, 1e-6), 1e-6, "2e-5"), (Gaussian(5.0), 0, "1e-6")]
)
@pytest.mark.parametrize("on_a_ledger", [False, True])
def test_a_search_with_no_finite_price_is_refused_with_a_delta_that_would_do(
    privacy, delta, enough, on_a_ledger
):
    calls, settings = [], {"privacy": privacy, "stopping": Poisson(12)}
    more = {"ledger": PrivacyLedger(None, epsilon=99, delta=0.1), "name": "a"} if on_a_ledger else {}
    with pytest.raises(BudgetExhausted if on_a_ledger else InputError, match=f"delta={enough} would do"):
        tune(calls.append, [1], delta=delta, **settings, **more)
    assert not calls
    assert tune(echo, [1], delta=float(enough), **settings, **more).epsilon(float(enough)) < math.inf


def test_a_seeded_search_repeats_and_says_that_it_is_not_private():
    def run(candidate):
        return random.random(), private_score([1], privacy=PURE, rows=1)

    first, again, other = (
        tune(run, range(9), privacy=PURE, stopping=Geometric(5), seed=s) for s in (1, 1, 2)
    )
    assert (first.output, first.score) == (again.output, again.score) != (other.output, other.score)
    assert not first.private
    assert "not private" in repr(first)
    assert "not private" in first.report()
    assert first.epsilon() == math.inf


def test_a_script_that_seeds_its_generators_still_gets_fresh_noise():
    def script():
        random.seed(0)
        np.random.seed(0)  # noqa: NPY002
        held = np.random.default_rng(0)

        def run(_):
            return (random.random(), np.random.random(), held.random()), 0  # noqa: NPY002

        return tune(run, [0], privacy=PURE, stopping=Fixed(1)).output

    assert not set(script()) & set(script())


def test_all_runs_share_one_secret_sample_and_the_next_search_has_another():
    def search(seed):
        masks = []

        def run(candidate, sample):
            masks.append(tuple(sample(range(2000))))
            return None, 0

        result = tune(run, [0], privacy=PURE, stopping=Fixed(3), subsample=0.1, seed=seed)
        assert len(set(masks)) == 1
        return result, masks[0]

    (_, first), (_, second), (result, _) = search(0), search(1), search(None)
    law = {(a, b): (0.1 if a else 0.9) * (0.1 if b else 0.9) for a in (True, False) for b in (True, False)}
    assert fits(list(zip(first, second, strict=True)), law)
    assert result.epsilon() == pytest.approx(math.log1p(0.1 * math.expm1(1.5)), rel=1e-3)


def test_a_run_that_ignores_its_sample_cannot_win():
    with pytest.raises(InputError, match="must call `sample`"):
        tune(lambda c, sample: (c, 1), [0], privacy=PURE, stopping=Fixed(1), subsample=0.1)


def test_progress_goes_to_a_terminal_and_nowhere_else(capsys, monkeypatch):
    tune(echo, [1], privacy=PURE, stopping=Fixed(3))
    assert capsys.readouterr() == ("", "")
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    monkeypatch.setenv("TERM", "xterm")
    tune(echo, [1], privacy=PURE, stopping=Fixed(3))
    out, err = capsys.readouterr()
    assert out == ""
    assert "Runs" in err


async def waits(candidate):
    return candidate, 0


@pytest.mark.parametrize(
    ("wrong", "words"),
    [
        ({"run": None}, "run must be a function"),
        ({"run": lambda: 0}, r"run\(candidate\)"),
        ({"run": waits}, "async"),
        ({"subsample": 0.5}, r"run\(candidate, sample\)"),
        ({"candidates": []}, "got none"),
        ({"candidates": "abc"}, "type str"),
        ({"candidates": 12}, "type int"),
        ({"candidates": {}}, "empty"),
        ({"candidates": {"lr": 0.1}}, "'lr' must be a list"),
        ({"candidates": itertools.count()}, "got more"),
        ({"candidates": lambda: 1}, r"candidates\(rng\)"),
        ({"candidates": lambda rng: 1, "stopping": EachOnce()}, "cannot be listed"),
        ({"candidates": lambda rng: 1, "privacy": [PURE]}, "cannot be listed"),
        ({"privacy": 0.5}, "PureDp"),
        ({"privacy": PureDp}, "PureDp"),
        ({"privacy": [PURE]}, "one for each candidate"),
        ({"privacy": DpSgd(1.0, 0.01, 10)}, "validation"),
        ({"privacy": Composed(DpSgd(1.0, 0.01, 10), times=2)}, "Composed"),
        ({"privacy": [Composed(DpSgd(1.0, 0.01, 10), PURE), DpSgd(1.0, 0.01, 10)]}, "Composed"),
        ({"validation": "private"}, "public"),
        ({"stopping": 12}, "law"),
        ({"threshold": math.nan}, "threshold"),
        ({"delta": -1e-6}, "delta"),
        ({"delta": math.nan}, "delta"),
        ({"seed": -1}, "seed"),
        ({"in_flight": 0}, "in_flight"),
        ({"executor": 4}, "Executor"),
        ({"name": None}, "needs a name"),
        ({"name": "a\nb"}, "one line"),
        ({"ledger": "budget.db"}, "PrivacyLedger"),
        ({"ledger": None}, "only with a ledger"),
    ],
)
def test_a_bad_setting_is_refused_before_any_run_or_charge(wrong, words):
    ledger, calls = PrivacyLedger(None, epsilon=9, delta=1e-6), Counter()
    settings = {"run": lambda c: (calls.update([c]), 0), "candidates": [1, 2], "privacy": PURE}
    settings |= {"stopping": Fixed(2), "ledger": ledger, "name": "search"}
    with pytest.raises(InputError, match=words):
        tune(**settings | wrong)
    assert not calls
    assert ledger.charges == ()


def test_dp_sgd_and_a_score_on_the_same_rows_are_priced_together():
    both = Composed(DpSgd(2.0, 0.1, 5), Gaussian(10))

    def run(scores):
        return None, max(
            private_score([1] * 900 * scores, privacy=Gaussian(10), rows=9) for _ in range(scores)
        )

    result = tune(run, [1, 2], privacy=both, stopping=EachOnce())
    assert result.candidate == 1
    assert result.epsilon(1e-6) == tuning_epsilon(both, EachOnce(), 1e-6, candidates=2)
    assert PrivateRounds(both, rounds=1, delta=1e-6).submit(run, [1]).candidate == 1


def test_the_demo_finds_a_good_model_and_orders_the_accounts():
    demo = privacy_demo()
    assert demo == privacy_demo()
    assert demo.one_run_epsilon < demo.epsilon < demo.renyi_epsilon < demo.composition_epsilon
    assert demo.fresh_accuracy > 0.75
    assert f"{demo.fresh_accuracy:.3f}" in privacy_demo_text(demo)
