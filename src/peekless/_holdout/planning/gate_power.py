"""How often a certified gate against a baseline passes, from the gate's own test and the law of its counts."""

import math
from bisect import bisect_left
from dataclasses import dataclass

import numpy as np

from peekless._holdout.bounds.betting import DIFFERENCES, Bets
from peekless._holdout.bounds.evidence import Level
from peekless._holdout.models.model import Model
from peekless._tables.values import Floats

# A row's payoff when only the baseline is right, when the two agree, and when only the new model is right.
_PAYOFFS = np.array([0.0, 0.5, 1.0])
# A wide law of losses is cut into this many slices, each taken at its mean.
_SLICES = 16


@dataclass(frozen=True)
class Release:
    """A model that is truly `ahead` of its baseline, and must be proved no worse `within` a tolerance.

    On the share `disagreement` of the rows, just one of the two is right. `bits_spent` went on earlier answers.
    """

    within: float
    ahead: float
    disagreement: float
    bits_spent: float


def chance_to_pass(release: Release, rows: int, confidence: float) -> float:
    """The chance that the holdout's first certified gate passes, for 0/1 scores."""
    bits = release.bits_spent + Model().verdict("certified", True)[0]
    log_level = math.log(1 - confidence) - bits * math.log(2)
    losing = (release.disagreement - release.ahead) / 2
    winning = (release.disagreement + release.ahead) / 2

    def given(losses: int) -> float:
        wins, chances = _binomial(rows - losses, winning / (1 - losing))

        def passes(won: float) -> bool:
            counts = np.array([losses, rows - losses - won, won])
            test = Bets(_PAYOFFS, np.ones(3), counts, rows, DIFFERENCES)
            return test.exceeds((1 - release.within) / 2, Level.alone(log_level))

        return float(chances[bisect_left(wins, True, key=passes) :].sum())

    counts, chances = _binomial(rows, losing)
    parts = np.array_split(np.arange(len(counts)), min(_SLICES, len(counts)))
    return sum(
        float(chances[part].sum()) * given(round(np.average(counts[part], weights=chances[part])))
        for part in parts
    )


def _binomial(trials: int, chance: float) -> tuple[Floats, Floats]:
    """The counts that are not negligible, and their probabilities."""
    mean = trials * chance
    if not 0 < mean < trials:
        return np.array([float(round(mean))]), np.ones(1)
    reach = 4.5 * math.sqrt(mean * (1 - chance)) + 4
    counts = np.arange(max(0, math.floor(mean - reach)), min(trials, mean + reach) + 0.5).astype(float)
    steps = np.log((trials - counts[:-1]) / counts[1:]) + math.log(chance) - math.log1p(-chance)
    logs = np.concatenate([[0.0], np.cumsum(steps)])
    weights = np.exp(np.maximum(logs - logs.max(), -700))
    return counts, weights / weights.sum()
