"""Public bounds, which need only the score and the number of units (H8). Scores lie in [0, 1], and levels are logs.

`low(x, log_level)` returns a number below which every truth gives Pr[sample score ≥ x] ≤ level. `high` is its
mirror image. SciPy is not used: its tails underflow past about
1,000 bits, and importing it would double the command's start-up.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from fractions import Fraction
from functools import lru_cache

import numpy as np

from peekless._tables.values import Floats

# Taken off every log level. It covers the rounding in lgamma up to 10⁸ rows, and the terms that `_reach` omits.
LOG_MARGIN = 1e-6
# Taken off a score that is a sum of floats rather than a count.
SCORE_MARGIN = 1e-11


class Tail(ABC):
    @abstractmethod
    def low(self, at_least: Fraction, log_level: float) -> float:
        """A lower bound on the truth, from a sample score of `at_least` or more."""

    def high(self, at_most: Fraction, log_level: float) -> float:
        """An upper bound on the truth, from a sample score of `at_most` or less."""
        return 1.0 - self.low(1 - at_most, log_level)

    def just_below(self, edge: Fraction) -> Fraction:
        """A score that no sample score under `edge` exceeds."""
        return edge


@dataclass(frozen=True)
class Binomial(Tail):
    """Independent 0/1 scores, whose chances may differ. The truth is their mean chance."""

    size: int

    def just_below(self, edge: Fraction) -> Fraction:
        return Fraction(math.ceil(edge * self.size) - 1, self.size)

    def low(self, at_least: Fraction, log_level: float) -> float:
        hits, log_level = min(math.ceil(at_least * self.size), self.size), log_level - LOG_MARGIN
        if hits <= 0:
            return 0.0
        if hits == 1:
            return math.exp(log_level) / self.size
        start = _chernoff_logit(self.size, hits / self.size, log_level)
        logit = _binomial_logit(self.size, *_tail_terms(self.size, hits), start, log_level)
        # Unequal chances have a lighter tail than equal ones only from one count above their mean.
        return min(_logistic(logit), (hits - 1) / self.size)


@dataclass(frozen=True)
class BoundedMean(Tail):
    """The mean of `size` independent scores.

    The bound is the lesser of Chernoff–Hoeffding's (KL) and Bentkus's, E(B − t)₊ / (n·x − t).
    """

    size: int

    def low(self, at_least: Fraction, log_level: float) -> float:
        score = min(float(at_least), 1.0) - SCORE_MARGIN
        if score <= 0 or self.size == 0:
            return 0.0
        log_level -= LOG_MARGIN
        chernoff = _chernoff_logit(self.size, score, log_level)
        # With this gap the hinge lies under the exponential that Chernoff's bound uses.
        gap = 1 / (math.log(score / (1 - score)) - chernoff)
        if gap < 1e-6:
            return _logistic(chernoff)
        knee = self.size * score - gap
        counts = np.arange(max(0, math.floor(knee) + 1), _reach(self.size, knee + gap) + 1, dtype=float)
        log_terms = np.log((counts - knee) / gap) + _log_ways(self.size, counts)
        return min(_logistic(_binomial_logit(self.size, counts, log_terms, chernoff, log_level)), score)


@dataclass(frozen=True)
class BoundedDifferences(Tail):
    """McDiarmid: a score of `size` independent rows, each of which can move it by `sensitivity` at most."""

    size: float
    sensitivity: float

    def low(self, at_least: Fraction, log_level: float) -> float:
        reach = self.sensitivity * math.sqrt(self.size * (LOG_MARGIN - log_level) / 2)
        return max(0.0, min(float(at_least), 1.0) - SCORE_MARGIN - reach)


@dataclass(frozen=True)
class Narrower(Tail):
    """The better of two bounds on one chance. Both hold, so the choice costs nothing."""

    first: Tail
    second: Tail

    def low(self, at_least: Fraction, log_level: float) -> float:
        return max(self.first.low(at_least, log_level), self.second.low(at_least, log_level))


def _reach(size: int, count: float) -> int:
    """The last count worth summing. By Bernstein's inequality the rest is under e⁻⁶⁰ of all the mass."""
    return min(size, math.ceil(count + 12 * math.sqrt(count * (1 - count / size)) + 60))


def _chernoff_logit(size: int, score: float, log_level: float) -> float:
    """The logit of the truth p below `score` at which exp(−size·KL(score ‖ p)) is the level."""
    if score >= 1:
        return log_level / size - math.log(-math.expm1(log_level / size))
    entropy = -score * math.log(score) - (1 - score) * math.log1p(-score)

    def bound(logit: float) -> tuple[float, float]:
        return size * (score * logit - _softplus(logit) + entropy), size * (score - _logistic(logit))

    return _climb(bound, (log_level / size - entropy) / score, log_level)


@lru_cache(maxsize=32)
def _tail_terms(size: int, hits: int) -> tuple[Floats, Floats]:
    """The counts from `hits` up, and their `_log_ways`. A Ladder asks for the same ones again and again."""
    counts = np.arange(hits, _reach(size, hits) + 1, dtype=float)
    return counts, _log_ways(size, counts)


def _log_ways(size: int, counts: Floats) -> Floats:
    """The logs of the binomial coefficients, for a run of counts."""
    logs = np.full(len(counts), _log_choose(size, int(counts[0])))
    logs[1:] += np.cumsum(np.log((size - counts[:-1]) / counts[1:]))
    return logs


def _binomial_logit(size: int, counts: Floats, log_terms: Floats, start: float, log_level: float) -> float:
    """The logit of the p, from `start` up, at which Σ term · p^count · (1 − p)^(size − count) reaches the level."""

    def bound(logit: float) -> tuple[float, float]:
        terms = log_terms + counts * logit
        top = float(terms.max())
        shares = np.exp(terms - top)
        total = float(shares.sum())
        value = top + math.log(total) - size * _softplus(logit)
        return value, float(shares @ counts) / total - size * _logistic(logit)

    return _climb(bound, start, log_level)


def _climb(bound: Callable[[float], tuple[float, float]], safe: float, log_level: float) -> float:
    """Newton's method on a rising function that gives (value, slope). It takes no step that passes the level."""
    value, slope = bound(safe)
    damping = 1.0
    for _ in range(60):
        if log_level - value < 1e-7 or slope <= 0:
            break
        trial = safe + damping * (log_level - 5e-8 - value) / slope
        trial_value, trial_slope = bound(trial)
        if value <= trial_value <= log_level and trial_slope > 0:
            safe, value, slope, damping = trial, trial_value, trial_slope, 1.0
        else:
            damping /= 2
    return safe


def _log_choose(total: int, chosen: int) -> float:
    return math.lgamma(total + 1) - math.lgamma(chosen + 1) - math.lgamma(total - chosen + 1)


def _softplus(logit: float) -> float:
    return max(logit, 0.0) + math.log1p(math.exp(-abs(logit)))


def _logistic(logit: float) -> float:
    return math.exp(-_softplus(-logit))
