"""Finds the first private candidate whose median score, or another quantile, reaches a threshold (Lemma M4)."""

import math
import warnings
from collections.abc import Callable
from fractions import Fraction
from typing import Any

import numpy as np

from peekless._errors import InputError, PeeklessWarning
from peekless._privacy.execution.generators import wiped_afterwards
from peekless._privacy.execution.runs import Fault, check_callable
from peekless._privacy.guarantees import Guarantee
from peekless._privacy.ledger import PrivacyLedger
from peekless._privacy.mechanisms.declared import Declared
from peekless._privacy.mechanisms.session import Session, checked_flag, spend
from peekless._privacy.mechanisms.sparse_vector import MOST_QUERIES
from peekless._privacy.mechanisms.utility import risk_of
from peekless._privacy.mechanisms.walk_design import WalkDesign, design_walk
from peekless._privacy.sampling.noise import RandomSource
from peekless._privacy.search import Validation
from peekless._privacy.tuning.release import MISTAKES, no_run_could_win
from peekless._shared.checks import count, number


class PercentileTest(Session):
    """Finds the first of any number of adaptively chosen candidates that is good enough. Pure `epsilon`-DP.

    A candidate is above if its `quantile` of scores reaches `threshold`: that is, if p, the chance that one
    run does, is at least 1 − `quantile`. The test closes at the first that is. Read `margin` and
    `expected_runs()` first. The number of runs and the time taken are secret.

    Args:
        threshold: The public score to reach.
        privacy: One run's guarantee.
        epsilon: The total.
        quantile: By default the median.
        validation: As for `tune`.
        queries: How many candidates `margin` is stated for. More cost no more privacy.
        confidence: The chance with which `margin` holds.
        one_sided: Put the whole margin below the target, so that a candidate at the target is reported.
        max_expected_runs: The margin is the narrowest at which no candidate's mean runs exceed this.
        ledger: Is charged `epsilon` now.
        seed: For tests. With a seed it is not private.

    Raises:
        InputError: If the test would often misjudge even a candidate that always or never passes.
        BudgetExhausted: If the ledger cannot pay.

    Examples:
        >>> from peekless import PercentileTest, PureDp, private_score
        >>> test = PercentileTest(threshold=0.8, privacy=PureDp(0.01), epsilon=1.0)
        >>> [round(end, 2) for end in test.margin]
        [0.36, 0.57]
        >>> round(test.expected_runs(p=0.3))
        44
        >>> def run():
        ...     return None, private_score([0.9] * 10_000, privacy=PureDp(0.01), rows=10_000)
        >>> test.above(run)
        True
    """

    def __init__(
        self,
        threshold: float,
        privacy: Guarantee,
        epsilon: float,
        *,
        quantile: float = 0.5,
        validation: Validation = None,
        queries: int = 100,
        confidence: float = 0.95,
        one_sided: bool = False,
        max_expected_runs: int = 10_000,
        ledger: PrivacyLedger | None = None,
        seed: int | None = None,
    ) -> None:
        super().__init__(number("epsilon", epsilon, above=0), 1, "one verdict of above", seed)
        self._threshold = number("threshold", threshold)
        self._declared = Declared(privacy, validation)
        design = checked_design(
            self._declared,
            Fraction(self.epsilon),
            quantile,
            queries,
            confidence,
            one_sided,
            max_expected_runs,
        )
        if design is None:
            raise InputError(
                f"This test is hopeless: with epsilon {self.epsilon:g} and at most {max_expected_runs:,} "
                "runs a query, it would often misjudge even a candidate that always or never passes. Allow "
                "more epsilon or runs, or add noise to each run. To pick the best of a list, use tune."
            )
        self._design = design
        if design.low == 0 or design.high == 1:
            warnings.warn(
                f"This test is private but nearly blind: over {queries:,} queries it promises nothing for "
                f"p from {design.low:.3g} to {design.high:.3g}. Allow more epsilon, or add noise to each run.",
                PeeklessWarning,
                stacklevel=2,
            )
        self._bar = design.walk.draw_bar(self._source)
        spend(ledger, "PercentileTest", self.epsilon, self.private)

    @property
    def margin(self) -> tuple[float, float]:
        """(low, high). With chance `confidence`, no p under low is reported and no p over high is missed."""
        return self._design.low, self._design.high

    def expected_runs(self, p: float | None = None) -> float:
        """How long one query takes. It reads no data.

        Args:
            p: The chance that a run reaches the threshold. By default, the chance that takes longest.

        Returns:
            The mean number of runs.
        """
        if p is None:
            return self._design.walk.most_expected_runs()
        return float(self._design.walk.expected_runs(np.array([number("p", p, at_least=0, at_most=1)]))[0])

    def above(self, run: Callable[[], tuple[Any, Any]]) -> bool:
        """Judge one candidate, with as many runs as that takes.

        Args:
            run: `run()` returns an output and a score. Its calls must be independent of one another. To
                fail, it must raise or score NaN.

        Returns:
            The noisy verdict.

        Raises:
            ClosedError: If a candidate was above already.
        """
        check_callable("run", run)
        with self._turn():
            verdict = judge(self._design, self._bar, self._declared, self._source, run, self._threshold)
            self._left -= verdict
        return verdict

    def _terms(self) -> str:
        return f"{super()._terms()}, {accuracy_in_words(self.margin, self.expected_runs())} a query"


def checked_design(
    declared: Declared,
    epsilon: Fraction,
    quantile: float,
    queries: int,
    confidence: float,
    one_sided: bool,
    max_expected_runs: int,
) -> WalkDesign | None:
    return design_walk(
        declared.parts,
        epsilon,
        1 - number("quantile", quantile, at_least=1e-9, at_most=1 - 1e-9),
        count("queries", queries, at_most=MOST_QUERIES),
        risk_of(confidence),
        checked_flag("one_sided", one_sided),
        count("max_expected_runs", max_expected_runs, at_most=10**12),
    )


def judge(
    design: WalkDesign,
    bar: Fraction,
    declared: Declared,
    source: RandomSource,
    run: Callable[[], object],
    threshold: float,
) -> bool:
    """One whole walk. It is refused, after its end, only if every run showed a mistake in the program."""
    faults: set[Fault | None] = set()

    def passes() -> bool:
        outcome = declared.attempt(lambda _: run(), None, source)
        faults.add(outcome.fault)
        return outcome.reaches(threshold)

    with wiped_afterwards(run, source.private):
        verdict = design.walk.ends_above(source, bar, passes)
    if faults <= MISTAKES.keys():
        raise no_run_could_win(next(fault for fault in MISTAKES if fault in faults))
    return verdict


def accuracy_in_words(margin: tuple[float, float], runs: float) -> str:
    return f"unsure for p from {margin[0]:.3g} to {margin[1]:.3g}, at most {math.ceil(runs):,} expected runs"
