"""Those who hold a token, and their recent refused uploads."""

from dataclasses import dataclass
from typing import Literal

from peekless._holdout.mechanisms.account import OWNER
from peekless._holdout.store.vault import Vault

Role = Literal["team", "ci", "host"]


@dataclass(frozen=True)
class Member:
    id: int
    name: str
    role: Role
    revoked: bool

    @property
    def account(self) -> str:
        """Whose bits its questions are."""
        return self.name if self.role == "team" else OWNER


def all_members(vault: Vault) -> list[Member]:
    """In the order that they were added."""
    return _members(vault, "true ORDER BY id")


def roles(vault: Vault) -> set[Role]:
    return {role for (role,) in vault.database.fetch("SELECT DISTINCT role FROM members")}


def member_with_id(vault: Vault, id: int) -> Member | None:
    return next(iter(_members(vault, "id = ?", id)), None)


def member_with_hash(vault: Vault, token_hash: str) -> Member | None:
    return next(iter(_members(vault, "token_hash = ?", token_hash)), None)


def member_named(vault: Vault, folded: str) -> Member | None:
    return next(iter(_members(vault, "folded = ?", folded)), None)


def insert_member(vault: Vault, name: str, folded: str, role: Role, token_hash: str) -> Member:
    with vault.database.writing() as connection:
        cursor = connection.execute(
            "INSERT INTO members (name, folded, role, token_hash) VALUES (?, ?, ?, ?)",
            [name, folded, role, token_hash],
        )
    assert cursor.lastrowid is not None
    return Member(cursor.lastrowid, name, role, False)


def put_token_hash(vault: Vault, member: Member, token_hash: str | None) -> None:
    """None revokes the member's token."""
    vault.database.change("UPDATE members SET token_hash = ? WHERE id = ?", [token_hash, member.id])


def nth_latest_refusal(vault: Vault, member: Member, nth: int, after: str) -> str | None:
    """Its time, if the member has had so many refusals after that time."""
    query = "SELECT time FROM refusals WHERE member = ? AND time > ? ORDER BY time DESC LIMIT 1 OFFSET ?"
    return next((time for (time,) in vault.database.fetch(query, [member.id, after, nth - 1])), None)


def add_refusal(vault: Vault, member: Member, time: str, forget_until: str) -> None:
    with vault.database.writing() as connection:
        connection.execute("DELETE FROM refusals WHERE member = ? AND time <= ?", [member.id, forget_until])
        connection.execute("INSERT INTO refusals VALUES (?, ?)", [member.id, time])


def _members(vault: Vault, where: str, *values: object) -> list[Member]:
    rows = vault.database.fetch(
        f"SELECT id, name, role, token_hash IS NULL FROM members WHERE {where}", values
    )
    return [Member(id, name, role, bool(revoked)) for id, name, role, revoked in rows]
