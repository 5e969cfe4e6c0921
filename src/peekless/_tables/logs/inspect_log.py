"""Reads an Inspect log, in the shape of its `.json` form. Each sample is one epoch of one item."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from dataclasses import replace
from itertools import islice
from math import fsum, isnan, nan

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
    take,
)
from peekless._tables.logs.fingerprints import Question, digest
from peekless._tables.logs.inspect_reducers import built_in
from peekless._tables.logs.part import TRUTH, USAGE, Measure, Part, differs, grade

_WORDS = {"C": 1.0, "P": 0.5, "I": 0.0, "N": 0.0, "yes": 1.0, "no": 0.0, **TRUTH}
# An archive's summaries keep little more than this of each text, and these words in place of media.
_INPUT_START = 5000
_MEDIA = {"(Image)", "(Audio)", "(Video)", "(Document)", "(Data)"}
_KEPT = ("input", "choices", "metadata", "error", "invalidation", "model_usage", "working_time", "total_time")


def wrote(log: Record) -> bool:
    """Whether this is Inspect's log, and not another object with a field `eval`."""
    is_spec = entries(log, "eval").keys() & {"task", "task_id", "run_id", "dataset"}
    return bool(is_spec and log.keys() & {"version", "status", "samples"})


class InspectLog(Part):
    """If `samples` are summaries, which shorten the items' fields, `whole` reads the samples themselves."""

    TOOL, SPARE_VARIANTS = INSPECT, ("mean",)
    spare_metrics = USAGE

    def __init__(
        self, log: Record, samples: Iterable[Record], whole: Callable[[], Iterable[Record]] | None = None
    ) -> None:
        spec, self._every, self._whole = take(log, "eval", dict), _epochs(samples), whole
        self._log, self._config = {**log, "samples": None}, take(spec, "config", dict, {})
        self.ids = dict.fromkeys([*listed_ids(entries(spec, "dataset"), "sample_ids"), *self._every])
        self.package, _, self.task = take(spec, "task", str, "").rpartition("/")
        self.model = take(spec, "model", str, "")
        self.setup = {"": spec.get("model_args"), f"task {self.task}": log.get("plan")}
        self.variants = [it for it in listed(self._config, "epochs_reducer") if isinstance(it, str)] or [
            "mean"
        ]
        # Items that one scorer declares to be clustered are so for every other.
        figures = _settings([spec.get("scorers"), spec.get("metrics"), dig(log, "results", "scores")])
        self.cluster = next((take(it, "cluster", str) for it in figures if it.get("cluster")), "")
        # A retry keeps the task's id.
        self.task_id, self.created = str(spec.get("task_id", "")), str(spec.get("created", ""))
        self._is_finished = log.get("status", "success") == "success"
        self.is_final = self._is_finished and not log.get("invalidated")
        planned = take(self._config, "epochs", int, 1)
        # The items that an interrupted run did not see through are absent, not wrong.
        self._epochs = {
            item: samples
            for item, samples in self._every.items()
            if self._is_finished or (len(samples) >= planned and not any(map(_cancelled, samples)))
        }
        self._samples = [sample for samples in self._every.values() for sample in samples]
        self._scorers = {name for sample in self._samples for name in sample["values"]}

    def metrics(self, variant: str) -> Collection[str]:
        return self._scorers

    def fields(self) -> Mapping[str, Record]:
        found = self._every | (_epochs(self._whole()) if self._whole else {})
        return {item: _fields(samples[0]) for item, samples in found.items()}

    def questions(self) -> Mapping[str, Question]:
        task = digest(self.task)
        return {item: Question(_question(samples[0]), task) for item, samples in self._every.items()}

    def check(self) -> None:
        if not self._samples and self._config.get("log_samples") is False:
            raise InputError("This log holds no samples. Run the evaluation again without --no-log-samples.")
        if self._log.get("invalidated") and not any(sample.get("invalidation") for sample in self._samples):
            raise InputError("This log was invalidated. Run its samples again, as `inspect eval-set` does.")

    def measure(self, metric: str, variant: str) -> Measure:
        is_usage = metric in USAGE and metric not in self._scorers
        keeps_errors = self._config.get("score_on_error") is True

        def grade_of(sample: Record) -> float:
            if sample.get("invalidation") or (
                sample.get("error") is not None and (_cancelled(sample) or not keeps_errors)
            ):
                return nan
            return grade(_usage(sample, metric) if is_usage else sample["values"].get(metric), metric, _WORDS)

        runs = {item: list(map(grade_of, samples)) for item, samples in self._epochs.items()}
        means = [fsum(each) / len(each) for each in runs.values()]
        return Measure(
            [item for item, each in runs.items() for _ in each],
            [it for each in runs.values() for it in each],
            self._contradicted(metric, variant, means if variant == "mean" else []),
            USAGE.get(metric),
            self._category(metric) if metric in self._scorers else "",
        )

    def reduced(self, measure: Measure, metric: str, variant: str, worst: float) -> Measure:
        """Inspect's own result is preferred, since a reducer's settings and a task's own reducers are not in
        the log. It leaves out epochs that have no grade, though, so items with such epochs are redone here."""
        if variant == "mean":
            return measure
        logged, grades, results = dict(self._reductions(metric, variant)), iter(measure.grades), []
        reducer = variant if metric in self._scorers else "mean"
        for item, samples in self._epochs.items():
            own = list(islice(grades, len(samples)))
            is_logged = item in logged and not any(map(isnan, own))
            result = (
                logged[item] if is_logged else built_in(reducer, [worst if isnan(it) else it for it in own])
            )
            if result is None:
                raise InputError(
                    f"The log lacks an item's result under the reducer {quoted(variant)}, and the settings to work "
                    "it out. Run the epochs that errored again, and let the evaluation finish."
                )
            results.append(result)
        contradicted = self._contradicted(metric, variant, [] if any(map(isnan, measure.grades)) else results)
        return replace(measure, items=list(self._epochs), grades=results, contradicted=contradicted)

    def _contradicted(self, metric: str, reducer: str, results: list[float]) -> str:
        """Inspect leaves out what has no grade, so its figure is then another one, and is not compared."""
        completed = dig(self._log, "results", "completed_samples")
        if self._is_finished and is_number(completed) and completed > len(self._samples):
            return "count of completed samples"
        for total in self._totals(metric) if results and self._is_finished else ():
            for name in ("accuracy", "mean"):
                stated = entries(total, "metrics", name)
                is_ours = (dig(total, "reducer") or next(iter(self.variants))) == reducer
                is_plain = "group_key" not in entries(stated, "params")
                if is_ours and is_plain and differs(stated.get("value"), fsum(results) / len(results)):
                    return f"{name} for {quoted(metric)}"
        return ""

    def _totals(self, metric: str) -> list[object]:
        return [
            total
            for total in listed(self._log, "results", "scores")
            if metric in (dig(total, "name"), f"{dig(total, 'scorer')}.{dig(total, 'name')}")
        ]

    def _category(self, metric: str) -> str:
        """From the figures that sum up its scorer, as computed and as declared, less those of its other keys."""
        name = metric.partition(".")[0]
        declared = [it for it in listed(self._log, "eval", "scorers") if dig(it, "name") in (name, metric)]
        figures = [dig(it, "metrics") for it in (*self._totals(metric), *self._totals(name), *declared)]
        others = [it.removeprefix(f"{name}.") for it in self._scorers - {metric} if it.startswith(f"{name}.")]
        found = (it for it in _settings(figures, others) if it.get("all") == "groups")
        return next((take(it, "group_key", str) for it in found), "")

    def _reductions(self, metric: str, reducer: str) -> Iterator[tuple[str, float]]:
        for reduction in take(self._log, "reductions", list, []):
            for sample in take(reduction, "samples", list) if dig(reduction, "reducer") == reducer else ():
                if metric in (values := _flat(take(reduction, "scorer", str), dig(sample, "value"))):
                    yield (
                        item_id(sample.get("sample_id"), "Each sample_id"),
                        grade(values[metric], metric, _WORDS),
                    )


def _settings(node: object, skipped: Collection[str] = ()) -> Iterator[Record]:
    """Those of all figures, but for the `skipped` keys of a score. One may wrap another: `grouped(stderr(...))`."""
    if isinstance(node, dict) and str(node.get("key")) not in skipped:
        yield from (entries(node, "params"), entries(node, "options"))
        node = [inner for name, inner in node.items() if name not in skipped]
    for inner in node if isinstance(node, list) else ():
        yield from _settings(inner, skipped)


def _epochs(samples: Iterable[Record]) -> dict[str, list[Record]]:
    """Each item's samples by epoch, without their transcripts. One that was run again replaces its earlier record."""
    found: dict[str, dict[int, Record]] = defaultdict(dict)
    for sample in samples:
        scores, values = take(sample, "scores", dict, {}), dict[str, object]()
        for name in scores:
            values |= _flat(name, take(scores, name, dict, {}).get("value"))
        kept = {key: sample[key] for key in _KEPT if key in sample} | {"values": values}
        found[item_id(sample.get("id"), "Each sample's id")][take(sample, "epoch", int, 1)] = kept
    return {item: [samples[epoch] for epoch in sorted(samples)] for item, samples in found.items()}


def _input(sample: Record) -> list[str]:
    given = sample.get("input")
    if not isinstance(given, list):
        return [given] if isinstance(given, str) else []
    contents = [dig(message, "content") for message in given if dig(message, "role") == "user"]
    parts = [part for each in contents for part in (each if isinstance(each, list) else [each])]
    return [
        text
        for part in parts
        if isinstance(text := part if isinstance(part, str) else dig(part, "text"), str)
    ]


def _question(sample: Record) -> str:
    """A digest of the sample's question and choices, the same from an archive's summary as from the sample."""
    texts = _input(sample) + listed(sample, "choices")
    return digest("\n".join([it[:_INPUT_START] for it in texts if isinstance(it, str) and it not in _MEDIA]))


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
