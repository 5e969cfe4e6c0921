"""The settings and the accounts that the events of an older format leave."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import msgspec

from peekless._holdout.mechanisms.account import Lead, Position
from peekless._holdout.mechanisms.ladder import corrected_lead
from peekless._holdout.mechanisms.scoring import Scoring
from peekless._holdout.record.encoding import plain
from peekless._holdout.record.events import Event
from peekless._holdout.record.settings import Settings
from peekless._tables.layout import Layout


def new_settings(old: Mapping[str, Any], layout: Layout) -> Settings:
    return msgspec.convert({**old, "layout": plain(layout), "model": "surprise/2"}, Settings)


def new_positions(
    settings: Settings,
    first: Mapping[str, Any],
    present: Mapping[str, Any],
    events: Sequence[Event],
    old: Mapping[str, Mapping[str, Any]],
) -> tuple[float, dict[str, Position]]:
    """Everyone's bits, and each asker's position."""
    scoring, positions = Scoring(settings, first_settings=new_settings(first, settings.layout)), {}
    for team, stored in old.items():
        lead = stored["lead"] and Lead(**stored["lead"], scored_at=stored["lead"]["number"])
        position = Position(bits=stored["bits"], submissions=stored["submissions"], lead=lead)
        positions[team] = replace(position, lead=corrected_lead(scoring, position))
    bits = [position.bits for position in positions.values()]
    return sum(bits) if settings.teams else max(bits, default=0.0), positions
