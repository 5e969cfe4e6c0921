"""Find a threshold privately, then release the first run that reaches it (Liu and Talwar 2019) (Lemma M5)."""

from collections.abc import Callable, Iterable
from fractions import Fraction
from typing import Any

import numpy as np

from peekless._errors import InputError
from peekless._privacy.execution.runs import check_callable
from peekless._privacy.guarantees import PureDp
from peekless._privacy.ledger import PrivacyLedger
from peekless._privacy.mechanisms.declared import Declared, Winner
from peekless._privacy.mechanisms.percentile import accuracy_in_words, checked_design, judge
from peekless._privacy.mechanisms.session import Session, spend
from peekless._privacy.mechanisms.utility import risk_of
from peekless._privacy.search import Validation
from peekless._privacy.stopping import Geometric
from peekless._privacy.tuning.candidates import Candidates, pick_of, read_candidates, tickets
from peekless._privacy.tuning.release import winner_of
from peekless._shared.checks import number

_MOST_PATIENCE = 10**12


class TwoStageSelection(Session):
    """Chooses a threshold privately, and releases the first run to reach it. Pure `epsilon`-DP.

    It tests `thresholds` from the highest down, for the first that a uniformly picked candidate reaches with
    chance 1 − `quantile`. `tune` with a `NegativeBinomial` costs no more and usually finds a better run.

    Args:
        thresholds: Public scores to try.
        privacy: One run's guarantee.
        epsilon: The total. Twice one run's ε releases a run, and the rest chooses its threshold.
        quantile: The share of runs that the released one should beat.
        validation: As for `tune`.
        confidence: The chance with which `margin` holds.
        max_expected_runs: A limit on the mean number of runs for each threshold.
        ledger: Is charged `epsilon` now.
        seed: For tests. With a seed it is not private.

    Raises:
        InputError: If too little of `epsilon` is left to find a threshold.
        BudgetExhausted: If the ledger cannot pay.

    Examples:
        >>> from peekless import PureDp, TwoStageSelection, private_score
        >>> selection = TwoStageSelection([0.9, 0.8, 0.7], PureDp(0.05), epsilon=1.0)
        >>> selection.expected_runs() < 1000
        True
        >>> def run(accuracy):
        ...     return None, private_score([accuracy] * 10_000, privacy=PureDp(0.05), rows=10_000)
        >>> winner = selection.select(run, [0.75, 0.85])  # or None
        >>> selection.closed
        True
    """

    def __init__(
        self,
        thresholds: Iterable[float],
        privacy: PureDp,
        epsilon: float,
        *,
        quantile: float = 0.9,
        validation: Validation = None,
        confidence: float = 0.95,
        max_expected_runs: int = 10_000,
        ledger: PrivacyLedger | None = None,
        seed: int | None = None,
    ) -> None:
        super().__init__(number("epsilon", epsilon, above=0), 1, "one selection", seed)
        self._thresholds = _falling(thresholds)
        self._declared = Declared(privacy, validation)
        each = self._declared.pure_epsilon("TwoStageSelection", "tune")
        spare = Fraction(self.epsilon) - 2 * Fraction(each)
        if spare <= 0:
            raise InputError(
                f"epsilon must be above twice one run's, which is {2 * each:g}; got {self.epsilon:g}."
            )
        design = checked_design(
            self._declared, spare, quantile, len(self._thresholds), confidence, False, max_expected_runs
        )
        if design is None or design.low * max_expected_runs < 2:
            shape = float(spare) / max(each, 1e-9)
            raise InputError(
                f"This setting is hopeless: the {float(spare):g} of epsilon left to find a threshold would "
                f"need over {max_expected_runs:,} runs a step, or be nearly blind. At the same cost or less, "
                f"use tune with stopping=NegativeBinomial(mean, shape={min(shape, 100):.3g})."
            )
        self._design = design
        mean = 1 / (design.low * risk_of(confidence))
        if mean > _MOST_PATIENCE:
            raise InputError(
                f"At this confidence the second stage could wait over {_MOST_PATIENCE:,} runs. Give a lower one."
            )
        self._patience = Geometric(mean)
        spend(ledger, "TwoStageSelection", self.epsilon, self.private)

    @property
    def margin(self) -> tuple[float, float]:
        """(low, high). With chance `confidence`, runs reach the chosen threshold with chance at least low,
        and every higher one with chance at most high."""
        return self._design.low, self._design.high

    def expected_runs(self) -> float:
        """How long the selection takes. It reads no data.

        Returns:
            The mean number of runs in both stages together, estimated for the slowest candidates.
        """
        return len(self._thresholds) * self._design.walk.most_expected_runs() + 2 / self._design.low

    def select(self, run: Callable[[Any], tuple[Any, Any]], candidates: Any) -> Winner | None:
        """Find the threshold, and release one run. It can be called once.

        Args:
            run: As for `tune`.
            candidates: As for `tune`.

        Returns:
            The released run, or None if no threshold was found or no run reached it.

        Raises:
            ClosedError: On a second call.
        """
        check_callable("run", run, "candidate")
        space, source = read_candidates(candidates, self.expected_runs(), self._source), self._source

        def mixture() -> object:
            return run(space.candidate(pick_of(space, source.uniform(tickets(space)))))

        with self._turn():
            self._left = 0
            bar = self._design.walk.draw_bar(source)
            for threshold in self._thresholds:
                if judge(self._design, bar, self._declared, source, mixture, threshold):
                    return self._first_to_reach(threshold, run, space)
        return None

    def _first_to_reach(
        self, threshold: float, run: Callable[[Any], object], space: Candidates
    ) -> Winner | None:
        runner = self._declared.runner(run, space, self._patience, self._source, threshold)
        best = winner_of(runner.complete(runner.new_journal()), stacklevel=4)
        if best is None:
            return None
        return Winner(
            space.candidate(best.pick), best.outcome.output, best.outcome.released_score, self.private
        )

    def _terms(self) -> str:
        return f"{super()._terms()}, {accuracy_in_words(self.margin, self.expected_runs())}"


def _falling(thresholds: Iterable[float]) -> list[float]:
    listed = np.iterable(thresholds) and {number("Each threshold", each) for each in thresholds}
    if not listed:
        raise InputError("thresholds must list at least one public score, such as [0.9, 0.8, 0.7].")
    return sorted(listed, reverse=True)
