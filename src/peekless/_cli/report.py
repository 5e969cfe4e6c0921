"""`peekless report`, which writes the public record as one HTML page."""

from pathlib import Path

import click

from peekless._cli.options import open_vault, vault_argument
from peekless._cli.output import emit, json_option
from peekless._errors import InputError
from peekless._text import quoted

_OWN_MARK = b'<meta name="generator" content="peekless">'


@click.command()
@vault_argument
@click.option(
    "--output",
    "-o",
    type=click.Path(dir_okay=False, path_type=Path),
    default="report.html",
    show_default=True,
    help="The file to write. It may replace an earlier report, and nothing else.",
)
@json_option
def report(vault: str, output: Path, as_json: bool) -> None:
    """Write one self-contained HTML page: the leader over time, the wear and the certificate.

    It releases nothing new.
    """
    from peekless._report.html.page import report_page

    holdout = open_vault(vault)
    stored = holdout._desk.vault
    with stored.database.reading():
        status, record = holdout.status(), stored.record()
    assert stored.folder is not None
    _write(output, report_page(stored.folder.resolve().name, status, record))
    emit({"output": str(output), **vars(status)}, as_json, lambda: f"Wrote {quoted(str(output), 200)}.")


def _write(output: Path, page: str) -> None:
    shown = quoted(str(output), 200)
    try:
        if output.is_file():
            with output.open("rb") as earlier:
                head = earlier.read(200)
            if head and _OWN_MARK not in head:
                raise InputError(
                    f"{shown} exists and is not a peekless report. Remove it, or choose another --output."
                )
        output.write_text(page, encoding="utf-8")
    except OSError as error:
        raise InputError(f"Cannot write {shown}: {error.strerror}. Choose another --output.") from None
