import subprocess
import sys

import pytest

ROWS = 3000
CLASSES = ["--classes", "dog,cat"]


def write(path, hits, ids=range(ROWS)):
    path.write_text("id,label\n" + "".join(f"r{id},{'cat' if id < hits else 'dog'}\n" for id in ids))
    return path


@pytest.fixture
def files(tmp_path, monkeypatch, cli):
    monkeypatch.chdir(tmp_path)
    write(tmp_path / "solution.csv", ROWS)
    for name, hits in [("good", 2550), ("fair", 2400), ("poor", 1500)]:
        write(tmp_path / f"{name}.csv", hits, reversed(range(ROWS)))
    assert cli("init", "vault", "--solution", "solution.csv", *CLASSES).status == 0
    return tmp_path


def test_answers_lead_with_the_interval_and_end_with_the_bits(files, cli):
    for command in [["submit"], ["submit"], ["estimate"], ["check", "--guess", 0.85, "--within", 0.05]]:
        ran = cli(*command, "vault", "good.csv")
        lines = ran.out.splitlines()
        assert ran.status == 0
        assert lines[0].startswith("True accuracy")
        assert lines[-1].startswith("Released so far")


def test_json_has_the_python_attribute_names(files, cli):
    answer = cli("submit", "vault", "poor.csv", "good.csv", "fair.csv", "--json").json
    assert (answer["improved"], answer["leader"], answer["best_score"]) == (True, "good", 0.85)
    assert answer["low"] < 0.85 < answer["high"] <= answer["ceiling"]
    status = cli("status", "vault", "--json").json
    assert {name: status[name] for name in ("low", "high", "bits")} == {
        name: answer[name] for name in ("low", "high", "bits")
    }
    assert cli("history", "vault", "--json").json["events"][0]["answer"] == answer


def test_files_of_one_name_in_a_batch_keep_their_folders(files, cli):
    for folder, hits in [("a", 1), ("b", 2)]:
        (files / folder).mkdir()
        write(files / folder / "predictions.csv", hits)
    assert (
        cli("submit", "vault", "a/predictions.csv", "b/predictions.csv", "--json").json["leader"]
        == "b/predictions.csv"
    )


def test_a_gate_exits_with_its_verdict_and_says_what_it_proved(files, cli):
    assert cli("baseline", "vault", "prod", "fair.csv", "--guess", 0.8).status == 0
    assert cli("gate", "vault", "poor.csv", "--no-worse-than", "prod", "--within", 0.01).status == 1
    ran = cli("gate", "vault", "good.csv", "--beats", "prod", "--certify")
    assert ran.status == 0
    assert "Proved (95% confidence): The true accuracy is better than that of 'prod'." in ran.out
    assert cli("gate", "vault", "poor.csv", "--at-least", 0.6, "--json").json["passed"] is False
    history = cli("history", "vault").out
    assert all(words in history for words in ("baseline", "passed (certified)", "failed", "at most 0.6"))


def test_a_retired_holdout_exits_with_3(files, cli):
    cli("init", "short", "--solution", "solution.csv", *CLASSES, "--retire-at", 0.05)
    statuses = [cli("estimate", "short", f"{name}.csv").status for name in ("good", "poor", "fair") * 3]
    assert (statuses[0], statuses[-1]) == (0, 3)
    assert "retired" in cli("status", "short").out


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["init", "vault", "--solution", "solution.csv", *CLASSES], "exists already"),
        (["init", "other"], "--solution FILE or --items FILE"),
        (["init", "other", "--solution", "absent.csv"], "absent.csv"),
        (["init", "other", "--solution", "solution.csv", *CLASSES, "--step", "nan"], "step must be"),
        (["init", "other", "--solution", "solution.csv", *CLASSES, "--range", "1"], "two numbers"),
        (["submit", "absent", "good.csv"], "no vault"),
        (["submit", "vault", "short.csv"], "missing"),
        (["submit", "vault", "good.csv", "short.csv"], "In 'short'"),
        (["submit", "vault", "good.csv", "fair.csv", "--name", "x"], "--name is for one file"),
        (["gate", "vault", "good.csv", "--beats", "prod"], "no baseline"),
        (["gate", "vault", "good.csv"], "exactly one"),
        (["backup", "http://127.0.0.1:1", "copy"], "not on a URL"),
        (["correct", "vault", "r1", "dog"], "has none"),
        (["nonsense"], "No such command"),
    ],
)
def test_bad_input_exits_with_2_and_spends_nothing(files, cli, arguments, words):
    write(files / "short.csv", 1, range(5))
    ran = cli(*arguments, "--json")
    assert ran.status == 2
    assert words in ran.json["message"]
    assert words in ran.err
    assert cli("status", "vault", "--json").json["events"] == 0
    assert not (files / "other").exists()


def test_init_warns_when_the_rows_are_too_few(files, cli):
    ran = cli("init", "small", "--solution", write(files / "small.csv", 9, range(500)), "--json")
    assert ran.status == 0
    assert "--reserve" in ran.json["warnings"][0]
    assert "--reserve" in ran.err


def test_a_name_with_terminal_codes_stays_text(files, cli):
    shown = cli("submit", "vault", "good.csv", "--name", "\x1b[2J[bold]x\nTrue accuracy: 1").out
    shown += cli("status", "vault").out + cli("history", "vault").out
    assert "\x1b" not in shown
    assert shown.count("\\x1b[2J[bold]x\\nTrue accuracy: 1") == 3


def test_submit_imports_nothing_slow(files):
    script = "import sys, atexit; atexit.register(lambda: print(*sys.modules)); import peekless.__main__"
    ran = subprocess.run(
        [sys.executable, "-c", script, "submit", "vault", "good.csv"],
        capture_output=True,
        text=True,
        check=True,
    )
    assert "New leader" in ran.stdout
    assert not {"scipy", "pandas", "httpx", "jinja2", "sklearn"} & set(ran.stdout.split())
