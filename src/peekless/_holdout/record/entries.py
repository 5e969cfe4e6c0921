"""Entries: each model that was submitted or stored as a baseline, and what it can still be used for."""

from dataclasses import dataclass
from typing import Literal

from peekless._holdout.mechanisms.account import Lead, Origin
from peekless._holdout.record.period import Period
from peekless._shared.text import quoted

# The rows for which the vault holds an entry's predictions. The open ones are the scored and the dev rows.
Kept = Literal["all", "open", "reserve"] | None


@dataclass(frozen=True)
class Entry:
    """All of it is public.

    Attributes:
        number: The event that made it.
        position: Its place in that event's batch.
        team: Who made it. Empty for the vault's owner.
        name: What it is called, if anything.
        version: For a baseline, how many of its name have been stored. None for a submission.
        guess: A baseline's score, as the host guessed it.
        origin: What the host had learnt when it stored this baseline, where each team has its own count.
        by_run: Its scores came from a function or a harness, which can be run again on any rows.
        candidate: The number of the run that holds its file, if the host's harness made it.
        failed: Its run gave no scores.
        withdrawn: It was taken off the Ladder and the board.
        chosen: Its team has chosen it for the reveal.
        leads: It became its team's leader, and no entry has beaten it on the same rows.
        lead: Its latest claims as a leader, if it has ever been one.
        kept: The rows that its stored predictions were for, when it was made.
    """

    number: int
    position: int
    team: str
    name: str | None
    version: int | None = None
    guess: float | None = None
    origin: Origin | None = None
    by_run: bool = False
    candidate: int | None = None
    failed: bool = False
    withdrawn: bool = False
    chosen: bool = False
    leads: bool = False
    lead: Lead | None = None
    kept: Kept = None

    @property
    def place(self) -> tuple[int, int]:
        return self.number, self.position

    @property
    def title(self) -> str:
        name = f"#{self.number}" if self.name is None else quoted(self.name)
        return f"{name} of {quoted(self.team)}" if self.team else name


def why_not(entry: Entry, period: Period) -> str | None:
    """Why an entry cannot be scored on the reserve, as the rest of a sentence about it. None if it can."""
    if entry.withdrawn:
        return "was withdrawn"
    if entry.failed:
        return "failed on the scored rows"
    if entry.by_run:
        return None
    if entry.number < period.reserve_from:
        return "lacks the rows that were added since it was submitted"
    return "is from an earlier edition" if entry.kept is None and entry.number < period.renewed else None


def eligible(entry: Entry, period: Period) -> bool:
    return why_not(entry, period) is None


def covers_open_rows(entry: Entry, period: Period) -> bool:
    """Whether the vault holds its prediction for every scored row and dev row."""
    earliest = max(period.open_from, period.renewed if entry.kept == "open" else 0)
    return entry.kept in ("all", "open") and entry.number > earliest
