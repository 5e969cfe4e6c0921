"""The routes of the JSON API that show things, and the final choice."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Annotated, Any

from anyio import to_thread
from fastapi import APIRouter, Depends, Query, Request, Response
from fastapi.responses import HTMLResponse
from pydantic import BaseModel, ConfigDict, Field, ValidationError

from peekless._competition import choices, views
from peekless._competition.access import check_role
from peekless._competition.exports import standings_csv
from peekless._competition.members import Member, authenticate
from peekless._competition.progress import Advance
from peekless._competition.team_view import TeamRecord, team_record
from peekless._errors import AccessDenied
from peekless._holdout.record.status import Status
from peekless._server.bodies import read_body
from peekless._server.failures import Refusal
from peekless._server.forms import refusal_of
from peekless._server.site import Bearer, Holder, Site, allowed_to, check_reader

PREFIX = "/api/v1"
REFUSED: dict[int | str, dict[str, Any]] = {
    "4XX": {"model": Refusal, "description": "Refused. Nothing was spent."}
}
_READERS = [Depends(check_reader)]

router = APIRouter(prefix=PREFIX, responses=REFUSED)
Before = Annotated[int | None, Query(ge=1, lt=2**62, description="Only events with a lower number.")]


class CsvResponse(Response):
    media_type = "text/csv"


@dataclass(frozen=True)
class DevIds:
    dev_ids: Sequence[int | str]


class Choice(BaseModel):
    model_config = ConfigDict(extra="forbid")

    numbers: list[int] = Field(description="Submissions, by their numbers in the history.")


def download(name: str, content: bytes) -> Response:
    return CsvResponse(content, headers={"Content-Disposition": f'attachment; filename="{name}"'})


@router.get("/competition", dependencies=_READERS)
def competition(site: Site, token: Bearer) -> views.About:
    """The holdout's terms, what its intervals assume, and the rules. For anyone, unless the board is private."""
    with suppress(AccessDenied):
        return views.about(site.service, authenticate(site.vault, token))
    return views.about(site.service)


@router.get("/board", dependencies=_READERS)
def board(site: Site) -> views.Board:
    """Each team's leader, and after the reveal the final standings. For anyone, unless the board is private."""
    return views.current_board(site.service)


@router.get("/standings.csv", dependencies=_READERS, response_class=CsvResponse)
def standings(site: Site) -> Response:
    """The board as CSV. For anyone, unless the board is private."""
    return download("standings.csv", standings_csv(site.service))


@router.get("/progress", dependencies=_READERS)
def progress(site: Site) -> list[Advance]:
    """Every entry that took the top of the board. For anyone, unless the board is private."""
    return site.progress.advances()


@router.get("/sample.csv", response_class=CsvResponse)
def sample(site: Site, _: Holder) -> Response:
    """A valid submission: every id, sorted, with one constant value. For any token."""
    return download("sample.csv", site.sample)


@router.get("/dev/ids", dependencies=[allowed_to("dev")])
def dev_ids(site: Site) -> DevIds:
    """The ids of the dev rows, sorted. For tokens that may ask `dev`."""
    return DevIds(site.service.dev_ids())


@router.get("/status")
def status(site: Site, member: Holder) -> Status:
    """Your own leader and count of bits, and the holdout's metrics, slices and assumptions. For any token."""
    return views.own_status(site.service, member)


@router.get("/report", dependencies=[allowed_to("report")], response_class=HTMLResponse)
def report(site: Site) -> Response:
    """The holdout's report, as one page to save. For a host's token."""
    disposition = {"Content-Disposition": 'attachment; filename="report.html"'}
    return HTMLResponse(str(site.holdout.report()), headers=disposition)


@router.get("/team")
def own_team(site: Site, member: Holder, before: Before = None) -> TeamRecord:
    """Your team's latest entries, what is left of its limits, and its final choice. A host's token gets all events."""
    if member.role != "host":
        check_role(site.vault, member, "compete")
    with site.vault.database.reading():
        return team_record(site.vault, member, before)


_CHOICE = {"required": True, "content": {"application/json": {"schema": Choice.model_json_schema()}}}


@router.put("/team/choice", openapi_extra={"requestBody": _CHOICE})
async def choose(request: Request, site: Site, team: Annotated[Member, allowed_to("compete")]) -> Choice:
    """Choose the entries that the reveal will score. With none, it scores your leader. For teams."""
    try:
        wanted = Choice.model_validate_json(await read_body(request), strict=True)
    except ValidationError as error:
        raise refusal_of(error.errors()[0]) from None
    return Choice(numbers=await to_thread.run_sync(choices.choose, site.vault, team.name, wanted.numbers))
