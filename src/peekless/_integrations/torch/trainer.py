"""`PrivateTrainer`: trains and scores a candidate under a stated guarantee, for one person's rows together."""

import math
import secrets
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from peekless._errors import InputError
from peekless._privacy.execution.runs import check_callable
from peekless._privacy.execution.usage import current_usage
from peekless._privacy.guarantees import DpSgd, Gaussian, PureDp
from peekless._privacy.mechanisms.people import chosen
from peekless._privacy.mechanisms.scoring import private_score
from peekless._shared.checks import count, number
from peekless._shared.extras import require

Candidate = Mapping[str, Any]
SCORING_SHARE = 0.25


class PrivateTrainer:
    """The training of `tune_model`, for use alone or as the run of another mechanism.

    It samples people, takes each person's gradient, clips, adds cryptographic noise and averages the weights.
    Its guarantees are for adding or removing one person with all their rows. It charges no ledger itself.

    A candidate is a dict with a learning "rate" and a number of "steps". It may have a "clip", which is 1 by
    default, and an expected "batch" of people; without that, each step takes everyone.

    Args:
        make_model: `make_model(candidate)` gives a `torch.nn.Module`. Only copies of it are called.
        data: An indexed `Dataset` of (input, target). It is read once, into memory.
        loss: `loss(output, target)`, given one person's rows.
        score: `score(output, target)` gives each of one person's rows a value from 0 to 1. Higher is better.
        people: The id of each row's person.
        size: A public figure near the number of people. Never count them: the count is private.
        optimizer: A class such as `torch.optim.Adam`, or `optimizer(parameters, candidate)`. By default, SGD.
        device: Where to train. By default a CUDA GPU, if there is one.

    Raises:
        InputError: If a setting is invalid, or no row of `data` can be read.
        MissingExtra: If torch is not installed.

    Examples:
        >>> import torch
        >>> from peekless import Gaussian, PrivateRounds, PrivateTrainer
        >>> x = torch.randn(2000, 3)
        >>> trainer = PrivateTrainer(
        ...     lambda candidate: torch.nn.Linear(3, 2),
        ...     torch.utils.data.TensorDataset(x, (x[:, 0] > 0).long()),
        ...     loss=torch.nn.functional.cross_entropy,
        ...     score=lambda output, target: output.argmax(1) == target,
        ...     people=range(2000),
        ...     size=2000,
        ... )
        >>> noise = Gaussian(4.0)
        >>> rounds = PrivateRounds(noise, validation=noise, rounds=3, delta=1e-6)
        >>> winner = rounds.submit(lambda each: trainer.run(each, noise, noise), [{"rate": 1, "steps": 20}])
        >>> winner.score > 0.7, sorted(trainer.train(winner.candidate, noise))
        (True, ['bias', 'weight'])
        >>> trainer.schedule({"rate": 1, "steps": 20, "batch": 500})
        (0.25, 20)
    """

    def __init__(
        self,
        make_model: Callable[[Any], Any],
        data: Any,
        *,
        loss: Callable[[Any, Any], Any],
        score: Callable[[Any, Any], Any],
        people: Any,
        size: float,
        optimizer: Callable[..., Any] | None = None,
        device: Any = None,
    ) -> None:
        require("torch")
        import torch

        from peekless._integrations.torch.descent import Descent
        from peekless._integrations.torch.people import read_people

        if isinstance(make_model, torch.nn.Module):
            raise InputError(
                "make_model must be a function that makes a model, as `lambda candidate: Net()` is."
            )
        check_callable("make_model", make_model, "candidate")
        check_callable("loss", loss, "output", "target")
        check_callable("score", score, "output", "target")
        if not isinstance(optimizer, type | None):
            check_callable("optimizer", optimizer, "parameters", "candidate")
        self._descent = partial(
            Descent,
            make_model=make_model,
            loss=loss,
            score=score,
            optimizer=optimizer or torch.optim.SGD,
            device=device,
        )
        self._size = number("size", size, at_least=1)
        self._people = read_people(data, people, current_usage().source)
        self._key = secrets.token_bytes(32)

    def schedule(self, candidate: Candidate) -> tuple[float, int]:
        """A candidate's batches, as `dp_sgd` takes them in `tune_within` and `plan_search`.

        Args:
            candidate: Its settings.

        Returns:
            The chance that a person is in a batch, and the number of steps.

        Raises:
            InputError: If a setting is missing or out of range.
        """
        if not isinstance(candidate, Mapping) or not {"rate", "steps"} <= candidate.keys():
            raise InputError(
                f'A candidate needs a "rate" and "steps", as in {{"rate": 1.0, "steps": 30}}; got {candidate!r:.200}.'
            )
        number("rate", candidate["rate"], above=0)
        _clip(candidate)
        batch = self._size if candidate.get("batch") is None else number("batch", candidate["batch"], above=0)
        return min(1.0, batch / self._size), count("steps", candidate["steps"], at_most=10**9)

    def train(self, candidate: Candidate, privacy: Gaussian | DpSgd, *, rate_factor: float = 1.0) -> Any:
        """Train on everyone.

        Args:
            candidate: Its settings.
            privacy: The guarantee of the whole training. A `Gaussian` gains nothing from small batches. A
                `DpSgd` does, and its sample rate and steps must be at least the candidate's `schedule`.
            rate_factor: Multiplies each noisy gradient. For SGD that is a higher rate. Adam ignores it, and
                takes longer steps by itself when there is less noise.

        Returns:
            The averaged weights, as a dict of tensors for `load_state_dict`.

        Raises:
            InputError: If a setting is invalid, or the model fails on made-up rows.
        """
        everyone = np.ones(len(self._people.ids), np.bool_)
        factor = number("rate_factor", rate_factor, above=0)
        return self._trained(candidate, privacy, everyone, self._size / factor).weights()

    def run(
        self, candidate: Candidate, privacy: Gaussian | DpSgd, scoring: Gaussian | PureDp
    ) -> tuple[Any, float]:
        """Train on three quarters of the people, and score on the rest. The split is secret, and one for a search.

        Args:
            candidate: Its settings.
            privacy: The guarantee of the training, as for `train`.
            scoring: The guarantee of the score, which a mechanism takes as `validation`.

        Returns:
            The averaged weights, and the noisy mean of people's scores.
        """
        held_out = chosen(self._people.ids, SCORING_SHARE, b"split" + (current_usage().key or self._key))
        descent = self._trained(candidate, privacy, ~held_out, self._size * (1 - SCORING_SHARE))
        weights, scores = descent.weights(), descent.scores(self._people, held_out)
        return weights, private_score(scores, privacy=scoring, rows=self._size * SCORING_SHARE)

    def _trained(
        self, candidate: Candidate, privacy: object, training: NDArray[np.bool_], size: float
    ) -> Any:
        steps = _steps_within(privacy, *self.schedule(candidate))
        descent = self._descent(candidate, current_usage().source.octets(32))
        with _refusing(candidate):
            descent.try_on(self._people)
        for step in range(1, steps.steps + 1):
            descent.step(step, _clip(candidate), steps, self._people, training, size)
        return descent

    def _refusal(self, candidates: list[Candidate]) -> InputError | None:
        """For the first candidate that fails a rehearsal. It is returned, so that any executor can carry it."""
        try:
            for candidate in candidates:
                with _refusing(candidate):
                    self._descent(candidate, secrets.token_bytes(32)).rehearse(self._people)
        except InputError as refusal:
            return refusal
        return None


@contextmanager
def _refusing(candidate: Candidate) -> Iterator[None]:
    try:
        yield
    except (Exception, SystemExit) as error:
        raise InputError(
            f"The candidate {candidate!r:.200} fails on made-up rows of your data's shapes and types, with "
            f"{type(error).__name__}: {str(error).rstrip('.')}. Mend make_model, loss, score or optimizer, so "
            "that they take a person with one row or with several. Nothing was spent."
        ) from error


def _clip(candidate: Candidate) -> float:
    return number("clip", candidate.get("clip", 1.0), at_least=1e-9, at_most=1e9)


def _steps_within(privacy: object, sample_rate: float, steps: int) -> DpSgd:
    """These batches, with the noise that makes them as private as `privacy`."""
    if isinstance(privacy, Gaussian):
        return DpSgd(privacy.noise_multiplier * math.sqrt(steps), sample_rate, steps)
    if isinstance(privacy, DpSgd) and sample_rate <= privacy.sample_rate and steps <= privacy.steps:
        return DpSgd(privacy.noise_multiplier, sample_rate, steps)
    raise InputError(
        f"privacy must be a Gaussian, or a DpSgd with the candidate's sample_rate={sample_rate!r} and "
        f"steps={steps}; got {privacy!r:.120}."
    )
