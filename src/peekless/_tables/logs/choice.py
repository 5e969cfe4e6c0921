"""Takes in what a user chose to read from logs, as `KEY=VALUE` or `TASK/KEY=VALUE`."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

from peekless._errors import InputError
from peekless._shared.spelling import option
from peekless._shared.text import quoted
from peekless._tables.layout import Layout
from peekless._tables.logs.schema import LogChoice, LogSchema

LM_EVAL, INSPECT, PROMPTFOO = "lm-evaluation-harness", "Inspect", "promptfoo"

# Each of these accepts what is otherwise refused, and has the one value.
SWITCHES = {"errors": "worst", "totals": "ignore", "weight": "items", "clusters": "ignore", "wording": "any"}
_KEYS_OF = {
    LM_EVAL: ("metric", "filter", "task"),
    INSPECT: ("scorer", "reducer"),
    PROMPTFOO: ("metric", "prompt", "provider", "id"),
}
_METRIC_KEYS = ("metric", "scorer")
_MEASURING = (*_METRIC_KEYS, "filter", "reducer")
_KEYS = (*_MEASURING, "task", "id", "prompt", "provider", "model", *SWITCHES)
_MOST_LISTED = 30


def choice_texts(choose: object) -> tuple[str, ...]:
    """None, a text, several texts or a mapping, as `KEY=VALUE` texts that have been checked."""
    if isinstance(choose, Mapping):
        texts = tuple(f"{key}={'' if value is None else value}" for key, value in choose.items())
    elif isinstance(choose, Iterable) and not isinstance(choose, str):
        texts = tuple(map(str, choose))
    else:
        texts = () if choose is None else (str(choose),)
    _require_one_value(map(parsed, texts))
    return texts


def parsed(text: str) -> LogChoice:
    name, _, value = (part.strip() for part in text.partition("="))
    task, slash, key = name.rpartition("/")
    if key not in (_MEASURING if slash else _KEYS) or (slash and not task) or not value:
        raise InputError(
            f"A choice is KEY=VALUE, where KEY is one of {', '.join(_KEYS)}; got {quoted(text)}. "
            f"For one task, write TASK/KEY=VALUE with one of {', '.join(_MEASURING)}."
        )
    if SWITCHES.get(key, value) != value:
        raise InputError(f"The only choice under {quoted(key)} is {key}={SWITCHES[key]}.")
    return LogChoice(key, value, task)


def with_choices(layout: Layout, choose: Sequence[str], *, binding: bool = False) -> Layout:
    """The layout to read one call's logs by. Choices that are `binding` are the host's, and are stored."""
    if not choose:
        return layout
    logs, new = layout.logs, tuple(map(parsed, choose))
    _require_one_value([*logs.choices, *logs.asked, *new])
    if binding:
        return replace(layout, logs=replace(logs, choices=(*logs.choices, *new)))
    return replace(layout, logs=replace(logs, asked=(*logs.asked, *new)))


def require_readable(layout: Layout) -> None:
    """Refuse choices by which a log like the holdout's first could not be read. It needs no log."""
    logs = layout.logs
    keys = {it.key for it in (*logs.choices, *logs.asked)}
    if logs.tool:
        require_keys_of(logs.tool, logs)
    for key in logs.open:
        if not keys & {key, "provider" if key == "prompt" else key}:
            raise InputError(
                f"The log that made this holdout had several {key}s. Say which to read, with {mend(key)}."
            )
    for it in logs.asked:
        tasks = [task for task in logs.tasks if it.task in ("", task.name)]
        each = [task.metrics if it.key in _METRIC_KEYS else (task.variant,) for task in tasks]
        settled = sorted({name for names in each for name in names})
        if it.key in _MEASURING and each and all(map(any, each)) and it.value not in settled:
            raise InputError(measured_by(it.key, settled, it.value))


def measuring_keys(tool: str) -> tuple[str, str]:
    """What this tool calls a metric and its variant."""
    return ("scorer", "reducer") if tool == INSPECT else ("metric", "filter")


def require_keys_of(tool: str, logs: LogSchema) -> None:
    """Refuse a choice that means nothing in this tool's logs."""
    keys = _KEYS_OF.get(tool, ("metric",))
    for it in (*logs.choices, *logs.asked):
        if it.key not in (*keys, "model", *SWITCHES):
            raise InputError(f"A log from {tool} has no {it.key} to choose. Its keys are {', '.join(keys)}.")


def mend(key: str, value: str = "ONE") -> str:
    """The option that makes this choice, as the user would type it."""
    return option("choose", f'"{quoted(key, 200)[1:-1]}={SWITCHES.get(key, value)}"')


def measured_by(key: str, settled: Sequence[str], other: str) -> str:
    return (
        f"This holdout's items are measured alike, by the {key} {listing(settled)}, so {quoted(other)} cannot "
        f"be chosen. Leave that choice out, or make it for a new task alone as TASK/{key}=VALUE."
    )


def chosen_twice(key: str, first: str, second: str) -> InputError:
    return InputError(
        f"The {key} was chosen twice, as {quoted(first)} and {quoted(second)}. Give it once, or once for each "
        f"task as TASK/{key}=VALUE. A choice made when the holdout was created stands."
    )


def listing(names: Iterable[str]) -> str:
    names = sorted(set(names))
    more = f" and {len(names) - _MOST_LISTED:,} more" if len(names) > _MOST_LISTED else ""
    return (", ".join(map(quoted, names[:_MOST_LISTED])) or "none") + more


def _require_one_value(choices: Iterable[LogChoice]) -> None:
    values: dict[tuple[str, str], str] = {}
    for it in choices:
        if (first := values.setdefault((it.task, it.key), it.value)) != it.value:
            raise chosen_twice(it.key, first, it.value)
