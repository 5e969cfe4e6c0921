"""Brings the layouts and the classes of formats 1 and 2 to the stored schema. Their ids need no change."""

import json
import zlib
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from peekless._holdout.migration.logs import with_old_logs
from peekless._tables.columns.classes import canonical, class_reader, plain
from peekless._tables.columns.labels import class_type
from peekless._tables.layout import UNNAMED_SCORE, ItemScore, Layout
from peekless._tables.values import Categories, Mask

_KEPT = ("empty_is_wrong", "absent_is_worst", "id_column", "target_column")


def new_layout(old_settings: Mapping[str, Any], masks: Mapping[str, Mask] | None = None) -> Layout:
    """From the stored settings. `masks` has each slice's rows, which an exported record lacks."""
    old, slices = old_settings["layout"], old_settings.get("slices") or ()
    classes, limits = [plain(name) for name in old.get("classes") or ()], old.get("limits")
    custom = old_settings.get("custom")
    # A function that was written for classes in lower case must go on getting those.
    is_lowered = custom is not None and (custom.get("expects") or old["expects"]) == "class"
    if is_lowered:
        lowered = list(map(canonical, classes))
        classes = [
            low if lowered.count(low) == 1 else name for name, low in zip(classes, lowered, strict=True)
        ]
    names = (old.get("score_columns") or [UNNAMED_SCORE]) if old["expects"] == "score" else []
    columns = _slice_columns(masks or {})
    starts = tuple(f"{column}=" for column in columns)
    layout = Layout(
        old["expects"],
        classes=tuple(classes) if classes else None,
        class_type=class_type(classes, None) if classes and not is_lowered else "text",
        grouped=bool(old_settings.get("grouped")),
        limits=(limits[0], limits[1]) if limits else None,
        scores=tuple(
            ItemScore(name, higher_is_better=True, binary=bool(old.get("binary"))) for name in names
        ),
        slice_columns=tuple(columns),
        mask_slices=tuple(name for name in slices if not name.startswith(starts)),
        **{name: old[name] for name in _KEPT if name in old},
    )
    return with_old_logs(layout, old)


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
    """Stored labels and predictions had their classes in lower case. They get them as the schema has them."""
    line, _, body = value.partition(b"\n")
    if (
        not (name in ("labels", "predictions") or name.endswith("/label"))
        or (header := json.loads(line))["texts"] is None
    ):
        return value
    layout = new_layout(old_settings)
    codes = np.frombuffer(zlib.decompress(body) if header["deflated"] else body, header["type"])
    column = Categories(header["texts"], codes).respelled(class_reader(layout))
    if name == "labels" and len(set(column.texts)) < len(column.texts):
        column = column.compact(list(dict.fromkeys(column.texts)))
    header |= {"texts": column.texts, "type": column.codes.dtype.str, "deflated": True}
    return json.dumps(header).encode() + b"\n" + zlib.compress(column.codes.tobytes(), 1)
