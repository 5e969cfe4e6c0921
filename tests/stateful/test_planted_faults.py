"""The walks can fail: each fault that is planted here is found, by the check that is meant for it."""

from dataclasses import replace

import pytest

from peekless import Holdout, InputError
from peekless._holdout.store.sample import Sample
from tests.inner import sample_of
from tests.stateful.machine import WEIGHTS, take_walk
from tests.stateful.questions import slip


def find(folder, kind, symptom):
    with pytest.raises(AssertionError, match=symptom):
        for seed in range(8):
            take_walk(folder / str(seed), kind, seed, 20)


def test_a_slice_that_is_off_by_a_row_is_found(tmp_path, monkeypatch):
    in_slice = Sample.in_slice
    monkeypatch.setattr(Sample, "in_slice", lambda *arguments: in_slice(*arguments) - 1)
    find(tmp_path, "vault-2/team", r"^.*plain score")


def test_a_refusal_that_leaves_a_trace_is_found(tmp_path, monkeypatch):
    def careless(ask):
        def asked(holdout, *arguments, **options):
            try:
                return ask(holdout, *arguments, **options)
            except InputError:
                holdout.move_to_dev(1)
                raise

        return asked

    for name in ("submit", "estimate", "gate", "set_baseline"):
        monkeypatch.setattr(Holdout, name, careless(getattr(Holdout, name)))
    monkeypatch.setitem(WEIGHTS, slip, 50)  # So that it takes few steps.
    find(tmp_path, "items", "^a refusal changed the vault")


def test_a_status_that_tells_of_a_secret_is_found(tmp_path, monkeypatch):
    status = Holdout.status

    def blurting(holdout):
        seen = status(holdout)
        return replace(
            seen, assumptions=[*seen.assumptions, f"The first row is {sample_of(holdout).ids.texts()[0]}."]
        )

    monkeypatch.setattr(Holdout, "status", blurting)
    find(tmp_path, "custom", "^the twin's status differs")
