"""Each person's gradient and score, from a copy of the model that sees nobody else (Lemmas S6 and S7)."""

import copy
import itertools
import math
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch.func import grad, vmap
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.nn.modules.batchnorm import _NormBase
from torch.nn.modules.module import register_module_forward_pre_hook
from torch.overrides import TorchFunctionMode
from torch.utils._pytree import tree_leaves

from peekless._integrations.torch.draws import drawing
from peekless._integrations.torch.people import FAILURES, Group, People, Rows
from peekless._privacy.execution.generators import GLOBALS
from peekless._privacy.execution.holdings import generators_held_by
from peekless._privacy.sampling.noise import RandomSource

Tensors = list[Any]
# One parameter's gradient for several people: a tensor, or a column and a row whose outer product it is.
Factors = tuple[Any, ...]

# A person's gradient is this much shorter than is priced, which is far more than the sum's rounding error.
_SHORTER = 1 - 2**-10
_LONGEST = 1e15  # A longer gradient counts as infinite, well before single precision overflows.
# People are taken in chunks that fit the processor's cache, or failing that its memory, counted in numbers.
_CACHE, _MEMORY, _FEW = 2**22, 2**27, 32
_PARTS = 16
_SET_DATA = torch.Tensor.data.__set__
_ONLY_COPIES = (
    "only a copy of the model is trained, and the loss must reach its parameters alone. A lambda or a hook that "
    "names `self` reaches the original, so make it a method. Copy whatever loss or score shares with the model"
)


class _Shunning(TorchFunctionMode):  # type: ignore[misc]
    """Raises at any use of a model's own layers and tensors, which a copy can still reach through a closure."""

    def __init__(self, *shunned: object) -> None:
        self._shunned = {id(each): each for each in shunned}  # Each is kept, so that its id is not reused.
        self._thread = threading.get_ident()  # Others may use the model meanwhile.

    def check(self, *used: object) -> None:
        if threading.get_ident() == self._thread and any(id(it) in self._shunned for it in tree_leaves(used)):
            raise ValueError(_ONLY_COPIES)

    def __torch_function__(self, function: Any, _: object, args: Any = (), kwargs: Any = None) -> Any:
        self.check(args, kwargs)
        return function(*args, **kwargs or {})


@contextmanager
def _with_spare_buffers(model: Any) -> Iterator[None]:
    """A closure may still write to the original, as a frozen BatchNorm does. The next run would release that."""
    own = [(layer._buffers, name, it) for layer in model.modules() for name, it in layer._buffers.items()]
    try:
        for buffers, name, it in own:
            buffers[name] = None if it is None else it.clone()
        yield
    finally:
        for buffers, name, it in own:
            buffers[name] = it


class _Tape(TorchFunctionMode):  # type: ignore[misc]
    """Counts the numbers that one person's pass makes, and spares a linear layer its full gradient.

    Given one row x, that gradient is the outer product of the output's gradient and x. So x is kept, and a probe
    of zeros is added to the output, whose gradient is the other factor. Any other use of the weight is left alone.

    It raises where `vmap` would not keep people apart: at draws that are not secret, which would go by a person's
    place in the chunk, and at an assignment to `.data`.
    """

    def __init__(self, weights: Tensors, probes: dict[int, Any]) -> None:
        self._unused = {id(weights[place]): place for place in probes}
        self._probes = probes
        self._seeds = _seeds()
        self.inputs: dict[int, Any] = {}
        self.numbers = 0

    def __torch_function__(self, function: Any, _: object, args: Any = (), kwargs: Any = None) -> Any:
        kwargs = kwargs or {}
        names_a_generator = any(isinstance(each, torch.Generator) for each in (*args, *kwargs.values()))
        if names_a_generator or _seeds() != self._seeds or function == _SET_DATA:
            raise RuntimeError("each person must be taken alone")
        linear = function is torch.nn.functional.linear and len(args) > 1 and id(args[1]) in self._unused
        if linear and args[0].numel() == args[1].shape[1]:
            place = self._unused.pop(id(args[1]))
            self.inputs[place] = args[0].detach().flatten()
            made = function(args[0], args[1].detach(), *args[2:], **kwargs) + self._probes[place]
        else:
            made = function(*args, **kwargs)
        self.numbers += made.numel() if isinstance(made, torch.Tensor) else 0
        return made


class PerPerson:
    """Evaluates `model` at given values of its trainable parameters. The model itself is never called."""

    def __init__(self, model: Any, loss: Any, score: Any, device: Any) -> None:
        with GLOBALS:  # No other thread is then inside a call on people.
            self._model, self._loss, self._score = (_on(device, each) for each in (model, loss, score))
        for layer in self._model.modules():
            if isinstance(layer, _NormBase) and layer.track_running_stats:
                layer.eval()  # Its statistics are never updated, so it trains as it will be used.
        self._device = device
        self.trainable = [each for each in self._model.parameters() if each.requires_grad]
        self._original = model
        self._generators = generators_held_by(self._model, self._loss, self._score)
        self._numbers: dict[int, int] = {}  # that one person needs, for each group that has been seen
        self._last_numbers = 0

    def model_at(self, weights: Tensors) -> Any:
        """A new model, so that nothing that a layer records outlives one call."""
        return copy.deepcopy(self._model, dict(zip(map(id, self.trainable), weights, strict=True)))

    def clipped_sum(
        self, weights: Tensors, clip: float, people: People, chosen: NDArray[np.bool_], source: RandomSource
    ) -> Any:
        """The sum of g / max(clip, ‖g‖) over the chosen people, as one vector."""
        sums = [torch.zeros_like(each, dtype=torch.float64) for each in weights]
        with drawing(source, self._generators) as restart:
            for found in self._over(people, chosen, self._gradients, self._gradient_alone, weights, restart):
                for total, part in zip(sums, _clipped_sums(found, clip), strict=True):
                    total += part.view_as(total)
        return torch.cat([each.flatten() for each in sums]).cpu()

    def scores(
        self, weights: Tensors, people: People, chosen: NDArray[np.bool_], source: RandomSource
    ) -> Any:
        """The chosen people's mean scores, but for those whose scoring raises."""
        with drawing(source, self._generators) as restart:
            found = list(self._over(people, chosen, self._scores, self._score_alone, weights, restart))
        return torch.cat([torch.zeros(0), *(each.cpu() for each in found)]).numpy()

    def try_on(self, weights: Tensors, people: People, source: RandomSource) -> None:
        """Take each one's gradient and score, and let their errors out."""
        original, calls = self._original, (self._gradient_alone, self._score_alone)
        own = (*original.modules(), *original.parameters(), *original.buffers())
        with drawing(source, self._generators), _with_spare_buffers(original):
            mode = _Shunning(*own, *original.buffers())
            # The hook is for a scripted layer, whose operations no mode sees.
            with mode, register_module_forward_pre_hook(mode.check):
                for group, alone in itertools.product(people.groups, calls):
                    alone(weights, group.one(0, self._device))

    @torch.enable_grad()  # type: ignore[untyped-decorator]
    def _gradient_alone(self, weights: Tensors, rows: Rows) -> list[Factors]:
        """By plain autograd, for what `vmap` cannot do, such as a GRU or a branch on a value."""
        own = [each.detach().clone().requires_grad_() for each in weights]
        value = _mean(self.model_at(own), _on(self._device, self._loss), rows)
        found = torch.autograd.grad(value, own, allow_unused=True)
        if all(each is None for each in found):
            raise ValueError(_ONLY_COPIES)
        pairs = zip(own, found, strict=True)
        return [
            ((torch.zeros_like(weight) if each is None else each).to_dense()[None],) for weight, each in pairs
        ]

    @torch.no_grad()  # type: ignore[untyped-decorator]
    def _score_alone(self, weights: Tensors, rows: Rows) -> Any:
        return self._scorer(weights)(rows)[None]

    def _scorer(self, weights: Tensors) -> Callable[[Rows], Any]:
        model = self.model_at([each.clone() for each in weights]).eval()
        return partial(_mean, model, _on(self._device, self._score))

    def _gradients(self, weights: Tensors, rows: Rows) -> list[Factors]:
        def of_one(own: Tensors, probes: dict[int, Any], person: Rows) -> tuple[Any, dict[int, Any]]:
            model = self.model_at(own)
            with _Tape(own, probes) as tape:
                value = _mean(model, loss, person)
            self._last_numbers = tape.numbers
            return value, tape.inputs

        own, loss = [each.detach().clone() for each in weights], _on(self._device, self._loss)
        probes = {place: each.new_zeros(len(each)) for place, each in enumerate(own) if each.dim() == 2}
        mapped = vmap(grad(of_one, (0, 1), has_aux=True), (None, None, 0), randomness="different")
        (rests, columns), inputs = mapped(own, probes, rows)
        gradients = [
            _joined(rest, columns[place], inputs[place]) if place in inputs else (rest,)
            for place, rest in enumerate(rests)
        ]
        self._last_numbers += sum(factor[0].numel() for factors in gradients for factor in factors)
        return gradients

    @torch.no_grad()  # type: ignore[untyped-decorator]
    def _scores(self, weights: Tensors, rows: Rows) -> Any:
        scorer = self._scorer(weights)
        with _Tape([], {}) as tape:
            found = vmap(scorer, randomness="different")(rows)
        self._last_numbers = tape.numbers
        return found

    def _over(
        self,
        people: People,
        chosen: NDArray[np.bool_],
        together: Callable[..., Any],
        alone: Callable[..., Any],
        weights: Tensors,
        restart: Callable[[], None],
    ) -> Iterator[Any]:
        """What `together` gives for each chunk. Where it raises, smaller chunks find those who are the cause."""
        together, alone = map(_with_spare_buffers(self._original), (together, alone))

        def of_chunk(group: Group, members: NDArray[np.intp]) -> Iterator[Any]:
            restart()
            try:
                with sdpa_kernel(SDPBackend.MATH):  # vmap would take the fused kernels one person at a time.
                    found = together(weights, group.of(members, self._device))
                self._numbers[id(group)] = max(self._last_numbers, self._numbers.get(id(group), 1))
            except FAILURES:
                found = None
            if found is not None:
                yield found
            elif len(members) > 1:
                for part in np.array_split(members, min(_PARTS, len(members))):
                    yield from of_chunk(group, part)
            else:
                restart()
                try:
                    yield alone(weights, group.one(members[0], self._device))
                except FAILURES:
                    return

        for group, members in people.among(chosen):
            while len(members):
                size = self._chunk_size(group)
                yield from of_chunk(group, members[:size])
                members = members[size:]

    def _chunk_size(self, group: Group) -> int:
        numbers = self._numbers.get(id(group)) or max(_MEMORY // 8, sum(map(torch.numel, self.trainable)))
        wanted = max(_FEW, _CACHE // numbers) if self._device.type == "cpu" else math.inf
        return int(max(1, min(wanted, _MEMORY // numbers)))


def _seeds() -> list[int]:
    return [each.initial_seed() for each in (torch.default_generator, *torch.cuda.default_generators)]


def _on(device: Any, function: Any) -> Any:
    """A module is copied, so that a loss with a running mean carries nothing from one person to the next."""
    return copy.deepcopy(function).to(device) if isinstance(function, torch.nn.Module) else function


def _mean(model: Any, function: Any, rows: Rows) -> Any:
    """The mean of `function(output, target)` over one person's rows."""
    means = [torch.as_tensor(function(model(given), target)) for given, target in rows]
    means = [(each if each.is_floating_point() else each.float()).mean() for each in means]
    if len(means) == 1:
        return means[0]
    counts = [len(tree_leaves(each)[0]) for each in rows]
    return sum(count * each for count, each in zip(counts, means, strict=True)) / sum(counts)


def _joined(rest: Any, column: Any, row: Any) -> Factors:
    """`rest` is the gradient from the weight's other uses. With none, it is one zero that everybody shares."""
    if (len(rest) == 1 or rest.stride(0) == 0) and not rest[0].any():
        return column, row
    return (rest + column[:, :, None] * row[:, None, :],)


def _clipped_sums(gradients: list[Factors], clip: float) -> Iterator[Any]:
    """The length is that of the very factors that are summed, so the bound holds whatever they are."""
    flat = [[each.reshape(len(each), -1).double() for each in factors] for factors in gradients]
    lengths: Any = sum(math.prod(map(_squared_lengths, factors)) for factors in flat) ** 0.5
    kept = lengths < _LONGEST  # NaN is not.
    scales = _SHORTER / lengths.clamp(min=clip)
    if not kept.all():
        flat, scales = [[each[kept] for each in factors] for factors in flat], scales[kept]
    for first, *row in flat:
        yield (first * scales[:, None]).T @ row[0] if row else scales @ first


def _squared_lengths(vectors: Any) -> Any:
    """With an allowance for the squares that underflow."""
    return torch.linalg.vector_norm(vectors, dim=1) ** 2 + vectors.shape[1] * torch.finfo(vectors.dtype).tiny
