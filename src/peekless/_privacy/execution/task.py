"""One run of a search, as it happens in a worker. Nothing leaves it but an `Outcome`."""

import math
import statistics
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from peekless._privacy.accountant import covers
from peekless._privacy.execution.generators import reseed, reseed_globals
from peekless._privacy.execution.holdings import generators_held_by
from peekless._privacy.execution.runs import Fault, Outcome, run_safely
from peekless._privacy.execution.usage import Usage, recording_usage
from peekless._privacy.guarantees import Guarantee, trains
from peekless._privacy.mechanisms.people import SecretSample
from peekless._privacy.sampling.noise import RandomSource


@dataclass(frozen=True, eq=False)
class Noise:
    """What `tune_within` tells each run: how much noise to add, and where to draw it from.

    Attributes:
        training: The guarantee that the training must keep: a `Gaussian`, or with `dp_sgd` a `DpSgd`.
        scoring: The guarantee to pass to `private_score`. None in the last run, which has no score.
        searched: The training guarantee that this candidate has in the search. In the last run, compare its
            `noise_multiplier` with that of `training`. In other runs it is `training`.
        rng: This run's own NumPy generator. Draw all noise from it, and a run that is lost and made again
            gives the same result.
    """

    training: Any
    scoring: Any
    searched: Any
    rng: np.random.Generator = field(repr=False)


@dataclass(frozen=True, repr=False)
class Task:
    run: Callable[..., object]
    candidate: Any
    privacy: Guarantee
    validation: Guarantee | str | None
    source: RandomSource
    sample: SecretSample | None = None
    searched: Guarantee | None = None  # If this is given, the run is told its `Noise`.
    scored: bool = True  # If not, the run returns its output alone.
    key: bytes = b""  # the secret that all the runs of its search share

    @property
    def has_planned_score(self) -> bool:
        """Is some noise set aside for the score? A `DpSgd` never covers one."""
        planned = trains(self.privacy) if self.validation is None else self.validation != "public"
        return self.scored and planned


def perform(task: Task) -> Outcome | None:
    """Make the run, and give None if it was lost. A run with a slip has failed."""
    with prepared(task) as (call, usage):
        outcome = run_safely(call)
    if outcome is None or outcome.fault is not None:
        return outcome
    if slips_of(task, usage, outcome):
        return Outcome(fault=Fault.UNDECLARED)
    if (score := _noisy_score(usage, outcome.score)) is not None:
        return replace(outcome, score=score)
    return replace(outcome, withheld=task.scored and task.validation is None)


def slips_of(task: Task, usage: Usage, outcome: Outcome) -> list[str]:
    """The ways in which the run was seen not to keep to its declaration."""
    slips, spent = [], [guarantee for guarantee, _ in usage.scorings]
    declared = task.validation or task.privacy
    if isinstance(declared, Guarantee) and not covers(declared, spent):
        slips.append(f"the scoring was {' and '.join(map(repr, spent))}, which is not within {declared!r}")
    if task.has_planned_score and outcome.fault is None and _noisy_score(usage, outcome.score) is None:
        slips.append("the score was not one that private_score gave in the run's own thread, nor their mean")
    if task.sample is not None and task.sample._slip:
        slips.append(task.sample._slip)
    return slips


def _noisy_score(usage: Usage, returned: float) -> float | None:
    """The score from `private_score`, or the mean of them all, that `returned` is but for rounding to a float32."""
    scores = [score for _, score in usage.scorings]
    known = [*scores, statistics.mean(scores)] if len(scores) > 1 else scores
    return next((each for each in known if math.isclose(each, returned, rel_tol=1e-7)), None)


@contextmanager
def prepared(task: Task) -> Iterator[tuple[Callable[[], object], Usage]]:
    """Yield the call that makes the run, on generators that no other run has seen, and its usage."""
    shared = _for_shared_generators(task.source)
    generators = generators_held_by(task.run, task.candidate)
    reseed_globals(shared, generators)
    candidate = _own_copy(task.candidate)
    arguments = [candidate] if task.sample is None else [candidate, task.sample]
    if task.searched is not None:
        generators.append(np.random.default_rng(task.source.bits(128)))
        arguments.append(Noise(task.privacy, task.validation, task.searched, generators[-1]))

    def call() -> object:
        returned = task.run(*arguments)
        generators.extend(generators_held_by(returned))
        return returned if task.scored else (returned, 0.0)

    with recording_usage(task.source, generators, task.key) as usage:
        yield call, usage
    if task.source.private:  # The output or the candidate may hold one, and its state gives the noise away.
        reseed(generators, shared)


def _own_copy(candidate: Any, depth: int = 4) -> Any:
    """A run that changed a shared dict or list would reach later runs, and the released candidate."""
    if depth and type(candidate) is dict:
        return {key: _own_copy(value, depth - 1) for key, value in candidate.items()}
    if depth and type(candidate) is list:
        return [_own_copy(value, depth - 1) for value in candidate]
    return candidate


def _for_shared_generators(source: RandomSource) -> RandomSource:
    if not source.private:
        return source
    key = source.octets(32)
    # Runs on threads draw from one another's generators. If a second try restored the same state, it would
    # repeat noise that some other run had already used.
    return (
        RandomSource.keyed(key) if threading.current_thread() is threading.main_thread() else RandomSource()
    )
