"""A reading follows, or is held to, what the log itself states: totals, directions, clusters and weights."""

import hashlib
import json

import pytest

from peekless import Holdout, InputError, ItemScore
from peekless._holdout.holdout import service_of
from tests.tables.logs.log_samples import (
    LM_EVAL_NAME,
    LM_EVAL_RESULTS,
    SECRET,
    WORST,
    columns,
    harbor_files,
    inspect_log,
    inspect_members,
    inspect_sample,
    items,
    lm_eval_line,
    lm_eval_run,
    promptfoo_log,
    promptfoo_result,
    read,
    refusal,
    scores_exactly,
    swebench_report,
    table,
    terminal_bench_results,
    zipped,
)

pytestmark = pytest.mark.filterwarnings("ignore:.*too few")

HALF = [lm_eval_line(0, acc=1), lm_eval_line(1, acc=0)]
INSPECT = inspect_log([inspect_sample(1, "C"), inspect_sample(2, "I")])


def promptfoo_stating(share, columns):
    log = promptfoo_log([promptfoo_result(item, item, column=at) for item in (0, 1) for at in range(columns)])
    log["results"]["stats"] = {"successes": 2 * share, "failures": 2 - 2 * share}
    log["results"]["prompts"] = [{"metrics": {"testPassCount": 2 * share, "testFailCount": 2 - 2 * share}}]
    return log


def harbor_stating(share):
    job = harbor_files({"a": [2 * share - 1], "b": [1.0]})["result.json"]
    return zipped(harbor_files({"a": [0.0], "b": [1.0]}) | {"result.json": job})


@pytest.mark.parametrize(
    ("stating", "choose"),
    [
        (lambda share: lm_eval_run({"a": HALF}, results={"a": {"acc,none": share}}), ()),
        (lambda share: lm_eval_run({"a": HALF}, **{"n-samples": {"a": {"effective": 4 * share}}}), ()),
        (
            lambda share: (
                INSPECT
                | {"results": {"scores": [{"name": "match", "metrics": {"accuracy": {"value": share}}}]}}
            ),
            (),
        ),
        (lambda share: INSPECT | {"results": {"completed_samples": 4 * share}}, ()),
        (lambda share: promptfoo_stating(share, 1), ()),
        (lambda share: promptfoo_stating(share, 2), ["prompt=0"]),
        (lambda share: swebench_report(resolved="a", unresolved="b") | {"resolved_instances": 2 * share}, ()),
        (lambda share: terminal_bench_results(a=[True], b=[False]) | {"accuracy": share}, ()),
        (harbor_stating, ()),
    ],
)
def test_a_total_that_differs_is_refused_until_it_is_ignored(stating, choose):
    assert "totals=ignore" in refusal(stating(1), *choose)
    assert read(stating(1), *choose, "totals=ignore") == read(stating(0.5), *choose)


def test_an_invalidated_sample_has_no_grade():
    assert "invalidated" in refusal(INSPECT | {"invalidated": True}, WORST)
    log = inspect_log([inspect_sample(1, "C") | {"invalidation": {"reason": "leak"}}, inspect_sample(2, "C")])
    assert "invalidated" in refusal(log) and read(log, WORST) == {"1": 0, "2": 1}


@pytest.mark.parametrize("late", [inspect_sample(2, "C"), inspect_sample(3, "C")])
def test_a_summary_that_is_older_than_its_samples_is_passed_over(late):
    members, name = inspect_members(INSPECT), f"samples/{late['id']}_epoch_1.json"
    members.pop(name, None)
    assert read(zipped(members | {name: late}))[str(late["id"])] == 1


def test_scores_come_from_the_summary_and_fields_from_the_samples():
    members = inspect_members(INSPECT)
    assert read(zipped(members | {"samples/1_epoch_1.json": b"unread"})) == {"1": 1, "2": 0}
    cut = {"metadata": {"passage": "Key removed from summary (> 1k)"}}
    members["summaries.json"] = [sample | cut for sample in INSPECT["samples"]]
    for id in (1, 2):
        members[f"samples/{id}_epoch_1.json"] = inspect_sample(id, "C") | {"metadata": {"passage": [id]}}
    assert columns(table(zipped(members), (), None, group_column="passage"))[1] == ["[1]", "[2]"]


class TestWhatWasRun:
    DOCS = tuple({"q": f"Is {word} a word?", "options": ["yes", "no"]} for word in ("cat", "dog", "xqz"))

    def line(self, asked, run, **more):
        hashed = hashlib.sha256(json.dumps(self.DOCS[run], indent=2).encode()).hexdigest()
        shown = {"doc": self.DOCS[asked] | more, "arguments": [[self.DOCS[run]["q"], " yes"]]}
        return lm_eval_line(asked, doc_hash=hashed, acc=1) | shown

    def test_cached_requests_for_other_documents_are_refused(self):
        assert "--cache_requests" in refusal([self.line(0, 0), self.line(2, 1)])

    def test_a_task_may_edit_its_documents(self):
        assert read([self.line(0, 0), self.line(2, 2, added="later")]) == {"0": 1, "2": 1}


class TestFolders:
    def task(self, name, grades, **more):
        return inspect_log([inspect_sample(at, it) for at, it in enumerate(grades, 1)], task=name, **more)

    def test_an_eval_sets_tasks_that_number_alike_are_told_apart(self, made, folder):
        logs = folder(
            "set",
            {
                "a.json": self.task("add", "CCC"),
                "b.json": self.task("spell", "I"),
                "logs.json": {"a.json": INSPECT},
            },
        )
        assert items(logs) == ["add/1", "add/2", "add/3", "spell/1"]
        holdout, estimate = made(logs, slices=["task"])
        assert (estimate(logs), estimate(logs, slice="task=add")) == (0.75, 1)
        assert read(logs / "b.json", logs=service_of(holdout).layout.logs) == {"spell/1": 0}

    def test_a_zip_of_archives_is_an_eval_set(self):
        inside = {f"{name}.eval": zipped(inspect_members(self.task(name, "C"))) for name in "ab"}
        assert read(zipped(inside)) == {"a/1": 1, "b/1": 1}

    @pytest.mark.parametrize("left", [{"status": "error"}, {"status": "started"}, {"invalidated": True}])
    def test_a_retry_takes_the_place_of_the_log_that_it_left_behind(self, left):
        logs = {"1.json": self.task("a", "II") | left, "2.json": self.task("a", "CCC")}
        assert read(zipped(logs)) == {"1": 1, "2": 1, "3": 1}
        assert "ids in common" in refusal(zipped(logs | {"1.json": self.task("a", "II")}))

    def test_one_of_an_eval_sets_models_is_chosen(self):
        logs = zipped(
            {f"{task}{model}.json": self.task(task, model, model=model) for task in "ab" for model in "CI"}
        )
        assert items(logs) == ["a/1", "b/1"] and "model=ONE" in refusal(logs)
        assert read(logs, "model=C") == {"a/1": 1, "b/1": 1}

    def run(self, task, place="", **results):
        files = {place + LM_EVAL_NAME.replace("arc_easy", task): json.dumps(HALF[0]).encode()}
        return files | (
            {place + LM_EVAL_RESULTS: {"results": {}, "configs": {}, **results}} if results else {}
        )

    def test_a_folder_that_mixes_systems_is_refused(self):
        shard = inspect_log([inspect_sample(2, "C")], task="a")
        mixes = [
            {"1.json": self.task("a", "C"), "2.json": self.task("b", "C", model="other")},
            {"1.json": self.task("a", "C"), "2.json": shard | {"plan": {"steps": ["Think."]}}},
            self.run("a", "1/", model_name="small") | self.run("b", "2/", model_name="large"),
            self.run("a", "1/", config={"model_args": "revision=1"})
            | self.run("b", "2/", config={"model_args": SECRET}),
            self.run("a", "small/") | self.run("b", "large/"),
            {
                "small.run.json": swebench_report(resolved="a"),
                "large.run.json": swebench_report(resolved="b"),
            },
            {f"{at}.json": promptfoo_log([promptfoo_result(at, 1, provider=at)]) for at in "xy"},
            {f"{at}/result.json": harbor_files({at: [1.0]}, agent=at)["result.json"] for at in "xy"},
        ]
        for files in mixes:
            assert "model=mixed" in refusal(zipped(files))
            assert len(read(zipped(files), "model=mixed")) == 2
        assert (
            len(read(zipped(self.run("a", "1/", model_name="m") | self.run("b", "2/", model_name="m")))) == 2
        )


class TestDirection:
    @pytest.mark.parametrize(
        "stated",
        [
            {"higher_is_better": {"a": {"acc": True, "wrong": False}}},
            {"configs": {"a": {"metric_list": [{"metric": "wrong", "higher_is_better": False}]}}},
        ],
    )
    def test_a_holdout_takes_the_logs_direction_or_refuses_the_log(self, made, save, stated):
        good, bad = (lm_eval_run({"a": [lm_eval_line(0, acc=1, wrong=it)]}, **stated) for it in (0, 1))
        holdout, _ = made(good, choose="metric=wrong")
        holdout.submit(save("bad.zip", bad))
        assert holdout.submit(save("good.zip", good)).improved
        assert "lower is better for 'wrong'" in refusal(good, "metric=wrong")
        assert read(good, "metric=acc") == {"a/0": 1}

    def test_a_log_that_states_no_direction_settles_none(self, made):
        log = inspect_log([inspect_sample(1, "C", toxicity=0.5)])
        with pytest.raises(InputError, match=r"toxicity.*lower"):
            made(log, metric="match", other_metrics=["toxicity"])

    def test_tasks_must_agree(self):
        run = lm_eval_run({"a": HALF, "b": HALF}, higher_is_better={"a": {"acc": False}})
        assert "some of these tasks" in refusal(run, by=items)

    @pytest.mark.parametrize(
        "name", [LM_EVAL_RESULTS, LM_EVAL_RESULTS.replace("results", "out"), "results.json"]
    )
    def test_the_results_file_is_found_beside_local_samples_and_never_beside_an_upload(self, save, name):
        save(name, {"results": {}, "higher_is_better": {"arc_easy": {"acc": False}}})
        samples = save(LM_EVAL_NAME, HALF)
        for source in (samples, samples.parent):
            assert "lower is better" in refusal(source)
        assert len(read(samples.read_bytes(), name=str(samples))) == 2

    def test_another_runs_results_are_left_alone_and_damaged_ones_are_refused(self, save):
        save("results_2025-01-01T00-00-00.json", {"results": {"arc_easy": {"acc,none": 1}}, "configs": {}})
        assert len(read(save(LM_EVAL_NAME, HALF))) == 2
        assert "not valid JSON" in refusal(save(LM_EVAL_RESULTS, '{"results": ').parent)

    def test_what_a_run_took_is_a_score_that_should_fall(self, made, save):
        usage = {"model_usage": {"a": {"total_cost": 0.25}, "b": {"total_cost": 0.5}}}
        log = inspect_log([inspect_sample(1, "C") | usage])
        assert table(log, (), None, scores=["match", "cost"]).layout.scores[1].higher_is_better is False
        holdout, _ = made(log, metric="match", other_metrics=["cost"])
        assert scores_exactly(holdout, save("log.json", log), 0.75, "at_most", metric="cost")
        assert read(
            [promptfoo_result("a", 1) | {"cost": 0.5}],
            "id=id",
            scores=[ItemScore("cost", higher_is_better=False)],
        ) == {"a": 0.5}
        assert "--model-cost-config" in refusal(
            INSPECT, scores=["match", ItemScore("cost", higher_is_better=False)]
        )

    def test_a_rating_keeps_its_units(self, made):
        log = inspect_log([inspect_sample(1, 5), inspect_sample(2, 2)])
        assert made(log, metric=ItemScore("match", score_range=(1, 5)))[1](log) == 3.5


def declaring(grades, topics, start=0, task="quiz", **params):
    pairs = enumerate(zip(grades, topics, strict=True), start)
    log = inspect_log(
        [inspect_sample(at, it) | {"metadata": {"topic": of}} for at, (it, of) in pairs], task=task
    )
    log["eval"]["scorers"] = [{"name": "match", "metrics": [{"options": params}]}]
    return log


class TestFields:
    def test_slices_groups_and_weights_come_from_each_tools_fields(self, made):
        fields = [{"kind": "a", "w": 3}, {"kind": "b", "w": 1}]
        logs = [
            [line | {"doc": it} for line, it in zip(HALF, fields, strict=True)],
            inspect_log(
                [each | {"metadata": it} for each, it in zip(INSPECT["samples"], fields, strict=True)]
            ),
            [
                promptfoo_result(at, 1 - at) | {"testCase": {"vars": {"id": at}, "metadata": it}}
                for at, it in enumerate(fields)
            ],
        ]
        for log in logs:
            _, estimate = made(log, slices=["kind"], groups="kind", weights="w")
            assert (estimate(log), estimate(log, slice="kind=a")) == (0.75, 1)

    def test_a_field_that_is_not_there_is_refused_with_those_that_are(self):
        log = declaring("CI", "ab")
        assert "'topic'" in refusal(log, by=items, slice_columns=("subject",))
        assert items(log, slice_columns=("metadata.topic",)) == ["0", "1"]
        log["eval"]["dataset"]["sample_ids"].append(2)
        assert "finished run" in refusal(log, by=items, slice_columns=("topic",))

    def test_a_prompt_in_a_shared_variable_may_be_edited(self, made):
        def run(style):
            results = [
                promptfoo_result(at, 1) | {"testCase": {"vars": {"q": at, "style": style}}} for at in "ab"
            ]
            return promptfoo_log(results) | {"config": {"defaultTest": {"vars": {"style": style}}}}

        assert made(run("Answer."))[1](run("Be brief.")) == 1
        with pytest.raises(InputError, match="id=NAME"):
            made(run("Answer.")["results"]["results"])[1](run("Be brief."))

    def test_the_assumptions_say_what_a_judges_score_is(self, made):
        holdout, _ = made(inspect_log([inspect_sample(1, model_graded_qa="C")]))
        assert any("judge's score" in line for line in holdout.status().assumptions)


class TestClusters:
    LOG = declaring("CCCI", "aaab", cluster="topic")

    def test_clusters_are_the_units_and_the_score_is_the_mean_over_items(self, made):
        holdout, estimate = made(self.LOG)
        assert holdout.status().rows == 2 and estimate(self.LOG) == 0.75
        assert made(self.LOG, choose="clusters=ignore")[0].status().rows == 4

    def test_a_task_without_clusters_has_one_for_each_item(self, made):
        logs = zipped({"1.json": self.LOG, "2.json": declaring("II", "aa", task="other")})
        holdout, estimate = made(logs)
        assert holdout.status().rows == 4 and estimate(logs) == 0.5

    def test_a_holdout_of_independent_items_refuses_a_clustered_log(self):
        assert "too narrow" in refusal(self.LOG) and len(read(self.LOG, "clusters=ignore")) == 4

    def test_clusters_hold_for_every_score_however_deep_they_are_declared(self, made):
        log = declaring("CCCI", "aaab", metric={"name": "stderr", "params": {"cluster": "topic"}})
        log["samples"] = [it | {"total_time": 0.5} for it in log["samples"]]
        assert made(log)[0].status().rows == made(log, metric="seconds")[0].status().rows == 2

    def test_added_items_bring_their_clusters(self, made, save):
        holdout, estimate = made(self.LOG)
        holdout.add_rows(items=save("more.json", declaring("IIII", "bccc", 4, cluster="topic")))
        assert (
            holdout.status().rows == 3
            and estimate(declaring("CCCIIIII", "aaabbccc", cluster="topic")) == 0.375
        )


class TestWeights:
    TASKS = {"a": HALF, "b": HALF[:1]}  # noqa: RUF012
    FLAG = {"configs": {"all": {"aggregate_metric_list": [{"metric": "acc", "weight_by_size": False}]}}}  # noqa: RUF012
    BY_TOPIC = {"group_key": "topic", "all": "groups"}  # noqa: RUF012

    def stating(self, figure):
        figures = {"a": {"acc,none": 0.5}, "b": {"acc,none": 1}, "all": {"acc,none": figure}}
        return {"results": figures, "group_subtasks": {"all": ["some", "b"], "some": ["a"], "a": []}}

    def test_a_mean_over_tasks_or_categories_is_followed_or_refused(self, made):
        logs = [lm_eval_run(self.TASKS, **stated) for stated in (self.FLAG, self.stating(0.75))]
        for log in [*logs, declaring("CIC", "aab", **self.BY_TOPIC)]:
            assert made(log)[1](log) == 0.75
            assert made(log, choose="weight=items")[1](log) == made(log, weights=False)[1](log) == 0.665
            assert "weight=items" in refusal(log) and len(read(log, "weight=items")) == 3

    def test_one_keys_mean_over_categories_is_not_anothers(self, made):
        log = declaring([{"a": it, "b": it} for it in "CIC"], "aab")
        log["eval"]["scorers"][0]["metrics"] = [{"a": [{"options": self.BY_TOPIC}], "b": [{"options": {}}]}]
        assert [made(log, metric=f"match.{key}")[1](log) for key in "ab"] == [0.75, 0.665]

    def test_a_group_weighted_by_size_and_one_task_of_any_group_are_read(self):
        assert len(read(lm_eval_run(self.TASKS, **self.stating(2 / 3)))) == 3
        assert len(read(lm_eval_run({"a": HALF}, **self.FLAG))) == 2
        assert "neither" in refusal(lm_eval_run(self.TASKS, **self.stating(0.9)), by=items)

    def test_a_later_run_on_part_of_even_categories_is_read(self):
        assert len(read(lm_eval_run(self.TASKS, **self.FLAG), ids=["a/0", "a/1", "b/0", "b/1"])) == 3
        logs = table(declaring("CICC", "aabb", **self.BY_TOPIC), (), None).layout.logs
        assert len(read(declaring("CIC", "aab", **self.BY_TOPIC), logs=logs)) == 3

    def test_new_rows_must_cover_every_category(self, made, save):
        holdout, estimate = made(declaring("CIC", "aab", **self.BY_TOPIC))
        with pytest.raises(InputError, match="cover all"):
            holdout.add_rows(items=save("a.json", declaring("CCC", "aaa", 3, **self.BY_TOPIC)))
        holdout.add_rows(items=save("ab.json", declaring("CCC", "abb", 3, **self.BY_TOPIC)))
        assert estimate(declaring("CCICII", "aababb", **self.BY_TOPIC)) == 0.5


def test_epochs_give_pass_at_k(save):
    grades = {"a": "CCII", "b": "CCCC"}
    samples = [
        inspect_sample(id, it, epoch=at) for id, each in grades.items() for at, it in enumerate(each, 1)
    ]
    log = save("log.json", inspect_log(samples, epochs=4))
    holdout = Holdout.create(None, items=log, step=0.001)
    assert holdout.status().rows == 2
    for name, score in [(None, 0.75), ("pass@2", 11 / 12), ("pass^2", 7 / 12)]:
        assert scores_exactly(holdout, log, score, metric=name)
