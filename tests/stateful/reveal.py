"""The step that closes a vault, and the check of its final standings."""

import copy

import numpy as np

from tests.stateful.answers import check_exact, check_interval
from tests.stateful.sources import RUNS, source
from tests.stateful.surfaces import as_json, command
from tests.stateful.twin import outcomes


def reveal(walk):
    mirror = walk.mirror
    if mirror.is_closed:
        return
    finalists = _default_finalists(mirror) if walk.maybe(0.6) else None
    if by_default := finalists is not None:
        if any(entry.model is None for entry in finalists):
            return
    elif not (finalists := list(dict.fromkeys(walk.pick(mirror.entries) for _ in mirror.entries[:3]))):
        return
    walk.log.append(f"reveal {[it.name for it in finalists]}, {by_default=}")

    def close(site, population, by_command):
        # The first vault runs its stored candidates unasked. The twin was given functions in their place.
        runs = [
            it for it in finalists if it.form in RUNS and (it.form != "candidate" or site is not walk.site)
        ]
        if runs:
            tables = {it.name: population.predictions(it.model, np.arange(mirror.count)) for it in runs}
            functions = {name: source(table, "function", None) for name, table in tables.items()}
            return site.holdout.reveal({it.name: functions.get(it.name) for it in finalists})
        names = [] if by_default else [entry.name for entry in finalists]
        if by_command:
            return command("reveal", site.folder, *(f"--entry={name}" for name in names))
        return site.holdout.reveal(names or None)

    fits = [mirror.can_be_final(entry) for entry in finalists]
    must = not finalists or False in fits or not len(mirror.reserve)
    if not walk.change(close, must, None in fits, can_die=all(it.form not in RUNS for it in finalists)):
        return
    mirror.finalists = finalists
    walk.done["reveal by default" if by_default else "reveal by name"] += 1
    if walk.twin and walk.twin.has_other_reserve:
        walk.drop_twin()
    if walk.twin:
        _check_twin(walk)


def _check_twin(walk):
    """The twin sums the same reserve in another order, which can move the last digit of an interval's end."""
    theirs, ours = outcomes(walk.twin.site), outcomes(walk.site)
    if theirs != ours:
        theirs, ours = copy.deepcopy((theirs, ours))
        ends = [np.array(it[-1].pop("ends"), dtype=float) for it in (theirs, ours)]
        assert theirs == ours, f"the twin reveals {theirs[-1]}, not {ours[-1]}"
        np.testing.assert_allclose(*ends, rtol=1e-13)
        walk.drop_twin()


def check_standings(mirror, holdout):
    """The final standings, once each is found to agree with the plain score."""
    standings = as_json(holdout.reveal())["standings"]
    entries = {entry.name: entry for entry in mirror.finalists}
    assert sorted(row["name"] for row in standings) == sorted(entries), f"the finalists are {standings}"
    for row in standings:
        entry = entries[row["name"]]
        assert (row["team"], row["number"]) == (entry.team, entry.number)
        check_exact(row["score"], mirror.final_score(entry.model))
        check_interval(row, mirror.final_score(entry.model))
    return standings


def _default_finalists(mirror):
    """Each team's choice while that is valid, or else its leader. The host's leader counts only alone.

    None if that is in doubt: a choice may have lapsed, or a leader never met an earlier one that could be final.
    """
    fits = {team: mirror.can_be_final(entry) for team, entry in mirror.choices.items()}
    unmet = [
        it
        for led in mirror.led.values()
        for it in led
        if it.is_unbeaten and it not in mirror.leaders.values()
    ]
    if None in fits.values() or any(mirror.can_be_final(entry) is not False for entry in unmet):
        return None
    best = mirror.leaders | {team: entry for team, entry in mirror.choices.items() if fits[team]}
    return [entry for team, entry in best.items() if team] or list(best.values())
