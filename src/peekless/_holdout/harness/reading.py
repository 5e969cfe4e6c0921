"""Reads what an asker sends. It sees ids and the public layout, and never a label."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from peekless._tables.ids import Ids
from peekless._tables.layout import Layout, Wanted
from peekless._tables.submission import read_predictions
from peekless._tables.values import Integers, Values


@dataclass(frozen=True, repr=False)
class Reader:
    """Reads for one question. `runs` is the folder for what a run leaves behind, if the vault has one."""

    ids: Ids
    layout: Layout
    wanted: Wanted
    text_ids: bool
    runs: Path | None

    def read(self, source: object, rows: Integers | None = None) -> Values:
        """A value for each of `rows`, in their order, or else for every row."""
        return read_predictions(source, self.ids, self.layout, rows, self.wanted)

    def by_id(self, rows: Integers) -> Integers:
        """The order that sorts `rows` by id. The holdout's own order is secret, since it may follow the labels."""
        return np.argsort(self.ids.texts(rows) if self.ids.numbers is None else self.ids.numbers[rows])

    def listed(self, rows: Integers) -> Sequence[int | str]:
        """These rows' ids, as the host gave them."""
        if self.ids.numbers is None or self.text_ids:
            return self.ids.texts(rows)
        return list(self.ids.numbers[rows].tolist())
