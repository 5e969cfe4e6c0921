"""The host's rules: dates, limits, and who may see and ask what. All of them are public."""

from collections import Counter
from dataclasses import asdict, dataclass, replace
from datetime import datetime, tzinfo
from typing import Any, Literal

from peekless._competition import clock
from peekless._competition.members import Member, shown_name
from peekless._errors import InputError
from peekless._holdout.store import entries
from peekless._holdout.store.members import roles
from peekless._holdout.store.vault import Vault
from peekless._shared.checks import count
from peekless._tables.formats.files import MAX_BYTES

Phase = Literal["not yet open", "open", "past the deadline", "closed"]
MOST_FINAL_ENTRIES = 100


@dataclass(frozen=True)
class HouseRules:
    """`opens` and `deadline` are in UTC, as ISO 8601. A limit of None is no limit.

    `team_questions` lets tokens estimate, check and compare. `open_dev` lets them see the dev rows' ids, labels
    and scores row by row. Without it a team sees only each entry's score on those rows.
    """

    title: str = "Leaderboard"
    time_zone: str = "UTC"
    opens: str | None = None
    deadline: str | None = None
    daily_limit: int | None = None
    total_limit: int | None = None
    final_entries: int = 1
    max_upload_bytes: int = 50_000_000
    refusal_limit: int = 60
    private: bool = False
    team_gates: bool = False
    team_questions: bool = False
    open_dev: bool = False

    @property
    def zone(self) -> tzinfo:
        return clock.zone_named(self.time_zone)

    def phase(self, moment: datetime) -> Phase:
        """By the dates alone."""
        if self.opens is not None and clock.stamp(moment) < self.opens:
            return "not yet open"
        if self.deadline is not None and clock.stamp(moment) >= self.deadline:
            return "past the deadline"
        return "open"


def house_rules(vault: Vault, member: Member | None = None) -> HouseRules:
    """The rules, as they bind `member`. A vault with none set is a shared holdout, whose teams may ask everything."""
    stored, role = _stored(vault), member.role if member else "team"
    rules = stored or _unset(vault)
    if role == "host" or (role == "team" and stored is None):
        return replace(rules, team_gates=True, team_questions=True, open_dev=True)
    return rules


def change_rules(vault: Vault, **changes: Any) -> HouseRules:
    """Set some rules and keep the rest. `opens` and `deadline` are as a person types them."""
    with vault.database.writing():
        rules = replace(_stored(vault) or _unset(vault), **changes)
        times: dict[str, Any] = {
            name: clock.stamp(clock.read_time(what, changes[name], rules.zone, day_means_its_end=at_end))
            for name, what, at_end in [("opens", "The opening", False), ("deadline", "The deadline", True)]
            if changes.get(name) is not None
        }
        rules = _checked(replace(rules, **times))
        chosen = Counter(entry.team for entry in entries.find(vault, chosen=True))
        most_chosen = max(chosen.values(), default=0)
        if most_chosen > rules.final_entries:
            raise InputError(
                f"A team has chosen {most_chosen} final entries already. Allow at least that many."
            )
        vault.put_fact("rules", asdict(rules))
    return rules


def _stored(vault: Vault) -> HouseRules | None:
    stored: HouseRules | None = vault.fact("rules", HouseRules | None)
    return stored


def _unset(vault: Vault) -> HouseRules:
    """A server that has tokens and no team is there for gates, and shows nothing to strangers."""
    given = roles(vault)
    return HouseRules(private=bool(given) and "team" not in given)


def _checked(rules: HouseRules) -> HouseRules:
    zone = rules.zone
    if rules.opens and rules.deadline and rules.deadline <= rules.opens:
        raise InputError(
            f"The deadline, {clock.shown_as_end(rules.deadline, zone)}, is not after the opening, "
            f"{clock.shown(rules.opens, zone)}. Change one of them."
        )
    for what, limit in [("The daily limit", rules.daily_limit), ("The total limit", rules.total_limit)]:
        if limit is not None:
            count(what, limit, at_most=10**9)
    count("The number of final entries", rules.final_entries, at_most=MOST_FINAL_ENTRIES)
    count("The upload limit, in bytes,", rules.max_upload_bytes, at_least=1000, at_most=MAX_BYTES)
    count("The limit on refused uploads", rules.refusal_limit, at_most=10**6)
    return replace(rules, title=shown_name("The title", rules.title))
