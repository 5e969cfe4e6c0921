"""The vault's tables. docs/reference/storage.md describes them."""

import sqlite3

from peekless._storage.format import Format

# Each of these holds values by name, with a checksum.
KEYED = ("facts", "accounts", "models", "secrets")

TABLES = (
    "".join(
        f"CREATE TABLE {table} (name TEXT PRIMARY KEY, checksum INTEGER NOT NULL, value BLOB NOT NULL);"
        for table in KEYED
    )
    + """
    CREATE TABLE events (
        number INTEGER PRIMARY KEY, time TEXT NOT NULL, team TEXT NOT NULL, kind TEXT NOT NULL,
        question TEXT NOT NULL, outcome TEXT NOT NULL, answer TEXT NOT NULL, key TEXT);
    CREATE UNIQUE INDEX events_by_key ON events (team, key) WHERE key IS NOT NULL;
    CREATE INDEX events_by_team ON events (team, time);
    CREATE INDEX events_by_kind ON events (kind);

    CREATE TABLE entries (
        number INTEGER NOT NULL, position INTEGER NOT NULL, team TEXT NOT NULL, name TEXT, version INTEGER,
        guess REAL, origin TEXT, by_run INTEGER NOT NULL, candidate INTEGER, failed INTEGER NOT NULL,
        withdrawn INTEGER NOT NULL, chosen INTEGER NOT NULL, leads INTEGER NOT NULL, lead TEXT, kept TEXT,
        PRIMARY KEY (number, position)) WITHOUT ROWID;
    CREATE INDEX baselines ON entries (name) WHERE version IS NOT NULL;
    CREATE INDEX leaders ON entries (team) WHERE lead IS NOT NULL;
    CREATE INDEX choices ON entries (team) WHERE chosen;

    CREATE TABLE runs (
        number INTEGER PRIMARY KEY, team TEXT NOT NULL, state TEXT NOT NULL, key TEXT, question TEXT, lock TEXT,
        event INTEGER, member INTEGER, arrived TEXT, kind TEXT, request TEXT, starts INTEGER NOT NULL DEFAULT 0,
        secret_starts INTEGER NOT NULL DEFAULT 0, turn INTEGER, error TEXT, message TEXT, file TEXT, dev TEXT,
        candidate BLOB);
    CREATE UNIQUE INDEX runs_by_key ON runs (member, key);
    CREATE INDEX runs_by_state ON runs (state);

    CREATE TABLE members (
        id INTEGER PRIMARY KEY, name TEXT NOT NULL, folded TEXT NOT NULL UNIQUE, role TEXT NOT NULL,
        token_hash TEXT UNIQUE);
    CREATE TABLE refusals (member INTEGER NOT NULL, time TEXT NOT NULL);
    CREATE INDEX refusals_by_member ON refusals (member, time)
"""
)


def _migrate(connection: sqlite3.Connection) -> None:
    from peekless._holdout.migration.vaults import migrate

    migrate(connection)


FORMAT = Format(
    noun="vault",
    application_id=int.from_bytes(b"PkHo"),
    version=3,
    schema=TABLES,
    upgrades={1: "", 2: _migrate},  # Formats 1 and 2 have the same tables.
)
