"""Hands out a table's columns by their names, each to one role."""

from collections.abc import Callable

from peekless._shared.text import quoted
from peekless._tables.columns import names
from peekless._tables.columns.classes import folded
from peekless._tables.faults import Faults, examples
from peekless._tables.table import Table


class Columns:
    """`free` are the columns that have a name, and no role yet."""

    def __init__(self, table: Table, faults: Faults) -> None:
        self.names, self.faults, self._table = table.names, faults, table
        self.free = [at for at, name in enumerate(table.names) if not names.is_unnamed(name)]
        self._has_true_names = not table.names_are_a_row

    def matching(self, test: Callable[[str], object]) -> list[int]:
        return [at for at in self.free if test(self.names[at])]

    def take(self, *columns: int | None) -> None:
        self.free = sorted({*self.free}.difference(columns))

    def take_only(self, test: Callable[[str], object] = bool) -> int | None:
        """The column that alone passes a test."""
        if len(found := self.matching(test)) != 1:
            return None
        self.take(*found)
        return found[0]

    def take_named(self, name: str | None, mend: str | None = None) -> int | None:
        """The column with this name, even if it has another role. With a `mend`, there must be one."""
        if not name:
            return None
        found = [at for at, it in enumerate(self.names) if it == name.strip()]
        found = found or [at for at, it in enumerate(self.names) if folded(it) == folded(name)]
        if len(found) > 1:
            raise self.faults.refusal(f"Several columns are called {quoted(name)}. Keep one.")
        if mend and not found:
            raise self.faults.refusal(f"No column is called {quoted(name)}. {self.listed}{mend}")
        # A row that holds a name which the host gave is the header.
        self._has_true_names |= mend is not None
        self.take(*found)
        return found[0] if found else None

    def take_id(self, *, values: int, may_be_spare: bool = True) -> int | None:
        """The column that is named like ids, or the one to spare beside so many `values`, or pandas' index."""
        others = self.matching(lambda name: not names.may_be_value(name)) if len(self.free) > values else []
        named = [at for at in others if names.is_id(self.names[at]) or folded(self.names[at]) == "idx"]
        is_one_of_two = len(self.free) == values + 1
        likely = [] if self._table.has_features else others[:1]
        for found in (
            self.matching(lambda name: folded(name) == "id"),
            [at for at in named if at == self.free[0]],
            [at for at in likely if is_one_of_two and names.may_be_id(self.names[at])],
            named if len(named) == 1 else [],
            [at for at in likely if names.may_be_id(self.names[at]) or (is_one_of_two and may_be_spare)],
            [at for at, name in enumerate(self.names) if names.is_index(name) or not (at or name)][-1:],
        ):
            if len(found) == 1:
                self.take(*found)
                return found[0]
        return None

    @property
    def listed(self) -> str:
        """A sentence that lists the names, unless they may be a row of data in a file with no header."""
        named = [name for name in self.names if not names.is_unnamed(name)]
        if not (self._has_true_names or any(map(names.may_be_id, named[:1]))):
            return ""
        return f"The columns are {examples(named, most=12)}. "
