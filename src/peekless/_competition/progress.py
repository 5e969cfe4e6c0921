"""The best score over time."""

import threading
from dataclasses import dataclass, replace
from typing import Self

from peekless._holdout.mechanisms.account import HOST
from peekless._holdout.record.events import WITHDRAWAL
from peekless._holdout.service import Service
from peekless._holdout.store import entries
from peekless._holdout.store.hosting import teams
from peekless._holdout.store.vault import Vault


@dataclass(frozen=True)
class Advance:
    """An entry that became the best one, and has not been withdrawn. `time` is in UTC."""

    number: int
    time: str
    team: str
    score: float
    low: float | None
    high: float | None


@dataclass(frozen=True)
class _Revisions:
    """What changed an entry's standing after its own event. `rescored` has the entry that each event scored again."""

    withdrawn: set[int]
    rescored: dict[int, int]

    @classmethod
    def of(cls, vault: Vault, team: str | None = None) -> Self:
        led = entries.find(vault, team=team, led=True) if vault.settings.rows_since else []
        return cls(
            {event.question["number"] for event in vault.events(kind=WITHDRAWAL)},
            {it.lead.scored_at: it.number for it in led if it.lead and it.lead.scored_at != it.number},
        )

    def advances(self, vault: Vault, after: int = 0, team: str | None = None) -> dict[int, Advance]:
        """By the event that gave each its score, in order."""
        events = vault.events(after=after, team=team, new_leaders=True)
        events += [event for at in self.rescored if at > after for event in vault.events(number=at)]
        found = {}
        for event in sorted(events, key=lambda it: it.number):
            if (number := self.rescored.get(event.number, event.number)) not in self.withdrawn:
                claims = (event.answer[name] for name in ("best_score", "low", "high"))
                found[event.number] = Advance(number, event.time, event.team or HOST, *claims)
        return found


class Progress:
    """The top of the board. Each look reads just what is new, unless the rows or an entry's standing have changed."""

    def __init__(self, service: Service) -> None:
        self._vault = service.vault
        self._sign = 1 if service.scoring.scale.higher_is_better else -1
        self._lock = threading.Lock()
        self._read = 0
        self._start(_Revisions(set(), {}), 0)

    def advances(self) -> list[Advance]:
        """The host's own entries count only where there are no teams."""
        vault = self._vault
        with self._lock, vault.database.reading():
            if (events := vault.tally().events) != self._read:
                revisions = _Revisions.of(vault)
                if (revisions, vault.period.since) != self._state:
                    self._start(revisions, vault.period.since)
                period = vault.period
                for scored_at, advance in revisions.advances(vault, self._read).items():
                    self._add(advance, period.tier(scored_at))
                self._read = events
            return list(self._of_teams if self._of_teams or teams(vault) else self._of_host)

    def _start(self, revisions: _Revisions, since: int) -> None:
        self._state, self._read = (revisions, since), 0
        self._leaders: dict[str, tuple[tuple[float, ...], Advance]] = {}
        self._of_teams: list[Advance] = []
        self._of_host: list[Advance] = []

    def _add(self, new: Advance, tier: int) -> None:
        if new.team == HOST:
            self._of_host.append(new)
            return
        self._leaders[new.team] = (tier, self._sign * new.score, -new.number), new
        old = self._of_teams[-1].team if self._of_teams else new.team
        # After a change of rows, a team's new leader can be worse than its last, and the top can fall.
        top = max(
            self._leaders if old == new.team else (old, new.team), key=lambda team: self._leaders[team][0]
        )
        if new.team in (old, top):
            self._of_teams.append(replace(self._leaders[top][1], time=new.time))


def team_advances(vault: Vault, team: str) -> list[Advance]:
    with vault.database.reading():
        return list(_Revisions.of(vault, team).advances(vault, team=team).values())
