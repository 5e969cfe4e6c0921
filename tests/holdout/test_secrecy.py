"""Everything that leaves is a function of the public record."""

import copy
import json
import pickle
import stat
from dataclasses import asdict, replace

import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from peekless import CustomMetric, Holdout, InputError, Rule
from peekless._holdout.bounds.menu import SizedMenu
from peekless._holdout.holdout import service_of
from peekless._holdout.mechanisms.ladder import Submit
from peekless._holdout.mechanisms.scoring import MAIN
from peekless._holdout.store.sample import Sample
from peekless._report.history import describe_history
from peekless._report.summary import describe_status
from tests.inner import sample_of

ROWS, STEP = 200, 0.05
PER_CELL = round(ROWS * STEP)

# Each turn is a kind of question, a cell, and where in the cell each of the two samples falls.
turns = st.lists(
    st.tuples(
        st.sampled_from(["submit", "batch", "estimate", "check", "gate", "baseline"]),
        st.integers(1, 19),
        st.tuples(st.integers(0, PER_CELL - 1), st.integers(0, PER_CELL - 1)),
    ),
    min_size=1,
    max_size=8,
)


def public_output(world, script, binary, reserve):
    """Play the script on one of two samples, which share no labels, split or exact scores."""
    random = np.random.default_rng(world)
    in_reserve = random.permutation(np.arange(ROWS + reserve) < reserve)
    labels = random.integers(0, 2 + world, len(in_reserve))
    data = {"labels": labels, "classes": range(4)} if binary else {"items": len(labels)}
    holdout = Holdout.create(None, **data, step=STEP, reserve=in_reserve if reserve else None)

    def entry(hits):
        right = random.random(len(labels)) < 0.5
        right[~in_reserve] = random.permutation(np.arange(ROWS) < hits)
        if binary:
            return np.where(right, labels, labels + 1)
        # The variances differ too.
        return right if world else np.where(in_reserve, right, 0.99 * right + 0.01 * hits / ROWS)

    answers = []
    for kind, cell, offsets in script:
        hits = cell * PER_CELL + offsets[world]
        if kind == "submit":
            answers.append(holdout.submit(entry(hits), guess=0.5))
        elif kind == "batch":
            answers.append(holdout.submit_batch({"loser": entry(world * 5), "winner": entry(hits)}))
        elif kind == "estimate":
            answers.append(holdout.estimate(entry(hits)))
        elif (
            kind == "check"
        ):  # Corrected cells are as wide as the grid's, and none of these is near confirming.
            answers.append(holdout.check(entry(hits), guess=0.0 if cell > 9 else 1.0, within=8 * STEP))
        elif kind == "gate":
            answers.append(holdout.gate(entry(hits), at_least=0.5))
        else:
            holdout.set_baseline("prod", entry(world))
            answers.append(holdout.gate(entry(hits), beats="prod"))
    events, status = [replace(event, time="") for event in holdout.history()], holdout.status()
    record = json.dumps([*map(asdict, [*answers, *events, status, holdout.verify()])])
    outcomes = [event.outcome for event in events]
    return (
        outcomes,
        record,
        repr(holdout),
        repr(answers),
        describe_status(status),
        describe_history(events, status),
    )


@settings(max_examples=40)
@given(turns, st.booleans(), st.sampled_from([0, 100]))
def test_samples_with_the_same_verdicts_and_cells_give_the_same_output(script, binary, reserve):
    first, second = (public_output(world, script, binary, reserve) for world in (0, 1))
    # Without 0/1 scores an outcome holds a size too, which the samples need not share.
    assume(binary or first[0] == second[0])
    assert first == second


def test_a_ladder_that_remembers_the_exact_best_is_caught(monkeypatch):
    decide, exact = Submit.decide, {}

    def leaky(question, scoring, account, entries):
        utilities = [entry[MAIN].utility for entry in entries]
        best = exact.get(id(scoring)) if account.lead else None
        if best is not None and max(utilities) < best + scoring.grid.step:
            return None
        exact[id(scoring)] = max(utilities)
        return decide(question, scoring, account, entries)

    monkeypatch.setattr(Submit, "decide", leaky)
    script = [("submit", 10, (0, 9)), ("submit", 11, (0, 0))]
    assert public_output(0, script, True, 0) != public_output(1, script, True, 0)


def test_a_repeat_is_known_by_its_key_alone():
    holdout = Holdout.create(None, items=100, binary=True)
    first = holdout.estimate(np.ones(100), key="a")
    assert holdout.estimate(np.zeros(100), key="a") == first
    assert holdout.estimate(np.ones(100)).bits > first.bits
    with pytest.raises(InputError, match="another question"):
        holdout.submit(np.ones(100), key="a")


def test_a_custom_metrics_failure_tells_nothing_of_the_labels(capsys, recwarn):
    def blurting(labels, predictions):
        if labels[0] == 41:
            raise ValueError(f"the first label is {labels[0]}")
        return 1.0

    metric = CustomMetric(blurting, higher_is_better=True, score_range=(0, 1))
    assert Holdout.create(None, labels=[41, 2], metric=metric).submit([0, 0]).best_score == 0
    assert not recwarn
    assert capsys.readouterr() == ("", "")


def test_a_broken_custom_metric_is_noticed_on_made_up_labels():
    metric = CustomMetric(lambda labels: 1.0, higher_is_better=True)
    with pytest.raises(InputError, match=r"TypeError.*made-up"):
        Holdout.create(None, labels=[41, 2], metric=metric, step=0.1)


def test_no_repr_shows_a_label():
    holdout = Holdout.create(None, labels=["walrus", "narwhal"] * 50, classes="text", reserve=0.5)
    holdout.submit(["walrus"] * 100)
    sample = sample_of(holdout)
    shown = repr([holdout, vars(holdout), vars(service_of(holdout)), vars(sample), sample.columns.labels])
    assert "walrus" not in shown
    assert "array" not in shown


def test_copies_share_one_count_of_bits(tmp_path):
    stored = Holdout.create(tmp_path / "vault", labels=["walrus", "narwhal"] * 50)
    packed = pickle.dumps(stored)
    assert b"walrus" not in packed
    for other in (pickle.loads(packed), copy.copy(stored), copy.deepcopy(stored)):
        assert other.estimate(["walrus"] * 100).bits == stored.status().bits
    assert len(stored.history()) == 3
    with pytest.raises(InputError, match="forget what is spent"):
        pickle.dumps(Holdout.create(None, items=10))


def test_the_vault_is_its_owners_alone(tmp_path):
    holdout = Holdout.create(tmp_path / "vault", items=10)
    holdout.submit(np.ones(10))
    paths = [tmp_path / "vault", *(tmp_path / "vault").iterdir()]
    assert len(paths) > 1
    assert all(stat.S_IMODE(path.stat().st_mode) & 0o077 == 0 for path in paths)


def output_with_slices(world, slice_rows, questions):
    """Two worlds that differ in their split, their labels, and which and how many scored rows are in the slice."""
    random = np.random.default_rng(world)
    kinds = np.concatenate([np.full(100, 3), random.permutation(np.arange(1500) < 500)])
    labels = np.concatenate([np.arange(100) % 2, random.integers(0, 2, 1500)])
    inside = (kinds == 1) & (random.random(1600) < world / 2)
    inside[random.choice(np.flatnonzero(kinds == 0), slice_rows, replace=False)] = True
    holdout = Holdout.create(
        None,
        labels=labels,
        classes=[0, 1],
        other_metrics=["auc"],
        slices={"s": inside},
        dev=kinds == 3,
        reserve=kinds == 1,
    )
    holdout.set_baseline("prod", labels)
    answers = [ask(holdout, labels) for ask in questions]
    holdout.add_rows(labels=random.integers(0, 2, 16), slices={"s": random.random(16) < world})
    events, status = [replace(event, time="") for event in holdout.history()], holdout.status()
    return json.dumps([*map(asdict, [*answers, *events, status])]), repr(answers), describe_status(status)


UNSIZED = [
    lambda it, right: it.submit(right),
    lambda it, right: it.gate(right, at_least=0.5, slice="s"),
    lambda it, right: it.gate(1 - right, at_least=0.5, slice="s", certify=True),
    lambda it, right: it.gate(right, rules=[Rule(at_least=0.9, metric="auc"), Rule(beats="prod", slice="s")]),
]
SIZED = [
    lambda it, right: it.estimate(right, slice="s"),
    lambda it, right: it.check(right, guess=0.9, within=0.3, slice="s"),
    lambda it, right: it.compare(right, against="prod", slice="s"),
]


def test_no_slices_size_and_nothing_of_the_split_leaves_uncharged(monkeypatch):
    assert output_with_slices(0, 50, UNSIZED) == output_with_slices(1, 700, UNSIZED)
    assert output_with_slices(0, 300, SIZED) == output_with_slices(1, 303, SIZED)
    small, large = (json.loads(output_with_slices(0, rows, SIZED[:1])[0]) for rows in (100, 700))
    assert small[0]["low"] < large[0]["low"] and small[2]["outcome"] != large[2]["outcome"]

    # The broken variant lets the slice's own size into its intervals.
    in_slice, claims, sizes = Sample.in_slice, SizedMenu.claims, []

    def noting(*arguments):
        sizes.append(len(rows := in_slice(*arguments)))
        return rows

    def narrowed(*arguments):
        low, high = claims(*arguments)
        return low + 1e-6 * max(sizes), high

    monkeypatch.setattr(Sample, "in_slice", noting)
    monkeypatch.setattr(SizedMenu, "claims", narrowed)
    assert output_with_slices(0, 300, SIZED) != output_with_slices(1, 303, SIZED)
