"""The largest of some scores of known sensitivity, under Laplace noise (Lemma M1)."""

from collections.abc import Iterable
from fractions import Fraction
from typing import TYPE_CHECKING

from peekless._privacy.mechanisms.scores import begin_choice, bridges, exact_scores, noise_scale
from peekless._privacy.sampling.noise import Exact, Laplace, LazyReal, RandomSource

if TYPE_CHECKING:
    from peekless._privacy.ledger import PrivacyLedger


def noisy_max(
    scores: Iterable[float],
    epsilon: float,
    sensitivity: float,
    *,
    monotone: bool = False,
    ledger: "PrivacyLedger | None" = None,
    seed: int | None = None,
) -> int:
    """Choose the largest score after adding Laplace noise of scale 2·sensitivity/epsilon. `epsilon`-DP.

    The winning noisy score is not released: `noisy_max_value` gives the largest value, at a cost of its own.

    Args:
        scores: The exact, secret scores. Higher is better.
        epsilon: The cost.
        sensitivity: The most that one person can move any score.
        monotone: One person moves all scores the same way, as with counts. This halves the noise.
        ledger: Is charged `epsilon`.
        seed: For tests. With a seed the choice is not private, and warns.

    Returns:
        The position of the chosen score. The time taken is secret.

    Raises:
        InputError: If a score is not a finite number, or a setting is invalid.
        BudgetExhausted: If the ledger cannot pay.

    Examples:
        >>> from peekless import noisy_max
        >>> noisy_max([120, 480, 310], epsilon=1.0, sensitivity=1)
        1
    """
    values, scale = exact_scores(scores), noise_scale(epsilon, sensitivity, monotone)
    source = begin_choice("noisy_max", epsilon, ledger, seed)
    first = values.index(max(values))  # any start gives the same law, and this one is quickest
    winner = first
    leader: LazyReal = Laplace(source, scale, values[first])
    floor = leader.bounds()[0]
    for index, value in enumerate(values):
        rival = None if index == first else _draw_unless_below(source, scale, value, floor)
        if rival is not None and rival.exceeds(leader):
            winner, leader, floor = index, rival, rival.bounds()[0]
    return winner


def noisy_max_value(
    scores: Iterable[float],
    epsilon: float,
    sensitivity: float,
    *,
    ledger: "PrivacyLedger | None" = None,
    seed: int | None = None,
) -> float:
    """Release the largest score, with Laplace noise of scale sensitivity/epsilon. `epsilon`-DP.

    Args:
        scores: The exact, secret scores. Higher is better.
        epsilon: The cost.
        sensitivity: The most that one person can move any score.
        ledger: Is charged `epsilon`.
        seed: For tests. With a seed the choice is not private, and warns.

    Returns:
        The noisy value.

    Raises:
        InputError: If a score is not a finite number, or a setting is invalid.
        BudgetExhausted: If the ledger cannot pay.

    Examples:
        >>> from peekless import noisy_max_value
        >>> round(noisy_max_value([120, 500, 310], epsilon=1.0, sensitivity=1), -2)
        500.0
    """
    values, scale = exact_scores(scores), noise_scale(epsilon, sensitivity, monotone=True)
    source = begin_choice("noisy_max_value", epsilon, ledger, seed)
    return Laplace(source, scale, max(values)).rounded()


def _draw_unless_below(
    source: RandomSource, scale: Fraction, value: Exact, floor: Fraction
) -> LazyReal | None:
    """value + Lap(scale), or None if a coin or two show that it is below `floor`."""
    if value > floor:
        return Laplace(source, scale, value)
    if source.bits(1) and bridges(source, value, floor, scale):
        return LazyReal(source, scale, floor)  # the tail beyond any point is again exponential
    return None
