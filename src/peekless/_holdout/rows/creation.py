"""Checks a new holdout's settings against its data, and makes its vault."""

import warnings
from dataclasses import replace
from pathlib import Path

import numpy as np

from peekless._errors import InputError, PeeklessWarning
from peekless._holdout.bounds.scale import default_grid
from peekless._holdout.mechanisms.scoring import Scoring
from peekless._holdout.metrics.base import Metric, Rows, numbers
from peekless._holdout.metrics.custom import Custom, CustomMetric
from peekless._holdout.planning.shortage import shortage_of_rows
from peekless._holdout.planning.widths import bits_after_estimate, middle_half_width
from peekless._holdout.record.settings import Settings
from peekless._holdout.rows.order import Order, declaration, expected_by, metrics_of, takes_numbers
from peekless._holdout.rows.schema import are_text, first_rows
from peekless._holdout.rows.sizing import retiring, sized
from peekless._holdout.rows.split import split
from peekless._holdout.store.folders import refuse_taken
from peekless._holdout.store.neighbours import twin_of
from peekless._holdout.store.sample import Columns, packed_rows
from peekless._holdout.store.vault import Vault
from peekless._shared.checks import count, number
from peekless._shared.spelling import option
from peekless._shared.text import quoted
from peekless._tables.solution import SCORED, Solution

_MOST_CELLS = 10**6
_ABSENT_CLASS = (
    "A declared class has no row. Balanced accuracy and its intervals leave that class out, and say nothing of "
    "how a model does on it. `reveal` and slices allow for it, with wider intervals. Add rows of it to cover it."
)


def create_vault(folder: Path | None, order: Order) -> Vault:
    """A new vault, in memory if `folder` is None. It warns where the holdout will be of little use."""
    if folder is not None:
        refuse_taken(folder)
    confidence = number("confidence", order.confidence, above=0, below=1)
    teams = None if order.teams is None else count("teams", order.teams, at_most=10**6)
    custom = order.metric if isinstance(order.metric, CustomMetric) else None
    is_verbatim = custom is not None and custom.expects == "class"
    solution = first_rows(order, takes_numbers=takes_numbers(order), is_verbatim=is_verbatim)
    metrics = metrics_of(order, solution.layout)
    (name, metric), *_ = metrics.items()
    layout = replace(solution.layout, expects=expected_by(metrics))
    if "rmsle" in metrics and layout.limits is None:
        if np.min(numbers(solution.labels)) < 0:
            raise InputError("rmsle takes no negative labels. Choose another metric.")
        layout = replace(layout, limits=(0.0, 1e300))
    layout = replace(
        layout, binary=bool(order.binary), score_columns=layout.score_names * (len(layout.scores) > 1)
    )
    dev, reserve = solution.marks.get("dev", order.dev), solution.marks.get("reserve", order.reserve)
    usage, source = split(len(solution.ids), dev, reserve, solution.usage, solution.groups)
    columns = Columns(len(solution.ids), solution.labels, solution.groups, usage, solution.weights)
    settings = Settings(
        metric=name,
        layout=layout,
        step=0,
        confidence=confidence,
        rows=0,
        effective_rows=0,
        split=source,
        grouped=solution.groups is not None,
        value_range=solution.layout.limits,
        custom=declaration(custom) if custom else None,
        teams=teams,
        classes_from_labels=bool(layout.classes)
        and (order.classes is None or isinstance(order.classes, str)),
        text_ids=are_text(order.items, order.ids, order.labels),
        other_metrics=tuple(metrics)[1:],
        slices=tuple(solution.slices),
    )
    settings = _with_grid(sized(settings, columns, custom), metric, order.step)
    if order.retire_at is not None:
        settings = _retiring(settings, number("retire_at", order.retire_at, above=0))
    if isinstance(metric, Custom):
        metric.rehearse(columns.rows(SCORED).count, layout.classes or ())
    for advice in _advice(folder, settings, solution, columns):
        warnings.warn(advice, PeeklessWarning, stacklevel=3)
    return Vault.create(
        folder,
        settings,
        packed_rows(solution.ids, columns, solution.slices, solution.group_names, solution.inputs),
    )


def _with_grid(settings: Settings, metric: Metric, step: float | None) -> Settings:
    scale, name = metric.scale, settings.metric
    if not settings.effective_rows:
        raise InputError(
            f"{name} needs both classes among the scored rows. Add rows of each, or use accuracy."
        )
    if step is not None:
        least, most = (1e-50, 1e50) if scale.limits is None else (scale.width / _MOST_CELLS, scale.width)
        return replace(settings, step=number("step", step, at_least=least, at_most=most))
    if scale.limits is not None:
        step, spacing = default_grid(scale, settings.effective_rows)
        return replace(settings, step=step, spacing=spacing)
    if metric.natural_step is None:
        raise InputError(
            f"{name} has no range of its own. Declare one with {option('value_range', 'LOW,HIGH')} or a "
            "CustomMetric's score_range, which also gives intervals; or else set a step."
        )
    return replace(settings, step=metric.natural_step)


def _retiring(settings: Settings, limit: float) -> Settings:
    scoring = Scoring(settings)
    if scoring.bounds.tail is None:
        raise InputError(
            f"retire_at limits the width of intervals, and this {settings.metric} has none. Drop it."
        )
    settings, first = (
        retiring(replace(settings, retire_at=limit)),
        bits_after_estimate(scoring, scoring.new_account()),
    )
    if (settings.retire_bits or 0) < first:
        raise InputError(
            f"retire_at={limit} would retire this holdout at once: its first estimate could have a half-width of "
            f"about {middle_half_width(scoring, first):.3g}. Raise retire_at, or add rows."
        )
    return settings


def _advice(folder: Path | None, settings: Settings, solution: Solution, columns: Columns) -> list[str]:
    declared = settings.layout.classes if settings.balance else None
    twin = folder and twin_of(folder, solution.ids, columns.labels)
    lines = [
        shortage_of_rows(Scoring(settings)),
        declared and not Rows(columns.count, columns.labels).class_sizes.all() and _ABSENT_CLASS,
        twin
        and (
            f"The vault {quoted(str(twin), 200)} holds these same rows. Two vaults do not know what each other has "
            "released, so neither one's intervals hold if both are used. Keep one: a vault takes several metrics "
            "and slices, `peekless rows add` brings in new rows, and `peekless correct` mends a label."
        ),
    ]
    return [line for line in lines if isinstance(line, str)]
