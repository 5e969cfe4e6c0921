"""`peekless audit`."""

import click

from peekless._cli.output import emit, json_option

seed_option = click.option(
    "--seed", type=click.IntRange(0, 2**63), default=0, metavar="N", help="Makes up other data. Default: 0."
)


@click.command()
@seed_option
@json_option
def audit(seed: int, as_json: bool) -> None:
    """Try six ways of overfitting on made-up labels, with and without the guard."""
    from peekless._audit.run import run_audit
    from peekless._audit.text import describe_audit

    result = run_audit(seed)
    emit(result, as_json, lambda: describe_audit(result))
