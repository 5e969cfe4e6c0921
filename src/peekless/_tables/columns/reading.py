"""Reads a table's columns as numbers or classes, and notes by id the rows that do not fit."""

from dataclasses import dataclass

import numpy as np

from peekless._shared.text import counted, quoted
from peekless._tables.columns.cells import Cells, distinct
from peekless._tables.columns.classes import is_number
from peekless._tables.columns.numbers import Range, read_numbers, without_rounding
from peekless._tables.faults import SHOWN, Faults, examples
from peekless._tables.ids import Ids
from peekless._tables.layout import Layout
from peekless._tables.values import Categories, Floats, Mask


@dataclass(frozen=True, repr=False)
class Reading:
    """It goes on after a fault, so that one refusal tells of them all. `ids` are what a message calls the rows."""

    ids: Ids
    layout: Layout
    faults: Faults
    separator: str = ","
    encoding: str | None = None

    def note(self, unfit: Mask, noun: str, fault: str, mend: str) -> None:
        """Note how many rows are `unfit`, and where the first few are, if there are any."""
        if not unfit.any():
            return
        rows, ids = np.flatnonzero(unfit if unfit.ndim == 1 else unfit.any(axis=1)), self.ids
        word = ("position" if ids.are_positions else "id") + "s" * (len(rows) > 1)
        places = examples(ids.texts(rows[: SHOWN + 1]), str if ids.are_positions else quoted)
        self.faults.add(
            f"{counted(len(rows), f'{noun} is', f'{noun}s are')} {fault} ({word} {places}). {mend}"
        )

    def numbers(
        self, cells: Cells, noun: str, limits: Range | None, hint: str = "", may_lack: bool = False
    ) -> Floats:
        """A finite number for each cell. With `may_lack`, an empty cell gives NaN."""
        numbers = read_numbers(cells, self.separator, limits, self.faults)
        if np.isfinite(numbers).all():
            return numbers
        self.note(
            np.isinf(numbers), noun, "infinite or not a number", f"Give plain numbers, such as 0.25.{hint}"
        )
        if may_lack:
            return numbers
        self.note(np.isnan(numbers), noun, "empty or NaN", "Give a number for every item.")
        return np.where(np.isfinite(numbers), numbers, limits[1] if limits else 1)

    def within(self, numbers: Floats, noun: str, limits: Range, mend: str) -> Floats:
        low, high = limits
        numbers = without_rounding(numbers, low, high)
        self.note((numbers < low) | (numbers > high), noun, f"outside {low:g} to {high:g}", mend)
        return numbers

    def texts(self, cells: Cells) -> Categories:
        """Numbers between semicolons have decimal commas, unless a class is written so."""
        column = distinct(cells)
        if self.separator != ";" or any("," in name for name in self.layout.classes or ()):
            return column
        return column.respelled(lambda text: text.replace(",", ".") if is_number(text) else text)

    @property
    def assumed_encoding(self) -> str:
        """A sentence for a message about text that does not match, if the file's encoding may be the cause."""
        if self.encoding in (None, "ascii") or str(self.encoding).startswith("utf"):
            return ""
        return f" The file's encoding was taken to be {self.encoding}: if that is wrong, save it as UTF-8."

    def check_open_ended(self, answers: Categories) -> None:
        """With no list of classes, answers that are garbled or in other words would pass for wrong ones."""
        if self.assumed_encoding and not all(map(str.isascii, answers.texts)):
            self.faults.add(f"Garbled text would make right answers wrong.{self.assumed_encoding}")
        usual = self.layout.usual_answers
        if usual and len(answers) > 1 and not answers.where(usual.__contains__).any():
            self.faults.add(
                f"It has none of the holdout's classes, {examples(usual, most=10)}. Use those words."
            )
