"""Gathers all that is wrong with one input into one refusal."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

import numpy as np

from peekless._errors import InputError
from peekless._shared.text import counted, quoted
from peekless._tables.values import Mask

if TYPE_CHECKING:
    from peekless._tables.ids import Ids

SHOWN = 3


def examples(texts: Sequence[str], show: Callable[[str], str] = quoted, most: int = SHOWN) -> str:
    """The first few of `texts`, for a message."""
    return ", ".join(map(show, texts[:most])) + (", …" if len(texts) > most else "")


class Faults:
    def __init__(self, subject: str) -> None:
        self.subject = subject
        self._found: list[str] = []

    def __bool__(self) -> bool:
        return bool(self._found)

    def add(self, fault: str) -> None:
        if fault not in self._found:
            self._found.append(fault)

    def rows(self, unfit: Mask, ids: "Ids", noun: str, fault: str, mend: str) -> None:
        """Note how many rows are `unfit`, and where the first few are, if there are any."""
        if not unfit.any():
            return
        rows = np.flatnonzero(unfit if unfit.ndim == 1 else unfit.any(axis=1))
        word = ("position" if ids.are_positions else "id") + "s" * (len(rows) > 1)
        places = examples(ids.texts(rows[: SHOWN + 1]), str if ids.are_positions else quoted)
        self.add(f"{counted(len(rows), f'{noun} is', f'{noun}s are')} {fault} ({word} {places}). {mend}")

    def repeated(self, count: int, ids: Sequence[str]) -> None:
        self.add(
            f"{counted(count, 'id is', 'ids are')} repeated ({examples(ids)}). Keep one row for each id."
        )

    def refusal(self, *last: str) -> InputError:
        found = [*self._found, *last]
        listed = f" {found[0]}" if len(found) == 1 else "".join(f"\n- {fault}" for fault in found)
        return InputError(f"{self.subject} was refused:{listed}")

    def refuse_if_any(self) -> None:
        if self._found:
            raise self.refusal()
