"""A holdout that repeats the training score unless the two differ (Dwork and others 2015) (Lemma M3)."""

import math
from fractions import Fraction
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from peekless._errors import InputError
from peekless._privacy.mechanisms.session import Session, spend
from peekless._privacy.mechanisms.sparse_vector import NoisyThreshold
from peekless._privacy.mechanisms.utility import risk_of
from peekless._privacy.mechanisms.values import GRID, exact_sum, unit_values
from peekless._privacy.sampling.noise import Laplace
from peekless._shared.checks import count, number

if TYPE_CHECKING:
    from peekless._privacy.ledger import PrivacyLedger

_VALUE_SHARE = Fraction(1, 4)


class Thresholdout(Session):
    """Repeats a training score unless a private holdout disagrees with it. `epsilon`-DP in the holdout's rows.

    It answers any number of adaptively chosen means of values in [0, 1]. The training rows are not protected.

    Args:
        threshold: About how far the two may differ before the holdout's own mean is given.
        epsilon: The total.
        rows: The holdout's size, a public constant.
        corrections: It closes after this many answers have come from the holdout.
        ledger: Is charged `epsilon` now.
        seed: For tests. With a seed it is not private.

    Raises:
        InputError: If the noise would span a score's whole range.
        BudgetExhausted: If the ledger cannot pay.

    Examples:
        >>> from peekless import Thresholdout
        >>> guard = Thresholdout(0.05, epsilon=1.0, rows=100_000)
        >>> right = [1] * 80_000 + [0] * 20_000
        >>> guard.score(0.81, right), round(guard.score(0.95, right), 1)
        (0.81, 0.8)
        >>> round(guard.margin(queries=2), 1)
        0.3
    """

    def __init__(
        self,
        threshold: float,
        epsilon: float,
        rows: int,
        *,
        corrections: int = 10,
        ledger: "PrivacyLedger | None" = None,
        seed: int | None = None,
    ) -> None:
        self._corrections = count("corrections", corrections, at_most=10**9)
        super().__init__(number("epsilon", epsilon, above=0), self._corrections, "corrections", seed)
        self._rows = count("rows", rows, at_most=10**9)
        self._tolerance = number("threshold", threshold, at_least=0, below=1)
        total, sensitivity = Fraction(self.epsilon), Fraction(1, self._rows)
        self._value_scale = self._corrections * sensitivity / (total * _VALUE_SHARE)
        if self._value_scale >= 1:
            raise InputError(
                f"With epsilon {self.epsilon:g}, {self._rows:,} rows and {self._corrections:,} corrections, "
                "the noise would span a score's whole range. Allow more epsilon or fewer corrections."
            )
        self._threshold = NoisyThreshold(
            self._source, self._tolerance, total * (1 - _VALUE_SHARE), sensitivity, self._corrections
        )
        spend(ledger, "Thresholdout", self.epsilon, self.private)

    def score(self, training: float, holdout: ArrayLike) -> float:
        """Check a training score against the holdout.

        Args:
            training: The mean on the training rows.
            holdout: One value for each row, such as `predicted == labels`. A value outside [0, 1] is clipped,
                and one that is missing or not a number counts as 0, since an error would reveal it.

        Returns:
            `training` if the holdout agrees with it, and otherwise the holdout's mean with noise.

        Raises:
            InputError: If the number of values is more than about 1% from `rows`.
            ClosedError: If the corrections are used up.
        """
        claimed = number("training", training, at_least=0, at_most=1)
        values = unit_values(holdout)
        mean = exact_sum(values) / self._rows
        # An exact test of the size would tell a holdout from its neighbour with one row fewer.
        if abs(len(values) - self._rows) > 1 + self._rows // 100:
            raise InputError(f"holdout must have one value for each of the {self._rows:,} declared rows.")
        with self._turn():
            if not self._threshold.reached_by(abs(mean - Fraction(claimed))):
                return claimed
            self._left -= 1
            return min(1.0, max(0.0, Laplace(self._source, self._value_scale, mean).rounded()))

    def margin(self, queries: int = 100, confidence: float = 0.95) -> float:
        """How far an answer can be from its mean on the whole population. It reads no data.

        It takes exactly `rows` independent rows. This is the transfer theorem of Jung and others (2020) at
        δ = 0, with its term e^ε − 1 sharpened to tanh(ε/4).

        Args:
            queries: How many scores will be asked for.
            confidence: The chance with which the margin holds for them all.

        Returns:
            A distance that no answer exceeds.
        """
        risk = risk_of(confidence)
        slacks = np.geomspace(1e-6, 0.5, 60).tolist()
        sample = min(self._sample_error(queries, risk * slack) + slack for slack in slacks)
        return float(min(1.0, sample + math.tanh(self.epsilon / 4)))

    def _sample_error(self, queries: int, risk: float) -> float:
        """Every answer is within this of the holdout's own mean, except with chance `risk`."""
        repeated = self._tolerance + self._threshold.reach(queries, risk / 2)
        corrected = float(self._value_scale) * math.log(2 * min(queries, self._corrections) / risk)
        return max(repeated, corrected) + 1 / GRID
