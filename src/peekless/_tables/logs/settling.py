"""Decides which of the holdout's tasks each part of a log is, and by which metrics it is read."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from typing import TypeAlias

from peekless._errors import InputError
from peekless._shared.text import quoted
from peekless._tables.layout import UNNAMED_SCORE, Layout
from peekless._tables.logs.choice import LM_EVAL, chosen_twice, listing, measured_by, mend, require_keys_of
from peekless._tables.logs.part import Part
from peekless._tables.logs.schema import LogTask

Names: TypeAlias = Collection[str]

_MOST_FAULTS = 8


def of_one_system(parts: list[Part], layout: Layout, *, is_scored: bool) -> list[Part]:
    """The parts to read. Those of any one model will do to list the items."""
    tools, models = {part.TOOL for part in parts}, {part.model for part in parts} - {""}
    if len(tools) > 1:
        raise InputError(
            f"These logs come from different tools: {listing(tools)}. Keep one run's logs in a folder."
        )
    require_keys_of(parts[0].TOOL, layout.logs)
    if (wanted := layout.logs.chosen("model")) == "mixed":
        return parts
    if wanted and wanted not in models:
        raise InputError(f"The log has no model {quoted(wanted)}. It has {listing(models)}.")
    mixed = f"If one system is meant to be made of these, add {mend('model', 'mixed')}."
    if len(models) > 1 and not wanted and is_scored:
        raise InputError(f"These logs are of several models: {listing(models)}. Add {mend('model')}. {mixed}")
    if len(models) > 1 and not wanted:
        first: dict[str, str] = {}
        return [part for part in parts if first.setdefault(part.task, part.model) == part.model]
    parts, setups = [part for part in parts if wanted in ("", part.model)], dict[str, Part]()
    for part in parts if is_scored else ():
        for scope, setup in part.setup.items():
            if (other := setups.setdefault(scope, part)).setup[scope] != setup:
                raise InputError(
                    f"{quoted(other.file, 200)} and {quoted(part.file, 200)} do not show the same model, settings "
                    f"and prompts, so they may be of two systems. Keep one run's logs in a folder. {mixed}"
                )
    return parts


@dataclass(repr=False)
class Settler:
    """Gathers every open question about a log's tasks, so that one message asks them all."""

    parts: list[Part]
    layout: Layout
    held: Collection[str]
    is_scored: bool
    _faults: list[str] = field(default_factory=list)

    def tasks(self) -> list[LogTask]:
        """How to read each part. The parts of one task are read alike."""
        prefixes, by_name = self._prefixes(), dict[str, LogTask]()
        # A file in which every run failed names no metric, so the task's other files come first.
        for part in sorted(self.parts, key=lambda it: not it.metrics("")):
            stored = by_name.get(part.task) or self._stored(part, prefixes[part.task])
            by_name[part.task] = self._task(part, stored)
        self._refuse_unused([*by_name.values(), *self.layout.logs.tasks])
        if faults := list(dict.fromkeys(self._faults)):
            more = [f"And {len(faults) - _MOST_FAULTS:,} more."] if len(faults) > _MOST_FAULTS else []
            raise InputError("\n".join(faults[:_MOST_FAULTS] + more))
        return [by_name[part.task] for part in self.parts]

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
        ids = {(part.task, id) for part in self.parts for id in part.fields}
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
        return replace(task, name=part.task, prefix=prefix)

    def _task(self, part: Part, stored: LogTask) -> LogTask:
        key, wanted = part.VARIANT_KEY, self.layout.logs.chosen(part.VARIANT_KEY)
        variant = stored.variant and self._kept(part, key, part.variants, part.SPARE_VARIANTS, stored.variant)
        variant = variant or self._picked(part, key, part.variants, part.SPARE_VARIANTS, wanted)
        if not (options := part.metrics(variant)):
            return replace(stored, variant=variant)
        key, spares = part.METRIC_KEY, part.spare_metrics
        names, (main, *others) = self._wanted(key), self.layout.scores
        metrics = [self._kept(part, key, options, spares, name) for name in stored.metrics if name]
        if len(metrics) < len(names):
            metrics = [self._picked(part, key, options, spares, name) for name in names]
        # A task's only metric stands in for one that it lacks, but not for a score of another kind.
        for score, metric in zip(others, metrics[1:], strict=True):
            if (
                metric
                and metric == metrics[0]
                and (score.score_range, score._worst) != (main.score_range, main._worst)
            ):
                lacking = main.name if metric == score.name else score.name
                self._faults.append(self._lacks(part, key, lacking, options))
        return replace(stored, metrics=tuple(metrics), variant=variant)

    def _wanted(self, key: str) -> list[str]:
        """What to read for each of an item's scores, where a task has it."""
        chosen, names = self.layout.logs.chosen(key), self.layout.score_names
        if len(names) == 1:
            return [chosen or ("" if names[0] == UNNAMED_SCORE else names[0])]
        if chosen not in ("", *names):
            raise InputError(measured_by(key, names, chosen))
        return ["" if name == UNNAMED_SCORE else name for name in names]

    def _picked(self, part: Part, key: str, options: Names, spares: Names, wanted: str) -> str:
        """`wanted` holds for every task that has it. A task that lacks it is read by its only option."""
        logs, offered = self.layout.logs, {*options, *spares}
        own = logs.chosen(key, part.task) if part.task else ""
        if own and wanted in offered and own != wanted and logs.chosen(key):
            raise chosen_twice(key, wanted, own)
        if wanted and wanted in offered:
            return wanted
        if own in offered and own:
            return own
        if not own and len(set(options)) == 1:
            return min(options)
        name = f"{part.task}/{key}" if len({it.task for it in self.parts}) > 1 else key
        several = f"{self._subject(part)} holds several {key}s: {listing(options)}."
        fault = self._lacks(part, key, own or wanted, options) if own or wanted else several
        self._faults.append(f"{fault} Add {mend(name)}.")
        return ""

    def _kept(self, part: Part, key: str, options: Names, spares: Names, settled: str) -> str:
        """Only a choice that names it lets another take the place of one that the task no longer has."""
        logs, offered = self.layout.logs, {*options, *spares}
        in_use = {name for task in logs.tasks for name in (*task.metrics, task.variant)}
        asked = [
            it.value
            for it in logs.asked
            if it.key == key and (it.task == part.task or not it.task) and it.value in offered
            if it.value != settled and (it.task or it.value not in in_use)
        ]
        is_bound = len(self.layout.scores) > 1 or (key, settled) in {
            (it.key, it.value) for it in logs.choices
        }
        if asked and (settled in offered or is_bound or not self.is_scored):
            self._faults.append(measured_by(key, [settled], asked[0]))
        elif asked:
            return asked[0]
        elif settled not in offered:
            renamed = "" if is_bound else f" If it was only renamed, add {mend(key)}."
            self._faults.append(
                f"{self._lacks(part, key, settled, options)} The holdout's items are measured by "
                f"{quoted(settled)}, so evaluate with it.{renamed}"
            )
        return settled

    def _refuse_unused(self, tasks: Sequence[LogTask]) -> None:
        """A name that no task is read by is a slip, even where no choice was needed."""
        logs, first = self.layout.logs, self.parts[0]
        offered = {name for part in self.parts for name in part.metrics("")}
        metrics = {name for task in tasks for name in task.metrics}
        # A lone score's name need not be its metric's, once that is settled.
        is_named = len(self.layout.scores) > 1 or not any(task.metrics for task in logs.tasks)
        for name in self._wanted(first.METRIC_KEY) if is_named else [logs.chosen(first.METRIC_KEY)]:
            if name and offered and name not in metrics and not self._faults:
                fault = f"The log has no {first.METRIC_KEY} {quoted(name)}. It has {listing(offered)}."
                self._faults.append(f"{fault} Name one of those, or add {mend(first.METRIC_KEY)}.")
        if (name := logs.chosen(first.VARIANT_KEY)) and name not in {task.variant for task in tasks}:
            self._faults.append(self._lacks(first, first.VARIANT_KEY, name, first.variants))
        # A later log may cover only some of the tasks, but one that brings rows has those that it is to settle.
        for it in () if self.is_scored else (*logs.choices, *logs.asked):
            if it.task not in ("", *(task.name for task in tasks)):
                self._faults.append(f"The log has no task {quoted(it.task)} to make a choice for.")

    def _lacks(self, part: Part, key: str, name: str, options: Names) -> str:
        return f"{self._subject(part)} has no {key} {quoted(name)}. It has {listing(options)}."

    def _subject(self, part: Part) -> str:
        return f"The task {quoted(part.task)}" if part.task else "The log"
