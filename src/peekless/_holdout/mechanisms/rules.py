"""One rule of a gate: as its user writes it, and as it is tested."""

from dataclasses import dataclass, fields
from fractions import Fraction
from typing import Self

from peekless._errors import InputError
from peekless._holdout.mechanisms.certifying import proves_at_least
from peekless._holdout.mechanisms.scoring import Scoring, Target
from peekless._holdout.metrics.base import Measurement
from peekless._holdout.models.pricing import Expected
from peekless._shared.checks import as_written, number
from peekless._shared.display import Displayed
from peekless._shared.spelling import named
from peekless._shared.text import printable, quoted

_KINDS = ("at_least", "at_most", "beats", "no_worse_than")
# A guess foretells a certified pass only if it clears the bar by this many sampling errors.
_ERRORS_TO_CERTIFY = 2


@dataclass(frozen=True, kw_only=True, repr=False)
class Rule(Displayed):
    """One rule of a gate. Give exactly one of `at_least`, `at_most`, `beats` and `no_worse_than`.

    Args:
        at_least: Pass at this score or above.
        at_most: Pass at this loss or below.
        beats: Pass if better than the baseline of this name.
        by: With `beats`, the least margin that passes. Without it, any gain does.
        no_worse_than: Pass unless worse than the baseline of this name by more than `within`.
        within: The loss that `no_worse_than` accepts; 0 for none.
        metric: Any metric that fits the holdout. By default, the main one.
        slice: One of the holdout's slices. By default, all rows.

    Examples:
        >>> Rule(no_worse_than="prod", within=0.02, slice="women")
        Rule(no_worse_than='prod', within=0.02, slice='women')
    """

    at_least: float | None = None
    at_most: float | None = None
    beats: str | None = None
    by: float | None = None
    no_worse_than: str | None = None
    within: float | None = None
    metric: str | None = None
    slice: str | None = None


RULE_FIELDS = tuple(field.name for field in fields(Rule))


@dataclass(frozen=True, kw_only=True)
class Condition:
    """A checked rule: against `bar`, or else against `baseline`.

    Against a baseline the entry must be no worse `within` an allowance, or better `by` a margin, or with
    neither just better. `dev_score` and `baseline_guess` foretell the verdict, and change only its price.
    """

    bar: float | None = None
    baseline: str | None = None
    within: float | None = None
    by: float | None = None
    metric: str | None = None
    slice: str | None = None
    baseline_version: int | None = None
    baseline_guess: float | None = None
    dev_score: float | None = None

    @classmethod
    def checked(cls, scoring: Scoring, rule: Rule, certify: bool) -> Self:
        target = scoring.checked_target(rule.metric, rule.slice)
        own, kind = scoring.of(target), _kind(rule)
        value = getattr(rule, kind)
        if certify and not own.has_interval:
            raise InputError(
                f"This gate cannot be certified, since {own.name} has no interval here. Declare its range when you "
                "make the holdout, and for a custom metric per_row=True; or use the plain gate."
            )
        if kind in ("at_least", "at_most"):
            if kind != (fitting := "at_least" if own.scale.higher_is_better else "at_most"):
                raise InputError(
                    f"{named(kind)} would pass the worst models on {own.name}. Use {named(fitting)}."
                )
            return cls(bar=own.checked_score(kind, value), metric=target.metric, slice=target.slice)
        if not isinstance(value, str):
            raise InputError(
                f"{named(kind)} takes the name of a baseline. Store one first, with set_baseline."
            )
        widest = own.scale.width if own.scale.limits else None
        within, by = (
            None if amount is None else number(name, amount, at_least=0, below=widest)
            for name, amount in (("within", rule.within), ("by", rule.by))
        )
        return cls(baseline=value, within=within, by=by or None, metric=target.metric, slice=target.slice)

    @property
    def target(self) -> Target:
        return Target(self.metric, self.slice)

    def holds(self, scoring: Scoring, entry: Measurement, baseline: Measurement | None) -> bool:
        """The plain rule, on the rows that were measured. With no row to judge by, it fails."""
        needed = self.bar_utility(scoring) if baseline is None else baseline.utility - self._allowance
        return not entry.empty and (entry.utility > needed if self._strict else entry.utility >= needed)

    def is_proved(
        self, scoring: Scoring, entry: Measurement, baseline: Measurement | None, log_level: float
    ) -> bool:
        """A test of the rule on the true scores. If it is false, this errs with probability at most the level."""
        if baseline is None:
            return proves_at_least(entry.test, scoring.scale, self.bar_utility(scoring), log_level)
        return proves_at_least(
            entry.against(baseline), scoring.scale.differences, -self._allowance, log_level
        )

    def expected(self, scoring: Scoring, guess: float | None, certify: bool) -> Expected:
        """What the guesses say that the verdict will be."""
        guess = self.dev_score if guess is None else guess
        reference = self.baseline_guess if self.bar is None else self.bar
        if guess is None or reference is None:
            return None
        lead = scoring.scale.utility(as_written(guess) - as_written(reference)) + self._allowance
        needed = _ERRORS_TO_CERTIFY * scoring.sampling_error if certify else 0
        error = scoring.menu(0).error_near(float(scoring.scale.utility(as_written(guess))))
        if abs(lead - needed) < error / 2:
            return "close"
        return lead > needed if self._strict else lead >= needed

    def bar_utility(self, scoring: Scoring) -> Fraction:
        assert self.bar is not None
        return scoring.scale.utility(as_written(self.bar))

    def subject(self, scoring: Scoring) -> str:
        on = "" if self.slice is None else f" of the slice {quoted(self.slice)}"
        return f"{printable(scoring.name)}{on}"

    def demand(self, scoring: Scoring, with_version: bool = False) -> str:
        if self.baseline is None:
            return f"at {'least' if scoring.scale.higher_is_better else 'most'} {self.bar}"
        version = f" (version {self.baseline_version})" if with_version and self.baseline_version else ""
        other = f"that of {quoted(self.baseline)}{version}"
        if self.within is not None:
            return f"no worse than {other}, within {self.within}"
        return f"better than {other}" + ("" if self.by is None else f", by at least {self.by}")

    @property
    def _allowance(self) -> Fraction:
        return as_written(self.within or 0) - as_written(self.by or 0)

    @property
    def _strict(self) -> bool:
        return self.baseline is not None and self.within is None and self.by is None


def _kind(rule: Rule) -> str:
    given = [kind for kind in _KINDS if getattr(rule, kind) is not None]
    if len(given) != 1:
        kinds, got = ", ".join(map(named, _KINDS)), " and ".join(map(named, given))
        raise InputError(f"A gate takes exactly one of {kinds}; got {got or 'none'}.")
    if (rule.within is None) == (given == ["no_worse_than"]):
        raise InputError(
            f"{named('no_worse_than')} needs {named('within')}, the loss that you accept (0 for none), and no other "
            "rule takes it."
        )
    if rule.by is not None and given != ["beats"]:
        raise InputError(
            f"Only {named('beats')} takes a margin to win by. Drop {named('by')}, or use {named('beats')}."
        )
    return given[0]
