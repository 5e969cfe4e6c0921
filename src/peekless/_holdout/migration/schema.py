"""Brings the layouts and the classes of formats 1 and 2 to the stored schema. Their ids need no change."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from peekless._tables.columns.classes import class_reader
from peekless._tables.layout import UNNAMED_SCORE, ItemScore, Layout
from peekless._tables.values import Categories, Mask, Values

_KEPT = ("empty_is_wrong", "absent_is_worst", "id_column", "target_column")


def migrated_layout(old: Mapping[str, Any], slices: Mapping[str, Mask]) -> Layout:
    """From a layout's stored JSON and each slice's mask. What it says of logs is left to `migration/logs.py`."""
    classes, limits = old.get("classes"), old.get("limits")
    names = (old.get("score_columns") or [UNNAMED_SCORE]) if old["expects"] == "score" else []
    columns = _slice_columns(slices)
    return Layout(
        old["expects"],
        classes=tuple(classes) if classes else None,
        limits=(limits[0], limits[1]) if limits else None,
        scores=tuple(
            ItemScore(name, higher_is_better=True, binary=bool(old.get("binary"))) for name in names
        ),
        slice_columns=tuple(columns),
        mask_slices=tuple(
            name for name in slices if name.partition("=")[0] not in columns or "=" not in name
        ),
        binary=bool(old.get("binary")),
        score_columns=tuple(old.get("score_columns") or ()),
        **{name: old[name] for name in _KEPT if name in old},
    )


def _slice_columns(slices: Mapping[str, Mask]) -> Sequence[str]:
    """A slice's origin was not stored. Slices that part the rows among them are a column's, and any other is a mask.

    Only then is it sure that no old row belongs to the slice which a new value makes.
    """
    by_column: dict[str, list[Mask]] = {}
    for name, mask in slices.items():
        if "=" in name:
            by_column.setdefault(name.partition("=")[0], []).append(mask)
    return [column for column, masks in by_column.items() if (np.sum(masks, axis=0) == 1).all()]


def migrated_values(values: Values, layout: Layout) -> Values:
    """Stored labels or predictions, whose classes were in lower case, with each class as the host wrote it."""
    if not isinstance(values, Categories) or not layout.classes:
        return values
    return Categories(list(map(class_reader(layout), values.texts)), values.codes)
