"""Each tool's log, with its traps."""

import json
import math

import pytest

from peekless._errors import PeeklessWarning
from peekless._tables.layout import ItemScore
from tests.tables.logs.log_samples import (
    LM_EVAL_NAME,
    SECRET,
    WORST,
    as_text,
    harbor_files,
    inspect_log,
    inspect_members,
    inspect_sample,
    items,
    lm_eval_line,
    promptfoo_log,
    promptfoo_result,
    read,
    refusal,
    repeats,
    swebench_report,
    terminal_bench_results,
    zipfile,
    zipped,
)


@pytest.mark.parametrize(
    ("pattern", "count", "total"),
    [
        ("samples_math_*.jsonl", 10, 0),
        ("inspect_arc_qwen.json", 3, 1),
        ("inspect_popularity.eval", 10, 8),
        ("swebench_run_report.json", 100, 73),
    ],
)
def test_real_logs_give_their_known_results(shared, pattern, count, total):
    [path] = (shared / "formats").glob(pattern)
    scores = read(path)
    assert (len(scores), sum(scores.values())) == (count, total)


@pytest.mark.parametrize(
    "text",
    [
        "id,score\n1,1\n",
        '{"doc_id": 1, "score": 1}\n',
        '{"a": 1, "results": 0}',
        "[1, 0]",
        '{"doc_id": 1, "doc_hash": "f0", "score": 1}',
        '{"doc_id": 1, "metrics": 1}',
        '{"eval": {"a": 1}, "version": 1}',
        '{"results": {"results": [{"id": 1, "success": true}]}}',
        '{"testIdx": 1, "score": 1}',
    ],
)
def test_a_table_is_not_taken_for_a_log(text):
    assert read(text) is None
    assert read(zipped({"a.csv": text.encode(), "b.csv": b""})) is None


class TestLmEval:
    def test_an_item_is_the_task_and_the_doc_id(self):
        log = read([lm_eval_line(10, acc=1.0), lm_eval_line(2, acc=0.0)], name=f"out/{LM_EVAL_NAME}")
        assert log == {"arc_easy/10": 1, "arc_easy/2": 0}

    def test_filters_and_metrics_are_asked_for_at_once_and_never_averaged(self):
        lines = [lm_eval_line(0, "strict", acc=0, acc_norm=0), lm_eval_line(0, "loose", acc=1, acc_norm=0)]
        message = refusal(lines)
        assert "filters: 'loose', 'strict'" in message and "metrics: 'acc', 'acc_norm'" in message
        assert read(lines, "filter=loose", "metric=acc") == {"0": 1}
        assert read(lines, "filter=strict", "metric=acc") == {"0": 0}
        assert "no metric 'ac'" in refusal(lines, "metric=ac", by=items)

    def test_pairs_and_log_likelihoods_are_not_scores(self):
        lines = [lm_eval_line(0, acc=1, f1=[0, 1], word_perplexity=[-9.5, 4], perplexity=0.0)]
        assert read(lines) == {"0": 1}
        for metric in ("f1", "word_perplexity", "perplexity"):
            assert "Choose from 'acc'" in refusal(lines, f"metric={metric}")
        assert "pairs" in refusal([lm_eval_line(0, f1=[1, 1])])

    def test_rounding_does_not_put_a_score_out_of_range(self):
        assert read([lm_eval_line(0, f1=1.0000001), lm_eval_line(1, f1=-1e-17)]) == {"0": 1, "1": 0}
        assert "0 to 1" in refusal([lm_eval_line(0, f1=1.001)])

    def test_an_f1_for_each_item_is_a_score(self):
        assert read([lm_eval_line(0, f1=0.4)]) == {"0": 0.4}

    def test_numpy_values_that_were_logged_as_text_are_read(self):
        lines = [lm_eval_line(0, acc="True"), lm_eval_line(1, acc="0.5"), lm_eval_line(2, acc=None)]
        assert read(lines, WORST) == {"0": 1, "1": 0.5, "2": 0}

    def test_a_line_separator_inside_a_document_does_not_end_the_line(self):
        line = json.dumps({**lm_eval_line(0, acc=1), "doc": "a\u2028b\x85c"}, ensure_ascii=False)
        assert read(line) == {"0": 1}

    def test_two_tasks_in_one_file_are_not_taken_for_repeats(self):
        assert "mixes tasks" in refusal([lm_eval_line(0, acc=1), lm_eval_line(0, doc_hash="other", acc=0)])

    def test_a_folder_or_a_zip_of_tasks_is_one_log_but_two_runs_are_not(self, tmp_path):
        files = {
            LM_EVAL_NAME: [lm_eval_line(0, acc=1)],
            LM_EVAL_NAME.replace("easy", "hard"): [lm_eval_line(0, acc=0)],
            "results_2026-01-21T03-44-18.json": {"results": {}, "configs": {}, "versions": {}},
        }
        files = {f"model/{name}": as_text(content).encode() for name, content in files.items()}
        (tmp_path / "model").mkdir()
        for name, data in files.items():
            (tmp_path / name).write_bytes(data)
        assert read(tmp_path) == read(zipped(files)) == {"arc_easy/0": 1, "arc_hard/0": 0}
        (tmp_path / LM_EVAL_NAME).write_text(as_text([lm_eval_line(0, acc=0)]))
        assert "ids in common" in refusal(tmp_path, "model=mixed") and "ids in common" in refusal(tmp_path)

    @pytest.mark.parametrize(
        ("name", "ids", "expected"),
        [
            ("log", ["arc_easy/0"], "arc_easy/0"),
            (LM_EVAL_NAME, ["0"], "0"),
            (LM_EVAL_NAME, ["gsm8k/0"], "arc_easy/0"),
            ("log", ["a/0", "b/0"], "0"),
        ],
    )
    def test_the_task_may_be_named_on_one_side_only(self, name, ids, expected):
        assert read([lm_eval_line(0, acc=1)], name=name, ids=ids) == {expected: 1}

    def test_each_of_rulers_documents_has_the_score_of_its_own_length(self):
        lines = [
            lm_eval_line(at, **{"4096": -1.0, str(length): score}) | {"doc": {"max_length": length}}
            for at, (length, score) in enumerate([(4096, 1), (8192, 1), (8192, 0)])
        ]
        assert read(lines) == {"0": 1, "1": 1, "2": 0}
        assert read(lines, "metric=8192") == {"1": 1, "2": 0} and items(lines, "metric=4096") == ["0"]

    def test_a_log_from_before_filters_and_metrics_were_listed(self):
        line = {"doc_id": 0, "doc": {}, "target": SECRET, "filtered_resps": [], "exact_match": 1.0}
        assert read([line]) == {"0": 1}
        assert "name no filter" in refusal([line, line])

    def test_lines_in_one_array_are_a_log_and_not_a_table_of_targets(self):
        lines = [lm_eval_line(0, acc=1) | {"target": 0}, lm_eval_line(1, acc=0) | {"target": 1}]
        assert read(json.dumps(lines, indent=2)) == {"0": 1, "1": 0}

    def test_a_listed_metric_must_be_there(self):
        assert "no value for" in refusal([lm_eval_line(0, acc=1), lm_eval_line(1) | {"metrics": ["acc"]}])

    def test_the_summary_file_is_told_from_the_samples(self):
        assert "--log_samples" in refusal({"results": {"arc": {}}, "configs": {}, "versions": {}})


class TestInspect:
    def test_letters_words_and_numbers(self):
        values = ["C", "P", "I", "N", 0.25, True, "Yes", "false", "0.75", math.nan]
        log = inspect_log([inspect_sample(number, value) for number, value in enumerate(values)])
        assert list(read(log, WORST).values()) == [1, 0.5, 0, 0, 0.25, 1, 1, 0, 0.75, 0]

    @pytest.mark.parametrize("values", [(SECRET, math.inf, 10**400, ["C"]), (7, -0.1, 2)])
    def test_what_is_not_a_score_is_refused_in_words_that_do_not_tell_it(self, values):
        logs = [inspect_log([inspect_sample("a", "C"), inspect_sample("b", value)]) for value in values]
        assert len(set(map(refusal, logs))) == 1

    def test_an_error_has_no_grade_and_an_item_that_never_ran_is_absent(self):
        samples = [inspect_sample(1, "C"), inspect_sample(2, error="x"), inspect_sample(3, "C", error="x")]
        log = inspect_log(samples, ids=[1, 2, 3, 4])
        assert read(log, WORST) == {"1": 1, "2": 0, "3": 0}
        assert items(log) == ["1", "2", "3", "4"]

    def test_a_sample_that_was_scored_despite_its_error_keeps_its_grade(self):
        assert read(inspect_log([inspect_sample(1, "C", error="x")], score_on_error=True)) == {"1": 1}

    @pytest.mark.parametrize(
        ("reducer", "expected"),
        [
            *[("mean", 0.5), ("max", 1), ("min", 0), ("median", 0.5), ("mode", 1), ("majority", 0)],
            *[("at_least_2", 1), ("at_least_3", 0), ("pass_at_2", 5 / 6), ("pass_k_2", 1 / 6)],
        ],
    )
    def test_an_errored_epoch_counts_as_wrong_under_every_reducer(self, reducer, expected):
        samples = [inspect_sample("a", value, epoch=epoch) for epoch, value in enumerate("CIC", 1)]
        log = inspect_log([*samples, inspect_sample("a", epoch=4, error="x")], epochs_reducer=[reducer])
        reduced = [{"sample_id": "a", "value": 0.9}]
        log["reductions"] = [{"scorer": "match", "reducer": reducer, "samples": reduced}]
        assert read(log, WORST) == {"a": pytest.approx(expected)}

    @pytest.mark.parametrize("reducer", ["at_least_2", "pass_at_2", "pass_k_2", "own"])
    def test_a_reducers_unlogged_settings_are_never_guessed(self, reducer):
        samples = [inspect_sample("a", value, epoch=epoch) for epoch, value in enumerate("PIP", 1)]
        log = inspect_log(samples, epochs_reducer=[reducer])
        log["reductions"] = [
            {"scorer": "match", "reducer": reducer, "samples": [{"sample_id": "a", "value": 1}]}
        ]
        assert read(log) == {"a": 1}
        log["samples"].append(inspect_sample("a", epoch=4, error="x"))
        assert "the settings to work it out" in refusal(log, WORST)

    def test_a_tasks_own_reducer_needs_its_logged_results(self):
        assert "lacks an item's result" in refusal(
            inspect_log([inspect_sample(1, "C")], epochs_reducer=["own"])
        )

    def test_several_scorers_keys_and_reducers_are_listed(self):
        samples = [
            inspect_sample(1, "C", judge={"tone": 0.5, "facts": "I"}),
            inspect_sample(2, judge=math.nan),
        ]
        log = inspect_log(samples, epochs_reducer=["mean", "max"])
        assert "'judge.facts', 'judge.tone', 'match'." in refusal(log) and "'max', 'mean'" in refusal(log)
        assert read(log, "scorer=judge.tone", "reducer=max", WORST) == {"1": 0.5, "2": 0}

    def test_an_interrupted_run_leaves_unfinished_items_absent(self):
        samples = [inspect_sample(1, "C"), inspect_sample(1, "I", epoch=2), inspect_sample(2, "C")]
        samples += [inspect_sample(3, "C"), inspect_sample(3, epoch=2, error="CancelledError('stop')")]
        log = inspect_log(samples, status="cancelled", epochs=2)
        for form in (log, zipped(inspect_members(log, finished=False))):
            assert read(form) == {"1": 0.5}

    def test_an_epoch_may_be_saved_with_a_point_or_as_text(self):
        samples = [inspect_sample(1, "C", epoch=1.0), inspect_sample(1, "I", epoch="2")]
        assert read(inspect_log(samples)) == {"1": 0.5}

    def test_a_sample_that_ran_again_counts_once(self):
        assert read(inspect_log([inspect_sample(1, error="x"), inspect_sample(1, "C")])) == {"1": 1}

    @pytest.mark.parametrize("method", [zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED, zipfile.ZIP_ZSTANDARD])
    def test_an_archive_reads_as_its_json(self, method):
        log = inspect_log([inspect_sample("007", "C"), inspect_sample("a/b", "P")])
        assert read(zipped(inspect_members(log), method)) == {"007": 1, "a/b": 0.5}

    def test_a_log_without_samples_names_the_flag(self):
        assert "--no-log-samples" in refusal(inspect_log([], ids=[1], log_samples=False))


class TestPromptfoo:
    def test_repeats_are_averaged_though_each_has_its_own_index(self):
        results = [promptfoo_result("a", 1), promptfoo_result("a", 0), promptfoo_result("b", 1)]
        assert read(promptfoo_log(results), "id=id") == {"a": 0.5, "b": 1}
        assert read(results, "id=id") == {"a": 0.5, "b": 1}

    def test_ids_from_all_variables_are_stable_and_quote_none(self):
        first, again = promptfoo_result("a", 1), promptfoo_result("a", 0)
        again["testCase"] = {"vars": {"expected": SECRET, "id": "a", "sessionId": "4f2"}}
        # Holdouts store these ids, so the digest must never change.
        assert read(promptfoo_log([first, again])) == {"vars-95c46014a8b41318": 0.5}

    def test_a_failed_assertion_keeps_its_score_and_an_error_does_not(self):
        log = promptfoo_log([promptfoo_result("a", 0.5, reason=1), promptfoo_result("b", 0.5, reason=2)])
        assert read(log, "id=id", WORST) == {"a": 0.5, "b": 0}
        assert read(log, "id=id", "metric=success", WORST) == {"a": 0, "b": 0}

    def test_a_failed_grader_spoils_only_the_scores_that_rest_on_it(self):
        failed = {"assertion": {"metric": "tone"}, "metadata": {"graderError": True}}
        result = promptfoo_result("a", 0.5, tone=0, facts=1) | {
            "gradingResult": {"componentResults": [failed]}
        }
        assert read([result], "id=id", "metric=facts") == {"a": 1}
        assert "outage" in refusal([result], "metric=tone") and "outage" in refusal([result], "metric=score")
        assert read([result, promptfoo_result("b", 1)], "id=id", "metric=score", WORST) == {"a": 0, "b": 1}

    def test_a_named_score_is_the_mean_of_its_assertions_whether_or_not_the_log_sums_them(self):
        def part(score, metric="acc", **more):
            return {"score": score, "assertion": {"metric": metric}, **more}

        def acc(logged, *parts, sets=(), **more):
            flat = [each for one in parts for each in (one, *one.get("componentResults", ()))]
            result = promptfoo_result("a", 0.5, acc=logged)
            result["gradingResult"] = {"componentResults": flat, **more}
            result["testCase"]["assert"] = [{"type": "assert-set", "metric": name} for name in sets]
            return read([result], "id=id", "metric=acc")["a"]

        assert acc(1, part(1), part(0), part(1, "tone")) == acc(0.5, part(1), part(0)) == 0.5
        assert acc(2, part(1), part(1)) == 1
        assert acc(0.75, part(1), part(0), namedScoreWeights={"acc": 4}) == 0.75
        assert acc(1, part(1), part(0), namedScoreWeights={"acc": 1}) == 1
        assert acc(1, part(1, componentResults=[part(0), part(0)])) == 1
        assert acc(1, part(0), part(0, None, namedScores={"acc": 1})) == 0.5
        group = {"score": 0.5, "componentResults": [part(1), part(0)]}
        assert acc(1, group, sets=[None]) == acc(0.5, group, sets=["acc"]) == 0.5
        assert acc(1, group, group, sets=["acc", "acc"]) == 0.5

    def test_named_scores_are_listed(self):
        log = promptfoo_log([promptfoo_result("a", 1, tone=0.25), promptfoo_result("b", 1)])
        assert "'score', 'success', 'tone'" in refusal(log)
        assert read(log, "id=id", "metric=tone", WORST) == {"a": 0.25, "b": 0}

    def test_providers_and_prompts_are_listed_and_never_averaged(self):
        results = [promptfoo_result("a", n / 4, column=n, provider="xy"[n // 2]) for n in range(4)]
        assert "'3' ('Template 3' on 'y')" in refusal(promptfoo_log(results))
        assert "prompts: '2'" in refusal(promptfoo_log(results), "provider=y")
        assert read(promptfoo_log(results), "id=id", "prompt=3") == {"a": 0.75}
        assert "providers: 'x', 'y'" in refusal(promptfoo_log(results[::2]))
        assert read(promptfoo_log(results[::2]), "id=id", "provider=y") == {"a": 0.5}
        assert "no provider 'z'" in refusal(promptfoo_log(results[:1]), "provider=z")

    def test_a_test_with_no_assertions_is_no_pass(self):
        unchecked = promptfoo_result("b", 1) | {"gradingResult": {"reason": "No assertions"}}
        assert "no assertions" in refusal([promptfoo_result("a", 1), unchecked], WORST)

    def test_tests_that_cannot_be_told_apart_are_refused(self):
        assert "no vars" in refusal(promptfoo_log([{**promptfoo_result("a", 1), "vars": {}, "testCase": {}}]))
        assert "variable 'key'" in refusal(promptfoo_log([promptfoo_result("a", 1)]), "id=key")


class TestSweBench:
    def test_overlapping_lists_count_each_instance_once(self):
        lists = {"completed": "abc", "resolved": "a", "unresolved": "b", "error": "cd", "empty_patch": "e"}
        log = swebench_report(**lists, submitted="abcdef", incomplete="g")
        assert read(log, WORST) == {"a": 1, "b": 0, "c": 0, "d": 0, "e": 0}
        assert items(log) == list("abcdeg")

    def test_a_report_that_names_only_some_instances_warns_when_it_gives_the_items(self):
        with pytest.warns(PeeklessWarning, match="names 1 of its 500"):
            items({**swebench_report(resolved="a"), "total_instances": 500})

    def test_an_instance_with_both_results_is_refused(self):
        assert "both resolved and unresolved" in refusal(swebench_report(resolved="a", unresolved="a"))


class TestTerminalBench:
    def test_a_task_scores_the_share_of_its_attempts(self):
        results = terminal_bench_results(a=[True, False, False, None, False], b=[False] * 4 + [True])
        assert read(results, WORST) == read({**results, "results": []}) == {"a": 0.2, "b": 0.2}

    def test_lists_from_an_unknown_tool_are_refused(self):
        assert "table of ids and scores" in refusal({"resolved_ids": ["a"], "unresolved_ids": ["b"]})


class TestHarbor:
    LONG = "a-task-with-a-name-of-great-length"

    def test_attempts_are_repeats_from_the_job_alone_its_folder_or_a_zip(self, folder):
        files = harbor_files({"sort__files": [1.0, 0.0], "fix": [0.5, 0.5]})
        noise = {f"{min(files)[:-12]}/agent/report.json": swebench_report(resolved="z")}
        job = folder("jobs/today", files | noise)
        for form in (files["result.json"], job, job.parent, job / "result.json", zipped(files | noise)):
            assert repeats(form) == {"sort__files": [1, 0], "fix": [0.5, 0.5]}

    def test_a_reward_that_harbor_voided_is_no_grade(self):
        files = harbor_files({"a": [1.0, None, None, 1.0]})
        for form in (files["result.json"], zipped(files)):
            assert "2 runs of 4 errored" in refusal(form) and read(form, WORST) == {"a": 0.5}

    def test_tasks_whose_names_start_alike_are_never_merged(self):
        files = harbor_files({f"{self.LONG}-1": [1.0], f"{self.LONG}-2": [0.0], "short": [1.0]})
        assert read(zipped(files)) == {f"{self.LONG}-1": 1, f"{self.LONG}-2": 0, "short": 1}
        assert "job's folder" in refusal(files["result.json"], by=items)

    def test_two_owners_tasks_of_one_name_are_not_taken_for_attempts(self):
        files = harbor_files({"a": [1.0, 0.0]})
        files["a__0000001/result.json"]["task_name"] = "other/a"
        assert "go by 'a'" in refusal(zipped(files))

    def test_a_cut_name_and_the_full_one_are_one_task(self):
        files = harbor_files({self.LONG: [1.0], "b": [0.0]})
        [cut] = set(items(files["result.json"])) - {"b"}
        assert read(zipped(files), ids=[cut, "b"]) == {cut: 1, "b": 0}
        assert read(files["result.json"], ids=[self.LONG, "b"]) == {self.LONG: 1, "b": 0}

    def test_a_job_that_is_unfinished_or_a_lone_trial_is_refused(self):
        job, trial = harbor_files({"a": [1.0]}, n_total_trials=2).values()
        assert "resume" in refusal(job, by=items) and "folder of its job" in refusal(trial, by=items)

    def test_a_trial_gives_its_cost(self):
        cost = ItemScore("cost", higher_is_better=False)
        files = harbor_files({"a": [1.0]})
        assert read(zipped(files), scores=[cost]) == {"a": 0.25}
        steps = [{"agent_result": {"cost_usd": 0.25}}] * 2 + [{"agent_result": None}]
        files["a__0000000/result.json"] |= {"agent_result": None, "step_results": steps}
        assert read(zipped(files), scores=[cost]) == {"a": 0.5}


@pytest.mark.parametrize(
    "outage",
    [
        terminal_bench_results(a=[None, None]),
        harbor_files({"a": [None]})["result.json"],
        promptfoo_log([promptfoo_result("a", 0) | {"metadata": {"graderError": True}}]),
        promptfoo_log([promptfoo_result("a", 0) | {"gradingResult": {"metadata": {"graderError": True}}}]),
        [lm_eval_line(0, bypass=999)],
        [lm_eval_line(0, acc=None)],
        inspect_log([inspect_sample(1, error=SECRET), inspect_sample(2, math.nan)]),
        inspect_log([], ids=[1], status="error"),
        promptfoo_log([promptfoo_result("a", 0, reason=2)]),
        promptfoo_log([{**promptfoo_result("a", 0), "failureReason": None, "error": SECRET}]),
        swebench_report(error="ab", completed="a", empty_patch="c", submitted="abc"),
        swebench_report(unresolved="a", infra_failure="a"),
    ],
)
def test_a_log_with_nothing_graded_is_an_outage_that_can_still_give_items(outage):
    assert "outage" in refusal(outage, WORST)
    assert items(outage)


def test_an_outage_is_judged_over_all_the_files_of_a_log():
    good, down = swebench_report(resolved="ab"), swebench_report(error="cd")
    assert "2.json" in refusal(zipped({"1.json": good, "2.json": down}))
    assert read(zipped({"1.json": good, "2.json": down}), WORST) == {"a": 1, "b": 1, "c": 0, "d": 0}
    assert "outage" in refusal(zipped({"1.json": swebench_report(error="ab"), "2.json": down}), WORST)


@pytest.mark.parametrize(
    ("good", "down", "choose"),
    [
        (
            inspect_log([inspect_sample("a", 1)]),
            inspect_log([inspect_sample("b", error="down")]),
            ["scorer=match"],
        ),
        (
            promptfoo_log([promptfoo_result("a", 1, acc=1)]),
            promptfoo_log([promptfoo_result("b", 0, reason=2)]),
            ["id=id", "metric=acc"],
        ),
    ],
)
def test_a_file_of_errors_need_not_name_the_chosen_score(good, down, choose):
    assert "2.json" in refusal(zipped({"1.json": good, "2.json": down}), *choose)
    assert read(zipped({"1.json": good, "2.json": down}), *choose, WORST) == {"a": 1, "b": 0}
    assert "outage" in refusal(down, *choose, WORST)


def with_errors(tool, errors):
    grades = [None] * errors + [1.0] * (20 - errors)
    names = [f"i{at}" for at in range(20)]
    return {
        "inspect": inspect_log(
            [inspect_sample(at, it, error=not it and "x") for at, it in enumerate(grades)]
        ),
        "lm-eval": [lm_eval_line(at, acc=it) for at, it in enumerate(grades)],
        "promptfoo": [promptfoo_result(at, it or 0, reason=0 if it else 2) for at, it in enumerate(grades)],
        "swebench": swebench_report(error=names[:errors], resolved=names[errors:]),
        "terminal-bench": terminal_bench_results(
            **{name: [it] for name, it in zip(names, grades, strict=True)}
        ),
        "harbor": harbor_files({name: [it] for name, it in zip(names, grades, strict=True)})["result.json"],
    }[tool]


@pytest.mark.parametrize(
    ("tool", "tolerated"),
    [("inspect", 0), ("lm-eval", 0), ("promptfoo", 0), ("swebench", 2), ("terminal-bench", 2), ("harbor", 0)],
)
def test_errors_are_failures_only_on_request_or_where_the_benchmark_counts_a_few_so(tool, tolerated):
    assert sum(read(with_errors(tool, tolerated)).values()) == 20 - tolerated
    for errors in (tolerated + 1, 8):
        log = with_errors(tool, errors)
        assert WORST in refusal(log)
        assert sum(read(log, WORST).values()) == sum(read(log, absent_is_worst=True).values()) == 20 - errors


def test_the_worst_of_a_score_that_should_fall_is_its_highest():
    cost = ItemScore("match", score_range=(0, 5), higher_is_better=False)
    log = inspect_log([inspect_sample(1, 2), inspect_sample(2, error="x")])
    assert read(log, WORST, scores=[cost]) == {"1": 2, "2": 5}
