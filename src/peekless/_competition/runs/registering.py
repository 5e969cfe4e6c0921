"""The host's harness. It is checked when it is stored, so that a mistake is the host's to see and not an asker's."""

import os
from dataclasses import asdict, replace
from pathlib import Path

from peekless._errors import InputError
from peekless._holdout.harness.hosted import Candidate, HostedHarness, Registration
from peekless._holdout.harness.placeholders import placeholders_in
from peekless._holdout.record.entries import eligible
from peekless._holdout.service import Service
from peekless._holdout.store import entries
from peekless._holdout.store.vault import Vault
from peekless._shared.checks import number
from peekless._shared.text import quoted
from peekless._tables.logs.choice import choice_texts, require_readable

_LONGEST_WAIT = 30 * 24 * 3600


def register(service: Service, wanted: Registration) -> Registration:
    """Store `wanted` in place of any earlier harness. Runs that have not started yet will use it."""
    if os.name != "posix":
        raise InputError("A hosted harness needs Linux or another POSIX system. Serve this vault from one.")
    if "candidate" in placeholders_in(wanted.command[:1]):
        raise InputError(
            "A candidate is never run as a program. Name your own program first, and give it {candidate}."
        )
    if wanted.answer_after is not None:
        number("--answer-after", wanted.answer_after, above=0, at_most=_LONGEST_WAIT)
    if wanted.workspace is not None:
        wanted = replace(wanted, workspace=_checked_workspace(Path(wanted.workspace)))
    number("--timeout", wanted.timeout, above=0)
    service.check_metric()
    layout = service.as_asker(service.asker, choice_texts(wanted.choose)).layout
    require_readable(layout)
    HostedHarness(wanted, Candidate("candidate", b"")).check_for(service.ids)
    service.vault.put_fact("harness", asdict(wanted))
    return wanted


def unregister(vault: Vault) -> None:
    needed_registration(vault)
    vault.put_fact("harness", None)


def registration(vault: Vault) -> Registration | None:
    stored: Registration | None = vault.fact("harness", Registration | None)
    return stored


def needed_registration(vault: Vault) -> Registration:
    if (registered := registration(vault)) is None:
        raise InputError(
            "This holdout has no harness of its own to run a candidate. Its host can register one with "
            "`peekless harness set`."
        )
    return registered


def takes_uploads(vault: Vault) -> bool:
    """Whether a team or a CI token may send results that it made itself."""
    registered = registration(vault)
    return registered is None or registered.allow_uploads


def uploads_that_count(vault: Vault) -> set[int]:
    """The teams' uploaded entries that are on the board, or can be final."""
    with vault.database.reading():
        if not entries.has_uploads(vault):
            return set()
        period, uploads = vault.period, [it for it in entries.find(vault) if it.team and not it.by_run]
        leading = {it.lead.number for it in vault.positions().values() if it.lead}
    can_be_final = {it.number for it in uploads if period.settings.reserve_rows and eligible(it, period)}
    return can_be_final | (leading & {it.number for it in uploads})


def _checked_workspace(folder: Path) -> str:
    shown = quoted(str(folder), 200)
    if not folder.is_dir() or not os.access(folder, os.W_OK | os.X_OK):
        raise InputError(f"The workspace {shown} is not a folder that you can write in. Make it first.")
    status = folder.stat()
    if status.st_uid != os.geteuid() or status.st_mode & 0o022:
        raise InputError(
            f"The workspace {shown} must be yours, and nobody else may write in it. Use `chmod 710` on it."
        )
    if os.geteuid() != 0 and status.st_gid not in (os.getegid(), *os.getgroups()):
        raise InputError(f"You are not in the group of the workspace {shown}. Join it, or use `chgrp`.")
    return str(folder.resolve())
