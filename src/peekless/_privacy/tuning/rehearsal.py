"""Makes a run on rows that are not private, where its errors may be shown in full."""

import os
import warnings
from collections.abc import Iterable
from typing import Any

from peekless._errors import InputError, PeeklessWarning
from peekless._privacy.execution.runs import Fault, check_callable, outcome_of
from peekless._privacy.execution.task import Task, prepared, slips_of
from peekless._privacy.sampling.noise import RandomSource
from peekless._privacy.tuning.runner import Runner
from peekless._privacy.tuning.stored import pickled


def check_rehearsal(rehearsal: object, private: tuple[object, ...], *arguments: str) -> None:
    """Refuse one that cannot be called, or that is one of the functions which read the private rows."""
    check_callable("rehearsal", rehearsal, *arguments)
    if rehearsal in private:
        raise InputError(
            "rehearsal is the very function that reads the private rows. A rehearsal is not charged and shows "
            "its errors, so give it public or made-up rows, as in functools.partial(run, made_up_rows)."
        )


def rehearse(runner: Runner, picks: Iterable[Any], stored: bool) -> None:
    """Make the runs of a runner whose functions read no private rows. If `stored`, a ledger keeps the best."""
    for pick in picks:
        for is_last in (False,) if runner.last is None else (False, True):
            _rehearse(runner.task(pick, RandomSource(), os.urandom(32), is_last), runner, stored)


def _rehearse(task: Task, runner: Runner, stored: bool) -> None:
    """Raise whatever would keep this run from winning a search."""
    where = f"In the rehearsal of {task.candidate!r:.200}"
    with prepared(task) as (call, usage):
        try:
            returned: Any = call()
            outcome = outcome_of(returned)
        except Exception as error:
            error.add_note(f"{where}. Nothing was spent.")
            raise
    slips = slips_of(task, usage, outcome)
    if outcome.fault is Fault.MALFORMED:
        slips.append("the run did not return a pair (output, score) whose score is a number")
    if outcome.fault is Fault.NAN and returned[1] is None:
        slips.append("the score was None, where it must be a number")
    mend = "so return a model's weights in place of the model, and no lambda"
    if stored and pickled(outcome.output) is None:
        slips.append(f"the ledger could not pickle the output to under 1 GB, {mend}")
    elif not runner.workers.carries(outcome.output):
        slips.append(f"the executor could not pickle the output, {mend}")
    if slips:
        raise InputError(f"{where}, {'; and '.join(slips)}. Such a run cannot win. Nothing was spent.")
    if outcome.fault is Fault.NAN:  # One candidate may diverge where the others do not.
        warnings.warn(
            f"{where}, the score was NaN, and such a run cannot win.", PeeklessWarning, stacklevel=4
        )
