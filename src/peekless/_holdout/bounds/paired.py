"""Tests of (1 + one truth − another) / 2, where that is no ratio of sums, but the units are still paired."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from peekless._holdout.bounds.betting import BOLDEST, DIFFERENCES, Bets, bets, gathered, log_wealths, wins
from peekless._holdout.bounds.evidence import Level, Test
from peekless._holdout.bounds.tails import SCORE_MARGIN
from peekless._tables.values import Floats

# What each of the two rough bounds on the other truth takes of the level.
_ROUGH = 1 / 16


@dataclass(frozen=True, repr=False, eq=False)
class RatioDifference(Test):
    """Two ratios whose denominators differ, such as two models' F1 (H13).

    `pairs` holds our a and b, and then theirs, for `counts` units each, or else for one.
    """

    pairs: tuple[Floats, Floats, Floats, Floats]
    counts: Floats | None
    ours: Bets
    theirs: Bets

    @cached_property
    def mirror(self) -> Test:
        return RatioDifference((*self.pairs[2:], *self.pairs[:2]), self.counts, self.theirs, self.ours)

    def exceeds(self, bar: float, level: Level) -> bool:
        if bar <= 0 or bar >= 1:
            return bar <= 0
        (a, b, their_a, their_b), lead = self.pairs, 2 * (bar + SCORE_MARGIN) - 1
        sizes, weights = bets(self.ours.units, level, DIFFERENCES, BOLDEST / 2)
        wealths = []
        for theirs in _rough_ends(self.theirs, level):
            gains = a - (theirs + lead) * b - (their_a - theirs * their_b)
            wealths.append(
                log_wealths(sizes, *(gathered(gains) if self.counts is None else (gains, self.counts)))
            )
        return wins(np.minimum(*wealths), weights, _rest(level))


@dataclass(frozen=True, repr=False, eq=False)
class RootDifference(Test):
    """Two roots of mean losses, such as RMSE (H14). `squares` tests the difference before the roots are taken."""

    squares: Test
    ours: Test
    theirs: Test

    @cached_property
    def mirror(self) -> Test:
        return RootDifference(self.squares.mirror, self.theirs, self.ours)

    def exceeds(self, bar: float, level: Level) -> bool:
        lead, roots = 2 * bar - 1, (math.sqrt(1 - end) for end in _rough_ends(self.theirs, level))
        most = max(root**2 - max(root - lead, 0) ** 2 for root in roots)
        return bar <= 0 or self.squares.exceeds((1 + most) / 2, _rest(level))


def _rough_ends(test: Test, level: Level) -> tuple[float, float]:
    return test.floor(level.part(_ROUGH)), test.roof(level.part(_ROUGH))


def _rest(level: Level) -> Level:
    return Level(level.log + math.log(1 - 2 * _ROUGH), level.tuning)
