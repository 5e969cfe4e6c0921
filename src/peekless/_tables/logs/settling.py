"""Decides which of the holdout's tasks each part of a log is, and by which metrics it is read."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

from peekless._errors import InputError
from peekless._shared.text import quoted
from peekless._tables.layout import UNNAMED_SCORE, Layout
from peekless._tables.logs.choice import (
    LM_EVAL,
    chosen_twice,
    listing,
    measured_by,
    measuring_keys,
    mend,
    require_keys_of,
)
from peekless._tables.logs.fields import Record, placed
from peekless._tables.logs.part import Measure, Part
from peekless._tables.logs.schema import LogTask

_MOST_FAULTS = 8
# A main score of such a name is whatever the log measures.
_ANY_METRIC = (UNNAMED_SCORE, "score", "accuracy")


@dataclass(repr=False)
class Piece:
    """A part of a log, as it is read for each of an item's scores. A task that graded nothing names no metric."""

    part: Part
    task: LogTask
    metrics: Sequence[str]

    def __post_init__(self) -> None:
        with placed(self.part.file):
            self.measures: list[Measure] = [self.part.measure(it, self.task.variant) for it in self.metrics]
        self.items = self.part.items(self.metrics[0])

    @cached_property
    def fields(self) -> dict[str, Record]:
        return {item: {"task": self.part.task, **own} for item, own in self.part.fields().items()}


def pieces_of(parts: list[Part], layout: Layout, held: Collection[str], *, is_scored: bool) -> list[Piece]:
    """The parts of one run of one system, each with the way to read it."""
    if len(tools := {part.TOOL for part in parts}) > 1:
        raise InputError(
            f"These logs come from different tools: {listing(tools)}. Keep one run's logs in a folder."
        )
    require_keys_of(parts[0].TOOL, layout.logs)
    wanted = layout.logs.chosen("model")
    parts = parts if wanted == "mixed" else _of_one_model(parts, wanted, is_scored=is_scored)
    for part in parts if is_scored else ():
        with placed(part.file):
            part.check()
    tasks, unnamed = _Settler(parts, layout, held, is_scored).tasks(), [""] * len(layout.scores)
    pieces = [Piece(part, tasks[part.task], tasks[part.task].metrics or unnamed) for part in parts]
    owners: dict[str, Part] = {}
    for it in pieces if len(pieces) > 1 else ():
        for item in it.items:
            if (other := owners.setdefault(it.task.prefix + item, it.part)) is not it.part:
                raise InputError(
                    f"{_both(other, it.part)} have ids in common, so they are of two runs. Take one of them out. "
                    "If they are of two tasks, give each task a name of its own."
                )
    for part in parts if is_scored and wanted != "mixed" else ():
        for scope, setup in part.setup.items():
            if (other := next(it for it in parts if scope in it.setup)).setup[scope] != setup:
                raise InputError(
                    f"{_both(other, part)} do not show the same model, settings and prompts, so they may be of two "
                    f"systems. Keep one run's logs in a folder. {_mixed()}"
                )
    return pieces


def _of_one_model(parts: list[Part], wanted: str, *, is_scored: bool) -> list[Part]:
    """Those of any one model will do to list a task's items."""
    models = {part.model for part in parts} - {""}
    if wanted and wanted not in models:
        raise InputError(f"The log has no model {quoted(wanted)}. It has {listing(models)}.")
    if wanted or len(models) < 2:
        return [part for part in parts if wanted in ("", part.model)]
    if is_scored:
        raise InputError(
            f"These logs are of several models: {listing(models)}. Add {mend('model')}. {_mixed()}"
        )
    first: dict[str, str] = {}
    return [part for part in parts if first.setdefault(part.task, part.model) == part.model]


def _both(first: Part, second: Part) -> str:
    return f"{quoted(first.file, 200)} and {quoted(second.file, 200)}"


def _mixed() -> str:
    return f"If one system is meant to be made of these, add {mend('model', 'mixed')}."


@dataclass(frozen=True)
class _Offer:
    """What a task has under one key."""

    task: str
    key: str
    options: Collection[str]
    spares: Collection[str]

    def __contains__(self, name: str) -> bool:
        return bool(name) and (name in self.options or name in self.spares)

    def fault(self, lacking: str) -> str:
        subject = f"The task {quoted(self.task)}" if self.task else "The log"
        if lacking:
            return f"{subject} has no {self.key} {quoted(lacking)}. It has {listing(self.options)}."
        return f"{subject} holds several {self.key}s: {listing(self.options)}."


@dataclass(repr=False)
class _Settler:
    """Gathers every open question about a log's tasks, so that one message asks them all."""

    parts: list[Part]
    layout: Layout
    held: Collection[str]
    is_scored: bool
    _faults: list[str] = field(default_factory=list)

    def tasks(self) -> dict[str, LogTask]:
        """How to read each task, whose parts are read alike."""
        logs, (metric_key, variant_key) = self.layout.logs, measuring_keys(self.parts[0].TOOL)
        metrics = {name for part in self.parts for name in part.metrics("")}
        whole = _Offer("", metric_key, metrics, {name for part in self.parts for name in part.spare_metrics})
        prefixes, wanted, found = self._prefixes(), self._wanted(whole), dict[str, LogTask]()
        # A file in which every run failed names no metric, so the task's other files come first.
        for part in sorted(self.parts, key=lambda it: not it.metrics("")):
            stored = found.get(part.task) or self._stored(part, prefixes[part.task])
            found[part.task] = self._task(part, stored, wanted)
        # A name that no task is read by is a slip, even where no choice was needed.
        tasks = [*found.values(), *logs.tasks]
        used = {name for task in tasks for name in task.metrics}
        is_settled = any(task.metrics for task in logs.tasks)
        for name in (logs.chosen(metric_key), *(() if is_settled else wanted)):
            if name and metrics and name not in used and not self._faults:
                lacks = f"{whole.fault(name)} Name one of those, or add {mend(metric_key)}."
                self._faults.append(measured_by(metric_key, wanted, name) if name in whole else lacks)
        if (name := logs.chosen(variant_key)) and name not in {task.variant for task in tasks}:
            self._faults.append(_Offer("", variant_key, self.parts[0].variants, ()).fault(name))
        # A later log may cover only some of the tasks, but one that brings rows has those that it is to settle.
        for it in () if self.is_scored else (*logs.choices, *logs.asked):
            if it.task not in ("", *(task.name for task in tasks)):
                self._faults.append(f"The log has no task {quoted(it.task)} to make a choice for.")
        if faults := list(dict.fromkeys(self._faults)):
            more = [f"And {len(faults) - _MOST_FAULTS:,} more."] if len(faults) > _MOST_FAULTS else []
            raise InputError("\n".join(faults[:_MOST_FAULTS] + more))
        return found

    def _wanted(self, whole: _Offer) -> list[str]:
        """What to read for each of an item's scores, where a task has it. A choice says what the main one is."""
        chosen, (main, *others) = self.layout.logs.chosen(whole.key), self.layout.score_names
        if chosen and not (others and (main in whole or chosen in others)):
            return [chosen, *others]
        return ["" if main in _ANY_METRIC and main not in whole else main, *others]

    def _prefixes(self) -> dict[str, str]:
        """lm-evaluation-harness numbers each task's items from 0. Inspect's need a prefix only if ids clash."""
        stored = {task.name: task.prefix for task in self.layout.logs.tasks if task.name}
        names = {part.task: f"{part.task}/" if part.task else "" for part in self.parts}
        if self.parts[0].TOOL == LM_EVAL:
            starts = {id[: id.rfind("/") + 1] for id in self.held}
            starts = starts or {task.prefix for task in self.layout.logs.tasks}
            # With one task, only one side need name it.
            is_lone = len(names) == len(starts) == 1 and "" in {*names.values(), *starts}
            return dict.fromkeys(names, starts.pop()) if is_lone else names | stored
        ids = {(part.task, id) for part in self.parts if part.task for id in part.ids}
        is_needed = len({id for _, id in ids}) < len(ids)
        is_needed |= any(names[task] + id in self.held for task, id in ids)
        if stored and not self.is_scored:
            is_needed |= any(stored.values()) or any(id in self.held for _, id in ids)
        return (names if is_needed else dict.fromkeys(names, "")) | stored

    def _stored(self, part: Part, prefix: str) -> LogTask:
        """The holdout's task of this name, or else one that it may be under another name."""
        alike = [task for task in self.layout.logs.tasks if task.prefix == prefix]
        named = [task for task in alike if task.name == part.task]
        renamed = [task for task in alike if self.is_scored or not (part.task and task.name)]
        offered = {*part.metrics(""), *part.spare_metrics}
        task = max(named or renamed, key=lambda it: offered >= set(it.metrics), default=LogTask(""))
        return replace(task, name=part.task, prefix=prefix, package=part.package)

    def _task(self, part: Part, stored: LogTask, wanted: list[str]) -> LogTask:
        metric_key, key = measuring_keys(part.TOOL)
        offer, chosen = (
            _Offer(part.task, key, part.variants, part.SPARE_VARIANTS),
            self.layout.logs.chosen(key),
        )
        variant = self._kept(offer, stored.variant) if stored.variant else self._picked(offer, chosen)
        offer = _Offer(part.task, metric_key, part.metrics(variant), part.spare_metrics)
        if not offer.options:
            return replace(stored, variant=variant)
        if stored.metrics and all(stored.metrics):
            return replace(
                stored, metrics=tuple(self._kept(offer, it) for it in stored.metrics), variant=variant
            )
        metrics, (main, *others) = [self._picked(offer, name) for name in wanted], self.layout.scores
        # A task's only metric stands in for one that it lacks, but not for a score of another kind.
        for score, metric in zip(others, metrics[1:], strict=True):
            is_alike = (score.score_range, score._worst) == (main.score_range, main._worst)
            if metric and metric == metrics[0] and not is_alike:
                self._faults.append(offer.fault(main.name if metric == score.name else score.name))
        return replace(stored, metrics=tuple(metrics), variant=variant)

    def _picked(self, offer: _Offer, wanted: str) -> str:
        """`wanted` holds for every task that has it. A task that lacks it is read by its only option."""
        logs = self.layout.logs
        own = logs.chosen(offer.key, offer.task) if offer.task else ""
        if own and wanted in offer and own != wanted and logs.chosen(offer.key):
            raise chosen_twice(offer.key, wanted, own)
        if wanted in offer or own in offer:
            return wanted if wanted in offer else own
        if not own and len(set(offer.options)) == 1:
            return min(offer.options)
        name = f"{offer.task}/{offer.key}" if len({it.task for it in self.parts}) > 1 else offer.key
        self._faults.append(f"{offer.fault(own or wanted)} Add {mend(name)}.")
        return ""

    def _kept(self, offer: _Offer, settled: str) -> str:
        """Only a choice that names it lets another take the place of one that the task no longer has."""
        logs, key = self.layout.logs, offer.key
        in_use = {name for task in logs.tasks for name in (*task.metrics, task.variant)}
        asked = [
            it.value
            for it in logs.asked
            if it.key == key and it.task in ("", offer.task) and it.value in offer
            if it.value != settled and (it.task or it.value not in in_use)
        ]
        is_bound = len(self.layout.scores) > 1 or any(
            (it.key, it.value) == (key, settled) for it in logs.choices
        )
        if asked and (settled in offer or is_bound or not self.is_scored):
            self._faults.append(measured_by(key, [settled], asked[0]))
        elif asked:
            return asked[0]
        elif settled not in offer:
            renamed = "" if is_bound else f" If it was only renamed, add {mend(key)}."
            self._faults.append(
                f"{offer.fault(settled)} The holdout's items are measured by {quoted(settled)}, so evaluate with "
                f"it.{renamed}"
            )
        return settled
