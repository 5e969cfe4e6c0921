"""Private tuning with guarantees and a law that the caller chooses."""

from collections.abc import Callable, Sequence
from concurrent.futures import Executor
from dataclasses import replace
from typing import Any

from peekless._errors import BudgetExhausted, InputError
from peekless._privacy.execution.runs import check_callable
from peekless._privacy.guarantees import Guarantee, checked_delta, checked_guarantee
from peekless._privacy.ledger import PrivacyLedger
from peekless._privacy.search import Validation
from peekless._privacy.stopping import Law, Stopping
from peekless._privacy.tuning.candidates import GivenCandidates, some_picks
from peekless._privacy.tuning.rehearsal import check_rehearsal, rehearse
from peekless._privacy.tuning.release import search_and_release, search_space, workers_for
from peekless._privacy.tuning.result import TuningResult
from peekless._privacy.tuning.runner import Runner
from peekless._privacy.tuning.settings import Settings, describe_search, why_infinite


def tune(
    run: Callable[..., tuple[Any, Any]],
    candidates: GivenCandidates,
    *,
    privacy: Guarantee | Sequence[Guarantee] | Callable[[Any], Guarantee],
    stopping: Stopping,
    validation: Validation = None,
    threshold: float | None = None,
    subsample: float | None = None,
    final: Callable[[Any], Any] | None = None,
    final_privacy: Guarantee | None = None,
    delta: float | None = None,
    rehearsal: Callable[..., tuple[Any, Any]] | None = None,
    ledger: PrivacyLedger | None = None,
    name: str | None = None,
    executor: Executor | None = None,
    in_flight: int | None = None,
    seed: int | None = None,
) -> TuningResult:
    """Make a secret number of private runs and release the best, at a cost of `result.epsilon(delta)`.

    Use this when a run's guarantee is already fixed. That guarantee is trusted. To start from a total, use
    `tune_within`, or `tune_model` for a torch model.

    Args:
        run: `run(candidate)` returns an output and a score; higher is better. A run that raises or scores
            NaN ranks last. The global generators of Python, NumPy and torch, and those that `run` holds,
            are reseeded before each run, so that no noise is repeated.
        candidates: A list; a grid, such as `{"lr": [0.1, 1.0]}`; or a function of a NumPy generator, which
            is drawn into a list first.
        privacy: One run's guarantee. Or one for each candidate, as a list or a function of the candidate.
        stopping: The law of the number of runs. `Fixed(1)` is a uniform pick.
        validation: "public", or the guarantee of the score on separate rows. If None, `privacy` covers it.
            A score that is not public is released only if it is as `private_score` gave it.
        threshold: Release the first run that scores this or more, or nothing. With pure ε runs and a
            geometric law, that costs 2ε.
        subsample: Tune on one secret sample of this share of the people. The call becomes
            `run(candidate, sample)`, and `sample(ids)` is a mask of the rows that it may train on. No
            two rows may have one id.
        final: `final(candidate)` runs the winner once more, on all the rows, and returns the output.
        final_privacy: The guarantee of that last run. It is priced and charged together with the search.
        delta: The δ at which the search is charged and reported.
        rehearsal: A function like `run`, on public or made-up rows. It is called before anything is
            spent, once for each different guarantee, and its errors are shown in full.
        ledger: Is charged before the first run, and lets a killed search resume.
        name: The search's name in the ledger. The same call under the same name resumes it.
        executor: A `concurrent.futures.Executor` for the runs. A run that it loses is made again.
        in_flight: How many runs the executor has at once. By default, as many as this machine has cores.
        seed: For tests. A seeded search is not private, and says so.

    Returns:
        The winning run, which may be published.

    Raises:
        InputError: Before anything is spent, if a setting is invalid, the rehearsal shows a slip, or the
            search has no finite ε at `delta`. Afterwards, if a mistake in `run` kept every run from winning.
        BudgetExhausted: If the ledger cannot pay. Nothing is run.
        NotSubmitted: If the executor stops taking runs.
        ClosedError: If another call is running the search of this name.

    Examples:
        >>> from peekless import Geometric, PureDp, private_score, tune
        >>> ages = [23, 35, 41, 58, 62] * 200
        >>> def run(cut):
        ...     return cut, private_score([age > cut for age in ages], privacy=PureDp(0.5), rows=1000)
        >>> result = tune(run, [30, 40, 50], privacy=PureDp(0.5), stopping=Geometric(10))
        >>> result.epsilon() <= 1.5
        True
    """
    arguments = ["candidate"] if subsample is None else ["candidate", "sample"]
    check_callable("run", run, *arguments)
    if (final is None) != (final_privacy is None):
        raise InputError("Give both final and final_privacy for a last run, or neither.")
    if final is not None:
        check_callable("final", final, "candidate")
        checked_guarantee("final_privacy", final_privacy)
    space = search_space(
        candidates, stopping._mean_runs if isinstance(stopping, Law) else 1, ledger, name, seed
    )
    search = describe_search(space, privacy, stopping, validation, 1.0 if subsample is None else subsample)
    settings = Settings(search, threshold, space.summary(), private=seed is None, final=final_privacy)
    delta = None if delta is None else checked_delta(delta)
    if delta is not None and (reason := why_infinite(settings.price, delta)):
        if ledger is None:
            raise InputError(reason)
        raise BudgetExhausted(reason, float("inf"), ledger.left.epsilon)

    workers = workers_for(executor, in_flight, space, run, final)
    runner = Runner(run, space, settings, seed, workers, sampled=subsample is not None, last=final)
    if rehearsal is not None:
        check_rehearsal(rehearsal, (run,), *arguments)
        one_of_each = {guarantee: pick for pick, guarantee in enumerate(search.guarantees)}
        picks = one_of_each.values() if space.size else some_picks(space, 1)
        rehearse(replace(runner, run=rehearsal, last=None), picks, stored=ledger is not None)
    return search_and_release(runner, delta, ledger, name)
