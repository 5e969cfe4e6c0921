"""Which of its entries each team sends to the reserve."""

from collections.abc import Iterable

from peekless._competition import clock
from peekless._competition.limits import check_open
from peekless._competition.rules import house_rules
from peekless._competition.tables import has_tables
from peekless._errors import InputError
from peekless._holdout.holdout import Holdout
from peekless._holdout.mechanisms.ladder import Submit
from peekless._holdout.mechanisms.reveal import Reveal
from peekless._holdout.record import Event
from peekless._holdout.vault import Vault
from peekless._text import counted


def can_be_final(event: Event) -> bool:
    """A batch stands for its winner. One that was no better has none, since its best was never released."""
    return event.kind == Submit.TAG and (len(event.question["names"]) == 1 or event.answer["improved"])


def chosen_by(vault: Vault, team: str) -> list[int]:
    with vault.database.reading() as connection:
        rows = connection.execute("SELECT number FROM choices WHERE team = ? ORDER BY number", [team])
        return [number for (number,) in rows]


def choose(vault: Vault, team: str, numbers: Iterable[int]) -> list[int]:
    """Replace a team's choice. With none, its leader goes to the reserve."""
    wanted = sorted(set(numbers))
    if not vault.settings.reserve_rows:
        raise InputError("This holdout has no reserve, so there is nothing to choose: the board is final.")
    with vault.database.writing() as connection:
        rules = house_rules(vault)
        check_open(vault, rules, clock.now())
        if len(wanted) > rules.final_entries:
            raise InputError(
                f"Choose at most {counted(rules.final_entries, 'entry', 'entries')}; that was {len(wanted):,}. "
                "Your earlier choice stands."
            )
        for number in wanted:
            _check_choice(vault, team, number)
        connection.execute("DELETE FROM choices WHERE team = ?", [team])
        connection.executemany("INSERT INTO choices VALUES (?, ?)", [(team, number) for number in wanted])
    return wanted


def reveal_chosen(holdout: Holdout) -> Reveal:
    """Reveal each team's chosen entries, or its leader if it chose none. It serves any vault."""
    vault = holdout._desk.vault
    with vault.database.writing():
        if not has_tables(vault) or vault.tally().closed:
            return holdout.reveal()
        rules = house_rules(vault)
        if rules.deadline and rules.phase(clock.now()) != "past the deadline":
            raise InputError(
                f"The deadline is {clock.shown(rules.deadline, rules.zone)}, and a reveal cannot be undone. Wait, "
                "or end the competition early with `peekless competition set VAULT --deadline now`."
            )
        leads = {team: lead for team, (_, _, lead) in vault.standings().items() if lead}
        return holdout.reveal(
            [number for team, lead in leads.items() for number in chosen_by(vault, team) or [lead.number]]
        )


def _check_choice(vault: Vault, team: str, number: int) -> None:
    found = vault.events("number = ? AND +team = ?", number, team) if 0 < number < 2**63 else []
    if not found or found[0].kind != Submit.TAG:
        raise InputError(f"Your team has no submission number {number!r:.30}. Choose from your history.")
    if not can_be_final(found[0]):
        raise InputError(
            f"Submission {number} is a batch with no winner. Submit the entry that you want by itself, and choose that."
        )
