"""Checks a new holdout's settings against its data, and makes its vault."""

import warnings
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path

from peekless._errors import InputError, PeeklessWarning
from peekless._holdout.bounds.scale import default_grid
from peekless._holdout.mechanisms.scoring import Scoring
from peekless._holdout.metrics.base import Metric, Rows
from peekless._holdout.metrics.custom import Custom, CustomMetric
from peekless._holdout.planning.shortage import shortage_of_rows
from peekless._holdout.planning.widths import bits_after_estimate, middle_half_width
from peekless._holdout.record.settings import Settings
from peekless._holdout.rows.order import Order, checked_range, declaration, expected_by, metrics_of
from peekless._holdout.rows.sizing import retiring, sized
from peekless._holdout.rows.solutions import are_amounts, are_text, each_class_once, found_classes, read_rows
from peekless._holdout.rows.split import split
from peekless._holdout.store.folders import refuse_taken
from peekless._holdout.store.neighbours import twin_of
from peekless._holdout.store.sample import Columns, packed_rows
from peekless._holdout.store.vault import Vault
from peekless._shared.checks import count, number
from peekless._shared.text import quoted
from peekless._tables.columns.classes import canonical_classes, declare_classes
from peekless._tables.layout import Layout
from peekless._tables.notices import kept_warnings
from peekless._tables.solution import SCORED, Solution, in_row_order

_MOST_CELLS = 10**6
_AMOUNTS = (
    "The labels look like amounts, but this metric counts only exact matches. If this is regression, make the "
    "holdout again in place of this one, with --metric rmse --range LOW,HIGH (or metric= and value_range=)."
)
_NO_CLASSES = (
    "No classes are declared, so a prediction in other words, such as 1 for 'yes', will be scored as wrong and "
    "charged, not refused. Declare them (--classes A,B, or classes=[...]), or have them read from the labels "
    '(--classes auto, or classes="auto").'
)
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
    classes, value_range = _classes(order), checked_range("value_range", order.value_range)
    metrics = metrics_of(order, len(classes or "01"), value_range)
    (name, metric), *_ = metrics.items()
    # Finding the classes took a reading of its own, which gave the warnings.
    with kept_warnings() if _is_auto(order.classes) else nullcontext():
        solution = _read(order, metrics, classes, value_range)
    dev, reserve = (
        in_row_order(it, solution.ids, order.labels, order.items, order.ids)
        for it in (order.dev, order.reserve)
    )
    usage, source = split(len(solution.ids), dev, reserve, solution.usage, solution.groups)
    columns = Columns(len(solution.ids), each_class_once(solution), solution.groups, usage)
    custom = order.metric if isinstance(order.metric, CustomMetric) else None
    settings = Settings(
        metric=name,
        layout=solution.layout,
        step=0,
        confidence=confidence,
        rows=0,
        effective_rows=0,
        split=source,
        grouped=solution.groups is not None,
        value_range=value_range,
        custom=declaration(custom) if custom else None,
        teams=teams,
        deterministic=bool(order.deterministic),
        classes_from_labels=_is_auto(order.classes),
        text_ids=are_text(order.items, order.ids, order.labels),
        other_metrics=tuple(metrics)[1:],
        slices=tuple(solution.slices),
    )
    settings = _with_grid(sized(settings, columns, custom), metric, order.step)
    if order.retire_at is not None:
        settings = _retiring(settings, number("retire_at", order.retire_at, above=0))
    if isinstance(metric, Custom):
        metric.rehearse(columns.rows(SCORED).count, canonical_classes(solution.layout))
    for advice in _advice(folder, settings, solution, columns):
        warnings.warn(advice, PeeklessWarning, stacklevel=3)
    return Vault.create(
        folder, settings, packed_rows(solution.ids, columns, solution.slices, solution.group_names)
    )


def _is_auto(classes: object) -> bool:
    return isinstance(classes, str) and classes.strip().lower() == "auto"


def _classes(order: Order) -> tuple[str, ...] | None:
    if order.classes is None:
        return None
    if not _is_auto(order.classes):
        return declare_classes(order.classes)
    if order.labels is None:
        raise InputError("Items have no classes. Drop them, or give labels.")
    layout = Layout("class", id_column=order.id_column, target_column=order.target_column)
    solution = read_rows(order.labels, None, layout, order.ids, order.groups, order.slices)
    return found_classes(solution, order.labels)


def _read(
    order: Order,
    metrics: dict[str, Metric],
    classes: tuple[str, ...] | None,
    limits: tuple[float, float] | None,
) -> Solution:
    assumed = classes is None and any(metric.needs_classes for metric in metrics.values())
    layout = Layout(
        expects=expected_by(metrics),
        classes=("0", "1") if assumed else classes,
        limits=limits or ((0.0, 1e300) if "rmsle" in metrics else None),
        binary=bool(order.binary),
        empty_is_wrong=bool(order.empty_is_wrong),
        absent_is_worst=bool(order.absent_is_worst),
        id_column=order.id_column,
        target_column=order.target_column,
        log_choice=order.choose,
        score_columns=tuple(metrics) if order.items is not None and len(metrics) > 1 else (),
    )
    try:
        return read_rows(order.labels, order.items, layout, order.ids, order.groups, order.slices)
    except InputError as error:
        if not assumed or "declared classes" not in str(error):
            raise
        raise InputError(
            f"{error}\nThis metric assumes the classes 0 and 1 unless you declare them (--classes, or classes=), "
            "with the positive one last. With --classes auto they are read from the labels."
        ) from None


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
            f"{name} has no range of its own. Declare one (--range LOW,HIGH, or value_range= or score_range=), "
            "which also gives intervals; or else set a step."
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
    is_undeclared = settings.layout.expects == "class" and settings.layout.classes is None
    declared = settings.layout.classes if settings.balance else None
    twin = folder and twin_of(folder, solution.ids, columns.labels)
    lines = [
        shortage_of_rows(Scoring(settings)),
        is_undeclared and (_AMOUNTS if are_amounts(columns.labels) else _NO_CLASSES),
        declared and not Rows(columns.count, columns.labels).class_sizes.all() and _ABSENT_CLASS,
        twin
        and (
            f"The vault {quoted(str(twin), 200)} holds these same rows. Two vaults do not know what each other has "
            "released, so neither one's intervals hold if both are used. Keep one: a vault takes several metrics "
            "and slices, `peekless rows add` brings in new rows, and `peekless correct` mends a label."
        ),
    ]
    return [line for line in lines if isinstance(line, str)]
