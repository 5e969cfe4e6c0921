"""Chooses people by a hash of their id, so that adding or removing one person moves nobody else."""

import hashlib
import math
import numbers
import uuid
from collections.abc import Iterable
from contextlib import suppress
from decimal import Decimal
from fractions import Fraction

import numpy as np
from numpy.typing import NDArray

from peekless._errors import InputError
from peekless._shared.checks import number

_HASH_BYTES = 16
# Part of every stored split: with another key, people would change sides.
_SPLIT_KEY = b"peekless split/1"


def in_validation(ids: Iterable[object], share: float) -> NDArray[np.bool_]:
    """Split people into those to score on and those to train on, by a hash of each id.

    A person's side depends on their id alone and is the same in every release, so adding or removing one
    person moves nobody else. A shuffled split lacks that property.

    Args:
        ids: One id for each row: text, bytes, a number or a UUID. 17, 17.0 and "17" are one person. A row
            whose id is missing, or of another type, is a training row. A row's position is not an id,
            because it moves when an earlier row is removed.
        share: The share of people to score on.

    Returns:
        A mask that is True for the rows to score on.

    Raises:
        InputError: If `ids` is not one column, or `share` is not between 0 and 1.

    Examples:
        >>> from peekless import in_validation
        >>> in_validation(range(4, 10), share=0.3).tolist()
        [False, True, False, False, True, True]
    """
    return chosen(_column(ids), number("share", share, above=0, below=1), _SPLIT_KEY)


class SecretSample:
    """One Poisson sample of people. Call it with ids for a mask of the rows that a run may read."""

    _REPEATED = "`sample` was given one id twice, and rows that are taken together gain nothing from sampling"

    def __init__(self, rate: float, key: bytes) -> None:
        self._rate = rate
        self._key = key
        self._slip: str | None = "the run did not call `sample`"

    def __call__(self, ids: Iterable[object]) -> NDArray[np.bool_]:
        column = _column(ids)
        known = [each for each in column if each is not None]
        if len(set(known)) < len(known) or self._slip == self._REPEATED:
            self._slip = self._REPEATED
            return np.zeros(len(column), np.bool_)
        self._slip = None
        return chosen(column, self._rate, self._key)


def _column(ids: Iterable[object]) -> list[bytes | None]:
    if isinstance(ids, str | bytes) or not isinstance(ids, Iterable) or len(getattr(ids, "shape", "1")) != 1:
        raise InputError("ids must be a list or a single column, with one id for each row.")
    return list(map(spelled, ids))


def chosen(ids: Iterable[bytes | None], share: float, key: bytes) -> NDArray[np.bool_]:
    """A mask that takes each spelled id with chance `share`."""
    # Rounded down, so a person's chance is never above `share`.
    limit: int = math.floor(Fraction(share) * 256**_HASH_BYTES)

    def is_chosen(identity: bytes | None) -> bool:
        # Rows with no id would all be chosen together, so none is.
        if identity is None:
            return False
        return int.from_bytes(hashlib.blake2b(identity, key=key, digest_size=_HASH_BYTES).digest()) < limit

    return np.fromiter(map(is_chosen, ids), dtype=np.bool_)


def spelled(identity: object) -> bytes | None:
    """None for an id that is missing or has no stable spelling. An error would reveal its row."""
    with suppress(Exception):
        match identity:
            case str():
                return identity.encode(errors="surrogatepass")
            case bytes():
                return identity
            case int() | np.integer():
                return b"%d" % int(identity)
            case numbers.Real() | Decimal() if float(identity).is_integer():
                return b"%d" % int(identity if isinstance(identity, Decimal) else float(identity))
            case numbers.Real() | Decimal() if math.isfinite(identity):
                return repr(float(identity)).encode()
            case uuid.UUID():
                return str(identity).encode()
    return None
