"""Reads what lm-evaluation-harness states in the results file beside its samples."""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import PurePath
from statistics import fmean
from typing import Any

from peekless._errors import InputError
from peekless._shared.text import quoted
from peekless._tables.logs.choice import mend
from peekless._tables.logs.fields import Record, dig, entries, is_number, listed
from peekless._tables.logs.part import differs

_TIME = re.compile(r"_\d{4}-\d\d-\d\dT[\d.-]*\d")


def is_results(record: Record) -> bool:
    """Whether this is a results file, which has figures for whole tasks only."""
    marks = {"configs", "versions", "higher_is_better", "group_subtasks", "n-samples"}
    return isinstance(record.get("results"), dict) and bool(record.keys() & marks)


def beside(samples: str, near: Sequence[PurePath]) -> PurePath | None:
    """The results file that has the time of these samples in its name, or else the one that has no other time."""
    time = _time_in(samples)
    found = [it for it in near if time and it.name.endswith(f"{time}.json")]
    found = found or [
        it for it in near if it.name.startswith("results") and time.startswith(_time_in(it.name))
    ]
    return found[0] if len(found) == 1 else None


class Results:
    """One run's, shared by its tasks. It states nothing if `record` is no results file."""

    def __init__(self, record: Record) -> None:
        self.record = record = record if is_results(record) else {}
        config = entries(record, "config")
        # Without arguments, a model gets a random name for each run.
        is_random = "model_args" in config and not config["model_args"]
        self.model = str(config.get("model") if is_random else record.get("model_name", ""))
        prompts = [record.get(f"{name}_sha") for name in ("system_instruction", "chat_template")]
        self.setup = [config.get("model"), config.get("model_args"), *prompts] if record else None
        self._groups = {name: list(self._tasks_in(name, set())) for name in entries(record, "group_subtasks")}
        self._says_alike = '"weight_by_size": false' in json.dumps(record)

    def stated(self, name: str, figure: str) -> Any:
        return next(
            (it for key in ("results", "groups") if is_number(it := dig(self.record, key, name, figure))),
            None,
        )

    def higher_is_better(self, task: str, metric: str) -> bool | None:
        metrics = listed(self.record, "configs", task, "metric_list")
        stated = [dig(it, "higher_is_better") for it in metrics if dig(it, "metric") == metric]
        stated.append(dig(self.record, "higher_is_better", task, metric))
        return min((value for value in stated if isinstance(value, bool)), default=None)

    def equal_tasks(self, task: str, figure: str, sizes: Mapping[str, int]) -> Sequence[str]:
        """The tasks of the largest group that has `task`, if it weighs them alike (`weight_by_size: false`).

        Most releases do not log that setting, and then it shows only in the group's figure.
        """
        whole = [
            name
            for name, tasks in self._groups.items()
            if task in tasks and sizes.keys() >= set(tasks) and self.stated(name, figure) is not None
        ]
        group = max(whole, key=lambda name: len(self._groups[name]), default="")
        parts = {
            it: part for it in self._groups.get(group, ()) if (part := self.stated(it, figure)) is not None
        }
        if len(parts) > 1:
            means = fmean(parts.values(), [sizes[it] for it in parts]), fmean(parts.values())
            is_by_size, is_alike = (not differs(self.stated(group, figure), it) for it in means)
            if not (is_by_size or is_alike):
                raise InputError(
                    f"The results file's figure for {quoted(group)} is the mean neither of its tasks nor of their "
                    f"items. To take the mean over items, add {mend('weight')}."
                )
            if is_by_size != is_alike:
                return list(parts) if is_alike else ()
        return list(parts if len(parts) > 1 else sizes) if self._says_alike else ()

    def _tasks_in(self, group: str, seen: set[str]) -> Iterator[str]:
        seen.add(group)
        if not (members := listed(self.record, "group_subtasks", group)):
            yield group
        for member in members:
            if isinstance(member, str) and member not in seen:
                yield from self._tasks_in(member, seen)


def _time_in(name: str) -> str:
    return found[0] if (found := _TIME.search(name)) else ""
