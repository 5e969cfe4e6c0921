"""Fills in a harness command: each tool gets the ids in its own form, and in a file, which has no limit on length."""

import glob
import json
import re
from collections.abc import Iterable, Mapping, Sequence
from itertools import pairwise
from pathlib import Path

from peekless._errors import InputError
from peekless._shared.text import quoted
from peekless._tables.ids import Ids
from peekless._tables.logs.schema import LogSchema

_PLACEHOLDER = re.compile(r"\{(\w+)\}")
_CACHES_REQUESTS = re.compile(r"--cache[_-]r")  # A flag may be cut short, or be inside a shell's script.
_LM_EVAL_ID = re.compile(r"(?:([^,]+)/)?(0|[1-9][0-9]*)")


def placeholders_in(command: Sequence[str]) -> set[str]:
    return {name for word in command for name in _PLACEHOLDER.findall(word)}


def filled(command: Sequence[str], places: Mapping[str, str]) -> list[str]:
    """Braces around any other name stay as they are."""
    return [_PLACEHOLDER.sub(lambda found: places.get(found[1], found[0]), word) for word in command]


def check_ids(command: Sequence[str], ids: Ids) -> None:
    """Refuse ids that this command cannot be given. It looks at all of them, and so tells nothing of the split."""
    if ids.numbers is None and (joined := "".join(ids.texts())).splitlines() != [joined]:
        odd = [id for id in ids.texts() if id.splitlines() != [id]]
        raise InputError(
            f"A harness gets one id on each line, and {quoted(min(odd))} has a line break in it. "
            "Make the holdout with other ids."
        )
    if _is_for_lm_eval(command):
        _by_task(command, sorted(ids.texts()))
        if any(_CACHES_REQUESTS.search(word) for word in command):
            raise InputError(
                "With --cache_requests, lm_eval runs the items that it has cached in place of those in --samples, "
                "and logs their results under the wrong ids. Leave that flag out. Nothing was spent."
            )


def write_ids(
    command: Sequence[str], folder: Path, ids: Sequence[str], every_id: Ids, logs: LogSchema
) -> dict[str, str]:
    """Write `ids` in each form that the command asks for, and give the text for each placeholder."""
    files, places = {"ids": ("ids.txt", "\n".join(ids) + "\n")}, {}
    if "inspect_config" in placeholders_in(command):
        config = {"eval_config": {"sample_id": [it for id in ids for it in _for_inspect(id, logs)]}}
        files["inspect_config"] = "inspect_config.json", json.dumps(config)
    if _is_for_lm_eval(command):
        samples = _by_task(command, ids)
        lacking = _by_task(command, every_id.texts()).keys() - samples.keys()
        if lacking and "lm_eval_tasks" not in placeholders_in(command):
            raise InputError(
                f"None of these items is in the task {quoted(min(lacking))}, and lm_eval would then evaluate all "
                "of it. Give it --tasks {lm_eval_tasks}, which leaves such a task out."
            )
        files["lm_eval_samples"] = "lm_eval_samples.json", json.dumps(samples)
        places["lm_eval_tasks"] = ",".join(sorted(samples))
    for placeholder, (name, text) in files.items():
        (folder / name).write_text(text, "utf-8")
        places[placeholder] = str(folder / name)
    return places


def _for_inspect(id: str, logs: LogSchema) -> list[str]:
    """Inspect takes an id for a pattern, and what precedes a colon for the name of a task.

    It gives a bare id to every task, so where ids clash each is addressed to the tasks that can have it.
    """
    prefix = max((task.prefix for task in logs.tasks if id.startswith(task.prefix)), key=len, default="")
    pattern = glob.escape(id.removeprefix(prefix)).replace(":", "[:]")
    names = [f"{it.package}/{it.name}".lstrip("/") for it in logs.tasks if it.prefix == prefix]
    is_addressed = any(task.prefix for task in logs.tasks) and names and all(names)
    return [f"{name}:{pattern}" for name in names] if is_addressed else [pattern]


def _is_for_lm_eval(command: Sequence[str]) -> bool:
    return bool(placeholders_in(command) & {"lm_eval_samples", "lm_eval_tasks"})


def _by_task(command: Sequence[str], ids: Iterable[str]) -> dict[str, list[int]]:
    """The numbers rise, since lm_eval evaluates documents in that order and labels them in the order given."""
    named, by_task = _sole_task(command), dict[str, list[int]]()
    for id in ids:
        parts = _LM_EVAL_ID.fullmatch(id)
        if parts is None or not (task := parts[1] or named):
            raise InputError(
                f"lm_eval needs ids of the form TASK/NUMBER, and this holdout has {quoted(id)}. Make the holdout "
                "from the logs that lm_eval writes under --log_samples. Bare numbers will do for one task that is "
                "named after --tasks."
            )
        by_task.setdefault(task, []).append(int(parts[2]))
    return {task: sorted(numbers) for task, numbers in by_task.items()}


def _sole_task(command: Sequence[str]) -> str | None:
    words = [part for word in command for part in word.split("=", 1)]
    named = (task for flag, task in pairwise(words) if flag in ("--tasks", "-t"))
    return next((task for task in named if re.fullmatch(r"[\w.-]+", task)), None)
