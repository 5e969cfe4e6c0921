"""What the reader of each tool gives: one task's items from one file.

A log holds targets and per-item scores. Messages name fields, ids and the names of metrics, and never a value.
"""

import math
from collections.abc import Collection, Mapping, Sequence
from statistics import fmean
from typing import ClassVar, TypeAlias

from peekless._errors import InputError
from peekless._shared.text import quoted
from peekless._tables.logs.fields import Record, is_number
from peekless._tables.logs.fingerprints import Question

# One run of one item. None stands for an error or a missing grade.
Grade: TypeAlias = float | None
Runs: TypeAlias = dict[str, list[Grade]]

# What a run took, under the same names for every tool that logs it. Less is better.
USAGE = ("cost", "tokens", "seconds")
# Tools round the totals that they state.
_TOTAL_ROUNDING = 1e-4


class Part:
    """A `variant` is a filter or a reducer. Lists of options hold those of the task, which a user must choose
    among, and lists of spares hold those that are read only on request."""

    TOOL: ClassVar[str]
    METRIC_KEY: ClassVar[str] = "metric"
    VARIANT_KEY: ClassVar[str] = "filter"
    SPARE_VARIANTS: ClassVar[Collection[str]] = ()
    # The share of runs that may lack a grade, where the benchmark itself counts those as failures.
    TOLERATED: ClassVar[float] = 0.0

    def __init__(self, fields: dict[str, Record | None], task: str = "", model: str = "") -> None:
        # Each item that the log lists, with its own fields if the log has a record of it.
        self.fields, self.task, self.model = fields, task, model
        self.file = ""
        self.questions: dict[str, Question] = {}
        self.variants: Collection[str] = ("",)
        self.spare_metrics: Collection[str] = ()
        # How the model was run, for each task or under "" for all. It may hold a password, and is never shown.
        self.setup: dict[str, object] = {}

    def metrics(self, variant: str) -> Collection[str]:
        raise NotImplementedError

    def runs(self, metric: str, variant: str) -> Runs:
        """Each evaluated item's grades, one for each repeat."""
        raise NotImplementedError

    def items(self, metric: str) -> Collection[str]:
        return self.fields

    def reduced(self, runs: Runs, metric: str, variant: str, worst: float) -> Runs:
        """`runs` as the task combines them, where that is not by their mean."""
        return runs

    def contradicted(self, runs: Runs, metric: str, variant: str) -> str:
        """The name of a total that the log states and `runs` do not give, if there is one."""
        return ""

    def check(self) -> None:
        """Refuse a log that cannot be scored, though it can list its items."""

    def is_lower_better(self, metric: str) -> bool:
        return metric in USAGE

    def is_judged(self, metric: str) -> bool:
        return "judge" in metric.lower()

    def cluster(self, metric: str) -> str:
        """The field whose values the log declares to be clusters of items."""
        return ""

    def category(self, metric: str) -> str:
        """The field over whose values the log's figure is a mean."""
        return ""

    def equal_tasks(self, metric: str, variant: str, sizes: Mapping[str, int]) -> Sequence[str]:
        """The tasks that count alike in the log's figure, with this one. `sizes` are those of the tasks read."""
        return ()


def grade(value: object, metric: str, words: Mapping[str, float] | None = None) -> Grade:
    """A logged value as a number. `words` are the tool's own names for numbers."""
    if isinstance(value, str):
        value = _number_in(value, {"true": 1.0, "false": 0.0, **(words or {})})
    if value is None or (isinstance(value, float) and math.isnan(value)):
        return None
    if is_number(value):
        return float(value)
    raise InputError(
        f"The values of {quoted(metric)} are not all scores. Choose another, or have the scorer give numbers."
    )


def _number_in(text: str, words: Mapping[str, float]) -> float | str:
    try:
        return float(words.get(text, words.get(text.lower(), text)))
    except ValueError:
        return text


def differs(stated: object, read: float) -> bool:
    return is_number(stated) and abs(stated - read) > _TOTAL_ROUNDING * max(1.0, abs(read))


def mean_of_runs(runs: Runs) -> float:
    """As a tool that counts every run alike does, with 0 for a run that has no grade."""
    return fmean(run or 0.0 for repeats in runs.values() for run in repeats)
