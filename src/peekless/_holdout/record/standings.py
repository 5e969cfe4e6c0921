"""Who ranks where. Every board, page, export and report takes its ranks from here.

Where there are teams, a rank is a team's, and the host has none. Where there are none, entries are ranked.
"""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

from peekless._holdout.mechanisms.account import Position
from peekless._holdout.mechanisms.reveal import Reveal, Standing
from peekless._holdout.mechanisms.scoring import Scoring
from peekless._holdout.record.period import Period
from peekless._shared.display import Displayed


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
        ranks: Each asker that has a leader, the best first. The host comes after the teams.
        final: The results on the reserve, once there are any.
    """

    period: Period
    teams: Sequence[str]
    positions: Mapping[str, Position]
    ranks: Mapping[str, int | None]
    final: Reveal | None

    @property
    def has_teams(self) -> bool:
        return bool(self.teams)

    @cached_property
    def board(self) -> Sequence[BoardRow]:
        return [row for row in map(self.row, self.ranks) if row]

    def after(self, moved: Mapping[str, Position]) -> Self | None:
        """With these askers' new positions. None if one has a new leader or is new, and so the ranks may differ."""

        def ranked_by(position: Position) -> tuple[int, int] | None:
            return position.lead and (position.lead.number, position.lead.scored_at)

        known = self.positions
        if all(team in known and ranked_by(known[team]) == ranked_by(it) for team, it in moved.items()):
            return replace(self, positions={**known, **moved})
        return None

    def row(self, team: str) -> BoardRow | None:
        if (position := self.positions.get(team)) is None or (lead := position.lead) is None:
            return None
        return BoardRow(
            self.ranks[team],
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


def standings(
    period: Period, teams: Sequence[str], positions: Mapping[str, Position], reveal: Reveal | None
) -> Standings:
    """`reveal` is as the record has it, with entries ranked."""
    sign = -1 if Scoring(period.settings).scale.higher_is_better else 1
    order = sorted(
        (not team, -period.tier(lead.scored_at), sign * lead.score, lead.number, team)
        for team, position in positions.items()
        if (lead := position.lead)
    )
    ranks = _ranks([(row[-1], row[1:3]) for row in order if row[-1] or not teams])
    ranked = {row[-1]: ranks.get(row[-1]) for row in order}
    return Standings(period, teams, positions, ranked, _by_team(reveal) if reveal and teams else reveal)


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
