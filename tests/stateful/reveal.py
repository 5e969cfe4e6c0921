"""The step that closes a vault, and the check of its final standings."""

from tests.stateful.answers import check_exact, check_interval
from tests.stateful.sources import RUNS, source
from tests.stateful.surfaces import as_json, command
from tests.stateful.twin import outcomes


def reveal(walk):
    mirror = walk.mirror
    if mirror.finalists is not None:
        return
    named = list({it.name: it for it in (walk.pick(mirror.entries) for _ in mirror.entries[:3])}.values())
    by_default = walk.maybe() or not named
    finalists = _default_finalists(mirror) if by_default else named
    if any(entry.model is None for entry in finalists):
        return
    runs = [entry for entry in finalists if entry.form in RUNS]
    walk.log.append(f"reveal {[it.name for it in finalists]}, {by_default=}")

    def close(site, population, by_command):
        if runs:
            tables = {it.name: population.predictions(it.model, range(mirror.count)) for it in runs}
            functions = {name: source(table, "function", None) for name, table in tables.items()}
            return site.holdout.reveal({it.name: functions.get(it.name) for it in finalists})
        names = [] if by_default else [entry.name for entry in finalists]
        if by_command:
            return command("reveal", site.folder, *(f"--entry={name}" for name in names))
        return site.holdout.reveal(names or None)

    is_stale = any(entry.count < mirror.count for entry in finalists if entry.form not in RUNS)
    if walk.change(close, must=not finalists or is_stale or not len(mirror.reserve), can_die=not runs):
        mirror.finalists = finalists
        walk.done["reveal"] += 1
        if walk.twin and outcomes(walk.twin.site) != outcomes(walk.site):
            assert walk.twin.has_other_reserve, "the twin's reserve is the same, and gave other outcomes"
        if walk.twin and walk.twin.has_other_reserve:
            walk.drop_twin()


def check_standings(mirror, holdout):
    """The final standings, once each is found to agree with the plain score."""
    standings = as_json(holdout.reveal())["standings"]
    entries = {entry.name: entry for entry in mirror.finalists}
    assert sorted(row["name"] for row in standings) == sorted(entries)
    for row in standings:
        entry = entries[row["name"]]
        assert (row["team"], row["number"]) == (entry.team, entry.number)
        check_exact(row["score"], mirror.final_score(entry.model))
        check_interval(row, mirror.final_score(entry.model))
    return standings


def _default_finalists(mirror):
    """Each team's choice while that is valid, or else its leader. The host's leader counts only alone."""
    valid = {
        team: it for team, it in mirror.choices.items() if it.count == mirror.count or it.form == "candidate"
    }
    best = mirror.leaders | valid
    return [entry for team, entry in best.items() if team] or list(best.values())
