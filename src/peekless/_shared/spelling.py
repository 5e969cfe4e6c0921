"""Messages name an option as their reader would type it: a Python argument, a flag, or a form's field."""

from collections.abc import Callable, Collection, Iterator
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar

# From a Python parameter's name, and a value for it in Python's notation or None, to what the reader types.
Speller = Callable[[str, str | None], str]


def _as_argument(name: str, value: str | None) -> str:
    return f"{name}={value or ''}"


_speller: ContextVar[Speller] = ContextVar("speller", default=_as_argument)


def option(name: str, value: str | None = None) -> str:
    """The parameter `name`, with `value` if there is one, as the surface in use spells it."""
    return _speller.get()(name, value)


def named(name: str) -> str:
    """The parameter `name` as the subject of a sentence: `at_least` in Python, and `--at-least` for a command."""
    return option(name).removesuffix("=")


def as_keys(names: Collection[str]) -> AbstractContextManager[None]:
    """While this lasts, `names` are the keys of a table that the reader wrote, such as a rule in TOML or JSON."""
    others = _speller.get()

    def speller(name: str, value: str | None) -> str:
        if name not in names:
            return others(name, value)
        return name if value is None else f"{name} = {value}"

    return spelled_by(speller)


@contextmanager
def spelled_by(speller: Speller) -> Iterator[None]:
    token = _speller.set(speller)
    try:
        yield
    finally:
        _speller.reset(token)
