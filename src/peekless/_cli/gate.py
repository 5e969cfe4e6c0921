"""`peekless baseline` and `gate`."""

import os
from pathlib import Path
from typing import Any

import click

from peekless._cli.options import (
    choose_option,
    entry_name,
    file_argument,
    guess_option,
    key_option,
    name_option,
    open_target,
    open_vault,
    target_argument,
    token_option,
    vault_argument,
)
from peekless._cli.output import emit, json_option
from peekless._report.answers import describe_gate
from peekless._text import quoted


@click.command()
@vault_argument
@click.argument("name")
@file_argument
@guess_option
@choose_option
@json_option
def baseline(
    vault: str, name: str, file: Path, guess: float | None, choose: tuple[str, ...], as_json: bool
) -> None:
    """Store FILE under NAME, for gates to compare with. It releases nothing."""
    holdout = open_vault(vault, choose)
    if os.path.lexists(name) and not os.path.lexists(file):
        raise click.UsageError(
            f"There is no file {quoted(str(file), 200)}, but there is {quoted(name, 200)}. The name comes first, "
            "then the file."
        )
    holdout.set_baseline(name, file, guess=guess)
    emit(
        {"name": name, "guess": guess},
        as_json,
        lambda: f"Stored the baseline {quoted(name)}. Nothing was released.",
    )


@click.command()
@target_argument
@file_argument
@click.option("--at-least", type=float, metavar="X", help="Pass at this score or above.")
@click.option("--at-most", type=float, metavar="X", help="Pass at this loss or below.")
@click.option("--beats", metavar="NAME", help="Pass if strictly better than this baseline.")
@click.option(
    "--no-worse-than", metavar="NAME", help="Pass unless worse than this baseline by more than --within."
)
@click.option("--within", type=float, metavar="W", help="The loss that --no-worse-than accepts, as in 0.01.")
@click.option("--certify", is_flag=True, help="Pass only if the rule is proved for the true scores.")
@guess_option
@name_option
@key_option
@token_option
@choose_option
@json_option
def gate(
    target: str,
    file: Path,
    name: str | None,
    token: str | None,
    choose: tuple[str, ...],
    as_json: bool,
    **rule: Any,
) -> int:
    """Pass or fail FILE by one rule. The exit status is 1 if it fails."""
    holdout, terms = open_target(target, token, choose)
    answer = holdout.gate(file, name=name or entry_name(file), **rule)
    emit(answer, as_json, lambda: describe_gate(answer, terms))
    return 0 if answer.passed else 1
