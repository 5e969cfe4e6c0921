"""Turns a part's grades into scores, once nothing that the log states speaks against them."""

import math

from peekless._errors import InputError
from peekless._shared.spelling import option
from peekless._shared.text import counted, quoted
from peekless._tables.layout import ItemScore, Layout
from peekless._tables.logs.choice import mend
from peekless._tables.logs.part import Part, Runs
from peekless._tables.logs.schema import LogTask

# float32 is off by about 1e-7.
_ROUNDING = 1e-6


def metrics_of(task: LogTask, layout: Layout) -> list[tuple[ItemScore, str]]:
    """Each score with its metric, which has no name in a task that graded nothing."""
    return list(zip(layout.scores, task.metrics or [""] * len(layout.scores), strict=True))


def in_range(runs: Runs, metric: str, score: ItemScore) -> Runs:
    low, high = score.score_range
    slack = _ROUNDING * (high - low)
    if any(it is not None and not low - slack <= it <= high + slack for each in runs.values() for it in each):
        raise InputError(
            f"The values of {quoted(metric)} are not all scores from {low:g} to {high:g}. Nothing is rescaled: "
            f"make the holdout with their own {option('score_range')}."
        )
    return {
        item: [it if it is None else min(max(it, low), high) for it in each] for item, each in runs.items()
    }


def check_direction(part: Part, metric: str, score: ItemScore) -> None:
    """A holdout that took higher to be better would keep the worst model."""
    if part.is_lower_better(metric) and score.higher_is_better is not False:
        raise InputError(
            f"The log says that lower is better for {quoted(metric)}, and this holdout takes higher to be better. "
            "Choose another metric, or make a holdout from this log, which then takes its direction."
        )


class Grades:
    """One of an item's scores, from every part of a log. What has no grade gets the worst score."""

    def __init__(self, score: ItemScore, layout: Layout) -> None:
        self._score, self._layout = score, layout
        self._runs = self._graded = 0
        self._lacking: list[tuple[Part, str, int]] = []

    def of(self, part: Part, metric: str, variant: str) -> dict[str, list[float]]:
        check_direction(part, metric, self._score)
        runs, worst = in_range(part.runs(metric, variant), metric, self._score), self._score._worst
        reduced = in_range(part.reduced(runs, metric, variant, worst), metric, self._score)
        self._runs += sum(map(len, runs.values()))
        self._graded += (graded := sum(it is not None for each in runs.values() for it in each))
        if lacking := sum(each.count(None) or reduced[item].count(None) for item, each in runs.items()):
            self._lacking.append((part, metric, lacking))
        if (
            graded
            and not self._layout.logs.chosen("totals")
            and (total := part.contradicted(reduced, metric, variant))
        ):
            raise InputError(
                f"The log's own {total} is not what its items give. Either the log was cut short, edited or "
                "joined, or the task sums up its items in a way of its own. If the items are whole and their mean "
                f"is what you want, add {mend('totals')}."
            )
        return {item: [worst if it is None else it for it in each] for item, each in reduced.items()}

    def refuse_outage(self) -> None:
        """Errors would pass for wrong answers."""
        if not self._graded:
            what = next((f" for {quoted(metric)}" for _, metric, _ in self._lacking if metric), "")
            raise InputError(
                f"Nothing in this log was graded{what}, so it shows an outage and not a score. Mend the "
                "evaluation and run it again."
            )
        lacking = sum(count for *_, count in self._lacking)
        if lacking and not (self._layout.absent_is_worst or self._layout.logs.chosen("errors")):
            part, metric, _ = self._lacking[0]
            if lacking > math.ceil(part.TOLERATED * self._runs):
                raise InputError(
                    f"In {quoted(part.file, 200)}: {counted(lacking, 'run')} of {self._runs:,} errored, or "
                    f"{'was' if lacking == 1 else 'were'} invalidated or not graded"
                    f"{f' for {quoted(metric)}' if metric else ''}. Run them again. To give them the worst score "
                    f"instead, add {mend('errors')}."
                )
