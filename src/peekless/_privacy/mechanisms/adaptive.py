"""The ask-and-tell loop. An optimiser may drive a private search if it hears only what is released."""

import math
import pickle
from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any

from peekless._errors import InputError
from peekless._privacy.execution.runs import Fault, check_callable
from peekless._privacy.ledger.descriptions import to_json
from peekless._privacy.mechanisms.declared import Declared, Winner
from peekless._privacy.mechanisms.history import Answer, History
from peekless._privacy.mechanisms.session import Session, spend
from peekless._privacy.search import Release
from peekless._privacy.stopping import Law
from peekless._privacy.tuning.candidates import Candidates, Listed
from peekless._privacy.tuning.journal import Entry, Journal
from peekless._privacy.tuning.release import as_begun, digest_of, no_run_could_win
from peekless._privacy.tuning.stored import check_ledger, pickled, unpickled
from peekless._shared.checks import count

Run = Callable[[Any], tuple[Any, Any]]
# A candidate, and whatever its optimiser needs to remember having proposed it.
Proposal = tuple[Any, Any]

_USUAL_SUBMISSIONS = 100


def releasing(best: Entry) -> Answer:
    return best.pick, best.outcome.output, best.outcome.score, best.outcome.withheld


class AdaptiveSearch(Session, ABC):
    _declared: Declared
    _stopping: Law  # of the runs of one submission
    _best: Winner | None = None
    _best_score = -math.inf  # which may be withheld
    _history: History | None = None

    @property
    def best(self) -> Winner | None:
        """The released run with the highest score, if there is one."""
        return self._best

    def search(
        self,
        run: Run,
        ask: Callable[[], Any],
        tell: Callable[[Any, float | None], object],
        *,
        submissions: int | None = None,
        batch: int = 1,
    ) -> Winner | None:
        """Let an optimiser choose candidates until this closes or `submissions` are made.

        Args:
            run: `run(candidate)` returns an output and a score.
            ask: Returns the next candidate. It must read no private data.
            tell: Is called with each candidate in order, and its score, or None if that was not released.
                When a named search resumes, it hears the stored candidates in place of the first ones asked.
            submissions: By default 100, or the rounds or releases that are left if those are more.
            batch: How many candidates make one submission. Its runs pick among them uniformly.

        Returns:
            The best released run, or None.

        Raises:
            ClosedError: If the mechanism is closed already.
            InputError: If a winner's score is withheld, so that the optimiser cannot hear it.
        """
        check_callable("ask", ask)
        check_callable("tell", tell, "candidate", "score")
        return self._drive(run, lambda: (ask(), None), lambda _: ask(), tell, submissions, batch)

    def _drive(
        self,
        run: Run,
        propose: Callable[[], Proposal],
        recall: Callable[[Any], object],
        tell: Callable[[Any, float | None], object],
        submissions: int | None,
        batch: int,
        is_done: Callable[[], bool] = lambda: False,
    ) -> Winner | None:
        """`search`, where `recall(note)` stands in for each proposal that the ledger already holds."""
        check_callable("run", run, "candidate")
        size = count("batch", batch, at_most=10**6)
        most = (
            max(_USUAL_SUBMISSIONS, self._left) if submissions is None else count("submissions", submissions)
        )
        self._check_open()
        for _ in range(most):
            stored = None if self._history is None else self._history.next_question()
            question, asked = self._next_batch(propose, recall, size, stored)
            winner = self._submit(run, Listed(asked), question)
            if winner is not None and winner.score is None and stored is None:
                raise InputError(
                    "The optimiser cannot be told a score that did not come from private_score. Return that "
                    'unchanged, or declare validation="public". Only this submission was used.'
                )
            for candidate in asked:
                if winner is not None and candidate is winner.candidate:
                    tell(candidate, winner.score)
                    winner = None
                else:
                    tell(candidate, None)
            if self.closed or is_done():
                break
        return self.best

    def _next_batch(
        self,
        propose: Callable[[], Proposal],
        recall: Callable[[Any], object],
        size: int,
        question: bytes | None,
    ) -> tuple[bytes | None, tuple[Any, ...]]:
        # A call of `submit` stores text. If one stands here, the history refuses the new proposals.
        if question is not None and isinstance(proposals := unpickled(question), list):
            for _, note in proposals:
                recall(note)
        else:
            proposals = [propose() for _ in range(size)]
            if self._history is not None and (question := pickled(proposals)) is None:
                raise InputError("A search with a name stores its candidates, so they must pickle.")
        return question, tuple(candidate for candidate, _ in proposals)

    def _submit(self, run: Run, space: Candidates, question: bytes | None = None) -> Winner | None:
        with self._turn():
            if self._history is not None and question is None:
                if asked := self._history.next_question():
                    space = as_begun(space, unpickled(asked))
                question = pickle.dumps(digest_of(space), protocol=5)
            runner = self._declared.runner(run, space, self._stopping, self._source)
            if self._history is None or question is None:
                answer = self._decide(runner.complete(runner.new_journal()))
            else:
                answer = self._history.answer(question, runner, self._decide)
            winner = None
            if isinstance(answer, tuple):
                pick, output, score, *withheld = answer
                winner = Winner(space.candidate(pick), output, None if any(withheld) else score, self.private)
                if self._best is None or score > self._best_score:
                    self._best, self._best_score = winner, score
            self._left -= self._left if isinstance(answer, Fault) else self._uses_up(winner)
            if self._history is not None and not self._left:
                self._history.close()
            if isinstance(answer, Fault):
                raise no_run_could_win(answer)
        return winner

    def _pay(
        self, ledger: Any, name: Any, releases: list[Release], delta: float, settings: dict[str, Any]
    ) -> None:
        """Charge the ledger. With a `name`, that is done once, and later mechanisms take over its history."""
        kind = type(self).__name__
        if name is None:
            spend(ledger, kind, releases, self.private, delta)
            return
        check_ledger(ledger, name)
        described = {
            "mechanism": kind,
            "privacy": to_json(self._declared.privacy),
            "validation": to_json(self._declared.validation),
            **settings,
        }
        self._history = History.enrolled(
            ledger, name, described, lambda: ledger._charge(releases, name, delta, self.private)
        )

    @abstractmethod
    def _decide(self, journal: Journal) -> Answer:
        """What to release of a submission whose runs have been made."""

    @abstractmethod
    def _uses_up(self, winner: Winner | None) -> bool:
        """Does this answer count against the allowance?"""
