"""Logs that Inspect itself writes give the scores that Inspect itself reports."""

from pathlib import Path

import pytest

from peekless import Holdout, ItemScore
from peekless._tables.logs.inspect_reducers import built_in
from tests.tables.logs.log_samples import WORST, read, refusal, scores_exactly, table

pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("ignore:.*too few")]

GRADES = {"a": "CCCC", "b": "CIIC", "c": "PIPP", "d": "IINC", "e": "IIII"}
REDUCERS = ["mean", "median", "mode", "majority", "max", "min", "at_least_2", "pass_at_2", "pass_k_2"]


def evaluate(folder, log_format, reducers, broken=()):
    from inspect_ai import Epochs, Task, eval
    from inspect_ai.dataset import Sample
    from inspect_ai.scorer import Score, accuracy, scorer
    from inspect_ai.solver import solver

    @solver
    def idle():
        async def solve(state, generate):
            if (state.sample_id, state.epoch) in broken:
                raise RuntimeError("The model is down.")
            return state

        return solve

    @scorer(metrics=[accuracy()])
    def scripted():
        async def score(state, target):
            return Score(value=GRADES[state.sample_id][state.epoch - 1])

        return score

    samples = [Sample(input=f"{item}? " * 3000, choices=["x", "y"], id=item) for item in GRADES]
    task = Task(samples, solver=idle(), scorer=scripted(), epochs=Epochs(4, reducers), fail_on_error=False)
    [log] = eval(task, model="mockllm/model", log_dir=str(folder), log_format=log_format, display="none")
    return log


@pytest.mark.parametrize("log_format", ["eval", "json"])
def test_every_reducer_agrees_with_inspect(tmp_path, log_format):
    from inspect_ai.scorer import value_to_float

    log, number = evaluate(tmp_path, log_format, REDUCERS), value_to_float()
    assert [reduction.reducer for reduction in log.reductions] == REDUCERS
    for reduction in log.reductions:
        theirs = {sample.sample_id: number(sample.value) for sample in reduction.samples}
        # Inspect leaves out an item with no majority, which is as good as an error.
        accepted = [WORST] if reduction.reducer == "majority" else []
        ours = read(Path(log.location), f"reducer={reduction.reducer}", *accepted)
        assert ours == pytest.approx({item: score if score == score else 0 for item, score in theirs.items()})
        for item in "abde":
            again = built_in(reduction.reducer, [*map(number, GRADES[item])])
            assert (again if again == again else 0) == pytest.approx(ours[item])


@pytest.mark.parametrize("log_format", ["eval", "json"])
def test_errors_count_as_wrong_and_a_reducers_settings_are_not_guessed(tmp_path, log_format):
    from inspect_ai.scorer import at_least

    broken = {("a", 1), ("c", 2), *(("b", epoch) for epoch in range(1, 5))}
    file = Path(evaluate(tmp_path, log_format, ["mean", at_least(2, value=0.5)], broken).location)
    assert "6 runs of 20 errored" in refusal(file, "reducer=mean")
    assert read(file, "reducer=mean", WORST) == {"a": 0.75, "b": 0, "c": 0.375, "d": 0.25, "e": 0}
    assert "settings" in refusal(file, "reducer=at_least_2", WORST)


def test_an_invalidated_log_is_refused_and_both_formats_have_the_same_questions(tmp_path):
    from inspect_ai.log import ProvenanceData, invalidate_samples, read_eval_log, write_eval_log

    log = read_eval_log(evaluate(tmp_path, "eval", ["mean"]).location)
    log = invalidate_samples(log, [log.samples[0].uuid], ProvenanceData(author="test"))
    questions = []
    for name in ("marked.eval", "marked.json"):
        write_eval_log(log, str(tmp_path / name))
        assert "1 run of 20" in refusal(tmp_path / name)
        questions.append(table(tmp_path / name, (), None).fingerprints)
    assert questions[0] == questions[1] and len(set(questions[0].values())) == len(GRADES)


def figure(log, name):
    return log.results.scores[0].metrics[name].value


def test_pass_at_k_from_the_epochs_is_inspects_own(tmp_path, monkeypatch):
    monkeypatch.setitem(GRADES, "c", "CIII")
    log = evaluate(tmp_path, "eval", ["mean", "pass_at_2", "pass_k_2"])
    holdout = Holdout.create(None, items=tmp_path, choose="reducer=mean", step=0.001)
    for name, theirs in zip([None, "pass@2", "pass^2"], log.results.scores, strict=True):
        assert scores_exactly(holdout, tmp_path, theirs.metrics["accuracy"].value, metric=name)


def priced_model():
    """A model that needs no network, and costs a cent a call."""
    from inspect_ai.model import ModelOutput, ModelUsage, get_model

    def output(*_):
        said = ModelOutput.from_content("mockllm", "yes GRADE: C")
        said.usage = ModelUsage(input_tokens=5, output_tokens=2, total_tokens=7, total_cost=0.01)
        return said

    return get_model("mockllm/model", custom_outputs=output)


def quiz(name, size, scorer=None, **settings):
    """Passages have 1, 2, 3... questions, and the model is right on every second passage."""
    from inspect_ai import Task
    from inspect_ai.dataset import Sample
    from inspect_ai.scorer import includes

    passages = [passage for passage in range(size) for _ in range(passage + 1)]
    samples = [
        Sample(f"{name} {at}?", target=["yes", "maybe"][it % 2], metadata={"passage": it, "long": it > 1})
        for at, it in enumerate(passages)
    ]
    return Task(samples, name=name, scorer=scorer or includes(), **settings)


def test_an_eval_set_with_a_retry_gives_each_tasks_figure_and_the_cost(tmp_path):
    from inspect_ai import eval_set
    from inspect_ai.solver import generate, solver

    failures = [RuntimeError("The model is down.")]

    @solver
    def flaky():
        async def solve(state, generate):
            if failures and state.sample_id == 3:
                raise failures.pop()
            return state

        return solve

    tasks = [quiz("first", 3, epochs=2), quiz("second", 4, solver=[flaky(), generate()])]
    retries = {"retry_cleanup": False, "retry_immediate": False, "retry_wait": 0.01}
    _, logs = eval_set(tasks, str(tmp_path), model=priced_model(), display="none", **retries)
    assert len(list(tmp_path.glob("*.eval"))) == 3
    cost = ItemScore("cost", score_range=(0, 0.02))
    holdout = Holdout.create(
        None, items=tmp_path, metric="includes", other_metrics=[cost], slices=["task"], step=0.001
    )
    assert holdout.status().rows == 16
    for log in logs:
        assert scores_exactly(holdout, tmp_path, figure(log, "accuracy"), slice=f"task={log.eval.task}")
    assert scores_exactly(holdout, tmp_path, 0.01, "at_most", metric="cost")


def test_declared_clusters_and_categories_are_followed(tmp_path):
    from inspect_ai import eval
    from inspect_ai.scorer import accuracy, grouped, model_graded_qa, stderr

    tasks = [
        quiz("clustered", 12, metrics=[accuracy(), stderr(cluster="passage")]),
        quiz("topics", 4, metrics=[grouped(accuracy(), "long", all="groups")]),
        quiz("judged", 1, model_graded_qa()),
    ]
    clustered, topics, judged = eval(tasks, model=priced_model(), log_dir=str(tmp_path), display="none")
    holdout = Holdout.create(None, items=clustered.location, step=0.001)
    answer = holdout.estimate(clustered.location)
    assert holdout.status().rows == 12 and answer.score == pytest.approx(
        figure(clustered, "accuracy"), abs=0.001
    )
    assert answer.high - answer.low > 2 * 1.96 * figure(clustered, "stderr")
    ours = Holdout.create(None, items=topics.location, step=0.001).estimate(topics.location).score
    assert ours == pytest.approx(figure(topics, "all"), abs=0.001) and abs(ours - 0.4) > 0.01
    assert read(Path(judged.location)) == {"1": 1}
