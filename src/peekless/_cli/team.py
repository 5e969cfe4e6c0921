"""`peekless team`: who may ask a server."""

from contextlib import ExitStack
from pathlib import Path

import click

from peekless._cli.options import csv_path, open_service, vault_argument
from peekless._cli.output import emit, json_option, say, writing
from peekless._competition import members
from peekless._competition.access import has_dev_labels
from peekless._competition.members import Member
from peekless._competition.rules import house_rules
from peekless._holdout.mechanisms.account import OWNER
from peekless._holdout.store.hosting import taken_places
from peekless._holdout.store.members import all_members
from peekless._holdout.store.vault import Vault
from peekless._report.table import table
from peekless._shared.text import counted, quoted
from peekless._storage.files import write_file

_SHOWN_ONCE = "Only hashes of tokens are stored. If one is lost, use `peekless team replace`."
_name_argument = click.argument("name")


@click.group()
def team() -> None:
    """Give out, replace and revoke the tokens for `peekless serve`."""


@team.command()
@vault_argument
@_name_argument
@click.option("--ci", is_flag=True, help="A token that can only gate, on the host's account.")
@click.option(
    "--host", is_flag=True, help="Your own token: it asks anything, sets baselines and gets the report."
)
@json_option
def add(vault: str, name: str, ci: bool, host: bool, as_json: bool) -> None:
    """Add a team, and show its token this once."""
    if ci and host:
        raise click.UsageError("Give --ci or --host, not both.")
    opened = open_service(vault).vault
    _show_token(*members.add_member(opened, name, "ci" if ci else "host" if host else "team"), as_json)
    if not (ci or host):
        _advise(opened)


@team.command("import")
@vault_argument
@click.argument("roster", type=click.Path(path_type=Path))
@click.option("--column", help="The column of team names. Default: 'team', or the only one.")
@click.option("--no-header", is_flag=True, help="ROSTER is a plain list, and its first line is a team.")
@click.option(
    "--out",
    type=click.Path(path_type=Path),
    callback=csv_path,
    help="Write the tokens to this new CSV file, not the screen.",
)
@json_option
def import_(
    vault: str, roster: Path, column: str | None, no_header: bool, out: Path | None, as_json: bool
) -> None:
    """Add every team in ROSTER that is new. Teams that exist keep their tokens."""
    from peekless._competition.exports import tokens_csv
    from peekless._competition.roster import roster_in
    from peekless._tables.faults import examples

    opened, listed = open_service(vault).vault, roster_in(roster, column, has_header=not no_header)
    with ExitStack() as undo:  # The teams are added and their tokens written, or neither.
        with opened.database.writing():
            tokens = members.add_teams(opened, listed.teams)
            if out is not None and tokens:
                with writing(out, "No team was added. Give --out a new path."):
                    write_file(out, tokens_csv(tokens), private=True)
                undo.callback(out.unlink)
        undo.pop_all()

    def describe() -> str:
        source = "a list with no header" if listed.column is None else f"the column {quoted(listed.column)}"
        read = (
            f"Read {counted(len(listed.teams), 'team')} from {source}: {examples(listed.teams, most=5)}\n"
            "To use another column, give --column."
        )
        if not tokens:
            return f"{read} Every one exists already. Nothing was changed or written.\n{_SHOWN_ONCE}"
        where = (
            table(["Team", "Token"], tokens.items()) if out is None else f"Tokens: {quoted(str(out), 200)}"
        )
        return f"{read}\nAdded {counted(len(tokens), 'team')}.\n{where}\n{_SHOWN_ONCE}"

    added = [{"name": name, **({"token": token} if out is None else {})} for name, token in tokens.items()]
    emit({"teams": added, "column": listed.column}, as_json, describe)
    _advise(opened)
    if out is not None and not tokens:
        say(f"Warning: {quoted(str(out), 200)} was not written, since a token is shown only once.", err=True)


@team.command("list")
@vault_argument
@json_option
def list_(vault: str, as_json: bool) -> None:
    """List the teams and the other tokens."""
    everyone = all_members(open_service(vault).vault)
    rows = [[it.name, it.role, "revoked" if it.revoked else "valid"] for it in everyone]
    emit(
        {"teams": [_described(member) for member in everyone]},
        as_json,
        lambda: (
            table(["Name", "Role", "Token"], rows)
            if rows
            else "There are no teams. `peekless team add` adds one."
        ),
    )


@team.command()
@vault_argument
@_name_argument
@json_option
def replace(vault: str, name: str, as_json: bool) -> None:
    """Give a team a new token. Its old one stops working at once."""
    _show_token(*members.replace_token(open_service(vault).vault, name), as_json)


@team.command()
@vault_argument
@_name_argument
@json_option
def revoke(vault: str, name: str, as_json: bool) -> None:
    """Stop a team's token at once. Its entries stand."""
    member = members.revoke_token(open_service(vault).vault, name)
    emit(
        _described(member), as_json, lambda: f"Revoked the token of {quoted(member.name)}. Its entries stand."
    )


def _advise(vault: Vault) -> None:
    if has_dev_labels(vault) and house_rules(vault).open_dev:
        say(
            "Warning: Teams can see the dev rows' labels. To hide them, run "
            "`peekless competition set VAULT --no-open-dev`.",
            err=True,
        )
    taken = taken_places(vault)
    if len(taken) == vault.settings.teams and OWNER not in taken:
        say(
            "Warning: Teams now hold every place of --teams. None is left for a question of your own.",
            err=True,
        )


def _described(member: Member) -> dict[str, object]:
    return {"name": member.name, "role": member.role, "revoked": member.revoked}


def _show_token(member: Member, token: str, as_json: bool) -> None:
    kind = {"team": "token", "ci": "CI token", "host": "host's token"}[member.role]
    emit(
        {**_described(member), "token": token},
        as_json,
        lambda: f"The {kind} of {quoted(member.name)}, shown this once:\n{token}\n{_SHOWN_ONCE}",
    )
