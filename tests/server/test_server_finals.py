"""What counts in the end, once added rows, the host's harness and the teams' choices meet."""

import csv

import pytest
from bs4 import BeautifulSoup

from peekless import InputError
from tests.server.candidates import COMMAND, GOOD, IDS, SETTINGS, give_harness, on_scored, work_through
from tests.server.hosting import as_csv, csv_of, predictions

pytestmark = pytest.mark.filterwarnings("ignore::peekless.PeeklessWarning")
MORE = [f"new{row}" for row in range(20)]
MORE_ITEMS = [f"q{number}" for number in range(120, 150)]


def text(site, path, token=None):
    return " ".join(BeautifulSoup(site.page(path, token).text, "html.parser").get_text().split())


def add_rows(site):
    site.holdout.add_rows(labels=["cat", "dog"] * 10, ids=MORE)


def with_added_rows(right):
    return as_csv(predictions(right) | dict.fromkeys(MORE, "cat"))


def run(site, token, *candidates):
    for candidate in candidates:
        site.client(token).run(candidate, wait=0)
    work_through(site.holdout)


def exported(site, *columns):
    rows = csv.DictReader(site.get("standings.csv").content.decode("utf-8-sig").splitlines())
    return [tuple(row[name] for name in ("team", *columns)) for row in rows]


def finals(site):
    return [(it["rank"], it["team"], it["number"]) for it in site.get("board").json()["final"]]


@pytest.fixture
def harnessed(host, idle):
    site = host(**SETTINGS)
    give_harness(site.holdout, allow_uploads=True)
    return site


def test_a_choice_that_lacks_added_rows_gives_way_to_the_leader(host, cli):
    site = host(reserve=0.5)
    tokens = again, idle, _ = [site.add(name) for name in ("again", "idle", "away")]
    for token in tokens:
        site.upload(token, csv_of(70))
    site.choose(again, 1)
    add_rows(site)
    site.upload(again, with_added_rows(90))
    page = text(site, "/team", idle)
    assert "Your team has no final entry" in page and "Entry 2 lacks" in page and "final entry is" not in page
    site.rules(deadline="now")

    page = text(site, "/team", again)
    assert "Your final entry is entry 5, your best" in page and "Entry 1, which you chose, lacks" in page
    assert "so it cannot be final. Ask the host" in text(site, "/team", idle)
    refusal = cli("reveal", site.folder).err
    assert "of 'idle' lacks the rows" in refusal and "of 'away' lacks the rows" in refusal
    assert cli("reveal", site.folder, "--skip-failed").status == 0
    assert finals(site) == [(1, "again", 5)]


def test_a_stored_candidate_can_be_final_after_rows_are_added(harnessed, cli):
    site, token = harnessed, harnessed.add("ours")
    run(site, token, GOOD, b"write(lambda n: n % 2)")
    site.holdout.add_rows(items=MORE_ITEMS)
    assert site.get("team", token).json()["can_be_final"] == [1, 2]
    assert site.choose(token, 2).is_success
    page = text(site, "/team", token)
    assert "Your final entry is entry 2, by your choice" in page and "lacks" not in page
    assert cli("reveal", site.folder).status == 0
    assert finals(site) == [(1, "ours", 2)]


def test_scores_are_called_self_reported_while_an_upload_can_count(harnessed, cli):
    site, token = harnessed, harnessed.add("ours")

    def notices():
        return {"reported by whoever" in it.text for it in (site.page("/"), site.get("competition"))}

    site.upload(token, as_csv(dict.fromkeys(IDS, 1)))
    registered = cli("harness", "set", site.folder, "--", *COMMAND)
    assert "1 entry that teams uploaded earlier can still win" in registered.err and notices() == {True}
    site.holdout.add_rows(items=MORE_ITEMS)
    assert notices() == {True}
    run(site, token, GOOD)
    assert notices() == {False} and not cli("harness", "set", site.folder, "--", *COMMAND).err


def test_with_no_reserve_a_leader_that_lacks_added_rows_ranks_after_the_rest(host):
    site = host(reserve=None)
    idle, again = site.add("idle"), site.add("again")
    site.upload(idle, csv_of(90))
    add_rows(site)
    site.upload(again, with_added_rows(60))
    site.rules(deadline="now")
    assert exported(site, "holdout_rank", "on_earlier_rows") == [("again", "1", ""), ("idle", "2", "yes")]
    assert [(it.rank, it.team) for it in site.holdout.status().board] == [(1, "again"), (2, "idle")]
    assert [it["team"] for it in site.get("progress").json()] == ["idle", "again"]
    assert "so it ranks after those that have them" in text(site, "/team", idle)

    site.holdout.move_to_dev(10)
    assert exported(site, "holdout_rank") == [("again", "1"), ("idle", "2")]
    assert [it.team for it in site.holdout.status().board] == ["again", "idle"]


def test_a_run_that_failed_cannot_be_final_and_stops_no_reveal(harnessed):
    site, ours = harnessed, harnessed.add("ours")
    run(site, site.add("theirs"), GOOD)
    run(site, ours, on_scored("sys.exit(1)"))
    assert exported(site, "holdout_rank", "entries") == [("theirs", "1", "1"), ("ours", "", "1")]
    assert "cannot be final" in site.choose(ours, 2).json()["message"]
    assert site.holdout.reveal().score == 0.75
    assert exported(site, "final_rank", "entries") == [("theirs", "1", "1"), ("ours", "", "1")]
    assert "no final rank" in text(site, "/team", ours) and site.page("/", ours).is_success


def test_a_withdrawn_entry_leaves_the_board_the_chart_the_export_and_the_choice(site):
    ours, theirs = site.add("ours"), site.add("theirs")
    site.upload(ours, csv_of(60)), site.upload(theirs, csv_of(70)), site.upload(ours, csv_of(100))
    site.choose(ours, 3)
    assert [it["number"] for it in site.get("progress").json()] == [1, 2, 3]
    site.holdout.withdraw(3)
    assert [it["number"] for it in site.get("progress").json()] == [1, 2]
    assert exported(site, "holdout_entry", "entries") == [("theirs", "2", "1"), ("ours", "1", "2")]
    page, record = text(site, "/team?scored=3", ours), site.get("team", ours).json()
    assert "has withdrawn entry 3" in page and "Your final entry is entry 1, your best" in page
    assert (record["withdrawn"], record["can_be_final"], record["leader"]) == ([3], [1], 1)
    assert "withdrawn" in site.choose(ours, 3).json()["message"]


def test_a_score_from_an_earlier_edition_is_marked_and_ranks_after_the_new_ones(site):
    idle, again = site.add("idle"), site.add("again")
    site.upload(idle, csv_of(100))
    site.holdout.renew()
    site.upload(again, csv_of(60)).raise_for_status()
    columns = ("holdout_rank", "holdout_edition", "on_earlier_rows")
    assert exported(site, *columns) == [("again", "1", "2", ""), ("idle", "2", "1", "yes")]
    assert "idle edition 1" in text(site, "/") and "edition 1" in text(site, "/team", idle)
    assert [it["team"] for it in site.get("progress").json()] == ["idle", "again"]


def test_no_way_of_revealing_shuts_out_a_waiting_run(harnessed, cli, idle):
    site = harnessed
    site.upload(site.add("early"), as_csv(dict.fromkeys(IDS, 0)))
    site.client(site.add("late")).run(GOOD, wait=0)
    with pytest.raises(InputError, match="1 run to finish"):
        site.holdout.reveal()
    for command in ((), ("--", "true")):
        assert "1 run to finish" in cli("reveal", site.folder, *command).err
    work_through(site.holdout)
    assert cli("reveal", site.folder).status == 0 and finals(site)[0] == (1, "late", 2)


def test_an_upload_cannot_take_the_entry_that_is_kept_for_a_run(harnessed):
    site, token, ones = harnessed, harnessed.add("ours"), as_csv(dict.fromkeys(IDS, 1))
    site.rules(total_limit=2)
    site.client(token).run(GOOD, wait=0)
    assert site.get("team", token).json()["allowance"]["left_in_all"] == 1
    assert "1 waiting run" in site.upload(token, [ones, ones], name=["a", "b"]).json()["message"]
    assert site.upload(token, ones).is_success
    assert "1 waiting run" in site.upload(token, ones).json()["message"]
    assert "1 waiting run" in text(site, "/team", token)
    work_through(site.holdout)
    assert site.get("runs/1", token).json()["state"] == "answered"


def test_with_no_reserve_the_board_is_not_final_while_runs_wait(host, idle, cli, tmp_path):
    site = host(**SETTINGS | {"reserve": None})
    give_harness(site.holdout)
    early, late = site.add("early"), site.add("late")
    run(site, early, GOOD)
    site.client(late).run(GOOD, wait=0)
    site.rules(deadline="now")
    for page in (text(site, "/"), text(site, "/team", early)):
        assert "1 run to finish" in page and "are final" not in page
    assert "no rank yet" in text(site, "/team", late)
    assert "1 run to finish" in cli("competition", "export", site.folder, tmp_path / "soon.csv").err
    work_through(site.holdout)
    assert "these standings are final" in text(site, "/")
    assert not cli("competition", "export", site.folder, tmp_path / "final.csv").err


def test_a_reveal_asks_for_a_removed_harness_again(harnessed, cli):
    run(harnessed, harnessed.add("ours"), GOOD)
    cli("harness", "remove", harnessed.folder)
    assert "Register that again" in cli("reveal", harnessed.folder).err
    give_harness(harnessed.holdout)
    assert cli("reveal", harnessed.folder).status == 0


def test_the_hosts_trial_takes_no_rank_even_as_the_only_finalist(site, cli):
    site.add("idle")
    site.holdout.submit(predictions(90), name="trial")
    shown = cli("reveal", site.folder, "--entry", "trial").out
    assert "none has won" in shown and "Winner" not in shown
    assert [it.rank for it in site.holdout.reveal().standings] == [None]
    assert finals(site) == [(None, "(host)", 1)]


def test_status_and_the_report_name_no_winner_where_only_the_hosts_trial_was_revealed(site, cli):
    site.upload(site.add("A"), csv_of(70))
    site.holdout.submit(predictions(90), name="trial")
    site.holdout.reveal(["trial"])
    for shown in (cli("status", site.folder).out, site.holdout.report()):
        assert "none has won" in shown and "the winner" not in shown


def test_a_leader_that_is_scored_again_on_new_rows_is_charted_at_its_new_score(site):
    ours = site.add("ours")
    site.upload(ours, csv_of(90, 70))
    site.holdout.renew()
    assert not site.upload(ours, csv_of(50)).json()["improved"]
    assert exported(site, "holdout_entry", "holdout_score", "holdout_edition") == [("ours", "1", "0.7", "2")]
    assert [(it["number"], it["score"]) for it in site.get("progress").json()] == [(1, 0.9), (1, 0.7)]
    site.holdout.withdraw(1)
    assert site.get("progress").json() == [] and site.page("/", ours).is_success
