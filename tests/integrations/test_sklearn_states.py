"""`GuardedSearch` with a positive class, with fits that fail, with dev rows, and with rows that it has seen."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn import metrics
from sklearn.datasets import make_classification, make_regression
from sklearn.dummy import DummyClassifier
from sklearn.linear_model import LogisticRegression, Ridge, RidgeClassifier
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.tree import DecisionTreeClassifier

from peekless import GuardedSearch, Holdout, InputError, PeeklessWarning

pytestmark = pytest.mark.filterwarnings("error", "ignore:.*too few to climb on")

FEATURES, LABELS = make_classification(900, 5, weights=[0.8], flip_y=0.1, random_state=0)
X, X_TEST, Y, Y_TEST = FEATURES[:300], FEATURES[300:], LABELS[:300], LABELS[300:]
DEV, RESERVE = np.arange(600) < 100, np.arange(600) >= 400


def tree(depths=(2,), **options):
    return GridSearchCV(DecisionTreeClassifier(random_state=0), {"max_depth": depths}, cv=2, **options)


def made(labels=Y_TEST, classes=(0, 1), **settings):
    return Holdout.create(None, labels=labels, classes=classes, step=0.001, **settings)


def guess_of(holdout):
    return holdout.history()[-1].question["guess"]


@pytest.mark.parametrize("classes", [[1, 2], [1, 0], ["no", "yes"], [True, False]])
@pytest.mark.parametrize(
    ("metric", "scoring", "options"),
    [
        ("f1", "f1", {}),
        ("precision", "precision", {}),
        ("recall", ["accuracy", "recall"], {"refit": "recall"}),
        ("f2", metrics.make_scorer(metrics.fbeta_score, beta=2), {}),
        ("auc", "roc_auc", {}),
        ("brier", "neg_brier_score", {}),
        ("macro_f1", "f1_macro", {}),
    ],
    ids=lambda it: it if isinstance(it, str) else "",
)
def test_the_search_and_the_holdout_score_the_same_class(classes, metric, scoring, options):
    holdout = made(np.array(classes)[Y_TEST], classes, metric=metric)
    guarded = GuardedSearch(tree(scoring=scoring, **options), holdout, X_TEST).fit(X, np.array(classes)[Y])
    scorer, model = (
        metrics.get_scorer(options.get("refit", scoring)),
        tree().estimator.set_params(max_depth=2),
    )
    assert guess_of(holdout) == pytest.approx(abs(cross_val_score(model, X, Y, cv=2, scoring=scorer).mean()))
    assert guarded.answer_.best_score == pytest.approx(
        abs(scorer(model.fit(X, Y), X_TEST, Y_TEST)), abs=0.001
    )
    assert guarded.search.scoring is scoring


def test_the_last_of_three_classes_is_the_positive_one():
    y = LABELS + 2 * (FEATURES[:, 0] > 0) * (1 - LABELS)
    holdout = made(y[300:], [0, 1, 2], metric="f1")
    GuardedSearch(tree(scoring="f1"), holdout, X_TEST).fit(X, y[:300])
    scorer = metrics.make_scorer(lambda true, said: metrics.f1_score(true == 2, said == 2))
    assert guess_of(holdout) == pytest.approx(tree(scoring=scorer).fit(X, y[:300]).best_score_)


def test_a_scorer_that_names_the_other_class_is_warned_of():
    holdout = made(metric="f1")
    with pytest.warns(PeeklessWarning, match="the class '0'"):
        GuardedSearch(tree(scoring=metrics.make_scorer(metrics.f1_score, pos_label=0)), holdout, X_TEST).fit(
            X, Y
        )
    assert guess_of(holdout) is None


def test_r2_is_a_regressors_own_score():
    x, y = make_regression(900, 3, noise=50, random_state=0)
    holdout = Holdout.create(None, labels=y[300:], metric="r2", value_range=(-600, 600), step=0.001)
    guarded = GuardedSearch(GridSearchCV(Ridge(), {}, cv=2), holdout, x[300:]).fit(x[:300], y[:300, None])
    assert guess_of(holdout) == guarded.search_.best_score_
    assert guarded.answer_.best_score == pytest.approx(guarded.score(x[300:], y[300:]), abs=0.001)


class Contrary(LogisticRegression):
    def predict(self, X):
        return (self.predict_proba(X)[:, 1] > 0.2).astype(int)


@pytest.mark.parametrize(
    ("metric", "other", "scoring", "model"),
    [
        ("accuracy", "log_loss", "accuracy", Contrary()),
        ("accuracy", "auc", "accuracy", RidgeClassifier()),
        ("auc", "accuracy", "roc_auc", RidgeClassifier()),
        ("log_loss", "f1", "neg_log_loss", LogisticRegression()),
    ],
)
def test_with_several_metrics_the_main_one_scores_what_the_model_predicts(metric, other, scoring, model):
    holdout = made(metric=metric, other_metrics=[other])
    guarded = GuardedSearch(GridSearchCV(model, {}, cv=2, scoring=scoring), holdout, X_TEST).fit(X, Y)
    expected = abs(metrics.get_scorer(scoring)(guarded, X_TEST, Y_TEST))
    assert guarded.answer_.best_score == pytest.approx(expected, abs=0.001)


@pytest.mark.parametrize("model", [RidgeClassifier(), DecisionTreeClassifier(random_state=0)])
@pytest.mark.parametrize(("names", "classes"), [(["ok", "fraud"], "auto"), ([0, 1], [1, 0])])
def test_auc_is_the_models_own_whichever_class_is_positive(model, names, classes):
    y, y_test = np.array(names)[Y], np.array(names)[Y_TEST]
    search = GridSearchCV(model, {}, cv=2, scoring="roc_auc")
    guarded = GuardedSearch(search, made(y_test, classes, metric="auc"), X_TEST).fit(X, y)
    expected = metrics.get_scorer("roc_auc")(guarded, X_TEST, y_test)
    assert guarded.answer_.best_score == pytest.approx(expected, abs=0.001)


def test_a_class_that_training_lacks_has_no_chance():
    holdout = made(classes=[0, 1, 2], metric="log_loss")
    search = GridSearchCV(LogisticRegression(), {}, cv=2, scoring="neg_log_loss")
    guarded = GuardedSearch(search, holdout, X_TEST).fit(X, Y)
    expected = metrics.log_loss(Y_TEST, guarded.predict_proba(X_TEST))
    assert guarded.answer_.best_score == pytest.approx(expected, abs=0.002)


class Frail(DecisionTreeClassifier):
    """At depth 2 it cannot be fitted on all rows, and at depth 3 it cannot predict the holdout's."""

    def fit(self, X, y, sample_weight=None, check_input=True):
        if self.max_depth == 2 and len(X) == 300:
            raise MemoryError("too many rows")
        return super().fit(X, y)

    def predict(self, X, check_input=True):
        return np.full(600, np.nan) if self.max_depth == 3 and len(X) == 600 else super().predict(X)


def test_the_next_best_stands_in_for_a_finalist_that_fails():
    search = tree([2, 3, 30], scoring=lambda model, *_: 1 / model.max_depth).set_params(estimator=Frail())
    with pytest.warns(PeeklessWarning, match="2 of the best candidates failed.*too many rows"):
        guarded = GuardedSearch(search, made(), X_TEST, finalists=1).fit(X, Y)
    assert (guarded.best_index_, guess_of(guarded.holdout)) == (2, 1 / 30)


@pytest.mark.parametrize(
    ("search", "words"),
    [
        (tree([-1]), "The search failed"),
        (tree([2]).set_params(estimator=Frail()), "too many rows"),
        (tree(scoring=lambda *_: {"a": 1, "b": 2}), "several scorers"),
    ],
)
def test_a_search_with_no_model_says_why_and_spends_nothing(search, words):
    holdout = made()
    with pytest.raises(InputError, match=words):
        GuardedSearch(search, holdout, X_TEST).fit(X, Y)
    assert not holdout.history()


def test_dev_rows_screen_by_default_and_added_rows_start_afresh():
    holdout = made(dev=DEV)
    GuardedSearch(tree(), holdout, X_TEST).fit(X, Y)
    bits = holdout.status().bits
    with pytest.warns(PeeklessWarning, match="screen=False"):
        assert GuardedSearch(tree(), holdout, X_TEST).fit(X, Y).answer_.bits == bits
    with pytest.warns(PeeklessWarning, match="earlier leader"):
        assert GuardedSearch(tree(), holdout, X_TEST, screen=False).fit(X, Y).answer_.bits > bits
    holdout.add_rows(labels=Y[200:])
    assert GuardedSearch(tree(), holdout, np.vstack([X_TEST, X[200:]])).fit(X[:200], Y[:200]).answer_.improved
    with pytest.raises(InputError, match="dev rows"):
        GuardedSearch(tree(), made(), X_TEST, screen=True).fit(X, Y)


FORMS = {
    "array": lambda rows: FEATURES[rows],
    "list": lambda rows: FEATURES[rows].tolist(),
    "sparse": lambda rows: sparse.csr_array(FEATURES[rows]),
    "indexed": lambda rows: pd.DataFrame(FEATURES).iloc[rows],
    "named": lambda rows: pd.DataFrame(FEATURES, index=[f"r{row}" for row in range(900)]).iloc[rows],
    "renumbered": lambda rows: pd.DataFrame(FEATURES[rows]),
}


def fit_on(rows, form, **settings):
    features = FORMS[form](np.arange(300, 900))
    labels = pd.Series(Y_TEST, features.index) if isinstance(features, pd.DataFrame) else Y_TEST
    holdout = made(labels, **settings)
    return GuardedSearch(tree(), holdout, features).fit(FORMS[form](rows), LABELS[rows])


@pytest.mark.parametrize("form", FORMS)
def test_training_on_the_holdout_is_refused_and_on_its_dev_rows_is_not(form):
    for rows in (np.arange(300, 900), np.arange(900)[::-1]):
        with pytest.raises(InputError, match="500 of the holdout's own rows"):
            fit_on(rows, form, dev=DEV, reserve=RESERVE)
    assert fit_on(np.arange(300), form, dev=DEV).holdout.history()[0].question["screen"]
    assert not fit_on(np.arange(400), form, dev=DEV).holdout.history()[0].question.get("screen")


def test_a_refusal_does_not_tell_a_scored_row_from_the_reserve():
    def refusal(row):
        with pytest.raises(InputError, match="holds 1 of") as caught:
            fit_on(np.r_[:300, row], "indexed", dev=DEV, reserve=RESERVE)
        return str(caught.value)

    assert refusal(450) == refusal(850)


def test_some_copied_rows_or_shared_names_are_refused_unless_the_user_vouches_for_them():
    with pytest.raises(InputError, match=r"its features, X holds 100 of.*allow_overlap=True"):
        fit_on(np.arange(400), "array")
    named = FORMS["named"](np.arange(300, 900))
    with pytest.raises(InputError, match="its index, X holds 600 of"):
        GuardedSearch(tree(), made(), named).fit(named + 1, Y_TEST)
    vouched = GuardedSearch(tree(), made(), named, allow_overlap=True)
    assert vouched.fit(named + 1, Y_TEST).answer_.improved
    with pytest.raises(InputError, match="X holds 600 of"):
        vouched.fit(named, Y_TEST)


@pytest.mark.parametrize(
    "features",
    [
        [f"text {row}" for row in range(900)],
        [{"number": row} for row in range(900)],
        pd.DataFrame({"text": [f"t{row}" for row in range(900)], "number": np.nan}),
    ],
    ids=["texts", "dicts", "mixed"],
)
def test_features_that_are_not_numbers_are_compared_too(features):
    guarded = GuardedSearch(GridSearchCV(DummyClassifier(), {}, cv=2), made(), features[300:])
    assert guarded.fit(features[:300], Y).answer_.improved
    with pytest.raises(InputError, match="600 of"):
        guarded.fit(features, LABELS)


@pytest.mark.parametrize("levels", [1, 2, 6])
def test_rows_that_are_equal_by_chance_under_default_indexes_pass(levels):
    x, x_test = map(pd.DataFrame, np.split(np.random.default_rng(0).integers(levels, size=(900, 4)), [300]))
    search = GridSearchCV(DummyClassifier(), {}, cv=2)
    assert GuardedSearch(search, made(pd.Series(Y_TEST)), x_test).fit(x, Y).answer_.improved


def test_classes_that_are_floats_are_not_taken_for_probabilities():
    holdout = made(classes=[1, 0], other_metrics=["log_loss"])
    guarded = GuardedSearch(tree(), holdout, X_TEST).fit(X, 1.0 * Y)
    assert guarded.answer_.best_score == pytest.approx(guarded.score(X_TEST, Y_TEST), abs=0.001)


@pytest.mark.parametrize("classes", [["no", "yes"], [1, 2]])
@pytest.mark.parametrize(("metric", "scoring"), [("auc", "roc_auc"), ("log_loss", "neg_log_loss")])
def test_codes_in_place_of_the_holdouts_classes_are_refused_before_the_search(classes, metric, scoring):
    holdout = made(np.array(classes)[Y_TEST], classes, metric=metric)
    for labels in (Y, Y.tolist(), pd.DataFrame(Y)):
        with pytest.raises(InputError, match=r"^y holds classes that the holdout does not declare \('0'"):
            GuardedSearch(tree(depths=["unfit"], scoring=scoring), holdout, X_TEST).fit(X, labels)
    assert not holdout.history()


def test_features_that_can_be_read_only_once_are_refused():
    with pytest.raises(InputError, match="X_holdout must have rows"):
        GuardedSearch(tree(), made(), iter(X_TEST)).fit(X, Y)


@pytest.mark.parametrize("labels", [2 * Y - 1, np.where(np.arange(len(Y)) < 5, -1, Y)])
def test_labels_whose_positive_class_is_the_holdouts_are_searched(labels):
    holdout = made(Y_TEST, [0, 1], metric="auc")
    with pytest.warns(PeeklessWarning, match="The search scores by"):
        GuardedSearch(tree(), holdout, X_TEST).fit(X, labels)
    assert holdout.status().best_score > 0.6


def test_probabilities_of_a_further_class_are_refused_in_words():
    search = GuardedSearch(tree(), made(metric="brier"), X_TEST)
    with pytest.warns(PeeklessWarning), pytest.raises(InputError, match="classes alone"):
        search.fit(X, np.where(np.arange(len(Y)) < 5, 2, Y))
