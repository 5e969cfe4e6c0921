"""`plan_search`: from a total and the runs that one can afford to a law and its noise."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any, Literal

from peekless._errors import InputError
from peekless._privacy.guarantees import DpSgd, Gaussian, PureDp, checked_delta
from peekless._privacy.planning.advice import advise
from peekless._privacy.planning.laws import Goal, best, compare_laws, noise_of
from peekless._privacy.planning.noise import Batches, Trainings, beside, calibrated, last_run
from peekless._privacy.planning.plan import SearchPlan
from peekless._privacy.stopping import EachOnce, Fixed
from peekless._shared.checks import count, number

MOST_RUNS = 10**6


def plan_search(
    epsilon: float,
    delta: float,
    *,
    runs: float,
    good_share: float = 0.1,
    miss: float | None = None,
    candidates: int | None = None,
    cap: int | None = None,
    rows: int | None = None,
    dp_sgd: tuple[float, int] | Sequence[tuple[float, int]] | Literal["any"] | None = None,
    final: bool | float = False,
) -> SearchPlan:
    """Choose the law of a private search, and the least noise at which it fits a total. No data is read.

    Laws are compared at an equal chance of missing every good candidate. Of those that you can afford, the
    one that needs the least noise is chosen. Scores are taken to come from separate private rows.

    Args:
        epsilon: The total ε, for adding or removing one row.
        delta: The total δ. At 0, the runs are `PureDp`.
        runs: The mean number of runs that you can afford. The plan uses fewer if more would not help.
        good_share: The share of the candidates that you would be content with.
        miss: The greatest chance of running no good candidate. By default it is 5%, or more if `runs` could
            reach that only with much more noise.
        candidates: How many there are, if you know. Running each of them once is then compared too.
        cap: Never make more runs than this.
        rows: Roughly how many people the data has, from public knowledge. Only the advice uses it.
        dp_sgd: Plan training by DP-SGD, in place of one `Gaussian`. Give `(sample_rate, steps)`; or a list
            with such a pair for each candidate; or "any", and later ask `training_for` for each pair.
        final: The share of the total to keep for a last run on all rows, which is priced with the search.
            True is a half.

    Returns:
        The plan. Print it to see its advice.

    Raises:
        InputError: If a setting is out of range, or no law reaches `miss` within `runs` and `cap`.

    Examples:
        >>> from peekless import plan_search
        >>> plan = plan_search(epsilon=3.0, delta=1e-6, runs=45, good_share=0.1, miss=0.05)
        >>> plan.stopping.shape, round(plan.training.noise_multiplier, 1)
        (4.0, 3.1)
    """
    epsilon, delta = number("epsilon", epsilon, above=0), checked_delta(delta)
    candidates = None if candidates is None else count("candidates", candidates, at_most=10**9)
    rows = None if rows is None else count("rows", rows, at_most=10**12)
    share = final / 2 if isinstance(final, bool) else number("final", final, at_least=0.01, at_most=0.99)
    trainings, candidates = _read_dp_sgd(dp_sgd, candidates)
    if trainings is not None and delta == 0:
        raise InputError("DP-SGD has no finite epsilon at delta = 0. Give a delta above 0, such as 1e-6.")
    good_share = number("good_share", good_share, at_least=1e-9, at_most=1)
    goal = Goal(
        epsilon,
        delta,
        number("runs", runs, at_least=1, at_most=MOST_RUNS),
        # However few are good, the best one is.
        good_share if candidates is None else max(good_share, 1 / candidates),
        candidates,
        None if cap is None else count("cap", cap, at_most=10**9),
    )
    miss = goal.usual_miss() if miss is None else number("miss", miss, above=0, below=1)
    return _planned(goal, miss, trainings, share, rows)


@lru_cache(maxsize=16)
def _planned(goal: Goal, miss: float, trainings: Trainings, share: float, rows: int | None) -> SearchPlan:
    laws = compare_laws(goal, miss)
    chosen, lone = best(laws), goal.choice(Fixed(1))
    last = last_run(goal, lone.run, trainings, share) if share else None
    if last is not None:
        # Composition shares a total with a last run more cheaply than a random law does, so it may now win.
        rivals = [
            each for each in laws if each.affordable and (each is chosen or each.stopping == EachOnce())
        ]
        chosen = best([beside(goal, each, last) for each in rivals])
    (unshared,) = (each for each in laws if each.stopping == chosen.stopping)
    search = calibrated(goal, chosen, trainings, last)
    assert isinstance(search.validation, Gaussian | PureDp)
    return SearchPlan(
        epsilon=goal.epsilon,
        delta=goal.delta,
        stopping=chosen.stopping,
        training=search.privacy,
        scoring=search.validation,
        final=last,
        good_share=goal.good_share,
        chance_of_missing=chosen.chance_of_missing,
        mean_runs=chosen.mean_runs,
        runs_95th_percentile=chosen.runs_95th_percentile,
        advice=advise(goal, unshared, lone, noise_of(chosen.run), rows, share),
        laws=laws,
        _candidates=goal.candidates,
    )


def _read_dp_sgd(given: Any, candidates: int | None) -> tuple[Trainings, int | None]:
    """The batches to plan for, and the number of candidates, which a list of pairs gives too."""
    if given is None:
        return None, candidates
    if isinstance(given, str) and given == "any":
        return "any", candidates
    listed = isinstance(given, list | tuple) and bool(given) and isinstance(given[0], list | tuple)
    if not listed:
        return (_batches(given),), candidates
    if candidates not in (None, len(given)):
        raise InputError(
            f"dp_sgd lists {len(given):,} pairs for {candidates:,} candidates. Give one for each."
        )
    return tuple(map(_batches, given)), len(given)


def _batches(pair: Any) -> Batches:
    if not isinstance(pair, list | tuple) or len(pair) != 2:
        raise InputError(
            'dp_sgd must be (sample_rate, steps), a list with such a pair for each candidate, or "any"; '
            f"got {pair!r:.60}."
        )
    run = DpSgd(1.0, *pair)
    return run.sample_rate, run.steps
