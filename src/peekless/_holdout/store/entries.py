"""The table of entries, and their stored predictions, which are secret."""

from collections.abc import Iterable
from dataclasses import fields, replace
from operator import attrgetter

import msgspec

from peekless._holdout.mechanisms.account import Lead, Origin
from peekless._holdout.record.encoding import encode
from peekless._holdout.record.entries import Entry, Kept
from peekless._holdout.store.packing import unpack
from peekless._holdout.store.vault import Vault, matching
from peekless._tables.values import Values

_COLUMNS = [field.name for field in fields(Entry)]
_VALUES = attrgetter(*_COLUMNS)
PUT = f"INSERT OR REPLACE INTO entries ({', '.join(_COLUMNS)}) VALUES ({', '.join('?' * len(_COLUMNS))})"


def as_row(entry: Entry) -> list[object]:
    return [encode(it).decode() if isinstance(it, Lead | Origin) else it for it in _VALUES(entry)]


def put(vault: Vault, entry: Entry) -> None:
    vault.database.change(PUT, as_row(entry))


def find(
    vault: Vault,
    *,
    number: int | None = None,
    team: str | None = None,
    name: str | None = None,
    after: int | None = None,
    before: int | None = None,
    led: bool = False,
    chosen: bool = False,
) -> list[Entry]:
    """The submissions that match all that is given, in order. `led` is for those that have been a leader."""
    is_indexed = led or chosen or number is not None
    tests = {
        "number = ?": number,
        "team = ?" if is_indexed else "number IN (SELECT number FROM events WHERE team = ?)": team,
        "name = ?": name,
        "+number > ?" if is_indexed else "number > ?": after,
        "number < ?": before,
    }
    where, values = matching(tests)
    kinds = ["version IS NULL", *["lead IS NOT NULL"] * led, *["chosen"] * chosen]
    return _select(vault, " AND ".join([where, *kinds]), *values)


def summary(vault: Vault) -> list[tuple[int, int, str, str | None, bool]]:
    """Each entry's number, position, team and name, and whether it was withdrawn."""
    return vault.database.fetch("SELECT number, position, team, name, withdrawn FROM entries ORDER BY 1, 2")


def baselines(vault: Vault, name: str) -> list[Entry]:
    """Every version of a baseline."""
    return _select(vault, "version IS NOT NULL AND name = ?", name)


def baseline_versions(vault: Vault) -> dict[str, int]:
    """Each baseline's latest version, by name."""
    query = "SELECT name, max(version) FROM entries WHERE version IS NOT NULL GROUP BY name ORDER BY name"
    return dict(vault.database.fetch(query))


def at(vault: Vault, number: int, position: int) -> Entry:
    for entry in _select(vault, "number = ? AND position = ?", number, position):
        return entry
    raise vault.database.damaged("an entry is missing")


def of_lead(vault: Vault, lead: Lead) -> Entry:
    return at(vault, lead.number, lead.position)


def count_leaders(vault: Vault, team: str, after: int) -> int:
    query = "SELECT count(*) FROM entries WHERE lead IS NOT NULL AND team = ? AND number > ?"
    return int(vault.database.fetch(query, [team, after])[0][0])


def has_uploads(vault: Vault) -> bool:
    """Whether any team has submitted results of its own making."""
    return bool(vault.database.fetch("SELECT 1 FROM entries WHERE team != '' AND NOT by_run LIMIT 1"))


def put_choice(vault: Vault, team: str, entries: Iterable[Entry]) -> None:
    """The submissions that stand for a team at the reveal. With none, its leader does."""
    with vault.database.writing():
        vault.database.change("UPDATE entries SET chosen = false WHERE chosen AND team = ?", [team])
        for entry in entries:
            query = "UPDATE entries SET chosen = true WHERE number = ? AND position = ?"
            vault.database.change(query, entry.place)


def predictions(vault: Vault, entry: Entry) -> Values:
    """Those for the rows that `entry.kept` names. Open rows lie among all rows, and the others' values mean nothing."""
    values: Values = unpack(vault.needed_secret(_secret_name(entry)))
    return values


def keep(vault: Vault, entry: Entry, kept: Kept, packed: bytes | None = None) -> None:
    """Store the entry with these predictions, in place of any that it had."""
    if packed is not None:
        vault.put_secret(_secret_name(entry), packed)
    elif entry.kept is not None:
        vault.drop_secret(_secret_name(entry))
    put(vault, entry if kept == entry.kept else replace(entry, kept=kept))


def drop_reserves(vault: Vault) -> None:
    """Forget the predictions that were kept for a reserve which is no more."""
    names = "SELECT 'entry/' || number || '/' || position FROM entries WHERE kept = 'reserve'"
    vault.database.change(f"DELETE FROM secrets WHERE name IN ({names})")
    vault.database.change("UPDATE entries SET kept = NULL WHERE kept = 'reserve'")


def _secret_name(entry: Entry) -> str:
    return f"entry/{entry.number}/{entry.position}"


def _select(vault: Vault, where: str, *values: object) -> list[Entry]:
    rows = vault.database.fetch(f"SELECT {', '.join(_COLUMNS)} FROM entries WHERE {where}", values)
    stored = [dict(zip(_COLUMNS, row, strict=True)) for row in sorted(rows, key=lambda row: row[:2])]
    for row in stored:
        row |= {name: row[name] and vault.decoded(row[name]) for name in ("lead", "origin")}
    try:
        return msgspec.convert(stored, list[Entry], strict=False)
    except ValueError:
        raise vault.database.damaged("an entry cannot be read") from None
