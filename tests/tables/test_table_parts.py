"""Slices, named groups, dev rows, several scores, part of the rows, and ids that are added."""

import numpy as np
import pandas as pd
import pytest

from peekless._tables.columns.matching import refuse_known
from peekless._tables.ids import Ids
from peekless._tables.layout import Layout
from peekless._tables.solution import DEV, RESERVE, SCORED, read_items, read_solution
from tests.tables.tables import ids_of, plain, refusal, submitted, upload

PEOPLE = "id,sex,sick,site\n1,F,0,b\n2,M,1,a\n3,F,1,b\n4,,0,b\n"


def sliced(content, slices, **more):
    solution = read_solution(upload(content), Layout("class"), slices=slices, **more)
    return {name: mask.tolist() for name, mask in solution.slices.items()}


def test_a_column_makes_a_slice_of_each_value_and_is_not_the_label():
    solution = read_solution(upload(PEOPLE), Layout("class"), groups="site", slices=["sex", "site"])
    assert plain(solution.labels) == ["0", "1", "1", "0"]
    assert list(solution.slices) == ["sex=F", "sex=M", "site=a", "site=b"]
    assert solution.slices["sex=F"].tolist() == [True, False, True, False]
    assert [solution.group_names[code] for code in solution.groups] == ["b", "a", "b", "b"]
    items = read_items(upload("id,topic\nq1,law\nq2,art\n"), Layout("score"), slices="topic")
    assert items.slices["topic=art"].tolist() == [False, True]


@pytest.mark.parametrize(
    "mask", [[1, 0], np.array([True, False]), {"b": False, "a": True}, pd.Series([False, True], ["b", "a"])]
)
def test_a_mask_is_taken_in_order_or_by_id(mask):
    assert sliced([0, 1], {"old": mask}, ids=["a", "b"]) == {"old": [True, False]}


@pytest.mark.parametrize(
    ("content", "slices", "cause"),
    [
        ("id,label,sex\n1,a,F\n", "label", "cannot make slices"),
        ("id,label,sex\n1,a,F\n", "ID", "cannot make slices"),
        ("id,label,sex\n1,a,F\n", "age", "No column is called 'age'"),
        ("id,label,age\n" + "".join(f"{at},a,{at}\n" for at in range(1001)), "age", "1,000 slices"),
        ([0, 1], "sex", "no columns"),
        ([0, 1], {"old": [2, 0]}, "not a mask"),
        ([0, 1], {"old": [True]}, "1 value for 2 rows"),
        ([0, 1], [True, False], "must be a dict"),
    ],
    ids=range(8),
)
def test_unfit_slices_are_refused(content, slices, cause):
    assert cause in refusal(sliced, content, slices)


def test_dev_is_a_usage():
    solution = read_solution(upload("id,y,Usage\n1,a,Dev\n2,b,Public\n3,a,Private\n"), Layout("class"))
    assert solution.usage.tolist() == [DEV, SCORED, RESERVE]


@pytest.mark.parametrize(
    ("layout", "given", "expected"),
    [
        (Layout("class"), {"a": "x", "c": "y", "b": None}, ["y", "x"]),
        (Layout("class"), ["y", "x"], ["y", "x"]),
        (Layout("number"), {"a": 1.5, "c": 2}, [2, 1.5]),
        (Layout("probabilities", ("0", "1")), {"a": 0.25, "c": 1}, [[0, 1], [0.75, 0.25]]),
        (Layout("probabilities", ("0", "1")), {"a": [1, 0], "c": [0, 1]}, [[0, 1], [1, 0]]),
        (Layout("ranking", ("0", "1")), {"a": {"0": 1, "1": 0}, "c": {"0": 0, "1": 1}}, [1, 0]),
    ],
)
def test_part_of_the_rows_is_read_for_every_kind_of_value(layout, given, expected):
    assert submitted(given, "abc", layout.expects, rows=[2, 0], classes=layout.classes) == expected


def test_ids_are_extended_by_new_ones_only():
    assert Ids.positions(2).extended(Ids.positions(1)).to_bytes() == Ids.positions(3).to_bytes()
    old = ids_of("12")
    old.fingerprints = {"1": "mark"}
    assert old.extended(ids_of("3")).texts() == ["1", "2", "3"]
    assert Ids.from_bytes(old.extended(ids_of("x")).to_bytes()).fingerprints == {"1": "mark"}
    assert "already ('2')" in refusal(refuse_known, ids_of("23"), old)
    assert "already ('2')" in refusal(refuse_known, ids_of("x2"), old)
    for new, known in (("2.0", "12"), ("2", ["02", "x"]), ("É", "aé")):
        assert "looks like" in refusal(refuse_known, ids_of([new]), ids_of(known))
    refuse_known(ids_of("B"), ids_of("aAb"))
    assert "need ids" in refusal(refuse_known, Ids.positions(1), old)
