"""What holds for every stored example, whatever its format."""

import json
import os
import shutil
import sqlite3
import tempfile
from contextlib import closing
from dataclasses import asdict
from pathlib import Path

import numpy as np
import pytest

from peekless import ClosedError, CustomMetric, Holdout, InputError, StorageError
from peekless._holdout.holdout import service_of
from peekless._holdout.record import codecs
from peekless._holdout.service import Asker
from tests.holdout.store.kills import in_new_interpreter, left_by_kills
from tests.inner import sample_of, vault_of

FROZEN = Path(__file__).parents[2] / "frozen"
EXAMPLES = sorted(str(file.parent.relative_to(FROZEN)) for file in FROZEN.rglob("vault.sqlite"))
METRICS = {
    "vault-1/custom": {"name": "same"},
    "vault-2/custom": {"name": "agreement", "expects": "class"},
    "vault-3/custom": {"name": "same", "per_row": True, "score_range": (0, 1)},
}
each_example = pytest.mark.parametrize("name", EXAMPLES)


def thaw(name, tmp_path):
    return Path(shutil.copytree(FROZEN / name, tmp_path / "vault"))


def opened(name, folder):
    def same(labels, given):
        return 1.0 * (labels == given) if METRICS[name].get("per_row") else np.mean(labels == given)

    return Holdout.open(
        folder, metric=METRICS.get(name) and CustomMetric(same, higher_is_better=True, **METRICS[name])
    )


def stored(folder, query):
    with closing(sqlite3.connect(f"file:{folder}/vault.sqlite?immutable=1", uri=True)) as connection:
        return connection.execute(query).fetchall()


def edit(folder, statement):
    with closing(sqlite3.connect(folder / "vault.sqlite")) as connection, connection:
        assert connection.execute(statement).rowcount


def perfect(holdout):
    sample = sample_of(holdout)
    labels, layout = sample.columns.labels, sample.settings.layout
    if labels is None:
        values = [dict.fromkeys(layout.score_names, 1.0) if layout.scores[1:] else 1.0] * len(sample.ids)
    elif sample.settings.metric == "log_loss" and not isinstance(labels, np.ndarray):
        values = np.eye(len(labels.texts))[labels.codes]
    elif isinstance(labels, np.ndarray):
        values = labels.tolist()
    else:
        values = [labels.texts[code] for code in labels.codes]
    return (
        values
        if sample.ids.are_positions and labels is not None
        else dict(zip(sample.ids.texts(), values, strict=True))
    )


@each_example
def test_reading_shows_every_event_as_it_was_and_changes_nothing(name, tmp_path, cli):
    folder = thaw(name, tmp_path)
    before = (folder / "vault.sqlite").read_bytes(), folder.stat().st_mtime_ns
    rows = stored(folder, "SELECT number, time, team, kind, question, outcome, answer FROM events")
    with Holdout.open(folder) as holdout:
        assert [list(vars(it).values()) for it in holdout.history()] == [
            [*row[:4], *map(json.loads, row[4:])] for row in rows
        ]
        verified = holdout.verify()
        assert (verified.events, verified.bits) == (len(rows), holdout.status().bits)
        assert "<html" in holdout.report()
    assert [cli(command, folder).status for command in ("status", "history", "verify")] == [0, 0, 0]
    (tmp_path / "record.json").write_text(cli("history", folder, "--json").out)
    assert cli("verify", tmp_path / "record.json", "--json").json == cli("verify", folder, "--json").json
    assert ((folder / "vault.sqlite").read_bytes(), folder.stat().st_mtime_ns) == before


@each_example
def test_every_key_replays_before_and_after_the_first_write(name, tmp_path):
    folder = thaw(name, tmp_path)
    keys, holdout = stored(folder, "SELECT number, key FROM events WHERE key NOT NULL"), opened(name, folder)
    seen = asdict(holdout.status())
    for _ in range(2):
        for event, key in ((holdout.history()[number - 1], key) for number, key in keys):
            if codecs.is_charged(event):
                service = service_of(holdout).as_asker(Asker(event.team))
                again = service.ask(codecs.decode_question(event.kind, event.question), [None], key)
                told = event.answer.keys() - {"replayed", "proved", "advice"}
                assert again.replayed and all(getattr(again, it) == event.answer[it] for it in told)
        with vault_of(holdout).database.writing():
            pass
    assert stored(folder, "PRAGMA user_version") == [(3,)]
    assert asdict(Holdout.open(folder).status()) == seen


@each_example
def test_it_takes_new_questions_and_reveals(name, tmp_path):
    holdout = opened(name, thaw(name, tmp_path))
    status, predictions = holdout.status(), perfect(holdout)
    if status.closed:
        with pytest.raises(ClosedError):
            holdout.submit(predictions)
        assert holdout.reveal().score == holdout.history()[-1].answer["score"]
        return
    with vault_of(holdout).database.writing() as connection:
        connection.execute("DELETE FROM facts WHERE name IN ('rules', 'harness')")
    holdout.submit(predictions, name="perfect")
    best = int(status.higher_is_better)
    assert abs(holdout.estimate(predictions).score - best) < 0.1
    assert holdout.status().bits > status.bits
    if status.reserve_rows:
        for run in vault_of(holdout).database.fetch("SELECT number FROM runs WHERE state = 'started'"):
            service_of(holdout).fail_run(*run)
        corrected = name in ("vault-1/classes", "vault-3/migrated")
        assert holdout.reveal(["perfect"]).score == best - corrected / 20
    assert holdout.verify().events > status.events


@pytest.mark.parametrize(
    "change",
    [
        "answer = json_set(answer, '$.low', 0.01) WHERE number = 4",
        "question = json_set(question, '$.guess', 0.25) WHERE number = 1",
        "outcome = '12' WHERE number = 4",
        "time = '2000-01-01T00:00:00.000+00:00' WHERE number = 2",
    ],
)
def test_an_old_event_cannot_change_unnoticed_once_migrated(tmp_path, change):
    folder = thaw("vault-1/classes", tmp_path)
    with Holdout.open(folder) as holdout:
        holdout.estimate(perfect(holdout))
        assert (holdout.verify().events, holdout.verify().not_recomputed) == (12, 11)
    edit(folder, f"UPDATE events SET {change}")
    with pytest.raises(StorageError, match="one of its first 11 events"):
        Holdout.open(folder).verify()


@pytest.mark.parametrize(
    "statement",
    [
        "UPDATE events SET answer = json_set(answer, '$.low', 0.7) WHERE number = 3",
        "UPDATE events SET answer = json_set(answer, '$.bits', 1.0) WHERE number = 5",
        "UPDATE events SET answer = json_set(answer, '$.best_score', 0.9) WHERE number = 2",
        "DELETE FROM events WHERE number = 11",
        "DELETE FROM accounts",
        "DELETE FROM secrets WHERE name = 'baseline/prod'",
        "UPDATE secrets SET value = zeroblob(9) WHERE name = 'entry/1/0'",
    ],
)
def test_a_damaged_old_vault_is_refused_and_left_alone(tmp_path, statement):
    folder = thaw("vault-1/classes", tmp_path)
    edit(folder, statement)
    before = (folder / "vault.sqlite").read_bytes()
    with pytest.raises(StorageError, match="damaged"):
        Holdout.open(folder)
    assert (folder / "vault.sqlite").read_bytes() == before


def test_an_old_export_says_what_was_not_recomputed(tmp_path, cli):
    record = json.loads((FROZEN / "vault-2" / "record.json").read_text())
    ran = cli("verify", FROZEN / "vault-2" / "record.json")
    assert ran.status == 0 and "events 1 to 17 were not recomputed" in ran.out
    record["events"][5]["answer"]["bits"] = 0.5
    (tmp_path / "record.json").write_text(json.dumps(record))
    assert "event 6" in cli("verify", tmp_path / "record.json").err


def test_a_refusal_does_not_migrate(tmp_path):
    folder = thaw("vault-2/team", tmp_path)
    with pytest.raises(InputError, match="No entry"):
        Holdout.open(folder).reveal(["unknown"])
    assert (folder / "vault.sqlite").read_bytes() == (FROZEN / "vault-2/team/vault.sqlite").read_bytes()


@pytest.mark.slow
@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_a_read_only_folder_is_read_and_refuses_writes():
    with tempfile.TemporaryDirectory() as parent:
        Path(parent).chmod(0o755)
        for name in ("vault-1/classes", "vault-2/team"):
            shutil.copytree(FROZEN / name, Path(parent, name))
        Holdout.create(Path(parent, "new", "vault"), labels=["cat", "dog"] * 30).close()
        for path in Path(parent).rglob("*"):
            path.chmod(0o555 if path.is_dir() else 0o444)
        in_new_interpreter(read_without_rights, parent)


def read_without_rights(parent):
    folders = sorted(file.parent for file in Path(parent).rglob("vault.sqlite"))
    for _ in range(2):  # The first pass imports what the second, with no rights, could not.
        for folder in folders:
            holdout = Holdout.open(folder)
            assert holdout.verify().ok and holdout.report() and perfect(holdout)
            if os.getuid():
                with pytest.raises(StorageError, match="cannot be written"):
                    holdout.move_to_dev(1)
        if not os.getuid():
            Holdout.create(None, items=10).move_to_dev(1)
            os.setuid(65534)


def kill_the_first_write(name, parent):
    expected = Holdout.open(thaw(name, Path(parent)))
    predictions, before = perfect(expected), expected.status()
    answer = expected.submit(predictions, key="first")
    for holdout in left_by_kills(
        FROZEN / name, parent, lambda it: it.submit(predictions, key="first"), stride=3
    ):
        assert holdout.status() in (before, expected.status())
        assert holdout.submit(predictions, key="first") == answer
        assert holdout.verify().events == before.events + 1


@pytest.mark.slow
@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.parametrize("name", ["vault-1/classes", "vault-2/team"])
def test_a_kill_at_any_step_of_the_migration_loses_nothing(tmp_path, name):
    in_new_interpreter(kill_the_first_write, name, tmp_path)
