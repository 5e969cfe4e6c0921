"""The best score over time."""

import threading
from collections.abc import Callable
from dataclasses import dataclass, replace

from peekless._holdout.mechanisms.account import HOST
from peekless._holdout.record.events import WITHDRAWAL, Event
from peekless._holdout.service import Service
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


class Progress:
    """The top of the board. Each look reads just what is new, unless an entry has been withdrawn since the last."""

    def __init__(self, service: Service) -> None:
        self._vault = service.vault
        self._sign = 1 if service.scoring.scale.higher_is_better else -1
        self._lock = threading.Lock()
        self._start(set())

    def advances(self) -> list[Advance]:
        """The host's own entries count only where there are no teams."""
        vault = self._vault
        with self._lock, vault.database.reading():
            if (withdrawn := _withdrawn(vault)) != self._withdrawn:
                self._start(withdrawn)
            tier_of = vault.period.tier
            for advance in _advances(vault.events(after=self._read, new_leaders=True), withdrawn):
                if advance.team == HOST:
                    self._of_host.append(advance)
                else:
                    self._add(advance, tier_of)
            self._read = vault.tally().events
            return list(self._of_teams if self._of_teams or teams(vault) else self._of_host)

    def _start(self, withdrawn: set[int]) -> None:
        self._withdrawn, self._read = withdrawn, 0
        self._leaders: dict[str, Advance] = {}
        self._of_teams: list[Advance] = []
        self._of_host: list[Advance] = []

    def _add(self, new: Advance, tier_of: Callable[[int], int]) -> None:
        self._leaders[new.team] = new
        old = self._of_teams[-1] if self._of_teams else new
        # After a change of rows, a team's new leader can be worse than its last, and the top can fall.
        rivals = self._leaders.values() if old.team == new.team else (old, new)
        top = max(rivals, key=lambda it: (tier_of(it.number), self._sign * it.score, -it.number))
        if top is not old or not self._of_teams:
            self._of_teams.append(replace(top, time=new.time))


def team_advances(vault: Vault, team: str) -> list[Advance]:
    return _advances(vault.events(team=team, new_leaders=True), _withdrawn(vault))


def _withdrawn(vault: Vault) -> set[int]:
    return {event.question["number"] for event in vault.events(kind=WITHDRAWAL)}


def _advances(events: list[Event], withdrawn: set[int]) -> list[Advance]:
    return [
        Advance(
            it.number, it.time, it.team or HOST, it.answer["best_score"], it.answer["low"], it.answer["high"]
        )
        for it in events
        if it.number not in withdrawn
    ]
