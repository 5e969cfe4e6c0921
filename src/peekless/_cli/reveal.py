"""`peekless reveal`."""

from contextlib import nullcontext

import click

from peekless._cli.options import choose_option, open_vault, vault_argument
from peekless._cli.output import emit, json_option
from peekless._cli.run import TakesHarness, supervised, timeout_option
from peekless._competition.runs.launching import wake
from peekless._holdout.harness.command import Harness
from peekless._holdout.holdout import service_of
from peekless._report.standings import describe_reveal


@click.command(cls=TakesHarness)
@vault_argument
@click.argument("command", metavar="[-- COMMAND...]", nargs=-1)
@click.option(
    "--entry",
    "names",
    multiple=True,
    metavar="NAME",
    help="An entry to score. Default: each team's choice, or its leader.",
)
@click.option("--number", "numbers", multiple=True, type=int, help="An entry, by its number in `history`.")
@click.option(
    "--skip-failed",
    is_flag=True,
    help="Leave out entries that cannot be scored, or whose run fails on the reserve, and rank the others.",
)
@timeout_option
@choose_option
@json_option
def reveal(
    vault: str,
    command: tuple[str, ...],
    names: tuple[str, ...],
    numbers: tuple[int, ...],
    skip_failed: bool,
    timeout: float,
    choose: tuple[str, ...],
    as_json: bool,
) -> None:
    """Close the holdout for good, and score its leaders once on the reserve.

    An entry that came from a COMMAND needs that command, to run it again on the reserve's items. A candidate
    that was sent to the host's harness is stored, and is run again without one.
    """
    service = service_of(open_vault(vault, choose))
    entries: object = [*names, *numbers] or None
    if command:
        if len([*names, *numbers]) > 1:
            raise click.UsageError(
                "A harness command scores one entry. Choose the one that the command runs."
            )
        harness = Harness(command, timeout)
        entries = dict.fromkeys([*names, *numbers], harness) or harness
    if is_hosted := service.vault.fact("harness") is not None:
        wake(service.vault)  # A reveal waits for the queue, so something must be at work on it.
    with supervised() if command or is_hosted else nullcontext():
        result = service.reveal(entries, skip_failed)
    settings = service.settings
    emit(result, as_json, lambda: describe_reveal(result, settings, grouped=settings.grouped))
