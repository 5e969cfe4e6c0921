"""Turns an object into a file that a server reads as a local vault would read the object."""

import io
from contextlib import suppress
from typing import Any

import numpy as np

from peekless._errors import InputError
from peekless._tables.columns import names
from peekless._tables.columns.cells import Cells, as_text
from peekless._tables.columns.submission_roles import check_other_columns, submission_roles
from peekless._tables.faults import Faults
from peekless._tables.formats.objects import read_object
from peekless._tables.ids import Ids
from peekless._tables.layout import Layout, Wanted
from peekless._tables.worker import fork_safe


@fork_safe
def as_parquet(source: object, layout: Layout, column: str | None = None) -> tuple[bytes, bool]:
    """The file, and whether it has ids. A column that no question would read is sent as a name, with no cells."""
    import polars as pl

    table, found, refusals = read_object(source, layout), [], []
    for form in (layout.expects, "class", "probabilities") if layout.classes else (layout.expects,):
        try:
            found.append(
                submission_roles(table, layout, Wanted((form,), column=column), Faults("The submission"))
            )
        except InputError as error:
            refusals.append(error)
    if not found:
        raise refusals[0]
    check_other_columns(table, found[0], layout, Faults("The submission"))
    id = found[0].id
    sent = sorted({at for roles in found for at in (*roles.values, id) if at is not None})
    cells = dict(zip(sent, table.read(sent), strict=True))
    columns: dict[str, Any] = {}
    for at, name in enumerate(table.names):
        if at == id:
            is_index = table.is_index(at) and not names.is_declared(name, layout)
            columns[names.INDEX if is_index else layout.id_column or "id"] = Ids.read(cells[at]).column
        elif at in cells or not names.is_unnamed(name):
            name = "value" if names.is_unnamed(name) or (table.is_bare and names.may_be_id(name)) else name
            # Names are trimmed when they are read, so one that is there twice stays so.
            columns[name + " " * at * (name in columns)] = _as_series(cells[at]) if at in cells else None
    file = io.BytesIO()
    pl.select(pl.lit(values).alias(name) for name, values in columns.items()).write_parquet(file)
    return file.getvalue(), id is not None


def _as_series(cells: Cells) -> Any:
    import polars as pl

    if not isinstance(cells, np.ndarray):
        return cells
    if cells.ndim == 1 and cells.dtype.kind in "bf":
        return pl.Series(cells if cells.dtype in (bool, np.float32) else cells.astype(np.float64))
    with suppress(TypeError, ValueError):
        if cells.ndim == 2 and cells.shape[1] > 1:
            return pl.Series(cells.astype(np.float64))
        if cells.ndim == 1 and cells.dtype == object and any(map(np.ndim, cells)):
            return pl.Series(
                [np.array(it, np.float64).ravel().tolist() for it in cells], dtype=pl.List(pl.Float64)
            )
    return as_text(cells)
