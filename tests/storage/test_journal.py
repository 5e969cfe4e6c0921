"""One file holds every commit, through logs left behind, upgrades, kills and crowds."""

import os
import shutil
import signal
import sqlite3
import subprocess
import sys
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import pytest

from peekless import ClosedError, StorageError
from peekless._storage.database import Database, Format
from peekless._storage.files import write_file

FIRST = Format("book", 7, 1, "CREATE TABLE lines (value)", secure_delete=True)
SECOND = replace(FIRST, version=2, upgrades={1: "CREATE TABLE more (it); INSERT INTO lines VALUES ('a;b')"})
KILL = "os.kill(os.getpid(), signal.SIGKILL)"


def start(code, path):
    head = "from tests.storage.test_journal import *; path = Path(sys.argv[1])\n"
    return subprocess.Popen([sys.executable, "-c", head + code, path], cwd=Path(__file__).parents[2])


def add(database, value):
    with database.writing() as connection:
        connection.execute("INSERT INTO lines VALUES (?)", [value])


def lines(path, format=FIRST):
    with closing(Database.open(path, format)) as database, database.reading() as connection:
        return [value for (value,) in connection.execute("SELECT value FROM lines")]


def with_log(path):
    connection = sqlite3.connect(path, isolation_level=None)
    connection.executescript("PRAGMA journal_mode = WAL; INSERT INTO lines VALUES ('logged')")
    return connection


@pytest.fixture
def path(tmp_path):
    with Database.creating(tmp_path / "own" / "book", FIRST, own_folder=True):
        pass
    return tmp_path / "own" / "book"


def test_a_copy_after_a_kill_holds_every_commit_and_nothing_else(path, tmp_path):
    code = f"it = Database.open(path, FIRST); add(it, 1)\nwith it.writing(): add(it, bytes(10**7)); {KILL}"
    assert start(code, path).wait() == -signal.SIGKILL
    assert lines(Path(shutil.copy(path, tmp_path / "copy"))) == lines(path) == [1]


def test_a_crowd_converts_a_leftover_log_and_upgrades_once(path):
    assert start(f"it = with_log(path); {KILL}", path).wait() == -signal.SIGKILL
    assert Path(f"{path}-wal").stat().st_size
    code = "it = Database.open(path, SECOND)\nfor n in range(20): add(it, n); lines(path, SECOND)"
    assert [it.wait() for it in [start(code, path) for _ in range(4)]] == [0] * 4
    assert [it.name for it in path.parent.iterdir()] == ["book"]
    assert path.read_bytes()[18] == 1
    found = lines(path, SECOND)
    assert (found[:2], sorted(found[2:])) == (["logged", "a;b"], sorted([*range(20)] * 4))


@pytest.mark.parametrize("log", ["none", "empty", "left"])
def test_an_older_file_is_read_as_migrated_and_only_a_commit_changes_it(path, tmp_path, log):
    if log != "none":
        assert start(f"it = with_log(path); {KILL if log == 'left' else 'it.close()'}", path).wait() <= 0
    before, logged = path.read_bytes(), ["logged"] * (log != "none")
    reader, writer = Database.open(path, SECOND), Database.open(path, SECOND)
    reader.backup(tmp_path / "copy")
    assert lines(path, SECOND) == lines(tmp_path / "copy", SECOND) == [*logged, "a;b"]
    assert path.read_bytes() == before
    assert log == "left" or [it.name for it in path.parent.iterdir()] == ["book"]
    with pytest.raises(KeyError), writer.writing():
        raise KeyError
    assert lines(path) == logged
    add(writer, 1)
    assert reader.fetch("SELECT value FROM lines") == [(it,) for it in (*logged, "a;b", 1)]
    with pytest.raises(StorageError, match="has format 2"):
        lines(path)


def test_a_killed_upgrade_changes_nothing(path):
    kill = f"lambda it: it.pragma('journal_mode') == 'memory' or {KILL}"
    code = (
        f"add(Database.open(path, replace(SECOND, version=3, upgrades={{**SECOND.upgrades, 2: {kill}}})), 1)"
    )
    assert start(code, path).wait() == -signal.SIGKILL
    assert lines(path) == []


def test_a_journal_that_is_kept_between_commits_is_blank_and_goes_at_the_end(path, tmp_path):
    database = Database.open(path, replace(FIRST, secure_delete=False))
    for value in range(3):
        add(database, value)
    assert not any(Path(f"{path}-journal").read_bytes()[:28])
    assert lines(Path(shutil.copy(path, tmp_path / "copy"))) == [0, 1, 2]
    database.close()
    assert [it.name for it in path.parent.iterdir()] == ["book"]


def test_too_old_an_sqlite_is_refused_in_words(path, monkeypatch):
    monkeypatch.setattr(sqlite3, "sqlite_version_info", (3, 22, 0))
    with pytest.raises(StorageError, match=r"needs 3\.31 or later"):
        lines(path)


@pytest.mark.parametrize("erases", [True, False])
def test_a_deleted_secret_is_gone_where_the_format_asks(path, erases):
    database = Database.open(path, replace(FIRST, secure_delete=erases))
    add(database, b"seed" * 5000)
    with database.writing() as connection:
        connection.execute("DELETE FROM lines")
    assert any(b"seedseed" in file.read_bytes() for file in path.parent.iterdir()) != erases


def test_use_after_closing_says_so(path):
    database = Database.open(path, FIRST)
    database.close()
    database.close()
    with pytest.raises(ClosedError, match="was closed"):
        add(database, 1)


def test_neither_a_half_read_cursor_nor_a_backups_check_holds_up_a_writer(path, tmp_path):
    database, other = Database.open(path, FIRST), Database.open(path, FIRST)
    for value in range(3):
        add(database, value)
    with database.reading() as connection:
        cursor = connection.execute("SELECT value FROM lines")
        cursor.fetchone()
    database.backup(tmp_path / "copy", lambda _: add(other, 3))
    assert (lines(tmp_path / "copy"), lines(path)) == ([0, 1, 2], [0, 1, 2, 3])


@pytest.mark.parametrize("cut", [1, 4096, 9000])
def test_a_truncated_file_is_not_backed_up(path, tmp_path, cut):
    database = Database.open(path, FIRST)
    add(database, b"x" * 20_000)
    os.truncate(path, path.stat().st_size - cut)
    with pytest.raises(StorageError, match="damaged"):
        database.backup(tmp_path / "new" / "book", own_folder=True)
    assert [it.name for it in tmp_path.iterdir()] == ["own"]


@pytest.mark.parametrize(
    "code",
    [
        "with Database.creating(new / 'book', FIRST, own_folder=True): pass",
        "Database.open(path, FIRST).backup(new / 'book', own_folder=True)",
        "write_file(path, b'other', replace=True)",
    ],
)
def test_a_killed_write_leaves_only_a_hidden_draft(path, tmp_path, code):
    head = f"new = path.parents[1] / 'new'; os.fsync = lambda _: {KILL}\n"
    assert start(head + code, path).wait() == -signal.SIGKILL
    files = [it for it in tmp_path.rglob("*") if it.is_file() and not it.name.startswith(".new-")]
    assert (files, lines(path)) == ([path], [])


def test_files_replace_only_when_asked_and_failures_leave_nothing(tmp_path):
    write_file(tmp_path / "file", b"one", private=True)
    with pytest.raises(FileExistsError):
        write_file(tmp_path / "file", b"two")
    write_file(tmp_path / "file", b"three", replace=True)
    with (
        pytest.raises(StorageError, match="too long"),
        Database.creating(tmp_path / "a" / "b" / ("n" * 300), FIRST, own_folder=True),
    ):
        pass
    assert [(it.read_bytes(), it.stat().st_mode & 0o777) for it in tmp_path.iterdir()] == [(b"three", 0o600)]
