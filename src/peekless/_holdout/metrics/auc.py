"""The area under the ROC curve, with ties as half. It is ½ where a class is absent."""

import math
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from typing import Self

import numpy as np

from peekless._holdout.bounds.betting import ANY_VARIANCE, DIFFERENCES, Bets
from peekless._holdout.bounds.evidence import Level, NoEvidence, Test
from peekless._holdout.metrics.balanced import ALIKE
from peekless._holdout.metrics.base import Measurement, Metric, Rows, numbers, without_rounding_noise
from peekless._tables.values import Floats, Integers, Mask, Values

# A block holds about √(the rarer class's rows) over this many of that class. Larger blocks vary less, and are fewer.
_BLOCKING = 64


@dataclass(frozen=True, repr=False, eq=False)
class _Sides(Test):
    """A test whose two sides were each rounded against themselves."""

    own: Test
    other: Test

    @cached_property
    def mirror(self) -> Test:
        return _Sides(self.other, self.own)

    def exceeds(self, bar: float, level: Level) -> bool:
        return self.own.exceeds(bar, level)

    def _floor(self, level: Level) -> float:
        return self.own.floor(level)


@dataclass(frozen=True, repr=False, eq=False)
class _Ranking(Measurement):
    """Of plain rows. For each positive, so many negatives lie `under` it, and so many under it or level with it."""

    positive: Mask
    scores: Floats
    under: Integers
    through: Integers

    @cached_property
    def test(self) -> Test:
        positives, negatives = len(self.under), len(self.scores) - len(self.under)
        mean_square = float(self.utility) - int(self.through.sum() - self.under.sum()) / (
            4 * positives * negatives
        )
        ends = np.bincount(np.concatenate([self.under, self.through]), minlength=negatives + 1)
        of_negatives = np.cumsum(ends[:-1], dtype=float)
        of_negatives /= 2 * positives
        # Only the variance of the negatives' shares is used, so it does not matter that they count the wrong pairs.
        return _by_blocks(
            (self.under + self.through) / (2 * negatives), of_negatives, mean_square, ANY_VARIANCE
        )

    def against(self, other: Self) -> Test:
        halves = (
            1 + _rightly_ordered(self.positive, self.scores) - _rightly_ordered(self.positive, other.scores)
        ) / 2
        # A tie is half of a pair won and half of a pair lost, so ties are broken once each way.
        differing = sum(self._differing(other, ties) for ties in (self.positive, ~self.positive)) / 2
        mean_square = float(halves[self.positive].mean()) - 1 / 4 + differing / 4
        return _by_blocks(halves[self.positive], halves[~self.positive], mean_square, DIFFERENCES)

    def _differing(self, other: Self, wins_ties: Mask) -> float:
        """The share of (positive, negative) pairs that the two rankings order differently."""
        ours, theirs = (np.argsort(np.lexsort((wins_ties, each.scores))) for each in (self, other))
        within = sum(_disagreements(ours[part], theirs[part]) for part in (self.positive, ~self.positive))
        return (_disagreements(ours, theirs) - within) / (
            len(self.under) * (len(self.scores) - len(self.under))
        )


@dataclass(frozen=True, repr=False, eq=False)
class _WeightedRanking(Measurement):
    """The weights of all (positive, negative) pairs, and of those within a unit."""

    pairs: float
    within: float
    units: int

    @cached_property
    def test(self) -> Test:
        """Pairs within a unit are no part of the truth. Each side takes them out of its hits (H18)."""
        between, matched = self.pairs - self.within, self.units // 2
        if not matched or between <= 0:
            return NoEvidence()
        each = matched / math.comb(self.units, 2)
        hits = (max(float(share) * self.pairs - self.within, 0) for share in (self.utility, 1 - self.utility))
        return _Sides(*(Bets.of_coins(each * it, each * max(between - it, 0), matched) for it in hits))


class Auc(Metric):
    expects = "ranking"
    assumes = ALIKE

    def measure(self, rows: Rows, predictions: Values) -> Measurement:
        positive, scores = rows.classes.codes == 1, numbers(predictions)
        if not (0 < np.count_nonzero(positive) < rows.count if rows.is_plain else rows.class_sizes.all()):
            return Measurement(Fraction(1, 2))
        if rows.row_weights is not None:
            pairs, weights = float(rows.class_sizes.prod()), rows.row_weights
            right = (
                weights[positive]
                @ _rightly_ordered(positive, scores, weights)[positive]
                / rows.class_sizes[1]
            )
            within = float(rows.unit_sums(positive) @ rows.unit_sums(~positive))
            return _WeightedRanking(without_rounding_noise(right), pairs, within, rows.public_units)
        negatives, positives = np.sort(scores[~positive]), np.sort(scores[positive])
        under, through = negatives.searchsorted(positives, "left"), negatives.searchsorted(positives, "right")
        score = Fraction(int(under.sum() + through.sum()), 2 * len(negatives) * len(positives))
        return _Ranking(score, positive, scores, under, through)

    def shortfalls(self, rows: Rows, predictions: Values) -> tuple[Floats, Floats]:
        shares = _rightly_ordered(rows.classes.codes == 1, numbers(predictions))
        return shares, 1 - shares


def _by_blocks(of_positives: Floats, of_negatives: Floats, mean_square: float, likely: range) -> Test:
    """The test of a mean over pairs, from its mean for each row and at least its mean square (H17)."""
    sizes, mean = (len(of_positives), len(of_negatives)), float(of_positives.mean())
    blocks = min(sizes) // max(1, round(math.sqrt(min(sizes)) / _BLOCKING))
    first, second = ((size - size // blocks) / (size // blocks * max(size - 1, 1)) for size in sizes)
    own, other = float(of_positives.var()), float(of_negatives.var())
    variance = (
        first * own + second * other + first * second * max(mean_square - mean**2 - own - other, 0) + 1e-12
    )

    def worst(mean: float) -> Test:
        """The blocks that prove the least have a score of 0, or else one other."""
        if mean <= 0:
            return NoEvidence()
        other = min(mean + variance / mean, 1.0)
        counts = blocks * np.array([mean / other, 1 - mean / other])
        return Bets(np.array([other, 0.0]), np.ones(2), counts, blocks, likely)

    return _Sides(worst(mean), worst(1 - mean))


def _share_under(ordered: Floats, scores: Floats, weights: Floats | None = None) -> Floats:
    """For each score, the share of `ordered` that lies under it, with ties as half."""
    sums = np.arange(len(ordered) + 1.0) if weights is None else np.append(0, np.cumsum(weights))
    shares: Floats = sums[ordered.searchsorted(scores, "left")] + sums[ordered.searchsorted(scores, "right")]
    return shares / (2 * float(sums[-1]))


def _rightly_ordered(positive: Mask, scores: Floats, weights: Floats | None = None) -> Floats:
    """For each row, the share of the other class that it is rightly ordered against."""
    shares, order = np.ones(len(scores)), np.argsort(scores)
    positives, negatives = order[positive[order]], order[~positive[order]]
    if len(positives) and len(negatives):
        for own, others in ((positives, negatives), (negatives, positives)):
            shares[own] = _share_under(
                scores[others], scores[own], None if weights is None else weights[others]
            )
        shares[negatives] = 1 - shares[negatives]
    return shares


def _disagreements(ranks: Integers, other: Integers) -> int:
    """The pairs that two rankings without ties put in opposite orders."""
    from scipy.stats import kendalltau

    pairs = len(ranks) * (len(ranks) - 1) // 2
    return round(pairs * (1 - float(kendalltau(ranks, other).statistic)) / 2) if pairs else 0
