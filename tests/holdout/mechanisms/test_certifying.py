"""Each claim passed its test at the very level that was paid for. No sum of chances sees a small fault in that."""

import math
from dataclasses import dataclass, field
from fractions import Fraction

import pytest

from peekless._holdout.bounds.evidence import Level, Test
from peekless._holdout.mechanisms import certifying
from peekless._holdout.mechanisms.check import Check
from peekless._holdout.mechanisms.compare import Compare
from peekless._holdout.mechanisms.estimate import Estimate
from peekless._holdout.mechanisms.gate import Gate
from peekless._holdout.mechanisms.ladder import Submit
from peekless._holdout.mechanisms.rules import Condition
from peekless._holdout.mechanisms.scoring import MAIN, Scoring
from peekless._holdout.metrics.base import Measurement
from peekless._holdout.models import model
from peekless._holdout.record.settings import Settings
from peekless._tables.layout import Layout

ROWS = 4000
F1 = Scoring(Settings("f1", Layout("class", ("0", "1")), 0.01, 0.95, ROWS, slices=("a",), teams=3))
# Each question, with its entries' scores.
QUESTIONS = {
    "estimate": (Estimate(), [0.7]),
    "estimate with a guess": (Estimate(guess=0.69), [0.7]),
    "slice": (Estimate(slice="a"), [0.7]),
    "climb": (Submit(["a"]), [0.7]),
    "climb with a dev score": (Submit(["a"], dev_score=0.9), [0.7]),
    "batch": (Submit(["a", "b", "c"], guess=0.7), [0.5, 0.7, 0.6]),
    "compare": (Compare(), [0.7, 0.6]),
    "correction": (Check(guess=0.6, within=0.05), [0.7]),
    "confirmation": (Check(guess=0.7, within=0.1), [0.7]),
    "gate": (Gate([Condition(bar=0.6)], certify=True), [0.7]),
}


@dataclass(frozen=True)
class Spy(Test):
    """Hoeffding's test. It notes the side, the bar, the level and the verdict of each call."""

    score: float
    calls: list
    side: int = 0

    @property
    def mirror(self):
        return Spy(1 - self.score, self.calls, 1 - self.side)

    def exceeds(self, bar, level):
        passed = bar <= 0 or self.score - bar > math.sqrt(-level.log / (2 * ROWS))
        self.calls.append((self.side, bar, level, passed))
        return passed


@dataclass(frozen=True)
class Spied(Measurement):
    calls: list = field(default_factory=list)

    @property
    def test(self):
        return Spy(float(self.utility), self.calls)

    def against(self, other):
        return Spy(float(1 + self.utility - other.utility) / 2, self.calls)


def asked(account, question, scores):
    """The next account, the answer, and the calls of the best entry's test."""
    entries = [Spied(Fraction(score)) for score in scores]
    target = question.targets[0]
    outcome = question.decide(F1, account, [{MAIN: it, target: it} for it in entries])
    after, answer = question.charge(F1, account, outcome, account.answers + 1)
    return after, answer, entries[scores.index(max(scores))].calls


def is_certified(name, monkeypatch):
    account = F1.new_account()
    for earlier in (Submit(["first"]), Estimate()):
        account = asked(account, earlier, [0.65])[0]
    prices, price_of = [], model._price
    monkeypatch.setattr(model, "_price", lambda row: prices.append(price_of(row)) or prices[-1])
    _, answer, calls = asked(account, *QUESTIONS[name])
    bits = [answer.bits] * 2
    if prices:  # The last one is what was charged.
        bits = [answer.bits - prices[-1].follows + it for it in (prices[-1].lower, prices[-1].upper)]
        if len({level.tuning for _, _, level, _ in calls[2 * (name == "correction") :]}) > 1:
            return False
    ends = [(1 + it) / 2 if name == "compare" else it for it in (answer.low, answer.high) if it is not None]
    assert ends and all(0.4 < it < 0.9 for it in ends)
    return all(
        any(
            passed
            and own == side
            and bar >= (1 - end if side else end) - 1e-12
            and level.log <= math.log(0.05 / 3) - bits[side] * math.log(2) + 1e-12
            for own, bar, level, passed in calls
        )
        for side, end in enumerate(ends)
    )


@pytest.mark.parametrize("name", QUESTIONS)
def test_each_claim_passed_its_test_at_its_own_share_of_the_level(name, monkeypatch):
    assert is_certified(name, monkeypatch)


@pytest.mark.parametrize("name", QUESTIONS)
def test_a_level_that_is_one_percent_too_high_is_caught(name, monkeypatch):
    class TooHigh(Level):
        def __new__(cls, log, tuning):
            return Level(log + 0.01, tuning)

    monkeypatch.setattr(certifying, "Level", TooHigh)
    assert not is_certified(name, monkeypatch)


def test_bets_that_are_tuned_to_the_answer_are_caught(monkeypatch):
    monkeypatch.setattr(certifying, "Level", lambda log, tuning: Level(log, log))
    assert not is_certified("estimate", monkeypatch)
