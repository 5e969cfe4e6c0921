"""Every question over HTTP: the answers of a local holdout, for those whom the rules allow."""

import json
import re
from dataclasses import fields, replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from peekless import AccessDenied, BudgetExhausted, InputError, PeeklessWarning, Rule
from peekless._competition import access
from peekless._holdout.asking import ANSWERS
from peekless._holdout.harness.reading import Reader
from peekless._holdout.mechanisms.check import Check
from peekless._holdout.mechanisms.compare import Compare
from peekless._holdout.mechanisms.estimate import Estimate
from peekless._holdout.mechanisms.gate import Gate
from peekless._holdout.mechanisms.ladder import Submit
from peekless._holdout.mechanisms.rules import Condition
from peekless._holdout.record.events import Event
from peekless._tables.notices import warn
from tests.cli.census import IDS, LABELS, USAGE, WOMEN, chances, harness, write_files
from tests.server.hosting import bearer, csv_of, make_holdout, predictions
from tests.server.test_server_routes import STATUSES

SETTINGS = {
    "labels": LABELS,
    "ids": IDS,
    "classes": ["no", "yes"],
    "other_metrics": ["log_loss"],
    "slices": {"sex=F": WOMEN},
    "dev": USAGE == "Dev",
    "reserve": None,
    "step": None,
}
GOOD, PROD = chances(0.9), chances(0.8)
CLASSES = {id: "yes" if chance > 0.5 else "no" for id, chance in GOOD.items()}
CHARGED = [
    lambda it: it.estimate(GOOD, metric="log_loss", slice="sex=F", guess=0.4),
    lambda it: it.check(GOOD, guess=0.9, within=0.06, name="c"),
    lambda it: it.compare(GOOD, against="prod", slice="sex=F"),
    lambda it: it.compare(GOOD, against=PROD, guess=0.1),
]


@pytest.fixture
def shared_site(host, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_files(tmp_path)
    site = host(**SETTINGS)
    site.holdout.set_baseline("prod", PROD)
    return site


def test_every_question_gets_the_answer_that_it_gets_locally(shared_site, tmp_path):
    client, local = shared_site.client(shared_site.add("ours")), make_holdout(None, **SETTINGS)
    local.set_baseline("prod", PROD)
    (tmp_path / "prod").write_text("A file that happens to have the baseline's name.")
    for ask in [
        *CHARGED,
        lambda it: it.compare("good.csv", against="prod.csv"),
        lambda it: it.submit(CLASSES, screen=True, name="a"),
        lambda it: it.submit(PROD, screen=True),
        lambda it: it.gate(GOOD, beats="prod", by=0.2, slice="sex=F"),
        lambda it: it.gate("unfair.csv", rules="rules.toml"),
        lambda it: it.gate(GOOD, rules=[Rule(at_least=np.float32(0.5)), {"beats": "prod"}], certify=True),
        lambda it: it.dev("good.csv", metric="log_loss", slice="sex=F"),
        lambda it: it.dev(lambda ids: [CLASSES[id] for id in ids]),
        lambda it: it.dev(lambda ids: {id: GOOD[id] for id in ids}, metric="log_loss"),
        lambda it: it.dev([GOOD[id] for id in it.dev_ids]),
        lambda it: it.dev(lambda ids: GOOD),
        lambda it: it.dev(lambda ids: [9 * GOOD[id] - 4 for id in ids], metric="auc"),
        lambda it: it.dev_ids,
    ]:
        assert ask(client) == ask(local)
    assert replace(client.status(), board=[]) == replace(local.status(), board=[])
    assert [it.answer for it in client.history()] == [it.answer for it in local.history()[1:]]
    with pytest.raises(InputError):
        client.estimate(CLASSES, metric="log_loss")


def score_or_refusal(asked, source, **options):
    try:
        return asked.estimate(source, **options).score
    except InputError as refusal:
        return str(refusal).partition("was refused")[2]


@pytest.mark.parametrize(
    "classes", [[1, 0], ["yes", "no"], [False, True], [0, 1, 2], ["a", "b", "c"], ["01", "02", "03"]]
)
def test_classes_and_probabilities_both_serve_a_mixed_vault(host, classes):
    codes = np.arange(300) % len(classes)
    settings = SETTINGS | {"labels": [classes[it] for it in codes], "ids": None, "classes": classes}
    settings |= {"slices": None, "dev": None}
    site, local = host(**settings), make_holdout(None, **settings)
    client = site.client(site.add("ours"))
    for source in (settings["labels"], np.array(settings["labels"]), 0.1 + np.eye(len(classes))[codes]):
        assert score_or_refusal(client, source) == score_or_refusal(local, source)
    assert client.estimate(pd.DataFrame(source, columns=classes)).score == 1


def test_several_columns_of_scores_are_sent_by_name(host, tmp_path):
    site = host(items=["arc/0", "arc/1"], metric="acc", other_metrics=["f"], step=0.5)
    client = site.client(site.add("ours"))
    rows = [{"doc_id": at, "filter": "none", "metrics": ["acc", "f"], "acc": 0, "f": 1} for at in (0, 1)]
    (tmp_path / "logs").mkdir()
    (tmp_path / "logs/samples_arc_2031-01-01T00-00-00.000000.jsonl").write_text(
        "\n".join(map(json.dumps, rows))
    )
    frame = pd.DataFrame({"f": 1, "acc": 0, "id": ["arc/1", "arc/0"]})
    for source in (frame, frame.set_index("id").to_dict("index"), tmp_path / "logs"):
        assert [client.estimate(source, metric=name).score for name in ("acc", "f")] == [0, 1]
    assert "reported by whoever uploads" in client.status().assumptions[-1]


def test_a_competition_allows_no_more_until_its_host_does(shared_site):
    site = shared_site
    team, robot = site.client(site.add("ours")), site.client(site.add("robot", "ci"))
    site.rules(total_limit=len(CHARGED))
    before = site.spent()
    for client, words in ((team, "peekless competition set"), (robot, "A CI token may gate")):
        for ask in [*CHARGED, lambda it: it.dev(GOOD), lambda it: it.dev_ids]:
            with pytest.raises(AccessDenied, match=words):
                ask(client)
    assert site.spent() == before and "prod" not in repr(vars(team.status()))
    site.rules(team_questions=True, open_dev=True)
    for ask in CHARGED:
        ask(team)
    for ask in [*CHARGED, lambda it: it.submit(GOOD)]:
        with pytest.raises(BudgetExhausted):
            ask(team)
    assert team.dev(GOOD).labels
    assert robot.compare(GOOD, against="prod").low > 0 and robot.dev(GOOD).labels


def test_a_ci_gate_needs_no_rules_and_hears_of_no_competition(shared_site, cli):
    site = shared_site
    added = cli("team", "add", site.folder, "github", "--ci", "--json")
    robot = site.client(added.json["token"])
    assert robot.gate(GOOD, beats="prod").passed and not added.err
    assert site.page("/").status_code == site.get("board").status_code == 401
    for ask in [*CHARGED, lambda it: it.dev(GOOD), lambda it: it.submit(GOOD), lambda it: it.report()]:
        with pytest.raises(AccessDenied) as refusal:
            ask(robot)
        assert "competition" not in str(refusal.value)
    assert robot._offer().uploads == ("gate",)


def test_a_hosts_token_sets_a_baseline_and_fetches_the_report(shared_site, cli):
    site = shared_site
    site.rules(total_limit=1, deadline="2001-01-01")
    host = site.client(cli("team", "add", site.folder, "laptop", "--host", "--json").json["token"])
    host.set_baseline("next", GOOD)
    assert host.compare(GOOD, against="next").difference == 0 and host.dev(GOOD).labels
    assert host.submit(PROD, name="mine").improved
    assert (host.status(), host.history()) == (site.holdout.status(), site.holdout.history())
    assert host.report().startswith("<!doctype html>") and "mine" in host.report()
    with pytest.raises(AccessDenied, match="Only the host"):
        site.client(site.add("ours")).set_baseline("next", PROD)


def test_a_field_that_nobody_has_listed_is_hidden_with_the_dev_rows():
    event = Event(1, "", "ours", "gate/1", {"rules": [{"bar": 1, "new": 2}]}, 0, {"passed": True, "new": 3})
    shown = access.without_dev_rows(event)
    assert (shown.question, shown.answer) == (
        {"rules": [{"bar": 1, "new": None}]},
        {"passed": True, "new": None},
    )


def test_every_field_of_a_question_or_an_answer_is_allowed_or_comes_from_the_dev_rows():
    asked = [Submit, Estimate, Check, Compare, Gate, Condition]
    kinds = [*asked, *(kind for name, kind in ANSWERS.items() if name != "dev")]
    names = {it.name for kind in kinds for it in fields(kind)} - {"conditions"}  # Stored as "rules".
    assert names - access.NOT_FROM_DEV_ROWS == {"dev_score", "dev_difference", "baseline_guess"}


def test_hidden_dev_rows_give_only_an_entrys_main_score(shared_site):
    site, token = shared_site, shared_site.add("ours")
    site.rules(team_questions=True, team_gates=True)
    team = site.client(token)
    answers = [ask(team) for ask in CHARGED]
    assert [answers[0].dev_score, answers[2].dev_difference, answers[3].dev_difference] == [None] * 3
    team.gate(GOOD, beats="prod", slice="sex=F")
    team.gate(GOOD, rules=[{"at_least": 0, "slice": "sex=F"}, {"beats": "prod"}])

    def figures():
        return re.findall(r'"(?:dev_\w+|baseline_guess)":([-\d][^,}]*)', site.get("team", token).text)

    assert figures() == []
    score = site.holdout.dev(GOOD).score
    assert team.submit(GOOD).dev_score == team.estimate(GOOD, metric="accuracy").dev_score == score
    assert figures() == [str(score)] * 4
    site.rules(open_dev=True)
    assert len(figures()) == 16


def test_status_and_history_show_only_ones_own(host):
    site = host(teams=3)
    site.rules(private=True)
    tokens = site.add("ours"), site.add("rival"), site.add("robot", "ci")
    site.holdout.submit(predictions(95), name="trial")
    site.upload(tokens[1], csv_of(90), name="rivals-method").raise_for_status()
    answer = site.upload(tokens[0], csv_of(60), name="mine").json()
    status = site.client(tokens[0]).status()
    assert (status.leader, status.best_score, status.ceiling, status.bits) == (
        "mine", 0.6, answer["ceiling"], answer["bits"],
    )  # fmt: skip
    for token in (tokens[0], tokens[2]):
        text = site.get("status", token).text
        assert "rival" not in text and '"trial"' not in text
    assert [it.team for it in site.client(tokens[0]).history()] == ["ours"]
    with pytest.raises(AccessDenied):
        site.client(tokens[2]).history()


def test_only_the_callers_own_key_marks_a_replay(site, monkeypatch):
    client = site.client(site.add("ours"))
    assert [client.submit(predictions(70), key="k").replayed for _ in range(2)] == [False, True]
    call = client._connection.call
    monkeypatch.setattr(client._connection, "call", lambda *request: call(*request) and call(*request))
    assert not client.submit(predictions(80)).replayed and site.spent()[0] == 2


def test_a_long_history_comes_whole(site, monkeypatch):
    monkeypatch.setattr("peekless._competition.team_view.HISTORY_PAGE", 2)
    token = site.add("ours")
    for _ in range(5):
        site.upload(token, csv_of(60))
    assert site.client(token).history() == site.holdout.history()


def test_a_remote_text_is_never_a_path(shared_site, tmp_path):
    site, good = shared_site, (tmp_path / "good.csv").read_bytes()
    token, before = site.add("ours"), site.spent()
    refusals = [
        site.upload(token, good, "comparisons", against=str(tmp_path / "solution.csv")),
        site.upload(token, good, "comparisons"),
        site.upload(token, [good, good], "estimates"),
        site.upload(token, [good, good], screen=True, name=["a", "b"]),
        site.upload(token, good, "checks", guess=0.5),
        *(
            site.upload(token, good, "gates", rules=rules)
            for rules in [
                "rules.toml",
                '"rules.toml"',
                '["rules.toml"]',
                "[]",
                '[{"beats": {}}]',
                '[{"at_least": NaN}]',
                '[{"at_least": 0.5, "metric": []}]',
            ]
        ),
        site.http.post("/api/v1/estimates", headers=bearer(token), files={"file": good, "against": good}),
    ]
    assert [it.status_code for it in refusals] == [422] * len(refusals)
    assert "no baseline named" in refusals[0].text and site.spent() == before


def test_a_function_or_a_harness_is_refused_unrun(shared_site, cli):
    token = shared_site.add("ours")
    with pytest.raises(InputError, match="keeps secret which rows"):
        shared_site.client(token).submit(lambda ids: pytest.fail("It was run."))
    ran = cli("gate", shared_site.url, "--at-least", 0.5, "--token", token, *harness("good.csv"))
    assert ran.status == 2 and "keeps secret which rows" in ran.err


def test_the_uploader_learns_which_column_was_read(site, tmp_path):
    token = site.add("ours")
    usual = site.upload(token, csv_of(60)).json()
    assert (usual["column"], usual["warnings"]) == (None, [])
    (tmp_path / "odd.csv").write_bytes(csv_of(70).replace(b"prediction", b"is_smoker"))
    odd = site.upload(token, (tmp_path / "odd.csv").read_bytes()).json()
    assert odd["improved"] and odd["column"] == "is_smoker"
    with pytest.warns(PeeklessWarning, match="'odd.csv' was scored by its column 'is_smoker'"):
        site.client(token).submit(tmp_path / "odd.csv")


def test_a_readers_warning_goes_to_the_uploader(site, monkeypatch):
    read = Reader.read
    monkeypatch.setattr(Reader, "read", lambda *it: (warn("A remark."), read(*it))[1])
    assert site.upload(site.add("ours"), csv_of(60)).json()["warnings"] == ["A remark."]


def test_the_commands_take_a_url(shared_site, cli, monkeypatch):
    url = shared_site.url
    monkeypatch.setenv("PEEKLESS_TOKEN", shared_site.add("ours"))
    for words, shown in [
        (["submit", url, "good.csv", "--screen"], "Dev score"),
        (["estimate", url, "good.csv", "--metric", "log_loss"], "True log loss"),
        (["check", url, "good.csv", "--guess", 0.9, "--within", 0.06], "Confirmed"),
        (["compare", url, "good.csv", "--against", "prod.csv"], "truly higher"),
        (["gate", url, "good.csv", "--rules", "rules.toml"], "PASSED"),
        (["dev", url, "good.csv", "--rows", "errors.csv"], "Wrote 'errors.csv'"),
        (["dev", url, *harness("good.csv")], "Dev accuracy"),
        (["status", url], "'good'"),
        (["history", url], "compare"),
    ]:
        ran = cli(*words)
        assert ran.status == 0 and shown in ran.out and "Warning" not in ran.err, ran
    assert len(cli("history", url, "--json").json["events"]) == 5


def test_status_from_a_url_after_the_reveal_points_to_the_final_standings(site, cli):
    token = site.add("ours")
    site.upload(token, csv_of(60), name="mine").raise_for_status()
    site.holdout.reveal()
    shown = cli("status", site.url, "--token", token).out
    assert shown.startswith("The holdout is closed. The final standings") and "'mine'" in shown
    assert not any(words in shown for words in ("run it again", "next estimate", "will score"))


def test_the_reference_lists_every_route():
    page = (Path(__file__).parents[2] / "docs/reference/server.md").read_text("utf-8")
    assert [route for route in STATUSES if f"`{' '.join(route)}`" not in page] == []


def test_a_client_does_not_turn_certain_probabilities_into_classes(host):
    labels = np.arange(300) % 2
    settings = SETTINGS | {"labels": labels, "ids": None, "classes": [1, 0], "slices": None, "dev": None}
    site, local = host(**settings), make_holdout(None, **settings)
    client = site.client(site.add("ours"))
    assert client.estimate(pd.Series(1 - labels, name="prob_0")).score == 1
    assert "opposite" in score_or_refusal(client, 1.0 - labels)
    on_loss = [score_or_refusal(it, 1.0 - labels, metric="log_loss") for it in (client, local)]
    assert on_loss[0] == on_loss[1]


def test_dev_rows_carry_their_inputs_and_a_function_may_give_repeats(host):
    ids = [f"q{number}" for number in range(200)]
    settings = {"items": ids, "metric": "acc", "other_metrics": ["f"], "dev": np.arange(200) < 20}
    settings["inputs"] = {"question": [f"Why {id}?" for id in ids]}
    site, local = host(**settings), make_holdout(None, **settings)

    def scores(ids):
        return {id: {"acc": [1, 0, 1], "f": [len(id) % 2]} for id in ids}

    client = site.client(site.add("ours"))
    for metric in (None, "f"):
        assert client.dev(scores, metric=metric) == local.dev(scores, metric=metric)
    assert client.dev(scores).inputs[0] == {"question": "Why q0?"}


def test_a_file_gives_its_entry_its_name_and_an_object_none(site, tmp_path):
    token, path = site.add("ours"), tmp_path / "forest.csv"
    path.write_bytes(csv_of(60))
    (
        site.client(token).submit(path),
        site.client(token).submit(predictions(60)),
        site.upload(token, csv_of(60)),
    )
    assert [event.question["names"] for event in site.holdout.history()] == [["forest"], [None], ["p"]]
