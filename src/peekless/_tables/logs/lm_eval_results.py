"""Reads what lm-evaluation-harness states in the results file beside its samples."""

import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import PurePath
from statistics import fmean

from peekless._errors import InputError
from peekless._shared.text import quoted
from peekless._tables.logs.choice import mend
from peekless._tables.logs.fields import Record, dig, entries, is_number, listed, within
from peekless._tables.logs.part import differs

_TIME = re.compile(r"_\d{4}-\d\d-\d\dT[\d.-]*\d")


def is_results(record: Record) -> bool:
    """Whether this is a results file, which has figures for whole tasks only."""
    marks = {"configs", "versions", "higher_is_better", "group_subtasks", "n-samples"}
    return isinstance(record.get("results"), dict) and bool(record.keys() & marks)


def beside(samples: str, near: Sequence[PurePath]) -> PurePath | None:
    """The results file that has the time of these samples in its name, or else the one that has no other time."""
    time = found[0] if (found := _TIME.search(samples)) else ""
    same = [it for it in near if time and it.name.endswith(f"{time}.json")]
    times = {
        it: own[0] if (own := _TIME.search(it.name)) else "" for it in near if it.name.startswith("results")
    }
    same = same or [it for it, own in times.items() if time.startswith(own)]
    return same[0] if len(same) == 1 else None


def model(results: Record) -> str:
    """Without arguments, a model gets a random name for each run."""
    is_random = "model_args" in entries(results, "config") and not dig(results, "config", "model_args")
    return str(dig(results, "config", "model") if is_random else results.get("model_name", ""))


def setup(results: Record) -> object:
    prompts = [results.get(f"{name}_sha") for name in ("system_instruction", "chat_template")]
    return [dig(results, "config", "model"), dig(results, "config", "model_args"), *prompts]


def higher_is_better(results: Record, task: str, metric: str) -> bool | None:
    declared = [it for it in listed(results, "configs", task, "metric_list") if dig(it, "metric") == metric]
    stated = [
        dig(results, "higher_is_better", task, metric),
        *(dig(it, "higher_is_better") for it in declared),
    ]
    return min((value for value in stated if isinstance(value, bool)), default=None)


def equal_tasks(results: Record, task: str, figure: str, sizes: Mapping[str, int]) -> Sequence[str]:
    """The tasks of the largest group that has `task`, if it weighs them alike (`weight_by_size: false`).

    Most releases do not log that setting, and then it shows only in the group's figure.
    """
    groups = {name: list(_tasks_in(name, results, set())) for name in entries(results, "group_subtasks")}
    whole = {name: tasks for name, tasks in groups.items() if task in tasks and sizes.keys() >= set(tasks)}
    stated = {
        name: dig(results, "results", name, figure) or dig(results, "groups", name, figure) for name in whole
    }
    group = max(
        (name for name in whole if is_number(stated[name])), key=lambda it: len(whole[it]), default=task
    )
    parts = {
        it: part for it in whole.get(group, ()) if is_number(part := dig(results, "results", it, figure))
    }
    if len(parts) > 1:
        by_size = fmean(parts.values(), [sizes[it] for it in parts])
        is_by_size, is_alike = (not differs(stated[group], it) for it in (by_size, fmean(parts.values())))
        if not (is_by_size or is_alike):
            raise InputError(
                f"The results file's figure for {quoted(group)} is the mean neither of its tasks nor of their "
                f"items. To take the mean over items, add {mend('weight')}."
            )
        if is_by_size != is_alike:
            return list(parts) if is_alike else ()
    # With one task there is nothing to weigh, and the search of the file is spared.
    is_stated = len(sizes) > 1 and any(it.get("weight_by_size") is False for it in within(results))
    return list(parts if len(parts) > 1 else sizes) if is_stated else ()


def _tasks_in(group: str, results: Record, seen: set[str]) -> Iterator[str]:
    seen.add(group)
    if not (members := listed(results, "group_subtasks", group)):
        yield group
    for member in members:
        if isinstance(member, str) and member not in seen:
            yield from _tasks_in(member, results, seen)
