"""The stored form of questions and answers, which is their fields. docs/reference/storage.md describes it."""

from collections.abc import Mapping
from dataclasses import fields, replace
from typing import Any

import msgspec

from peekless._holdout.mechanisms.baseline import BaselineRun, SetBaseline
from peekless._holdout.mechanisms.check import Check, CheckAnswer
from peekless._holdout.mechanisms.compare import Compare, CompareAnswer
from peekless._holdout.mechanisms.estimate import Estimate, EstimateAnswer
from peekless._holdout.mechanisms.gate import Gate, GateAnswer
from peekless._holdout.mechanisms.ladder import Answer, Submit
from peekless._holdout.mechanisms.question import Question
from peekless._holdout.mechanisms.reveal import Reveal
from peekless._holdout.mechanisms.rules import Condition
from peekless._holdout.record.encoding import encode, plain
from peekless._holdout.record.events import Event

Json = dict[str, Any]

_ANSWERS: dict[type[Question], type[Any]] = {
    Submit: Answer,
    Estimate: EstimateAnswer,
    Check: CheckAnswer,
    Compare: CompareAnswer,
    Gate: GateAnswer,
    SetBaseline: BaselineRun,
}
_QUESTIONS = {kind.TAG: kind for kind in _ANSWERS}
_OF_A_RULE = [field.name for field in fields(Condition)]
# Parts of a question that the holdout fills in. A retry need not match them.
_FILLED_IN = ("dev_score", "baseline_version", "baseline_guess", "origin", "defends")
# Parts of an answer that are only words. `verify` passes over them.
SENTENCES = ("compared", "proved", "advice")


def encode_question(question: Question) -> Json:
    """A gate's one rule lies beside its own fields. Several rules are a list, under "rules"."""
    stored: Json = msgspec.json.decode(encode(question))
    if isinstance(question, Gate):
        rules = stored.pop("conditions")
        return stored | (rules[0] if len(rules) == 1 else dict.fromkeys(_OF_A_RULE) | {"rules": rules})
    return stored


def decode_question(kind: str, stored: Mapping[str, Any]) -> Question:
    if kind == Gate.TAG:
        stored = {**stored, "conditions": stored.get("rules") or [stored]}
    return msgspec.convert(stored, _QUESTIONS[kind])


def decode_answer(event: Event) -> Any:
    """The answer as it was given. An attribute that is younger than the event has its default."""
    kind, stored = _ANSWERS[_QUESTIONS[event.kind]], event.answer
    if event.kind == Gate.TAG:
        stored = {"failed_rule": None if stored["passed"] else 0, **stored}
    given = {field.name: stored[field.name] for field in fields(kind) if field.name in stored}
    return kind(**given | {"advice": tuple(stored.get("advice", ()))})


def decode_reveal(stored: Mapping[str, Any]) -> Reveal:
    return replace(msgspec.convert(stored, Reveal), advice=tuple(stored.get("advice", ())))


def is_charged(event: Event) -> bool:
    """Whether the event is a question with an answer, and not a note of the owner's."""
    return event.kind in _QUESTIONS and (
        event.kind != SetBaseline.TAG or bool(event.question.get("may_fail"))
    )


def is_same_request(question: Question, event: Event, *, by_name: bool = True) -> bool:
    """Whether the asker's own part of `question` is what `event` answered."""
    if event.kind != question.TAG:
        return False
    skipped = _FILLED_IN if by_name else (*_FILLED_IN, "name", "names")
    asked = decode_question(event.kind, event.question)
    return bool(_without(skipped, plain(question)) == _without(skipped, plain(asked)))


def _without(names: tuple[str, ...], stored: Any) -> Any:
    if isinstance(stored, dict):
        return {name: _without(names, value) for name, value in stored.items() if name not in names}
    return [_without(names, it) for it in stored] if isinstance(stored, list) else stored
