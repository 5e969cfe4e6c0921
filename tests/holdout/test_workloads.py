"""The figures that the benchmarks print, held to their targets."""

from statistics import median

import pytest

from benchmarks import histories, pull_requests, quadratic_analyst


@pytest.fixture(scope="module")
def adult(shared):
    return histories.adult(shared / "data/adult_tuning.npz")


@pytest.mark.slow
@pytest.mark.parametrize("rows", [slice(10_000), slice(10_000, None)])
def test_a_search_of_a_thousand_models_on_adult_keeps_a_tight_interval(adult, rows):
    right, validation = adult
    assert histories.climb(right[:, rows], 0.005).half <= 0.028
    assert histories.climb(right[:, rows], 0.005, validation).half <= 0.019


@pytest.mark.filterwarnings("ignore::peekless.PeeklessWarning")
def test_swebench_is_useful_as_one_batch_and_better_with_a_reserve(shared):
    right = histories.swebench(shared / "data/swebench_verified_resolved.csv.gz")
    assert right.shape == (134, 500)
    assert histories.with_reserve(right, 0.02, seed=0) < histories.batch(right, 0.02).half <= 0.09


@pytest.mark.slow
@pytest.mark.parametrize(("rows", "target"), [(5_000, 190), (10_000, 650), (20_000, 2_400)])
def test_the_quadratic_analyst_gets_many_answers_and_all_are_right(rows, target):
    trials = [quadratic_analyst.play(quadratic_analyst.guarded, rows, seed) for seed in range(5)]
    assert median(map(len, trials)) >= target
    assert all(abs(answer - 0.5) <= 0.1 for answers in trials for answer in answers)


@pytest.mark.parametrize("seed", range(3))
def test_a_year_of_pull_requests_follows_the_plain_rule_for_twenty_bits(adult, seed):
    year = pull_requests.year(*adult, seed, guess=True)
    assert (year.against_rule, year.good_passed, year.bad_passed) == (0, 225, 0)
    assert year.bits <= 20
