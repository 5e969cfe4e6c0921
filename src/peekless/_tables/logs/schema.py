"""What a holdout has settled about evaluation logs. All of it is public."""

from dataclasses import dataclass

from peekless._shared.text import counted, quoted

_MOST_DESCRIBED = 12


@dataclass(frozen=True)
class LogChoice:
    """One `KEY=VALUE`, for the task that is named or else for every task."""

    key: str
    value: str
    task: str = ""


@dataclass(frozen=True)
class LogTask:
    """How one task's items are measured."""

    name: str
    # What the holdout's ids have before the tool's own.
    prefix: str = ""
    # The metric or scorer behind each of an item's scores. Empty where no log has shown them.
    metrics: tuple[str, ...] = ()
    # The filter of lm-evaluation-harness, or the reducer of Inspect.
    variant: str = ""
    # Where the tool's figure is a mean over categories, their number.
    categories: int = 0
    # What Inspect has before the name of a task that comes from a package.
    package: str = ""


@dataclass(frozen=True)
class LogSchema:
    tool: str = ""
    tasks: tuple[LogTask, ...] = ()
    # The host's choices, which bind every call, and those of the present call, which are never stored.
    choices: tuple[LogChoice, ...] = ()
    asked: tuple[LogChoice, ...] = ()
    # The keys that a log like the first one needs a choice for.
    open: tuple[str, ...] = ()
    # The variables that promptfoo gives to every test, which therefore identify none.
    shared: tuple[str, ...] = ()

    def chosen(self, key: str, task: str = "") -> str:
        """The value that was chosen under just this key and task, or nothing."""
        found = (it.value for it in (*self.choices, *self.asked) if (it.key, it.task) == (key, task))
        return next(found, "")

    def described(self) -> list[str]:
        """A line for each way in which tasks are read."""
        names: dict[str, list[str]] = {}
        for task in self.tasks:
            if task.metrics:
                variant = f" under {quoted(task.variant)}" if task.variant else ""
                names.setdefault(", ".join(map(quoted, task.metrics)) + variant, []).append(task.name)
        return [
            f"From {self.tool or 'logs'}: {way}{_for_tasks(tasks)}."
            for way, tasks in list(names.items())[:_MOST_DESCRIBED]
        ]


def _for_tasks(names: list[str]) -> str:
    if len(names) > 3:
        return f", for {counted(len(names), 'task')}"
    return f", for {', '.join(map(quoted, names))}" if all(names) else ""
