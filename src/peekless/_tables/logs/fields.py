"""Takes fields of the expected kind from a log's JSON."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, TypeAlias, TypeGuard, TypeVar

from peekless._errors import InputError
from peekless._shared.text import quoted

Record: TypeAlias = dict[str, Any]
Kind = TypeVar("Kind", list[Any], Record, str, int)

_KIND_NAMES = {list: "a list", dict: "an object", str: "text", int: "a whole number"}
LONGEST_ID = 1000
_WHOLE = re.compile(r"([0-9]{1,15})(\.0*)?")


def take(record: object, key: str, kind: type[Kind], default: Kind | None = None) -> Kind:
    """`record[key]`, which must be of this kind. With a default, it may be missing or null."""
    if isinstance(record, dict):
        value = record.get(key)
        if kind is int and type(value) is not int and (whole := _WHOLE.fullmatch(str(value))):
            value = int(whole[1])
        if isinstance(value, kind) and not isinstance(value, bool):
            return value
        if value is None and default is not None:
            return default
    raise InputError(
        f"The log lacks the field '{key}' somewhere, or it is not {_KIND_NAMES[kind]}. "
        "Use the file as the tool wrote it."
    )


def dig(value: object, *keys: str) -> Any:
    """`value[key][key]...`, or None where a field is missing. For what a log need not state."""
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def listed(value: object, *keys: str) -> list[Any]:
    """The list at this place, or an empty one."""
    return found if isinstance(found := dig(value, *keys), list) else []


def entries(value: object, *keys: str) -> Record:
    """The object at this place, or an empty one."""
    return found if isinstance(found := dig(value, *keys), dict) else {}


def is_number(value: object) -> TypeGuard[float]:
    """Whether a figure in a log can be computed with."""
    return isinstance(value, int | float) and abs(value) < 1e15


def item_id(value: object, where: str) -> str:
    """An id as text, from the text or whole number that a log has for it."""
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    if isinstance(value, str | int) and not isinstance(value, bool):
        text = str(value)
        if 0 < len(text) <= LONGEST_ID and (text.isascii() or text.encode(errors="replace").decode() == text):
            return text
    raise InputError(f"{where} must be a whole number, or text of 1 to {LONGEST_ID:,} characters.")


def listed_ids(record: Record, key: str) -> list[str]:
    """The ids in a list that may be missing."""
    return [item_id(value, f"Each entry of {key}") for value in take(record, key, list, [])]


def records(values: list[Any], what: str) -> list[Record]:
    """`values`, each of which must be an object."""
    if not all(isinstance(value, dict) for value in values):
        raise InputError(f"Each of the log's {what} must be an object. Use the file as the tool wrote it.")
    return values


@contextmanager
def placed(name: str) -> Iterator[None]:
    """Name the file in a refusal that does not name it yet."""
    try:
        yield
    except RecursionError:
        raise InputError(f"{quoted(name, 200)} is past the limit of levels of nesting for a log.") from None
    except InputError as error:
        place = quoted(name, 200)
        raise InputError(str(error) if place[:-1] in str(error) else f"In {place}: {error}") from None
