"""One table, saved in many ways, gives one result."""

import bz2
import io
import json
import lzma
import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import polars as pl
import pytest

from peekless._tables.ids import Ids
from peekless._tables.layout import Layout
from peekless._tables.solution import read_items, read_solution
from tests.tables.tables import FORMS, labels, parquet, plain, refusal, solved, submitted, workbook, zipped

CLASSES = [["id", "label"], ["10", "café"], ["007", "NA"], ["7", "None"], ["2", "a, b"]]
NUMBERS = [["image_id", "value"], ["b", 0.123456789012345], ["a", -2.5], ["é", 1.5e-12], ["d", 1234.5]]


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_classes(form):
    saved = FORMS[form](CLASSES)
    classes = tuple(label for _, label in CLASSES[1:])
    assert labels(saved, classes=classes) == dict(CLASSES[1:])
    read = submitted(saved, ["2", "7", "007", "10"], id_column="id", target_column="label", classes=classes)
    assert read == list(classes[::-1])


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_numbers(form):
    saved = FORMS[form](NUMBERS)
    assert labels(saved, "number") == dict(NUMBERS[1:])
    assert submitted(saved, ["a", "b", "d", "é"], "number") == [-2.5, 0.123456789012345, 1234.5, 1.5e-12]


@pytest.mark.parametrize("form", FORMS)
def test_every_form_matches_probability_columns_by_name(form):
    saved = FORMS[form]([["id", "dog", "cat", "eel"], [1, 0.5, 0.25, 0.25], [0, 0.0, 1.0, 0.0]])
    got = submitted(saved, ["0", "1"], "probabilities", classes=("cat", "dog", "eel"))
    assert got == [[1, 0, 0], [0.25, 0.5, 0.25]]


@pytest.mark.parametrize("compress", [bz2.compress, lzma.compress])
def test_other_compression(compress):
    assert labels(compress(b"id,y\n1,a\n")) == {"1": "a"}


@pytest.mark.parametrize("orient", ["records", "columns", "index", "split"])
def test_json_as_pandas_writes_it(orient):
    frame = pd.DataFrame({"label": ["b", "a"]}, index=pd.Index([5, 3], name="id"))
    frame = frame.reset_index() if orient == "records" else frame
    assert submitted(frame.to_json(orient=orient), ["3", "5"]) == ["a", "b"]


def test_json_keeps_long_ids_and_refuses_a_repeated_key():
    assert labels('[{"id": 12345678901234567890123, "y": 1.0}]') == {"12345678901234567890123": "1"}
    assert submitted('{"2": "c", "0": "a", "1": "b"}') == ["a", "b", "c"]
    assert "'1' repeated" in refusal(submitted, '{"0": "a", "1": "b", "2": "c", "1": "d"}')
    assert "line 2" in refusal(submitted, '{"id": 0, "y": 1}\n{"id": 1, "y": }')


@pytest.mark.parametrize(
    "make",
    [
        list,
        tuple,
        iter,
        np.array,
        pl.Series,
        pd.Series,
        pd.Categorical,
        lambda values: np.array(values, dtype=np.float32),
        lambda values: np.array(values, dtype=">u2"),
        lambda values: np.array(values).astype("S"),
        lambda values: np.array(values)[:, None],
        lambda values: [np.int64(value) for value in values],
        lambda values: pd.Series(values, dtype="Int64"),
        lambda values: pl.DataFrame({"guess": values}),
        lambda values: pl.Series(values).cast(pl.String).cast(pl.Categorical),
        lambda values: dict(enumerate(values)),
    ],
)
@pytest.mark.parametrize("values", [[3, 0, 255], [3, 0, 1000]])
def test_objects(make, values):
    assert submitted(make(values), 3) == list(map(str, values))
    assert submitted(make(values), 3, "number") == values
    assert list(labels(make(values)).values()) == list(map(str, values))


@pytest.mark.parametrize("kind", [np.int8, np.int64, np.float64])
def test_negative_classes(kind):
    assert submitted(np.array([-128, 127, -1], dtype=kind), 3) == ["-128", "127", "-1"]


def test_plain_arrays_and_lists_import_no_table_library():
    code = (
        "import sys, numpy as np, peekless\n"
        "holdout = peekless.Holdout.create(None, labels=np.arange(5000) % 3)\n"
        "for made in (np.arange(5000) % 2, np.ones(5000), ['1'] * 5000): holdout.submit(made)\n"
        "print({'polars', 'pandas', 'bs4'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"


def test_a_pandas_index_is_matched_to_the_ids():
    series = pd.Series(["c", "a", "b"], index=[2, 0, 1])
    assert (
        submitted(series)
        == submitted(series.rename_axis("id"), 3)
        == submitted(series.to_frame("y"))
        == ["a", "b", "c"]
    )
    assert submitted(series.to_csv()) == submitted(pd.read_csv(io.StringIO(series.to_csv()))) == list("abc")
    assert submitted(parquet(pl.DataFrame({"y": list("cab"), "__index_level_0__": [2, 0, 1]}))) == list("abc")
    assert labels(series) == {"2": "c", "0": "a", "1": "b"}
    assert ".to_numpy()" in refusal(submitted, pd.Series(["a", "b", "c"]), ["7", "8", "9"])


def test_columns_of_one_frame_stay_together():
    frame = pd.DataFrame({"key": [1, 2, 0], "y": ["a", "b", "c"], "site": ["x", "x", "z"]})
    solution = read_solution(frame.y, Layout("class"), ids=frame.key, groups=frame.site)
    assert (solution.ids.texts(), plain(solution.labels)) == (["1", "2", "0"], ["a", "b", "c"])
    assert solution.groups.tolist() == [0, 0, 1]
    assert solved(frame.y, beside={"groups": frame.site[::-1]}).groups.tolist() == [0, 0, 1]


def test_rows_of_probabilities():
    rows = [[0.25, 0.75], [1.0, 0.0]]
    for given in (
        rows,
        np.array(rows),
        {1: rows[1], 0: rows[0]},
        {1: {"yes": 0, "no": 1}, 0: {"no": 0.25, "yes": 0.75}},
        json.dumps([{"id": 0, "p": rows[0]}, {"id": 1, "p": rows[1]}]),
        parquet(pl.DataFrame({"id": [0, 1], "p": rows})),
        "id,prob_yes,prob_no\n0,.75,.25\n1,0,1",
        [0.75, 0],
    ):
        assert submitted(given, 2, "probabilities", classes=("no", "yes")) == rows
        assert submitted(given, 2, "ranking", classes=("no", "yes")) == [0.75, 0]


class Dataset:
    """What Arrow's tables and the datasets built on them have in common. Its pictures must not be decoded."""

    column_names = ("image", "input_ids", "id", "label")

    def __len__(self):
        return 2

    def __getitem__(self, name):
        return {"id": ["b", "a"], "label": [1, 0]}[name]


def test_tables_of_other_libraries_are_read_by_their_protocols():
    pa = pytest.importorskip("pyarrow")

    columns = {"id": ["b", "a"], "label": [1, 0]}
    for table in (pa.table(columns), pa.record_batch(columns)):
        assert submitted(table, "ab") == ["0", "1"]
    assert submitted(pa.chunked_array([[1], [0]]), 2) == ["1", "0"]
    assert labels(Dataset()) == {"b": "1", "a": "0"}
    assert labels(pa.table({"text": ["a", "a"], "label": [1, 0]})) == {"0": "1", "1": "0"}
    assert read_items(pa.table({"question": ["a", "a"]}), Layout("score")).ids.texts() == ["0", "1"]
    assert "one split" in refusal(labels, {"train": pa.table(columns), "test": pa.table(columns)})


@pytest.mark.slow
def test_a_hugging_face_dataset_and_the_logits_of_a_model():
    datasets, torch = pytest.importorskip("datasets"), pytest.importorskip("torch")
    rows = datasets.Dataset.from_dict({"idx": [7, 8, 9], "text": list("abc"), "label": [0, 1, 1]}).select(
        [2, 0]
    )
    for each in (rows, rows.with_format("torch"), rows.with_format("numpy")):
        assert labels(each) == {"9": "1", "7": "0"}
        assert submitted(each["label"], 2) == ["1", "0"]
    logits = torch.tensor([[-1.0, 2.0], [0.5, -0.25]], requires_grad=True)
    for given in (logits, logits.bfloat16(), list(logits)):
        read = submitted(given, 2, "probabilities", classes=("0", "1"))
        assert np.allclose(read, logits.softmax(1).tolist())


def test_npy_is_read_and_pickles_never_are(tmp_path):
    class Trap:
        def __reduce__(self):
            return (tmp_path / "sprung").touch, ()

    for name, array in {"plain": np.array([1, 0, 1]), "objects": np.array([Trap()] * 3)}.items():
        np.save(tmp_path / name, array)
    assert submitted(tmp_path / "plain.npy", 3) == ["1", "0", "1"]
    assert "pickle" in refusal(submitted, tmp_path / "objects.npy", 3)
    assert "pickle" in refusal(submitted, pickle.dumps(Trap()))
    assert not (tmp_path / "sprung").exists()


def test_quotes_as_people_type_them():
    text = 'id,label\n1,5" disk\n2, "a, ""b"""\n3,"two\nlines"\n4,say "hi"\n'
    assert labels(text) == {"1": '5" disk', "2": 'a, "b"', "3": "two\nlines", "4": 'say "hi"'}


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "empty"),
        ("id,label\n", "no rows"),
        ("0,a\n1,b\n2,c\n", "no header"),
        ("id,label\n0,0,5\n1,0,25\n2,1,0\n", "more cells in line 2"),
        ("id,label\n" + "0,a\n" * 100 + "1,b,c\n", "more cells in line 102"),
        ('id,label\n0,a\n1,"b\n2,c\n', "quotation mark in line 3"),
        ("id,label,label\n0,a,b\n", "Several columns|not clear which column|any of the columns"),
        ("id:label\n0:a\n1:b\n2:c\n", "commas, semicolons or tabs"),
        ("id,label\n0,a\n".encode("utf-16-le"), "UTF-16"),
        (b"\x1f\x8b\x08\0\0\0", "damaged"),
        (b"PAR1\0\0\0\0PAR1", "damaged"),
        (zipped({"a.csv": "id,y\n", "b.csv": "id,y\n"}), "2 files"),
        (zipped({"a.csv": "id,y\n0,a\n"})[:-30], "damaged"),
        (workbook([["id", "y"], [0, 1]], [["id", "y"], [0, 2]]), "several sheets"),
        ("```\nid,y\n0,a\n```", "code fence"),
        ('// exported\n{"id": 0, "y": "a"}', "JSON with a comment"),
        (b"id,y\n0,\x81\xff\0\x8d\x90\x9d", "UTF-8"),
        ('{\n "cells": [\n  {"cell_type": "code", "source": []}], "nbformat": 4}', "a notebook"),
        ('{"nbformat":4,"nbformat_minor":0,"metadata":{},"cells":[]}', "a notebook"),
        ("<!DOCTYPE html><html>", "web page"),
        (b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR", "a picture"),
        (b"\xff\xd8\xff\xe0\0\x10JFIF", "a picture"),
        (b"\0\0\0\x18ftypheic", "a picture"),
        (None, "got NoneType"),
        ({"a", "b", "c"}, "got set"),
        ([[1], [2, 3], [4]], "list"),
        ([1, [2], 3], "list"),
    ],
    ids=lambda value: value[:30] if isinstance(value, str) else "",
)
def test_what_cannot_be_read_is_refused_with_its_cause(content, cause):
    for read in (labels, submitted):
        message = refusal(read, content)
        assert any(words in message for words in cause.split("|")), message


def test_paths_that_are_no_file(tmp_path):
    assert "no such file" in refusal(submitted, tmp_path / "absent.csv")
    assert "directory" in refusal(submitted, tmp_path)


def test_cells_of_several_lines_are_read_and_stray_quotes_swallow_no_rows():
    rows = {str(at): f"line\n{at % 7}" for at in range(60)} | {"007": "x", "b": "y"}
    assert labels("id,y\n" + "".join(f'{id},"{label}"\n' for id, label in rows.items()) + "\n" * 99) == rows
    for separator in ",\t;":
        stray = 'id,text,label\n1,fine,a\n2,"Hello,b\n3,so,a\n4,it ends",b\n5,fine,a\n'.replace(
            ",", separator
        )
        assert "quotation mark in line 3" in refusal(labels, stray)
    assert "quotation mark in line 2" in refusal(submitted, 'prediction\n"a\nb"\nc\n', 2)


@pytest.mark.parametrize(
    ("stored", "texts"),
    [
        (b"ids/1 positions\n3", ["0", "1", "2"]),
        (b"ids/1 int32\n\x07\0\0\0\0\x01\0\0", ["7", "256"]),
        (b"ids/1 int64\n\0\0\0\0\x01\0\0\0", ["4294967296"]),
        (b"ids/1 texts\n007\0caf\xc3\xa9", ["007", "café"]),
        (b'ids/1 fingerprinted\n[["a", "f00d"], ["b", null]]', ["a", "b"]),
    ],
)
def test_stored_ids_open_and_store_again_unchanged(stored, texts):
    ids = Ids.from_bytes(stored)
    assert (ids.texts(), len(ids), ids.find(texts[-1]), ids.to_bytes()) == (
        texts,
        len(texts),
        len(texts) - 1,
        stored,
    )
    assert "No item has the id" in refusal(ids.find, "absent")


def test_many_long_ids_are_stored_and_joined():
    ids = [f"{at:x>2000}" for at in range(3_000)]
    assert submitted({id: at for at, id in reversed(list(enumerate(ids)))}, ids, "number") == list(
        range(3_000)
    )


def test_ids_from_a_newer_release_are_refused():
    from peekless import StorageError

    with pytest.raises(StorageError, match="newer release"):
        Ids.from_bytes(b"ids/2 positions\n3")
