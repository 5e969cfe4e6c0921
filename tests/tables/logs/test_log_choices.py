"""Which metric, filter, scorer and reducer is read: chosen, settled, for each task, or several at once."""

import pytest

from peekless import Holdout, InputError, ItemScore
from peekless._holdout.migration.logs import with_old_logs
from peekless._tables.layout import UNNAMED_SCORE, Layout
from peekless._tables.logs.choice import choice_texts, require_readable, with_choices
from peekless._tables.logs.evaluations import scores_in
from peekless._tables.logs.schema import LogTask
from tests.tables.logs.log_samples import (
    LM_EVAL_NAME,
    columns,
    inspect_log,
    inspect_sample,
    items,
    lm_eval_line,
    lm_eval_run,
    promptfoo_log,
    promptfoo_result,
    read,
    refusal,
    swebench_report,
    table,
)

pytestmark = pytest.mark.filterwarnings("ignore:.*too few")

BOTH = [lm_eval_line(0, acc=1, acc_norm=0.5), lm_eval_line(1, acc=0, acc_norm=0.25)]
MATHS = [lm_eval_line(0, "strict", exact_match=0), lm_eval_line(0, "loose", exact_match=1)]
SUITE = lm_eval_run({"arc": BOTH[:1], "swag": BOTH[:1], "maths": MATHS})


def settled(content, *choose, **options):
    return table(content, choose, None, **options).layout.logs


@pytest.mark.parametrize("choose", ["prompt=2", ["prompt=2"], iter(["prompt=2"]), {"prompt": 2}])
def test_a_text_a_list_and_a_mapping_say_the_same(choose):
    assert choice_texts(choose) == ("prompt=2",)


@pytest.mark.parametrize("choose", [{"metric": None}, {"colour": "red"}, 3, "/metric=acc", "arc/prompt=1"])
def test_what_is_no_choice_is_refused(choose):
    assert choice_texts(None) == choice_texts({}) == ()
    with pytest.raises(InputError, match="KEY=VALUE"):
        choice_texts(choose)


@pytest.mark.parametrize(
    ("choose", "words"),
    [
        (["metric"], "KEY=VALUE"),
        (["metric=acc", "metric=em"], "chosen twice"),
        (["scorer=match"], "no scorer to choose"),
        (["arc/scorer=match"], "no scorer to choose"),
        (["weight=tasks"], "weight=items"),
        (["metric=acc", "filter=strict"], "no filter 'strict'"),
        (["metric=acc", "model=large"], "no model 'large'"),
    ],
)
def test_a_choice_is_never_ignored(choose, words):
    assert words in refusal([lm_eval_line(0, acc=1, em=0)], *choose)


class TestSuite:
    @pytest.mark.parametrize("by", [read, items])
    def test_one_message_asks_about_every_task(self, by):
        message = refusal(SUITE, by=by)
        assert all(f"{name}=ONE" in message for name in ("arc/metric", "swag/metric", "maths/filter"))

    def test_a_choice_holds_for_the_tasks_that_have_it_and_the_rest_use_their_only_option(self):
        assert read(SUITE, "metric=acc_norm", "filter=loose") == {"arc/0": 0.5, "swag/0": 0.5, "maths/0": 1}
        assert settled(SUITE, "metric=acc_norm", "filter=loose").described() == [
            "From lm-evaluation-harness: 'acc_norm' under 'none', for 'arc', 'swag'.",
            "From lm-evaluation-harness: 'exact_match' under 'loose', for 'maths'.",
        ]

    def test_each_task_may_have_its_own(self):
        scores = read(SUITE, "arc/metric=acc", "swag/metric=acc_norm", "maths/filter=strict")
        assert scores == {"arc/0": 1, "swag/0": 0.5, "maths/0": 0}

    def test_a_tasks_own_choice_cannot_override_the_hosts(self):
        assert "chosen twice" in refusal(SUITE, "metric=acc", "filter=loose", "arc/metric=acc_norm")

    def test_a_slip_is_refused_even_where_no_choice_is_needed(self):
        plain = lm_eval_run({"a": [lm_eval_line(0, acc=1)], "b": [lm_eval_line(0, em=1)]})
        assert "no metric 'ac'" in refusal(plain, "metric=ac")
        assert "no metric 'em'" in refusal(plain, "a/metric=em")
        assert "no task 'c'" in refusal(plain, "c/metric=em", by=items)

    def test_a_run_of_only_the_task_that_lacks_the_chosen_metric_is_read(self):
        choose, name = ("metric=acc", "filter=loose"), LM_EVAL_NAME.replace("arc_easy", "maths")
        assert read(MATHS, *choose, name=name, ids=["a/0", "b/0"], logs=settled(SUITE, *choose)) == {
            "maths/0": 1
        }


class TestSettled:
    @pytest.mark.parametrize(
        ("first", "later"),
        [
            ([lm_eval_line(0, acc_norm=0)], [*BOTH[:1], lm_eval_line(0, "loose", acc_norm=1)]),
            (inspect_log([inspect_sample(0, "I")]), inspect_log([inspect_sample(0, "P", judge="C")])),
            ([promptfoo_result("a", 0)], [promptfoo_result("a", 0.5, tone=1)]),
        ],
    )
    def test_an_only_option_is_kept(self, made, first, later):
        assert made(first)[1](later) == 0.5

    @pytest.mark.parametrize(
        ("first", "later"),
        [
            ([lm_eval_line(0, acc=1)], [lm_eval_line(0, em=1)]),
            ([lm_eval_line(0, "strict", acc=1)], [lm_eval_line(0, "loose", acc=1)]),
            (inspect_log([inspect_sample(0, "C")]), inspect_log([inspect_sample(0, judge="C")])),
            (inspect_log([inspect_sample(0, "C")]), inspect_log([inspect_sample(0, judge="C")], task="new")),
            (
                inspect_log([inspect_sample(0, "C")], epochs_reducer=["min"]),
                inspect_log([inspect_sample(0, "C")]),
            ),
            (inspect_log([inspect_sample("a", "C")]), swebench_report(resolved="a")),
        ],
    )
    def test_another_only_option_is_refused_for_free(self, made, first, later):
        holdout, estimate = made(first)
        with pytest.raises(InputError, match="items are measured by"):
            estimate(later)
        assert not holdout.history()

    def test_a_later_choice_can_follow_a_new_name_and_cannot_change_the_measure(self):
        logs = settled([lm_eval_line(0, acc=1)])
        assert read([lm_eval_line(0, accuracy=1)], "metric=accuracy", ids=["0"], logs=logs) == {"0": 1}
        assert "measured alike" in refusal(BOTH, "metric=acc_norm", ids=["0"], logs=logs)
        assert "no metric 'ac'" in refusal(BOTH, "metric=ac", ids=["0"], logs=logs)

    def test_the_model_is_not_kept(self):
        later = [promptfoo_result("a", 0), promptfoo_result("a", 1, column=1, provider="new")]
        assert "several providers" in refusal(later, logs=settled(later[:1]))

    @pytest.mark.parametrize(
        ("metrics", "words"), [({"bleu": 31.5}, "score_range"), ({"f1": [0, 1]}, "pairs")]
    )
    def test_what_would_get_every_later_log_refused_makes_no_holdout(self, metrics, words):
        assert words in refusal([lm_eval_line(0, **metrics)], by=items)


class TestSeveralScores:
    NAMES = ("acc_norm", "acc")

    @pytest.mark.parametrize(
        ("content", "choose"),
        [
            (BOTH, ()),
            (
                inspect_log(
                    [inspect_sample(0, acc="C", acc_norm="P"), inspect_sample(1, acc=0, acc_norm=0.25)]
                ),
                (),
            ),
            (
                promptfoo_log(
                    [
                        promptfoo_result(0, 1, acc=1, acc_norm=0.5),
                        promptfoo_result(1, 0, acc=0, acc_norm=0.25),
                    ]
                ),
                ("id=id",),
            ),
        ],
    )
    def test_each_named_metric_is_a_column(self, save, content, choose):
        path = save("log.json", content)
        layout = with_choices(table(path, choose, None, scores=self.NAMES).layout, choose)
        assert scores_in(path.parent, layout) == {"id": ["0", "1"], "acc_norm": [0.5, 0.25], "acc": [1, 0]}

    def test_a_column_that_the_log_lacks_is_refused_from_the_start(self):
        assert "no metric 'f1'" in refusal(BOTH, scores=["acc", "f1"], by=items)
        assert "no metric 'acc'" in refusal(swebench_report(resolved="a"), scores=["acc", "resolved"])
        assert "no metric 'em'" in refusal(BOTH, "metric=em", scores=self.NAMES)
        assert "cannot be chosen" in refusal([lm_eval_line(0, a=1, b=1, c=1)], "metric=c", scores="ab")

    @pytest.mark.parametrize(
        "named", [{}, {"metric": "accuracy"}, {"metric": "right", "choose": "scorer=match"}]
    )
    def test_the_main_score_beside_a_cost_need_not_have_its_scorers_name(self, made, named):
        used = {"model_usage": {"a": {"total_cost": 0.25}}}
        log = inspect_log([inspect_sample(1, "C") | used, inspect_sample(2, "I") | used])
        assert made(log, other_metrics=["cost"], **named)[1](log) == 0.5

    def test_a_lone_name_is_the_logs_unless_a_choice_says_what_it_stands_for(self, made):
        assert "no metric 'cost'" in refusal(MATHS[:1], scores=["cost"], by=items)
        assert made(BOTH, metric="right", choose="metric=acc")[1](BOTH) == 0.5

    def test_a_task_with_one_metric_gives_it_to_every_column_of_its_kind(self):
        assert settled(SUITE, "filter=loose", scores=self.NAMES).tasks[1].metrics == ("exact_match",) * 2
        rating = ItemScore("acc_norm", score_range=(0, 5))
        assert "'maths' has no metric 'acc_norm'" in refusal(SUITE, "filter=loose", scores=["acc", rating])

    @pytest.mark.parametrize("other", [BOTH, None])
    @pytest.mark.parametrize(
        "named", [{"metric": "acc", "other_metrics": ["acc_norm"]}, {"choose": "metric=acc_norm"}]
    )
    def test_another_never_stands_in_for_one_that_the_task_had(self, made, other, named):
        only_acc = [lm_eval_line(0, acc=1), lm_eval_line(1, acc=1)]
        with pytest.raises(InputError, match="'a' has no metric 'acc_norm'"):
            made(lm_eval_run({"a": BOTH, "b": BOTH}), **named)[1](
                lm_eval_run({"a": only_acc, "b": other or only_acc})
            )


class TestOldVaults:
    def old(self, options, choices=(), names=()):
        layout = Layout("score", scores=tuple(map(ItemScore, names or [UNNAMED_SCORE])))
        return with_old_logs(layout, {"log_choice": choices, "log_options": options, "score_columns": names})

    def test_a_lone_task_and_an_added_one(self):
        options = [
            "task=a",
            "filter=none",
            "metric=acc",
            "b/filter=none",
            "b/metric=acc_norm",
            "weight=items",
        ]
        logs = self.old(options, ["b/metric=acc_norm"]).logs
        assert logs.tasks == (LogTask("a", "a/", ("acc",), "none"), LogTask("b", "b/", ("acc_norm",), "none"))
        run = lm_eval_run({"a": BOTH[:1], "b": BOTH[:1]})
        assert read(run, ids=["a/0", "b/0"], logs=logs) == {"a/0": 1, "b/0": 0.5}

    def test_inspects_ids_stay_bare(self):
        logs = self.old(["task=quiz", "scorer=match", "reducer=mean"]).logs
        assert read(inspect_log([inspect_sample(1, "C", judge="I")]), ids=["1"], logs=logs) == {"1": 1}

    def test_a_task_that_lacked_a_column_keeps_its_stand_in(self):
        layout = self.old(["a/metric=acc", "a/metric=f1", "b/metric=em"], names=["f1", "acc"])
        assert [task.metrics for task in layout.logs.tasks] == [("f1", "acc"), ("em", "em")]

    def test_a_choice_that_was_left_open_is_needed_with_each_log_and_before_a_run(self):
        layout = self.old(["filter=none", "metric=acc", "metric=acc_norm"])
        assert "metric=ONE" in refusal(BOTH, ids=["0"], logs=layout.logs)
        assert read(BOTH, "metric=acc", ids=["0"], logs=layout.logs) == {"0": 1, "1": 0}
        with pytest.raises(InputError, match="metric=ONE"):
            require_readable(layout)
        require_readable(with_choices(layout, ["metric=acc"]))

    def test_promptfoos_ids_keep_the_variables_that_all_tests_share(self):
        log = promptfoo_log([promptfoo_result("a", 1)])
        log["config"] = {"defaultTest": {"vars": {"expected": ""}}}
        old = "vars-95c46014a8b41318"
        assert read(log, ids=[old], logs=self.old(["metric=score"]).logs) == {old: 1}
        assert columns(table(log, (), None)) != [[old]]


def test_settled_choices_are_stored(save, tmp_path):
    log = save("run.zip", SUITE)
    Holdout.create(tmp_path / "v", items=log, choose=["metric=acc_norm", "filter=strict"], step=0.01).close()
    assert Holdout.open(tmp_path / "v").estimate(log).score == 0.33
