"""`peekless harness`: the one command that the host runs on its askers' candidates."""

import shlex
from dataclasses import asdict
from pathlib import Path

import click

from peekless._cli.options import choose_option, open_service, vault_argument
from peekless._cli.output import emit, json_option, say
from peekless._cli.run import TakesHarness, timeout_option
from peekless._competition.runs.launching import wake
from peekless._competition.runs.registering import (
    needed_registration,
    register,
    unregister,
    uploads_that_count,
)
from peekless._holdout.harness.hosted import Registration
from peekless._holdout.mechanisms.account import HOST
from peekless._holdout.store import queue
from peekless._report.table import table
from peekless._shared.text import counted, quoted

_RUNS_SHOWN = 20


@click.group()
def harness() -> None:
    """Register the harness that evaluates the files which askers send with `peekless run --candidate`."""


@harness.command("set", cls=TakesHarness)
@vault_argument
@click.argument("command", metavar="-- COMMAND...", nargs=-1, required=True)
@timeout_option
@click.option(
    "--answer-after",
    type=float,
    metavar="SECONDS",
    help="Make every run on the scored items take just this long, so that its time tells nothing.",
)
@click.option(
    "--workspace",
    metavar="FOLDER",
    help="Where runs work, if COMMAND runs as another user. That user must be in the folder's group.",
)
@click.option(
    "--allow-uploads", is_flag=True, help="Let tokens go on sending scores or predictions of their own."
)
@choose_option
@json_option
def set_harness(
    vault: str,
    command: tuple[str, ...],
    timeout: float,
    answer_after: float | None,
    workspace: str | None,
    allow_uploads: bool,
    choose: tuple[str, ...],
    as_json: bool,
) -> None:
    """Register COMMAND, in place of any earlier harness and its options.

    It will run in the present folder, with no shell. {candidate} is the path of the asker's file, {ids} that
    of the ids to evaluate, and {log} the place for the results. They are also in PEEKLESS_CANDIDATE,
    PEEKLESS_IDS and PEEKLESS_LOG.
    """
    wanted = Registration(command, str(Path.cwd()), timeout, answer_after, workspace, choose, allow_uploads)
    service = open_service(vault)
    registered = register(service, wanted)
    advice = "Try it with `peekless run VAULT --candidate FILE`. With --ask dev, that is free."
    emit(registered, as_json, lambda: f"{_described(registered)}\n{advice}")
    if not allow_uploads and (uploads := uploads_that_count(service.vault)):
        unchecked = ", with self-reported scores" if service.layout.expects == "score" else ""
        say(
            f"Warning: {counted(len(uploads), 'entry', 'entries')} that teams uploaded earlier can still win"
            f"{unchecked}. For standings that come from the harness alone, use `peekless withdraw` on each.",
            err=True,
        )


@harness.command()
@vault_argument
@json_option
def show(vault: str, as_json: bool) -> None:
    """Show the harness and its latest runs. Why a run failed is in the vault, in runs/worker.log."""
    opened = open_service(vault).vault
    registered = needed_registration(opened)
    wake(opened)
    names = ("number", "team", "arrived", "event", "message")
    runs = [
        {name: getattr(run, name) for name in names} | {"question": run.kind, "state": run.shown_state}
        for run in queue.find(opened)
    ]
    lines = [
        [str(run["number"]), run["team"] or HOST, run["arrived"][:19], run["question"], run["state"]]
        for run in runs[-_RUNS_SHOWN:]
    ]
    listing = (
        table(["Run", "Team", "Arrived (UTC)", "Question", "State"], lines, right=[0]) if runs else "No runs."
    )
    emit({**asdict(registered), "runs": runs}, as_json, lambda: f"{_described(registered)}\n\n{listing}")


@harness.command()
@vault_argument
@json_option
def remove(vault: str, as_json: bool) -> None:
    """Remove the harness. Queued runs are refused, for free, and tokens may upload their own results again."""
    opened = open_service(vault).vault
    unregister(opened)
    wake(opened)
    emit(
        {"removed": True},
        as_json,
        lambda: "The harness is removed. Tokens may upload their own results again.",
    )


def _described(registered: Registration) -> str:
    fixed = registered.answer_after
    return "\n".join(
        [
            f"Harness: {shlex.join(registered.command)}",
            f"It runs in {quoted(registered.directory, 200)}.",
            "Answers come as soon as a run ends, so its running time is not hidden. --answer-after hides it."
            if fixed is None
            else f"Every run on the scored items takes {fixed:g} seconds.",
            f"Tokens may {'also' if registered.allow_uploads else 'not'} upload results of their own.",
        ]
    )
