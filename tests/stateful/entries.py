"""Steps that bring in teams, and choose or withdraw entries."""

from tests.stateful.surfaces import Refused, command

TEAMS = ("alpha", "bravo", "delta")


def add_team(walk):
    name, site = walk.pick(TEAMS), walk.site
    if site.custom:
        return
    walk.log.append(f"add the team {name}")
    made = walk.attempt(
        lambda: command("team", "add", site.folder, name), name in site.tokens, walk.mirror.is_closed
    )
    if not isinstance(made, Refused):
        site.tokens[name] = made["token"]
        if walk.twin:
            walk.twin.site.tokens[name] = command("team", "add", walk.twin.site.folder, name)["token"]


def choose(walk):
    mirror = walk.mirror
    if not (entries := [entry for entry in _with_own_numbers(mirror) if entry.team]):
        return
    entry = walk.pick(entries)
    team = entry.team if walk.maybe(0.8) else walk.pick(walk.site.tokens)
    walk.log.append(f"{team} chooses {entry.name}")
    is_fit = mirror.can_be_final(entry)
    must = team != entry.team or is_fit is False or not len(mirror.reserve) or mirror.is_closed
    if not isinstance(
        walk.attempt(lambda: walk.site.choose(team, [entry.number]), must, not is_fit), Refused
    ):
        mirror.choices[team] = entry
        walk.done["choice"] += 1
        if walk.twin:
            walk.twin.site.choose(team, [entry.number])


def withdraw(walk):
    mirror = walk.mirror
    leaders = [entry for entry in mirror.leaders.values() if entry in mirror.entries]
    if not (entries := [it for it in (leaders if walk.maybe(0.7) else mirror.entries) if not it.withdrawn]):
        return
    entry = walk.pick(entries)
    by_number = entry in _with_own_numbers(mirror) and walk.maybe()
    walk.log.append(f"withdraw {entry.name}, {by_number=}")

    def take_off(site, population, by_command):
        if by_command:
            return command("withdraw", site.folder, f"--number={entry.number}" if by_number else entry.name)
        return site.holdout.withdraw(entry.number if by_number else entry.name)

    if walk.change(take_off, must=mirror.is_closed):
        entry.withdrawn = True
        walk.done["withdraw"] += 1


def _with_own_numbers(mirror):
    numbers = [entry.number for entry in mirror.entries]
    return [entry for entry in mirror.entries if numbers.count(entry.number) == 1]
