"""Puts a value for each row, passed beside a solution, in the order of the solution's rows."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from peekless._shared.text import counted
from peekless._tables.columns.cells import Cells, as_cells, distinct, is_a
from peekless._tables.columns.classes import canonical
from peekless._tables.columns.matching import inverse, match
from peekless._tables.faults import Faults
from peekless._tables.formats.objects import bare_cells
from peekless._tables.ids import Ids
from peekless._tables.values import Integers, Mask


@dataclass(frozen=True, repr=False)
class Beside:
    """`index` is pandas' index of the rows, if they came with one. Only the `kept` rows' values are given back."""

    ids: Ids
    index: Any = None
    kept: Integers | slice = field(default_factory=lambda: slice(None))

    def cells(self, given: Any, what: str) -> Cells:
        return self._in_order(given, Faults(what))[self.kept]

    def _in_order(self, given: Any, faults: Faults) -> Cells:
        """A list or an array is in order already. A dict is joined on id, and a Series on its index."""
        if isinstance(given, Mapping):
            places = match(Ids.read(as_cells(given)), self.ids, faults)
            faults.refuse_if_any()
            return as_cells(given.values())[inverse(places, len(self.ids))]
        if is_a(given, "pandas", "DataFrame") and given.shape[1] == 1:
            given = given.iloc[:, 0]
        cells = bare_cells(given)
        if len(cells) != len(self.ids):
            raise faults.refusal(
                f"It has {counted(len(cells), 'value')} for {counted(len(self.ids), 'row')}."
            )
        return cells[self._order(given.index, faults)] if is_a(given, "pandas", "Series") else cells

    def mask(self, given: object, what: str) -> Mask:
        inside = distinct(self.cells(given, what)).respelled(canonical).positions_in({"0": 0, "1": 1})
        if (inside < 0).any():
            raise Faults(what).refusal("It is not a mask. Give True or False for every row.")
        mask: Mask = inside == 1
        return mask

    def _order(self, index: Any, faults: Faults) -> Integers:
        """An index of 0, 1, 2 in any order may be ids, or may be left over from a shuffle. Doubt is refused."""
        ours, in_order, by_index, by_id = self.index, np.arange(len(index)), None, None
        if ours is not None and index.equals(ours) and index.name == ours.name:
            return in_order
        if ours is not None and index.is_unique and ours.is_unique and ours.isin(index).all():
            by_index = index.get_indexer(ours)
        if index.nlevels == 1 and not (self.ids.are_positions and by_index is not None):
            places = match(Ids.read(as_cells(index)), self.ids, misfits := Faults(""))
            by_id = None if misfits else inverse(places, len(index))
        if by_index is not None and by_id is not None and index.name not in (None, ours.name):
            by_index = None
        readings: list[Integers] = [it for it in (by_index, by_id) if it is not None]
        is_numbering = index.name is None and index.is_unique and index.isin(in_order).all()
        if is_numbering and ((by_index is None and by_id is not None) or np.array_equal(index, in_order)):
            readings.append(in_order)
        if not readings and self.ids.are_positions and ours is None:
            return in_order
        if readings and all(np.array_equal(readings[0], it) for it in readings):
            return readings[0]
        raise faults.refusal(
            f"Its pandas index {'and its order give the rows different values' if readings else 'is not the ids'}. "
            "To match it to the ids, index it by them under a name, as in .rename_axis('id'). To take it in order, "
            "pass .to_numpy()."
        )
