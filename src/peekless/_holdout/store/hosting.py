"""What a competition arranges that binds every way into its vault, the host's own calls included."""

from datetime import UTC, datetime

from peekless._errors import InputError
from peekless._holdout.mechanisms.account import OWNER
from peekless._holdout.store import entries, runs
from peekless._holdout.store.vault import Vault
from peekless._shared.text import counted


def teams(vault: Vault) -> list[str]:
    """The teams that were given a token or have asked, in the order that they came."""
    members = vault.database.fetch("SELECT name FROM members WHERE role = 'team' ORDER BY id")
    askers = vault.database.fetch("SELECT name FROM accounts WHERE name != '' ORDER BY rowid")
    return list(dict.fromkeys(name for (name,) in members + askers))


def count_members(vault: Vault) -> int:
    """No member is ever removed or renamed."""
    return int(vault.database.fetch("SELECT coalesce(max(id), 0) FROM members")[0][0])


def taken_places(vault: Vault) -> set[str]:
    """Those who share the holdout's confidence: each that has asked, is asking, or holds a token."""
    members = vault.database.fetch("SELECT name, role FROM members WHERE token_hash IS NOT NULL")
    holders = {name if role == "team" else OWNER for name, role in members}
    return holders | vault.askers() | {run.team for run in runs.started(vault)}


def refuse_early_reveal(vault: Vault) -> None:
    if (deadline := _deadline(vault)) is not None and datetime.now(UTC) < deadline:
        raise InputError(
            f"The deadline is {deadline:%Y-%m-%d %H:%M} UTC, and a reveal cannot be undone. Wait, or end the "
            "competition early with `peekless competition set VAULT --deadline now`."
        )
    if waiting := runs.count_waiting(vault):
        raise InputError(
            f"The harness has {counted(waiting, 'run')} to finish, which a reveal would shut out. Wait "
            "until `peekless harness show` lists none as queued or running."
        )


def refuse_late_rows(vault: Vault) -> None:
    """An upload has nothing for new rows, and after the deadline no team can replace it."""
    deadline = _deadline(vault)
    if deadline is not None and datetime.now(UTC) >= deadline and entries.has_uploads(vault):
        raise InputError(
            "The deadline has passed, so the teams cannot upload their entries again for other rows. Nothing was "
            "changed. Give them more time first, with `peekless competition set VAULT --deadline TIME`."
        )


def _deadline(vault: Vault) -> datetime | None:
    deadline = (vault.fact("rules") or {}).get("deadline")
    return None if deadline is None else datetime.fromisoformat(deadline)
