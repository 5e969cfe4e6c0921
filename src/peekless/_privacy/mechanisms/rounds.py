"""Adaptive tuning for runs of any kind: a fixed number of rounds, composed, with every winner released (Lemma M7)."""

from typing import Any

from peekless._errors import InputError
from peekless._privacy.accountant import price
from peekless._privacy.execution.runs import check_callable
from peekless._privacy.guarantees import Guarantee, checked_delta
from peekless._privacy.ledger import PrivacyLedger
from peekless._privacy.ledger.descriptions import to_json
from peekless._privacy.mechanisms.adaptive import AdaptiveSearch, Run, releasing
from peekless._privacy.mechanisms.declared import Declared, Winner
from peekless._privacy.mechanisms.history import Answer
from peekless._privacy.search import Release, Search, Validation
from peekless._privacy.stopping import Fixed, Law
from peekless._privacy.tuning.journal import Journal
from peekless._privacy.tuning.release import candidates_for, mistake_of, winner_of
from peekless._privacy.tuning.settings import why_infinite
from peekless._shared.checks import count


class PrivateRounds(AdaptiveSearch):
    """A fixed number of rounds, each chosen after seeing the earlier winners. (`.epsilon`, `delta`)-DP.

    All the rounds are charged at the start, whether or not they are used.

    Args:
        privacy: The guarantee of every run.
        rounds: How many rounds there are.
        delta: The δ at which the total is stated.
        stopping: The law of the number of runs in one round. By default a round is one run.
        validation: As for `tune`.
        ledger: Is charged the total now.
        name: With a ledger, lets a killed search resume. Make the mechanism again under the same name and
            repeat the same calls: finished rounds give their stored winners, and nothing is charged twice.
        seed: For tests. With a seed it is not private.

    Raises:
        InputError: If the rounds have no finite ε at `delta`.
        BudgetExhausted: If the ledger cannot pay.

    Examples:
        >>> from peekless import PrivateRounds, PureDp, private_score
        >>> def run(cut):
        ...     return cut, private_score([cut] * 1000, privacy=PureDp(0.5), rows=1000)
        >>> rounds = PrivateRounds(PureDp(0.5), rounds=2)
        >>> rounds.submit(run, [0.3]).candidate, rounds.epsilon
        (0.3, 1.0)
    """

    def __init__(
        self,
        privacy: Guarantee,
        *,
        rounds: int,
        delta: float = 0.0,
        stopping: Law | None = None,
        validation: Validation = None,
        ledger: PrivacyLedger | None = None,
        name: str | None = None,
        seed: int | None = None,
    ) -> None:
        rounds = count("rounds", rounds, at_most=10_000)
        self._delta = checked_delta(delta)
        self._declared = Declared(privacy, validation)
        if not isinstance(stopping, Law | None):
            raise InputError(f"stopping must be a law such as Poisson(4) or Fixed(4); got {stopping!r:.60}.")
        self._stopping = Fixed(1) if stopping is None else stopping
        releases: list[Release] = [Search(privacy, self._stopping, validation)] * rounds
        self._stopping._check_drawable()
        if reason := why_infinite(lambda delta: price(releases, delta), self._delta):
            raise InputError(reason)
        super().__init__(price(releases, self._delta).epsilon, rounds, "rounds", seed)
        settings = {"rounds": rounds, "delta": self._delta, "stopping": to_json(self._stopping), "seed": seed}
        self._pay(ledger, name, releases, self._delta, settings)

    @property
    def delta(self) -> float:
        return self._delta

    def submit(self, run: Run, candidates: Any) -> Winner | None:
        """Use one round.

        Args:
            run: As for `tune`.
            candidates: As for `tune`. They may depend on the earlier winners.

        Returns:
            The round's winner, or None if no run won.

        Raises:
            ClosedError: If no round is left.
        """
        check_callable("run", run, "candidate")
        space = candidates_for(candidates, self._stopping._mean_runs, self._source, self._history is not None)
        return self._submit(run, space)

    def _decide(self, journal: Journal) -> Answer:
        if mistake := mistake_of(journal):
            return mistake
        return None if (best := winner_of(journal, stacklevel=5)) is None else releasing(best)

    def _uses_up(self, winner: Winner | None) -> bool:
        return True

    def _terms(self) -> str:
        return f"{super()._terms()} at delta {self._delta:g}"
