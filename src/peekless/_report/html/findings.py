"""Which model is best, and the latest word on each metric and slice. Models are told apart by their names."""

from bisect import bisect
from collections.abc import Sequence
from dataclasses import dataclass

from peekless._holdout.mechanisms.check import Check
from peekless._holdout.mechanisms.estimate import Estimate
from peekless._holdout.mechanisms.ladder import Submit
from peekless._holdout.record.events import ROW_CHANGES, WITHDRAWAL, Event, Record
from peekless._holdout.record.period import changes_scored_rows
from peekless._holdout.record.standings import BoardRow


@dataclass(frozen=True)
class Finding:
    """One model's score on the main metric and all rows. `rows` counts the changes of scored rows before it."""

    team: str
    name: str | None
    number: int
    score: float
    low: float | None
    high: float | None
    rows: int
    on_earlier_rows: bool
    edition: int


def ranked_findings(record: Record, board: Sequence[BoardRow], higher_is_better: bool) -> list[Finding]:
    """Each model that has a score, on the latest rows that it was scored on. The best is first, then the latest."""
    period = record.period
    changes = [
        event.number
        for event in record.events
        if event.kind in ROW_CHANGES and changes_scored_rows(event.kind, event.question.get("to"))
    ]

    def found(event: Event, name: str | None, score: float) -> Finding:
        number, answer = event.number, event.answer
        when = bisect(changes, number), period.is_earlier(number), period.edition_of(number)
        return Finding(event.team, name, number, score, answer["low"], answer["high"], *when)

    leading = {row.number for row in board}
    past = [event for event in climbs(record.events) if event.number not in leading]
    asked = [event for event in scored(record.events) if target_of(event) == (None, None)]
    findings = [
        *(found(event, event.answer["leader"], event.answer["best_score"]) for event in past),
        *(found(event, event.question["name"], event.answer["score"]) for event in asked),
        *(
            of_leader(row, bisect(changes, row.number) if row.on_earlier_rows else len(changes))
            for row in board
        ),
    ]
    latest = {_model(it): it.rows for it in sorted(findings, key=lambda it: it.rows)}
    sign = 1 if higher_is_better else -1
    kept = (it for it in findings if it.rows == latest[_model(it)])
    return sorted(kept, key=lambda it: (-sign * it.score, -it.number))


def of_leader(row: BoardRow, rows: int = 0) -> Finding:
    return Finding(
        row.team,
        row.leader,
        row.number,
        row.best_score,
        row.low,
        row.high,
        rows,
        row.on_earlier_rows,
        row.edition,
    )


def climbs(events: Sequence[Event]) -> list[Event]:
    """The submissions that became a leader, and were not withdrawn."""
    withdrawn = {(it.question["number"], it.question["name"]) for it in events if it.kind == WITHDRAWAL}
    return [
        event
        for event in events
        if event.kind == Submit.TAG
        and event.answer["improved"]
        and (event.number, event.answer["leader"]) not in withdrawn
    ]


def scored(events: Sequence[Event]) -> list[Event]:
    """The estimates and checks that gave a score, but for those of a model that was then withdrawn."""
    withdrawn = {
        (it.question["team"], it.question["name"]): it.number
        for it in events
        if it.kind == WITHDRAWAL and it.question["name"] is not None
    }
    return [
        event
        for event in events
        if event.kind in (Estimate.TAG, Check.TAG)
        and not event.answer.get("failed")
        and event.number > withdrawn.get((event.team, event.question["name"]), 0)
    ]


def latest_by_target(events: Sequence[Event]) -> list[Event]:
    """The latest score for each metric and slice, where any was asked for beside the main one."""
    latest = {target_of(event): event for event in scored(events)}
    if set(latest) <= {(None, None)}:
        return []
    return [latest[target] for target in sorted(latest, key=lambda it: (it[0] or "", it[1] or ""))]


def target_of(event: Event) -> tuple[str | None, str | None]:
    return event.question.get("metric"), event.question.get("slice")


def _model(finding: Finding) -> tuple[str, str | int]:
    return finding.team, finding.number if finding.name is None else finding.name
