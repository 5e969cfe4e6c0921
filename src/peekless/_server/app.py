"""Puts the routes, the headers and the error handling together."""

from dataclasses import asdict
from functools import cache, partial

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse, RedirectResponse
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from peekless._errors import PeeklessError
from peekless._holdout.holdout import Holdout
from peekless._server import api, pages, questions
from peekless._server.addresses import LenientAddresses
from peekless._server.browser import SafetyHeaders
from peekless._server.descriptions import described
from peekless._server.failures import failure_of
from peekless._server.rendering import failure_page, render
from peekless._server.site import Served


def make_app(holdout: Holdout) -> FastAPI:
    # FastAPI's own OpenAPI pages load their scripts from a CDN.
    app = FastAPI(title="peekless", version="1", docs_url=None, redoc_url=None, redirect_slashes=False)
    app.state.site = Served(holdout)
    app.get("/health")(health)
    app.include_router(api.router)
    app.include_router(questions.router)
    app.include_router(pages.router)
    app.openapi = cache(partial(described, app.openapi))  # type: ignore[method-assign]
    app.add_middleware(LenientAddresses)
    app.add_middleware(SafetyHeaders)
    for kind in (PeeklessError, HTTPException, RequestValidationError, ClientDisconnect, Exception):
        app.add_exception_handler(kind, _respond)
    return app


async def health() -> dict[str, str]:
    """Whether the server is up. It does not read the vault. For anyone."""
    return {"status": "ok"}


def _respond(request: Request, error: Exception) -> Response:
    failure = failure_of(error)
    if request.url.path.startswith("/api/"):
        return JSONResponse(asdict(failure.refusal), failure.status, failure.headers)
    if failure.status == 401:
        return render(
            request.app.state.site, None, "sign_in.html", failure, rejected=request.method == "POST"
        )
    # A refused form leaves its address in the bar.
    if failure.status == 405 and request.method in ("GET", "HEAD"):
        return RedirectResponse("team", 303)
    return failure_page(failure, request.url.path)
