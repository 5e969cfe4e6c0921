"""Makes the runs that a journal calls for, and makes lost runs again (Lemmas S1, S3)."""

from collections import deque
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from peekless._errors import InputError
from peekless._privacy.execution.dispatch import NotSubmitted, Workers
from peekless._privacy.execution.generators import wiped_afterwards
from peekless._privacy.execution.runs import CRASH, MOST_LOSSES
from peekless._privacy.execution.task import Task
from peekless._privacy.guarantees import Guarantee
from peekless._privacy.mechanisms.people import SecretSample
from peekless._privacy.sampling.noise import RandomSource
from peekless._privacy.stopping import EachOnce
from peekless._privacy.tuning.candidates import Candidates, Sampled, pick_of, tickets
from peekless._privacy.tuning.journal import Flight, Journal
from peekless._privacy.tuning.settings import Settings
from peekless._shared.progress import progress

_TIE_BITS = 128
# A run that was lost this often is made with no other in flight, so that no other can be the cause.
ALONE_AFTER = 3


@dataclass(frozen=True, repr=False)
class Runner:
    run: Callable[..., object]
    space: Candidates
    settings: Settings
    seed: int | None = None
    workers: Workers = field(default_factory=Workers)
    sampled: bool = False
    last: Callable[..., object] | None = None
    # For runs that are told their noise: the guarantee of a candidate, given whether its run is the last.
    told: Callable[[Any, bool], Guarantee] | None = None

    def new_journal(self) -> Journal:
        source = RandomSource(None if self.seed is None else int(self.seed) << 64)
        runs = self.settings.search.draw_runs(source)
        drawn = self.space.values if isinstance(self.space, Sampled) else ()
        return Journal(runs, source.bits(256).to_bytes(32), source.octets(32), self.settings.threshold, drawn)

    def complete(self, journal: Journal) -> Journal:
        """Make the runs that `journal` still lacks, and return it."""
        remaining = max(0, journal.runs - journal.started) + len(journal.flights)
        with (
            wiped_afterwards((self.run, self.last), self.settings.private),
            progress("Runs (a secret count)", remaining, shown=remaining > 1) as advance,
        ):
            self._make_runs(journal, advance)
            if self.last is not None and journal.last is None and (winner := journal.winner) is not None:
                journal.started = journal.runs  # A threshold may have ended the search sooner.
                journal.start(lambda *_: winner.pick)
                self._make_runs(journal, advance)
        return journal

    def task(self, pick: Any, source: RandomSource, key: bytes, is_last: bool = False) -> Task:
        search, candidate = self.settings.search, self.space.candidate(pick)
        searched = None if self.told is None else self.told(candidate, False)
        if is_last and self.last is not None and self.settings.final is not None:
            own = self.settings.final if self.told is None else self.told(candidate, True)
            return Task(self.last, candidate, own, None, source, searched=searched, scored=False)
        privacy = searched or search.guarantees[pick if len(search.guarantees) > 1 else 0]
        sample = SecretSample(search.subsample, key) if self.sampled else None
        return Task(self.run, candidate, privacy, search.validation, source, sample, searched, key=key)

    def _make_runs(self, journal: Journal, advance: Callable[[], None]) -> None:
        waiting = deque(sorted(journal.flights.values(), key=lambda flight: flight.losses))
        ties: dict[int, int] = {}  # of the runs that the workers have
        stopped = None
        try:
            while True:
                while stopped is None and (flight := self._next_flight(journal, waiting, ties)):
                    try:
                        self._launch(journal, flight, ties)
                    except NotSubmitted as error:
                        stopped = error  # The runs in flight are heard first.
                if not self.workers:
                    break
                position, outcome = self.workers.next_to_end()
                flight, tie = journal.flights[position], ties.pop(position)
                if outcome is None:
                    flight.losses += 1
                    journal.note(flight, flight.losses)
                    waiting.appendleft(flight)
                else:
                    journal.end(flight, outcome, tie)
                    advance()
        finally:
            self.workers.cancel()
            # This process has lived to say so, which clears its unfinished runs of having killed it.
            for position in ties.keys() & journal.flights.keys():
                journal.note(journal.flights[position], journal.flights[position].losses)
        if stopped is not None:
            raise stopped

    def _next_flight(self, journal: Journal, waiting: deque[Flight], flying: dict[int, int]) -> Flight | None:
        if len(flying) >= self.workers.room:
            return None
        # A run that goes alone is the only one in flight, so a look at one is enough.
        if flying and journal.flights[next(iter(flying))].losses >= ALONE_AFTER:
            return None
        if waiting:
            return None if flying and waiting[0].losses >= ALONE_AFTER else waiting.popleft()
        return journal.start(partial(self._pick, journal)) if journal.wants_a_run else None

    def _launch(self, journal: Journal, flight: Flight, ties: dict[int, int]) -> None:
        _, tie, source = self._draws(journal, flight.position, flight.seed)
        task = None
        with suppress(InputError):  # No noise fits a sampled candidate. The data has no part in that.
            task = self.task(flight.pick, source, journal.sample_key, flight.position == journal.runs)
        if task is None or flight.losses >= MOST_LOSSES:
            journal.end(flight, CRASH, tie)
            return
        ties[flight.position] = tie
        journal.note(flight, flight.losses + self.workers.in_this_process)
        self.workers.submit(flight.position, task)

    def _pick(self, journal: Journal, position: int, seed: bytes) -> Any:
        return pick_of(self._space_of(journal), self._draws(journal, position, seed)[0])

    def _space_of(self, journal: Journal) -> Candidates:
        """A resumed search picks from the list that its sampler gave at first."""
        return Sampled(journal.drawn) if journal.drawn else self.space

    def _draws(self, journal: Journal, position: int, seed: bytes) -> tuple[int, int, RandomSource]:
        """A run's ticket for its candidate, its tie-breaker, and the source of the rest: the same each try."""
        source = (
            RandomSource.keyed(seed)
            if self.seed is None
            else RandomSource((int(self.seed) << 64) + position + 1)
        )
        in_order = isinstance(self.settings.search.stopping, EachOnce)
        ticket = position if in_order else source.uniform(tickets(self._space_of(journal)))
        return ticket, source.bits(_TIE_BITS) if self.settings.threshold is None else -position, source
