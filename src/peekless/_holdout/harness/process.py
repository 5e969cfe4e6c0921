"""Runs a command with no shell and no terminal, within limits on its time and on the output that is kept."""

import os
import re
import select
import shutil
import signal
import subprocess
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from peekless._holdout.store.runs import NotStarted
from peekless._shared.text import quoted

KEPT_OUTPUT = 2**20
_SECONDS_TO_TIDY_UP = 5
_SECONDS_BETWEEN_LOOKS = 0.05
# The second `read` returns when the pipe closes, which the operating system sees to however its writer dies.
_WATCHDOG = f"""
read group || exit
read nothing
kill -s TERM -- "-$group" && sleep {_SECONDS_TO_TIDY_UP} && kill -s KILL -- "-$group"
"""


@dataclass(frozen=True, repr=False)
class Ended:
    """`status` is None if time ran out. `output` is the end of standard output and error together."""

    status: int | None
    output: bytes


def check_startable(program: str, directory: Path | None = None) -> None:
    """Refuse a program that the operating system would not start in `directory`, without starting it."""
    if reason := _obstacle(str(directory / program) if directory and "/" in program else program):
        raise NotStarted(f"Cannot start {quoted(program, 200)}: {reason}. Nothing was spent.")


def _obstacle(program: str) -> str | None:
    if os.name != "posix":
        return "a harness command needs a POSIX system, such as Linux, to end it if it hangs. On Windows, use WSL"
    path = shutil.which(program)
    if path is None:
        return (
            "there is no such program, or it is not executable. There is no shell, so give a program and its "
            "arguments as separate words, as in: -- python harness.py. A file of results goes before any --"
        )
    with suppress(OSError), Path(path).open("rb") as file:  # A program need not be readable.
        start = file.read(256)
        if named := re.match(rb"#![ \t]*([^ \t\n\0]+)", start):
            interpreter = os.fsdecode(named[1])
            if not os.access(interpreter, os.X_OK):
                return f"its first line names {quoted(interpreter)}, which is not a program. Mend that line"
        elif b"\0" not in start:
            return "it is a script with no #! line. Add one, or put its interpreter before it"
    return None


def run_command(
    command: Sequence[str],
    variables: Mapping[str, str],
    timeout: float,
    directory: Path | None = None,
    show: Callable[[bytes], None] | None = None,
) -> Ended:
    """Run `command`, then end its whole process group, even if this process is killed."""
    output = bytearray()

    def gather(part: bytes) -> None:
        output.extend(part)
        del output[:-KEPT_OUTPUT]
        if show and part:
            show(part)

    with _watchdog() as watchdog:
        process = _start(command, variables, directory=directory)
        try:
            os.write(watchdog, b"%d\n" % process.pid)
            status = _watch(process, gather, timeout)
        finally:
            _end_group(process, gather)
    return Ended(status, bytes(output))


@contextmanager
def _watchdog() -> Iterator[int]:
    """Yield a pipe that takes a process group's number. If this process dies in the block, that group is ended."""
    with _start(["/bin/sh", "-c", _WATCHDOG], {}, stdin=subprocess.PIPE) as process:
        assert process.stdin is not None
        try:
            yield process.stdin.fileno()
        finally:
            process.kill()


def _start(
    command: Sequence[str],
    variables: Mapping[str, str],
    stdin: int = subprocess.DEVNULL,
    directory: Path | None = None,
) -> "subprocess.Popen[bytes]":
    try:
        return subprocess.Popen(
            command,
            env={**os.environ, **variables},
            cwd=directory,
            stdin=stdin,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            start_new_session=True,
        )
    except OSError as error:
        raise NotStarted(
            f"Cannot start {quoted(command[0], 200)}: {error.strerror}. Mend the command."
        ) from None


def _end_group(process: "subprocess.Popen[bytes]", gather: Callable[[bytes], None]) -> None:
    try:
        _signal_group(process, signal.SIGTERM)
        _watch(process, gather, _SECONDS_TO_TIDY_UP)
    finally:
        _signal_group(process, signal.SIGKILL)
        assert process.stdout is not None
        process.stdout.close()
        with suppress(subprocess.TimeoutExpired):  # Another user's process cannot be killed.
            process.wait(_SECONDS_TO_TIDY_UP)


def _watch(process: "subprocess.Popen[bytes]", gather: Callable[[bytes], None], seconds: float) -> int | None:
    """Gather output until the process ends or time is up. A child of it may hold the pipe open for longer."""
    assert process.stdout is not None
    deadline, pipes = time.monotonic() + seconds, [process.stdout.fileno()]
    while True:
        status = process.poll()
        if select.select(pipes, [], [], _SECONDS_BETWEEN_LOOKS if status is None else 0)[0]:
            part = os.read(pipes[0], KEPT_OUTPUT)
            gather(part)
            pipes = pipes if part else []
        if status is not None or time.monotonic() >= deadline:
            return status


def _signal_group(process: "subprocess.Popen[bytes]", number: int) -> None:
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(process.pid, number)
