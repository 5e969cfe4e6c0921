"""`peekless status`, `history` and `verify`, which read the public record and release nothing new."""

from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import click

from peekless._cli.options import open_target, open_vault, target_argument, token_option
from peekless._cli.output import emit, json_option
from peekless._holdout.holdout import Holdout, service_of
from peekless._holdout.record.exports import exported, verify_export
from peekless._holdout.record.status import Status
from peekless._holdout.record.verify import Verification
from peekless._holdout.store.folders import FILE_NAME
from peekless._report.answers import released
from peekless._report.history import describe_history
from peekless._report.summary import describe_status
from peekless._shared.text import counted


@click.command()
@target_argument
@token_option
@json_option
def status(target: str, token: str | None, as_json: bool) -> None:
    """Show the leader, its interval, the wear and the assumptions. From a URL, those of your own team."""
    asked, _ = open_target(target, token)
    result = asked.status()
    if isinstance(asked, Holdout):
        emit(result, as_json, lambda: describe_status(result, service_of(asked).revealed()))
    else:
        emit(result, as_json, lambda: _describe_own(result))


def _describe_own(own: Status) -> str:
    """A server's status does not hold the reveal, and what a closed vault tells its host is not for a team."""
    if not own.closed:
        return f"A team's token sees its own entries alone.\n{describe_status(own)}"
    before = replace(own, closed=False, retired=False, next_half_width=None)
    return (
        "The holdout is closed. The final standings are on the server's front page.\n"
        f"Below is the time before the reveal. A team's token sees its own entries alone.\n{describe_status(before)}"
    )


@click.command()
@target_argument
@token_option
@json_option
def history(target: str, token: str | None, as_json: bool) -> None:
    """List every question and answer; from a URL, those of your own team.

    For a vault, --json prints the whole public record, which `verify` takes.
    """
    asked, terms = open_target(target, token)
    if not (as_json and isinstance(asked, Holdout)):
        events = asked.history()
        emit({"events": events}, as_json, lambda: describe_history(events, terms))
        return
    opened = service_of(asked).vault
    with opened.database.reading():
        record, count = opened.record(with_events=False), opened.tally().events
    with suppress(BrokenPipeError):
        for part in exported(record, opened.each_event(count)):
            click.echo(part, nl=False)


@click.command()
@click.argument("source", metavar="VAULT_OR_RECORD")
@json_option
def verify(source: str, as_json: bool) -> None:
    """Recompute every bit count and interval, from a vault or from the output of `history --json`.

    Given a privacy ledger or its export, it recomputes every ε.
    """
    from peekless._cli.ledger import verify_if_ledger

    path = Path(source)
    if verify_if_ledger(path, as_json):
        return
    if path.is_file() and path.name != FILE_NAME:
        from peekless._tables.formats.files import open_file

        result = verify_export(open_file(path).data)
    else:
        result = open_vault(source).verify()
    older = result.not_recomputed
    shown = {"ok": result.ok, "events": result.events, "bits": result.bits}
    emit(shown | ({"not_recomputed": older} if older else {}), as_json, lambda: _describe_verified(result))


def _describe_verified(result: Verification) -> str:
    verdict = "Every bit count and interval follows from them."
    if older := result.not_recomputed:
        later = " Every later bit count and interval follows from them." if older < result.events else ""
        verdict = (
            f"The intervals of events 1 to {older:,} were not recomputed, since an older format's bounds gave them. "
            "Their order, bits and leaders were checked, and a migrated vault's digest shows any change to them "
            f"since its migration.{later}"
        )
    return f"Verified: {counted(result.events, 'event')}. {verdict}\n{released(result.bits)}"
