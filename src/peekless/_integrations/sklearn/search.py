"""A scikit-learn search whose leader a holdout picks and certifies."""

# ruff: noqa: E402
from peekless._shared.extras import require

require("sklearn")

import warnings
from collections.abc import Callable
from typing import Any, Self

from sklearn.base import BaseEstimator, MetaEstimatorMixin, clone, is_regressor
from sklearn.model_selection import GridSearchCV, RandomizedSearchCV
from sklearn.utils import get_tags
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from peekless._errors import InputError, PeeklessWarning
from peekless._holdout.holdout import Holdout, service_of
from peekless._holdout.mechanisms.ladder import Submit
from peekless._integrations.searches import check_can_ask, screens, usable_guess
from peekless._integrations.sklearn.finalists import best_that_work, validation_scores
from peekless._integrations.sklearn.overlap import check_unseen
from peekless._integrations.sklearn.predictions import check_classes, check_rows, predictions_for
from peekless._integrations.sklearn.scoring import aimed_scoring, mismatch, steering_key
from peekless._shared.checks import count


def _model_has(method: str) -> Callable[["GuardedSearch"], bool]:
    return lambda self: hasattr(getattr(self, "best_estimator_", self.search.estimator), method)


class GuardedSearch(MetaEstimatorMixin, BaseEstimator):  # type: ignore[misc]
    """Runs a `GridSearchCV` or `RandomizedSearchCV`, then lets a holdout pick among its best few models.

    The search is steered by its own `cv` alone. Its best `finalists` are fitted on all the training data and
    submitted as one batch, with the best validation score as the guess. Only that one call reaches the
    holdout, from the calling process, so no worker can miscount it or turn a spent budget into NaN.

    Args:
        search: The search, unfitted. A scorer of one class, such as "f1", is aimed at the holdout's positive class.
        holdout: A holdout of labels.
        X_holdout: The features of every row of the holdout, the reserve's too. A pandas index is joined to the
            holdout's ids, if it has any.
        finalists: How many of the best candidates to submit.
        screen: Ask the scored rows only if a finalist's dev score beats that of every earlier entry. By default
            this is done wherever there are dev rows, unless the search is seen to train on them.
        allow_overlap: Your word that training rows whose features or index labels equal those of hidden rows are
            other examples. Without it they are refused, if there are more of them than chance explains.

    Attributes:
        answer_: The holdout's answer. If `answer_.improved`, its interval is about `best_estimator_`.
        best_estimator_: The finalist that the holdout picked. If an earlier entry still leads, there is a warning,
            and this is the best by validation.
        best_params_: Its settings.
        best_index_: Its place in `search_.cv_results_`.
        search_: The fitted search.

    Examples:
        >>> import numpy as np
        >>> from sklearn.model_selection import GridSearchCV
        >>> from sklearn.linear_model import LogisticRegression
        >>> X = np.random.default_rng(0).random((12_000, 2))
        >>> y = (X[:, 0] > 0.3).astype(int)
        >>> holdout = Holdout.create(None, labels=y[2000:], classes=[0, 1])
        >>> search = GridSearchCV(LogisticRegression(), {"C": [0.001, 100]})
        >>> guarded = GuardedSearch(search, holdout, X[2000:]).fit(X[:2000], y[:2000])
        >>> guarded.best_params_, guarded.answer_.low > 0.98
        ({'C': 100}, True)
        >>> new = [[0.9, 0.5]]
        >>> guarded.predict(new), guarded.predict_proba(new).round(), guarded.decision_function(new) > 0
        (array([1]), array([[0., 1.]]), array([ True]))
        >>> guarded.score(new, [1])
        1.0
    """

    # For a search that was pickled without them.
    screen: bool | None = None
    allow_overlap = False

    def __init__(
        self,
        search: Any,
        holdout: Holdout,
        X_holdout: Any,
        *,
        finalists: int = 5,
        screen: bool | None = None,
        allow_overlap: bool = False,
    ) -> None:
        self.search = search
        self.holdout = holdout
        self.X_holdout = X_holdout
        self.finalists = finalists
        self.screen = screen
        self.allow_overlap = allow_overlap

    def fit(self, X: Any, y: Any, *, groups: Any = None, **fit_params: Any) -> Self:
        """Search, submit the finalists, and keep the winner.

        Args:
            X: The training features. They may include the holdout's dev rows, and none of its other rows.
            y: Their labels. Classes go by the holdout's names for them.
            groups: For the search's `cv`.
            **fit_params: For the estimator's `fit`.

        Returns:
            This search, fitted.

        Raises:
            InputError: A setting was refused, `X` holds hidden rows of the holdout, `y` has another class in
                place of a declared one, or no candidate could be fitted.
            BudgetExhausted: The holdout is retired.
            ClosedError: The holdout was revealed.
        """
        self._check_settings()
        holdout, key = self.holdout, steering_key(self.search)
        trains_on_dev = check_unseen(holdout, self.X_holdout, X, self.allow_overlap)
        search = clone(self.search).set_params(refit=False, scoring=aimed_scoring(self.search, holdout, y))
        if not is_regressor(search):
            check_classes(holdout, y)
        if differs := mismatch(self.search, holdout):
            _warn(differs)
        scores = validation_scores(
            search, key, X, y, fit_params | ({} if groups is None else {"groups": groups})
        )
        finalists = best_that_work(
            search,
            scores,
            self.finalists,
            (X, y, fit_params),
            lambda it: predictions_for(holdout, it, self.X_holdout),
        )
        settings = search.cv_results_["params"]
        names = [
            f"{type(search.estimator).__name__[:40]} #{it.index} {settings[it.index]!r:.120}"
            for it in finalists
        ]
        # scikit-learn negates a loss, so that higher is always better.
        sign = 1 if service_of(holdout).scoring.scale.higher_is_better else -1
        guess = None if differs else usable_guess(holdout, sign * float(scores[finalists[0].index]))
        screen = screens(holdout, self.screen) and bool(self.screen or not trains_on_dev)
        answer = service_of(holdout).ask(Submit(names, guess, screen), [it.predictions for it in finalists])
        winner = finalists[names.index(str(answer.leader)) if answer.improved else 0]
        self.search_, self.answer_, self.best_estimator_ = search, answer, winner.model
        self.best_index_, self.best_params_ = winner.index, settings[winner.index]
        if not answer.asked:
            _warn(
                "No finalist beat an earlier entry's dev score, so the scored rows were not asked, and nothing in "
                "answer_ bounds best_estimator_, which is the best by validation. Pass screen=False to ask anyway."
            )
        elif not answer.improved:
            _warn(
                "No finalist beat the holdout's earlier leader, so the interval in answer_ is about that leader. "
                "best_estimator_ is the best by validation, and has no interval of its own."
            )
        return self

    def predict(self, X: Any) -> Any:
        """Predict with `best_estimator_`.

        Args:
            X: The features of any rows.

        Returns:
            A class or a number for each row.
        """
        return self._model().predict(X)

    @available_if(_model_has("predict_proba"))  # type: ignore[untyped-decorator]
    def predict_proba(self, X: Any) -> Any:
        """Give the probabilities of `best_estimator_`, if it has any.

        Args:
            X: The features of any rows.

        Returns:
            For each row, the probability of each of `classes_`.
        """
        return self._model().predict_proba(X)

    @available_if(_model_has("decision_function"))  # type: ignore[untyped-decorator]
    def decision_function(self, X: Any) -> Any:
        """Give the decision function of `best_estimator_`, if it has one.

        Args:
            X: The features of any rows.

        Returns:
            Its value for each row.
        """
        return self._model().decision_function(X)

    def score(self, X: Any, y: Any, **params: Any) -> Any:
        """Score `best_estimator_` on data that you supply. The holdout takes no part.

        Args:
            X: The features of any rows.
            y: Their labels.
            **params: For the estimator's `score`.

        Returns:
            The estimator's own score, which for a classifier is accuracy.
        """
        return self._model().score(X, y, **params)

    @property
    def classes_(self) -> Any:
        return self._model().classes_

    def __sklearn_tags__(self) -> Any:
        return get_tags(self.search)

    def _model(self) -> Any:
        check_is_fitted(self, "best_estimator_")
        return self.best_estimator_

    def _check_settings(self) -> None:
        """Refuse now what would otherwise be refused after the whole search."""
        if not isinstance(self.search, GridSearchCV | RandomizedSearchCV):
            raise InputError(
                f"search must be a GridSearchCV or a RandomizedSearchCV; got {type(self.search).__name__}."
            )
        count("finalists", self.finalists)
        check_can_ask(self.holdout)
        check_rows(self.holdout, self.X_holdout)
        screens(self.holdout, self.screen)


def _warn(message: str) -> None:
    warnings.warn(message, PeeklessWarning, stacklevel=3)
