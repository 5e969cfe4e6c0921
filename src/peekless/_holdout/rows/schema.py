"""Reads a new holdout's rows, and settles its schema from them and from what the host asked for."""

import os
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from peekless._errors import InputError
from peekless._holdout.rows.order import Order, checked_range
from peekless._shared.checks import label
from peekless._shared.spelling import option
from peekless._shared.text import quoted
from peekless._tables.columns.cells import is_a
from peekless._tables.columns.classes import declare_classes
from peekless._tables.columns.names import may_fall
from peekless._tables.layout import UNNAMED_SCORE, ItemScore, Layout
from peekless._tables.logs.choice import with_choices
from peekless._tables.solution import Solution, read_items, read_solution

_OF_REPEATS = re.compile(r"(?i)pass[@^][0-9]+")


def first_rows(order: Order, *, takes_numbers: bool, is_verbatim: bool) -> Solution:
    """`is_verbatim` says that a metric gets the texts themselves, so that no two spellings may be taken for one."""
    if (order.labels is None) == (order.items is None):
        raise InputError(
            "Give either the labels (a solution), to score predictions, or the items, to take per-item scores."
        )
    if order.only is not None and not (isinstance(order.only, str) and re.fullmatch("all|.+=.*", order.only)):
        raise InputError(f"{option('only')} takes COLUMN=VALUE, such as 'split=test', or 'all'.")
    layout = Layout(
        "score" if order.items is not None else "number" if takes_numbers else "class",
        limits=checked_range("value_range", order.value_range),
        empty_is_wrong=bool(order.empty_is_wrong),
        absent_is_worst=bool(order.absent_is_worst),
        id_column=order.id_column,
        target_column=order.target_column,
        only=order.only,
    )
    layout = with_choices(layout, order.choose, binding=True)
    marks = {name: it for name, it in (("dev", order.dev), ("reserve", order.reserve)) if _is_mask(it)}
    beside = {name: getattr(order, name) for name in ("ids", "groups", "slices", "weights", "inputs")}
    if order.items is not None:
        if order.weights is False:
            layout = with_choices(layout, ["weight=items"], binding=True)
        items = read_items(order.items, replace(layout, scores=item_scores(order)), marks=marks, **beside)
        return replace(items, layout=_directed(items.layout))
    word = order.classes.strip().lower() if isinstance(order.classes, str) else None
    if order.classes is not None and word not in ("auto", "exact", "text"):
        layout, word = replace(layout, classes=declare_classes(order.classes)), "declared"
    # Whoever asks for the classes to be read from the labels takes them in sorted order.
    layout = replace(layout, has_positive=word in ("auto", "declared"), exact_spelling=is_verbatim)
    settling = word or ("exact" if is_verbatim else "auto")
    return read_solution(order.labels, layout, marks=marks, settling=settling, **beside)


def item_scores(order: Order) -> tuple[ItemScore, ...]:
    """The scores that each item has, the main one first. A metric of repeats, such as `pass@2`, is of that one."""
    others = [it for it in order.others if not (isinstance(it, str) and _OF_REPEATS.fullmatch(it))]
    main = order.metric
    if main is None or (
        isinstance(main, str) and (_OF_REPEATS.fullmatch(main) or (main == "accuracy" and not others))
    ):
        main = "score" if others else UNNAMED_SCORE
    scores = []
    for given in (main, *others):
        if not isinstance(given, str | ItemScore):
            raise InputError(
                "Items are scored by the mean of their own scores. Give each as a name or an ItemScore."
            )
        score = ItemScore(given) if isinstance(given, str) else given
        limits = checked_range("score_range", score.score_range) or (0.0, 1.0)
        if score.higher_is_better not in (None, True, False) or (score.binary and limits != (0, 1)):
            raise InputError(
                "An ItemScore's direction is True or False, and a binary one ranges from 0 to 1."
            )
        is_binary = bool(score.binary or (order.binary and limits == (0, 1)))
        scores.append(
            replace(score, name=label("A score's name", score.name), score_range=limits, binary=is_binary)
        )
    return tuple(scores)


def _directed(layout: Layout) -> Layout:
    """Scores rise unless they are said to fall. A name that leaves a doubt, its own or a log's, is refused."""
    for at, score in enumerate(layout.scores):
        metrics = (task.metrics[at] for task in layout.logs.tasks if task.metrics)
        for name in filter(may_fall, (score.name, *metrics)) if score.higher_is_better is None else ():
            raise InputError(
                f"The score {quoted(name)} may be better when it is lower. Say which way it improves: in an "
                "ItemScore's higher_is_better, or with init's --lower-is-better or --higher-is-better."
            )
    scores = (replace(it, higher_is_better=it.higher_is_better is not False) for it in layout.scores)
    return replace(layout, scores=tuple(scores))


def _is_mask(given: object) -> bool:
    return isinstance(given, Iterable) and not isinstance(given, str) and getattr(given, "ndim", 1) > 0


def are_text(items: Any, ids: Any, labels: Any) -> bool:
    """Whether the ids were given as Python strings. A file does not say."""
    given = next((it for it in (items, ids) if it is not None), None)
    if given is None and is_a(labels, "pandas", "Series"):
        given = labels.index
    elif given is None:
        given = labels if isinstance(labels, Mapping) else ()
    if isinstance(given, str | os.PathLike) or hasattr(given, "columns") or hasattr(given, "column_names"):
        return False
    is_column = isinstance(given, Sequence | Mapping | set) or np.ndim(given) == 1
    return is_column and isinstance(next(iter(given), None), str)
