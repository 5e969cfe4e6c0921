"""Who is at a browser, and the headers and checks that keep other sites out."""

import hashlib
import secrets
from contextlib import suppress
from typing import Annotated

from fastapi import Depends, Request, Response
from fastapi.responses import RedirectResponse
from starlette.datastructures import MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from peekless._competition.access import Forbidden, check_role
from peekless._competition.members import Member, authenticate
from peekless._competition.rules import house_rules
from peekless._errors import AccessDenied
from peekless._report.html.environment import STYLE_SOURCE
from peekless._server.rendering import SITE_STYLE_SOURCE
from peekless._server.site import Site

_COOKIE = "peekless_token"
_SIGNED_IN_SECONDS = 30 * 24 * 3600
_MOST_COOKIES = 200
_HEADERS = {
    "Content-Security-Policy": f"default-src 'none'; style-src {STYLE_SOURCE} {SITE_STYLE_SOURCE}; "
    "img-src data:; form-action 'self'; frame-ancestors 'none'; base-uri 'none'",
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


def remember(response: Response, request: Request, site: Site, token: str | None) -> None:
    """Keep this token in the browser, in place of any other for this competition. None signs out.

    A browser sends a host's cookies to all of its ports, so each token has a cookie name of its own. With no
    path, the cookie is for whatever prefix a proxy serves this site under.
    """
    for name in _sign_ins(request, site):
        response.delete_cookie(name, path="")
    if token is not None:
        response.set_cookie(
            f"{_COOKIE}_{hashlib.sha256(token.encode()).hexdigest()[:32]}",
            token,
            _SIGNED_IN_SECONDS,
            path=None,
            secure=request.url.scheme == "https",
            httponly=True,
            samesite="lax",
        )


def after_change(request: Request, place: str) -> Response:
    """Lead to `place`, and make Back load its page afresh.

    Chrome keeps a page for Back in spite of `no-store`, unless a cookie changes. So one is set for a second.
    """
    response, over_tls = RedirectResponse(place, 303), request.url.scheme == "https"
    response.set_cookie(
        "peekless_change", secrets.token_hex(16), 1, path=None, secure=over_tls, httponly=True
    )
    return response


def _sign_ins(request: Request, site: Site) -> dict[str, Member]:
    """The cookies that hold a token of this competition, by name."""
    found = {}
    for name in [it for it in request.cookies if it.startswith(_COOKIE)][-_MOST_COOKIES:]:
        with suppress(AccessDenied):
            found[name] = authenticate(site.vault, request.cookies[name])
    return found


def visitor(request: Request, site: Site) -> Member | None:
    return next(reversed(_sign_ins(request, site).values()), None)


Visitor = Annotated[Member | None, Depends(visitor)]


def _reader(request: Request, site: Site) -> Member | None:
    if (member := visitor(request, site)) is None and house_rules(site.vault).private:
        raise AccessDenied("This board is private. Sign in to see it.")
    return member


def _team(request: Request, site: Site) -> Member:
    if (member := visitor(request, site)) is None:
        raise AccessDenied(
            "Nothing was scored or saved, and no entry was used. Your team's token was replaced or revoked, or this "
            "browser's sign-in has ended. Sign in with your present token, and send it again."
            if request.method == "POST"
            else "Sign in to upload, to get the sample submission and to see your team's entries."
        )
    check_role(site.vault, member, "compete")
    return member


Reader = Annotated[Member | None, Depends(_reader)]
SignedIn = Annotated[Member, Depends(_team)]
