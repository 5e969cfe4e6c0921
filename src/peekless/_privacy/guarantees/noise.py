"""Guarantees that name the noise which a run adds."""

from dataclasses import dataclass
from typing import ClassVar

from peekless._privacy.guarantees.base import Guarantee, set_checked
from peekless._shared.checks import count, number

MOST_STEPS = 10**9


@dataclass(frozen=True)
class Gaussian(Guarantee):
    """The run adds continuous normal noise once.

    T steps that each have noise σ√T are together one `Gaussian(σ)`.

    Args:
        noise_multiplier: The noise's standard deviation, divided by the most that one row can move the value.

    Raises:
        InputError: If `noise_multiplier` is not above 0.

    Examples:
        >>> from peekless import Fixed, Gaussian, tuning_epsilon
        >>> round(tuning_epsilon(Gaussian(4), Fixed(1), delta=1e-6), 2)
        1.06
    """

    _tag: ClassVar[str] = "gaussian/1"
    noise_multiplier: float

    def __post_init__(self) -> None:
        set_checked(self, noise_multiplier=number("noise_multiplier", self.noise_multiplier, above=0))


@dataclass(frozen=True)
class Laplace(Guarantee):
    """The run adds continuous Laplace noise once, with a scale of `noise_multiplier` sensitivities.

    `from_dp_event` gives this. It is pure, with ε = 1/`noise_multiplier`, and composes for less than `PureDp`.
    """

    _tag: ClassVar[str] = "laplace/1"
    noise_multiplier: float

    def __post_init__(self) -> None:
        set_checked(self, noise_multiplier=number("noise_multiplier", self.noise_multiplier, at_least=1e-100))


@dataclass(frozen=True)
class DpSgd(Guarantee):
    """The run trains by DP-SGD. This covers the model, and not its score.

    Args:
        noise_multiplier: The standard deviation of the normal noise on a batch's sum of clipped gradients,
            divided by the clipping norm.
        sample_rate: The chance that a row is in a batch. Each batch must take each row independently:
            shuffled batches are not covered.
        steps: The number of batches.

    Raises:
        InputError: If a setting is out of range.

    Examples:
        >>> from peekless import DpSgd, Fixed, tuning_epsilon
        >>> round(tuning_epsilon(DpSgd(1.1, sample_rate=0.01, steps=1000), Fixed(1), delta=1e-6), 1)
        1.8
    """

    _tag: ClassVar[str] = "dp-sgd/1"
    noise_multiplier: float
    sample_rate: float
    steps: int

    def __post_init__(self) -> None:
        set_checked(
            self,
            noise_multiplier=number("noise_multiplier", self.noise_multiplier, above=0),
            sample_rate=number("sample_rate", self.sample_rate, above=0, at_most=1),
            steps=count("steps", self.steps, at_most=MOST_STEPS),
        )


def trains(guarantee: Guarantee) -> bool:
    """Is a `DpSgd` among its parts?"""
    return any(isinstance(leaf, DpSgd) for leaf, _ in guarantee._leaves())
