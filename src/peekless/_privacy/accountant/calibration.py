"""Finds the setting at which a search just fits a budget."""

import itertools
import math
from collections.abc import Callable
from typing import TypeVar

from peekless._errors import InputError

Run = TypeVar("Run")

# Settings have four digits, so that a printed one is the one that was priced. They are numbered in order.
_PER_DECADE = 9000
_DECADES = 9
_SECANT_STEPS = 12


def nearest_that_fits(
    run_of: Callable[[float], Run],
    cost: Callable[[Run], float],
    budget: float,
    guess: float,
    *,
    cost_rises: bool = False,
) -> Run:
    """A run whose cost was seen to be within `budget`, and whose neighbour with less noise is not."""
    sign = -1 if cost_rises else 1  # places rise with the noise
    end = _DECADES * _PER_DECADE
    too_dear, fits = -end, end
    seen: list[tuple[float, float]] = []
    aim: float | None = sign * math.log(guess)
    for step in itertools.count():
        if fits - too_dear == 1:
            break
        place = (too_dear + fits) // 2 if aim is None or step > _SECANT_STEPS else sign * _place(sign * aim)
        place = min(max(place, too_dear + 1), fits - 1)
        setting = _setting(sign * place)
        spent = cost(run_of(setting))
        too_dear, fits = (too_dear, place) if spent <= budget else (place, fits)
        seen.append((sign * math.log(setting), math.log(spent) - math.log(budget) if spent else -math.inf))
        aim = _secant(seen)
    if fits == end:
        raise InputError(f"No amount of noise was found to fit epsilon = {budget:g}. Raise epsilon or delta.")
    return run_of(_setting(sign * fits))


def _secant(seen: list[tuple[float, float]]) -> float | None:
    """Where the last two (log noise, log overspend) points put the root, within a factor of about 20."""
    noise, excess = seen[-1]
    slope = (excess - seen[-2][1]) / (noise - seen[-2][0]) if len(seen) > 1 else -1.5
    if not (math.isfinite(excess) and -math.inf < slope < 0):
        return None
    return noise + min(max(-excess / slope, -3), 3)


def _setting(place: int) -> float:
    decade, digits = divmod(place, _PER_DECADE)
    return float(f"{1000 + digits}e{decade - 3}")


def _place(log_setting: float) -> int:
    decade, rest = divmod(min(max(log_setting / math.log(10), -_DECADES), _DECADES), 1)
    return int(decade) * _PER_DECADE + round(1000 * math.pow(10, rest)) - 1000
