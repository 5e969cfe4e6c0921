"""Who is at a browser, and the headers and checks that keep other sites out."""

from contextlib import suppress
from typing import Annotated

from fastapi import Depends, Request
from starlette.datastructures import MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from peekless._competition.asking import Forbidden, check_role
from peekless._competition.members import Member, authenticate
from peekless._competition.rules import house_rules
from peekless._errors import AccessDenied
from peekless._report.html.environment import STYLE_SOURCE
from peekless._server.site import COOKIE, Site

_HEADERS = {
    "Content-Security-Policy": f"default-src 'none'; style-src {STYLE_SOURCE}; img-src data:; "
    "form-action 'self'; frame-ancestors 'none'; base-uri 'none'",
    "X-Content-Type-Options": "nosniff",
    # Under "no-referrer", browsers would hide the origin of this site's own forms.
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-store",
}


class SafetyHeaders:
    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        await self._app(scope, receive, send_with_headers)


async def check_own_form(request: Request) -> None:
    """Refuse a form that another site's page sent. Browsers give the first header only over TLS or loopback."""
    site, origin = request.headers.get("sec-fetch-site"), request.headers.get("origin")
    if site is not None:
        is_own = site in ("same-origin", "none")
    else:
        is_own = origin is None or origin.partition("://")[2] == request.headers.get("host")
    if not is_own:
        raise Forbidden(
            "This form was sent from another site. Open this site's own page, and send it from there."
        )


def visitor(request: Request, site: Site) -> Member | None:
    with suppress(AccessDenied):
        return authenticate(site.vault, request.cookies.get(COOKIE))
    return None


Visitor = Annotated[Member | None, Depends(visitor)]


def _reader(site: Site, member: Visitor) -> Member | None:
    if member is None and house_rules(site.vault).private:
        raise AccessDenied("This board is private. Sign in to see it.")
    return member


def _team(site: Site, member: Visitor) -> Member:
    if member is None:
        raise AccessDenied("Sign in to upload, to get the sample submission and to see your team's entries.")
    check_role(site.vault, member, "compete")
    return member


Reader = Annotated[Member | None, Depends(_reader)]
SignedIn = Annotated[Member, Depends(_team)]
