"""Sends a request until it is answered, and turns a refusal into the error that a local vault would raise."""

import random
import re
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any, TypeVar

import httpx
import msgspec

from peekless._errors import AccessDenied, BudgetExhausted, ClosedError, InputError, ServerUnreachable
from peekless._shared.spelling import option
from peekless._shared.text import printable, quoted

_Made = TypeVar("_Made")
_TIMEOUT = httpx.Timeout(120, connect=10)
# What proxies send when they are busy or cannot reach the server. Those from 520 are Cloudflare's.
_PASSING_FAULTS = (408, 429, 502, 503, 504, 520, 521, 522, 523, 524)
# A proxy would see the token, and would look for the server on its own machine.
_NEVER_BY_PROXY = dict.fromkeys(["all://localhost", "all://127.0.0.1", "all://[::1]"])
_REFUSALS = {kind.__name__: kind for kind in (AccessDenied, ClosedError, InputError)}
# The waits are spread so that clients do not all return at once. The caller's own generator is left alone.
_JITTER = random.SystemRandom()


class Connection:
    def __init__(self, url: str, token: str | None, retry_for: float) -> None:
        self.url = _checked_url(url)
        self._retry_for = retry_for
        headers = _headers(token)
        try:
            self._http = httpx.Client(
                base_url=f"{self.url}/api/v1/", headers=headers, timeout=_TIMEOUT, mounts=_NEVER_BY_PROXY
            )
        except (OSError, ImportError, ValueError, httpx.InvalidURL) as error:
            # Its text may hold a proxy's password.
            raise InputError(
                f"This machine's network settings cannot be used ({type(error).__name__}). Check SSL_CERT_FILE, "
                "HTTP_PROXY, HTTPS_PROXY, ALL_PROXY and NO_PROXY in the environment."
            ) from None

    def call(
        self,
        route: str,
        form: Mapping[str, Any] | None = None,
        files: Sequence[tuple[str, tuple[str, bytes]]] = (),
    ) -> dict[str, Any]:
        """GET, or POST a form with files by their parts' names. A form that is charged must hold a request key."""
        return self._content(self._send(route, form, files))

    def download(self, route: str) -> bytes:
        response = self._send(route, None, ())
        if not response.is_success:
            self._content(response)
        return response.content

    def decoded(self, content: object, kind: type[_Made]) -> _Made:
        try:
            return msgspec.convert(content, kind)
        except msgspec.ValidationError as error:
            raise self._stranger(f" of this release ({printable(str(error))})") from None

    def _send(
        self, route: str, form: Mapping[str, Any] | None, files: Sequence[tuple[str, tuple[str, bytes]]]
    ) -> httpx.Response:
        give_up, pause = None, 0.1
        while True:
            least_pause, method = 0, "POST" if files else "GET"
            try:
                response = self._http.request(method, route, data=form, files=files or None)
                said = _object(response) if response.status_code in _PASSING_FAULTS else None
                if said is None or said.get("error") == BudgetExhausted.__name__:
                    return response
                fault = self._turned_away(response.status_code, said)
                if (asked := response.headers.get("retry-after", "")).isdecimal():
                    least_pause = int(asked[:9])
            except httpx.RequestError as error:
                fault = self._silence(error)
            give_up = give_up or time.monotonic() + self._retry_for
            if (left := give_up - time.monotonic()) <= 0:
                raise ServerUnreachable(fault)
            time.sleep(min(max(least_pause, pause * _JITTER.uniform(0.5, 1)), left))
            pause = min(2 * pause, 2)

    def _turned_away(self, status: int, said: Mapping[str, Any]) -> str:
        if said.get("error") == "StorageError":
            return str(said.get("message"))
        why = "is getting too many requests" if status == 429 else "got no answer from the server"
        return (
            f"A proxy at {quoted(self.url, 200)} {why} (status {status}). Try again later, or tell the host."
        )

    def _silence(self, error: httpx.RequestError) -> str:
        if "WRONG_VERSION_NUMBER" in str(error):  # OpenSSL's code, which httpx passes on only as text.
            raise ServerUnreachable(
                f"The server at {quoted(self.url, 200)} does not speak TLS. With no proxy in front of it, its "
                "address starts with http://."
            ) from None
        reason = quoted(str(error) or type(error).__name__, 200)
        return (
            f"The server at {quoted(self.url, 200)} gave no answer ({reason}). Check the address, and that it is "
            "running."
        )

    def _stranger(self, detail: str = "") -> ServerUnreachable:
        return ServerUnreachable(
            f"The answer from {quoted(self.url, 200)} is not that of a peekless server{detail}. Give the address "
            "of its first page."
        )

    def close(self) -> None:
        self._http.close()

    def _content(self, response: httpx.Response) -> dict[str, Any]:
        content = _object(response)
        if content and response.is_success:
            return content
        if isinstance(message := content.get("message"), str):
            kind = str(content.get("error"))
            if kind == BudgetExhausted.__name__:
                raise BudgetExhausted(message, content.get("asked"), content.get("left"))
            if kind in _REFUSALS:
                raise _REFUSALS[kind](message)
            if kind == "ServerError":
                raise ServerUnreachable(message)
        if response.status_code == 413:
            raise InputError("A proxy refused the upload as too large. Compress it, or tell the host.")
        moved = response.headers.get("location")
        raise self._stranger(
            f" (status {response.status_code}{f', to {quoted(moved, 200)}' if moved else ''})"
        )


def _object(response: httpx.Response) -> dict[str, Any]:
    """The body's JSON object, or an empty one."""
    with suppress(ValueError):
        if isinstance(content := response.json(), dict):
            return content
    return {}


def _checked_url(url: object) -> str:
    """The message does not quote the address, which may hold a token."""
    with suppress(httpx.InvalidURL, ValueError):
        parsed = httpx.URL(str(url).strip())
        is_plain = not (parsed.userinfo or parsed.query or parsed.fragment) and (parsed.port or 0) < 2**16
        if parsed.scheme in ("http", "https") and parsed.host.encode("idna") and is_plain:
            return str(parsed.copy_with(query=None, fragment=None)).rstrip("/")
    raise InputError(
        "A server's address looks like https://host or http://127.0.0.1:8000, with no password or query. "
        f"A token goes in {option('token')}."
    )


def _headers(token: str | None) -> dict[str, str]:
    token = str(token or "").strip()
    if not re.fullmatch(r"[!-~]{0,1000}", token):
        raise AccessDenied(
            "This is not a token: those are one word that starts with peekless_. Copy it again."
        )
    return {"Authorization": f"Bearer {token}"} if token else {}
