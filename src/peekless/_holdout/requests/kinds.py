"""One request for each question. A field that is added here is on every surface."""

import os
from collections.abc import Mapping, Sequence
from contextlib import nullcontext
from dataclasses import KW_ONLY, dataclass
from typing import Annotated, Any, ClassVar

from peekless._errors import InputError
from peekless._holdout.mechanisms.baseline import SetBaseline
from peekless._holdout.mechanisms.check import Check
from peekless._holdout.mechanisms.compare import Compare
from peekless._holdout.mechanisms.estimate import Estimate
from peekless._holdout.mechanisms.gate import Gate
from peekless._holdout.mechanisms.ladder import Submit
from peekless._holdout.mechanisms.rules import RULE_FIELDS, Rule
from peekless._holdout.mechanisms.scoring import Scoring, Target
from peekless._holdout.requests.base import Request
from peekless._holdout.requests.rule_files import rules_of
from peekless._shared.checks import label, number
from peekless._shared.spelling import as_keys, named

Predictions = Annotated[
    object, "The model's predictions or per-item scores, or a function of ids that gives them."
]
Name = Annotated[str | None, "What to call this entry in the record. By default, its file's name."]
Key = Annotated[str | None, "A request key. A retry with the same key gets the stored answer, free."]
Metric = Annotated[str | None, "Any metric that fits the holdout. By default, the main one."]
Slice = Annotated[str | None, "One of the holdout's slices, such as sex=Female. By default, all rows."]
Column = Annotated[str | None, "The column to score, where a table has several that could be."]
Guess = Annotated[
    float | None, "The score that you expect. A good guess saves bits, and a bad one makes no claim false."
]


@dataclass(frozen=True, repr=False, eq=False)
class SubmitRequest(Request):
    NAME: ClassVar = "submit"

    predictions: Predictions
    _: KW_ONLY
    name: Name = None
    guess: Guess = None
    key: Key = None
    screen: Annotated[
        bool,
        "Ask the scored rows only if the dev score beats your best so far, leaving out any that the scored rows "
        "belied. An entry that is screened out is free.",
    ] = False
    column: Column = None

    def question(self, scoring: Scoring) -> Submit:
        if self.screen and not scoring.settings.dev_rows:
            raise InputError(
                "Screening needs dev rows, and this holdout has none. Open some with `peekless rows to-dev`, or "
                f"submit without {named('screen')}."
            )
        return Submit([self.name], scoring.checked_guess(self.guess), self.screen)


@dataclass(frozen=True, repr=False, eq=False)
class BatchRequest(Request):
    NAME: ClassVar = "submit"
    SOURCE: ClassVar = "entries"

    entries: Annotated[Mapping[str, Any], "Each model's name and its predictions."]
    _: KW_ONLY
    guess: Annotated[float | None, "The score that you expect of the best of them."] = None
    key: Key = None
    column: Column = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if not isinstance(self.entries, Mapping) or not self.entries:
            raise InputError(
                'A batch is a dict of one or more names and their predictions, as in {"gbm": a}.'
            )
        entries = {label("A name", name): source for name, source in self.entries.items()}
        if len(entries) < len(self.entries):
            raise InputError("Two names in this batch are the same text. Give each entry a name of its own.")
        self._settle("entries", entries)

    @property
    def sources(self) -> Sequence[Any]:
        return list(self.entries.values())

    def question(self, scoring: Scoring) -> Submit:
        return Submit(list(self.entries), scoring.checked_guess(self.guess))


@dataclass(frozen=True, repr=False, eq=False)
class EstimateRequest(Request):
    NAME: ClassVar = "estimate"

    predictions: Predictions
    _: KW_ONLY
    metric: Metric = None
    slice: Slice = None
    name: Name = None
    guess: Guess = None
    key: Key = None
    column: Column = None

    def question(self, scoring: Scoring) -> Estimate:
        target = scoring.checked_target(self.metric, self.slice)
        return Estimate(name=self.name, guess=scoring.of(target).checked_guess(self.guess), **vars(target))


@dataclass(frozen=True, repr=False, eq=False)
class CheckRequest(Request):
    NAME: ClassVar = "check"

    predictions: Predictions
    _: KW_ONLY
    guess: Annotated[float, "The score to confirm."]
    within: Annotated[float, "How far from the guess the true score may be."]
    metric: Metric = None
    slice: Slice = None
    name: Name = None
    key: Key = None
    column: Column = None

    def question(self, scoring: Scoring) -> Check:
        target = scoring.checked_target(self.metric, self.slice)
        return Check.checked(scoring, target, self.guess, self.within, self.name)


@dataclass(frozen=True, repr=False, eq=False)
class CompareRequest(Request):
    """Text in `against` is always a stored model's name here. `Asking.compare` turns a file's name into a path."""

    NAME: ClassVar = "compare"

    predictions: Predictions
    _: KW_ONLY
    against: Annotated[object, "The name of a baseline or of your leader, or the other model's predictions."]
    metric: Metric = None
    slice: Slice = None
    name: Name = None
    guess: Annotated[float | None, "The difference that you expect. A good guess saves bits."] = None
    key: Key = None
    column: Column = None

    @property
    def sources(self) -> Sequence[Any]:
        return [self.predictions] if isinstance(self.against, str) else [self.predictions, self.against]

    def question(self, scoring: Scoring) -> Compare:
        target = scoring.checked_target(self.metric, self.slice)
        scale = scoring.of(target).scale
        widest = scale.width if scale.limits else 1e150
        guess = None if self.guess is None else number("guess", self.guess, at_least=-widest, at_most=widest)
        against = self.against if isinstance(self.against, str) else None
        return Compare(name=self.name, against=against, guess=guess, **vars(target))


@dataclass(frozen=True, repr=False, eq=False)
class GateRequest(Request):
    NAME: ClassVar = "gate"

    predictions: Predictions
    _: KW_ONLY
    at_least: Annotated[float | None, "Pass at this score or above."] = None
    at_most: Annotated[float | None, "Pass at this loss or below."] = None
    beats: Annotated[str | None, "Pass if better than the baseline of this name."] = None
    by: Annotated[float | None, "With {beats}, the least margin that passes."] = None
    no_worse_than: Annotated[
        str | None, "Pass unless worse than the baseline of this name by more than {within}."
    ] = None
    within: Annotated[float | None, "The loss that {no_worse_than} accepts; 0 for none."] = None
    metric: Metric = None
    slice: Slice = None
    rules: Annotated[
        Sequence[Rule] | str | os.PathLike[str] | None,
        "In place of all the above, several rules: a list, or a TOML file. All must pass.",
    ] = None
    certify: Annotated[
        bool,
        "Pass only if the rules are proved for the true scores, which takes a clear margin or many rows. "
        "Without it, they are applied to the scores on the holdout's rows.",
    ] = False
    guess: Guess = None
    name: Name = None
    key: Key = None
    column: Column = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.rules is not None:
            self._settle("rules", self._listed)

    def options(self) -> dict[str, Any]:
        listed = [{name: it for name, it in vars(rule).items() if it is not None} for rule in self._listed]
        return super().options() | ({} if self.rules is None else {"rules": listed})

    def question(self, scoring: Scoring) -> Gate:
        with nullcontext() if self.rules is None else as_keys(RULE_FIELDS):
            return Gate.checked(scoring, self._listed, self.certify, self.guess, self.name)

    @property
    def _listed(self) -> list[Rule]:
        return rules_of(Rule(**{name: getattr(self, name) for name in RULE_FIELDS}), self.rules)


@dataclass(frozen=True, repr=False, eq=False)
class BaselineRequest(Request):
    NAME: ClassVar = "baseline"

    name: Annotated[
        str, "What to call it. It replaces any baseline of this name, as that name's next version."
    ]
    predictions: Predictions
    _: KW_ONLY
    guess: Annotated[
        float | None, "Your own score for it, which helps to foretell the verdicts of gates."
    ] = None
    column: Column = None

    def question(self, scoring: Scoring) -> SetBaseline:
        return SetBaseline(name=self.name, guess=scoring.checked_guess(self.guess))


@dataclass(frozen=True, repr=False, eq=False)
class DevRequest(Request):
    """It is about open rows, so it has a target and no mechanism."""

    NAME: ClassVar = "dev"

    predictions: Annotated[
        object, "Predictions for all rows or for the dev rows alone, or a function of ids that gives them."
    ]
    _: KW_ONLY
    metric: Metric = None
    slice: Slice = None
    column: Column = None

    def target(self, scoring: Scoring) -> Target:
        return scoring.checked_target(self.metric, self.slice)


# Those about one model, by name. A batch is a `submit` of several.
REQUESTS: Mapping[str, type[Request]] = {
    kind.NAME: kind
    for kind in (
        SubmitRequest,
        EstimateRequest,
        CheckRequest,
        CompareRequest,
        GateRequest,
        BaselineRequest,
        DevRequest,
    )
}
