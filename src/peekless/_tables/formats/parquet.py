"""Reads Parquet."""

import io
import json
from collections.abc import Sequence
from contextlib import suppress

import numpy as np
import polars as pl

from peekless._tables.columns.cells import Cells, as_cells
from peekless._tables.columns.names import INDEX
from peekless._tables.formats.files import File
from peekless._tables.table import Table
from peekless._tables.values import Integers


def read_parquet(file: File) -> Table:
    rows = None
    with suppress(Exception, pl.exceptions.PanicException):
        scan = pl.scan_parquet(io.BytesIO(file.data))
        names, rows = scan.collect_schema().names(), scan.select(pl.len()).collect().item()
    if rows is None:
        raise file.damaged("Parquet")
    file.check_shape(rows, len(names))
    index = _range_index(file, names, rows)
    every = [*index, *names]

    def read(wanted: Sequence[int]) -> list[Cells]:
        found = _columns(file, list({every[at] for at in wanted} - index.keys())) | index
        return [found[every[at]] for at in wanted]

    return Table([name.strip() for name in every], read, rows=rows)


def _range_index(file: File, names: list[str], rows: int) -> dict[str, Integers]:
    """pandas' index by its name, where it is evenly spaced and so is written as a note and not as a column."""
    with suppress(Exception, pl.exceptions.PanicException):
        [index] = json.loads(pl.read_parquet_metadata(io.BytesIO(file.data))["pandas"])["index_columns"]
        name = INDEX if index["name"] in (None, *names) else str(index["name"])
        ids = range(index["start"], index["stop"], index["step"])
        # An unnamed 0, 1, 2 only counts the rows, and a note outlives the rows that another tool took out.
        if (name != INDEX or ids != range(rows)) and len(ids) == rows and name not in names:
            return {name: np.arange(ids.start, ids.stop, ids.step, dtype=np.int64)}
    return {}


def _columns(file: File, names: list[str]) -> dict[str, Cells]:
    frame = None
    with suppress(Exception, pl.exceptions.PanicException):
        frame = pl.read_parquet(io.BytesIO(file.data), columns=names)
    if frame is None:
        raise file.damaged("Parquet")
    file.check_unpacked(frame)
    return {name: as_cells(frame[name]) for name in names}
