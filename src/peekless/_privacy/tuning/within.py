"""Private tuning from a total: the law and all the noise are planned (Lemma S2)."""

import hashlib
from collections.abc import Callable
from concurrent.futures import Executor
from dataclasses import replace
from functools import partial
from typing import Any, cast

from peekless._errors import InputError
from peekless._privacy.execution.dispatch import Workers
from peekless._privacy.execution.runs import check_callable
from peekless._privacy.execution.task import Noise
from peekless._privacy.guarantees import DpSgd, Guarantee
from peekless._privacy.ledger import PrivacyLedger
from peekless._privacy.ledger.descriptions import from_json
from peekless._privacy.planning import SearchPlan, plan_search
from peekless._privacy.tuning.candidates import Candidates, GivenCandidates, some_of, some_picks
from peekless._privacy.tuning.rehearsal import check_rehearsal, rehearse
from peekless._privacy.tuning.release import search_and_release, search_space, workers_for
from peekless._privacy.tuning.result import TuningResult
from peekless._privacy.tuning.runner import Runner
from peekless._privacy.tuning.settings import Settings, countable
from peekless._privacy.tuning.stored import stored_settings
from peekless._shared.checks import number

Run = Callable[[Any, Noise], tuple[Any, Any]]
LastRun = Callable[[Any, Noise], Any]
Schedule = tuple[float, int]  # DP-SGD's sample rate and steps
Schedules = Callable[[Any], Schedule] | Schedule | None

MOST_SCHEDULED = 10_000
_MOST_REHEARSED = 16


def tune_within(
    run: Run,
    candidates: GivenCandidates,
    *,
    epsilon: float,
    delta: float,
    runs: float,
    final: LastRun | None = None,
    dp_sgd: Callable[[Any], Schedule] | Schedule | None = None,
    good_share: float = 0.1,
    miss: float | None = None,
    cap: int | None = None,
    rehearsal: Run | tuple[Run, LastRun] | None = None,
    ledger: PrivacyLedger | None = None,
    name: str | None = None,
    executor: Executor | None = None,
    in_flight: int | None = None,
    seed: int | None = None,
) -> TuningResult:
    """Find the best candidate and train it, at a total cost of (`epsilon`, `delta`).

    This chooses the law of the number of runs as `plan_search` does, finds the least noise that fits the
    total, and tells each run that noise. Each person must be in the training rows or in the scoring rows,
    never both: see `in_validation`. The training is trusted to keep its guarantee; for a torch model,
    `tune_model` does the training itself.

    Args:
        run: `run(candidate, noise)` trains under the guarantee `noise.training`, draws from `noise.rng`,
            and returns its output with `private_score(..., privacy=noise.scoring)`. Higher is better. A run
            that returns any other score cannot win.
        candidates: A list; a grid, such as `{"lr": [0.1, 1.0]}`; or a function of a NumPy generator, which
            is drawn into a list first.
        epsilon: The total ε, for the search and the last run together.
        delta: The total δ. At 0, the guarantees in `noise` are `PureDp`.
        runs: The mean number of runs that you can afford.
        final: `final(candidate, noise)` trains the winning candidate once more, on all the rows and with
            less noise, and returns the output. `noise.searched` is the guarantee that it won under.
        dp_sgd: A function from a candidate to its `(sample_rate, steps)`, or one such pair for them all.
            With this, `noise.training` is a `DpSgd` for that pair. Without it, it is a `Gaussian`.
        good_share: The share of the candidates that you expect to be good enough.
        miss: The chance that you accept of trying none of those. By default 5%, if `runs` allows it.
        cap: The most runs that may ever be made.
        rehearsal: A function like `run` on public or made-up rows, or a pair of such functions for
            `run` and `final`. They are called before anything is spent, and their errors are shown in full.
        ledger: Is charged once, before the first run, and lets a killed search resume.
        name: The search's name in the ledger. The same call under the same name resumes it.
        executor: A `concurrent.futures.Executor` for the runs. A run that it loses is made again.
        in_flight: How many runs the executor has at once. By default, as many as this machine has cores.
        seed: For tests. A seeded search is not private, and says so.

    Returns:
        The winning candidate and its score. The output is that of `final`, or of the winning run if there
        is no `final` or it failed. All of it may be published.

    Raises:
        InputError: Before anything is spent, if a setting is invalid or the rehearsal shows a slip.
            Afterwards, if a mistake in `run` kept every run from winning.
        BudgetExhausted: If the ledger cannot pay. Nothing is run.
        NotSubmitted: If the executor stops taking runs.
        ClosedError: If another call is running the search of this name.

    Examples:
        >>> import numpy as np
        >>> from peekless import private_score, tune_within
        >>> training, scoring = np.full(5000, 0.3), np.full(1000, 0.3)
        >>> def run(clip, noise):
        ...     added = noise.rng.normal(0, noise.training.noise_multiplier * clip)
        ...     mean = float(training.clip(0, clip).sum() + added) / 5000
        ...     return mean, private_score(1 - abs(scoring - mean), privacy=noise.scoring, rows=1000)
        >>> result = tune_within(run, [0.5, 1.0, 2.0], epsilon=3.0, delta=1e-6, runs=12)
        >>> round(result.output, 1), result.epsilon(1e-6) <= 3
        (0.3, True)
    """
    check_callable("run", run, "candidate", "noise")
    if final is not None:
        check_callable("final", final, "candidate", "noise")
    rehearsed = None if rehearsal is None else _checked_rehearsal(rehearsal, run, final)
    space = search_space(candidates, number("runs", runs, at_least=1), ledger, name, seed)
    goal = epsilon, delta, runs, good_share, miss, cap
    plan, planned_from = plan_for(space, goal, dp_sgd, final is not None, stored_settings(ledger, name))
    runner = planned_runner(
        run, final, space, plan, dp_sgd, seed, workers_for(executor, in_flight, space, run, final)
    )
    if rehearsed is not None:
        picks = some_picks(space, MOST_SCHEDULED)
        one_of_each = {dp_sgd and _schedule(dp_sgd, space.candidate(pick)): pick for pick in reversed(picks)}
        on_public_rows = replace(runner, run=rehearsed[0], last=rehearsed[1])
        rehearse(on_public_rows, list(one_of_each.values())[-_MOST_REHEARSED:], stored=ledger is not None)
    return search_and_release(runner, plan.delta, ledger, name, planned_from=planned_from)


def plan_for(
    space: Candidates,
    goal: tuple[float, float, float, float, float | None, int | None],
    dp_sgd: Schedules,
    final: bool | float,
    stored: dict[str, Any],
    any_last: bool = False,
) -> tuple[SearchPlan, str]:
    """The plan, and a digest of what it was made from.

    With `any_last`, the last run may have batches that no candidate has.
    """
    epsilon, delta, runs, good_share, miss, cap = goal
    listed = space.size is not None and space.size <= MOST_SCHEDULED
    schedules = [] if dp_sgd is None else [_schedule(dp_sgd, each) for each in some_of(space, MOST_SCHEDULED)]
    # A plan for one kind of batches prices its last run at just those.
    listed &= not (any_last and len(set(schedules)) == 1)
    batches: Any = (schedules if listed else "any") if callable(dp_sgd) else next(iter(schedules), None)
    search: dict[str, Any] = {"candidates": countable(space), "dp_sgd": batches, "final": final}
    plan = plan_search(epsilon, delta, runs=runs, good_share=good_share, miss=miss, cap=cap, **search)
    asked = [plan.epsilon, plan.delta, float(runs), plan.good_share, miss, cap, plan.final is None, batches]
    planned_from = hashlib.sha256(repr(asked).encode()).hexdigest()
    return _as_paid_for(plan, planned_from, stored), planned_from


def planned_runner(
    run: Run,
    final: LastRun | None,
    space: Candidates,
    plan: SearchPlan,
    dp_sgd: Schedules,
    seed: int | None,
    workers: Workers,
) -> Runner:
    settings = Settings(plan._search, None, space.summary(), seed is None, plan.final)
    return Runner(run, space, settings, seed, workers, last=final, told=partial(_told, plan, dp_sgd))


def _as_paid_for(plan: SearchPlan, planned_from: str, stored: dict[str, Any]) -> SearchPlan:
    """The same call resumes under the plan that it paid for, though another version might plan otherwise."""
    if stored.get("planned_from") != planned_from:
        return plan
    keys = {"stopping": "stopping", "training": "privacy", "scoring": "validation", "final": "final"}
    return replace(plan, **{field: from_json(stored[key]) for field, key in keys.items()})


def _told(plan: SearchPlan, dp_sgd: Schedules, candidate: Any, is_last: bool) -> Guarantee:
    """A candidate's training guarantee, in the search or in the last run."""
    if dp_sgd is None:
        return cast(Guarantee, plan.final if is_last else plan.training)
    return (plan.final_for if is_last else plan.training_for)(*_schedule(dp_sgd, candidate))


def _schedule(dp_sgd: Any, candidate: Any) -> Schedule:
    given = dp_sgd(candidate) if callable(dp_sgd) else dp_sgd
    try:
        sample_rate, steps = given
        checked = DpSgd(
            1.0, sample_rate, int(steps) if isinstance(steps, float) and steps.is_integer() else steps
        )
    except (TypeError, ValueError, InputError) as error:
        cause = f" {error}" if isinstance(error, InputError) else ""
        raise InputError(
            f"dp_sgd must give a pair (sample_rate, steps), such as (0.02, 500); for {candidate!r:.200} it "
            f"gave {given!r:.60}.{cause}"
        ) from None
    return checked.sample_rate, checked.steps


def _checked_rehearsal(rehearsal: Any, run: Run, final: LastRun | None) -> tuple[Run, LastRun | None]:
    paired = isinstance(rehearsal, tuple | list) and len(rehearsal) == 2
    if paired and final is None:
        raise InputError("rehearsal is a pair, and there is no final= to rehearse. Pass one function.")
    for function in rehearsal if paired else [rehearsal]:
        check_rehearsal(function, (run, final), "candidate", "noise")
    return (rehearsal[0], rehearsal[1]) if paired else (rehearsal, None)
