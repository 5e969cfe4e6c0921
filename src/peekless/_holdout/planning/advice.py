"""Says in plain words when a holdout is too worn for what is being asked, and what would help.

It reads the public record alone, so it releases nothing.
"""

import math
from collections.abc import Callable

from peekless._holdout.mechanisms.account import Account
from peekless._holdout.mechanisms.compare import CompareAnswer
from peekless._holdout.mechanisms.estimate import EstimateAnswer
from peekless._holdout.mechanisms.gate import GateAnswer
from peekless._holdout.mechanisms.ladder import Answer
from peekless._holdout.mechanisms.scoring import Scoring, Target
from peekless._holdout.planning.caps import cap_advice
from peekless._holdout.planning.wear import NOTICEABLE, WORN, widening
from peekless._holdout.record.settings import Settings
from peekless._shared.spelling import option

_RUN_OF_LEADERS = 10
# At most about this much of the count after a comparison is the comparison's own, which fresh rows would pay too.
_BITS_OF_A_COMPARISON = 10


def advice(
    scoring: Scoring, account: Account, new_leaders: int, comparison: CompareAnswer | None
) -> list[str]:
    """What the host should know now. `new_leaders` and the latest `comparison` are those of this edition."""
    settings = scoring.settings
    causes = [_worn(settings, account.bits), comparison and _spoiled(settings, comparison)]
    lines = [line for line in causes if line]
    if lines:
        lines += _remedies(settings, account.bits)
    lines += filter(None, [cap_advice(scoring, account.lead.score if account.lead else None, account.bits)])
    return lines + ([_leaders(new_leaders)] if new_leaders >= _RUN_OF_LEADERS else [])


def advice_on(
    scoring: Scoring, bits_before: float, account: Account, answer: object, new_leaders: Callable[[], int]
) -> tuple[str, ...]:
    """What goes with one answer: nothing, unless it crosses a line or wear may have kept it from a verdict."""
    settings = scoring.settings
    is_unproved = isinstance(answer, GateAnswer) and answer.certified and not (answer.passed or answer.failed)
    cause = _worn(settings, account.bits)
    if cause and not is_unproved and _widening(settings, bits_before) >= WORN:
        cause = None
    if isinstance(answer, CompareAnswer):
        cause = _spoiled(settings, answer) or cause
    lines = [cause, *_remedies(settings, account.bits)] if cause else []
    if isinstance(answer, Answer) and answer.improved and new_leaders() == _RUN_OF_LEADERS:
        lines.append(_leaders(_RUN_OF_LEADERS))
    if isinstance(answer, EstimateAnswer) and answer.slice is None:
        lines += filter(None, [cap_advice(scoring.of(Target(answer.metric)), answer.score, bits_before)])
    elif isinstance(answer, Answer) and answer.improved:
        lines += filter(None, [cap_advice(scoring, answer.best_score, bits_before)])
    return tuple(lines)


def _widening(settings: Settings, bits: float) -> float:
    return widening(bits, settings.confidence, settings.teams)


def _worn(settings: Settings, bits: float) -> str | None:
    if (times := _widening(settings, bits)) < WORN:
        return None
    return (
        f"The scored rows are worn: after {bits:,.0f} bits, a new interval is roughly {times:.1f} times as wide as "
        "it would be on as many fresh rows."
    )


def _spoiled(settings: Settings, answer: CompareAnswer) -> str | None:
    """A comparison that cannot tell, where the same difference on as many fresh rows would have been clear."""
    if answer.difference is None or answer.low is None or answer.high is None:
        return None
    times = _widening(settings, max(0.0, answer.bits - _BITS_OF_A_COMPARISON))
    half_width = (answer.high - answer.low) / 2
    is_open = answer.low <= 0 <= answer.high
    if not is_open or times < NOTICEABLE or abs(answer.difference) <= half_width / times:
        return None
    return (
        f"The scored rows are too worn to tell a difference of {answer.difference:+.2g} from none. The comparison "
        f"had ±{half_width:.2g}, where as many fresh rows would give roughly ±{half_width / times:.2g}."
    )


def _remedies(settings: Settings, bits: float) -> list[str]:
    """A width falls with the root of the rows, and a renewal also takes away the widening."""
    units, times = "groups" if settings.grouped else "rows", _widening(settings, bits)
    rows, sealed = settings.rows, settings.reserve_rows
    to_halve = math.ceil(4 * rows / times**2)
    if sealed >= to_halve:
        renewed, pooled = math.sqrt(rows / sealed) / times, math.sqrt(rows / (rows + sealed))
        return [
            f"`renew` would score on the {sealed:,} sealed {units}, and cut intervals to roughly {renewed:.0%} of "
            f"their width. Adding as many to the scored {units} would leave {pooled:.0%}."
        ]
    reserve = option("to", '"reserve"')
    return [
        f"To halve the width, add about {_roughly(to_halve - sealed):,} new {units} with {reserve}, which seals "
        f"them, and then `renew`. Adding them to the scored {units} would take about {_roughly(3 * rows):,}."
    ]


def _leaders(count: int) -> str:
    return (
        f"There have been {count:,} new leaders, and each costs bits. If they are stages of one search or training "
        "run, choose among them on dev or validation rows, or submit them as one batch, which costs far less."
    )


def _roughly(count: int) -> int:
    """`count`, rounded up to two digits."""
    unit: int = 10 ** max(0, len(str(count)) - 2)
    return math.ceil(count / unit) * unit
