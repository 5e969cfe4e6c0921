"""Real servers on 127.0.0.1, in a thread or a process, and files to send them."""

import json
import subprocess
import sys
import threading
import warnings
from contextlib import contextmanager
from unittest.mock import patch

import httpx
import numpy as np

from peekless import Client, Holdout
from peekless._competition.members import add_member
from peekless._competition.rules import change_rules
from peekless._server.app import make_app
from peekless._server.listening import listen, server_for, url_of
from tests.inner import vault_of

ROWS = 200
IDS = [f"r{row:03}" for row in range(ROWS)]
LABELS = np.where(np.arange(ROWS) ** 3 % 101 % 2, "cat", "dog")
RESERVE = np.arange(ROWS) % 2 == 1


def make_holdout(folder, **settings):
    """By default: 100 scored rows, 100 in reserve, and a step of 0.05."""
    if "items" not in settings:
        settings = {"labels": LABELS, "ids": IDS, "reserve": RESERVE, "step": 0.05, **settings}
    with warnings.catch_warnings(action="ignore"):
        return Holdout.create(folder, **settings)


def predictions(scored, reserve=None):
    """Right on exactly so many of the 100 scored rows, and of the 100 in reserve."""
    right = np.arange(ROWS) // 2 < np.where(RESERVE, scored if reserve is None else reserve, scored)
    return dict(zip(IDS, np.where(right, LABELS, np.where(LABELS == "cat", "dog", "cat")), strict=True))


def as_csv(by_id):
    return "".join(f"{id},{value}\n" for id, value in [("id", "prediction"), *by_id.items()]).encode()


def csv_of(scored, reserve=None):
    return as_csv(predictions(scored, reserve))


BROKEN = as_csv({**dict(list(predictions(70).items())[2:]), "stranger": "cat"})


def bearer(token):
    return {"Authorization": f"Bearer {token}"} if token else {}


def cookie(token):
    return {"Cookie": f"peekless_token={token}"} if token else {}


class Hosted:
    """A holdout that a thread of this process serves."""

    def __init__(self, holdout):
        self.holdout, self.vault = holdout, vault_of(holdout)
        self.folder = self.vault.folder
        self.app = make_app(holdout)
        listener = listen("127.0.0.1", 0)
        self.url = url_of(listener)
        self.http = httpx.Client(base_url=self.url, verify=False, timeout=60)
        # uvicorn closes every log handler, and absl's would then close the file in which pytest captures.
        with patch("logging.shutdown"):
            self._server = server_for(self.app)
        self.thread = threading.Thread(target=self._server.run, args=[[listener]], daemon=True)
        self.thread.start()

    def stop(self):
        self.http.close()
        self._server.should_exit = self._server.force_exit = True

    def add(self, name, role="team"):
        return add_member(self.vault, name, role)[1]

    def rules(self, **changes):
        change_rules(self.vault, **changes)

    def client(self, token, **options):
        return Client(self.url, token=token, retry_for=0, **options)

    def upload(self, token, content, route="submissions", **fields):
        files = [("file", ("p.csv", it)) for it in (content if isinstance(content, list) else [content])]
        return self.http.post(f"/api/v1/{route}", headers=bearer(token), data=fields, files=files)

    def get(self, route, token=None):
        return self.http.get(f"/api/v1/{route}", headers=bearer(token))

    def choose(self, token, *numbers):
        return self.http.put("/api/v1/team/choice", headers=bearer(token), json={"numbers": numbers})

    def page(self, path, token=None):
        return self.http.get(path, headers=cookie(token))

    def spent(self):
        tally = self.vault.tally()
        return tally.events, tally.bits


@contextmanager
def server_process(vault, port=0, **options):
    """`peekless serve`, and its address. It is killed on leaving."""
    command = [sys.executable, "-m", "peekless", "serve", str(vault), "--port", str(port), "--json"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, **options) as process:
        try:
            yield process, json.loads(process.stdout.readline())["url"]
        finally:
            process.kill()
