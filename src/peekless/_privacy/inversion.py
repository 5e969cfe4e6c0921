"""Exact draws from a law on 0, 1, 2, … whose probabilities can be computed to any precision."""

import decimal
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from decimal import Decimal

from peekless._privacy.noise import RandomSource

_DIGITS_AT_A_TIME = 20
# Far more than rounding can use up in any sum short enough to finish.
_GUARD_DIGITS = 40


def precision(digits: int) -> AbstractContextManager[decimal.Context]:
    """Decimal arithmetic of this many digits, in which nothing underflows."""
    return decimal.localcontext(decimal.Context(digits, Emin=decimal.MIN_EMIN, Emax=decimal.MAX_EMAX))


def draw_by_inversion(masses: Callable[[], Iterator[Decimal]], cap: int | None, source: RandomSource) -> int:
    """The least k with U < Pr[K ≤ k], or `cap` if that is less, for a uniform real U.

    `masses` yields Pr[K = 0], Pr[K = 1], … at the current decimal precision. U's digits are drawn as they
    are needed: while it is too near a sum to tell, it gets more digits and the sums are done again.
    """
    digits = uniform = 0
    while True:
        digits += _DIGITS_AT_A_TIME
        uniform = uniform * 10**_DIGITS_AT_A_TIME + source.uniform(10**_DIGITS_AT_A_TIME)
        with precision(digits + _GUARD_DIGITS):
            below, above = Decimal(uniform - 1).scaleb(-digits), Decimal(uniform + 2).scaleb(-digits)
            total = Decimal(0)
            for runs, mass in enumerate(masses()):
                total += mass
                if total > above or runs == cap:
                    return runs
                if total >= below:
                    break
