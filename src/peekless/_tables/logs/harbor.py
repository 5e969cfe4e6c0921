"""Reads a Harbor job: its `result.json`, and those of its trials where they are at hand."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass

from peekless._errors import InputError
from peekless._shared.text import quoted
from peekless._tables.logs.fields import Record, dig, entries, is_number, item_id, listed, take
from peekless._tables.logs.part import USAGE, Measure, Part, differs, grade, mean_of

RESULT = "result.json"

# A trial is named after this much of its task's name, less any hyphens or underscores at the end.
_NAME_LENGTH = 32
_MAY_BE_CUT = _NAME_LENGTH - 2


def wrote(result: Record) -> bool:
    return "n_total_trials" in result and isinstance(result.get("stats"), dict)


def is_trial(result: Record) -> bool:
    return result.keys() >= {"trial_name", "task_name", "agent_info"}


@dataclass(repr=False)
class _Trial:
    model: str
    dataset: str
    item: str
    # With its owner, as in `org/task`, where the log has that.
    full_name: str
    rewards: Record
    usage: Record


def read(job: Record, results: list[Record], held: Collection[str]) -> list[Part]:
    """A part for each agent and model. `results` are the trials' own, and `held` the holdout's ids."""
    results = results or listed(job, "trial_results")
    trials = [_from_result(it) for it in results] if results else list(_from_summary(job))
    if len(trials) != take(job, "n_total_trials", int) or dig(job, "stats", "n_cancelled_trials"):
        raise InputError(
            "This job has no result for some of its trials, or does not count them all. Finish it with "
            "`harbor job resume`, and give its whole folder."
        )
    # Every task has as many attempts, so a cut name that has more stands for several tasks.
    attempts = Counter((trial.model, trial.item) for trial in trials if not results)
    usual = min((count for (_, item), count in attempts.items() if len(item) < _MAY_BE_CUT), default=1)
    if any(len(item) >= _MAY_BE_CUT and count > usual for (_, item), count in attempts.items()):
        raise InputError(
            f"This file has only the first {_NAME_LENGTH} characters of each task's name, which may not tell its "
            "tasks apart. Give the job's folder, with its trials."
        )
    # The full name and the cut one stand for each other, where only one task has it.
    uses = Counter(map(_cut, held))
    names = {_cut(id): id for id in held if uses[_cut(id)] == 1} | {id: id for id in held}
    by_model, firsts = defaultdict(list), dict[str, _Trial]()
    for trial in trials:
        trial.item = names.get(trial.item) or names.get(_cut(trial.item)) or trial.item
        by_model[trial.model].append(trial)
        first = firsts.setdefault(trial.item, trial)
        if (first.dataset, first.full_name) != (trial.dataset, trial.full_name):
            raise InputError(
                f"Two of this job's tasks go by {quoted(trial.item)}. Run each in a job of its own."
            )
    return [Job(job, model, trials) for model, trials in by_model.items()]


class Job(Part):
    """An item is a task, and its attempts are repeats."""

    TOOL = "Harbor"
    spare_metrics = USAGE

    def __init__(self, job: Record, model: str, trials: list[_Trial]) -> None:
        self._evals, self._trials, self.model = entries(job, "stats", "evals"), trials, model
        self.ids = self.fields()

    def fields(self) -> Mapping[str, Record]:
        return {it.item: {"dataset": it.dataset} for it in self._trials}

    def metrics(self, variant: str) -> Collection[str]:
        return {name for trial in self._trials for name in trial.rewards}

    def measure(self, metric: str, variant: str) -> Measure:
        """Harbor calls a lone reward's mean `mean`. Releases differ on whether a trial with no reward counts."""
        grades = [grade(it.rewards.get(metric, it.usage.get(metric)), metric) for it in self._trials]
        contradicted = ""
        for dataset in {it.dataset for it in self._trials} if self.metrics("") == {metric} else ():
            own = [result for it, result in zip(self._trials, grades, strict=True) if it.dataset == dataset]
            means = [mean_of(own), mean_of([it for it in own if it == it])]
            for stated in listed(self._evals, f"{self.model}__{dataset}", "metrics"):
                if all(differs(dig(stated, "mean"), mean) for mean in means):
                    contradicted = "mean"
        return Measure([it.item for it in self._trials], grades, contradicted, USAGE.get(metric))


def _from_result(result: Record) -> _Trial:
    agent, full_name = take(result, "agent_info", dict), take(result, "task_name", str)
    names = [take(it, "name", str, "") for it in (agent, entries(agent, "model_info"))]
    start, task = _task_of(take(result, "trial_name", str)), full_name.rpartition("/")[2]
    # Harbor voids the reward of a trial that met an error of the infrastructure.
    rewards = entries(result, "verifier_result", "rewards") if result.get("reward_valid", True) else {}
    steps = [result] if result.get("agent_result") else listed(result, "step_results")
    used = [found for it in steps if (found := entries(it, "agent_result"))]

    def total(*keys: str) -> float | None:
        parts = [step.get(key) for step in used for key in keys]
        return sum(filter(is_number, parts)) if parts and all(map(is_number, parts)) else None

    return _Trial(
        "__".join(filter(None, names)),
        take(result, "source", str, "") or "adhoc",
        item_id(task if _cut(task) == start else start, "Each task's name"),
        full_name,
        rewards,
        {"cost": total("cost_usd"), "tokens": total("n_input_tokens", "n_output_tokens")},
    )


def _from_summary(job: Record) -> Iterator[_Trial]:
    """The job lists the names of its trials under each reward that they got, and each error that they met."""
    for key, stats in entries(job, "stats", "evals").items():
        model, _, dataset = key.rpartition("__")
        errors = entries(stats, "exception_stats")
        rewards: dict[str, Record] = {str(name): {} for kind in errors for name in listed(errors, kind)}
        for metric, values in entries(stats, "reward_stats").items():
            for value in entries(values):
                for name in listed(values, value):
                    rewards.setdefault(str(name), {})[metric] = value
        yield from (_Trial(model, dataset, _task_of(name), "", rewards[name], {}) for name in sorted(rewards))


def _task_of(trial: str) -> str:
    return item_id(trial.rpartition("__")[0] or trial, "Each trial's name")


def _cut(task: str) -> str:
    return task[:_NAME_LENGTH].rstrip("_-")
