"""Classes stand in for probabilities only where the input cannot mean something else."""

import numpy as np
import pandas as pd
import pytest

from peekless import Holdout, InputError, Rule

Y = np.arange(600) % 2
NAMES = np.array(["cat", "dog"])[Y]


def mixed(classes, labels=Y):
    solution = pd.DataFrame({"id": range(len(Y)), "label": labels})
    return Holdout.create(None, labels=solution, classes=classes, other_metrics=["log_loss"], step=0.01)


def frame(**columns):
    return pd.DataFrame({"id": range(len(Y)), **columns})


def test_the_true_labels_beside_probabilities_are_never_scored():
    holdout = mixed(["cat", "dog"], NAMES)
    wrong = frame(label=NAMES, prob_cat=1.0 * Y, prob_dog=1.0 - Y)
    assert holdout.estimate(wrong).score == 0
    with pytest.raises(InputError, match="NaN"):
        holdout.estimate(wrong.assign(prob_dog=np.nan))
    with pytest.raises(InputError, match="'label', 'probability'"):
        holdout.estimate(frame(label=NAMES, probability=0.5))
    assert (
        holdout.estimate(frame(label=NAMES, age=3), column="label").score
        == holdout.estimate(iter(NAMES)).score
        == 1
    )


def test_a_column_that_is_named_for_a_probability_is_never_classes():
    for source in (frame(prob_0=1 - Y), pd.Series(1.0 - Y, name="prob_0")):
        with pytest.raises(InputError, match="named for the class '0'"):
            mixed([0, 1]).estimate(source)
        assert mixed([1, 0]).estimate(source).score == 1
    with pytest.raises(InputError, match="one column for each class"):
        mixed([0, 1, 2]).estimate(frame(prob_2=Y))


@pytest.mark.parametrize("form", ["array", "list", "objects", "file"])
def test_zeros_and_ones_are_never_read_both_ways(form, tmp_path):
    def given(values):
        frame(prediction=values).to_csv(tmp_path / "p.csv", index=False)
        forms = {"list": values.tolist(), "objects": values.astype(object), "file": tmp_path / "p.csv"}
        return forms.get(form, values)

    holdout, rules = mixed([1, 0]), [Rule(at_least=0.9), Rule(at_most=1, metric="log_loss")]
    for values in (Y, 1 - Y, 1.0 - Y):
        for ask in (holdout.estimate, lambda it: holdout.gate(it, rules=rules)):
            with pytest.raises(InputError, match="opposite"):
                ask(given(values))
    assert not holdout.history()
    assert holdout.gate(frame(p1=Y, p0=1 - Y), rules=rules).passed
    assert holdout.gate(frame(probability=1 - Y), rules=rules).passed
    in_order = mixed([0, 1])
    assert in_order.gate(given(Y), rules=rules).passed and in_order.estimate(given(1.0 * Y)).score == 1


@pytest.mark.parametrize("metric", ["brier", "auc"])
def test_hard_classes_are_not_taken_for_the_other_classs_probabilities(metric):
    holdout = Holdout.create(None, labels=Y, classes=[1, 0], metric=metric, step=0.01)
    with pytest.raises(InputError, match="opposite"):
        holdout.submit(Y)
