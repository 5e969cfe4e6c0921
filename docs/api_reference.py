"""A MkDocs hook that lists every public name in the API reference, for mkdocstrings to describe."""

import ast
from pathlib import Path

import peekless
import peekless.textbook

MARK = "<!-- every public name -->"
# Each section takes the names, of those left, whose module has one of these in its own name.
SECTIONS = {
    "Errors": ["_errors"],
    "Private selection": ["_privacy", "torch", "private"],
    "Servers and searches": ["_client", "_competition", "_integrations"],
    "The holdout": [""],
}


def _entry(name):
    """The questions' arguments come from their requests when the class is made, so its source does not show them."""
    options = "    options: {force_inspection: true}\n" if name in ("Holdout", "Client") else ""
    return f"::: peekless.{name}\n{options}\n"


def on_page_markdown(markdown, **_):
    if MARK not in markdown:
        return markdown
    names = {title: [] for title in reversed(SECTIONS)}
    for line in ast.parse(Path(peekless.__file__).with_suffix(".pyi").read_text()).body:
        if isinstance(line, ast.ImportFrom):
            title = next(it for it, parts in SECTIONS.items() if any(part in line.module for part in parts))
            names[title] += [alias.name for alias in line.names]
    names["Textbook estimators"] = [f"textbook.{name}" for name in peekless.textbook.__all__]
    sections = (f"## {title}\n\n" + "".join(map(_entry, listed)) for title, listed in names.items())
    return markdown.replace(MARK, "".join(sections))
