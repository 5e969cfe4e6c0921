"""Sealed rows, renewal and withdrawal, and what carries over."""

import os

import numpy as np
import pytest

from peekless import ClosedError, Holdout, InputError, StorageError
from tests.holdout.store.kills import in_new_interpreter, left_by_kills
from tests.inner import as_team, sample_of, vault_of

LABELS = np.random.default_rng(0).integers(2, size=9000)


def model(share, rows=6000):
    """Right on this share of any hundred rows in a row."""
    return np.where(np.arange(rows) % 100 < share * 100, LABELS[:rows], 1 - LABELS[:rows])


def accuracy(holdout, predictions, usage=0):
    rows = sample_of(holdout).columns.numbers(usage)
    return np.mean(predictions[rows] == LABELS[rows])


@pytest.fixture
def holdout(tmp_path):
    return Holdout.create(
        tmp_path / "vault",
        labels=LABELS[:6000],
        classes=[0, 1],
        reserve=0.5,
        slices={"odd": np.arange(6000) % 2 == 1},
    )


def seal(holdout, first, last, **more):
    holdout.add_rows(
        labels=LABELS[first:last], slices={"odd": np.arange(first, last) % 2 == 1}, to="reserve", **more
    )


def test_sealed_rows_leave_the_ladder_the_baselines_and_the_intervals_alone(holdout):
    holdout.set_baseline("prod", model(0.7))
    first, before = holdout.submit(model(0.9), name="good"), holdout.status()
    seal(holdout, 6000, 7000, key="january")
    seal(holdout, 6000, 7000, key="january")
    after = holdout.status()
    assert (after.rows, after.reserve_rows, after.board) == (3000, 4000, before.board)
    assert (after.step, after.next_half_width, after.events) == (before.step, before.next_half_width, 3)
    assert holdout.submit(model(0.6, 7000)).low == first.low
    assert holdout.gate(model(0.9, 7000), beats="prod")
    with pytest.raises(InputError, match="'good' lacks the rows"):
        holdout.reveal()
    with pytest.raises(InputError, match="another question"):
        holdout.add_rows(labels=LABELS[7000:], key="january")
    with pytest.raises(InputError, match="added other rows"):
        seal(holdout, 7000, 8000, key="january")
    holdout.renew()
    with pytest.raises(InputError, match="'prod' lacks the rows"):
        holdout.gate(model(0.9, 7000), beats="prod")
    assert holdout.verify().ok


def test_a_new_edition_answers_as_a_new_holdout_of_its_rows_would(holdout):
    sealed = sample_of(holdout).columns.usage == 1
    for share in (0.5, 0.9, 0.7):
        holdout.estimate(model(share))
    holdout.renew()
    status = holdout.status()
    assert (status.edition, status.bits, status.rows, status.dev_rows, status.reserve_rows) == (
        2,
        0,
        3000,
        3000,
        0,
    )
    assert np.array_equal(sample_of(holdout).columns.usage == 0, sealed)
    fresh = Holdout.create(None, labels=LABELS[:6000], classes=[0, 1], dev=~sealed)
    assert holdout.estimate(model(0.8)) == fresh.estimate(model(0.8))
    assert holdout.verify().events == 5


def test_baselines_slices_teams_and_leaders_carry_over(holdout):
    red = as_team(holdout, "red")
    holdout.set_baseline("prod", model(0.7))
    red.submit(model(0.5), name="beaten")
    red.submit(model(0.9), name="good")
    holdout.renew(keep=0.2)
    (row,) = holdout.status().board
    assert (row.team, row.leader, row.on_earlier_rows, row.edition, row.submissions) == (
        "red",
        "good",
        True,
        1,
        2,
    )
    assert holdout.compare(model(0.7), against="prod", slice="odd").difference == 0
    answer = red.submit(model(0.6), name="worse")
    assert (answer.improved, answer.leader) == (False, "good")
    assert 0 <= accuracy(holdout, model(0.9)) - answer.best_score < holdout.status().step
    assert (holdout.status().board[0].on_earlier_rows, holdout.status().board[0].edition) == (False, 2)
    with pytest.raises(InputError, match="earlier edition"):
        holdout.reveal(["beaten"])
    final = holdout.reveal()
    assert (final.name, final.reserve_rows) == ("good", 600)
    assert final.score == pytest.approx(accuracy(holdout, model(0.9), usage=1))
    assert holdout.verify().ok


@pytest.mark.parametrize("as_function", [False, True])
def test_a_worse_entry_does_not_take_the_lead_after_rows_are_moved(holdout, as_function):
    good = (lambda ids: model(0.9)[ids]) if as_function else model(0.9)
    holdout.submit(good, name="good")
    holdout.move_to_dev(10)
    assert not holdout.submit(model(0.6), name="bad").improved
    assert holdout.status().leader == "good"
    assert holdout.reveal(good if as_function else None).name == "good"


def test_a_better_entry_beats_the_carried_leader(holdout):
    holdout.submit(model(0.6), name="old")
    holdout.move_to_dev(10)
    assert holdout.submit(model(0.8), name="new").improved
    assert [row.name for row in holdout.reveal(["old", "new"]).standings] == ["new", "old"]


def test_a_baseline_from_a_function_has_nothing_for_the_new_rows(holdout):
    holdout.set_baseline("prod", lambda ids: model(0.7)[ids])
    holdout.renew()
    with pytest.raises(InputError, match="lacks this edition's rows"):
        holdout.compare(model(0.7), against="prod")


def test_a_new_edition_has_the_corrected_labels(holdout):
    for row in range(100):
        holdout.correct_label(row, 1 - LABELS[row])
    holdout.renew()
    labels = sample_of(holdout).columns.labels
    assert np.flatnonzero(labels.codes != LABELS[:6000]).tolist() == list(range(100))


@pytest.mark.parametrize(
    ("keep", "words"), [(1, "below 1"), (1e-9, "one side empty"), (0.99999, "one side empty")]
)
def test_a_share_to_keep_must_leave_rows_of_each_kind(holdout, keep, words):
    with pytest.raises(InputError, match=words):
        holdout.renew(keep)


def test_a_renewal_needs_sealed_rows_and_an_open_holdout(holdout):
    with pytest.raises(InputError, match='to="reserve"'):
        Holdout.create(None, items=100).renew()
    holdout.submit(model(0.5))
    holdout.reveal()
    with pytest.raises(ClosedError):
        holdout.renew()


def test_a_sealed_row_cannot_join_a_group_that_was_used():
    holdout = Holdout.create(None, items=200, groups=np.arange(200) // 2)
    with pytest.raises(InputError, match="2 of the new rows are of groups"):
        holdout.add_rows(items=4, groups=[98, 99, 100, 100], to="reserve")
    holdout.add_rows(items=4, groups=[100, 100, 101, 101], to="reserve")
    holdout.add_rows(items=1, groups=[101], to="reserve")
    assert (holdout.status().rows, holdout.status().reserve_rows) == (100, 2)


def kill_a_renewal(vault, parent):
    before = Holdout.open(vault).status()
    for holdout in left_by_kills(vault, parent, Holdout.renew):
        if holdout.status() == before:
            assert holdout.reveal(["loser"]).reserve_rows == 3000
        else:
            assert (holdout.status().edition, holdout.status().bits, holdout.status().dev_rows) == (
                2,
                0,
                3000,
            )
            assert holdout.compare(model(0.9), against="leader").difference == 0
        assert holdout.verify().ok


@pytest.mark.slow
@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_a_kill_at_any_step_of_a_renewal_loses_nothing(holdout, tmp_path):
    holdout.submit_batch({"leader": model(0.9), "loser": model(0.5)})
    holdout.close()
    in_new_interpreter(kill_a_renewal, tmp_path / "vault", tmp_path)


def test_the_same_rows_with_no_ids_are_not_added_twice():
    holdout = Holdout.create(None, labels=LABELS[:1000], classes=[0, 1])
    holdout.add_rows(labels=LABELS[1000:1500])
    holdout.add_rows(labels=LABELS[1500:2000])
    for again in (LABELS[:1000], LABELS[1000:1500], LABELS[1500:2000]):
        with pytest.raises(InputError, match="must not count twice"):
            holdout.add_rows(labels=again)
    holdout.add_rows(labels=LABELS[1000:1500], key="they are new")
    assert holdout.status().rows == 2500
    items = Holdout.create(None, items=1000)
    items.add_rows(items=500)
    with pytest.raises(InputError, match="must not count twice"):
        items.add_rows(items=500)


def test_a_withdrawn_leader_gives_way_and_its_bits_stay_spent(holdout):
    real = holdout.submit(model(0.7), name="real")
    holdout.submit(model(1), name="slip")
    assert not holdout.submit(model(0.8), name="better").improved
    bits = holdout.status().bits
    holdout.withdraw("slip")
    holdout.withdraw(2)
    status = holdout.status()
    assert (status.leader, status.low, status.high, status.bits, status.events) == (
        "real",
        real.low,
        real.high,
        bits,
        4,
    )
    assert status.ceiling is None or status.ceiling > 0.8
    with pytest.raises(InputError, match="'slip' was withdrawn"):
        holdout.reveal(["slip"])
    assert holdout.submit(model(0.8), name="slip").improved
    assert holdout.reveal(["slip"]).score == pytest.approx(accuracy(holdout, model(0.8), usage=1))
    assert holdout.verify().ok


def test_a_team_withdraws_only_its_own_and_the_last_one_empties_its_row(holdout):
    red, blue = as_team(holdout, "red"), as_team(holdout, "blue")
    red.submit(model(0.7), name="a")
    blue.submit(model(0.6), name="b")
    with pytest.raises(InputError, match="No entry is named 'a'"):
        blue.withdraw("a")
    holdout.withdraw("a")
    assert [(row.team, row.rank) for row in holdout.status().board] == [("blue", 1)]
    assert holdout.reveal().name == "b" and holdout.verify().ok


@pytest.mark.parametrize(
    "statement",
    [
        "UPDATE events SET outcome = json_set(outcome, '$.low', 0.69) WHERE number = 3",
        "UPDATE entries SET withdrawn = false",
        "UPDATE entries SET lead = json_set(lead, '$.low', 0.69) WHERE number = 1",
        "UPDATE events SET question = json_set(question, '$.after.confidence', 0.5) WHERE number = 4",
        "UPDATE events SET question = json_set(question, '$.after.reserve_rows', 7) WHERE number = 4",
    ],
)
def test_an_edited_withdrawal_or_renewal_is_noticed(holdout, statement):
    holdout.submit(model(0.7))
    holdout.submit(model(1))
    holdout.withdraw(2)
    holdout.renew()
    vault_of(holdout).database.change(statement)
    with pytest.raises(StorageError, match=r"does not verify|do not follow"):
        holdout.verify()
