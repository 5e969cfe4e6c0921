"""How ids, classes, numbers and columns are understood."""

import itertools
import math

import numpy as np
import pandas as pd
import pytest

from peekless._tables.columns.classes import canonical, declare_classes
from peekless._tables.layout import Layout
from peekless._tables.solution import read_items, read_label
from tests.tables.tables import labels, plain, refusal, solved, submitted, upload

BINARY = {"classes": ("no", "yes")}


def test_rows_are_joined_on_id_in_any_order():
    for order in itertools.permutations(["0", "1", "10", "2"]):
        text = "id,y\n" + "".join(f"{id},c{id}\n" for id in order)
        assert submitted(text, ["0", "1", "10", "2"]) == ["c0", "c1", "c10", "c2"]


def test_all_faults_are_listed_at_once():
    message = refusal(submitted, "id,y\n0,a\n1,b\n1,b\n9,\n")
    assert "1 of 3 ids is missing ('2')" in message
    assert "1 id is unknown ('9')" in message
    assert "1 id is repeated ('1')" in message
    assert "1 prediction is empty" in message


def test_ids_that_share_a_hash_are_still_told_apart(monkeypatch):
    monkeypatch.setattr("polars.Series.hash", lambda column: column.str.len_bytes())
    assert submitted("id,y\nc,3\na,1\nb,2\n", ["a", "b", "c"]) == ["1", "2", "3"]
    assert "unknown ('d')" in refusal(submitted, "id,y\nd,3\na,1\nb,2\n", ["a", "b", "c"])


def test_a_file_is_in_order_only_where_the_holdout_has_no_ids():
    for text in ("prediction\nb\na\nc\n", "b\na\nc\n", '["b", "a", "c"]'):
        assert submitted(text, 3) == ["b", "a", "c"]
        assert "never on position" in refusal(submitted, text, ["x", "y", "z"])
    assert submitted("prediction\n0,5\n0,25\n1\n", 3, "number") == [0.5, 0.25, 1]
    assert "It has 2 values, and the holdout has 3 items" in refusal(submitted, np.array([1, 2]), 3)


def test_ids_that_a_spreadsheet_respelled():
    assert submitted("id,y\n8,b\n7,a\n", ["007", "008"]) == ["a", "b"]
    assert submitted("id,y\n8.0,b\n7.0,a\n", ["7", "8"]) == ["a", "b"]
    assert submitted("id;y\n8,0;b\n7,0;a\n", ["7", "8"]) == ["a", "b"]
    assert submitted("id,y\nAB,b\ne\u0301,a\n", ["é", "ab"]) == ["a", "b"]
    assert "'007' and '7' are two ids" in refusal(submitted, "id,y\n7,a\n7,b\n", ["007", "7"])
    assert "'7.0' could be '007' or '7'" in refusal(submitted, "id,y\n007,a\n7.0,b\n", ["007", "7"])
    assert "rounded" in refusal(submitted, "id,y\n1.23457E+11,a\n", ["123456789012"])


def test_a_mismatch_names_the_encoding_that_was_assumed():
    assert "windows-1252" in refusal(submitted, "id,y\nдом,a\n".encode("cp1251"), ["дом"])
    assert "windows-1252" in refusal(submitted, "id,y\n0,да\n".encode("cp1251"), 1, classes=("нет", "да"))


@pytest.mark.parametrize(
    ("spellings", "stored"),
    [
        (["4", "4.0", " 4", "04", "+4.", "40e-1"], "4"),
        (["TRUE", "true", "1", "1.0"], "1"),
        (["False", "-0.0", "0e9"], "0"),
        (["é", "e\u0301", "É"], "é"),
        (["-.050", "-5E-2"], "-0.05"),
        (["1e+22", "1" + "0" * 22], "1" + "0" * 22),
        (["1e99", "10e98"], "0.1e100"),
        (["9007199254740993"], "9007199254740993"),
    ],
)
def test_spellings_of_one_class(spellings, stored):
    assert {canonical(text) for text in spellings} == {stored}


def test_declared_classes_can_tell_spellings_apart():
    classes = declare_classes(["a", "A", "4", "4.0", True, 1, "b"])
    assert submitted([" a", "A", "4", "4.0", "TRUE", "1", "B"], 7, classes=classes) == list(classes)
    assert "not among the classes" in refusal(submitted, ["4.00"], 1, classes=classes)


@pytest.mark.parametrize("classes", ["ab", ["a"], ["a", " a"], ["a", ""], {"a", "b"}, 3])
def test_bad_declarations(classes):
    assert "class" in refusal(declare_classes, classes)


@pytest.mark.parametrize("cell", ["", " ", "nan", "NaN", "inf", "-Infinity", "#N/A", None, math.nan, pd.NA])
def test_empty_nan_and_infinite_predictions_are_refused(cell):
    for expects, layout in [("class", {}), ("number", {}), ("score", {}), ("ranking", BINARY)]:
        assert "(position 1)" in refusal(submitted, [1, cell, 0], 3, expects, **layout)
        assert "(position 1)" in refusal(labels, [1, cell, 0], "number" if expects != "class" else "class")
    assert submitted([1, cell, 0], 3, empty_is_wrong=True) == ["1", "", "0"]


def test_where_empty_is_wrong_garbage_is_still_refused():
    assert math.isnan(submitted("id,y\n0,\n", 1, "number", empty_is_wrong=True)[0])
    assert "not a number" in refusal(submitted, "id,y\n0,ten\n", 1, "number", empty_is_wrong=True)
    assert submitted(["nan"], 1, classes=("nan", "eng")) == ["nan"]
    assert "empty" in refusal(submitted, np.ma.array([1, 2], mask=[0, 1]), 2)


def test_probabilities_where_classes_are_expected():
    for given in (np.array([0.2, 1.0, 0.7]), "id,y\n0,0.2\n1,1e-60\n2,0\n", [-0.81, 1.7, 2.1]):
        assert "probabilities" in refusal(submitted, given)
        assert "probabilities" in refusal(submitted, given, classes=("0", "1"))
    assert "probabilities" in refusal(submitted, np.full((3, 2), 0.5))
    assert submitted([0.5, 1, 0], 3, classes=("0", "0.5", "1")) == ["0.5", "1", "0"]
    assert submitted(["0.5", "12", "zebra"], 3) == ["0.5", "12", "zebra"]


def test_probability_rows_are_divided_by_their_sum():
    assert submitted([[0.2, 0.3], [1, 1]], 2, "probabilities", **BINARY) == [[0.4, 0.6], [0.5, 0.5]]
    assert submitted([[20, 80], [50, 50]], 2, "probabilities", **BINARY) == [[0.2, 0.8], [0.5, 0.5]]
    message = refusal(submitted, [[0, 0], [-1, 2], [1e308, 1e308], [1, 0]], 4, "probabilities", **BINARY)
    assert all(words in message for words in ("0 for every class", "negative", "too large"))
    assert "logits, counts or" in refusal(submitted, [[9.5, 7], [3, 1]], 2, "probabilities", **BINARY)
    assert "logits" in refusal(submitted, [2.5], 1, "probabilities", **BINARY)
    assert submitted([2.5], 1, "ranking", **BINARY) == [2.5]
    assert "positive class" in refusal(submitted, "id,no\n0,0.1\n", 1, "ranking", **BINARY)
    assert "one column for each class" in refusal(
        submitted, "id,a,b\n0,1,1\n", 1, "probabilities", classes=tuple("abc")
    )
    assert "3 numbers" in refusal(submitted, np.ones((1, 3)), 1, "probabilities", **BINARY)


@pytest.mark.parametrize("cells", ['"1,234"\n1,"2,500"', '"1,234.5"\n1,"0,5"', '"0,5"\n1,1.234'])
def test_a_comma_that_may_mark_thousands_is_not_guessed(cells):
    assert "numbers" in refusal(submitted, f"id,y\n0,{cells}\n", 2, "number")


def test_scores():
    assert submitted("id,score,note\n0,TRUE,x\n1,false,y\n2,0.5,z\n", 3, "score") == [1, 0, 0.5]
    assert "outside 0 to 1" in refusal(submitted, [0, 1, 85], 3, "score")
    assert "neither 0 nor 1" in refusal(submitted, [0, 1, 0.5], 3, "score", binary=True)
    assert submitted({"2": 1, "0": 0.5}, 3, "score", absent_is_worst=True) == [0.5, 0, 1]
    assert "unknown" in refusal(submitted, {"2": 1, "9": 1}, 3, "score", absent_is_worst=True)


def test_a_part_of_the_items():
    def part(given, **layout):
        return submitted(given, "abcd", "score", rows=[2, 0], **layout)

    assert (
        part("id,s\na,0.25\nc,1\n") == part("id,s\nb,junk\nb,\nc,1\na,0.25\n") == part([1, 0.25]) == [1, 0.25]
    )
    assert part({"c": 1, "d": 1}, absent_is_worst=True) == [1, 0]
    assert "1 of 2 ids is missing ('a')" in refusal(part, {"c": 1, "d": 1})
    assert "none of the items" in refusal(part, {"d": 1}, absent_is_worst=True)


@pytest.mark.parametrize("column", ["Usage", "split"])
def test_the_hidden_split(column):
    assert solved(f"id,y,{column}\n1,a,Public\n2,b,private\n3,c, IGNORED\n").usage.tolist() == [0, 1, 2]
    assert "(id '2')" in refusal(solved, f"id,y,{column}\n1,a,Public\n2,b,test\n")


def test_rows_are_not_dropped_as_titles():
    assert list(labels("name,label\nabc,x\nfile,q\n1,y\n2,z\n")) == ["abc", "file", "1", "2"]
    assert "no header" in refusal(labels, "Results, final\nwho,what\nq1,x\nq2,z\n")
    assert "header comes again" in refusal(labels, "Run ID,abc\nimage_id,value\nq1,x\nq2,z\n")
    questions = read_items(upload("question\nWhy, then?\nHow, now?\n"), Layout("score"))
    assert questions.ids.texts() == ["Why, then?", "How, now?"]


def test_which_column_is_which():
    assert labels("photo,species_id\na,1\nb,1\n") == labels("label,photo\n1,a\n1,b\n") == {"a": "1", "b": "1"}
    assert labels("age,job,y\n30,x,1\n30,x,0\n", target_column="Y") == {"0": "1", "1": "0"}
    assert (
        labels("who,what\nann,x\nbo,z\n", target_column="what")
        == labels("Our run,7\nid,y\nann,x\nbo,z\n")
        == {"ann": "x", "bo": "z"}
    )
    assert "could be its header" in refusal(labels, "who,what\nann,x\nid,z\n")
    assert "id_column=" in refusal(labels, "price,house_id\n1.5,1\n2.5,2\n")
    assert submitted("price,house_id\n1.5,0\n", 1, "number") == [1.5]
    assert labels("day,price,Remarks\nd1,5,x\n") == labels("day,weight\nd1,5\n") == {"d1": "5"}
    assert labels("id,text,label\n1,hello,a\n") == {"1": "a"}
    assert "no column of labels" in refusal(labels, "id,Usage\n1,Public\n")
    assert "target_column=" in refusal(labels, "id,label,answer\n1,2,3\n")
    assert "target_column=" in refusal(labels, "id,a,b\n1,2,3\n")
    assert "No column is called 'z'. The columns are 'id', 'a'" in refusal(
        labels, "id,a\n1,2\n", target_column="z"
    )
    assert submitted("confidence,ID,prediction\n0.9,0,a\n0.8,1,b\n", 2) == ["a", "b"]
    solution = solved("Site,Key,Y\nx,1,a\nx,2,b\nz,3,a\n", beside={"groups": "site"})
    assert (solution.groups.tolist(), solution.layout.id_column, solution.layout.target_column) == (
        [0, 0, 1],
        "Key",
        "Y",
    )


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("id,y\n1,a\n1,b\n,c\n", "1 id is repeated ('1')"),
        ("id,y\n1,a\n,c\n", "empty"),
        ("id,y\n1,a\nid,y\n2,b\n", "header comes again"),
        ("id,y\n1,1\n2,1\nTotal,2\n", "total"),
        ("name,y\nann,1\nbob,1\nTotal,2\n", "total"),
        ("nr,text,label\n1,x,a\n0,y,b\n", "'nr' may hold the ids"),
    ],
)
def test_faults_in_a_solution(text, cause):
    assert cause in refusal(labels, text)


def test_labels_must_fit_what_was_declared():
    assert "outside 0 to 10" in refusal(labels, [1, 11], "number", limits=(0, 10))
    assert submitted([11], 1, "number", limits=(0, 10)) == [11]
    assert plain(read_label(" YES", Layout("class", **BINARY))) == ["yes"]
    assert "not among the classes" in refusal(read_label, "maybe", Layout("class", **BINARY))


@pytest.mark.parametrize(
    "source",
    [
        "q1\nq2\nq3",
        "ID\nq1\n\nq2\nq3\n",
        "My eval\n\ntask\nq1\nq2\nq3",
        "id,x\nq1,\nq2,\nq3,",
        '["q1","q2","q3"]',
    ]
    + [make(["q1", "q2", "q3"]) for make in (list, np.array, pd.Series)],
)
def test_lists_of_items(source):
    assert read_items(upload(source), Layout("score")).ids.texts() == ["q1", "q2", "q3"]


def test_items_with_more_to_them():
    items = read_items(upload("task,repo,Usage\na,x,Public\nb,x,Private\n"), Layout("score"), groups="repo")
    assert (items.ids.texts(), items.groups.tolist(), items.usage.tolist()) == (["a", "b"], [0, 0], [0, 1])
    assert read_items(3, Layout("score"), groups=[5, 6, 5]).groups.tolist() == [0, 1, 0]
    assert read_items(upload("cat\ndog\n"), Layout("score")).ids.texts() == ["cat", "dog"]
    assert "no header" in refusal(read_items, upload("puzzle\n1\n2\n3\n"), Layout("score"))
    assert "whole number" in refusal(read_items, 0, Layout("score"))
