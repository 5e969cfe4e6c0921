"""The process that works through a vault's queue, and ends when that is empty. Only the vault's log gets its output.

A run that has started on the scored rows always ends in one charged answer. If this process is killed then, the
next worker makes the run again, once. If that is cut short or refused too, the answer is a failure.
"""

import os
import sys
import traceback
from dataclasses import asdict
from datetime import datetime
from pathlib import Path

import numpy as np

from peekless._competition import clock, limits
from peekless._competition.members import Member
from peekless._competition.runs.registering import needed_registration
from peekless._competition.runs.run import REFUSALS
from peekless._errors import AccessDenied, InputError, PeeklessError, StorageError
from peekless._holdout.harness.command import HarnessFailed
from peekless._holdout.harness.hosted import Candidate, HostedHarness
from peekless._holdout.harness.reading import Reader
from peekless._holdout.requests import REQUESTS, DevRequest, Request, SubmitRequest
from peekless._holdout.service import Asker, Service
from peekless._holdout.store import queue
from peekless._holdout.store.members import member_with_id
from peekless._holdout.store.queue import Queued
from peekless._holdout.store.runs import NotStarted
from peekless._holdout.store.vault import Vault
from peekless._tables.layout import Wanted
from peekless._tables.values import Integers, Values

_MOST_STARTS = 5
_MOST_SECRET_STARTS = 2


def work(service: Service, lock: int) -> None:
    vault = service.vault
    while True:
        # The lock goes before a new run can be added, so whoever adds one will start another worker.
        with vault.database.writing():
            if (run := queue.take_next(vault)) is None:
                os.close(lock)
                return
        is_repeatable = run.starts <= _MOST_STARTS and run.secret_starts < _MOST_SECRET_STARTS
        given_up = InputError(
            "This run was cut short again and again, so it was given up. Nothing was spent."
        )
        _settle(service, run.number, _tried(service, run) if is_repeatable else given_up)


class _DevOnce(HostedHarness):
    """One run on the dev rows serves both the results in full and the question, if both read the same of it."""

    _known: tuple[Wanted, Integers, Values] | None = None

    def on_dev_rows(self, reader: Reader, rows: Integers) -> Values:
        known, in_order = self._known, np.sort(rows)
        if known is None or known[0] != reader.wanted or not np.array_equal(known[1], in_order):
            self._known = known = reader.wanted, in_order, super().on_dev_rows(reader, in_order)
        return known[2][np.searchsorted(in_order, rows)]


def _tried(service: Service, run: Queued) -> PeeklessError | None:
    """Put the run's question, and give any refusal in words that are fit for its asker."""
    try:
        _ask(service, run)
    except StorageError:
        raise
    except HarnessFailed as failure:
        _log(run, str(failure))
        return InputError(
            f"The harness failed on the dev items: it {failure.summary}. Nothing was spent. Only the host can "
            f"see its output, under run {run.number}."
        )
    except Exception as error:
        if isinstance(error, REFUSALS) and not isinstance(error, NotStarted):
            return error
        _log(run, str(error) if isinstance(error, PeeklessError) else traceback.format_exc())
        return InputError(f"The host's harness could not be run. Tell the host to look at run {run.number}.")
    return None


def _ask(service: Service, run: Queued) -> None:
    vault = service.vault
    registered, member = needed_registration(vault), _member(vault, run)

    def admit() -> None:
        if member is not None and member.role == "team":
            limits.check_limits(vault, member.name, 1, datetime.fromisoformat(run.arrived))

    service = service.as_asker(Asker(run.team, admit, run=run.number), tuple(registered.choose))
    harness = _DevOnce(registered, Candidate(*queue.candidate(vault, run.number)))
    request = _request(REQUESTS[run.kind], harness, run)
    service.check(request)
    if service.settings.dev_rows:
        is_try = isinstance(request, DevRequest)
        read = {name: run.options.get(name) for name in ("metric", "column")}
        tried = request if is_try else DevRequest.of(harness, read)
        queue.put_dev(vault, run.number, asdict(service.answer(tried)))
    if not isinstance(request, DevRequest):
        service.answer(request)
        if harness.folder is not None:
            _log(run, f"Its files are in {harness.folder}")


def _request(kind: type[Request], harness: HostedHarness, run: Queued) -> Request:
    """Every run has a name for its asker's list, even where its question takes none."""
    return kind.of(harness, {it.name: run.options.get(it.name) for it in kind.parameters()})


def _member(vault: Vault, run: Queued) -> Member | None:
    member = member_with_id(vault, run.member)
    if member is not None and member.revoked:
        raise AccessDenied("The token that sent this run was revoked before it started.")
    return member


def _settle(service: Service, number: int, refusal: PeeklessError | None) -> None:
    vault = service.vault
    with vault.database.writing():
        if queue.find(vault, number=number)[0].state == "started":
            service.fail_run(number)
        elif refusal is None:
            queue.end_free(vault, number)
        else:
            kind = next(kind for kind in REFUSALS if isinstance(refusal, kind))
            queue.end_free(vault, number, kind.__name__, str(refusal))
        (run,) = queue.find(vault, number=number)
        # Only a submission is run again, at the reveal.
        if run.event is None or run.kind != SubmitRequest.NAME:
            queue.drop_candidate(vault, number)


def _log(run: Queued, text: str) -> None:
    print(f"{clock.stamp(clock.now())} Run {run.number}: {text}", flush=True)


if __name__ == "__main__":
    work(Service(Vault.open(Path(sys.argv[1]))), int(sys.argv[2]))
