"""How wide the intervals are after so many bits. These are forecasts, and no claim rests on them."""

import math
from fractions import Fraction

from peekless._holdout.bounds.menu import Reading, SizedMenu, size_of
from peekless._holdout.mechanisms.account import Account
from peekless._holdout.mechanisms.scoring import Scoring
from peekless._holdout.models.pricing import Price

_MOST_BITS = 2.0**20
# A test that must allow for any variance proves about as much as an exact one on this share of the rows.
_EFFICIENCY = 0.9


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
