"""Which scores of known sensitivity reach a threshold, paying for hits alone (Lyu, Su and Li 2017) (Lemma M2)."""

from fractions import Fraction
from typing import TYPE_CHECKING

from peekless._privacy.mechanisms.scores import exact
from peekless._privacy.mechanisms.session import Session, checked_flag, spend
from peekless._privacy.mechanisms.utility import noise_reach, risk_of
from peekless._privacy.sampling.noise import Laplace, RandomSource
from peekless._shared.checks import count, number

if TYPE_CHECKING:
    from peekless._privacy.ledger import PrivacyLedger

MOST_QUERIES = 10**18


class NoisyThreshold:
    """Comparisons that cost `epsilon` in all, provided that the caller stops after `hits` of them succeed."""

    def __init__(
        self,
        source: RandomSource,
        threshold: float,
        epsilon: Fraction,
        sensitivity: Fraction,
        hits: int,
        monotone: bool = False,
    ) -> None:
        # Any split is private. This one is even for one hit, and favours the queries as hits grow.
        for_threshold = epsilon / Fraction(1 + hits ** (2 / 3))
        self.threshold_scale = sensitivity / for_threshold
        self.query_scale = (1 if monotone else 2) * hits * sensitivity / (epsilon - for_threshold)
        self._source = source
        self._bar = Laplace(source, self.threshold_scale, threshold)

    def reached_by(self, value: Fraction) -> bool:
        return Laplace(self._source, self.query_scale, value).exceeds(self._bar)

    def reach(self, queries: int, risk: float) -> float:
        """How far noise can carry any of `queries` comparisons one way, except with chance `risk`."""
        weight = count("queries", queries, at_most=MOST_QUERIES) / 2
        return noise_reach(float(self.threshold_scale), float(self.query_scale), weight, risk)


class SparseVector(Session):
    """Says which of any number of adaptively chosen scores reach a threshold. `epsilon`-DP in all.

    Args:
        threshold: The public bar.
        epsilon: The total.
        sensitivity: The most that one person can move any score.
        hits: It closes after this many scores have reached the threshold.
        value_share: The share of `epsilon` that goes to releasing each hit's value.
        monotone: One person moves all scores the same way, as with counts. This lowers the noise.
        ledger: Is charged `epsilon` now.
        seed: For tests. With a seed it is not private.

    Raises:
        InputError: If a setting is invalid.
        BudgetExhausted: If the ledger cannot pay.

    Examples:
        >>> from peekless import SparseVector
        >>> alarm = SparseVector(300, epsilon=1.0, sensitivity=1)
        >>> alarm.above(120), alarm.above(480), alarm.closed
        (False, True, True)
        >>> alarm.margin(queries=2) < 30
        True
    """

    def __init__(
        self,
        threshold: float,
        epsilon: float,
        sensitivity: float,
        *,
        hits: int = 1,
        value_share: float = 0.0,
        monotone: bool = False,
        ledger: "PrivacyLedger | None" = None,
        seed: int | None = None,
    ) -> None:
        hits = count("hits", hits, at_most=10**9)
        super().__init__(number("epsilon", epsilon, above=0), hits, "hits", seed)
        reach = Fraction(number("sensitivity", sensitivity, above=0))
        number("sensitivity / epsilon", float(reach) / self.epsilon, at_least=1e-200, at_most=1e200)
        for_values = Fraction(self.epsilon) * Fraction(
            number("value_share", value_share, at_least=0, below=1)
        )
        self._value_scale = hits * reach / for_values if for_values else None
        self._values: list[float] = []
        self._threshold = NoisyThreshold(
            self._source,
            number("threshold", threshold),
            Fraction(self.epsilon) - for_values,
            reach,
            hits,
            checked_flag("monotone", monotone),
        )
        spend(ledger, "SparseVector", self.epsilon, self.private)

    def above(self, score: float) -> bool:
        """Ask whether a score reaches the threshold.

        Args:
            score: The exact, secret score.

        Returns:
            The noisy verdict.

        Raises:
            ClosedError: If the hits are used up.
        """
        value = exact("score", score)
        with self._turn():
            hit = self._threshold.reached_by(value)
            if hit:
                self._left -= 1
                if self._value_scale:
                    self._values.append(Laplace(self._source, self._value_scale, value).rounded())
        return hit

    @property
    def values(self) -> tuple[float, ...]:
        """Each hit's score with fresh noise, in order. Empty unless `value_share` is above 0."""
        return tuple(self._values)

    def margin(self, queries: int = 100, confidence: float = 0.95) -> float:
        """How near the threshold a score can be misjudged. It reads no data.

        Args:
            queries: How many scores will be asked about.
            confidence: The chance with which the margin holds for them all.

        Returns:
            A distance. Every score further than this from the threshold is judged rightly.
        """
        return self._threshold.reach(queries, risk_of(confidence) / 2)
