"""The routes that a browser uses. They are plain forms, with no script."""

from collections.abc import Callable
from dataclasses import replace
from datetime import datetime
from typing import Annotated

from anyio import to_thread
from fastapi import APIRouter, Depends, Query, Request, Response
from fastapi.responses import RedirectResponse

from peekless._competition import choices
from peekless._competition.access import Forbidden, check_role
from peekless._competition.asking import Sender
from peekless._competition.exports import standings_csv
from peekless._competition.members import Member, authenticate, shown_name
from peekless._errors import AccessDenied, BudgetExhausted, ClosedError, InputError
from peekless._holdout.requests import DevRequest, SubmitRequest
from peekless._holdout.store.members import member_with_id
from peekless._server.api import Before, download
from peekless._server.bodies import read_form, receive
from peekless._server.browser import Reader, SignedIn, Visitor, after_change, check_own_form, remember
from peekless._server.failures import failure_of
from peekless._server.form_uploads import Scored, UnusualColumn, form_key
from peekless._server.forms import Form
from peekless._server.questions import queue_run
from peekless._server.rendering import board_page, docs_page, render
from peekless._server.site import Bearer, Site
from peekless._server.team_page import Outcome, team_page
from peekless._shared.spelling import spelled_by
from peekless._shared.text import quoted

# What messages call the fields: the words that their labels start with.
_LABELS = {
    "guess": "Your own validation score",
    "name": "The name",
    "column": "the box “Column”",
    "choose": "the box “What to read from a log”",
}
_OWN_FORM = [Depends(check_own_form)]
_EXPLAINED = (InputError, ClosedError, BudgetExhausted, Forbidden)

router = APIRouter(include_in_schema=False)


@router.get("/")
def board(site: Site, member: Reader, page: Annotated[int, Query(ge=1)] = 1) -> Response:
    return board_page(site, member, page)


@router.get("/standings.csv")
def standings(site: Site, _: Reader) -> Response:
    return download("standings.csv", standings_csv(site.service))


@router.get("/sample.csv")
def sample(site: Site, member: Visitor, token: Bearer) -> Response:
    """The pages link to it, and so its address is also tried with a token."""
    if member is None and token is None:
        raise AccessDenied("Sign in to get the sample submission.")
    _ = member or authenticate(site.vault, token)
    return download("sample.csv", site.sample)


@router.get("/docs")
def docs(request: Request, site: Site, member: Visitor) -> Response:
    return docs_page(site, member, request.app.openapi())


@router.get("/team")
def team(
    site: Site,
    member: SignedIn,
    before: Before = None,
    scored: Before = None,
    replayed: bool = False,
    saved: bool | None = None,
    run: Before = None,
    paused: bool = False,
) -> Response:
    outcome = Outcome(scored=scored, replayed=replayed, saved=saved, run=run, is_still=paused or bool(before))
    return team_page(site, member, outcome, before)


@router.post("/sign-in", dependencies=_OWN_FORM)
async def sign_in(request: Request, site: Site) -> Response:
    token = ((await read_form(request)).take("token") or "").strip()
    return await to_thread.run_sync(_signed_in, request, site, token)


@router.post("/sign-out", dependencies=_OWN_FORM)
def sign_out(request: Request, site: Site) -> Response:
    response = RedirectResponse("./", 303)
    remember(response, request, site, None)
    return response


@router.post("/upload", dependencies=_OWN_FORM)
async def upload(request: Request, site: Site, member: SignedIn, held: str | None = None) -> Response:
    """Score the form's file, or the file that was `held` for a question about its column."""

    def place_of(scored: Scored) -> str:
        return f"team?scored={scored.number}{'&replayed=1' if scored.replayed else ''}"

    def send(form: Form, arrived: datetime) -> str:
        form.fields["key"] = [form_key(form)]
        sender = Sender(member, arrived, tuple(" ".join(form.take_all("choose")).split()))
        asked = form.request(SubmitRequest)
        assert isinstance(asked, SubmitRequest)
        return place_of(site.form_uploads.send(sender, asked))

    def confirm(form: Form, _: datetime) -> str:
        return place_of(site.form_uploads.confirm(member, str(held)))

    return await _sent(request, site, member, send if held is None else confirm)


@router.post("/candidate", dependencies=_OWN_FORM)
async def candidate(request: Request, site: Site, member: SignedIn) -> Response:
    """Queue the form's file for the host's harness, as a submission or as a free try on the dev rows."""

    def send(form: Form, arrived: datetime) -> str:
        form.fields["key"] = [form_key(form)]
        if form.fields.get("question") == [DevRequest.NAME]:
            form.take("guess")
        return f"team?run={queue_run(site, member, form, arrived).number}"

    return await _sent(request, site, member, send)


@router.post("/choice", dependencies=_OWN_FORM)
async def choice(request: Request, site: Site, member: SignedIn) -> Response:
    try:
        saved = await to_thread.run_sync(_choose, site, member, await read_form(request))
    except _EXPLAINED as error:
        return await _shown(site, member, Outcome(form="choice", failure=failure_of(error)))
    return after_change(request, f"team?saved={saved:d}")


async def _sent(
    request: Request, site: Site, member: Member, send: Callable[[Form, datetime], str]
) -> Response:
    """Lead to the address that `send` gives, or show its refusal above the form as it was filled in."""
    outcome = Outcome(form="upload")

    def keep(form: Form) -> None:
        nonlocal outcome
        if form.fields.get("team", [str(member.id)]) == [str(member.id)]:
            outcome = replace(outcome, typed={name: texts[0] for name, texts in form.fields.items()})

    def answer(form: Form, arrived: datetime) -> str:
        with spelled_by(lambda name, value: _LABELS.get(name, name) + (f" ({value})" if value else "")):
            _check_team(site, member, form)
            if name := (form.take("name") or "").strip():
                form.fields["name"] = [shown_name("name", name)]
            return send(form, arrived)

    try:
        return after_change(request, await receive(request, site, member, answer, keep))
    except UnusualColumn as question:
        return await _shown(site, member, replace(outcome, question=question))
    except _EXPLAINED as error:
        return await _shown(site, member, replace(outcome, failure=failure_of(error)))


def _signed_in(request: Request, site: Site, token: str) -> Response:
    try:
        if not token:
            raise AccessDenied("Paste the token that the host gave your team.")
        check_role(site.vault, authenticate(site.vault, token), "compete")
    except AccessDenied as error:
        return render(site, None, "sign_in.html", failure_of(error), rejected=True)
    response = RedirectResponse("team", 303)
    remember(response, request, site, token)
    return response


def _choose(site: Site, member: Member, form: Form) -> bool:
    """Whether there was anything to save. Only the button that says so clears a choice."""
    _check_team(site, member, form)
    numbers, clear = form.take_all("numbers", int), form.take("clear", bool)
    if numbers or clear:
        choices.choose(site.vault, member.name, [] if clear else numbers)
    return bool(numbers or clear)


def _check_team(site: Site, member: Member, form: Form) -> None:
    """A form holds the id of the member whose page it was on."""
    if (id := form.take("team", int)) not in (None, member.id):
        other = member_with_id(site.vault, id) if abs(id) < 2**63 else None
        meant = quoted(other.name) if other else "another team"
        raise Forbidden(
            f"That page was for {meant}, and this browser has since signed in as {quoted(member.name)}. To act "
            f"for {meant}, sign out and sign in with its token."
        )


async def _shown(site: Site, member: Member, outcome: Outcome) -> Response:
    return await to_thread.run_sync(team_page, site, member, replace(outcome, is_still=True))
