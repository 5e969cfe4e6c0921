"""The forecasts that the model makes from tallies. Stored holdouts are verified against their numbers."""

import math
from collections.abc import Mapping

import numpy as np

from peekless._holdout.bounds.menu import SIZES_IN_DOUBLING, SizedMenu, size_of
from peekless._tables.values import Floats

Counts = Mapping[str, int]

PACES = 7
_HAZARDS = (0.25, 0.5, 1.0, 2.0, 4.0)
# Two Beta priors on the chance of a yes: Krichevsky and Trofimov's, and one that expects the same answer each time.
_BETAS = (1 / 2, 1 / 16)
# These answers count as seen so many times from the start.
_PRESUMED = {"repeats=False": 3, "newer baseline=False": 3, "same size=True": 1}
# At first, sizes are alike within so many doublings of the usual one.
_ALIKE = 1.5
# The chance of a change of size falls by this factor with each doubling: after the first answer, and later.
_FIRST_NEARNESS, _NEARNESS = 0.1, 0.02


def chance_of_verdict(counts: Counts, kind: str, yes: bool) -> float:
    same, other = (
        counts.get(name, 0) + _PRESUMED.get(name, 0) for name in (f"{kind}={yes}", f"{kind}={not yes}")
    )
    fits = [_log_beta(same + prior, other + prior) - _log_beta(prior, prior) for prior in _BETAS]
    first = 1 / (1 + math.exp(fits[1] - fits[0]))
    wary, sure = ((same + prior) / (same + other + 2 * prior) for prior in _BETAS)
    return first * wary + (1 - first) * sure


def chances_of_no_better(counts: Counts, entries: int) -> Floats:
    """For each of the `PACES` views of how often a new leader comes, the chance that none of these entries is one."""
    first = max(1, counts.get("entries", 0))
    turns = range(first, first + entries)
    stayed, rose = (counts.get(f"improved={answer}", 0) for answer in (False, True))
    return np.array(
        [
            *(math.prod(turn / (turn + hazard) for turn in turns) for hazard in _HAZARDS),
            math.prod(1 - (turn + 1) ** -1.5 for turn in turns),
            (stayed + 0.5) / (stayed + rose + 1),
        ]
    )


def chances_of_sizes(counts: Counts, menu: SizedMenu) -> Floats:
    """The chance of each size. The last one that was given is likely again, and so are its neighbours."""
    sizes = np.arange(menu.sizes)
    beyond = np.maximum(np.abs(sizes - size_of(menu.usual_rows)) / SIZES_IN_DOUBLING - _ALIKE, 0)
    weights = np.where(sizes, 1 / (1 + beyond) ** 2, 1)
    chances: Floats = weights / weights.sum()
    if (last := counts.get("size", menu.sizes)) >= menu.sizes:
        return chances
    nearness = _NEARNESS if counts.get("cells", 0) > 1 else _FIRST_NEARNESS
    near = np.where(sizes == last, 0, nearness ** (np.abs(sizes - last) / SIZES_IN_DOUBLING))
    same = chance_of_verdict(counts, "same size", True)
    moved: Floats = (1 - same) * (chances / 8 + 7 / 8 * near / near.sum())
    moved[last] += same
    return moved


def chance_of_correction_from(counts: Counts, cell: int) -> float:
    """The chance that a correction is `cell` or higher. Cells near the guess, and distances seen before, are cheap."""
    distance = cell + 1 if cell >= 0 else 1 - cell
    seen = {int(name[9:]): count for name, count in counts.items() if name.startswith("distance=")}
    beyond = sum(count for far, count in seen.items() if far >= distance) + 16 / (distance + 3)
    one_side = beyond / (sum(seen.values()) + 4) / 2
    return one_side if cell >= 0 else 1 - one_side


def _log_beta(first: float, second: float) -> float:
    return math.lgamma(first) + math.lgamma(second) - math.lgamma(first + second)
