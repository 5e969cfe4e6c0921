"""One private training: sample people, sum their clipped gradients, add noise, step, and average (Lemma S8)."""

import math
import multiprocessing
from fractions import Fraction
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from peekless._errors import InputError
from peekless._integrations.torch.draws import drawing
from peekless._integrations.torch.gradients import PerPerson
from peekless._integrations.torch.people import FAILURES, People
from peekless._privacy.execution.holdings import generators_held_by
from peekless._privacy.guarantees import DpSgd
from peekless._privacy.sampling.noise import RandomSource

# A noisy sum is rounded to about this share of the deviation, so that its last bits say nothing of the sum.
_GRID = 2.0**-12


class Descent:
    """A candidate's model and its training. All of its randomness comes from `key`, a purpose and a step."""

    def __init__(
        self, candidate: Any, key: bytes, make_model: Any, loss: Any, score: Any, optimizer: Any, device: Any
    ) -> None:
        self._key = key
        if multiprocessing.parent_process() and multiprocessing.get_start_method() == "fork":
            torch.set_num_threads(1)  # A fork that waits for its parent's threads waits for ever.
        device = torch.device(device or ("cuda" if torch.cuda.is_available() else "cpu"))
        with drawing(self._source("model"), generators_held_by(make_model)):
            made = make_model(dict(candidate))
        if not isinstance(made, torch.nn.Module):
            raise InputError(f"make_model must return a torch.nn.Module; got a {type(made).__name__}.")
        self._per_person = PerPerson(made, loss, score, device)
        self._weights = [torch.nn.Parameter(each.detach().clone()) for each in self._per_person.trainable]
        self._average = [each.detach().clone() for each in self._weights]
        self._optimizer = (
            optimizer(self._weights, lr=candidate["rate"])
            if isinstance(getattr(optimizer, "func", optimizer), type)  # a class, or a `partial` of one
            else optimizer(self._weights, dict(candidate))
        )

    def step(
        self,
        number: int,
        clip: float,
        privacy: DpSgd,
        people: People,
        training: NDArray[np.bool_],
        size: float,
    ) -> None:
        """Step `number`, from 1. The noisy sum is divided by the expected batch of a public `size`."""
        batch = training & sampled(self._source("batch", number), len(training), privacy.sample_rate)
        total = self._per_person.clipped_sum(
            self._weights, clip, people, batch, self._source("layers", number)
        )
        noisy = with_noise(self._source("noise", number), total, privacy.noise_multiplier)
        self._descend(number, noisy / (privacy.sample_rate * size))

    def _descend(self, number: int, gradient: Any) -> None:
        parts = gradient.split([each.numel() for each in self._weights])
        for weight, part in zip(self._weights, parts, strict=True):
            weight.grad = part.view(weight.shape).to(weight)
        self._optimizer.step()
        for average, weight in zip(self._average, self._weights, strict=True):
            average.lerp_(weight.detach(), 4 / (number + 3))

    def weights(self) -> dict[str, Any]:
        """The average, with the frozen parameters and the buffers as `make_model` gave them."""
        state = self._per_person.model_at(self._average).state_dict()
        return {
            name: each.detach().to("cpu", copy=True) for name, each in state.items() if torch.is_tensor(each)
        }

    def scores(self, people: People, scoring: NDArray[np.bool_]) -> Any:
        return self._per_person.scores(self._average, people, scoring, self._source("scores"))

    def try_on(self, people: People) -> People:
        """Made-up people, of the first form that the model takes. Without this, a slip would train on noise alone."""
        failures = []
        for made_up in people.made_up():
            try:
                self._per_person.try_on(self._weights, made_up, self._source("trial"))
                return made_up
            except FAILURES as error:
                failures.append(error)
        raise failures[0]

    def rehearse(self, people: People) -> None:
        """Do all that a run does to made-up people, and let their errors out."""
        made_up, everyone = self.try_on(people), np.ones(2, np.bool_)
        if outside := [each for each in self.scores(made_up, everyone) if each < 0 or each > 1]:
            raise ValueError(f"score gave {outside[0]:.3g}. Map it to the range from 0 to 1, with 1 the best")
        self._descend(1, self._per_person.clipped_sum(self._weights, 1.0, made_up, everyone, RandomSource()))

    def _source(self, purpose: str, step: int = 0) -> RandomSource:
        return RandomSource.keyed(self._key + f"{purpose} {step}".encode())


def sampled(source: RandomSource, size: int, rate: float) -> NDArray[np.bool_]:
    """A Poisson sample, at a rate that is rounded down."""
    if rate == 1:
        return np.ones(size, np.bool_)
    return np.frombuffer(source.octets(4 * size), "<u4") < int(Fraction(rate) * 2**32)


def with_noise(source: RandomSource, total: Any, deviation: float) -> Any:
    words = np.frombuffer(source.octets(8 * len(total)), "<i8") | 1
    tails = torch.from_numpy(words / 2**64)  # Each has a sign, and keeps all of its bits where it is small.
    normal = torch.special.ndtri(tails.abs()) * tails.sign()
    grid = _GRID * 2.0 ** math.floor(math.log2(deviation))
    return ((total + deviation * normal) / grid).round() * grid + 0.0  # never −0.0
