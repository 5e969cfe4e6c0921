"""Scores a model on validation rows with exact noise (Lemma S5)."""

from fractions import Fraction

from numpy.typing import ArrayLike

from peekless._errors import InputError
from peekless._privacy.accountant.coverage import SPARE
from peekless._privacy.execution.usage import current_usage
from peekless._privacy.guarantees import ApproxDp, Gaussian, PureDp
from peekless._privacy.mechanisms.values import exact_sum, unit_values
from peekless._privacy.sampling.noise import Laplace, Normal
from peekless._shared.checks import as_written, number


def private_score(values: ArrayLike, *, privacy: PureDp | ApproxDp | Gaussian, rows: float) -> float:
    """Score a model on private rows: the sum of `values`, plus fresh noise, divided by `rows`.

    A run returns it unchanged. A run that calls this several times returns one of the scores, or their mean.

    Args:
        values: One number from 0 to 1 for each person, such as `predicted == labels`. A number outside that
            range is clipped, and anything that is missing or not a number counts as 0. Neither raises or
            warns, since that would reveal the row.
        privacy: The guarantee of the score, for adding or removing one row. It sets the noise.
        rows: A public constant near the number of rows. Never pass `len(values)`, which is private.

    Returns:
        The noisy mean. It can lie outside [0, 1].

    Raises:
        InputError: If `values` is not one column, or a setting is invalid.

    Examples:
        >>> from peekless import Gaussian, private_score
        >>> round(private_score([1] * 800 + [0] * 200, privacy=Gaussian(2.0), rows=1000), 1)
        0.8
    """
    divisor = Fraction(number("rows", rows, above=0))
    mean = exact_sum(unit_values(values)) / divisor
    usage = current_usage()
    match privacy:
        case Gaussian(noise_multiplier=deviation):
            spread = max(Fraction(deviation), as_written(deviation))
            score = Normal(usage.source, SPARE * spread / divisor, mean).rounded()
            usage.scorings.append((privacy, score))
        case PureDp(epsilon=epsilon) | ApproxDp(epsilon=epsilon) if epsilon > 0:
            spread = 1 / min(Fraction(epsilon), as_written(epsilon))
            score = Laplace(usage.source, SPARE * spread / divisor, mean).rounded()
            usage.scorings.append((PureDp(epsilon), score))
        case _:
            raise InputError(
                "privacy must be Gaussian(noise_multiplier), or PureDp(epsilon) with an epsilon above 0; "
                f"got {privacy!r:.80}."
            )
    return score
