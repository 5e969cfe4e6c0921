"""What follows from a holdout's settings for one metric on one slice: its grid, its menu, and the level."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

from peekless._errors import InputError
from peekless._holdout.bounds.loss_grid import default_grid, round_below
from peekless._holdout.bounds.menu import BoundMenu, Menu, SizedMenu
from peekless._holdout.bounds.scale import Bounds, Grid, Scale, default_step
from peekless._holdout.bounds.tails import Tail
from peekless._holdout.mechanisms.account import Account
from peekless._holdout.metrics import canonical_name, lacking_classes, metric_named
from peekless._holdout.metrics.base import Metric
from peekless._holdout.metrics.custom import Custom, CustomMetric, Function
from peekless._holdout.models.model import Model
from peekless._holdout.record.settings import Settings
from peekless._shared.checks import as_written, label, number
from peekless._shared.text import quoted
from peekless._tables.columns.classes import plain
from peekless._tables.faults import examples

# A grid that follows an answer's size has a step of about the size's sampling error times the log of one over the
# level, divided by this, and within these limits. Narrow intervals thus get fine cells, and worn ones save bits.
_DEPTH_OF_A_STEP, _FINEST, _COARSEST = 8, 0.4, 1.5
# Such a step is at most 2/√rows of the range, where more rows than this count as this many.
_MANY_ROWS = 10_000
# What a slice, and a difference, tend to do to the size of an answer.
_OF_A_SLICE, _OF_A_DIFFERENCE = 1 / 4, 32
# Any asker may name new metrics, so only so many are kept.
_MOST_KEPT = 4096
_STEPS_IN_A_LOG = 8


@dataclass(frozen=True)
class Target:
    """What a question is about: a metric or else the main one, on a slice or else all rows."""

    metric: str | None = None
    slice: str | None = None


MAIN = Target()


@dataclass(frozen=True, eq=False)
class Scoring:
    """`functions` holds the code of custom metrics, by name. With `repeats`, an item's score is a mean of several."""

    settings: Settings
    functions: Mapping[str, Function] = field(default_factory=dict)
    target: Target = MAIN
    repeats: bool = False

    def of(self, target: Target) -> "Scoring":
        if target == self.target:
            return self
        if len(self._relatives) > _MOST_KEPT:
            self._relatives.clear()
        if target not in self._relatives:
            self._relatives[target] = replace(self, target=target)
        return self._relatives[target]

    @cached_property
    def with_repeats(self) -> "Scoring":
        return replace(self, repeats=True)

    def checked_target(self, metric: object, slice: object) -> Target:
        """Any metric that fits the labels, on any of the holdout's slices."""
        settings, name = self.settings, None if metric is None else label("metric", metric)
        if name is not None:
            known = {plain(it): it for it in (*settings.layout.score_names, *settings.metrics)}
            spelled = known.get(plain(name)) or known.get(f"custom:{plain(name)}")
            name = spelled or (
                name.strip() if "/" in name and settings.layout.scores else canonical_name(name)
            )
        target = Target(
            None if name == settings.metric else name, None if slice is None else self._slice(slice)
        )
        own, layout = self.of(target), settings.layout
        # An older format kept no list of classes, and took those that occur as known.
        if own.metric.needs_classes and not (
            layout.classes or layout.usual_answers or own.name in settings.metrics
        ):
            raise lacking_classes(own.name)
        return target

    @property
    def name(self) -> str:
        return self.target.metric or self.settings.metric

    @cached_property
    def metric(self) -> Metric:
        settings = self.settings
        return metric_named(
            self.name, settings.layout, settings.value_range, settings.customs, self.functions
        )

    @cached_property
    def scale(self) -> Scale:
        return self.metric.scale

    @cached_property
    def grid(self) -> Grid:
        """The Ladder's, for the main target. An answer about any other may have a coarser one."""
        settings, scale = self.settings, self.scale
        if self.target == MAIN:
            return (
                default_grid(scale, settings.step)
                if settings.default_step
                else Grid(scale, as_written(settings.step))
            )
        if scale.limits is None:
            return Grid(scale, as_written(self.metric.natural_step or settings.step))
        return default_grid(scale, self.default_step)

    @property
    def default_step(self) -> float:
        return default_step(self.scale.width, self.settings.rows * self.metric.share_of_rows)

    @cached_property
    def has_interval(self) -> bool:
        return self.metric.has_test(self.settings.rows, self.target.slice is not None)

    @cached_property
    def bounds(self) -> Bounds:
        """What a score alone proves. A ceiling and a plain gate's claim need this, since they make no test."""
        return Bounds(self.scale, self._public_bound[0])

    @property
    def is_public(self) -> bool:
        """Whether `bounds` is all of the metric's test, so that an answer needs no size."""
        return self._public_bound[0] is not None and self._public_bound[1]

    def menu(self, bits: float, grid: Grid | None = None, usual: float | None = None) -> Menu:
        """The answers about a score, after so many bits. A grid that follows the size centres a `usual` utility."""
        own = grid or self.grid, self.sampling_error, self.log_level(bits)
        if self.is_public:
            return BoundMenu(*own, self.bounds)
        if not self.has_interval:
            return Menu(*own)

        def follow(rows: float) -> tuple[Grid, float]:
            step = default_step(self.scale.width, min(rows / _coarseness(own[2]) ** 2, self.settings.rows))
            moved = _about(usual, default_grid(self.scale, min(step, self._widest_step)))
            return moved, _error(self.scale, min(rows, self.settings.rows))

        is_fixed = grid is not None or self.target == MAIN
        return SizedMenu(
            *own, self.settings.rows, self._usual_rows, self._has_windows, None if is_fixed else follow
        )

    def menu_of_differences(self, bits: float) -> Menu:
        """The answers about one score less another. Cells are centred, so that two equal models differ by 0."""
        scale, log_level = self.scale.differences, self.log_level(bits)

        def centred(step: float) -> Grid:
            return Grid(scale, as_written(step), -as_written(step) / 2)

        def follow(rows: float) -> tuple[Grid, float]:
            step = default_step(scale.width * _coarseness(log_level), rows)
            return centred(min(step, self._widest_step)), _error(scale, rows)

        own = centred(float(self.grid.step)), float(self.grid.step), log_level
        return (
            SizedMenu(
                *own, self.settings.rows, self._usual_rows * _OF_A_DIFFERENCE, self._has_windows, follow
            )
            if self.has_interval
            else Menu(*own)
        )

    def cap(self, cell: int, log_level: float) -> float | None:
        """No entry that scored in this cell or below has a true utility above this, by the public bound.

        The level is rounded down, so that a run of "no better" reuses one bound.
        """
        key = cell, math.floor(_STEPS_IN_A_LOG * log_level)
        if key not in self._caps:
            self._caps[key] = self.bounds.at_most(
                self.grid.floor(cell + 1), key[1] / _STEPS_IN_A_LOG, strictly=True
            )
        return self._caps[key]

    def new_account(self, view: str = "") -> Account:
        inherited = self.settings.inherited
        return Account(bits=inherited.opening_bits if inherited else 0.0, model=Model())

    def log_level(self, bits: float) -> float:
        return self._log_share_of_failure - bits * math.log(2)

    def checked_score(self, name: str, value: object) -> float:
        """A guess or a bar, which must lie in the metric's range."""
        low, high = map(float, self.scale.limits) if self.scale.limits else (-1e150, 1e150)
        return number(name, value, at_least=low, at_most=high)

    def checked_guess(self, guess: object) -> float | None:
        return None if guess is None else self.checked_score("guess", guess)

    def guess(self, score: float | None) -> float | None:
        """A guessed score as a utility."""
        return score if score is None or self.scale.higher_is_better else -score

    @cached_property
    def sampling_error(self) -> float:
        return float(self.grid.step) if self.scale.limits is None else _error(self.scale, self.settings.rows)

    @cached_property
    def _public_bound(self) -> tuple[Tail | None, bool]:
        settings = self.settings
        if self.target.slice is not None or settings.layout.weighted:
            return None, False
        return self.metric.public_bound(settings.rows, not (settings.grouped or self.repeats))

    @cached_property
    def _widest_step(self) -> float:
        """However little the test proves, the score that is shown stays this near the sample's."""
        most = 2 * self.scale.width / math.sqrt(min(self.settings.rows, _MANY_ROWS))
        return float(round_below(as_written(most)))

    @property
    def _usual_rows(self) -> float:
        return self.settings.rows * self.metric.steadiness * (1 if self.target.slice is None else _OF_A_SLICE)

    @property
    def _has_windows(self) -> bool:
        """A window rests on the test, and so makes all claims assume what it does. Only the main metric may (H4)."""
        return self.metric.assumes is None or self.target.metric is None

    @cached_property
    def _log_share_of_failure(self) -> float:
        return math.log((1 - as_written(self.settings.confidence)) / (self.settings.teams or 1))

    @cached_property
    def _caps(self) -> dict[tuple[int, int], float | None]:
        return {}

    @cached_property
    def _relatives(self) -> dict[Target, "Scoring"]:
        return {}

    @cached_property
    def _slices(self) -> dict[str, str]:
        names = self.settings.slices
        return {plain(name): name for name in names} | {name: name for name in names}

    def _slice(self, name: object) -> str:
        if isinstance(name, str) and (found := self._slices.get(name) or self._slices.get(plain(name))):
            return found
        known = f"It has {examples(self.settings.slices, most=12)}. " if self.settings.slices else ""
        raise InputError(f"This holdout has no slice {quoted(str(name))}. {known}Its host can add slices.")


def own_customs(settings: Settings, given: object) -> tuple[CustomMetric, ...]:
    """The custom metrics that are given for a stored holdout, each of which must be one that it was made with."""
    customs = tuple(given) if isinstance(given, list | tuple) else () if given is None else (given,)
    declared = {(it.name, it.per_row, it.expects, it.higher_is_better) for it in settings.customs}
    for it in customs:
        if (
            not isinstance(it, CustomMetric)
            or (it._stored_name, it.per_row, it.expects, it.higher_is_better) not in declared
        ):
            raise InputError(
                f"This vault's metric is {quoted(settings.metric)}, and cannot change. Pass the CustomMetric that it "
                "was made with, or no metric."
            )
        metric = Scoring(settings, {it._stored_name: it.function}, Target(it._stored_name)).metric
        assert isinstance(metric, Custom)
        metric.refuse_other_spellings()
    return customs


def _error(scale: Scale, rows: float) -> float:
    """The sampling error of coin flips on this scale."""
    return scale.width * 0.5 / math.sqrt(max(rows, 1))


def _about(utility: float | None, grid: Grid) -> Grid:
    """An even grid is moved by quarters of a step, so that scores near this one share a cell."""
    if utility is None or grid.scale.is_loss:
        return grid
    return replace(grid, origin=(round(4 * utility / grid.step - 2) % 4) * grid.step / 4)


def _coarseness(log_level: float) -> float:
    return min(max(-log_level / _DEPTH_OF_A_STEP, _FINEST), _COARSEST)
