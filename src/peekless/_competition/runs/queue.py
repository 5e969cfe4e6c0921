"""Takes candidates in under the competition's rules, and tells their askers how they stand."""

import json
import re
from dataclasses import dataclass, replace
from datetime import datetime
from pathlib import PurePath
from typing import Any

import msgspec

from peekless._competition import clock, limits
from peekless._competition.access import Offer, check_role, offer, sees_dev_rows, shown_answer
from peekless._competition.members import Member
from peekless._competition.rules import house_rules
from peekless._competition.runs.launching import wake
from peekless._competition.runs.registering import needed_registration
from peekless._competition.runs.run import Run, Running, check_candidate
from peekless._errors import BudgetExhausted, InputError
from peekless._holdout.mechanisms.account import OWNER
from peekless._holdout.mechanisms.baseline import BaselineRun
from peekless._holdout.record.codecs import decode_answer
from peekless._holdout.requests import DevRequest, Request, name_after
from peekless._holdout.service import Asker, Service
from peekless._holdout.service.dev import DevResult
from peekless._holdout.store import entries, queue
from peekless._holdout.store.queue import Queued
from peekless._shared.spelling import named
from peekless._shared.text import quoted

MOST_WAITING = 20


@dataclass(frozen=True, repr=False)
class Queue(Running):
    """The host's harness, as one member may use it. With no member it is the vault's owner, who has no quota."""

    service: Service
    member: Member | None = None

    def start(
        self,
        request: Request,
        key: str | None = None,
        arrived: datetime | None = None,
        name: str | None = None,
    ) -> Run:
        """Queue a request whose source is a candidate file. A key that was used before gets its run again.

        `name` is for the list of runs, where the request has none.
        """
        vault, arrived, file = self.service.vault, arrived or clock.now(), check_candidate(request)
        if self.member is not None and not (isinstance(request, DevRequest) and self._sees_dev_rows()):
            check_role(vault, self.member, request.NAME)
        options = {"name": name or name_after(file), **request.options()}
        with vault.database.writing():
            if (found := self._earlier(key, request.NAME, options)) is None:
                self._admit(request, arrived)
                found = queue.add(
                    vault, member=self._id, team=self._team, key=key, arrived=clock.stamp(arrived),
                    kind=request.NAME, options=_as_stored(options), file=_plain_name(file.name), candidate=file.data,
                )  # fmt: skip
        run = self.look(found.number)
        return run if run.answer is None else replace(run, answer=replace(run.answer, replayed=True))

    def look(self, number: int) -> Run:
        """How one of this asker's runs stands. If it waits and nothing is at work on the queue, that work starts."""
        vault = self.service.vault
        for found in queue.find(vault, number=number, member=self._id) if 0 < number < 2**63 else []:
            run = Run(number, found.kind, found.shown_state, error=found.error, message=found.message)
            if not run.is_over:
                wake(vault)
                return run
            dev = queue.dev_of(vault, number) if self._sees_dev_rows() else None
            return replace(run, answer=self._answer(found), dev=msgspec.convert(dev, DevResult | None))
        raise InputError(
            f"You have no run with the number {number}. Each run's number is given as it starts."
        )

    _start, _look = start, look

    def _offer(self) -> Offer:
        return offer(self.service.vault, self.member)

    @property
    def _id(self) -> int:
        return queue.NO_MEMBER if self.member is None else self.member.id

    @property
    def _team(self) -> str:
        return OWNER if self.member is None else self.member.account

    def _answer(self, run: Queued) -> Any:
        if run.event is None:
            return None
        (event,) = self.service.vault.events(number=run.event)
        answer = replace(decode_answer(event), replayed=False)
        if isinstance(answer, BaselineRun):
            stored = entries.baselines(self.service.vault, run.options["name"])
            answer = replace(
                answer, version=next((it.version for it in stored if it.number == run.event), None)
            )
        return answer if self.member is None else shown_answer(self.service.vault, self.member, answer)

    def _earlier(self, key: str | None, kind: str, options: dict[str, Any]) -> Queued | None:
        for run in [] if key is None else queue.find(self.service.vault, member=self._id, key=key):
            # A run that was stored with no name answers to any.
            if (run.kind, {"name": options["name"], **run.options}) != (
                kind,
                {"name": None} | _as_stored(options),
            ):
                raise InputError(
                    f"The request key {quoted(str(key))} was used for another question. A key is for retrying "
                    "one request: give each new request a new key, or none."
                )
            return run
        return None

    def _admit(self, request: Request, arrived: datetime) -> None:
        """Raise now all that would refuse the request when its turn came."""
        vault, member = self.service.vault, self.member
        needed_registration(vault)
        self.service.as_asker(Asker(self._team)).check(request)
        if member is None:
            return
        if member.role != "host" and "column" in request.options():
            # Another column of the harness's log could be the right answers.
            raise InputError(
                f"The host chooses what is read from the harness's log. Leave out {named('column')}."
            )
        if sum(run.member == member.id for run in queue.pending(vault)) >= MOST_WAITING:
            message = f"You have {MOST_WAITING} runs waiting, which is the limit. Wait for one to end."
            raise BudgetExhausted(message, 1, 0)
        if member.role == "team" and isinstance(request, DevRequest):
            limits.check_open(vault, house_rules(vault), arrived)
        elif member.role == "team":
            limits.check_entries(vault, member.name, 1, arrived)

    def _sees_dev_rows(self) -> bool:
        return self.member is None or sees_dev_rows(self.service.vault, self.member)


def _as_stored(options: dict[str, Any]) -> dict[str, Any]:
    return {name: it for name, it in json.loads(json.dumps(options, default=float)).items() if it is not None}


def _plain_name(name: str) -> str:
    """The asker chooses nothing of the path but a plain ending, which some programs go by."""
    ending = PurePath(name).suffix
    return "candidate" + (ending if re.fullmatch(r"\.[A-Za-z0-9]{1,10}", ending) else "")
