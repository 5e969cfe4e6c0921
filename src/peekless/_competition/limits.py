"""Dates and quotas. Each is counted from the public record, so a refusal says nothing of the data."""

from dataclasses import dataclass
from datetime import datetime, timedelta

from peekless._competition import clock
from peekless._competition.members import Member
from peekless._competition.rules import HouseRules, Phase, house_rules
from peekless._errors import BudgetExhausted, ClosedError
from peekless._holdout.requests import DevRequest
from peekless._holdout.store import members, queue
from peekless._holdout.store.vault import Vault
from peekless._shared.text import counted

REFUSAL_MINUTES = 10
_REFUSAL_WINDOW = timedelta(minutes=REFUSAL_MINUTES)


class LimitReached(BudgetExhausted):
    """A limit that lifts at a known time."""

    def __init__(self, message: str, asked: int, left: int, lifts: datetime) -> None:
        super().__init__(message, asked, left)
        self.lifts = lifts


@dataclass(frozen=True)
class Allowance:
    """The entries that a team has left, less those kept for its waiting runs. None is no limit.

    `resets` is the next day's start, in UTC. It is None if the daily limit will not reset for this team, because
    the competition ends first or the total limit is used up.
    """

    left_today: int | None
    left_in_all: int | None
    resets: str | None


def kept_entries(vault: Vault, team: str) -> int:
    """A run's entry is used when it is answered, and is kept for it until then."""
    return sum(run.team == team and run.kind != DevRequest.NAME for run in queue.pending(vault))


def allowance(vault: Vault, rules: HouseRules, team: str, kept: int = 0) -> Allowance:
    today, tomorrow = clock.day_around(clock.now(), rules.zone)

    def left(limit: int | None, since: str) -> int | None:
        return None if limit is None else max(0, limit - kept - vault.entries_since(team, since))

    left_today, left_in_all = left(rules.daily_limit, clock.stamp(today)), left(rules.total_limit, "")
    if left_today is None:
        return Allowance(None, left_in_all, clock.stamp(tomorrow))
    is_last_day = left_in_all == 0 or phase_of(vault, rules, tomorrow) in ("past the deadline", "closed")
    return Allowance(
        left_today if left_in_all is None else min(left_today, left_in_all),
        left_in_all,
        None if is_last_day else clock.stamp(tomorrow),
    )


def phase_of(vault: Vault, rules: HouseRules, moment: datetime) -> Phase:
    return "closed" if vault.tally().closed else rules.phase(moment)


def check_open(vault: Vault, rules: HouseRules, moment: datetime) -> None:
    phase = phase_of(vault, rules, moment)
    if phase == "closed":
        raise ClosedError("This competition is over: the host has closed it for the final standings.")
    if phase == "not yet open" and rules.opens:
        raise ClosedError(
            f"This competition opens at {clock.shown(rules.opens, rules.zone)}. Come back then."
        )
    if phase == "past the deadline" and rules.deadline:
        raise ClosedError(
            f"The deadline was {clock.shown_as_end(rules.deadline, rules.zone)}. Your earlier entries and choice "
            "stand."
        )


def check_entries(vault: Vault, team: str, entries: int, arrived: datetime) -> None:
    """Refuse a team's new upload or run of so many entries."""
    check_limits(vault, team, entries, arrived)
    if not (kept := kept_entries(vault, team)):
        return
    left = allowance(vault, house_rules(vault), team, kept)
    free = min((it for it in (left.left_today, left.left_in_all) if it is not None), default=entries)
    if entries > free:
        raise BudgetExhausted(
            f"Your team's limit leaves {counted(free, 'entry', 'entries')} beside what is kept for its "
            f"{counted(kept, 'waiting run')}, so this was not taken. Wait for the answers; tries on the dev items "
            "use no entry.",
            entries,
            free,
        )


def check_limits(vault: Vault, team: str, entries: int, arrived: datetime) -> None:
    """As if no entry were kept. The deadline goes by arrival, not by the wait to be scored."""
    rules = house_rules(vault)
    check_open(vault, rules, arrived)
    left = allowance(vault, rules, team)
    if left.left_in_all is not None and entries > left.left_in_all:
        message = _past("total", rules.total_limit, entries, left.left_in_all)
        raise BudgetExhausted(f"{message} Only the host can raise it.", entries, left.left_in_all)
    if left.left_today is not None and entries > left.left_today:
        message = _past("daily", rules.daily_limit, entries, left.left_today)
        if entries > (rules.daily_limit or 0):
            raise BudgetExhausted(f"{message} Send a smaller batch.", entries, left.left_today)
        if left.resets is None:
            raise BudgetExhausted(
                f"{message} This is the last day: the limit does not reset before the deadline.",
                entries,
                left.left_today,
            )
        raise LimitReached(
            f"{message} It resets at {clock.shown(left.resets, rules.zone)}.",
            entries,
            left.left_today,
            datetime.fromisoformat(left.resets),
        )


def check_refusals(vault: Vault, member: Member) -> None:
    rules = house_rules(vault)
    since = clock.stamp(clock.now() - _REFUSAL_WINDOW)
    if not (oldest := members.nth_latest_refusal(vault, member, rules.refusal_limit, since)):
        return
    lifts = datetime.fromisoformat(oldest) + _REFUSAL_WINDOW
    message = (
        f"You have reached the limit of {counted(rules.refusal_limit, 'refused upload')} in {REFUSAL_MINUTES} "
        "minutes, so this one was not read. None of them used an entry."
    )
    if member.role == "team" and rules.phase(lifts) == "past the deadline":
        raise BudgetExhausted(
            f"{message} It does not lift before the deadline. Ask the host to raise it.", 1, 0
        )
    raise LimitReached(
        f"{message} Compare your file with the sample submission, and try again at "
        f"{clock.shown(lifts + timedelta(minutes=1), rules.zone)}.",
        1,
        0,
        lifts,
    )


def count_refusal(vault: Vault, member: Member) -> None:
    """Count a refused upload, or raise if it is one too many."""
    with vault.database.writing():
        check_refusals(vault, member)
        moment = clock.now()
        members.add_refusal(vault, member, clock.stamp(moment), clock.stamp(moment - _REFUSAL_WINDOW))


def _past(which: str, limit: int | None, entries: int, left: int) -> str:
    allowed = f"{which} limit of {counted(limit or 0, 'entry', 'entries')}"
    if entries > 1:
        return f"This batch has {entries:,} entries, and {left:,} of your {allowed} can still be used."
    return f"Your team has used its {allowed}, so this one was not scored."
