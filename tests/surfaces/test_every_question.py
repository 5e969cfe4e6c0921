"""Every question, with its defaults and with each of its options, gets one answer through every surface."""

import asyncio
import inspect
import shutil
from contextlib import ExitStack
from pathlib import Path

import pytest

from peekless import Client, Holdout, InputError
from peekless._cli.main import _command
from peekless._competition.runs import queue, worker
from peekless._holdout.requests import REQUESTS, BatchRequest, GateRequest, SubmitRequest
from tests.server.candidates import work_through
from tests.server.hosting import Hosted
from tests.surfaces import ways

pytestmark = pytest.mark.filterwarnings("ignore::peekless.PeeklessWarning")
IDS = [f"q{number:03}" for number in range(400)]
ON = {"metric": "mean_score", "slice": "odd", "column": "score"}
EXAMPLES = {
    "submit": [{}, {"name": "again", "guess": 0.7, "key": "a", "screen": True, "column": "score"}],
    "estimate": [{}, {"name": "one", "guess": 0.7, "key": "b", **ON}],
    "check": [{"guess": 0.8, "within": 0.2}, {"guess": 0.1, "within": 0.1, "name": "two", "key": "c", **ON}],
    "compare": [{"against": "prod"}, {"against": "leader", "guess": 0.1, "name": "three", "key": "d", **ON}],
    "gate": [
        {"at_least": 0.5},
        {"beats": "prod", "by": 0.01, "certify": True, "guess": 0.8, "name": "four", "key": "e", **ON},
        {"no_worse_than": "prod", "within": 0.0},
        {"rules": [{"at_least": 0.5}, {"at_least": 0.99, "slice": "odd"}]},
    ],
    "dev": [{}, ON],
    "baseline": [{"name": "next"}, {"name": "prod", "guess": 0.8, "column": "score"}],
}


@pytest.fixture(autouse=True)
def vault(tmp_path, monkeypatch, cli):
    monkeypatch.chdir(tmp_path)
    Path(ways.FILE).write_text("id,score\n" + "".join(f"{id},{int(n % 5 > 0)}\n" for n, id in enumerate(IDS)))
    slices, dev = {"odd": [n % 2 == 1 for n in range(400)]}, [n < 40 for n in range(400)]
    with Holdout.create("vault", items=IDS, binary=True, slices=slices, dev=dev) as holdout:
        holdout.set_baseline("prod", [n % 2 for n in range(400)])
    assert cli("harness", "set", "vault", "--allow-uploads", "--", *ways.COPY, "{candidate}").status == 0
    shutil.copytree("vault", "twin")


@pytest.fixture(autouse=True)
def in_process(monkeypatch):
    """The queue is worked in this process, which spares starting one for each run."""

    def work(vault):
        with Holdout.open(vault.folder) as holdout:
            work_through(holdout)

    monkeypatch.setattr(queue, "wake", work)
    monkeypatch.setattr(worker, "_log", lambda *_: None)


@pytest.fixture
def served(cli):
    """A function that starts a server, and gives it with a team's token and a host's."""
    with ExitStack() as stack:

        def start():
            cli("competition", "set", "vault", "--team-gates", "--team-questions", "--open-dev")
            team, host = (
                cli("team", "add", "vault", *it, "--json").json["token"] for it in (["t"], ["h", "--host"])
            )
            hosted = Hosted(stack.enter_context(Holdout.open("vault")))
            stack.callback(hosted.stop)
            return hosted, team, host

        yield start


def answers(ask, ask_as_host=None):
    """Of a baseline, only the record tells."""
    given = [
        (name, ask(REQUESTS[name], it)) for name in EXAMPLES if name != "baseline" for it in EXAMPLES[name]
    ]
    for options in EXAMPLES["baseline"]:
        (ask_as_host or ask)(REQUESTS["baseline"], options)
    return given


def assert_as_in_python(ask, ask_as_host=None, *, is_run=False, is_named=True):
    def reference(kind, options):
        named = {"name": "model"} if is_run and is_named and kind.NAME != "dev" else {}
        return ways.method(twin, ways.function_of_ids if is_run else ways.FILE)(kind, named | options)

    with Holdout.open("twin") as twin, Holdout.open("vault") as asked:
        for (name, wanted), (_, given) in zip(answers(reference), answers(ask, ask_as_host), strict=True):
            # An agent gets a page of dev rows, and advice spells options for its surface.
            shared = {"score"} if "rows" in given else wanted.keys() - {"advice"}
            assert {it: given[it] for it in shared} == {it: wanted[it] for it in shared}, name
        assert [(it.kind, it.question, it.outcome) for it in asked.history()] == [
            (it.kind, it.question, it.outcome) for it in twin.history()
        ]


def test_the_examples_have_every_option_of_every_question():
    untried = {
        (name, parameter.name)
        for name, kind in REQUESTS.items()
        for parameter in kind.parameters()
        if not any(parameter.name in example for example in EXAMPLES[name])
    }
    assert untried == {("gate", "at_most")}  # It is refused for a score that should rise.


@pytest.mark.parametrize("name", REQUESTS)
def test_methods_and_commands_have_each_option_with_its_help_and_default(name):
    flags = {it.name: it for it in _command(name).params}
    for asking in (Holdout, Client):
        method = getattr(asking, "set_baseline" if name == "baseline" else name)
        for parameter in REQUESTS[name].parameters():
            default = inspect.signature(method).parameters[parameter.name].default
            assert default == (inspect.Parameter.empty if parameter.required else parameter.default)
            assert f"{parameter.name}: {parameter.explained()}" in method.__doc__
            assert flags[parameter.name].required == parameter.required


@pytest.mark.parametrize("source", [[ways.FILE], ["--", *ways.COPY, ways.FILE]], ids=["file", "harness"])
def test_commands(cli, source):
    assert_as_in_python(ways.command(cli, ["vault"], source), is_run=len(source) > 1, is_named=False)


def test_the_client(served):
    hosted, team, host = served()
    with Client(hosted.url, token=team) as as_team, Client(hosted.url, token=host) as as_host:
        assert_as_in_python(ways.method(as_team), ways.method(as_host))


def test_forms(served):
    hosted, team, host = served()
    assert_as_in_python(ways.form(hosted, team), ways.form(hosted, host))


@pytest.mark.slow
def test_commands_with_a_url_and_a_host_who_fetches_the_report(cli, served):
    hosted, *tokens = served()
    assert_as_in_python(*(ways.command(cli, [hosted.url, "--token", it], [ways.FILE]) for it in tokens))
    assert cli("report", hosted.url, "--token", tokens[0]).status == 2
    assert cli("report", hosted.url, "--token", tokens[1]).status == 0
    assert "prod" in Path("report.html").read_text("utf-8")


@pytest.mark.slow
@pytest.mark.parametrize("as_candidate", [False, True])
def test_an_agents_tools(as_candidate):
    with Holdout.open("vault") as holdout:
        as_host = ways.method(holdout, ways.function_of_ids if as_candidate else ways.FILE)
        assert_as_in_python(ways.tool(holdout, as_candidate=as_candidate), as_host, is_run=as_candidate)
        listed = {it.name: it.input_schema for it in asyncio.run(ways.agent_server(holdout).list_tools())}
    assert REQUESTS.keys() - listed.keys() == {"baseline"}
    assert set(listed["check"]["required"]) == {"guess", "within"}


@pytest.mark.slow
@pytest.mark.parametrize("by_run", [False, True])
def test_a_candidate_by_command(cli, by_run):
    assert_as_in_python(ways.command(cli, ["vault"], ["--candidate", ways.FILE], by_run=by_run), is_run=True)


@pytest.mark.slow
def test_a_candidate_by_the_client(served):
    hosted, team, host = served()
    with Client(hosted.url, token=team) as as_team, Client(hosted.url, token=host) as as_host:
        assert_as_in_python(ways.run(as_team), ways.run(as_host), is_run=True)


@pytest.mark.parametrize("name", REQUESTS)
def test_options_come_back_whole(name):
    for example in EXAMPLES[name]:
        assert REQUESTS[name].of([1], example).options() == example


def test_a_strangers_text_is_never_a_path():
    Path("rules.toml").write_text("[[rule]]\nat_least = 0.5")
    assert GateRequest([1], rules="rules.toml").options() == {"rules": [{"at_least": 0.5}]}
    with pytest.raises(InputError, match="rules must be a list"):
        GateRequest.of([1], {"rules": "rules.toml"})
    assert REQUESTS["compare"].of([1], {"against": ways.FILE}).sources == [[1]]


@pytest.mark.parametrize(
    ("make", "words"),
    [
        (lambda: SubmitRequest([1], screen="false"), "screen must be true or false"),
        (lambda: SubmitRequest([1], guess="0.8"), "guess must be a finite number"),
        (lambda: SubmitRequest([1], name=" "), "name must have"),
        (lambda: SubmitRequest.of([1], {"slice": "odd"}), "submit does not take 'slice'"),
        (lambda: REQUESTS["check"].of([1], {"guess": 0.5}), "check needs within"),
        (lambda: BatchRequest({1: [1], "1": [0]}), "same text"),
    ],
)
def test_a_request_checks_itself(make, words):
    with pytest.raises(InputError, match=words):
        make()


@pytest.mark.parametrize(
    ("source", "name"), [("out/gbm.v2.csv.gz", "gbm.v2"), (Path("prompt.py"), "prompt.py"), ([1], None)]
)
def test_an_entry_is_named_after_its_file(source, name):
    assert SubmitRequest(source).name == name
    assert "[1]" not in repr(SubmitRequest(source))
