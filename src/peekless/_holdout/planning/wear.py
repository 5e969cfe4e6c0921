"""How much the bits have widened a holdout's intervals. It is a rule of thumb for advice, and no claim rests on it."""

import math

# Intervals that are this many times as wide as on fresh rows are worn.
WORN = 3
# Less widening than this is not worth a renewal.
NOTICEABLE = 1.5
# Half of a default step, in sampling errors. The grid adds that much to any half-width.
_HALF_A_STEP = 0.6


def widening(bits: float, confidence: float, teams: int | None = None) -> float:
    """The width of an interval after so many bits, as a multiple of a first interval's on the same rows."""
    first = math.log(4 * (teams or 1) / (1 - confidence))
    return _sampling_errors(first + bits * math.log(2)) / _sampling_errors(first)


def _sampling_errors(surprise: float) -> float:
    """About how far a normal tail of probability exp(−surprise) lies from the mean, with the grid's share."""
    return _HALF_A_STEP + math.sqrt(max(surprise / 2, 2 * surprise - math.log(4 * math.pi * surprise)))
