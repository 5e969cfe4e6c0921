"""Lets an Optuna sampler drive a private search. The study holds only what was released."""

from collections import deque
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from peekless._errors import InputError
from peekless._extras import require
from peekless._privacy.mechanisms.adaptive import AdaptiveSearch, Run
from peekless._privacy.mechanisms.declared import Winner
from peekless._privacy.runs import check_callable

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
    """Drive a `PrivateLadder` or `PrivateRounds` with `study`'s sampler, and return the best released run.

    `suggest(trial)` returns a candidate and must read no private data. `run(candidate)` never sees the trial,
    so it cannot report to a pruner. A trial whose score was not released is marked pruned, which TPE ranks
    last. `submissions` and `batch` are as for the mechanism's `search`.
    """
    require("optuna")
    import optuna

    if not isinstance(study, optuna.Study) or study.directions != [optuna.study.StudyDirection.MAXIMIZE]:
        raise InputError('study must come from optuna.create_study(direction="maximize"). Negate a loss.')
    if not isinstance(mechanism, AdaptiveSearch):
        raise InputError(
            "mechanism must be a PrivateLadder or PrivateRounds, which an optimiser may safely drive; "
            f"got a value of type {type(mechanism).__name__}."
        )
    check_callable("suggest", suggest, "trial")
    waiting: deque[optuna.Trial] = deque()

    def ask() -> Any:
        waiting.append(study.ask())
        return suggest(waiting[-1])

    def tell(_: Any, score: float | None) -> None:
        state = optuna.trial.TrialState.PRUNED if score is None else optuna.trial.TrialState.COMPLETE
        study.tell(waiting.popleft(), score, state)

    try:
        return mechanism.search(run, ask, tell, submissions=submissions, batch=batch)
    finally:
        for trial in waiting:
            study.tell(trial, state=optuna.trial.TrialState.FAIL)
