"""Reads an Inspect log, in the shape of its `.json` form. Each sample is one epoch of one item."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator
from statistics import fmean

from peekless._errors import InputError
from peekless._shared.text import quoted
from peekless._tables.logs.choice import INSPECT
from peekless._tables.logs.fields import (
    Record,
    dig,
    entries,
    is_number,
    item_id,
    listed,
    listed_ids,
    records,
    take,
)
from peekless._tables.logs.fingerprints import Question, digest
from peekless._tables.logs.inspect_reducers import built_in
from peekless._tables.logs.part import USAGE, Grade, Part, Runs, differs, grade

_WORDS = {"C": 1.0, "P": 0.5, "I": 0.0, "N": 0.0, "yes": 1.0, "no": 0.0}
# An archive's summaries keep little more than this of each text, and these words in place of media.
_INPUT_START = 5000
_MEDIA = {"(Image)", "(Audio)", "(Video)", "(Document)", "(Data)"}
_KEPT = {
    *("id", "epoch", "input", "choices", "metadata", "scores", "error", "invalidation"),
    *("model_usage", "working_time", "total_time"),
}
_JUDGE = re.compile(r"(?i)judge|grader|model_graded|^model$|^grading$")


def wrote(log: Record) -> bool:
    """Whether this is Inspect's log, and not another object with a field `eval`."""
    is_spec = entries(log, "eval").keys() & {"task", "task_id", "run_id", "dataset"}
    return bool(is_spec and log.keys() & {"version", "status", "samples"})


def thinned(sample: Record) -> Record:
    """A sample without its transcript."""
    return {key: value for key, value in sample.items() if key in _KEPT}


class InspectLog(Part):
    TOOL, METRIC_KEY, VARIANT_KEY, SPARE_VARIANTS = INSPECT, "scorer", "reducer", ("mean",)

    def __init__(self, log: Record) -> None:
        spec, epochs = take(log, "eval", dict), _epochs(log)
        self._log, self._config = {**log, "samples": None}, take(spec, "config", dict, {})
        fields: dict[str, Record | None] = dict.fromkeys(listed_ids(entries(spec, "dataset"), "sample_ids"))
        fields |= {item: _fields(samples[0]) for item, samples in epochs.items()}
        super().__init__(fields, take(spec, "task", str, "").rpartition("/")[2], take(spec, "model", str, ""))
        self.setup = {"": spec.get("model_args"), f"task {self.task}": log.get("plan")}
        self.variants = [it for it in listed(self._config, "epochs_reducer") if isinstance(it, str)] or [
            "mean"
        ]
        self.spare_metrics = USAGE
        self.questions = {
            item: Question(_question(samples[0]), digest(self.task)) for item, samples in epochs.items()
        }
        # A retry keeps the task's id.
        self.task_id, self.created = str(spec.get("task_id", "")), str(spec.get("created", ""))
        self._is_finished = log.get("status", "success") == "success"
        self.is_final = self._is_finished and not log.get("invalidated")
        planned = take(self._config, "epochs", int, 1)
        # The items that an interrupted run did not see through are absent, not wrong.
        self._epochs = {
            item: samples
            for item, samples in epochs.items()
            if self._is_finished or (len(samples) >= planned and not any(map(_cancelled, samples)))
        }
        self._samples = [sample for samples in epochs.values() for sample in samples]
        self._scorers = {name for sample in self._samples for name in _values(sample)}

    def metrics(self, variant: str) -> Collection[str]:
        return self._scorers

    def check(self) -> None:
        if not self._samples and self._config.get("log_samples") is False:
            raise InputError("This log holds no samples. Run the evaluation again without --no-log-samples.")
        if self._log.get("invalidated") and not any(sample.get("invalidation") for sample in self._samples):
            raise InputError("This log was invalidated. Run its samples again, as `inspect eval-set` does.")

    def runs(self, metric: str, variant: str) -> Runs:
        is_usage = metric in USAGE and metric not in self._scorers

        def grade_of(sample: Record) -> Grade:
            is_void = sample.get("error") is not None and self._config.get("score_on_error") is not True
            if is_void or sample.get("invalidation") or _cancelled(sample):
                return None
            return grade(_usage(sample, metric) if is_usage else _values(sample).get(metric), metric, _WORDS)

        return {item: list(map(grade_of, samples)) for item, samples in self._epochs.items()}

    def reduced(self, runs: Runs, metric: str, variant: str, worst: float) -> Runs:
        """Inspect's own result is preferred, since a reducer's settings and a task's own reducers are not in
        the log. It leaves out epochs that have no grade, though, so items with such epochs are redone here."""
        if variant == "mean":
            return runs
        logged = dict(self._reductions(metric, variant))
        reducer = variant if metric in self._scorers else "mean"

        def result(item: str) -> Grade:
            if None not in runs[item] and item in logged:
                return logged[item]
            if (again := built_in(reducer, [worst if it is None else it for it in runs[item]])) is None:
                raise InputError(
                    f"The log lacks an item's result under the reducer {quoted(variant)}, and the settings to work "
                    "it out. Run the epochs that errored again, and let the evaluation finish."
                )
            return grade(again, metric)

        return {item: [result(item)] for item in runs}

    def contradicted(self, runs: Runs, metric: str, variant: str) -> str:
        completed = dig(self._log, "results", "completed_samples")
        if self._is_finished and is_number(completed) and completed > len(self._samples):
            return "count of completed samples"
        means = [fmean(it or 0.0 for it in repeats) for repeats in runs.values()]
        # Inspect leaves out what has no grade, so its figure is then another one.
        epochs = runs if variant == "mean" else self.runs(metric, variant)
        is_comparable = not any(None in it for it in (*runs.values(), *epochs.values()))
        for total in self._totals(metric) if is_comparable and self._is_finished else ():
            if (dig(total, "reducer") or next(iter(self.variants))) == variant:
                for name in ("accuracy", "mean"):
                    stated = entries(total, "metrics", name)
                    if "group_key" not in entries(stated, "params") and differs(
                        stated.get("value"), fmean(means)
                    ):
                        return f"{name} for {quoted(metric)}"
        return ""

    def is_judged(self, metric: str) -> bool:
        scorer = metric.partition(".")[0]
        options = [
            entries(it, "options") for it in listed(self._log, "eval", "scorers") if dig(it, "name") == scorer
        ]
        notes = [entries(sample, "scores", scorer, "metadata") for sample in self._samples[:1]]
        return any(map(_JUDGE.search, [metric, *(key for each in options + notes for key in each)]))

    def cluster(self, metric: str) -> str:
        return next((take(it, "cluster", str) for it in self._settings(metric) if it.get("cluster")), "")

    def category(self, metric: str) -> str:
        return next(
            (take(it, "group_key", str) for it in self._settings(metric) if it.get("all") == "groups"), ""
        )

    def _totals(self, metric: str) -> list[object]:
        return [
            total
            for total in listed(self._log, "results", "scores")
            if metric in (dig(total, "name"), f"{dig(total, 'scorer')}.{dig(total, 'name')}")
        ]

    def _settings(self, metric: str) -> Iterator[Record]:
        """Those of each figure that sums up a scorer: as it was computed, and as the task declared it."""
        for total in self._totals(metric):
            yield from (entries(it, "params") for it in entries(total, "metrics").values())
        name, _, key = metric.partition(".")
        for scorer in listed(self._log, "eval", "scorers"):
            if dig(scorer, "name") == name:
                yield from (
                    entries(it, "options")
                    for it in listed(scorer, "metrics") + listed(scorer, "metrics", key)
                )

    def _reductions(self, metric: str, reducer: str) -> Iterator[tuple[str, Grade]]:
        for reduction in records(take(self._log, "reductions", list, []), "reductions"):
            if reduction.get("reducer") == reducer:
                for sample in records(take(reduction, "samples", list), "reductions"):
                    if metric in (values := _flat(take(reduction, "scorer", str), sample.get("value"))):
                        yield (
                            item_id(sample.get("sample_id"), "Each sample_id"),
                            grade(values[metric], metric, _WORDS),
                        )


def _epochs(log: Record) -> dict[str, list[Record]]:
    """Each item's samples by epoch. A sample that was run again replaces its earlier record."""
    found: dict[str, dict[int, Record]] = defaultdict(dict)
    for sample in records(take(log, "samples", list, []), "samples"):
        found[item_id(sample.get("id"), "Each sample's id")][take(sample, "epoch", int, 1)] = thinned(sample)
    return {item: [samples[epoch] for epoch in sorted(samples)] for item, samples in found.items()}


def _input(sample: Record) -> list[str]:
    given = sample.get("input")
    if isinstance(given, list):
        contents = [dig(message, "content") for message in given if dig(message, "role") == "user"]
        parts = [part for each in contents for part in (each if isinstance(each, list) else [each])]
    else:
        parts = [given]
    return [
        text
        for part in parts
        if isinstance(text := part if isinstance(part, str) else dig(part, "text"), str)
    ]


def _question(sample: Record) -> str:
    """A digest of the sample's question and choices, the same from an archive's summary as from the sample."""
    texts = _input(sample) + listed(sample, "choices")
    return digest("\n".join(it[:_INPUT_START] for it in texts if isinstance(it, str) and it not in _MEDIA))


def _fields(sample: Record) -> Record:
    metadata = entries(sample, "metadata")
    return {
        "input": "\n".join(_input(sample)),
        "choices": sample.get("choices"),
        "metadata": metadata,
        **metadata,
    }


def _cancelled(sample: Record) -> bool:
    return str(dig(sample, "error", "message") or sample.get("error")).startswith("CancelledError")


def _values(sample: Record) -> Record:
    scores = take(sample, "scores", dict, {})
    named = [_flat(name, take(scores, name, dict, {}).get("value")) for name in scores]
    return {name: value for values in named for name, value in values.items()}


def _flat(scorer: str, value: object) -> Record:
    """A scorer's value by name: one that returns a dictionary offers `scorer.key` for each key."""
    if isinstance(value, dict):
        return {f"{scorer}.{key}": part for key, part in value.items()}
    # An unscored sample has NaN even where the others have dictionaries, and offers nothing.
    return {} if value is None or value != value else {scorer: value}


def _usage(sample: Record, name: str) -> object:
    if name == "seconds":
        return sample.get("working_time", sample.get("total_time"))
    parts = [dig(usage, f"total_{name}") for usage in entries(sample, "model_usage").values()]
    return sum(parts) if parts and all(map(is_number, parts)) else None
