"""The settings that follow from a holdout's rows. They are worked out at creation, and at each change of rows."""

from collections.abc import Sequence
from dataclasses import replace

from peekless._holdout.mechanisms.scoring import Scoring
from peekless._holdout.metrics.custom import CustomMetric
from peekless._holdout.planning.widths import bits_within
from peekless._holdout.record.settings import Settings
from peekless._holdout.store.sample import Columns
from peekless._tables.solution import DEV, RESERVE, SCORED

# At the greatest variance, an interval from the menu is up to about this much wider than the public bound's.
_MENU_OVER_BOUND = 1.25


def sized(settings: Settings, columns: Columns, customs: Sequence[CustomMetric]) -> Settings:
    """`settings`, for these rows. Only their numbers are used, which are public."""
    scored, reserve = columns.rows(SCORED).units, columns.rows(RESERVE).units
    given = {it._stored_name: it for it in customs}
    settings = replace(
        settings,
        rows=scored,
        reserve_rows=reserve,
        dev_rows=columns.rows(DEV).units,
        partly_scored=columns.usage is not None,
        customs=tuple(
            it.for_rows(given[it.name], scored, reserve) if it.name in given else it
            for it in settings.customs
        ),
    )
    if settings.default_step:
        settings = replace(settings, step=Scoring(settings).default_step)
    return with_retire_bits(settings)


def with_retire_bits(settings: Settings) -> Settings:
    scoring, limit = Scoring(settings), settings.retire_at
    if limit is None or scoring.bounds.tail is None:
        return settings
    return replace(
        settings, retire_bits=bits_within(scoring, limit / (1 if scoring.is_public else _MENU_OVER_BOUND))
    )
