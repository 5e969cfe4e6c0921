"""The server's throughput and latency beside its bare health route, and its pages at 1,000 teams.

Given the source folder of another version, it compares the two versions' uploads and team's page instead.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
import warnings
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from functools import partial
from itertools import product
from pathlib import Path

import httpx
import numpy as np

from peekless import Holdout
from peekless._competition.members import add_teams
from peekless._competition.rules import change_rules
from peekless._holdout.holdout import holdout_over, service_of
from peekless._holdout.service import Asker
from peekless._report.table import table

ROWS, ROUNDS = 10_000, 21
RANDOM = np.random.default_rng(0)
LABELS = RANDOM.integers(0, 2, ROWS)


def competition(folder: Path, teams: int) -> tuple[Holdout, dict[str, str]]:
    holdout = Holdout.create(folder, labels=LABELS, ids=range(ROWS), classes=[0, 1], reserve=0.5, teams=teams)
    vault = service_of(holdout).vault
    change_rules(vault, daily_limit=1000, total_limit=1000)
    return holdout, add_teams(vault, [f"team {number}" for number in range(teams)])


def environment(source: str | None) -> dict[str, str] | None:
    return None if source is None else {**os.environ, "PYTHONPATH": source}


def hosted(folder: Path, teams: int, source: str | None = None) -> list[str]:
    """Make a competition with the commands of the version in `source`, and return its teams' tokens."""
    solution, roster = folder.with_suffix(".solution.csv"), folder.with_suffix(".roster.csv")
    solution.write_text("id,label\n" + "".join(f"{row},{it}\n" for row, it in enumerate(LABELS)))
    roster.write_text("team\n" + "".join(f"team {number}\n" for number in range(teams)))
    for words in (
        ["init", folder, "--solution", solution, "--reserve", 0.5, "--teams", teams],
        ["competition", "set", folder, "--daily-limit", 1000, "--total-limit", 1000],
        ["team", "import", folder, roster],
    ):
        command = [sys.executable, "-m", "peekless", *map(str, words), "--json"]
        output = subprocess.check_output(command, env=environment(source), stderr=subprocess.DEVNULL)
    return [team["token"] for team in json.loads(output)["teams"]]


@contextmanager
def serving(folder: Path, source: str | None = None) -> Iterator[str]:
    command = [sys.executable, "-m", "peekless", "serve", str(folder), "--port", "0", "--json"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, env=environment(source)) as process:
        try:
            yield json.loads(process.stdout.readline())["url"]
        finally:
            process.terminate()


def upload(client: httpx.Client, files: list[bytes], turn: int) -> httpx.Response:
    return client.post("/api/v1/submissions", files={"file": files[turn % len(files)]}, data={"key": turn})


def seconds(request: Callable[[], httpx.Response]) -> float:
    start = time.perf_counter()
    request().raise_for_status()
    return time.perf_counter() - start


def under_load(clients: list[httpx.Client], turns: range, request: Callable) -> tuple[float, float, float]:
    """Requests a second, and the median and 99th percentile of their milliseconds."""
    start = time.perf_counter()
    with ThreadPoolExecutor(len(clients)) as pool:
        waits = np.ravel(
            list(pool.map(lambda it: [seconds(partial(request, it, at)) for at in turns], clients))
        )
    return len(waits) / (time.perf_counter() - start), *np.percentile(waits * 1000, [50, 99])


def entries() -> list[bytes]:
    guesses = [
        np.where(RANDOM.random(ROWS) < RANDOM.uniform(0.7, 0.9), LABELS, 1 - LABELS) for _ in range(40)
    ]
    return [b"id,prediction\n" + b"".join(b"%d,%d\n" % row for row in enumerate(it)) for it in guesses]


def compare(folder: Path, other: str) -> None:
    """The two servers take turns in short rounds, so that both meet the same noise."""
    files, sides, rows = entries(), [], []
    with ExitStack() as stack:
        for name, source in (("this", None), ("other", other)):
            tokens = hosted(folder / name, 20, source)
            url = stack.enter_context(serving(folder / name, source))
            sides.append([httpx.Client(base_url=url, headers=bearer(it), timeout=120) for it in tokens])
            upload(sides[-1][0], files, -1)
        for count, first, each in ((1, 0, 20), (20, 500, 3)):
            rates = [
                [
                    under_load(side[:count], range(at, at + each), lambda it, turn: upload(it, files, turn))[
                        0
                    ]
                    for side in sides
                ]
                for at in range(first, first + ROUNDS * each, each)
            ]
            ours, theirs = np.median(rates, axis=0)
            rows.append([str(count), f"{ours:.0f}", f"{theirs:.0f}", f"{ours / theirs:.2f}"])
    print(table(["Clients", "Uploads a second", "The other's", "Ratio"], rows, right=range(4)))


def compare_team_page(folder: Path, other: str) -> None:
    """Each of 1,000 teams has one entry, and the team that looks has 100."""
    files, sides = entries(), []
    with ExitStack() as stack:
        for name, source in (("this-page", None), ("other-page", other)):
            own, *rivals = hosted(folder / name, 1000, source)
            client = httpx.Client(base_url=stack.enter_context(serving(folder / name, source)), timeout=120)
            for turn, token in enumerate([*[own] * 100, *rivals]):
                client.headers.update(bearer(token))
                upload(client, files, turn).raise_for_status()
            client.post("/sign-in", data={"token": own})
            sides.append(client)
        times = np.zeros((2 * ROUNDS, 2, 2))
        for turn, side in product(range(2 * ROUNDS), range(2)):
            upload(sides[side], files, -1 - turn)
            times[turn, :, side] = [1000 * seconds(partial(sides[side].get, "/team")) for _ in range(2)]
    rows = [
        [when, f"{ours:.1f}", f"{theirs:.1f}", f"{ours / theirs:.2f}"]
        for when, (ours, theirs) in zip(("After an upload", "Again"), np.median(times, axis=0), strict=True)
    ]
    print(table(["/team", "Median ms", "The other's", "Ratio"], rows, right=range(1, 4)))


def submissions(folder: Path) -> None:
    tokens, files, rows = hosted(folder, 50), entries(), []
    with serving(folder) as url:
        clients = [httpx.Client(base_url=url, headers=bearer(it), timeout=120) for it in tokens]
        upload(clients[0], files, -1)
        for some, turns in ((clients[:1], range(200)), (clients, range(200, 240))):
            bare = under_load(some, turns, lambda client, _: client.get("/health"))
            scored = under_load(some, turns, lambda client, turn: upload(client, files, turn))
            for route, (rate, median, tail) in (("health", bare), ("submit", scored)):
                figures = [f"{rate:,.0f}", f"{median:.1f}", f"{tail:.1f}", f"{bare[0] / rate:.1f}"]
                rows.append([route, str(len(some)), *figures])
    print(
        f"Uploads of {ROWS:,} rows, each committed to disk; {Holdout.open(folder).verify().events:,} verified."
    )
    header = ["Route", "Clients", "A second", "Median ms", "99th ms", "Time / health's"]
    print(table(header, rows, right=range(1, 6)))


def fill(holdout: Holdout, teams: list[str], rounds: int) -> None:
    """One commit serves for all of them."""
    service = service_of(holdout)
    with service.vault.database.writing():
        for turn in range(rounds):
            for team, right in zip(teams, RANDOM.normal(7600 + 6 * turn, 200, len(teams)), strict=True):
                predictions = np.where(np.arange(ROWS) < right, LABELS, 1 - LABELS)
                holdout_over(service.as_asker(Asker(team))).submit(predictions, name="entry")


def pages(folder: Path, teams: int, rounds: int) -> dict[str, float]:
    """The median milliseconds of each route, and those of the first look at the board."""
    holdout, tokens = competition(folder, teams)
    fill(holdout, list(tokens), rounds)
    token = tokens["team 0"]
    headers = {**bearer(token), "Cookie": f"peekless_token={token}"}
    with serving(folder) as url, httpx.Client(base_url=url, headers=headers, timeout=120) as client:
        client.get("/docs")
        times = {"/ (first look)": 1000 * seconds(partial(client.get, "/"))}
        for route in ("/health", "/", "/api/v1/board", "/standings.csv", "/team"):
            times[route] = 1000 * float(np.median([seconds(partial(client.get, route)) for _ in range(25)]))
    return times


def bearer(token: str) -> dict[str, str]:
    return {"Authorization": f"Bearer {token}"}


def main() -> None:
    warnings.filterwarnings("ignore", ".* holds these same rows")
    with tempfile.TemporaryDirectory() as folder:
        if sys.argv[1:]:
            compare(Path(folder), sys.argv[1])
            compare_team_page(Path(folder), sys.argv[1])
            return
        submissions(Path(folder, "load"))
        small, large = pages(Path(folder, "small"), 40, 25), pages(Path(folder, "large"), 1000, 100)
    print(
        "\nMedian ms for a signed-in team. Small: 40 teams, 1,000 entries. Large: 1,000 teams, 100,000 entries."
    )
    rows = [
        [it, f"{small[it]:.1f}", f"{large[it]:.1f}", f"{large[it] / large['/health']:.0f}"] for it in large
    ]
    print(table(["Route", "Small", "Large", "Large / health"], rows, right=range(1, 4)))


if __name__ == "__main__":
    main()
