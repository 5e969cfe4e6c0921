"""What a sample proves of a truth in [0, 1]. Labels such as H2 name the lemmas of docs/proofs/holdout.md."""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from typing import NamedTuple

from peekless._holdout.bounds.tails import Tail

_HALVINGS = 30


class Level(NamedTuple):
    """The log of a test's chance to err, and the log level that its bets are tuned to.

    Tests are one test only if they share a `tuning`, so that must not depend on the answer.
    """

    log: float
    tuning: float

    @classmethod
    def alone(cls, log: float) -> "Level":
        """For a test that is made at this one level."""
        return cls(log, log)

    def part(self, share: float) -> "Level":
        """At most this share of the level. It is coarse, so that nearby levels reuse one bound."""
        return Level(math.floor(4 * (self.log + math.log(share))) / 4, self.tuning)


class Test(ABC):
    """Secret: a one-sided test, at every bar and level at once (H2). A subclass defines `exceeds` or `_floor`.

    For any truth, level and tuning, the chance that it passes some bar at or above the truth, at that level or a
    lower one, is at most the level. A bar of 0 or less always passes.
    """

    __test__ = False

    @property
    @abstractmethod
    def mirror(self) -> "Test":
        """The test of one less the truth."""

    def exceeds(self, bar: float, level: Level) -> bool:
        return bar <= 0 or self.floor(level) > bar

    def stays_under(self, bar: float, level: Level) -> bool:
        return self.mirror.exceeds(1 - bar, level)

    def floor(self, level: Level) -> float:
        """A lower bound on the truth."""
        if level not in self._floors:
            self._floors[level] = self._floor(level)
        return self._floors[level]

    def roof(self, level: Level) -> float:
        return 1 - self.mirror.floor(level)

    def _floor(self, level: Level) -> float:
        return self._between(0.0, 1.0, level, _HALVINGS)

    def _between(self, passed: float, failed: float, level: Level, halvings: int) -> float:
        for _ in range(halvings):
            middle = (passed + failed) / 2
            passed, failed = (middle, failed) if self.exceeds(middle, level) else (passed, middle)
        return passed

    @cached_property
    def _floors(self) -> dict[Level, float]:
        return {}


class NoEvidence(Test):
    @property
    def mirror(self) -> Test:
        return self

    def _floor(self, level: Level) -> float:
        return 0.0


@dataclass(frozen=True, repr=False, eq=False)
class TailTest(Test):
    """A public bound, at the sample's exact `share` (H8)."""

    tail: Tail
    share: Fraction

    @cached_property
    def mirror(self) -> Test:
        return TailTest(self.tail, 1 - self.share)

    def _floor(self, level: Level) -> float:
        return self.tail.low(self.share, level.log)


@dataclass(frozen=True, repr=False, eq=False)
class Either(Test):
    """Two tests of one truth, each at half the level (H12)."""

    first: Test
    second: Test

    @cached_property
    def mirror(self) -> Test:
        return Either(self.first.mirror, self.second.mirror)

    def exceeds(self, bar: float, level: Level) -> bool:
        return self.first.exceeds(bar, _half(level)) or self.second.exceeds(bar, _half(level))

    def _floor(self, level: Level) -> float:
        return max(self.first.floor(_half(level)), self.second.floor(_half(level)))


@dataclass(frozen=True, repr=False, eq=False)
class Unpaired(Test):
    """Of (1 + one truth − another) / 2, from a bound on each (H12)."""

    ours: Test
    theirs: Test

    @cached_property
    def mirror(self) -> Test:
        return Unpaired(self.theirs, self.ours)

    def _floor(self, level: Level) -> float:
        return (1 + self.ours.floor(level.part(1 / 2)) - self.theirs.roof(level.part(1 / 2))) / 2


def _half(level: Level) -> Level:
    return Level(level.log - math.log(2), level.tuning)
