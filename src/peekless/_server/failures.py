"""Gives each error its status and a message that is fit for a stranger."""

import logging
import math
from dataclasses import dataclass, field

from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from peekless._competition import clock
from peekless._competition.access import Forbidden
from peekless._competition.limits import LimitReached
from peekless._errors import AccessDenied, BudgetExhausted, ClosedError, InputError, StorageError
from peekless._server.bodies import TooLarge
from peekless._server.forms import refusal_of

# The more particular kinds come first. A client sees only the public name.
_STATUSES: list[tuple[type[Exception], int, type[Exception]]] = [
    (Forbidden, 403, AccessDenied),
    (AccessDenied, 401, AccessDenied),
    (ClosedError, 409, ClosedError),
    (TooLarge, 413, InputError),
    (InputError, 422, InputError),
    (BudgetExhausted, 429, BudgetExhausted),
]


@dataclass(frozen=True)
class Refusal:
    """`error` names a peekless exception. `asked` and `left` come with a spent quota or budget."""

    error: str
    message: str
    asked: float | None = None
    left: float | None = None


@dataclass(frozen=True)
class Failure:
    status: int
    refusal: Refusal
    headers: dict[str, str] = field(default_factory=dict)


def failure_of(error: Exception) -> Failure:
    if isinstance(error, RequestValidationError):
        error = refusal_of(error.errors()[0])
    for kind, status, public in _STATUSES:
        if isinstance(error, kind):
            amounts = (error.asked, error.left) if isinstance(error, BudgetExhausted) else ()
            return Failure(status, Refusal(public.__name__, str(error), *amounts), _headers(error, status))
    if isinstance(error, HTTPException):
        message = f"{error.detail}. The page /docs lists the routes."
        return Failure(error.status_code, Refusal("NoSuchRoute", message), dict(error.headers or {}))
    if isinstance(error, ClientDisconnect):
        return Failure(400, Refusal("InputError", "The upload was cut short. Send it again."))
    # The text of these two may hold the vault's path or worse, so only the host's log gets it.
    if isinstance(error, StorageError):
        logging.getLogger("uvicorn.error").error("%s", error)
        message = "The server cannot use its vault just now. Try again, or tell the host to look at its log."
        return Failure(503, Refusal("StorageError", message))
    return Failure(
        500, Refusal("ServerError", "The server failed on this request. Tell the host to look at its log.")
    )


def _headers(error: Exception, status: int) -> dict[str, str]:
    if isinstance(error, LimitReached):
        return {"Retry-After": str(max(1, math.ceil((error.lifts - clock.now()).total_seconds())))}
    return {"WWW-Authenticate": "Bearer"} if status == 401 else {}
