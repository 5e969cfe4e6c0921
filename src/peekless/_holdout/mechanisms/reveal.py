"""The reveal: exact scores on the reserve, with ordinary intervals that hold together, at a δ of their own (H23)."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import Any, ClassVar

from peekless._holdout.bounds.evidence import Level
from peekless._holdout.mechanisms.question import Reply
from peekless._holdout.mechanisms.scoring import Scoring
from peekless._holdout.metrics.base import Measurement
from peekless._shared.checks import as_written
from peekless._shared.display import Displayed

# A harness may fail and be run again, and a failure can depend on the reserve. Each try gets this share of the
# failure probability that is left.
_SHARE_OF_A_TRY = Fraction(9, 10)
# Each corrected label after the reveal scores the finalists again. All those rescorings together take this much
# more of the failure probability.
_SHARE_OF_RESCORINGS = Fraction(1, 10)
# Where a run's repeats choose between two tests, the one for repeats has this share of the level.
_SHARE_OF_REPEATS = 1 / 8


@dataclass(frozen=True)
class Finalist:
    """An entry: the event that submitted it, and its place in that event's batch."""

    team: str
    name: str | None
    number: int
    position: int


@dataclass(frozen=True, repr=False)
class Standing(Displayed):
    """One finalist's result on the reserve.

    Attributes:
        rank: Its place, from 1. Equal scores share a rank. Where there are teams it is its team's place, and None
            for the host.
        team: The team that submitted it. Empty for the vault's owner.
        name: The entry's name, if it was given one.
        number: The event in `history` that submitted it.
        score: Its exact score on the reserve.
        low: The least that its true score can be. None for a metric with no interval.
        high: The most that its true score can be. None for a metric with no interval.
    """

    rank: int | None
    team: str
    name: str | None
    number: int
    score: float
    low: float | None
    high: float | None


@dataclass(frozen=True, repr=False)
class Reveal(Reply):
    """The final standings on the reserve.

    Attributes:
        standings: Every finalist that has a score, the best first.
        name: The winner's name, if it was given one.
        score: The winner's exact score on the reserve.
        low: The least that the winner's true score can be. None for a metric with no interval.
        high: The most that the winner's true score can be. None for a metric with no interval.
        reserve_rows: How many rows, or groups, the reserve has.
        confidence: The chance that all the finalists' intervals hold together. That is apart from the confidence of
            the answers before it.
        replayed: False, since a reveal takes no key. Every later call gives these same standings.
        advice: Empty, since the holdout is closed.
    """

    standings: Sequence[Standing]
    name: str | None
    score: float
    low: float | None
    high: float | None
    reserve_rows: int
    confidence: float


@dataclass(frozen=True)
class Closing:
    """Closes the holdout and fixes the finalists. `tries` counts earlier runs of a harness that failed."""

    TAG: ClassVar = "close/1"

    finalists: Sequence[Finalist]
    by_harness: bool = False
    tries: int = 0

    def without(self, places: Sequence[int]) -> list[Finalist]:
        return [entry for place, entry in enumerate(self.finalists) if place not in places]

    def outcome(
        self,
        scoring: Scoring,
        measurements: Iterable[Measurement],
        rescorings: int = 0,
        failed: Sequence[int] = (),
    ) -> dict[str, Any]:
        """All that a reveal takes from the reserve: each exact utility, and the two bounds that its test gives.

        `rescorings` counts the corrected labels since the reveal. Finalists at the `failed` places have no score. They
        keep their share of the level, because which of them fail may depend on the reserve.
        """
        failure, scale = 1 - as_written(scoring.settings.confidence), scoring.scale
        if self.by_harness or self.tries:
            failure *= _SHARE_OF_A_TRY * (1 - _SHARE_OF_A_TRY) ** self.tries
        if rescorings:
            failure *= _SHARE_OF_RESCORINGS / (rescorings * (rescorings + 1))
        log_level = math.log(failure.numerator) - math.log(failure.denominator * 2 * len(self.finalists))
        has_two_tests = (
            (self.by_harness or self.tries) and scoring.settings.layout.scores and scoring.is_public
        )
        has_test = scoring.metric.has_test(scoring.settings.reserve_rows, False)
        merits, ends = [], []
        for it in measurements:
            share = (_SHARE_OF_REPEATS if it.repeated else 1 - _SHARE_OF_REPEATS) if has_two_tests else 1
            level = Level.alone(log_level + math.log(share))
            merits.append(str(it.utility))
            ends.append(
                [scale.at_least(it.test.floor(level)), scale.at_most(it.test.roof(level))]
                if has_test
                else [None, None]
            )
        return {"merits": merits, "ends": ends} | ({"failed": list(failed)} if failed else {})

    def standings(self, scoring: Scoring, outcome: dict[str, Any]) -> Reveal:
        utilities = [Fraction(it) for it in outcome["merits"]]
        ends = [scoring.scale.ordered(*pair) for pair in outcome["ends"]]
        ranked = sorted(
            zip(utilities, ends, self.without(outcome.get("failed", ())), strict=True),
            key=lambda it: (-it[0], it[2].number, it[2].position),
        )
        rank_of: dict[Fraction, int] = {}
        standings = []
        for place, (utility, (low, high), entry) in enumerate(ranked, 1):
            rank, score = rank_of.setdefault(utility, place), scoring.scale.score(utility)
            standings.append(Standing(rank, entry.team, entry.name, entry.number, score, low, high))
        first, settings = standings[0], scoring.settings
        return Reveal(
            standings,
            first.name,
            first.score,
            first.low,
            first.high,
            settings.reserve_rows,
            settings.confidence,
        )
