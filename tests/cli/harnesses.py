"""Harness commands for the tests of `run` and `reveal`."""

import sys
import time
from pathlib import Path

IDS = [f"q{number}" for number in range(40)]
_START = """
import os, subprocess, sys, time
from pathlib import Path
ids, log = Path(os.environ["PEEKLESS_IDS"]).read_text().splitlines(), Path(os.environ["PEEKLESS_LOG"])
def write(score, path=log):
    Path(path).write_text("id,score\\n" + "".join(f"{id},{score(int(id[1:]))}\\n" for id in reversed(ids)))
"""


def harness(code, *arguments):
    """`--` and a command that runs `code`, which can use `ids`, `log` and `write(score of an id's number)`."""
    return ["--", sys.executable, "-S", "-c", _START + code, *map(str, arguments)]


def runs(vault):
    return sorted((vault / "runs").iterdir())


def wait_until(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def is_locked(path: Path):
    """Whether the process that `HOLD_LOCK` ran in is still alive."""
    import fcntl

    with path.open("a") as file:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            return True
    return False


# Starts a child that ignores SIGTERM and keeps the file `sys.argv[1]` locked for as long as it lives.
HOLD_LOCK = """
import fcntl, signal
signal.signal(signal.SIGTERM, signal.SIG_IGN)
lock = open(sys.argv[1], "w"); fcntl.flock(lock, fcntl.LOCK_EX)
if not os.fork():
    lock.write("held"); lock.flush(); time.sleep(30); os._exit(0)
signal.signal(signal.SIGTERM, signal.SIG_DFL)
"""
