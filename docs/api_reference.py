"""A MkDocs hook that lists every public name in the API reference, for mkdocstrings to describe."""

import ast
from pathlib import Path

import griffe

import peekless
import peekless.textbook
from peekless._holdout.asking import Asking

MARK = "<!-- every public name -->"
# Each section takes the names, of those left, whose module has one of these in its own name.
SECTIONS = {
    "Errors": ["_errors"],
    "Private selection": ["_privacy", "torch", "private"],
    "Servers and searches": ["_client", "_competition", "_integrations"],
    "The holdout": [""],
}


class Questions(griffe.Extension):
    """A question's arguments come from its request when the class is made, so its source does not show them."""

    def on_function_instance(self, *, func, **_):
        method = getattr(Asking, func.name, None)
        if func.parent.name == "Asking" and hasattr(method, "__signature__"):
            func.docstring.value = method.__doc__
            func.parameters = griffe.Parameters(*map(_parameter, method.__signature__.parameters.values()))


def _parameter(own):
    default = None if own.default is own.empty else repr(own.default)
    return griffe.Parameter(own.name, kind=griffe.ParameterKind[own.kind.name.lower()], default=default)


def on_page_markdown(markdown, **_):
    if MARK not in markdown:
        return markdown
    names = {title: [] for title in reversed(SECTIONS)}
    for line in ast.parse(Path(peekless.__file__).with_suffix(".pyi").read_text()).body:
        if isinstance(line, ast.ImportFrom):
            title = next(it for it, parts in SECTIONS.items() if any(part in line.module for part in parts))
            names[title] += [alias.name for alias in line.names]
    names["Textbook estimators"] = [f"textbook.{name}" for name in peekless.textbook.__all__]
    sections = (
        f"## {title}\n\n" + "".join(f"::: peekless.{name}\n\n" for name in listed)
        for title, listed in names.items()
    )
    return markdown.replace(MARK, "".join(sections))
