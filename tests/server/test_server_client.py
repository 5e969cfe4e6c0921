"""The client gives what a local holdout gives, and retries safely."""

import json
import os
import re
import socket
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import httpx
import numpy as np
import pandas as pd
import polars as pl
import pytest

from peekless import AccessDenied, BudgetExhausted, Client, ClosedError, InputError, ServerUnreachable
from tests.server.hosting import BROKEN, IDS, LABELS, ROWS, csv_of, make_holdout, predictions
from tests.server.visiting import HOW_TO

CHANCES = np.random.default_rng(1).dirichlet([1, 1], ROWS) + 0.4 * (LABELS[:, None] == ["cat", "dog"])
PROBABILITIES = {"metric": "brier", "classes": ["cat", "dog"], "step": 0.001}
GUESSES = predictions(73)
IN_ORDER = list(GUESSES.values())


@pytest.mark.parametrize(
    ("settings", "sources"),
    [
        (
            {"step": 0.01},
            [
                GUESSES,
                pd.Series(GUESSES).iloc[::-1],
                pd.DataFrame({"id": IDS, "age": 3, "prediction": IN_ORDER}),
                pl.DataFrame({"prediction": IN_ORDER, "id": IDS}).reverse(),
            ],
        ),
        (
            {"step": 0.01, "ids": None},
            [IN_ORDER, np.array(IN_ORDER), pd.Series(IN_ORDER).rename_axis("id").iloc[::-1]],
        ),
        (
            {**PROBABILITIES, "ids": None},
            [
                CHANCES,
                CHANCES.tolist(),
                CHANCES.astype("f4")[:, 1] / 2,
                pd.DataFrame(CHANCES, columns=["dog", "cat"]),
            ],
        ),
        ({"items": 4, "binary": True}, [[True, False, True, True], np.array([0, 1, 1, 0])]),
    ],
)
def test_objects_get_the_answers_that_they_get_locally(host, settings, sources):
    site = host(**settings, teams=9)
    for team, source in enumerate(sources):
        with site.client(site.add(str(team))) as client:
            assert client.submit(source, guess=0.7) == make_holdout(None, **settings, teams=9).submit(
                source, guess=0.7
            )


def test_batches_gates_and_refusals_are_as_they_are_locally(site, tmp_path):
    local, client = make_holdout(None), site.client(site.add("ours"))
    (tmp_path / "p.csv").write_bytes(csv_of(80))
    for holdout in (local, site.holdout):
        holdout.set_baseline("prod", predictions(75))
    for ask in [
        lambda it: it.submit_batch({"a": predictions(60), "é\n": tmp_path / "p.csv"}, guess=0.8),
        lambda it: it.submit_batch({"alone": predictions(90)}),
        lambda it: it.gate(GUESSES, no_worse_than="prod", within=0.05, name="pr-7"),
        lambda it: it.gate(GUESSES, no_worse_than="prod", within=0),
        lambda it: it.gate(GUESSES, at_least=0.3, certify=True),
    ]:
        assert ask(client) == ask(local)
    for bad, words in [
        ({**GUESSES, "r000": None}, "1 prediction is empty"),
        ({}, "no rows"),
        (IN_ORDER, "order of a server's rows is secret"),
        (tmp_path / "absent.csv", "cannot be opened"),
        (7, "got int"),
    ]:
        with pytest.raises(InputError, match=words):
            client.submit(bad)
    with pytest.raises(InputError, match="In 'b': "):
        client.submit_batch({"a": GUESSES, "b": 7})


def test_logs_and_folders_of_logs_are_read_with_the_clients_choice(host, tmp_path):
    site = host(items=["arc/0", "arc/1"], step=0.5)
    rows = [{"doc_id": at, "filter": "none", "metrics": ["acc", "f"], "acc": 1, "f": at} for at in (0, 1)]
    (tmp_path / "logs").mkdir()
    log = tmp_path / "logs" / "samples_arc_2031-01-01T00-00-00.000000.jsonl"
    log.write_text("\n".join(map(json.dumps, rows)))
    token = site.add("ours")
    with pytest.raises(InputError, match="metric"):
        site.client(token).submit(log)
    assert site.client(token, choose=["metric=f"]).submit(log).best_score == 0.5
    assert site.client(token, choose=["metric=acc"]).submit(log.parent).best_score == 1


def test_each_refusal_is_its_own_exception(site):
    site.rules(total_limit=1, max_upload_bytes=1000)
    client = site.client(site.add("ours"))
    with pytest.raises(InputError, match="1,000 bytes"):
        client.submit(GUESSES)
    site.rules(max_upload_bytes=10**6)
    client.submit(GUESSES)
    with pytest.raises(BudgetExhausted) as spent:
        client.submit(GUESSES)
    assert (spent.value.asked, spent.value.left) == (1, 0)
    with pytest.raises(AccessDenied, match="may not gate"):
        client.gate(GUESSES, at_least=0.5)
    site.rules(deadline="now")
    with pytest.raises(ClosedError):
        client.submit(GUESSES)
    with pytest.raises(ServerUnreachable, match="not that of a peekless server"):
        Client(f"{site.url}/team").submit(GUESSES)


def test_a_damaged_vault_is_not_taken_for_a_wrong_address(site):
    client = site.client(site.add("ours"))
    with site.vault.database.writing() as connection:
        connection.execute("UPDATE facts SET checksum = 0")
    with pytest.raises(ServerUnreachable, match="cannot use its vault"):
        client.submit(GUESSES)


def test_a_server_on_this_machine_is_not_asked_through_a_proxy(site, monkeypatch):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        monkeypatch.setenv("http_proxy", f"http://127.0.0.1:{deaf.getsockname()[1]}")
        monkeypatch.setenv("no_proxy", "")
        assert site.client(site.add("ours")).submit(GUESSES).improved


def test_bad_network_settings_are_not_taken_for_a_failed_gate(site, cli, monkeypatch, tmp_path):
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "absent.pem"))
    ran = cli("gate", site.url, "p.csv", "--at-least", 0.5)
    assert ran.status == 2 and "SSL_CERT_FILE" in ran.err


@pytest.mark.parametrize("fault", ["dropped", 429, 502, 524])
def test_an_answer_that_is_lost_on_the_way_is_fetched_again_free(site, fault):
    client, lost = Client(site.url, token=site.add("ours")), []

    def lose_two(response):
        if response.request.method == "POST" and len(lost) < 2:
            lost.append(response.status_code)
            if fault == "dropped":
                raise httpx.ReadError("dropped")
            response.read()
            response.status_code, response._content = fault, b"<html>A proxy speaks</html>"

    client._connection._http.event_hooks["response"].append(lose_two)
    assert client.submit(GUESSES).improved
    assert (lost, site.spent()[0]) == ([200, 200], 1)


@pytest.mark.parametrize(
    ("status", "words"), [(429, "too many requests"), (524, "no answer from the server")]
)
def test_a_proxy_that_goes_on_refusing_is_named_and_its_pause_is_heeded(site, monkeypatch, status, words):
    client, pauses = Client(site.url, retry_for=100), []
    refusal = httpx.MockTransport(
        lambda _: httpx.Response(status, headers={"Retry-After": "40"}, text="busy")
    )
    client._connection._http = httpx.Client(base_url=site.url, transport=refusal)
    clock = SimpleNamespace(monotonic=lambda: sum(pauses), sleep=pauses.append)
    monkeypatch.setattr("peekless._client.connection.time", clock)
    with pytest.raises(ServerUnreachable, match=words):
        client.status()
    assert pauses == [40, 40, 20]


@pytest.mark.parametrize(
    "url",
    [
        "127.0.0.1:80",
        "http://",
        "http://127.0.0.1:x",
        "http://a:hush@127.0.0.1",
        "http://127.0.0.1/?token=hush",
    ],
)
def test_a_bad_address_is_refused_without_being_quoted(url):
    with pytest.raises(InputError, match="address looks like") as refusal:
        Client(url)
    assert "hush" not in str(refusal.value)


def test_the_commands_exit_with_the_documented_statuses(site, cli, tmp_path, monkeypatch):
    token = cli("team", "add", site.folder, "ours", "--json").json["token"]
    good, broken = tmp_path / "good.csv", tmp_path / "broken.csv"
    good.write_bytes(csv_of(70)), broken.write_bytes(BROKEN)
    answer = cli("submit", f"{site.url}/", good, "--token", token, "--json").json
    assert (answer["leader"], answer["best_score"]) == ("good", 0.7)
    assert token not in repr(site.client(token))
    for wrong in ([], ["--token", "wrong"], ["--token", "é \n"]):
        assert cli("submit", site.url, good, *wrong, "--json").json["error"] == "AccessDenied"
    monkeypatch.setenv("PEEKLESS_TOKEN", token)
    assert cli("submit", site.url, good).out.startswith("True accuracy of your team's leader: ")
    assert [cli("gate", site.url, good, "--at-least", bar).status for bar in (0.6, 0.8)] == [0, 1]
    assert cli("submit", site.url, broken).status == 2
    site.rules(daily_limit=1)
    assert cli("submit", site.url, good).status == 3
    monkeypatch.setitem(Client.__init__.__kwdefaults__, "retry_for", 0.2)
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        assert cli("submit", f"http://127.0.0.1:{silent.getsockname()[1]}", good).status == 4


def test_https_to_a_plain_server_is_explained_at_once(site):
    with pytest.raises(ServerUnreachable, match="does not speak TLS"):
        Client(site.url.replace("http:", "https:"), token=site.add("ours"), retry_for=60).submit(GUESSES)


@pytest.mark.slow
def test_the_manuals_gate_script_pays_once_for_a_verdict_and_takes_no_error_for_a_fail(site, tmp_path):
    page = (HOW_TO.parent / "gate-pull-requests.md").read_text()
    (tmp_path / "gate.sh").write_text(
        re.search(r"gate\.sh <<'END'\n(.*?)^END", page, re.DOTALL | re.MULTILINE)[1]
    )
    (tmp_path / "rules.toml").write_text("[[rule]]\nbeats = 'prod'\n")
    (tmp_path / "change.csv").write_bytes(csv_of(70))
    ci, host = site.add("github", "ci"), site.client(site.add("laptop", "host"))

    def gate(token):
        path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
        variables = {**os.environ, "PATH": path, "PEEKLESS_URL": site.url, "PEEKLESS_TOKEN": token}
        return subprocess.call(["bash", "gate.sh", "change.csv"], cwd=tmp_path, env=variables)

    host.set_baseline("prod", predictions(60))
    assert (gate(ci), gate(ci), gate(""), site.spent()[0]) == (0, 0, 2, 2)
    host.set_baseline("prod", predictions(80))
    assert gate(ci) == 1
