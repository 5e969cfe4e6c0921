"""What does a submission cost in time: beside scikit-learn's accuracy_score, and as a stored history grows?

Given the `src` folders of other checkouts, it times a stored submission beside theirs instead.
"""

import os
import subprocess
import sys
import tempfile
import time
import warnings
from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from statistics import median

import numpy as np
from sklearn.metrics import accuracy_score

from peekless import Holdout

ROWS = 10_000
LONG_HISTORY = 20_000
SOURCE = Path(__file__).parents[1] / "src"

Call = Callable[[np.ndarray], object]


def in_turns(calls: list[Call], entries: np.ndarray) -> list[float]:
    """Each call's median time in seconds. They take turns, so that a busy machine slows them alike."""
    times: list[list[float]] = [[] for _ in calls]
    for entry in entries:
        for call, taken in zip(calls, times, strict=True):
            start = time.perf_counter()
            call(entry)
            taken.append(time.perf_counter() - start)
    return [median(taken) for taken in times]


def in_memory(labels: np.ndarray, entries: np.ndarray) -> list[tuple[str, float]]:
    plain, guessing = (Holdout.create(None, labels=labels, classes=[0, 1]) for _ in range(2))
    calls = {
        "scikit-learn's accuracy_score": partial(accuracy_score, labels),
        "submit": plain.submit,
        "submit, with a guess": partial(guessing.submit, guess=0.85),
    }
    return list(zip(calls, in_turns(list(calls.values()), entries), strict=True))


def stored(labels: np.ndarray, entries: np.ndarray) -> list[tuple[str, float]]:
    """The 101 submissions around the 100th of one vault, in turns with those around the 20,000th of another."""
    with tempfile.TemporaryDirectory() as folder:
        holdouts = {
            age: Holdout.create(Path(folder, str(age)), labels=labels, classes=[0, 1])
            for age in (100, LONG_HISTORY)
        }
        for age, holdout in holdouts.items():
            for number in range(age - 51):
                holdout.submit(entries[number % len(entries)])
        times = in_turns([holdout.submit for holdout in holdouts.values()], entries[:101])
    return [(f"submission {age:,}", taken) for age, taken in zip(holdouts, times, strict=True)]


def beside(sources: list[str], labels: np.ndarray, entries: np.ndarray) -> list[tuple[str, float]]:
    """Each checkout submits in a process of its own, whenever it is sent a line, and says how long that took."""
    with ExitStack() as stack:
        workers = {
            name: stack.enter_context(
                subprocess.Popen(
                    [sys.executable, __file__, "--worker"],
                    stdin=subprocess.PIPE,
                    stdout=subprocess.PIPE,
                    bufsize=0,
                    env=os.environ | {"PYTHONPATH": source},
                )
            )
            for name, source in [*zip(sources, sources, strict=True), ("this checkout", str(SOURCE))]
        }
        times: dict[str, list[float]] = {name: [] for name in workers}
        for _ in range(len(entries)):
            for name, worker in workers.items():
                assert worker.stdin and worker.stdout
                worker.stdin.write(b"\n")
                times[name].append(float(worker.stdout.readline()))
    return [(name, median(taken)) for name, taken in times.items()]


def work(labels: np.ndarray, entries: np.ndarray) -> None:
    with tempfile.TemporaryDirectory() as folder:
        holdout = Holdout.create(Path(folder, "vault"), labels=labels, classes=[0, 1])
        for entry, _ in zip(entries, sys.stdin, strict=True):
            print(in_turns([holdout.submit], entry[None])[0], flush=True)


def main() -> None:
    warnings.filterwarnings("ignore", ".* holds these same rows")
    rng = np.random.default_rng(0)
    labels = rng.integers(2, size=ROWS)
    entries = labels ^ (rng.random((500, ROWS)) < rng.uniform(0.14, 0.2, (500, 1)))
    if sys.argv[1:] == ["--worker"]:
        work(labels, entries)
        return
    from peekless._report.table import table  # Another checkout may lack it.

    parts = (
        {"Stored": partial(beside, sys.argv[1:])}
        if sys.argv[1:]
        else {"In memory": in_memory, "Stored": stored}
    )
    for title, measure in parts.items():
        timed = measure(labels, entries)
        lines = [[name, f"{taken * 1e6:,.0f}", f"{taken / timed[0][1]:.2f}"] for name, taken in timed]
        print(table([f"{title}, {ROWS:,} rows", "Median µs", "Ratio"], lines, right=[1, 2]), end="\n\n")


if __name__ == "__main__":
    main()
