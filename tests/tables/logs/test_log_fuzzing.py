"""Whatever is done to a log, reading it ends in valid scores or in a message that quotes no target."""

import copy
import gzip
import math
import os
import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from peekless._errors import InputError
from peekless._tables.formats.files import Upload, open_file
from peekless._tables.layout import ItemScore, Layout
from peekless._tables.logs.evaluations import table_of_logs
from tests.tables.logs.log_samples import (
    SECRET,
    WORST,
    as_text,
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
    repeats,
    swebench_report,
    terminal_bench_results,
    zipped,
)

ROUNDS = int(os.environ.get("PEEKLESS_FUZZ_ROUNDS", 400))
INSPECT = inspect_log(
    [inspect_sample(1, "C"), inspect_sample(1, "P", epoch=2), inspect_sample("b", error=SECRET)],
    epochs=2,
    epochs_reducer=["pass_at_2"],
) | {"reductions": [{"scorer": "match", "reducer": "pass_at_2", "samples": [{"sample_id": 1, "value": 1}]}]}
INSPECT["samples"][0] |= {"input": [{"role": "user", "content": [{"text": "Why?"}]}], "choices": ["a"]}
CLUSTERED = {"name": "match", "metrics": [{"options": {"cluster": "p", "all": "groups", "group_key": "p"}}]}
INSPECT["eval"]["scorers"] = [CLUSTERED]
for sample in INSPECT["samples"]:
    sample["metadata"] = {"p": 1}
INSPECT["results"] = {
    "completed_samples": 2,
    "scores": [{"name": "match", "metrics": {"mean": {"value": 0.5}}}],
}
ASKED = {"doc": {"id": 4, "question": "Why?"}, "arguments": {"gen_args_0": {"arg_0": "Why?", "arg_1": "a"}}}
LOGS = {
    "lm-eval": [lm_eval_line(0, acc=1, f1=[0, 1]) | ASKED, lm_eval_line(1, acc=0, f1=[1, 1])],
    "inspect": INSPECT,
    "promptfoo": promptfoo_log([promptfoo_result("a", 1), promptfoo_result("b", 0, reason=2)]),
    "swebench": swebench_report(resolved="a", unresolved="b", error="c") | {"total_instances": 3},
    "terminal-bench": terminal_bench_results(a=[True, False], b=[None, True]),
    "harbor": harbor_files({"a": [1.0, None], "b": [0.0, 1.0]})["result.json"],
}
ODD = [None, True, -1, 0, 2, 0.5, 1e308, 10**400, math.nan, math.inf, "", "\ud800", "\x1b[2J", "x" * 2000]
ODD += [[], {}, [[]], [None], [{}], {"value": []}, {"a": {"b": None}}, [[SECRET]], {"a": SECRET}]


def lenient(content):
    return read(content, WORST, "clusters=ignore")


def ends_well(content):
    for reading in (lenient, items):
        try:
            found = reading(content) or {}
        except InputError as error:
            assert SECRET not in str(error) and "\x1b" not in str(error) and len(str(error)) < 1000
        else:
            assert all(item.encode() for item in found)
            assert reading is items or all(0 <= score <= 1 for score in found.values())


def places(node):
    for key in node if isinstance(node, dict) else range(len(node)) if isinstance(node, list) else ():
        yield node, key
        yield from places(node[key])


def mutated(content, chance):
    content = copy.deepcopy(content)
    for _ in range(chance.randint(1, 3)):
        if found := list(places(content)):
            node, key = chance.choice(found)
            if chance.random() < 0.2:
                del node[key]
            else:
                node[key] = copy.deepcopy(chance.choice(ODD))
    return content


@pytest.mark.filterwarnings("ignore::peekless._errors.PeeklessWarning")
@pytest.mark.parametrize("tool", LOGS)
def test_any_field_may_be_missing_or_of_any_kind(tool):
    chance = random.Random(1)
    for _ in range(ROUNDS):
        ends_well(mutated(LOGS[tool], chance))


@pytest.mark.filterwarnings("ignore::peekless._errors.PeeklessWarning")
def test_any_field_of_a_results_file_may_be_missing_or_of_any_kind():
    tasks = {"a": [lm_eval_line(0, acc=1)], "b": [lm_eval_line(0, acc=0), lm_eval_line(1, acc=0)]}
    results = {
        "results": {"a": {"acc,none": 1}, "b": {"acc,none": 0}, "all": {"acc,none": 1 / 3}},
        "group_subtasks": {"all": ["a", "b", "all"]},
        "configs": {"a": {"metric_list": [{"metric": "acc", "higher_is_better": True}]}},
        "n-samples": {"a": {"effective": 1}},
    }
    chance = random.Random(5)
    for _ in range(ROUNDS // 2):
        ends_well(lm_eval_run(tasks, **mutated(results, chance)))


def test_any_field_of_a_trial_may_be_missing_or_of_any_kind():
    chance = random.Random(6)
    for _ in range(ROUNDS // 2):
        ends_well(zipped(mutated(harbor_files({"a": [1.0], "b": [None]}), chance)))


@pytest.mark.filterwarnings("ignore::peekless._errors.PeeklessWarning")
@pytest.mark.parametrize("finished", [True, False])
def test_any_member_of_an_archive_may_be_missing_or_of_any_kind(finished):
    chance = random.Random(2)
    for _ in range(ROUNDS // 2):
        ends_well(zipped(mutated(inspect_members(INSPECT, finished=finished), chance)))


@pytest.mark.filterwarnings("ignore::peekless._errors.PeeklessWarning")
@pytest.mark.parametrize("tool", [*LOGS, "archive"])
def test_any_bytes_may_be_changed_or_cut_off(tool):
    clean = as_text(LOGS[tool]).encode() if tool in LOGS else zipped(inspect_members(INSPECT))
    chance = random.Random(3)
    for _ in range(ROUNDS // 2):
        start = chance.randrange(len(clean))
        end = start + chance.choice([0, 1, 4, len(clean)])
        ends_well(clean[:start] + chance.randbytes(chance.randrange(3)) + clean[end:])


@given(st.dictionaries(st.integers(0, 99), st.lists(st.floats(0, 1), min_size=1, max_size=3), min_size=1))
def test_three_tools_give_each_item_its_repeats(grades):
    runs = [(item, turn, score) for item, scores in grades.items() for turn, score in enumerate(scores, 1)]
    random.Random(4).shuffle(runs)
    expected = {str(item): sorted(scores) for item, scores in grades.items()}

    def read(*arguments):
        return {item: sorted(scores) for item, scores in repeats(*arguments).items()}

    samples = [inspect_sample(item, score, epoch=turn) for item, turn, score in runs]
    results = [promptfoo_result(item, score) for item, _, score in runs]
    assert read([lm_eval_line(item, acc=score) for item, _, score in runs]) == expected
    assert read(inspect_log(samples)) == expected
    assert read(promptfoo_log(results), "id=id") == expected


@pytest.mark.parametrize("tool", LOGS)
def test_a_log_saved_another_way_reads_the_same(tool):
    text = as_text(LOGS[tool])
    windows = ("\n" + text + "\n\n").replace("\n", "\r\n")
    forms = [windows.encode("utf-8-sig"), windows.encode("utf-16"), gzip.compress(text.encode())]
    for data in [*forms, zipped({"logs/a.json": text.encode()})]:
        assert lenient(data) == lenient(text)


def test_a_log_that_was_cut_short_or_doubled_is_not_read_in_part():
    with pytest.raises(InputError, match="not valid JSON at line 2"):
        read(as_text(LOGS["lm-eval"])[:-9])
    with pytest.raises(InputError, match="goes on after"):
        read(as_text(INSPECT) * 2)


def test_nesting_is_read_and_endless_nesting_is_refused():
    def nested(levels):
        return '{"resolved_ids": ["a"], "error_ids": [], "x": ' + "[" * levels + "]" * levels + "}"

    assert read(nested(100)) == {"a": 1}
    with pytest.raises(InputError, match="levels of nesting"):
        read(nested(100_000))


@pytest.mark.parametrize(
    "members",
    [
        {"summaries.json": b" " * 2_000_000},
        {"summaries.json": b"[" + b"[]," * 200_000 + b"[]]"},
        {"summaries.json": b"[" * 90_000},
        {f"samples/{item}_epoch_1.json": {"id": item, "output": " " * 100_000} for item in range(20)},
    ],
    ids=["bytes", "values", "nesting", "bytes in all"],
)
def test_an_archive_that_unpacks_past_a_limit_is_refused(members):
    upload = Upload("a.eval", zipped({"header.json": {"eval": {}}, **members}), max_bytes=1_000_000)
    with pytest.raises(InputError, match="past the limit"):
        table_of_logs(open_file(upload), Layout("score", scores=(ItemScore("a"),)), None, is_upload=True)
