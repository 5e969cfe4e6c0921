"""The price that the model sets on an answer."""

import math
from dataclasses import dataclass
from typing import Literal, Self, TypeAlias

# Added to all bits, so that rounding cannot make the shares of a level sum to more than 1.
_ROUNDING_BITS = 1e-8

# What a guess says of a verdict: a yes, a no, too close to call, or nothing.
Expected: TypeAlias = bool | Literal["close"] | None


@dataclass(frozen=True)
class Price:
    """How far an answer lowers the level, in bits: for all that `follows`, and for its own two claims."""

    follows: float
    lower: float
    upper: float

    @classmethod
    def even(cls, bits: float) -> Self:
        """Both claims are made at the level that the answer leaves."""
        return cls(bits, bits, bits)


def bits_of(share: float) -> float:
    return _ROUNDING_BITS - math.log2(share)
