"""The settings that follow the rows, none of which tells of the labels."""

import itertools

import numpy as np
import pytest

from peekless import CustomMetric, Holdout


def published(metric, batches):
    holdout = Holdout.create(None, labels=[0, 0, 1] * 1000, classes=[0, 1], metric=metric)
    for at, labels in enumerate(batches):
        holdout.add_rows(labels=labels, key=str(at))
    assert holdout.verify().events == len(batches)
    return str([event.question for event in holdout.history()]), repr(holdout.status())


@pytest.mark.parametrize("metric", ["auc", "balanced_accuracy"])
def test_the_record_does_not_tell_the_labels_of_small_batches(metric):
    assert len({published(metric, way) for way in itertools.product([[0], [1]], repeat=2)}) == 1


@pytest.mark.parametrize(("step", "after"), [(None, 0.002), (0.05, 0.05)])
def test_the_default_step_follows_the_rows(step, after):
    holdout = Holdout.create(None, items=100, binary=True, step=step)
    assert holdout.status().step == 0.05
    holdout.add_rows(items=range(100, 100_100))
    first, second = (holdout.submit(np.arange(100_100) < score * 100_100) for score in (0.805, 0.845))
    assert (holdout.status().step, first.improved, second.improved) == (after, True, step is None)
    assert holdout.verify().ok


@pytest.mark.parametrize("is_number", [True, False])
def test_a_sensitivity_that_is_a_number_gives_no_interval_on_fewer_rows(is_number):
    metric = CustomMetric(
        lambda labels, given: np.mean(labels == given),
        higher_is_better=True,
        score_range=(0, 1),
        sensitivity=1 / 4000 if is_number else lambda rows: 1 / rows,
    )
    labels = np.zeros(4400)
    holdout = Holdout.create(None, labels=labels, metric=metric, reserve=np.arange(4400) < 400)
    assert holdout.submit(labels).low > 0.95
    assert ("reveal has no interval" in " ".join(holdout.status().assumptions)) == is_number
    holdout.move_to_dev(3600)
    lows = holdout.submit(labels).low, holdout.reveal().low
    assert lows == (None, None) if is_number else max(lows) < 0.95
    assert holdout.verify().ok
