"""A member's request, put to the holdout under the competition's rules."""

from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any

from peekless._competition import limits
from peekless._competition.access import Forbidden, check_role, shown_answer
from peekless._competition.members import Member
from peekless._competition.runs.registering import takes_uploads
from peekless._errors import InputError
from peekless._holdout.mechanisms.question import Reply
from peekless._holdout.requests import BatchRequest, DevRequest, Request
from peekless._holdout.service import Asker, Service

LONGEST_KEY = 200
# Where each request is sent, under /api/v1/.
ROUTES = {
    "submit": "submissions",
    "estimate": "estimates",
    "check": "checks",
    "compare": "comparisons",
    "gate": "gates",
    "baseline": "baselines",
    "dev": "dev",
}


@dataclass(frozen=True)
class Sender:
    """Who sent a request, when the last of it arrived, and what is to be read from its logs."""

    member: Member
    arrived: datetime
    choose: tuple[str, ...] = ()


def ask(service: Service, sender: Sender, request: Request) -> Any:
    """Each file of a batch uses one entry, `dev` none, and any other question one."""
    vault, member = service.vault, sender.member
    entries = (
        len(request.sources) if isinstance(request, BatchRequest) else int(request.NAME != DevRequest.NAME)
    )

    def admit() -> None:
        if entries and member.role != "host" and not takes_uploads(vault):
            raise Forbidden(
                "This holdout has a harness of its own, and takes no results that were made elsewhere. Send your "
                "candidate to it: `peekless run` takes this server's address and --candidate FILE."
            )
        if member.role == "team":
            limits.check_entries(vault, member.name, entries, sender.arrived)

    if (key := getattr(request, "key", None)) is not None:
        key = _own_key(member, key)
        request = replace(request, key=key)  # type: ignore[call-arg]
    with vault.database.reading():
        check_role(vault, member, request.NAME)
        # This spares reading a file that cannot be scored. The holdout calls `admit` again under its lock.
        if key is None or not vault.events(team=member.account, key=key):
            admit()
            limits.check_refusals(vault, member)
    answer = service.as_asker(Asker(member.account, admit), sender.choose).answer(request)
    return shown_answer(vault, member, answer) if isinstance(answer, Reply) else answer


def _own_key(member: Member, key: str) -> str:
    """Tokens that share the host's account must not get each other's stored answers."""
    if len(key) > LONGEST_KEY:
        raise InputError(f"A request key is past the limit of {LONGEST_KEY} characters. Shorten it.")
    return key if member.role == "team" else f"{member.role}/{member.id}/{key}"
