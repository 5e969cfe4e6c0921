"""Starts the one process that works through a vault's queue. It outlives whoever started it."""

import subprocess
import sys
import threading

from peekless._errors import StorageError
from peekless._holdout.store import queue
from peekless._holdout.store.vault import Vault


def wake(vault: Vault) -> None:
    """Start a worker if runs are waiting and none is alive.

    The worker inherits a lock on a file, which the operating system frees however it ends.
    """
    if vault.folder is None or not queue.pending(vault):
        return
    import fcntl  # Only POSIX has it, and elsewhere no harness can be registered.

    runs = vault.folder / "runs"
    try:
        runs.mkdir(mode=0o700, exist_ok=True)
        with (vault.folder / "worker.lock").open("ab") as lock, (runs / "worker.log").open("ab") as log:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            module = "peekless._competition.runs.worker"
            worker = subprocess.Popen(
                [sys.executable, "-P", "-m", module, vault.folder, str(lock.fileno())],
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                pass_fds=[lock.fileno()],
                start_new_session=True,
            )
    except BlockingIOError:
        return
    except OSError as error:
        raise StorageError(f"Cannot start the process that runs candidates: {error.strerror}.") from None
    threading.Thread(target=worker.wait, daemon=True).start()
