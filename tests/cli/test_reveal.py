"""`peekless reveal`, from stored entries and with a harness."""

import pytest

from peekless import Holdout
from tests.cli.harnesses import IDS, harness, runs

pytestmark = pytest.mark.filterwarnings("ignore::peekless.PeeklessWarning")

# Right on all 20 scored items, and on 15 of the 20 in the reserve.
GOOD = harness("write(lambda n: int(n < 35))")


def make(folder):
    Holdout.create(folder, items=IDS, binary=True, reserve=[number >= 20 for number in range(40)])
    return folder


@pytest.fixture
def climbed(cli, tmp_path):
    vault = make(tmp_path / "vault")
    cli("run", vault, "--name", "good", *GOOD)
    return vault


def test_the_reserve_runs_once_and_closes_the_holdout(cli, climbed):
    result = cli("reveal", climbed, "--json", *GOOD).json
    assert (result["name"], result["score"]) == ("good", 0.75)
    assert 0.45 < result["low"] < 0.75 < result["high"] < 0.95
    assert (runs(climbed)[1] / "ids.txt").read_text().split() == IDS[20:]
    assert cli("reveal", climbed, "--json", *harness("write(lambda n: 1)")).json == result
    assert cli("reveal", climbed).out.startswith("True mean score")
    assert "closed" in cli("run", climbed, *GOOD).err
    assert len(runs(climbed)) == 2


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ([], "-- COMMAND"),
        (["true"], "then --"),
        (["--", "no-such-harness"], "Cannot start"),
        (["--entry", "bad", *GOOD], "No entry"),
    ],
)
def test_a_refused_reveal_leaves_the_holdout_open(cli, climbed, arguments, words):
    ran = cli("reveal", climbed, *arguments)
    assert ran.status == 2 and words in ran.err
    assert not Holdout.open(climbed).status().closed


def test_a_failure_on_the_reserve_closes_the_holdout_and_widens_the_next_try(cli, climbed, tmp_path):
    failed = cli("reveal", climbed, *harness("print('q33 broke it'); sys.exit(1)"))
    assert failed.status == 2 and "q33" not in failed.out + failed.err
    assert Holdout.open(climbed).status().closed
    cli("run", make(tmp_path / "other"), *GOOD)
    first_try, second_try = (cli("reveal", it, "--json", *GOOD).json for it in (tmp_path / "other", climbed))
    assert second_try["low"] < first_try["low"] < first_try["high"] < second_try["high"]


def test_stored_entries_are_chosen_by_name_or_number(cli, tmp_path):
    vault = make(tmp_path / "vault")
    holdout = Holdout.open(vault)
    holdout.submit([1] * 20 + [0, 1] * 10, name="overfitted")
    holdout.submit([0] * 40, name="3")
    holdout.submit([0, 1] * 10 + [1] * 20)
    standings = cli("reveal", vault, "--entry", "3", "--number", 3, "--number", 1, "--json").json["standings"]
    assert [(row["name"], row["score"]) for row in standings] == [(None, 1), ("overfitted", 0.5), ("3", 0)]
