"""The walks can fail: each fault that is planted here is found, by the check that is meant for it."""

from dataclasses import replace

import pytest

from peekless import Holdout, InputError
from tests.inner import sample_of
from tests.stateful.machine import take_walk


def find(folder, kind, symptom):
    with pytest.raises(AssertionError, match=symptom):
        for seed in range(8):
            take_walk(folder / str(seed), kind, seed, 20)


def test_a_slice_that_is_ignored_is_found(tmp_path, monkeypatch):
    create = Holdout.create.__func__

    def widened(cls, vault, *, slices, **options):
        if isinstance(slices, dict):
            slices = {name: mask | ~mask for name, mask in slices.items()}
        return create(cls, vault, slices=slices, **options)

    monkeypatch.setattr(Holdout, "create", classmethod(widened))
    find(tmp_path, "numbers", r"^.*plain score")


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
