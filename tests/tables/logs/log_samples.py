"""Small logs in the shapes that the tools write. Every target in them is `SECRET`."""

import io
import json
import sys
from pathlib import Path
from statistics import fmean

import numpy as np
import pytest

from peekless._errors import InputError
from peekless._tables.formats.files import Upload, open_file
from peekless._tables.ids import Ids
from peekless._tables.layout import UNNAMED_SCORE, ItemScore, Layout
from peekless._tables.logs.choice import with_choices
from peekless._tables.logs.evaluations import table_of_logs

if sys.version_info >= (3, 14):
    import zipfile
else:
    from backports.zstd import zipfile

SECRET = "the-hidden-answer"
LM_EVAL_NAME = "samples_arc_easy_2026-01-21T03-44-18.458309.jsonl"
LM_EVAL_RESULTS = "results_2026-01-21T03-44-18.458309.json"
WORST = "errors=worst"


def table(content, choose, ids, name="log", scores=(UNNAMED_SCORE,), **layout):
    if isinstance(content, Path):
        source = content if content.is_dir() else open_file(content)
    else:
        source = open_file(Upload(name, content if isinstance(content, bytes) else as_text(content).encode()))
    layout = Layout(
        "score", scores=tuple(ItemScore(it) if isinstance(it, str) else it for it in scores), **layout
    )
    return table_of_logs(source, with_choices(layout, choose), ids, is_upload=not isinstance(content, Path))


def columns(table):
    return [np.asarray(cells).tolist() for cells in table.read(range(len(table.names)))]


def repeats(content, *choose, ids=(), **options):
    """Each item's scores, as a holdout that has settled nothing reads them. None for what is no log."""
    if (found := table(content, choose, Ids.read(np.array(ids, dtype=object)), **options)) is None:
        return None
    scores = {}
    for item, score, *_ in zip(*columns(found), strict=True):
        scores.setdefault(item, []).append(score)
    return scores


def read(content, *choose, **options):
    found = repeats(content, *choose, **options)
    return found and {item: fmean(scores) for item, scores in found.items()}


def items(content, *choose, **options):
    found = table(content, choose, None, **options)
    return found and columns(found)[0]


def scores_exactly(holdout, log, score, bar="at_least", **question):
    """An estimate of a slice or a further metric is rounded to its own step, and a gate's verdict is not."""
    verdicts = {holdout.gate(log, **{bar: score + off}, **question).passed for off in (-1e-6, 1e-6)}
    return verdicts == {True, False}


def refusal(content, *choose, by=read, **options):
    with pytest.raises(InputError) as caught:
        by(content, *choose, **options)
    assert SECRET not in str(caught.value)
    return str(caught.value)


def as_text(content):
    """A dict as JSON, or a list of them as JSON Lines."""
    if isinstance(content, list):
        return "".join(json.dumps(line) + "\n" for line in content)
    return content if isinstance(content, str) else json.dumps(content, indent=1)


def lm_eval_line(doc_id, filter="none", doc_hash=None, **metrics):
    return {
        "doc_id": doc_id,
        "doc": {"answer": SECRET},
        "target": SECRET,
        "filtered_resps": [SECRET],
        "filter": filter,
        "metrics": list(metrics),
        "doc_hash": doc_hash or f"hash-{doc_id}",
        **metrics,
    }


def lm_eval_run(tasks, **results):
    """A run's folder as a zip archive: each task's lines, and a results file with these fields."""
    files = {LM_EVAL_NAME.replace("arc_easy", task): lines for task, lines in tasks.items()}
    files[LM_EVAL_RESULTS] = {"results": {}, "configs": {}, "versions": {}, **results}
    return zipped({name: as_text(content).encode() for name, content in files.items()})


def inspect_sample(id, value=None, *, epoch=1, error=None, **values):
    values = values if value is None else {"match": value, **values}
    scores = {name: {"value": value, "answer": SECRET} for name, value in values.items()}
    sample = {"id": id, "epoch": epoch, "target": SECRET, "scores": scores}
    return {**sample, "error": {"message": error}} if error else sample


def inspect_log(samples, *, ids=None, status="success", task="quiz", model="mock/model", **config):
    ids = ids or list(dict.fromkeys(sample["id"] for sample in samples))
    spec = {
        "task": task,
        "task_id": task + model,
        "model": model,
        "dataset": {"sample_ids": ids},
        "config": config,
    }
    return {"version": 2, "status": status, "eval": spec, "samples": samples}


def zipped(members, method=zipfile.ZIP_ZSTANDARD):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", method) as archive:
        for name, content in members.items():
            archive.writestr(name, content if isinstance(content, bytes) else json.dumps(content))
    return packed.getvalue()


def inspect_members(log, *, finished=True):
    members = {"_journal/start.json": {"version": 2, "eval": log["eval"]}}
    members |= {f"samples/{sample['id']}_epoch_{sample['epoch']}.json": sample for sample in log["samples"]}
    if finished:
        members["summaries.json"] = log["samples"]
        members["header.json"] = {key: log[key] for key in ("version", "status", "eval")}
    return members


def promptfoo_result(item, score, *, column=0, provider="echo", reason=None, **named):
    variables = {"id": item, "expected": SECRET}
    return {
        "testIdx": 0,
        "promptIdx": column,
        "provider": {"id": provider, "label": ""},
        "prompt": {"raw": f"Say {SECRET}", "label": f"Template {column}"},
        "vars": variables,
        "testCase": {"vars": variables},
        "score": score,
        "success": score == 1,
        "failureReason": int(score != 1) if reason is None else reason,
        "namedScores": named,
    }


def promptfoo_log(results):
    numbered = [{**result, "testIdx": number} for number, result in enumerate(results)]
    return {"evalId": "eval-1", "results": {"version": 3, "results": numbered}}


def terminal_bench_results(**attempts):
    trials = [{"task_id": task, "is_resolved": one} for task, results in attempts.items() for one in results]
    resolved = [trial["task_id"] for trial in trials if trial["is_resolved"]]
    unresolved = [trial["task_id"] for trial in trials if not trial["is_resolved"]]
    totals = {"n_resolved": len(resolved), "accuracy": len(resolved) / len(trials)}
    return {"results": trials, "resolved_ids": resolved, "unresolved_ids": unresolved, **totals}


def swebench_report(**lists):
    names = ("completed", "incomplete", "empty_patch", "submitted", "resolved", "unresolved", "error")
    return {f"{name}_ids": list(lists.get(name, "")) for name in {*names, *lists}} | {"schema_version": 2}


def harbor_files(attempts, agent="agent", **job):
    """A job's files. `attempts` has each task's rewards, with None for an error."""
    files, rewards, errors = {}, {}, []
    for task, results in attempts.items():
        for reward in results:
            name = f"{task[:32].rstrip('_-')}__{len(files):07}"
            (errors if reward is None else rewards.setdefault(str(reward), [])).append(name)
            files[f"{name}/result.json"] = {
                "task_name": f"org/{task}",
                "trial_name": name,
                "source": "bench",
                "agent_info": {"name": agent, "model_info": {"name": "model"}},
                "agent_result": {"cost_usd": 0.25},
                "verifier_result": {"rewards": {"reward": 1.0 if reward is None else reward}},
                "reward_valid": reward is not None,
            }
    stats = {
        "metrics": [
            {"mean": fmean([it for each in attempts.values() for it in each if it is not None] or [0])}
        ],
        "reward_stats": {"reward": rewards} if rewards else {},
        "exception_stats": {"ApiError": errors},
    }
    summary = {
        "id": "a-job",
        "n_total_trials": len(files),
        "stats": {"evals": {f"{agent}__model__bench": stats}},
    }
    return {"result.json": summary | job, **files}
