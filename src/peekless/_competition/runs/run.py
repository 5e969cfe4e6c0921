"""One candidate's run as its asker sees it, and how an asker starts one and waits for it."""

import os
import time
from abc import ABC, abstractmethod
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from peekless._competition.access import Offer
from peekless._errors import AccessDenied, BudgetExhausted, ClosedError, InputError, PeeklessError
from peekless._holdout.mechanisms.baseline import BaselineRun
from peekless._holdout.mechanisms.check import CheckAnswer
from peekless._holdout.mechanisms.compare import CompareAnswer
from peekless._holdout.mechanisms.estimate import EstimateAnswer
from peekless._holdout.mechanisms.gate import GateAnswer
from peekless._holdout.mechanisms.ladder import Answer
from peekless._holdout.mechanisms.rules import Rule
from peekless._holdout.requests import REQUESTS, UNNAMED, Request
from peekless._holdout.requests.rule_files import rules_of
from peekless._holdout.service.dev import DevResult
from peekless._shared.checks import count, label, number
from peekless._shared.text import quoted
from peekless._tables.formats.files import Upload

REFUSALS = (AccessDenied, BudgetExhausted, ClosedError, InputError)
MOST_BYTES = 10_000_000


@dataclass(frozen=True)
class Run:
    """One candidate's way through the host's harness.

    Attributes:
        number: What to ask for it by.
        question: "submit", "estimate", "check", "compare", "gate", "baseline" or "dev".
        state: "queued" or "running"; and in the end "answered", or "refused" with nothing spent.
        answer: The counted answer to that question. None for "dev".
        dev: The results on the dev rows, once the run is over. None if there are none, or the rules hide them.
        error: If it was refused, the name of a peekless exception.
        message: If it was refused, why.
    """

    number: int
    question: str
    state: Literal["queued", "running", "answered", "refused"]
    answer: Answer | EstimateAnswer | CheckAnswer | CompareAnswer | GateAnswer | BaselineRun | None = None
    dev: DevResult | None = None
    error: str | None = None
    message: str | None = None

    @property
    def is_over(self) -> bool:
        """Whether it has been answered or refused."""
        return self.state in ("answered", "refused")


class Running(ABC):
    """The host's harness, here or over HTTP."""

    def run(
        self,
        candidate: str | os.PathLike[str] | bytes | Upload,
        *,
        question: str = "submit",
        wait: float | None = None,
        key: str | None = None,
        **options: Any,
    ) -> Run:
        """Have the host's harness evaluate a file of yours, such as a prompt, and get the counted answer.

        The run is queued in the vault, and goes on whether or not you wait for it.

        Args:
            candidate: The path of the file, or its content as bytes.
            question: "submit", "estimate", "check", "compare" or "gate"; "dev" for a free try on the dev rows alone;
                or, for the host, "baseline".
            wait: Return after this many seconds even if the run is not over. By default, wait until it is.
            key: A request key. A retry with the same key gets the same run, and is not charged again.
            **options: Arguments of the question's own method, such as `name`, `screen`, `against` or `rules`.

        Returns:
            The run, with its `answer` and its `dev` results if it is over.

        Raises:
            InputError: An argument was refused, or the harness failed on the dev rows. Nothing was spent.
            AccessDenied: The token is missing or unknown, or its role may not ask this.
            BudgetExhausted: A quota is used up, or the holdout is retired.
            ClosedError: The competition is not open, or the holdout was revealed.
            ServerUnreachable: No answer came. The message gives a key with which it is safe to ask again.

        Examples:
            >>> from peekless import Client
            >>> client = Client("http://127.0.0.1:8000", token="peekless_0123")
            >>> client.run(b"Think step by step.", name="careful").answer.improved  # doctest: +SKIP
            True
        """
        if isinstance(options.get("rules"), str | os.PathLike):
            options["rules"] = rules_of(Rule(), options["rules"])
        request, seconds = kind_named(question).of(_read(candidate), options), _seconds(wait)
        check_candidate(request)
        return self._awaited(self._start(request, None if key is None else label("key", key)), seconds)

    def wait_for_run(self, number: int, *, wait: float | None = None) -> Run:
        """Get a run that you started earlier. This is free.

        Args:
            number: The run's number.
            wait: Return after this many seconds even if the run is not over. By default, wait until it is.

        Returns:
            The run, with its `answer` and its `dev` results if it is over.

        Raises:
            InputError: You have no such run. If the run was refused, that refusal is raised, as by `run`.
            ServerUnreachable: No answer came. It is safe to ask again.

        Examples:
            >>> from peekless import Client
            >>> client = Client("http://127.0.0.1:8000", token="peekless_0123")
            >>> started = client.run(b"Think step by step.", wait=0)  # doctest: +SKIP
            >>> client.wait_for_run(started.number).state  # doctest: +SKIP
            'answered'
        """
        return self._awaited(self._look(count("A run's number", number)), _seconds(wait))

    @abstractmethod
    def _start(self, request: Request, key: str | None) -> Run: ...

    @abstractmethod
    def _look(self, number: int) -> Run: ...

    @abstractmethod
    def _offer(self) -> Offer: ...

    def _awaited(self, run: Run, seconds: float) -> Run:
        started = time.monotonic()
        while not run.is_over and (waited := time.monotonic() - started) < seconds:
            time.sleep(min(0.1 + waited / 20, 5, seconds - waited))
            run = self._look(run.number)
        if run.state == "refused":
            raise {kind.__name__: kind for kind in REFUSALS}.get(str(run.error), PeeklessError)(
                str(run.message)
            )
        return run


def kind_named(question: object) -> type[Request]:
    if not isinstance(question, str) or question not in REQUESTS:
        raise InputError(f"A run's question is one of {', '.join(REQUESTS)}; got {quoted(str(question))}.")
    return REQUESTS[question]


def check_candidate(request: Request) -> Upload:
    """The one file that a request to the harness is about."""
    file, *others = request.sources
    if others:
        raise InputError("A run takes one candidate. To compare it, give the name of a baseline.")
    assert isinstance(file, Upload)
    if len(file.data) > MOST_BYTES:
        raise InputError(f"A candidate is past the limit of {MOST_BYTES:,} bytes. Send a smaller file.")
    return file


def _read(candidate: object) -> Upload:
    if isinstance(candidate, Upload):
        return candidate
    if isinstance(candidate, bytes):
        return Upload(f"{UNNAMED}.txt", candidate)
    if not isinstance(candidate, str | os.PathLike):
        raise InputError("A candidate is the path of a file, or its content as bytes.")
    return read_file(Path(candidate), MOST_BYTES)


def read_file(path: Path, most_bytes: int) -> Upload:
    """A file to send. Of one that is too long, just enough is read to show that."""
    try:
        with path.open("rb") as file:
            return Upload(path.name, file.read(most_bytes + 1))
    except (OSError, ValueError) as error:
        reason = getattr(error, "strerror", None) or "not a valid path"
        raise InputError(
            f"{quoted(str(path), 200)} cannot be opened: {reason.lower()}. Check the path."
        ) from None


def _seconds(wait: float | None) -> float:
    return float("inf") if wait is None else number("wait", wait, at_least=0)
