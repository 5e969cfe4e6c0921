"""The routes that take a file: one for each request, and the host's harness, which takes any of them."""

from dataclasses import asdict, replace
from datetime import datetime
from functools import partial
from typing import Annotated

from fastapi import APIRouter, Request, Response
from fastapi.responses import JSONResponse

from peekless._competition.asking import ROUTES, Sender, ask
from peekless._competition.members import Member
from peekless._competition.runs.queue import Queue
from peekless._competition.runs.run import Run, kind_named
from peekless._errors import InputError
from peekless._holdout.asking import ANSWERS, Asking
from peekless._holdout.requests import REQUESTS, DevRequest, Parameter
from peekless._server.api import PREFIX, REFUSED
from peekless._server.bodies import receive
from peekless._server.forms import Form, documented
from peekless._server.site import Holder, Site, allowed_to
from peekless._shared.checks import label
from peekless._shared.text import quoted
from peekless._tables.formats.files import ColumnRead, Upload
from peekless._tables.notices import kept_warnings

router = APIRouter(prefix=PREFIX, responses=REFUSED)

_MOST_WARNINGS = 20
_HOW_READ = {
    "column": {
        "anyOf": [{"type": "string"}, {"type": "null"}],
        "description": "The column that the predictions were read from, if its name is not a usual one for them.",
    },
    "warnings": {
        "type": "array",
        "items": {"type": "string"},
        "description": "Remarks on how the file was read.",
    },
}
_NOTES = {
    "submit": "Several `file` parts are one batch, with one `name` for each. The answer's `ceiling` covers your "
    "team's entries alone.",
    "gate": "A pass and a fail both have status 200. For CI tokens, and for teams if the rules allow.",
    "baseline": "For a host's token.",
}
_CHOOSE = Parameter(
    "choose", str, "KEY=VALUE: what to read from a log with several metrics. Repeat it.", False, None
)
_QUESTION = Parameter(
    "question",
    str,
    f"One of {', '.join(REQUESTS)}; by default submit. Add the fields of its own route.",
    False,
    None,
)
_KEY = Parameter("key", str, "A request key. A retry with the same key gets the same run.", False, None)


def _add_route(name: str) -> None:
    kind = REQUESTS[name]

    async def endpoint(request: Request, site: Site, member: Annotated[Member, allowed_to(name)]) -> Response:
        def answer(form: Form, arrived: datetime) -> Response:
            sender, unusual = Sender(member, arrived, tuple(form.take_all("choose"))), _watch_columns(form)
            with kept_warnings() as warnings:
                result = ask(site.service, sender, form.request(kind))
            told = list(dict.fromkeys([*map(_unusual, unusual.items()), *warnings]))[:_MOST_WARNINGS]
            column = next((it.name for it in unusual.values()), None)
            return JSONResponse({**vars(result), "column": column, "warnings": told})

        return await receive(request, site, member, answer)

    summary = (getattr(Asking, name, Asking.set_baseline).__doc__ or "").partition("\n")[0]
    router.add_api_route(
        f"/{ROUTES[name]}",
        endpoint,
        methods=["POST"],
        name=name,
        description=f"{summary} {_NOTES.get(name, 'For tokens that the rules allow.')}",
        response_model=ANSWERS[name],
        responses={200: {"content": {"application/json": {"schema": {"properties": _HOW_READ}}}}},
        openapi_extra=documented([*kind.parameters(), _CHOOSE], "A table, or an evaluation log."),
    )


for _name in REQUESTS:
    _add_route(_name)


@router.post(
    "/runs",
    openapi_extra=documented([_QUESTION, _KEY], "The candidate."),
    response_model=Run,
    status_code=202,
)
async def start_run(request: Request, site: Site, member: Holder) -> Response:
    """Queue a candidate file, such as a prompt, for the host's harness. For any token that may ask its question."""
    run = await receive(request, site, member, partial(queue_run, site, member))
    return JSONResponse(asdict(run), 202)


def queue_run(site: Site, member: Member, form: Form, arrived: datetime) -> Run:
    """A free try takes a name too, for the list of runs."""
    if form.take_all("choose"):
        raise InputError("The host chooses what is read from the harness's log. Leave out `choose`.")
    kind, key = kind_named(form.take("question") or "submit"), form.take("key")
    name = form.take("name") if kind is DevRequest else None
    return Queue(site.service, member).start(form.request(kind), key and label("key", key), arrived, name)


@router.get("/runs/{number}", response_model=Run)
def look_at_run(number: int, site: Site, member: Holder) -> Response:
    """How one of your runs stands, and in the end its answer and its dev results. For any token."""
    return JSONResponse(asdict(Queue(site.service, member).look(number)))


def _watch_columns(form: Form) -> dict[str, ColumnRead]:
    """Once the form's files have been read, this holds each unusual column by its file's name."""
    unusual: dict[str, ColumnRead] = {}

    def watched(file: Upload) -> Upload:
        return replace(file, on_column=lambda it: None if it.is_usual else unusual.update({file.name: it}))

    if "column" not in form.fields:
        form.files.update({name: list(map(watched, parts)) for name, parts in form.files.items()})
    return unusual


def _unusual(read: tuple[str, ColumnRead]) -> str:
    file, column = read
    return (
        f"{quoted(file, 200)} was scored by its column {quoted(column.name)}, where {quoted(column.expected)} "
        "was expected. Check that this column holds your predictions."
    )
