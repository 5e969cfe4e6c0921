"""The candidates in the table of runs, up to their start on the scored rows and after their answer.

A run is queued; running, while the worker has it on the dev rows; started, once it has been given the scored rows;
and answered. Until it has started it can be refused instead, for free. `store/runs.py` starts and answers it.
"""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal

from peekless._holdout.store.vault import Vault, matching

# The member's number that stands for the vault's owner, who holds no token.
NO_MEMBER = 0
_PENDING = "state IN ('queued', 'running', 'started')"
_COLUMNS = "request, number, member, team, arrived, kind, state, starts, secret_starts, event, error, message"


@dataclass(frozen=True)
class Queued:
    """`kind` and `options` are its request's. `starts` counts the times that a worker has taken it up."""

    options: dict[str, Any]
    number: int
    member: int
    team: str
    arrived: str
    kind: str
    state: Literal["queued", "running", "started", "answered", "refused"]
    starts: int
    secret_starts: int
    event: int | None
    error: str | None
    message: str | None

    @property
    def shown_state(self) -> Literal["queued", "running", "answered", "refused"]:
        """The moment at which it reached the scored rows is not told."""
        return "running" if self.state == "started" else self.state


def add(
    vault: Vault,
    *,
    member: int,
    team: str,
    key: str | None,
    arrived: str,
    kind: str,
    options: Mapping[str, Any],
    file: str,
    candidate: bytes,
) -> Queued:
    with vault.database.writing() as connection:
        cursor = connection.execute(
            "INSERT INTO runs (member, team, key, arrived, kind, request, state, file, candidate) "
            "VALUES (?, ?, ?, ?, ?, ?, 'queued', ?, ?)",
            [member, team, key, arrived, kind, json.dumps(options), file, candidate],
        )
        return find(vault, number=cursor.lastrowid)[0]


def find(
    vault: Vault,
    *,
    number: int | None = None,
    member: int | None = None,
    key: str | None = None,
    last: int | None = None,
) -> list[Queued]:
    """The runs that match all that is given, oldest first: all of them, or the `last` few."""
    return _select(vault, *matching({"number = ?": number, "member = ?": member, "key = ?": key}), last)


def pending(vault: Vault) -> list[Queued]:
    return _select(vault, _PENDING, [])


def take_next(vault: Vault) -> Queued | None:
    """One that was cut short; or else the askers take turns, so that a long queue holds up only its own."""
    with vault.database.writing() as connection:
        found = connection.execute(
            f"""SELECT number FROM runs AS waiting WHERE request IS NOT NULL AND {_PENDING} ORDER BY state = 'queued',
            (SELECT coalesce(max(turn), 0) FROM runs WHERE member = waiting.member), number LIMIT 1"""
        ).fetchone()
        if found is None:
            return None
        connection.execute(
            """UPDATE runs SET starts = starts + 1, turn = (SELECT coalesce(max(turn), 0) + 1 FROM runs),
            state = CASE state WHEN 'queued' THEN 'running' ELSE state END WHERE number = ?""",
            found,
        )
        return find(vault, number=found[0])[0]


def end_free(vault: Vault, number: int, error: str | None = None, message: str | None = None) -> None:
    """End a run that has not started: refused with this error, or with none answered by its dev results."""
    vault.database.change(
        "UPDATE runs SET state = ?, error = ?, message = ? WHERE number = ? AND state = 'running'",
        ["answered" if error is None else "refused", error, message, number],
    )


def candidate(vault: Vault, number: int) -> tuple[str, bytes]:
    """The name that the harness sees, and the content."""
    ((name, content),) = vault.database.fetch("SELECT file, candidate FROM runs WHERE number = ?", [number])
    return name, content


def drop_candidate(vault: Vault, number: int) -> None:
    vault.database.change("UPDATE runs SET candidate = NULL WHERE number = ?", [number])


def put_dev(vault: Vault, number: int, result: Mapping[str, Any]) -> None:
    vault.database.change("UPDATE runs SET dev = ? WHERE number = ?", [json.dumps(result), number])


def dev_of(vault: Vault, number: int) -> Any:
    """A run's results on the dev rows, or None."""
    ((text,),) = vault.database.fetch("SELECT dev FROM runs WHERE number = ?", [number])
    return text and json.loads(text)


def _select(vault: Vault, where: str, values: list[Any], last: int | None = None) -> list[Queued]:
    rows = vault.database.fetch(
        f"SELECT {_COLUMNS} FROM runs WHERE request IS NOT NULL AND {where} ORDER BY number DESC LIMIT ?",
        [*values, last or -1],
    )
    return [Queued(json.loads(request), *others) for request, *others in reversed(rows)]
