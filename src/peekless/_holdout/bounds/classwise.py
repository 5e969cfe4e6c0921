"""The test of a mean of ratios, one for each class (H15)."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from peekless._holdout.bounds.betting import BOLDEST
from peekless._holdout.bounds.evidence import Level, Test
from peekless._holdout.bounds.tails import LOG_MARGIN, SCORE_MARGIN
from peekless._tables.values import Floats

# Each class mixes its own bets, at these multiples of the one that suits a class of the mean size. Not betting
# at all is among them, so that a class whose truth is above its score takes little from the others.
_MULTIPLES = np.append(0, 2.0 ** np.arange(-2, 10))
_WEIGHTS = np.array([16, 6, 24, 66, 34, 20, 12, 8, 6, 4, 2, 1, 1]) / 200
# A class's truth is tried at these distances below its score, in sampling errors.
_DISTANCES = np.concatenate(
    [[-1e30], np.arange(-1, 5, 1 / 8), 5 * 1.04 ** np.arange(40), 24 * 1.3 ** np.arange(30), [1e30]]
)
_MULTIPLIERS = np.geomspace(1e-5, 10, 100)


@dataclass(frozen=True, repr=False, eq=False)
class ClassMean(Test):
    """Class k has Σa = `hits[k]` and Σb = `tries[k]`. Each unit's b, summed over the classes, is at most 1."""

    hits: Floats
    tries: Floats
    units: int

    @cached_property
    def mirror(self) -> Test:
        return ClassMean(self.tries - self.hits, self.tries, self.units)

    def _floor(self, level: Level) -> float:
        if level.tuning not in self._duals:
            self._duals[level.tuning] = self._dual(level.tuning)
        total = np.max(self._duals[level.tuning] - _MULTIPLIERS * (LOG_MARGIN - level.log))
        return max(0.0, float(total) / len(self.hits) - 2 * SCORE_MARGIN)

    def _dual(self, tuning: float) -> Floats:
        """For each multiplier ν, at most the least over all truths of their sum plus ν times the log wealth."""
        hits, misses = self.hits[:, None], (self.tries - self.hits)[:, None]
        tries = np.maximum(hits + misses, 1e-9)
        score = hits / tries
        error = np.sqrt((np.abs(score * (1 - score)) + 1 / tries) / tries)
        edges = np.clip(score - error * _DISTANCES, SCORE_MARGIN / 10, 1 - SCORE_MARGIN / 10)
        tops, bottoms = edges[:, :-1], edges[:, 1:]
        usual = math.sqrt(2 * (len(hits) - tuning) / self.units)
        wealth = np.full(tops.shape, -np.inf)
        for multiple, weight in zip(_MULTIPLES, _WEIGHTS, strict=True):
            stake = np.minimum(usual * multiple / np.sqrt(tops * (1 - tops)), BOLDEST / tops)
            own = hits * np.log1p(stake * (1 - tops)) + misses * np.log1p(-stake * tops)
            wealth = np.logaddexp(wealth, own + math.log(weight))
        return np.array([(bottoms + each * wealth).min(axis=1).sum() for each in _MULTIPLIERS])

    @cached_property
    def _duals(self) -> dict[float, Floats]:
        return {}
