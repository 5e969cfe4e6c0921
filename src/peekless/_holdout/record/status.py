"""A summary of the public record."""

from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field

from peekless._holdout.mechanisms.account import Account
from peekless._holdout.mechanisms.scoring import Scoring
from peekless._holdout.planning.widths import is_retired, next_half_width
from peekless._holdout.record.assumptions import assumptions
from peekless._holdout.record.events import Tally
from peekless._holdout.record.standings import BoardRow, Standings
from peekless._shared.display import Displayed


@dataclass(frozen=True, repr=False)
class Status(Displayed):
    """Where a holdout stands. The leader is the top of `board`, and its scores are None before any submission.

    Attributes:
        best_score: The leader's score on the scored rows, cut to the grid on its worse side.
        low: The least that the leader's true score can be.
        high: The most that the leader's true score can be.
        ceiling: No submission that was scored on the leader's rows is truly better than this.
        leader: The leader's name, if it was given one.
        board: Each team's leader, the best first.
        metric: The main metric, which the Ladder climbs.
        higher_is_better: False if that metric is a loss.
        rows: How many rows are scored. If `grouped`, this and the other counts are of groups.
        reserve_rows: How many are in the reserve.
        grouped: Whether rows count in groups.
        step: The width of the grid's cells.
        confidence: The chance that no claim is ever false.
        assumptions: What the claims rest on, in words.
        baselines: The names of the stored baselines.
        submissions: How many entries have been submitted.
        events: How long the history is.
        closed: Whether `reveal` has closed the holdout.
        retired: Whether `retire_at` has stopped its answers.
        next_half_width: About the most that the half-width of the owner's next estimate would be.
        bits: Everyone's bits in this edition, in all.
        dev_rows: How many rows are dev rows.
        other_metrics: The metrics that questions may name beside the main one.
        slices: The slices that questions may name.
        spacing: "even", or "shrinking" for a loss whose cells narrow as it falls. `step` is then the widest.
        edition: Which edition this is, from 1. Each `renew` begins the next.
        baseline_versions: For each baseline, how many times one of its name has been stored.
        advice: What to do about wear, in sentences. Empty when there is nothing to do.
    """

    best_score: float | None
    low: float | None
    high: float | None
    ceiling: float | None
    leader: str | None
    board: Sequence[BoardRow]
    metric: str
    higher_is_better: bool
    rows: int
    reserve_rows: int
    grouped: bool
    step: float
    confidence: float
    assumptions: Sequence[str]
    baselines: Sequence[str]
    submissions: int
    events: int
    closed: bool
    retired: bool
    next_half_width: float | None
    bits: float
    _: KW_ONLY
    dev_rows: int = 0
    other_metrics: tuple[str, ...] = ()
    slices: tuple[str, ...] = ()
    spacing: str = "even"
    edition: int = 1
    baseline_versions: Mapping[str, int] = field(default_factory=dict)
    advice: Sequence[str] = ()


def summarise(
    scoring: Scoring,
    tally: Tally,
    standings: Standings,
    account: Account,
    *,
    edition: int,
    baselines: Mapping[str, int],
    corrections: int,
    advice: Sequence[str],
) -> Status:
    """`account` is the one that would pay for the reader's next question."""
    settings, scale, board = scoring.settings, scoring.scale, standings.board
    top = board[0] if board else None
    ceilings = _ceilings(standings, top) if top else []
    return Status(
        best_score=top.best_score if top else None,
        low=top.low if top else None,
        high=top.high if top else None,
        ceiling=(max if scale.higher_is_better else min)(ceilings, default=None),
        leader=top.leader if top else None,
        board=list(board),
        metric=settings.metric,
        higher_is_better=scale.higher_is_better,
        rows=settings.rows,
        reserve_rows=settings.reserve_rows,
        grouped=settings.grouped,
        step=settings.step,
        confidence=settings.confidence,
        assumptions=assumptions(scoring, corrections),
        baselines=list(baselines),
        submissions=sum(position.submissions for position in standings.positions.values()),
        events=tally.events,
        closed=tally.closed,
        retired=is_retired(scoring, account),
        next_half_width=next_half_width(scoring, account),
        bits=tally.bits,
        dev_rows=settings.dev_rows,
        other_metrics=settings.other_metrics,
        slices=settings.slices,
        spacing=settings.spacing,
        edition=edition,
        baseline_versions=baselines,
        advice=advice,
    )


def _ceilings(standings: Standings, top: BoardRow) -> list[float]:
    """The ceiling of every asker that was scored on the leader's rows, or none if one of them is no longer known."""
    askers = [it for it in standings.positions.values() if it.submissions]
    if top.on_earlier_rows:
        return [] if askers[1:] or top.ceiling is None else [top.ceiling]
    since = standings.period.settings.rows_since
    leads = [it.lead.ceiling for it in askers if it.lead and it.lead.scored_at > since]
    kept = [it.kept_ceiling[1] for it in askers if it.kept_ceiling and it.kept_ceiling[0] == since]
    return [it for it in leads + kept if it is not None]
