"""Makes a holdout's rows from a log: their fields, and the groups and weights that the log declares."""

import json
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from peekless._errors import InputError
from peekless._shared.text import quoted
from peekless._tables.layout import Layout
from peekless._tables.logs.choice import LM_EVAL, listing, mend
from peekless._tables.logs.fields import dig
from peekless._tables.logs.part import Part
from peekless._tables.logs.schema import LogTask
from peekless._tables.logs.scores import check_direction, in_range, metrics_of

# The columns that hold what a log declares, where no field of its items does.
CLUSTER, WEIGHT = "declared cluster", "declared weight"

_OTHER_MEAN = (
    "The log's figure is a mean over categories or tasks (all='groups', or weight_by_size: false), and this "
    "holdout's would differ from it. Make a holdout from the whole log, or take the mean over items with {}."
)


@dataclass(frozen=True, repr=False)
class Piece:
    """A part of a log, with the way to read it."""

    part: Part
    task: LogTask

    @property
    def metric(self) -> str:
        return self.task.metrics[0] if self.task.metrics else ""

    @cached_property
    def items(self) -> Collection[str]:
        return self.part.items(self.metric)

    @cached_property
    def cluster(self) -> str:
        return next(filter(None, map(self.part.cluster, self.task.metrics)), "")

    def values(self, name: str) -> list[str]:
        """Each item's field as text, which is empty where it has none. A dot leads into a nested field."""
        texts = []
        for item in self.items:
            if (fields := self.part.fields[item]) is None:
                raise InputError(
                    f"The log has no record of item {quoted(item)}, and so no {quoted(name)} for it. "
                    "Give the log of a finished run."
                )
            value = {"task": self.part.task, **fields}.get(name, dig(fields, *name.split(".")))
            texts.append(
                json.dumps(value) if isinstance(value, list | dict) else "" if value is None else str(value)
            )
        return texts


def settled(
    pieces: Sequence[Piece], layout: Layout, held: Collection[str]
) -> tuple[Layout, dict[str, list[str]]]:
    """The layout once the holdout has these rows, and a column for each of its fields."""
    weights, categories = _weights(pieces, layout)
    if held:
        _check_added(pieces, layout, weights, categories)
    else:
        layout = _declared(pieces, layout, weights)
    for piece in pieces:
        for score, metric in metrics_of(piece.task, layout):
            check_direction(piece.part, metric, score)
            in_range(piece.part.runs(metric, piece.task.variant), metric, score)
    logs = layout.logs
    # Rows that came from no log stay open to any metric.
    tasks = {task.name: task for task in logs.tasks or ([LogTask("")] if held else [])}
    tasks |= {it.task.name: replace(it.task, categories=categories.get(it.task.name, 0)) for it in pieces}
    judges = [metric for it in pieces for metric in it.task.metrics if it.part.is_judged(metric)]
    logs = replace(
        logs,
        tool=logs.tool or pieces[0].part.TOOL,
        tasks=tuple(tasks.values()),
        choices=tuple(dict.fromkeys([*logs.choices, *(it for it in logs.asked if it.key == "weight")])),
        asked=(),
        judges=tuple(dict.fromkeys([*logs.judges, *judges])),
    )
    columns = {
        name: list(map(repr, weights)) if name == WEIGHT else _column(pieces, name) for name in layout.fields
    }
    return replace(layout, logs=logs), columns


def check_declarations(pieces: Sequence[Piece], layout: Layout, held: Collection[str]) -> None:
    """Refuse a log whose figure or error is not the kind that this holdout gives."""
    names = {it.cluster for it in pieces} - {""}
    if names and not (layout.grouped or layout.logs.chosen("clusters")):
        raise InputError(
            f"The log declares clusters of items by {listing(names)}, and this holdout takes its items to be "
            f"independent, so its intervals would be too narrow. Make it from this log, or add {mend('clusters')}."
        )
    # A run on some of the items may have uneven categories though the holdout does not.
    sizes = Counter(id.rpartition("/")[0] for id in held if pieces[0].part.TOOL == LM_EVAL)
    is_even = len(sizes) > 1 and len(set(sizes.values())) == 1
    is_settled = layout.weighted or is_even or any(it.task.categories for it in pieces)
    if not is_settled and len(set(_weights(pieces, layout)[0])) > 1:
        raise InputError(_OTHER_MEAN.format(mend("weight")))


def _declared(pieces: Sequence[Piece], layout: Layout, weights: list[float]) -> Layout:
    """A new holdout follows its log wherever the host has not said otherwise."""
    scores = []
    for at, score in enumerate(layout.scores):
        lower = {it.part.is_lower_better(it.task.metrics[at]) for it in pieces if it.task.metrics}
        if score.higher_is_better is None and len(lower) > 1:
            raise InputError("Lower is better for some of these tasks only. Give each kind a holdout.")
        is_higher = not any(lower) if score.higher_is_better is None else score.higher_is_better
        scores.append(replace(score, higher_is_better=is_higher))
    layout, clusters = replace(layout, scores=tuple(scores)), {it.cluster for it in pieces}
    is_clustered = any(clusters) and not layout.logs.chosen("clusters")
    if is_clustered and not (layout.grouped or layout.group_column):
        layout = replace(layout, group_column=min(clusters) if len(clusters) == 1 else CLUSTER, grouped=True)
    # Without weights each group would count alike, and the tool counts each item alike.
    if (is_clustered or len(set(weights)) > 1) and not (layout.weighted or layout.weight_column):
        layout = replace(layout, weight_column=WEIGHT, weighted=True)
    return layout


def _check_added(
    pieces: Sequence[Piece], layout: Layout, weights: list[float], categories: dict[str, int]
) -> None:
    """Old rows keep their weights, so new ones must be a sample of every category, weighted as a whole."""
    before = {task.name: task.categories for task in layout.logs.tasks if task.categories}
    is_lost = len(set(weights)) > 1 and layout.weight_column != WEIGHT
    is_hosts = layout.weight_column != WEIGHT if layout.weighted else layout.logs.chosen("weight")
    if (is_lost or before != categories) and not is_hosts:
        raise InputError(
            "A mean over categories or tasks can take new rows only if they cover all of those, and no others. "
            + ("" if layout.weighted else _OTHER_MEAN.format(mend("weight")))
        )
    check_declarations(pieces, replace(layout, weighted=True), ())


def _weights(pieces: Sequence[Piece], layout: Layout) -> tuple[list[float], dict[str, int]]:
    """Weights that average 1 and give each category an equal share, and how many categories each task is in."""
    sizes = Counter(it.task.name for it in pieces for _ in it.items)
    # For each item: the tasks whose items are averaged with it, and its category among those.
    strata: list[tuple[tuple[str, ...], str]] = []
    for it in pieces:
        name, field = it.task.name, "" if layout.logs.chosen("weight") else it.part.category(it.metric)
        tasks = () if layout.logs.chosen("weight") else it.part.equal_tasks(it.metric, it.task.variant, sizes)
        if field:
            strata += [((name,), value) for value in it.values(field)]
        else:
            strata += [(tuple(tasks), name) if len(tasks) > 1 else ((), "")] * len(it.items)
    counts, totals = Counter(strata), Counter(tasks for tasks, _ in strata)
    categories = Counter(tasks for tasks, _ in counts)
    weights = [totals[tasks] / (categories[tasks] * counts[tasks, name]) for tasks, name in strata]
    return weights, {task: count for tasks, count in categories.items() for task in tasks}


def _column(pieces: Sequence[Piece], name: str) -> list[str]:
    if name == CLUSTER:
        each = (
            it.values(it.cluster) if it.cluster else [f"item {it.task.prefix}{id}" for id in it.items]
            for it in pieces
        )
        return [text for texts in each for text in texts]
    if not any(column := [text for it in pieces for text in it.values(name)]):
        names = {key for it in pieces for fields in it.part.fields.values() for key in fields or ()}
        raise InputError(
            f"The log's items have no field {quoted(name)}. They have {listing({'task', *names})}."
        )
    return column
