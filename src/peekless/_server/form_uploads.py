"""Scores the files that come from the upload form, and asks first if a column looks like the wrong one."""

import hashlib
import threading
from dataclasses import dataclass, replace

from peekless._competition import clock
from peekless._competition.asking import Sender, ask
from peekless._competition.limits import count_refusal
from peekless._competition.members import Member
from peekless._competition.team_view import submission
from peekless._errors import InputError
from peekless._holdout.requests import SubmitRequest
from peekless._holdout.service import Service
from peekless._server.forms import Form
from peekless._tables.formats.files import ColumnRead, Upload
from peekless._tables.notices import kept_warnings

# Past this, the files that have waited longest for an answer are let go.
MOST_HELD_BYTES = 200_000_000


class UnusualColumn(Exception):
    """The file was read, and is held under `key` until its team says that this column is the right one."""

    def __init__(self, key: str, file: str, column: ColumnRead) -> None:
        self.key, self.file, self.column = key, file, column


@dataclass(frozen=True)
class Scored:
    number: int
    replayed: bool


@dataclass(frozen=True, repr=False)
class _Held:
    sender: Sender
    request: SubmitRequest


class FormUploads:
    """A page cannot fill in a file for its visitor, so the latest doubtful one of each team waits here, in memory."""

    def __init__(self, service: Service) -> None:
        self._service = service
        self._lock = threading.Lock()
        self._held: dict[int, _Held] = {}
        self._warnings: dict[int, tuple[int, list[str]]] = {}

    def send(self, sender: Sender, request: SubmitRequest) -> Scored:
        """`request` has the key that `form_key` gives."""
        file: Upload = request.source

        def ask_first(column: ColumnRead) -> None:
            if not column.is_usual and request.column is None:
                # Reading it took as long as a refusal does, and used no entry.
                count_refusal(self._service.vault, sender.member)
                self._hold(_Held(sender, request))
                raise UnusualColumn(str(request.key), file.name, column)

        return self._score(sender, replace(request, predictions=replace(file, on_column=ask_first)))

    def confirm(self, member: Member, key: str) -> Scored:
        """Score the held file. It counts as arriving now, so holding it is no way past the deadline."""
        held = self._held.get(member.id)
        if held is not None and held.request.key == key:
            scored = self._score(replace(held.sender, arrived=clock.now()), held.request)
            with self._lock:
                if self._held.get(member.id) is held:
                    del self._held[member.id]
            return scored
        if event := submission(self._service.vault, member, key=key):
            return Scored(event.number, replayed=True)
        raise InputError("The server no longer holds that file. Choose it again.")

    def warnings(self, member: Member, number: int | None) -> list[str]:
        """What the reader remarked on that entry's file, if it is the latest that the team sent from a page."""
        latest, remarks = self._warnings.get(member.id, (0, []))
        return remarks if latest == number else []

    def _score(self, sender: Sender, request: SubmitRequest) -> Scored:
        with kept_warnings() as remarks:
            answer = ask(self._service, sender, request)
        event = submission(self._service.vault, sender.member, key=request.key)
        assert event is not None
        if not answer.replayed:
            self._warnings[sender.member.id] = event.number, remarks
        return Scored(event.number, answer.replayed)

    def _hold(self, new: _Held) -> None:
        held, member = self._held, new.sender.member
        with self._lock:
            held.pop(member.id, None)
            held[member.id] = new
            while (
                len(held) > 1 and sum(len(it.request.source.data) for it in held.values()) > MOST_HELD_BYTES
            ):
                del held[next(iter(held))]


def form_key(form: Form) -> str:
    """A request key that covers the form's nonce and all that it holds.

    So a double click is one entry, and another file sent from the same page is another.
    """
    files = [file for parts in form.files.values() for file in parts]
    if len(files) > 1:
        raise InputError("Choose one file. To send several as a batch, use `peekless submit`.")
    typed = repr((sorted(form.fields.items()), [file.name for file in files])).encode(errors="replace")
    return hashlib.sha256(typed + b"".join(file.data for file in files)).hexdigest()
