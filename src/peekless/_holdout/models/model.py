"""The model of the next answer. It divides the level among claims and what follows them.

The model sees earlier answers and the asker's guesses, never the sample. It mixes the rows of `experts.py`, with
weights that do not depend on the answer being priced, and validity needs nothing else (H4). Stored holdouts are
verified against its numbers, so a change to one needs a new stored format.
"""

import json
from dataclasses import dataclass, field, replace
from fractions import Fraction
from typing import Self

import numpy as np

from peekless._holdout.bounds.menu import Menu, Reading, SizedMenu
from peekless._holdout.models import habits
from peekless._holdout.models.experts import FOLLOWS, UPPER, Branch, student_cdf
from peekless._holdout.models.guesses import Guesses
from peekless._holdout.models.pricing import Expected, Price, bits_of
from peekless._tables.values import Floats

# What each guessing expert keeps for the plain forecast, in case one guess is wild.
_HEDGE_IN_LADDER = 2.0**-10
_HEDGE_IN_ESTIMATE = 2.0**-4
# What a window keeps for the two claims, where many answers will follow.
_STAKE_IN_LADDER = 1 / 4
_LEAST_STAKE = 1 / 8
_FIRST_STAKE_WITH_SIZES = 2 / 3
# The chance of "no better" where a guess is doubted.
_DOUBT = 2 / 3

# The views of a score: a window, and then each of these widths, in sampling errors, about the last and the usual score.
_NEARNESS = 4.0 ** np.arange(-2, 3)
_VIEWS = np.concatenate([[1 / 2], np.full(2 * len(_NEARNESS), 1 / (4 * len(_NEARNESS)))])
_USUAL_OF = 8
# The views of how far a leader climbs: a window, and then laws under which j cells or more have the chance
# stride / (stride + j − 1). Climbs shrink as a search goes on, so a share of the weights returns to these each time.
_STRIDES = np.array([0.25, 1.0, 4.0])
_CLIMBS = np.array([3, 7, 7, 7]) / 24
_RETURNING = 1 / 8
# The views of a correction: a window, and the distances seen so far.
_CORRECTIONS = np.array([1, 7]) / 8


@dataclass(frozen=True, eq=False)
class Model:
    """What the model has learnt. Each method that prices an answer also returns the next model.

    The arrays are weights over views, and `paces` holds their logs. `recent` is the last utility that was released
    and a running mean of them. `counts` tallies earlier answers by kind.
    """

    guesses: Guesses = field(default_factory=Guesses)
    views: Floats = field(default_factory=_VIEWS.copy)
    climbs: Floats = field(default_factory=_CLIMBS.copy)
    corrections: Floats = field(default_factory=_CORRECTIONS.copy)
    paces: Floats = field(default_factory=lambda: np.full(habits.PACES, -np.log(habits.PACES)))
    recent: tuple[float, ...] = ()
    counts: dict[str, int] = field(default_factory=dict)

    def to_bytes(self) -> bytes:
        head = json.dumps([self.guesses.trust, self.guesses.seen, self.recent, self.counts]).encode()
        weights = np.concatenate(
            [self.views, self.climbs, self.corrections, self.paces, self.guesses.weights]
        )
        return head + b"\n" + weights.astype("<f8").tobytes()

    @classmethod
    def from_bytes(cls, packed: bytes) -> Self:
        head, _, body = packed.partition(b"\n")
        trust, seen, recent, counts = json.loads(head)
        weights = np.frombuffer(body, "<f8")
        views, climbs, corrections, paces, guided = (weights[part] for part in _STORED)
        return cls(Guesses(trust, guided, seen), views, climbs, corrections, paces, tuple(recent), counts)

    def verdict(self, kind: str, yes: bool, expected: Expected = None) -> tuple[float, Self]:
        """The bits of a yes or a no. The guessing experts count apart by what the guess `expected`."""
        plain = habits.chance_of_verdict(self.counts, kind, yes)
        if expected is None:
            return bits_of(plain), self._tally(f"{kind}={yes}")
        apart = f"{kind}|{expected}"
        guided = habits.chance_of_verdict(self.counts, apart, yes)
        row, guesses = self.guesses.choose(np.array([plain]), np.array([guided]))
        return bits_of(row[0]), replace(self._tally(f"{kind}={yes}", f"{apart}={yes}"), guesses=guesses)

    @property
    def last_size(self) -> int | None:
        return self.counts.get("size")

    @property
    def usual(self) -> float | None:
        return self.recent[1] if self.recent else None

    def cell(self, menu: Menu, reading: Reading, guess: float | None) -> tuple[Price, Self]:
        """Any reading of the menu."""
        stake = self._stake if menu.IS_PUBLIC or self.recent else _FIRST_STAKE_WITH_SIZES
        return self._any_cell(self._branch(menu, reading), guess, stake)

    def dearest_claim(self) -> float:
        """The most bits that a claim of `cell` could be made at, whatever the reading and the guess."""
        window = self.guesses.plain_weight(_HEDGE_IN_ESTIMATE) * (self.views[0] if self.recent else 1)
        return bits_of(window * self._stake / 2)

    def ladder(
        self,
        menu: Menu,
        best: int | None,
        reading: Reading | None,
        entries: int,
        guess: float | None,
        too_sure: float = 0,
    ) -> tuple[Price, Self]:
        """A Ladder's answer to `entries` entries: a new best `reading` and whose it is, or None for no better.

        Where "no better" has less chance than `too_sure`, an expert that is sure of it is mixed in.
        """
        if best is None:
            assert reading is not None
            stake = self._stake if entries > 1 else _STAKE_IN_LADDER
            price, model = self._any_cell(self._branch(menu, reading, None, entries), guess, stake)
            return price, model._tally(entries=entries)
        if best == menu.grid.last:
            return Price.even(0.0), self._tally(entries=entries)
        stays = float(self._after_leader(menu, best, None, entries, guess)[0][FOLLOWS]) if too_sure else 1
        kept = (1 - _DOUBT) / (1 - stays) if stays < min(too_sure, _DOUBT) else 1
        row, model = self._after_leader(menu, best, reading, entries, guess, kept)
        if kept < 1:
            row = kept * row + (1 - kept) * np.array([1, 1, 1] if reading is None else [0, 0, menu.IS_PUBLIC])
        return _price(row), model

    def correction(self, menu: Menu, reading: Reading) -> tuple[Price, Self]:
        """A cell counted from a guess."""
        branch, cell = self._branch(menu, reading), reading.cell
        before, through = (
            np.array([1 - habits.chance_of_correction_from(self.counts, edge)]) for edge in (cell, cell + 1)
        )
        row, weights = branch.with_window(
            self.corrections, branch.tail_rows(before, through), _STAKE_IN_LADDER, 1
        )
        model = self._after_size(branch)._tally(f"distance={cell + 1 if cell >= 0 else -cell}")
        return _price(row), replace(model, corrections=_returned(weights, _CORRECTIONS, 1 / 64))

    def _any_cell(self, branch: Branch, guess: float | None, stake: float) -> tuple[Price, Self]:
        menu, views, guesses = branch.menu, self.views, self.guesses
        span = menu.grid.span(branch.reading.cell, branch.reading.cell)
        weight = 1.0 if guess is None else guesses.plain_weight(_HEDGE_IN_ESTIMATE)
        if self.recent:
            centres = np.repeat(self.recent, len(_NEARNESS))
            widths = np.outer([menu.error_near(centre) for centre in self.recent], _NEARNESS).ravel()
            near = branch.tail_rows(*(student_cdf((edge - centres) / widths) for edge in span))
            row, views = branch.with_window(views, near, stake, weight)
            views = _returned(views, _VIEWS, 1 / (4 * (self.counts["cells"] + 1)))
        else:
            row = branch.window_row(stake, weight)
        if guess is not None:
            guided = branch.tail_rows(*(guesses.chances_below(menu, guess, edge) for edge in span))
            row, guesses = guesses.mix(row, guided, _HEDGE_IN_ESTIMATE)
        return _price(row), replace(self._after_cell(branch), views=views, guesses=guesses)

    def _after_leader(
        self,
        menu: Menu,
        best: int,
        reading: Reading | None,
        entries: int,
        guess: float | None,
        kept: float = 1,
    ) -> tuple[Floats, Self]:
        """`kept` is the weight of all this in the whole model."""
        stays = habits.chances_of_no_better(self.counts, entries)
        weights, given = np.exp(self.paces), stays if reading is None else 1 - stays
        chance = float(weights @ given)
        counts = self._counted(f"improved={reading is not None}", entries=entries)
        model = replace(self, counts=counts, paces=self.paces + np.log(given / chance))
        if reading is not None:
            return model._climb(
                self._branch(menu, reading, best + 1, entries), guess, float(weights @ stays), chance, kept
            )
        if guess is None:
            return np.full(3, chance), model
        below = self.guesses.chances_below(menu, guess, float(menu.grid.floor(best + 1)))
        row, guesses = self.guesses.mix(np.array([chance]), below[:, None], _HEDGE_IN_LADDER)
        return np.repeat(row, 3), replace(model, guesses=guesses)

    def _climb(
        self, branch: Branch, guess: float | None, stays: float, rises: float, kept: float
    ) -> tuple[Floats, Self]:
        """A new leader (H6). For a public bound, "no better" counts as the lowest cell."""
        menu, cell, guesses = branch.menu, branch.reading.cell, self.guesses
        weight = 1.0 if guess is None else guesses.plain_weight(_HEDGE_IN_LADDER)
        before, through, whole = (
            cells / (cells + _STRIDES)
            for cells in (float(edge - branch.first) for edge in (cell, cell + 1, menu.grid.last + 1))
        )
        laws = branch.tail_rows(before / whole, through / whole)
        row, climbs = branch.with_window(self.climbs, laws, _STAKE_IN_LADDER, kept * weight * rises)
        row = row * rises
        row[UPPER] += stays if menu.IS_PUBLIC else 0
        if guess is not None:
            edges = float(menu.grid.floor(branch.first)), *menu.grid.span(cell, cell)
            staying, before, through = (guesses.chances_below(menu, guess, edge) for edge in edges)
            guided = branch.tail_rows(before, through)
            if not menu.IS_PUBLIC:
                guided[:, UPPER] = branch.tail_rows(staying, through)[:, FOLLOWS]
            row, guesses = guesses.mix(row, guided, _HEDGE_IN_LADDER)
        climbs = _returned(climbs, _CLIMBS, _RETURNING)
        return row, replace(self._after_cell(branch), climbs=climbs, guesses=guesses)

    def _branch(self, menu: Menu, reading: Reading, first: int | None = None, entries: int = 1) -> Branch:
        own = menu.at(reading.size)
        first = own.grid.first if first is None else first
        if not (first <= reading.cell <= own.grid.last and 0 <= reading.size < menu.sizes):
            raise ValueError("no such answer")
        chance = (
            habits.chances_of_sizes(self.counts, menu)[reading.size] if isinstance(menu, SizedMenu) else 1
        )
        return Branch(own, reading, first, float(chance), entries)

    @property
    def _stake(self) -> float:
        """The first look gets the most for its own claims."""
        return max(_LEAST_STAKE, 1 / (self.counts.get("cells", 0) + 2))

    def _after_cell(self, branch: Branch) -> Self:
        grid, cell = branch.menu.grid, branch.reading.cell
        model = self._after_size(branch)._tally("cells")
        middle = float((grid.floor(cell) + grid.floor(cell + 1)) * Fraction(1, 2))
        usual = self.recent[1] if self.recent else middle
        return replace(
            model, recent=(middle, usual + (middle - usual) / min(model.counts["cells"], _USUAL_OF))
        )

    def _after_size(self, branch: Branch) -> Self:
        if not isinstance(branch.menu, SizedMenu):
            return self
        size = branch.reading.size
        model = self if self.last_size is None else self._tally(f"same size={size == self.last_size}")
        return replace(model, counts={**model.counts, "size": size})

    def _tally(self, *names: str, entries: int = 0) -> Self:
        return replace(self, counts=self._counted(*names, entries=entries))

    def _counted(self, *names: str, entries: int = 0) -> dict[str, int]:
        counts = {**self.counts, "entries": self.counts.get("entries", 0) + entries}
        for name in names:
            counts[name] = counts.get(name, 0) + 1
        return counts


_ENDS = np.cumsum([0, len(_VIEWS), len(_CLIMBS), len(_CORRECTIONS), habits.PACES]).tolist()
_STORED = [slice(start, end) for start, end in zip(_ENDS, [*_ENDS[1:], None], strict=True)]


def _returned(weights: Floats, prior: Floats, share: float) -> Floats:
    """The weights, with a share of them given back to the prior, so that a view that was wrong can recover."""
    return (1 - share) * weights + share * prior


def _price(row: Floats) -> Price:
    return Price(*map(bits_of, row.tolist()))
