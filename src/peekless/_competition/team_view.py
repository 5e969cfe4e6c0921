"""Where one team stands. Its entries go by their numbers in the holdout's history, as they do everywhere."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from peekless._competition.access import sees_dev_rows, without_dev_rows
from peekless._competition.limits import Allowance, allowance, kept_entries
from peekless._competition.members import Member
from peekless._competition.rules import house_rules
from peekless._competition.views import Place, board_of, waiting_entries
from peekless._holdout.mechanisms.ladder import Submit
from peekless._holdout.mechanisms.reveal import Standing
from peekless._holdout.record.entries import eligible, why_not
from peekless._holdout.record.events import Event
from peekless._holdout.record.standings import best_of_each
from peekless._holdout.requests import DevRequest
from peekless._holdout.service import Service
from peekless._holdout.service.finalists import default_finalists
from peekless._holdout.store import entries, queue
from peekless._holdout.store.queue import Queued
from peekless._holdout.store.vault import Vault

HISTORY_PAGE = 100
# More than can be waiting.
RUNS_SHOWN = 30


@dataclass(frozen=True)
class TeamRecord:
    """A team's own record. Entries go by their numbers in the history.

    Attributes:
        leader: Its best entry on the board.
        chosen: The entries that it has chosen for the reserve.
        can_be_final: Those on this page of the history that it can choose.
        history: Its latest questions, oldest first.
        earlier: The `before` that gives the page before this one.
        withdrawn: Those on this page that the host has withdrawn.
    """

    team: str
    allowance: Allowance
    leader: int | None
    chosen: Sequence[int]
    can_be_final: Sequence[int]
    history: Sequence[Event]
    earlier: int | None
    withdrawn: Sequence[int] = ()


@dataclass(frozen=True)
class ListedRun:
    """`dev_score` is that of a free try."""

    run: Queued
    dev_score: float | None


@dataclass(frozen=True)
class TeamView:
    """All that a team's page shows.

    `ranked` teams are on the board, and `final` has each one's best result on the reserve, once there are any.
    `finals` are the entries that the reveal would score now, and `unfit` says why others cannot be. `on_reserve`
    has the score of each that it did score. `waiting` has the team of each submission that the harness has yet to
    answer. `ranks_after` says that the team's best is ranked after all that are on newer rows.
    """

    record: TeamRecord
    ranked: int
    final: Sequence[Standing]
    place: Place | None
    final_place: Place | None
    finals: Sequence[int]
    unfit: Mapping[int, str]
    on_reserve: Mapping[int, float]
    ranks_after: bool
    runs: Sequence[ListedRun]
    waiting: Sequence[str]
    kept_entries: int


def team_view(service: Service, member: Member, before: int | None) -> TeamView:
    vault, team = service.vault, member.name
    with vault.database.reading():
        standings, period = service.standings(), vault.period
        board, reveal = board_of(service, standings, team), standings.final
        lead = standings.positions[team].lead if team in standings.positions else None
        finalists = [row for row in reveal.standings if row.team == team] if reveal else []
        counted = [
            *entries.find(vault, team=team, chosen=True),
            *([entries.of_lead(vault, lead)] if lead else []),
        ]
        return TeamView(
            record=team_record(vault, member, before),
            ranked=standings.ranked,
            final=best_of_each(reveal.standings) if reveal else [],
            place=next(iter(board.holdout), None),
            final_place=next(iter(board.final or ()), None),
            finals=[it.number for it in default_finalists(vault, team) if eligible(it, period)],
            unfit={it.number: why for it in counted if (why := why_not(it, period))},
            # The best comes last, so that it stands for a batch of which several were scored.
            on_reserve={row.number: row.score for row in reversed(finalists)},
            ranks_after=lead is not None
            and period.tier(lead.scored_at) < period.tier(vault.tally().events + 1),
            runs=[_listed(vault, run) for run in queue.find(vault, member=member.id, last=RUNS_SHOWN)],
            waiting=waiting_entries(vault),
            kept_entries=kept_entries(vault, team),
        )


def submission(
    vault: Vault, member: Member, *, number: int | None = None, key: str | None = None
) -> Event | None:
    """One of the team's submissions, as it may see it."""
    found = vault.events(number=number, key=key, team=member.account, kind=Submit.TAG)
    return next(iter(_shown(vault, member, found)), None)


def team_record(vault: Vault, member: Member, before: int | None) -> TeamRecord:
    """A host's token has the whole history, and no limits. The caller holds one reading of the vault."""
    is_team, period = member.role == "team", vault.period
    events = vault.events(team=member.name if is_team else None, before=before, last=HISTORY_PAGE + 1)
    history = events[-HISTORY_PAGE:]
    lead = position.lead if (position := vault.position(member.account)) else None
    # A batch stands for its winner. One that was no better has none, since its best was never released.
    alone = {it.number: len(it.question["names"]) == 1 for it in history if it.kind == Submit.TAG}
    own = entries.find(vault, team=member.account, after=min(alone) - 1, before=before) if alone else []
    listed = (it for it in own if it.number in alone and (alone[it.number] or it.lead))
    return TeamRecord(
        team=member.name,
        allowance=allowance(vault, house_rules(vault), member.name, kept_entries(vault, member.name))
        if is_team
        else Allowance(None, None, None),
        leader=lead.number if lead else None,
        chosen=[it.number for it in entries.find(vault, team=member.account, chosen=True)],
        can_be_final=[it.number for it in listed if eligible(it, period)],
        history=_shown(vault, member, history),
        earlier=history[0].number if len(events) > HISTORY_PAGE else None,
        withdrawn=sorted({it.number for it in own if it.withdrawn}),
    )


def _shown(vault: Vault, member: Member, events: list[Event]) -> list[Event]:
    return events if sees_dev_rows(vault, member) else list(map(without_dev_rows, events))


def _listed(vault: Vault, run: Queued) -> ListedRun:
    tried = queue.dev_of(vault, run.number) if run.kind == DevRequest.NAME else None
    return ListedRun(run, tried and tried["score"])
