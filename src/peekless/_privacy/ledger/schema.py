"""The ledger's tables. docs/reference/privacy.md describes them."""

from peekless._storage.database import Format

_FIRST = """
    CREATE TABLE budget (epsilon REAL NOT NULL, delta REAL NOT NULL);
    CREATE TABLE charges (
        id INTEGER PRIMARY KEY, label TEXT NOT NULL, epsilon REAL NOT NULL, delta REAL NOT NULL,
        bound TEXT NOT NULL, releases TEXT NOT NULL
    );
    CREATE TABLE searches (
        charge INTEGER PRIMARY KEY REFERENCES charges, name TEXT NOT NULL UNIQUE, settings TEXT NOT NULL,
        runs INTEGER, started INTEGER, sample_key BLOB
    );
    CREATE TABLE leaders (
        charge INTEGER PRIMARY KEY REFERENCES searches, score TEXT NOT NULL, fault TEXT,
        tie TEXT NOT NULL, checked TEXT NOT NULL, pickled BLOB NOT NULL
    )
"""

_FROM_1 = """
    ALTER TABLE budget ADD COLUMN accounting TEXT NOT NULL DEFAULT 'sum';
    ALTER TABLE charges ADD COLUMN mu REAL;
    ALTER TABLE charges ADD COLUMN slack REAL;
    ALTER TABLE searches ADD COLUMN seed BLOB;
    CREATE TABLE flights (
        charge INTEGER NOT NULL REFERENCES searches, position INTEGER NOT NULL, seed BLOB NOT NULL, pick BLOB,
        losses INTEGER NOT NULL, PRIMARY KEY (charge, position)
    );
    CREATE TABLE finals (
        charge INTEGER PRIMARY KEY REFERENCES searches, fault TEXT, checked TEXT NOT NULL,
        pickled BLOB NOT NULL
    );
    CREATE TABLE answers (
        charge INTEGER NOT NULL REFERENCES searches, position INTEGER NOT NULL, asked BLOB NOT NULL,
        winner BLOB, PRIMARY KEY (charge, position)
    )
"""

_FROM_2 = """
    ALTER TABLE searches ADD COLUMN drawn BLOB;
    UPDATE searches SET settings = json_remove(settings, '$.remakes_runs')
"""

FORMAT = Format(
    noun="privacy ledger",
    application_id=int.from_bytes(b"PkLp"),
    version=3,
    schema=f"{_FIRST};{_FROM_1};{_FROM_2}",
    upgrades={1: _FROM_1, 2: _FROM_2},
    secure_delete=True,
)
