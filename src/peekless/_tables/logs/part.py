"""What the reader of each tool gives: one task's items from one file.

A log holds targets and per-item scores. Messages name fields, ids and the names of metrics, and never a value.
"""

import math
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import ClassVar

from peekless._errors import InputError
from peekless._shared.text import quoted
from peekless._tables.logs.fields import Record, is_number
from peekless._tables.logs.fingerprints import Question

# What a run took, under the same names for every tool that logs it, and whether higher is better.
USAGE = {"cost": False, "tokens": False, "seconds": False}
TRUTH = {"true": 1.0, "false": 0.0}
# Tools round the totals that they state.
_TOTAL_ROUNDING = 1e-4


@dataclass(frozen=True, repr=False)
class Measure:
    """One metric of a part, with a row for each run of an item, and what the log states of it."""

    items: list[str]
    # NaN stands for an error or a missing grade.
    grades: list[float]
    # The name of a total that the log states and the grades do not give.
    contradicted: str = ""
    higher_is_better: bool | None = None
    # The field over whose values the log's figure is a mean.
    category: str = ""


class Part:
    """A `variant` is a filter or a reducer. A user chooses among a task's own, and spares are read only on request."""

    TOOL: ClassVar[str]
    SPARE_VARIANTS: ClassVar[Collection[str]] = ()
    # The share of runs that may lack a grade, where the benchmark itself counts those as failures.
    TOLERATED: ClassVar[float] = 0.0

    # Every item that the log lists, whether or not it was run.
    ids: Collection[str]
    file = task = package = model = ""
    # The field whose values the log declares to be clusters of items.
    cluster = ""
    variants: Collection[str] = ("",)
    spare_metrics: Collection[str] = ()
    # How the model was run, for each task or under "" for all. It may hold a password, and is never shown.
    setup: Mapping[str, object] = {}

    def metrics(self, variant: str) -> Collection[str]:
        raise NotImplementedError

    def measure(self, metric: str, variant: str) -> Measure:
        raise NotImplementedError

    def reduced(self, measure: Measure, metric: str, variant: str, worst: float) -> Measure:
        """With a row for each item, if the task combines its runs otherwise than by their mean."""
        return measure

    def items(self, metric: str) -> Collection[str]:
        return self.ids

    def fields(self) -> Mapping[str, Record]:
        """Those of each item that the log has a record of."""
        return dict.fromkeys(self.ids, {})  # noqa: RUF024

    def questions(self) -> Mapping[str, Question]:
        return {}

    def check(self) -> None:
        """Refuse a log that cannot be scored, though it can list its items."""

    def equal_tasks(self, metric: str, variant: str, sizes: Mapping[str, int]) -> Sequence[str]:
        """The tasks that count alike in the log's figure, with this one. `sizes` are those of the tasks read."""
        return ()


def grade(value: object, metric: str, words: Mapping[str, float] = TRUTH) -> float:
    """A logged value as a number. `words` are the tool's names for numbers."""
    if isinstance(value, str):
        try:
            value = float(words.get(value, words.get(value.lower(), value)))
        except ValueError:
            value = math.inf
    if is_number(value):
        return float(value)
    if value is None or value != value:
        return math.nan
    raise InputError(
        f"The values of {quoted(metric)} are not all scores. Choose another, or have the scorer give numbers."
    )


def differs(stated: object, read: float) -> bool:
    """Whether the log states a figure, and one other than `read`. None differs from NaN."""
    return is_number(stated) and abs(stated - read) > _TOTAL_ROUNDING * max(1.0, abs(read))


def mean_of(grades: Sequence[float]) -> float:
    """As a tool that counts every run alike does, with 0 for a run that has no grade."""
    return math.fsum(it for it in grades if it == it) / max(len(grades), 1)
