"""`private_score`, the check of what it spent, and the split of people."""

import math

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from peekless import (
    ApproxDp,
    DpSgd,
    EachOnce,
    Gaussian,
    InputError,
    PureDp,
    in_validation,
    private_score,
    tune,
)
from peekless._privacy.accountant import covers
from peekless._privacy.execution.usage import recording_usage
from peekless._privacy.mechanisms.values import exact_sum, unit_values
from peekless._privacy.sampling.noise import RandomSource
from tests.privacy.laws import fits, fits_curve


@pytest.mark.parametrize(
    ("privacy", "family", "spread"),
    [
        (Gaussian(5.0), stats.norm, 5),
        (PureDp(0.25), stats.laplace, 4),
        (ApproxDp(2, 1e-6), stats.laplace, 0.5),
    ],
)
def test_the_noise_is_as_declared_and_not_30_per_cent_off(privacy, family, spread):
    with recording_usage(RandomSource(0), []):
        scores = [private_score([True, False, True, 0.5], privacy=privacy, rows=10) for _ in range(2500)]
    verdicts = [fits_curve(scores, family(0.25, spread * off / 10)) for off in (1, 0.7, 1.3)]
    assert verdicts == [True, False, False]


def test_noise_is_fresh_outside_a_search():
    assert len({private_score([1], privacy=Gaussian(1.0), rows=1) for _ in range(20)}) == 20


@given(st.lists(st.floats(), max_size=20), st.floats(), st.integers(0, 20))
def test_one_person_moves_the_sum_by_at_most_one_whatever_their_value(values, added, position):
    with_them = [*values[:position], added, *values[position:]]
    after, before, alone = (exact_sum(unit_values(each)) for each in (with_them, values, [added]))
    assert 0 <= after - before == alone <= 1


@pytest.mark.parametrize(
    "values", [[1, 0, 1], np.array([[True], [False], [True]]), pd.Series([1, 0, 1]), [7, None, math.inf, -3]]
)
def test_values_come_in_the_usual_forms(values):
    assert private_score(values, privacy=Gaussian(1e-6), rows=4) == pytest.approx(0.5, abs=1e-4)


@pytest.mark.parametrize(
    ("wrong", "words"),
    [
        ({"values": 812}, "single number"),
        ({"values": [[812, 0]]}, "several columns"),
        ({"rows": 0}, "rows"),
        ({"rows": math.nan}, "rows"),
        ({"privacy": 5.0}, "Gaussian"),
        ({"privacy": PureDp(0)}, "above 0"),
        ({"privacy": DpSgd(1.0, 0.1, 5)}, "Gaussian"),
    ],
)
def test_bad_input_is_refused_without_quoting_a_value(wrong, words):
    with pytest.raises(InputError, match=words) as refusal:
        private_score(**{"values": [1], "privacy": PureDp(1), "rows": 1} | wrong)
    assert "812" not in str(refusal.value)


@pytest.mark.parametrize(
    ("declared", "ran", "fine"),
    [
        (Gaussian(5.0), [Gaussian(5.0)], True),
        (Gaussian(5.0), [Gaussian(4.99)], False),
        (Gaussian(5.0), [Gaussian(10.0)] * 4, True),
        (Gaussian(5.0), [Gaussian(10.0)] * 5, False),
        (Gaussian(5.0), [PureDp(1)], False),
        (PureDp(0.3), [PureDp(0.1)] * 3, True),
        (PureDp(0.3), [PureDp(0.1)] * 4, False),
        (PureDp(9), [Gaussian(50.0)], False),
        (ApproxDp(1.1, 1e-6), [Gaussian(4.0)], True),
        (ApproxDp(1.0, 1e-6), [Gaussian(4.0)], False),
        (DpSgd(2.0, 0.1, 10), [Gaussian(50.0)], False),
    ],
)
def test_what_ran_is_held_against_what_was_declared(declared, ran, fine):
    assert covers(declared, ran) == fine


def test_a_run_that_scores_with_too_little_noise_ranks_last_and_leaves_no_trace():
    def run(noise):
        return None, private_score([1] * int(9000 / noise), privacy=Gaussian(noise), rows=1)

    fixed = {"privacy": PureDp(1), "validation": Gaussian(5.0), "stopping": EachOnce()}
    with_a_cheat, without = tune(run, [1.0, 5.0], **fixed), tune(run, [6.0, 5.0], **fixed)
    assert with_a_cheat.candidate == 5.0
    assert with_a_cheat.report().partition("Declared")[2] == without.report().partition("Declared")[2]
    with pytest.raises(InputError, match="did not keep to what was declared"):
        tune(run, [1.0], **fixed)


def test_a_persons_side_depends_on_their_id_alone():
    ids = [f"person {number}" for number in range(5000)]
    sides = in_validation(ids, 0.2)
    assert (in_validation(ids[:0:-1], 0.2) == sides[:0:-1]).all()
    assert fits(sides.tolist(), {True: 0.2, False: 0.8})
    assert not fits(sides.tolist(), {True: 0.26, False: 0.74})


def test_the_split_is_the_same_in_every_release_and_spelling():
    numbers = np.arange(24)
    for ids in numbers, numbers.tolist(), numbers.astype(float), numbers.astype(str), pd.Series(numbers):
        assert np.flatnonzero(in_validation(ids, 0.3)).tolist() == [5, 8, 9, 16, 21, 22]


@pytest.mark.parametrize("ids", ["812", 812, pd.DataFrame({"id": [812]})])
def test_ids_that_are_not_a_column_are_refused_without_being_quoted(ids):
    with pytest.raises(InputError, match="id") as refusal:
        in_validation(ids, 0.2)
    assert "812" not in str(refusal.value)


def test_a_run_is_held_to_its_own_candidates_guarantee():
    def run(candidate):
        return None, private_score([1], privacy=PureDp(1), rows=1) * 0 + candidate

    each = [PureDp(1), PureDp(0.5)]
    assert tune(run, [0, 1], privacy=each, stopping=EachOnce()).candidate == 0
