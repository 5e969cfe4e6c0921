import numpy as np
import pandas as pd
import pytest

from peekless import Holdout, InputError
from tests.inner import as_team

LABELS = np.array(["Cat", "dog"] * 500)
DEV = np.arange(1000) < 300


def right(on_dev, on_scored):
    hit = np.concatenate([np.arange(300) < on_dev, np.arange(700) < on_scored])
    return np.where(hit, LABELS, LABELS[::-1])


@pytest.fixture
def holdout():
    return Holdout.create(
        None, labels=LABELS, classes=["Cat", "dog"], dev=DEV, slices={"first": np.arange(1000) < 10}
    )


def test_dev_rows_are_free_and_show_their_labels_and_errors(holdout):
    seen = holdout.dev(right(297, 0))
    assert (seen.score, seen.errors, seen.ids) == (0.99, [297, 298, 299], list(range(300)))
    assert seen.labels == LABELS[:300].tolist() and seen.scores == [1] * 297 + [0] * 3
    assert holdout.dev(right(297, 0)[:300]) == holdout.dev(lambda ids: right(297, 0)[ids]) == seen
    assert holdout.dev(right(4, 0), slice="first").errors == [4, 5, 6, 7, 8, 9]
    assert (holdout.history(), holdout.status().rows, holdout.status().dev_rows) == ([], 700, 300)
    table = seen._repr_html_()
    assert table.count("<tr>") == 4 and ">297<" in table and ">Cat<" in table


def test_shares_are_of_all_rows_and_a_group_lies_in_one_kind():
    ids = [f"r{row}" for row in range(1000)]
    status = Holdout.create(None, items=ids, dev=0.3, reserve=0.2).status()
    assert (status.dev_rows, status.rows, status.reserve_rows) == (300, 500, 200)
    grouped = Holdout.create(None, items=1000, groups=np.arange(1000) // 10, dev=0.3, reserve=0.2)
    assert set(np.bincount(np.array(grouped.dev_ids) // 10)) == {0, 10} and grouped.status().dev_rows == 30
    with pytest.raises(InputError, match="cuts through 1 of the groups"):
        Holdout.create(None, items=1000, groups=np.arange(1000) // 10, dev=np.arange(1000) < 5)
    with pytest.raises(InputError, match="leaves one side empty"):
        Holdout.create(None, items=1000, dev=0.5, reserve=0.5)
    with pytest.raises(InputError, match="both as dev rows and as reserve"):
        Holdout.create(None, items=1000, dev=DEV, reserve=DEV)


def test_a_usage_column_marks_dev_rows():
    table = pd.DataFrame(
        {"id": ["b", "a", "c", "d"], "label": 1, "Usage": ["Dev", "dev", "Public", "Private"]}
    )
    assert Holdout.create(None, labels=table).dev_ids == ["a", "b"]


@pytest.mark.parametrize(("ids", "first"), [(["7", "8", "9"], "7"), ([7, 8, 9], 7), (["07", "8", "9"], "07")])
def test_ids_come_back_as_they_were_given(ids, first):
    assert Holdout.create(None, items=ids, dev=[True, False, False]).dev_ids == [first]


def test_claims_leave_dev_rows_out_and_the_dev_score_is_the_guess(holdout):
    answer = holdout.estimate(right(300, 350))
    assert (answer.score, answer.dev_score) == (0.5, 1.0)
    plain = Holdout.create(None, labels=LABELS[300:], classes=["Cat", "dog"])
    guided = Holdout.create(None, labels=LABELS, classes=["Cat", "dog"], dev=DEV)
    for hits in (150, 270, 210, 180):
        predictions = right(hits, hits * 7 // 3)
        assert guided.estimate(predictions).bits == plain.estimate(predictions[300:], guess=hits / 300).bits


def test_screening_skips_what_the_dev_rows_reject(holdout):
    first = holdout.submit(right(200, 467), screen=True)
    for on_dev in (199, 200):
        skipped = holdout.submit(right(on_dev, 700), screen=True)
        assert (skipped.asked, skipped.improved, skipped.dev_score) == (False, False, on_dev / 300)
        assert (skipped.bits, skipped.ceiling) == (first.bits, first.ceiling)
    assert as_team(holdout, "other").submit(right(1, 1), screen=True).asked
    assert holdout.submit(right(205, 0)).asked and not holdout.submit(right(201, 700), screen=True).asked
    assert holdout.submit(right(206, 700), screen=True).improved
    assert holdout.verify().events == 7


def test_a_screened_function_never_sees_the_scored_rows():
    holdout, calls = Holdout.create(None, items=1000, dev=DEV, reserve=np.arange(1000) >= 800), []

    def system(score):
        return lambda ids: calls.append(ids) or dict.fromkeys(ids, score)

    holdout.submit(system(0.75), screen=True)
    holdout.submit(system(0.5), screen=True)
    assert calls == [list(range(300)), list(range(300, 800)), list(range(300))]
    assert holdout.reveal(system(0.75)).score == 0.75 and calls[-1] == list(range(800, 1000))


def test_screening_follows_a_loss_downwards():
    holdout = Holdout.create(None, labels=np.zeros(1000), metric="mae", value_range=(0, 1), dev=DEV)
    assert [holdout.submit(np.full(1000, it), screen=True).asked for it in (0.5, 0.6, 0.4)] == [
        True,
        False,
        True,
    ]


def test_without_dev_rows_the_way_to_get_some_is_named():
    holdout = Holdout.create(None, items=1000)
    for ask in (lambda: holdout.dev(np.ones(1000)), lambda: holdout.submit(np.ones(1000), screen=True)):
        with pytest.raises(InputError, match="to-dev"):
            ask()
    assert holdout.dev_ids == []


@pytest.mark.parametrize("metric", ["auc", "f1", "macro_f1", "balanced_accuracy", "log_loss", "precision"])
def test_every_metric_lists_its_worst_dev_row_first(metric):
    labels = np.arange(1000) % 2
    holdout = Holdout.create(None, labels=labels, classes=[0, 1], other_metrics=[metric, "brier"], dev=DEV)
    chances = np.where(np.arange(1000) == 7, 0.01, labels * 0.8 + 0.1)
    assert holdout.dev(chances, metric=metric).errors[0] == 7
