"""`peekless rows` and `renew`, which change a vault's rows."""

from pathlib import Path
from typing import Any

import click

from peekless._cli.options import choose_option, open_service, open_vault, vault_argument
from peekless._cli.output import emit, json_option
from peekless._holdout.holdout import service_of
from peekless._holdout.record.entries import covers_open_rows
from peekless._holdout.rows.split import KINDS
from peekless._holdout.service import Service
from peekless._holdout.store import entries
from peekless._shared.text import counted, quoted
from peekless._tables.faults import examples


@click.group()
def rows() -> None:
    """Add new rows or slices to a vault, or open some of its scored rows as dev rows."""


@rows.command()
@vault_argument
@click.argument("file", type=click.Path(path_type=Path))
@click.option(
    "--to",
    type=click.Choice(list(KINDS)),
    help="Where the rows go. `reserve` seals them until `renew`. Default: the shares that the vault began with.",
)
@click.option("--key", help="A request key. A retry with the same key adds nothing.")
@click.option("--group", "groups", metavar="COLUMN", help="The column of groups, if it has another name.")
@click.option("--weight", "weights", metavar="COLUMN", help="The column of weights, if it has another name.")
@click.option(
    "--slice",
    "slices",
    multiple=True,
    metavar="COLUMN",
    help="A column that says which rows are in slices of masks.",
)
@choose_option
@json_option
def add(
    vault: str,
    file: Path,
    to: str | None,
    key: str | None,
    choose: tuple[str, ...],
    as_json: bool,
    **columns: Any,
) -> None:
    """Add the rows in FILE, which has the columns of the file that made the vault. The bits carry on."""
    service = service_of(open_vault(vault, choose))
    before, kind = service.vault.period, "items" if service.layout.expects == "score" else "labels"
    added = service.row_changes().add({kind: file, **columns}, to, key)
    lines = [f"Added {counted(added, 'row')}.", "From now on, predictions must cover the new rows too."]
    if fresh := service.settings.slices[len(before.settings.slices) :]:
        lines.append(f"These rows made {counted(len(fresh), 'new slice')}: {examples(fresh)}.")
    if service.vault.period == before:
        lines = [f"This key has added {counted(added, 'row')} already. Nothing was changed."]
    _show(service, {"added": added}, as_json, *lines)


@rows.command(
    "to-dev", context_settings={"ignore_unknown_options": True}
)  # So that -3 is refused as a number.
@vault_argument
@click.argument("count", metavar="N", type=int)
@json_option
def to_dev(vault: str, count: int, as_json: bool) -> None:
    """Open N scored rows, chosen at random, as dev rows. It costs those rows for good. The bits carry on."""
    service = open_service(vault)
    service.row_changes().move_to_dev(count)
    opened = f"Opened {counted(count, _unit(service))}."
    _show(
        service, {"moved": count}, as_json, opened, "`peekless dev` shows a model's errors on the dev rows."
    )


@rows.command()
@vault_argument
@click.argument("file", type=click.Path(path_type=Path))
@click.option(
    "--slice",
    "columns",
    multiple=True,
    required=True,
    metavar="COLUMN",
    help="Make a slice COLUMN=VALUE for each value of this column. Use inputs, not labels.",
)
@choose_option
@json_option
def slices(vault: str, file: Path, columns: tuple[str, ...], choose: tuple[str, ...], as_json: bool) -> None:
    """Add slices from the columns of FILE, which has every row's id. It releases nothing."""
    service = service_of(open_vault(vault, choose))
    added = service.row_changes().add_slices(list(columns), file)
    shown = f"Added {counted(len(added), 'slice')}: {examples(added)}."
    emit({"added": added, **vars(service.status())}, as_json, lambda: shown)


@click.command()
@vault_argument
@click.option(
    "--keep", type=float, default=0, metavar="SHARE", help="The share of the reserve that stays sealed."
)
@json_option
def renew(vault: str, keep: float, as_json: bool) -> None:
    """Begin a new edition at 0 bits: the reserve becomes the scored rows, and the worn rows become dev rows."""
    service = open_service(vault)
    service.row_changes().renew(keep)
    _show(service, {}, as_json, f"Edition {service.vault.period.edition} begins, at 0 bits.")


def _unit(service: Service) -> str:
    return "group" if service.settings.grouped else "row"


def _show(service: Service, changed: dict[str, Any], as_json: bool, first: str, *more: str) -> None:
    vault, status = service.vault, service.status()
    others = {"in reserve": status.reserve_rows, "for dev": status.dev_rows}
    counts = [
        counted(status.rows, f"scored {_unit(service)}"),
        *(f"{n:,} {kind}" for kind, n in others.items() if n),
    ]
    lines = [f"{first} The holdout now has {', '.join(counts)}. Earlier claims stand.", *more]
    stale = [
        it for it in status.baselines if not covers_open_rows(entries.baselines(vault, it)[-1], vault.period)
    ]
    if stale:
        lines.append(f"Store each baseline again with `peekless baseline`: {', '.join(map(quoted, stale))}.")
    emit(changed | vars(status), as_json, lambda: "\n".join(lines))
