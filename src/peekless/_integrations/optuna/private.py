"""Lets an Optuna sampler drive a private search. The study holds only what was released, and no times."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from peekless._errors import InputError
from peekless._privacy.execution.runs import check_callable
from peekless._privacy.mechanisms.adaptive import AdaptiveSearch, Run
from peekless._privacy.mechanisms.declared import Winner
from peekless._shared.extras import require

if TYPE_CHECKING:
    import optuna


def optimize_privately(
    study: "optuna.Study",
    suggest: "Callable[[optuna.Trial], Any]",
    run: Run,
    mechanism: AdaptiveSearch,
    *,
    submissions: int | None = None,
    batch: int = 1,
) -> Winner | None:
    """Drive a `PrivateLadder` or `PrivateRounds` with an Optuna study's sampler.

    The trials are added to `study` at the end. All are dated 1 January 2000, because real times would show
    the number of runs. For the same reason an enqueued trial keeps its place in the queue; this function
    uses it only once. A trial whose score was not released is marked pruned, which TPE ranks last. A
    sampler that runs out, as a grid does, ends the search.

    If the mechanism has a ledger and a name, a killed search resumes: make the mechanism again and repeat
    this call. The earlier trials come back from the ledger, whether or not the study was saved.

    Args:
        study: A study that maximises.
        suggest: `suggest(trial)` returns a candidate. It must read no private data.
        run: `run(candidate)` returns an output and a score. It never sees the trial, so it cannot be pruned.
        mechanism: Decides what is released, and holds the budget.
        submissions: As for the mechanism's `search`.
        batch: As for the mechanism's `search`.

    Returns:
        The best released run, or None.

    Raises:
        InputError: If the study minimises, or the mechanism is of another kind.
        MissingExtra: If Optuna is not installed.

    Examples:
        >>> import optuna
        >>> from peekless import PrivateRounds, PureDp, optimize_privately, private_score
        >>> def run(cut):
        ...     return cut, private_score([cut] * 1000, privacy=PureDp(0.5), rows=1000)
        >>> study, rounds = optuna.create_study(direction="maximize"), PrivateRounds(PureDp(0.5), rounds=4)
        >>> best = optimize_privately(study, lambda trial: trial.suggest_float("cut", 0, 1), run, rounds)
        >>> len(study.trials), study.best_value == best.score
        (4, True)
    """
    require("optuna")
    import optuna

    from peekless._integrations.optuna.draft import Draft

    if not isinstance(study, optuna.Study) or study.directions != [optuna.study.StudyDirection.MAXIMIZE]:
        raise InputError('study must come from optuna.create_study(direction="maximize"). Negate a loss.')
    if not isinstance(mechanism, AdaptiveSearch):
        raise InputError(
            "mechanism must be a PrivateLadder or PrivateRounds, which an optimiser may safely drive; "
            f"got a value of type {type(mechanism).__name__}."
        )
    check_callable("suggest", suggest, "trial")
    draft = Draft(study, suggest, resumable=mechanism._history is not None)
    try:
        return mechanism._drive(
            run, draft.propose, draft.recall, draft.tell, submissions, batch, draft.is_done
        )
    finally:
        draft.copy_back()
