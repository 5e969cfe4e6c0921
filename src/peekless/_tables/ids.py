"""The ids of a holdout's items. They are public, but their order is not: hosts sort files by label."""

import json
import unicodedata
from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from peekless._errors import InputError, StorageError
from peekless._shared.text import counted, quoted
from peekless._tables.columns.cells import Cells, as_cells, as_text, cell_text, flat
from peekless._tables.faults import Faults, examples
from peekless._tables.values import Floats, Integers
from peekless._tables.worker import fork_safe, polars_hangs

if TYPE_CHECKING:
    import polars as pl

_TAG = b"ids/1"


class Ids:
    """Ids in row order. An id is text: `007` and `7` are two items.

    Ids that are all plainly written whole numbers are kept as numbers, which loses nothing and joins faster.
    """

    def __init__(self, content: "int | Integers | bytes | pl.Series") -> None:
        """From a count of positions, whole numbers, texts joined by zero bytes, or a column of texts."""
        self._content = content
        # Hashes of the items, from the evaluation log that listed them. Secret: a hash covers the answer.
        self.fingerprints: Mapping[str, str] = {}

    def __getstate__(self) -> dict[str, object]:
        """Texts go to another process as bytes, so that it needs polars only if it works on them."""
        content = self._content if isinstance(self._content, int | np.ndarray) else self._joined
        return {"_content": content, "fingerprints": self.fingerprints}

    @property
    def _joined(self) -> bytes:
        if isinstance(self._content, bytes):
            return self._content
        return ("\0".join(self.texts()) if polars_hangs() else self.column.str.join("\0").item()).encode()

    @classmethod
    def positions(cls, count: int) -> "Ids":
        """The ids of items that were given none: '0', '1', and so on."""
        return cls(int(count))

    @classmethod
    def read(cls, cells: Cells) -> "Ids":
        """The ids in a column, unchecked."""
        cells = flat(cells)
        if isinstance(cells, np.ndarray) and cells.dtype == np.float64 and _are_whole(cells):
            cells = cells.astype(np.int64)
        if isinstance(cells, np.ndarray) and cells.dtype.kind in "iu" and len(cells) and cells.max() < 2**63:
            return cls(_narrow(cells))
        if not isinstance(cells, np.ndarray) and (numbers := _plain_numbers(cells)) is not None:
            return cls(numbers)
        texts = as_text(cells)
        if (numbers := _plain_numbers(texts)) is not None:
            return cls(numbers)
        if not texts.str.len_bytes().equals(texts.str.len_chars()):
            texts = texts.str.normalize("NFC")
        return cls(texts)

    @fork_safe
    def extended(self, other: "Ids") -> "Ids":
        """These ids, followed by those of new rows, which `refuse_known` has let pass."""
        if other.are_positions:
            return Ids.positions(len(self) + len(other))
        if self.numbers is not None and other.numbers is not None:
            whole = Ids(np.concatenate([self.numbers, other.numbers]))
        else:
            whole = Ids(self._joined + b"\0" + other._joined)
        whole.fingerprints = {**self.fingerprints, **other.fingerprints}
        return whole

    def check(self, faults: Faults) -> None:
        """Note what makes these unfit to be a holdout's ids."""
        if self.are_positions:
            return
        if self.numbers is not None:
            ordered = np.sort(self.numbers)
            repeated = [str(id) for id in np.unique(ordered[1:][ordered[1:] == ordered[:-1]])]
        else:
            unfit = (self.column == "") | self.column.str.contains("\0", literal=True)
            if unfit.any():
                rows = examples([f"{row + 1:,}" for row in unfit.arg_true().head(4)], str)
                faults.add(f"{counted(int(unfit.sum()), 'id is', 'ids are')} empty or not text (row {rows}).")
            fit = self.column.filter(~unfit)
            repeated = fit.filter(~fit.is_first_distinct()).unique(maintain_order=True).to_list()
        if repeated:
            faults.repeated(len(repeated), repeated)

    @property
    def are_positions(self) -> bool:
        return isinstance(self._content, int)

    @cached_property
    def numbers(self) -> Integers | None:
        """The ids as whole numbers, if that is how they are kept."""
        if isinstance(self._content, int):
            return np.arange(self._content)
        return self._content if isinstance(self._content, np.ndarray) else None

    @property
    def counts_from(self) -> int | None:
        """0 or 1, if the ids count up from there."""
        numbers = self.numbers
        if numbers is None or (first := int(numbers[0])) not in (0, 1):
            return None
        return first if np.array_equal(numbers, np.arange(len(numbers)) + first) else None

    @cached_property
    def column(self) -> "pl.Series":
        """The ids as a column of text."""
        import polars as pl

        if isinstance(self._content, bytes):
            self._content = _split(self._content)
        if isinstance(self._content, pl.Series):
            return self._content
        return pl.Series(self.numbers).cast(pl.String)

    @cached_property
    def _length(self) -> int:
        if isinstance(self._content, bytes):
            return self._content.count(b"\0") + 1
        return self._content if isinstance(self._content, int) else len(self._content)

    def __len__(self) -> int:
        return self._length

    def texts(self, rows: Integers | Sequence[int] | None = None) -> list[str]:
        ids = self if rows is None else self.take(rows)
        return ids.column.to_list() if ids.numbers is None else [str(id) for id in ids.numbers.tolist()]

    @fork_safe
    def least(self, count: int, rows: Integers | None = None) -> list[str]:
        """The first few ids in sorted order, which says nothing of the order of the rows."""
        ids = self if rows is None else self.take(rows)
        if ids.numbers is None:
            return sorted(ids.column.bottom_k(count).to_list())
        return [str(id) for id in np.sort(ids.numbers)[:count].tolist()]

    def take(self, rows: Integers | Sequence[int]) -> "Ids":
        rows = np.asarray(rows, dtype=np.intp)
        return Ids(self.column.gather(rows) if self.numbers is None else self.numbers[rows])

    @fork_safe
    def find(self, id: object) -> int:
        """The row of one id."""
        text = unicodedata.normalize("NFC", cell_text(id).strip())
        with suppress(UnicodeError):
            row = self.column.index_of(text.encode().decode())
            if row is not None:
                return row
        raise InputError(f"No item has the id {quoted(text)}. The ids look like {examples(self.least(1))}.")

    def to_bytes(self) -> bytes:
        """A line with the format's tag and the kind of content, then the content."""
        if self.fingerprints:
            marked = [[id, self.fingerprints.get(id)] for id in self.texts()]
            return b"%s fingerprinted\n%s" % (_TAG, json.dumps(marked).encode())
        if isinstance(self._content, int):
            return b"%s positions\n%d" % (_TAG, self._content)
        if isinstance(self._content, np.ndarray):
            width = self._content.itemsize
            return b"%s int%d\n%s" % (_TAG, 8 * width, self._content.astype(f"<i{width}").tobytes())
        return b"%s texts\n%s" % (_TAG, self._joined)

    @classmethod
    def from_bytes(cls, stored: bytes) -> "Ids":
        head = stored[:40].partition(b"\n")[0]
        tag, _, kind = head.partition(b" ")
        content = memoryview(stored)[len(head) + 1 :]
        with suppress(ValueError, TypeError):
            if tag == _TAG and kind == b"positions":
                return cls(int(bytes(content)))
            if tag == _TAG and kind in (b"int32", b"int64"):
                return cls(np.frombuffer(content, dtype="<i4" if kind == b"int32" else "<i8"))
            if tag == _TAG and kind == b"texts":
                return cls(bytes(content))
            if tag == _TAG and kind == b"fingerprinted":
                marked = dict(json.loads(bytes(content)))
                ids = cls("\0".join(marked).encode()) if polars_hangs() else cls.read(as_cells(list(marked)))
                ids.fingerprints = {id: mark for id, mark in marked.items() if mark is not None}
                return ids
        raise StorageError(
            "The vault's ids are damaged, or were stored by a newer release. Upgrade peekless."
        )


def _split(joined: bytes) -> "pl.Series":
    """Taking a few megabytes at a time saves two copies of the whole."""
    import polars as pl

    if polars_hangs():
        return pl.Series(joined.decode().split("\0"))
    parts, start = [], 0
    while start <= len(joined):
        end = joined.find(b"\0", start + 2**22)
        end = len(joined) if end < 0 else end
        parts.append(pl.Series([joined[start:end]]).cast(pl.String).str.split("\0")[0])
        start = end + 1
    texts: pl.Series = pl.concat(parts, rechunk=False)
    return texts


def _are_whole(numbers: Floats) -> bool:
    return bool(((np.abs(numbers) < 2**53) & (numbers == np.floor(numbers))).all())


def _narrow(numbers: Integers) -> Integers:
    return numbers.astype(np.int32 if numbers.min() >= -(2**31) and numbers.max() < 2**31 else np.int64)


def _plain_numbers(texts: "pl.Series") -> Integers | None:
    """The whole numbers that `texts` spell, if writing them out gives the same texts back."""
    import polars as pl

    if not len(texts) or not (texts[0] or "").isdigit():
        return None
    parsed = texts.cast(pl.Int64, strict=False)
    if parsed.null_count():
        return None
    numbers = _narrow(parsed.to_numpy())
    # A sign or a leading zero makes a text longer than its digits, and nothing makes it shorter.
    powers = range(1, len(str(numbers.max())))
    digits = len(numbers) + sum(np.count_nonzero(numbers >= 10**power) for power in powers)
    return numbers if digits == texts.str.len_bytes().to_numpy().sum(dtype=np.int64) else None
