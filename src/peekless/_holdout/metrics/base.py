"""What every metric provides: a score and a test."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field, replace
from fractions import Fraction
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from peekless._holdout.bounds.evidence import NoEvidence, Test, Unpaired
from peekless._holdout.bounds.scale import Scale
from peekless._holdout.bounds.tails import Tail
from peekless._tables.layout import Form
from peekless._tables.values import Categories, Floats, Integers, Values

ZERO_TO_ONE = Scale(higher_is_better=True, limits=(Fraction(0), Fraction(1)))


@dataclass(frozen=True, repr=False, eq=False)
class Rows:
    """Secret: the scored rows, the dev rows or the reserve, or else a slice of such a `whole`.

    Class labels list each text once, in the declared order if there is one. Groups are numbered from 0.
    """

    count: int
    labels: Values | None
    groups: Integers | None = None
    weights: Floats | None = None
    whole: "Rows | None" = None

    @cached_property
    def group_sizes(self) -> Integers:
        assert self.groups is not None
        return np.bincount(self.groups)

    @property
    def units(self) -> int:
        """The number of independent units: groups if there are any, or else rows."""
        return self.count if self.groups is None else len(self.group_sizes)

    @property
    def public_units(self) -> int:
        """A slice's own number of units is secret, so bets are set by the whole's."""
        return (self.whole or self).units

    @property
    def is_plain(self) -> bool:
        """Whether each row is a unit, and all count alike."""
        return self.groups is None and self.weights is None

    @cached_property
    def row_weights(self) -> Floats | None:
        """What each row counts for, so that no unit counts for more than 1. None if they are plain (H11)."""
        if self.weights is not None:
            return self.weights / (self.whole or self)._heaviest
        return None if self.groups is None else (1 / self.group_sizes)[self.groups]

    def unit_sums(self, values: NDArray[Any]) -> Floats:
        """For each unit, the weighted sum of its rows' values."""
        weighted = values if self.row_weights is None else values * self.row_weights
        return np.asarray(
            weighted if self.groups is None else np.bincount(self.groups, weighted), dtype=float
        )

    @cached_property
    def unit_weights(self) -> Floats | None:
        """None if every unit counts for 1."""
        return None if self.weights is None else self.unit_sums(np.ones(self.count))

    @property
    def classes(self) -> Categories:
        assert isinstance(self.labels, Categories)
        return self.labels

    def by_class(self, codes: Integers, chosen: NDArray[np.bool_] | None = None) -> Floats:
        """The weight in each class of the `chosen` rows, where the rows have these classes."""
        weights = self.row_weights
        if chosen is not None:
            codes, weights = codes[chosen], None if weights is None else weights[chosen]
        return np.bincount(codes, weights, len(self.classes.texts)).astype(float)

    @cached_property
    def class_sizes(self) -> Floats:
        return self.by_class(self.classes.codes)

    def subset(self, chosen: Integers) -> "Rows":
        """The rows with these numbers. A group keeps those of its rows that are among them."""
        groups = None if self.groups is None else np.unique(self.groups[chosen], return_inverse=True)[1]
        labels, weights = self.labels, self.weights
        return Rows(
            len(chosen),
            None if labels is None else labels[chosen],
            groups,
            None if weights is None else weights[chosen],
        )

    def sliced(self, chosen: Integers) -> "Rows":
        return replace(self.subset(chosen), whole=self)

    def as_label_codes(self, predictions: Values) -> Integers:
        assert isinstance(predictions, Categories)
        return predictions.positions_in(self._code_of)

    @cached_property
    def _code_of(self) -> dict[str, int]:
        return {text: code for code, text in enumerate(self.classes.texts)}

    @cached_property
    def _heaviest(self) -> float:
        assert self.weights is not None
        totals = self.weights if self.groups is None else np.bincount(self.groups, self.weights)
        return float(totals.max(initial=0)) or 1.0


@dataclass(frozen=True, repr=False, eq=False)
class Measurement:
    """Secret: how one submission did. It is `empty` if no row counted, and `repeated` if items came with repeats."""

    utility: Fraction
    empty: bool = field(default=False, kw_only=True)
    repeated: bool = field(default=False, kw_only=True)

    @cached_property
    def test(self) -> Test:
        """Of the true utility, as a share of the metric's range."""
        return NoEvidence()

    def against(self, other: Self) -> Test:
        """Of this true utility less the other's, as a share of that difference's range. Pairing rows does better."""
        return Unpaired(self.test, other.test)

    def without_rows(self) -> "Measurement":
        """All that is needed of an entry that another of its batch has beaten."""
        return Measurement(self.utility, empty=self.empty, repeated=self.repeated)


class Metric(ABC):
    """A score of predictions against labels. Its measurements carry its test."""

    expects: Form
    scale: Scale = ZERO_TO_ONE
    natural_step: float | None = None  # Its step, if it has no range.
    share_of_rows = 1.0  # Its default step is the one for this share of the rows.
    steadiness = 1.0  # About how many coin flips a row is worth to it. This changes only prices.
    # What its test assumes of plain rows beyond their independence, as the end of "The claims for NAME assume that".
    assumes: str | None = None
    # Its truth is over a public list of classes. Open-ended labels have a secret one, which the reserve's add to (H16).
    needs_classes = False

    @abstractmethod
    def measure(self, rows: Rows, predictions: Values) -> Measurement:
        """Score the predictions on rows that count for something. It never fails or warns: that could tell of them."""

    def has_test(self, units: int, sliced: bool) -> bool:
        return self.scale.limits is not None

    def public_bound(self, units: int, one_score_each: bool) -> tuple[Tail | None, bool]:
        """The bound, if any, that needs only the score on so many unweighted units; and whether the test is no more.

        `one_score_each` says that a unit is one row, with no repeats.
        """
        return None, False

    def check(self, predictions: Values) -> None:  # noqa: B027  Most metrics take all that can be read.
        """Refuse predictions that it cannot score. It must not look at labels."""

    def reduced(self, predictions: Values) -> Values:
        """Simpler predictions that score the same against any labels, and so take less room."""
        return predictions

    def shortfalls(self, rows: Rows, predictions: Values) -> tuple[Floats, Floats]:
        """For dev rows: a score for each row, and how far that falls short of a perfect one."""
        if self.expects == "number":
            errors = np.nan_to_num(np.abs(numbers(predictions) - amounts(rows)), nan=np.finfo(float).max)
            return errors, errors
        given = (
            rows.as_label_codes(predictions)
            if isinstance(predictions, Categories)
            else predictions.argmax(axis=1)
        )
        right = (given == rows.classes.codes).astype(float)
        return right, 1 - right


def numbers(values: Values | None) -> Floats:
    assert isinstance(values, np.ndarray)
    return values


def amounts(rows: Rows) -> Floats:
    """The labels as numbers, which classes such as ratings are too."""
    if isinstance(rows.labels, Categories):
        return np.array([float(text) for text in rows.labels.texts])[rows.labels.codes]
    return numbers(rows.labels)


def without_rounding_noise(value: float) -> Fraction:
    """`value` to 13 digits, so that ten scores of 0.29 reach a cell or a bar that starts at 0.29."""
    return Fraction(f"{value:.13g}")


def ratio(part: float, whole: float) -> Fraction:
    """Exact for counts, and 0 where the whole is 0."""
    if not whole:
        return Fraction(0)
    return (
        Fraction(int(part), int(whole))
        if part % 1 == whole % 1 == 0
        else without_rounding_noise(part / whole)
    )
