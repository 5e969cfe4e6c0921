"""`GuardedOptimizer`, with the real GEPA and DSPy and scripted language models."""

import itertools
import json
import logging
import re
from pathlib import Path

import numpy as np
import pytest

from peekless import BudgetExhausted, GuardedOptimizer, Holdout, InputError, PeeklessWarning
from tests.project.page import blocks

pytestmark = pytest.mark.filterwarnings("ignore:.*too few to climb on")

ITEMS = 400
EXAMPLES = [{"input": f"item {n}", "answer": "right", "additional_context": {}} for n in range(ITEMS)]
DEV, RESERVE = np.arange(ITEMS) < 20, np.arange(ITEMS) >= 300


def new_holdout(folder=None, **settings):
    return Holdout.create(folder, items=ITEMS, binary=True, step=0.01, **{"dev": DEV, **settings})


def nearly_retired():
    return new_holdout(retire_at=1.05 * new_holdout().status().next_half_width)


class Model:
    """The prompt "A B" is right on A tenths of the dev items, and on B tenths of the others."""

    def __init__(self):
        self.calls = []

    def __call__(self, messages):
        prompt, item = messages[0]["content"], int(messages[1]["content"].split()[1])
        self.calls.append((prompt, item))
        return "right" if item % 10 < int(prompt.split()[item >= 20]) else "no"

    def ran(self, prompt):
        return [item for used, item in self.calls if used == prompt]


def optimize(guard, prompts, model=None, **options):
    """Start from the first prompt, and propose the others in turn."""
    waiting, requests = iter(prompts[1:]), options.pop("requests", [])
    return guard.optimize(
        {"prompt": prompts[0]},
        **({} if "adapter" in options else {"task_lm": model or Model()}),
        reflection_lm=lambda request: requests.append(request) or next(waiting),
        reflection_minibatch_size=20,
        stop_callbacks=lambda state: len(requests) == len(prompts) - 1,
        **options,
    )


@pytest.mark.parametrize(
    ("holdout", "examples", "words"),
    [
        (lambda: "vault", EXAMPLES, "Holdout.open"),
        (lambda: Holdout.create(None, labels=[0, 1] * 200, classes=[0, 1]), EXAMPLES, "items="),
        (new_holdout, EXAMPLES[:5], "5 items"),
        (new_holdout, {"1": 1}, "lacks 399"),
        (lambda: Holdout.create(None, items=["a", "b"]), EXAMPLES[:2], "a dict"),
    ],
)
def test_a_holdout_or_examples_that_do_not_fit_are_refused(holdout, examples, words):
    with pytest.raises(InputError, match=words):
        GuardedOptimizer(holdout(), examples)


@pytest.mark.slow
class TestGepa:
    def test_the_optimiser_sees_dev_items_and_the_holdout_picks_among_its_new_bests(self):
        holdout, model, requests = new_holdout(reserve=RESERVE), Model(), []
        guard = GuardedOptimizer(holdout, EXAMPLES)
        result = optimize(guard, ["1 1", "5 7", "4 9", "9 3"], model, requests=requests)
        assert (result.leader, result.unguarded.best_candidate) == ({"prompt": "5 7"}, {"prompt": "9 3"})
        assert result.low < result.best_score == 0.7 < result.high and result.stopped is None
        assert [event.answer["dev_score"] for event in holdout.history()] == [0.1, 0.5, 0.9]
        assert max(model.ran("4 9")) == 19 and max(item for _, item in model.calls) == 299
        assert len(model.calls) == result.unguarded.total_metric_calls + 3 * 280
        assert all("item 19" in request and "item 20" not in request for request in requests)
        assert guard.reveal().score == 0.7 and model.ran("5 7")[-100:] == list(range(300, 400))

    def test_a_spent_budget_stops_the_search_though_gepa_goes_on_after_errors(self):
        holdout, model = nearly_retired(), Model()
        guard, prompts = GuardedOptimizer(holdout, EXAMPLES), [f"{n} {n}" for n in range(10)]
        with pytest.warns(PeeklessWarning, match="stopped early.*retired"):
            result = optimize(guard, prompts, model, raise_on_exception=False)
        asked = len(holdout.history())
        assert 0 < asked < 10 and result.leader == {"prompt": prompts[asked - 1]}
        assert not model.ran(prompts[asked])
        with pytest.raises(BudgetExhausted):
            optimize(guard, prompts)

    def test_a_second_search_is_screened_and_never_takes_the_first_ones_interval(self):
        holdout, model = new_holdout(), Model()
        optimize(GuardedOptimizer(holdout, EXAMPLES), ["6 6"])
        with pytest.warns(PeeklessWarning, match="leader is None"):
            assert optimize(GuardedOptimizer(holdout, EXAMPLES), ["6 6"], model).leader is None
        assert max(model.ran("6 6")) == 19
        assert optimize(GuardedOptimizer(holdout, EXAMPLES, screen=False), ["6 8"]).leader == {
            "prompt": "6 8"
        }

    def test_a_prompt_that_memorised_the_dev_items_shuts_out_no_later_search(self):
        holdout = new_holdout()
        optimize(GuardedOptimizer(holdout, EXAMPLES), ["10 5"])
        assert optimize(GuardedOptimizer(holdout, EXAMPLES), ["7 8"]).leader == {"prompt": "7 8"}

    def test_a_resumed_search_knows_its_leader_and_pays_for_nothing_twice(self, tmp_path):
        holdout, folder = new_holdout(), str(tmp_path / "run")
        first = optimize(GuardedOptimizer(holdout, EXAMPLES), ["1 1", "5 7", "6 2"], run_dir=folder)
        again = optimize(GuardedOptimizer(holdout, EXAMPLES), ["1 1"], run_dir=folder)
        assert (again.leader, again.bits) == ({"prompt": "5 7"}, first.bits)

    def test_a_leader_that_a_resumed_search_submitted_again_is_revealed(self, tmp_path):
        holdout = new_holdout(reserve=RESERVE)
        for prompts in (["1 1", "5 10"], ["1 1"]):
            guard = GuardedOptimizer(holdout, EXAMPLES, screen=False)
            optimize(guard, prompts, run_dir=str(tmp_path))
        assert guard.reveal().score == 1

    def test_a_search_that_ran_on_other_items_is_not_resumed(self, tmp_path):
        import gepa

        bare, other = str(tmp_path / "bare"), str(tmp_path / "other")
        gepa.optimize(
            {"prompt": "1 1"}, EXAMPLES, task_lm=Model(), reflection_lm=str, max_metric_calls=1, run_dir=bare
        )
        optimize(GuardedOptimizer(new_holdout(dev=~DEV), EXAMPLES), ["1 1"], run_dir=other)
        for folder in (bare, other):
            with pytest.raises(InputError, match="new folder"):
                optimize(GuardedOptimizer(new_holdout(), EXAMPLES), ["1 1"], run_dir=folder)

    def test_several_metrics_and_added_rows(self):
        holdout = new_holdout(metric="acc", other_metrics=["norm"], reserve=RESERVE)
        examples = dict(enumerate(EXAMPLES)) | dict.fromkeys(range(ITEMS, 500), EXAMPLES[-1])
        guard = GuardedOptimizer(holdout, examples)
        assert optimize(guard, ["1 1", "5 10"]).best_score == 1
        holdout.add_rows(items=100)
        assert optimize(guard, ["0 0"]).leader == {"prompt": "0 0"}
        assert guard.reveal().score == 0

    def test_an_adapter_shows_and_keeps_nothing_of_the_scored_items(self, capsys, caplog, tmp_path):
        from gepa.adapters.default_adapter.default_adapter import DefaultAdapter

        class Chatty(DefaultAdapter):
            largest = 0

            def evaluate(self, batch, candidate, capture_traces=False):
                self.largest = max(self.largest, len(batch))
                print(batch[-1])
                logging.getLogger("chatty").error(batch[-1])
                if candidate["prompt"] == "5 5" and len(batch) > 20:
                    raise TimeoutError(batch[-1])
                return super().evaluate(batch, candidate, capture_traces)

            def get_adapter_state(self):
                return {"largest": self.largest}

            def set_adapter_state(self, state):
                self.largest = state.get("largest", 0)

        adapter, holdout = Chatty(Model()), new_holdout(tmp_path / "vault")
        with pytest.warns(PeeklessWarning, match="failed on the scored items"):
            result = optimize(GuardedOptimizer(holdout, EXAMPLES), ["1 1", "5 5", "6 6"], adapter=adapter)
        shown = capsys.readouterr().out + caplog.text
        assert "item 19" in shown and "item 399" not in shown and adapter.largest == 20
        assert result.leader == {"prompt": "6 6"}

    def test_a_hidden_item_is_known_whatever_the_order_of_its_keys(self):
        guard = GuardedOptimizer(new_holdout(), EXAMPLES)
        with pytest.raises(InputError, match="trainset holds 1 of"):
            optimize(guard, ["1 1"], trainset=[dict(sorted(EXAMPLES[25].items()))])

    def test_a_trainset_may_hold_dev_items_and_others_but_no_hidden_ones(self):
        guard, refusals = GuardedOptimizer(new_holdout(reserve=RESERVE), EXAMPLES), set()
        for hidden in (25, 350):
            with pytest.raises(InputError, match="trainset holds 1 of") as caught:
                optimize(guard, ["1 1"], trainset=[EXAMPLES[0], dict(EXAMPLES[hidden])])
            refusals.add(str(caught.value))
        assert len(refusals) == 1
        others = [{**EXAMPLES[0], "input": f"item {n}"} for n in range(1000, 1020)]
        assert optimize(guard, ["1 1", "2 6"], trainset=[EXAMPLES[0], *others]).best_score == 0.6

    @pytest.mark.parametrize(
        ("options", "settings", "words"),
        [
            ({"task_lm": Model()}, {}, "never end"),
            ({"max_metric_calls": 1}, {}, "task_lm"),
            ({"task_lm": Model(), "max_metric_calls": 1}, {"dev": None}, "no dev items"),
        ],
    )
    def test_bad_options_spend_nothing(self, options, settings, words):
        holdout = new_holdout(**settings)
        with pytest.raises(InputError, match=words):
            GuardedOptimizer(holdout, EXAMPLES).optimize({"prompt": "1 1"}, reflection_lm=str, **options)
        assert not holdout.history()


@pytest.mark.slow
def test_the_how_tos_task_is_learnt_by_both_optimisers_and_their_intervals_hold(
    tmp_path, monkeypatch, capsys
):
    import dspy
    from dspy.lm15 import Message, Response, Usage

    monkeypatch.chdir(tmp_path)
    page, how_to = {}, blocks(Path(__file__).parents[2] / "docs/how-to/agents.md")
    for code in [code for language, code in how_to if language == "python"][:2]:
        exec(code, page)

    class Scripted:
        def complete(self, request):
            system, last = str(request.system), request.messages[-1].parts[0].text
            if "new_instruction" in system:
                text = json.dumps({"new_instruction": page["reflection_model"](last)})
            else:
                messages = [{"content": system}, {"content": re.search(r"\d+ \+ \d+", last)[0]}]
                text = f"<answer>{page['task_model'](messages)}</answer>"
            return Response(None, "scripted", Message.assistant(text), "stop", Usage())

    def metric(gold, prediction, trace=None, pred_name=None, pred_trace=None):
        return dspy.Prediction(
            score=float(prediction.answer == gold.answer), feedback=f"It is {gold.answer}."
        )

    lm = dspy.LM("scripted", engine=Scripted(), cache=False)
    items = {
        id: dspy.Example(question=item["input"], answer=item["answer"]).with_inputs("question")
        for id, item in list(page["examples"].items())[:600]
    }
    holdout = Holdout.create(None, items=list(items), binary=True, dev=0.1)
    optimizer = dspy.GEPA(metric=metric, reflection_lm=lm, max_metric_calls=150)
    with dspy.context(lm=lm):
        compiled = GuardedOptimizer(holdout, items).compile(optimizer, dspy.Predict("question -> answer"))
    plain = page["result"]
    assert (
        "brackets" in plain.leader["system_prompt"] and "brackets" in compiled.leader.signature.instructions
    )
    assert plain.low < 0.8 < plain.high and compiled.low < 0.8 < compiled.high
    assert "/ 540" not in "".join(capsys.readouterr()) and not optimizer.gepa_kwargs
    dev, remembered = {items[id].question for id in holdout.dev_ids}, "".join(map(str, lm.history))
    assert {it.question for it in items.values() if f"\\n{it.question}\\n" in remembered} == dev


@pytest.mark.slow
class TestDspy:
    @pytest.fixture
    def dspy(self):
        import dspy

        with dspy.context(lm=dspy.utils.DummyLM({"item": {"answer": "right"}})):
            yield dspy

    @pytest.fixture
    def examples(self, dspy):
        return [
            dspy.Example(question=f"item {n}", answer="right").with_inputs("question") for n in range(ITEMS)
        ]

    def test_another_optimiser_submits_the_student_and_the_compiled_program(self, dspy, examples):
        class Program(dspy.Module):
            def __init__(self):
                self.step = dspy.Predict("question -> answer")

            def forward(self, question):
                if question.endswith("0") or (not self.step.demos and question[-1] > "4"):
                    raise ValueError(question)
                return dspy.Prediction(answer="right")

        holdout, student = new_holdout(), Program()
        optimizer = dspy.BootstrapFewShot(lambda gold, said, trace=None: gold.answer == said.answer)
        result = GuardedOptimizer(holdout, examples).compile(optimizer, student)
        assert [event.answer["best_score"] for event in holdout.history()] == [0.4, 0.9]
        assert result.leader.step.demos and not student.step.demos

    def test_a_spent_budget_stops_it(self, dspy, examples):
        class Program(dspy.Predict):
            def forward(self, question):
                right = int(question[-1]) < int(self.signature.instructions)
                return dspy.Prediction(
                    answer=super().forward(question=question).answer if right or "1" in question else "",
                    right=right,
                )

        counter, holdout = itertools.count(2), nearly_retired()
        optimizer = dspy.GEPA(
            metric=lambda gold, said, *_: float(said.right),
            instruction_proposer=lambda candidate, reflective_dataset, components_to_update: {
                "self": str(next(counter))
            },
            reflection_minibatch_size=20,
            max_metric_calls=10**6,
            num_threads=1,
        )
        with pytest.warns(PeeklessWarning, match="stopped early"):
            result = GuardedOptimizer(holdout, examples).compile(
                optimizer, Program(dspy.Signature("question -> answer", "1"))
            )
        assert result.best_score == int(result.leader.signature.instructions) / 10 < 1

    def test_a_hidden_item_is_known_whatever_the_order_of_its_keys(self, dspy):
        examples = [dspy.Example(question={"n": n, "m": 0}).with_inputs("question") for n in range(ITEMS)]
        trainset = [dspy.Example(question={"m": 0, "n": 30}).with_inputs("question")]
        with pytest.raises(InputError, match="trainset holds 1 of"):
            GuardedOptimizer(new_holdout(), examples).compile(
                dspy.BootstrapFewShot(max), dspy.Predict("question -> answer"), trainset=trainset
            )

    def test_a_student_that_has_a_hidden_item_among_its_demos_is_refused(self, dspy, examples):
        student = dspy.Predict("question -> answer")
        student.demos = [examples[3], {"question": "item 30", "answer": "its own"}]
        with pytest.raises(InputError, match="demos holds 1 of"):
            GuardedOptimizer(new_holdout(), examples).compile(dspy.BootstrapFewShot(max), student)

    def test_a_mistake_in_the_arguments_spends_nothing_and_a_retry_has_a_leader(self, dspy, examples):
        holdout, student = new_holdout(), dspy.Predict("question -> answer")
        optimizer = dspy.BootstrapFewShot(lambda gold, said, trace=None: gold.answer == said.answer)
        with pytest.raises(TypeError, match="valset"):
            GuardedOptimizer(holdout, examples).compile(optimizer, student, valset=examples[:5])
        with pytest.raises(AssertionError, match="too small"):
            GuardedOptimizer(holdout, examples).compile(dspy.SIMBA(metric=optimizer.metric), student)
        assert not holdout.history()
        assert GuardedOptimizer(holdout, examples).compile(optimizer, student).leader is not None

    def test_a_metric_that_always_raises_is_shown_for_free_though_gepa_scores_it_0(
        self, dspy, examples, tmp_path
    ):
        def search(field):
            optimizer = dspy.GEPA(
                metric=lambda gold, said, *_: float(gold.answer == getattr(said, field)),
                reflection_lm=dspy.settings.lm,
                max_metric_calls=1,
                log_dir=str(tmp_path),
            )
            return GuardedOptimizer(holdout, examples).compile(optimizer, dspy.Predict("question -> answer"))

        holdout = new_holdout()
        with pytest.raises(AttributeError, match="anwser"):
            search("anwser")
        assert not holdout.history()
        assert search("answer").best_score == 1 == holdout.history()[0].answer["dev_score"]

    def test_programs_are_scored_with_the_optimisers_task_model(self, dspy, examples):
        class Quick(dspy.MIPROv2):
            def compile(self, student, trainset):
                return student

        wrong = dspy.utils.DummyLM({"item": {"answer": "wrong"}})
        optimizer = Quick(lambda gold, said: gold.answer == said.answer, task_model=wrong)
        guard = GuardedOptimizer(new_holdout(reserve=RESERVE), examples)
        result = guard.compile(optimizer, dspy.Predict("question -> answer"))
        assert result.best_score == guard.reveal().score == 0
        assert result.leader(question="item 1").answer == "wrong"
