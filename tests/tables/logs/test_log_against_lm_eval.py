"""Files that lm-evaluation-harness itself writes give the figures that it reports, or the reason why not."""

import json
import os
import subprocess
import sys

import pytest

from peekless import Holdout, InputError
from tests.tables.logs.log_samples import read, refusal, table

pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("ignore:.*too few")]

CHOICE = {
    "output_type": "multiple_choice",
    "doc_to_choice": "choices",
    "doc_to_target": "label",
    "metric_list": [{"metric": "acc"}, {"metric": "acc_norm"}],
}
ERRORS = {"metric": "exact_match", "aggregation": "mean", "higher_is_better": False}
TEXT = {"output_type": "generate_until", "doc_to_target": "{{choices[label]}}", "metric_list": [ERRORS]}
# A task's settings, and the numbers in its questions.
TASKS = {
    "small": (CHOICE, range(3)),
    "large": (CHOICE, range(20)),
    "shuffled": (CHOICE, range(3)),
    "permuted": (CHOICE, [1, 0, 2]),
    "lower": (TEXT, range(2)),
}


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    """The folder that one run of all the tasks wrote. Of them, `small` and `large` are a group."""
    folder = tmp_path_factory.mktemp("lm_eval")
    for task, (settings, numbers) in TASKS.items():
        choices = ["even", "odd"][:: -1 if task == "shuffled" else 1]
        docs = [
            {"question": f"{n} is", "choices": choices, "label": choices.index(["even", "odd"][n % 2])}
            for n in numbers
        ]
        (folder / f"{task}.json").write_text(json.dumps(docs))
        data = {"dataset_path": "json", "dataset_kwargs": {"data_files": {"test": f"{task}.json"}}}
        config = {"task": task, "test_split": "test", "doc_to_text": "Q: {{question}}", **data, **settings}
        (folder / f"{task}.yaml").write_text(json.dumps(config))
    alike = [{"metric": "acc", "weight_by_size": False}]
    group = {"group": "both", "task": ["small", "large"], "aggregate_metric_list": alike}
    (folder / "both.yaml").write_text(json.dumps(group))
    offline = {"HF_HUB_OFFLINE": "1", "LM_HARNESS_CACHE_PATH": "requests"}
    variables = {**os.environ, **offline, "HF_HOME": str(folder / "cache")}
    subprocess.run([sys.executable, "-c", RUNS], cwd=folder, env=variables, check=True)
    return folder / "out"


# In one process, since the tool is slow to start.
RUNS = """
import sys
from lm_eval.__main__ import cli_evaluate

for more in [
    "--tasks both,shuffled,permuted,lower --output_path out/run.json --cache_requests true",
    '--tasks large --samples {"large":[3,9,17]} --output_path some',
    '--tasks large --samples {"large":[3,9,17]} --output_path cached --cache_requests true',
]:
    sys.argv = f"lm_eval --model dummy --include_path . --log_samples {more}".split()
    cli_evaluate()
"""


def samples(run, task):
    return next(run.glob(f"samples_{task}_*"))


def stated(run, task, metric):
    return json.loads(next(run.glob("run_*.json")).read_text())["results"][task][f"{metric},none"]


@pytest.mark.parametrize("metric", ["acc", "acc_norm"])
def test_both_metrics_are_the_tools_own(run, metric):
    holdout = Holdout.create(None, items=samples(run, "large"), metric=metric, step=0.01)
    assert holdout.estimate(samples(run, "large")).score == pytest.approx(stated(run, "large", metric))


def test_direction_is_heeded(run):
    assert table(samples(run, "lower"), (), None).layout.scores[0].higher_is_better is False


def test_a_mean_over_tasks_is_the_tools_own(run, tmp_path):
    for path in (samples(run, "small"), samples(run, "large"), *run.glob("run_*.json")):
        (tmp_path / path.name).write_bytes(path.read_bytes())
    answer = Holdout.create(None, items=tmp_path, metric="acc", step=0.001).estimate(tmp_path)
    assert answer.score == pytest.approx(stated(run, "both", "acc"), abs=0.001)
    assert "weight_by_size" in refusal(tmp_path, "metric=acc")


def test_some_documents_are_read_unless_cached_requests_took_their_place(run):
    assert list(read(run.parent / "some", "metric=acc")) == ["large/3", "large/9", "large/17"]
    assert "--cache_requests" in refusal(run.parent / "cached", "metric=acc")


def test_shuffled_choices_are_scored_and_permuted_ids_are_not(run, tmp_path):
    holdout = Holdout.create(None, items=samples(run, "small"), metric="acc", step=0.01)
    for task in ("shuffled", "permuted"):
        (tmp_path / task).write_bytes(samples(run, task).read_bytes())
    assert holdout.estimate(tmp_path / "shuffled").score == pytest.approx(
        stated(run, "shuffled", "acc"), abs=0.01
    )
    with pytest.raises(InputError, match="data set has changed"):
        holdout.estimate(tmp_path / "permuted")
