"""A harness on the dev items: free, explained, and blind to the split."""

import json
import shutil
from pathlib import Path

import pytest

from peekless import Holdout
from peekless._holdout.harness.placeholders import write_ids
from peekless._tables.ids import Ids
from peekless._tables.logs.schema import LogSchema, LogTask
from tests.cli.harnesses import IDS, harness, runs
from tests.tables.logs.log_samples import LM_EVAL_NAME, as_text, lm_eval_line

pytestmark = pytest.mark.filterwarnings("ignore::peekless.PeeklessWarning")
DEV = [number < 10 for number in range(40)]
QUESTIONS = [
    ["run"],
    ["submit"],
    ["estimate"],
    ["check", "--guess", 0.5, "--within", 0.4],
    ["gate", "--at-least", 0.5],
    ["compare", "--against", "prod"],
    ["baseline", "new"],
]


def make(folder, reserve=range(30, 40), items=IDS):
    in_reserve = [number in reserve for number in range(40)]
    return Holdout.create(folder, items=items, binary=True, step=0.05, dev=DEV, reserve=in_reserve)


@pytest.fixture
def vault(tmp_path):
    make(tmp_path / "vault").set_baseline("prod", [0] * 40)
    return tmp_path / "vault"


def test_a_rehearsal_shows_the_output_and_leaves_nothing(cli, vault):
    before = {path: path.read_bytes() for path in vault.iterdir()}
    code = r"print('\x1b[31mred\x1b[0m \x1b]0;title\x07', log.parent); write(lambda n: int(n < 7))"
    ran = cli("dev", vault, "--json", *harness(code))
    assert ran.json["score"] == 0.7 and ran.err.startswith("red ") and "\x1b" not in ran.err
    assert str(vault) not in ran.err and {path: path.read_bytes() for path in vault.iterdir()} == before


def test_a_rehearsal_sees_the_same_whatever_the_split(cli, tmp_path):
    code = """
root = log.parent.parent
print(sorted((it.name, it.is_file() and it.read_text()) for it in root.iterdir()))
print(sorted((name, value.replace(str(root), "")) for name, value in os.environ.items()))
ids.pop(); write(lambda n: 1)
"""
    seen = []
    for name, reserve in (("one", range(30, 40)), ("other", range(10, 20))):
        make(tmp_path / name, reserve)
        cli("run", tmp_path / name, *harness("write(lambda n: 1)"))
        seen.append(cli("dev", tmp_path / name, *harness(code)))
    assert seen[0] == seen[1] and seen[0].status == 2 and "missing" in seen[0].err


@pytest.mark.parametrize("question", QUESTIONS, ids=lambda words: words[0])
def test_a_failure_is_free_and_explained_on_dev_items_and_charged_and_opaque_on_the_others(
    cli, vault, question
):
    ask = [question[0], vault, *question[1:]]
    free = cli(*ask, *harness("sys.exit('no API key')"))
    assert free.status == 2 and "no API key" in free.err and "exit status 1" in free.err
    assert Holdout.open(vault).status().bits == 0 and not (vault / "runs").exists()
    charged = cli(*ask, *harness("write(lambda n: 1) if 'q0' in ids else sys.exit('no API key')"))
    assert "charged" in charged.out + charged.err and "no API key" not in charged.out + charged.err
    assert [event.outcome for event in Holdout.open(vault).history()[1:]] == ["failed"]
    assert (runs(vault)[0] / "ids.txt").read_text().split() == IDS[10:30]


def test_a_refused_log_is_not_called_by_a_path_that_is_gone(cli, vault):
    ran = cli("run", vault, *harness("log.write_bytes(bytes(99))"))
    assert "'{log}'" in ran.err and "peekless-" not in ran.err and "output.txt" not in ran.err


@pytest.mark.parametrize("question", ["dev", "submit"])
def test_a_harness_that_evaluates_every_item_is_refused_before_the_scored_run(cli, vault, question):
    ran = cli(question, vault, *harness(f"ids = {IDS}; print('all: 0.93'); write(lambda n: 1)"))
    assert ran.status == 2 and "evaluated every item" in ran.err and not (vault / "runs").exists()
    assert ("0.93" in ran.err) == (question == "dev")


@pytest.mark.parametrize(
    "flag", [["--cache_requests"], ["--cache_requests=refresh"], ["--cache_req", "true"]]
)
def test_lm_evals_cache_of_requests_is_refused_before_anything_runs(cli, tmp_path, flag):
    holdout = Holdout.create(tmp_path / "v", items=[f"a/{n}" for n in range(5000)], reserve=0.5)
    ran = cli("run", tmp_path / "v", "--", "touch", tmp_path / "started", "{lm_eval_samples}", *flag)
    assert ran.status == 2 and "--cache_requests" in ran.err
    assert not (tmp_path / "started").exists() and not holdout.history()


def test_a_screened_command_is_not_run_on_the_scored_items(cli, vault):
    first = cli("run", vault, "--screen", "--json", *harness("write(lambda n: n % 2)")).json
    second = cli("run", vault, "--screen", "--json", *harness("write(lambda n: int(n >= 10))")).json
    assert (second["asked"], second["bits"], len(runs(vault))) == (False, first["bits"], 1)


def test_a_harness_may_give_predictions_for_labels(cli, tmp_path):
    labels = ["odd" if number % 2 else "even" for number in range(40)]
    Holdout.create(tmp_path / "v", labels=labels, ids=IDS, classes=["even", "odd"], dev=DEV, step=0.05)
    code = "log.write_text('id,prediction\\n' + ''.join(id + ',odd\\n' for id in ids))"
    answer = cli("run", tmp_path / "v", "--json", *harness(code)).json
    assert (answer["dev_score"], answer["best_score"]) == (0.5, 0.5)


def test_the_metric_is_settled_before_the_run_and_never_charged_as_a_failure(cli, tmp_path):
    log, vault = tmp_path / LM_EVAL_NAME, tmp_path / "vault"
    log.write_text(as_text([lm_eval_line(number, acc=1, acc_norm=0) for number in range(40)]))
    assert cli("init", vault, "--items", log, "--choose", "metric=acc").status == 0
    copy = ["--json", "--", "sh", "-c", 'mkdir "$1" && cp "$0" "$1"', log, "{log}"]
    misspelt = cli("estimate", vault, "--choose", "metric=accnorm", *copy)
    assert misspelt.status == 2 and "accnorm" in misspelt.err and not Holdout.open(vault).history()
    ran = cli("estimate", vault, *copy)
    assert ran.json["score"] == 1 and ran.err == ""
    table = "log.write_text('id,score\\n' + ''.join(id + ',1\\n' for id in ids))"
    assert cli("run", vault, "--json", *harness(table)).json["improved"]


def test_a_released_vault_takes_a_plain_table_with_no_choice(cli, tmp_path):
    vault = shutil.copytree(Path(__file__).parents[1] / "frozen" / "vault-1" / "items", tmp_path / "vault")
    table = "log.write_text('id,score\\n' + ''.join(id + ',1\\n' for id in ids))"
    assert cli("run", vault, "--json", *harness(table)).json["failed"] is False


def given_to_lm_eval(cli, vault, *words):
    ran = cli("dev", vault, *harness("print(Path(sys.argv[1]).read_text()); print(sys.argv[2:])", *words))
    return ran.err.splitlines()


def test_lm_eval_gets_each_tasks_numbers_in_rising_order_and_no_task_without_any(cli, tmp_path):
    make(tmp_path / "v", items=[f"a/{n}" for n in range(5, 25)] + [f"b/{n}" for n in range(20)])
    samples, rest, *_ = given_to_lm_eval(cli, tmp_path / "v", "{lm_eval_samples}", "{lm_eval_tasks}")
    assert (json.loads(samples), rest) == ({"a": list(range(5, 15))}, "['a']")
    assert (
        "evaluate all of it" in given_to_lm_eval(cli, tmp_path / "v", "{lm_eval_samples}", "--tasks=a,b")[0]
    )


def test_bare_numbers_belong_to_the_one_task_that_is_named(cli, tmp_path):
    make(tmp_path / "v", items=40)
    samples = given_to_lm_eval(cli, tmp_path / "v", "{lm_eval_samples}", "--tasks", "gsm8k")[0]
    assert json.loads(samples) == {"gsm8k": list(range(10))}


def test_inspect_gets_an_eval_sets_ids_as_its_own_tasks_know_them(tmp_path):
    tasks = (LogTask("first"), LogTask("sums", "sums/"), LogTask("hard", "hard/", package="suite"))
    logs, ids = LogSchema("Inspect", tasks), ["1", "sums/1", "hard/1", "sums/a:*"]
    places = write_ids(["{inspect_config}"], tmp_path, ids, Ids.positions(3), logs)
    config = json.loads(Path(places["inspect_config"]).read_text())
    assert config["eval_config"]["sample_id"] == ["first:1", "sums:1", "suite/hard:1", "sums:a[:][*]"]
