"""Compares draws with a law, and two laws with each other."""

from collections import Counter

import numpy as np
from scipy import stats

# Right noise fails a comparison about once in a million seeds. Wrong noise must be rejected as firmly.
FALSE_ALARM = 1e-6


def fits(draws, law):
    """A chi-squared test of the draws against a dict of chances. Rare and unlisted outcomes are pooled."""
    seen, size = Counter(draws), len(draws)
    common = [outcome for outcome, chance in law.items() if chance * size >= 10]
    observed = [seen[outcome] for outcome in common]
    expected = [law[outcome] * size for outcome in common]
    rare, rare_expected = size - sum(observed), max(size - sum(expected), 1e-9)
    if stats.poisson.sf(rare - 1, rare_expected) < FALSE_ALARM / 2:
        return False
    if rare_expected >= 10:
        observed, expected = [*observed, rare], [*expected, rare_expected]
    distance = sum((got - wanted) ** 2 / wanted for got, wanted in zip(observed, expected, strict=True))
    return stats.chi2.sf(distance, len(observed) - 1) > FALSE_ALARM / 2


def fits_curve(draws, distribution, cells=12):
    """The same test for real draws, over equally likely cells of a SciPy distribution."""
    found = np.minimum(distribution.cdf(draws) * cells, cells - 1).astype(int)
    return fits(found.tolist(), dict.fromkeys(range(cells), 1 / cells))


def loss(first, second):
    """The largest privacy loss, either way, between two dicts of chances over the same outcomes."""
    one, other = (np.array([law[outcome] for outcome in first]) for law in (first, second))
    possible = (one > 0) | (other > 0)
    with np.errstate(divide="ignore"):
        return float(np.abs(np.log(one[possible]) - np.log(other[possible])).max())


def laplace_nodes(scale, points=4001, reach=30):
    """Points and weights that integrate against Lap(scale). A scale of 0 is no noise."""
    if scale == 0:
        return np.zeros(1), np.ones(1)
    units = np.linspace(-reach, reach, points)
    weights = np.exp(-np.abs(units))
    return scale * units, weights / weights.sum()


def transcript_law(reaches, weights, hits=1, misses=None):
    """The law of a mechanism's yes and no answers, which ends after `hits` of yes.

    `reaches[i]` is query i's chance of yes at each value of a shared secret, whose law is `weights`.
    Give `misses` where 1 − reaches would round to zero.
    """
    law, growing = {}, {(): np.asarray(weights)}
    for reach, miss in zip(reaches, misses or [1 - reach for reach in reaches], strict=True):
        longer = {}
        for said, mass in growing.items():
            longer[(*said, False)] = mass * miss
            if sum(said) + 1 == hits:
                law[(*said, True)] = (mass * reach).sum()
            else:
                longer[(*said, True)] = mass * reach
        growing = longer
    return law | {said: mass.sum() for said, mass in growing.items()}


def chance_pairs(epsilon, chances):
    """Each chance, with the furthest that a pure `epsilon` run can move it down and up on a neighbour."""
    grow = np.exp(epsilon)
    return [
        (chance, moved)
        for chance in chances
        for moved in (
            max(chance / grow, 1 - grow * (1 - chance)),
            min(chance * grow, 1 - (1 - chance) / grow),
        )
    ]
