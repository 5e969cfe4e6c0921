"""Arguments and options that several commands share."""

import os
import re
from pathlib import Path
from typing import TYPE_CHECKING

import click

from peekless._errors import InputError
from peekless._shared.text import quoted

if TYPE_CHECKING:
    from peekless._client import Client
    from peekless._competition.runs.run import Running
    from peekless._holdout.holdout import Holdout
    from peekless._holdout.service import Service
    from peekless._report.answers import Terms

_BARE_ADDRESS = re.compile(r"[\w.-]+:\d+(/|$)|[\w-]+(\.[\w-]+){2,}(/|$)")
_NOT_CSV = (".xlsx", ".xls", ".ods", ".parquet", ".json", ".gz", ".zip")

vault_argument = click.argument("vault")
target_argument = click.argument("target", metavar="VAULT_OR_URL")
token_option = click.option(
    "--token", envvar="PEEKLESS_TOKEN", help="Your token, for a URL. Or set PEEKLESS_TOKEN."
)
choose_option = click.option(
    "--choose",
    multiple=True,
    metavar="KEY=VALUE",
    help="What to read from an evaluation log, as in metric=acc or model=NAME. For one task, TASK/KEY=VALUE.",
)


def is_url(target: str) -> bool:
    return target.lower().startswith(("http://", "https://"))


def open_vault(vault: str, choose: tuple[str, ...] = ()) -> "Holdout":
    from peekless._holdout.holdout import Holdout

    if is_url(vault):
        raise InputError(
            "This command works on a vault's folder, on the machine that holds it, and not on a URL."
        )
    return click.get_current_context().with_resource(Holdout.open(vault, choose=choose))


def open_service(vault: str) -> "Service":
    from peekless._holdout.holdout import service_of

    return service_of(open_vault(vault))


def open_target(
    target: str, token: str | None, choose: tuple[str, ...] = (), **patience: float
) -> "tuple[Holdout | Client, Terms]":
    """A vault or a server, and the terms that its answers are worded in."""
    if is_url(target):
        from peekless._client import Client

        client = Client(target, token=token, choose=choose, **patience)
        return click.get_current_context().with_resource(client), client._terms()
    if not target.strip():
        raise InputError("The vault or URL is empty. If it comes from a variable, check that this is set.")
    if _BARE_ADDRESS.match(target) and not os.path.lexists(target):
        raise InputError(
            f"{quoted(target, 200)} is no vault. A server's address starts with http:// or https://."
        )
    from peekless._holdout.holdout import service_of

    holdout = open_vault(target, choose)
    return holdout, service_of(holdout).settings


def runs_of(asking: "Holdout | Client") -> "Running":
    """The host's harness, as this asker may use it."""
    from peekless._competition.runs.queue import Queue
    from peekless._holdout.holdout import Holdout, service_of

    return Queue(service_of(asking)) if isinstance(asking, Holdout) else asking


def csv_path(context: click.Context, option: click.Parameter, path: Path | None) -> Path | None:
    """A callback for a file that is written as CSV. Under another format's ending, Excel would not open it."""
    if path is not None and path.suffix.lower() in _NOT_CSV:
        raise click.BadParameter("this is written as CSV, which spreadsheets open. End its name with .csv.")
    return path
