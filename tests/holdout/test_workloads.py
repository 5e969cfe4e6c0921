"""The figures that the benchmarks print, held to their targets."""

from statistics import median

import pytest

from benchmarks import first_looks, histories, pull_requests, quadratic_analyst


@pytest.fixture(scope="module")
def adult(shared):
    return histories.adult(shared / "data/adult_tuning.npz")


@pytest.mark.slow
@pytest.mark.parametrize("rows", [slice(10_000), slice(10_000, None)])
def test_a_search_of_a_thousand_models_on_adult_keeps_a_tight_interval(adult, rows):
    right, validation = adult
    assert histories.climb(right[:, rows], 0.005).half <= 0.0245
    assert histories.climb(right[:, rows], 0.005, validation).half <= 0.0166


@pytest.mark.slow
def test_dev_rows_and_screening_narrow_the_ladder(adult):
    assert median(histories.screened(adult[0][:, :10_000], 0.005, seed)[0] for seed in range(3)) <= 0.02


def test_first_looks_at_adult_are_near_the_ordinary_interval(adult):
    right = adult[0][:, :10_000]
    assert first_looks.last_estimate(first_looks.best_quarter(right)[:1], 0.005)[0] <= 0.0105
    assert first_looks.later_estimate(right, 0.005, looks=20, draws=3)[0] <= 0.035
    assert histories.batch(right, 0.005).half <= 0.014
    assert first_looks.comparison(adult[0], 3000)[0] <= 0.016


@pytest.fixture(scope="module")
def rounds(shared):
    return first_looks.boosting(shared / "data/adult.csv.gz")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("question", "targets"),
    [
        ("Log loss", [0.022, 0.049, 0.082]),
        ("Brier", [0.0084, 0.014, 0.023]),
        ("Accuracy on women", [0.017, 1.1 * 0.030, 1.1 * 0.034]),
        ("Precision", [0.0395, 1.1 * 0.069, 1.1 * 0.119]),
        ("F1", [0.028, 0.069, 0.101]),
        ("Difference in accuracy", [0.009, 0.019, 0.034]),
        ("Difference in log loss", [0.0095, 0.044, 0.117]),
    ],
)
def test_first_fifth_and_twentieth_looks_at_a_boosted_model(rounds, question, targets):
    assert all(first_looks.looks(rounds, question, draws=8)[[0, 4, 19]] <= targets)


def test_one_small_class_does_not_set_the_size_of_balanced_accuracy():
    assert first_looks.one_small_class()[0] <= 0.055


@pytest.mark.filterwarnings("ignore::peekless.PeeklessWarning")
def test_swebench_is_useful_as_one_batch_and_better_with_a_reserve(shared):
    right = histories.swebench(shared / "data/swebench_verified_resolved.csv.gz")
    assert right.shape == (134, 500)
    assert histories.with_reserve(right, 0.02, seed=0) < histories.batch(right, 0.02).half <= 0.068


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
