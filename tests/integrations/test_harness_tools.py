"""The real lm_eval and inspect, driven by the commands in docs/how-to/evals.md."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from peekless import Holdout
from tests.cli.harnesses import runs
from tests.project.page import BLOCK

pytestmark = pytest.mark.slow
PAGE = Path(__file__).parents[2] / "docs" / "how-to" / "evals.md"


def follow(heading, folder):
    section = PAGE.read_text().split(f"## {heading}\n")[1].split("\n## ")[0]
    script = "".join(code for _, _, code in BLOCK.findall(section))
    offline = {"HF_HUB_OFFLINE": "1", "HF_DATASETS_OFFLINE": "1", "HF_HOME": str(folder / "cache")}
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    variables = {**os.environ, **offline, "PATH": path, "XDG_DATA_HOME": str(folder / "data")}
    ran = subprocess.run(["bash", "-ec", script], cwd=folder, env=variables, capture_output=True, text=True)
    assert ran.returncode == 0, ran.stderr[-3000:]
    return script


def scored_once(vault):
    """The folder of the one run, the ids that it was given, and its answer."""
    [folder] = runs(vault)
    with Holdout.open(vault) as holdout:
        [event], ids = holdout.history(), (folder / "ids.txt").read_text().splitlines()
        assert len(ids) == holdout.status().rows and not set(ids) & set(holdout.dev_ids)
    assert not event.answer["failed"], (folder / "failure.txt").read_text()
    return folder, ids, event.answer


def test_lm_eval_runs_just_the_ids_of_a_suite_and_each_keeps_its_document(tmp_path):
    (tmp_path / "tasks").mkdir()
    for name, size in (("sums", 60), ("capitals", 1)):  # A task of one item is absent from one run at least.
        documents = [
            {"n": n, "q": f"{name} {n}?", "options": ["a", "bb"], "right": n % 2} for n in range(size)
        ]
        (tmp_path / f"{name}.json").write_text(json.dumps(documents))
        task = {
            "task": name,
            "dataset_path": "json",
            "dataset_kwargs": {"data_files": {"test": f"{name}.json"}},
            "test_split": "test",
            "output_type": "multiple_choice",
            "doc_to_text": "q",
            "doc_to_choice": "options",
            "doc_to_target": "right",
            "metric_list": [{"metric": "acc"}, {"metric": "acc_norm"}],
        }
        (tmp_path / "tasks" / f"{name}.yaml").write_text(json.dumps(task))
    follow("With lm-evaluation-harness", tmp_path)
    folder, ids, answer = scored_once(tmp_path / "lm-vault")
    lines = {
        f"{path.name.split('_')[1]}/{line['doc_id']}": line
        for path in (folder / "out").rglob("samples_*")
        for line in map(json.loads, path.read_text().splitlines())
    }
    assert sorted(lines) == ids and all(line["doc"]["n"] == line["doc_id"] for line in lines.values())
    assert answer["best_score"] <= sum(line["acc"] for line in lines.values()) / len(ids) <= answer["high"]


INSPECT_TASK = """
from inspect_ai import Task, task
from inspect_ai.dataset import Sample
from inspect_ai.scorer import includes
from inspect_ai.solver import solver

@solver
def echo():
    async def solve(state, generate):
        state.output.completion = "yes"
        with open("evaluated.txt", "a") as file:
            print(state.sample_id, file=file)
        return state
    return solve

@task
def quiz():
    ids = [form % n for n in range(8) for form in ("%d", "a,%d", "quiz:%d", "*%d", "[%d] x")]
    return Task([Sample(f"Is {id} an id?", id=id, target="yes") for id in ids], solver=echo(), scorer=includes())
"""


def test_inspect_runs_just_the_ids_given_though_they_hold_commas_colons_and_wildcards(tmp_path):
    (tmp_path / "task.py").write_text(INSPECT_TASK)
    follow("With Inspect", tmp_path)
    _, ids, answer = scored_once(tmp_path / "inspect-vault")
    dev = list(Holdout.open(tmp_path / "inspect-vault").dev_ids)
    evaluated = (tmp_path / "evaluated.txt").read_text().splitlines()[40:]
    assert sorted(evaluated[: len(dev)]) == dev and sorted(evaluated[len(dev) :]) == ids
    assert answer["dev_score"] == 1 and answer["best_score"] > 0.7


def test_the_gate_on_pass_rate_a_category_and_cost_fails_on_each(tmp_path):
    from inspect_ai import Task, eval
    from inspect_ai.dataset import Sample
    from inspect_ai.model import ModelOutput, ModelUsage, get_model
    from inspect_ai.scorer import includes

    def evaluate(name, wrong=(), cost=0.01):
        def output(messages, *_):
            said = ModelOutput.from_content("mockllm", "no" if int(messages[0].text) in wrong else "yes")
            said.usage = ModelUsage(total_tokens=7, total_cost=cost)
            return said

        kinds = ["refunds"] * 5 + ["orders"] * 55
        samples = [Sample(str(at), target="yes", metadata={"category": it}) for at, it in enumerate(kinds)]
        model = get_model("mockllm/model", custom_outputs=output, memoize=False)
        eval(
            Task(samples, scorer=includes()),
            model=model,
            log_dir=str(tmp_path / "logs" / name),
            display="none",
        )
        return tmp_path / "logs" / name

    evaluate("prod")
    evaluate("change", wrong=[10], cost=0.015)
    assert follow("Gate a change on pass rate, a category and cost", tmp_path).count("\n") <= 10
    worse = [evaluate("rate", wrong=[10, 11]), evaluate("category", wrong=[0]), evaluate("dear", cost=0.1)]
    with Holdout.open(tmp_path / "gate-vault") as holdout:
        assert not any(holdout.gate(logs, rules=tmp_path / "rules.toml").passed for logs in worse)


NUMBERED = """
def numbered(name):
    samples = [Sample(f"{name} {n}?", target="yes") for n in range(20)]
    return Task(samples, solver=echo(), scorer=includes(), name=name)

@task
def a():
    return numbered("a")

@task
def b():
    return numbered("package/b")
"""


def test_inspect_runs_just_the_ids_of_an_eval_set_whose_tasks_number_alike(tmp_path):
    (tmp_path / "task.py").write_text(INSPECT_TASK.split("@task")[0] + NUMBERED)
    follow("With Inspect", tmp_path)
    _, ids, answer = scored_once(tmp_path / "inspect-vault")
    assert len((tmp_path / "evaluated.txt").read_text().splitlines()) == 40 + 12 + len(ids)
    assert {id[:2] for id in ids} <= {"a/", "b/"} and answer["dev_score"] == 1
