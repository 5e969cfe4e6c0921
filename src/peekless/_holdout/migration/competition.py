"""Moves the members, rules, harness and queue of formats 1 and 2, whose tables were made on first use."""

import json
import sqlite3
from collections.abc import Callable
from typing import Any

RUN_KEYS = "harness-run/"


def migrate(connection: sqlite3.Connection, question_of: Callable[[str], str]) -> dict[str, Any]:
    """Fill `members`, `refusals` and `runs` from the old tables, and give the facts that replace the others."""
    tables = {name for (name,) in connection.execute("SELECT name FROM sqlite_master WHERE type = 'table'")}
    facts = {}
    if "old_competition" in tables:
        connection.execute("INSERT INTO members SELECT id, name, folded, role, token_hash FROM old_members")
        connection.execute("INSERT INTO refusals SELECT member, time FROM old_refusals")
        (facts["rules"],) = connection.execute("SELECT rules FROM old_competition").fetchone()
    if "old_harness" in tables:
        (facts["harness"],) = connection.execute("SELECT registration FROM old_harness").fetchone()
        _move_runs(connection, question_of)
    return {name: json.loads(text) for name, text in facts.items() if text is not None}


def _move_runs(connection: sqlite3.Connection, question_of: Callable[[str], str]) -> None:
    """A start on the scored rows was kept in `attempts`, and in the run itself once its worker had died."""
    connection.execute(
        """INSERT INTO runs (
            number, member, team, key, arrived, kind, request, state, starts, turn, event, error, message, file, dev,
            candidate)
        SELECT number, member, team, key, arrived, question, options, state, starts, turn, event, error, message,
            file, dev, candidate
        FROM old_runs"""
    )
    pending = "SELECT number, team, attempt FROM old_runs WHERE state IN ('queued', 'running')"
    for number, team, earlier in connection.execute(pending).fetchall():
        asked = [team, f"{RUN_KEYS}{number}"]
        event = connection.execute("SELECT number FROM events WHERE team = ? AND key = ?", asked).fetchone()
        latest = connection.execute("SELECT question FROM old_attempts WHERE team = ? AND key = ?", asked)
        starts = [it for it in (earlier, *(question for (question,) in latest)) if it is not None]
        if event is not None:
            connection.execute(
                "UPDATE runs SET state = 'answered', event = ? WHERE number = ?", [*event, number]
            )
        elif starts:
            connection.execute(
                "UPDATE runs SET state = 'started', question = ?, secret_starts = ? WHERE number = ?",
                [question_of(starts[-1]), len(starts), number],
            )
