"""What pandas, spreadsheets and tensor libraries do to a table on its way here."""

import json

import numpy as np
import pandas as pd
import polars as pl
import pytest

from peekless._tables.layout import Layout
from peekless._tables.solution import read_items
from tests.tables.tables import labels, parquet, refusal, solved, submitted, upload


def with_range_index(name, start, stop, step):
    """pandas keeps evenly spaced ids in the file's metadata, and writes no column for them."""
    index = {"kind": "range", "name": name, "start": start, "stop": stop, "step": step}
    return parquet(
        pl.DataFrame({"y": list("abc")}), metadata={"pandas": json.dumps({"index_columns": [index]})}
    )


def test_an_index_that_parquet_holds_as_a_range():
    assert submitted(with_range_index(None, 2, -1, -1)) == ["c", "b", "a"]
    assert labels(with_range_index("id", 1, 4, 1)) == {"1": "a", "2": "b", "3": "c"}
    assert read_items(upload(with_range_index("id", 1, 4, 1)), Layout("score")).ids.texts() == ["1", "2", "3"]
    assert submitted(with_range_index("key", 0, 3, 1), ["2", "0", "1"]) == ["c", "a", "b"]


@pytest.mark.parametrize("bounds", [(0, 3, 1), (5, 10**15, 1), (1, 4, 0), ("a", 3, 1), (2**70, 2**70 + 3, 1)])
def test_a_range_that_is_the_default_or_does_not_fit_gives_no_ids(bounds):
    assert "no column of ids" in refusal(submitted, with_range_index(None, *bounds))


def test_points_between_semicolons_that_may_mark_thousands():
    assert "thousands" in refusal(submitted, "id;y\n0;1.200\n1;950\n2;12.500\n", 3, "number")
    assert "thousands" in refusal(labels, "id;y\n0;1.200\n1;950\n", "number")
    assert submitted("id;y\n0;1.200\n1;0.950\n", 2, "number") == [1.2, 0.95]
    assert submitted("id,y\n0,1.200\n1,9.500\n", 2, "number") == [1.2, 9.5]
    assert submitted("id,y\n0,1.234\n1,950\n", 2, "number") == [1.234, 950]


@pytest.mark.parametrize("separator", ",\t|;")
def test_whole_numbers_beside_three_decimals_are_not_guessed(separator):
    text = "id,y\n0,950\n1,1.200\n2,45.000\n".replace(",", separator)
    for limits in (None, (0, 10**5)):
        assert "thousands" in refusal(submitted, text, 3, "number", limits=limits)
        assert "thousands" in refusal(labels, text, "number", limits=limits)
    assert submitted(text, 3, "number", limits=(0, 999)) == [950, 1.2, 45]


def test_a_missing_value_in_a_lone_column_does_not_shift_the_rows():
    saved = pd.DataFrame({"y": ["a", None, "b"]}).to_csv(index=False)
    assert "(position 1)" in refusal(labels, saved)
    assert submitted(saved + "\n \n", 3, empty_is_wrong=True) == ["a", "", "b"]


class Tensor:
    def __init__(self, values, needs_detaching=False):
        self.values, self.needs_detaching, self.ndim = values, needs_detaching, np.ndim(values)

    def __array__(self, dtype=None, copy=None):
        if self.needs_detaching:
            raise RuntimeError(self.values)
        return np.array(self.values)


def test_a_tensor_for_each_item():
    assert submitted([Tensor([1]), Tensor([0])], 2) == submitted([Tensor(1), Tensor(0)], 2) == ["1", "0"]
    assert submitted([Tensor([1, 3])], 1, "probabilities", classes=("a", "b")) == [[0.25, 0.75]]
    assert "one value" in refusal(submitted, [1, Tensor([1, 0])], 2)
    for given in (Tensor([1, 0], True), [Tensor(1, True)] * 2, [1, Tensor(1, True)]):
        assert ".tolist()" in refusal(submitted, given, 2)


def test_more_of_the_json_that_pandas_writes():
    frame = pd.DataFrame({"id": [2, 0, 1], "y": list("cab")})
    for saved in (
        frame.to_json(orient="table"),
        frame.set_index("id").to_json(orient="table"),
        frame.set_index("id").y.to_json(orient="split"),
    ):
        assert submitted(saved, target_column="y") == ["a", "b", "c"]


@pytest.mark.parametrize("mark", [",", " ", "'", "\xa0", "\u202f"])
def test_ids_with_marks_between_thousands(mark):
    text = f'id,y\n"1{mark}000",b\n1,a\n"1{mark}000{mark}001",c\n'
    assert submitted(text, ["1", "1000", "1000001"]) == ["a", "b", "c"]


def test_the_header_that_pandas_gives_a_series_with_no_name():
    def items(ids):
        return read_items(upload(pd.Series(ids).to_csv(index=False)), Layout("score")).ids.texts()

    assert items(["q1", "q2"]) == ["q1", "q2"]
    assert items([1, 2]) == ["0", "1", "2"]
    assert "If the first is a header" in refusal(submitted, pd.Series([1, 0, 1]).to_csv(index=False), 3)


def test_a_list_of_items_with_empty_columns_beside_it():
    assert read_items(upload("id,,\nq1,,\nq2,,\n"), Layout("score")).ids.texts() == ["q1", "q2"]


def test_a_first_row_that_may_be_data_is_not_taken_for_the_header():
    message = refusal(solved, "ann,SECRET\nbob,x\ncy,z\n")
    assert "no header" in message and "id_column=" in message and "SECRET" not in message
    assert solved("who,what\nann,x\n", target_column="what").layout.target_column == "what"
    assert solved("who,what\nq1,x\nq2,z\n").layout.target_column == "what"
    assert solved('[{"who": "ann", "what": "x"}]').layout.target_column == "what"


def test_columns_are_listed_where_they_are_surely_names():
    text, listed = "who,a,b\nann,x,z\n", "The columns are 'who', 'a', 'b'"
    assert listed in refusal(labels, text, id_column="who", target_column="c")
    assert listed in refusal(labels, parquet(pl.read_csv(text.encode())), target_column="c")
    assert "columns are" not in refusal(labels, text, target_column="c")


@pytest.mark.parametrize("prefix", ["p", "X", "class"])
def test_numbered_classes_straight_after_a_prefix(prefix):
    layout = {"expects": "ranking", "classes": ("0", "1")}
    assert submitted(f"id,{prefix}1,{prefix}0\n0,0.75,0.25\n", 1, **layout) == [0.75]
    assert "positive class" in refusal(submitted, f"id,{prefix}0\n0,0.25\n", 1, **layout)


def test_true_labels_are_not_taken_for_ids():
    frame = pd.DataFrame({"y_true": [0, 1], "y_pred": ["b", "a"]}, index=[1, 0])
    assert submitted(frame, "01") == ["a", "b"]


@pytest.mark.parametrize("unit", ["s", "ns"])
def test_dates_as_ids(unit):
    days = ["2024-01-01", "2024-01-02"]
    assert submitted(pd.Series(["b", "a"], pd.to_datetime(days[::-1]).as_unit(unit)), days) == ["a", "b"]
