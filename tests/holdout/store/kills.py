"""Real kills, at each SQL statement of one call. They fork, so a test runs them in an interpreter of their own."""

import itertools
import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

from peekless import Holdout
from peekless._storage.connection import Connection


def in_new_interpreter(function, *arguments):
    code = f"from {function.__module__} import {function.__name__} as it; it(*{list(map(str, arguments))})"
    subprocess.run(
        [sys.executable, "-W", "ignore", "-c", code], check=True, cwd=Path(__file__).parents[3], timeout=240
    )


def left_by_kills(vault, parent, call, stride=1):
    """Yield a copy of `vault` for each statement before which `call` was killed, and one where it was not."""
    make = Connection.__init__
    for step in itertools.count(0, stride):
        folder = shutil.copytree(vault, Path(parent, f"killed-{step}"))
        if (process := os.fork()) == 0:
            left = iter(range(step))

            def traced(self, *arguments, left=left):
                make(self, *arguments)
                if arguments[0] is not None:  # A cache of one page has the kill find the file half written.
                    self.executescript("PRAGMA cache_size = 1; PRAGMA cache_spill = 1")
                    self.set_trace_callback(
                        lambda _: next(left, None) is None and os.kill(os.getpid(), signal.SIGKILL)
                    )

            try:
                Connection.__init__ = traced
                call(Holdout.open(folder))
                os._exit(0)
            finally:
                os._exit(1)
        status = os.waitstatus_to_exitcode(os.waitpid(process, 0)[1])
        assert status in (0, -signal.SIGKILL)
        yield Holdout.open(folder)
        if not status:
            assert step > 30
            return
