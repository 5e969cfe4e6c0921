"""A ledger's public record as JSON, and the check that its figures follow from its descriptions."""

import json
import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from peekless._errors import InputError, StorageError
from peekless._privacy.accountant import price
from peekless._privacy.accountant.gaussian import least_shift
from peekless._privacy.guarantees import NEIGHBOURS, checked_delta
from peekless._privacy.ledger.accounts import ACCOUNTS, Account
from peekless._privacy.ledger.amounts import SEEDED, Amount, Charge, shown
from peekless._privacy.ledger.descriptions import from_json
from peekless._privacy.search import Release
from peekless._shared.checks import number
from peekless._shared.text import counted, quoted

_KIND = "peekless privacy ledger"
_FORMAT = 1
_MOST_BYTES = 256 * 2**20
# Another machine's arithmetic may differ in the last digits.
_TOLERANCE = 1e-6


def write_export(accounting: str, account: Account, releases: Sequence[Any]) -> dict[str, Any]:
    """`releases` has each charge's descriptions, as they are stored."""
    return {
        "kind": _KIND,
        "format": _FORMAT,
        "neighbours": NEIGHBOURS,
        "accounting": accounting,
        "total": account.total._asdict(),
        "spent": account.spent._asdict(),
        "charges": [
            {
                "label": line.label,
                "epsilon": line.epsilon,
                "delta": line.delta,
                "bound": line.bound,
                "mu": line.mu,
                "slack": line.slack,
                "releases": described,
            }
            for line, described in zip(account.charges, releases, strict=True)
        ],
    }


def read_export(path: Path) -> dict[str, Any] | None:
    """The ledger's export in this file, or None if the file is anything else."""
    try:
        found = json.loads(path.read_bytes()) if path.stat().st_size <= _MOST_BYTES else None
    except (OSError, ValueError, RecursionError):
        return None
    return found if isinstance(found, dict) and found.get("kind") == _KIND else None


def verify_export(export: dict[str, Any]) -> dict[str, Any]:
    """Price every charge again. Raises `StorageError` if a figure is too low, or the total does not hold."""
    try:
        if export["format"] > _FORMAT:
            raise StorageError("This export is from a newer peekless. Upgrade to verify it.")
        accounting, total, spent = export["accounting"], _amount(export["total"]), _amount(export["spent"])
        lines = [_line(each, accounting) for each in export["charges"]]
        account = ACCOUNTS[accounting](total, [line for line, _ in lines])
        if export["neighbours"] != NEIGHBOURS:
            raise _failure(f"its figures are for neighbours that {NEIGHBOURS}, and it names others")
    except (InputError, KeyError, TypeError, RecursionError) as error:
        cause = (
            f"{quoted(str(error.args[0]))} is missing or unknown" if isinstance(error, KeyError) else error
        )
        raise StorageError(
            f"This ledger's export is damaged: {str(cause).rstrip('.')}. Export it again with "
            "`peekless ledger export`."
        ) from None
    recomputed = [_recomputed(place, *each) for place, each in enumerate(lines, 1)]
    if not type(account)(Amount(total.epsilon * (1 + 1e-9), total.delta), account.charges).within_total:
        raise _failure(f"its charges exceed its total of {shown(total)}")
    if not all(math.isclose(*pair, rel_tol=_TOLERANCE) for pair in zip(spent, account.spent, strict=True)):
        raise _failure(f"it states {shown(spent)} as spent, and its charges come to {shown(account.spent)}")
    if seeded := sum(each.label.endswith(SEEDED) for each in account.charges):
        raise _failure(f"{counted(seeded, 'release')} had a seed, from which the noise can be worked out")
    amounts = {"total": total._asdict(), "spent": account.spent._asdict()}
    charges = {"charges": len(lines), "recomputed": recomputed}
    return {"ok": True, "private": True, "accounting": accounting, **amounts, **charges}


def _amount(stored: Any) -> Amount:
    return Amount(
        number("epsilon", stored["epsilon"], at_least=0, at_most=1e300), checked_delta(stored["delta"])
    )


def _line(stored: Any, accounting: str) -> tuple[Charge, list[Release]]:
    releases = from_json(stored["releases"])
    if not isinstance(releases, list) or not releases or not all(isinstance(it, Release) for it in releases):
        raise InputError("a charge must list the guarantees or searches that it paid for")
    gaussian = accounting == "gaussian" and stored["mu"] is not None
    mu = number("mu", stored["mu"], at_least=0, at_most=1e100) if gaussian else None
    slack = number("slack", stored["slack"], at_least=0, below=1) if gaussian else None
    return Charge(str(stored["label"]), *_amount(stored), str(stored["bound"]), mu, slack), releases


def _recomputed(place: int, line: Charge, releases: list[Release]) -> float:
    epsilon = price(releases, line.delta).epsilon
    figures = [("ε", line.epsilon, epsilon)]
    if line.mu is not None and line.slack is not None:
        figures.append(("μ", line.mu, least_shift(releases, line.slack)))
    for symbol, recorded, found in figures:
        if found > recorded * (1 + _TOLERANCE):
            raise _failure(
                f"charge {place:,}, {quoted(line.label)}, states {symbol} = {recorded:.7g}, and its "
                f"description gives {found:.7g}"
            )
    return epsilon


def _failure(reason: str) -> StorageError:
    return StorageError(f"This ledger does not verify: {reason}. Do not rely on its guarantee.")
