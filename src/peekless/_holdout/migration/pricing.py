"""The settings and the accounts that the events of an older format leave, from its public record alone (H25)."""

import json
import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import astuple, fields, replace
from typing import Any

import msgspec

from peekless._holdout.bounds.menu import Menu, Reading
from peekless._holdout.bounds.scale import Bounds, Grid, Scale, default_step
from peekless._holdout.bounds.tails import Binomial, BoundedMean
from peekless._holdout.mechanisms.account import OWNER, Lead, Position
from peekless._holdout.mechanisms.scoring import Scoring
from peekless._holdout.models.habits import chance_of_verdict
from peekless._holdout.models.model import Model
from peekless._holdout.record.encoding import plain
from peekless._holdout.record.events import Event
from peekless._holdout.record.settings import Inherited, Settings
from peekless._holdout.rows.sizing import with_retire_bits
from peekless._shared.checks import as_written
from peekless._tables.layout import Layout

Json = Mapping[str, Any]

_GIVEN_CLASS_COUNTS = {"auc", "balanced_accuracy"}
_LADDER, _ESTIMATE, _CHECK, _COMPARE = "ladder/1", "estimate/1", "check/1", "compare/1"
# Cells as bare numbers, for answers whose grid is gone.
_NUMBERS = Menu(Grid(Scale(True, None), as_written(1)), 2.0, 0.0)


def new_settings(
    old: Json, layout: Layout, first: Json | None = None, events: Sequence[Event] = ()
) -> Settings:
    """`old` are the settings that `events` leave, from the `first` ones."""
    kept = {it.name: old[it.name] for it in fields(Settings) if it.name in old}
    customs = [_declaration(first or old, old)] if old.get("custom") else []
    settings = msgspec.convert(kept | {"layout": plain(layout), "customs": customs}, Settings)
    # A default grid is kept until the rows next change, since the leader's cell is one of its own.
    is_default = old.get("spacing") == "shrinking" or _had_default_step(first or old, Scoring(settings).scale)
    settings = with_retire_bits(replace(settings, default_step=is_default, retire_bits=None))
    if first is None:
        return settings
    inherited = Inherited(
        len(events),
        bool(events) and _was_about_whole_file(first),
        _opening_bits(first, old),
        _owed_bits(first, events),
    )
    return replace(settings, inherited=inherited) if any(astuple(inherited)[1:]) else settings


def new_positions(
    settings: Settings, first: Json, present: Json, events: Sequence[Event], old: Mapping[str, Json]
) -> tuple[float, dict[str, Position]]:
    """Everyone's bits, and each asker's position. Bits never fall."""
    answered, own = [it for it in events if "bits" in it.answer], {team: list[Event]() for team in old}
    for event in answered:
        own[event.team].append(event)
    opening, start = _opening_bits(first, present), Scoring(new_settings(first, settings.layout))
    changes = [it for it in events if "after" in it.question]
    sign = 1 if start.scale.higher_is_better else -1

    def priced(asked: Sequence[Event], host: tuple[float, float] | None = None) -> float:
        return _Pricing(start, first, changes).total(asked, host)

    if settings.teams:
        host = (own[OWNER][0].number, priced(own[OWNER])) if OWNER in own else None
        bits = {team: opening + priced(asked, host if team else None) for team, asked in own.items()}
        total = sum(bits.values())
    else:
        total = opening + priced(answered)
        rise = total - max((stored["bits"] for stored in old.values()), default=0.0)
        bits = {team: stored["bits"] + rise for team, stored in old.items()}
    return total, {
        team: Position(
            bits=bits[team],
            answers=len(own[team]),
            submissions=stored["submissions"],
            lead=stored["lead"] and _lead(start, first, stored["lead"], stored["bits"]),
            best_dev=max(((since, sign * it) for since, it in stored["dev_scores"]), default=None),
        )
        for team, stored in old.items()
    }


class _Pricing:
    """Prices one transcript. Its old prices stand up to the first that rested on a bound which does not hold here.

    From there on each cell is priced again, since a later window was counted at a level that is too high.
    """

    def __init__(self, scoring: Scoring, first: Json, changes: Sequence[Event]) -> None:
        """`changes` are those of the rows."""
        self._scoring, self._has_windows = scoring, first["model"] != "surprise/1"
        self._other_bounds_from = _other_bounds_from(first, changes) if self._has_windows else math.inf
        self._rows = [(it.number, it.question["after"]["rows"]) for it in changes]
        self._scorings: dict[int, Scoring] = {}
        self._models: dict[tuple[str, str], Model] = {}
        self._leads: dict[str, tuple[int, int]] = {}
        self._counts: dict[str, int] = {}

    def total(self, events: Sequence[Event], host: tuple[float, float] | None) -> float:
        """`host` is the number of the host's first answer and all its bits, where it has a count of its own."""
        bits = old = 0.0
        uses_host = (it.number for it in events if host and it.number > host[0] and _uses_baseline(it))
        borrows_at = next(uses_host, math.inf)
        if (again_from := min(self._other_bounds_from, borrows_at)) == math.inf:
            return float(events[-1].answer["bits"]) if events else 0.0
        for event in events:
            if host and event.number == borrows_at:
                bits += host[1] + 1
            charged, old = event.answer["bits"] - old, event.answer["bits"]
            again = self._again(event, bits)
            is_window = self._has_windows or event.kind == _COMPARE
            bits += again if again is not None and event.number >= again_from and is_window else charged
        return max(bits, old)

    def _again(self, event: Event, bits: float) -> float | None:
        """The price of an answer that may hold a cell, or None for one whose old chances summed to at most 1."""
        question, outcome = event.question, event.outcome
        if event.kind not in (_LADDER, _ESTIMATE, _CHECK, _COMPARE) or outcome == "screened":
            return None
        target = [question.get("metric"), question.get("slice")]
        view = json.dumps([event.kind in (_CHECK, _COMPARE) and event.kind, *target])
        price = self._symbol("failed", outcome == "failed") if question.get("may_fail") else 0.0
        if outcome == "failed":
            return price
        if isinstance(outcome, dict):
            price += sum(self._number(f"{view} size {at}", it) for at, it in enumerate(_sizes(outcome)))
            outcome = outcome["rest"]
        if event.kind == _CHECK:
            price += self._symbol(view, outcome is None)
            if outcome is None:
                return price
        parts = [outcome] if isinstance(outcome, int) else list(outcome or ())[event.kind == _LADDER :]
        is_main = (
            event.kind in (_LADDER, _ESTIMATE) and not any(target) and not isinstance(event.outcome, dict)
        )
        if parts and not (is_main and self._scoring.is_public):
            price += self._symbol(f"{view} parts", len(parts) > 1)
            price += sum(self._number(f"{view} part {at}", it) for at, it in enumerate(parts[1:]))
        menu, guess = _NUMBERS, None
        if is_main or event.kind == _LADDER:
            menu = self._menu(event.number, bits + price)
            guess = self._scoring.guess(
                question["guess"] if question["guess"] is not None else question.get("dev_score")
            )
        model, reading = self._models.get((event.team, view), Model()), Reading(parts[0]) if parts else None
        if event.kind == _LADDER:
            number, best = self._leads.get(event.team, (-1, 0))
            is_present = number > max((at for at, _ in self._rows if at < event.number), default=0)
            own, model = model.ladder(
                menu, best if is_present else None, reading, len(question["names"]), guess
            )
            self._leads[event.team] = (event.number, reading.cell) if reading else (number, best)
        else:
            assert reading is not None
            own, model = model.cell(menu, reading, guess)
        self._models[event.team, view] = model
        return price + own.follows

    def _menu(self, number: int, bits: float) -> Menu:
        """The main metric's old grid. Only a 0/1 mean's windows are counted, by the binomial bound."""
        scoring = self._scoring
        if not scoring.is_public or scoring.settings.customs:
            return Menu(scoring.grid, scoring.sampling_error, 0.0)
        rows = [scoring.settings.rows, *(rows for at, rows in self._rows if at < number)][-1]
        if rows not in self._scorings:
            self._scorings[rows] = Scoring(replace(scoring.settings, rows=rows))
        # A run could not give repeats, so the bound holds for its scores too.
        return self._scorings[rows].menu(bits, scoring.grid)

    def _symbol(self, kind: str, yes: bool) -> float:
        chance = chance_of_verdict(self._counts, kind, yes)
        self._counts[f"{kind}={yes}"] = self._counts.get(f"{kind}={yes}", 0) + 1
        return -math.log2(chance)

    def _number(self, kind: str, value: int) -> float:
        """Whether it is the last one of its kind, and if not how far from that."""
        distance, self._counts[kind] = abs(value - self._counts.get(kind, 0)), value
        return self._symbol(kind, not distance) + (
            math.log2(2 * distance * (distance + 1)) if distance else 0
        )


def _sizes(outcome: Json) -> list[int]:
    return [outcome["size"], *outcome.get("balance", ())]


def _uses_baseline(event: Event) -> bool:
    question = event.question
    return any(rule.get("baseline") or rule.get("against") for rule in question.get("rules") or [question])


def _metrics(old: Json) -> set[str]:
    return {old["metric"], *old.get("other_metrics", ())}


def _was_about_whole_file(first: Json) -> bool:
    return first.get("split") is not None and not first.get("custom") and "r2" not in _metrics(first)


def _other_bounds_from(first: Json, changes: Sequence[Event]) -> float:
    """The event from which a window may have rested on the hypergeometric bound, or on a sensitivity for other rows."""
    metrics, layout = _metrics(first), first["layout"]
    if first.get("custom"):
        return changes[0].number if changes else math.inf
    if layout["expects"] == "score":
        counts = layout.get("binary") and first.get("deterministic")
    else:
        counts = any(name == "accuracy" or name.startswith("top") for name in metrics)
    is_plain = not (first.get("grouped") or metrics & _GIVEN_CLASS_COUNTS)
    return 0 if counts and is_plain and _was_about_whole_file(first) else math.inf


def _opening_bits(first: Json, present: Json) -> float:
    """What lowered the old level apart from the answers: published sizes, and a δ that was halved or now must be."""
    if not _metrics(first) & _GIVEN_CLASS_COUNTS:
        return 0.0
    is_halved = _was_about_whole_file(first) and first["model"] != "surprise/1"
    return float(present.get("size_bits", 0.0)) + (is_halved or len(_metrics(first)) == 1)


def _owed_bits(first: Json, events: Sequence[Event]) -> float:
    """The price of the sizes that a vault of AUC or balanced accuracy alone published free."""
    if first["metric"] not in _GIVEN_CLASS_COUNTS or len(_metrics(first)) > 1:
        return 0.0
    bits, before = 0.0, None
    for old in _settings_in_turn(first, events):
        sizes = [old["effective_rows"], *(old.get("balance") or ())[:2]]
        # Each is from 0 up to the number of rows, and the number of classes that they hold is small.
        price = len(sizes[:2]) * math.log2(old["rows"] + 1) + sum(
            math.log2(it * (it + 1)) for it in sizes[2:]
        )
        bits += price if before is None else 1 + price * (sizes != before)
        before = sizes
    return bits


def _settings_in_turn(first: Json, events: Sequence[Event]) -> Iterator[Json]:
    yield first
    yield from (event.question["after"] for event in events if "after" in event.question)


def _had_default_step(first: Json, scale: Scale) -> bool:
    is_even = scale.limits is not None and not scale.is_loss
    return is_even and first["step"] == default_step(scale.width, first["effective_rows"])


def _declaration(first: Json, old: Json) -> Json:
    """A sensitivity that was the same for every number of rows was a number, which holds for the first alone."""
    custom, earliest = old["custom"], first["custom"]["sensitivities"]
    is_number = len({value for _, value in [*earliest, *custom["sensitivities"]]}) == 1
    return dict(custom) | {
        "name": old["metric"],
        "expects": custom.get("expects") or old["layout"]["expects"],
        "sensitivities": earliest[:1] if is_number else sorted(custom["sensitivities"]),
    }


def _lead(scoring: Scoring, first: Json, old: Json, bits: float) -> Lead:
    """Revision 1 took items' scores as fixed, and overlooked an absent class. Its claims are made again, right."""
    lead = Lead(**{it.name: old[it.name] for it in fields(Lead) if it.name in old}, scored_at=old["number"])
    _, held, classes = first.get("balance") or (0, 1, 1)
    is_of_items = first["layout"]["expects"] == "score" and scoring.is_public and _was_about_whole_file(first)
    if old["revision"] > 1 or not (held < classes or (is_of_items and not first.get("deterministic"))):
        return lead
    bounds = Bounds(scoring.scale, (Binomial if is_of_items else BoundedMean)(first["effective_rows"]))
    log_level, share = scoring.log_level(bits), held / classes
    low = bounds.at_least(scoring.grid.floor(lead.cell), log_level)
    high = bounds.at_most(scoring.grid.floor(lead.cell + 1), log_level, strictly=True)
    assert low is not None and high is not None
    high = share * high + 1 - share
    return replace(lead, low=share * low, high=high, ceiling=max(high, lead.ceiling or high))
