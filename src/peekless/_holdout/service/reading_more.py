"""Reads rows that are added."""

from dataclasses import replace
from typing import Any

import numpy as np

from peekless._errors import InputError
from peekless._holdout.rows.solutions import each_class_once, read_rows
from peekless._shared.text import quoted
from peekless._tables.ids import Ids
from peekless._tables.layout import Layout
from peekless._tables.logs.additions import for_new_rows, with_new_rows
from peekless._tables.logs.fingerprints import check_fresh
from peekless._tables.solution import Solution


def read_more(
    layout: Layout, old: Ids, names: Any, group_names: Any, *, choose: Any, **given: Any
) -> Solution:
    wanted = "items" if layout.expects == "score" else "labels"
    if given[wanted] is None or (given["labels"] is not None and given["items"] is not None):
        raise InputError(
            f"This holdout was made from {wanted}. Give the new rows as {wanted} too, and only so."
        )
    if (given["groups"] is None) == bool(group_names):
        raise InputError("Give each new row its group if, and only if, this holdout's rows count in groups.")
    slices = given["slices"]
    if slices is None and names and all("=" in name for name in names):
        slices = list(dict.fromkeys(name.partition("=")[0] for name in names))
    new = read_rows(
        given["labels"],
        given["items"],
        for_new_rows(layout, choose, old),
        given["ids"],
        given["groups"],
        slices,
    )
    check_fresh(new.ids.fingerprints, old.fingerprints)
    for name in names:
        if name not in new.slices and isinstance(slices, dict | None):
            raise InputError(f"The new rows do not say which of them are in the slice {quoted(name)}.")
    masks = {name: np.zeros(len(new.ids), bool) for name in names} | dict(new.slices)
    layout = with_new_rows(layout, new.layout, choose, old.extended(new.ids))[0]
    return replace(new, labels=each_class_once(new), slices=masks, layout=layout)
