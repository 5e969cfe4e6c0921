"""`peekless correct`, `withdraw` and `backup`, which are for a vault's owner."""

import click

from peekless._cli.options import open_service, open_vault, vault_argument
from peekless._cli.output import emit, json_option
from peekless._holdout.store.folders import as_folder
from peekless._shared.text import quoted


@click.command(context_settings={"ignore_unknown_options": True})  # A label may be a negative number.
@vault_argument
@click.argument("id")
@click.argument("label")
@json_option
def correct(vault: str, id: str, label: str, as_json: bool) -> None:
    """Correct one label. It counts in the reveal and from the next edition; past answers and bits stand."""
    open_vault(vault).correct_label(id, label)
    emit(
        {"id": id, "corrected": True},
        as_json,
        lambda: (
            f"Logged a corrected label for {quoted(id)}. It counts in the reveal, and from the next edition."
        ),
    )


@click.command()
@vault_argument
@click.argument("name", required=False)
@click.option("--number", type=int, help="The entry's number in `history`, in place of its name.")
@json_option
def withdraw(vault: str, name: str | None, number: int | None, as_json: bool) -> None:
    """Take the entry NAME off the Ladder and the board. Its bits stay spent."""
    if (name is None) == (number is None):
        raise click.UsageError("Give the entry's name, or else --number.")
    service = open_service(vault)
    entry = service.withdraw(number if name is None else name)
    emit(
        {"withdrawn": entry.number, **vars(service.status())},
        as_json,
        lambda: (
            f"Withdrew {entry.title}. Its bits stay spent."
            + (
                " Submit again any entry that was no better than it, and may be the best."
                if entry.lead
                else ""
            )
        ),
    )


@click.command()
@vault_argument
@click.argument("folder")
@json_option
def backup(vault: str, folder: str, as_json: bool) -> None:
    """Copy VAULT to the new FOLDER, consistently, even while it is in use."""
    open_service(vault).backup(as_folder(folder))
    emit(
        {"backup": folder},
        as_json,
        lambda: (
            f"Copied the vault to {quoted(folder, 200)}. The copy holds the labels too.\n"
            "Use it only if the original is lost: it will not know of what is released from now on."
        ),
    )
