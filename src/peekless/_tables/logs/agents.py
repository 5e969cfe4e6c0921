"""Reads the reports of SWE-bench and Terminal-Bench, which count an attempt that ended in an error as a failure."""

import re
from collections import defaultdict
from collections.abc import Collection
from pathlib import PurePath

from peekless._errors import InputError
from peekless._tables.logs.fields import Record, dig, item_id, listed, listed_ids, records, take
from peekless._tables.logs.part import Grade, Part, Runs, differs, grade, mean_of_runs
from peekless._tables.notices import warn

# The lists overlap, and a later one here overrides an earlier one. `submitted_ids` is left out: it
# names every prediction, also those outside the instances that were run.
_GRADE_IN: dict[str, Grade] = {
    "completed_ids": None,
    "unresolved_ids": 0.0,
    "empty_patch_ids": 0.0,
    "error_ids": None,
    "infra_failure_ids": None,
    "resolved_ids": 1.0,
}
_OF_SWEBENCH = {"total_instances", "resolved_instances", "submitted_ids", "incomplete_ids", *_GRADE_IN} - {
    "resolved_ids",
    "unresolved_ids",
}
_REPORT_NAME = re.compile(r"(.+)\.[^.]+\.json")


class _Resolved(Part):
    # More errors than this are an outage, and no measure of the agent.
    TOLERATED = 0.1
    _runs: Runs

    def metrics(self, variant: str) -> Collection[str]:
        return ["resolved"]

    def runs(self, metric: str, variant: str) -> Runs:
        return self._runs


class SweBench(_Resolved):
    """The `<model>.<run id>.json` that `run_evaluation` writes."""

    TOOL = "SWE-bench"

    def __init__(self, report: Record, name: str, *, is_scored: bool) -> None:
        self._report, named = report, _REPORT_NAME.fullmatch(PurePath(name).name)
        self._runs = {item: [result] for key, result in _GRADE_IN.items() for item in listed_ids(report, key)}
        items = sorted({*self._runs, *listed_ids(report, "incomplete_ids")})
        super().__init__(
            {it: {"repo": it.rpartition("-")[0]} for it in items}, model=named[1] if named else ""
        )
        if not is_scored and (total := take(report, "total_instances", int, 0)) > len(items):
            warn(
                f"This report names {len(items):,} of its {total:,} instances, so only those become items. "
                "To hold out them all, give a list of every instance_id."
            )

    def check(self) -> None:
        resolved, unresolved = (listed_ids(self._report, key) for key in ("resolved_ids", "unresolved_ids"))
        if set(resolved) & set(unresolved):
            raise InputError(
                "An instance is both resolved and unresolved, which no run of SWE-bench reports. Give one run's "
                "report, or a table with a row for each attempt."
            )
        if listed(self._report, "empty_patch_ids") and not (resolved or unresolved):
            raise InputError(
                "No patch in this report was graded, which shows an outage. Run the agent again."
            )

    def contradicted(self, runs: Runs, metric: str, variant: str) -> str:
        stated, resolved = self._report.get("resolved_instances"), list(runs.values()).count([1.0])
        return "resolved_instances" if differs(stated, resolved) else ""


class TerminalBench(_Resolved):
    """The `results.json` of the `tb` command."""

    TOOL = "Terminal-Bench"

    def __init__(self, report: Record) -> None:
        self._runs, self._accuracy = defaultdict(list), report.get("accuracy")
        for trial in records(_trials(report), "results"):
            item = item_id(trial.get("task_id"), "Each task_id")
            self._runs[item].append(grade(trial.get("is_resolved"), "is_resolved"))
        if not self._runs:
            # These lists name a task once for each attempt.
            for key, result in (("resolved_ids", 1.0), ("unresolved_ids", 0.0)):
                for item in listed_ids(report, key):
                    self._runs[item].append(result)
        super().__init__({item: {} for item in sorted(self._runs)})

    def contradicted(self, runs: Runs, metric: str, variant: str) -> str:
        return "accuracy" if differs(self._accuracy, mean_of_runs(runs)) else ""


def read(report: Record, name: str, *, is_scored: bool) -> Part:
    """A file that has `resolved_ids`."""
    if report.keys() & {"n_resolved", "n_unresolved", "pass_at_k"} or _trials(report):
        return TerminalBench(report)
    if report.keys() & _OF_SWEBENCH:
        return SweBench(report, name, is_scored=is_scored)
    raise InputError(
        "This file has resolved_ids, but is not from SWE-bench or Terminal-Bench, so it may not list every item "
        "that was tried. Give a table of ids and scores."
    )


def _trials(report: Record) -> list[object]:
    trials = listed(report, "results")
    return trials if trials and dig(trials[0], "task_id") is not None else []
