"""Rows that are added from a log."""

import json

import pytest

from peekless import Holdout, InputError, PeeklessWarning
from peekless._errors import StorageError
from peekless._holdout.record.exports import verify_export
from tests.tables.logs.log_samples import LM_EVAL_NAME, inspect_log, inspect_sample, lm_eval_line, lm_eval_run

pytestmark = pytest.mark.filterwarnings("ignore::peekless.PeeklessWarning")
NAMES = [(LM_EVAL_NAME, "renamed.jsonl"), ("renamed.jsonl", LM_EVAL_NAME)]


def lines(task, numbers=range(20), **metrics):
    return [lm_eval_line(number, doc_hash=f"{task}{number}", **metrics) for number in numbers]


@pytest.mark.parametrize(("first", "second"), NAMES)
def test_items_are_the_same_whichever_file_names_their_task(save, first, second):
    holdout = Holdout.create(None, items=save(first, lines("a", acc=1)))
    with pytest.raises(InputError, match="20 ids are in the holdout already"):
        holdout.add_rows(items=save(second, lines("a", acc=1)))
    holdout.add_rows(items=save(second, lines("a", range(20, 40), acc=1)))
    for name in (first, second):
        assert holdout.estimate(save(name, lines("a", range(40), acc=1))).score == 1


def asking(tool, start, questions):
    if tool == "inspect":
        return inspect_log(
            [inspect_sample(id, "C") | {"input": it} for id, it in enumerate(questions, start)]
        )
    return [
        lm_eval_line(id, acc=1) | {"doc": {"question": it}, "arguments": [[f"Template {start}: {it}"]]}
        for id, it in enumerate(questions, start)
    ]


@pytest.mark.parametrize("tool", ["inspect", "lm_eval"])
def test_old_questions_under_new_ids_are_noticed(save, tool):
    questions = [f"What is {number}?" for number in range(40)]
    holdout = Holdout.create(None, items=save("first.json", asking(tool, 0, questions[:20])))
    with pytest.raises(InputError, match="20 ask questions that the holdout has"):
        holdout.add_rows(items=save("again.json", asking(tool, 20, questions[:20])))
    with pytest.warns(PeeklessWarning, match="1 asks a question"):
        holdout.add_rows(items=save("more.json", asking(tool, 20, questions[19:])))
    assert holdout.status().rows == 41


def test_words_that_all_items_share_are_no_sign_of_an_old_one(save):
    holdout = Holdout.create(None, items=save("first.json", asking("inspect", 0, ["What is shown?"] * 20)))
    holdout.add_rows(items=save("more.json", asking("inspect", 20, ["What is shown?"] * 20)))
    assert holdout.status().rows == 40


BOTH = {"acc": 1, "acc_norm": 0}
UNWEIGHTED = {"configs": {"all": {"aggregate_metric_list": [{"weight_by_size": False}]}}}


@pytest.fixture
def run(tmp_path):
    """Writes a run with these metrics for each task. The task `big` has twice the items."""

    def write(results=None, **tasks):
        path = tmp_path / f"{len(list(tmp_path.iterdir()))}.zip"
        samples = {task: lines(task, range(40 if task == "big" else 20), **of) for task, of in tasks.items()}
        path.write_bytes(lm_eval_run(samples, **results or {}))
        return path

    return write


@pytest.mark.parametrize("choice", ["b/metric=acc_norm", "metric=acc_norm"])
def test_a_choice_for_new_rows_binds_their_task_alone(cli, run, tmp_path, choice):
    vault = tmp_path / "v"
    holdout = Holdout.create(vault, items=run(a={"acc": 1}), step=0.05)
    assert cli("rows", "add", vault, run(b=BOTH), "--choose", choice).status == 0
    whole = run(a=BOTH, b=BOTH)
    assert holdout.estimate(whole).score == 0.5
    assert cli("estimate", vault, "--json", "--", "cp", whole, "{log}").json["score"] == 0.5
    assert "measured alike" in cli("estimate", vault, whole, "--choose", "b/metric=acc").err
    assert "no metric 'acc_norm'" in cli("estimate", vault, run(a=BOTH, b={"acc": 1})).err
    holdout.add_rows(items=run(big={"em": 0}))
    holdout.move_to_dev(1)
    assert Holdout.open(vault).dev(run(a={"acc": 0}, b=BOTH, big={"em": 0, "f1": 1})).score == 0
    assert Holdout.open(vault).verify().ok


def test_a_new_task_may_lack_the_hosts_metric(run):
    holdout = Holdout.create(None, items=run(a=BOTH), choose="metric=acc")
    holdout.add_rows(items=run(b={"em": 1}))
    assert holdout.estimate(run(a=BOTH, b={"em": 1})).score == 1


def test_a_new_task_is_settled_as_its_rows_come_in(run):
    holdout = Holdout.create(None, items=run(a={"acc": 1}))
    with pytest.raises(InputError, match="metric=ONE"):
        holdout.add_rows(items=run(b=BOTH))
    with pytest.raises(InputError, match="lower is better"):
        holdout.add_rows(items=run({"higher_is_better": {"b": {"bad": False}}}, b={"bad": 0}))
    assert holdout.status().rows == 20


def test_a_new_task_of_inspect_may_number_its_items_as_an_old_one_does(folder):
    def task(name, grade):
        samples = [inspect_sample(at, grade) | {"input": f"{name} {at}"} for at in range(20)]
        return inspect_log(samples, task=name)

    logs = folder("set", {"a.json": task("a", "C"), "b.json": task("b", "I")})
    holdout = Holdout.create(None, items=logs / "a.json", step=0.05)
    holdout.add_rows(items=logs / "b.json")
    assert holdout.estimate(logs).score == 0.5


def test_a_choice_for_new_rows_is_never_ignored_and_never_changes_the_old_measure(cli, run, save, tmp_path):
    vault = tmp_path / "v"
    Holdout.create(vault, items=save(LM_EVAL_NAME, lines("a", acc=1)))
    assert "no task 'c'" in cli("rows", "add", vault, run(b=BOTH), "--choose", "c/metric=acc").err
    more = save(LM_EVAL_NAME, lines("a", range(20, 40), **BOTH))
    assert "measured alike" in cli("rows", "add", vault, more, "--choose", "metric=acc_norm").err
    assert Holdout.open(vault).status().rows == 20


def test_the_mean_over_items_is_taken_unasked_only_while_the_tasks_are_even(run, tmp_path):
    one = {"acc": 1}
    holdout = Holdout.create(None, items=run(a=one))
    holdout.add_rows(items=run(b=one))
    assert holdout.estimate(run(UNWEIGHTED, a=one, b=one)).score == 1
    holdout.add_rows(items=run(big=one))
    whole = run(UNWEIGHTED, a=one, b=one, big=one)
    with pytest.raises(InputError, match="weight_by_size"):
        holdout.estimate(whole)
    Holdout.create(tmp_path / "v", items=run(a=one, b=one))
    Holdout.open(tmp_path / "v", choose="weight=items").add_rows(items=run(big=one))
    assert Holdout.open(tmp_path / "v").estimate(whole).score == 1


def test_a_record_may_change_nothing_else_of_the_layout(cli, run, tmp_path):
    Holdout.create(tmp_path / "v", items=run(a=BOTH), choose="a/metric=acc").add_rows(items=run(b={"em": 1}))
    record = cli("history", tmp_path / "v", "--json").json
    assert verify_export(json.dumps(record).encode()).ok
    record["events"][0]["question"]["after"]["layout"]["absent_is_worst"] = True
    with pytest.raises(StorageError):
        verify_export(json.dumps(record).encode())
