"""Every operation on a holdout, through each interface that has it, at a usual size and at ten times that.

python -m benchmarks.operations [WORD ...]    only the operations whose names hold one of these words
"""

import compileall
import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
import warnings
from collections.abc import Callable, Iterator
from contextlib import ExitStack, chdir, closing
from dataclasses import dataclass, field
from functools import cached_property, partial
from itertools import groupby
from pathlib import Path
from typing import Any

import mcp
import numpy as np
import polars as pl
from anyio.from_thread import start_blocking_portal

import peekless
from peekless import Client, Holdout

COMMAND = [sys.executable, "-m", "peekless"]
ROWS, SLICES, ENTRIES, ITEMS = 20_000, 50, 300, 2_000
# Each time is the least of so many tries. A command is a whole process, and so takes longer.
TRIES = {"Python": 3, "Command": 2, "HTTP": 3, "MCP": 3}
HARNESS = ["sh", "-c", """awk -F, 'NR==FNR {w[$0]; next} FNR==1 || $1 in w' "$1" "$2" > "$3.csv" """, "-"]


def create(folder: str) -> Holdout:
    options = {"other_metrics": ["log_loss"], "slices": ["site"], "dev": 0.2, "reserve": 0.2}
    return Holdout.create(folder, labels="labels.csv", **options)


def of_labels(rows: int, sites: int) -> None:
    """In the working folder: a vault with text ids, a baseline and a leader, and files to give it."""
    random, total = np.random.default_rng(0), rows + 1000
    labels = random.integers(0, 2, total)
    table = pl.DataFrame({"id": [f"case-{row}" for row in range(total)], "label": labels})
    table = table.with_columns(site=random.integers(0, sites, total))
    table[:rows].write_csv("labels.csv")
    table[rows:].write_csv("more.csv")
    table[:rows].select("id", shift=pl.col("site") % 3).write_csv("shifts.csv")
    for name, skill in {"prod": 0.3, "model": 0.35}.items():
        chances = table.select("id", prediction=labels * skill + random.random(total) * (1 - skill))
        chances[:rows].sample(fraction=1, shuffle=True, seed=0).write_csv(f"{name}.csv", float_precision=5)
    with create("vault") as holdout:
        holdout.set_baseline("prod", "prod.csv")
        holdout.submit("model.csv", name="first")


def of_entries(entries: int) -> None:
    random = np.random.default_rng(0)
    with Holdout.create("vault", items=ITEMS, binary=True, reserve=0.5) as holdout:
        for number in range(entries):
            holdout.submit(random.random(ITEMS) < 0.7, name=f"e{number}")


def of_items(items: int) -> None:
    """Each item has four repeats, on a line each."""
    ids = [f"task/{item}" for item in range(items)]
    passed = np.random.default_rng(0).integers(0, 2, 4 * items)
    pl.DataFrame({"id": ids * 4, "score": passed}).write_ndjson("model.jsonl")
    Holdout.create("vault", items=ids, binary=True).close()


VAULTS: dict[str, tuple[int, Callable[[int], None]]] = {
    "rows": (ROWS, lambda rows: of_labels(rows, 4)),
    "slices": (SLICES, partial(of_labels, ROWS)),
    "entries": (ENTRIES, of_entries),
    "items": (ITEMS, of_items),
}


@dataclass(frozen=True)
class Operation:
    """`grows` names its vault. `call` is given a `Holdout` or a `Client`, and that vault's size.

    One that `changes` the vault gets a new copy for each try. `tool` is MCP's tool, with its arguments.
    """

    name: str
    grows: str
    call: Callable[[Any, int], object]
    words: Callable[[int], str]
    interfaces: tuple[str, ...] = ("Python", "Command")
    tool: tuple[str, dict[str, Any]] = field(default=("", {}))
    changes: bool = False


def question(name: str, verb: str, grows: str = "rows", file: str = "model.csv", **options: Any) -> Operation:
    flags = [
        f"--{key.replace('_', '-')}{'' if it is True else f'={it}'}" for key, it in options.items() if it
    ]
    return Operation(
        name,
        grows,
        lambda asked, _: getattr(asked, verb)(file, **options),
        lambda _: " ".join([verb, "vault", file, *flags]),
        tuple(TRIES),
        (verb, {"file": file, **options}),
    )


def read(name: str, *more: str, flags: str = "--json") -> Operation:
    def words(_: int) -> str:
        return f"{name} vault {flags}"

    return Operation(
        name, "entries", lambda it, _: getattr(it, name)(), words, ("Python", "Command", *more), (name, {})
    )


def change(name: str, call: Callable[[Holdout], object], words: str, grows: str = "rows") -> Operation:
    return Operation(name, grows, lambda holdout, _: call(holdout), lambda _: words, changes=True)


OPERATIONS = [
    change(
        "create",
        lambda _: create("copy/new").close(),
        "init copy/new --solution labels.csv --metric accuracy,log_loss --slice site --dev 0.2 --reserve 0.2",
    ),
    question("submit", "submit", screen=False),
    question("estimate log loss", "estimate", metric="log_loss"),
    question("estimate AUC", "estimate", metric="auc"),
    question("check F1 on a slice", "check", metric="f1", slice="site=1", guess=0.75, within=0.1),
    question("compare", "compare", against="prod"),
    question("compare F1", "compare", against="prod", metric="f1"),
    question("certified gate", "gate", beats="prod", certify=True),
    question("dev", "dev"),
    Operation(
        "set_baseline",
        "rows",
        lambda asked, _: asked.set_baseline("rival", "model.csv"),
        lambda _: "baseline vault rival model.csv",
        ("Python", "Command", "HTTP"),
    ),
    Operation(
        "run a candidate",
        "rows",
        lambda client, _: client.run("model.csv"),
        lambda _: "run vault --candidate model.csv",
        ("Command", "HTTP", "MCP"),
        ("run_candidate", {"file": "model.csv", "screen": False}),
    ),
    change("add 1,000 rows", lambda it: it.add_rows(labels="more.csv"), "rows add copy more.csv"),
    change("move_to_dev", lambda it: it.move_to_dev(100), "rows to-dev copy 100"),
    change(
        "add_slices",
        lambda it: it.add_slices(["shift"], table="shifts.csv"),
        "rows slices copy shifts.csv --slice shift",
    ),
    change("renew", Holdout.renew, "renew copy"),
    change("add 1,000 rows", lambda it: it.add_rows(labels="more.csv"), "rows add copy more.csv", "slices"),
    question("estimate pass@2", "estimate", "items", "model.jsonl", metric="pass@2"),
    read("status", "HTTP", "MCP"),
    read("history", "HTTP"),
    read("report", "HTTP", flags="--output report.html"),
    read("verify"),
    change("withdraw", lambda it: it.withdraw("e0"), "withdraw copy e0", "entries"),
    Operation(
        "reveal every entry",
        "entries",
        lambda holdout, entries: holdout.reveal([f"e{number}" for number in range(entries)]),
        lambda entries: "reveal copy " + " ".join(f"--entry=e{number}" for number in range(entries)),
        changes=True,
    ),
]


def command(*words: str) -> str:
    done = subprocess.run([*COMMAND, *words], capture_output=True, text=True, check=False)
    if done.returncode > 1:
        raise SystemExit(f"peekless {words[0]} failed: {done.stderr}")
    return done.stdout


class Interfaces(ExitStack):
    """The ways into the vault in the working folder. Each starts at its first use, which is not timed."""

    @cached_property
    def holdout(self) -> Holdout:
        return self.enter_context(Holdout.open("vault"))

    @cached_property
    def client(self) -> Client:
        token = json.loads(command("team", "add", "vault", "laptop", "--host", "--json"))["token"]
        server = self.enter_context(
            subprocess.Popen([*COMMAND, "serve", "vault", "--port=0", "--json"], stdout=subprocess.PIPE)
        )
        self.callback(server.terminate)
        return self.enter_context(Client(json.loads(server.stdout.readline())["url"], token=token))

    @cached_property
    def agent(self) -> Callable[..., Any]:
        Path("agent").mkdir()
        for file in Path().glob("model.*"):
            shutil.copy(file, "agent")
        words = [*COMMAND[1:], "mcp", "vault", "--folder=agent"]
        server = mcp.StdioServerParameters(command=COMMAND[0], args=words, env=dict(os.environ))
        portal = self.enter_context(start_blocking_portal())
        return partial(
            portal.call, self.enter_context(portal.wrap_async_context_manager(mcp.Client(server))).call_tool
        )

    def seconds(self, operation: Operation, interface: str, size: int) -> float:
        if operation.changes:
            shutil.rmtree("copy", ignore_errors=True)
            shutil.copytree("vault", "copy")
        with ExitStack() as stack:
            if interface == "Command":
                act = partial(command, *operation.words(size).split())
            elif interface == "MCP":
                act = partial(self.agent, *operation.tool)
            elif operation.changes:
                act = partial(operation.call, stack.enter_context(closing(Holdout.open("copy"))), size)
            else:
                act = partial(operation.call, self.client if interface == "HTTP" else self.holdout, size)
            start = time.perf_counter()
            result = act()
            seconds = time.perf_counter() - start
        if getattr(result, "is_error", False):
            raise SystemExit(f"{operation.name} failed: {result.content[0].text}")
        return seconds


def timed(operations: list[Operation], size: int) -> Iterator[dict[str, float]]:
    """For each of these operations on one vault, its seconds by interface."""
    with tempfile.TemporaryDirectory() as folder, chdir(folder), Interfaces() as ways:
        VAULTS[operations[0].grows][1](size)
        command("harness", "set", "vault", "--allow-uploads", "--", *HARNESS, "{ids}", "{candidate}", "{log}")
        for operation in operations:
            yield {
                name: min(ways.seconds(operation, name, size) for _ in range(TRIES[name]))
                for name in operation.interfaces
            }


def main() -> None:
    warnings.simplefilter("ignore", peekless.PeeklessWarning)
    compileall.compile_dir(Path(peekless.__file__).parent, quiet=1)  # As pip does, and a checkout may not.
    print(
        "Milliseconds at the usual size, and at ten times that. The growth is the greatest of their ratios.\n"
    )
    print(f"| Operation | Usual size | {' | '.join(TRIES)} | Growth |\n{'|---' * (len(TRIES) + 3)}|")
    wanted = [it for it in OPERATIONS if any(word in it.name for word in sys.argv[1:] or [""])]
    for grows, group in groupby(wanted, lambda it: it.grows):
        operations, size = list(group), VAULTS[grows][0]
        usual, large = (list(timed(operations, it)) for it in (size, 10 * size))
        for operation, few, many in zip(operations, usual, large, strict=True):
            cells = [f"{1000 * few[it]:,.0f} / {1000 * many[it]:,.0f}" if it in few else "" for it in TRIES]
            growth = max(many[it] / few[it] for it in few)
            print(f"| {operation.name} | {size:,} {grows} | {' | '.join(cells)} | {growth:.1f} |", flush=True)


if __name__ == "__main__":
    main()
