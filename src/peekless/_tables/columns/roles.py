"""Hands out a table's columns by their names, each to one role."""

from collections.abc import Callable

from peekless._shared.text import quoted
from peekless._tables.columns import names
from peekless._tables.columns.classes import folded
from peekless._tables.faults import Faults, examples
from peekless._tables.table import Table


class Columns:
    """A table's columns that have no role yet."""

    def __init__(self, table: Table, faults: Faults) -> None:
        self.names, self.faults = table.names, faults
        self.free = [at for at, name in enumerate(table.names) if not names.is_unnamed(name)]
        self._has_true_names = not table.names_are_a_row

    def matching(self, test: Callable[[str], object]) -> list[int]:
        return [at for at in self.free if test(self.names[at])]

    def take(self, *columns: int) -> list[int]:
        self.free = sorted({*self.free} - {*columns})
        return list(columns)

    def take_only(self, test: Callable[[str], object] = bool) -> int | None:
        """The column that alone passes a test."""
        found = self.matching(test)
        return self.take(*found)[0] if len(found) == 1 else None

    def take_named(self, name: str | None, mend: str | None = None) -> int | None:
        """The column with this name. With a `mend`, there must be one."""
        if not name:
            return None
        found = self.matching(name.strip().__eq__) or self.matching(lambda it: folded(it) == folded(name))
        if len(found) > 1:
            raise self.faults.refusal(f"Several columns are called {quoted(name)}. Keep one.")
        if mend and not found:
            self.faults.add(f"No column is called {quoted(name)}. {self.listed}{mend}")
        # A row that holds a name which the host gave is the header.
        self._has_true_names |= bool(mend and found)
        return self.take(*found)[0] if found else None

    def take_id(self, values: int, *, may_be_spare: bool = True) -> int | None:
        """The column that is named like ids, or the one to spare beside so many `values`, or pandas' index."""
        if (found := self.take_named("id")) is not None:
            return found
        if len(self.free) > values:
            first = self.names[self.free[0]]
            if names.is_id(first):
                return self.take(self.free[0])[0]
            others = self.matching(lambda name: not names.may_be_value(name))
            if len(self.free) == 2 and names.may_be_id(first):
                return self.take(self.free[0])[0]
            if (found := self.take_only(names.is_id)) is not None:
                return found
            if others and (
                names.may_be_id(self.names[others[0]]) or (len(self.free) == values + 1 and may_be_spare)
            ):
                return self.take(others[0])[0]
        indexes = [at for at, name in enumerate(self.names) if names.is_index(name) or (at == 0 and not name)]
        return indexes[-1] if indexes else None

    @property
    def may_be_reversed(self) -> bool:
        """Whether two columns are left and only the second is named like ids, as in `price,house_id`."""
        left = [self.names[at] for at in self.free]
        return (
            len(left) == 2
            and names.is_id(left[1])
            and not (names.may_be_id(left[0]) or names.may_be_value(left[0]))
        )

    @property
    def listed(self) -> str:
        """A sentence that lists the names, unless they may be a row of data in a file with no header."""
        named = [name for name in self.names if not names.is_unnamed(name)]
        if not (self._has_true_names or any(map(names.may_be_id, named[:1]))):
            return ""
        return f"The columns are {examples(named, most=12)}. "
