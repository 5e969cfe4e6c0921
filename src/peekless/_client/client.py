"""The holdout's questions, put to a server."""

import json
import os
import uuid
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from numbers import Real
from typing import Any, TypeVar

from peekless._client.connection import Connection
from peekless._client.payload import as_file, for_dev_rows
from peekless._competition.access import Offer
from peekless._competition.asking import ROUTES
from peekless._competition.runs.run import Run, Running
from peekless._competition.team_view import TeamRecord
from peekless._competition.views import About
from peekless._errors import InputError, ServerUnreachable
from peekless._holdout.asking import ANSWERS, Asking
from peekless._holdout.record.events import Event
from peekless._holdout.record.status import Status
from peekless._holdout.requests import BatchRequest, DevRequest, Request
from peekless._holdout.service.dev import DevResult
from peekless._shared.checks import number
from peekless._shared.spelling import option
from peekless._shared.text import printable, quoted
from peekless._tables.logs.choice import choice_texts
from peekless._tables.notices import warn

_Made = TypeVar("_Made")


class Client(Asking, Running):
    """A holdout behind `peekless serve`. Its methods take and return what those of `Holdout` do.

    Where the holdout has ids, the order of its rows is secret: pass a file, a dict or a frame, and not a bare list.
    Which rows are scored is secret too, so only `dev` takes a function of ids.

    Args:
        url: The server's address, as in "https://example.org/board".
        token: Your token. By default, the environment's PEEKLESS_TOKEN.
        choose: What to read from evaluation logs that hold several metrics or models, as in {"metric": "acc"}.
        retry_for: For how many seconds a request that gets no answer is sent again. It is scored once at most.

    Raises:
        InputError: An argument or the predictions were refused. Nothing was spent.
        AccessDenied: The token is missing or unknown, or its role may not ask this.
        BudgetExhausted: A quota is used up, or the holdout is retired.
        ClosedError: The competition is not open, or the holdout was revealed.
        ServerUnreachable: No answer came. The message gives a key with which it is safe to ask again.

    Examples:
        The host makes a vault and a token, and serves it:

        >>> import json, subprocess, sys
        >>> Holdout.create("vault", items=10_000, dev=0.2).close()
        >>> def start(*words):
        ...     command = [sys.executable, "-m", "peekless", *words, "--json"]
        ...     return subprocess.Popen(command, stdout=subprocess.PIPE)
        >>> token = json.loads(start("team", "add", "vault", "ours").communicate()[0])["token"]
        >>> server = start("serve", "vault", "--port", "0")
        >>> url = json.loads(server.stdout.readline())["url"]

        A team asks its questions:

        >>> client = Client(url, token=token)
        >>> fair, good = [0.5] * 10_000, [0.75] * 10_000
        >>> client.dev(good).score
        0.75
        >>> client.submit(fair, name="fair").improved
        True
        >>> client.submit_batch({"again": fair, "good": good}).leader
        'good'
        >>> client.estimate(good).score
        0.75
        >>> client.check(good, guess=0.74, within=0.1).confirmed
        True
        >>> client.compare(good, against=fair).low > 0
        True
        >>> client.gate(good, at_least=0.7).passed
        True
        >>> client.status().leader, len(client.history())
        ('good', 6)
        >>> client.close()
        >>> server.terminate()
        >>> _ = server.communicate()
    """

    def __init__(
        self,
        url: str,
        *,
        token: str | None = None,
        choose: Iterable[str] | Mapping[str, str] = (),
        retry_for: float = 10.0,
    ) -> None:
        token = os.environ.get("PEEKLESS_TOKEN") if token is None else token
        self._choose = choice_texts(choose)
        self._connection = Connection(url, token, number("retry_for", retry_for, at_least=0))
        self._about: About | None = None

    @property
    def dev_ids(self) -> Sequence[int | str]:
        """The ids of the dev rows, sorted."""
        return self._connection.decoded(self._connection.call("dev/ids").get("dev_ids"), list[int | str])

    def status(self) -> Status:
        """See where you stand. It releases nothing new, and shows a team nothing of the others' entries.

        Returns:
            Your leader and its interval, the count of bits, and what the claims assume.
        """
        return self._get("status", Status)

    def history(self) -> list[Event]:
        """List your team's questions and their answers, or with a host's token everyone's. It releases nothing new.

        Returns:
            The events, oldest first.
        """
        pages = [self._get("team", TeamRecord)]
        while pages[-1].earlier:
            pages.append(self._get(f"team?before={pages[-1].earlier}", TeamRecord))
        return [event for page in reversed(pages) for event in page.history]

    def report(self) -> str:
        """Fetch the holdout's report, with a host's token. It releases nothing new.

        Returns:
            One self-contained HTML page, as text. A notebook displays it.

        Examples:
            >>> from pathlib import Path
            >>> client = Client("http://127.0.0.1:8000", token="peekless_0123")
            >>> _ = Path("report.html").write_text(client.report(), encoding="utf-8")  # doctest: +SKIP
        """
        from peekless._report.html.page import Report

        return Report(self._connection.download("report").decode())

    def close(self) -> None:
        """Close the connections that are kept open between requests, as leaving a `with` block does."""
        self._connection.close()

    def __repr__(self) -> str:
        return f"<Client of {quoted(self._connection.url, 200)}>"

    def _terms(self) -> About:
        self._about = self._about or self._get("competition", About)
        return self._about

    def _offer(self) -> Offer:
        return self._get("competition", About).offer

    def _get(self, route: str, kind: type[_Made]) -> _Made:
        return self._connection.decoded(self._connection.call(route), kind)

    def _ask(self, request: Request) -> Any:
        """A question that takes a key always gets one, so that it is scored once however often it is sent."""
        if isinstance(request, DevRequest):
            sample = partial(self._connection.download, "sample.csv")
            request = for_dev_rows(request, self._terms(), lambda: self.dev_ids, sample)
        form, files = {**_form(request), "choose": list(self._choose)}, self._files(request)
        if isinstance(request, BatchRequest):
            form["name"] = list(request.entries)
        is_new = hasattr(request, "key") and "key" not in form
        if is_new:
            form["key"] = uuid.uuid4().hex
        with _repeatable("The request may have been scored.", form.get("key")):
            content = self._connection.call(ROUTES[request.NAME], form, files)
        for message in content.get("warnings") or ():
            warn(printable(str(message)))
        # Under a key that was made for this call, a stored answer is about these very predictions.
        return self._connection.decoded(
            content | {"replayed": False} if is_new else content, ANSWERS[request.NAME]
        )

    def _files(self, request: Request) -> list[tuple[str, tuple[str, bytes]]]:
        terms, files = self._terms(), []
        if isinstance(request, BatchRequest):
            parts = [("file", f"In {quoted(name)}: ", source) for name, source in request.entries.items()]
        else:
            parts = [
                (part, "", source) for part, source in zip(("file", "against"), request.sources, strict=False)
            ]
        for part, where, source in parts:
            try:
                file = as_file(source, terms, self._choose, getattr(request, "column", None))
            except InputError as error:
                raise InputError(f"{where}{error}") from None
            files.append((part, (printable(file.name), file.data)))
            if sum(len(data) for _, (_, data) in files) > terms.rules.max_upload_bytes:
                self._about = None  # The host may raise the limit before the next try.
                raise InputError(
                    f"This upload is past the server's limit of {terms.rules.max_upload_bytes:,} bytes. Keep only "
                    "the ids and the predictions, or ask the host to raise the limit."
                )
        return files

    def _start(self, request: Request, key: str | None) -> Run:
        form = {**_form(request), "question": request.NAME, "key": key or uuid.uuid4().hex}
        file = (printable(request.source.name), request.source.data)
        with _repeatable("The run may be queued, and is not lost.", form["key"]):
            run = self._run_of(self._connection.call("runs", form, [("file", file)]))
        return run if key or run.answer is None else replace(run, answer=replace(run.answer, replayed=False))

    def _look(self, number: int) -> Run:
        try:
            return self._run_of(self._connection.call(f"runs/{number}"))
        except ServerUnreachable as error:
            raise ServerUnreachable(
                f"{error} Run {number} goes on, and is not lost. Its team's page and `Client.wait_for_run` show it."
            ) from None

    def _run_of(self, content: dict[str, Any]) -> Run:
        def field(name: str, kind: Any) -> Any:
            return self._connection.decoded(content.get(name), kind)

        question = field("question", str)
        return Run(
            field("number", int),
            question,
            field("state", str),
            field("answer", ANSWERS[question] | None),
            field("dev", DevResult | None),
            field("error", str | None),
            field("message", str | None),
        )


def _form(request: Request) -> dict[str, Any]:
    def plain(value: object) -> object:
        return float(value) if isinstance(value, Real) else repr(value)

    options = request.options().items()
    return {name: json.dumps(it, default=plain) if isinstance(it, list) else it for name, it in options}


@contextmanager
def _repeatable(doubt: str, key: str | None) -> Iterator[None]:
    try:
        yield
    except ServerUnreachable as error:
        if key is None:
            raise
        raise ServerUnreachable(
            f"{error} {doubt} Repeat it with {option('key', quoted(key, 255))}, and it will count once."
        ) from None
