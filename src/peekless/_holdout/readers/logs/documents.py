"""Parses a log's JSON within limits, and takes fields of the expected kind from it."""

import json
import re
from collections.abc import Iterator
from typing import Any, TypeAlias, TypeVar

from peekless._errors import InputError

# Each of `[`, `{` and `,` can cost a Python object, so their count bounds the memory that parsing takes.
MOST_PARTS = 20_000_000

Record: TypeAlias = dict[str, Any]
Kind = TypeVar("Kind", list[Any], Record, str, int)

_KIND_NAMES = {list: "a list", dict: "an object", str: "text", int: "a whole number"}
_VISIBLE = re.compile(r"[^ \t\r\n]")


def documents(text: str) -> Iterator[Any]:
    """The JSON values in `text`, one after another: one for a JSON file, many for JSON Lines."""
    if sum(map(text.count, "[{,")) > MOST_PARTS:
        raise InputError(
            f"The log is past the limit of {MOST_PARTS:,} commas and opening brackets. "
            "Leave out the transcripts, or give a table of ids and scores."
        )
    decoder, position = json.JSONDecoder(), 0
    while start := _VISIBLE.search(text, position):
        try:
            value, position = decoder.raw_decode(text, start.start())
        except ValueError as error:
            line = text.count("\n", 0, getattr(error, "pos", start.start())) + 1
            raise InputError(
                f"The log is not valid JSON at line {line:,}. It may have been cut short or edited; "
                "use the file as the tool wrote it."
            ) from None
        except RecursionError:
            raise InputError(
                "The log's JSON is nested too deeply to read. Keep it to 500 levels, or give a table of ids "
                "and scores."
            ) from None
        yield value


def take(record: object, key: str, kind: type[Kind], default: Kind | None = None) -> Kind:
    """`record[key]`, which must be of this kind. With a default, it may be missing or null."""
    if isinstance(record, dict):
        value = record.get(key)
        if isinstance(value, kind):
            return value
        if value is None and default is not None:
            return default
    raise InputError(
        f"The log lacks the field '{key}' somewhere, or it is not {_KIND_NAMES[kind]}. "
        "Use the file as the tool wrote it."
    )


def records(values: list[Any], what: str) -> list[Record]:
    """`values`, each of which must be an object."""
    if not all(isinstance(value, dict) for value in values):
        raise InputError(f"Each of the log's {what} must be an object. Use the file as the tool wrote it.")
    return values
