from datetime import datetime

import pytest

from tests.server.hosting import Hosted, make_holdout


@pytest.fixture
def host(tmp_path):
    """Makes a holdout with these settings, and serves it until the test ends."""
    running = []

    def start(**settings):
        running.append(Hosted(make_holdout(tmp_path / f"vault{len(running)}", **settings)))
        return running[-1]

    yield start
    for hosted in running:
        hosted.stop()


@pytest.fixture
def site(host):
    return host()


@pytest.fixture
def idle(monkeypatch):
    """No worker starts, so runs stay queued until this is undone."""
    for module in ("_competition.runs.queue", "_server.team_page", "_server.rendering"):
        monkeypatch.setattr(f"peekless.{module}.wake", lambda vault: None)
    return monkeypatch


@pytest.fixture
def set_time(monkeypatch):
    """Stops the clock of the vault and of the competition at a time in ISO 8601."""

    def stop_at(text):
        class Stopped(datetime):
            @classmethod
            def now(cls, zone):
                return datetime.fromisoformat(text).astimezone(zone)

        for module in (
            "peekless._holdout.store.vault",
            "peekless._holdout.store.hosting",
            "peekless._competition.clock",
        ):
            monkeypatch.setattr(f"{module}.datetime", Stopped)

    return stop_at
