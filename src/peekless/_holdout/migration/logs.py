"""Brings the log choices of formats 1 and 2 to the stored schema. Fingerprints need no change.

Those formats kept `TASK/KEY=VALUE` for each option that a task had, after any choice. The options of a lone task
stood without its name, which was in `task=NAME`. `several=KEY` said that there were several prompts or providers.
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from peekless._tables.layout import Layout
from peekless._tables.logs.choice import INSPECT, LM_EVAL, parsed
from peekless._tables.logs.schema import LogSchema, LogTask

_MEASURING = ("metric", "scorer", "filter", "reducer")


def with_old_logs(layout: Layout, old: Mapping[str, Any]) -> Layout:
    """`layout` with what the `old` one, as it was stored, had settled about logs."""
    logs = LogSchema(choices=tuple(map(parsed, old.get("log_choice") or ())))
    pairs = [text.partition("=")[::2] for text in old.get("log_options") or ()]
    lone, columns = dict(pairs).get("task", ""), old.get("score_columns") or ()
    offered: dict[str, dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
    for name, value in pairs:
        task, _, key = name.rpartition("/")
        if key in _MEASURING:
            offered[task or lone][key].append(value)
    keys = {key for options in offered.values() for key in options}
    tool = INSPECT if "reducer" in keys else LM_EVAL if "filter" in keys or any(offered) else ""
    metric_key, variant_key = ("scorer", "reducer") if tool == INSPECT else ("metric", "filter")
    tasks, open_keys = [], ["prompt"] if "several" in dict(pairs) else []
    for task, options in offered.items():
        metric, variant = (_settled(logs, task, key, options[key]) for key in (metric_key, variant_key))
        metrics = _for_columns(columns, options[metric_key]) if columns else (metric,) if metric else ()
        open_keys += [
            key
            for key, found in ((metric_key, metrics), (variant_key, variant))
            if options[key] and not found
        ]
        tasks.append(LogTask(task, f"{task}/" if task and tool == LM_EVAL else "", metrics, variant))
    logs = replace(logs, tool=tool, tasks=tuple(tasks), open=tuple(dict.fromkeys(open_keys)))
    return replace(layout, logs=logs)


def _settled(logs: LogSchema, task: str, key: str, options: Sequence[str]) -> str:
    chosen = [value for value in (logs.chosen(key), logs.chosen(key, task)) if value in options]
    return options[0] if len(options) == 1 else next(iter(chosen), "")


def _for_columns(columns: Sequence[str], options: Sequence[str]) -> tuple[str, ...]:
    """A task that lacked a column gave another of its metrics for it."""
    others = [name for name in options if name not in columns] or options
    return tuple(name if name in options else others[0] for name in columns) if options else ()
