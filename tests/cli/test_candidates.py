"""`peekless harness` and `peekless run --candidate`, and what becomes of a run when processes are killed."""

import os
import pwd
import shutil
import signal
import sqlite3
import tempfile
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
from scipy import stats

from peekless import Client, Holdout, InputError
from peekless._competition.runs import queue, worker
from peekless._holdout.holdout import service_of
from peekless._holdout.service import Service
from tests.cli.harnesses import is_locked, wait_until
from tests.inner import vault_of
from tests.server.candidates import COMMAND, GOOD, SETTINGS, on_scored, wait_for_rest
from tests.server.hosting import server_process

pytestmark = pytest.mark.filterwarnings("ignore::peekless.PeeklessWarning")
FROZEN = Path(__file__).parents[1] / "frozen" / "harness-1"


@pytest.fixture
def vault(tmp_path, cli):
    Holdout.create(tmp_path / "vault", **SETTINGS)
    assert cli("harness", "set", tmp_path / "vault", "--timeout", 60, "--", *COMMAND).status == 0
    return tmp_path / "vault"


@pytest.fixture
def file(tmp_path):
    def write(content, name="prompt.txt"):
        (tmp_path / name).write_bytes(content)
        return tmp_path / name

    return write


@pytest.fixture
def in_process(monkeypatch):
    """The queue is worked in this process, which spares starting one."""

    def work(vault):
        worker.work(service_of(Holdout.open(vault.folder)), os.open(os.devnull, os.O_RDONLY))

    monkeypatch.setattr(queue, "wake", work)
    monkeypatch.setattr(worker, "_log", lambda row, text: None)


def failures(vault):
    return [event.answer["failed"] for event in Holdout.open(vault).history()]


def test_the_host_tries_submits_and_reveals_a_stored_candidate(cli, vault, file, in_process):
    prompt = file(b"print('SECRET'); write(lambda n: n % 4 > 0 or n >= 110)")
    tried = cli("run", vault, "--candidate", prompt, "--ask", "dev", "--json").json
    assert (tried["score"], len(tried["ids"]), failures(vault)) == (0.75, 20, [])
    first = cli("run", vault, "--candidate", prompt, "--key", "k")
    assert "New leader: 'prompt', 0.750" in first.out and "SECRET" not in first.out + first.err
    again = cli("run", vault, "--candidate", prompt, "--key", "k", "--json").json
    assert (again["replayed"], again["run"], again["dev"]["errors"]) == (True, 2, tried["errors"])
    assert cli("run", vault, "--candidate", prompt, "--ask", "gate", "--at-least", 0.9).status == 1
    broken = cli("run", vault, "--candidate", file(b"sys.exit('SECRET')"))
    assert broken.status == 2 and "failed on the dev items" in broken.err and "SECRET" not in broken.err
    shown = cli("harness", "show", vault, "--json").json
    assert [run["state"] for run in shown["runs"]] == ["answered"] * 3 + ["refused"]
    assert not any("q100" in path.read_text() for path in vault.glob("runs/*/ids.txt"))
    assert cli("reveal", vault, "--json").json["score"] == 0.85
    assert "closed" in cli("run", vault, "--candidate", prompt).err


def test_a_finalist_that_fails_on_the_reserve_can_be_left_out_and_keeps_its_share(
    cli, vault, file, in_process
):
    """Which runs fail may depend on the reserve, so the others' intervals may not narrow for it."""
    cli("run", vault, "--candidate", file(GOOD), "--name", "good")
    cli("run", vault, "--candidate", file(b"assert max(numbers) < 100; " + GOOD), "--name", "other")
    both = ("--entry", "good", "--entry", "other")
    assert "--skip-failed" in (stopped := cli("reveal", vault, *both)).err and stopped.status == 2
    skipped = cli("reveal", vault, "--skip-failed", "--json")
    assert "'other' failed" in skipped.err
    (standing,) = skipped.json["standings"]
    # The second try has 0.09 of the 5%, and each of the two finalists' four ends a quarter of that.
    # An eighth of it is kept for a run that gives repeats.
    tail = stats.binom.sf(14, 20, standing["low"])
    assert standing["name"] == "good" and standing["score"] == 0.75
    assert tail == pytest.approx(0.05 * 0.09 / 4 * 7 / 8, rel=0.01)
    assert cli("reveal", vault, "--json").json == skipped.json and Holdout.open(vault).verify().ok


def test_the_frozen_reveal_with_a_failed_finalist_verifies_and_is_scored_again_without_it(tmp_path):
    with Holdout.open(shutil.copytree(FROZEN.with_name("vault-2-skipped"), tmp_path / "old")) as holdout:
        assert [(it.name, it.score) for it in holdout.reveal().standings] == [("stored", 1)]
        holdout.correct_label(100, 1)
        assert [(it.name, it.score) for it in holdout.reveal().standings] == [("stored", 0.99)]
        assert holdout.verify().ok


def test_a_failed_reveal_does_not_say_whose_run_failed(cli, vault, file, in_process, tmp_path):
    """The name could tell the next try something of the reserve."""
    told = []
    for failing in "ab":
        copy = shutil.copytree(vault, tmp_path / failing)
        for name in "ab":
            code = b"assert max(numbers) < 100; " * (name == failing) + GOOD
            cli("run", copy, "--candidate", file(code), "--name", name)
        told.append(cli("reveal", copy, "--entry", "a", "--entry", "b").err)
    assert told[0] == told[1] and "failed on the reserve" in told[0]


def test_an_entry_that_lacks_added_rows_can_be_left_out(cli, tmp_path):
    labels = np.arange(500) % 2
    with Holdout.create(tmp_path / "vault", labels=labels[:400], classes=[0, 1], reserve=0.5) as holdout:
        holdout.submit(labels[:400], name="old")
        holdout.add_rows(labels=labels[400:])
        holdout.submit(labels, name="new")
    reveal = ("reveal", tmp_path / "vault", "--entry", "old")
    assert "stays open" in cli(*reveal, "--skip-failed").err
    assert "--skip-failed" in cli(*reveal, "--entry", "new").err
    skipped = cli(*reveal, "--entry", "new", "--skip-failed", "--json")
    assert "'old' lacks the rows" in skipped.err
    assert [standing["name"] for standing in skipped.json["standings"]] == ["new"]
    assert cli(*reveal, "--entry", "new", "--skip-failed", "--json").json == skipped.json


def test_a_reveal_whose_every_run_fails_can_be_tried_again(cli, vault, file, in_process):
    cli("run", vault, "--candidate", file(b"assert max(numbers) < 100; " + GOOD))
    assert "reveal again" in cli("reveal", vault, "--skip-failed").err
    assert Holdout.open(vault).history()[-1].kind == "close/1"


def test_a_harness_runs_where_it_was_registered(cli, vault, file, tmp_path, monkeypatch, in_process):
    script = tmp_path / "my eval" / "evaluate"
    script.parent.mkdir()
    script.write_text('#!/bin/sh\n(echo id,score; sed "s/$/,$(cat "$PEEKLESS_CANDIDATE")/" "$1") > "$2"')
    script.chmod(0o755)
    monkeypatch.chdir(script.parent)
    cli("harness", "set", vault, "--", "./evaluate", "{ids}", "{log}")
    monkeypatch.chdir(tmp_path)
    assert cli("run", vault, "--candidate", file(b"1"), "--json").json["dev_score"] == 1
    script.unlink()
    gone = cli("run", vault, "--candidate", file(b"1"))
    assert gone.status == 2 and "Tell the host" in gone.err and "evaluate" not in gone.err


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["--", "{candidate}"], "never run as a program"),
        (["--", "no-such-program"], "Cannot start"),
        (["true"], "then --"),
        (["--answer-after", 0, "--", "true"], "--answer-after"),
        (["--timeout", "nan", "--answer-after", 9, "--", "true"], "--timeout"),
        (["--choose", "acc", "--", "true"], "KEY=VALUE"),
        (["--workspace", "nowhere", "--", "true"], "Make it first"),
        (["--", "true", "{lm_eval_samples}"], "TASK/NUMBER"),
    ],
)
def test_a_bad_harness_is_refused_and_the_old_one_stays(cli, vault, arguments, words):
    assert words in cli("harness", "set", vault, *arguments).err
    assert cli("harness", "show", vault, "--json").json["command"] == COMMAND


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ([], "--candidate FILE"),
        (["--candidate", __file__, "--", "true"], "both a candidate and a command"),
        (["--candidate", "nothing.txt"], "cannot be opened"),
        (["--candidate", __file__, "--timeout", 5], "the host sets"),
        (["--candidate", __file__, "--at-least", 0.5], "does not take"),
        (["--at-least", 0, "--", "true"], "does not take"),
    ],
)
def test_bad_usage_queues_nothing(cli, vault, arguments, words):
    ran = cli("run", vault, *arguments)
    assert ran.status == 2 and words in ran.err
    assert cli("harness", "show", vault, "--json").json["runs"] == []


def test_a_reveal_waits_for_the_queue_and_a_removed_harness_refuses_it(cli, vault, monkeypatch, in_process):
    own = queue.Queue(service_of(Holdout.open(vault)))
    with monkeypatch.context() as idle:
        idle.setattr(queue, "wake", lambda vault: None)
        idle.setattr("peekless._cli.reveal.wake", lambda vault: None)
        own.run(GOOD, wait=0)
        assert "1 run to finish" in cli("reveal", vault).err
    cli("harness", "remove", vault)
    own.look(1)
    assert own.look(1).state == "refused" and failures(vault) == []


def held_back(tmp_path):
    """A candidate that notes its worker at each start on the scored items, and waits there for the file `go`."""
    code = f"""
        print(os.getppid(), file=open({str(tmp_path / "starts")!r}, "a"), flush=True)
        while not os.path.exists({str(tmp_path / "go")!r}): time.sleep(0.02)
        {GOOD.decode()}"""
    return on_scored(code)


def started(tmp_path, times):
    """The worker's process id, once the candidate has started so many times."""
    starts = tmp_path / "starts"
    wait_until(lambda: starts.exists() and len(starts.read_text().split()) == times)
    return int(starts.read_text().split()[-1])


def kill(vault, pid):
    os.kill(pid, signal.SIGKILL)
    wait_until(lambda: not is_locked(vault / "worker.lock"))


@pytest.mark.slow
@pytest.mark.parametrize("whole_machine", [False, True])
def test_a_kill_in_mid_run_loses_nothing_and_charges_once(cli, vault, file, tmp_path, whole_machine):
    token = cli("team", "add", vault, "agent", "--json").json["token"]
    prompt = file(held_back(tmp_path))
    with server_process(vault) as (_, url), Client(url, token=token) as agent:
        agent.run(prompt, name="prompt", key="k", wait=0)
        behind = agent.run(b"write(lambda n: 1)", wait=0)
        pid = started(tmp_path, 1)
    if whole_machine:
        kill(vault, pid)
    with server_process(vault) as (_, url), Client(url, token=token) as agent:
        started(tmp_path, 1 + whole_machine)
        (tmp_path / "go").touch()
        answer = cli("run", url, "--token", token, "--candidate", prompt, "--key", "k", "--json").json
        assert (answer["run"], answer["failed"], answer["best_score"]) == (1, False, 0.75)
        assert agent.wait_for_run(behind.number).answer.improved
    assert failures(vault) == [False, False] and Holdout.open(vault).verify().ok
    started(tmp_path, 1 + whole_machine)


@pytest.mark.slow
@pytest.mark.parametrize("then", ["killed again", "refused"])
def test_a_start_on_the_scored_items_is_never_free(cli, vault, tmp_path, then):
    holdout = Holdout.open(vault)
    own = queue.Queue(service_of(holdout))
    own.run(held_back(tmp_path), wait=0)
    kill(vault, started(tmp_path, 1))
    if then == "killed again":
        own.look(1)
        kill(vault, started(tmp_path, 2))
    else:
        cli("harness", "remove", vault)
    wait_until(lambda: own.look(1).is_over)
    assert own.look(1).answer.failed and failures(vault).count(True) == 1 and holdout.verify().ok
    wait_for_rest(vault_of(holdout))


@pytest.mark.slow
def test_a_question_that_overtakes_a_dead_worker_leaves_its_run_owed(vault, tmp_path):
    holdout = Holdout.open(vault)
    own = queue.Queue(service_of(holdout))
    own.run(held_back(tmp_path), wait=0)
    kill(vault, started(tmp_path, 1))
    bits = holdout.estimate([1] * 120).bits
    with pytest.raises(InputError, match="run"):
        holdout.move_to_dev(5)
    (tmp_path / "go").touch()
    assert own.wait_for_run(1).answer.bits > bits and failures(vault) == [False, False]
    wait_for_rest(vault_of(holdout))


@pytest.mark.slow
def test_a_repeat_is_not_screened_out_for_free(vault, tmp_path):
    holdout = Holdout.open(vault)
    own, bits = queue.Queue(service_of(holdout)), holdout.submit(np.arange(120) % 2).bits
    # Its dev score is the best before the kill, and the worst after it.
    fickle = f"if os.path.exists({str(tmp_path / 'go')!r}): write(lambda n: 0); sys.exit()\n"
    own.run(fickle.encode() + held_back(tmp_path), wait=0, screen=True)
    kill(vault, started(tmp_path, 1))
    (tmp_path / "go").touch()
    wait_until(lambda: own.look(1).is_over)
    assert own.look(1).answer.asked and own.look(1).answer.bits > bits
    wait_for_rest(vault_of(holdout))


@pytest.mark.parametrize("is_charged", [True, False])
def test_the_frozen_queue_opens_and_goes_on(cli, tmp_path, in_process, monkeypatch, is_charged):
    """It has an answered run, a refused one, one cut short twice on the scored items, and one that waits."""

    def forget(service, number):
        service.vault.database.change("UPDATE runs SET state = 'refused' WHERE number = ?", [number])

    if not is_charged:  # The broken variant: a run that is given up is forgotten, and its look was free.
        monkeypatch.setattr(Service, "fail_run", forget)
    vault = shutil.copytree(FROZEN, tmp_path / "vault")
    own = queue.Queue(service_of(Holdout.open(vault)))
    own.look(4)
    first, refused, cut_short, last = map(own.look, (1, 2, 3, 4))
    assert (first.answer.best_score, first.dev.score, refused.error) == (0, 0, "InputError")
    assert (cut_short.answer is not None and cut_short.answer.failed) == is_charged
    assert last.answer.improved and cli("reveal", vault, "--json").json["score"] == 1
    assert Holdout.open(vault).verify().ok


@pytest.mark.skipif(os.geteuid() != 0 or not shutil.which("setpriv"), reason="changing user needs root")
def test_a_harness_under_a_second_user_reaches_only_its_own_run(cli, file, in_process):
    nobody = pwd.getpwnam("nobody")
    with tempfile.TemporaryDirectory() as made:  # pytest's own folders are closed to other users.
        home, vault, workspace = Path(made), Path(made, "vault"), Path(made, "work")
        home.chmod(0o755)
        workspace.mkdir(0o710)
        os.chown(workspace, -1, nobody.pw_gid)
        Holdout.create(vault, **SETTINGS)
        user = ["setpriv", f"--reuid={nobody.pw_uid}", f"--regid={nobody.pw_gid}", "--clear-groups"]
        cli("harness", "set", vault, "--workspace", workspace, "--", *user, "/bin/sh", "{candidate}")
        ones = 'mkdir "$PEEKLESS_LOG"; (echo id,score; sed s/$/,1/ "$PEEKLESS_IDS") > "$PEEKLESS_LOG/a.csv"'
        assert cli("run", vault, "--candidate", file(ones.encode()), "--json").json["improved"]
        [earlier] = workspace.glob("*/*/ids.txt")
        earlier.parent.chmod(0o750)  # As a kill would have left it.
        shut = f'test ! -r {vault}/vault.sqlite && test ! -r {earlier} && test ! -w "$PEEKLESS_IDS" && {ones}'
        assert cli("run", vault, "--candidate", file(shut.encode()), "--json").json["failed"] is False
        link = f'ln -s {earlier.parent}/out/log/a.csv "$PEEKLESS_LOG"'
        assert "left a link" in cli("run", vault, "--candidate", file(link.encode())).err


def test_an_old_run_whose_worker_died_just_after_its_answer_is_not_asked_again(tmp_path, in_process):
    vault = shutil.copytree(FROZEN, tmp_path / "vault")
    with closing(sqlite3.connect(vault / "vault.sqlite")) as connection, connection:
        connection.execute("UPDATE runs SET state = 'running', event = NULL WHERE number = 1")
    holdout = Holdout.open(vault)
    own = queue.Queue(service_of(holdout))
    assert own.wait_for_run(4).answer.improved and own.look(1).answer.leader == "zeros"
    assert [event.question["names"] for event in holdout.history()] == [["zeros"], ["cut short"], ["ones"]]
