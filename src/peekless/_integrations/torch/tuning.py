"""`tune_model`: a private search and its last run, in which peekless owns the training and the score."""

import warnings
from collections.abc import Callable
from concurrent.futures import Executor
from dataclasses import replace
from functools import partial
from typing import Any

from peekless._errors import InputError, PeeklessWarning
from peekless._integrations.torch.trainer import Candidate, PrivateTrainer
from peekless._privacy.execution.task import Noise
from peekless._privacy.execution.usage import recording_usage
from peekless._privacy.guarantees import DpSgd, checked_delta
from peekless._privacy.ledger import PrivacyLedger
from peekless._privacy.planning import SearchPlan
from peekless._privacy.planning.advice import doubts
from peekless._privacy.sampling.noise import RandomSource
from peekless._privacy.tuning.candidates import GivenCandidates, some_of
from peekless._privacy.tuning.release import search_and_release, search_space, workers_for
from peekless._privacy.tuning.result import TuningResult
from peekless._privacy.tuning.stored import stored_settings
from peekless._privacy.tuning.within import MOST_SCHEDULED, plan_for, planned_runner
from peekless._shared.checks import number

_MOST_REHEARSED = 32
_LAST_SHARE = 0.75  # of the total
_MOST_LONGER = 8  # The last run takes at most this many times the winner's steps.


def tune_model(
    make_model: Callable[[Any], Any],
    data: Any,
    candidates: GivenCandidates,
    *,
    loss: Callable[[Any, Any], Any],
    score: Callable[[Any, Any], Any],
    people: Any,
    size: float,
    epsilon: float,
    delta: float,
    runs: float = 45,
    optimizer: Callable[..., Any] | None = None,
    device: Any = None,
    good_share: float = 0.1,
    miss: float | None = None,
    cap: int | None = None,
    ledger: PrivacyLedger | None = None,
    name: str | None = None,
    executor: Executor | None = None,
    in_flight: int | None = None,
    seed: int | None = None,
) -> TuningResult:
    """Tune and train a torch model, at a total of (`epsilon`, `delta`) for one person with all their rows.

    It searches the candidates, and then trains the winner on everyone, with less noise, and with the higher rate
    and more steps that this allows. It trusts only that `data[i]` and your functions use nobody else's data.

    Args:
        make_model: `make_model(candidate)` gives a `torch.nn.Module`. Frozen parameters stay as they are.
        data: An indexed `Dataset` of (input, target). It is read once, into memory.
        candidates: A grid, a list or a sampler of dicts. Each has a learning "rate" and a number of "steps", and
            may have a "clip" and an expected "batch" of people. Other keys are for your own functions.
        loss: `loss(output, target)`, given one person's rows.
        score: `score(output, target)` gives each of one person's rows a value from 0 to 1. Higher is better.
        people: The id of each row's person.
        size: A public figure near the number of people. Never count them: the count is private.
        epsilon: The total ε, for the search and the last run together.
        delta: The total δ, which is above 0.
        runs: The mean number of runs that you can afford.
        optimizer: A class such as `torch.optim.Adam`, or `optimizer(parameters, candidate)`. By default, SGD.
        device: Where to train. By default a CUDA GPU, if there is one.
        good_share: The share of the candidates that you expect to be good enough.
        miss: The chance that you accept of trying none of those. By default 5%, if `runs` allows it.
        cap: The most runs that may ever be made.
        ledger: Is charged once, before the first run, and lets a killed search resume.
        name: The search's name in the ledger. The same call under the same name resumes it.
        executor: A `concurrent.futures.Executor` for the runs. A run that it loses is made again.
        in_flight: How many runs the executor has at once. By default, as many as this machine has cores.
        seed: For tests. A seeded search is not private, and says so.

    Returns:
        The winning candidate and its score. The output is a dict of tensors, for `load_state_dict`. All of it
        may be published.

    Raises:
        InputError: Before anything is spent, if a setting is invalid or a candidate fails on made-up rows.
        BudgetExhausted: If the ledger cannot pay. Nothing is run.
        NotSubmitted: If the executor stops taking runs.
        ClosedError: If another call is running the search of this name.
        MissingExtra: If torch is not installed.

    Warns:
        PeeklessWarning: Before the charge, if the plan is likely to miss every good candidate, or to do worse
            than no search. The guarantee holds all the same.

    Examples:
        >>> import torch
        >>> from peekless import tune_model
        >>> x = torch.randn(2000, 3)
        >>> result = tune_model(
        ...     lambda candidate: torch.nn.Linear(3, 2),
        ...     torch.utils.data.TensorDataset(x, (x[:, 0] > 0).long()),
        ...     {"rate": [0.01, 1], "steps": [20]},
        ...     loss=torch.nn.functional.cross_entropy,
        ...     score=lambda output, target: output.argmax(1) == target,
        ...     people=range(2000),
        ...     size=2000,
        ...     epsilon=3.0,
        ...     delta=1e-6,
        ... )
        >>> sorted(result.output), result.epsilon(1e-6) <= 3
        (['bias', 'weight'], True)
    """
    if checked_delta(delta) == 0:
        raise InputError(
            "Normal noise has no finite epsilon at delta = 0. Give a delta above 0, such as 1e-6."
        )
    space = search_space(candidates, number("runs", runs, at_least=1), ledger, name, seed)
    stored = stored_settings(ledger, name)
    reading = stored.get("reading") or RandomSource(seed).octets(32).hex()
    terms = {"loss": loss, "score": score, "people": people, "optimizer": optimizer, "device": device}
    with recording_usage(RandomSource.keyed(bytes.fromhex(reading)), []):
        trainer = PrivateTrainer(make_model, data, size=size, **terms)
    rates = {trainer.schedule(each)[0] for each in some_of(space, MOST_SCHEDULED)}
    dp_sgd = None if rates == {1} else trainer.schedule
    goal = epsilon, delta, runs, good_share, miss, cap
    plan, planned_from = plan_for(space, goal, dp_sgd, _LAST_SHARE, stored, any_last=True)
    workers = workers_for(executor, in_flight, space, trainer)
    # In a worker, whose device and libraries may not be this process's.
    if refusal := workers.call(partial(trainer._refusal, some_of(space, _MOST_REHEARSED))):
        raise refusal
    runner = planned_runner(
        partial(_run, trainer), partial(_last_run, trainer, plan), space, plan, dp_sgd, seed, workers
    )
    settings = replace(runner.settings, owned=True, doubts=doubts(plan.chance_of_missing, plan.epsilon, size))
    for doubt in settings.doubts:
        warnings.warn(doubt, PeeklessWarning, stacklevel=2)
    # A resumed search must read the same rows, even through a random transform.
    notes = {"planned_from": planned_from, "size": float(size), "reading": reading}
    return search_and_release(replace(runner, settings=settings), plan.delta, ledger, name, **notes)


def _run(trainer: PrivateTrainer, candidate: Candidate, noise: Noise) -> tuple[Any, float]:
    return trainer.run(candidate, noise.training, noise.scoring)


def _last_run(trainer: PrivateTrainer, plan: SearchPlan, candidate: Candidate, noise: Noise) -> Any:
    """Noise is what holds the best rate × steps down, so that product rises as the noise falls.

    The power is measured, not derived. More steps take the rise first, since they cannot make a training
    unstable. Averaging steadies the rest.
    """
    rise = (noise.searched.noise_multiplier / noise.training.noise_multiplier) ** 1.5
    longer = min(max(1, round(rise)), _MOST_LONGER)
    candidate = {**candidate, "steps": candidate["steps"] * longer}
    privacy = (
        plan.final_for(*trainer.schedule(candidate)) if isinstance(noise.training, DpSgd) else noise.training
    )
    return trainer.train(candidate, privacy, rate_factor=rise / longer)
