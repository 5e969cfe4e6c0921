"""The reference page, as the site shows it, has every command and every flag."""

import runpy
from pathlib import Path

import pytest

from peekless._cli.main import _MODULE_OF

DOCS = Path(__file__).parents[2] / "docs"


@pytest.mark.slow
def test_the_page_is_filled_with_every_commands_help():
    hook = runpy.run_path(DOCS / "hooks.py")["on_page_markdown"]
    page = hook((DOCS / "reference/commands.md").read_text("utf-8"))
    assert [name for name in _MODULE_OF if f"### peekless {name}" not in page] == []
    assert "### peekless rows to-dev" in page and "--no-worse-than NAME" in page
