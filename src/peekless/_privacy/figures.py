"""Figures of four significant digits, so that a printed one can be the one that was priced."""

from decimal import ROUND_CEILING, Context, Decimal


def digits_up(amount: float) -> float:
    return float(Context(prec=4, rounding=ROUND_CEILING).plus(Decimal(repr(float(amount)))))


def digits_down(amount: float) -> float:
    return -digits_up(-amount) + 0.0
