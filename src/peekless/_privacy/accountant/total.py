"""The price of releases, by the least bound that applies."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from peekless._privacy.families import Floats
from peekless._privacy.guarantees import ApproxDp, DpSgd, Gaussian, Guarantee, PureDp, checked_delta
from peekless._privacy.search import Release
from peekless._privacy.stopping import Poisson


@dataclass(frozen=True)
class Price:
    """An (ε, δ) guarantee and the name of the bound that gave it. ε is infinite if no bound holds at δ."""

    epsilon: float
    delta: float
    bound: str


def price(releases: Sequence[Release], delta: float) -> Price:
    """What all the releases cost together, if their descriptions were fixed before the first was made."""
    delta = checked_delta(delta)
    return Price(sum(_one(release, delta / len(releases)) for release in releases), delta, "Rényi")


def charge(release: Release, epsilon: float, delta: float) -> Price:
    """What to take from a budget of (`epsilon`, `delta`). Charges add up, however they were chosen."""
    share = min(1.0, 2 * price([release], delta).epsilon / epsilon)
    return price([release], delta * share)


def run_profile(guarantee: Guarantee, x: Floats) -> Floats:
    """An upper bound on one run's δ at each real ε in `x`, for adding and for removing a row."""
    if isinstance(guarantee, PureDp | ApproxDp):
        delta = guarantee.delta if isinstance(guarantee, ApproxDp) else 0.0
        top = math.exp(guarantee.epsilon)
        upper = delta + (1 - delta) * np.maximum(top - np.exp(np.abs(x)), 0) / (1 + top)
    else:
        import dp_accounting

        accountant = dp_accounting.pld.PLDAccountant(value_discretization_interval=1e-3)
        accountant.compose(_event(guarantee))
        levels = np.linspace(0, 20, 401)
        upper = np.array([accountant.get_delta(level) for level in levels])
        upper = upper[np.searchsorted(levels, np.abs(x), side="right") - 1]
    below = np.minimum(x, 0)
    return np.asarray(-np.expm1(below) + np.exp(below) * upper)


def _event(guarantee):  # type: ignore[no-untyped-def]
    import dp_accounting as dp

    noise = dp.GaussianDpEvent(guarantee.noise_multiplier)
    if isinstance(guarantee, Gaussian):
        return noise
    return dp.SelfComposedDpEvent(dp.PoissonSampledDpEvent(guarantee.sample_rate, noise), guarantee.steps)


def _one(release, delta):  # type: ignore[no-untyped-def]
    from peekless._privacy.search import Search
    from peekless._privacy.stopping import Fixed

    search = release if isinstance(release, Search) else Search(release, Fixed(1))
    parts = [*search.guarantees, *([search.validation] if isinstance(search.validation, Guarantee) else [])]
    law = search.law
    if all(isinstance(part, PureDp) for part in parts):
        epsilon = max(part.epsilon for part in parts)
        if law._most_runs:
            return law._most_runs * epsilon
        return (
            epsilon + law.mean * math.tanh(epsilon / 2)
            if isinstance(law, Poisson)
            else (2 + law._shape) * epsilon
        )
    if len(search.guarantees) > 1 or not all(isinstance(part, Gaussian | DpSgd) for part in parts):
        return math.inf
    import dp_accounting as dp

    def repeated(event):  # type: ignore[no-untyped-def]
        if law._most_runs:
            return dp.SelfComposedDpEvent(event, law._most_runs)
        shape = math.inf if isinstance(law, Poisson) else law._shape
        return dp.dp_event.RepeatAndSelectDpEvent(event, max(1, law.mean), shape)

    return max(
        float(dp.rdp.RdpAccountant().compose(repeated(_event(part))).get_epsilon(delta)) for part in parts
    )
