"""Lets every route answer HEAD, and an address with a slash too many."""

import re
from urllib.parse import quote

from starlette.responses import RedirectResponse
from starlette.types import ASGIApp, Receive, Scope, Send

_FOR_PROGRAMS = ("/api/", "/health", "/openapi.json")


class LenientAddresses:
    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        app, path = self._app, scope["path"]
        bare = path.rstrip("/") or path
        if (single := re.sub("//+", "/", bare)).startswith(_FOR_PROGRAMS):
            bare = single  # As from "$URL/api/..." where the URL was copied with its final slash.
        elif bare != path:
            # A page's links are relative, so the browser must move. So is this one, to keep a proxy's prefix.
            place = "../" * (len(path) - len(bare)) + quote(bare.rpartition("/")[2])
            query = scope["query_string"].decode("latin-1")
            app = RedirectResponse(f"{place}?{query}" if query else place, 307)
        # uvicorn still sees HEAD in its own scope, and leaves out the body.
        method = "GET" if scope["method"] == "HEAD" else scope["method"]
        await app({**scope, "path": bare, "method": method}, receive, send)
