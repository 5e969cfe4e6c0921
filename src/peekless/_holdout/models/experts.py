"""The two kinds of expert: tails and windows (H4, H5).

An expert gives each answer a *row* of three shares of the level: for what follows, for the lower claim, and for the
upper claim.
"""

import math
from dataclasses import dataclass

import numpy as np

from peekless._holdout.bounds.menu import Menu, Reading
from peekless._tables.values import Floats

FOLLOWS, LOWER, UPPER = range(3)
# Counting a window takes many bounds. Where it could add less than this share to what follows, it is every cell.
_WORTH_COUNTING = 1 / 16


def mixed(weights: Floats, rows: Floats) -> tuple[Floats, Floats]:
    """The mixture's row, and its weights afterwards."""
    row: Floats = weights @ rows
    return row, weights * rows[:, FOLLOWS] / row[FOLLOWS]


def student_cdf(x: Floats) -> Floats:
    """Student's t with three degrees of freedom. It is flat in its far tails, where rounding would rule it."""
    angle = np.arctan(np.minimum(np.maximum(x, -1e4), 1e4) / math.sqrt(3))
    below: Floats = 0.5 + (angle + np.sin(2 * angle) / 2) / math.pi
    return below


@dataclass(frozen=True)
class Branch:
    """The answers that differ from a `reading` in their cell alone, from the cell `first` up.

    `menu` is the one at the reading's size, which has the `chance`. Any of so many `entries` could have won.
    """

    menu: Menu
    reading: Reading
    first: int
    chance: float
    entries: int = 1

    @property
    def shares(self) -> Floats:
        """Each entry's part of a row (H6). A public bound's upper claim is about all the entries at once."""
        each = 1 / self.entries
        return np.array([each, each, 1 if self.menu.IS_PUBLIC else each])

    def tail_rows(self, before: Floats, through: Floats) -> Floats:
        """A row for each law of the cell, from its chances of a lower cell, and of this cell or a lower one."""
        rows: Floats = np.stack([np.maximum(through - before, 0), 1 - before, through], axis=1)
        return rows * (self.chance * self.shares)

    def with_window(
        self, weights: Floats, rows: Floats, stake: float, weight: float
    ) -> tuple[Floats, Floats]:
        """Like `mixed`, where the first of `weights` is a window's, and the others are those of `rows`.

        `weight` is at most this mixture's weight in the whole model, and does not depend on the cell.
        """
        most = weights[0] * self.chance / self.entries
        counted = most > _WORTH_COUNTING * float(weights[1:] @ rows[:, FOLLOWS])
        return mixed(weights, np.vstack([self.window_row(stake, weight * weights[0], counted), rows]))

    def window_row(self, stake: float, weight: float, counted: bool = True) -> Floats:
        """Half of `stake` for each claim, and the rest divided among the answers that one truth can reach."""
        cells: int | None = self.menu.grid.last - self.first + 1
        if counted or type(self.menu) is Menu:
            _, lower, upper = (-np.log2(self.shares * weight * stake / 2)).tolist()
            cells = self.menu.window(self.reading, self.first, lower, upper)
        if cells is None:
            return self.shares * self._without_claims()
        return self.shares * [self.chance * (1 - stake) / cells, stake / 2, stake / 2]

    def _without_claims(self) -> float:
        grid, cell = self.menu.grid, self.reading.cell
        if grid.scale.limits is not None:
            return 1 / (grid.last - self.first + 1)
        distance = cell + 1 if cell >= 0 else -cell
        return 1 / (2 * distance * (distance + 1))
