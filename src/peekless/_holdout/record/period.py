"""The rows of one period, which lasts from one change of rows to the next. All of it is public."""

from bisect import bisect
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Self

import msgspec

from peekless._holdout.record.encoding import plain
from peekless._holdout.record.settings import Settings

ROWS_ADDED = "rows-added/1"
ROWS_TO_DEV = "rows-to-dev/1"
RENEWAL = "renewal/1"
SLICES_ADDED = "slices-added/1"
ROW_CHANGES = (ROWS_ADDED, ROWS_TO_DEV, RENEWAL, SLICES_ADDED)

_NEVER_CHANGED = {"metric", "confidence", "teams"}


@dataclass(frozen=True)
class Period:
    """Every number here is an event's.

    Attributes:
        settings: The settings for these rows. Their `rows_since` is the last change of the scored rows.
        since: The change that began this period, or 0.
        renewals: The renewals so far.
        arrivals: The changes that brought in scored rows: the renewals, and the additions that were not sealed.
        open_from: Predictions from before this lack a row that is scored, or is a dev row.
        reserve_from: Predictions from before this lack a row of the reserve.
    """

    settings: Settings
    since: int = 0
    renewals: tuple[int, ...] = ()
    arrivals: tuple[int, ...] = ()
    open_from: int = 0
    reserve_from: int = 0

    @property
    def edition(self) -> int:
        return len(self.renewals) + 1

    @property
    def renewed(self) -> int:
        """The renewal that began this edition, or 0."""
        return self.renewals[-1] if self.renewals else 0

    def edition_of(self, number: int) -> int:
        return bisect(self.renewals, number) + 1

    def is_earlier(self, number: int) -> bool:
        """Whether the scored rows have changed since this event."""
        return number < self.settings.rows_since

    def tier(self, number: int) -> int:
        """An entry that this event scored ranks before all of a lower tier, whatever they score.

        With no reserve the board decides, and new rows may be harder, so a team must not gain by leaving them out.
        """
        return 0 if self.settings.reserve_rows else bisect(self.arrivals, number)

    def changes_to(self, after: Settings) -> dict[str, Any]:
        """The settings that differ in `after`, as a change of rows records them."""
        before = plain(self.settings)
        return {name: value for name, value in plain(after).items() if value != before[name]}

    def after(self, kind: str, number: int, question: Mapping[str, Any]) -> Self:
        """The period that a change of rows begins."""
        changes, to = question["after"], question.get("to")
        settings = msgspec.convert(plain(self.settings) | changes, Settings)
        since = number if changes_scored_rows(kind, to) else self.settings.rows_since
        if _NEVER_CHANGED & changes.keys() or settings.rows_since != since:
            raise ValueError("no change of rows does this")
        period = replace(self, settings=settings, since=number)
        if kind == RENEWAL:
            period = replace(
                period, renewals=(*self.renewals, number), open_from=max(self.open_from, self.reserve_from)
            )
        if kind == ROWS_ADDED and to != "reserve":
            period = replace(period, open_from=number)
        if kind == ROWS_ADDED and to in (None, "reserve"):
            period = replace(period, reserve_from=number)
        if kind == RENEWAL or (kind == ROWS_ADDED and to in (None, "scored")):
            period = replace(period, arrivals=(*self.arrivals, number))
        return period


def changes_scored_rows(kind: str, to: str | None) -> bool:
    """`to` is where added rows went, if the host said."""
    return kind != SLICES_ADDED and to in (None, "scored")
