"""The bits that a search will release, found by showing a made-up one to the real model.

A forecast is a `Price`: the bits in all, and the counts of bits at which the last leader's two claims are made.
"""

import math
from dataclasses import dataclass

import numpy as np

from peekless._holdout.bounds.menu import Reading
from peekless._holdout.mechanisms.scoring import Scoring
from peekless._holdout.models.pricing import Price
from peekless._shared.checks import as_written

CELLS_PER_LEADER = 2
# The other entries fall short of the leader by this many steps on average.
_MEAN_SHORTFALL = 2
# A search is played out for this many submissions, or eight for each leader. Past that, bits grow with the log.
_PLAYED_OUT = 1000
# So many teams' batches are played out. Each further one costs what the last of them did.
_TEAMS_PLAYED_OUT = 8


@dataclass(frozen=True)
class Search:
    """After the first submission the lead changes `improvements` times, ever more rarely, and ends at `score`.

    Two models differ on the share `disagreement` of the rows.
    """

    submissions: int
    improvements: int
    score: float
    disagreement: float


def ladder_prices(scoring: Scoring, search: Search) -> tuple[Price, Price]:
    """The whole search: without guesses, and with them."""
    played = min(search.submissions, max(_PLAYED_OUT, 8 * search.improvements))
    plain, guided = (_play(scoring, search, played, guesses) for guesses in (False, True))
    if played == search.submissions:
        return plain, guided
    per_doubling = max(0.0, plain.follows - _play(scoring, search, played // 4, False).follows) / 2
    rest = per_doubling * math.log2(search.submissions / played)
    return after(rest, plain), after(rest, guided)


def batch_price(scoring: Scoring, search: Search, spent: float = 0.0, teams: int = 1) -> Price:
    """One batch from each team, after `spent` bits."""
    reading, played = Reading(scoring.grid.cell(as_written(search.score))), min(teams, _TEAMS_PLAYED_OUT)
    for _ in range(played):
        price, _ = scoring.new_account().model.ladder(
            scoring.menu(spent), None, reading, search.submissions, None
        )
        spent += price.follows
    return after(spent + (teams - played - 1) * price.follows, price)


def after(bits: float, price: Price) -> Price:
    return Price(bits + price.follows, bits + price.lower, bits + price.upper)


def _play(scoring: Scoring, search: Search, submissions: int, guesses: bool) -> Price:
    """Guesses come from as many other rows: all are off by one sampling error, and each by an error of its own."""
    grid, step = scoring.grid, scoring.settings.step
    generator = np.random.default_rng(0)
    shortfalls = generator.exponential(_MEAN_SHORTFALL * step, submissions)
    errors = generator.normal(
        scoring.sampling_error, math.sqrt(search.disagreement / scoring.settings.rows), submissions
    )
    last = grid.cell(as_written(search.score))
    first = max(grid.first, last - CELLS_PER_LEADER * search.improvements)
    cells = np.linspace(first, last, search.improvements + 1).round().astype(int).tolist()
    leaders: dict[int, int] = dict(zip(_leading_turns(submissions, search.improvements), cells, strict=True))
    total, model, best, claim = 0.0, scoring.new_account().model, None, Price.even(0)
    for turn in range(submissions):
        cell = leaders.get(turn)
        score = ((best or 0) + 0.5) * step - shortfalls[turn] if cell is None else (cell + 0.5) * step
        reading, guess = None if cell is None else Reading(cell), score + errors[turn] if guesses else None
        price, model = model.ladder(scoring.menu(total), best, reading, 1, guess)
        total += price.follows
        if cell is not None:
            best, claim = cell, price
    # The last leader may come at the very end.
    return after(total - claim.follows, claim)


def _leading_turns(submissions: int, improvements: int) -> list[int]:
    """Turn 0, and the turns of the improvements if turn t has the chance pace / (t + pace) of one."""
    paces = np.geomspace(0.01, 100 * submissions, 400)
    pace = np.interp(improvements, paces * np.log1p(submissions / paces), paces)
    shares = (np.arange(improvements) + 0.5) / max(1, improvements)
    turns = [0]
    for done, share in enumerate(shares):
        wanted = round(pace * math.expm1(share * math.log1p(submissions / pace)))
        turns.append(min(max(wanted, turns[-1] + 1), submissions - improvements + done))
    return turns
