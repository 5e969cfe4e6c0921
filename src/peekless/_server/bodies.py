"""Reads a request's body, after its token was checked and never past a limit."""

from collections.abc import Callable
from datetime import datetime
from typing import TypeVar

from anyio import to_thread
from fastapi import Request
from starlette.datastructures import FormData, UploadFile
from starlette.exceptions import HTTPException
from starlette.types import Message

from peekless._competition import clock
from peekless._competition.limits import count_refusal
from peekless._competition.members import Member
from peekless._competition.rules import house_rules
from peekless._errors import InputError
from peekless._holdout.requests import UNNAMED
from peekless._server.forms import Form
from peekless._server.site import Site
from peekless._tables.formats.files import Upload

_Answer = TypeVar("_Answer")
MOST_FILES = 200
# For a body with no file, and for what surrounds the files of an upload.
SMALL_BODY = 200_000


class TooLarge(InputError):
    """A body is past its limit."""


async def read_body(request: Request) -> bytes:
    return await _bounded(request, SMALL_BODY, _too_long()).body()


async def read_form(request: Request) -> Form:
    return Form(_texts(await _form(_bounded(request, SMALL_BODY, _too_long()), most_files=0)), {})


async def receive(
    request: Request,
    site: Site,
    member: Member,
    answer: Callable[[Form, datetime], _Answer],
    keep: Callable[[Form], None] | None = None,
) -> _Answer:
    """Receive an upload, and call `answer` in a worker thread with it and the time at which it had all arrived.

    `keep` is given the fields before the files are checked. If the body is too long, it gets those at its start.
    """
    limit = (await to_thread.run_sync(house_rules, site.vault)).max_upload_bytes
    form = FormData()

    def work(arrived: datetime) -> _Answer:
        files: dict[str, list[Upload]] = {}
        for name, part in form.multi_items():
            if isinstance(part, UploadFile) and (part.filename or part.size):
                files.setdefault(name, []).append(Upload(part.filename or UNNAMED, part.file.read(), limit))
        if sum(len(file.data) for parts in files.values() for file in parts) > limit:
            raise _too_large(limit)
        return answer(Form(_texts(form), files), arrived)

    try:
        is_cut = keep is not None and _declared_length(request) > limit + SMALL_BODY
        most, refusal = (SMALL_BODY, None) if is_cut else (limit + SMALL_BODY, _too_large(limit))
        form = await _form(_bounded(request, most, refusal), MOST_FILES)
        if keep is not None:
            keep(Form(_texts(form), {}))
        if is_cut:
            raise _too_large(limit)
        return await to_thread.run_sync(work, clock.now(), limiter=site.turns)
    except InputError:
        await to_thread.run_sync(count_refusal, site.vault, member)
        raise
    finally:
        await form.close()


def _declared_length(request: Request) -> int:
    declared = request.headers.get("content-length", "")
    return int(declared) if declared.isdecimal() else 0


def _bounded(request: Request, limit: int, refusal: TooLarge | None) -> Request:
    """The request, refused once its body is past `limit`. With no refusal, the body ends at about there."""
    received = 0
    if refusal and _declared_length(request) > limit:
        raise refusal

    async def receive() -> Message:
        nonlocal received
        message = await request.receive()
        received += len(message.get("body", b""))
        if refusal and received > limit:
            raise refusal
        return {**message, "more_body": False} if received > limit else message

    return Request(request.scope, receive)


async def _form(request: Request, most_files: int) -> FormData:
    try:
        return await request.form(max_files=most_files, max_fields=2 * MOST_FILES)
    except HTTPException as error:
        raise InputError(
            f"The form cannot be read: {error.detail} Send an upload as multipart/form-data, as `curl -F` does."
        ) from None


def _texts(form: FormData) -> dict[str, list[str]]:
    texts: dict[str, list[str]] = {}
    for name, value in form.multi_items():
        if isinstance(value, str) and value:
            texts.setdefault(name, []).append(value)
    return texts


def _too_large(limit: int) -> TooLarge:
    return TooLarge(
        f"This upload is past the limit of {limit:,} bytes. Keep only the ids and the predictions, or ask the "
        "host to raise the limit."
    )


def _too_long() -> TooLarge:
    return TooLarge(
        f"This request is past the limit of {SMALL_BODY:,} bytes. Send only the fields that it takes."
    )
