"""Laws with no largest number of runs, unless a `cap` turns K into min(K, cap)."""

import math
import sys
from abc import abstractmethod
from dataclasses import dataclass, field, fields
from typing import ClassVar

import numpy as np

from peekless._errors import InputError
from peekless._privacy.guarantees import set_checked
from peekless._privacy.sampling.inversion import draw_by_inversion, draw_geometric
from peekless._privacy.sampling.noise import RandomSource
from peekless._privacy.stopping.base import Law
from peekless._privacy.stopping.families import Floats, NegativeBinomialFamily, PoissonFamily, log_power
from peekless._shared.checks import count, number

_MOST_RUNS = 10**12
# Drawing K by inversion takes K steps. A law is refused if it passes this many more than rarely.
_MOST_DRAWN, _RARELY = 10**7, 1e-3


@dataclass(frozen=True, repr=False)
class Cappable(Law):
    mean: float
    cap: int | None = field(default=None, kw_only=True)

    def _check(self, **least_mean: float) -> None:
        set_checked(
            self,
            mean=number("mean", self.mean, at_most=_MOST_RUNS, **least_mean),
            cap=None if self.cap is None else count("cap", self.cap, at_most=_MOST_RUNS),
        )

    def __repr__(self) -> str:
        settings = ((each.name, getattr(self, each.name)) for each in fields(self))
        shown = sorted((pair for pair in settings if pair[1] is not None), key=lambda pair: pair[0] == "cap")
        return f"{type(self).__name__}({', '.join(f'{name}={value!r}' for name, value in shown)})"

    @property
    @abstractmethod
    def _family(self) -> PoissonFamily | NegativeBinomialFamily:
        """The law before the cap."""

    @property
    def _most_runs(self) -> int | None:
        return self.cap

    def _check_drawable(self) -> None:
        if self._at_least(_MOST_DRAWN + 1) > _RARELY:
            raise InputError(
                f"{self!r} can be priced, but not run: it may ask for more than {_MOST_DRAWN:,} runs. Lower "
                f"its mean, or give it a cap of at most {_MOST_DRAWN:,}. For a search that stops at a "
                "threshold, Geometric takes any mean."
            )

    def _draw(self, source: RandomSource) -> int:
        self._check_drawable()
        return draw_by_inversion(self._family.masses, self.cap, source)

    def _at_least(self, runs: int) -> float:
        return 0.0 if self.cap is not None and runs > self.cap else self._family.at_least(runs)

    def _miss(self, share: float) -> float:
        if self.cap is None:
            return self._family.miss(share)
        at_cap = self._at_least(self.cap) * math.exp(log_power(share, self.cap))
        return self._family.miss(share) * (1 - self._family.tilted(share).at_least(self.cap)) + at_cap

    def _log_slope(self, above: Floats) -> Floats:
        if self.cap is None:
            return self._family.log_slope(above)
        with np.errstate(divide="ignore"):
            at_cap = np.log(self.cap * self._at_least(self.cap)) + log_power(above, self.cap - 1)
            if self.cap == 1:
                return np.asarray(at_cap)
            share = self._family.slope_share_below(self.cap, above)
            return np.asarray(np.logaddexp(self._family.log_slope(above) + np.log(share), at_cap))


@dataclass(frozen=True, repr=False)
class Poisson(Cappable):
    """The number of runs is Poisson, and so near its mean. No run at all gives an empty result.

    At the same chance of missing the good candidates, it needs more noise than a `NegativeBinomial`.

    Args:
        mean: The mean number of runs before the cap, above 0.
        cap: Never make more runs than this. A low cap can cost more privacy than none.

    Raises:
        InputError: If a setting is out of range.

    Examples:
        >>> from peekless import Poisson
        >>> round(Poisson(30).chance_of_missing(0.1), 3)
        0.05
    """

    _tag: ClassVar[str] = "poisson/1"

    def __post_init__(self) -> None:
        self._check(above=0)

    @property
    def _family(self) -> PoissonFamily:
        return PoissonFamily(self.mean)

    @property
    def _slope_error(self) -> float:
        # At such sizes SciPy's incomplete gamma function loses part of a tail of 3.4e-6.
        return 1e-5 if self.cap is not None and self.cap > 10**6 else super()._slope_error


@dataclass(frozen=True, repr=False)
class _Truncated(Cappable):
    """A negative binomial law, given that K ≥ 1."""

    def __post_init__(self) -> None:
        self._check(at_least=1)

    @property
    @abstractmethod
    def _shape(self) -> float:
        """η."""

    @property
    def _family(self) -> NegativeBinomialFamily:
        return NegativeBinomialFamily.with_mean(self.mean, self._shape)


@dataclass(frozen=True, repr=False)
class Geometric(_Truncated):
    """Stop after each run with probability 1/`mean`. With no cap, pure ε runs cost at most 3ε.

    Args:
        mean: The mean number of runs before the cap, at least 1.
        cap: Never make more runs than this. A low cap can cost more privacy than none.

    Raises:
        InputError: If a setting is out of range.

    Examples:
        >>> from peekless import Geometric
        >>> Geometric(10).runs_percentile(95)
        29
    """

    _tag: ClassVar[str] = "geometric/1"
    _shape = 1.0

    def _check_drawable(self) -> None:
        """Any mean is drawn at once. A search with a threshold stops early, so its mean can be vast."""

    def _draw(self, source: RandomSource) -> int:
        return min(draw_geometric(self._family.spread, source), self.cap or sys.maxsize)


@dataclass(frozen=True, repr=False)
class Logarithmic(_Truncated):
    """The number of runs is often small, and now and then huge. With no cap, pure ε runs cost at most 2ε.

    Args:
        mean: The mean number of runs before the cap, at least 1.
        cap: Never make more runs than this. A low cap can cost more privacy than none.

    Raises:
        InputError: If a setting is out of range.

    Examples:
        >>> from peekless import Logarithmic
        >>> Logarithmic(10).runs_percentile(50)
        4
    """

    _tag: ClassVar[str] = "logarithmic/1"
    _shape = 0.0


@dataclass(frozen=True, repr=False)
class NegativeBinomial(_Truncated):
    """The number of runs is negative binomial, given that it is at least 1.

    With no cap, pure ε runs cost at most (2 + `shape`)ε. `plan_search` finds a good mean and shape.

    Args:
        mean: The mean number of runs before the cap, at least 1.
        shape: Papernot and Steinke's η, above −1. 0 is logarithmic, 1 is geometric, and a larger shape
            is nearer to Poisson.
        cap: Never make more runs than this. A low cap can cost more privacy than none.

    Raises:
        InputError: If a setting is out of range.

    Examples:
        >>> from peekless import NegativeBinomial
        >>> round(NegativeBinomial(45, shape=4).chance_of_missing(0.1), 2)
        0.05
    """

    _tag: ClassVar[str] = "negative-binomial/1"
    shape: float

    def __post_init__(self) -> None:
        super().__post_init__()
        set_checked(self, shape=number("shape", self.shape, above=-1, at_most=10**6))
        NegativeBinomialFamily.with_mean(self.mean, self.shape)

    @property
    def _shape(self) -> float:
        return self.shape
