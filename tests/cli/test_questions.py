"""Metrics, slices, rules, comparisons, dev rows and changes of rows, from the command line."""

import csv
import re
from dataclasses import asdict

import pytest

from peekless import Holdout
from tests.cli.census import IDS, INIT, ROWS, USAGE, chances, harness, write_files

DEV_IDS = [id for id, usage in zip(IDS, USAGE, strict=True) if usage == "Dev"]
QUESTIONS = {
    "submit": [],
    "estimate": ["--metric", "log_loss", "--slice", "sex=F"],
    "check": ["--guess", 0.9, "--within", 0.06],
    "compare": ["--against", "prod"],
    "gate": ["--rules", "rules.toml"],
}


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_files(tmp_path)
    return tmp_path


@pytest.fixture
def vault(folder, cli):
    assert cli("init", "vault", *INIT).status == cli("baseline", "vault", "prod", "prod.csv").status == 0
    with Holdout.open("vault") as holdout:
        yield holdout


def test_init_says_what_it_read(folder, cli):
    (folder / "plain.csv").write_text(
        re.sub(",(Usage|Dev|Public)", "", (folder / "solution.csv").read_text())
    )
    options = [
        "--solution",
        "plain.csv",
        "--classes",
        "auto",
        "--slice",
        "sex",
        "--dev",
        0.3,
    ]
    ran = cli("init", "vault", *options, "--metric", "brier", "--metric", "accuracy")
    for words in ["'yes' is the positive one", "'accuracy'", "'sex=F'", "1,200 dev rows", "public"]:
        assert words in ran.out
    status = cli("status", "vault", "--json").json
    assert (status["metric"], status["other_metrics"], status["dev_rows"]) == ("brier", ["accuracy"], 1200)


def test_a_question_names_its_own_metric_and_slice(vault, cli):
    ran = cli("estimate", "vault", "unfair.csv", "--metric", "log_loss", "--slice", "sex=F")
    low, high = map(float, re.match(r"True log loss on the slice 'sex=F': (\S+) to (\S+) ", ran.out).groups())
    stored = vault.history()[-1].answer
    assert low <= stored["low"] < low + 0.01 and high - 0.01 < stored["high"] <= high
    assert "in steps of" not in ran.out
    checked = cli("check", "vault", "unfair.csv", "--slice", "sex=F", "--guess", 0.9, "--within", 0.1)
    assert checked.status == 0 and "Not confirmed. Corrected score: 0.69" in checked.out
    refused = cli("estimate", "vault", "good.csv", "--slice", "women")
    assert refused.status == 2 and "'sex=F'" in refused.err


def test_a_gate_names_the_first_rule_to_fail(vault, cli):
    assert cli("gate", "vault", "good.csv", "--rules", "rules.toml").status == 0
    ran = cli("gate", "vault", "unfair.csv", "--rules", "rules.toml")
    assert ran.status == 1 and "Rule 2 of 3" in ran.out and "'sex=F'" in ran.out
    assert cli("gate", "vault", "unfair.csv", "--rules", "rules.toml", "--json").json["failed_rule"] == 1
    assert [cli("gate", "vault", "good.csv", "--beats", "prod", "--by", by).status for by in (0.05, 0.2)] == [
        0,
        1,
    ]
    mixed = cli("gate", "vault", "good.csv", "--rules", "rules.toml", "--at-least", 0.5)
    assert mixed.status == 2 and "--at-least belongs inside a rule" in mixed.err


def test_compare_takes_a_baseline_or_a_file(vault, cli):
    by_name, by_file = (
        cli("compare", "vault", "good.csv", "--against", it, "--json").json for it in ("prod", "prod.csv")
    )
    assert by_name["difference"] == pytest.approx(0.1, abs=0.02)
    assert by_file["difference"] == pytest.approx(by_name["difference"], abs=0.005)  # Each has its own grid.
    assert (by_name["against"], by_file["against"]) == ("prod", None)
    assert "accuracy is truly higher" in cli("compare", "vault", "good.csv", "--against", "prod").out
    assert "includes 0" in cli("compare", "vault", "prod.csv", "--against", "prod").out


def test_a_screened_entry_says_so_and_is_free(vault, cli):
    first = cli("submit", "vault", "good.csv", "--screen", "--json").json
    ran = cli("submit", "vault", "prod.csv", "--screen")
    assert "Screened out" in ran.out and "Dev score" in ran.out and "No better" not in ran.out
    assert vault.status().bits == first["bits"]
    assert cli("submit", "vault", "good.csv", "prod.csv", "--screen").status == 2


@pytest.mark.parametrize("command", QUESTIONS)
def test_a_replay_says_that_the_file_was_not_scored(vault, cli, command):
    first, again = (
        cli(command, "vault", file, *QUESTIONS[command], "--key", "k", "--name", "n")
        for file in ("good.csv", "unfair.csv")
    )
    assert "Replayed" not in first.out
    assert again.out.startswith("Replayed") and "This file was not scored" in again.out
    assert again.out.splitlines()[1:-1] == first.out.splitlines()[:-1]


def test_dev_shows_and_writes_the_errors_for_nothing(vault, cli, folder):
    assert (
        cli("dev", "vault", "--ids").out.split()
        == cli("dev", "vault", "--ids", "--json").json["dev_ids"]
        == DEV_IDS
    )
    seen = vault.dev(chances(0.9), slice="sex=F")
    assert cli("dev", "vault", "good.csv", "--slice", "sex=F", "--json").json == asdict(seen)
    for _ in range(2):
        ran = cli("dev", "vault", "good.csv", "--slice", "sex=F", "--rows", "errors.csv")
    assert f"{seen.score:.4g}" in ran.out and seen.errors[0] in ran.out
    rows = list(csv.DictReader((folder / "errors.csv").read_text("utf-8-sig").splitlines()))
    assert [row["id"] for row in rows[: len(seen.errors)]] == seen.errors
    assert {row["id"]: row["label"] for row in rows} == dict(zip(seen.ids, seen.labels, strict=True))
    before = (folder / "solution.csv").read_bytes()
    for wrong in (
        ["good.csv", "--rows", "solution.csv"],
        ["good.csv", "--rows", "no/x.csv"],
        ["good.csv", "--ids"],
        [],
    ):
        assert cli("dev", "vault", *wrong).status == 2
    assert (folder / "solution.csv").read_bytes() == before and vault.status().bits == 0


@pytest.mark.filterwarnings("ignore::peekless.PeeklessWarning")
def test_users_text_stays_text_in_the_dev_rows(folder, cli):
    ids, labels = ["=1+1", "a\x1b[2J", "c", "d"], ["@x", "b", "@x", "b"]
    Holdout.create(
        "vault", labels=labels, ids=ids, classes=["@x", "b"], dev=[True, True, False, False]
    ).close()
    (folder / "p.csv").write_text("id,label\n" + "".join(f"{id},@x\n" for id in ids))
    ran = cli("dev", "vault", "p.csv", "--rows", "out.csv")
    rows = list(csv.reader((folder / "out.csv").read_text("utf-8-sig").splitlines()))
    assert rows[2][:3] == ["'=1+1", "'@x", "'@x"]
    assert "\x1b" not in ran.out + rows[1][0] + cli("dev", "vault", "--ids").out


def test_rows_come_and_go(vault, cli, folder):
    bits = cli("estimate", "vault", "good.csv", "--json").json["bits"]
    assert "2,800 scored rows" in cli("rows", "to-dev", "vault", 200).out
    (folder / "more.csv").write_text("id,label,sex\n" + "".join(f"n{row},yes,F\n" for row in range(100)))
    ran = cli("rows", "add", "vault", "more.csv")
    assert ran.out.startswith("Added 100 rows") and "'prod'" in ran.out
    for refused in (["add", "vault", "more.csv"], ["to-dev", "vault", ROWS], ["to-dev", "vault", 0]):
        assert cli("rows", *refused).status == 2
    status = vault.status()
    assert (status.rows + status.dev_rows, status.bits) == (ROWS + 100, bits)
    assert cli("verify", "vault").status == 0


def test_the_ceiling_is_shown_on_request_and_speaks_only_of_the_leaders_rows(vault, cli):
    cli("submit", "vault", "good.csv")
    cli("rows", "to-dev", "vault", 10)
    assert (
        "scored on the leader's rows is truly better than 0.9"
        in cli("submit", "vault", "prod.csv", "--ceiling").out
    )
    assert "truly better than" not in cli("submit", "vault", "prod.csv").out


def test_items_are_added_as_items(folder, cli):
    for name, ids in [("a.txt", range(3000)), ("b.txt", range(3000, 3100))]:
        (folder / name).write_text("".join(f"q{id}\n" for id in ids))
    cli("init", "vault", "--items", "a.txt", "--metric", "acc", "--metric", "acc_norm")
    assert cli("rows", "add", "vault", "b.txt", "--json").json["added"] == 100
    (folder / "s.csv").write_text("id,acc,acc_norm\n" + "".join(f"q{id},0,1\n" for id in range(3100)))
    assert cli("estimate", "vault", "s.csv", "--metric", "acc_norm").out.startswith("True acc_norm: 0.9")


@pytest.mark.parametrize("command", QUESTIONS)
def test_a_harness_stands_in_for_the_file_and_its_failure_is_no_pass(vault, cli, command):
    ran = cli(command, "vault", *QUESTIONS[command], "--json", *harness("good.csv"))
    assert ran.status == 0 and not ran.json["failed"] and vault.history()[-1].question["may_fail"]
    failed = cli(command, "vault", *QUESTIONS[command], *harness("good.csv", fails_above=len(DEV_IDS)))
    assert failed.status == (1 if command == "gate" else 0)
    assert "The harness failed" in failed.out and "PASSED" not in failed.out and "Confirmed" not in failed.out
    assert vault.status().bits > ran.json["bits"]


def test_baseline_and_dev_take_a_harness(vault, cli):
    assert cli("baseline", "vault", "new", *harness("good.csv")).status == 0
    assert cli("compare", "vault", "good.csv", "--against", "new", "--json").json["difference"] == 0
    assert (
        cli("dev", "vault", "--json", *harness("good.csv")).json
        == cli("dev", "vault", "good.csv", "--json").json
    )
    assert f"evaluating {len(DEV_IDS)}" in cli("dev", "vault", *harness("good.csv")).err
    assert cli("gate", "vault", "--at-least", 0.1, *harness("good.csv", fails_above=0)).status == 2


@pytest.mark.parametrize(("mode", "words"), [(0o644, "goes before any --"), (0o777, "no #! line")])
def test_a_file_after_two_dashes_is_refused_for_free(vault, cli, folder, mode, words):
    (folder / "good.csv").rename(folder / "-a.csv").chmod(mode)  # Some shared drives mark every file 777.
    refused = cli("submit", "vault", "--", "./-a.csv")
    assert refused.status == 2 and words in refused.err and vault.status().bits == 0
    assert cli("submit", "vault", "./-a.csv").status == 0


def test_a_stray_word_is_never_run(vault, cli):
    command = harness("good.csv")
    for words in (
        ["gate", "vault", "--at-least", 0.5, *command[1:2], "harness.py"],
        ["submit", "vault", "good.csv", *command],
        ["estimate", "vault", "--"],
    ):
        assert cli(*words).status == 2
    assert vault.status().bits == 0
