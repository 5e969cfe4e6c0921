"""Input that could mean two things is refused, and the mend that the refusal names gives the right score."""

from dataclasses import replace

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.metrics import roc_auc_score

from peekless import Holdout
from peekless._tables.ids import Ids
from peekless._tables.layout import Layout
from peekless._tables.sending import as_parquet
from peekless._tables.solution import read_solution
from peekless._tables.submission import read_predictions
from tests.tables.tables import labels, layout_of, plain, refusal, solved, submitted, workbook

pytestmark = pytest.mark.filterwarnings("ignore::peekless.PeeklessWarning")

DRAW = np.random.default_rng(0)
Y = DRAW.integers(0, 2, 400)
MARGINS = Y - 0.5 + DRAW.normal(size=400)
CHANCES = 1 / (1 + np.exp(-MARGINS))
BINARY = {"classes": ("0", "1")}


def sent(source):
    return as_parquet(source, Layout("class"))[0]


@pytest.mark.parametrize(
    "numbered",
    [
        pd.Series,
        lambda it: pd.DataFrame({"y": it}),
        lambda it: pd.DataFrame({"y": it}).reset_index(),
        lambda it: pd.DataFrame({"y": it}).to_csv(),
        lambda it: pd.DataFrame({"y": it}).to_json(orient="split"),
        lambda it: pl.DataFrame({"y": it}).with_row_index(),
        lambda it: sent(pd.Series(it)),
    ],
)
def test_a_default_index_is_joined_only_where_its_order_agrees(numbered):
    assert ".rename_axis('id')" in refusal(submitted, numbered(list("abc")), "201")
    assert submitted(numbered(list("abc")), "012") == submitted(numbered(list("abc")), 3) == list("abc")


def test_an_index_with_a_name_is_joined():
    series = pd.Series(list("abc"))
    for source in (series.rename_axis("id"), sent(series.rename_axis("key")), series.to_dict()):
        assert submitted(source, "201") == list("cab")
    assert submitted(series.reset_index(name="y"), "201", id_column="index") == list("cab")
    assert "only count its rows" in refusal(submitted, '"","x"\n"1",a\n"2",b\n', "21")


def test_a_shuffled_index_may_be_left_over_where_the_holdout_has_no_ids():
    series = pd.Series(list("abc"), [2, 0, 1])
    for source in (series, series.to_frame("y"), series.to_csv(), sent(series)):
        assert ".to_numpy()" in refusal(submitted, source, 3)
        assert submitted(source, "012") == list("bca")


@pytest.mark.parametrize("header", ["id,text,label", "text,label", "label,text"])
def test_stray_quotes_are_found_among_cells_of_several_lines(header):
    def table(**odd):
        texts = [f"words {at}" for at in range(30)]
        texts[3], texts[4] = '"two\nlines"', '"one, two\nthree, four"'
        texts[5] = '"one, on May 3, 2019\nand, then"'
        texts[6] = '"ends with a break\n"'
        rows = [{"id": at, "text": odd.get(f"row{at}", it), "label": at % 2} for at, it in enumerate(texts)]
        return "\n".join([header, *(",".join(str(row[it]) for it in header.split(",")) for row in rows)])

    assert len(labels(table())) == 30
    assert "quotation mark in line 16" in refusal(labels, table(row10='"Hello', row20='it ends"'))


@pytest.mark.parametrize("expects", ["class", "ranking", "probabilities"])
def test_the_columns_of_folds_are_not_those_of_classes(expects):
    def folds(first):
        return pd.DataFrame({"pred_0": first, "pred_1": first * 0.9})

    for source in (folds(CHANCES), folds(MARGINS), folds(CHANCES).to_numpy()):
        assert "several models" in refusal(submitted, source, 400, expects, **BINARY)
    one_against_the_rest = np.column_stack([0.9 * (1 - CHANCES), CHANCES])
    logits = np.column_stack([0 * MARGINS, MARGINS]) + 9 * DRAW.normal(size=(400, 1))
    for source in (one_against_the_rest, logits):
        read = np.array(submitted(source, 400, expects, **BINARY))
        assert roc_auc_score(Y, read if read.ndim == 1 else read[:, 1]) == pytest.approx(
            roc_auc_score(Y, CHANCES)
        )


def test_classes_in_order_of_rank_are_no_votes():
    scores, classes = DRAW.random((50, 3)), {"classes": ("0", "1", "2")}
    assert "order of rank" in refusal(submitted, scores.argsort(), 50, **classes)
    for source in (pl.DataFrame(scores), pd.DataFrame({"probs": list(scores)})):
        assert (np.argmax(submitted(source, 50, **classes), axis=1) == scores.argmax(axis=1)).all()


def test_two_columns_need_names_where_the_positive_class_sorts_first():
    holdout = Holdout.create(
        None, labels=np.array(["ok", "fraud"])[Y], classes=["ok", "fraud"], metric="auc", step=0.001
    )
    as_sorted = np.column_stack([CHANCES, 1 - CHANCES])
    assert "model.classes_" in refusal(holdout.estimate, as_sorted)
    for source in (pd.DataFrame(as_sorted, columns=["fraud", "ok"]), CHANCES):
        assert holdout.estimate(source).score == pytest.approx(roc_auc_score(Y, CHANCES), abs=0.001)


@pytest.mark.parametrize("name", ["prob_negative", "p_neg", "confidence"])
def test_a_lone_column_that_may_be_for_the_other_class(name):
    text = f"id,{name}\n0,0.5\n1,0.75\n"
    assert "either class" in refusal(submitted, text, 2, "ranking", **BINARY)
    assert submitted(text, 2, "ranking", wanted={"column": name}, **BINARY) == [0.5, 0.75]


@pytest.mark.parametrize("column", ["checkpoint", "temperature", "task", "split"])
def test_rows_that_a_column_parts_are_no_repeats(column):
    def rows(values):
        return pd.DataFrame({"id": list("abcabc"), column: list(values), "score": [1, 1, 1, 0, 0, 0]})

    for read in (lambda it: submitted(it, "abc", "score"), lambda it: as_parquet(it, layout_of("score"))):
        assert f"differ in the column '{column}'" in refusal(read, rows("xxxyyy"))
    assert submitted(rows("xyzxyz"), "abc", "score") == [[[1, 0]]] * 3
    assert submitted(rows("uvwxyz").rename(columns={column: "response"}), "abc", "score") == [[[1, 0]]] * 3


def test_a_column_of_errors_is_not_taken_for_a_score_that_should_rise():
    assert "column=" in refusal(submitted, "id,error\n0,1\n", 1, "score")
    assert submitted("id,error\n0,1\n", 1, "score", wanted={"column": "error"}) == [1]


@pytest.mark.parametrize(
    ("column", "seen", "held"),
    [
        ("group", "train", "test"),
        ("dataSplit", "Train", "Test"),
        ("is_valid", 0, 1),
        ("is_training_image", 1, 0),
    ],
)
def test_training_rows_under_other_names(column, seen, held):
    text, only = f"id,label,{column}\n1,a,{seen}\n2,b,{held}\n", f"{column}={held}"
    assert only.lower() in refusal(solved, text).lower()
    assert labels(text, only=only) == {"2": "b"}


def test_columns_that_only_sound_like_a_split():
    assert len(labels("id,label,test,type\n1,a,assert x,train ticket\n2,b,assert y,test drive\n")) == 2


def test_a_short_table_is_no_sheet_of_notes():
    truth = [["id", "y"], *([at, "a"] for at in range(200))]
    assert "several sheets" in refusal(submitted, workbook(truth[:3], truth), 200)


def test_a_code_for_no_label_is_no_class():
    for gap in (-1, -100):
        assert "like a missing value" in refusal(Holdout.create, None, labels=[0, 1, 2, gap] * 9)
    assert Holdout.create(None, labels=[-1, 0, 1] * 9).status().rows == 27


def test_only_an_index_that_was_reset_is_passed_over():
    assert submitted("index,id,label\n7,0,a\n", 1, target_column="label") == ["a"]
    assert "'label', 'index'" in refusal(submitted, "id,label,index\n0,a,b\n", 1, target_column="label")


def test_a_gap_does_not_rename_whole_numbers():
    frame = pd.DataFrame({"id": range(3), "label": [0, 1, 0], "year": [2020, None, 1]})
    assert list(solved(frame, beside={"slices": "year"}).slices) == ["year=1", "year=2020"]


def test_open_ended_answers_must_include_a_usual_one():
    layout = Layout("class", usual_answers=("no", "yes"))
    assert "'no', 'yes'" in refusal(read_predictions, [1, 0], Ids.positions(2), layout)
    assert "'no', 'yes'" in refusal(read_solution, ["Y", "N"], layout)
    assert plain(read_predictions(["Yes", "maybe"], Ids.positions(2), layout)) == ["yes", "maybe"]
    assert plain(read_predictions([1, 0], Ids.positions(2), replace(layout, usual_answers=()))) == ["1", "0"]


@pytest.mark.parametrize("classes", [[0, 1], [1, 0]])
def test_a_baseline_takes_what_a_later_metric_needs(classes):
    holdout = Holdout.create(None, labels=Y, classes=classes, step=0.001)
    chances, hard = CHANCES if classes[1] else 1 - CHANCES, (CHANCES > 0.5) * 1
    holdout.set_baseline("soft", pd.DataFrame({"id": range(400), "probability": chances}))
    holdout.set_baseline("hard", hard)
    assert "probabilities" in refusal(holdout.estimate, chances)
    for name in ("soft", "hard"):
        assert holdout.compare(hard, against=name).difference == 0
    assert holdout.compare(chances, against="soft", metric="log_loss").difference == 0
