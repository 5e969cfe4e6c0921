"""A function of ids as the source of every question, for items and for labels, in a vault and in memory."""

import subprocess
import sys
import threading
import warnings

import pytest

from peekless import Holdout, InputError, PeeklessWarning
from peekless._holdout.harness.command import Harness
from peekless._holdout.mechanisms.estimate import Estimate
from peekless._holdout.store.runs import NotStarted
from tests.cli.harnesses import harness

# The host's order is not that of the ids.
IDS = [f"q{number * 7 % 100}" for number in range(100)]
DEV, SCORED, RESERVE = (sorted(part) for part in (IDS[:20], IDS[20:80], IDS[80:]))
QUESTIONS = {
    "submit": lambda holdout, source: holdout.submit(source, key="k"),
    "estimate": lambda holdout, source: holdout.estimate(source, key="k"),
    "check": lambda holdout, source: holdout.check(source, guess=0.7, within=0.4, key="k"),
    "gate": lambda holdout, source: holdout.gate(source, beats="prod", key="k"),
    "compare": lambda holdout, source: holdout.compare(source, against="prod", key="k"),
}


def truth(id):
    return int(id[1:]) % 2


class Model:
    """Right on three ids in four. It notes what it is asked for, and hands the scored ids to `otherwise`."""

    def __init__(self, kind, otherwise=None):
        self.kind, self.otherwise, self.calls = kind, otherwise, []

    def value(self, id):
        is_right = int(id[1:]) % 4 > 0
        return int(is_right) if self.kind == "items" else truth(id) ^ (not is_right)

    def __call__(self, ids):
        self.calls.append(ids)
        return self.otherwise(ids) if self.otherwise and ids == SCORED else [self.value(id) for id in ids]


@pytest.fixture(params=["items", "labels"])
def kind(request):
    return request.param


def make(kind, folder=None):
    rows = (
        {"items": IDS}
        if kind == "items"
        else {"labels": list(map(truth, IDS)), "ids": IDS, "classes": [0, 1]}
    )
    masks = {"dev": [id in DEV for id in IDS], "reserve": [id in RESERVE for id in IDS]}
    with warnings.catch_warnings(action="ignore"):
        holdout = Holdout.create(folder, **rows, **masks, step=0.05)
    holdout.set_baseline("prod", dict.fromkeys(IDS, 0))
    return holdout


@pytest.mark.parametrize("question", QUESTIONS)
def test_a_function_gets_the_answer_of_its_predictions_and_never_the_reserve(kind, question):
    model, ask, holdout = Model(kind), QUESTIONS[question], make(kind)
    run, read = ask(holdout, model), ask(make(kind), {id: model.value(id) for id in IDS})
    for name in ("best_score", "score", "passed", "difference", "dev_score"):
        assert getattr(run, name, None) == getattr(read, name, None)
    assert run.bits > read.bits and not run.failed and holdout.verify().ok
    assert ask(holdout, model).replayed and model.calls == [DEV, SCORED]


def crash(ids):
    raise RuntimeError(f"SECRET {ids}")


def chatter(ids):
    warnings.warn("SECRET", stacklevel=1)
    sys.exit("SECRET")


@pytest.mark.parametrize("question", QUESTIONS)
def test_every_failure_on_the_scored_rows_is_the_same_charged_answer(kind, question):
    seen = set()
    for fault in (
        crash,
        chatter,
        lambda ids: None,
        lambda ids: [1],
        lambda ids: dict.fromkeys(ids, "SECRET"),
    ):
        holdout = make(kind)
        with pytest.warns(PeeklessWarning) as said:
            answer = QUESTIONS[question](holdout, Model(kind, fault))
        assert answer.failed and answer.bits > 0 and holdout.verify().events == 2
        seen.add((repr(answer), *(str(it.message) for it in said)))
    assert len(seen) == 1 and "SECRET" not in str(seen)


@pytest.mark.parametrize("question", QUESTIONS)
def test_a_failure_on_the_dev_rows_is_raised_and_free(kind, question):
    holdout = make(kind)
    with pytest.raises(RuntimeError):
        QUESTIONS[question](holdout, crash)
    with pytest.raises(InputError):
        QUESTIONS[question](holdout, lambda ids: [1])
    assert holdout.status().bits == 0 and len(holdout.history()) == 1


def test_only_the_reveal_runs_the_reserve_and_screening_spares_the_scored_rows(kind):
    holdout, leader, loser, baseline = make(kind), Model(kind), Model(kind), Model(kind)
    bits = holdout.submit(leader, screen=True).bits
    assert holdout.submit(loser, screen=True).bits == bits and loser.calls == [DEV]
    holdout.set_baseline("run", baseline)
    assert holdout.compare(Model(kind), against="run").difference == 0 and baseline.calls == [DEV, SCORED]
    with pytest.raises(InputError, match="pass its function"):
        holdout.reveal()
    assert holdout.reveal(leader).score == 0.75 and leader.calls == [DEV, SCORED, RESERVE]


def test_an_interruption_on_the_scored_rows_is_charged(kind):
    def interrupt(ids):
        raise KeyboardInterrupt

    holdout = make(kind)
    with pytest.raises(KeyboardInterrupt):
        holdout.estimate(Model(kind, interrupt))
    assert holdout.history()[-1].answer["failed"]


@pytest.mark.slow
def test_a_kill_is_charged_once_by_the_next_question_and_only_on_the_scored_rows(tmp_path):
    holdout = make("items", tmp_path / "vault")
    code = """
import os, sys, peekless
model = lambda ids: os.kill(os.getpid(), 9) if len(ids) == int(sys.argv[2]) else [1] * len(ids)
peekless.Holdout.open(sys.argv[1]).gate(model, beats="prod", key="k")
"""
    for rows in (DEV, SCORED):
        assert (
            subprocess.run([sys.executable, "-c", code, tmp_path / "vault", str(len(rows))]).returncode == -9
        )
    assert holdout.gate(Model("items"), beats="prod", key="k").failed
    assert [event.outcome for event in holdout.history()[1:]] == ["failed"] and holdout.verify().ok


def test_a_holdout_in_memory_runs_a_command_and_keeps_no_files(tmp_path, monkeypatch):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    assert make("items").submit(Harness(harness("write(lambda n: 1)")[1:], 60)).improved
    assert not list(tmp_path.iterdir())


def test_a_run_whose_answer_is_lost_is_charged_by_the_next_question_in_memory_too(monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    holdout = make("items")
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Estimate, "decide", interrupt)
        holdout.estimate(Model("items"))
    holdout.move_to_dev(1)
    assert holdout.history()[1].outcome == "failed" and holdout.verify().events == 3


def test_a_run_that_cannot_start_is_free_only_if_none_came_before_it():
    def absent(ids):
        raise NotStarted("Cannot start.")

    holdout = make("items")
    with pytest.raises(NotStarted):
        holdout.compare(Model("items", absent), against=Model("items"))
    assert holdout.status().bits == 0
    with pytest.warns(PeeklessWarning):
        assert holdout.compare(Model("items"), against=Model("items", absent)).failed


@pytest.mark.parametrize("unsure", [(), DEV, SCORED])
def test_a_baseline_from_a_run_serves_every_metric_whatever_it_is_sure_of(unsure):
    def tree(ids):
        return [0.5 if id in unsure[:1] else float(truth(id)) for id in ids]

    rows = {"labels": list(map(truth, IDS)), "ids": IDS, "dev": [id in DEV for id in IDS]}
    with warnings.catch_warnings(action="ignore"):
        holdout = Holdout.create(None, **rows, classes=[0, 1], other_metrics=["log_loss"])
    holdout.set_baseline("tree", tree)
    same = holdout.compare(tree, against="tree", metric="log_loss")
    assert (same.difference, same.dev_difference) == (0, 0)


def test_runs_that_overlap_stay_quiet_and_leave_warnings_as_they_were():
    holdout, second_in, first_out, answers = make("items"), threading.Event(), threading.Event(), []

    def second(ids):
        second_in.set()
        first_out.wait(30)
        warnings.warn("SECRET", stacklevel=1)
        return [1] * len(ids)

    other = threading.Thread(target=lambda: answers.append(holdout.estimate(Model("items", second))))

    def first(ids):
        other.start()
        second_in.wait(30)
        return [1] * len(ids)

    with warnings.catch_warnings(record=True, action="always") as said:
        holdout.estimate(Model("items", first))
        first_out.set()
        other.join()
        warnings.warn("later", stacklevel=1)
    assert [str(it.message) for it in said] == ["later"] and not answers[0].failed


def test_predictions_that_shared_a_batch_with_a_run_are_revealed_as_stored(kind):
    holdout, model = make(kind), Model(kind)
    holdout.submit_batch({"run": model, "file": {id: model.value(id) for id in IDS}})
    with pytest.raises(InputError, match="pass its function"):
        holdout.reveal(["run"])
    assert holdout.reveal(["file"]).score == 0.75
