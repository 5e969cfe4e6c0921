"""Answers as text for people: the interval first, the bits last."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Protocol

from peekless._holdout.mechanisms.check import CheckAnswer
from peekless._holdout.mechanisms.compare import CompareAnswer
from peekless._holdout.mechanisms.estimate import EstimateAnswer
from peekless._holdout.mechanisms.gate import GateAnswer
from peekless._holdout.mechanisms.ladder import Answer
from peekless._holdout.mechanisms.question import Reply
from peekless._holdout.planning.wear import widening
from peekless._holdout.service.dev import DevResult, dev_table
from peekless._report.table import table
from peekless._shared.text import counted, printable, quoted, rounded

_FAILED = "The harness failed, and that was charged."
_REPLAYED = (
    "Replayed: this is the stored answer to an earlier request with the same key. This file was not scored."
)
_MOST_ERRORS_SHOWN = 10
_LONGEST_CELL = 40
# The other names with an underscore are a user's own, as a column of scores has.
_TWO_WORDS = ("balanced_accuracy", "log_loss", "macro_f1", "mean_score", "top_", "custom:")


class Terms(Protocol):
    """What it takes to word an answer. A holdout's settings and its status both have these."""

    @property
    def metric(self) -> str: ...
    @property
    def step(self) -> float: ...
    @property
    def confidence(self) -> float: ...


def interval(low: float | None, high: float | None, step: float) -> str:
    """'0.8310 to 0.8862', rounded outwards."""
    if low is None or high is None:
        return "none"
    return f"{rounded(low, step, 'down')} to {rounded(high, step, 'up')}"


def percent(confidence: float) -> str:
    return f"{confidence * 100:.10g}%"


def metric_name(terms: Terms) -> str:
    name = terms.metric
    return printable(name.removeprefix("custom:").replace("_", " ") if name.startswith(_TWO_WORDS) else name)


@dataclass(frozen=True)
class _Own:
    metric: str
    step: float
    confidence: float


def terms_for(
    terms: Terms, metric: str | None, slice: str | None, low: float | None, high: float | None
) -> Terms:
    """The terms of one answer. `step` does not hold for another metric, a slice, or a loss whose cells shrink."""
    is_even = getattr(terms, "spacing", None) == "even" or getattr(terms, "higher_is_better", False)
    return terms if is_even and metric is None and slice is None else _by_width(terms, metric, low, high)


def _by_width(terms: Terms, metric: str | None, low: float | None, high: float | None) -> Terms:
    """Terms whose digits suit an interval."""
    if low is None or high is None or high <= low:
        return _Own(metric or terms.metric, min(0.001, terms.step), terms.confidence)
    return _Own(metric or terms.metric, 10.0 ** math.floor(math.log10((high - low) / 10)), terms.confidence)


def truth(terms: Terms, low: float | None, high: float | None, whose: str = "") -> str:
    if low is None:
        return f"No interval: this {metric_name(terms)} has no proved bound."
    span = interval(low, high, terms.step)
    return f"True {metric_name(terms)}{whose}: {span} ({percent(terms.confidence)} confidence)"


def ceiling_line(terms: Terms, best_score: float, limit: float, whose: str = "") -> str:
    shown = rounded(limit, terms.step, "up" if limit > best_score else "down")
    return f"No submission{whose} that was scored on the leader's rows is truly better than {shown}."


def released(bits: float) -> str:
    return f"Released so far: {bits:.1f} bits"


def describe(
    answer: object, terms: Terms, asked: Mapping[str, Any], *, for_team: bool = False, ceiling: bool = False
) -> str:
    """The answer to any question, whose options were `asked`. `ceiling` adds the bound on all submissions."""
    match answer:
        case Answer():
            return describe_answer(answer, terms, for_team, ceiling)
        case EstimateAnswer():
            return describe_estimate(answer, terms)
        case CheckAnswer():
            return describe_check(answer, terms, asked["within"])
        case CompareAnswer():
            return describe_compare(answer, terms, asked["against"])
        case GateAnswer():
            return describe_gate(answer, terms)
        case DevResult():
            return describe_dev(answer, terms, asked.get("metric"), asked.get("slice"))
    raise TypeError(f"no words for {type(answer).__name__}")


def describe_answer(answer: Answer, terms: Terms, for_team: bool = False, ceiling: bool = False) -> str:
    """A team climbs a Ladder of its own, so its answer says nothing of the other teams' entries."""
    verdict = _FAILED if answer.failed else "No better."
    if not answer.asked:
        verdict = "Screened out by its dev score, at no cost: the scored rows were not asked."
    if answer.best_score is None:
        return _lines(
            answer, answer.bits, terms, f"{verdict} There is no leader yet.", _on_dev(answer.dev_score)
        )
    terms = terms_for(terms, None, None, answer.low, answer.high)
    leader = "" if answer.leader is None else f" {quoted(answer.leader)},"
    new, old = ("Your team's new", "Your team's") if for_team else ("New", "The")
    verdict = f"{new} leader:" if answer.improved else f"{verdict} {old} leader stays:"
    whose = " of your team" if for_team else ""
    return _lines(
        answer,
        answer.bits,
        terms,
        truth(terms, answer.low, answer.high, f" of {old.lower()} leader"),
        f"{verdict}{leader} {rounded(answer.best_score, terms.step)} on the holdout{_in_steps(terms)}.",
        ceiling_line(terms, answer.best_score, answer.ceiling, whose)
        if ceiling and answer.ceiling is not None
        else "",
        _on_dev(answer.dev_score),
    )


def describe_estimate(answer: EstimateAnswer, terms: Terms) -> str:
    if answer.score is None:
        return _lines(answer, answer.bits, terms, _FAILED, _on_dev(answer.dev_score))
    own = terms_for(terms, answer.metric, answer.slice, answer.low, answer.high)
    return _lines(
        answer,
        answer.bits,
        terms,
        truth(own, answer.low, answer.high, _on_slice(answer.slice)),
        f"On the holdout: {rounded(answer.score, own.step)}{_in_steps(own)}.",
        _on_dev(answer.dev_score),
    )


def describe_check(answer: CheckAnswer, terms: Terms, within: float) -> str:
    if answer.failed:
        return _lines(answer, answer.bits, terms, f"Not confirmed. {_FAILED}")
    own = terms_for(terms, answer.metric, answer.slice, answer.low, answer.high)
    score = rounded(answer.score, own.step)
    too_narrow = not answer.confirmed and answer.high - answer.low > 2 * within
    return _lines(
        answer,
        answer.bits,
        terms,
        truth(own, answer.low, answer.high, _on_slice(answer.slice)),
        f"Confirmed: the guess {score} holds."
        if answer.confirmed
        else f"Not confirmed. Corrected score: {score}.",
        f"The interval is wider than ±{within:g}, so even a right guess needs a greater --within."
        if too_narrow
        else "",
    )


def describe_compare(answer: CompareAnswer, terms: Terms, against: str) -> str:
    """`against` is what the asker called the other model."""
    dev = _on_dev(answer.dev_difference, "difference")
    if answer.difference is None:
        return _lines(answer, answer.bits, terms, _FAILED, dev)
    low, high = answer.low, answer.high
    own = _by_width(terms, answer.metric, low, high)
    version = f" (version {answer.baseline_version})" if answer.baseline_version else ""
    other, subject = f"{quoted(against, 200)}{version}", f"{metric_name(own)}{_on_slice(answer.slice)}"
    if low is None or high is None:
        claim, verdict = f"No interval: a difference in {subject} has no proved bound.", ""
    else:
        claim = f"True difference in {subject}: {interval(low, high, own.step)} ({percent(own.confidence)} confidence)"
        verdict = (
            "The interval includes 0, so either model may truly be the better."
            if low <= 0 <= high
            else f"This model's {subject} is truly {'higher' if low > 0 else 'lower'}."
        )
    difference = f"{rounded(answer.difference, own.step)}{_in_steps(own)}"
    seen = f"On the holdout, this model's score minus that of {other} is {difference}."
    return _lines(answer, answer.bits, terms, claim, seen, verdict, dev)


def describe_gate(answer: GateAnswer, terms: Terms) -> str:
    verdict = (
        f"{'PASSED' if answer.passed else 'FAILED'} ({'certified' if answer.certified else 'plain'} gate)"
    )
    if answer.failed:
        return _lines(answer, answer.bits, terms, verdict, f"{_FAILED} No rule was tested.")
    proved = f"Proved ({percent(terms.confidence)} confidence): {answer.proved}"
    return _lines(answer, answer.bits, terms, verdict, f"Compared: {answer.compared}", proved)


def describe_dev(seen: DevResult, terms: Terms, metric: str | None, slice: str | None) -> str:
    name = metric_name(terms_for(terms, metric, slice, None, None))
    lines = [
        f"Dev {name}{_on_slice(slice)}: {_plain(seen.score)} on {counted(len(seen.ids), 'row')}. This was free.",
        "Nothing is claimed of it, since a model can be fitted to the dev rows.",
    ]
    if not seen.errors:
        return "\n".join([*lines, "Every row has a perfect score."])
    header, rows = dev_table(seen)
    worst = [list(map(_cell, row)) for row in rows[: min(len(seen.errors), _MOST_ERRORS_SHOWN)]]
    short = counted(len(seen.errors), "row falls", "rows fall")
    title = f"{short} short of a perfect score. The worst:"
    if len(seen.errors) == len(seen.ids) > _MOST_ERRORS_SHOWN:  # As with any loss.
        title = "The worst rows:"
    return "\n".join([*lines, title, "", table(header, worst), ""])


def _lines(answer: Reply, bits: float, terms: Terms, *lines: str) -> str:
    if answer.replayed:
        return "\n".join([_REPLAYED, *filter(None, lines), f"Released by then: {bits:.1f} bits"])
    times = widening(bits, terms.confidence)
    wider = f"make the next interval roughly {times:.1f} times as wide as a first one"
    effect = "barely widen the next interval" if times < 1.05 else wider
    advice = [f"Advice: {' '.join(answer.advice)}"] if answer.advice else []
    return "\n".join([*filter(None, lines), f"{released(bits)}, which {effect}.", *advice])


def _in_steps(terms: Terms) -> str:
    return ", rounded" if isinstance(terms, _Own) else f", in steps of {terms.step:g}"


def _on_slice(slice: str | None) -> str:
    return "" if slice is None else f" on the slice {quoted(slice)}"


def _on_dev(score: float | None, noun: str = "score") -> str:
    return "" if score is None else f"Dev {noun} of this model: {_plain(score)} (not guarded)."


def _plain(number: float) -> str:
    """Four digits, or all the whole ones of an amount such as a price."""
    return f"{number:.0f}" if 1e3 <= abs(number) < 1e15 else f"{number:.4g}"


def _cell(value: object) -> str:
    if isinstance(value, list):
        value = " ".join(map(_cell, value[:_LONGEST_CELL]))
    text = _plain(value) if isinstance(value, float) else "" if value is None else str(value)
    return text if len(text) <= _LONGEST_CELL else f"{text[:_LONGEST_CELL]}…"
