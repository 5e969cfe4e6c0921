"""One private training: sample people, sum their clipped gradients, add noise, step, and average (Lemma S8)."""

import copy
import math
from collections.abc import Iterator
from contextlib import contextmanager
from fractions import Fraction
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch.nn.modules.batchnorm import _NormBase
from torch.utils._pytree import tree_map

from peekless._errors import InputError
from peekless._integrations.torch.gradients import PerPerson
from peekless._integrations.torch.people import People, Rows
from peekless._privacy.execution.generators import GLOBALS, reseed, reseed_globals
from peekless._privacy.execution.holdings import generators_held_by
from peekless._privacy.guarantees import DpSgd
from peekless._privacy.sampling.noise import RandomSource

# A noisy sum is rounded to about this share of the deviation, so that its last bits say nothing of the sum.
_GRID = 2.0**-12


class Descent:
    """A candidate's model and its training. All of its randomness comes from `key`, a purpose and a step."""

    def __init__(self, make_model: Any, optimizer: Any, candidate: Any, key: bytes, device: Any) -> None:
        self._key = key
        self._device = torch.device(device or ("cuda" if torch.cuda.is_available() else "cpu"))
        with self._drawing("model"):
            reseed(generators_held_by(make_model), self._source("generators"))
            made = make_model(dict(candidate))
        if not isinstance(made, torch.nn.Module):
            raise InputError(f"make_model must return a torch.nn.Module; got a {type(made).__name__}.")
        model = copy.deepcopy(made).to(self._device)
        for layer in model.modules():
            if isinstance(layer, _NormBase) and layer.track_running_stats:
                layer.eval()  # Its statistics are never updated, so it trains as it will be used.
        self._per_person = PerPerson(model, self._device)
        self._weights = [torch.nn.Parameter(each.detach().clone()) for each in self._per_person.trainable]
        self._average = [each.detach().clone() for each in self._weights]
        self._optimizer = (
            optimizer(self._weights, lr=candidate["rate"])
            if isinstance(optimizer, type)
            else optimizer(self._weights, dict(candidate))
        )

    def step(
        self,
        number: int,
        loss: Any,
        clip: float,
        privacy: DpSgd,
        people: People,
        training: NDArray[np.bool_],
        divisor: float,
    ) -> None:
        """Step `number`, from 1. The `divisor` of the noisy sum is public."""
        batch = training & sampled(self._source("batch", number), len(training), privacy.sample_rate)
        with self._drawing("layers", number):
            total = self._per_person.clipped_sum(self._weights, loss, clip, people, batch)
        noisy = with_noise(self._source("noise", number), total, privacy.noise_multiplier)
        self._descend(number, noisy / divisor)

    def weights(self) -> dict[str, Any]:
        """The average, with the frozen parameters and the buffers as `make_model` gave them."""
        state = self._per_person.model_at(self._average, share_frozen=True).state_dict()
        return {
            name: each.detach().to("cpu", copy=True) for name, each in state.items() if torch.is_tensor(each)
        }

    def scores(self, score: Any, people: People, scoring: NDArray[np.bool_]) -> Any:
        with self._drawing("scores"):
            return self._per_person.scores(self._average, score, people, scoring)

    def try_on(self, rows: Rows, loss: Any, score: Any) -> None:
        """Do all that a run does to one made-up person, and let its errors out."""
        rows = tree_map(lambda each: each.to(self._device), rows)
        self._per_person.gradient_alone(self._weights, loss, copy.deepcopy(rows))
        with torch.no_grad():
            self._per_person.score_alone(self._average, score, rows)
        self._descend(1, torch.zeros(sum(map(torch.numel, self._weights))))

    def _descend(self, number: int, gradient: Any) -> None:
        parts = gradient.split([each.numel() for each in self._weights])
        for weight, part in zip(self._weights, parts, strict=True):
            weight.grad = part.view(weight.shape).to(weight)
        self._optimizer.step()
        for average, weight in zip(self._average, self._weights, strict=True):
            average.lerp_(weight.detach(), 4 / (number + 3))

    def _source(self, purpose: str, step: int = 0) -> RandomSource:
        return RandomSource.keyed(self._key + f"{purpose} {step}".encode())

    @contextmanager
    def _drawing(self, purpose: str, step: int = 0) -> Iterator[None]:
        """Layers draw from the global generators, so runs on threads take turns, and none leaves its state."""
        with GLOBALS:
            reseed_globals(self._source(purpose, step))
            try:
                yield
            finally:
                reseed_globals(RandomSource())


def sampled(source: RandomSource, size: int, rate: float) -> NDArray[np.bool_]:
    """A Poisson sample, at a rate that is rounded down."""
    if rate == 1:
        return np.ones(size, np.bool_)
    return np.frombuffer(source.octets(4 * size), "<u4") < int(Fraction(rate) * 2**32)


def with_noise(source: RandomSource, total: Any, deviation: float) -> Any:
    words = np.frombuffer(source.octets(8 * len(total)), "<u8")
    normal = torch.special.ndtri(torch.from_numpy(((words >> 12) + 0.5) / 2**52))
    grid = _GRID * 2.0 ** math.floor(math.log2(deviation))
    return ((total + deviation * normal) / grid).round() * grid + 0.0  # never −0.0
