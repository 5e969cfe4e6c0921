"""Brings the layouts and the classes of formats 1 and 2 to the stored schema. Their ids need no change."""

import json
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from peekless._tables.columns.classes import class_reader
from peekless._tables.layout import UNNAMED_SCORE, ItemScore, Layout
from peekless._tables.values import Mask

_KEPT = ("empty_is_wrong", "absent_is_worst", "id_column", "target_column")


def new_layout(old_settings: Mapping[str, Any], masks: Mapping[str, Mask] | None = None) -> Layout:
    """From the stored settings. `masks` has each slice's rows, which an exported record lacks."""
    old, slices = old_settings["layout"], old_settings.get("slices") or ()
    classes, limits = old.get("classes"), old.get("limits")
    names = (old.get("score_columns") or [UNNAMED_SCORE]) if old["expects"] == "score" else []
    columns = _slice_columns(masks or {})
    starts = tuple(f"{column}=" for column in columns)
    return Layout(
        old["expects"],
        classes=tuple(classes) if classes else None,
        limits=(limits[0], limits[1]) if limits else None,
        scores=tuple(
            ItemScore(name, higher_is_better=True, binary=bool(old.get("binary"))) for name in names
        ),
        slice_columns=tuple(columns),
        mask_slices=tuple(name for name in slices if not name.startswith(starts)),
        binary=bool(old.get("binary")),
        score_columns=tuple(old.get("score_columns") or ()),
        log_choice=tuple(old.get("log_choice") or ()),
        log_options=tuple(old.get("log_options") or ()),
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


def new_secret(name: str, value: bytes, old_settings: Mapping[str, Any]) -> bytes:
    """Stored labels and predictions had their classes in lower case. They get them as the host wrote them."""
    classes = old_settings["layout"].get("classes")
    if not classes or not (name in ("labels", "predictions") or name.endswith("/label")):
        return value
    line, _, body = value.partition(b"\n")
    header = json.loads(line)
    if header["texts"] is None:
        return value
    header["texts"] = list(map(class_reader(Layout("class", tuple(classes))), header["texts"]))
    return json.dumps(header).encode() + b"\n" + body
