"""`peekless submit` against a pandas and scikit-learn script, whole process, on shuffled rows.

python -m benchmarks.command_speed [ROWS ...]
"""

import compileall
import json
import os
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import peekless

ROWS = (10_000, 1_000_000, 10_000_000)
STEP = 0.001
COMMAND = [sys.executable, "-m", "peekless"]

SCRIPT = """
import sys
import pandas as pd
from sklearn import metrics

both = pd.read_csv(sys.argv[1]).merge(pd.read_csv(sys.argv[2]), on="id")
print(getattr(metrics, sys.argv[3])(both["label"], both["prediction"]))
"""


@dataclass(frozen=True)
class Case:
    name: str
    text_ids: bool
    options: tuple[str, ...]
    peer_metric: str


CASES = (
    Case("classes, whole-number ids", False, (), "accuracy_score"),
    Case("classes, text ids", True, (), "accuracy_score"),
    Case("numbers, whole-number ids", False, ("--metric", "mae", "--range", "0,1"), "mean_absolute_error"),
)


@dataclass(frozen=True)
class Run:
    seconds: float
    cpu_seconds: float
    megabytes: float
    output: str


def write_files(folder: Path, rows: int, case: Case) -> None:
    import numpy as np
    import polars as pl

    generator = np.random.default_rng(0)
    if case.options:
        labels, predictions = generator.random(rows), generator.random(rows)
    else:
        labels = generator.integers(0, 10, rows)
        predictions = np.where(generator.random(rows) < 0.85, labels, generator.integers(0, 10, rows))
    table = pl.DataFrame({"id": np.arange(rows), "label": labels, "prediction": predictions})
    if case.text_ids:
        table = table.with_columns(id=pl.format("image_{}.png", "id"))
    table.select("id", "label").write_csv(folder / "solution.csv", float_precision=6)
    shuffled = table.select("id", "prediction")[generator.permutation(rows)]
    shuffled.write_csv(folder / "submission.csv", float_precision=6)


def run(*arguments: object) -> Run:
    start = time.perf_counter()
    with subprocess.Popen(list(map(str, arguments)), stdout=subprocess.PIPE, text=True) as process:
        output = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode:
        raise SystemExit(f"{arguments} failed.")
    peak = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    return Run(time.perf_counter() - start, usage.ru_utime + usage.ru_stime, peak / 1e6, output)


def compare(rows: int, case: Case) -> tuple[Run, Run]:
    """The quickest of several runs of each, taken in turn."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        # A child's peak memory starts from its parent's, so this process never holds the data.
        with ProcessPoolExecutor(1) as pool:
            pool.submit(write_files, folder, rows, case).result()
        solution, submission, vault = folder / "solution.csv", folder / "submission.csv", folder / "vault"
        run(*COMMAND, "init", vault, "--solution", solution, "--step", STEP, *case.options)
        ours, theirs = [], []
        for _ in range(3 if rows <= 1_000_000 else 1):
            ours.append(run(*COMMAND, "submit", vault, submission, "--json"))
            theirs.append(run(sys.executable, "-c", SCRIPT, solution, submission, case.peer_metric))
    if abs(json.loads(ours[0].output)["best_score"] - float(theirs[0].output)) > STEP:
        raise SystemExit("The two scores differ.")
    return min(ours, key=lambda run: run.seconds), min(theirs, key=lambda run: run.seconds)


def main() -> None:
    # pip compiles what it installs, as it did the script's libraries. A checkout may not be compiled.
    compileall.compile_dir(Path(peekless.__file__).parent, quiet=1)
    print(
        "| Table | Rows | submit | Script | Time ratio | CPU ratio | submit's peak | Script's | Memory ratio |"
    )
    print("|---" * 9 + "|")
    for case in CASES:
        for rows in list(map(int, sys.argv[1:])) or ROWS:
            ours, theirs = compare(rows, case)
            print(
                f"| {case.name} | {rows:,} | {ours.seconds:.2f} s | {theirs.seconds:.2f} s "
                f"| {ours.seconds / theirs.seconds:.2f} | {ours.cpu_seconds / theirs.cpu_seconds:.2f} "
                f"| {ours.megabytes:,.0f} MB | {theirs.megabytes:,.0f} MB "
                f"| {ours.megabytes / theirs.megabytes:.2f} |",
                flush=True,
            )


if __name__ == "__main__":
    main()
