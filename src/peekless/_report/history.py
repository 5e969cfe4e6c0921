"""A holdout's events as text."""

from collections.abc import Sequence

from peekless._holdout.mechanisms.check import Check
from peekless._holdout.mechanisms.compare import Compare
from peekless._holdout.mechanisms.estimate import Estimate
from peekless._holdout.mechanisms.gate import Gate
from peekless._holdout.mechanisms.ladder import Submit
from peekless._holdout.mechanisms.reveal import Closing
from peekless._holdout.record.events import BASELINE, CORRECTION, REVEAL, WITHDRAWAL, Event
from peekless._holdout.record.period import RENEWAL, ROWS_ADDED, ROWS_TO_DEV, SLICES_ADDED
from peekless._report.answers import Terms, interval
from peekless._report.standings import fitted_step
from peekless._report.table import table
from peekless._shared.text import counted, quoted, rounded

_ASKED = {
    Submit.TAG: "submit",
    Estimate.TAG: "estimate",
    Check.TAG: "check",
    Gate.TAG: "gate",
    Compare.TAG: "compare",
    ROWS_ADDED: "rows add",
    ROWS_TO_DEV: "rows to-dev",
    RENEWAL: "renew",
    SLICES_ADDED: "slices add",
    WITHDRAWAL: "withdraw",
    BASELINE: "baseline",
    CORRECTION: "correction",
    Closing.TAG: "close",
    REVEAL: "reveal",
}
_STEP_OF_ANOTHER_METRIC = 0.001


def describe_history(events: Sequence[Event], terms: Terms) -> str:
    if not events:
        return "Nothing has been asked yet."
    teams = any(event.team for event in events)
    rows = [
        [
            str(event.number),
            event.time[:19].replace("T", " "),
            *([event.team] if teams else []),
            *event_cells(event, terms),
        ]
        for event in events
    ]
    header = [
        "#",
        "Time (UTC)",
        *(["Team"] if teams else []),
        "Asked",
        "Name",
        "Answer",
        "True score",
        "Bits",
    ]
    return table(header, rows, right=[0, len(header) - 1])


def event_cells(event: Event, terms: Terms) -> list[str]:
    """What was asked, of what, the answer, the interval that it carried, and the bits so far."""
    question, answer, step = event.question, event.answer, step_of(event, terms)
    names = question.get("names", [question.get("name")])
    name = (names[0] or "") if len(names) == 1 else f"batch of {len(names):,}"
    is_silent = answer.get("failed") or (event.kind == Submit.TAG and not answer["improved"])
    claim = "" if is_silent else _claim(answer.get("low"), answer.get("high"), step)
    about = ", ".join(filter(None, [question.get("metric"), question.get("slice")]))
    verdict = _verdict(event, step) + (f" ({about})" if about else "")
    return [_ASKED[event.kind], name, verdict, claim, f"{answer['bits']:.1f}" if "bits" in answer else ""]


def step_of(event: Event, terms: Terms) -> float:
    """What to round an event's scores by. Another metric, or a difference, has a scale of its own."""
    is_own = event.kind != Compare.TAG and not event.question.get("metric")
    step = terms.step if is_own else _STEP_OF_ANOTHER_METRIC
    return fitted_step(event.answer.get("low"), event.answer.get("high"), step)


def _verdict(event: Event, step: float) -> str:
    question, answer = event.question, event.answer
    if answer.get("failed"):
        return "harness failed"
    if event.kind == Submit.TAG:
        if not answer["improved"]:
            return "no better" if answer.get("asked", True) else "screened out on dev rows"
        winner = f" ({answer['leader']})" if len(question["names"]) > 1 else ""
        return f"new leader, {rounded(answer['best_score'], step)}{winner}"
    if event.kind == Gate.TAG:
        return _gate_verdict(event)
    if event.kind == Check.TAG:
        return f"{'confirmed' if answer['confirmed'] else 'corrected to'} {rounded(answer['score'], step)}"
    if event.kind == Compare.TAG:
        other = "another model" if answer["against"] is None else quoted(answer["against"])
        version = f", version {answer['baseline_version']}" if answer["baseline_version"] else ""
        sign = "+" if answer["difference"] > 0 else ""
        return f"{sign}{rounded(answer['difference'], step)} against {other}{version}"
    if event.kind == ROWS_ADDED:
        where = {None: "", "reserve": ", sealed"}.get(question.get("to"), f" as {question.get('to')} rows")
        return f"{counted(question['count'], 'row')} added{where}"
    if event.kind == ROWS_TO_DEV:
        return f"{question['count']:,} opened as dev rows"
    if event.kind == RENEWAL:
        return f"a new edition, with {question['count']:,} scored"
    if event.kind == SLICES_ADDED:
        return f"{counted(question['count'], 'slice')} added"
    if event.kind == WITHDRAWAL:
        return f"withdrew entry #{question['number']}"
    return rounded(answer["score"], step) if "score" in answer else ""


def _gate_verdict(event: Event) -> str:
    """A certified gate that does not pass proves nothing, so it is not called a failure."""
    answer, rules = event.answer, len(event.question.get("rules", ()))
    if answer["passed"]:
        return (
            "passed"
            + (f" all {rules:,} rules" if rules else "")
            + (" (certified)" if answer["certified"] else "")
        )
    which = f" at rule {answer['failed_rule'] + 1} of {rules:,}" if rules else ""
    return f"{'not proved' if answer['certified'] else 'failed'}{which}"


def _claim(low: float | None, high: float | None, step: float) -> str:
    if low is not None:
        return f"at least {rounded(low, step, 'down')}" if high is None else interval(low, high, step)
    return "" if high is None else f"at most {rounded(high, step, 'up')}"
