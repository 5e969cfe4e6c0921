"""The secret step of an answer: tests of the true utility, and the choice of a reading that they certify."""

from bisect import bisect_left
from collections.abc import Callable
from dataclasses import replace
from fractions import Fraction
from functools import cache

from peekless._holdout.bounds.evidence import Level, Test
from peekless._holdout.bounds.menu import Menu, Reading, SizedMenu
from peekless._holdout.bounds.scale import Scale
from peekless._holdout.models.pricing import Price

# The last size is given again unless a far narrower one is certified too, since a repeat is cheap. The share of the
# width that is worth a change is the first of these plus the second over the level's depth, as bits weigh ever less.
_LEAST_GAIN, _GAIN_FOR_BITS = 0.08, 1.5
# A smaller size is likelier to serve again, so it is preferred where it is at most this much wider.
_NEARLY = 1.03
# Bets are tuned to a claim whose share of the level has about this log.
_USUAL_LOG_SHARE = -2.0


def certified(
    menu: Menu,
    utility: Fraction,
    test: Callable[[], Test],
    price: Callable[[Menu, Reading], Price],
    last: int | None,
) -> Reading:
    """The utility's cell, with a large size whose two claims pass the test at their own shares of the level (H3).

    `price` is the model's price of a reading, and `last` the size that it saw last. Any rule for the size is valid.
    """
    if not isinstance(menu, SizedMenu):
        return Reading(menu.grid.cell(utility))
    # The claims' shares do not depend on a window's count, which is slow.
    quick, own = replace(menu, has_windows=False), test()

    def level(bits: float) -> Level:
        return Level(quick.log_level_at(bits), quick.log_level + _USUAL_LOG_SHARE)

    def reading(size: int) -> Reading:
        return Reading(quick.at(size).grid.cell(utility), size)

    @cache
    def passes(size: int) -> bool:
        if not 0 < size < quick.sizes:
            return size == 0
        (low, high), shares = quick.at(size).shares(reading(size)), price(quick, reading(size))
        return own.exceeds(low, level(shares.lower)) and own.stays_under(high, level(shares.upper))

    def width(size: int) -> float:
        low, high = quick.at(size).shares(reading(size))
        return high - low

    def first_within(limit: float) -> int:
        return bisect_left(range(menu.sizes), True, key=lambda size: width(size) <= limit)

    worth = 1 + _LEAST_GAIN + _GAIN_FOR_BITS / (1 - menu.log_level)
    if last is not None and passes(last) and not passes(first_within(width(last) / worth)):
        return reading(last)
    passed = bisect_left(range(menu.sizes), True, key=lambda size: not passes(size)) - 1
    best = next(size for size in (passed + 3, passed + 2, passed, 0) if passes(size))
    nearly = first_within(_NEARLY * width(best))
    return reading(nearly if passes(nearly) else best)


def proves_at_least(test: Test, scale: Scale, utility: Fraction, log_level: float) -> bool:
    """A test at one level. If the truth is under `utility`, it passes with at most that probability."""
    return test.exceeds(float(scale.share(utility)), Level.alone(log_level))


def proves_at_most(test: Test, scale: Scale, utility: Fraction, log_level: float) -> bool:
    return test.mirror.exceeds(float(1 - scale.share(utility)), Level.alone(log_level))
