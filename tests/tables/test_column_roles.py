"""A column is given a role only where no other could as well be meant."""

import io

import numpy as np
import pandas as pd
import pytest

from peekless._tables.layout import Layout
from peekless._tables.sending import as_parquet
from peekless._tables.solution import read_solution
from tests.tables.tables import layout_of, refusal, submitted, upload

CHURN = {"target_column": "churn", "classes": ("0", "1")}
FORMS = ["class", "number", "ranking", "probabilities"]


@pytest.mark.parametrize("expects", FORMS)
@pytest.mark.parametrize("name", ["gbm", "churn_pred", "output", "forecast", "p1", "churn_score", "age"])
def test_the_solutions_column_is_never_scored_beside_another(expects, name):
    text = f"id,churn,{name}\n0,1,0\n1,0,1\n"
    for content in (text, pd.read_csv(io.StringIO(text)), pd.read_csv(io.StringIO(text)).to_dict("list")):
        said = refusal(submitted, content, 2, expects, **CHURN)
        assert f"'churn', '{name}'" in said and "column=" in said
    chosen = submitted(text, 2, expects, wanted={"column": name}, **CHURN)
    assert chosen == submitted([0, 1], 2, expects, **CHURN)


@pytest.mark.parametrize("target", [None, "prediction", "label"])
@pytest.mark.parametrize("expects", FORMS)
def test_the_samples_constant_is_not_scored_beside_the_predictions(expects, target):
    text = "id,prediction,target\n0,0,1\n1,0,0\n"
    assert "'prediction', 'target'" in refusal(
        submitted, text, 2, expects, target_column=target, classes=("0", "1")
    )
    by_class = "id,0,1,target\n0,0.5,0.5,0.9\n1,0.5,0.5,0.2\n"
    assert "'target'" in refusal(submitted, by_class, 2, expects, target_column=target, classes=("0", "1"))
    assert "'score', 'acc'" in refusal(submitted, "id,score,acc\n0,0,1\n1,0,0\n", 2, "score")


@pytest.mark.parametrize("name", ["prediction", "pred", "y_pred", "Predicted label"])
def test_a_column_that_is_named_for_predictions_is_scored_beside_the_labels(name):
    assert submitted(f"id,text,churn,{name}\n0,x,1,0\n1,y,0,1\n", 2, **CHURN) == ["0", "1"]
    assert submitted(f"id,churn,{name}\n0,1,0.25\n1,0,1\n", 2, "ranking", **CHURN) == [0.25, 1]


def test_classes_beside_their_probabilities_are_not_ranked():
    text = "id,prediction,probability\n0,1,0.7\n1,0,0.2\n"
    assert "'prediction', 'probability'" in refusal(submitted, text, 2, "ranking", **CHURN)
    assert submitted(text, 2, **CHURN) == ["1", "0"]
    both = "id,churn,p0,p1\n0,1,0.75,0.25\n1,0,0.5,0.5\n"
    assert submitted(both, 2, "ranking", **CHURN) == [0.25, 0.5]
    assert "column=" in refusal(submitted, both, 2, **CHURN)


def test_a_column_with_no_name_or_no_ids_beside_it_is_a_rival_too():
    assert "no name" in refusal(submitted, "id,,churn\n0,1,0\n1,0,1\n", 2, **CHURN)
    frame = pd.DataFrame({"churn": [0, 1], "gbm": [1, 0], "Unnamed: 3": None})
    assert "'churn', 'gbm'" in refusal(submitted, frame, 2, **CHURN)
    assert submitted(frame, 2, wanted={"column": "gbm"}, **CHURN) == ["1", "0"]
    assert submitted(frame, 2, wanted={"column": "churn"}, **CHURN) == ["0", "1"]


def test_floats_cannot_tell_classes_that_are_one_number():
    assert "as text" in refusal(submitted, [250.1, 250.10], 2, classes=("250.1", "250.10"))


def test_the_hosts_own_columns_are_no_rivals():
    text = "id,sex,site,Usage,churn,Remarks\n0,F,a,Public,1,fine\n"
    assert submitted(text, 1, slice_columns=("sex",), group_column="site", **CHURN) == ["1"]


def test_a_holdout_of_items_suggests_its_own_header():
    for text in ("id\nq1\nq2\n", "score\n1\n0\n", "q1,1\nq2,0\n"):
        assert "'id,score'" in refusal(submitted, text, ["q1", "q2"], "score")
        assert "'id,acc'" in refusal(submitted, text, ["q1", "q2"], "score", scores=["acc"])


@pytest.mark.parametrize("classes", [("1", "0"), ("True", "False")])
@pytest.mark.parametrize("cells", [[1, 0], [1.0, 0.0], [True, False], "id,y\n0,1\n1,0\n"])
@pytest.mark.parametrize(("expects", "form"), [(a, b) for a in FORMS[2:] for b in ("class", *FORMS[2:])])
def test_whole_numbers_that_say_opposite_things_as_classes_and_as_probabilities(
    classes, cells, expects, form
):
    settings = {"expects": expects, "wanted": {"forms": (form,)}}
    assert "opposite things" in refusal(submitted, cells, 2, classes=classes, **settings)
    assert submitted(cells, 2, classes=classes[::-1], **settings)
    assert submitted(cells, 2, classes=classes) == list(classes)


def test_hard_classes_in_falling_order_are_not_ranked():
    for classes in (("2", "1"), ("1", "-1")):
        assert "opposite things" in refusal(submitted, list(map(int, classes)), 2, "ranking", classes=classes)


def test_one_column_of_probabilities_needs_a_positive_class():
    layout = {"classes": ("fraud", "ok"), "has_positive": False, "wanted": {"forms": ("probabilities",)}}
    assert "either class" in refusal(submitted, [0.25], 1, **layout)
    assert (
        submitted("id,p_ok\n0,0.25\n", 1, **layout)
        == submitted([[0.75, 0.25]], 1, **layout)
        == [[0.75, 0.25]]
    )


def outcome(content, expects, form):
    try:
        return submitted(content, 2, expects, wanted={"forms": (form,)}, **CHURN)
    except ValueError:
        return None


@pytest.mark.parametrize("expects", ["class", "probabilities"])
@pytest.mark.parametrize(
    "source",
    [
        [1, 0],
        ["1", "0"],
        np.array([0.25, 1], np.float32),
        [[0.25, 0.75], [1, 0]],
        {1: 0, 0: True},
        pd.Series([0.25, 0.5], [1, 0], name="prob_0"),
        pd.DataFrame({"churn": [1, 0], "gbm": [0, 1]}),
        pd.DataFrame({"prediction": [1, 0], "p0": [0.75, 0.5], "p1": [0.25, 0.5], "secret": ["HUSH", "x"]}),
        pd.DataFrame({"id": [1, 0], "prediction": [1, 0], "probability": [0.75, 0.25]}),
    ],
    ids=range(9),
)
def test_an_object_that_is_sent_as_a_file_is_read_alike(source, expects):
    forms = ["class", "ranking", "probabilities"]
    here = [outcome(source, expects, form) for form in forms]
    try:
        sent, _ = as_parquet(source, layout_of(expects, **CHURN))
    except ValueError:
        sent = b""
    assert [outcome(sent, expects, form) for form in forms] == here
    assert b"HUSH" not in sent


@pytest.mark.parametrize("target", ["label", None])
def test_slices_do_not_make_ids_of_the_column_that_they_leave(target):
    def ids(source, **options):
        return read_solution(upload(source), Layout("class", target_column=target), **options).ids.texts()

    frame = pd.DataFrame({"label": ["a", "b"], "sex": ["F", "M"], "rank": [5, 4]}, index=[7, 8])
    assert ids(frame) == ids(frame, slices=["sex"]) == ids(frame.to_csv(), slices=["sex"]) == ["7", "8"]
    assert ids(frame.to_csv(index=False), slices=["sex"]) == ["0", "1"]
    for name in ("person_id", "file"):
        assert ids(frame.rename(columns={"rank": name}), slices=["sex"]) == ["5", "4"]
    assert ids("person,label,sex\n1,a,F\n0,b,M\n", slices=["sex"]) == ["1", "0"]
    assert ids(frame.drop(columns="sex")) == ["5", "4"]


@pytest.mark.parametrize("columns", [["z", "a"], ["prob_z", "prob_a"], [0, 1]])
@pytest.mark.parametrize("ids", [["q2", "q0", "q1"], [2, 0, 1]])
def test_a_dict_of_columns_that_are_named_for_classes(columns, ids):
    rows, classes = [[0.25, 0.75], [1, 0], [0.5, 0.5]], ("0", "1") if 0 in columns else ("z", "a")
    frame = pd.DataFrame(rows, index=ids, columns=columns).iloc[::-1, ::-1]
    for source in (frame.to_dict(), frame.to_json(), frame.to_dict("index"), frame[::-1].to_dict("list")):
        assert submitted(source, ids, "probabilities", classes=classes) == rows


def test_ids_that_are_named_like_the_classes_stay_ids():
    for source in ({0: [0.25, 0.75], 1: [1, 0]}, {0: {0: 0.25, 1: 0.75}, 1: {0: 1, 1: 0}}):
        assert submitted(source, 2, "ranking", classes=("0", "1")) == [0.75, 0]


def test_a_frames_first_column_holds_the_ids_as_a_files_does():
    frame = pd.DataFrame({"customer": [1, 0], "sex": ["F", "M"], "label": ["a", "b"]})
    assert read_solution(frame, Layout("class"), slices=["sex"]).ids.texts() == ["1", "0"]
