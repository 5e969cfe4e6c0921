"""The public settings of one search, checked, and what they cost (Lemma S4)."""

import bisect
import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import Any

from peekless._errors import InputError
from peekless._privacy.accountant import Price, price
from peekless._privacy.guarantees import DpSgd, Guarantee, PureDp, set_checked
from peekless._privacy.search import Release, Search
from peekless._privacy.stopping import EachOnce, Fixed, Geometric
from peekless._privacy.tuning.candidates import MOST_LISTED, Candidates, Sampled
from peekless._shared.checks import as_written, number

KNOWN_THRESHOLD = "known threshold"
_MOST_DOUBLED = 1e300


@dataclass(frozen=True)
class Settings:
    """A search, which with a `threshold` releases the first run that reaches it in place of the best."""

    search: Search
    threshold: float | None
    candidates: str  # in words, for the report
    private: bool  # False with a seed
    # A stored result may lack these, and then gets the defaults.
    final: Guarantee | None = None  # of a last run on all the rows
    owned: bool = False  # True if peekless itself trains and scores
    doubts: tuple[str, ...] = ()  # about the plan, for the report

    def __post_init__(self) -> None:
        if self.threshold is not None:
            set_checked(self, threshold=number("threshold", self.threshold))
        if self.search.validation is None and any(map(_is_training_alone, self.search.guarantees)):
            raise InputError(
                "A DpSgd covers the training and not the score. If you score on public rows, pass "
                'validation="public". Otherwise score on separate rows with private_score, and pass its '
                "guarantee, such as validation=Gaussian(5.0). If you score on the training rows, declare both, "
                "as in privacy=Composed(DpSgd(...), Gaussian(5.0))."
            )

    def price(self, delta: float) -> Price:
        releases = self.releases(delta)
        cost = price(releases, delta)
        return cost if releases[0] is self.search else replace(cost, bound=KNOWN_THRESHOLD)

    def releases(self, delta: float) -> list[Release]:
        """Whichever costs less at `delta`, of the descriptions that are true of these settings."""
        search, as_one_run = self.search, self._as_one_pure_run()
        if as_one_run is not None:
            search = min(as_one_run, search, key=lambda each: price([each], delta).epsilon)
        return [search] if self.final is None else [search, self.final]

    def _as_one_pure_run(self) -> Search | None:
        """The known-threshold bound, where it applies: the whole search is one pure run."""
        law, validation = self.search.stopping, self.search.validation
        epsilons = [each.epsilon for each in self.search.guarantees if isinstance(each, PureDp)]
        pure = len(epsilons) == len(self.search.guarantees) and isinstance(validation, PureDp | str | None)
        if self.threshold is None or not isinstance(law, Geometric) or not pure:
            return None
        if max(*epsilons, getattr(validation, "epsilon", 0.0)) > _MOST_DOUBLED:
            return None
        if isinstance(validation, PureDp):
            validation = PureDp(threshold_epsilon(validation.epsilon, law))
        whole = PureDp(threshold_epsilon(max(epsilons), law))
        return Search(whole, Fixed(1), validation, subsample=self.search.subsample)


def _is_training_alone(guarantee: Guarantee) -> bool:
    return all(isinstance(leaf, DpSgd) for leaf, _ in guarantee._leaves())


def why_infinite(price_at: Callable[[float], Price], delta: float) -> str | None:
    """If the price at `delta` is infinite, a refusal that names a δ which would do."""
    if math.isfinite(price_at(delta).epsilon):
        return None
    refusal = f"This search has no finite epsilon at delta={delta:g}, so nothing was run or spent."
    lowest = math.floor(math.log10(delta)) if delta else -6
    deltas = [float(f"{digit}e{power}") for power in range(lowest, 0) for digit in range(1, 10)]
    deltas = [each for each in deltas if each > delta]
    first = bisect.bisect(deltas, False, key=lambda each: math.isfinite(price_at(each).epsilon))
    if first == len(deltas):
        return f"{refusal} No larger delta helps. Add noise to each run, or give each a smaller delta."
    written = f"{deltas[first]:g}".replace("e-0", "e-")
    return (
        f"{refusal} delta={written} would do, at an epsilon of about "
        f"{price_at(deltas[first]).epsilon:.3g}. If the runs have a delta of their own, a smaller one also helps."
    )


def threshold_epsilon(epsilon: float, law: Geometric) -> float:
    """The cost of stopping at the first pure `epsilon` run to reach a threshold: 2ε, and more for a cap."""
    if law.cap is None or law.mean == 1:
        return float(2 * as_written(epsilon))
    log_uncut = law.cap * math.log1p(-1 / law.mean)
    log_peak = (law.cap - 1) * math.log1p(-1 / law.cap) - math.log(law.cap) if law.cap > 1 else 0.0
    for_the_cap = math.log1p(law.mean * math.exp(log_uncut + log_peak))
    return float((2 * Fraction(epsilon) + Fraction(for_the_cap)) * (1 + Fraction(1, 10**12)))


def describe_search(
    candidates: Candidates, privacy: Any, stopping: Any, validation: Any, subsample: float
) -> Search:
    """The `Search` for these arguments of `tune`."""
    per_candidate = isinstance(privacy, list | tuple) or (callable(privacy) and not isinstance(privacy, type))
    if isinstance(candidates, Sampled) and (per_candidate or isinstance(stopping, EachOnce)):
        raise InputError(
            "A sampler's candidates cannot be listed, so they need one guarantee for them all and a law "
            "such as Poisson(12). For EachOnce() or a guarantee for each candidate, give a list or a grid."
        )
    if per_candidate and callable(privacy):
        privacy = _guarantee_of_each(candidates, privacy)
    size = candidates.size if per_candidate or stopping == EachOnce() else countable(candidates)
    return Search(privacy, stopping, validation, size, subsample)


def countable(space: Candidates) -> int | None:
    return space.size if space.size is not None and space.size <= 10**9 else None


def _guarantee_of_each(candidates: Candidates, guarantee_of: Any) -> list[Guarantee]:
    size = candidates.size or 0
    if size > MOST_LISTED:
        raise InputError(
            f"A guarantee for each candidate needs at most {MOST_LISTED:,} of them; got {size:,}. "
            "Give one guarantee for them all."
        )
    return [guarantee_of(candidates.candidate(pick)) for pick in range(size)]
