"""Makes a holdout's rows from a log: their fields, and the groups and weights that the log declares."""

import json
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import replace

from peekless._errors import InputError
from peekless._shared.text import quoted
from peekless._tables.layout import Layout
from peekless._tables.logs import promptfoo
from peekless._tables.logs.choice import LM_EVAL, listing, mend
from peekless._tables.logs.fields import dig
from peekless._tables.logs.schema import LogTask
from peekless._tables.logs.scores import fitted
from peekless._tables.logs.settling import Piece

# The columns that hold what a log declares, where no field of its items does.
CLUSTER, WEIGHT = "declared cluster", "declared weight"

_OTHER_MEAN = (
    "The log's figure is a mean over categories or tasks (all='groups', or weight_by_size: false), and this "
    "holdout's would differ from it. Make a holdout from the whole log, or take the mean over items with {}."
)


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
        for each in zip(piece.measures, piece.metrics, layout.scores, strict=True):
            fitted(*each)
    logs = layout.logs
    # Rows that came from no log stay open to any metric.
    tasks = {task.name: task for task in logs.tasks or ([LogTask("")] if held else [])}
    tasks |= {it.task.name: replace(it.task, categories=categories.get(it.task.name, 0)) for it in pieces}
    logs = replace(
        logs,
        tool=logs.tool or pieces[0].part.TOOL,
        tasks=tuple(tasks.values()),
        choices=tuple(dict.fromkeys([*logs.choices, *(it for it in logs.asked if it.key == "weight")])),
        asked=(),
    )
    columns = {
        name: list(map(repr, weights)) if name == WEIGHT else _column(pieces, name) for name in layout.fields
    }
    return replace(layout, logs=logs), columns


def check_declarations(pieces: Sequence[Piece], layout: Layout, held: Collection[str]) -> None:
    """Refuse a log whose figure or error is not the kind that this holdout gives."""
    names = {it.part.cluster for it in pieces} - {""}
    if names and not (layout.grouped or layout.logs.chosen("clusters")):
        raise InputError(
            f"The log declares clusters of items by {listing(names)}, and this holdout takes its items to be "
            f"independent, so its intervals would be too narrow. Make it from this log, or add {mend('clusters')}."
        )
    if (
        layout.weighted
        or any(it.task.categories for it in pieces)
        or len(set(_weights(pieces, layout)[0])) < 2
    ):
        return
    # A run on some of the items may have uneven tasks though the holdout does not.
    sizes = Counter(id.rpartition("/")[0] for id in held if pieces[0].part.TOOL == LM_EVAL)
    if len(sizes) < 2 or len(set(sizes.values())) > 1:
        raise InputError(_OTHER_MEAN.format(mend("weight")))


def _declared(pieces: Sequence[Piece], layout: Layout, weights: list[float]) -> Layout:
    """A new holdout follows its log wherever the host has not said otherwise."""
    scores = list(layout.scores)
    for at, score in enumerate(scores):
        stated = {it.measures[at].higher_is_better for it in pieces if it.metrics[at]}
        if score.higher_is_better is None and stated - {None}:
            if False in stated and len(stated) > 1:
                raise InputError("Lower is better for some of these tasks only. Give each kind a holdout.")
            scores[at] = replace(score, higher_is_better=True in stated)
    layout, clusters = replace(layout, scores=tuple(scores)), {it.part.cluster for it in pieces}
    if isinstance(first := pieces[0].part, promptfoo.Results):
        logs = replace(layout.logs, shared=first.shared, open=("prompt",) if first.is_open else ())
        layout = replace(layout, logs=logs)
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
    sizes = Counter[str]()
    for it in pieces:
        sizes[it.task.name] += len(it.items)
    # For each item: the tasks whose items are averaged with it, and its category among those.
    strata: list[tuple[tuple[str, ...], str]] = []
    for it in () if layout.logs.chosen("weight") else pieces:
        if field := it.measures[0].category:
            strata += [((it.task.name,), value) for value in _values(it, field)]
        else:
            tasks = tuple(it.part.equal_tasks(it.metrics[0], it.task.variant, sizes))
            strata += [(tasks, it.task.name) if len(tasks) > 1 else ((), "")] * len(it.items)
    if len(counts := Counter(strata)) < 2:
        return [1.0] * sizes.total(), {task: 1 for tasks, _ in counts for task in tasks}
    totals, categories = Counter(tasks for tasks, _ in strata), Counter(tasks for tasks, _ in counts)
    weights = [totals[tasks] / (categories[tasks] * counts[tasks, name]) for tasks, name in strata]
    return weights, {task: count for tasks, count in categories.items() for task in tasks}


def _column(pieces: Sequence[Piece], name: str) -> list[str]:
    if name == CLUSTER:
        each = (
            _values(it, it.part.cluster)
            if it.part.cluster
            else [f"item {it.task.prefix}{id}" for id in it.items]
            for it in pieces
        )
        return [text for texts in each for text in texts]
    if not any(column := [text for it in pieces for text in _values(it, name)]):
        names = {key for it in pieces for fields in it.fields.values() for key in fields}
        raise InputError(f"The log's items have no field {quoted(name)}. They have {listing(names)}.")
    return column


def _values(piece: Piece, name: str) -> list[str]:
    """Each item's field as text, which is empty where it has none. A dot leads into a nested field."""
    texts = []
    for item in piece.items:
        if (fields := piece.fields.get(item)) is None:
            raise InputError(
                f"The log has no record of item {quoted(item)}, and so no {quoted(name)} for it. "
                "Give the log of a finished run."
            )
        value = fields.get(name, dig(fields, *name.split(".")))
        texts.append(
            json.dumps(value) if isinstance(value, list | dict) else "" if value is None else str(value)
        )
    return texts
