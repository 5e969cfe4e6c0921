"""People's files, through the public interface."""

import math

import pandas as pd
import pytest

from peekless import Holdout, InputError, PeeklessWarning
from tests.tables.tables import FORMS, upload

pytestmark = pytest.mark.filterwarnings("ignore::peekless.PeeklessWarning")


def saved(path, content):
    path.write_bytes(upload(content).data)
    return path


def table(right):
    return [["id", "label"], *([f"{at:03}", "é" if at < right else "b"] for at in range(100))]


@pytest.mark.parametrize("form", ["UTF-16", "title above semicolons", "zip from a Mac", "Parquet", "xlsx"])
def test_init_and_submit(cli, tmp_path, form):
    vault, rows = tmp_path / "vault", table(69)
    assert (
        cli("init", vault, "--solution", saved(tmp_path / "s", FORMS[form](table(99))), "--step", 0.01).status
        == 0
    )
    answer = cli("submit", vault, saved(tmp_path / "p", FORMS[form]([rows[0], *rows[:0:-1]])), "--json").json
    assert answer["best_score"] == 0.7


def test_a_refused_file_spends_nothing(cli, tmp_path):
    vault = tmp_path / "vault"
    cli("init", vault, "--solution", saved(tmp_path / "s", FORMS["clean"](table(99))))
    before = cli("status", vault, "--json").json
    ran = cli("submit", vault, saved(tmp_path / "p", FORMS["clean"](table(100)[:-1])))
    assert (ran.status, "1 of 100 ids is missing ('099')" in ran.err) == (2, True)
    assert cli("status", vault, "--json").json == before


def test_the_vault_keeps_its_own_copy_and_is_never_overwritten(cli, tmp_path):
    vault, solution = tmp_path / "vault", saved(tmp_path / "s", FORMS["clean"](table(99)))
    cli("init", vault, "--solution", solution, "--step", 0.01)
    saved(solution, FORMS["clean"](table(59)))
    assert cli("init", vault, "--solution", solution).status == 2
    assert cli("submit", vault, solution, "--json").json["best_score"] == 0.6


def test_ignored_rows_are_not_scored_and_every_row_is_checked_alike():
    usage = ["Public"] * 50 + ["Private"] * 25 + ["Ignored"] * 25
    solution = pd.DataFrame({"id": range(100), "label": "a", "Usage": usage})
    holdout = Holdout.create(None, labels=solution, classes=["a", "b"], step=0.01)
    assert holdout.submit(["a"] * 40 + ["b"] * 60).best_score == 0.8
    for row in (0, 50, 99):
        with pytest.raises(InputError, match=rf"1 prediction is empty, NaN or infinite \(position {row}\)"):
            holdout.submit(["a"] * row + [None] + ["a"] * (99 - row))


def test_a_row_of_all_ones_scores_as_a_coin():
    holdout = Holdout.create(None, labels=[0, 1] * 50, metric="log_loss", step=0.01)
    assert holdout.submit([[1, 1]] * 100).best_score == math.ceil(100 * math.log(2)) / 100


def test_a_four_row_solution_is_accepted_with_a_warning():
    with pytest.warns(PeeklessWarning):
        holdout = Holdout.create(None, labels=upload("id,y\n1,a\n2,b\n3,a\n4,b\n"))
    assert holdout.submit(list("abab")).best_score == 1


def test_a_lower_error_leads_and_a_custom_metric_needs_a_direction():
    holdout = Holdout.create(None, labels=[0.0] * 100, metric="mae", step=0.05)
    holdout.submit([0.42] * 100)
    answer = holdout.submit([0.12] * 100)
    assert (answer.improved, answer.best_score) == (True, 0.15)
    with pytest.raises(InputError, match="direction"):
        Holdout.create(None, labels=[0.0] * 100, metric=lambda labels, predictions: 0.0)


def test_kaggle_files(cli, shared, tmp_path):
    solution, submission = (
        shared / "formats" / f"kaggle_iris_{name}.csv" for name in ("solution", "submission")
    )
    both = pd.read_csv(solution).merge(pd.read_csv(submission), on="Id")
    assert cli("init", tmp_path / "v", "--solution", solution, "--step", 0.001, "--json").json["rows"] == 38
    answer = cli("submit", tmp_path / "v", submission, "--json").json
    assert answer["best_score"] == math.floor(1000 * (both.Category_x == both.Category_y).mean()) / 1000
