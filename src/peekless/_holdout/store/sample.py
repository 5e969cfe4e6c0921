"""The secret side of a holdout: labels, groups, slices, weights, inputs, and which rows are scored."""

import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from peekless._errors import InputError
from peekless._holdout.metrics.base import Rows
from peekless._holdout.record.events import CORRECTION
from peekless._holdout.record.period import Period
from peekless._holdout.store.packing import pack, unpack, unpack_mask
from peekless._holdout.store.vault import Vault
from peekless._tables.ids import Ids
from peekless._tables.solution import SCORED
from peekless._tables.values import Categories, Floats, Integers, Mask, Values, concatenated


class RowsChanged(InputError):
    def __init__(self) -> None:
        super().__init__(
            "The holdout's rows changed while this was being asked. Nothing was spent. Ask again."
        )


@dataclass(frozen=True, repr=False, eq=False)
class Columns:
    """Every row's label, group, usage and weight. Each may be None; with no usage, every row is scored."""

    count: int
    labels: Values | None
    groups: Integers | None
    usage: Integers | None
    weights: Floats | None = None
    _numbers: dict[int, Integers] = field(default_factory=dict, init=False)
    _rows: dict[int, Rows] = field(default_factory=dict, init=False)

    def packed(self) -> dict[str, bytes]:
        columns = {"labels": self.labels, "groups": self.groups, "usage": self.usage, "weights": self.weights}
        return {name: pack(column) for name, column in columns.items() if column is not None}

    def numbers(self, usage: int) -> Integers:
        """The numbers of the rows with this usage."""
        if self.usage is None:
            return np.arange(self.count if usage == SCORED else 0)
        if usage not in self._numbers:
            self._numbers[usage] = np.flatnonzero(self.usage == usage)
        return self._numbers[usage]

    def part(self, usage: int, column: Any) -> Any:
        """A whole column, cut to the rows with this usage."""
        return column if self.usage is None and usage == SCORED else column[self.numbers(usage)]

    def scattered(self, parts: Mapping[int, Values]) -> Values:
        """A whole column from its parts, by usage. A row of any other usage gets a value that means nothing."""
        places = np.zeros(self.count, np.intp)
        given = np.concatenate([self.numbers(usage) for usage in parts])
        places[given] = np.arange(len(given))
        return concatenated(list(parts.values()))[places]

    def rows(self, usage: int) -> Rows:
        if usage not in self._rows:
            everything = Rows(self.count, self.labels, self.groups, self.weights)
            is_all = self.usage is None and usage == SCORED
            self._rows[usage] = everything if is_all else everything.subset(self.numbers(usage))
        return self._rows[usage]


class Sample:
    """A vault's secrets for the rows of one period, read when they are first needed."""

    def __init__(self, vault: Vault, period: Period) -> None:
        self._vault = vault
        self.period, self.settings = period, period.settings
        self._slices: dict[tuple[str, int], Integers] = {}

    @cached_property
    def ids(self) -> Ids:
        return Ids.from_bytes(self._of_the_rows("ids"))

    @cached_property
    def columns(self) -> Columns:
        settings = self.settings
        stored = {
            "labels": settings.layout.expects != "score",
            "groups": settings.grouped,
            "usage": settings.partly_scored,
            "weights": settings.layout.weighted,
        }
        return Columns(
            len(self.ids), *(unpack(self._of_the_rows(name)) if it else None for name, it in stored.items())
        )

    @property
    def group_names(self) -> list[str] | None:
        """The name of each group, where the vault has kept them."""
        stored = self._vault.secret("group names")
        return None if stored is None else list(json.loads(stored))

    @cached_property
    def inputs(self) -> dict[str, Categories]:
        """The columns that are shown with dev rows, for all rows."""
        names = json.loads(self._vault.secret("input names") or "[]")
        return {name: unpack(self._of_the_rows(f"input/{name}")) for name in names}

    def slice_mask(self, name: str) -> Mask:
        return unpack_mask(self._of_the_rows(f"slice/{name}"), len(self.ids))

    def in_slice(self, name: str, usage: int) -> Integers:
        """The places of a slice's rows among the rows with this usage."""
        if (name, usage) not in self._slices:
            self._slices[name, usage] = np.flatnonzero(self.columns.part(usage, self.slice_mask(name)))
        return self._slices[name, usage]

    def check_whole(self) -> None:
        """Raise `StorageError` if anything that describes the rows is missing."""
        _ = self.columns, self.inputs
        for name in self.settings.slices:
            self.slice_mask(name)

    def corrected(self) -> Columns:
        """The rows, with every correction that the host has made."""
        columns, events = self.columns, self._vault.events(kind=CORRECTION)
        if columns.labels is None or not events:
            return columns
        places, parts = np.arange(columns.count), [columns.labels]
        for event in events:
            (row,) = unpack(self._vault.needed_secret(f"correction/{event.number}/row"))
            places[row] = columns.count + len(parts) - 1
            parts.append(unpack(self._vault.needed_secret(f"correction/{event.number}/label")))
        return replace(columns, labels=concatenated(parts)[places])

    def put_correction(self, number: int, row: int, label: Values) -> None:
        self._vault.put_secret(f"correction/{number}/row", pack(np.array([row])))
        self._vault.put_secret(f"correction/{number}/label", pack(label))

    def _of_the_rows(self, name: str) -> bytes:
        with self._vault.database.reading():
            if self._vault.period.since != self.period.since:
                raise RowsChanged
            return self._vault.needed_secret(name)


def packed_rows(
    ids: Ids,
    columns: Columns,
    slices: Mapping[str, Mask],
    group_names: Sequence[str],
    inputs: Mapping[str, Values] | None = None,
) -> dict[str, bytes]:
    """The secrets that describe a holdout's rows, by the names that they are stored under."""
    secrets = {"ids": ids.to_bytes(), **columns.packed(), **packed_slices(slices.items())}
    if group_names:
        secrets["group names"] = json.dumps(list(group_names)).encode()
    if inputs:
        secrets["input names"] = json.dumps(list(inputs)).encode()
        secrets |= {f"input/{name}": pack(column) for name, column in inputs.items()}
    return secrets


def packed_slices(slices: Iterable[tuple[str, Mask]]) -> dict[str, bytes]:
    return {f"slice/{name}": pack(np.packbits(mask)) for name, mask in slices}
