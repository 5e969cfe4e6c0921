"""Checks what a run spent on `private_score` against what was declared for it."""

from collections.abc import Sequence
from fractions import Fraction

import numpy as np

from peekless._privacy.accountant.gaussian import least_shift
from peekless._privacy.accountant.profile import ROUNDING
from peekless._privacy.accountant.renyi import curve_of
from peekless._privacy.accountant.total import price
from peekless._privacy.guarantees import (
    ApproxDp,
    ApproxGaussian,
    Composed,
    Gaussian,
    Guarantee,
    Laplace,
    PureDp,
    Renyi,
    Zcdp,
)
from peekless._shared.checks import as_written

# `private_score` adds this many times the noise that it is asked for. So k shares of a guarantee still fit it
# when each was rounded to a float.
SPARE = 1 + Fraction(1, 2**45)


def covers(declared: Guarantee, ran: Sequence[Guarantee]) -> bool:
    """Are the scores in `ran`, composed, at least as private as `declared`? False if that cannot be shown."""
    if not ran:
        return True
    match declared:
        case Gaussian():
            precisions = [_precision(each) for each in ran if isinstance(each, Gaussian)]
            return len(precisions) == len(ran) and sum(precisions) <= _precision(declared) * SPARE
        case PureDp(epsilon) | ApproxDp(epsilon):
            epsilons = [as_written(each.epsilon) for each in ran if isinstance(each, PureDp)]
            if len(epsilons) == len(ran):
                return sum(epsilons) <= as_written(epsilon) * SPARE
            return isinstance(declared, ApproxDp) and price(ran, declared.delta).epsilon <= epsilon
        case Laplace(noise):  # The only pure spending that can be seen is a score's Laplace noise.
            return covers(PureDp(1 / noise), ran)
        case ApproxGaussian(noise, delta):
            return least_shift(ran, delta) <= 1 / noise
        case Zcdp(rho):
            return sum(map(_rho, ran)) <= rho * SPARE
        case Renyi(orders, bounds):
            curve = sum(curve_of(each, np.array(orders)) for each in ran)
            return bool(np.all(curve <= np.array(bounds) * (1 + ROUNDING)))
        case Composed():
            return _shared_out(declared, ran)
    return False


def _shared_out(declared: Composed, ran: Sequence[Guarantee]) -> bool:
    """Put each spending, dearest first, in the smallest part that still has room for it."""
    parts = [
        (leaf, list[Guarantee]()) for leaf, count in declared._leaves() for _ in range(min(count, len(ran)))
    ]
    parts.sort(key=lambda part: _rho(part[0]))
    for each in sorted(ran, key=_rho, reverse=True):
        room = next((held for leaf, held in parts if covers(leaf, [*held, each])), None)
        if room is None:
            return False
        room.append(each)
    return True


def _precision(gaussian: Gaussian) -> Fraction:
    return as_written(gaussian.noise_multiplier) ** -2


def _rho(guarantee: Guarantee) -> float:
    """A ρ for which the guarantee implies zCDP."""
    match guarantee:
        case Zcdp(rho):
            return rho
        case PureDp(epsilon):
            return epsilon * epsilon / 2
        case Gaussian(noise):
            return 0.5 / noise / noise
    return np.inf
