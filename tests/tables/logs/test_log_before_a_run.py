"""With no dev rows, a choice that would fail is found before the harness starts."""

import pytest

from peekless import Holdout
from tests.tables.logs.log_samples import LM_EVAL_NAME, lm_eval_line, promptfoo_log, promptfoo_result

pytestmark = pytest.mark.filterwarnings("ignore::peekless.PeeklessWarning")


@pytest.fixture
def log(save):
    return save(LM_EVAL_NAME, [lm_eval_line(number, acc=1, acc_norm=0) for number in range(20)])


def estimate(cli, vault, log, *choose):
    flags = [word for text in choose for word in ("--choose", text)]
    return cli("estimate", vault, *flags, "--json", "--", "cp", log, "{log}")


@pytest.mark.parametrize(
    ("choice", "words"),
    [
        ("metric=accnorm", "by the metric 'acc', 'acc_norm'"),
        ("arc_easy/filter=None", "by the filter 'none'"),
        ("scorer=acc", "no scorer to choose"),
        ("weight=tasks", "weight=items"),
    ],
)
def test_a_choice_that_would_fail_is_refused_for_free(cli, log, tmp_path, choice, words):
    vault = tmp_path / "v"
    Holdout.create(vault, items=log, metric="acc", other_metrics=["acc_norm"])
    ran = estimate(cli, vault, log, choice)
    assert ran.status == 2 and words in ran.err
    assert not Holdout.open(vault).history() and not (vault / "runs").exists()
    assert words in cli("harness", "set", vault, "--choose", choice, "--", "cat", "{candidate}").err


@pytest.mark.parametrize("providers", [("one", "two"), ("one", "one")])
def test_one_of_several_models_is_chosen_before_a_run(cli, save, tmp_path, providers):
    results = [
        promptfoo_result(n, 1 - at, column=at, provider=it)
        for at, it in enumerate(providers)
        for n in range(20)
    ]
    both, vault = save("both.json", promptfoo_log(results)), tmp_path / "v"
    Holdout.create(vault, items=both, choose="id=id")
    assert "prompt=ONE" in estimate(cli, vault, both).err and not Holdout.open(vault).history()
    assert [estimate(cli, vault, both, f"prompt={at}").json["score"] for at in (0, 1)] == [1, 0]


def test_a_reveal_with_a_choice_that_would_fail_leaves_the_holdout_open(cli, log, tmp_path):
    vault = tmp_path / "v"
    Holdout.create(vault, items=log, reserve=0.5, metric="acc")
    assert cli("run", vault, "--", "cp", log, "{log}").status == 0
    ran = cli("reveal", vault, "--choose", "metric=accnorm", "--", "cp", log, "{log}")
    assert "'accnorm' cannot be chosen" in ran.err and not Holdout.open(vault).status().closed
