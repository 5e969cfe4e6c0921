"""Steps that change a vault by other means than a question."""

import numpy as np

from tests.stateful.population import SIZE
from tests.stateful.sources import FILES, write
from tests.stateful.starts import slices_of
from tests.stateful.surfaces import Refused, command

TEAMS = ("alpha", "bravo", "delta")


def add_rows(walk):
    mirror, form = walk.mirror, walk.pick(FILES)
    rows = np.arange(mirror.count, min(mirror.count + walk.pick([1, 12, 60]), SIZE))
    is_repeat = not len(rows) or walk.maybe(0.15)
    rows = np.arange(mirror.count - 10, mirror.count) if is_repeat else rows
    walk.log.append(f"add rows {rows[0]} to {rows[-1]} from {form}")

    def add(site, population, by_command):
        file = write(population.solution(rows), site.files / f"more.{form}")
        groups = {} if population.groups is None else {"groups": "patient"}
        if by_command and (population.sites is not None or not population.slices):
            return command("rows", "add", site.folder, file, *["--group=patient"] * len(groups))
        masks = {} if population.sites is not None else slices_of(population, rows)
        given = {"items" if population.labels is None else "labels": file}
        return site.holdout.add_rows(**given, **groups, slices=masks or None)

    if walk.change(add, must=is_repeat or mirror.finalists is not None):
        before, mirror.count = (mirror.scored, mirror.dev, mirror.reserve), mirror.count + len(rows)
        _rows_changed(walk, "add_rows")
        for old, new in zip(before, (mirror.scored, mirror.dev, mirror.reserve), strict=True):
            assert np.array_equal(old, new[new < rows[0]]), "an old row changed sides"


def move_to_dev(walk):
    mirror = walk.mirror
    units, reserve = mirror.units(mirror.scored), mirror.reserve
    count = walk.pick([1, 10, units]) if units > 50 else units
    walk.log.append(f"move {count} to dev")

    def move(site, population, by_command):
        return (
            command("rows", "to-dev", site.folder, count) if by_command else site.holdout.move_to_dev(count)
        )

    if walk.change(move, must=count == units or mirror.finalists is not None):
        _rows_changed(walk, "move_to_dev")
        assert mirror.units(mirror.scored) == units - count and np.array_equal(mirror.reserve, reserve)


def correct_label(walk):
    mirror = walk.mirror
    if mirror.population.labels is None or not len(mirror.reserve):
        return
    row, label = walk.pick(mirror.reserve), walk.pick(mirror.population.labels)
    walk.log.append(f"correct row {row} to {label}")

    def correct(site, population, by_command):
        pair = population.ids[row], population.written(np.array([label]))[0]
        return command("correct", site.folder, *pair) if by_command else site.holdout.correct_label(*pair)

    if walk.change(correct):
        mirror.corrected[row] = label
        walk.done["correct_label"] += 1


def add_team(walk):
    name = walk.pick(TEAMS)
    if walk.site.custom:
        return
    walk.log.append(f"add the team {name}")
    is_closed = walk.mirror.finalists is not None
    made = walk.attempt(
        lambda: command("team", "add", walk.site.folder, name), name in walk.site.tokens, is_closed
    )
    if not isinstance(made, Refused):
        walk.site.tokens[name] = made["token"]
        if walk.twin:
            walk.twin.site.tokens[name] = command("team", "add", walk.twin.site.folder, name)["token"]


def choose(walk):
    mirror = walk.mirror
    numbers = [entry.number for entry in mirror.entries]
    single = [it for it in mirror.entries if it.team and numbers.count(it.number) == 1]
    if not single:
        return
    entry = walk.pick(single)
    team = entry.team if walk.maybe(0.8) else walk.pick(walk.site.tokens)
    walk.log.append(f"{team} chooses {entry.name}")
    is_stale = entry.count < mirror.count and entry.form != "candidate"
    must = team != entry.team or is_stale or not len(mirror.reserve) or mirror.finalists is not None
    if not isinstance(walk.attempt(lambda: walk.site.choose(team, [entry.number]), must), Refused):
        mirror.choices[team] = entry
        walk.done["choice"] += 1
        if walk.twin and entry.form == "candidate" and entry.count < mirror.count:
            walk.drop_twin()  # It was given a function, which it cannot run on rows that were added since.
        if walk.twin:
            walk.twin.site.choose(team, [entry.number])


def reopen(walk):
    walk.log.append("reopen")
    walk.site.close()
    walk.done["reopen"] += 1


def _rows_changed(walk, name):
    walk.mirror.learn_split(walk.site)
    walk.mirror.rows_since = walk.site.holdout.status().events
    walk.done[name] += 1
