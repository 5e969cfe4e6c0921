"""`peekless plan`."""

from collections.abc import Callable
from typing import Any

import click

from peekless._cli.output import emit, json_option
from peekless._holdout.planning.ways import Options, make_plan
from peekless._report.plan import describe_plan


def _assumption(name: str, meaning: str) -> Callable[[Callable[..., None]], Callable[..., None]]:
    default = getattr(Options, name.replace("-", "_"))
    return click.option(
        f"--{name}", type=float, default=default, show_default=True, metavar="X", help=meaning
    )


@click.command()
@click.option("--rows", type=int, required=True, metavar="N", help="Rows, items or groups in the test set.")
@click.option("--submissions", type=int, required=True, metavar="K", help="Models to try, by each team.")
@click.option("--teams", type=int, metavar="T", help="Compare joint and per-team accounting for T teams.")
@click.option(
    "--improvements",
    type=int,
    metavar="M",
    help="How often the best score will rise by a step or more. Default: half of ln K, as in tuning.",
)
@_assumption("score", "Where the best score will end.")
@click.option("--step", type=float, metavar="X", help="The grid of released scores. Default: as in init.")
@_assumption("confidence", "For all claims together.")
@_assumption("half-width", "The widest that is of use to you.")
@_assumption("disagreement", "The share of rows on which just one of two models is right.")
@_assumption("within", "Certified gate: the loss against the baseline that it accepts.")
@_assumption("ahead", "Certified gate: how far the model is truly ahead of the baseline.")
@_assumption("bits-spent", "Certified gate: the bits released before it, as status shows them.")
@_assumption("power", "Certified gate: the chance of a pass that you want.")
@click.option(
    "--estimates-a-month",
    type=int,
    default=Options.estimates_a_month,
    show_default=True,
    metavar="E",
    help="New rows: how many estimates the vault will give each month.",
)
@click.option(
    "--months",
    type=int,
    default=Options.months,
    show_default=True,
    metavar="M",
    help="New rows: for how long.",
)
@click.option(
    "--new-rows", type=int, metavar="N", help="New rows: how many come each month. Default: a 24th of --rows."
)
@json_option
def plan(as_json: bool, **options: Any) -> None:
    """Compare the ways to use a test set of N rows, and to keep it for years, and size a certified gate."""
    result = make_plan(Options(**options))
    emit(result, as_json, lambda: describe_plan(result))
