"""Items' scores: their ranges, their repeats, and several for each item."""

import json

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from peekless._tables.layout import ItemScore
from peekless._tables.sending import as_parquet
from peekless._tables.values import concatenated, repeats_of, serves
from tests.tables.tables import layout_of, parquet, refusal, submitted

COST = ItemScore("cost", score_range=(0, 5), higher_is_better=False)
BOTH = {"expects": "score", "scores": ["acc", COST]}


def lists(scores, at=0):
    return [row[~np.isnan(row)].tolist() for row in repeats_of(np.array(scores), at)]


@given(st.lists(st.lists(st.sampled_from([0.0, 0.5, 1.0]), min_size=1, max_size=4), min_size=2, max_size=3))
def test_repeats_as_rows_or_as_lists(repeats):
    ids = [f"q{at}" for at in range(len(repeats))]
    rows = sorted(
        (epoch, id, it) for id, each in zip(ids, repeats, strict=True) for epoch, it in enumerate(each)
    )
    by_id = dict(zip(ids[::-1], repeats[::-1], strict=True))
    for source in (
        repeats,
        by_id,
        json.dumps(by_id),
        pd.Series(by_id),
        pl.DataFrame({"id": ids, "score": repeats}),
        "epoch,id,passed\n" + "".join("{},{},{}\n".format(*row) for row in rows),
    ):
        assert lists(submitted(source, ids, "score")) == repeats


def test_repeats_in_parquet():
    repeats = {"b": [True], "a": [True, False]}
    frame = pl.DataFrame({"id": list(repeats), "score": list(repeats.values())})
    for saved in (parquet(frame), as_parquet(repeats, layout_of("score"))[0]):
        assert lists(submitted(saved, "ab", "score")) == [[1, 0], [1]]


@pytest.mark.parametrize(("cell", "cause"), [([], "empty"), ([1, None], "empty"), ([1, 7], "outside 0 to 1")])
def test_each_repeat_is_checked(cell, cause):
    message = refusal(submitted, {"a": [1, 0, 1], "b": cell}, "ab", "score")
    assert cause in message and "(id 'b')" in message


@pytest.mark.parametrize("column", ["model", "Metric", "model_name"])
def test_rows_of_several_systems_are_no_repeats(column):
    text = f"id,{column},score\na,x,1\na,y,0\n"
    assert "several systems" in refusal(submitted, text, "a", "score")
    assert lists(submitted(text.replace("y,", "x,"), "a", "score")) == [[1, 0]]


def test_too_many_repeats():
    assert "10,001 repeats" in refusal(submitted, {"a": [1] * 10_001}, "a", "score")


@pytest.mark.parametrize(
    "content",
    [
        "cost,id,acc,note\n4,b,0,x\n0.5,a,1,y\n",
        {"b": {"cost": 4, "acc": 0}, "a": {"acc": 1, "cost": 0.5}},
        {"cost": [0.5, 4], "acc": [1, 0]},
        {"cost": {"b": 4, "a": 0.5}, "acc": {"a": 1, "b": 0}},
        pd.DataFrame({"cost": [4, 0.5], "acc": [0, 1]}, index=["b", "a"]),
        np.array([[1, 0.5], [0, 4]]),
    ],
    ids=range(6),
)
def test_several_scores_make_a_row_for_each_item(content):
    assert submitted(content, "ab", **BOTH) == [[1, 0.5], [0, 4]]


def test_a_question_needs_only_the_scores_that_it_asks_about():
    scores = np.array(submitted({"a": [1, 0, 1], "b": [1]}, "ab", **BOTH))
    assert (lists(scores), serves(scores, "score", 0), serves(scores, "score", 1)) == (
        [[1, 0, 1], [1]],
        True,
        False,
    )
    of_cost = {"wanted": {"scores": ("cost",)}, **BOTH}
    assert lists(submitted([3, 4], "ab", **of_cost), 1) == [[3], [4]]
    for named in ("id,acc\na,1\nb,0\n", pd.Series([1, 0], ["a", "b"], name="acc")):
        assert "no column 'cost'" in refusal(submitted, named, "ab", **of_cost)
    assert "no column 'acc'" in refusal(submitted, [1, 0], "ab", wanted={"scores": ("acc", "cost")}, **BOTH)
    assert "repeats or its several scores" in refusal(submitted, {"a": [1, 0], "b": [0, 1]}, "ab", **BOTH)


def test_each_score_has_its_own_range_and_its_own_worst():
    assert "'cost' score is outside 0 to 5" in refusal(submitted, "id,acc,cost\na,1,6\n", "a", **BOTH)
    absent = submitted({"b": {"acc": [1, 1], "cost": 1}}, "ab", absent_is_worst=True, **BOTH)
    assert (lists(absent, 0), lists(absent, 1)) == ([[0, 0], [1, 1]], [[5], [1]])


def test_parts_with_other_counts_of_repeats_are_joined():
    assert lists(concatenated([np.array([1.0]), np.array([[[0.0, 1.0]]])])) == [[1], [0, 1]]
