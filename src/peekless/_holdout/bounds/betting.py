"""The test of a ratio of sums, by betting (H9). It gains from a small variance."""

import math
from dataclasses import dataclass, replace
from functools import cache, cached_property

import numpy as np

from peekless._holdout.bounds.evidence import Level, Test
from peekless._holdout.bounds.tails import LOG_MARGIN, SCORE_MARGIN
from peekless._tables.values import Floats, Integers

# The most of its wealth that a bet may lose on one unit.
BOLDEST = 0.99
# Bet k suits a variance 2^k times less than that of coin flips. These are the k that each kind of sample tends to need.
ANY_VARIANCE, DIFFERENCES = range(1, 4), range(2, 9)
_BETS = 32
_LADDER = 2 ** (np.arange(_BETS + 1) / 2)
# More units than this are gathered at so many knots, and their sizes at fewer.
_KNOTS, _SIZE_KNOTS = 512, 12
_PART = 2**15


@dataclass(frozen=True, repr=False, eq=False)
class Bets(Test):
    """Of ΣE[a] / ΣE[b]. So many units as `counts` have each pair 0 ≤ a ≤ b ≤ 1.

    `units` and `likely` set the bets, and must not depend on the sample.
    """

    a: Floats
    b: Floats
    counts: Floats
    units: float
    likely: range = ANY_VARIANCE

    @classmethod
    def of_units(cls, a: Floats, b: Floats | None, units: int, likely: range = ANY_VARIANCE) -> "Bets":
        """From one pair for each unit. None stands for a `b` of 1."""
        if b is None:
            values, counts = gathered(a)
            return cls(values, np.ones(len(values)), counts, units, likely)
        if len(a) <= _KNOTS:
            return cls(a, b, np.ones(len(a)), units, likely)
        return cls(*_gathered_pairs(a, b), units, likely)

    @classmethod
    def of_coins(cls, hits: float, misses: float, units: float) -> "Bets":
        return cls(np.array([1.0, 0.0]), np.ones(2), np.array([hits, misses], dtype=float), units)

    @cached_property
    def mirror(self) -> Test:
        return replace(self, a=self.b - self.a)

    def exceeds(self, bar: float, level: Level) -> bool:
        if bar <= 0 or (bar := bar + SCORE_MARGIN) >= 1:
            return bar <= 0
        sizes, weights = bets(self.units, level, self.likely, BOLDEST * math.sqrt((1 - bar) / bar))
        gains = (self.a - bar * self.b) / math.sqrt(bar * (1 - bar))
        return wins(log_wealths(sizes, gains, self.counts), weights, level)

    def _floor(self, level: Level) -> float:
        """The search starts where the normal law would put the bound, and ends within 0.3% of the distance."""
        total = float(self.b @ self.counts)
        if total <= 0:
            return 0.0
        failed = mean = float(self.a @ self.counts) / total
        variance = float((self.a - mean * self.b) ** 2 @ self.counts)
        distance = (math.sqrt(-2 * level.log * variance) + mean) / total + SCORE_MARGIN
        while not self.exceeds(mean - distance, level):
            failed, distance = mean - distance, 1.3 * distance
        return self._between(max(mean - distance, 0.0), failed, level, 7)


def bets(units: float, level: Level, likely: range, boldest: float) -> tuple[Floats, Floats]:
    """The sizes of the bets, for gains with a variance of 1 at most, and their weights. None is over `boldest`."""
    least = math.sqrt(2 * (1.5 - level.tuning) / units)
    count = max(0, min(math.ceil(2 * math.log2(boldest / least)), _BETS))
    sizes = least * _LADDER[: count + 1]
    sizes[count] = boldest
    return sizes, _weights(likely, count)


def log_wealths(sizes: Floats, gains: Floats, counts: Floats) -> Floats:
    wealths: Floats = np.log1p(np.outer(sizes, gains)) @ counts
    return wealths


def wins(log_wealths: Floats, weights: Floats, level: Level) -> bool:
    top = float(log_wealths.max())
    return top + math.log(weights @ np.exp(log_wealths - top)) >= LOG_MARGIN - level.log


def gathered(values: Floats) -> tuple[Floats, Floats]:
    """Knots and their counts. A value is shared between two knots so as to keep its mean, which loses wealth (H10)."""
    if len(values) <= _KNOTS:
        return values, np.ones(len(values))
    least, most = float(values.min()), float(values.max())
    knots, counts = np.linspace(least, most, _KNOTS + 1), shared_out(values, least, most, _KNOTS)
    return knots[counts > 0], counts[counts > 0]


def _gathered_pairs(a: Floats, b: Floats) -> tuple[Floats, Floats, Floats]:
    """The same for a / b and for b, each on its own, which keeps the means of a and b."""
    ratios, row, right = _spanned(np.divide(a, b, out=np.zeros(len(a)), where=b > 0), _KNOTS // 2)
    sizes, column, up = _spanned(b, _SIZE_KNOTS)
    place, cells = row * len(sizes) + column, len(ratios) * len(sizes)
    counts = sum(
        np.roll(np.bincount(place, across * along, cells).astype(float), shift + step)
        for shift, across in ((0, 1 - right), (len(sizes), right))
        for step, along in ((0, 1 - up), (1, up))
    )
    assert isinstance(counts, np.ndarray)
    held = counts > 0
    return np.outer(ratios, sizes).ravel()[held], np.tile(sizes, len(ratios))[held], counts[held]


def _spanned(values: Floats, gaps: int) -> tuple[Floats, Integers, Floats]:
    least, most = float(values.min()), float(values.max())
    return np.linspace(least, most, gaps + 1), *_placed(values, least, most, gaps)


def _placed(values: Floats, least: float, most: float, gaps: int) -> tuple[Integers, Floats]:
    """Among even knots from `least` to `most`: the one at or below each value, and the value's way to the next."""
    places = values - least
    places *= gaps / max(most - least, 1e-300)
    np.clip(places, 0, gaps, out=places)
    below = places.astype(np.intp)
    places -= below
    return below, places


def shared_out(values: Floats, least: float, most: float, gaps: int, weights: Floats | None = None) -> Floats:
    """The weight at each of the even knots from `least` to `most`. Small parts stay in the processor's cache."""
    counts = np.zeros(gaps + 1)
    for start in range(0, len(values), _PART):
        below, beyond = _placed(values[start : start + _PART], least, most, gaps)
        own = None if weights is None else weights[start : start + _PART]
        moved = np.bincount(below, beyond if own is None else beyond * own, gaps + 1)
        counts += np.bincount(below, own, gaps + 1) - moved + np.roll(moved, 1)
    return counts


@cache
def _weights(likely: range, count: int) -> Floats:
    """The weights of the first `count` bets, and then of all the bolder ones together. They sum to 1."""
    steps = np.arange(_BETS + 1)
    weights = 0.5 ** np.maximum(likely[0] - steps, 0) / (1 + np.maximum(steps - likely[-1], 0) / 2.5) ** 2
    shares: Floats = np.append(weights[:count], weights[count:].sum()) / weights.sum()
    return shares
