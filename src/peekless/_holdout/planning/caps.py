"""Suggests a cap on a regression error, where the labels' range and not the errors rules an interval's width."""

import math

from peekless._holdout.mechanisms.scoring import Scoring
from peekless._holdout.metrics.means import Error

# A cap of so many times the score seldom binds.
_TIMES_THE_SCORE = 5
# A cap is worth suggesting if it is at most this share of the largest error that counts now.
_WORTH_IT = 1 / 3
# A row's loss deviates by about this many times the mean loss.
_DEVIATION = 3


def cap_advice(scoring: Scoring, score: float | None, bits: float) -> str | None:
    """From a released `score`. An interval allows for a few rows of the largest error, which the sample may lack."""
    metric = scoring.metric
    if not (isinstance(metric, Error) and score and scoring.has_interval):
        return None
    error = math.sqrt(score) if metric.power == 2 and not scoring.scale.squared else score
    cap, depth = float(f"{_TIMES_THE_SCORE * error:.1g}"), 2 - scoring.log_level(bits)
    unseen, rows = depth / scoring.settings.rows, scoring.settings.rows
    sampling = _DEVIATION * (error / metric.largest) ** metric.power * math.sqrt(2 * depth / rows)
    if unseen < sampling or cap > _WORTH_IT * metric.largest:
        return None
    return (
        f"The range rules this interval's width: it must allow for a few errors of {metric.largest:,.6g}. The metric "
        f"{scoring.name.partition(':')[0]}:{cap:.15g} counts no row's error as more than {cap:,.15g}, and has narrower "
        "intervals."
    )
