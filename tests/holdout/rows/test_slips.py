"""Slips of the host's are noticed before anything is spent."""

import warnings

import numpy as np
import pytest

from peekless import ClosedError, Holdout, InputError, StorageError

LABELS = np.random.default_rng(0).choice(["b", "a"], 10_000)


def advice(vault, **settings):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        Holdout.create(vault, **settings)
    return " ".join(str(warning.message) for warning in caught)


def test_a_vault_beside_this_one_with_the_same_labels_is_noticed(tmp_path):
    ids, classes = np.arange(10_000), ["a", "b"]
    assert advice(tmp_path / "first", labels=LABELS, ids=ids, classes=classes) == ""
    before = (tmp_path / "first" / "vault.sqlite").read_bytes()
    (tmp_path / "junk").mkdir()
    (tmp_path / "junk" / "vault.sqlite").write_text("no database")
    mended = np.where(ids < 50, "a", LABELS)
    assert "first' holds these same rows" in advice(
        tmp_path / "b", labels=mended[::-1], ids=ids[::-1], classes=classes[::-1], metric="auc"
    )
    assert advice(tmp_path / "c", labels=np.roll(LABELS, 1), classes=classes) == ""
    assert advice(tmp_path / "d", items=10_000) == advice(tmp_path / "e", items=10_000) == ""
    names = [f"task-{id}" for id in ids]
    assert advice(tmp_path / "f", items=names) == "" and "same rows" in advice(tmp_path / "g", items=names)
    assert (tmp_path / "first" / "vault.sqlite").read_bytes() == before


def test_a_second_creation_points_to_the_ways_to_change_a_vault(tmp_path):
    Holdout.create(tmp_path / "vault", items=10_000)
    with pytest.raises(StorageError, match=r"peekless correct.*peekless rows add"):
        Holdout.create(tmp_path / "vault", items=10_000)


def test_a_holdout_closes_at_the_end_of_a_with_block(tmp_path):
    with Holdout.create(tmp_path / "vault", items=10_000, choose={"metric": "acc"}) as holdout:
        holdout.submit(np.ones(10_000))
    holdout.close()
    with pytest.raises(ClosedError):
        holdout.status()
    assert (
        "10,000 scored rows" in repr(holdout) and Holdout.open(tmp_path / "vault").status().submissions == 1
    )


def test_an_estimated_model_is_not_an_entry_and_the_refusal_says_so():
    holdout = Holdout.create(None, items=10_000, reserve=0.5)
    holdout.estimate(np.ones(10_000), name="C")
    with pytest.raises(InputError, match="Only what was submitted is an entry"):
        holdout.reveal(["C"])
