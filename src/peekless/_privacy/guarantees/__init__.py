"""What one run promises. Neighbouring data sets differ by adding or removing one person's row.

Pickles name these classes by this package's path, so they stay importable from here.
"""

from peekless._privacy.guarantees.base import (
    NEIGHBOURS,
    Guarantee,
    checked_delta,
    checked_guarantee,
    set_checked,
)
from peekless._privacy.guarantees.composed import Composed
from peekless._privacy.guarantees.definitions import ApproxDp, ApproxGaussian, PureDp, Renyi, Zcdp
from peekless._privacy.guarantees.noise import DpSgd, Gaussian, Laplace, trains

__all__ = [
    "NEIGHBOURS",
    "ApproxDp",
    "ApproxGaussian",
    "Composed",
    "DpSgd",
    "Gaussian",
    "Guarantee",
    "Laplace",
    "PureDp",
    "Renyi",
    "Zcdp",
    "checked_delta",
    "checked_guarantee",
    "set_checked",
    "trains",
]
