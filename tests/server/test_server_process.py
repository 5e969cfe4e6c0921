"""`peekless serve` as a real process: a whole competition, and a server that is killed under load."""

import csv
import signal
import subprocess
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import httpx
import numpy as np
import pytest

from peekless import BudgetExhausted, Client, ClosedError
from peekless._competition.members import add_teams
from tests.inner import vault_of
from tests.server.hosting import as_csv, bearer, csv_of, make_holdout, server_process


def rows_of(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


@pytest.mark.slow
def test_forty_teams_from_roster_to_exported_standings(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    random = np.random.default_rng(7)
    labels, private = random.integers(0, 2, 2000), random.permutation(2000) < 1000
    usage = np.where(private, "Private", "Public")
    solution = [f"{id},{label},{use}\n" for id, (label, use) in enumerate(zip(labels, usage, strict=True))]
    (tmp_path / "solution.csv").write_text("id,label,Usage\n" + "".join(solution))
    (tmp_path / "roster.csv").write_text(
        "seat,team\n" + "".join(f"{it},team {it // 3}\n" for it in range(120))
    )
    for command in [
        "init vault --solution solution.csv --teams 40 --step 0.02",
        "team import vault roster.csv --out tokens.csv",
        "competition set vault --daily-limit 2 --total-limit 2 --deadline 2999-01-01",
    ]:
        assert cli(*command.split()).status == 0
    tokens = {row["team"]: row["token"] for row in rows_of(tmp_path / "tokens.csv")}
    assert len(tokens) == 40

    on_reserve, on_board = {}, {}
    with (
        server_process("vault", stderr=subprocess.PIPE) as (process, url),
        httpx.Client(base_url=url) as http,
    ):
        assert url.startswith("http://127.0.0.1:")
        for place, (team, token) in enumerate(tokens.items()):
            right = [random.random(2000) < skill + place / 200 for skill in (0.6, 0.75)]
            for entry in right:
                file = as_csv(dict(enumerate(np.where(entry, labels, 1 - labels))))
                http.post(
                    "/api/v1/submissions", headers=bearer(token), files={"file": file}
                ).raise_for_status()
            if chooses_its_first := place % 10 == 0:
                number = http.get("/api/v1/team", headers=bearer(token)).json()["history"][0]["number"]
                http.put("/api/v1/team/choice", headers=bearer(token), json={"numbers": [number]})
            on_reserve[team] = right[0 if chooses_its_first else 1][private].sum() / 1000
            on_board[team] = right[1][~private].sum() // 20 / 50
        with Client(url, token=tokens["team 0"]) as client:
            with pytest.raises(BudgetExhausted):
                client.submit(dict(enumerate(labels)))
            cli("competition", "set", "vault", "--deadline", "now")
            with pytest.raises(ClosedError):
                client.submit(dict(enumerate(labels)))
        assert cli("reveal", "vault").status == cli("competition", "export", "vault", "out.csv").status == 0
        assert http.get("/standings.csv").content == (tmp_path / "out.csv").read_bytes()
        process.send_signal(signal.SIGINT)
        assert process.communicate(timeout=60)[1].strip() == b""

    rows = rows_of(tmp_path / "out.csv")
    assert {row["team"]: float(row["final_score"]) for row in rows} == on_reserve
    assert {row["team"]: float(row["holdout_score"]) for row in rows} == on_board
    ranks = [1 + sum(other > on_reserve[row["team"]] for other in on_reserve.values()) for row in rows]
    assert [int(row["final_rank"]) for row in rows] == ranks == sorted(ranks)
    assert cli("verify", "vault").status == 0


@pytest.mark.slow
def test_each_of_2000_submissions_is_scored_once_though_the_server_is_killed(tmp_path):
    holdout = make_holdout(tmp_path / "vault", step=0.01)
    vault = vault_of(holdout)
    tokens = add_teams(vault, [f"team {number}" for number in range(50)])
    for score in range(50, 90):
        (tmp_path / f"{score}.csv").write_bytes(csv_of(score))

    def compete(team, url):
        with Client(url, token=tokens[team], retry_for=300) as client:
            return {
                (team, str(score)): vars(client.submit(tmp_path / f"{score}.csv", name=str(score)))
                for score in range(50, 90)
            }

    with ThreadPoolExecutor(50) as pool:
        port, clients = 0, []
        for killed_at in (300, 700, 1100, 1500, None):
            with server_process(vault.folder, port) as (process, url):
                port = httpx.URL(url).port
                clients = clients or [pool.submit(compete, team, url) for team in tokens]
                while not all(it.done() for it in clients) and vault.tally().events < (killed_at or np.inf):
                    assert process.poll() is None
                    time.sleep(0.02)
                assert killed_at is None or vault.tally().events < 2000
    told = {entry: answer for client in clients for entry, answer in client.result().items()}
    stored = [((it.team, it.question["names"][0]), it.answer) for it in holdout.history()]
    assert len(told) == 2000
    assert Counter(entry for entry, _ in stored) == Counter(told.keys())
    assert dict(stored) == told
    assert holdout.verify().events == 2000
