import re
import subprocess
import sys
from pathlib import Path

import peekless
from tests.project.surface import commands

ROOT = Path(__file__).parents[2]


def test_every_module_but_the_textbook_is_marked_private():
    package = Path(peekless.__file__).parent
    assert {path.name for path in package.iterdir() if not path.name.startswith("_")} == {
        "py.typed",
        "textbook.py",
    }


def test_every_command_that_a_message_names_exists():
    known = dict(commands()).keys()
    groups = {line.rpartition(" ")[0] for line in known if line.count(" ") == 2}
    sources = "".join(path.read_text() for path in Path(peekless.__file__).parent.rglob("*.py"))
    named = re.findall(r"`(peekless [a-z]+)( [a-z][a-z-]*)?", sources)
    assert len(named) > 30
    assert {first + (second if first in groups else "") for first, second in named} - known == set()


def test_importing_the_package_imports_nothing_heavy():
    code = "import sys, peekless; print(*sys.modules)"
    loaded = subprocess.run(
        [sys.executable, "-c", code], capture_output=True, text=True, check=True
    ).stdout.split()
    assert not {"numpy", "scipy", "polars", "click"} & set(loaded)
