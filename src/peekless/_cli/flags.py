"""Python's parameters as flags: in a command's options, and in its messages."""

import ast
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

if TYPE_CHECKING:
    from peekless._holdout.requests import Parameter

_TYPES: dict[type, Any] = {float: click.FLOAT, list: click.Path(path_type=Path)}
_METAVARS = {float: "X", str: "NAME", object: "NAME_OR_FILE", list: "FILE.toml"}


def flag_of(name: str) -> str:
    return f"--{name.replace('_', '-')}"


def option_of(parameter: "Parameter", *, hidden: bool = False) -> click.Option:
    """A hidden option is one that only some questions take, so it is never required."""
    kind = parameter.type
    return click.Option(
        [flag_of(parameter.name)],
        type=_TYPES.get(kind),
        is_flag=kind is bool or None,
        metavar="KEY" if parameter.name == "key" else _METAVARS.get(kind),
        required=parameter.required and not hidden,
        hidden=hidden,
        help=parameter.explained(flag_of),
    )


def as_flag(find: Callable[[str], click.Command | None], name: str, value: str | None) -> str:
    """A speller. A message may name a flag of the command that is running, or a setting of `init`."""
    context = click.get_current_context(silent=True)
    own = _named(name, context.command.params if context else ())
    parameter = own or _named(name, getattr(find("init"), "params", ()))
    if isinstance(own, click.Argument):
        return own.human_readable_name
    if value is None:
        return parameter.opts[0] if parameter else name
    if parameter is not None and parameter.secondary_opts and value == "False":
        return parameter.secondary_opts[0]
    flag = parameter.opts[0] if parameter else flag_of(name)
    return flag if value == "True" else f"{flag} {_as_word(value)}"


def _named(name: str, parameters: Iterable[click.Parameter]) -> click.Parameter | None:
    return next((it for it in parameters if name == it.name or flag_of(name) in it.opts), None)


def _as_word(value: str) -> str:
    """A value in Python's notation, as it is typed after a flag. A stand-in such as COLUMN stays as it is."""
    try:
        given = ast.literal_eval(value)
    except (ValueError, SyntaxError):
        return value
    if isinstance(given, list | tuple):
        return ",".join(map(str, given))
    if isinstance(given, dict):
        return " ".join(f"{key}={it}" for key, it in given.items())
    return given if isinstance(given, str) else value
