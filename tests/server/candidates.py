"""A harness for the tests of candidates. It runs its candidate as code, which is the hardest case to guard."""

import os
import sys

from peekless._competition.runs import worker
from peekless._competition.runs.registering import register
from peekless._holdout.harness.hosted import Registration
from peekless._holdout.holdout import service_of
from peekless._holdout.store import queue
from tests.cli.harnesses import is_locked, wait_until

IDS = [f"q{number}" for number in range(120)]
# Items 0 to 19 are dev, 20 to 99 are scored, and 100 to 119 are the reserve.
SETTINGS = {
    "items": IDS,
    "binary": True,
    "step": 0.05,
    "dev": [number < 20 for number in range(120)],
    "reserve": [number >= 100 for number in range(120)],
}
RUNNER = """
import os, sys, time
from pathlib import Path
candidate, ids, log = map(Path, sys.argv[1:])
numbers = [int(id[1:]) for id in ids.read_text().split()]
on_dev = max(numbers) < 20
def write(right):
    log.write_text("id,score\\n" + "".join(f"q{n},{int(right(n))}\\n" for n in numbers))
exec(candidate.read_text())
"""
COMMAND = [sys.executable, "-S", "-c", RUNNER, "{candidate}", "{ids}", "{log}"]
GOOD = b"write(lambda n: n % 4 > 0)"


def on_scored(code):
    """A candidate that is good on the dev items, and runs `code` on the others."""
    return f"if on_dev: {GOOD.decode()}\nelse: {code}".encode()


def give_harness(holdout, command=COMMAND, **settings):
    service = service_of(holdout)
    register(service, Registration(command, str(service.vault.folder.parent), **{"timeout": 30, **settings}))


def work_through(holdout):
    """Work the queue in this process, which spares starting one."""
    worker.work(service_of(holdout), os.open(os.devnull, os.O_RDONLY))


def wait_for_rest(vault):
    """Until the queue is empty and its worker gone."""
    wait_until(lambda: not queue.pending(vault) and not is_locked(vault.folder / "worker.lock"))
