"""Which of its entries each team sends to the reserve."""

from collections.abc import Iterable

from peekless._competition import clock
from peekless._competition.limits import check_open
from peekless._competition.rules import house_rules
from peekless._errors import InputError
from peekless._holdout.record.entries import why_not
from peekless._holdout.service.finalists import entry_of
from peekless._holdout.store.entries import put_choice
from peekless._holdout.store.vault import Vault
from peekless._shared.text import counted


def choose(vault: Vault, team: str, numbers: Iterable[int]) -> list[int]:
    """Replace a team's choice. With none, its leader goes to the reserve."""
    wanted = sorted(set(numbers))
    if not vault.settings.reserve_rows:
        raise InputError("This holdout has no reserve, so there is nothing to choose: the board is final.")
    with vault.database.writing():
        rules = house_rules(vault)
        check_open(vault, rules, clock.now())
        if len(wanted) > rules.final_entries:
            raise InputError(
                f"Choose at most {counted(rules.final_entries, 'entry', 'entries')}; that was {len(wanted):,}. "
                "Your earlier choice stands."
            )
        chosen = [entry_of(vault, number, team) for number in wanted]
        for entry in chosen:
            if reason := why_not(entry, vault.period):
                raise InputError(f"Entry {entry.number} {reason}, so it cannot be final. Choose another.")
        put_choice(vault, team, chosen)
    return wanted
