"""How wide a holdout's intervals grow over the years: with no new rows, with rows added, and with renewals."""

import math
from dataclasses import dataclass

import numpy as np

from peekless._holdout.bounds.menu import BoundMenu, Reading
from peekless._holdout.bounds.scale import Bounds
from peekless._holdout.bounds.tails import Binomial
from peekless._holdout.mechanisms.scoring import Scoring
from peekless._shared.checks import as_written

# The models' scores scatter by this many steps.
SCATTER = 1.5
# So many estimates are played out. Each further one costs what the later half of them did, on average.
_PLAYED_OUT = 40
# About the deviation of one estimate's bits.
_SPARE_BITS = 1.25


@dataclass(frozen=True)
class Upkeep:
    """A holdout that answers `estimates_a_month`, with no guess, for so many `months`.

    `half_width` is the last one's if no rows are added. `rows_a_month` keep a typical one within the wanted
    half-width; it is None if no number does. The others are for `new_rows` a month: the last one's if they are
    added to the scored rows, and an edition's first and last if they are sealed and renew the holdout each year.
    """

    estimates_a_month: int
    months: int
    half_width: float
    rows_a_month: int | None
    new_rows: int
    pooled_half_width: float
    renewed_half_width: float
    before_renewal_half_width: float


class Years:
    """The half-widths of estimates of different models, whose scores have the deviation `scatter` about `score`."""

    def __init__(self, scoring: Scoring, score: float, scatter: float, estimates_a_month: int) -> None:
        self.scoring, self.estimates_a_month = scoring, estimates_a_month
        grid, model = scoring.grid, scoring.new_account().model
        self.cell = grid.cell(as_written(score))
        # Each half scatters by just that much. So few draws could be much closer together by chance.
        halves = np.random.default_rng(0).normal(size=(2, _PLAYED_OUT // 2))
        halves -= halves.mean(axis=1, keepdims=True)
        offsets = (scatter / scoring.settings.step * halves / halves.std(axis=1, keepdims=True)).ravel()
        self.spent, claims = [0.0], []
        for cell in np.clip(self.cell + offsets.round(), grid.first, grid.last).astype(int).tolist():
            price, model = model.cell(scoring.menu(self.spent[-1]), Reading(cell), None)
            self.spent.append(self.spent[-1] + price.follows)
            claims.append((price.lower + price.upper) / 2)
        self.claim = float(np.mean(claims))

    def half_width(self, month: int, rows_a_month: int) -> float:
        """That of the month's last estimate, or in month 0 of the first. A month's rows come before its estimates."""
        scoring, earlier = self.scoring, max(0, month * self.estimates_a_month - 1)
        each = (self.spent[-1] - self.spent[_PLAYED_OUT // 2]) / (_PLAYED_OUT // 2)
        bits = self.spent[min(earlier, _PLAYED_OUT)] + each * max(0, earlier - _PLAYED_OUT)
        # A real vault's bits vary by chance.
        bits += _SPARE_BITS * math.sqrt(earlier + 1)
        bounds = Bounds(scoring.scale, Binomial(scoring.settings.rows + month * rows_a_month))
        menu = BoundMenu(scoring.grid, scoring.sampling_error, scoring.log_level(bits), bounds)
        low, high = menu.claims(Reading(self.cell), self.claim, self.claim)
        return (high - low) / 2

    def widest(self, months: int, rows_a_month: int) -> float:
        some = {round(month) for month in np.geomspace(1, months, 5).tolist()}
        return max(self.half_width(month, rows_a_month) for month in some)
