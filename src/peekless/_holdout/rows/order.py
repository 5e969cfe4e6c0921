"""What a host asks for in `Holdout.create`, and the checks that need no data."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from peekless._errors import InputError
from peekless._holdout.metrics import OF_NUMBERS, PASSES, canonical_name, metric_named
from peekless._holdout.metrics.base import Metric
from peekless._holdout.metrics.custom import CustomMetric, Declaration, OfAllRows
from peekless._holdout.metrics.means import Error
from peekless._shared.checks import number
from peekless._shared.spelling import named, option
from peekless._shared.text import quoted
from peekless._tables.layout import Form, ItemScore, Layout

_MOST_METRICS = 100
_OF_CLASSES = {"class", "ranking", "probabilities"}


@dataclass(frozen=True, repr=False, kw_only=True)
class Order:
    """The arguments of `Holdout.create`, unchecked."""

    labels: Any
    items: Any
    ids: Any
    metric: str | CustomMetric | ItemScore | None
    other_metrics: Any
    classes: Iterable[object] | None
    value_range: tuple[float, float] | None
    binary: bool
    groups: Any
    slices: Any
    dev: Any
    reserve: Any
    step: float | None
    confidence: float
    retire_at: float | None
    teams: int | None
    id_column: str | None
    target_column: str | None
    empty_is_wrong: bool
    absent_is_worst: bool
    choose: tuple[str, ...]
    weights: Any
    inputs: Any
    only: str | None

    @cached_property
    def others(self) -> list[Any]:
        given = self.other_metrics
        is_one = isinstance(given, str) or not isinstance(given, Iterable)
        listed = [] if given is None else [given] if is_one else list(given)
        if len(listed) > _MOST_METRICS:
            raise InputError(f"A holdout names at most {_MOST_METRICS} further metrics.")
        return listed

    @property
    def customs(self) -> tuple[CustomMetric, ...]:
        return tuple(it for it in (self.metric, *self.others) if isinstance(it, CustomMetric))


def takes_numbers(order: Order) -> bool:
    """Whether the labels are amounts and not classes, by the main metric."""
    if isinstance(order.metric, CustomMetric):
        return order.metric.expects == "number"
    return isinstance(order.metric, str) and canonical_name(order.metric).partition(":")[0] in OF_NUMBERS


def metrics_of(order: Order, layout: Layout) -> dict[str, Metric]:
    """The holdout's metrics by name, the main one first."""
    given = (order.metric or "accuracy", *order.others)
    if layout.scores:
        passes = [
            it.lower() for it in given if isinstance(it, str) and PASSES.fullmatch(it) and "/" not in it
        ]
        is_main = isinstance(order.metric, str) and order.metric.lower() in passes
        names = [*passes[:is_main], *layout.score_names, *passes[is_main:]]
    else:
        names = list(map(_name, given))
    for name in names:
        if names.count(name) > 1:
            raise InputError(f"The metric {quoted(name)} is named twice. Name each metric once.")
    customs = list(map(declaration, order.customs))
    functions = {it._stored_name: it.function for it in order.customs}
    limits = None if order.value_range is None else layout.limits
    metrics = {name: metric_named(name, layout, limits, customs, functions) for name in names}
    for name, metric in metrics.items():
        _refuse_misfits(order, layout, name, metric, expected_by(metrics))
    for name, metric in list(metrics.items())[1:]:
        if metric.scale.limits is None and metric.natural_step is None:
            mend = "score_range=" if name.startswith("custom:") else option("value_range", "LOW,HIGH")
            raise InputError(f"{name} has no range of its own. Declare one with {mend}.")
    return metrics


def expected_by(metrics: dict[str, Metric]) -> Form:
    """The one form of prediction that serves all these metrics."""
    forms = {metric.expects for metric in metrics.values()}
    if len(forms) == 1:
        return forms.pop()
    if forms <= _OF_CLASSES:
        return "probabilities"
    raise InputError(
        f"No one prediction serves {' and '.join(metrics)}. Choose metrics of classes alone, or of numbers alone."
    )


def declaration(custom: CustomMetric) -> Declaration:
    score_range = checked_range("score_range", custom.score_range)
    return Declaration(
        custom._stored_name, bool(custom.higher_is_better), score_range, custom.expects, bool(custom.per_row)
    )


def checked_range(name: str, pair: object) -> tuple[float, float] | None:
    if pair is None:
        return None
    pair = pair.tolist() if isinstance(pair, np.ndarray) else pair
    if not isinstance(pair, tuple | list) or len(pair) != 2:
        raise InputError(f"{named(name)} is two numbers, the least and the greatest.")
    low = number(f"The low end of {name}", pair[0], at_least=-1e50, at_most=1e50)
    return low, number(
        f"The high end of {name}", pair[1], above=low + max(1e-50, abs(low) * 1e-9), at_most=1e50
    )


def _name(chosen: object) -> str:
    if isinstance(chosen, CustomMetric):
        return chosen._stored_name
    if isinstance(chosen, list | tuple):
        raise InputError("metric is the main metric alone. Give further ones as other_metrics=[...].")
    if isinstance(chosen, ItemScore):
        raise InputError("An ItemScore is for items. With labels, choose a metric such as accuracy.")
    if not isinstance(chosen, str):
        raise InputError(
            "metric is a name or a CustomMetric. Give your function a direction, as in "
            "CustomMetric(function, higher_is_better=True)."
        )
    return canonical_name(chosen)


def _refuse_misfits(order: Order, layout: Layout, name: str, metric: Metric, expects: Form) -> None:
    of_items = order.items is not None
    misfits = [
        (
            (metric.expects == "probabilities" or metric.needs_classes) and not layout.classes,
            f"{name} needs a list of classes. Declare them with {option('classes')}.",
        ),
        (of_items and order.ids is not None, "The items are the ids. Drop ids."),
        (not of_items and order.binary, "binary is for per-item scores. With labels, the metric settles it."),
        (
            not of_items and order.absent_is_worst,
            "absent_is_worst is for per-item scores. With labels, see empty_is_wrong.",
        ),
        (
            order.classes is not None and expects in ("number", "score"),
            f"{name} has no classes. Drop them, or change the metric.",
        ),
        (
            order.value_range is not None and expects != "number",
            f"A range of values is for regression, not {name}. Drop it.",
        ),
        (
            (layout.grouped or layout.weighted) and isinstance(metric, OfAllRows),
            f"Groups and weights need a value for each row, and {name} gives one score. Make it per_row=True.",
        ),
        (
            order.empty_is_wrong
            and expects != "class"
            and not (isinstance(metric, Error) and metric.scale.limits),
            f"An empty prediction has no worst score under {name}. It has one for classes, "
            "and for errors over a declared range.",
        ),
    ]
    if faults := [message for wrong, message in misfits if wrong]:
        raise InputError("\n".join(faults))
