"""`peekless run`: only the answer leaves, and every start of the harness is charged."""

import signal
import subprocess
import sys
from functools import partial

import pytest

from peekless import Holdout
from peekless._holdout.harness.process import KEPT_OUTPUT
from peekless._holdout.harness.reading import Reader
from peekless._tables.notices import warn
from tests.cli.harnesses import HOLD_LOCK, IDS, harness, is_locked, runs, wait_until
from tests.tables.logs.log_samples import LM_EVAL_NAME, as_text, inspect_log, inspect_sample, lm_eval_line

pytestmark = pytest.mark.filterwarnings("ignore::peekless.PeeklessWarning")


def make(folder, items=IDS, **settings):
    Holdout.create(folder, items=items, binary=True, step=0.05, **settings)
    return folder


@pytest.fixture
def vault(tmp_path):
    return make(tmp_path / "my vault")


def test_a_run_is_scored_and_its_output_stays_in_the_vault(cli, vault):
    chatty = "print('q7 was right'); print('q8 was wrong', file=sys.stderr); write(lambda n: int(n < 30))"
    first = cli("run", vault, "--name", "first", "--json", *harness(chatty))
    assert (first.status, first.err) == (0, "")
    assert first.json["best_score"] == 0.75 and first.json["low"] < 0.75 < first.json["high"]
    worse = cli("run", vault, *harness("write(lambda n: n % 2)"))
    assert "No better" in worse.out and "'first'" in worse.out
    output = (runs(vault)[0] / "output.txt").read_text()
    assert "q7 was right" in output and "q8 was wrong" in output
    assert {folder.stat().st_mode & 0o777 for folder in [vault / "runs", *runs(vault)]} == {0o700}
    Holdout.open(vault).verify()


def test_the_harness_gets_only_the_scored_ids_and_scores_meet_their_rows(cli, tmp_path):
    ids = IDS[::-1]
    vault = make(
        tmp_path / "v", ids, reserve=[int(id[1:]) >= 20 for id in ids], groups=[*range(30), *[30] * 10]
    )
    assert cli("run", vault, "--json", *harness("write(lambda n: int(n >= 10))")).json["best_score"] == 0.9
    assert (runs(vault)[0] / "ids.txt").read_text().split() == sorted(IDS[:20])


def test_placeholders_are_filled_once_and_nothing_else_is_expanded(cli, tmp_path):
    vault = make(tmp_path / "{log} $HOME")
    code = """
assert sys.argv[1:3] == [os.environ["PEEKLESS_IDS"], "--out=%s.csv" % log]
assert sys.argv[3:] == ['{"a": {x}}', "$(id); *", "--json", "--"] and sys.stdin.read() == ""
write(lambda n: 1, sys.argv[2][6:])
"""
    ran = cli(
        "run", vault, *harness(code, "{ids}", "--out={log}.csv", '{"a": {x}}', "$(id); *", "--json", "--")
    )
    assert "New leader" in ran.out


def test_a_folder_of_logs_is_read_with_the_choice_given(cli, tmp_path):
    written = tmp_path / "written" / "model"
    written.mkdir(parents=True)
    (written / "results_2026-01-21T03-44-18.json").write_text(
        '{"results": {}, "configs": {}, "versions": {}}'
    )
    for task, score in (("easy", 1), ("hard", 0)):
        lines = [lm_eval_line(number, acc=score, em=1) for number in range(10)]
        (written / LM_EVAL_NAME.replace("easy", task)).write_text(as_text(lines))
    vault = make(tmp_path / "v", written, choose={"metric": "acc"})
    ran = cli("run", vault, "--choose", "metric=acc", "--json", "--", "cp", "-R", written.parent, "{log}")
    assert ran.json["best_score"] == 0.5


OUTAGE = as_text(inspect_log([inspect_sample(id, error="down") for id in IDS]))
FAILURES = {
    "write(lambda n: 1); sys.exit(3)": "exit status 3",
    "os.kill(os.getpid(), 9)": "signal 9",
    "pass": "wrote no log",
    "os.mkfifo(log)": "wrote no log",
    "log.write_bytes(bytes(99))": "not plain text",
    "ids.pop(); write(lambda n: 1)": "missing",
    "write(lambda n: 0.5)": "neither 0 nor 1",
    f"log.write_text({OUTAGE!r})": "outage",
    "write(lambda n: 1); time.sleep(60)": "timeout",
}


def test_every_failure_gets_the_same_charged_answer_and_only_the_vault_knows_why(cli, tmp_path):
    seen = set()
    for number, (code, reason) in enumerate(FAILURES.items()):
        vault = make(tmp_path / str(number))
        ran = cli("run", vault, "--json", "--timeout", 0.3 if reason == "timeout" else 60, *harness(code))
        [folder] = runs(vault)
        assert ran.json["failed"] and ran.json["bits"] > 0
        assert reason in (folder / "failure.txt").read_text()
        [event] = Holdout.open(vault).history()
        seen.add((ran.status, ran.out, ran.err.replace(str(folder), ""), event.outcome))
    assert len(seen) == 1


@pytest.mark.parametrize("ids", [IDS, IDS[1:]], ids=["scored", "failed"])
def test_warnings_about_a_log_are_kept_for_the_owner_alone(cli, tmp_path, monkeypatch, ids):
    seen, read = set(), Reader.read

    def read_with_a_doubt(*arguments):
        warn("q7 looks odd")
        return read(*arguments)

    for doubts in (False, True):
        vault = make(tmp_path / str(doubts))
        monkeypatch.setattr(Reader, "read", read_with_a_doubt if doubts else read)
        ran = cli("run", vault, "--name", "n", *harness(f"ids = {ids}; write(lambda n: 1)"))
        [folder] = runs(vault)
        assert (folder / "warnings.txt").exists() == doubts
        seen.add((ran.status, ran.out, ran.err.replace(str(folder), "")))
    assert "q7 looks odd" in (folder / "warnings.txt").read_text()
    assert len(seen) == 1


def test_what_a_library_prints_about_a_log_does_not_leave(vault):
    # Beautiful Soup logs a line about these bytes. Only a process of its own shows where that goes.
    code = "log.write_bytes(bytes(range(256)))"
    ran = subprocess.run(
        [sys.executable, "-m", "peekless", "run", vault, *harness(code)], capture_output=True
    )
    assert ran.stderr.startswith(b"Warning: The harness failed") and ran.stderr.count(b"\n") == 1


@pytest.mark.parametrize(("ending", "failed"), [("time.sleep(60)", True), ("write(lambda n: 1)", False)])
def test_no_child_outlives_the_run(cli, vault, tmp_path, ending, failed):
    lock = tmp_path / "lock"
    ran = cli("run", vault, "--json", "--timeout", 1 if failed else 60, *harness(HOLD_LOCK + ending, lock))
    assert ran.json["failed"] == failed
    wait_until(lambda: not is_locked(lock), 10)


def test_a_flood_of_output_keeps_only_its_end(cli, vault):
    code = "[os.write(1, b'x' * 2**20) for _ in range(20)]; os.write(1, b'last'); write(lambda n: 1)"
    assert cli("run", vault, "--json", *harness(code)).json["improved"]
    output = (runs(vault)[0] / "output.txt").read_bytes()
    assert len(output) == KEPT_OUTPUT and output.endswith(b"last")


@pytest.mark.parametrize(
    ("script", "mode", "words"),
    [
        (b"#!/bin/sh\n", 0o644, "not executable"),
        (b"#!/bin/sh\r\necho\r\n", 0o755, "'/bin/sh\\r'"),
        (b"print(1)\n", 0o755, "no #! line"),
        (bytes(99), 0o755, "Cannot start"),
    ],
)
def test_a_command_that_cannot_start_spends_nothing(cli, vault, tmp_path, script, mode, words):
    program = tmp_path / "harness"
    program.write_bytes(script)
    program.chmod(mode)
    ran = cli("run", vault, "--", program)
    assert ran.status == 2 and words in ran.err
    assert not Holdout.open(vault).history()


@pytest.mark.parametrize(
    "arguments",
    [
        ["--", "python harness.py"],
        ["--"],
        ["--timeout", "nan", "--", "true"],
        ["--guess", "86", "--", "true"],
        ["--choose", "acc", "--", "true"],
    ],
)
def test_bad_usage_spends_nothing(cli, vault, arguments):
    assert cli("run", vault, *arguments).status == 2
    assert not Holdout.open(vault).history()


def test_holdouts_that_a_harness_cannot_serve_are_refused(cli, tmp_path):
    assert "line break" in cli("run", make(tmp_path / "odd", ["a\nb", *IDS]), "--", "true").err


def test_the_id_that_a_refusal_names_does_not_follow_the_hosts_order(cli, tmp_path):
    items = ["a\nb", *IDS, "c\nd"]
    one, other = make(tmp_path / "one", items), make(tmp_path / "other", items[::-1])
    assert cli("run", one, "--", "true").err == cli("run", other, "--", "true").err


def test_a_retry_with_its_key_does_not_run_again(cli, vault):
    first = cli("run", vault, "--key", "k", "--json", *harness("write(lambda n: n % 2)"))
    again = cli("run", vault, "--key", "k", "--json", *harness("write(lambda n: 1)"))
    assert again.json == {**first.json, "replayed": True}
    assert len(runs(vault)) == 1


def test_a_spent_budget_stops_the_run_before_the_harness_starts(cli, tmp_path):
    vault = make(tmp_path / "v", retire_at=0.4)
    holdout = Holdout.open(vault)
    while not holdout.status().retired:
        holdout.estimate([0, 1] * 20)
    assert cli("run", vault, "--", "true").status == 3
    assert not (vault / "runs").exists()


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
@pytest.mark.slow
def test_killing_peekless_gives_no_free_look(cli, vault, tmp_path, stop):
    lock = tmp_path / "lock"
    command = [sys.executable, "-m", "peekless", "run", vault, *harness(HOLD_LOCK + "time.sleep(30)", lock)]
    heed = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)  # A background job inherits it ignored.
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, preexec_fn=heed
    ) as process:
        wait_until(lambda: lock.exists() and lock.read_text())
        process.send_signal(stop)
        said = process.communicate()[0]
    assert b"counts as a failure" in said if stop == signal.SIGINT else said == b""
    wait_until(lambda: not is_locked(lock), 20)
    cli("run", vault, *harness("write(lambda n: 1)"))
    assert [event.answer["failed"] for event in Holdout.open(vault).history()] == [True, False]
