"""One vault, and each way to reach it: Python, the command line, the client and MCP."""

import contextlib
import io
import json
import os
import re
import sys
import threading
from dataclasses import asdict, dataclass, field, is_dataclass
from functools import cached_property

import httpx

from peekless import Client, Holdout, PeeklessError, Rule
from peekless._cli import main
from peekless._server.app import make_app
from peekless._server.listening import listen, server_for, url_of
from tests.inner import as_team
from tests.stateful.sources import HARNESS, source


class Refused(Exception):
    """From any surface. Its arguments are the name of the error's class, and the message."""


@dataclass(frozen=True)
class Question:
    """`models` are by name. `other` is what `compare` measures against, if that is no baseline.

    `recast` changes a model's table before it is sent.
    """

    verb: str
    models: dict
    options: dict
    other: object = None
    team: str = ""
    surface: str = "python"
    form: str = "dict"
    recast: object = field(default=lambda table: table, repr=False)

    def __repr__(self):
        return f"{self.verb} {list(self.models)} {self.options} by {self.team!r}: {self.form}, {self.surface}"


def as_json(result):
    text = json.dumps(result, default=lambda it: asdict(it) if is_dataclass(it) else list(it))
    return json.loads(text, object_hook=_unspelled)


def _unspelled(fields):
    """Each surface spells options in its own way, so only the figures of advice are compared."""
    if fields.get("advice"):
        fields["advice"] = [" ".join(re.findall(r"\d+", sentence)) for sentence in fields["advice"]]
    return fields


@contextlib.contextmanager
def refusing():
    try:
        yield
    except PeeklessError as error:
        raise Refused(type(error).__name__, str(error)) from error


def printed(*words):
    """What a command prints. It runs in this process."""
    out, err = io.TextIOWrapper(io.BytesIO(), "utf-8", write_through=True), io.StringIO()
    with contextlib.redirect_stdout(out), contextlib.redirect_stderr(err):
        try:
            main.run(list(map(str, words)))
        except SystemExit as stop:
            status, text = stop.code, out.buffer.getvalue().decode()
    if status not in (0, 1):
        raise Refused(*(json.loads(text or "{}").values() or [err.getvalue()]))
    return text


def command(*words, after=()):
    return as_json(json.loads(printed(*words, "--json", *(["--", *after] if after else []))))


def flags(options):
    given = {f"--{name.replace('_', '-')}": it for name, it in options.items() if it is not False}
    return [flag if it is True else f"{flag}={it}" for flag, it in given.items()]


class Site:
    """Its server and its MCP processes start when they are first used."""

    def __init__(self, folder, custom=None):
        self.folder, self.custom, self.tokens = folder, custom, {}
        self.files = folder.with_name("files")
        self.files.mkdir(exist_ok=True)
        self._open, self._clients, self._agents = contextlib.ExitStack(), {}, {}

    @cached_property
    def holdout(self):
        return self._open.enter_context(Holdout.open(self.folder, metric=self.custom))

    @cached_property
    def http(self):
        listener = listen("127.0.0.1", 0)
        server = server_for(make_app(self._open.enter_context(Holdout.open(self.folder))))
        thread = threading.Thread(target=server.run, args=[[listener]], daemon=True)
        thread.start()
        self._open.callback(thread.join)
        self._open.callback(vars(server).update, should_exit=True, force_exit=True)
        return self._open.enter_context(httpx.Client(base_url=url_of(listener), verify=False, timeout=60))

    @property
    def url(self):
        return str(self.http.base_url)

    @cached_property
    def _host_token(self):
        return command("team", "add", self.folder, "laptop", "--host")["token"]

    def client(self, team):
        """The host's has a host's token."""
        if team not in self._clients:
            token = self.tokens[team] if team else self._host_token
            self._clients[team] = self._open.enter_context(Client(self.url, token=token))
        return self._clients[team]

    def agent(self, team):
        """A function that calls a tool, and the arguments of each tool."""
        if team not in self._agents:
            self._agents[team] = self._start_agent(team)
        return self._agents[team]

    def choose(self, team, numbers):
        headers = {"Authorization": f"Bearer {self.tokens[team]}"}
        reply = self.http.put("/api/v1/team/choice", headers=headers, json={"numbers": numbers})
        if not reply.is_success:
            raise Refused(reply.json()["error"], reply.json()["message"])

    def close(self):
        """The next use opens everything anew."""
        self._open.close()
        self._clients, self._agents = {}, {}
        for name in ("holdout", "http"):
            vars(self).pop(name, None)

    def ask(self, question, table_of):
        """The answer, as JSON has it. `table_of` turns a model into its table."""
        # A candidate is stored, and may be run on rows that are added later.
        own = {"with_later_rows": True} if question.form == "candidate" else {}
        given = {
            name: source(question.recast(table_of(model, **own)), question.form, self.files / name)
            for name, model in question.models.items()
        }
        options = dict(question.options)
        if question.other is not None:
            form = "csv" if question.form in ("command", "candidate") else question.form
            options["against"] = source(table_of(question.other), form, self.files / "other")
        if question.verb not in ("dev", "submit_batch", "set_baseline"):
            options["name"] = next(iter(given))
        ask = {"python": self._call, "client": self._call, "cli": self._run, "mcp": self._use_tool}
        with refusing():
            return as_json(ask[question.surface](question, given, options))

    def _call(self, question, given, options):
        verb, team, (name, first) = question.verb, question.team, next(iter(given.items()))
        if question.surface == "client":
            asked = self.client(team)
        else:
            asked = as_team(self.holdout, team) if team else self.holdout
        if "rules" in options:
            options["rules"] = [Rule(**rule) for rule in options["rules"]]
        if question.form == "candidate":
            run = asked.run(first, question=verb, **options)
            return run.dev if verb == "dev" else run.answer
        arguments = {"submit_batch": [given], "set_baseline": [name, first]}.get(verb, [first])
        return getattr(asked, verb)(*arguments, **options)

    def _run(self, question, given, options):
        verb = {"submit_batch": "submit", "set_baseline": "baseline"}.get(question.verb, question.verb)
        words = [self.url, f"--token={self.tokens[question.team]}"] if question.team else [self.folder]
        words += list(given) if verb == "baseline" else []
        if "rules" in options:
            lines = [
                "[[rule]]\n" + "".join(f"{k} = {v!r}\n" for k, v in it.items()) for it in options["rules"]
            ]
            options["rules"] = self.files / "rules.toml"
            options["rules"].write_text("".join(lines))
        files = list(given.values())
        if question.form == "candidate":
            return command("run", *words, "--candidate", *files, "--ask", verb, *flags(options))
        if question.form == "command":
            return command(verb, *words, *flags(options), after=[*HARNESS, "{ids}", *files, "{log}"])
        if verb == "submit" and files[1:]:
            files = [file.rename(file.with_suffix("")) if file.suffix == ".csv" else file for file in files]
        return command(verb, *words, *files, *flags(options))

    def _use_tool(self, question, given, options):
        if question.other is not None:
            options["against_file"] = str(options.pop("against"))
        call, file = self.agent(question.team)[0], str(*given.values())
        if question.form != "candidate":
            return call(question.verb, file=file, **options)
        run = call("run_candidate", file=file, question=question.verb, wait=120, **options)
        return run["dev" if question.verb == "dev" else "answer"]

    def _start_agent(self, team):
        import mcp
        from anyio.from_thread import start_blocking_portal

        target = self.url if team else str(self.folder)
        server = mcp.StdioServerParameters(
            command=sys.executable,
            args=["-m", "peekless", "mcp", target, "--folder", str(self.files)],
            env={**os.environ, "PEEKLESS_TOKEN": self.tokens.get(team, "")},
        )
        portal = self._open.enter_context(start_blocking_portal())
        client = self._open.enter_context(portal.wrap_async_context_manager(mcp.Client(server)))

        def call(tool, /, **arguments):
            result = portal.call(client.call_tool, tool, arguments)
            if result.is_error:
                raise Refused("ToolError", result.content[0].text)
            return as_json(result.structured_content)

        return call, {
            it.name: set(it.input_schema["properties"]) for it in portal.call(client.list_tools).tools
        }
