"""Classes may change without touching what is stored."""

import dataclasses
import shutil
from pathlib import Path

import pytest

from peekless import Holdout
from peekless._holdout.mechanisms import gate, ladder
from peekless._holdout.record import codecs
from tests.holdout.store.frozen import classes

FROZEN = Path(__file__).parents[2] / "frozen" / "vault-1" / "classes"


@pytest.fixture
def old(tmp_path):
    return Holdout.open(shutil.copytree(FROZEN, tmp_path / "vault"))


def test_old_vaults_verify_and_replay_after_an_answer_gains_a_field_and_a_gate_is_reworded(old, monkeypatch):
    verdict = old.gate(classes(41), beats="prod", key="gate")
    wider = dataclasses.make_dataclass(
        "Answer",
        [("mood", str, dataclasses.field(default="calm", kw_only=True))],
        bases=(ladder.Answer,),
        frozen=True,
    )
    monkeypatch.setattr(ladder, "Answer", wider)
    monkeypatch.setitem(codecs._ANSWERS, ladder.Submit, wider)
    monkeypatch.setattr(gate.Gate, "_compared", lambda *_: "Other words.")
    monkeypatch.setattr(gate.Gate, "_proved", lambda *_: "And others.")
    assert old.verify().events == 12
    again = old.submit(classes(0), name="first", guess=0.5, key="k")
    assert (again.best_score, again.mood, again.replayed) == (0.5, "calm", True)
    assert old.gate(classes(41), beats="prod", key="gate") == verdict
    assert old.gate(classes(41), beats="prod").compared == "Other words."
    assert old.submit(classes(1)).mood == "calm"
    assert old.verify().events == 14


@pytest.mark.parametrize(
    "change",
    [
        "answer = json_set(answer, '$.passed', json('false'))",
        "answer = json_remove(answer, '$.bits')",
        "answer = json_set(answer, '$.failed_rule', 3)",
        "answer = json_set(answer, '$.claim', 0.99)",
        "outcome = '\"failed\"'",
    ],
)
def test_an_edited_number_or_outcome_is_noticed(old, change):
    assert old.gate(classes(41), beats="prod").passed
    with old._service.vault.database.writing() as connection:
        connection.execute(f"UPDATE events SET {change} WHERE number = 12")
    result = old.verify(strict=False)
    assert not result.ok and "event 12" in result.problem
