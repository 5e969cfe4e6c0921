"""The kind of run that an online mechanism was told to expect, and what it releases of one."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from peekless._errors import InputError
from peekless._privacy.execution.runs import CRASH, MOST_LOSSES, Outcome
from peekless._privacy.execution.task import Task, perform
from peekless._privacy.guarantees import Guarantee, PureDp, checked_guarantee
from peekless._privacy.sampling.noise import RandomSource
from peekless._privacy.search import Search, Validation
from peekless._privacy.stopping import Fixed, Law
from peekless._privacy.tuning.candidates import Candidates
from peekless._privacy.tuning.runner import Runner
from peekless._privacy.tuning.settings import Settings


@dataclass(frozen=True, eq=False)
class Winner:
    """A released run. It may be published.

    Attributes:
        candidate: What the run was given.
        output: What it returned beside its score.
        score: Its score. It is None if it came neither from `private_score` nor from public rows.
        private: False if its mechanism had a seed.
    """

    candidate: Any
    output: Any
    score: float | None
    private: bool


@dataclass(frozen=True)
class Declared:
    """Every run's guarantee. `validation` means what it does to `tune`."""

    privacy: Guarantee
    validation: Validation

    def __post_init__(self) -> None:
        # Whatever `tune` would refuse of one such run is refused here.
        Settings(
            Search(checked_guarantee("privacy", self.privacy), Fixed(1), self.validation), None, "", True
        )

    @property
    def parts(self) -> tuple[Guarantee, ...]:
        """One guarantee for each part of the data. A person is in one part, so the dearest sets the price."""
        return (self.privacy, self.validation) if isinstance(self.validation, Guarantee) else (self.privacy,)

    def pure_epsilon(self, mechanism: str, instead: str) -> float:
        epsilons = [part.epsilon for part in self.parts if isinstance(part, PureDp)]
        if len(epsilons) < len(self.parts):
            raise InputError(f"{mechanism} is private only for PureDp runs. For other runs, use {instead}.")
        return max(epsilons)

    def attempt(self, run: Callable[[Any], object], candidate: Any, source: RandomSource) -> Outcome:
        """Make one run, again if it is lost. One that fails, or is seen to make a slip, has no score."""
        key = source.octets(32) if source.private else b""
        for _ in range(MOST_LOSSES):
            own = RandomSource.keyed(key) if key else source
            if outcome := perform(Task(run, candidate, self.privacy, self.validation, own)):
                return outcome
        return CRASH

    def runner(
        self,
        run: Callable[[Any], object],
        space: Candidates,
        stopping: Law,
        source: RandomSource,
        threshold: float | None = None,
    ) -> Runner:
        """For one search that is already paid for."""
        settings = Settings(Search(self.privacy, stopping, self.validation), threshold, "", source.private)
        return Runner(run, space, settings, None if source.private else source.bits(62))
