"""`peekless submit`, `estimate`, `check`, `compare`, `gate` and `baseline`. Their options are their requests'."""

import os
from typing import Any

import click

from peekless._cli.output import emit
from peekless._cli.question import SOURCES, Answered, Asked, question_command
from peekless._errors import InputError
from peekless._holdout.requests import (
    BaselineRequest,
    CheckRequest,
    CompareRequest,
    EstimateRequest,
    GateRequest,
    SubmitRequest,
)
from peekless._shared.text import quoted

CEILING = click.Option(
    ["--ceiling"], is_flag=True, help="Also say how good any submission so far can truly be."
)


@question_command(SubmitRequest, also=[CEILING])
def submit(ceiling: bool, **given: Any) -> int:
    """Learn whether FILE is the new leader. Several files are one batch, which costs far fewer bits."""
    return Asked.of(given).answered(SubmitRequest).show(ceiling)


@question_command(EstimateRequest)
def estimate(**given: Any) -> int:
    """Get FILE's score and its interval."""
    return Asked.of(given).answered(EstimateRequest).show()


@question_command(CheckRequest)
def check(**given: Any) -> int:
    """Confirm your own score for FILE cheaply, or get it corrected.

    If --within is narrower than an interval can be, even a right guess is corrected.
    """
    return Asked.of(given).answered(CheckRequest).show()


@question_command(CompareRequest)
def compare(**given: Any) -> int:
    """Learn by how much FILE's score differs from another model's, with an interval."""
    return Asked.of(given).answered(CompareRequest).show()


@question_command(GateRequest)
def gate(**given: Any) -> int:
    """Pass or fail FILE by one rule or by several. The exit status is 1 if it fails, or if its harness does."""
    kinds = ("at_least", "at_most", "beats", "no_worse_than", "rules")
    if len(given["files"]) < 2 and all(given[kind] is None for kind in kinds):
        raise InputError(
            "A gate takes exactly one of --at-least, --at-most, --beats, --no-worse-than; or --rules FILE.toml."
        )
    return Asked.of(given).answered(GateRequest).show()


@question_command(BaselineRequest, positional=["name"])
def baseline(**given: Any) -> int:
    """Store FILE under NAME, for gates and comparisons. Storing a file releases nothing.

    It replaces any baseline of that name, as the name's next version. With a URL, it takes a host's token.
    """
    asked, name = Asked.of(given), given["name"]
    if not (asked.files or asked.command or asked.candidate):
        raise click.UsageError(f"Missing argument 'FILE'. The baseline's NAME comes before it. {SOURCES}")
    if asked.files and os.path.lexists(name) and not os.path.lexists(asked.files[0]):
        raise click.UsageError(
            f"There is no file {quoted(asked.files[0], 200)}, but there is {quoted(name, 200)}. The name comes "
            "first, then the file."
        )
    return show_baseline(asked.answered(BaselineRequest))


def show_baseline(stored: Answered) -> int:
    asked, version = stored.asked, stored.answer.version
    name = asked.options["name"]
    if stored.answer.failed:
        raise InputError(f"The run failed, and that was charged. No baseline {quoted(name)} was stored.")
    cost = "Nothing was released." if asked.files else "Only that the harness did not fail was released."
    replaced = f" as version {version}, in place of version {version - 1}" if version > 1 else ""
    emit(
        {"name": name, "guess": asked.options.get("guess"), "version": version},
        asked.as_json,
        lambda: f"Stored the baseline {quoted(name)}{replaced}. {cost}",
    )
    return 0
