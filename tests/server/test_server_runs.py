"""The host's harness over HTTP: a token sends files, and learns only counted answers."""

import json
import threading
import time
from dataclasses import asdict
from datetime import datetime
from types import SimpleNamespace

import pytest

from peekless import AccessDenied, BudgetExhausted, ClosedError, InputError, Rule
from peekless._competition.members import revoke_token
from peekless._competition.runs import queue
from peekless._holdout.harness.hosted import Candidate, HostedHarness, Registration
from peekless._holdout.store import queue as store
from tests.server.candidates import GOOD, IDS, SETTINGS, give_harness, on_scored, wait_for_rest, work_through
from tests.server.hosting import as_csv


@pytest.fixture
def site(host):
    hosted = host(**SETTINGS)
    give_harness(hosted.holdout)
    return hosted


def test_a_token_gets_every_question_answered_and_the_dev_results_in_full(site, idle):
    agent = site.client(site.add("agent"))
    site.holdout.set_baseline("prod", dict.fromkeys(IDS, 0))
    asked = [
        agent.run(GOOD, wait=0, question="dev"),
        agent.run(GOOD, wait=0, name="first", screen=True),
        agent.run(b"assert on_dev; write(lambda n: n % 2)", wait=0, screen=True),
        agent.run(GOOD, wait=0, question="estimate"),
        agent.run(GOOD, wait=0, question="compare", against="prod"),
        agent.run(GOOD, wait=0, question="gate", at_least=0.9),
        agent.run(GOOD, wait=0, question="check", guess=0.75, within=0.5),
        agent.run(GOOD, wait=0, question="gate", rules=[Rule(at_least=0.5), Rule(at_least=0.9)]),
    ]
    idle.undo()
    assert asked[0].state == "queued"
    tried, first, screened, estimate, compared, gated, checked, ruled = (
        agent.wait_for_run(run.number) for run in asked
    )
    assert tried.answer is None and tried.dev == first.dev and tried.dev.score == 0.75
    assert sorted(tried.dev.errors) == sorted(IDS[:20:4]) and sorted(tried.dev.ids) == sorted(IDS[:20])
    assert (first.answer.best_score, first.answer.leader, first.answer.replayed) == (0.75, "first", False)
    assert not screened.answer.asked and screened.answer.bits == first.answer.bits
    assert (estimate.answer.score, gated.answer.passed) == (0.75, False)
    # A difference is shown as the middle of its cell, which here runs from 0.75 to 0.85.
    assert compared.answer.difference == 0.8 and compared.answer.low < 0.75 < compared.answer.high
    assert (checked.answer.confirmed, ruled.answer.failed_rule) == (True, 1)
    assert site.holdout.verify().events == 8


def test_a_score_that_a_rule_needs_is_looked_for_on_the_dev_items_first(host, idle):
    site = host(**SETTINGS | {"metric": "acc", "other_metrics": ["style"]})
    give_harness(site.holdout)
    robot, rules = (
        site.client(site.add("robot", "ci")),
        [Rule(at_least=0.5), Rule(at_least=0.5, metric="style")],
    )
    for header, cells in (("acc", "1"), ("acc,style", "1,1")):
        code = f"log.write_text('id,{header}\\n' + ''.join(f'q{{n}},{cells}\\n' for n in numbers))"
        robot.run(code.encode(), wait=0, question="gate", rules=rules)
    work_through(site.holdout)
    with pytest.raises(InputError, match="failed on the dev items"):
        robot.wait_for_run(1)
    assert robot.wait_for_run(2).answer.passed and site.spent()[0] == 1


def test_a_hosts_token_stores_a_candidate_as_a_baseline(site, idle):
    host = site.client(site.add("laptop", "host"))
    host.run(GOOD, wait=0, question="baseline", name="prod")
    work_through(site.holdout)
    assert not host.wait_for_run(1).answer.failed and list(host.status().baselines) == ["prod"]
    with pytest.raises(AccessDenied, match="Only the host"):
        site.client(site.add("agent")).run(GOOD, question="baseline", name="prod")


SECRET = "SECRET"
MISCHIEF = [
    f"print('{SECRET}', numbers); sys.exit(1)",
    f"raise ValueError('{SECRET} %s' % numbers)",
    "sys.exit(len(numbers))",
    "os.abort()",
    f"log.write_text('id,score\\n{SECRET},%d' % sum(numbers))",
    f"Path(f'{{log}}-{SECRET}').write_bytes(bytes(range(256)))",
    "write(lambda n: 1); time.sleep(60)",
]


@pytest.mark.slow
def test_candidates_that_print_crash_hang_or_write_into_errors_learn_only_counted_answers(host):
    seen = set()
    for code in MISCHIEF:
        site = host(**SETTINGS)
        give_harness(site.holdout, timeout=2)
        token = site.add("agent")
        agent = site.client(token)
        failed = agent.run(on_scored(code), wait=0)
        unfit = agent.run(code.encode(), wait=0)
        chatty = agent.run(f"print('{SECRET}', numbers, file=sys.stderr); ".encode() + GOOD)
        assert chatty.answer.improved
        with pytest.raises(InputError, match="failed on the dev items") as refusal:
            agent.wait_for_run(unfit.number)
        assert agent.wait_for_run(failed.number).answer.bits > 0 and site.spent()[0] == 2
        routes = ["runs/1", "runs/3", "board", "status", "competition"]
        views = [site.get(route, token).text for route in routes]
        history = [{**asdict(event), "time": None} for event in agent.history()]
        seen.add(json.dumps([views, history]))
        pages = [site.page(path, token).text for path in ("/", "/team")]
        assert SECRET not in "".join([*views, *pages, str(refusal.value), site.get("runs/2", token).text])
        assert str(site.folder) not in str(refusal.value)
    assert len(seen) == 1


@pytest.mark.slow
def test_a_fixed_time_hides_how_long_a_run_took_and_how_it_ended(site, idle):
    give_harness(site.holdout, answer_after=1.0)
    agent = site.client(site.add("agent"))
    endings = ["sys.exit(1)", "sys.exit(2)", "time.sleep(60)", "time.sleep(0.4); write(lambda n: 1)"]
    runs = [agent.run(on_scored(code), wait=0) for code in endings]
    idle.undo()
    agent.wait_for_run(runs[-1].number)
    # The folder of a run on the scored items is named for the moment at which it began.
    folders = sorted(path.name for path in (site.folder / "runs").iterdir() if path.is_dir())
    starts = [datetime.fromisoformat(name.partition("-")[0]) for name in folders]
    ends = [datetime.fromisoformat(event.time) for event in agent.history()]
    assert [event.answer["failed"] for event in agent.history()][:3] == [True] * 3
    assert all(0.9 < (end - start).total_seconds() < 10 for start, end in zip(starts, ends, strict=True))
    assert all(start > end for start, end in zip(starts[1:], ends, strict=False))


@pytest.mark.parametrize(
    ("answer_after", "seconds_to_read", "waits", "values"),
    [(30, 0, True, [1.0]), (30, 60, True, None), (None, 0, False, [1.0])],
)
def test_only_a_fixed_time_waits_and_a_log_not_read_by_then_has_failed(
    monkeypatch, answer_after, seconds_to_read, waits, values
):
    harness = HostedHarness(
        Registration(["true"], "/", answer_after=answer_after), Candidate("candidate", b"")
    )
    over, waited = threading.Event(), []
    monkeypatch.setattr(harness, "_in_order", lambda *_, **__: (over.wait(seconds_to_read), [1.0])[1])
    clock = SimpleNamespace(
        monotonic=lambda: 0, sleep=lambda seconds: waited.append(seconds) or time.sleep(0.5)
    )
    monkeypatch.setattr("peekless._holdout.harness.hosted.time", clock)
    assert harness.on_secret_rows(None, None) == values and waited == [30] * waits
    over.set()


def test_a_harness_ends_self_reported_scores_unless_the_host_allows_them(site):
    token, ci, ones = site.add("agent"), site.add("ci", "ci"), as_csv(dict.fromkeys(IDS, 1))
    refused = [
        site.upload(token, ones),
        site.upload(token, ones, "estimates"),
        site.upload(ci, ones, "gates", at_least=0.5),
    ]
    assert [it.status_code for it in refused] == [403] * 3 and "--candidate" in refused[0].text
    assert site.upload(token, ones, "dev").status_code == 200 and site.spent() == (0, 0)
    give_harness(site.holdout, allow_uploads=True)
    assert site.upload(token, ones).json()["improved"]


def test_waiting_runs_count_against_the_quota_and_dev_tries_do_not(site, idle):
    site.rules(total_limit=2)
    agent = site.client(site.add("agent"))
    first = agent.run(b"1", wait=0, key="k")
    assert agent.run(b"2", wait=0).number == 2 and agent.run(b"1", wait=0, key="k") == first
    with pytest.raises(BudgetExhausted, match="2 waiting runs"):
        agent.run(b"3", wait=0)
    for number in range(queue.MOST_WAITING - 2):
        agent.run(b"%d" % number, wait=0, question="dev")
    with pytest.raises(BudgetExhausted, match="Wait for one"):
        agent.run(b"more", wait=0, question="dev")


@pytest.mark.slow
def test_askers_take_turns_and_a_revoked_token_is_not_run(site, idle):
    one, other, gone = (site.client(site.add(name)) for name in ("one", "other", "gone"))
    for name in "abc":
        last = one.run(GOOD, wait=0, name=name)
    other.run(GOOD, wait=0)
    gone.run(GOOD, wait=0)
    revoke_token(site.vault, "gone")
    idle.undo()
    one.wait_for_run(last.number)
    wait_for_rest(site.vault)
    assert [event.team for event in site.holdout.history()] == ["one", "other", "one", "one"]


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"question": "reveal"}, "question"),
        ({"guess": 86}, "guess"),
        ({"at_least": 0.5}, "does not take 'at_least'"),
        ({"question": "gate"}, "exactly one"),
        ({"question": "compare"}, "against"),
        ({"question": "compare", "against": __file__}, "baseline"),
        ({"question": "estimate", "slice": "none"}, "slice"),
        ({"column": "target"}, "host chooses"),
        ({"choose": "metric=acc"}, "does not take"),
        ({"question": "gate", "rules": __file__}, "not TOML"),
        ({"question": "compare", "against": [1]}, "one candidate"),
    ],
)
def test_a_bad_request_is_refused_before_it_is_queued(site, idle, options, words):
    with pytest.raises(InputError, match=words):
        site.client(site.add("agent")).run(GOOD, **options)
    assert not store.find(site.vault)


def test_runs_follow_the_roles_and_the_dates_and_are_private(site, idle):
    agent, other, ci = map(site.client, (site.add("agent"), site.add("other"), site.add("ci", "ci")))
    own = agent.run(GOOD, wait=0, key="k")
    assert other.run(GOOD, wait=0, key="k").number != own.number
    for number in (own.number, 2**70):
        with pytest.raises(InputError, match="no run"):
            other.wait_for_run(number)
    with pytest.raises(InputError, match="another question"):
        agent.run(GOOD, question="estimate", key="k")
    assert site.get("runs/1").status_code == site.upload(None, GOOD, "runs").status_code == 401
    site.rules(deadline="now")
    for asker, options, refusal in [
        (ci, {}, AccessDenied),
        (agent, {"question": "estimate"}, AccessDenied),
        (agent, {"name": "late"}, ClosedError),
        (agent, {"question": "dev"}, ClosedError),
    ]:
        with pytest.raises(refusal):
            asker.run(GOOD, **options)
    idle.undo()
    assert agent.wait_for_run(own.number).answer.improved  # It arrived in time.
    wait_for_rest(site.vault)


@pytest.mark.slow
def test_a_competition_that_hides_dev_labels_hides_each_rows_result(host):
    site = host(labels=[0, 1] * 60, ids=IDS, classes=[0, 1], dev=SETTINGS["dev"], reserve=None)
    give_harness(site.holdout)
    site.rules(daily_limit=5)
    agent = site.client(site.add("agent"))
    run = agent.run(b"log.write_text('id,prediction\\n' + ''.join(f'q{n},1\\n' for n in numbers))")
    assert run.dev is None and run.answer.dev_score == 0.5
    with pytest.raises(AccessDenied, match="hides its dev rows"):
        agent.run(GOOD, question="dev")


def test_hidden_dev_rows_give_a_run_no_score_on_a_slice(host, idle):
    slices = {"first": [number in (0, *range(20, 120)) for number in range(120)]}
    site = host(labels=[0, 1] * 60, ids=IDS, classes=[0, 1], dev=SETTINGS["dev"], reserve=None, slices=slices)
    give_harness(site.holdout)
    site.rules(team_questions=True)
    agent = site.client(site.add("agent"))
    ones = b"log.write_text('id,prediction\\n' + ''.join(f'q{n},1\\n' for n in numbers))"
    agent.run(ones, wait=0, question="estimate", slice="first")
    work_through(site.holdout)
    assert agent.wait_for_run(1).answer.dev_score is None
    assert site.holdout.history()[0].answer["dev_score"] == 0


def test_the_askers_file_name_never_reaches_the_command(site, idle):
    token = site.add("agent")
    for name in ("../../x.py", "-rf", "a.$(id)", "prompt.md"):
        sent = site.http.post(
            "/api/v1/runs",
            headers={"Authorization": f"Bearer {token}"},
            files={"file": (name, name.encode())},
        )
        assert sent.status_code == 202
    names = [store.candidate(site.vault, number)[0] for number in (1, 2, 3, 4)]
    assert names == ["candidate.py", "candidate", "candidate", "candidate.md"]


def test_without_a_harness_a_candidate_is_refused(host):
    site = host(**SETTINGS)
    with pytest.raises(InputError, match="peekless harness set"):
        site.client(site.add("agent")).run(GOOD)


def test_a_switch_that_is_off_is_as_if_not_sent_and_a_free_try_may_have_a_name(site, idle):
    token = site.add("agent")
    for question in ("submit", "dev"):
        sent = site.upload(token, GOOD, "runs", question=question, name="mine", certify=False, screen=False)
        assert sent.status_code == 202
    assert [run.options["name"] for run in store.pending(site.vault)] == ["mine"] * 2
    assert site.upload(token, GOOD, "runs", certify=True).status_code == 422


def test_items_have_no_labels_to_warn_of(site, cli):
    assert cli("team", "add", site.folder, "agent").err == ""
    assert "labels of the dev" not in site.page("/").text
