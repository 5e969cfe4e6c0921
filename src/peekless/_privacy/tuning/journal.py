"""The secret state of a search: its number of runs, those that have started and not ended, and the best."""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from peekless._privacy.execution.runs import Fault, Outcome

# Failed runs rank below every score, in this order. A crash is the same as no run at all.
_LEVELS = [Fault.CRASHED, Fault.NAN, Fault.MALFORMED, Fault.UNDECLARED, Fault.UNSTORABLE, None]


@dataclass(repr=False)
class Flight:
    """A run that has started and not ended. Its `seed` gives its tie-breaker and its noise."""

    position: int
    seed: bytes
    pick: Any  # stands for its candidate
    losses: int = 0


@dataclass(frozen=True, repr=False)
class Entry:
    """A finished run. `pick` stands for its candidate, and the larger `tie` wins between equals."""

    pick: Any
    outcome: Outcome
    tie: int


@dataclass(repr=False)
class Journal:
    """In memory alone. With a `threshold`, the first run to reach it wins; failing that, the first run's fault.

    `seed` gives the seeds of the runs that have not started, and those of no others. A last run on all the
    rows has the position after the search's own.
    """

    runs: int
    sample_key: bytes
    seed: bytes
    threshold: float | None
    drawn: tuple[Any, ...] = ()  # by a sampler
    started: int = 0
    best: Entry | None = None
    last: Outcome | None = None
    flights: dict[int, Flight] = field(default_factory=dict)

    @property
    def winner(self) -> Entry | None:
        """The best run so far, unless that one failed."""
        return self.best if self.best is not None and self.best.outcome.fault is None else None

    @property
    def wants_a_run(self) -> bool:
        return self.started < self.runs and (self.threshold is None or self.winner is None)

    def start(self, pick_of: Callable[[int, bytes], Any]) -> Flight:
        """Take the next position and its seed. Call `note` before the run is made."""
        seed, rest = (
            hashlib.blake2b(use, key=self.seed, digest_size=32).digest() for use in (b"run", b"rest")
        )
        flight = Flight(self.started, seed, pick_of(self.started, seed))
        self.flights[flight.position], self.started, self.seed = flight, self.started + 1, rest
        return flight

    def note(self, flight: Flight, losses: int) -> None:
        """Record the run, with the losses that it will have had if this process dies now."""

    def end(self, flight: Flight, outcome: Outcome, tie: int) -> None:
        entry = Entry(flight.pick, outcome, tie)
        if flight.position == self.runs:
            self.last = outcome
        elif self.leads(entry):
            self.best = entry
        del self.flights[flight.position]

    def leads(self, entry: Entry) -> bool:
        outcome = entry.outcome
        if self.threshold is not None and outcome.fault is None:
            competes = outcome.reaches(self.threshold)
        else:  # With a threshold, `tie` is minus the run's position.
            competes = outcome.fault != Fault.CRASHED and (self.threshold is None or entry.tie == 0)
        return competes and (self.best is None or self._rank(entry) > self._rank(self.best))

    def _rank(self, entry: Entry) -> tuple[int, float, int]:
        outcome = entry.outcome
        return _LEVELS.index(outcome.fault), outcome.score if self.threshold is None else 0.0, entry.tie
