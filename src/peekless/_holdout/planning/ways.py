"""Forecasts how wide each way of using a test set leaves the winner's interval, and recommends one.

The forecasts are for 0/1 scores. They set no guarantee: a holdout's intervals follow from its real answers.
"""

import math
from bisect import bisect_left
from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal, TypeAlias

from peekless._errors import InputError
from peekless._holdout.bounds.scale import Bounds, default_step
from peekless._holdout.bounds.tails import Binomial
from peekless._holdout.mechanisms.scoring import Scoring
from peekless._holdout.mechanisms.textbook import ladder_accuracy
from peekless._holdout.metrics.base import ZERO_TO_ONE
from peekless._holdout.models.pricing import Price
from peekless._holdout.planning.forecast import Search, after, batch_price, ladder_prices
from peekless._holdout.planning.gate_power import Release, chance_to_pass
from peekless._holdout.planning.upkeep import SCATTER, Upkeep, Years
from peekless._holdout.planning.widths import half_width
from peekless._holdout.record.settings import Settings
from peekless._shared.checks import as_written, count, number
from peekless._tables.layout import Layout

MOST_ROWS = 10**8
RESERVE_SHARE = 0.5
_MOST_IMPROVEMENTS = 500
# Every size with two significant digits.
_SIZES = [digits * 10**power for power in range(7) for digits in range(10, 100)] + [MOST_ROWS]

WayName: TypeAlias = Literal["ladder", "ladder_with_guesses", "batch", "reserve", "splitting", "textbook"]


@dataclass(frozen=True)
class Options:
    """The options of `peekless plan`, unchecked. `submissions` is each team's."""

    rows: int
    submissions: int
    teams: int | None = None
    improvements: int | None = None
    score: float = 0.8
    step: float | None = None
    confidence: float = 0.95
    half_width: float = 0.05
    disagreement: float = 0.05
    within: float = 0.01
    ahead: float = 0.0
    bits_spent: float = 0.0
    power: float = 0.9
    estimates_a_month: int = 4
    months: int = 36
    new_rows: int | None = None


@dataclass(frozen=True)
class Way:
    """A half-width is None where the rows are too few. With teams, `half_width` and `bits` are joint."""

    name: WayName
    half_width: float | None
    per_team_half_width: float | None = None
    bits: float | None = None


@dataclass(frozen=True)
class GateNeeds:
    """`rows_needed` give a pass the chance `power`; None if no number does. `chance` is at the rows there are."""

    release: Release
    power: float
    rows_needed: int | None
    chance: float


@dataclass(frozen=True)
class Plan:
    """`rows_for_ladder` and `rows_for_reserve` would reach `wanted_half_width`; None if no number does."""

    rows: int
    submissions: int
    teams: int | None
    improvements: int
    score: float
    step: float
    confidence: float
    wanted_half_width: float
    ways: list[Way]
    recommended: WayName
    rows_for_ladder: int | None
    rows_for_reserve: int | None
    gate: GateNeeds
    upkeep: Upkeep

    def way(self, name: WayName) -> Way:
        return next(way for way in self.ways if way.name == name)


def make_plan(options: Options) -> Plan:
    rows = count("--rows", options.rows, at_least=10, at_most=MOST_ROWS)
    teams = None if options.teams is None else count("--teams", options.teams, at_most=10**6)
    confidence = number("--confidence", options.confidence, at_least=0.5, at_most=0.999999)
    wanted = number("--half-width", options.half_width, above=0, below=0.5)
    step = None if options.step is None else number("--step", options.step, at_least=1e-6, at_most=0.5)
    scoring = _scoring(rows, step, confidence)
    search = _checked_search(options, scoring)
    gate = _gate_needs(options, search.disagreement, rows, confidence)
    plain, guided = ladder_prices(scoring, search)
    ways = _ways(scoring, search, teams, plain, guided)

    def ladder_suffices(size: int) -> bool:
        return _guarded(_scoring(size, step, confidence), search, _joint(plain, teams)) <= wanted

    def reserve_suffices(size: int) -> bool:
        return (_ordinary(round(size * RESERVE_SHARE), search, confidence, teams or 1) or 1) <= wanted

    return Plan(
        rows=rows,
        submissions=search.submissions,
        teams=teams,
        improvements=search.improvements,
        score=search.score,
        step=scoring.settings.step,
        confidence=confidence,
        wanted_half_width=wanted,
        ways=ways,
        recommended=_recommended(ways, wanted, teams),
        rows_for_ladder=_fewest_rows(ladder_suffices),
        rows_for_reserve=_fewest_rows(reserve_suffices),
        gate=gate,
        upkeep=_upkeep(options, scoring, search.score, wanted),
    )


def _ways(scoring: Scoring, search: Search, teams: int | None, plain: Price, guided: Price) -> list[Way]:
    rows, confidence, askers = scoring.settings.rows, scoring.settings.confidence, teams or 1
    entries = search.submissions * askers

    # Dividing the failure probability among the teams is the same as adding these bits.
    division = math.log2(askers)

    def counting(name: WayName, joint: Price, apart: Price) -> Way:
        per_team = _guarded(scoring, search, apart) if teams else None
        return Way(name, _guarded(scoring, search, joint), per_team, joint.follows)

    textbook = ladder_accuracy(rows, search.submissions, 1 - (1 - confidence) / askers)
    return [
        counting("ladder", _joint(plain, teams), after(division, plain)),
        counting("ladder_with_guesses", _joint(guided, teams), after(division, guided)),
        counting("batch", batch_price(scoring, search, teams=askers), batch_price(scoring, search, division)),
        Way("reserve", _ordinary(round(rows * RESERVE_SHARE), search, confidence, askers)),
        Way("splitting", _ordinary(rows // entries, search, confidence, entries)),
        # The textbook bound is for one Ladder, so it says nothing of teams that share results.
        Way("textbook", textbook if askers == 1 else None, textbook if teams else None),
    ]


def _joint(price: Price, teams: int | None) -> Price:
    """The last team's search, after all the others'."""
    return after(price.follows * ((teams or 1) - 1), price)


def _recommended(ways: list[Way], wanted: float, teams: int | None) -> WayName:
    """The Ladder if it is narrow enough, since it keeps the holdout open. Or else the narrowest way."""
    if (teams or 1) > 1:
        return "reserve"
    widths: dict[WayName, float] = {
        way.name: way.half_width or math.inf for way in ways if way.name != "textbook"
    }
    climbing: list[WayName] = ["ladder", "ladder_with_guesses"]
    return next((name for name in climbing if widths[name] <= wanted), min(widths, key=widths.__getitem__))


def _scoring(rows: int, step: float | None, confidence: float) -> Scoring:
    return Scoring(Settings("accuracy", Layout("class"), step or default_step(1, rows), confidence, rows))


def _guarded(scoring: Scoring, search: Search, price: Price) -> float:
    cell = scoring.grid.cell(as_written(search.score))
    return half_width(scoring, price, cell, cell)


def _ordinary(rows: int, search: Search, confidence: float, together: int) -> float | None:
    """The half-width from one exact score on fresh rows, when so many intervals must hold together."""
    if not rows:
        return None
    bounds, log_level = Bounds(ZERO_TO_ONE, Binomial(rows)), math.log((1 - confidence) / 2 / together)
    score = round(as_written(search.score) * rows) / as_written(rows)
    low, high = bounds.at_least(score, log_level), bounds.at_most(score, log_level)
    assert low is not None and high is not None
    return (high - low) / 2


def _fewest_rows(suffices: Callable[[int], bool]) -> int | None:
    place = bisect_left(_SIZES, True, key=suffices)
    return _SIZES[place] if place < len(_SIZES) else None


def _checked_search(options: Options, scoring: Scoring) -> Search:
    submissions = count("--submissions", options.submissions, at_most=10**9)
    score = number("--score", options.score, above=0, below=1)
    room = scoring.grid.cell(as_written(score))
    # Of k scores in random order, about ln k set a record. Take it that half of those reach a new cell.
    improvements = math.ceil(math.log(submissions) / 2)
    if options.improvements is not None:
        improvements = count("--improvements", options.improvements, at_least=0, at_most=_MOST_IMPROVEMENTS)
    if improvements >= submissions:
        raise InputError(
            f"--improvements counts new leaders after the first, so it must be below --submissions ({submissions:,})."
        )
    disagreement = number("--disagreement", options.disagreement, at_least=0, at_most=1)
    # Improvements smaller than a step share a cell, and the Ladder shows only one of them.
    return Search(submissions, min(improvements, room), score, disagreement)


def _gate_needs(options: Options, disagreement: float, rows: int, confidence: float) -> GateNeeds:
    within = number("--within", options.within, at_least=0, at_most=0.5)
    ahead = number("--ahead", options.ahead, at_least=-0.5, at_most=0.5)
    if abs(ahead) > disagreement:
        raise InputError(
            f"Models that differ on a share {disagreement:g} of the rows cannot be {abs(ahead):g} apart. "
            "Raise --disagreement, or bring --ahead nearer to 0."
        )
    spent = number("--bits-spent", options.bits_spent, at_least=0, at_most=10**6)
    power = number("--power", options.power, at_least=0.5, at_most=0.999)
    release = Release(within, ahead, disagreement, spent)
    needed = _fewest_rows(lambda size: chance_to_pass(release, size, confidence) >= power)
    return GateNeeds(release, power, needed, min(1.0, chance_to_pass(release, rows, confidence)))


def _upkeep(options: Options, scoring: Scoring, score: float, wanted: float) -> Upkeep:
    estimates = count("--estimates-a-month", options.estimates_a_month, at_most=10**4)
    months = count("--months", options.months, at_most=1200)
    scatter = SCATTER * scoring.settings.step
    years = Years(scoring, score, scatter, estimates)

    def suffices(rows: int) -> bool:
        # The tail bounds are not made for more rows than this.
        return rows * months > MOST_ROWS or years.widest(months, rows) <= wanted

    rows = 0 if suffices(0) else _fewest_rows(suffices)
    needed = None if rows is None or rows * months > MOST_ROWS else rows
    new_rows = math.ceil(scoring.settings.rows / 24) if options.new_rows is None else options.new_rows
    new_rows = count("--new-rows", new_rows, at_most=MOST_ROWS // 12)
    pooled = years.half_width(months, min(new_rows, MOST_ROWS // months))
    edition = Years(
        _scoring(12 * new_rows, options.step, scoring.settings.confidence), score, scatter, estimates
    )
    renewed = (edition.half_width(month, 0) for month in (0, 12))
    return Upkeep(estimates, months, years.half_width(months, 0), needed, new_rows, pooled, *renewed)
