"""Brings the layouts and the classes of formats 1 and 2 to the stored schema. Their ids need no change."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from peekless._holdout.migration.logs import with_old_logs
from peekless._tables.columns.classes import canonical, class_reader, plain
from peekless._tables.columns.labels import class_type
from peekless._tables.layout import UNNAMED_SCORE, ItemScore, Layout
from peekless._tables.values import Categories, Mask

_KEPT = ("empty_is_wrong", "absent_is_worst", "id_column", "target_column")
_MOST_USUAL, _FEWEST_ROWS = 100, 5


def new_layout(
    old_settings: Mapping[str, Any], masks: Mapping[str, Mask] | None = None, labels: Categories | None = None
) -> Layout:
    """From the stored settings. `masks` has each slice's rows. An exported record lacks those, and the `labels`."""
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
    known = classes or (list(labels.texts) if labels else [])
    columns = _slice_columns(masks or {})
    starts = tuple(f"{column}=" for column in columns)
    layout = Layout(
        old["expects"],
        classes=tuple(classes) if classes else None,
        class_type=class_type(known, None) if known and not is_lowered else "text",
        grouped=bool(old_settings.get("grouped")),
        limits=(limits[0], limits[1]) if limits else None,
        scores=tuple(
            ItemScore(name, higher_is_better=True, binary=bool(old.get("binary"))) for name in names
        ),
        slice_columns=tuple(columns),
        mask_slices=tuple(name for name in slices if not name.startswith(starts)),
        **{name: old[name] for name in _KEPT if name in old},
    )
    if labels and not classes and custom is None:
        layout = replace(layout, usual_answers=_usual_answers(new_classes(labels, layout).compact()))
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


def new_classes(column: Categories, layout: Layout) -> Categories:
    """Stored labels and predictions had their classes in lower case. They get them as the schema has them."""
    column = column.respelled(class_reader(layout))
    return column.compact(list(dict.fromkeys(column.texts)))


def _usual_answers(labels: Categories) -> tuple[str, ...]:
    """Labels that are plainly classes, though none were declared. Open-ended answers stay secret."""
    counts = np.bincount(labels.codes)
    return tuple(labels.texts) if len(counts) <= _MOST_USUAL and counts.min() >= _FEWEST_ROWS else ()
