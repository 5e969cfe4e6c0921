"""Small inputs from ordinary tools get the right value, a warning, or a refusal that names the cause."""

import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from peekless import Holdout, InputError
from peekless._tables.formats.files import ColumnRead, Upload
from peekless._tables.layout import Layout
from peekless._tables.solution import read_items
from peekless._tables.submission import read_predictions
from tests.tables.tables import delimited, ids_of, labels, refusal, submitted, upload, workbook

PETS = {"expects": "ranking", "classes": ("cat", "dog")}
STYLES = [
    "{}_prob",
    ".pred_{}",
    "P({})",
    "prob[{}]",
    "{} probability",
    "probability of {}",
    "Prob{}",
    "is_{}",
]


@pytest.mark.parametrize("style", STYLES)
def test_a_column_is_read_as_the_class_that_it_names(style):
    cat, dog = style.format("cat"), style.format("dog")
    assert submitted(f"id,{dog},{cat}\n0,0.75,0.25\n", 1, **PETS) == [0.75]
    assert submitted(f"id,{dog}\n0,0.75\n", 1, **PETS) == [0.75]
    assert "named for the class 'cat'" in refusal(submitted, f"id,{cat}\n0,0.25\n", 1, **PETS)


@pytest.mark.parametrize("name", ["resnet_cat_v2", "isCat", "not_dog", "cat"])
def test_any_name_for_the_other_class_is_refused(name):
    for content in (f"id,{name}\n0,0.25\n", {name: [0.25]}, pd.Series([0.25], name=name)):
        assert "positive class" in refusal(submitted, content, 1, **PETS)


@pytest.mark.parametrize(
    ("name", "classes"),
    [
        ("category_score", ("cat", "dog")),
        ("fold_0", "01"),
        ("y_pred", "yn"),
        ("my_spam", ("not_spam", "spam")),
    ],
)
def test_a_name_that_only_resembles_the_other_class_is_read(name, classes):
    assert submitted(f"id,{name}\n0,0.25\n", 1, "ranking", classes=tuple(classes)) == [0.25]


@pytest.mark.parametrize("classes", [("cat", "dog"), ("0", "1"), ("1", "2"), ("a", "b", "c")])
@pytest.mark.parametrize("index", [False, True])
def test_an_array_of_probabilities_that_pandas_saved(classes, index):
    rows = np.eye(len(classes))[[1, 0, 0]] / 2 + np.eye(len(classes))[1] / 2
    for frame in (pd.DataFrame(rows), pd.DataFrame(rows, columns=classes).iloc[:, ::-1]):
        assert submitted(frame.to_csv(index=index), 3, "probabilities", classes=classes) == rows.tolist()


def test_numbered_columns_are_refused_where_two_orders_are_likely():
    assert "one column for each class" in refusal(
        submitted, "0,1\n0.25,0.75\n", 1, "ranking", classes=("dog", "cat")
    )


def test_what_tidymodels_and_r_write():
    text = ".pred_class,.pred_cat,.pred_dog\ndog,0.25,0.75\ncat,1,0\n"
    assert submitted(text, 2, **PETS) == [0.75, 0]
    assert submitted(text, 2, classes=("cat", "dog")) == ["dog", "cat"]
    for saved in ('"x"\n"1" 0.5\n"2" 2\n', '"","x"\n"1",0.5\n"2",2\n', "pred\n1 0.5\n2 2\n"):
        assert submitted(saved, 2, "number") == [0.5, 2]
    assert submitted("id y\nb 2\na 1\n", "ab") == submitted("id y\n1 b 2\n2 a 1\n", "ab") == ["1", "2"]


@pytest.mark.parametrize(
    "inside",
    [
        {"predictions": ["x", "y"]},
        {"predictions": {"1": "y", "0": "x"}},
        {"ids": [1, 0], "predictions": ["y", "x"]},
        {"data": [{"id": 1, "y": "y"}, {"id": 0, "y": "x"}]},
    ],
)
def test_predictions_beside_notes(inside):
    content = {"model": "mine", "seed": 3, **inside}
    assert submitted(content, 2) == submitted(json.dumps(content), 2) == ["x", "y"]


@pytest.mark.parametrize("ids", [["test_a[1,2]", "test_a[3,4]"], ["f(1, 2)", "g", "t[(1,2),(3,4)]"]])
def test_ids_with_commas_in_brackets(ids):
    assert read_items(upload("id\n" + "\n".join(ids)), Layout("score")).ids.texts() == ids
    assert "no header" in refusal(read_items, upload("\n".join(ids)), Layout("score"))
    assert "more cells" in refusal(submitted, "id,score\n" + "".join(f"{id},1\n" for id in ids), ids, "score")
    assert submitted(delimited([["id", "score"], *([id, 1] for id in ids)]), ids, "score") == [1] * len(ids)


def numbers(cells, separator=",", expects="number", **layout):
    return submitted(delimited([["id", "y"], *enumerate(cells)], separator), len(cells), expects, **layout)


@pytest.mark.parametrize("separator", ",;")
@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["1,200.50", "45,000", "950"], [1200.5, 45000, 950]),
        (["1.200,50", "45.000", "0,125"], [1200.5, 45000, 0.125]),
        (["1,200,000", "1,001"], [1200000, 1001]),
        (["1,200", "0,5"], [1.2, 0.5]),
        (["1 200,5", "1\u202f200", "1'200"], [1200.5, 1200, 1200]),
        (["100%", "12.5 %", "7%"], [1, 0.125, 0.07]),
        (["$1,200.50", "-$3", "(4.5)", "5 €"], [1200.5, -3, -4.5, 5]),
    ],
)
def test_numbers_as_people_write_them(cells, values, separator):
    assert numbers(cells, separator) == values


@pytest.mark.parametrize("separator", ",;")
@pytest.mark.parametrize("cells", [["950", "1,200", "45,000"], ["1,200.5", "1.200,5"], ["1,200,000", "0,5"]])
def test_numbers_that_could_be_read_two_ways(cells, separator):
    assert "thousands" in refusal(numbers, cells, separator)


def test_the_range_settles_some_doubts_and_raises_others():
    assert numbers(["1,000", "0"], ";", "score") == [1, 0]
    assert "50 or 0.5" in refusal(numbers, ["50%"], limits=(0, 100))


@given(
    st.lists(st.integers(-(10**10), 10**10), min_size=1, max_size=4),
    st.integers(0, 3),
    st.sampled_from([("", "."), ("", ","), (",", "."), (".", ","), (" ", ",")]),
)
def test_a_column_in_one_style_is_read_exactly_or_refused(wholes, places, marks):
    values = [whole / 10**places for whole in wholes]
    cells = [f"{value:,.{places}f}".translate({44: marks[0], 46: marks[1]}) for value in values]
    try:
        assert numbers(cells, ";") == values
    except InputError as error:
        assert "thousands" in str(error)
        assert all(cell.count(",") + cell.count(".") <= 1 for cell in cells)


def test_rounding_alone_is_no_reason_to_refuse():
    above, below = float(np.nextafter(np.float32(1), np.float32(2))), -1e-17
    assert submitted([above, below], 2, "score") == [1, 0]
    assert submitted([1 - 1e-16, 1e-17], 2, "score", binary=True) == [1, 0]
    for content in ([above], [[below, 1]]):
        assert submitted(content, 1, "probabilities", classes=("a", "b")) == [[0, 1]]
    assert labels([0.1 + 0.2], "number", limits=(0, 0.3)) == {"0": 0.3}
    assert "outside" in refusal(submitted, [1.001], 1, "score")
    assert "outside" in refusal(labels, [2e-9], "number", limits=(0, 1e-9))


@pytest.mark.parametrize("forms", [("class",), ("ranking",), ("probabilities",)])
def test_logits_are_read_through_the_softmax(forms):
    logits = np.array([[-3, 0, 2], [0.5, 0.25, 0.125], [-1, -2, -0.5]])
    read = submitted(logits, 3, classes=tuple("abc"), wanted={"forms": forms})
    assert np.allclose(read, np.exp(logits) / np.exp(logits).sum(axis=1, keepdims=True))


def test_logits_that_are_far_apart_keep_their_order():
    assert submitted([[-3000, -1000, 2]], 1, "ranking", classes=tuple("abc")) == [[-3000, -1000, 2]]
    first, second = submitted([[-50, 50], [-60, 60]], 2, "ranking", classes=("a", "b"))
    assert first < second


@pytest.mark.filterwarnings("ignore::peekless.PeeklessWarning")
@pytest.mark.parametrize("declared", [False, True])
@pytest.mark.parametrize(("truth", "said"), [((False, True), "FT"), ("FT", ("FALSE", "TRUE")), ("FT", "FT")])
def test_t_and_f_are_booleans(truth, said, declared):
    holdout = Holdout.create(None, labels=list(truth) * 500, classes=list(truth) if declared else None)
    assert holdout.submit(list(said) * 500).best_score == 1


def test_t_and_f_among_other_classes_are_letters():
    assert Holdout.create(None, labels=list("01tf") * 500).submit(list("ft10") * 500).best_score in (0, None)


def test_classes_in_another_encoding():
    saved = "id,y\n0,кот\n".encode("cp1251")
    assert "save it as UTF-8" in refusal(submitted, saved, 1, classes=("кот", "пёс"))
    for read in (labels, lambda saved: submitted(saved, 1)):
        assert "save it as UTF-8" in refusal(read, saved)


@pytest.mark.parametrize("save", [lambda rows: delimited(rows).encode(), workbook])
@pytest.mark.parametrize(("name", "is_usual"), [("Price", True), ("y_pred", True), ("age", False)])
def test_an_upload_is_told_which_column_was_read(name, is_usual, save):
    told = []
    file = Upload("p", save([["id", name], ["a", 3]]), on_column=told.append)
    read_predictions(file, ids_of("a"), Layout("number", target_column="price"))
    assert told == [ColumnRead(name, "price", is_usual)]
