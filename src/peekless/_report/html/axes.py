"""A chart's axes: where a value falls, and which values get a label."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Literal

Kind = Literal["count", "log", "time"]

_HOUR, _DAY = 3600, 86400
_PERIODS = (
    *(count * unit for unit in (1, 60) for count in (1, 2, 5, 10, 15, 30)),
    *(count * _HOUR for count in (1, 2, 3, 6, 12)),
    *(count * _DAY for count in (1, 2, 4, 7, 14)),
)
# As many labels as fit side by side on a phone.
_MOST_GAPS = 4
_MOST_GAPS_BETWEEN_TIMES = 3


@dataclass(frozen=True)
class Axis:
    start: float
    end: float
    ticks: list[tuple[float, str]]
    logarithmic: bool = False

    def share(self, value: float) -> float:
        """The value's place: 0 at the start, and 1 at the end."""
        if self.logarithmic:
            return math.log(value / self.start) / math.log(self.end / self.start)
        return (value - self.start) / (self.end - self.start)


def across(kind: Kind, start: float, end: float) -> Axis:
    """The horizontal axis. It runs a little past `end`, so that a step at the very end can be seen."""
    if kind == "log":
        last = math.floor(math.log10(end))
        powers = [10**power for power in range(0, last + 1, 1 if last <= _MOST_GAPS else 2)]
        return Axis(1, max(2, end**1.03), [(power, f"{power:,}") for power in powers], logarithmic=True)
    span = end - start
    if kind == "count":
        ticks = [(tick, f"{tick:,.0f}") for tick in _multiples(max(1, _round(span / _MOST_GAPS)), start, end)]
        return Axis(start, end + max(span * 0.03, 0.5), ticks)
    beyond = end + max(span * 0.03, 1)
    wanted = (beyond - start) / _MOST_GAPS_BETWEEN_TIMES
    period = next((it for it in _PERIODS if it >= wanted), None) or _round(wanted / _DAY) * _DAY
    form = (
        "%H:%M:%S"
        if period < 60
        else "%H:%M"
        if period < 12 * _HOUR
        else "%a %Hh"
        if period < _DAY
        else "%d %b"
    )
    times = [
        (tick, datetime.fromtimestamp(tick, UTC).strftime(form)) for tick in _multiples(period, start, end)
    ]
    return Axis(start, beyond, times)


def upwards(values: Iterable[float]) -> Axis:
    """The vertical axis, from one round number to another, around all the values."""
    low, *others = sorted(values)
    high = others[-1] if others else low
    if high - low <= abs(high) * 1e-9:
        margin = abs(high) / 20 or 1
        low, high = low - margin, high + margin
    gap = _round(high / 6 - low / 6)
    start, end = math.floor(low / gap + 1e-6) * gap, math.ceil(high / gap - 1e-6) * gap
    places = max(0, -math.floor(math.log10(gap) + 1e-9))
    form = f",.{places}f" if places <= 5 and max(-start, end) < 1e5 else ".4g"
    return Axis(start, end, [(tick, format(tick, form)) for tick in _multiples(gap, start, end)])


def _round(least: float) -> float:
    """The smallest of 1, 2 or 5 times a power of ten that is at least `least`."""
    power = 10.0 ** math.floor(math.log10(least)) if least > 0 else 1.0
    return next(digit * power for digit in (1, 2, 5, 10, 20) if digit * power >= least)


def _multiples(gap: float, start: float, end: float) -> list[float]:
    return [index * gap for index in range(math.ceil(start / gap - 1e-6), math.floor(end / gap + 1e-6) + 1)]
