"""Each way to ask a holdout, as a function of a request type and its options that gives the answer as JSON."""

import asyncio
import json
from dataclasses import asdict
from pathlib import Path

from peekless import Holdout
from peekless._cli.flags import flag_of
from peekless._cli.options import runs_of
from peekless._holdout.holdout import service_of

# It copies the rows that it is asked for from a table of scores.
COPY = [
    "awk",
    "-F,",
    "-v",
    "out={log}",
    "NR==FNR {asked[$1]; next} FNR==1 || $1 in asked {print > out}",
    "{ids}",
]
FILE = "model.csv"
ROUTES = {"submit": "submissions", "compare": "comparisons", "dev": "dev"}


def plain(answer):
    return json.loads(json.dumps(answer, default=asdict))


def method(asking, source=FILE):
    def ask(kind, options):
        if kind.NAME == "baseline":
            return asking.set_baseline(predictions=source, **options)
        return plain(getattr(asking, kind.NAME)(source, **options))

    return ask


def function_of_ids(ids):
    header, *lines = Path(FILE).read_text().split()
    rows = {line.split(",")[0]: float(line.split(",")[1]) for line in lines}
    return {"id": list(ids), header.split(",")[1]: [rows[id] for id in ids]}


def run(asking):
    def ask(kind, options):
        options = {name: it for name, it in options.items() if name != "column"}  # The host chooses it.
        ran = runs_of(asking).run(FILE, question=kind.NAME, **options)
        return plain(ran.dev if ran.answer is None else ran.answer)

    return ask


def command(cli, target, source, *, by_run=False):
    def ask(kind, options):
        options = dict(options)
        words = ["run", "--ask", kind.NAME, *target] if by_run else [kind.NAME, *target]
        if kind.NAME == "baseline" and not by_run:
            words.append(options.pop("name"))
        if "rules" in options:
            rules = options.pop("rules")
            lines = (
                ["[[rule]]", *(f"{name} = {json.dumps(it)}" for name, it in rule.items())] for rule in rules
            )
            Path("rules.toml").write_text("\n".join(line for rule in lines for line in rule))
            options["rules"] = "rules.toml"
        for name, value in options.items():
            words += [flag_of(name)] if value is True else [flag_of(name), value]
        ran = cli(*words, "--json", *source)
        assert ran.status in (0, 1), ran.err
        return ran.json

    return ask


def form(hosted, token):
    def ask(kind, options):
        fields = {name: it if isinstance(it, str) else json.dumps(it) for name, it in options.items()}
        reply = hosted.http.post(
            f"/api/v1/{ROUTES.get(kind.NAME, kind.NAME + 's')}",
            headers={"Authorization": f"Bearer {token}"},
            data=fields,
            files={"file": (FILE, Path(FILE).read_bytes())},
        )
        assert reply.is_success, reply.text
        return reply.json()

    return ask


def agent_server(asking):
    from peekless._integrations.mcp.files import AgentFiles
    from peekless._integrations.mcp.server import AgentServer
    from peekless._integrations.mcp.tools import Tools

    terms = service_of(asking).settings if isinstance(asking, Holdout) else asking._terms()
    return AgentServer(Tools(asking, runs_of(asking), terms, AgentFiles(Path.cwd(), None)))


def tool(asking, *, as_candidate=False):
    server = agent_server(asking)

    def ask(kind, options):
        name, more = ("run_candidate", {"question": kind.NAME}) if as_candidate else (kind.NAME, {})
        options = {name: it for name, it in options.items() if name != "column" or not as_candidate}
        reply = asyncio.run(server.call_tool(name, {"file": FILE, **options, **more})).structured_content
        return (reply["answer"] or reply["dev"]) if as_candidate else reply

    return ask
