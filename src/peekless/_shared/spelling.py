"""Messages name an option as their reader would type it: a Python argument, a flag, or a form's field."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

# From a Python parameter's name, and a value for it in Python's notation or None, to what the reader types.
Speller = Callable[[str, str | None], str]


def _as_argument(name: str, value: str | None) -> str:
    return f"{name}={value or ''}"


_speller: ContextVar[Speller] = ContextVar("speller", default=_as_argument)


def option(name: str, value: str | None = None) -> str:
    """The parameter `name`, with `value` if there is one, as the surface in use spells it."""
    return _speller.get()(name, value)


@contextmanager
def spelled_by(speller: Speller) -> Iterator[None]:
    token = _speller.set(speller)
    try:
        yield
    finally:
        _speller.reset(token)
