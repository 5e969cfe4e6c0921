"""Tells whether two items are the same, however each was put together."""

from collections.abc import Hashable, Set
from contextlib import suppress
from dataclasses import fields, is_dataclass
from typing import Any

import numpy as np


def identity_of(item: object) -> Hashable:
    """Equal items have one identity, whatever the order of their keys, and so do an item and its copy from JSON."""
    with suppress(RecursionError):
        return _identity(item)
    return repr(item)


def _identity(value: Any, opens_objects: bool = True) -> Hashable:
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, str | bytes):
        return value
    if isinstance(value, int | float):
        return value if value == value else ("nan",)
    if isinstance(value, list | tuple):
        return tuple(_identity(part, opens_objects) for part in value)
    if isinstance(value, Set):
        return frozenset(_identity(part, opens_objects) for part in value)
    if isinstance(value, type):
        return repr(value)
    if is_dataclass(value):
        parts = [(it.name, getattr(value, it.name, None)) for it in fields(value) if it.repr and it.compare]
    elif callable(getattr(type(value), "items", None)) and hasattr(value, "keys"):
        parts = value.items()  # Neither DSPy's Example nor a pandas row is a Mapping.
    elif opens_objects and _is_record(value):
        # The objects inside it may lead to a whole program's, so they are not opened in turn.
        parts, opens_objects = list(vars(value).items()), False
    else:
        return repr(value)
    return frozenset((str(key), _identity(part, opens_objects)) for key, part in parts)


def _is_record(value: object) -> bool:
    """A plain object, whose repr is its address, or a pydantic model."""
    is_plain = type(value).__repr__ is object.__repr__ or hasattr(type(value), "model_fields")
    return is_plain and bool(getattr(value, "__dict__", None))
