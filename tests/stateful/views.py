"""What is checked after every step, whichever it was."""

import csv
import io
import re

from tests.stateful.answers import check_cell, check_interval
from tests.stateful.reveal import check_standings
from tests.stateful.surfaces import as_json, command, printed

_TIME = re.compile(r"\d{4}-\d\d-\d\d([T ]\d\d:\d\d(:[\d.]+)?)?|\d\d:\d\d(:\d\d)?")


def check_everything(walk):
    site = walk.site
    status, verified = as_json(site.holdout.status()), site.holdout.verify()
    assert verified.ok and (verified.events, verified.bits) == (status["events"], status["bits"])
    _check_status(walk.mirror, status)
    if not site.custom:
        _check_surfaces(walk, status)
    output = _output(site)
    _check_ranks(walk, status, output)
    if walk.twin:
        for name, text in _output(walk.twin.site).items():
            assert text == output[name], f"the twin's {name} differs"


def _output(site):
    holdout = site.holdout
    output = {
        "status": as_json(holdout.status()),
        "record": [{**event, "time": None} for event in as_json(holdout.history())],
        "report": _TIME.sub("", holdout.report()),
    }
    for name in ("status", "history"):
        output[f"text of {name}"] = _TIME.sub("", printed(name, site.folder))
    return output


def _check_status(mirror, status):
    counts = [status[name] for name in ("rows", "dev_rows", "reserve_rows")]
    assert counts == [mirror.units(rows) for rows in (mirror.scored, mirror.dev, mirror.reserve)]
    assert (sorted(status["slices"]), status["closed"]) == (
        sorted(mirror.slices),
        mirror.is_closed,
    )
    assert status["edition"] == mirror.edition
    assert sorted(status["baselines"]) == sorted(+mirror.versions)
    board = {row["team"]: row for row in status["board"]}
    assert {team: (row["leader"], row["number"]) for team, row in board.items()} == {
        team: (entry.name, entry.number) for team, entry in mirror.leaders.items()
    }
    for team, row in board.items():
        entry = mirror.present_leader(team)
        assert row["on_earlier_rows"] == (entry is None)
        if entry and entry.model is not None:
            exact = mirror.population.score(entry.model, mirror.scored)
            check_cell(mirror.population.sign(), row["best_score"], exact, status["step"])
            check_interval(row, exact)
    if board:
        assert all(status[it] == status["board"][0][it] for it in ("leader", "best_score", "low", "high"))


def _check_surfaces(walk, status):
    site, history = walk.site, as_json(walk.site.holdout.history())
    assert command("status", site.folder) == status
    assert command("history", site.folder)["events"] == history
    if walk.processes:
        assert site.agent("")[0]("status").items() >= status.items()
    if site.tokens:
        team = walk.pick(site.tokens)
        own = as_json(site.client(team).status())
        row = next((row for row in status["board"] if row["team"] == team), {})
        assert all(own[it] == row.get(it) for it in ("leader", "best_score", "low", "high"))
        assert all(own[it] == status[it] for it in ("rows", "metric", "step", "slices", "closed"))
        assert as_json(site.client(team).history()) == [event for event in history if event["team"] == team]


def _check_ranks(walk, status, output):
    mirror, site = walk.mirror, walk.site
    final = check_standings(mirror, site.holdout) if status["closed"] else []
    has_teams = bool(site.tokens) or any(mirror.leaders)
    _check_order(
        mirror, [row for row in status["board"] if not row["on_earlier_rows"]], "best_score", has_teams
    )
    _check_order(mirror, final, "score", has_teams)
    if not site.tokens:
        return
    ranks = {"holdout": _by_team(status["board"]), "final": _by_team(final)}
    board = site.http.get("/api/v1/board").json()
    table = list(
        csv.DictReader(io.StringIO(site.http.get("/api/v1/standings.csv").content.decode("utf-8-sig")))
    )
    for part, wanted in ranks.items():
        assert _by_team(board[part] or ()) == wanted, f"the board's {part} ranks differ"
        exported = {row["team"]: int(row[f"{part}_rank"]) for row in table if row.get(f"{part}_rank")}
        assert exported == wanted, f"the exported {part} ranks differ"
    pages = {"front page": site.http.get("/").text, "report": output["report"]}
    listed = {
        name: [_listed(_lines(it), site.tokens) for it in page.split("<table")]
        for name, page in pages.items()
    }
    listed["status"] = [
        _listed(it.splitlines(), site.tokens) for it in output["text of status"].split("\n\n")
    ]
    known = [{team: rank for team, rank in it.items() if team in site.tokens} for it in ranks.values()]
    for name, tables in listed.items():
        assert all(it in known for it in tables if it), f"the {name}'s ranks differ: {tables}"
        walk.done[f"ranks in the {name}"] += any(tables)


def _check_order(mirror, rows, field, has_teams):
    """Among teams the host has no rank, and a team has that of its best. A better score has a smaller rank."""
    if has_teams:
        assert all(row["rank"] is None for row in rows if not row["team"]), "the host is ranked among teams"
    best = {}
    for row in rows:
        if row["rank"] is not None:
            merit = mirror.population.sign() * row[field]
            rival = row["team"] or (row.get("name"), row["number"])
            best[rival] = max(best.get(rival, (merit, row["rank"])), (merit, row["rank"]))
    for merit, rank in best.values():
        for other_merit, other_rank in best.values():
            assert (merit > other_merit) == (rank < other_rank), f"ranks do not follow the scores: {rows}"


def _by_team(rows):
    return {row["team"]: row["rank"] for row in rows if row["rank"] is not None and row["team"]}


def _lines(table):
    """Each row of an HTML table that has a column of ranks, as text."""
    table = table.partition("</table>")[0]
    return [re.sub(r"<[^>]*>", " ", row) for row in table.split("</tr>")] if ">Rank<" in table else []


def _listed(lines, teams):
    found = (re.match(r"\s*(\d+)\s*=?\s+(\w+)", line) for line in lines)
    return {it[2]: int(it[1]) for it in found if it and it[2] in teams}
