"""Adaptive tuning that pays for improvements alone, after Cohen, Lyu, Nelson, Sarlós and Stemmer (2023).

See Lemma M6.
"""

from fractions import Fraction
from typing import Any

from peekless._errors import InputError
from peekless._privacy.execution.runs import check_callable
from peekless._privacy.guarantees import PureDp
from peekless._privacy.ledger import PrivacyLedger
from peekless._privacy.mechanisms.adaptive import AdaptiveSearch, Run, releasing
from peekless._privacy.mechanisms.declared import Declared, Winner
from peekless._privacy.mechanisms.history import Answer
from peekless._privacy.sampling.noise import RandomSource
from peekless._privacy.search import Validation
from peekless._privacy.stopping import Fixed
from peekless._privacy.tuning.candidates import Listed
from peekless._privacy.tuning.journal import Journal
from peekless._privacy.tuning.release import mistake_of
from peekless._shared.checks import as_written, count, number

# −ln r lies on a grid of ε₁/_CELLS, so that r·e^−ε₁ is on the grid too.
_CELLS = 1 << 20
_LEAST_KEEP_CHANCE = 0.05


class PrivateLadder(AdaptiveSearch):
    """Releases each improvement among any number of adaptively chosen pure runs. Pure `epsilon`-DP.

    A run is released if it beats the best released score by `step`, and a secret coin keeps it. Each release
    takes twice one run's ε. What is left of `epsilon` weights the coin: see `keep_chance`.

    Args:
        privacy: The guarantee of every run.
        epsilon: The total.
        releases: It closes after releasing this many runs.
        start: The public score that the first release must beat.
        step: The least improvement that counts.
        validation: As for `tune`.
        ledger: Is charged `epsilon` now.
        name: With a ledger, lets a killed search resume, as for `PrivateRounds`.
        seed: For tests. With a seed it is not private.

    Raises:
        InputError: If the runs are not pure, or so little of `epsilon` is left that the coin would seldom keep.
        BudgetExhausted: If the ledger cannot pay.

    Examples:
        >>> from peekless import PrivateLadder, PureDp, private_score
        >>> def run(cut):
        ...     return cut, private_score([cut] * 10_000, privacy=PureDp(0.1), rows=10_000)
        >>> ladder = PrivateLadder(PureDp(0.1), epsilon=1.5, releases=3, start=0.5)
        >>> print(round(ladder.keep_chance, 2), ladder.submit(run, 0.2))
        0.9 None
    """

    def __init__(
        self,
        privacy: PureDp,
        epsilon: float,
        *,
        releases: int,
        start: float,
        step: float = 0.0,
        validation: Validation = None,
        ledger: PrivacyLedger | None = None,
        name: str | None = None,
        seed: int | None = None,
    ) -> None:
        releases = count("releases", releases, at_most=10**9)
        super().__init__(number("epsilon", epsilon, above=0), releases, "releases", seed)
        self._start = number("start", start)
        self._step = as_written(number("step", step, at_least=0))
        self._declared = Declared(privacy, validation)
        each = Fraction(self._declared.pure_epsilon("PrivateLadder", "PrivateRounds"))
        spare = Fraction(self.epsilon) - 2 * releases * each
        self._keep_chance = float(spare / (spare + each)) if spare > 0 else 0.0
        if self._keep_chance < _LEAST_KEEP_CHANCE:
            raise InputError(
                f"This Ladder is hopeless: its releases take {2 * releases * float(each):g} of epsilon "
                f"{self.epsilon:g}, so it would keep next to no improvement. With epsilon "
                f"{(2 * releases + 1) * float(each):g} it keeps half. Or ask for fewer releases."
            )
        self._stopping = Fixed(1)
        settings = {"epsilon": self.epsilon, "releases": releases, "start": self._start, "step": float(step)}
        self._pay(ledger, name, [PureDp(self.epsilon)], 0.0, settings | {"seed": seed})
        # A resumed Ladder must have the same coin.
        lasting = (
            self._source
            if self._history is None or seed is not None
            else RandomSource.keyed(self._history.key())
        )
        self._rarity = each / _CELLS * lasting.discrete_exponential(_CELLS / spare)  # −ln r

    @property
    def keep_chance(self) -> float:
        """The mean of the secret chance that an improvement is kept."""
        return self._keep_chance

    def submit(self, run: Run, candidate: Any) -> Winner | None:
        """Make one run, and release it if it is an improvement that the coin keeps.

        Args:
            run: `run(candidate)` returns an output and a score.
            candidate: It may depend on the earlier answers.

        Returns:
            The released run, or None for "no better".

        Raises:
            ClosedError: If no release is left.
        """
        check_callable("run", run, "candidate")
        return self._submit(run, Listed((candidate,)))

    def _decide(self, journal: Journal) -> Answer:
        # The coin comes after the run, because a skipped run would show in the time taken.
        if not self._source.bernoulli_exp(self._rarity) or journal.best is None:
            return None
        if mistake := mistake_of(journal):  # Paid for as the last release.
            return mistake
        return releasing(journal.best) if self._improves(journal.best.outcome.score) else None

    def _uses_up(self, winner: Winner | None) -> bool:
        return winner is not None

    def _improves(self, score: float) -> bool:
        best = max(self._start, self._best_score)
        # As decimals, so that 0.3 is a whole step of 0.1 above 0.2.
        return score > best and (score == float("inf") or as_written(score) - as_written(best) >= self._step)
