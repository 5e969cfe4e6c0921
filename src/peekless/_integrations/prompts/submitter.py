"""Stands between a prompt optimiser and a holdout: it hands out the dev items, and runs candidates on the rest."""

import io
import logging
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, redirect_stderr, redirect_stdout
from dataclasses import dataclass, field
from typing import Any

from peekless._errors import BudgetExhausted, ClosedError, InputError
from peekless._holdout.holdout import Holdout, service_of
from peekless._holdout.mechanisms.reveal import Reveal
from peekless._integrations.searches import check_can_ask, screens, seen_already
from peekless._shared.display import Displayed
from peekless._shared.text import counted
from peekless._tables.columns.cells import cell_text
from peekless._tables.faults import examples as listed


@dataclass(frozen=True, repr=False)
class GuardedResult(Displayed):
    """The holdout's leader after a `GuardedOptimizer`'s search.

    Attributes:
        leader: What to ship: a GEPA candidate or a DSPy program. None if an entry from elsewhere leads, in which
            case the scores are that entry's.
        name: The leader's name in the holdout's record.
        best_score: The leader's score on the scored items, cut to the grid on its worse side.
        low: The least that the leader's true score can be.
        high: The most that the leader's true score can be.
        bits: The holdout's count of bits.
        stopped: Why the holdout stopped the search early, or None if it did not.
        unguarded: What the optimiser itself returned. No interval is about the candidate that it favours.
    """

    leader: Any = field(repr=False)
    name: str | None
    best_score: float | None
    low: float | None
    high: float | None
    bits: float
    stopped: str | None = None
    unguarded: Any = field(default=None, repr=False)


@dataclass(frozen=True)
class Proposal:
    """`build` makes the thing to ship, and `score` runs that thing on a list of examples."""

    build: Callable[[], Any]
    score: Callable[[Any, list[Any]], Sequence[float]]


class Submitter:
    """`candidates` are by their names in the record. `stopped` says why the holdout takes no more of them."""

    def __init__(self, holdout: Holdout, examples: object, screen: bool | None) -> None:
        self._holdout, self._given, self._screen = holdout, examples, screen
        self.candidates: dict[str, Proposal] = {}
        self.result: GuardedResult | None = None
        self.begin()

    def begin(self) -> None:
        """Refuse now what would be refused in mid-search. The holdout's rows may have changed since the last one."""
        check_can_ask(self._holdout)
        screens(self._holdout, self._screen)
        self._examples = _by_id(self._holdout, self._given)
        self.dev_ids = [str(id) for id in self._holdout.dev_ids]
        self.stopped: str | None = None

    def with_trainset(self, options: Mapping[str, Any]) -> dict[str, Any]:
        """An optimiser's options, with the dev items as its `trainset` unless it has one."""
        if options.get("trainset") is not None:
            return dict(options)
        if not self.dev_ids:
            raise InputError(
                "The search needs items to learn from, and this holdout has no dev items. Make it with dev=0.3, open "
                "some with move_to_dev, or pass other items as trainset=."
            )
        return {**options, "trainset": [self._examples[id] for id in self.dev_ids]}

    def refuse_hidden(self, what: str, given: Iterable[Any], identity: Callable[[Any], Hashable]) -> None:
        """Refuse `given` if it holds a scored or reserve item. Items with the same `identity` are the same."""
        if identities := set(map(identity, given)):
            identities -= {identity(self._examples[id]) for id in self.dev_ids}
        if identities and (
            seen := sum(identity(example) in identities for example in self._examples.values())
        ):
            raise InputError(seen_already(what, seen))

    def rehearse(self, name: str) -> dict[int, float]:
        """A candidate's score at each place among the dev items. It is free, and an error is raised as it is."""
        return dict(enumerate(self._holdout.dev(self._function(name, {})).scores)) if self.dev_ids else {}

    def submit(self, name: str, dev_scores: Mapping[int, float]) -> None:
        """Submit a candidate. If `dev_scores` has a score for each place among the dev items, they are not run."""
        known = {self.dev_ids[place]: score for place, score in dev_scores.items()}
        try:
            answer = self._holdout.submit(
                self._function(name, known), name=name, screen=screens(self._holdout, self._screen)
            )
        except (BudgetExhausted, ClosedError) as error:
            self._stop(error)
            return
        leading = self.candidates.get(answer.leader or "")
        self.result = GuardedResult(
            None if leading is None else leading.build(),
            answer.leader,
            answer.best_score,
            answer.low,
            answer.high,
            answer.bits,
        )

    def may_go_on(self) -> bool:
        try:
            check_can_ask(self._holdout)
        except (BudgetExhausted, ClosedError) as error:
            self._stop(error)
        return self.stopped is None

    def reveal(self, name: str) -> Reveal:
        """By its number where it leads, since a resumed search submits its best again under the same name."""
        self._examples = _by_id(self._holdout, self._given)
        entry = next((row.number for row in self._holdout.status().board if row.leader == name), name)
        return self._holdout.reveal({entry: self._function(name, {})})

    def _stop(self, error: Exception) -> None:
        if self.result is None:
            raise error
        self.stopped = str(error)

    def _function(self, name: str, known: Mapping[str, float]) -> Callable[[Sequence[object]], Any]:
        candidate, (main, *others) = self.candidates[name], service_of(self._holdout).layout.score_names

        def scores_of(ids: Sequence[object]) -> Any:
            texts = [str(id) for id in ids]
            if all(id in known for id in texts):
                scores: Sequence[float] = [known[id] for id in texts]
            else:
                with _silenced():
                    scores = candidate.score(candidate.build(), [self._examples[id] for id in texts])
            return {id: {main: it} for id, it in zip(ids, scores, strict=True)} if others else list(scores)

        return scores_of


def _by_id(holdout: Holdout, examples: object) -> dict[str, Any]:
    """The example of every id. All are needed, so that no refusal tells the scored items from the reserve."""
    service = service_of(holdout)
    if service.layout.expects != "score":
        raise InputError(
            "This holdout scores predictions against labels, and a prompt search scores each item itself. Make the "
            "holdout with items=, and keep the answers in the examples."
        )
    ids = service.ids
    if isinstance(examples, Sequence) and ids.are_positions and not isinstance(examples, str):
        if len(examples) != len(ids):
            raise InputError(
                f"examples has {counted(len(examples), 'item')}, and the holdout has {len(ids):,}. Give all of them."
            )
        examples = dict(enumerate(examples))
    if not isinstance(examples, Mapping):
        raise InputError(
            f"examples must be a dict from the holdout's ids to its items; got a {type(examples).__name__}."
        )
    given = {cell_text(id).strip(): example for id, example in examples.items()}
    if lacking := sorted(set(ids.texts()) - given.keys()):
        raise InputError(
            f"examples lacks {len(lacking):,} of the holdout's ids ({listed(lacking)}). Give all of its items."
        )
    return {id: given[id] for id in ids.texts()}


@contextmanager
def _silenced() -> Iterator[None]:
    """Evaluators print and log their running scores and their errors, which would show the hidden items uncharged."""
    level = logging.root.manager.disable
    logging.disable()
    try:
        with redirect_stdout(io.StringIO()), redirect_stderr(io.StringIO()):
            yield
    finally:
        logging.disable(level)
