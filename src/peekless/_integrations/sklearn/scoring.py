"""Compares what steers a scikit-learn search with the holdout's metric, and aims both at one positive class."""

import re
from typing import Any

import numpy as np
from sklearn import metrics
from sklearn.base import is_classifier

from peekless._errors import InputError
from peekless._holdout.holdout import Holdout, service_of
from peekless._shared.text import quoted
from peekless._tables.columns.cells import cell_text
from peekless._tables.columns.classes import class_reader

# The holdout's metrics, and scikit-learn's scorers that measure the same thing.
_SCORERS_OF = {
    "accuracy": ("accuracy", "f1_micro", "precision_micro", "recall_micro"),
    "auc": ("roc_auc",),
    "balanced_accuracy": ("balanced_accuracy", "recall_macro"),
    "brier": ("neg_brier_score",),
    "f1": ("f1",),
    "log_loss": ("neg_log_loss",),
    "macro_f1": ("f1_macro",),
    "mae": ("neg_mean_absolute_error",),
    "mse": ("neg_mean_squared_error",),
    "precision": ("precision",),
    "r2": ("r2",),
    "recall": ("recall",),
    "rmse": ("neg_root_mean_squared_error",),
    "rmsle": ("neg_root_mean_squared_log_error",),
    "top_2": ("top_k_accuracy",),
}
_HAS_A_POSITIVE_CLASS = re.compile(r"auc|brier|precision|recall|f[\d.]+")
# These take the class 1 for the positive one unless they are told, where a holdout takes its last class.
_OF_PREDICTED_CLASS = (
    metrics.f1_score, metrics.fbeta_score, metrics.jaccard_score, metrics.precision_score, metrics.recall_score,
)  # fmt: skip
_OF_SCORES = (metrics.average_precision_score, metrics.brier_score_loss)


def steering_key(search: Any) -> str:
    """The name in `cv_results_` of the score that ranks the candidates."""
    scoring, refit = search.scoring, search.refit
    if callable(refit):
        raise InputError("Here the holdout picks the model, so refit cannot be a function. Leave it out.")
    if _is_several(scoring) and refit not in scoring:
        raise InputError('The search has several scorers. Name the one that steers, as in refit="accuracy".')
    return refit if isinstance(refit, str) else "score"


def aimed_scoring(search: Any, holdout: Holdout, labels: Any) -> Any:
    """The search's `scoring`, with each scorer that names no positive class aimed at the holdout's."""
    scoring = search.scoring
    if not _has_positive_class(holdout):
        return scoring
    if not _is_several(scoring):
        return _aimed(scoring, holdout, labels)
    named = scoring if isinstance(scoring, dict) else {name: name for name in scoring}
    return {name: _aimed(scorer, holdout, labels) for name, scorer in named.items()}


def mismatch(search: Any, holdout: Holdout) -> str | None:
    """A warning, if the search is seen to steer by another measure than the holdout's main metric.

    A scorer or metric of the user's own is taken to match: a wrong guess costs width, never validity.
    """
    scoring, settings = search.scoring, service_of(holdout).settings
    if _is_several(scoring):
        scoring = scoring[search.refit] if isinstance(scoring, dict) else search.refit
    scoring = scoring or ("accuracy" if is_classifier(search) else "r2")
    metric, outcome = (
        settings.metric.partition(":")[0],
        "so there is no guess, and the interval may be wider.",
    )
    if isinstance(scoring, str):
        same = _SCORERS_OF.get(metric, ())
        if settings.metric.startswith("custom:") or scoring in same:
            return None
        mend = f' Set scoring="{same[0]}".' if same else ""
        return f"The search scores by {quoted(scoring)} and the holdout by {quoted(metric)}, {outcome}{mend}"
    named = getattr(scoring, "_kwargs", {}).get("pos_label")
    if named is None or not _has_positive_class(holdout) or _is_positive(holdout, named):
        return None
    return (
        f"The search scores the class {quoted(cell_text(named))}, and the holdout its last declared class, {outcome} "
        "Leave pos_label out."
    )


def _aimed(scoring: Any, holdout: Holdout, labels: Any) -> Any:
    is_known = isinstance(scoring, str) and scoring in metrics.get_scorer_names()
    scorer = metrics.get_scorer(scoring) if is_known else scoring
    function, options = getattr(scorer, "_score_func", None), getattr(scorer, "_kwargs", {})
    takes_scores = function in _OF_SCORES and len(np.unique(labels)) == 2
    of_one_class = takes_scores or (
        function in _OF_PREDICTED_CLASS and options.get("average", "binary") == "binary"
    )
    if not of_one_class or "pos_label" in options:
        return scoring
    positive = next((it for it in np.unique(labels).tolist() if _is_positive(holdout, it)), None)
    if positive is None:
        raise InputError(
            "No training label is the holdout's positive class, which is the last that it declares. Give y the "
            "holdout's classes."
        )
    # Unlike `pos_label`, `labels` also works among more than two classes, as the holdout's metrics do.
    aim = (
        {"pos_label": positive}
        if takes_scores
        else {"labels": [positive], "average": "macro", "pos_label": None}
    )
    return metrics.make_scorer(
        function,
        response_method=scorer._response_method,
        greater_is_better=scorer._sign > 0,
        **(options | aim),
    )


def _is_several(scoring: object) -> bool:
    return isinstance(scoring, list | tuple | set | dict)


def _has_positive_class(holdout: Holdout) -> bool:
    settings = service_of(holdout).settings
    return bool(settings.layout.classes and _HAS_A_POSITIVE_CLASS.fullmatch(settings.metric))


def _is_positive(holdout: Holdout, label: object) -> bool:
    layout = service_of(holdout).layout
    return class_reader(layout)(cell_text(label)) == (layout.classes or ())[-1]
