"""Gate a model in pytest: `pytest examples/test_model_gate.py`.

The data is made up, and the vault is made afresh, so that this runs anywhere. In your project, make the vault
once with `peekless init` and `peekless baseline`, and let the `holdout` fixture return `Holdout.open(path)`. A
vault that is made anew for every run forgets what earlier runs learnt, and its intervals are then too narrow.
"""

import os

import numpy as np
import pytest
from sklearn.datasets import make_classification
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import KNeighborsClassifier

from peekless import Holdout

FEATURES, LABELS = make_classification(9000, n_features=8, n_informative=6, random_state=0)
TRAINING, VALIDATION, TEST = np.split(np.arange(9000), 3)


def evaluated(model):
    """The model's predictions for the holdout, and its validation score, which serves as the guess."""
    model.fit(FEATURES[TRAINING], LABELS[TRAINING])
    return model.predict(FEATURES[TEST]), model.score(FEATURES[VALIDATION], LABELS[VALIDATION])


@pytest.fixture(scope="module")
def holdout(tmp_path_factory):
    holdout = Holdout.create(tmp_path_factory.mktemp("gate") / "vault", labels=LABELS[TEST])
    predictions, guess = evaluated(LogisticRegression())
    holdout.set_baseline("prod", predictions, guess=guess)
    return holdout


@pytest.fixture(scope="module")
def candidate():
    return evaluated(KNeighborsClassifier())


def test_the_change_is_no_worse_than_production(holdout, candidate):
    predictions, guess = candidate
    answer = holdout.gate(predictions, no_worse_than="prod", within=0.01, guess=guess)
    assert answer.passed, answer.compared


@pytest.mark.skipif("RELEASE" not in os.environ, reason="set RELEASE=1 to certify a release")
def test_the_release_is_proved_no_worse_than_production(holdout, candidate):
    predictions, guess = candidate
    answer = holdout.gate(predictions, no_worse_than="prod", within=0.01, guess=guess, certify=True)
    assert answer.passed, answer.compared
