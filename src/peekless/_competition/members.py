"""Who holds a token. A token is 256 random bits, shown once and stored as its SHA-256 hash."""

import hashlib
import secrets
import unicodedata
from collections.abc import Iterable
from dataclasses import replace

from peekless._errors import AccessDenied, InputError
from peekless._holdout.mechanisms.account import HOST, OWNER
from peekless._holdout.store import members as store
from peekless._holdout.store.hosting import taken_places
from peekless._holdout.store.members import Member as Member
from peekless._holdout.store.members import Role
from peekless._holdout.store.vault import Vault
from peekless._shared.checks import label
from peekless._shared.text import counted, quoted, visible
from peekless._tables.columns.classes import folded

LONGEST_NAME = 100


def authenticate(vault: Vault, token: str | None) -> Member:
    if not token or not token.strip():
        raise AccessDenied(
            "This needs a token, which the host gives out. Set PEEKLESS_TOKEN to it. In a request of your own, send "
            "the header `Authorization: Bearer TOKEN`."
        )
    if member := store.member_with_hash(vault, _hashed(token.strip())):
        return member
    raise AccessDenied(
        "This token is unknown, or was replaced or revoked. Copy it again in full, or ask the host for a new one."
    )


def add_member(vault: Vault, name: str, role: Role = "team") -> tuple[Member, str]:
    """A new member, and its token."""
    with vault.database.writing():
        if earlier := _by_looks(vault).get(_looks(name)):
            raise InputError(
                f"The name {quoted(earlier.name)} is taken. Choose another, or give that team a new token with "
                "`peekless team replace`."
            )
        added = _insert(vault, name, role)
        _check_places(vault)
    return added


def add_teams(vault: Vault, names: Iterable[str]) -> dict[str, str]:
    """Add those that are new, all or none, and give their tokens by name."""
    with vault.database.writing():
        known, tokens = _by_looks(vault), {}
        for name in names:
            if (looks := _looks(name)) not in known:
                known[looks], token = _insert(vault, name, "team")
                tokens[known[looks].name] = token
        _check_places(vault)
    return tokens


def replace_token(vault: Vault, name: str) -> tuple[Member, str]:
    """A new token for a member, revoked or not. The old one stops working."""
    token = _new_token()
    with vault.database.writing():
        member = _set_hash(vault, name, _hashed(token))
        _check_places(vault)
    return member, token


def revoke_token(vault: Vault, name: str) -> Member:
    """The member's entries, bits and place in the standings remain."""
    with vault.database.writing():
        return _set_hash(vault, name, None)


def shown_name(what: str, name: str) -> str:
    """A name that a page can show, or raise `InputError`."""
    text = label(what, name)
    if not visible(text).strip():
        raise InputError(f"{what} has only invisible characters: {text[:20]!a}. Give one that can be read.")
    return text


def _insert(vault: Vault, name: str, role: Role) -> tuple[Member, str]:
    name, token = _checked_name(name), _new_token()
    return store.insert_member(vault, name, _folded(name), role, _hashed(token)), token


def _set_hash(vault: Vault, name: str, token_hash: str | None) -> Member:
    name = label("A team's name", name)
    member = store.member_named(vault, _folded(name)) or _by_looks(vault).get(_looks(name))
    if member is None:
        raise InputError(f"There is no team named {quoted(name)}. `peekless team list` shows them.")
    store.put_token_hash(vault, member, token_hash)
    return replace(member, revoked=token_hash is None)


def _check_places(vault: Vault) -> None:
    """No token is given out that could be turned away for want of a place."""
    if (places := vault.settings.teams) is None:
        return
    taken = taken_places(vault)
    if len(taken) > places:
        host = " The host's own questions and tokens share one of them." if OWNER in taken else ""
        raise InputError(
            f"This vault was made for {counted(places, 'team')}, and that would take {len(taken):,} places.{host} "
            "Nothing was changed. Revoke a team that has not submitted, or make a vault with a greater --teams."
        )


def _checked_name(name: str) -> str:
    text = unicodedata.normalize("NFC", shown_name("A team's name", name).strip())
    if len(text) > LONGEST_NAME:
        raise InputError(
            f"The name {quoted(text)} is past the limit of {LONGEST_NAME} characters. Shorten it."
        )
    if _looks(text) == HOST:
        raise InputError(f"{quoted(HOST)} is what the board calls the host. Choose another name.")
    return text


def _folded(name: str) -> str:
    return " ".join(folded(name).split())


def _looks(name: str) -> str:
    """Names that differ only in case, spacing or invisible characters would pass for each other on a board."""
    return _folded(visible(label("A team's name", name)))


def _by_looks(vault: Vault) -> dict[str, Member]:
    return {_looks(member.name): member for member in store.all_members(vault)}


def _new_token() -> str:
    # Letters and digits alone, so that a double click selects it and nothing takes it for an option.
    return f"peekless_{secrets.token_hex(32)}"


def _hashed(token: str) -> str:
    return hashlib.sha256(token.encode(errors="replace")).hexdigest()
