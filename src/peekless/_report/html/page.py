"""The report: one self-contained page, made from a holdout's public state alone."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, Literal

from markupsafe import escape

from peekless._holdout.mechanisms.account import HOST
from peekless._holdout.mechanisms.check import Check
from peekless._holdout.mechanisms.compare import Compare
from peekless._holdout.mechanisms.estimate import Estimate
from peekless._holdout.mechanisms.gate import Gate
from peekless._holdout.planning.wear import NOTICEABLE, WORN, widening
from peekless._holdout.record.events import CORRECTION, RENEWAL, ROW_CHANGES, WITHDRAWAL, Event, Record
from peekless._holdout.record.standings import Standings, final_rows
from peekless._holdout.record.status import Status
from peekless._report.history import event_cells, step_of
from peekless._report.html.chart import MOST_LINES, Line, Point, step_chart
from peekless._report.html.environment import environment
from peekless._report.html.findings import Finding, climbs, latest_by_target, of_leader, ranked_findings
from peekless._report.html.verdicts import Contest, contests, furthest_ahead, verdicts
from peekless._report.standings import fitted_step, rank_texts, telling_step, winners
from peekless._report.summary import steps, with_leaders_digits
from peekless._shared.text import rounded

# A history this long, with most new leaders in its first fifth, is drawn on a logarithmic axis.
_LONG = 100


class Report(str):
    """A holdout's report: one self-contained HTML page, as text. A notebook displays it."""

    __slots__ = ()

    def _repr_html_(self) -> str:
        # A frame keeps the page's styles from the notebook's.
        return f'<iframe sandbox srcdoc="{escape(str(self))}" style="width: 100%; height: 800px; border: 0"></iframe>'


@dataclass
class _Spending:
    """What one kind of question has cost."""

    asked: str
    answers: int = 0
    bits: float = 0.0


def report_page(name: str, status: Status, record: Record, standings: Standings) -> str:
    """The page for the holdout called `name`. Its size is bounded, however long the history."""
    events, final = record.events, standings.final
    grid, status = steps(status), with_leaders_digits(status)
    leaders = climbs(events)
    is_long = len(events) >= _LONG and leaders and leaders[len(leaders) // 2].number * 5 < len(events)
    chart = partial(
        step_chart,
        end=status.events,
        x_label="Event number" + (" (logarithmic scale)" if is_long else ""),
        x_axis="log" if is_long else "count",
        shaded_to=record.period.settings.rows_since,
    )
    totals, spending = _spent(record, status)
    gates = [event for event in events if event.kind == Gate.TAG]
    rounding: Literal["up", "down"] = "up" if status.higher_is_better else "down"
    page = environment().get_template("report.html")
    return page.render(
        name=name,
        status=status,
        period=record.period,
        settings=record.period.settings,
        host=HOST,
        grid=grid,
        last_time=events[-1].time if events else None,
        has_teams=standings.has_teams,
        ceiling=None if status.ceiling is None else rounded(status.ceiling, status.step, rounding),
        final=final,
        final_rows=final and final_rows(final),
        winners=final and winners(final),
        targets=latest_by_target(events),
        comparisons=[event for event in events if event.kind == Compare.TAG],
        estimates=[event for event in events if event.kind in (Estimate.TAG, Check.TAG)],
        proved=[event for event in gates if _is_proof(event)],
        gates=[event for event in gates if not _is_proof(event)],
        changes=[event for event in events if event.kind in (*ROW_CHANGES, WITHDRAWAL)],
        corrections=Counter(event.kind for event in events)[CORRECTION],
        climbs=leaders,
        leader_chart=chart(
            _lines(status, leaders), description="The leading score and its interval, event by event"
        ),
        wear_chart=chart(
            [Line("Bits", totals)], description="The bits, event by event", from_zero=True, short=True
        ),
        spending=spending,
        rank_texts=rank_texts,
        telling_step=telling_step,
        fitted_step=fitted_step,
        step_of=lambda event: step_of(event, status),
        cells=lambda event: event_cells(event, status),
        most_lines=MOST_LINES,
        **_first_screen(status, record, standings),
    )


def _first_screen(status: Status, record: Record, standings: Standings) -> dict[str, Any]:
    """Which model is best, whether it beats each baseline, and how worn the scored rows are."""
    events, teams = record.events, record.settings.teams
    findings = ranked_findings(record, status.board, status.higher_is_better)
    held = contests(events, status.higher_is_better)
    best: Finding | Contest | None
    if standings.final:
        top = standings.final.standings[0]
        best = Finding(
            top.team, top.name, top.number, top.score, top.low, top.high, -1, False, status.edition
        )
    elif standings.has_teams:
        best = next((of_leader(row, -1) for row in status.board if row.rank is not None), None)
    elif not findings or findings[0].name in status.baselines:
        best = furthest_ahead(held) or next(iter(findings), None)
    else:
        best = findings[0]
    has_score = {finding.name for finding in findings if finding.name is not None}
    bits = max((it.bits for it in standings.positions.values()), default=0.0) if teams else status.bits
    times = widening(bits, status.confidence, teams)
    return {
        "best": best if isinstance(best, Finding) else None,
        "ahead": best if isinstance(best, Contest) else None,
        "has_unscored": any(it.name not in has_score for it in held) and not standings.has_teams,
        "verdicts": verdicts(best, events, held, findings),
        "widening": times,
        "wear": "Worn" if times >= WORN or status.retired else "In use" if times >= NOTICEABLE else "Fresh",
    }


def _is_proof(gate: Event) -> bool:
    return bool(gate.answer["certified"] and gate.answer["passed"])


def _lines(status: Status, leaders: Sequence[Event]) -> list[Line]:
    """Each team's leaders, the best team first."""
    points = defaultdict(list)
    for event in leaders:
        answer = event.answer
        points[event.team].append(Point(event.number, answer["best_score"], answer["low"], answer["high"]))
    return [Line(row.team or HOST, points[row.team]) for row in status.board if row.rank is not None]


def _spent(record: Record, status: Status) -> tuple[list[Point], list[_Spending]]:
    """Everyone's bits after each event, and this edition's bits by the kind of question."""
    counts: dict[str, float] = defaultdict(float)
    spending: dict[str, _Spending] = {}
    totals, total = [], 0.0
    for event in record.events:
        if event.kind == RENEWAL:
            counts, spending, total = defaultdict(float), {}, 0.0
        elif "bits" in event.answer:
            # With declared teams an answer has its own team's count, and otherwise everyone's.
            payer, bits = event.team if record.settings.teams else "", event.answer["bits"]
            cost, counts[payer] = bits - counts[payer], bits
            if event.kind not in spending:
                spending[event.kind] = _Spending(event_cells(event, status)[0])
            spending[event.kind].answers += 1
            spending[event.kind].bits += cost
            total += cost
        else:
            continue
        totals.append(Point(event.number, total))
    return totals, list(spending.values())
