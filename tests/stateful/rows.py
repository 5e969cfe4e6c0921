"""Steps that change a vault's rows, labels or slices."""

import numpy as np

from tests.stateful.population import SIZE
from tests.stateful.sources import FILES, write
from tests.stateful.surfaces import command, flags
from tests.stateful.walk import public


def add_rows(walk):
    mirror, form = walk.mirror, walk.pick(FILES)
    rows = np.arange(mirror.count, min(mirror.count + walk.pick([1, 12, 60]), SIZE))
    is_repeat = not len(rows) or walk.maybe(0.15)
    rows = np.arange(mirror.count - 10, mirror.count) if is_repeat else rows
    to, key = (
        walk.pick([None, None, "reserve", "reserve", "scored", "dev"]),
        walk.maybe() and walk.fresh("key"),
    )
    options = {name: it for name, it in {"to": to, "key": key}.items() if it}
    walk.log.append(f"add rows {rows[0]} to {rows[-1]} from {form}, {options}")

    def add(site, population, by_command):
        # A column that is named like a mask's slice must make no slice.
        table = population.solution(rows) | {
            "lang": ["en", "fr"] * (len(rows) // 2) + ["fr"] * (len(rows) % 2)
        }
        file = write(table, site.files / f"more.{form}")
        if by_command and not mirror.masks:
            return command("rows", "add", site.folder, file, *flags(options))
        masks = {name: population.masks[name][rows] for name in mirror.masks}
        given = {"items" if population.labels is None else "labels": file}
        return site.holdout.add_rows(**given, slices=masks or None, **options)

    before = {"scored": mirror.scored, "dev": mirror.dev, "reserve": mirror.reserve}
    groups = mirror.population.groups
    tears_a_group = (
        to and groups is not None and groups[rows[0]] == groups[rows[0] - 1] and rows[0] - 1 not in before[to]
    )
    if not walk.change(add, must=is_repeat or tears_a_group or mirror.is_closed):
        return
    mirror.count += len(rows)
    mirror.grown_at = _rows_changed(walk, f"add_rows to {to}", rescored=to in (None, "scored"))
    mirror.opened_at = mirror.opened_at if to == "reserve" else mirror.grown_at
    for side, old in before.items():
        new = getattr(mirror, side)
        assert np.array_equal(old, new[new < rows[0]]), "an old row changed sides"
        assert side != to or np.isin(rows, new).all(), "a new row went to another side"
    if key:
        once = public(walk.site)
        add(walk.site, mirror.population, False)
        assert public(walk.site) == once, "a retry added rows"


def move_to_dev(walk):
    mirror = walk.mirror
    units, reserve = mirror.units(mirror.scored), mirror.reserve
    count = walk.pick([1, 10, units]) if units > 50 else units
    walk.log.append(f"move {count} to dev")

    def move(site, population, by_command):
        return (
            command("rows", "to-dev", site.folder, count) if by_command else site.holdout.move_to_dev(count)
        )

    if walk.change(move, must=count == units or mirror.is_closed):
        _rows_changed(walk, "move_to_dev")
        assert mirror.units(mirror.scored) == units - count and np.array_equal(mirror.reserve, reserve)


def renew(walk):
    mirror, keep = walk.mirror, walk.pick([0, 0.3])
    sealed, worn = mirror.units(mirror.reserve), np.union1d(mirror.scored, mirror.dev)
    if 0 < sealed < 35:  # The main metric could be undefined on so few.
        return
    walk.log.append(f"renew, keeping {keep}")

    def begin(site, population, by_command):
        return (
            command("renew", site.folder, f"--keep={keep}") if by_command else site.holdout.renew(keep=keep)
        )

    if not walk.change(begin, must=not sealed or mirror.is_closed):
        return
    if walk.twin and walk.twin.has_other_reserve:
        walk.drop_twin()
    mirror.population, mirror.edition = mirror.population.corrected(mirror.corrections), mirror.edition + 1
    mirror.grown_at = _rows_changed(walk, "renew")
    assert np.array_equal(mirror.dev, worn) and mirror.units(mirror.reserve) == round(keep * sealed)
    assert walk.site.holdout.status().bits == 0


def add_slices(walk):
    mirror = walk.mirror
    name = walk.pick(mirror.population.masks)
    walk.log.append(f"add the slice {name}")

    def add(site, population, by_command):
        site.holdout.add_slices({name: population.masks[name][: mirror.count]})

    if walk.change(add, must=name in mirror.masks or mirror.is_closed):
        mirror.masks.append(name)
        walk.done["add_slices"] += 1


def add_column(walk):
    mirror = walk.mirror
    if mirror.population.sites is None:
        return
    walk.log.append("add the slices of the column site")

    def add(site, population, by_command):
        table = population.solution(np.arange(mirror.count)[::-1])
        file = write({"id": table["id"], "site": table["site"]}, site.files / "sites.csv")
        if by_command:
            return command("rows", "slices", site.folder, file, "--slice=site")
        return site.holdout.add_slices(["site"], table=file)

    if walk.change(add, must=mirror.has_sites or mirror.is_closed):
        mirror.has_sites = True
        walk.done["add_slices"] += 1


def correct_label(walk):
    mirror = walk.mirror
    if mirror.population.labels is None or not len(mirror.reserve):
        return
    row = walk.pick(mirror.reserve if walk.maybe(0.7) else range(mirror.count))
    label = walk.pick(mirror.population.labels)
    walk.log.append(f"correct row {row} to {label}")

    def correct(site, population, by_command):
        pair = population.ids[row], population.written(np.array([label]))[0]
        return command("correct", site.folder, *pair) if by_command else site.holdout.correct_label(*pair)

    if walk.change(correct):
        mirror.corrections[row] = label
        walk.done["correct_label"] += 1


def _rows_changed(walk, name, rescored=True):
    """The number of the event that changed them."""
    number = walk.site.holdout.status().events
    walk.mirror.learn_split(walk.site)
    if rescored:
        walk.mirror.rows_since = number
    walk.done[name] += 1
    return number
