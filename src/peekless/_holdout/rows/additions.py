"""Reads rows and slices that join a holdout. They fit its schema, or are refused before anything is changed."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from peekless._errors import InputError
from peekless._shared.spelling import option
from peekless._shared.text import quoted
from peekless._tables.columns.classes import canonical, likeness
from peekless._tables.columns.matching import inverse, match, refuse_known
from peekless._tables.columns.parts import check_slice_count
from peekless._tables.faults import Faults, examples
from peekless._tables.ids import Ids
from peekless._tables.layout import Layout
from peekless._tables.logs.choice import with_choices
from peekless._tables.logs.fingerprints import check_fresh
from peekless._tables.solution import Solution, columns_and_values, read_items, read_masks, read_solution
from peekless._tables.values import Mask
from peekless._tables.worker import fork_safe


def read_more(
    layout: Layout,
    held: Ids,
    slice_names: Sequence[str],
    group_names: Sequence[str],
    *,
    labels: Any = None,
    items: Any = None,
    ids: Any = None,
    groups: Any = None,
    slices: Any = None,
    weights: Any = None,
    inputs: Any = None,
    choose: Sequence[str] = (),
) -> Solution:
    """New rows, with their mask for every slice, and their groups under the names that the holdout has for them."""
    wanted, source = ("items", items) if layout.expects == "score" else ("labels", labels)
    if source is None or (labels is not None and items is not None):
        raise InputError(
            f"This holdout was made from {wanted}. Give the new rows as {wanted} too, and only so."
        )
    (named, masks), (_, texts) = columns_and_values(slices, "slices"), columns_and_values(inputs, "inputs")
    columns = [it for it in layout.slice_columns if not any(name.startswith(f"{it}=") for name in masks)]
    columns += [it for it in named if it not in columns]
    weights = _like_the_old("weights", weights, layout.weighted, layout.weight_column)
    new = (read_items if wanted == "items" else read_solution)(
        source,
        with_choices(layout, choose),
        ids=ids,
        groups=_like_the_old("groups", groups, layout.grouped, layout.group_column),
        slices=[*columns, masks],
        weights=False if weights is None and layout.weight_column else weights,
        inputs=[*(name for name in layout.inputs if name not in texts), texts],
        held=held,
    )
    if extra := [name for name in new.inputs if name not in layout.inputs]:
        raise InputError(f"This holdout has no input {quoted(extra[0])}, so new rows can have none. Drop it.")
    refuse_known(new.ids, held)
    check_fresh(new.ids.fingerprints, held.fingerprints)
    # A group that is spelled like an old one joins it, which is the safe side.
    known = _known_as(group_names, canonical) if new.group_names else str
    return replace(
        new,
        layout=replace(layout, logs=new.layout.logs) if new.is_from_log else layout,
        slices=_every_slice(new, layout, slice_names, columns),
        group_names=tuple(map(known, new.group_names)),
    )


def read_new_slices(
    layout: Layout, ids: Ids, slice_names: Sequence[str], slices: object, source: object = None
) -> tuple[Layout, dict[str, Mask]]:
    """The schema with more slices, and their masks. They are masks by name, or columns of the table `source`."""
    columns, masks = columns_and_values(slices, "slices")
    if not (columns or masks) or bool(columns) != (source is not None):
        raise InputError(
            "Give masks by name, as in {'women': mask}, or the names of columns and a table that has them."
        )
    found = read_masks(masks, ids) | (_column_slices(source, layout, ids, columns) if columns else {})
    if taken := [name for name in found if name in slice_names]:
        raise InputError(
            f"This holdout has the slice {examples(taken)} already. Give a new one another name."
        )
    check_slice_count(len(slice_names) + len(found), Faults("The list of slices"))
    grown = replace(
        layout, slice_columns=(*layout.slice_columns, *columns), mask_slices=(*layout.mask_slices, *masks)
    )
    return grown, found


@fork_safe
def _column_slices(source: object, layout: Layout, ids: Ids, columns: Sequence[str]) -> dict[str, Mask]:
    table = read_items(
        source, replace(layout, only=layout.only or "all"), slices=columns, weights=False, held=ids
    )
    faults = Faults("The table of slices")
    places = match(table.ids, ids, faults, encoding="ascii")
    faults.refuse_if_any()
    return {name: mask[inverse(places, len(ids))] for name, mask in table.slices.items()}


def _like_the_old(name: str, given: Any, has_them: bool, column: str | None) -> Any:
    if has_them and (given is False or (given is None and column is None)):
        raise InputError(f"This holdout's rows have {name}. Give the new rows theirs, with {option(name)}.")
    if not has_them and given is not None and given is not False:
        raise InputError(f"This holdout has no {name}, so new rows can have none. Drop {option(name)}.")
    return column if has_them and given is None else given


def _known_as(names: Sequence[str], key: Callable[[str], str]) -> Callable[[str], str]:
    exact, alike = set(names), {key(name): name for name in names}
    return lambda name: name if name in exact else alike.get(key(name), name)


def _every_slice(
    new: Solution, layout: Layout, names: Sequence[str], columns: Sequence[str]
) -> dict[str, Mask]:
    """Only a column that made slices of the old rows can make a new one, since no old row then belongs to it."""
    known = _known_as(names, lambda name: "=".join(map(likeness, name.split("=", 1))))
    given = {
        name if name in new.layout.mask_slices else known(name): mask for name, mask in new.slices.items()
    }
    starts, own = (tuple(f"{column}=" for column in it) for it in (columns, layout.slice_columns))
    if lacking := [name for name in names if name not in given and not name.startswith(starts)]:
        raise InputError(
            f"The new rows do not say which of them are in the slice {examples(lacking)}. Give each its mask with "
            f"{option('slices')}, or name the column whose values say so."
        )
    fresh = [name for name in given if name not in names and name.startswith(own)]
    strays = [name for name in new.layout.mask_slices if name not in (*names, *fresh)]
    strays += [
        it
        for it in columns
        if it not in layout.slice_columns and not any(name.startswith(f"{it}=") for name in names)
    ]
    if strays:
        raise InputError(
            f"This holdout has no slice {quoted(strays[0])}. Add it for the old rows first, or drop it."
        )
    check_slice_count(len(names) + len(fresh), Faults("The list of new rows"))
    return {name: given.get(name, np.zeros(len(new.ids), bool)) for name in (*names, *fresh)}
