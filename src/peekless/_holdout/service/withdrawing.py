"""Takes an entry off the Ladder and the board. Its bits stay spent."""

from dataclasses import replace

from peekless._holdout.mechanisms.ladder import withdrawn
from peekless._holdout.record.entries import Entry
from peekless._holdout.record.events import WITHDRAWAL
from peekless._holdout.service.answering import Answering
from peekless._holdout.service.finalists import entry_of
from peekless._holdout.store import entries


def withdraw(answering: Answering, wanted: object) -> Entry:
    """A leader gives way to the one before it. A team can withdraw only its own, and a second time changes nothing."""
    vault = answering.vault
    with vault.database.writing():
        answering.open_tally()
        entry = entry_of(vault, wanted, answering.asker.team or None)
        if entry.withdrawn:
            return entry
        entries.keep(vault, replace(entry, withdrawn=True, chosen=False, leads=False), None)
        position = vault.position(entry.team)
        assert position is not None
        if (lead := position.lead) is not None and (lead.number, lead.position) == entry.place:
            lead = None
            for previous in [it for it in entries.find(vault, team=entry.team, led=True) if not it.withdrawn][
                -1:
            ]:
                entries.put(vault, replace(previous, leads=True))
                lead = previous.lead
        vault.put_position(entry.team, withdrawn(position, lead, vault.period.settings.rows_since))
        named = {"team": entry.team, "name": entry.name, "number": entry.number, "position": entry.position}
        answering.note(WITHDRAWAL, named, lead)
    return entry
