"""How wide the intervals are after so many bits. These are forecasts, and no claim rests on them."""

import math
from fractions import Fraction

import numpy as np

from peekless._holdout.bounds.betting import DIFFERENCES, Bets
from peekless._holdout.bounds.evidence import Level
from peekless._holdout.bounds.menu import Reading, SizedMenu, size_of
from peekless._holdout.bounds.scale import default_step
from peekless._holdout.mechanisms.account import Account
from peekless._holdout.mechanisms.scoring import Scoring
from peekless._holdout.models.pricing import Price
from peekless._holdout.record.settings import Settings
from peekless._tables.layout import Layout

_MOST_BITS = 2.0**20
# About the bits of a claim's own share of the level.
_BITS_OF_A_CLAIM = 2
# About what the menu's sizes and cells add to the width of a test's own interval.
_COST_OF_THE_MENU = 1.1
# A test that must allow for any variance proves about as much as an exact one on this share of the rows.
_EFFICIENCY = 0.9


def estimate_half_width(rows: int, bits: float, score: float = 0.5, confidence: float = 0.95) -> float:
    """That of an estimate of an accuracy, on the default grid, after so many bits."""
    scoring = Scoring(Settings("accuracy", Layout("class"), default_step(1, rows), confidence, rows))
    cell = scoring.grid.cell(Fraction(score))
    return half_width(scoring, Price.even(bits + _BITS_OF_A_CLAIM), cell, cell)


def comparison_half_width(rows: int, bits: float, disagreement: float, confidence: float = 0.95) -> float:
    """That of a comparison of two level models, of which just one is right on the share `disagreement` of the rows."""
    counts = rows * np.array([disagreement / 2, 1 - disagreement, disagreement / 2])
    test = Bets(np.array([0, 0.5, 1]), np.ones(3), counts, rows, DIFFERENCES)
    level = Level.alone(math.log(1 - confidence) - (bits + _BITS_OF_A_CLAIM) * math.log(2))
    return min(1.0, _COST_OF_THE_MENU * (1 - 2 * test.floor(level)))


def half_width(scoring: Scoring, price: Price, first: int, last: int) -> float:
    """By the public bound, no cell from `first` to `last` has a greater half-width, at these counts of bits."""
    worst = scoring.bounds.at_least(scoring.grid.floor(first), scoring.log_level(price.lower))
    best = scoring.bounds.at_most(scoring.grid.floor(last + 1), scoring.log_level(price.upper), strictly=True)
    assert worst is not None and best is not None
    return (best - worst) / 2


def middle_half_width(scoring: Scoring, bits: float) -> float:
    """The public bound's half-width in the middle of the metric's range, where it is about the widest."""
    middle = scoring.grid.cell(sum(scoring.scale.utilities, Fraction(0)) / 2)
    return half_width(scoring, Price.even(bits), middle, middle)


def bits_after_estimate(account: Account) -> float:
    """The greatest count of bits at which the next estimate could make a claim, by the vault's own model."""
    return account.bits + account.model.dearest_claim()


def next_half_width(scoring: Scoring, account: Account) -> float | None:
    """About the most that the next estimate's would be. With a size on the menu, for a model like the last."""
    menu, model = scoring.menu(account.bits), account.model
    if not isinstance(menu, SizedMenu):
        return middle_half_width(scoring, bits_after_estimate(account)) if scoring.has_interval else None
    utility = model.recent[0] if model.recent else scoring.scale.utility_of_share(0.5)
    size = model.last_size or size_of(_EFFICIENCY * scoring.settings.rows)
    worst, best = menu.claims(Reading(menu.grid.cell(Fraction(utility)), size))
    return (best - worst) / 2


def is_retired(scoring: Scoring, account: Account) -> bool:
    """Without a public bound to go by, the next half-width is forecast from the last answer, once there is one."""
    settings = scoring.settings
    if settings.retire_bits is not None:
        return bits_after_estimate(account) > settings.retire_bits
    if settings.retire_at is None or account.model.last_size is None:
        return False
    return (next_half_width(scoring, account) or 0) > settings.retire_at


def bits_within(scoring: Scoring, limit: float) -> float:
    """A count of bits, near the largest, at which no cell's half-width passes `limit`; or else 0."""
    safe, unsafe = 0.0, _MOST_BITS
    while unsafe - safe > max(0.05, safe / 1000):
        bits = math.sqrt(max(safe, 1e-4) * unsafe)
        if _all_within(scoring, bits, limit, scoring.grid.first, scoring.grid.last):
            safe = bits
        else:
            unsafe = bits
    return safe


def _all_within(scoring: Scoring, bits: float, limit: float, first: int, last: int) -> bool:
    if half_width(scoring, Price.even(bits), first, last) <= limit:
        return True
    # Finer blocks would gain 1% at most.
    if scoring.grid.floor(last) - scoring.grid.floor(first) <= limit / 50:
        return False
    middle = (first + last) // 2
    return _all_within(scoring, bits, limit, first, middle) and _all_within(
        scoring, bits, limit, middle + 1, last
    )
