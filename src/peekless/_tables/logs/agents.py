"""Reads the reports of SWE-bench and Terminal-Bench, which count an attempt that ended in an error as a failure."""

import re
from collections.abc import Collection, Mapping
from math import nan
from pathlib import PurePath

from peekless._errors import InputError
from peekless._tables.logs.fields import Record, dig, item_id, listed, listed_ids, records, take
from peekless._tables.logs.part import Measure, Part, differs, grade, mean_of
from peekless._tables.notices import warn

# The lists overlap, and a later one here overrides an earlier one. `submitted_ids` is left out: it
# names every prediction, also those outside the instances that were run.
_GRADE_IN = {
    "completed_ids": nan,
    "unresolved_ids": 0.0,
    "empty_patch_ids": 0.0,
    "error_ids": nan,
    "infra_failure_ids": nan,
    "resolved_ids": 1.0,
}
_OF_BOTH = {"resolved_ids": 1.0, "unresolved_ids": 0.0}
_OF_SWEBENCH = {"total_instances", "resolved_instances", "submitted_ids", "incomplete_ids", *_GRADE_IN}
_REPORT_NAME = re.compile(r"(.+)\.[^.]+\.json")


def read(report: Record, name: str, *, is_scored: bool) -> Part:
    """A file that has `resolved_ids`."""
    trials = listed(report, "results")
    trials = trials if trials and dig(trials[0], "task_id") is not None else []
    if trials or report.keys() & {"n_resolved", "n_unresolved", "pass_at_k"}:
        return TerminalBench(report, records(trials, "results"))
    if (report.keys() & _OF_SWEBENCH) - _OF_BOTH.keys():
        return SweBench(report, name, is_scored=is_scored)
    raise InputError(
        "This file has resolved_ids, but is not from SWE-bench or Terminal-Bench, so it may not list every item "
        "that was tried. Give a table of ids and scores."
    )


class _Resolved(Part):
    # More errors than this are an outage, and no measure of the agent.
    TOLERATED = 0.1
    _measure: Measure

    def metrics(self, variant: str) -> Collection[str]:
        return ["resolved"]

    def measure(self, metric: str, variant: str) -> Measure:
        return self._measure


class SweBench(_Resolved):
    """The `<model>.<run id>.json` that `run_evaluation` writes."""

    TOOL = "SWE-bench"

    def __init__(self, report: Record, name: str, *, is_scored: bool) -> None:
        self._lists = {key: listed_ids(report, key) for key in _GRADE_IN}
        runs = {item: _GRADE_IN[key] for key, items in self._lists.items() for item in items}
        is_wrong = differs(report.get("resolved_instances"), len(set(self._lists["resolved_ids"])))
        self._measure = Measure(list(runs), list(runs.values()), "resolved_instances" if is_wrong else "")
        self.ids = dict.fromkeys(sorted([*runs, *listed_ids(report, "incomplete_ids")]))
        self.model = named[1] if (named := _REPORT_NAME.fullmatch(PurePath(name).name)) else ""
        if not is_scored and (total := take(report, "total_instances", int, 0)) > len(self.ids):
            warn(
                f"This report names {len(self.ids):,} of its {total:,} instances, so only those become items. "
                "To hold out them all, give a list of every instance_id."
            )

    def fields(self) -> Mapping[str, Record]:
        return {item: {"repo": item.rpartition("-")[0]} for item in self.ids}

    def check(self) -> None:
        resolved, unresolved = (self._lists[key] for key in _OF_BOTH)
        if set(resolved).intersection(unresolved):
            raise InputError(
                "An instance is both resolved and unresolved, which no run of SWE-bench reports. Give one run's "
                "report, or a table with a row for each attempt."
            )
        if self._lists["empty_patch_ids"] and not (resolved or unresolved):
            raise InputError(
                "No patch in this report was graded, which shows an outage. Run the agent again."
            )


class TerminalBench(_Resolved):
    """The `results.json` of the `tb` command. Its lists name a task once for each attempt."""

    TOOL = "Terminal-Bench"

    def __init__(self, report: Record, trials: list[Record]) -> None:
        runs = [
            (item_id(it.get("task_id"), "Each task_id"), grade(it.get("is_resolved"), "is_resolved"))
            for it in trials
        ] or [(item, result) for key, result in _OF_BOTH.items() for item in listed_ids(report, key)]
        items, grades = [item for item, _ in runs], [result for _, result in runs]
        self._measure = Measure(
            items, grades, "accuracy" if differs(report.get("accuracy"), mean_of(grades)) else ""
        )
        self.ids = dict.fromkeys(sorted(items))
