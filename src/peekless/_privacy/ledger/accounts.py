"""The two rules by which a ledger admits a release. They know nothing of storage (Lemmas L1, L2).

Both stay valid when each release is chosen after seeing the earlier ones. Composing general profiles would
be cheaper, and does not.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cached_property

from peekless._errors import BudgetExhausted
from peekless._privacy.accountant import price, proportional_price
from peekless._privacy.accountant.gaussian import greatest_shift, least_shift, shift_epsilon
from peekless._privacy.figures import digits_down, digits_up
from peekless._privacy.ledger.amounts import Amount, Charge, rounded, shown
from peekless._privacy.search import Release
from peekless._shared.checks import as_written
from peekless._shared.text import quoted

# The share of a Gaussian ledger's δ that pays for slack. Stored ledgers rely on it, so it never changes.
_SLACK_SHARE = Fraction(1, 4)


@dataclass(frozen=True)
class Account(ABC):
    """A total, and the charges made against it so far."""

    total: Amount
    charges: Sequence[Charge]

    @property
    @abstractmethod
    def spent(self) -> Amount:
        """Rounded up."""

    @property
    @abstractmethod
    def left(self) -> Amount:
        """Rounded down."""

    @property
    @abstractmethod
    def within_total(self) -> bool:
        """Whether the rule admits all the charges."""

    @abstractmethod
    def admit(self, releases: Sequence[Release], label: str, delta: float | None) -> Charge:
        """The next charge, stated at `delta` if that is given. Raises `BudgetExhausted` if it does not fit."""

    def _refusal(self, label: str, asked: Amount, mend: str) -> BudgetExhausted:
        left = self.left
        asked_shown = Amount(*map(digits_up, asked))
        left_shown = Amount(*map(digits_down, left))
        for_delta = asked.epsilon <= left.epsilon and asked.delta > left.delta
        return BudgetExhausted(
            f"{quoted(label)} asks for {shown(asked_shown)}, and the ledger has {shown(left_shown)} left. "
            f"Nothing was run or spent. {mend}",
            *((asked.delta, left.delta) if for_delta else (asked.epsilon, left.epsilon)),
        )


class SumAccount(Account):
    """Each charge is one (ε, δ), and charges add."""

    @property
    def spent(self) -> Amount:
        return Amount(*(rounded(amount, math.inf) for amount in self._sums))

    @property
    def left(self) -> Amount:
        pairs = zip(self.total, self._sums, strict=True)
        return Amount(*(rounded(as_written(total) - spent, -math.inf) for total, spent in pairs))

    @property
    def within_total(self) -> bool:
        return min(self.left) >= 0

    def admit(self, releases: Sequence[Release], label: str, delta: float | None) -> Charge:
        left = self.left
        cost = proportional_price(releases, *left) if delta is None else price(releases, delta)
        if cost.epsilon <= left.epsilon and cost.delta <= left.delta:
            return Charge(label, cost.epsilon, cost.delta, cost.bound)
        if cost.delta > left.delta == 0:
            mend = "With no δ left, only pure runs at delta=0 can be charged."
        elif cost.epsilon <= left.epsilon:
            mend = "Give a smaller delta."
        elif math.isfinite(cost.epsilon):
            mend = "Add noise, or make fewer runs."
        else:
            mend = "It has no finite ε unless it gets more δ."
        raise self._refusal(label, Amount(cost.epsilon, cost.delta), mend)

    @property
    def _sums(self) -> tuple[Fraction, Fraction]:
        return _sum(each.epsilon for each in self.charges), _sum(each.delta for each in self.charges)


class GaussianAccount(Account):
    """Each charge is a Gaussian shift μ and a slack. The squares of the shifts add, and so do the slacks.

    Before the first such charge, a release too dear for that rule is paid by its (ε, δ), and has no shift. The
    rule then applies to what those releases leave.
    """

    @property
    def spent(self) -> Amount:
        if not self._has_shifts:
            return self._summed.spent
        epsilon = shift_epsilon(math.sqrt(rounded(self._squares, math.inf)), self._main_delta)
        epsilon = rounded(_sum([self._summed.spent.epsilon, epsilon]), math.inf)
        delta = rounded(as_written(self.total.delta) - self._slack_left, math.inf)
        return Amount(min(epsilon, self.total.epsilon), delta)

    @property
    def left(self) -> Amount:
        if not self._has_shifts:
            return Amount(self._rest.epsilon, self._main_delta)
        # `shift_epsilon` rounds up, by far less than this takes off.
        epsilon = shift_epsilon(self._shift_left, self._main_delta) * (1 - 1e-9)
        return Amount(min(epsilon, self._rest.epsilon), self._main_delta)

    @property
    def within_total(self) -> bool:
        summed_first = all(each.mu is None for each in self.charges[: len(self._summed.charges)])
        return summed_first and self._summed.within_total and min(self._squares_left, self._slack_left) >= 0

    def admit(self, releases: Sequence[Release], label: str, delta: float | None) -> Charge:
        try:
            return self._admit_as_gaussian(releases, label, delta)
        except BudgetExhausted:
            if self._has_shifts:
                raise
        return self._summed.admit(releases, label, delta)

    def _admit_as_gaussian(self, releases: Sequence[Release], label: str, delta: float | None) -> Charge:
        mu, slack = self._shift_and_slack(releases)
        if mu == math.inf:
            raise self._refusal(
                label,
                Amount(math.inf, self.left.delta),
                f"A Gaussian ledger pays a release's own δ from a quarter of its total, of which "
                f"{digits_down(slack):g} is left. Give the release a smaller δ, or more noise.",
            )
        alone = price(releases, self.total.delta if delta is None else delta)
        if alone.epsilon == math.inf:
            alone = price(releases, self.total.delta)
        line = Charge(label, alone.epsilon, alone.delta, alone.bound, mu, slack)
        if math.isfinite(alone.epsilon) and replace(self, charges=[*self.charges, line]).within_total:
            return line
        mend = f"That is μ = {digits_up(mu):g} of {digits_down(self._shift_left):g} left."
        asked = Amount(shift_epsilon(mu, self._main_delta), self.left.delta)
        if asked.epsilon > 1.1 * alone.epsilon:
            own = digits_up(alone.epsilon)
            mend += (
                f" Alone it costs ε = {own:g}, but this ledger charges for the normal noise that covers it."
            )
        raise self._refusal(label, asked, f"{mend} Add noise, or make fewer runs.")

    def _shift_and_slack(self, releases: Sequence[Release]) -> tuple[float, float]:
        """Take about the same share of the slack that is left as of the squared shift, or no slack."""
        most, room = rounded(self._slack_left, -math.inf), float(self._squares_left)
        best = least_shift(releases, most), most
        if best[0] * best[0] <= room:
            low, high = 1e-6, 1.0
            for _ in range(12):
                share = math.sqrt(low * high)
                mu = least_shift(releases, share * most)
                fits = mu * mu <= share * room
                low, high, best = (low, share, (mu, share * most)) if fits else (share, high, best)
        exact = least_shift(releases, 0.0)
        return (exact, 0.0) if exact < math.inf and exact <= 1.001 * best[0] else best

    @cached_property
    def _summed(self) -> SumAccount:
        return SumAccount(self.total, [each for each in self.charges if each.mu is None])

    @cached_property
    def _rest(self) -> Amount:
        """The total of the Gaussian rule."""
        return self._summed.left

    @property
    def _has_shifts(self) -> bool:
        return len(self._summed.charges) < len(self.charges)

    @property
    def _main_delta(self) -> float:
        return rounded(as_written(self._rest.delta) * (1 - _SLACK_SHARE), -math.inf)

    @property
    def _squares(self) -> Fraction:
        return sum((Fraction(each.mu or 0) ** 2 for each in self.charges), Fraction())

    @property
    def _squares_left(self) -> Fraction:
        return Fraction(greatest_shift(self._rest.epsilon, self._main_delta)) ** 2 - self._squares

    @property
    def _shift_left(self) -> float:
        return math.sqrt(max(float(self._squares_left), 0))

    @property
    def _slack_left(self) -> Fraction:
        return as_written(self._rest.delta) * _SLACK_SHARE - _sum(each.slack or 0 for each in self.charges)


ACCOUNTS: dict[str, type[SumAccount | GaussianAccount]] = {"sum": SumAccount, "gaussian": GaussianAccount}


def _sum(amounts: Iterable[float]) -> Fraction:
    return sum(map(as_written, amounts), Fraction())
