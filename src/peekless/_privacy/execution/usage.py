"""The run in progress: its randomness, and the scores that `private_score` has given it.

The scores stay in the process that made them, but for the one that the run returns.
"""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any

from peekless._privacy.execution.generators import GLOBALS, reseed_globals
from peekless._privacy.guarantees import Guarantee
from peekless._privacy.sampling.noise import RandomSource


@dataclass(repr=False)
class Usage:
    source: RandomSource = field(default_factory=RandomSource)
    generators: list[Any] = field(default_factory=list)  # that the run holds
    key: bytes = b""  # the secret that all the runs of its search share
    scorings: list[tuple[Guarantee, float]] = field(default_factory=list)  # each score, and what it spent


_CURRENT: ContextVar[Usage] = ContextVar("usage")


def current_usage() -> Usage:
    """The usage of the run in progress. Outside a run, one that nobody reads."""
    return _CURRENT.get(None) or Usage()


@contextmanager
def recording_usage(source: RandomSource, generators: list[Any], key: bytes = b"") -> Iterator[Usage]:
    usage = Usage(source, generators, key)
    token = _CURRENT.set(usage)
    try:
        yield usage
    finally:
        _CURRENT.reset(token)


def _reseed_in_fork() -> None:
    """A process that a run forks would repeat the noise of the run, and of every other such process."""
    usage = _CURRENT.get(None)
    if usage is not None and usage.source.private:
        usage.source = RandomSource()
        reseed_globals(usage.source, usage.generators)


if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=GLOBALS.acquire, after_in_parent=GLOBALS.release, after_in_child=GLOBALS.release
    )
    os.register_at_fork(after_in_child=_reseed_in_fork)
