"""Finds entries by name or by number, and those that a reveal scores when none are named."""

from collections import defaultdict
from collections.abc import Sequence
from numbers import Integral
from typing import Any

from peekless._errors import InputError
from peekless._holdout.mechanisms.account import OWNER
from peekless._holdout.mechanisms.scoring import Scoring
from peekless._holdout.record.entries import Entry, eligible
from peekless._holdout.record.period import Period
from peekless._holdout.store import entries
from peekless._holdout.store.vault import Vault
from peekless._shared.text import quoted

_ByName = defaultdict[str | None, list[Entry]]
_ONLY_SUBMITTED = "Only what was submitted is an entry: `peekless history` lists those as 'submit'."


def entry_of(vault: Vault, wanted: object, team: str | None = None) -> Entry:
    return entries_of(vault, [wanted], team)[0]


def entries_of(vault: Vault, wanted: Sequence[object], team: str | None = None) -> list[Entry]:
    """The submission for each name or number, among a team's or else everyone's."""
    with vault.database.reading():
        period, by_name = vault.period, _ByName(list)
        if names := [it for it in wanted if isinstance(it, str)]:
            for entry in entries.find(vault, team=team, name=None if names[1:] else names[0]):
                by_name[entry.name].append(entry)
        return [
            _named(period, by_name[it], it) if isinstance(it, str) else _numbered(vault, it, team)
            for it in wanted
        ]


def default_finalists(vault: Vault, team: str | None = None) -> list[Entry]:
    """Each team's choice, or else its leader. The host's leader is among them only where no team has one."""
    with vault.database.reading():
        period, chosen, leaders = vault.period, _ByName(list), _ByName(list)
        for entry in entries.find(vault, team=team, chosen=True):
            chosen[entry.team] += [entry] if eligible(entry, period) else []
        for entry in entries.find(vault, team=team, led=True):
            leaders[entry.team] += [entry] if entry.leads else []
    sign = 1 if Scoring(period.settings).scale.higher_is_better else -1

    def best(led: list[Entry]) -> Entry:
        """A team has several where rows were moved, and the earlier could not be scored beside the later."""
        earlier = [
            it for it in led[:-1] if eligible(it, period) and not it.by_run and it.number > period.open_from
        ]
        return max([led[-1], *earlier], key=lambda it: sign * it.lead.score if it.lead else 0)

    found = {team: [best(led)] for team, led in leaders.items() if led}
    found |= {team: choice for team, choice in chosen.items() if choice}
    of_host = found.pop(OWNER, [])
    return sorted((entry for own in found.values() for entry in own), key=lambda it: it.place) or of_host


def _named(period: Period, found: list[Entry], name: str) -> Entry:
    if not found:
        raise InputError(f"No entry is named {quoted(name)}. {_ONLY_SUBMITTED}")
    # An entry that was given again, after it failed or was withdrawn or the rows changed, stands in for its old self.
    found = [it for it in found if eligible(it, period)] or [it for it in found if not it.withdrawn] or found
    found = [it for it in found if not period.is_earlier(it.number)] or found
    if len(found) > 1:
        numbers = ", ".join(str(entry.number) for entry in found[:10])
        raise InputError(f"{len(found):,} entries are named {quoted(name)}. Choose by number: {numbers}.")
    return found[0]


def _numbered(vault: Vault, number: Any, team: str | None) -> Entry:
    """A batch stands for its winner."""
    is_valid = isinstance(number, Integral) and not isinstance(number, bool) and 0 < int(number) < 2**63
    found = entries.find(vault, number=int(number), team=team) if is_valid else []
    if not found:
        raise InputError(f"There is no submission number {number!r:.30}. {_ONLY_SUBMITTED}")
    if found[1:] and not (found := [it for it in found if it.lead]):
        raise InputError(f"Submission {number} is a batch with no winner. Choose one of its entries by name.")
    return found[0]
