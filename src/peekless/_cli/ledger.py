"""`peekless ledger`, which shows, copies and exports a privacy ledger, and spends nothing."""

import json
from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from peekless._cli.output import emit, json_option
from peekless._errors import InputError
from peekless._privacy.figures import digits_down, digits_up
from peekless._shared.text import counted, quoted

if TYPE_CHECKING:
    from peekless._privacy.ledger import PrivacyLedger

_ledger_argument = click.argument("path", metavar="LEDGER")
_SQLITE_MARK = slice(68, 72)  # where a file's header has its application id


@click.group()
def ledger() -> None:
    """Show, back up or export a privacy ledger."""


@ledger.command()
@_ledger_argument
@json_option
def show(path: str, as_json: bool) -> None:
    """Show the total, what is spent and left, and every charge."""
    with _opened(path) as opened:
        account = opened._account()
    summary = {
        "accounting": opened.accounting,
        "total": account.total._asdict(),
        "spent": account.spent._asdict(),
        "left": account.left._asdict(),
        "charges": [asdict(each) for each in account.charges],
    }
    emit(summary, as_json, lambda: _describe(summary))


@ledger.command()
@_ledger_argument
@click.argument("file")
@json_option
def backup(path: str, file: str, as_json: bool) -> None:
    """Copy LEDGER to the new FILE, consistently, even while it is in use."""
    with _opened(path) as opened:
        opened.backup(file)
    emit(
        {"backup": file},
        as_json,
        lambda: (
            f"Copied the ledger to {quoted(file, 200)}. The copy holds the ledger's secrets too.\n"
            "Use it only if the original is lost: it will not know of what is spent from now on."
        ),
    )


@ledger.command()
@_ledger_argument
@click.argument("file", required=False)
@json_option
def export(path: str, file: str | None, as_json: bool) -> None:
    """Write the public record as JSON to the new FILE, or print it. `peekless verify` checks it."""
    from peekless._storage.files import write_file

    with _opened(path) as opened:
        record = opened.export()
    text = json.dumps(record, indent=2)
    if file is None:
        emit(record, as_json, lambda: text)
        return
    try:
        write_file(Path(file).expanduser(), f"{text}\n".encode())
    except OSError as error:
        raise InputError(f"Cannot write {quoted(file, 200)}: {error.strerror}. Choose a new file.") from None
    charges = counted(len(record["charges"]), "charge")
    emit({"export": file}, as_json, lambda: f"Exported {charges} to {quoted(file, 200)}. It holds no secret.")


def verify_if_ledger(path: Path, as_json: bool) -> bool:
    """Verify a ledger or its export, and print the outcome. False if `path` is neither."""
    record = _public_record(path)
    if record is None:
        return False
    from peekless._privacy.ledger.export import verify_export

    result = verify_export(record)
    lines = [
        f"Verified: {counted(result['charges'], 'charge')}. Each one's description gives its epsilon or less.",
        f"Spent {_amount(result['spent'], digits_up)}, of a total of {_amount(result['total'])}.",
        "This does not show that the releases kept to their descriptions, or that all were charged.",
    ]
    emit(result, as_json, lambda: "\n".join(lines))
    return True


def _public_record(path: Path) -> dict[str, Any] | None:
    try:
        if not path.is_file():
            return None
        with path.open("rb") as stream:
            header = stream.read(_SQLITE_MARK.stop)
    except OSError:
        return None
    if header.startswith(b"SQLite"):
        if header[_SQLITE_MARK] != b"PkLp":
            return None
        with _opened(str(path)) as opened:
            return opened.export()
    from peekless._privacy.ledger.export import read_export

    return read_export(path)


def _opened(path: str) -> "PrivacyLedger":
    from peekless._privacy.ledger import PrivacyLedger

    return PrivacyLedger(path)


def _describe(summary: dict[str, Any]) -> str:
    from peekless._report.table import table

    gaussian = summary["accounting"] == "gaussian"
    lines = [
        f"Total: {_amount(summary['total'])}, with {'Gaussian' if gaussian else 'sum'} accounting.",
        f"Spent: {_amount(summary['spent'], digits_up)}.",
        f"Left:  {_amount(summary['left'], digits_down)}.\n",
    ]
    if not summary["charges"]:
        return "\n".join([*lines, "Nothing has been charged."])
    figures = ["epsilon", "delta", *(["mu", "slack"] if gaussian else [])]
    rows = [
        [
            f"{place:,}",
            each["label"],
            *("" if each[name] is None else f"{digits_up(each[name]):.15g}" for name in figures),
            each["bound"],
        ]
        for place, each in enumerate(summary["charges"], 1)
    ]
    header = ["#", "Name", *map(str.capitalize, figures), "Bound"]
    lines.append(table(header, rows, right=[0, *range(2, len(header) - 1)]))
    if gaussian:
        lines.append(
            "\nEach epsilon is that release's alone. The squares of mu add up, and the epsilons do not."
        )
        if summary["charges"][0]["mu"] is None:
            lines.append("A charge with no mu was too large for that rule, and came off the total first.")
    return "\n".join(lines)


def _amount(amount: Any, rounded: Callable[[float], float] = float) -> str:
    return f"epsilon = {rounded(amount['epsilon']):.15g} at delta = {rounded(amount['delta']):.15g}"
