"""Who ranks where. Every board, page, export and report takes its ranks from here.

Where there are teams, a rank is a team's, and the host has none. Where there are none, entries are ranked.
"""

import math
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

from peekless._holdout.mechanisms.account import Lead, Position
from peekless._holdout.mechanisms.reveal import Reveal, Standing
from peekless._holdout.mechanisms.scoring import Scoring
from peekless._holdout.record.period import Period
from peekless._shared.display import Displayed

# Whether it is the host's, its tier and score with the best least, its entry, and its team. The first three rank it.
_Place = tuple[bool, int, float, int, str]


@dataclass(frozen=True, repr=False)
class BoardRow(Displayed):
    """One team's leader.

    Attributes:
        rank: Its place, from 1. Equal scores share a rank, and the earlier entry is listed first. None for
            the host, who is never ranked among teams. With no reserve, a leader that lacks added rows ranks after
            those that have them.
        team: The team's name. Empty for the vault's owner.
        leader: The entry's name, if it was given one.
        number: The event in `history` that submitted it.
        best_score: Its score on the scored rows, cut to the grid on its worse side.
        low: The least that its true score can be. None for a metric with no interval.
        high: The most that its true score can be. None for a metric with no interval.
        ceiling: No entry of this team that was scored on the same rows is truly better than this.
        submissions: How many entries the team has submitted.
        bits: The count of bits after the team's latest answer.
        on_earlier_rows: The rows have changed since it was scored, and its claims are about the earlier ones.
        edition: The edition whose rows it was scored on.
    """

    rank: int | None
    team: str
    leader: str | None
    number: int
    best_score: float
    low: float | None
    high: float | None
    ceiling: float | None
    submissions: int
    bits: float
    on_earlier_rows: bool = False
    edition: int = 1


@dataclass(frozen=True)
class Standings:
    """Where everyone stands, as of one moment.

    Attributes:
        period: The rows of that moment.
        teams: The teams that hold a token or have asked, in the order that they came.
        positions: Each asker's bits, count of entries and leader.
        order: Each asker that has a leader, the best first. The host comes after the teams.
        final: The results on the reserve, once there are any.
    """

    period: Period
    teams: Sequence[str]
    positions: Mapping[str, Position]
    order: Sequence[_Place]
    final: Reveal | None

    @property
    def has_teams(self) -> bool:
        return bool(self.teams)

    @property
    def ranked(self) -> int:
        """How many have a rank."""
        return bisect_left(self.order, (True,)) if self.teams else len(self.order)

    @cached_property
    def board(self) -> Sequence[BoardRow]:
        return [row for place in self.order if (row := self.row(place[-1]))]

    def after(self, moved: Mapping[str, Position]) -> Self:
        """With these askers' new positions."""
        order = [place for place in self.order if place[-1] not in moved]
        order += [self._place(team, it.lead) for team, it in moved.items() if it.lead]
        return replace(self, positions={**self.positions, **moved}, order=sorted(order))

    def is_tied(self, row: BoardRow) -> bool:
        return row.rank is not None and self._before(row.team, math.inf) > row.rank

    def row(self, team: str) -> BoardRow | None:
        if (position := self.positions.get(team)) is None or (lead := position.lead) is None:
            return None
        return BoardRow(
            self._before(team, 0) + 1 if team or not self.teams else None,
            team,
            lead.name,
            lead.number,
            lead.score,
            lead.low,
            lead.high,
            lead.ceiling,
            position.submissions,
            position.bits,
            self.period.is_earlier(lead.scored_at),
            self.period.edition_of(lead.scored_at),
        )

    @cached_property
    def _sign(self) -> int:
        return -1 if Scoring(self.period.settings).scale.higher_is_better else 1

    def _place(self, team: str, lead: Lead) -> _Place:
        return not team, -self.period.tier(lead.scored_at), self._sign * lead.score, lead.number, team

    def _before(self, team: str, number: float) -> int:
        """How many leaders would come before this team's, if it had this number."""
        lead = self.positions[team].lead
        assert lead is not None
        return bisect_left(self.order, (*self._place(team, lead)[:3], number))


def standings(
    period: Period, teams: Sequence[str], positions: Mapping[str, Position], reveal: Reveal | None
) -> Standings:
    """`reveal` is as the record has it, with entries ranked."""
    final = _by_team(reveal) if reveal and teams else reveal
    return Standings(period, teams, {}, (), final).after(positions)


def _by_team(reveal: Reveal) -> Reveal:
    """Each finalist takes its team's rank, which is that of the team's best."""
    ranks = _ranks([(row.team, row.rank) for row in best_of_each(reveal.standings) if row.team])
    rows = [replace(row, rank=ranks[row.team] if row.team else None) for row in reveal.standings]
    rows.sort(key=lambda row: not row.team)
    first = rows[0]
    return replace(reveal, standings=rows, name=first.name, score=first.score, low=first.low, high=first.high)


def best_of_each(standings: Sequence[Standing]) -> list[Standing]:
    """Each team's best finalist, in order."""
    best: dict[str, Standing] = {}
    for row in standings:
        best.setdefault(row.team, row)
    return list(best.values())


def final_rows(reveal: Reveal) -> list[Standing]:
    """What a table of final standings lists: each team once, or with no teams every finalist."""
    has_teams = any(row.team for row in reveal.standings)
    return best_of_each(reveal.standings) if has_teams else list(reveal.standings)


def tied_ranks(ranks: Iterable[int | None]) -> set[int]:
    return {rank for rank, count in Counter(ranks).items() if rank is not None and count > 1}


def _ranks(ordered: Sequence[tuple[str, object]]) -> dict[str, int]:
    """Ranks for teams that are listed best first, with a value that is equal where they tie."""
    first_place: dict[object, int] = {}
    return {team: first_place.setdefault(value, place) for place, (team, value) in enumerate(ordered, 1)}
