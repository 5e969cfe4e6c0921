"""Runs a reader in another process, where its memory and time are limited and its crash harms nothing.

A few kilobytes of Parquet or xlsx can unpack to terabytes, and their parsers are native code. The process is
kept for the next file. What it prints is dropped, since a parser's complaint may quote a cell. It runs as the
same user, so it is a guard against exhaustion and crashes, and not a sandbox.
"""

import atexit
import gc
import os
import pickle
import sys
import threading
import time
import warnings
from collections.abc import Callable, Iterator, KeysView, ValuesView
from contextlib import suppress
from dataclasses import dataclass
from functools import partial, wraps
from typing import IO, Any, NoReturn, ParamSpec, TypeVar

from peekless._errors import InputError, PeeklessError
from peekless._shared.spelling import option, spelled_by
from peekless._tables.notices import kept_warnings, warn

_Arguments = ParamSpec("_Arguments")
_Result = TypeVar("_Result")
_Answer = tuple[Any, Exception | None, list[str]]

# A process that has grown past this is not kept, which gives its memory back.
_KEPT_BYTES = 250 * 10**6
_UNSENT = Exception()
_NOT_SENT = (
    "This input has to be read in another process, and cannot be sent there. Pass plain lists, arrays, dicts, "
    "frames or paths."
)


@dataclass(frozen=True)
class Limits:
    """`refusal` is raised for work that passes either limit, or crashes."""

    memory_bytes: float
    seconds: float
    refusal: Exception


@dataclass
class _Worker:
    pid: int
    answers: IO[bytes]
    end: Callable[[], None]
    # None for a process that was forked with its one job.
    jobs: IO[bytes] | None = None
    has_ended: Callable[[], bool] = lambda: False
    most_bytes: int = 0


_idle: list[_Worker] = []
_may_fork = sys.platform == "linux"
_is_worker = False
_polars_hangs = False


def polars_hangs() -> bool:
    """Whether this process was forked from one that had polars, whose threads it would wait on for ever."""
    return _polars_hangs


def fork_safe(function: Callable[_Arguments, _Result]) -> Callable[_Arguments, _Result]:
    """`function`, run in another process where polars would hang in this one."""

    @wraps(function)
    def safe(*arguments: _Arguments.args, **named: _Arguments.kwargs) -> _Result:
        if _polars_hangs:
            return in_reading_process(partial(safe, *arguments, **named))
        return function(*arguments, **named)

    return safe


def in_reading_process(work: Callable[[], _Result], limits: Limits | None = None) -> _Result:
    """The result of `work` in another process, with its errors and warnings. `work` must pickle."""
    if _is_worker:
        return work()
    limits = limits or Limits(float("inf"), float("inf"), PeeklessError("The reader's process was stopped."))
    worker, answer, done = _take(work), None, threading.Event()
    watch = threading.Thread(target=_watch, args=(worker, limits, done), daemon=True)
    watch.start()
    try:
        answer = _ask(worker, work)
    finally:
        done.set()
        watch.join()
        if answer and answer[1] is not _UNSENT and worker.jobs and worker.most_bytes < _KEPT_BYTES:
            _idle.append(worker)
        else:
            worker.end()
    if answer is None or isinstance(answer[1], MemoryError):
        raise limits.refusal
    result, error, warned = answer
    for message in warned:
        warn(_spelled(message))
    if isinstance(error, InputError):
        error.args = (_spelled(str(error)),)
    if error is not None:
        raise InputError(_NOT_SENT) if error is _UNSENT else error
    return result  # type: ignore[no-any-return]


def _unspelled(name: str, value: str | None) -> str:
    """An option between zero bytes, for the calling process to spell: only it knows the surface in use."""
    return f"\0{name}={value or ''}\0"


def _spelled(message: str) -> str:
    parts = message.split("\0")
    for at in range(1, len(parts), 2):
        name, _, value = parts[at].partition("=")
        parts[at] = option(name, value or None)
    return "".join(parts)


def _ask(worker: _Worker, work: Callable[[], object]) -> _Answer | None:
    if worker.jobs:
        try:
            _Pickler(worker.jobs, pickle.HIGHEST_PROTOCOL).dump((_folder(), work))
            worker.jobs.flush()
        except OSError:
            pass  # The process has ended, and may have said why.
        except Exception:
            return None, _UNSENT, []
    with suppress(Exception):
        return pickle.load(worker.answers) or (None, _UNSENT, [])
    return None


def _folder() -> str:
    with suppress(OSError):
        return os.getcwd()  # noqa: PTH109
    return os.sep


class _Pickler(pickle.Pickler):
    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, Iterator | KeysView | ValuesView):
            return list, (list(value),)
        if _polars_hangs and isinstance(value, sys.modules["polars"].Series):
            return type(value), (value.name, value.to_list(), value.dtype)
        if _polars_hangs and isinstance(value, sys.modules["polars"].DataFrame):
            return type(value), (value.get_columns(),)
        return NotImplemented


def _watch(worker: _Worker, limits: Limits, done: threading.Event) -> None:
    deadline = time.monotonic() + limits.seconds
    if done.wait(0.02):
        return
    import psutil

    with suppress(psutil.Error):
        process = psutil.Process(worker.pid)
        shared = 0 if worker.jobs else psutil.Process().memory_info().rss
        while not done.wait(0.01):
            worker.most_bytes = max(worker.most_bytes, process.memory_info().rss - shared)
            if worker.most_bytes > limits.memory_bytes or time.monotonic() > deadline:
                worker.most_bytes = sys.maxsize
                process.kill()


def _take(work: Callable[[], object]) -> _Worker:
    global _may_fork
    # A command reads one file, and a fork saves it starting Python twice. Threads would make that unsafe.
    may_fork, _may_fork = _may_fork and threading.active_count() == 1 and "polars" not in sys.modules, False
    with suppress(IndexError):
        while (worker := _idle.pop()).has_ended():
            worker.end()
        return worker
    with suppress(OSError, EOFError, pickle.PickleError):
        return _forked(work) if may_fork else _started()
    raise PeeklessError(
        f"The process that reads files did not start. Check that {sys.executable} can import peekless, and "
        "that memory and processes are to spare."
    )


def _forked(work: Callable[[], object]) -> _Worker:
    reading, writing = os.pipe()
    if not (pid := os.fork()):
        try:
            os.close(reading)
            _become_worker()
            _answer(work, os.fdopen(writing, "wb"))
        finally:
            os._exit(0)
    os.close(writing)
    answers = os.fdopen(reading, "rb")

    def end() -> None:
        with answers, suppress(OSError):
            os.kill(pid, 9)
            os.waitpid(pid, 0)

    return _Worker(pid, answers, end)


def _started() -> _Worker:
    from subprocess import DEVNULL, PIPE, Popen

    settings = {"PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path)), "OPENBLAS_NUM_THREADS": "1"}
    command = [sys.executable, "-P", "-c", f"from {__name__} import serve; serve()"]
    process = Popen(
        command, stdin=PIPE, stdout=PIPE, stderr=DEVNULL, env=os.environ | settings, start_new_session=True
    )
    assert process.stdout is not None

    def end() -> None:
        with suppress(OSError), process:
            process.kill()

    # It gives its own id, since on Windows `process` may be only its launcher.
    pid = pickle.load(process.stdout)
    return _Worker(pid, process.stdout, end, process.stdin, lambda: process.poll() is not None)


def serve() -> NoReturn:
    """Answer the jobs on standard input, until the process that started this one ends."""
    answers = os.fdopen(os.dup(1), "wb")
    _become_worker()
    _send(os.getpid(), answers)
    with suppress(Exception):
        while True:
            folder, work = pickle.load(sys.stdin.buffer)
            os.chdir(folder)
            _answer(work, answers)
            del work
            os.chdir(os.sep)
    with suppress(OSError):
        _send(None, answers)
    os._exit(0)


def _become_worker() -> None:
    global _is_worker
    _is_worker = True
    # What a forked process inherited, such as a database connection, is not its own to close.
    gc.freeze()
    # Collecting garbage among millions of parsed values would take longer than parsing them.
    gc.set_threshold(200_000, 100, 100)
    for printed in (1, 2):
        os.dup2(os.open(os.devnull, os.O_WRONLY), printed)


def _answer(work: Callable[[], object], answers: IO[bytes]) -> None:
    result = error = None
    with kept_warnings() as warned, warnings.catch_warnings(action="ignore"), spelled_by(_unspelled):
        try:
            result = work()
        except Exception as raised:
            error = raised.with_traceback(None)
    _send((result, error, warned), answers)


def _send(answer: object, answers: IO[bytes]) -> None:
    pickle.dump(answer, answers, pickle.HIGHEST_PROTOCOL)
    answers.flush()


@atexit.register
def _end_idle() -> None:
    while _idle:
        _idle.pop().end()


def _after_fork() -> None:
    global _polars_hangs
    _polars_hangs = "polars" in sys.modules
    # The parent's processes are not this one's to use or to stop: asking after them only disowns them.
    while _idle:
        worker = _idle.pop()
        worker.has_ended()
        worker.end()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_after_fork)
