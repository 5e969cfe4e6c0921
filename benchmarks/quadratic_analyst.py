"""How many adaptive queries get an answer within 0.1, against the quadratic analyst of Rogers et al. (2020)?

Features and label are independent signs. A query asks how often a new feature agrees with the label, except
that queries 4, 9, 16, … ask for the accuracy of the features' vote, weighted by the log-odds of their answers.
Half the rows are the holdout. The guess is the other half's mean, with noise. Every true answer is 1/2.
"""

import itertools
import math
from collections.abc import Callable
from statistics import median

import numpy as np
from scipy.special import rel_entr
from scipy.stats import binom

from peekless import Holdout
from peekless._report.table import table

TOLERANCE = 0.1
FAILURE = 0.05
TRIALS = 21

# From the holdout's 0/1 scores and a guess to an answer, or to None if it has none within the tolerance.
Mechanism = Callable[[np.ndarray, float], float | None]


def guarded(rows: int) -> Mechanism:
    holdout = Holdout.create(None, items=rows, binary=True, confidence=1 - FAILURE)

    def answer(scores: np.ndarray, guess: float) -> float | None:
        told = holdout.check(scores, guess=guess, within=TOLERANCE)
        within = told.confirmed or max(told.score - told.low, told.high - told.score) <= TOLERANCE
        return told.score if within else None

    return answer


class GuessAndCheck:
    """The mechanism of Rogers et al.: their shares of the failure probability, and their KL test at both ends."""

    def __init__(self, rows: int) -> None:
        self.rows, self.asked, self.grids = rows, 0, []

    def __call__(self, scores: np.ndarray, guess: float) -> float | None:
        mean, needed = scores.mean(), (math.log(2) - self._log_level()) / self.rows
        self.asked += 1
        ends = np.clip([guess - TOLERANCE, guess + TOLERANCE], 0, 1)
        if ends[0] < mean < ends[1] and min(rel_entr(mean, ends) + rel_entr(1 - mean, 1 - ends)) >= needed:
            return guess
        grid = TOLERANCE - math.sqrt(needed / 2)
        if grid <= 0:
            return None
        self.grids.append(grid)
        return mean // grid * grid

    def _log_level(self) -> float:
        failures = len(self.grids)
        shares = (6 / math.pi**2) ** 2 / ((self.asked + 1) * (failures + 1)) ** 2
        return (
            math.log(FAILURE * shares)
            - math.log(math.comb(self.asked, failures))
            + sum(map(math.log, self.grids))
        )


def play(make: Callable[[int], Mechanism], rows: int, seed: int) -> list[float]:
    """The answers before the first query that gets none."""
    rng, half = np.random.default_rng(seed), rows // 2
    mechanism, votes, answers = make(half), np.zeros(rows), []
    for query in itertools.count(1):
        is_vote = query > 1 and math.isqrt(query) ** 2 == query
        agrees = votes > 0 if is_vote else rng.random(rows) < 0.5
        guess = float(np.clip(agrees[half:].mean() + rng.normal(0, 0.01), 0, 1))
        answer = mechanism(agrees[:half], guess)
        if answer is None:
            break
        answers.append(answer)
        if not is_vote:
            votes += math.log(answer / (1 - answer)) * (2 * agrees - 1)
    return answers


def sample_splitting(rows: int) -> int:
    """The most queries that can each have rows of their own, by exact binomial tails and a union bound."""
    truths = np.linspace(0.3, 0.7, 4001)

    def holds(queries: int) -> bool:
        each = rows // queries
        above, below = np.floor(each * (truths + TOLERANCE)), np.ceil(each * (truths - TOLERANCE)) - 1
        return queries * max(binom.sf(above, each, truths) + binom.cdf(below, each, truths)) <= FAILURE

    return max(queries for queries in range(1, rows // 100) if holds(queries))


def main() -> None:
    lines = []
    for rows in (5_000, 10_000, 20_000):
        theirs, ours = (
            [play(make, rows, seed) for seed in range(TRIALS)] for make in (GuessAndCheck, guarded)
        )
        wrong = sum(any(abs(answer - 0.5) > TOLERANCE for answer in answers) for answers in ours)
        figures = rows, sample_splitting(rows), median(map(len, theirs)), median(map(len, ours))
        lines.append([*(f"{figure:,}" for figure in figures), f"{wrong} of {TRIALS}"])
    print(f"Median queries answered within {TOLERANCE}, at 95% confidence, over {TRIALS} trials")
    header = [
        "All rows",
        "Sample splitting",
        "Guess and Check",
        "Holdout.check",
        "Its trials with a wrong answer",
    ]
    print(table(header, lines, right=range(5)))


if __name__ == "__main__":
    main()
