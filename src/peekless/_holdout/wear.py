"""How wide the intervals are after so many bits."""

import math
from fractions import Fraction

from peekless._holdout.account import Account
from peekless._holdout.settings import Rules

_MOST_BITS = 2.0**20


def half_width(rules: Rules, bits: float, first: int, last: int) -> float:
    """No cell from `first` to `last` has a greater half-width than this. Both bounds rise with the cell."""
    log_level = rules.log_level(bits)
    worst = rules.bounds.at_least(rules.grid.floor(first), log_level)
    best = rules.bounds.at_most(rules.grid.floor(last + 1), log_level, strictly=True)
    assert worst is not None and best is not None
    return (best - worst) / 2


def middle_half_width(rules: Rules, bits: float) -> float:
    """The half-width in the middle of the metric's range, where it is about the widest."""
    middle = rules.grid.cell(sum(rules.scale.merits, Fraction(0)) / 2)
    return half_width(rules, bits, middle, middle)


def bits_after_estimate(rules: Rules, account: Account) -> float:
    """The most that the count could be after one more estimate."""
    return account.bits + account.model.dearest_cell(rules.grid)


def is_retired(rules: Rules, account: Account) -> bool:
    limit = rules.settings.retire_bits
    return limit is not None and bits_after_estimate(rules, account) > limit


def bits_within(rules: Rules, limit: float) -> float:
    """A count of bits, near the largest, at which no cell's half-width passes `limit`; or else 0."""
    safe, unsafe = 0.0, _MOST_BITS
    while unsafe - safe > max(0.05, safe / 1000):
        bits = math.sqrt(max(safe, 1e-4) * unsafe)
        if _all_within(rules, bits, limit, rules.grid.first, rules.grid.last):
            safe = bits
        else:
            unsafe = bits
    return safe


def _all_within(rules: Rules, bits: float, limit: float, first: int, last: int) -> bool:
    if half_width(rules, bits, first, last) <= limit:
        return True
    if (last - first) * rules.settings.step <= limit / 50:  # Finer blocks would gain 1% at most.
        return False
    middle = (first + last) // 2
    return _all_within(rules, bits, limit, first, middle) and _all_within(
        rules, bits, limit, middle + 1, last
    )
