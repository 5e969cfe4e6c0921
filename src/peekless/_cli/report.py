"""`peekless report`, which writes the public record as one HTML page."""

from pathlib import Path

import click

from peekless._cli.options import open_target, target_argument, token_option
from peekless._cli.output import emit, json_option, writing
from peekless._errors import InputError
from peekless._shared.text import quoted
from peekless._storage.files import write_file

_OWN_MARK = b'<meta name="generator" content="peekless">'


@click.command()
@target_argument
@token_option
@click.option(
    "--output",
    "-o",
    type=click.Path(dir_okay=False, path_type=Path),
    default="report.html",
    show_default=True,
    help="The file to write. It may replace an earlier report, and nothing else.",
)
@json_option
def report(target: str, token: str | None, output: Path, as_json: bool) -> None:
    """Write one self-contained HTML page: the best model, whether it beats production, and the wear.

    It releases nothing new. A URL needs a host's token.
    """
    holdout, _ = open_target(target, token)
    _write(output, holdout.report())
    status = holdout.status()
    emit({"output": str(output), **vars(status)}, as_json, lambda: f"Wrote {quoted(str(output), 200)}.")


def _write(output: Path, page: str) -> None:
    with writing(output, "Choose another --output."):
        if output.is_file():
            with output.open("rb") as earlier:
                head = earlier.read(200)
            if head and _OWN_MARK not in head:
                raise InputError(
                    f"{quoted(str(output), 200)} exists and is not a peekless report. Remove it, or choose another "
                    "--output."
                )
        write_file(output, page.encode(), replace=True)
