"""Ties, accounting, final choices, corrections, the sample submission and the export."""

import csv
import io

import numpy as np
import pytest

from peekless import BudgetExhausted, Holdout, InputError
from peekless._competition import team_view
from peekless._server import rendering
from tests.inner import as_team
from tests.server.hosting import IDS, LABELS, ROWS, as_csv, csv_of


def lines(site, part="holdout"):
    return [(it["rank"], it["tied"], it["team"], it["score"]) for it in site.get("board").json()[part]]


def test_equal_scores_are_tied_with_the_earlier_entry_first(site):
    for name, score in [("z", 71), ("low", 60), ("a", 74), ("top", 80)]:
        site.upload(site.add(name), csv_of(score))
    assert lines(site) == [
        (1, False, "top", 0.8),
        (2, True, "z", 0.7),
        (2, True, "a", 0.7),
        (4, False, "low", 0.6),
    ]
    assert site.page("/").text.count('<abbr title="tied">') == 2
    assert [(it["team"], it["score"]) for it in site.get("progress").json()] == [("z", 0.7), ("top", 0.8)]
    site.upload(site.add("late"), csv_of(90))
    assert [it["team"] for it in site.get("progress").json()] == ["z", "top", "late"]


def test_a_loss_is_ranked_and_charted_from_its_lowest(host):
    site = host(labels=np.zeros(ROWS), metric="mae", value_range=(0, 1))
    for name, error in [("a", 0.42), ("b", 0.12), ("c", 0.3)]:
        site.upload(site.add(name), as_csv(dict.fromkeys(IDS, error)))
    assert [(team, score) for _, _, team, score in lines(site)] == [("b", 0.15), ("c", 0.3), ("a", 0.45)]
    assert [it["team"] for it in site.get("progress").json()] == ["a", "b"]


@pytest.mark.parametrize("teams", [None, 2])
def test_bits_are_joint_unless_teams_are_declared_and_the_board_says_which(host, teams):
    site = host(teams=teams)
    first, second = (site.upload(site.add(name), csv_of(70)).json() for name in "ab")
    assert first["improved"] and second["improved"]
    assert second["bits"] == first["bits"] if teams else second["bits"] >= 2 * first["bits"]
    assert ("<b>if no team uses another's results</b>" in site.page("/").text) == bool(teams)


def test_the_reveal_scores_each_teams_choice_or_else_its_leader(site, cli):
    site.rules(final_entries=2)
    tokens = {name: site.add(name) for name in ("chose", "hedged", "default")}
    for token in tokens.values():
        for scores in [(90, 50), (60, 80), (60, 70)]:
            site.upload(token, csv_of(*scores))
    assert site.choose(tokens["chose"], 3).json() == {"numbers": [3]}
    assert site.choose(tokens["hedged"], 5, 6).is_success
    assert site.choose(tokens["default"], 8).is_success and site.choose(tokens["default"]).is_success
    assert site.get("board").json()["final"] is None
    revealed = cli("reveal", site.folder, "--json").json
    assert [it["number"] for it in revealed["standings"]] == [5, 3, 6, 7]
    assert lines(site, "final") == [
        (1, False, "hedged", 0.8),
        (2, False, "chose", 0.7),
        (3, False, "default", 0.5),
    ]
    assert cli("reveal", site.folder, "--json").json == revealed
    assert site.holdout.verify().ok


def test_a_choice_is_of_the_teams_own_submissions(site):
    ours, theirs = site.add("ours"), site.add("theirs")
    site.upload(theirs, csv_of(70))
    site.upload(ours, [csv_of(60), csv_of(70)], name=["a", "b"])
    site.upload(ours, [csv_of(60), csv_of(50)], name=["c", "d"])
    site.upload(ours, csv_of(70), "gates", at_least=0.5)
    site.upload(ours, csv_of(50))
    site.choose(ours, 2).raise_for_status()
    for numbers, words in [
        ([1], "no submission number 1"),
        ([4], "no submission number 4"),
        ([10**30], "no submission number"),
        ([3], "batch with no winner"),
        ([2, 5], "at most 1 entry"),
    ]:
        assert words in site.choose(ours, *numbers).json()["message"]
    record = site.get("team", ours).json()
    assert (record["chosen"], record["can_be_final"]) == ([2], [2, 5])
    assert {row.name for row in site.holdout.reveal().standings if row.team == "ours"} == {"b"}


def test_the_host_cannot_allow_fewer_final_entries_than_a_team_has_chosen(site):
    site.rules(final_entries=2)
    token = site.add("ours")
    site.upload(token, csv_of(60)), site.upload(token, csv_of(70)), site.choose(token, 1, 2)
    with pytest.raises(InputError, match="chosen 2 final entries"):
        site.rules(final_entries=1)


def test_a_reveal_before_the_deadline_is_refused(site, cli):
    site.rules(deadline="2999-01-01")
    site.upload(site.add("ours"), csv_of(70))
    ran = cli("reveal", site.folder)
    assert (ran.status, "--deadline now" in ran.err, site.holdout.status().closed) == (2, True, False)
    cli("competition", "set", site.folder, "--deadline", "now")
    assert cli("reveal", site.folder).status == 0


def test_a_corrected_label_changes_the_final_standings_only(site, cli):
    site.upload(site.add("ours"), csv_of(70, 70))
    before, other = lines(site), {"cat": "dog", "dog": "cat"}
    for row in (0, 1):  # One scored row, and one in reserve.
        assert cli("correct", site.folder, IDS[row], other[LABELS[row]]).status == 0
    assert "2 corrected labels" in site.page("/").text
    site.holdout.reveal()
    assert (lines(site), lines(site, "final")) == (before, [(1, False, "ours", 0.69)])
    site.holdout.correct_label(IDS[3], other[LABELS[3]])
    assert lines(site, "final") == [(1, False, "ours", 0.68)]


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"classes": ["dog", "cat"], "metric": "auc"},
        {"classes": ["dog", "cat", "a,b"], "metric": "log_loss", "step": None},
        {"classes": ["dog", "cat"], "metric": "brier"},
        {"labels": np.linspace(5, 9, ROWS), "metric": "rmse", "value_range": (5, 9)},
        {"labels": np.linspace(5, 9, ROWS), "metric": "rmsle"},
        {"ids": [f'"{id}", é' for id in IDS]},
        {"ids": None},
        {"items": ["10", "9", "007"], "binary": True},
        {"items": ["10", "9", "007"], "other_metrics": ["style"]},
    ],
)
def test_the_sample_is_a_valid_submission_with_one_constant_value(host, settings):
    site = host(**settings)
    token = site.add("ours")
    sample = site.get("sample.csv", token)
    _, *rows = csv.reader(io.StringIO(sample.text))
    assert len({tuple(row[1:]) for row in rows}) == 1
    assert site.upload(token, sample.content).json()["improved"]
    assert ("reported by whoever uploads them" in site.page("/").text) == ("items" in settings)
    assert site.page("/team?scored=1", token).is_success


def test_the_export_has_final_and_holdout_columns_and_idle_teams(site, cli, tmp_path):
    site.upload(site.add("overfit"), csv_of(90, 60))
    site.upload(site.add("sound"), csv_of(72, 71))
    site.add("idle"), site.add("robot", "ci")
    site.holdout.submit(LABELS[::-1])
    site.holdout.reveal()
    assert cli("competition", "export", site.folder, tmp_path / "out.csv").status == 0
    rows = list(csv.DictReader((tmp_path / "out.csv").read_text("utf-8-sig").splitlines()))
    assert [(it["team"], it["final_rank"], it["holdout_rank"], it["entries"]) for it in rows] == [
        ("sound", "1", "2", "1"),
        ("overfit", "2", "1", "1"),
        ("(host)", "", "", "1"),
        ("idle", "", "", "0"),
    ]
    assert float(rows[0]["final_low"]) < float(rows[0]["final_score"]) == 0.71 < float(rows[0]["final_high"])
    for served in (site.page("/standings.csv"), site.get("standings.csv")):
        assert served.content == (tmp_path / "out.csv").read_bytes()
    assert site.get("board").json()["without_entry"] == ["idle"]
    assert site.page("/").text.count("<bdi>idle</bdi>") == 2
    assert [it["team"] for it in site.get("progress").json()] == ["overfit"]
    assert "File exists" in cli("competition", "export", site.folder, tmp_path / "out.csv").err


def test_long_boards_and_histories_come_in_pages(site, monkeypatch):
    monkeypatch.setattr(team_view, "HISTORY_PAGE", 2)
    monkeypatch.setattr(rendering, "BOARD_PAGE", 2)
    token = site.add("ours")
    for sender in (token, token, token, site.add("b"), site.add("last team")):
        site.upload(sender, csv_of(70))
    latest = site.get("team", token).json()
    earlier = site.get(f"team?before={latest['earlier']}", token).json()
    assert [[it["number"] for it in page["history"]] for page in (latest, earlier)] == [[2, 3], [1]]
    assert earlier["earlier"] is None
    assert ["last team" in site.page(f"/?page={page}").text for page in (1, 2, 99)] == [False, True, True]
    site.holdout.reveal()
    first, second = (site.page(f"/?page={page}").text for page in (1, 2))
    assert 'href="?page=2#final"' in first
    assert (first.count("last team"), second.count("last team")) == (0, 2)


def test_the_host_cannot_take_a_place_that_a_token_holds(cli, tmp_path):
    holdout = Holdout.create(tmp_path / "vault", items=5000, teams=2)
    for name in ("red", "blue"):
        assert cli("team", "add", tmp_path / "vault", name).status == 0
    with pytest.raises(BudgetExhausted, match="every place is taken"):
        holdout.submit([1] * 5000)
    assert as_team(holdout, "blue").submit([1] * 5000).improved
    cli("team", "revoke", tmp_path / "vault", "red")
    assert holdout.submit([1] * 5000).improved


def test_no_way_of_revealing_comes_before_the_deadline(cli, tmp_path):
    holdout = Holdout.create(tmp_path / "vault", items=5000, reserve=0.5)
    holdout.submit([1] * 5000, name="only")
    cli("competition", "set", tmp_path / "vault", "--deadline", "2999-01-01")
    for entries in (None, ["only"]):
        with pytest.raises(InputError, match="deadline is 2999"):
            holdout.reveal(entries)
    cli("competition", "set", tmp_path / "vault", "--deadline", "now")
    assert holdout.reveal().score == 1


def test_standings_that_are_kept_between_looks_are_those_of_a_fresh_look(site):
    random, tokens = np.random.default_rng(0), [site.add(name) for name in "abc"]
    for step in range(30):
        site.upload(tokens[random.integers(3)], csv_of(random.integers(40, 70 + step))).raise_for_status()
        if step % 10 == 9:
            site.holdout.withdraw(site.holdout.status().board[0].number)
        with Holdout.open(site.folder) as fresh:
            assert site.holdout.status() == fresh.status()
