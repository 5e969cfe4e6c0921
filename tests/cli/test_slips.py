"""The mistakes that a newcomer makes, and what the commands say to them."""

import os
import subprocess
import sys

import pytest

from tests.server.hosting import csv_of, make_holdout, predictions

PEEKLESS = [sys.executable, "-m", "peekless"]


@pytest.fixture(autouse=True)
def vault(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "solution.csv").write_bytes(csv_of(100))
    (tmp_path / "model.csv").write_bytes(csv_of(80, 70))
    (tmp_path / "roster.csv").write_text("team\nred\nblue\n")
    return make_holdout(tmp_path / "vault")


@pytest.mark.parametrize(
    ("command", "words"),
    [
        ("status vault/vault.sqlite", "Give its folder, 'vault'."),
        ("verify vault/vault.sqlite", "Give its folder, 'vault'."),
        ("submit model.csv vault", "The vault comes first"),
        ("team import roster.csv vault", "The vault comes first"),
        ("status .", "the folder that `peekless init` made"),
        ("submit 127.0.0.1:8000 model.csv", "starts with http://"),
        ("submit board.example.org model.csv", "starts with http://"),
        ("status 127.0.0.1:8000", "starts with http://"),
        ("gate  model.csv --at-least 0.5", "If it comes from a variable"),
        ("baseline vault model.csv prod", "The name comes first"),
        ("stauts vault", "Did you mean 'status'?"),
        ("gate vault model.csv", "one of --at-least, --at-most, --beats, --no-worse-than;"),
        ("gate vault model.csv", "or --rules FILE.toml"),
        ("gate vault model.csv rules.toml", "Put --rules before"),
        ("baseline vault model.csv", "NAME comes before"),
        ("gate vault model.csv --at-least 85", "Error: --at-least must be"),
        ("gate vault model.csv --at-most 0.2", "Use --at-least."),
        ("gate vault model.csv --no-worse-than prod", "--no-worse-than needs --within"),
        ("gate vault model.csv --beats at_least", "no baseline named 'at_least'"),
        ("init other --solution solution.csv --reserve 20", "Error: --reserve must be"),
        ("run vault python -u harness.py", "then --, then the harness"),
        ("run -- python harness.py", "then --, then the harness"),
        ("competition export vault standings.xlsx", "End its name with .csv"),
        ("team import vault roster.csv --out tokens.XLSX", "End its name with .csv"),
    ],
)
def test_a_slip_is_named_and_changes_nothing(cli, vault, tmp_path, command, words):
    before = set(tmp_path.iterdir())
    ran = cli(*command.split(" "))
    assert ran.status == 2
    assert words in ran.err
    assert vault.history() == []
    assert set(tmp_path.iterdir()) == before


def test_a_vault_may_be_named_like_an_address(cli):
    cli("backup", "vault", "v1.2.3")
    assert cli("submit", "v1.2.3", "model.csv").status == 0


@pytest.mark.parametrize(("bar", "status"), [("0.5", 0), ("0.9", 1), ("90", 2)])
def test_a_reader_that_has_left_does_not_change_the_verdict(bar, status):
    reading, writing = os.pipe()
    os.close(reading)
    gate = [*PEEKLESS, "gate", "vault", "model.csv", "--at-least", bar]
    ended = subprocess.run(gate, stdout=writing, stderr=writing, check=False)
    os.close(writing)
    assert ended.returncode == status


def test_text_that_the_terminal_cannot_show_is_spelled_out(vault):
    vault.submit("model.csv", name="模型")
    latin = {**os.environ, "PYTHONIOENCODING": "latin-1"}
    shown = subprocess.run([*PEEKLESS, "status", "vault"], env=latin, capture_output=True, check=True)
    assert rb"'\u6a21\u578b'" in shown.stdout


def test_the_list_of_commands_cuts_no_sentence(cli):
    for group in [[], ["team"], ["competition"]]:
        assert "..." not in cli(*group, "--help").out.partition("Commands:")[2]


def test_init_says_what_it_read(cli):
    plain = cli("init", "plain", "--solution", "solution.csv").out
    assert all(
        words in plain for words in ("200 scored rows", "'id'", "'prediction'", "read from the labels")
    )
    grouped = cli(
        "init", "grouped", "--solution", "solution.csv", "--group", "id", "--classes", "cat,dog"
    ).out
    assert "200 scored groups" in grouped
    assert "read from the labels" not in grouped


def test_metrics_may_be_listed_with_commas_as_classes_are(cli):
    options = ["--solution", "solution.csv", "--classes", "cat,dog", "--metric", "accuracy, log_loss"]
    made = cli("init", "both", *options, "--json").json
    assert (made["metric"], made["other_metrics"]) == ("accuracy", ["log_loss"])


def test_a_baseline_that_replaces_another_says_so(cli):
    first, second = (cli("baseline", "vault", "prod", "model.csv").out for _ in range(2))
    assert "version" not in first
    assert "as version 2, in place of version 1" in second


def test_prices_are_shown_without_exponents(cli, tmp_path):
    for name, error in {"prices": 0, "guesses": 21_500}.items():
        rows = (f"{row},{250_001 + row + error}\n" for row in range(400))
        (tmp_path / f"{name}.csv").write_text("id,price\n" + "".join(rows))
    cli("init", "homes", "--solution", "prices.csv", "--metric", "rmse", "--range", "0,1e6", "--dev", 0.5)
    seen = cli("dev", "homes", "guesses.csv").out
    assert "Dev rmse: 21500 on" in seen and "e+" not in seen and "perfect" not in seen
    assert "Dev score of this model: 21500 " in cli("submit", "homes", "guesses.csv").out


@pytest.mark.parametrize(("value", "warns"), [("Female", True), ("F", False)])
def test_new_rows_that_spell_a_slice_anew_are_pointed_out(cli, tmp_path, value, warns):
    for name, ids, sex in [("old", range(100), "F"), ("new", range(100, 120), value)]:
        rows = (f"{id},{id % 2},{sex if id % 3 else 'M'}\n" for id in ids)
        (tmp_path / f"{name}.csv").write_text("id,label,sex\n" + "".join(rows))
    cli("init", "people", "--solution", "old.csv", "--classes", "0,1", "--slice", "sex")
    ran = cli("rows", "add", "people", "new.csv")
    assert (ran.status, "1 new slice: 'sex=Female'" in ran.out + ran.err) == (0, warns)


def test_status_and_the_report_rest_on_the_same_assumptions(cli, tmp_path):
    cli("report", "vault")
    whole_use = "No other holdout was made from these rows, and no older copy was restored."
    assert whole_use in cli("status", "vault").out
    assert whole_use in (tmp_path / "report.html").read_text("utf-8")


def test_status_numbers_a_nameless_leader_and_leads_with_the_reveal(cli, vault):
    vault.submit(predictions(80, 70))
    assert "Leader: #1, 0.800 on the holdout." in cli("status", "vault").out
    headline = cli("reveal", "vault").out.splitlines()[0]
    after = cli("status", "vault").out
    assert after.splitlines()[:2] == [headline, "Winner: #1, 0.700 on the reserve."]
    assert "will score" not in after


def test_a_check_that_is_too_fine_for_the_rows_says_so(cli):
    hint = "greater --within"
    assert hint in cli("check", "vault", "model.csv", "--guess", 0.8, "--within", 0.01).out
    assert hint not in cli("check", "vault", "model.csv", "--guess", 0.1, "--within", 0.4).out


@pytest.mark.parametrize(("deadline", "warns"), [("2020-05-30", True), ("2099-05-30", False), ("now", False)])
def test_a_deadline_in_the_past_is_pointed_out(cli, deadline, warns):
    ran = cli("competition", "set", "vault", "--deadline", deadline)
    assert (ran.status, "has passed" in ran.err) == (0, warns)


@pytest.mark.parametrize(("places", "warns"), [(2, True), (3, False)])
def test_a_roster_that_leaves_the_host_no_place_is_pointed_out(cli, tmp_path, places, warns):
    make_holdout(tmp_path / "class", teams=places)
    ran = cli("team", "import", "class", "roster.csv")
    assert (ran.status, "None is left" in ran.err) == (0, warns)
