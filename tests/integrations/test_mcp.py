"""`peekless mcp` in a process of its own, driven by the SDK's client."""

import asyncio
import json
import os
import sys
from contextlib import contextmanager

import numpy as np
import pytest

from tests.inner import vault_of
from tests.server import candidates
from tests.server.hosting import IDS, LABELS, Hosted, as_csv, make_holdout, predictions
from tests.surfaces.ways import agent_server

pytestmark = pytest.mark.slow

DEV = np.isin(np.arange(len(IDS)), range(160, 200, 2))


@pytest.fixture(params=["vault", "url"])
def agent(request, tmp_path):
    """Given a holdout, it starts the server and gives a function that calls a tool, and the list of tools."""
    from anyio.from_thread import start_blocking_portal
    from mcp import Client, StdioServerParameters, stdio_client

    @contextmanager
    def connect(holdout):
        (tmp_path / "work").mkdir()
        hosted = Hosted(holdout)
        server = StdioServerParameters(
            command=sys.executable,
            args=[
                "-m",
                "peekless",
                "mcp",
                hosted.url if request.param == "url" else "vault",
                "--folder",
                "work",
            ],
            env={"PEEKLESS_TOKEN": hosted.add("agent"), "PYTHONPATH": os.environ.get("PYTHONPATH", "")},
            cwd=tmp_path,
        )
        try:
            with (
                start_blocking_portal() as portal,
                portal.wrap_async_context_manager(Client(stdio_client(server, sys.__stderr__))) as client,
            ):

                def call(tool, /, **arguments):
                    result = portal.call(client.call_tool, tool, arguments)
                    return result.content[0].text if result.is_error else result.structured_content

                yield call, portal.call(client.list_tools).tools
        finally:
            hosted.stop()

    return connect


def test_an_agent_tries_submits_and_compares_and_reaches_no_file_of_the_hosts(agent, tmp_path):
    holdout = make_holdout(tmp_path / "vault", dev=DEV, classes=["cat", "dog"])
    holdout.set_baseline("prod", predictions(20))
    (tmp_path / "solution.csv").write_bytes(as_csv(dict(zip(IDS, LABELS, strict=True))))
    with agent(holdout) as (call, tools):
        assert {it.name for it in tools} & {"submit", "dev", "run_candidate"} == {"submit", "dev"}
        assert all("Cost: " in tool.description for tool in tools)
        (tmp_path / "work/good.csv").write_bytes(as_csv(predictions(85)))
        poor = json.dumps(predictions(40))
        assert call("dev_ids", offset=1, limit=2) == {"count": 20, "ids": ["r162", "r164"]}
        seen = call("dev", file="good.csv", limit=1)
        assert (seen["score"], seen["errors"]) == (0.25, 15)
        assert [(row["id"], row["label"]) for row in seen["rows"]] == [("r170", LABELS[170])]

        for path in ("../solution.csv", str(tmp_path / "solution.csv"), "../vault/vault.db"):
            for tool in ("dev", "submit", "run_candidate"):
                assert "not a readable file" in call(tool, file=path)
            assert "not a readable file" in call("compare", file="good.csv", against_file=path)
        assert "no baseline" in call("compare", file="good.csv", against="solution.csv")
        assert "does not take 'slice'" in call("submit", file="good.csv", slice="a")
        assert "For 85%, write 0.85" in call("submit", file="good.csv", guess=85)
        assert "refused" in call("submit", content="solution.csv")
        assert "no harness" in call("run_candidate", content="a prompt")
        assert call("status")["bits"] == 0

        first = call("submit", file="good.csv", name="1", key="k")
        assert (first["improved"], first["leader"], first["best_score"]) == (True, "1", 1)
        assert call("submit", file="good.csv", name="1", key="k")["replayed"]
        screened = call("submit", content=poor, screen=True)
        assert (screened["asked"], screened["bits"]) == (False, first["bits"])
        assert call("submit", content=poor)["asked"]
        assert call("compare", file="good.csv", against="prod")["difference"] == pytest.approx(0.75, abs=0.05)
        for against in ({"against_file": "good.csv"}, {"against": "leader", "guess": -0.6}):
            compared = call("compare", content=poor, **against)
            assert compared["low"] < compared["difference"] == -0.5 < compared["high"]
            assert compared["high"] == holdout.history()[-1].answer["high"]
        assert call("status")["bits"] == holdout.status().bits > first["bits"]


def test_an_agent_sends_candidates_to_the_hosts_harness_and_cannot_score_itself(agent, tmp_path):
    holdout = make_holdout(tmp_path / "vault", **candidates.SETTINGS)
    candidates.give_harness(holdout)
    with agent(holdout) as (call, tools):
        assert {it.name for it in tools} - {"dev", "dev_ids"} == {"status", "run_candidate", "run_result"}
        ones = as_csv(dict.fromkeys(candidates.IDS, 1)).decode()
        assert "AccessDenied" in call("submit", content=ones)
        tried = call("run_candidate", content=candidates.GOOD.decode(), question="dev")
        assert (tried["dev"]["score"], tried["answer"], holdout.status().bits) == (0.75, None, 0)

        crash = candidates.on_scored("sys.exit('SECRET ' + str(numbers))").decode()
        failed = call("run_candidate", content=crash)
        assert failed["answer"]["failed"] and "SECRET" not in str(failed)

        (tmp_path / "work/good.py").write_bytes(candidates.GOOD)
        started = call("run_candidate", file="good.py", name="good", wait=0)
        answer = call("run_result", number=started["number"])["answer"]
        assert started["answer"] is None and (answer["leader"], answer["best_score"]) == ("good", 0.75)
        assert "InputError" in call("run_result", number=99)
    candidates.wait_for_rest(vault_of(holdout))


def test_a_call_that_waits_blocks_no_other_and_ends_when_it_is_cancelled(tmp_path):
    import anyio

    holdout = make_holdout(tmp_path / "vault", **candidates.SETTINGS)
    candidates.give_harness(holdout)
    server, go = agent_server(holdout), tmp_path / "go"
    held = f"while not os.path.exists({str(go)!r}): time.sleep(0.02)\n{candidates.GOOD.decode()}"

    async def work():
        number = (await server.call_tool("run_candidate", {"content": held, "wait": 0})).structured_content[
            "number"
        ]
        async with anyio.create_task_group() as group:
            group.start_soon(server.call_tool, "run_result", {"number": number, "wait": 600})
            await anyio.sleep(0.3)
            status = await server.call_tool("status", {})
            group.cancel_scope.cancel()
        still = await server.call_tool("run_result", {"number": number, "wait": 0})
        return status.structured_content["bits"], still.structured_content["answer"]

    try:
        assert asyncio.run(work()) == (0, None)
    finally:
        go.touch()
        candidates.wait_for_rest(vault_of(holdout))
