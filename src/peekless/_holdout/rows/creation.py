"""Checks a new holdout's settings against its data, and makes its vault."""

import warnings
from dataclasses import replace
from pathlib import Path

import numpy as np

from peekless._errors import InputError, PeeklessWarning
from peekless._holdout.mechanisms.scoring import Scoring
from peekless._holdout.metrics import canonical_name
from peekless._holdout.metrics.auc import Auc
from peekless._holdout.metrics.base import Metric, Rows, numbers
from peekless._holdout.metrics.custom import Custom
from peekless._holdout.planning.shortage import shortage_of_rows
from peekless._holdout.planning.widths import bits_after_estimate, next_half_width
from peekless._holdout.record.settings import Settings
from peekless._holdout.rows.order import Order, declaration, expected_by, metrics_of, takes_numbers
from peekless._holdout.rows.schema import are_text, first_rows
from peekless._holdout.rows.sizing import sized
from peekless._holdout.rows.split import split
from peekless._holdout.store.folders import refuse_taken
from peekless._holdout.store.neighbours import twin_of
from peekless._holdout.store.sample import Columns, packed_rows
from peekless._holdout.store.vault import Vault
from peekless._shared.checks import count, number
from peekless._shared.spelling import named, option
from peekless._shared.text import quoted
from peekless._tables.layout import Layout
from peekless._tables.solution import Solution

_MOST_CELLS = 10**6
_FEW_IN_A_CLASS = 100
_ABSENT_CLASS = (
    "A declared class has no row, so the intervals of balanced accuracy must allow for any recall of it, and will be "
    "wide. Add rows of it, or leave it out of the classes."
)


def create_vault(folder: Path | None, order: Order) -> Vault:
    """A new vault, in memory if `folder` is None. It warns where the holdout will be of little use."""
    if folder is not None:
        refuse_taken(folder)
    confidence = number("confidence", order.confidence, above=0, below=1)
    teams = None if order.teams is None else count("teams", order.teams, at_most=10**6)
    is_verbatim = any(it.expects == "class" for it in order.customs)
    solution = first_rows(order, takes_numbers=takes_numbers(order), is_verbatim=is_verbatim)
    layout = _with_limits(order, solution)
    metrics = metrics_of(order, layout)
    (name, metric), *_ = metrics.items()
    layout = replace(layout, expects=expected_by(metrics))
    dev, reserve = solution.marks.get("dev", order.dev), solution.marks.get("reserve", order.reserve)
    usage = split(len(solution.ids), dev, reserve, solution.usage, solution.groups)
    columns = Columns(len(solution.ids), solution.labels, solution.groups, usage, solution.weights)
    settings = Settings(
        metric=name,
        layout=layout,
        step=0,
        confidence=confidence,
        rows=0,
        grouped=solution.groups is not None,
        value_range=solution.layout.limits,
        customs=tuple(map(declaration, order.customs)),
        teams=teams,
        retire_at=None if order.retire_at is None else number("retire_at", order.retire_at, above=0),
        classes_from_labels=bool(layout.classes)
        and (order.classes is None or isinstance(order.classes, str)),
        text_ids=are_text(order.items, order.ids, order.labels),
        other_metrics=tuple(metrics)[1:],
        slices=tuple(solution.slices),
    )
    settings = sized(_with_step(settings, metric, order.step), columns, order.customs)
    if settings.retire_at is not None:
        _refuse_retired(Scoring(settings), settings.retire_at)
    if isinstance(metric, Auc) and not Rows(columns.count, columns.labels).class_sizes.all():
        raise InputError("auc needs rows of both classes. Add rows of each, or use accuracy.")
    for custom in metrics.values():
        if isinstance(custom, Custom):
            custom.rehearse()
    for advice in _advice(folder, settings, solution, columns):
        warnings.warn(advice, PeeklessWarning, stacklevel=3)
    return Vault.create(
        folder,
        settings,
        packed_rows(solution.ids, columns, solution.slices, solution.group_names, solution.inputs),
    )


def _with_limits(order: Order, solution: Solution) -> Layout:
    """Where rmsle is named and no range is, later labels must not be negative either."""
    names = (
        canonical_name(it).partition(":")[0] for it in (order.metric, *order.others) if isinstance(it, str)
    )
    if solution.layout.expects != "number" or solution.layout.limits is not None or "rmsle" not in names:
        return solution.layout
    if np.min(numbers(solution.labels)) < 0:
        raise InputError("rmsle takes no negative labels. Choose another metric.")
    return replace(solution.layout, limits=(0.0, 1e300))


def _with_step(settings: Settings, metric: Metric, step: float | None) -> Settings:
    scale, name = metric.scale, settings.metric
    if step is not None:
        least, most = (1e-50, 1e50) if scale.limits is None else (scale.width / _MOST_CELLS, scale.width)
        return replace(settings, step=number("step", step, at_least=least, at_most=most))
    if scale.limits is not None:
        return replace(settings, default_step=True)
    if metric.natural_step is None:
        raise InputError(
            f"{name} has no range of its own. Declare one with {option('value_range', 'LOW,HIGH')} or a "
            "CustomMetric's score_range, which also gives intervals; or else set a step."
        )
    return replace(settings, step=metric.natural_step)


def _refuse_retired(scoring: Scoring, limit: float) -> None:
    if not scoring.has_interval:
        raise InputError(
            f"{named('retire_at')} limits the width of intervals, and this {scoring.name} has none. Drop it."
        )
    account, most = scoring.new_account(), scoring.settings.retire_bits
    if most is not None and most < bits_after_estimate(account):
        raise InputError(
            f"{option('retire_at', str(limit))} would retire this holdout at once: its first estimate could have a "
            f"half-width of about {next_half_width(scoring, account):.3g}. Raise it, or add rows."
        )


def _of_small_classes(settings: Settings, columns: Columns) -> str | None:
    """It goes by the whole file, which the host has, and tells nothing of the split."""
    if settings.layout.scores or not {"auc", "balanced_accuracy"} & set(settings.metrics):
        return None
    smallest = Rows(columns.count, columns.labels).class_sizes.min()
    if not smallest and "balanced_accuracy" in settings.metrics:
        return _ABSENT_CLASS
    is_small = smallest < _FEW_IN_A_CLASS <= columns.count / 4 and settings.metric == "auc"
    return (
        f"The smallest class has {smallest:,.0f} rows, so the intervals of auc will be wide."
        if is_small
        else None
    )


def _advice(folder: Path | None, settings: Settings, solution: Solution, columns: Columns) -> list[str]:
    twin = folder and twin_of(folder, solution.ids, columns.labels)
    lines = [
        shortage_of_rows(Scoring(settings)),
        _of_small_classes(settings, columns),
        twin
        and (
            f"The vault {quoted(str(twin), 200)} holds these same rows. Two vaults do not know what each other has "
            "released, so neither one's intervals hold if both are used. Keep one: a vault takes several metrics "
            "and slices, `peekless rows add` brings in new rows, and `peekless correct` mends a label."
        ),
    ]
    return [line for line in lines if isinstance(line, str)]
