"""The gate: a pass or a fail, by plain rules on the holdout's rows or as a proof about the truth."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass, replace
from typing import Any, ClassVar, Self

from peekless._errors import InputError
from peekless._holdout.mechanisms.account import Account
from peekless._holdout.mechanisms.question import FAILED, Measured, Question, Reply, dev_score, view_of
from peekless._holdout.mechanisms.rules import Condition, Rule
from peekless._holdout.mechanisms.scoring import MAIN, Scoring, Target
from peekless._holdout.models.pricing import Expected
from peekless._shared.text import quoted, rounded
from peekless._tables.layout import UNNAMED_SCORE

MOST_RULES = 1000


@dataclass(frozen=True, repr=False)
class GateAnswer(Reply):
    """A gate's verdict. The answer is true if the gate passed.

    Attributes:
        passed: Every rule passed.
        certified: The gate was asked with `certify`, so that a pass proves its rules for the true scores.
        low: The least that the true score can be, where one rule with a fixed bar shows that.
        high: The most that the true score can be, where one rule with a fixed bar shows that.
        compared: What was tested, in words.
        proved: What follows for the true scores, in words.
        bits: The count of bits after this answer.
        failed_rule: The position, from 0, of the first rule that failed. None if none did.
        baseline_version: How many times the first baseline in the rules had been stored, counting from 1.
        failed: The function or the harness gave no scores, so that no rule was tested. That was charged.
        replayed: This is the stored answer to an earlier request with the same key. Nothing was scored.
        advice: What to do, if this answer showed the holdout to be too worn or its range too wide.
    """

    passed: bool
    certified: bool
    low: float | None
    high: float | None
    compared: str
    proved: str
    bits: float
    _: KW_ONLY
    failed_rule: int | None = None
    baseline_version: int | None = None
    failed: bool = False

    def __bool__(self) -> bool:
        return self.passed


@dataclass(frozen=True)
class Gate(Question):
    """The outcome is True for a pass; for a fail it is False with one rule, and [position] with several.

    `guess` is for the one rule's target, or with several rules for the main metric on all rows.
    """

    TAG: ClassVar = "gate/1"

    conditions: Sequence[Condition]
    certify: bool = False
    guess: float | None = None
    name: str | None = None

    @classmethod
    def checked(
        cls, scoring: Scoring, rules: Sequence[Rule], certify: bool, guess: object, name: str | None
    ) -> Self:
        if not 0 < len(rules) <= MOST_RULES:
            raise InputError(f"A gate takes from 1 to {MOST_RULES:,} rules; got {len(rules):,}.")
        conditions = []
        for place, rule in enumerate(rules, 1):
            try:
                conditions.append(Condition.checked(scoring, rule, certify))
            except InputError as error:
                raise InputError(f"In rule {place}: {error}" if len(rules) > 1 else str(error)) from None
        gate = cls(conditions, bool(certify), None, name)
        return replace(gate, guess=scoring.of(gate._guessed).checked_guess(guess))

    @property
    def view(self) -> str:
        return view_of(self._guessed, "rules" if len(self.conditions) > 1 else "")

    @property
    def targets(self) -> Sequence[Target]:
        return list(dict.fromkeys(condition.target for condition in self.conditions))

    @property
    def baselines(self) -> Sequence[str]:
        return list(dict.fromkeys(it.baseline for it in self.conditions if it.baseline is not None))

    def with_baselines(self, versions: Sequence[int | None], guesses: Sequence[float | None]) -> Self:
        def named(condition: Condition) -> Condition:
            if condition.baseline is None:
                return condition
            at = self.baselines.index(condition.baseline)
            guess = guesses[at] if condition.target == MAIN else None
            return replace(condition, baseline_version=versions[at], baseline_guess=guess)

        return replace(self, conditions=[named(condition) for condition in self.conditions])

    def with_dev(self, scoring: Scoring, dev: Sequence[Measured]) -> Self:
        def guided(condition: Condition) -> Condition:
            target, reference = condition.target, condition.baseline_guess
            if condition.baseline is not None and (reference is None or self._guess_for(condition) is None):
                reference = dev_score(scoring, dev[1 + self.baselines.index(condition.baseline)], target)
            return replace(condition, dev_score=dev_score(scoring, dev[0], target), baseline_guess=reference)

        return replace(self, conditions=[guided(condition) for condition in self.conditions])

    def _decide(self, scoring: Scoring, account: Account, entries: Sequence[Measured]) -> bool | list[int]:
        # A wrong pass needs the test of some one false rule to err, so each rule has the pass's whole level (H7).
        log_level = scoring.log_level(self._after_verdict(scoring, account, passed=True).bits)
        baselines = dict(zip(self.baselines, entries[1:], strict=True))
        for position, condition in enumerate(self.conditions):
            target = condition.target
            own, entry = scoring.of(target), entries[0][target]
            baseline = None if condition.baseline is None else baselines[condition.baseline][target]
            if not condition.holds(own, entry, baseline) or (
                self.certify and not condition.is_proved(own, entry, baseline, log_level)
            ):
                return [position] if len(self.conditions) > 1 else False
        return True

    def _charge(
        self, scoring: Scoring, account: Account, outcome: Any, number: int
    ) -> tuple[Account, GateAnswer]:
        passed, failed_rule = outcome is True, None
        low = high = None
        if outcome != FAILED:
            account = self._after_verdict(scoring, account, passed)
            if not passed:
                failed_rule = outcome[0] if len(self.conditions) > 1 else 0
                account = self._after_naming(account, failed_rule)
            low, high = self._claim(scoring, passed, scoring.log_level(account.bits))
        versions = (
            it.baseline_version for it in self.conditions if it.baseline_version
        )  # A leader has none.
        return account, GateAnswer(
            passed,
            self.certify,
            low,
            high,
            self._compared(scoring, failed_rule) + self._ranges(scoring, failed_rule),
            self._proved(scoring, outcome, low, high),
            account.bits,
            failed_rule=failed_rule,
            baseline_version=next(versions, None),
            failed=outcome == FAILED,
        )

    @property
    def _guessed(self) -> Target:
        return self.conditions[0].target if len(self.conditions) == 1 else MAIN

    def _guess_for(self, condition: Condition) -> float | None:
        return self.guess if condition.target == self._guessed else None

    def _after_verdict(self, scoring: Scoring, account: Account, passed: bool) -> Account:
        forecasts = [
            it.expected(scoring.of(it.target), self._guess_for(it), self.certify) for it in self.conditions
        ]
        least_hopeful: tuple[Expected, ...] = (False, "close", True)
        expected = next((it for it in least_hopeful if it in forecasts), None)
        return account.after_verdict("certified" if self.certify else "passed", passed, expected)

    def _after_naming(self, account: Account, failed_rule: int) -> Account:
        """Charge for which rule failed, as the yes-or-no answers of a search by halves."""
        first, last = 0, len(self.conditions) - 1
        if not first <= failed_rule <= last:
            raise ValueError("no such rule")
        while first < last:
            middle = (first + last) // 2
            account = account.after_verdict(f"rules {first}-{last}", failed_rule <= middle)
            first, last = (first, middle) if failed_rule <= middle else (middle + 1, last)
        return account

    def _claim(self, scoring: Scoring, passed: bool, log_level: float) -> tuple[float | None, float | None]:
        """The bound on the true score that one rule with a bar gives (H7)."""
        condition = self.conditions[0]
        if len(self.conditions) > 1 or condition.bar is None:
            return None, None
        own = scoring.of(condition.target)
        bar = condition.bar_utility(own)
        if self.certify:
            return own.scale.ordered(float(bar) if passed else None, None)
        if passed:
            return own.scale.ordered(own.bounds.at_least(bar, log_level), None)
        return own.scale.ordered(None, own.bounds.at_most(bar, log_level, strictly=True))

    def _compared(self, scoring: Scoring, failed_rule: int | None) -> str:
        margin = ", by a margin that luck cannot explain" if self.certify else ""
        count = len(self.conditions)
        if count > 1 and failed_rule is None:
            return f"Do all {count:,} rules hold on the holdout's rows{margin}?"
        condition = self.conditions[failed_rule or 0]
        own = scoring.of(condition.target)
        place = f"Rule {(failed_rule or 0) + 1} of {count:,} is the first that failed. " if count > 1 else ""
        demand = condition.demand(own, with_version=True)
        return f"{place}Is the {condition.subject(own)} on the holdout's rows {demand}{margin}?"

    def _ranges(self, scoring: Scoring, failed_rule: int | None) -> str:
        """A name does not show an item score's range and direction, and a wrong one passes the wrong models."""
        shown = self.conditions if failed_rule is None else [self.conditions[failed_rule]]
        scales = {own.name: own.scale for own in (scoring.of(it.target) for it in shown)}
        return "".join(
            f" {quoted(name)} runs from {float(scale.limits[0]):g} to {float(scale.limits[1]):g}, and "
            f"{'higher' if scale.higher_is_better else 'lower'} is better."
            for name, scale in scales.items()
            if scale.limits and name != UNNAMED_SCORE and name in scoring.settings.layout.score_names
        )

    def _proved(self, scoring: Scoring, outcome: Any, low: float | None, high: float | None) -> str:
        if outcome == FAILED:
            return "Nothing: the run gave no scores."
        if self.certify and outcome is not True:
            return "Nothing: the model may be good enough, unproved."
        targets = [(it, scoring.of(it.target)) for it in self.conditions]
        if self.certify:
            return " ".join(f"The true {it.subject(own)} is {it.demand(own)}." for it, own in targets)
        condition, own = targets[0]
        if low is not None:
            return f"The true {condition.subject(own)} is at least {rounded(low, own.grid.step_at(low), 'down')}."
        if high is not None:
            return (
                f"The true {condition.subject(own)} is at most {rounded(high, own.grid.step_at(high), 'up')}."
            )
        return "Nothing about the true score: the verdict is about the holdout's rows alone."
