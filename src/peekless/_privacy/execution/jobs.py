"""`JobExecutor`, and the program that each of its jobs runs."""

import os
import pickle
import subprocess
import sys
from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any

import cloudpickle  # type: ignore[import-untyped]

from peekless._errors import InputError
from peekless._privacy.execution.dispatch import not_submitted

_STARTED = b"\npeekless job started\n"  # A launcher may print lines of its own before this.
_MOST_STARTS = 3
_MOST_JOBS = 1024


class JobExecutor(ThreadPoolExecutor):
    """Makes each run of a search as one command, such as a cluster's job. A job that dies is a lost run.

    The run and its secret seed go to the job's standard input, and its outcome comes back on standard output, so
    neither is in an argument or a file. A list of the jobs still shows how many runs there were, which is secret.

    Args:
        launcher: The words before the Python command, such as `["srun", "--gpus=1"]`. It must wait for the job,
            and pass its input and output through. With none, a job is a process on this machine.
        python: The Python that a job runs. It needs peekless, and whatever the run imports.

    Raises:
        InputError: If `launcher` is not a list of words.

    Examples:
        >>> from peekless import JobExecutor
        >>> with JobExecutor(["env", "OMP_NUM_THREADS=1"]) as executor:
        ...     executor.submit(lambda size: 2 * size, 21).result()
        42
    """

    def __init__(self, launcher: Sequence[str] = (), *, python: str = sys.executable) -> None:
        if not isinstance(launcher, list | tuple):
            raise InputError(f'launcher must be a list, such as ["srun", "--gpus=1"]; got {launcher!r:.60}.')
        super().__init__(_MOST_JOBS)
        self._command = [*launcher, python, "-m", __name__]

    def submit(self, function: Any, /, *arguments: Any, **named: Any) -> Future[Any]:
        """Start one job.

        Args:
            function: What the job calls. It may be a lambda.
            *arguments: Its arguments.
            **named: Its named arguments.

        Returns:
            The future of its result.
        """
        return super().submit(self._job, cloudpickle.dumps((function, arguments, named)))

    def _job(self, call: bytes) -> Any:
        for _ in range(_MOST_STARTS):
            job = subprocess.run(self._command, input=call, stdout=subprocess.PIPE, check=False)
            _, started, reply = job.stdout.partition(_STARTED)
            if started and job.returncode:
                raise ChildProcessError("The job died.")
            if started and not reply:
                raise pickle.PicklingError("The job's result does not pickle.")
            if started:
                return pickle.loads(reply)
        # Counted as lost, every run would soon be a crash, and an outage would waste the search.
        raise not_submitted(f"{self._command[0]!r} started no job, and gave status {job.returncode}")


def _serve() -> None:
    with os.fdopen(os.dup(1), "wb") as out:
        os.dup2(2, 1)  # Whatever the run prints goes to standard error.
        function, arguments, named = pickle.load(sys.stdin.buffer)
        out.write(_STARTED)
        out.flush()
        result = function(*arguments, **named)
        try:
            out.write(cloudpickle.dumps(result))
        except (MemoryError, OSError):
            raise
        except Exception:  # Its text may quote the data.
            return


if __name__ == "__main__":
    _serve()
