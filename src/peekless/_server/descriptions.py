"""Words the OpenAPI description for readers of JSON. FastAPI copies it from docstrings, which speak of Python."""

import inspect
import re
from collections.abc import Callable
from typing import Any

_IN_JSON = {"None": "null", "True": "true", "False": "false"}
_SECTION = re.compile(r"^(\w+):\n", re.MULTILINE)
_ATTRIBUTE = re.compile(r"^    (\w+): ", re.MULTILINE)


def described(openapi: Callable[[], dict[str, Any]]) -> dict[str, Any]:
    """Each object's description keeps its summary, and gives each field what its `Attributes` say of that field."""
    whole = openapi()
    for schema in whole["components"]["schemas"].values():
        summary, *sections = _SECTION.split(inspect.cleandoc(schema.pop("description", "")))
        _, *attributes = _ATTRIBUTE.split(_paired(sections).get("Attributes", ""))
        if summary:
            schema["description"] = _worded(summary)
        for name, text in _paired(attributes).items():
            schema.get("properties", {}).get(name, {})["description"] = _worded(text)
    return whole


def _paired(parts: list[str]) -> dict[str, str]:
    return dict(zip(parts[::2], parts[1::2], strict=True))


def _worded(text: str) -> str:
    return re.sub(r"\b(None|True|False)\b", lambda word: f"`{_IN_JSON[word[0]]}`", " ".join(text.split()))
