"""The random numbers that a user's data set, model and functions draw (Lemma S6)."""

import random
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import torch

from peekless._privacy.execution.generators import GLOBALS, reseed, reseed_globals
from peekless._privacy.sampling.noise import RandomSource


@contextmanager
def drawing(source: RandomSource, held: list[Any]) -> Iterator[Callable[[], None]]:
    """Set the global generators and the `held` ones from `source`. Threads take turns, and no state is left.

    It yields what to do before each call on a chunk of people. `vmap` gives each of them their own numbers from
    torch's global generators. Any other draw is shared by the chunk, so it is made the same for every chunk.
    """
    common = source.octets(32)

    def restart() -> None:
        same = RandomSource.keyed(common)
        random.seed(same.bits(128))
        np.random.seed(np.frombuffer(same.octets(16), "<u4"))  # noqa: NPY002
        reseed(held, same)
        reseed([torch.default_generator, *torch.cuda.default_generators], source)

    with GLOBALS:
        reseed_globals(source, held)
        try:
            yield restart
        finally:
            reseed_globals(RandomSource(), held)
