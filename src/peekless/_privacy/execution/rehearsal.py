"""Makes a run on rows that are not private, where its errors may be shown in full."""

import warnings
from collections.abc import Callable
from typing import Any

from peekless._errors import InputError, PeeklessWarning
from peekless._privacy.execution.runs import Fault, check_callable, outcome_of
from peekless._privacy.execution.task import Task, prepared, slips_of


def check_rehearsal(rehearsal: object, private: tuple[object, ...], *arguments: str) -> None:
    """Refuse one that cannot be called, or that is one of the functions which read the private rows."""
    check_callable("rehearsal", rehearsal, *arguments)
    if rehearsal in private:
        raise InputError(
            "rehearsal is the very function that reads the private rows. A rehearsal is not charged and shows "
            "its errors, so give it public or made-up rows, as in functools.partial(run, made_up_rows)."
        )


def rehearse(task: Task, losses_of: Callable[[Any], list[str]]) -> None:
    """Raise whatever would keep this run from winning a search.

    `losses_of(output)` says why the output would be lost on its way to the result.
    """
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
    if slips := slips + losses_of(outcome.output):
        raise InputError(f"{where}, {'; and '.join(slips)}. Such a run cannot win. Nothing was spent.")
    if outcome.fault is Fault.NAN:  # One candidate may diverge where the others do not.
        warnings.warn(
            f"{where}, the score was NaN, and such a run cannot win.", PeeklessWarning, stacklevel=5
        )
