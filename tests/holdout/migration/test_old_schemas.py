"""Layouts and classes of formats 1 and 2 come to the stored schema, and mean what they meant."""

import numpy as np
import pytest

from peekless._holdout.migration.schema import new_classes, new_layout
from peekless._tables.values import Categories, as_written
from tests.tables.tables import plain


def old(classes=None, expects="class", **settings):
    return {"layout": {"expects": expects, "classes": classes}, **settings}


def migrated(texts, settings):
    return new_classes(Categories(texts, np.arange(len(texts))), new_layout(settings))


@pytest.mark.parametrize(
    ("classes", "stored"),
    [
        (["Legit", "Fraud"], ["legit", "fraud"]),
        (["False", "True"], ["0", "1"]),
        (["a", "A", "07"], ["a", "A", "7"]),
    ],
)
def test_stored_classes_get_the_hosts_spelling(classes, stored):
    assert plain(migrated(stored, old(classes))) == classes


def test_open_ended_labels_list_each_text_once():
    labels = migrated(["red fox", "owl", "red\xa0fox"], old())
    assert (labels.texts, plain(labels)) == (["red fox", "owl"], ["red fox", "owl", "red fox"])
    assert new_layout(old()).classes is None


def test_a_custom_metric_goes_on_getting_text_in_lower_case():
    for classes, stored in ((["Legit", "Fraud"], ["legit", "fraud"]), (["False", "True"], ["0", "1"])):
        settings = old(classes, custom={"expects": None})
        assert as_written(migrated(stored, settings), new_layout(settings)).tolist() == stored


def test_only_slices_that_part_all_the_rows_are_taken_for_a_columns():
    half = np.arange(4) < 2
    masks = {"sex=F": half, "sex=M": ~half, "lang=en": half, "old": half}
    layout = new_layout(old(slices=list(masks)), masks)
    assert (layout.slice_columns, layout.mask_slices) == (("sex",), ("lang=en", "old"))


def test_items_scores_rise_from_0_to_1():
    settings = {"layout": {"expects": "score", "score_columns": ["acc", "cost"], "binary": True}}
    scores = new_layout(settings).scores
    assert [(it.name, it.score_range, it.higher_is_better, it.binary) for it in scores] == [
        (name, (0, 1), True, True) for name in ("acc", "cost")
    ]


@pytest.mark.parametrize(
    ("texts", "rows_of_each", "kind", "usual"),
    [
        (["1", "0"], 5, "int", ("0", "1")),
        (["2.5", "0.5"], 5, "float", ("0.5", "2.5")),
        (["paris", "rome"], 4, "text", ()),
        ([f"town {it}" for it in range(101)], 5, "text", ()),
    ],
)
def test_undeclared_classes_keep_their_type_and_rare_ones_stay_secret(texts, rows_of_each, kind, usual):
    layout = new_layout(old(), labels=Categories(texts, np.arange(len(texts)).repeat(rows_of_each)))
    assert (layout.classes, layout.class_type, layout.usual_answers) == (None, kind, usual)
