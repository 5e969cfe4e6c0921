"""Gives each run fresh randomness.

A forked worker, a pickled function and a restarted script each begin with a copy of some generator's state,
so runs would repeat one another's noise. A known stream would also show afterwards how many runs drew on it.
"""

import hashlib
import random
import sys
import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from peekless._privacy.execution.holdings import generators_held_by
from peekless._privacy.sampling.noise import RandomSource

_SEED_BITS = 128
_TORCH_WORDS = slice(3, 3 + 624)  # the Mersenne Twister's, in the state that torch's checkpoints hold
# While a thread holds this, no other reseeds the global generators.
GLOBALS = threading.RLock()


def reseed_globals(source: RandomSource, held: Iterable[Any] = ()) -> None:
    """Reseed the global generators of Python, NumPy and torch, and then the `held` ones."""
    # torch's seed is drawn in any case, so that a seed repeats in any process.
    seed, words, torch_seed = source.bits(_SEED_BITS), source.octets(_SEED_BITS // 8), source.bits(63)
    torch: Any = sys.modules.get("torch")
    with GLOBALS:
        random.seed(seed)
        np.random.seed(np.frombuffer(words, "<u4"))  # noqa: NPY002
        if hasattr(torch, "manual_seed"):  # Another thread may be part way through importing it.
            # Seeding every kind of device takes milliseconds, which a build without any can skip.
            cpu_alone = str(torch.__version__).endswith("+cpu")
            (torch.default_generator if cpu_alone else torch).manual_seed(torch_seed)
            _fill(torch.default_generator, seed)
    reseed(held, source)


def reseed(generators: Iterable[Any], source: RandomSource) -> None:
    """Replace each generator's state, and the seed from which it spawns others."""
    for held in generators:
        seed = source.bits(_SEED_BITS)
        match held:
            case np.random.Generator():
                _reseed_bits(held.bit_generator, seed)
            case np.random.BitGenerator():
                _reseed_bits(held, seed)
            case np.random.RandomState():
                _reseed_bits(held._bit_generator, seed)
                held.set_state({**held.get_state(legacy=False), "has_gauss": 0, "gauss": 0.0})
            case np.random.SeedSequence():
                np.random.SeedSequence.__init__(held, seed)
            case random.Random():
                held.seed(seed)
            case _:
                held.manual_seed(source.bits(63))
                if held.device.type == "cpu":
                    _fill(held, seed)


@contextmanager
def wiped_afterwards(holder: object, private: bool) -> Iterator[None]:
    """Leave no generator in a state from which the runs' noise, or their number, can be worked back."""
    try:
        yield
    finally:
        if private:
            reseed_globals(RandomSource(), generators_held_by(holder))


def _reseed_bits(bits: Any, seed: int) -> None:
    fresh = type(bits)(seed)
    bits.__setstate__((fresh.state, fresh.seed_seq))  # Setting `state` would leave the spawning as it was.


def _fill(generator: Any, seed: int) -> None:
    """torch's CPU generator keeps 32 bits of a seed, few enough to try them all, so its whole state is filled."""
    state = generator.get_state()
    words = state.numpy().view(np.uint64)[_TORCH_WORDS]
    key = seed.to_bytes(_SEED_BITS // 8)
    words[:] = np.frombuffer(hashlib.shake_256(key).digest(4 * len(words)), np.uint32)
    generator.set_state(state)
