"""Logs on their way through `init`, `submit`, `baseline` and `gate`."""

import pytest

from tests.tables.logs.log_samples import (
    LM_EVAL_NAME,
    SECRET,
    inspect_log,
    inspect_sample,
    lm_eval_line,
    swebench_report,
)


@pytest.mark.parametrize(
    ("pattern", "rows", "score"),
    [
        ("samples_math_*.jsonl", 10, 0),
        ("inspect_arc_qwen.json", 3, 0.33),
        ("inspect_popularity.eval", 10, 0.8),
        ("swebench_run_report.json", 100, 0.73),
    ],
)
def test_a_real_log_makes_a_holdout_and_is_scored_and_gated(cli, shared, tmp_path, pattern, rows, score):
    [log], vault = (shared / "formats").glob(pattern), tmp_path / "vault"
    assert cli("init", vault, "--items", log, "--binary", "--step", 0.01, "--json").json["rows"] == rows
    assert cli("submit", vault, log, "--json").json["best_score"] == score
    assert [cli("gate", vault, log, "--at-least", bar).status for bar in (score, score + 0.01)] == [0, 1]


def test_the_holdouts_items_are_the_denominator(cli, save, tmp_path):
    ids = save("ids.txt", "a\nb\nc\nd\n")
    report = save("report.json", swebench_report(resolved="a", error="b", submitted="abc"))
    cli("init", tmp_path / "strict", "--items", ids)
    refused = cli("submit", tmp_path / "strict", report)
    assert refused.status == 2 and "'c', 'd'" in refused.err
    cli("init", tmp_path / "lenient", "--items", ids, "--absent-is-worst", "--step", 0.05)
    assert cli("submit", tmp_path / "lenient", report, "--json").json["best_score"] == 0.25


def test_the_hosts_choice_binds_every_later_call(cli, save, tmp_path):
    log = save("log.json", inspect_log([inspect_sample(item, "C", judge="I") for item in range(4)]))
    refused = cli("init", tmp_path / "open", "--items", log)
    assert refused.status == 2 and "'judge', 'match'" in refused.err and "--choose scorer=ONE" in refused.err
    cli("init", tmp_path / "open", "--items", save("ids.txt", "0\n1\n2\n3\n"))
    assert "'judge', 'match'" in cli("submit", tmp_path / "open", log).err
    assert cli("submit", tmp_path / "open", log, "--choose", "scorer=match", "--json").json["best_score"] == 1
    assert "'judge'" in cli("init", tmp_path / "bound", "--items", log, "--choose", "scorer=judge").out
    assert cli("baseline", tmp_path / "bound", "prod", log).status == 0
    assert cli("submit", tmp_path / "bound", log, "--choose", "scorer=match").status == 2
    assert cli("submit", tmp_path / "bound", log, "--json").json["best_score"] == 0


def test_a_renamed_log_matches_and_a_changed_data_set_does_not(cli, save, tmp_path):
    lines, vault = [lm_eval_line(item, acc=item % 2) for item in range(4)], tmp_path / "vault"
    cli("init", vault, "--items", save(LM_EVAL_NAME, lines), "--step", 0.05)
    changed = cli(
        "submit", vault, save("changed.jsonl", [*lines[:3], lm_eval_line(3, doc_hash="new", acc=1)])
    )
    assert changed.status == 2 and "data set has changed" in changed.err
    assert cli("submit", vault, save("renamed.jsonl", lines), "--json").json["best_score"] == 0.5
    public = cli("status", vault, "--json").out + cli("history", vault, "--json").out
    assert "renamed" in public and "hash-" not in public and SECRET not in public
