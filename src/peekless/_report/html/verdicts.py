"""Whether a model beats a baseline on the main metric: yes or no where a claim proves it, and otherwise unknown."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

from peekless._holdout.mechanisms.compare import Compare
from peekless._holdout.mechanisms.gate import Gate
from peekless._holdout.mechanisms.ladder import Submit
from peekless._holdout.record.events import BASELINE, Event
from peekless._report.html.findings import Finding, target_of

_MOST_BASELINES = 3
# With no baseline stored, a scored model of such a name stands for one.
_PRODUCTION = ("prod", "production", "baseline")


@dataclass(frozen=True)
class Contest:
    """What the event `number` showed of the model `name` against one version of a baseline.

    `beats` is None if it could not tell. `gain` is a comparison's difference, signed so that more is better.
    """

    baseline: str
    version: int | None
    name: str | None
    number: int
    by: Literal["comparison", "certified gate", "intervals"]
    beats: bool | None
    gain: float = 0.0
    low: float | None = None
    high: float | None = None


@dataclass(frozen=True)
class Verdict:
    """The best model against one baseline. Where it has no contest of its `own`, `latest` is another model's."""

    baseline: str
    version: int
    own: Contest | None
    latest: Contest | None


def contests(events: Sequence[Event], higher_is_better: bool) -> list[Contest]:
    sign = 1 if higher_is_better else -1
    return [contest for event in events for contest in _contests_of(event, sign)]


def furthest_ahead(held: Sequence[Contest]) -> Contest | None:
    """Among the models that were last set against a baseline's version, the one that gained most on it."""
    last = [it for it in held if (it.baseline, it.version) == (held[-1].baseline, held[-1].version)]
    ahead = (it for it in last if it.beats or it.gain > 0)
    return max(ahead, key=lambda it: (bool(it.beats), it.gain, it.number), default=None)


def verdicts(
    best: Finding | Contest | None,
    events: Sequence[Event],
    held: Sequence[Contest],
    findings: Sequence[Finding],
) -> list[Verdict]:
    """One for each of the baselines that were stored last. `findings` are ranked."""
    stored = [
        it.question["name"] for it in reversed(events) if it.kind == BASELINE and not it.answer.get("failed")
    ]
    versions = Counter(stored or {it.name for it in findings if it.name in _PRODUCTION})
    own = [it for it in held if best is not None and _is_about(best, it, events)]
    result = []
    for baseline, version in list(versions.items())[:_MOST_BASELINES]:
        shown = [it for it in own if it.baseline == baseline]
        if isinstance(best, Finding) and version == 1:
            shown = [*_by_intervals(best, baseline, findings), *shown]
        clearest = max(shown, key=lambda it: (it.version or 1, it.beats is not None, it.number), default=None)
        latest = next((it for it in reversed(held) if it.baseline == baseline and it not in own), None)
        is_news = latest is not None and (clearest is None or latest.number > clearest.number)
        result.append(Verdict(baseline, version, clearest, latest if is_news else None))
    return result


def _contests_of(event: Event, sign: int) -> Iterator[Contest]:
    question, answer = event.question, event.answer
    is_comparison = event.kind == Compare.TAG and question["against"] and answer["low"] is not None
    if is_comparison and target_of(event) == (None, None):
        least, most = sorted((sign * answer["low"], sign * answer["high"]))
        yield Contest(
            question["against"],
            answer["baseline_version"],
            question["name"],
            event.number,
            "comparison",
            True if least > 0 else False if most <= 0 else None,
            sign * answer["difference"],
            answer["low"],
            answer["high"],
        )
    if event.kind == Gate.TAG and answer["certified"] and answer["passed"]:
        for rule in question.get("rules") or [question]:
            if rule["baseline"] and rule["within"] is None and not (rule.get("metric") or rule.get("slice")):
                version = rule.get("baseline_version")
                yield Contest(
                    rule["baseline"], version, question["name"], event.number, "certified gate", True
                )


def _is_about(best: Finding | Contest, contest: Contest, events: Sequence[Event]) -> bool:
    """A name is one model, unless another was submitted under it between the two events."""
    if best.name is None or best.name != contest.name:
        return best is contest
    first, last = sorted((best.number, contest.number))
    between = (it for it in events[first : last - 1] if it.kind == Submit.TAG)
    return not any(best.name in it.question["names"] for it in between)


def _by_intervals(best: Finding, baseline: str, findings: Sequence[Finding]) -> Iterator[Contest]:
    """The best model's interval on the same rows may lie clear of the baseline's own."""
    other = next((it for it in findings if it.name == baseline and it.rows == best.rows), None)
    if other is None or best.low is None or best.high is None or other.low is None or other.high is None:
        return
    if best.low > other.high or best.high < other.low:
        is_better = best in findings[: findings.index(other)]
        yield Contest(
            baseline, None, best.name, other.number, "intervals", is_better, 0, other.low, other.high
        )
