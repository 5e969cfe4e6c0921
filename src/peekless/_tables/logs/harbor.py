"""Reads a Harbor job: its `result.json`, and those of its trials where they are at hand."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, field
from statistics import fmean

from peekless._errors import InputError
from peekless._tables.logs.fields import Record, dig, entries, is_number, item_id, listed, take
from peekless._tables.logs.part import USAGE, Part, Runs, differs, grade, mean_of_runs

RESULT = "result.json"

# A trial is named after this much of its task's name, less any hyphens or underscores at the end.
_NAME_LENGTH = 32
_MAY_BE_CUT = _NAME_LENGTH - 2


def wrote(result: Record) -> bool:
    return "n_total_trials" in result and isinstance(result.get("stats"), dict)


def is_trial(result: Record) -> bool:
    return result.keys() >= {"trial_name", "task_name", "agent_info"}


@dataclass
class _Trial:
    model: str
    dataset: str
    task: str
    rewards: Record = field(default_factory=dict)
    usage: Record = field(default_factory=dict)


def read(job: Record, results: list[Record], held: Collection[str]) -> list[Part]:
    """A part for each agent and model. `results` are the trials' own, and `held` the holdout's ids."""
    results = results or listed(job, "trial_results")
    trials = [_from_result(it) for it in results] if results else list(_from_summary(job))
    # The full name and the cut one stand for each other, where only one task has it.
    uses = Counter(map(_cut, held))
    names = {_cut(id): id for id in held if uses[_cut(id)] == 1} | {id: id for id in held}
    by_model = defaultdict(list)
    for trial in trials:
        trial.task = names.get(trial.task) or names.get(_cut(trial.task)) or trial.task
        by_model[trial.model].append(trial)
    if len(trials) != take(job, "n_total_trials", int) or dig(job, "stats", "n_cancelled_trials"):
        raise InputError(
            "This job has no result for some of its trials, or does not count them all. Finish it with "
            "`harbor job resume`, and give its whole folder."
        )
    if not results:
        _refuse_merged(Counter((trial.model, trial.task) for trial in trials))
    return [Job(job, model, trials) for model, trials in by_model.items()]


class Job(Part):
    """An item is a task, and its attempts are repeats."""

    TOOL = "Harbor"

    def __init__(self, job: Record, model: str, trials: list[_Trial]) -> None:
        if len({(it.dataset, it.task) for it in trials}) > len({it.task for it in trials}):
            raise InputError(
                "Two of this job's data sets have a task of one name. Run each as a job of its own."
            )
        super().__init__({it.task: {"dataset": it.dataset} for it in trials}, model=model)
        self._evals, self._trials = entries(job, "stats", "evals"), trials
        self.spare_metrics = USAGE

    def metrics(self, variant: str) -> Collection[str]:
        return {name for trial in self._trials for name in trial.rewards}

    def runs(self, metric: str, variant: str) -> Runs:
        return _runs(self._trials, metric)

    def contradicted(self, runs: Runs, metric: str, variant: str) -> str:
        """Harbor calls a lone reward's mean `mean`. Releases differ on whether a trial with no reward counts."""
        for dataset in {it.dataset for it in self._trials} if list(self.metrics("")) == [metric] else ():
            own = _runs((it for it in self._trials if it.dataset == dataset), metric)
            graded = [it for repeats in own.values() for it in repeats if it is not None]
            means = [mean_of_runs(own), fmean(graded or [0.0])]
            for stated in listed(self._evals, f"{self.model}__{dataset}", "metrics"):
                if all(differs(dig(stated, "mean"), mean) for mean in means):
                    return "mean"
        return ""


def _runs(trials: Iterable[_Trial], metric: str) -> Runs:
    runs: Runs = defaultdict(list)
    for trial in trials:
        runs[trial.task].append(grade(trial.rewards.get(metric, trial.usage.get(metric)), metric))
    return runs


def _from_result(result: Record) -> _Trial:
    agent = take(result, "agent_info", dict)
    names = [take(it, "name", str, "") for it in (agent, entries(agent, "model_info"))]
    start, task = _task_of(take(result, "trial_name", str)), take(result, "task_name", str).rpartition("/")[2]
    # Harbor voids the reward of a trial that met an error of the infrastructure.
    rewards = entries(result, "verifier_result", "rewards") if result.get("reward_valid", True) else {}
    steps = [entries(it, "agent_result") for it in listed(result, "step_results") or [result]]

    def total(*keys: str) -> float | None:
        parts = [step.get(key) for step in steps for key in keys]
        return sum(filter(is_number, parts)) if all(map(is_number, parts)) else None

    return _Trial(
        "__".join(filter(None, names)),
        take(result, "source", str, "") or "adhoc",
        item_id(task if _cut(task) == start else start, "Each task's name"),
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
        yield from (_Trial(model, dataset, _task_of(name), rewards[name]) for name in sorted(rewards))


def _refuse_merged(attempts: Counter[tuple[str, str]]) -> None:
    """Every task has as many attempts, so a cut name that has more stands for several tasks."""
    usual = min((count for (_, task), count in attempts.items() if len(task) < _MAY_BE_CUT), default=1)
    if any(len(task) >= _MAY_BE_CUT and count > usual for (_, task), count in attempts.items()):
        raise InputError(
            f"This file has only the first {_NAME_LENGTH} characters of each task's name, which may not tell its "
            "tasks apart. Give the job's folder, with its trials."
        )


def _task_of(trial: str) -> str:
    return item_id(trial.rpartition("__")[0] or trial, "Each trial's name")


def _cut(task: str) -> str:
    return task[:_NAME_LENGTH].rstrip("_-")
