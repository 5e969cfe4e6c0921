"""`peekless competition`: a server's rules, and the files that a host hands out."""

from pathlib import Path
from typing import Any

import click
from click.core import ParameterSource

from peekless._cli.options import csv_path, open_service, vault_argument
from peekless._cli.output import emit, json_option, say, writing
from peekless._competition import clock, views
from peekless._competition.exports import sample_csv, standings_csv
from peekless._competition.limits import REFUSAL_MINUTES
from peekless._competition.rules import HouseRules, change_rules, house_rules
from peekless._report.table import table
from peekless._shared.checks import number
from peekless._shared.text import counted, quoted
from peekless._storage.files import write_file

_NONE = "none"
_file_argument = click.argument("file", type=click.Path(path_type=Path), callback=csv_path)


def _or_none(context: click.Context, option: click.Parameter, text: str | None) -> str | None:
    return None if text is None or text.strip().lower() == _NONE else text


def _limit(context: click.Context, option: click.Parameter, text: str | None) -> int | None:
    limit: int | None = click.INT(_or_none(context, option, text), option, context)
    return limit


def _bytes(context: click.Context, option: click.Parameter, megabytes: float | None) -> int | None:
    if megabytes is None:
        return None
    return round(number("--max-upload-mb", megabytes, at_least=0.001, at_most=1000) * 10**6)


@click.group()
def competition() -> None:
    """Set the rules for `peekless serve`, and export the standings."""


@competition.command("set")
@vault_argument
@click.option("--title", help="The heading of the pages.")
@click.option("--time-zone", metavar="ZONE", help="For days and times, as in Europe/Berlin. Default: UTC.")
@click.option(
    "--opens", callback=_or_none, metavar="TIME", help="As in '2031-05-01 09:00'. A date means its start."
)
@click.option(
    "--deadline",
    callback=_or_none,
    metavar="TIME",
    help="As in '2031-05-30 17:00', or 'now'. A date means its end.",
)
@click.option("--daily-limit", callback=_limit, metavar="N", help="Entries for each team in a calendar day.")
@click.option("--total-limit", callback=_limit, metavar="N", help="Entries for each team in all.")
@click.option(
    "--final-entries", type=int, metavar="N", help="How many entries a team may choose. Default: 1."
)
@click.option(
    "--max-upload-mb",
    "max_upload_bytes",
    type=float,
    callback=_bytes,
    help="Packed or unpacked. Default: 50.",
)
@click.option(
    "--refusal-limit",
    type=int,
    metavar="N",
    help=f"Refused uploads in {REFUSAL_MINUTES} minutes. Default: 60.",
)
@click.option(
    "--private/--public",
    help="Whether it takes a token to see the board. Default: public, unless there are tokens and no team.",
)
@click.option(
    "--team-gates/--no-team-gates", help="Whether teams may gate. Default, once any rule is set: no."
)
@click.option(
    "--team-questions/--no-team-questions",
    help="Whether tokens may estimate, check and compare. Default, once any rule is set: no.",
)
@click.option(
    "--open-dev/--no-open-dev",
    help="Whether teams may see the dev rows' labels. Default, once any rule is set: no.",
)
@json_option
@click.pass_context
def set_(context: click.Context, /, vault: str, as_json: bool, **rules: Any) -> None:
    """Change some rules and keep the rest. 'none' removes a date or a limit. A running server follows at once."""
    changes = {
        name: value
        for name, value in rules.items()
        if context.get_parameter_source(name) is ParameterSource.COMMANDLINE
    }
    if not changes:
        raise click.UsageError("Give at least one rule to set.")
    changed = change_rules(open_service(vault).vault, **changes)
    emit(changed, as_json, lambda: _describe(changed))
    typed = changes.get("deadline")
    if typed and typed.strip().lower() != "now" and changed.phase(clock.now()) == "past the deadline":
        say("Warning: That deadline has passed, so no team can submit. Check the date.", err=True)


@competition.command()
@vault_argument
@json_option
def show(vault: str, as_json: bool) -> None:
    """Show the rules."""
    rules = house_rules(open_service(vault).vault)
    emit(rules, as_json, lambda: _describe(rules))


@competition.command(short_help="Write a sample submission.")
@vault_argument
@_file_argument
@json_option
def sample(vault: str, file: Path, as_json: bool) -> None:
    """Write a sample submission to FILE: every id, sorted, with one constant value."""
    _write(file, sample_csv(open_service(vault)))
    emit({"file": str(file)}, as_json, lambda: f"Wrote the sample submission to {quoted(str(file), 200)}.")


@competition.command(short_help="Write the standings as CSV.")
@vault_argument
@_file_argument
@json_option
def export(vault: str, file: Path, as_json: bool) -> None:
    """Write the standings to FILE as CSV, with the final ones after `reveal`. Teams with no entry come last."""
    service = open_service(vault)
    with service.vault.database.reading():
        waiting = len(views.waiting_entries(service.vault))
        board, content = views.current_board(service), standings_csv(service)
    _write(file, content)
    which = "final standings" if board.final else "standings so far"
    ranked = sum(place.rank is not None for place in board.final or board.holdout)
    teams = sum(place.rank is not None for place in board.holdout) + len(board.without_entry)
    others = f", and {teams - ranked:,} with no rank" if teams > ranked else ""
    emit(
        {"file": str(file), **vars(board)},
        as_json,
        lambda: f"Wrote the {which} to {quoted(str(file), 200)}: {counted(ranked, 'team')} ranked{others}.",
    )
    if waiting and not board.final:
        say(
            f"Warning: The harness has {counted(waiting, 'run')} to finish, so these standings can still change. "
            "Export again when `peekless harness show` lists none as queued or running.",
            err=True,
        )


def _describe(rules: HouseRules) -> str:
    def limit(entries: int | None) -> str:
        return _NONE if entries is None else f"{entries:,}"

    rows = [
        ["Title", rules.title],
        ["Time zone", rules.time_zone],
        ["Opens", clock.shown(rules.opens, rules.zone) if rules.opens else _NONE],
        ["Deadline", clock.shown_as_end(rules.deadline, rules.zone) if rules.deadline else _NONE],
        ["Daily limit", limit(rules.daily_limit)],
        ["Total limit", limit(rules.total_limit)],
        ["Final entries", str(rules.final_entries)],
        ["Largest upload", f"{rules.max_upload_bytes / 10**6:,g} MB"],
        ["Refused uploads", f"{rules.refusal_limit:,} in {REFUSAL_MINUTES} minutes"],
        ["Board", "private" if rules.private else "public"],
        ["Teams may gate", "yes" if rules.team_gates else "no"],
        ["Tokens may estimate, check and compare", "yes" if rules.team_questions else "no"],
        ["Dev labels", "shown to teams" if rules.open_dev else "hidden"],
    ]
    return table(["Rule", "Value"], rows)


def _write(file: Path, content: bytes) -> None:
    """It replaces nothing: the path could be that of the solution, or of the tokens."""
    with writing(file, "Give a new path."):
        write_file(file, content)
