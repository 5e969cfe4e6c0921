"""A workbook is read only where one sheet alone can be meant."""

import io

import openpyxl
import pytest

from tests.tables.tables import labels, refusal, submitted, workbook

TRUTH = [["id", "y"], *([at, "a"] for at in range(200))]


@pytest.mark.parametrize("other", [[["house", "y"], *TRUTH[1:]], [["b"]] * 200, TRUTH[:30]])
def test_no_name_or_length_picks_one_of_two_tables(other):
    for sheets in ((other, TRUTH), (TRUTH, other)):
        assert "several sheets" in refusal(submitted, workbook(*sheets), 200)


@pytest.mark.parametrize("notes", [[], [["Notes"]], [["Made by", "us"], ["On", "Monday"]], [["A line"]] * 8])
def test_a_few_rows_of_notes_are_no_table(notes):
    assert len(labels(workbook(notes, TRUTH))) == len(labels(workbook(TRUTH, notes))) == 200


def test_hiding_a_sheet_settles_it():
    book, saved = openpyxl.load_workbook(io.BytesIO(workbook([["id", "y"], [0, "b"]], TRUTH))), io.BytesIO()
    book.worksheets[1].sheet_state = "hidden"
    book.save(saved)
    assert labels(saved.getvalue()) == {"0": "b"}
