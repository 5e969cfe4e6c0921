"""Whatever is given ends in the right result or a clear error."""

import csv
import os
import random
import unicodedata
import zipfile
from contextlib import suppress
from decimal import Decimal
from io import BytesIO

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from peekless import InputError
from peekless._tables.columns.classes import canonical
from peekless._tables.ids import Ids
from peekless._tables.layout import Layout
from peekless._tables.solution import Solution, read_items, read_solution
from peekless._tables.submission import read_predictions
from tests.tables.tables import (
    FORMS,
    delimited,
    ids_of,
    labels,
    layout_of,
    plain,
    refusal,
    submitted,
    upload,
    zipped,
)

pytestmark = pytest.mark.filterwarnings("ignore::peekless.PeeklessWarning")

LAYOUTS = [
    Layout("class"),
    Layout("class", ("0", "1"), id_column="id", target_column="y"),
    Layout("number", empty_is_wrong=True),
    Layout("probabilities", ("0", "1")),
    Layout("ranking", ("0", "1")),
    layout_of("score", absent_is_worst=True),
]

awkward = st.text("ab1 ,;\t|\"'\né€", min_size=1, max_size=6).map(str.strip).filter(bool)


@settings(max_examples=150)
@given(
    table=st.dictionaries(awkward, awkward.map("x".__add__), min_size=1, max_size=6),
    separator=st.sampled_from(",;\t|"),
    ending=st.sampled_from(["\n", "\r\n", "\n\n"]),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "windows-1252"]),
    title=st.sampled_from(["", "Results\n", "Results, day 2\n\n", "a;b\tc\n"]),
    header=st.sampled_from([["id", "label"], ["ID", "Label"], ["Image_Id", "animal"]]),
)
def test_any_table_however_saved_is_read_exactly(table, separator, ending, quoting, encoding, title, header):
    text = delimited([header, *table.items()], separator, ending, quoting)
    saved = (title + text).encode(encoding)
    if "\n" in "".join([*table, *table.values()]) and all(separator in it for it in text.splitlines() if it):
        # Each line could as well be a row, with a stray quote in two of them.
        assert "quotation mark" in refusal(labels, saved)
        return
    classes = tuple({"a", *table.values()})
    assert labels(saved, classes=classes) == table
    assert submitted(saved, sorted(table), classes=classes) == [table[id] for id in sorted(table)]


@given(
    st.lists(st.from_regex(r"[+-]?0{0,2}[0-9]{1,20}", fullmatch=True), min_size=1, max_size=4, unique=True)
)
def test_ids_that_look_like_numbers_keep_their_text(texts):
    assert Ids.from_bytes(ids_of(texts).to_bytes()).texts() == texts


number = st.from_regex(r"[+-]?([012]{1,3}\.?[012]{0,2}|\.[012]{1,2})(e-?[0-4]{1,2})?", fullmatch=True)


@given(st.lists(number, min_size=2, max_size=8))
def test_numbers_are_one_class_exactly_if_equal(texts):
    assert all(Decimal(canonical(text)) == Decimal(text) for text in texts)
    assert all(canonical(text) == canonical(f"{Decimal(text):.60f}") for text in texts)


def read_every_way(source, layout):
    """How many of the three readers took `source`. Anything but a result or a bare `InputError` is raised."""
    ids, taken = ids_of(["0", "1", "2"]), 0
    for read in (read_solution, read_items, lambda source, layout: read_predictions(source, ids, layout)):
        try:
            result = read(source, layout)
        except InputError as error:
            assert error.__cause__ is None
            assert error.__context__ is None or error.__suppress_context__
            assert "Cc" not in map(unicodedata.category, str(error).replace("\n", ""))
            assert str(error).endswith(".")
        else:
            taken += 1
            if isinstance(result, Solution):
                texts = result.ids.texts()
                assert len(set(texts) - {""}) == len(texts) > 0
                assert result.labels is None or len(result.labels) == len(texts)
            else:
                check_submission(result, layout)
    return taken


def check_submission(values, layout):
    assert len(values) == 3
    if layout.expects == "class" and not isinstance(values, np.ndarray):
        assert "" not in plain(values)
        assert not layout.classes or set(plain(values)) <= set(layout.classes)
    elif layout.expects == "number":
        assert not np.isinf(values).any()
    elif layout.expects == "ranking":
        assert np.isfinite(values).all()
    else:
        assert not ((values < 0) | (values > 1)).any() or layout.expects == "class"
        assert layout.expects != "probabilities" or np.allclose(values.sum(axis=1), 1)


scalars = st.one_of(
    st.none(),
    st.booleans(),
    st.integers(),
    st.floats(),
    st.binary(max_size=2),
    st.complex_numbers(),
    st.sampled_from(["0", "1", "2", "id", "y", "", "\ud800", "\0", 10**400]),
)
nests = st.recursive(
    scalars,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(scalars, inner, max_size=3),
    max_leaves=9,
)


@settings(max_examples=200)
@given(nests.filter(lambda source: not isinstance(source, str | int)), st.sampled_from(LAYOUTS))
def test_any_object_ends_in_a_result_or_a_clear_error(source, layout):
    read_every_way(source, layout)


PIECES = [
    *(bytes([byte]) for byte in b',;\t\n\r" \0[]{}:\\.-e9\xff\x1b'),
    b"id",
    b"Usage",
    b"nan",
    b"null",
    b"1e999",
]


def mutated(data, draw):
    if data.startswith(b"PK") and draw.random() < 0.8:
        with suppress(zipfile.BadZipFile), zipfile.ZipFile(BytesIO(data)) as archive:
            members = {name: archive.read(name) for name in archive.namelist()}
            name = draw.choice([name for name in members if "theme" not in name])
            return zipped(members | {name: mutated(members[name], draw)})
    data = bytearray(data)
    for _ in range(draw.choice([1, 1, 2, 5])):
        at, other = draw.randrange(len(data) + 1), draw.randrange(len(data) + 1)
        new = draw.choice([draw.choice(PIECES), draw.randbytes(1), data[other : other + 8], b""])
        data[at : at + draw.choice([0, 1, len(new), len(new)])] = new
    return bytes(data)


@pytest.mark.parametrize("rounds", [200, pytest.param(2_000, marks=pytest.mark.slow)])
def test_mutated_files_end_in_a_result_or_a_clear_error(rounds):
    """Set PEEKLESS_FUZZ_SEED to try other mutations."""
    draw = random.Random(f"{rounds} {os.environ.get('PEEKLESS_FUZZ_SEED', '')}")
    saved = [upload(save([["id", "y"], [2, 1.0], [0, 0.0], [1, 1.0]])) for save in FORMS.values()]
    seeds = [file.data for file in saved if hasattr(file, "data")]
    taken = [
        read_every_way(upload(mutated(draw.choice(seeds), draw)), draw.choice(LAYOUTS)) for _ in range(rounds)
    ]
    assert {0, 3} <= set(taken)
