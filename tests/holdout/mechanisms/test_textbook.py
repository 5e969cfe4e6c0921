import itertools
import math
from fractions import Fraction
from operator import itemgetter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from peekless import ClosedError, InputError
from peekless.textbook import (
    AboveThreshold,
    Composed,
    Ladder,
    PostProcessed,
    Statistic,
    Truncated,
    ladder_accuracy,
    transfer_accuracy,
)

ROWS = 8
ANY_SAMPLE = [0] * ROWS


def constant(value):
    return Statistic(lambda _: value)


def transcripts(make):
    """Every transcript that any sequence of means on eight 0/1 rows can bring about."""
    found = set()
    for counts in itertools.product(range(ROWS + 1), repeat=make().queries):
        estimator = make()
        found.add(tuple(estimator.ask(constant(Fraction(it, ROWS))) for it in counts if not estimator.halted))
    return found


def fits_its_bits(make):
    return math.log2(len(transcripts(make))) <= make().bits + 1e-12


def branching():
    options = Truncated(ANY_SAMPLE, 1, cells=4), Truncated(ANY_SAMPLE, 1, cells=2)
    return Composed(AboveThreshold(ANY_SAMPLE, 2, threshold=0.5), *options, choose=lambda seen: len(seen) - 1)


def running_total():
    seen = []

    def rewrite(query, ask):
        seen.append(ask(query))
        return sum(seen)

    return PostProcessed(Truncated(ANY_SAMPLE, 2, cells=3), rewrite, error=2)


@pytest.mark.parametrize(
    ("make", "count", "most"),
    [
        (lambda: Truncated(ANY_SAMPLE, 2, cells=4), 16, 16),
        (lambda: Truncated(ANY_SAMPLE, 3, cells=3), 27, 27),
        (lambda: AboveThreshold(ANY_SAMPLE, 3, threshold=0.5), 4, 4),
        (lambda: Ladder(ANY_SAMPLE, 3, step=1), 4, 4),
        (lambda: Ladder(ANY_SAMPLE, 3, step=0.25), math.comb(3 + 4, 4), 4**4),
        (lambda: Ladder(ANY_SAMPLE, 2, step=0.3), math.comb(2 + 3, 3), 3 ** (1 / 0.3)),
        (
            lambda: Composed(AboveThreshold(ANY_SAMPLE, 2, threshold=1), Truncated(ANY_SAMPLE, 1, cells=4)),
            12,
            12,
        ),
        (branching, 4 + 2 + 2, 12),
        (running_total, 9, 9),
    ],
)
def test_transcripts_are_counted_exactly_and_fit_the_stated_bits(make, count, most):
    assert len(transcripts(make)) == count
    assert 2 ** make().bits == pytest.approx(most)
    assert fits_its_bits(make)


class OneIsItsOwnCell(Truncated):
    def _answer(self, query):
        return math.floor(query.function(None) * self._cells) / self._cells


class ReleasesTheExactBest(Ladder):
    def _answer(self, query):
        best, value = max(self._answers, default=0), query.function(None)
        return value if value >= best + self._step else best


class MeasuresFromAHiddenBest(Ladder):
    hidden = 0

    def _answer(self, query):
        if query.function(None) >= self.hidden + self._step:
            self.hidden = query.function(None)
        return self.hidden // self._step * self._step


@pytest.mark.parametrize(
    "make",
    [lambda: OneIsItsOwnCell(ANY_SAMPLE, 2, cells=4), lambda: ReleasesTheExactBest(ANY_SAMPLE, 2, step=0.5)],
)
def test_the_count_catches_a_broken_estimator(make):
    assert not fits_its_bits(make)


@pytest.mark.parametrize(("kind", "holds"), [(Ladder, True), (MeasuresFromAHiddenBest, False)])
def test_a_ladder_is_within_one_step_only_if_measured_from_the_released_value(kind, holds):
    errors = []
    for counts in itertools.product(range(ROWS + 1), repeat=2):
        ladder = kind(ANY_SAMPLE, 2, step=0.375)
        answers = [ladder.ask(constant(Fraction(it, ROWS))) for it in counts]
        errors.append(max(counts) / ROWS - answers[-1])
    assert min(errors) >= 0
    assert (max(errors) <= 0.375) == holds


@given(st.lists(st.floats(0, 1), min_size=1, max_size=20), st.integers(1, 1000))
def test_a_truncated_answer_is_just_below_the_mean(scores, cells):
    estimator = Truncated(scores, 1, cells=cells)
    assert -1e-12 <= np.mean(scores) - estimator.ask(lambda row: row) <= estimator.error + 1e-12


def test_a_mean_on_a_cell_s_edge_is_in_that_cell():
    sample = np.arange(100)
    assert Truncated(sample, 1, cells=100).ask(lambda row: row < 29) == 0.29
    assert Ladder(sample, 1, step=0.01).ask(lambda _: 0.29) == 0.29
    assert AboveThreshold(sample, 1, threshold=0.1).ask(lambda row: row < 10) is True


def test_the_published_accuracies():
    ideal = transfer_accuracy(5000, 100, bits=100 * math.log2(math.sqrt(50)), error=math.sqrt(1 / 50))
    assert round(ideal, 3) == 0.284
    assert round(Truncated([0] * 5000, 100).accuracy(), 3) == 0.285  # Seven cells, where the ideal has 7.07.
    assert round(ladder_accuracy(10_000, 1000), 3) == 0.163
    for confidence in (0.5, 0.95, 0.999):
        assert Ladder([0] * 10_000, 1000).accuracy(confidence) == ladder_accuracy(10_000, 1000, confidence)


@given(st.integers(1, 10**9), st.integers(1, 10**6), st.floats(0, 1e4), st.sampled_from([0.5, 0.95, 0.999]))
def test_the_transfer_bound_pays_for_both_tails_of_every_possible_query(rows, queries, bits, confidence):
    width = transfer_accuracy(rows, queries, confidence, bits=bits)
    assert math.log(2 * queries) + bits * math.log(2) - 2 * rows * width**2 <= math.log(1 - confidence)


def test_an_analyst_who_decodes_the_sample_is_covered_only_when_bits_are_counted():
    rows = 40
    sample = list(enumerate(np.random.default_rng(0).integers(2, size=rows).tolist()))
    estimator = Truncated(sample, rows + 1, cells=rows)
    learnt = [estimator.ask(lambda row, at=at: row[0] == at and row[1]) > 0 for at in range(rows)]
    error = (
        estimator.ask(lambda row: learnt[row[0]] == row[1]) - 0.5
    )  # On fresh coins it is right half the time.
    assert transfer_accuracy(rows, rows + 1, bits=0, error=estimator.error) < error <= estimator.accuracy()


def test_an_estimator_halts():
    above = AboveThreshold([(0, 1)], 5, threshold=0.5)
    assert [above.ask(itemgetter(0)), above.ask(itemgetter(1))] == [False, True]
    spent = Ladder([(0, 1)], 1)
    spent.ask(itemgetter(0))
    for estimator in (above, spent):
        with pytest.raises(ClosedError, match="halted"):
            estimator.ask(itemgetter(0))


def test_scores_out_of_range_are_clipped_since_a_refusal_would_be_an_answer():
    assert Truncated([math.nan, -3, math.inf, 0.5], 1, cells=8).ask(lambda row: row) == 0.375


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda: Truncated([], 1), "one or more rows"),
        (lambda: Truncated([1], 0), "queries"),
        (lambda: Truncated([1], 1, cells=7.07), "whole number"),
        (lambda: Ladder([1], 1, step=0), "step"),
        (lambda: AboveThreshold([1], 1, threshold=80), "threshold"),
        (lambda: Ladder([1], 1).ask([0.5]), "function"),
        (lambda: Ladder([1], 1).ask(str), "one number"),
        (lambda: ladder_accuracy(100, 10, 95), "confidence"),
        (lambda: Composed(Ladder([1], 1), Ladder([1, 1], 1)), "one sample"),
        (lambda: Composed(Ladder([1], 1), Ladder([1], 1), Ladder([1], 1)), "choose"),
    ],
)
def test_bad_input_is_named(call, words):
    with pytest.raises(InputError, match=words):
        call()
