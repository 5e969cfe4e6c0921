"""Choose among scores of known sensitivity by exact coin flips (Lemma M1)."""

from collections.abc import Iterable
from typing import TYPE_CHECKING

from peekless._privacy.mechanisms.scores import begin_choice, bridges, exact_scores, noise_scale

if TYPE_CHECKING:
    from peekless._privacy.ledger import PrivacyLedger


def exponential_mechanism(
    scores: Iterable[float],
    epsilon: float,
    sensitivity: float,
    *,
    monotone: bool = False,
    ledger: "PrivacyLedger | None" = None,
    seed: int | None = None,
) -> int:
    """Choose a score with chance proportional to exp(epsilon·score / (2·sensitivity)). `epsilon`-DP.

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
        >>> from peekless import exponential_mechanism
        >>> exponential_mechanism([120, 480, 310], epsilon=1.0, sensitivity=1)
        1
    """
    values, scale = exact_scores(scores), noise_scale(epsilon, sensitivity, monotone)
    source = begin_choice("exponential_mechanism", epsilon, ledger, seed)
    best = max(values)
    while True:
        index = source.uniform(len(values))
        if bridges(source, values[index], best, scale):
            return index


def permute_and_flip(
    scores: Iterable[float],
    epsilon: float,
    sensitivity: float,
    *,
    monotone: bool = False,
    ledger: "PrivacyLedger | None" = None,
    seed: int | None = None,
) -> int:
    """Choose a high score, on average never lower than `exponential_mechanism`'s. `epsilon`-DP.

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
        >>> from peekless import permute_and_flip
        >>> permute_and_flip([120, 480, 310], epsilon=1.0, sensitivity=1)
        1
    """
    values, scale = exact_scores(scores), noise_scale(epsilon, sensitivity, monotone)
    source = begin_choice("permute_and_flip", epsilon, ledger, seed)
    best = max(values)
    untried = list(range(len(values)))
    while True:
        place = source.uniform(len(untried))
        untried[place], untried[-1] = untried[-1], untried[place]
        index = untried.pop()
        if bridges(source, values[index], best, scale):
            return index
