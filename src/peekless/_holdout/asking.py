"""The questions that `Holdout` and `Client` share. Each method's arguments are the fields of its request."""

import inspect
import os
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import wraps
from pathlib import Path
from typing import Any, Concatenate, ParamSpec, Self, TypeVar, get_args

from peekless._holdout.mechanisms.baseline import BaselineRun
from peekless._holdout.mechanisms.check import CheckAnswer
from peekless._holdout.mechanisms.compare import CompareAnswer
from peekless._holdout.mechanisms.estimate import EstimateAnswer
from peekless._holdout.mechanisms.gate import GateAnswer
from peekless._holdout.mechanisms.ladder import Answer
from peekless._holdout.record.events import Event
from peekless._holdout.record.status import Status
from peekless._holdout.requests import (
    BaselineRequest,
    BatchRequest,
    CheckRequest,
    CompareRequest,
    DevRequest,
    EstimateRequest,
    GateRequest,
    Request,
    SubmitRequest,
)
from peekless._holdout.requests.base import all_parameters
from peekless._holdout.service.dev import DevResult

# What `Asking._ask` gives for each request, by its `NAME`.
ANSWERS: dict[str, Any] = {
    "submit": Answer,
    "estimate": EstimateAnswer,
    "check": CheckAnswer,
    "compare": CompareAnswer,
    "gate": GateAnswer,
    "baseline": BaselineRun,
    "dev": DevResult,
}

_Fields = ParamSpec("_Fields")
_Request = TypeVar("_Request", bound=Request)
_Answer = TypeVar("_Answer")


def _takes(
    kind: Callable[_Fields, _Request],
) -> Callable[[Callable[[Any, _Request], _Answer]], Callable[Concatenate[Any, _Fields], _Answer]]:
    """Make a method of a request into a method of its fields: for callers, for type checkers and for `help`."""

    def decorate(method: Callable[[Any, _Request], _Answer]) -> Callable[Concatenate[Any, _Fields], _Answer]:
        @wraps(method)
        def asked(self: Any, /, *arguments: _Fields.args, **options: _Fields.kwargs) -> _Answer:
            return method(self, kind(*arguments, **options))

        _describe(asked, kind)
        return asked

    return decorate


def _describe(method: Any, kind: Any) -> None:
    own = inspect.signature(method)
    fields = inspect.signature(kind).parameters.values()
    plain = [field.replace(annotation=get_args(field.annotation)[0]) for field in fields]
    method.__signature__ = own.replace(parameters=[own.parameters["self"], *plain])
    method.__annotations__ = {it.name: it.annotation for it in plain} | {"return": own.return_annotation}
    listed = "".join(f"    {it.name}: {it.explained()}\n" for it in all_parameters(kind))
    summary, _, sections = inspect.cleandoc(method.__doc__ or "").partition("\n\nArgs:\n")
    method.__doc__ = f"{summary}\n\nArgs:\n{listed}{sections}"


class Asking(ABC):
    """A holdout that can be asked, here or over HTTP. The `Args` of each question are filled in from its request."""

    @_takes(SubmitRequest)
    def submit(self, request: SubmitRequest) -> Answer:
        """Learn whether a model is the new leader, and the leader's interval. "No better" costs almost nothing.

        Args:

        Returns:
            The leader after this submission.

        Raises:
            InputError: The predictions or an argument were refused. Nothing was spent.
            BudgetExhausted: The holdout is retired, or every team's place is taken.
            ClosedError: The holdout was revealed.

        Examples:
            >>> holdout = Holdout.create(None, items=10_000)
            >>> holdout.submit(lambda ids: {id: 0.75 for id in ids}, name="first").improved
            True
            >>> holdout.submit([0.5] * 10_000, name="second").leader
            'first'
        """
        answer: Answer = self._ask(request)
        return answer

    @_takes(BatchRequest)
    def submit_batch(self, request: BatchRequest) -> Answer:
        """Submit many models as one question. That costs log₂(their number) more bits than one model does.

        Args:

        Returns:
            The leader after this submission.

        Raises:
            InputError: An entry or an argument was refused. Nothing was spent.
            BudgetExhausted: The holdout is retired, or every team's place is taken.
            ClosedError: The holdout was revealed.

        Examples:
            >>> holdout = Holdout.create(None, items=10_000)
            >>> holdout.submit_batch({"a": [0.5] * 10_000, "b": [0.75] * 10_000}).leader
            'b'
        """
        answer: Answer = self._ask(request)
        return answer

    @_takes(EstimateRequest)
    def estimate(self, request: EstimateRequest) -> EstimateAnswer:
        """Get one model's score, to the grid, and its interval. Of all the questions this costs the most bits.

        Args:

        Returns:
            The score and its interval.

        Raises:
            InputError: The predictions or an argument were refused. Nothing was spent.
            BudgetExhausted: The holdout is retired, or every team's place is taken.
            ClosedError: The holdout was revealed.

        Examples:
            >>> holdout = Holdout.create(None, items=10_000, slices={"short": [True, False] * 5000})
            >>> answer = holdout.estimate([1.0, 0.5] * 5000, slice="short")
            >>> answer.score, answer.low > 0.95
            (1.0, True)
        """
        answer: EstimateAnswer = self._ask(request)
        return answer

    @_takes(CheckRequest)
    def check(self, request: CheckRequest) -> CheckAnswer:
        """Confirm a score that you measured elsewhere, which is cheap; or else have it corrected.

        Args:

        Returns:
            The verdict and an interval. It is true only if the guess was confirmed.

        Raises:
            InputError: The predictions or an argument were refused, or the metric has no interval.
            BudgetExhausted: The holdout is retired, or every team's place is taken.
            ClosedError: The holdout was revealed.

        Examples:
            >>> holdout = Holdout.create(None, items=10_000)
            >>> bool(holdout.check([0.8] * 10_000, guess=0.81, within=0.05))
            True
        """
        answer: CheckAnswer = self._ask(request)
        return answer

    @_takes(CompareRequest)
    def compare(self, request: CompareRequest) -> CompareAnswer:
        """Learn by how much one model's score differs from another's.

        The two are compared row by row, so the interval is far narrower than two estimates would give. Text in
        `against` names a stored model, unless there is none of that name and it is a file here.

        Args:

        Returns:
            This model's score less the other's, and an interval for the true difference.

        Raises:
            InputError: Predictions or an argument were refused, or the baseline is unknown or lacks added rows.
            BudgetExhausted: The holdout is retired, or every team's place is taken.
            ClosedError: The holdout was revealed.

        Examples:
            >>> holdout = Holdout.create(None, items=10_000, binary=True)
            >>> holdout.set_baseline("prod", [1] * 7000 + [0] * 3000)
            >>> holdout.compare([1] * 8000 + [0] * 2000, against="prod").low > 0
            True
        """
        answer: CompareAnswer = self._ask(with_paths(self, request))
        return answer

    @_takes(GateRequest)
    def gate(self, request: GateRequest) -> GateAnswer:
        """Pass or fail a model, by one rule or by a list of them. It costs at most about one bit.

        A rule on a slice with no scored row fails.

        Args:

        Returns:
            The verdict, with the first rule that failed. It is true only if the gate passed.

        Raises:
            InputError: The predictions or a rule were refused, or a baseline is unknown or lacks added rows.
            BudgetExhausted: The holdout is retired, or every team's place is taken.
            ClosedError: The holdout was revealed.

        Examples:
            >>> holdout = Holdout.create(None, items=10_000, slices={"long": [True, False] * 5000})
            >>> rules = [Rule(at_least=0.7), Rule(at_least=0.7, slice="long")]
            >>> verdict = holdout.gate([0.6, 1.0] * 5000, rules=rules)
            >>> verdict.passed, verdict.failed_rule
            (False, 1)
        """
        answer: GateAnswer = self._ask(request)
        return answer

    @_takes(BaselineRequest)
    def set_baseline(self, request: BaselineRequest) -> None:
        """Store a model for `gate` and `compare` to measure others against. Storing predictions releases nothing.

        That a function did not fail is an answer, and costs a fraction of a bit.

        Args:

        Raises:
            InputError: The predictions or an argument were refused, or the function failed on the scored rows.
            ClosedError: The holdout was revealed.

        Examples:
            >>> holdout = Holdout.create(None, items=10_000)
            >>> holdout.set_baseline("prod", [0.5] * 10_000)
            >>> holdout.status().baselines
            ['prod']
        """
        self._ask(request)

    @_takes(DevRequest)
    def dev(self, request: DevRequest) -> DevResult:
        """See exactly how a model does on the dev rows, row by row. It is free, and is not recorded.

        Args:

        Returns:
            The score, and each dev row's id, label, prediction and score.

        Raises:
            InputError: The predictions were refused, or there are no dev rows.

        Examples:
            >>> holdout = Holdout.create(None, items=10_000, dev=[True] * 3 + [False] * 9997)
            >>> seen = holdout.dev({0: 1.0, 1: 0.0, 2: 0.5})
            >>> seen.score, seen.errors
            (0.5, [1, 2])
        """
        answer: DevResult = self._ask(request)
        return answer

    @property
    @abstractmethod
    def dev_ids(self) -> Sequence[int | str]: ...

    @abstractmethod
    def status(self) -> Status: ...

    @abstractmethod
    def history(self) -> list[Event]: ...

    @abstractmethod
    def report(self) -> str: ...

    @abstractmethod
    def close(self) -> None: ...

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @abstractmethod
    def _ask(self, request: Request) -> Any: ...

    def _is_file(self, against: str) -> bool:
        if not os.path.lexists(against):
            return False
        status = self.status()
        return against not in (*status.baselines, status.leader, "leader")


def ask(asking: Asking, request: Request) -> Any:
    """The answer to any request, for the commands and the tools. No text in it is taken for a path."""
    return asking._ask(request)


def with_paths(asking: Asking, request: Request) -> Request:
    """The request as its asker typed it on this machine, where `against` may be the name of a file."""
    if (
        isinstance(request, CompareRequest)
        and isinstance(request.against, str)
        and asking._is_file(request.against)
    ):
        return replace(request, against=Path(request.against))
    return request
