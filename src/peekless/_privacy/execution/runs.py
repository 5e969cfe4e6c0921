"""Runs one private candidate so that no failure escapes: an exception's text may quote the data."""

import inspect
import math
import subprocess
from collections.abc import Callable
from concurrent.futures import BrokenExecutor
from contextlib import suppress
from dataclasses import dataclass
from enum import StrEnum
from typing import Any, SupportsFloat

from peekless._errors import InputError, PeeklessError

# A run that was lost this often is a crash.
MOST_LOSSES = 6
# The statuses of a process that was hung up on, interrupted, killed or terminated: its own, and a shell's.
_KILLED = frozenset(status for signal in (1, 2, 9, 15) for status in (-signal, 128 + signal))


class RunLost(PeeklessError):
    """Raise this in a run whose work was taken away by no fault of its own, as when its job is pre-empted.

    The run is made again from its seed, up to six times in all. Any other exception ends it as a crash.
    """


class Fault(StrEnum):
    """Why a run has no score. A ledger stores these values."""

    CRASHED = "crashed"
    NAN = "nan"
    MALFORMED = "malformed"  # it did not return an output and a number
    UNDECLARED = "undeclared"  # it was seen not to keep to what was declared
    UNSTORABLE = "unstorable"  # a ledger could not keep its output


@dataclass(frozen=True, repr=False)
class Outcome:
    """What one run gave, which is secret until a mechanism releases it. A failed run keeps only its fault."""

    output: Any = None
    score: float = -math.inf
    fault: Fault | None = None
    withheld: bool = False  # If so, the score ranks the run and is not released.

    @property
    def released_score(self) -> float | None:
        return None if self.withheld else self.score

    def reaches(self, threshold: float) -> bool:
        return self.fault is None and self.score >= threshold


CRASH = Outcome(fault=Fault.CRASHED)


def run_safely(run: Callable[[], object]) -> Outcome | None:
    """Call `run() -> (output, score)`, and give None if it was lost. Only the operator's own interrupt gets out."""
    try:
        return outcome_of(run())
    except KeyboardInterrupt:
        raise
    except (RunLost, BrokenExecutor):
        return None
    except subprocess.CalledProcessError as error:
        return None if error.returncode in _KILLED else CRASH
    except BaseException:  # A trainer may call sys.exit.
        return CRASH


def check_callable(name: str, function: object, *arguments: str) -> None:
    """Refuse, before anything is spent, a function whose every call would fail."""
    wanted = f"{name} must be a function that can be called as {name}({', '.join(arguments)})"
    if not callable(function) or inspect.iscoroutinefunction(function):
        kind = "an async function" if callable(function) else f"a value of type {type(function).__name__}"
        raise InputError(f"{wanted}; got {kind}.")
    try:
        inspect.signature(function, follow_wrapped=False).bind(*arguments)
    except TypeError as error:
        raise InputError(f"{wanted}: {error}.") from None
    except ValueError:  # Some built-in functions have no signature to check.
        return


def outcome_of(returned: object) -> Outcome:
    match returned:
        case (_, None):
            return Outcome(fault=Fault.NAN)
        case (output, SupportsFloat() as score):
            with suppress(TypeError, ValueError):  # An array offers to be a float, and then refuses.
                value = float(score)
                return Outcome(fault=Fault.NAN) if math.isnan(value) else Outcome(output, value)
    return Outcome(fault=Fault.MALFORMED)
