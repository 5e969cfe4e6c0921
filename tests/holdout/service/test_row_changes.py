import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from peekless import BudgetExhausted, ClosedError, CustomMetric, Holdout, InputError, Rule
from tests.holdout.store.frozen import classes
from tests.inner import sample_of


def table(first, last, sexes="FM"):
    rows = np.arange(first, last)
    return pd.DataFrame(
        {
            "id": [f"r{row}" for row in rows],
            "label": rows % 2,
            "sex": np.array([*sexes])[rows // 2 % len(sexes)],
        }
    )


def right(rows, share=1.0):
    return {f"r{row}": row % 2 if row % 100 < share * 100 else 1 - row % 2 for row in range(rows)}


@pytest.fixture
def holdout(tmp_path):
    return Holdout.create(
        tmp_path / "vault", labels=table(0, 1000), classes=[0, 1], slices="sex", dev=0.3, reserve=0.2
    )


def test_new_rows_are_split_by_the_same_shares_and_keep_the_bits(holdout, tmp_path):
    first, other = holdout.submit(right(1000, 0.9), name="old"), Holdout.open(tmp_path / "vault")
    other.estimate(right(1000))
    bits, dev_ids = holdout.status().bits, holdout.dev_ids
    holdout.add_rows(labels=table(1000, 3000, "FMX"))
    status = other.status()  # Another handle follows the change.
    assert (status.dev_rows, status.rows, status.reserve_rows, status.bits) == (900, 1500, 600, bits)
    assert set(dev_ids) < set(other.dev_ids) and status.slices == ("sex=F", "sex=M", "sex=X")
    assert (status.low, status.board[0].on_earlier_rows) == (first.low, True)
    with pytest.raises(InputError, match="missing"):
        other.submit(right(1000))
    worse = other.submit(right(3000, 0.5), name="new")  # The Ladder starts again.
    assert worse.improved and worse.ceiling < 0.6 and worse.bits > bits
    assert other.estimate(right(3000), slice="sex=X").score == 1
    assert holdout.verify().events == 5


def test_shares_hold_when_rows_come_one_at_a_time():
    holdout = Holdout.create(None, items=100, dev=0.3, reserve=0.2)
    for _ in range(20):
        holdout.add_rows(items=1)
    status = holdout.status()
    assert status.reserve_rows == 24 and 34 <= status.dev_rows <= 36


def test_a_baseline_and_a_finalist_must_be_given_again_after_rows_are_added(holdout):
    holdout.set_baseline("prod", right(1000, 0.5))
    holdout.submit(right(1000), name="model")
    holdout.add_rows(labels=table(1000, 1100))
    bits = holdout.status().bits
    for ask in (lambda: holdout.gate(right(1100), beats="prod"), holdout.reveal):
        with pytest.raises(InputError, match="lacks the rows that were added"):
            ask()
    assert (holdout.status().bits, holdout.status().closed) == (bits, False)
    holdout.set_baseline("prod", right(1100, 0.5))
    holdout.submit(right(1100), name="model")
    assert holdout.gate(right(1100), beats="prod") and holdout.reveal(["model"]).reserve_rows == 220
    with pytest.raises(ClosedError):
        holdout.add_rows(labels=table(2000, 2100))


def test_moved_rows_are_random_scored_ones_and_baselines_go_on(holdout):
    holdout.set_baseline("prod", right(1000, 0.7))
    holdout.submit(right(1000, 0.7))
    bits, before = holdout.status().bits, sample_of(holdout).columns.usage
    holdout.move_to_dev(200)
    after, status = sample_of(holdout).columns.usage, holdout.status()
    assert set(zip(before[before != after], after[before != after], strict=True)) == {(0, 3)}
    assert (status.rows, status.dev_rows, status.reserve_rows, status.bits) == (300, 500, 200, bits)
    assert 400 < np.flatnonzero(before != after).mean() < 600
    same = holdout.compare(right(1000, 0.7), against="prod")
    assert (same.difference, same.dev_difference) == (0, 0)
    assert holdout.reveal().reserve_rows == 200 and holdout.verify().events == 6


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (lambda it: it.add_rows(labels=table(990, 1010)), "in the holdout already"),
        (lambda it: it.add_rows(labels=table(1000, 1010).assign(label=7)), "class"),
        (lambda it: it.add_rows(labels=table(1000, 1010).drop(columns="sex")), "'sex'.* were read with it"),
        (lambda it: it.add_rows(labels=table(1000, 1010), slices={"tall": [True] * 10}), "slice"),
        (lambda it: it.add_rows(labels=table(1000, 1010), groups="sex"), "no groups"),
        (lambda it: it.add_rows(labels=[0, 1], slices={"sex=F": [1, 0]}), "need ids"),
        (lambda it: it.add_rows(items=10), "made from labels"),
        (lambda it: it.add_rows(), "made from labels"),
        (lambda it: it.move_to_dev(500), "at least one must stay"),
        (lambda it: it.move_to_dev(0.1), "whole number"),
    ],
)
def test_a_refused_change_leaves_the_vault_as_it_was(holdout, tmp_path, change, words):
    before = (tmp_path / "vault" / "vault.sqlite").read_bytes()
    with pytest.raises(InputError, match=words):
        change(holdout)
    assert (tmp_path / "vault" / "vault.sqlite").read_bytes() == before


@pytest.mark.parametrize(("old", "new"), [("7", "7.0"), ("7", "007"), ("007", "7"), ("ab", "AB")])
def test_an_old_row_cannot_come_back_under_another_spelling(old, new):
    holdout = Holdout.create(None, items=[old, *map(str, range(100, 1100))])
    with pytest.raises(InputError, match=f"'{new}' looks like '{old}'"):
        holdout.add_rows(items=[new, "5000"])
    twins = Holdout.create(None, items=[old, "x", "X", *map(str, range(100, 1100))])
    twins.add_rows(items=[new])
    assert (holdout.status().rows, twins.status().rows) == (1001, 1004)


def test_rows_cannot_change_under_a_run_or_a_question(holdout):
    def run(ids):
        if len(ids) == 500:
            with pytest.raises(InputError, match="A run is being scored"):
                holdout.move_to_dev(10)
        return right(1000)

    assert holdout.submit(run).improved

    def moving(ids):
        holdout.move_to_dev(10)
        return right(1000)

    with pytest.raises(InputError, match="rows changed while"):
        holdout.submit(moving)
    assert [event.kind for event in holdout.history()] == ["ladder/1", "rows-to-dev/1"]


def test_a_row_that_joins_a_group_takes_its_kind():
    holdout = Holdout.create(None, items=200, groups=np.arange(200) // 2, dev=0.3, reserve=0.2)
    holdout.add_rows(items=200, groups=np.arange(200))
    columns, status = sample_of(holdout).columns, holdout.status()
    assert (status.dev_rows, status.rows, status.reserve_rows) == (60, 100, 40)
    assert len(set(zip(columns.groups, columns.usage, strict=True))) == 200


def test_a_marked_row_that_joins_a_group_tells_nothing_of_the_split():
    def marked(first, groups, usage):
        ids = range(first, first + len(groups))
        return pd.DataFrame({"id": ids, "label": 1, "patient": groups, "Usage": usage})

    rows = marked(0, range(200), "").drop(columns="Usage")
    holdout = Holdout.create(None, labels=rows, classes=[0, 1], groups="patient", dev=0.3, reserve=0.3)
    secret = sorted(set(range(200)) - set(holdout.dev_ids))
    for first, usage in ((200, ["Public", "Private"] * 70), (400, ["Private", "Public"] * 70)):
        holdout.add_rows(labels=marked(first, secret, usage), groups="patient")
    columns, status = sample_of(holdout).columns, holdout.status()
    assert (status.dev_rows, status.rows, status.reserve_rows) == (60, 80, 60)
    assert len(set(zip(columns.groups, columns.usage, strict=True))) == 200
    for groups, usage in [
        ([secret[0], 999], ["Dev", "Public"]),
        (holdout.dev_ids[:1], "Public"),
        ([999, 999], ["Public", "Private"]),
    ]:
        with pytest.raises(InputError, match="cuts through 1 of the groups"):
            holdout.add_rows(labels=marked(600, groups, usage), groups="patient")


def test_new_rows_bring_a_retired_holdout_back():
    holdout = Holdout.create(None, items=1000, binary=True, retire_at=0.12)
    with pytest.raises(BudgetExhausted, match="rows add"):
        for turn in range(100):
            holdout.estimate(np.arange(1000) < turn * 397 % 1000)
    holdout.add_rows(items=3000)
    answer = holdout.estimate(np.arange(4000) % 2)
    assert answer.high - answer.low < 0.24 and not holdout.status().retired


def test_a_custom_metric_gets_its_sensitivity_at_the_new_size():
    same = CustomMetric(
        lambda a, b: np.mean(a == b), higher_is_better=True, score_range=(0, 1), sensitivity=lambda n: 1 / n
    )
    holdout = Holdout.create(None, labels=np.zeros(1000), metric=same)
    before = holdout.estimate(np.zeros(1000)).low
    holdout.add_rows(labels=np.zeros(9000))
    assert before < holdout.estimate(np.zeros(10_000)).low < 1 and holdout.verify().events == 3


def test_an_old_vault_takes_rules_comparisons_and_rows(tmp_path):
    old = Holdout.open(
        shutil.copytree(Path(__file__).parents[2] / "frozen/vault-1/classes", tmp_path / "vault")
    )
    assert old.gate(classes(60), rules=[Rule(beats="prod", by=0.1), Rule(at_least=0.9)])
    assert old.compare(classes(60), against="prod").difference > 0.2
    old.add_rows(labels={f"new-{row}": "cat" for row in range(30)})
    old.move_to_dev(5)
    predictions = classes(60) | {f"new-{row}": "cat" for row in range(30)}
    assert old.submit(predictions).best_score == old.dev(predictions).score == 1
    assert (old.status().rows, old.reveal().reserve_rows) == (55, 30) and old.verify().events == 18


def test_a_mask_is_needed_again_whatever_its_name():
    ages = np.arange(1000) % 90
    holdout = Holdout.create(None, items=1000, slices={"age>=18": ages >= 18, "age>=65": ages >= 65})
    with pytest.raises(InputError, match="which of them are in the slice 'age>=65'"):
        holdout.add_rows(items=1000, slices={"age>=18": ages >= 18})
    with pytest.raises(InputError, match="no slice 'age>=56'"):
        holdout.add_rows(items=1000, slices={f"age>={least}": ages >= least for least in (18, 56, 65)})


def test_new_rows_may_all_lack_a_slices_value(holdout):
    holdout.add_rows(labels=table(1000, 1100).assign(sex=""))
    assert holdout.status().slices == ("sex=F", "sex=M")


def test_a_new_value_makes_a_slice_of_its_own_and_a_new_class_is_refused():
    rows = pd.DataFrame({"id": range(1000), "label": ["cat", "dog"] * 500, "version": "3.1"})
    holdout = Holdout.create(None, labels=rows, slices="version")
    with pytest.raises(InputError, match="class"):
        holdout.add_rows(labels=pd.DataFrame({"id": [1000], "label": ["cat."], "version": ["3.1"]}))
    holdout.add_rows(labels=pd.DataFrame({"id": [1000], "label": ["cat"], "version": ["3.10"]}))
    assert holdout.status().slices == ("version=3.1", "version=3.10")


def test_a_column_does_not_make_new_slices_beside_a_mask_that_is_named_like_its_own():
    holdout = Holdout.create(None, labels=table(0, 1000), slices={"lang=en": np.arange(1000) < 500})
    more = table(1000, 1100).assign(lang=["en", "fr"] * 50)
    with pytest.raises(InputError, match="which of them are in the slice 'lang=en'"):
        holdout.add_rows(labels=more)
    holdout.add_rows(labels=more, slices="lang")
    assert (holdout.status().slices, sample_of(holdout).slice_mask("lang=en").sum()) == (("lang=en",), 550)


def test_slices_are_added_from_masks_or_a_file_and_leave_the_ladder_alone(holdout, tmp_path, cli):
    first = holdout.submit(right(1000, 0.5))
    holdout.add_slices({"early": np.arange(1000) % 100 < 50})
    table(0, 1000).assign(late=np.arange(1000) % 100 >= 50)[::-1].to_csv(tmp_path / "inputs.csv", index=False)
    ran = cli("rows", "slices", tmp_path / "vault", tmp_path / "inputs.csv", "--slice", "late", "--json")
    assert len(ran.json["added"]) == 2 and ran.json["bits"] == first.bits
    assert not holdout.status().board[0].on_earlier_rows
    scores = [
        holdout.estimate(right(1000, 0.5), slice=name).score for name in ("early", *sorted(ran.json["added"]))
    ]
    assert scores == [1, 1, 0] and holdout.verify().events == 6


def test_the_commands_seal_renew_and_withdraw(holdout, tmp_path, cli):
    vault, file = tmp_path / "vault", tmp_path / "new.csv"
    holdout.set_baseline("prod", right(1000))
    holdout.submit(right(1000), name="slip")
    table(1000, 1600).to_csv(file, index=False)
    first, again = (cli("rows", "add", vault, file, "--to", "reserve", "--key", "k").out for _ in range(2))
    assert "800 in reserve" in first and "prod" not in first and "Nothing was changed" in again
    table(1600, 2200).to_csv(file, index=False)
    assert "added other rows" in cli("rows", "add", vault, file, "--to", "reserve", "--key", "k").err
    renewed = cli("renew", vault, "--keep", "0.25").out
    assert "Edition 2" in renewed and "600 scored rows" in renewed and "'prod'" in renewed
    assert cli("withdraw", vault, "slip", "--json").json["leader"] is None
    assert [cli(command, vault).status for command in ("history", "status", "verify")] == [0, 0, 0]


def test_new_and_corrected_labels_may_be_rs_booleans():
    truths = np.arange(1000) % 2 == 0
    holdout = Holdout.create(None, labels=truths, reserve=np.arange(1000) < 10)
    holdout.add_rows(labels=np.where(truths, "T", "F"), key="new")
    holdout.correct_label(0, "T")
    assert holdout.submit(np.tile(truths, 2)).best_score == holdout.reveal().score == 1
