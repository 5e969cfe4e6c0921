"""Measures predictions on one target: picks the slice's rows, and the form of prediction that its metric takes."""

from fractions import Fraction

from peekless._holdout.mechanisms.scoring import Scoring
from peekless._holdout.metrics.base import Measurement, Rows
from peekless._tables.values import Categories, Integers, Values


def measure(scoring: Scoring, rows: Rows, predictions: Values, chosen: Integers | None = None) -> Measurement:
    """`chosen` numbers the slice's rows. It never fails, even if there are none: that would tell its size."""
    predictions = as_taken(scoring, rows, predictions)
    if chosen is not None:
        rows, predictions = rows.sliced(chosen), predictions[chosen]
    if not rows.count or (rows.row_weights is not None and not rows.row_weights.any()):
        return Measurement(scoring.scale.utilities[0] if scoring.scale.limits else Fraction(0), empty=True)
    return scoring.metric.measure(rows, predictions)


def as_taken(scoring: Scoring, rows: Rows, predictions: Values) -> Values:
    """Of a number for each class: the likeliest class, or with two classes the positive one's rank."""
    if isinstance(predictions, Categories) or predictions.ndim == 1:
        return predictions
    expects = scoring.metric.expects
    if expects == "class":
        return Categories(rows.classes.texts, predictions.argmax(axis=1))
    return predictions[:, -1] if expects == "ranking" and predictions.shape[1] == 2 else predictions
