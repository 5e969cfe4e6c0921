"""The host's commands: teams, rosters, rules, backup and the stored tables."""

import json
import shutil
from pathlib import Path

import pandas as pd
import pytest

from peekless import Client, CustomMetric, Holdout
from peekless._holdout.holdout import service_of
from peekless._holdout.store.members import insert_member
from tests.server.hosting import Hosted, csv_of, make_holdout, predictions, server_process

FROZEN = Path(__file__).parents[1] / "frozen" / "competition-1"
# Its teams' tokens were replaced by these texts, which the command would never give out.
FROZEN_TOKENS = {"Ärger": "first", "=1+1": "second", "gone": "third", "robot": "fourth"}


@pytest.fixture
def vault(tmp_path):
    make_holdout(tmp_path / "vault")
    return tmp_path / "vault"


def test_tokens_are_stored_hashed_and_can_be_replaced_or_revoked_while_serving(site, cli):
    first = cli("team", "add", site.folder, "Ours", "--json").json["token"]
    site.upload(first, csv_of(70)).raise_for_status()
    second = cli("team", "replace", site.folder, "ours", "--json").json["token"]
    assert [site.get("team", token).status_code for token in (first, second)] == [401, 200]
    cli("team", "revoke", site.folder, "Ours")
    assert site.get("team", second).status_code == 401
    assert cli("team", "list", site.folder, "--json").json == {
        "teams": [{"name": "Ours", "role": "team", "revoked": True}]
    }
    assert site.get("board").json()["holdout"][0]["team"] == "Ours"
    stored = b"".join(path.read_bytes() for path in site.folder.iterdir())
    assert not any(token[-32:].encode() in stored for token in (first, second))


def test_a_name_that_could_pass_for_another_is_refused(vault, cli):
    cli("team", "add", vault, "Les Bayésiens")
    for name in ["les  baye\u0301siens ", "(Host)", " ", "x" * 101, "Les Bayé\u200bsiens", "(host)\ufe0f"]:
        assert cli("team", "add", vault, name).status == 2
    assert "no team named" in cli("team", "revoke", vault, "nobody").err


@pytest.mark.parametrize(
    "name", ["\u200b", "\u3164 \u2060", "\u2800", "\ufeff\xad", "\U000e0041\ufe0f", "\x07"]
)
def test_a_name_of_invisible_characters_alone_is_refused(vault, cli, name):
    assert "only invisible characters" in cli("team", "add", vault, name).err
    assert "only invisible characters" in cli("competition", "set", vault, "--title", name).err
    assert cli("team", "add", vault, f"👩\u200d🔬{name}").status == 0


def test_an_invisible_name_that_is_already_stored_can_be_revoked(site, cli):
    insert_member(site.vault, "\u200b", "\u200b", "team", "hash")
    assert cli("team", "revoke", site.folder, "\u200b", "--json").json["revoked"]


def test_no_more_tokens_are_given_than_there_are_declared_places(tmp_path, cli):
    vault = tmp_path / "vault"
    make_holdout(vault, teams=3).submit(["cat"] * 200)
    (tmp_path / "roster.csv").write_text("team\na\nb\nc\n")
    assert "would take 4 places" in cli("team", "import", vault, tmp_path / "roster.csv").err
    added = [cli("team", "add", vault, *words).status for words in (["a"], ["b"], ["robot", "--ci"], ["c"])]
    assert added == [0, 0, 0, 2]
    cli("team", "revoke", vault, "b")
    assert (cli("team", "add", vault, "c").status, cli("team", "replace", vault, "b").status) == (0, 2)


def test_an_import_adds_only_new_teams_and_none_if_the_tokens_cannot_be_written(vault, cli, tmp_path):
    roster, out = tmp_path / "roster.xlsx", tmp_path / "tokens.csv"
    pd.DataFrame({"seat": [1, 2, 3], "Crew": ["red", "blue", "Blue"]}).to_excel(roster, index=False)
    cli("team", "add", vault, "red")
    nowhere = tmp_path / "absent" / "tokens.csv"
    for bad in (nowhere, vault / "vault.sqlite"):
        assert (
            "No team was added" in cli("team", "import", vault, roster, "--column", "crew", "--out", bad).err
        )
    ran = cli("team", "import", vault, roster, "--column", "crew", "--out", out, "--json")
    assert ran.json == {"teams": [{"name": "blue"}], "column": "Crew"}
    assert (
        "Read 3 teams from the column 'Crew': 'red', 'blue', 'Blue'"
        in cli("team", "import", vault, roster, "--column", "crew").out
    )
    assert "was not written" in cli("team", "import", vault, roster, "--column", "crew", "--out", out).err
    assert (out.stat().st_mode & 0o777, len(out.read_text().splitlines())) == (0o600, 2)


def test_rules_are_changed_one_by_one(vault, cli):
    def set_rules(*words):
        return cli("competition", "set", vault, *words, "--json").json

    assert cli("competition", "show", vault, "--json").json["team_gates"]
    rules = set_rules(
        "--time-zone", "Asia/Kolkata", "--deadline", "2031-05-30", "--daily-limit", 5, "--private"
    )
    assert (rules["deadline"], rules["team_gates"]) == ("2031-05-30T18:30:00.000+00:00", False)
    changes = {"daily_limit": None, "max_upload_bytes": 500_000, "opens": "2031-05-01T07:00:00.000+00:00"}
    changed = set_rules("--daily-limit", "none", "--max-upload-mb", 0.5, "--opens", "2031-05-01T09:00+02:00")
    assert changed == rules | changes
    for words, message in [
        (["--time-zone", "Europe"], "no time zone"),
        (["--deadline", "30/05/2031"], "is not a time"),
        (["--deadline", "2031-02-30"], "is not a time"),
        (["--deadline", "2031-04-01"], "not after the opening"),
        (["--time-zone", "Europe/Berlin", "--deadline", "2031-10-26 02:30"], "clocks change"),
        (["--daily-limit", 0], "whole number"),
        (["--total-limit", "many"], "not a valid integer"),
        (["--max-upload-mb", "nan"], "finite number"),
        ([], "at least one rule"),
    ]:
        assert message in set_rules(*words)["message"]
    assert cli("competition", "show", vault, "--json").json == changed


def test_a_backup_made_while_serving_has_the_teams_the_rules_and_the_choices(site, cli, tmp_path):
    token = site.add("ours")
    site.rules(total_limit=3)
    site.upload(token, csv_of(70)), site.choose(token, 1)
    assert cli("backup", site.folder, tmp_path / "copy").status == 0
    copy = Hosted(Holdout.open(tmp_path / "copy"))
    assert copy.get("team", token).json() == site.get("team", token).json()
    copy.stop()


def test_serve_explains_a_taken_port_and_a_custom_metric(site, cli, tmp_path):
    assert "already in use" in cli("serve", site.folder, "--port", site.url.rpartition(":")[2]).err
    metric = CustomMetric(lambda labels, guesses: 0.5, higher_is_better=True)
    make_holdout(tmp_path / "custom", labels=range(200), metric=metric)
    assert "custom metric" in cli("serve", tmp_path / "custom", "--port", 0).err


@pytest.mark.parametrize("is_replaced", [False, True])
def test_a_vault_that_was_removed_or_replaced_while_serving_answers_no_more(site, tmp_path, is_replaced):
    token = site.add("ours")
    service_of(site.holdout).backup(tmp_path / "copy")
    shutil.rmtree(site.folder)
    if is_replaced:
        (tmp_path / "copy").rename(site.folder)
    assert (site.upload(token, csv_of(70)).status_code, site.page("/").status_code) == (503, 503)
    assert site.spent() == (0, 0)


@pytest.mark.slow
def test_a_server_that_is_told_to_stop_leaves_every_answer_in_the_vaults_one_file(cli, tmp_path):
    make_holdout(tmp_path / "made")
    token = cli("team", "add", tmp_path / "made", "ours", "--json").json["token"]
    cli("backup", tmp_path / "made", tmp_path / "served")
    with server_process(tmp_path / "served") as (process, url), Client(url, token=token) as client:
        client.submit(predictions(70))
        process.terminate()
        process.wait(60)
    assert [file.name for file in (tmp_path / "served").iterdir()] == ["vault.sqlite"]
    assert len(Holdout.open(tmp_path / "served").history()) == 1


def test_the_frozen_competition_opens_and_goes_on(tmp_path, cli, set_time):
    set_time("2031-05-02T12:00Z")
    site = Hosted(Holdout.open(shutil.copytree(FROZEN, tmp_path / "vault")))
    assert [site.get("team", token).status_code for token in FROZEN_TOKENS.values()] == [200, 200, 401, 403]
    record = site.get("team", "first").json()
    assert (record["team"], record["chosen"], record["allowance"]["left_in_all"]) == ("Ärger", [2], 8)
    assert not site.get("competition", "first").json()["rules"]["open_dev"]
    assert "entry 2</b>, by your choice" in site.page("/team", "first").text
    assert site.upload("second", csv_of(90)).json()["improved"]
    set_time("2031-06-01T12:00Z")
    standings = cli("reveal", site.folder, "--json").json["standings"]
    assert [(it["team"], it["score"]) for it in standings] == [("=1+1", 0.9), ("Ärger", 0.75)]
    assert site.holdout.verify().ok
    site.stop()


def test_frozen_rules_with_the_later_fields_load(site):
    stored = json.loads((FROZEN.parent / "competition-rules-2.json").read_text())
    site.vault.put_fact("rules", stored)
    assert site.get("competition").json()["rules"].items() >= stored.items()
