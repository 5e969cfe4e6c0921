"""How every command prints: one JSON object for programs, or text for people."""

import dataclasses
import json
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import click

from peekless._errors import InputError
from peekless._shared.text import printable, quoted

json_option = click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")


def say(text: str, *, err: bool = False) -> None:
    """Print lines of text, with terminal codes spelled out."""
    _write("\n".join(map(printable, text.split("\n"))), err)


def emit(result: Any, as_json: bool, describe: Callable[[], str]) -> None:
    """Print `result`, a dict or a dataclass, as JSON; or else print what `describe` returns."""
    if as_json:
        _write(json.dumps(result, default=dataclasses.asdict, allow_nan=False))
    else:
        say(describe())


@contextmanager
def writing(path: Path, mend: str) -> Iterator[None]:
    """Explain a failure to write a file that the user named."""
    try:
        yield
    except OSError as error:
        raise InputError(f"Cannot write {quoted(str(path), 200)}: {error.strerror}. {mend}") from None


def _write(text: str, err: bool = False) -> None:
    """A reader that has left, as `head` does, must not change the exit status: 1 would mean a failed gate."""
    try:
        click.echo(text, err=err)
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), (sys.stderr if err else sys.stdout).fileno())
