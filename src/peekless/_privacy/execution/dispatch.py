"""Hands runs to an executor, and tells a run that ended from one that was lost."""

import os
import pickle
import re
import secrets
import sys
from collections.abc import Callable
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, Executor, Future, wait
from dataclasses import dataclass, field
from functools import partial
from typing import Any, TypeVar, cast

from peekless._errors import InputError, PeeklessError
from peekless._privacy.execution.runs import CRASH, Outcome
from peekless._privacy.execution.task import Task, perform

Result = TypeVar("Result")
_THIS_IMPORT = secrets.token_hex(16)
# torch sends tensors through shared memory, and raises a plain RuntimeError when that runs out.
_NO_SHARED_MEMORY = re.compile("</torch_|torch_shm_manager|shared memory", re.IGNORECASE)


class NotSubmitted(PeeklessError):
    """The executor stopped taking runs, as a process pool does once a worker has died.

    Nothing was released. With a ledger, the same call with a new executor resumes the search.
    """


def not_submitted(cause: str) -> NotSubmitted:
    return NotSubmitted(
        f"The executor stopped taking runs ({cause}), so nothing was released. With a ledger, make the same "
        "call with a new executor and the search resumes. Without one, starting again is a second search and "
        "costs as much again."
    )


@dataclass(frozen=True, repr=False)
class _Parcel:
    """Keeps an executor from looking inside. Dask takes two equal calls for one, so no two are equal."""

    contents: Any
    nonce: str = field(default_factory=lambda: secrets.token_hex(16))


class Workers:
    """The runs in flight, each under a number. With no executor, a run is made here when it is awaited.

    Making one refuses an executor that cannot carry `contents`. Later, that would pass for lost runs.
    """

    def __init__(self, executor: Executor | None = None, room: int = 1, *contents: object) -> None:
        if not isinstance(executor, Executor | None):
            raise InputError(
                "executor must be a concurrent.futures.Executor, such as ProcessPoolExecutor() or a Dask "
                f"client's get_executor(); got a value of type {type(executor).__name__}."
            )
        self._executor = executor
        self._futures: dict[Future[Outcome | None], int] = {}
        self._here: dict[int, Task] = {}
        self.room = 1 if executor is None else room
        # If so, a run that takes its worker down takes the search with it.
        self.in_this_process = self.call(partial(_process, contents)) == _process(None)

    def __len__(self) -> int:
        return len(self._futures) + len(self._here)

    def call(self, function: Callable[[], Result]) -> Result:
        """Call it where runs are made, before anything is spent."""
        if self._executor is None:
            return function()
        try:
            return cast(Result, self._executor.submit(_called, _Parcel(function)).result())
        except Exception as error:
            raise InputError(
                f"The executor could not send the run and its candidates to a worker ({type(error).__name__}). "
                "It must be open, any launcher must start its job, and the workers need peekless. A process pool "
                "needs a function defined at the top of a module, not a lambda. Nothing was spent."
            ) from None

    def carries(self, output: object) -> bool:
        """Could this come back from a worker? Only the executor knows how it pickles, so it makes the trip."""
        try:
            self.call(partial(_Parcel, output))
        except InputError:
            return False
        return True

    def submit(self, number: int, task: Task) -> None:
        if self._executor is None:
            self._here[number] = task
            return
        try:
            self._futures[self._executor.submit(_perform_once, _Parcel(task))] = number
        except Exception as error:
            raise not_submitted(type(error).__name__) from None

    def next_to_end(self) -> tuple[int, Outcome | None]:
        """Wait for a run, and give its number and its outcome, which is None if the run was lost."""
        if self._here:
            number, task = self._here.popitem()
            return number, perform(task)
        # `wait` ignores a future that was cancelled and never started, so it is given a time limit.
        while not (ended := [future for future in self._futures if future.done()]):
            wait(self._futures, timeout=1, return_when=FIRST_COMPLETED)
        return self._futures.pop(ended[0]), _outcome_of(ended[0])

    def cancel(self) -> None:
        for future in self._futures:
            future.cancel()


def _outcome_of(future: Future[Outcome | None]) -> Outcome | None:
    if future.cancelled():
        return None
    if (error := future.exception()) is None:
        return future.result()
    if isinstance(error, NotSubmitted):
        raise error
    return CRASH if _refused_to_pickle(error) else None


def _refused_to_pickle(error: BaseException) -> bool:
    """That follows from the run's outcome, so it is no accident."""
    if isinstance(error, pickle.PickleError | TypeError | AttributeError):
        return True
    if type(error) is RuntimeError and _NO_SHARED_MEMORY.search(str(error)):
        return False
    # An output may refuse with any error. A process pool marks those that a living worker sent back.
    from_a_worker = type(error.__cause__).__name__ == "_RemoteTraceback"
    accident = isinstance(error, BrokenExecutor | MemoryError | OSError) or not isinstance(error, Exception)
    return from_a_worker and not accident


def _process(_: object) -> tuple[str, int]:
    """What tells this process from its forks, and from those on other machines."""
    return _THIS_IMPORT, os.getpid()


def _called(parcel: _Parcel) -> Any:
    return parcel.contents()


def _perform_once(parcel: _Parcel) -> Outcome | None:
    return None if _was_started_before(parcel.nonce) else perform(parcel.contents)


def _was_started_before(nonce: str) -> bool:
    """Dask gives a dead worker's task to another. Calling it lost lets the search count the tries itself."""
    if "distributed" not in sys.modules:
        return False
    import distributed

    try:
        distributed.get_worker()
    except ValueError:  # This is not a Dask task.
        return False
    started: Any = distributed.Event(f"peekless-{nonce}")  # type: ignore[no-untyped-call]
    if started.is_set():
        return True
    started.set()
    return False
