"""The textbook estimators, priced by their worst case. docs/proofs/textbook.md has the proofs."""

import math
import numbers
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import Any, TypeAlias

import numpy as np

from peekless._errors import ClosedError, InputError
from peekless._shared.checks import as_written, count, number

# Lifts every accuracy above the rounding error of its own formula.
_UPWARDS = 1 + 1e-12
_MOST = 10**15


def transfer_accuracy(
    rows: int, queries: int, confidence: float = 0.95, *, bits: float, error: float = 0.0
) -> float:
    """How close to the truth all answers are, with probability `confidence`, however the queries adapt.

    It holds for any mechanism with at most 2^`bits` transcripts, whose answers are each within `error` of the
    value on the sample. The `rows` are independent, and scores lie in [0, 1].

    Args:
        rows: The size of the sample.
        queries: The most queries that are answered.
        confidence: The chance that the bound holds.
        bits: The most bits that the mechanism can release.
        error: How far an answer can be from the value on the sample.

    Returns:
        The greatest distance of any answer from the truth.

    Raises:
        InputError: An argument is out of range.

    Examples:
        >>> round(transfer_accuracy(10_000, 100, bits=20), 3)
        0.033
    """
    union = (number("bits", bits, at_least=0) + 1) * math.log(2) + _log_tries(queries, confidence)
    sampling = math.sqrt(union / (2 * count("rows", rows, at_most=_MOST)))
    return (number("error", error, at_least=0) + sampling) * _UPWARDS


def ladder_accuracy(rows: int, submissions: int, confidence: float = 0.95) -> float:
    """How close the textbook Ladder stays to the best true score so far, at its usual step.

    Args:
        rows: The size of the sample.
        submissions: How many models are submitted.
        confidence: The chance that the bound holds.

    Returns:
        The greatest distance of any answer from the best true score so far.

    Raises:
        InputError: An argument is out of range.

    Examples:
        >>> round(ladder_accuracy(10_000, 1000), 3)
        0.163
    """
    step = _ladder_step(rows, submissions)
    return transfer_accuracy(rows, submissions, confidence, bits=_ladder_bits(submissions, step), error=step)


@dataclass(frozen=True)
class Statistic:
    """A query of the whole sample, in [0, 1], which changing one of n rows moves by at most 1/n.

    That sensitivity is trusted. The truth is the statistic's expectation over fresh samples.

    Args:
        function: Takes the sample, and returns the statistic.

    Examples:
        >>> Truncated([0.0, 1.0], 1, cells=4).ask(Statistic(lambda sample: sum(sample) / 2))
        0.5
    """

    function: Callable[[Any], float | Fraction]


Query: TypeAlias = Callable[[Any], Any] | Statistic


class Estimator(ABC):
    """Answers at most `queries` queries in at most `bits` bits, each within `error` of the sample's value."""

    def __init__(self, rows: int, queries: int, bits: float, error: float) -> None:
        self.rows, self.queries, self.bits, self.error = rows, queries, bits, error
        self._answers: list[Any] = []

    def accuracy(self, confidence: float = 0.95) -> float:
        """How close to the truth all of its answers are, with probability `confidence`.

        Args:
            confidence: The chance that the bound holds.

        Returns:
            The greatest distance of any answer from the truth.

        Raises:
            InputError: An argument is out of range.

        Examples:
            >>> round(Ladder(range(10_000), 1000).accuracy(), 3)
            0.163
        """
        return transfer_accuracy(self.rows, self.queries, confidence, bits=self.bits, error=self.error)

    @property
    def halted(self) -> bool:
        return len(self._answers) >= self.queries or self._finished()

    def ask(self, query: Query) -> Any:
        """Answer a function from one row to a score in [0, 1], or a `Statistic`.

        Scores are clipped to [0, 1] and NaN counts as 0, since a refusal would tell of the sample, uncounted.

        Args:
            query: A function of one row, or a `Statistic`.

        Returns:
            The estimator's answer: a number, or True or False.

        Raises:
            InputError: The query is no function, or does not return a number.
            ClosedError: The estimator has halted.

        Examples:
            >>> Ladder(range(100), 5, step=0.1).ask(lambda row: row < 65)
            0.6
        """
        if not callable(query.function if isinstance(query, Statistic) else query):
            raise InputError("A query is a function from one row to a score in [0, 1], or a Statistic.")
        if self.halted:
            raise ClosedError(f"This {type(self).__name__} has halted. More queries need a fresh sample.")
        self._answers.append(self._answer(query))
        return self._answers[-1]

    @abstractmethod
    def _answer(self, query: Query) -> Any: ...

    def _finished(self) -> bool:
        """Whether it has stopped before its last query."""
        return False


class Truncated(Estimator):
    """Answers with the mean, cut down to a multiple of 1/`cells`; by default there are √(rows/queries) cells.

    Args:
        sample: A list or an array of rows.
        queries: The most queries that it will answer.
        cells: How many values an answer can take.

    Raises:
        InputError: An argument is out of range.

    Examples:
        >>> Truncated(range(100), 5, cells=10).ask(lambda row: row < 37)
        0.3
    """

    def __init__(self, sample: Any, queries: int, *, cells: int | None = None) -> None:
        rows, queries = _rows(sample), count("queries", queries, at_most=_MOST)
        usual = max(1, round(math.sqrt(rows / queries)))
        self._sample, self._cells = sample, usual if cells is None else count("cells", cells, at_most=_MOST)
        super().__init__(rows, queries, queries * math.log2(self._cells), 1 / self._cells)

    def _answer(self, query: Query) -> float:
        # A mean of exactly 1 shares the top cell, or it would be one more output.
        return min(math.floor(_value(query, self._sample) * self._cells), self._cells - 1) / self._cells


class AboveThreshold(Estimator):
    """Answers False until the first mean at or above `threshold`. Then it answers True, and halts.

    Args:
        sample: A list or an array of rows.
        queries: The most queries that it will answer.
        threshold: The mean to reach, from 0 to 1.

    Raises:
        InputError: An argument is out of range.

    Examples:
        >>> search = AboveThreshold(range(100), 5, threshold=0.5)
        >>> search.ask(lambda row: row < 40), search.ask(lambda row: row < 60), search.halted
        (False, True, True)
    """

    def __init__(self, sample: Any, queries: int, *, threshold: float) -> None:
        queries = count("queries", queries, at_most=_MOST)
        super().__init__(_rows(sample), queries, math.log2(queries + 1), 0.0)
        self._sample = sample
        self._threshold = as_written(number("threshold", threshold, at_least=0, at_most=1))

    def _answer(self, query: Query) -> bool:
        return _value(query, self._sample) >= self._threshold

    def _finished(self) -> bool:
        return self._answers[-1:] == [True]


class Ladder(Estimator):
    """Answers with the best mean so far, cut down to a multiple of `step`. Its accuracy is about that best.

    The default step is (ln(queries/0.05)/rows)^⅓.

    Args:
        sample: A list or an array of rows.
        queries: The most queries that it will answer.
        step: The width of a cell.

    Raises:
        InputError: An argument is out of range.

    Examples:
        >>> ladder = Ladder(range(100), 5, step=0.1)
        >>> ladder.ask(lambda row: row < 65), ladder.ask(lambda row: row < 20)
        (0.6, 0.6)
    """

    def __init__(self, sample: Any, queries: int, *, step: float | None = None) -> None:
        rows, queries = _rows(sample), count("queries", queries, at_most=_MOST)
        step = _ladder_step(rows, queries) if step is None else step
        step = number("step", step, at_least=1 / _MOST, at_most=1)
        super().__init__(rows, queries, _ladder_bits(queries, step), step)
        self._sample, self._step, self._cell = sample, as_written(step), 0

    def _answer(self, query: Query) -> float:
        # The threshold is one step above the released cell. No exact best is kept.
        self._cell = max(self._cell, _value(query, self._sample) // self._step)
        return float(self._cell * self._step)


class Composed(Estimator):
    """Asks `first` until it halts, and then one of `then`. Bits add.

    Where there are several, `choose` takes the answers so far and returns the position of the one to use.

    Args:
        first: The estimator to ask first. None of these may have answered anything yet.
        *then: The estimator to ask next, or several to choose from.
        choose: A function from the answers so far to a position in `then`.

    Raises:
        InputError: An argument is out of range.

    Examples:
        >>> rows = range(100)
        >>> both = Composed(AboveThreshold(rows, 5, threshold=0.5), Truncated(rows, 1, cells=10))
        >>> both.ask(lambda row: row < 65), both.ask(lambda row: row < 65)
        (True, 0.6)
    """

    def __init__(
        self, first: Estimator, *then: Estimator, choose: Callable[[Sequence[Any]], int] | None = None
    ) -> None:
        parts = [_unused(part) for part in (first, *then)]
        if not then or (len(then) > 1 and not callable(choose)):
            raise InputError(
                "Composed takes two estimators; or more, with a function `choose` to pick the second."
            )
        if any(part.rows != first.rows for part in then):
            raise InputError(
                "Composed estimators share one sample, and these have different numbers of rows."
            )
        queries = first.queries + max(part.queries for part in then)
        bits = first.bits + max(part.bits for part in then)
        super().__init__(first.rows, queries, bits, max(part.error for part in parts))
        self._current, self._waiting, self._choose = first, then, choose

    def _answer(self, query: Query) -> Any:
        if self._current.halted:
            chosen = self._choose(tuple(self._answers)) if self._choose else 0
            position = count("What `choose` returns", chosen, at_least=0, at_most=len(self._waiting) - 1)
            self._current, self._waiting = self._waiting[position], ()
        return self._current.ask(query)

    def _finished(self) -> bool:
        return self._current.halted and not self._waiting


class PostProcessed(Estimator):
    """Answers with `rewrite(query, ask)`, which may keep state and put any queries to `inner`. It adds no bits.

    `rewrite` must not see the sample. `error` declares how far its answers can be from the sample's values.

    Args:
        inner: An estimator that has answered nothing yet.
        rewrite: Takes a query and the inner estimator's `ask`, and returns the answer.
        error: How far its answers can be from the values on the sample.
        queries: The most queries that it will answer. By default, as many as `inner` does.

    Raises:
        InputError: An argument is out of range.

    Examples:
        >>> inner = Truncated(range(100), 5, cells=10)
        >>> PostProcessed(inner, lambda query, ask: ask(query) + 0.05, error=0.05).ask(lambda row: row < 25)
        0.25
    """

    def __init__(
        self,
        inner: Estimator,
        rewrite: Callable[[Query, Callable[[Query], Any]], Any],
        *,
        error: float,
        queries: int | None = None,
    ) -> None:
        if not callable(rewrite):
            raise InputError("rewrite is a function of a query and the inner estimator's `ask`.")
        self._inner, self._rewrite = _unused(inner), rewrite
        queries = inner.queries if queries is None else count("queries", queries, at_most=_MOST)
        super().__init__(inner.rows, queries, inner.bits, number("error", error, at_least=0))

    def _answer(self, query: Query) -> Any:
        return self._rewrite(query, self._inner.ask)

    def _finished(self) -> bool:
        return self._inner.halted


def _log_tries(queries: int, confidence: float) -> float:
    """ln(k/δ)."""
    failure = 1 - as_written(number("confidence", confidence, above=0, below=1))
    return math.log(count("The number of queries", queries, at_most=_MOST) / failure)


def _ladder_step(rows: int, queries: int) -> float:
    return min(1.0, math.cbrt(_log_tries(queries, 0.95) / count("rows", rows, at_most=_MOST)))


def _ladder_bits(queries: int, step: float) -> float:
    return math.log2(queries + 1) / step


def _rows(sample: object) -> int:
    if not isinstance(sample, Sequence | np.ndarray) or getattr(sample, "ndim", 1) == 0 or len(sample) == 0:
        raise InputError(
            "A sample is a list or an array of one or more rows. For a table, pass its rows as a list."
        )
    return len(sample)


def _unused(part: object) -> Estimator:
    if not isinstance(part, Estimator) or part._answers:
        raise InputError("Only an estimator that has answered nothing yet can be combined.")
    return part


def _value(query: Query, sample: Any) -> Fraction:
    """The query's exact value on the sample."""
    if isinstance(query, Statistic):
        return _clipped(query.function(sample))
    scores = Counter(_real(query(row)) for row in sample)
    return sum((_clipped(score) * times for score, times in scores.items()), Fraction(0)) / len(sample)


def _real(score: Any) -> Any:
    if not isinstance(score, numbers.Real | np.bool_):
        raise InputError("A query must return one number, or True or False.")
    return score


def _clipped(score: Any) -> Fraction:
    if not 0 < _real(score) < 1:
        return Fraction(1 if score >= 1 else 0)
    return score if isinstance(score, Fraction) else as_written(score)
