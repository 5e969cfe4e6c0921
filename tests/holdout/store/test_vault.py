import json
import shutil
import sqlite3
import tempfile
from contextlib import closing
from dataclasses import asdict
from pathlib import Path

import numpy as np
import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, rule

from peekless import Holdout, InputError, StorageError
from tests.inner import vault_of

LABELS = np.arange(400) % 3


def entry(hits):
    return np.where(np.arange(len(LABELS)) < hits, LABELS, (LABELS + 1) % 3)


@pytest.fixture
def vault(tmp_path):
    holdout = Holdout.create(tmp_path / "vault", labels=LABELS)
    for hits in (200, 100, 300):
        holdout.submit(entry(hits), guess=0.5)
    vault_of(holdout).database.close()
    return tmp_path / "vault"


def edit(vault, statement):
    with closing(sqlite3.connect(vault / "vault.sqlite")) as connection, connection:
        assert connection.execute(statement).rowcount != 0


def test_a_vault_is_never_overwritten(vault):
    before = (vault / "vault.sqlite").read_bytes()
    with pytest.raises(StorageError, match="exists already"):
        Holdout.create(vault, labels=[0, 1])
    assert (vault / "vault.sqlite").read_bytes() == before


def test_a_vault_takes_only_a_new_or_empty_folder(tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    for path in (tmp_path, tmp_path / "notes.txt", tmp_path / "notes.txt" / "vault"):
        with pytest.raises(StorageError, match=r"not an empty folder|Cannot make"):
            Holdout.create(path, items=10)
    (tmp_path / "empty").mkdir()
    assert Holdout.create(tmp_path / "empty", items=10).status().rows == 10
    assert (tmp_path / "notes.txt").read_text() == "mine"


def test_refused_settings_leave_nothing_behind(tmp_path):
    with pytest.raises(InputError):
        Holdout.create(tmp_path / "vault", labels=LABELS, step=-1)
    assert not list(tmp_path.iterdir())


def test_odd_characters_in_a_path_stay_a_path(tmp_path):
    Holdout.create(tmp_path / "a?mode=memory#b %41", items=10).submit(np.ones(10))
    assert Holdout.open(tmp_path / "a?mode=memory#b %41").status().submissions == 1


def test_a_vault_that_was_removed_while_open_answers_no_more(vault):
    holdout = Holdout.open(vault)
    holdout.estimate(LABELS)
    shutil.rmtree(vault)
    with pytest.raises(StorageError, match="removed or replaced"):
        holdout.estimate(LABELS)


def test_opening_makes_no_vault(tmp_path):
    with pytest.raises(StorageError, match="There is no vault"):
        Holdout.open(tmp_path)
    assert not list(tmp_path.iterdir())


def test_the_vault_scores_against_its_own_copy():
    labels = LABELS.copy()
    holdout = Holdout.create(None, labels=labels)
    labels[:] = 7
    assert holdout.submit(LABELS).best_score == 1


def test_a_newer_format_is_refused(vault):
    edit(vault, "PRAGMA user_version = 4")
    with pytest.raises(StorageError, match=r"format 4.*Upgrade"):
        Holdout.open(vault)


@pytest.mark.parametrize(
    "damage", [lambda data: b"", lambda data: data[: len(data) // 2], lambda data: b"id,label\n" * 999]
)
def test_a_damaged_file_is_refused_and_left_alone(vault, damage):
    file = vault / "vault.sqlite"
    file.write_bytes(damaged := damage(file.read_bytes()))
    with pytest.raises(StorageError, match="damaged"):
        Holdout.open(vault).submit(LABELS)
    assert file.read_bytes() == damaged


@pytest.mark.parametrize(
    "statement",
    [
        "DELETE FROM events WHERE number = 3",
        "DELETE FROM accounts",
        "DELETE FROM secrets WHERE name = 'labels'",
        "DELETE FROM facts WHERE name = 'tally'",
        "DROP TABLE accounts",
        "UPDATE accounts SET value = CAST(replace(CAST(value AS TEXT), '0.7', '0.9') AS BLOB)",
        "UPDATE secrets SET value = zeroblob(length(value))",
        "UPDATE facts SET value = CAST(replace(CAST(value AS TEXT), '0.95', '0.5') AS BLOB)",
    ],
)
def test_damaged_content_stops_the_next_answer_and_verify(vault, statement):
    edit(vault, statement)
    with pytest.raises(StorageError, match="damaged"):
        Holdout.open(vault).submit(LABELS)
    with pytest.raises(StorageError, match="damaged"):
        Holdout.open(vault).verify()


@pytest.mark.parametrize(
    ("statement", "event"),
    [
        ("UPDATE events SET answer = json_set(answer, '$.low', 0.7) WHERE number = 3", 3),
        ("UPDATE events SET answer = json_set(answer, '$.bits', 1.0) WHERE number = 2", 2),
        ("UPDATE events SET outcome = '[0, 3]' WHERE number = 3", 3),
        ("UPDATE events SET question = json_set(question, '$.guess', 0.75) WHERE number = 1", 1),
        ("UPDATE events SET kind = 'baseline/1' WHERE number = 2", 2),
        ("DELETE FROM events WHERE number = 2", 2),
    ],
)
def test_verify_names_the_first_edited_event(vault, statement, event):
    edit(vault, statement)
    with pytest.raises(StorageError, match=f"does not verify at event {event}"):
        Holdout.open(vault).verify()


def test_the_exported_record_verifies_without_the_vault(vault, tmp_path, cli):
    record = cli("history", vault, "--json").json
    (vault / "vault.sqlite").unlink()
    file = tmp_path / "record.json"
    file.write_text(json.dumps(record))
    assert cli("verify", file, "--json").json == {
        "ok": True,
        "events": 3,
        "bits": record["events"][-1]["answer"]["bits"],
    }
    for change, words in [
        ({"format": 4}, "newer"),
        ({"events": record["events"][1:]}, "event 1"),
        ({"settings": 3}, "not a public"),
    ]:
        file.write_text(json.dumps({**record, **change}))
        ran = cli("verify", file)
        assert (ran.status, words in ran.err) == (2, True)


def test_a_backup_is_a_whole_vault(vault, tmp_path, cli):
    busy = Holdout.open(vault)
    latest = busy.estimate(LABELS)
    assert cli("backup", vault, tmp_path / "copy").status == 0
    assert Holdout.open(tmp_path / "copy").verify().bits == latest.bits
    assert cli("backup", vault, tmp_path / "copy").status == 2


class StoredLikeInMemory(RuleBasedStateMachine):
    """Reopening, retrying and refusing change nothing: a vault answers as a holdout that had none of them."""

    def __init__(self):
        super().__init__()
        self.folder = tempfile.TemporaryDirectory()
        self.path = Path(self.folder.name, "vault")
        self.stored, self.plain = (
            Holdout.create(self.path, labels=LABELS),
            Holdout.create(None, labels=LABELS),
        )
        self.asked = []

    @rule(
        call=st.sampled_from(
            [("submit", {}), ("estimate", {}), ("check", {"within": 0.2}), ("gate", {"at_least": 0.5})]
        ),
        hits=st.integers(0, len(LABELS)),
        guess=st.floats(0, 1),
    )
    def ask(self, call, hits, guess):
        method, options = call[0], {**call[1], "guess": guess}
        keyed = {**options, "key": str(len(self.asked))}
        answer = getattr(self.stored, method)(entry(hits), **keyed)
        assert answer == getattr(self.plain, method)(entry(hits), **options)
        self.asked.append((method, keyed, answer))

    @rule(pick=st.integers(0, 99))
    def retry(self, pick):
        for method, options, answer in self.asked[pick % (len(self.asked) or 1) :][:1]:
            assert getattr(self.stored, method)(LABELS, **options) == answer

    @rule(bad=st.sampled_from([LABELS[1:], np.full(len(LABELS), np.nan), None]))
    def refuse(self, bad):
        with pytest.raises(InputError):
            self.stored.submit(bad)

    @rule()
    def reopen(self):
        self.stored = Holdout.open(self.path)

    @invariant()
    def agrees(self):
        assert asdict(self.stored.status()) == asdict(self.plain.status())

    def teardown(self):
        assert self.stored.verify().events == len(self.asked)
        self.folder.cleanup()


TestStoredLikeInMemory = StoredLikeInMemory.TestCase
TestStoredLikeInMemory.settings = settings(max_examples=12, stateful_step_count=15)
