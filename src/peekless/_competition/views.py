"""What visitors and teams are shown. All of it comes from the public record, and none from the vault's secrets."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from peekless._competition import clock
from peekless._competition.access import Offer, offer, shown_status
from peekless._competition.limits import phase_of
from peekless._competition.members import Member
from peekless._competition.rules import HouseRules, Phase, house_rules
from peekless._competition.runs.registering import registration, takes_uploads, uploads_that_count
from peekless._holdout.mechanisms.account import HOST
from peekless._holdout.mechanisms.reveal import Standing
from peekless._holdout.record.assumptions import assumptions
from peekless._holdout.record.events import CORRECTION
from peekless._holdout.record.standings import BoardRow, Standings, best_of_each, tied_ranks
from peekless._holdout.record.status import Status
from peekless._holdout.requests import SubmitRequest
from peekless._holdout.service import Service
from peekless._holdout.store import queue
from peekless._holdout.store.vault import Vault
from peekless._tables.layout import Layout

SELF_REPORTED = (
    "Per-item scores are reported by whoever uploads them, and the server cannot check them. The intervals hold "
    "only if they come from a trusted harness that hides them from those who choose the entries."
)


@dataclass(frozen=True)
class About:
    """The holdout's terms and the competition's rules.

    Attributes:
        step: The width of the steps in which scores are released.
        grouped: Whether the counts of rows count groups.
        spacing: "even"; or "shrinking" if the steps get finer as the loss falls, and `step` is the widest.
        has_harness: Whether the host runs candidates itself.
        takes_uploads: Whether results that were made elsewhere are taken.
        edition: 1, and one more for each time that the host has renewed the scored rows.
        offer: What the token that was sent, if any, can ask.
    """

    metric: str
    higher_is_better: bool
    step: float
    confidence: float
    rows: int
    reserve_rows: int
    grouped: bool
    layout: Layout
    takes_rows_in_order: bool
    joint_accounting: bool
    assumptions: Sequence[str]
    rules: HouseRules
    phase: Phase
    corrected_labels: int
    dev_rows: int
    spacing: str
    has_harness: bool
    takes_uploads: bool
    edition: int = 1
    offer: Offer = field(default_factory=Offer)


@dataclass(frozen=True)
class Place:
    """A team's line. Equal scores share a rank, the earlier entry first.

    Attributes:
        rank: From 1. None for the host, who is not ranked among teams.
        number: The entry, by its number in the holdout's history.
        entries: How many the team has submitted, withdrawn ones included.
        dev_score: The team's best on the dev rows. It is exact and unguarded, and ranks nobody.
        on_earlier_rows: The entry was scored before the host changed the rows.
        edition: The edition of the scored rows that the score is from.
    """

    rank: int | None
    tied: bool
    team: str
    number: int
    score: float
    low: float | None
    high: float | None
    entries: int
    dev_score: float | None = None
    on_earlier_rows: bool = False
    edition: int = 1


@dataclass(frozen=True)
class Board:
    """The standings.

    Attributes:
        holdout: Each team's leader, cut to the grid.
        final: Exact scores on the reserve, after the reveal.
        without_entry: The teams that have no leader.
    """

    holdout: Sequence[Place]
    final: Sequence[Place] | None
    without_entry: Sequence[str]


def about(service: Service, member: Member | None = None) -> About:
    vault, scoring, settings = service.vault, service.scoring, service.settings
    with vault.database.reading():
        rules = house_rules(vault)
        phase, corrections = phase_of(vault, rules, clock.now()), vault.count(CORRECTION)
        has_harness, uploads = registration(vault) is not None, takes_uploads(vault)
        edition, offered = vault.period.edition, offer(vault, member) if member else Offer()
        is_self_reported = settings.layout.expects == "score" and (uploads or uploads_that_count(vault))
    return About(
        metric=settings.metric,
        higher_is_better=scoring.scale.higher_is_better,
        step=settings.step,
        confidence=settings.confidence,
        rows=settings.rows,
        reserve_rows=settings.reserve_rows,
        grouped=settings.grouped,
        layout=settings.layout,
        takes_rows_in_order=service.ids.are_positions,
        joint_accounting=settings.teams is None,
        assumptions=assumptions(scoring, corrections) + ([SELF_REPORTED] if is_self_reported else []),
        rules=rules,
        phase=phase,
        corrected_labels=corrections,
        dev_rows=settings.dev_rows,
        spacing=settings.spacing,
        has_harness=has_harness,
        takes_uploads=uploads,
        edition=edition,
        offer=offered,
    )


def current_board(service: Service) -> Board:
    with service.vault.database.reading():
        return board_of(service, service.standings())


def board_of(service: Service, standings: Standings, only: str | None = None) -> Board:
    """With `only`, it has just that team's lines."""
    period, sign = service.vault.period, 1 if service.scoring.scale.higher_is_better else -1
    finalists = best_of_each(standings.final.standings) if standings.final else []
    tied_at_end = tied_ranks(row.rank for row in finalists)

    def on_board(row: BoardRow) -> Place:
        best = standings.positions[row.team].best_dev
        dev_score = sign * best[1] if best and best[0] == period.settings.rows_since else None
        return Place(
            row.rank, standings.is_tied(row), row.team or HOST, row.number, row.best_score, row.low, row.high,
            row.submissions, dev_score, row.on_earlier_rows, row.edition,
        )  # fmt: skip

    def at_end(row: Standing) -> Place:
        return Place(
            row.rank, row.rank in tied_at_end, row.team or HOST, row.number, row.score, row.low, row.high,
            standings.positions[row.team].submissions, edition=period.edition,
        )  # fmt: skip

    rows = [row for row in (standings.board if only is None else [standings.row(only)]) if row]
    with_entry = {row.team for row in rows}
    return Board(
        list(map(on_board, rows)),
        [at_end(row) for row in finalists if only in (None, row.team)] or None,
        [team for team in (standings.teams if only is None else [only]) if team not in with_entry],
    )


def waiting_entries(vault: Vault) -> list[str]:
    """The team of each run that can still change the board. Look before reading it, or one may be missed."""
    return [run.team for run in queue.pending(vault) if run.kind == SubmitRequest.NAME and run.team]


def own_status(service: Service, member: Member) -> Status:
    """The host's token sees all. Any other sees the holdout as if nobody else had submitted."""
    with service.vault.database.reading():
        if member.role == "host":
            return service.status()
        status = replace(service.status(only=member.account), assumptions=about(service).assumptions)
        return shown_status(service.vault, member, status)
