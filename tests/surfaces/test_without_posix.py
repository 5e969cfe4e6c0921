"""Windows lacks these modules and names. Taking them away here shows what needs them; it runs no Windows."""

import os
import subprocess
import sys

import pytest

from peekless import Holdout, InputError
from peekless._holdout.harness import process
from peekless._integrations.mcp import files

SCRIPT = """
import os, signal, sys
sys.modules.update(fcntl=None, resource=None, pwd=None, grp=None)
for name in ("fork", "register_at_fork", "killpg", "chown", "O_NOFOLLOW", "O_DIRECTORY"):
    delattr(os, name)
from peekless import Holdout
with Holdout.create("vault", items=5000, dev=0.1) as holdout:
    assert holdout.submit(lambda ids: [0.5] * len(ids)).improved
    assert holdout.submit([1.0] * 5000).improved and holdout.verify().ok
"""


class NotPosix:
    name = "nt"

    def __getattr__(self, name):
        return getattr(os, name)


@pytest.mark.slow
def test_a_function_is_submitted_to_a_stored_vault(tmp_path):
    ran = subprocess.run([sys.executable, "-c", SCRIPT], cwd=tmp_path, capture_output=True, text=True)
    assert ran.returncode == 0, ran.stderr


def test_what_needs_posix_says_so_and_spends_nothing(tmp_path, monkeypatch, cli):
    for module in (process, files):
        monkeypatch.setattr(module, "os", NotPosix())
    with Holdout.create(tmp_path / "vault", items=5000) as holdout:
        assert "needs a POSIX system" in cli("submit", tmp_path / "vault", "--", "true").err
        assert holdout.history() == []
    with pytest.raises(InputError, match="needs a POSIX system"):
        files.AgentFiles(tmp_path, None)
