"""What a search costs, and the noise that makes it cost a given total. Neither reads any data."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import NotRequired, TypedDict, TypeVar, Unpack, overload

from peekless._errors import InputError
from peekless._privacy.accountant import price
from peekless._privacy.accountant.calibration import nearest_that_fits
from peekless._privacy.guarantees import (
    DpSgd,
    Gaussian,
    Guarantee,
    PureDp,
    Zcdp,
    checked_delta,
    checked_guarantee,
)
from peekless._privacy.search import Guarantees, Release, Search, Validation
from peekless._privacy.stopping import EachOnce, Stopping
from peekless._shared.checks import count, number

Kind = TypeVar("Kind", Gaussian, PureDp, Zcdp)
_MOST_ROUNDS = 100_000


def tuning_epsilon(
    privacy: Guarantees,
    stopping: Stopping,
    delta: float = 0.0,
    *,
    validation: Validation = None,
    candidates: int | None = None,
    subsample: float = 1.0,
    rounds: int = 1,
    also: Guarantees = (),
) -> float:
    """The ε at `delta` of releasing the best run of a search, when one row is added or removed.

    It is never too low. It is infinite if no bound holds at `delta`, as for Gaussian noise at δ = 0.

    Args:
        privacy: Every run's guarantee. A list means alternatives: one guarantee for each candidate, of which
            a run spends one, and needs `candidates` to say so. For a run that spends several, use `Composed`.
        stopping: The law of the number of runs.
        delta: The δ of the whole search.
        validation: The guarantee of each run's score, if that comes from separate private rows.
        candidates: How many there are. Only `EachOnce()` and a list as `privacy` need it.
        subsample: The search trains on one secret sample, which takes each row at this rate.
        rounds: How many such searches are made, each with its own sample. Each may pick its candidates
            after seeing the earlier winners.
        also: The guarantees of other releases from the same people, such as a last run on all the rows.
            Every one of them is spent, once.

    Returns:
        The ε of everything together.

    Raises:
        InputError: If a setting is out of range, or `privacy` is a list that could mean a composition.

    Examples:
        >>> from peekless import Gaussian, Geometric, tuning_epsilon
        >>> round(tuning_epsilon(Gaussian(4), Geometric(100), delta=1e-6), 1)
        2.0
    """
    search = Search(privacy, stopping, validation, candidates, subsample)
    # With `EachOnce()`, both readings of a list cost the same.
    if candidates is None and len(search.guarantees) > 1 and not isinstance(stopping, EachOnce):
        raise InputError(
            "privacy is a list, which can mean two things. If every run spends them all, write "
            f"Composed(*privacy). If each candidate has one of them, pass candidates={search.candidates}."
        )
    return price(_releases(search, rounds, also), delta).epsilon


class _Terms(TypedDict):
    stopping: Stopping
    validation: NotRequired[Validation]
    candidates: NotRequired[int | None]
    subsample: NotRequired[float]
    rounds: NotRequired[int]
    also: NotRequired[Guarantees]


@overload
def calibrate(
    epsilon: float, delta: float, *, sample_rate: float, steps: int, **terms: Unpack[_Terms]
) -> DpSgd: ...
@overload
def calibrate(epsilon: float, delta: float, **terms: Unpack[_Terms]) -> Gaussian | PureDp: ...
@overload
def calibrate(epsilon: float, delta: float, *, kind: type[Kind], **terms: Unpack[_Terms]) -> Kind: ...
def calibrate(
    epsilon: float,
    delta: float,
    *,
    stopping: Stopping,
    sample_rate: float | None = None,
    steps: int | None = None,
    kind: type[Guarantee] | None = None,
    validation: Validation = None,
    candidates: int | None = None,
    subsample: float = 1.0,
    rounds: int = 1,
    also: Guarantees = (),
) -> Guarantee:
    """The least noisy run, to four digits, whose `tuning_epsilon` at `delta` is at most `epsilon`.

    With `sample_rate` and `steps` the result is a `DpSgd`. Without them it is of the `kind` that you
    ask for. To have the law chosen too, use `plan_search`.

    Args:
        epsilon: The total ε.
        delta: The total δ.
        stopping: The law of the number of runs.
        sample_rate: For DP-SGD, the chance that a row is in a batch.
        steps: For DP-SGD, the number of batches in a run.
        kind: `Gaussian`, `PureDp`, or `Zcdp` for a ρ. By default `Gaussian`, or `PureDp` if `delta` is 0.
        validation: The guarantee of each run's score, if that comes from separate private rows.
        candidates: How many there are. Only `EachOnce()` needs it.
        subsample: The search trains on one secret sample, which takes each row at this rate.
        rounds: How many such searches are made.
        also: The guarantees of other releases from the same people, each of which is spent once.

    Returns:
        The guarantee that each run may have.

    Raises:
        InputError: If a setting is out of range, or `validation` and `also` leave no room.

    Examples:
        >>> from peekless import Fixed, calibrate
        >>> calibrate(3.0, 1e-6, stopping=Fixed(1))
        Gaussian(noise_multiplier=1.544)
    """
    epsilon, delta = number("epsilon", epsilon, above=0), checked_delta(delta)
    if (sample_rate is None) != (steps is None):
        raise InputError("Give both sample_rate and steps for DP-SGD, or neither for one noisy release.")
    if kind not in ((None, Gaussian, PureDp, Zcdp) if steps is None else (None, DpSgd)):
        raise InputError(
            f"kind must be Gaussian, PureDp or Zcdp, with no sample_rate or steps; got {kind!r:.60}."
        )
    if delta == 0 and (steps is not None or kind not in (None, PureDp)):
        noise = "DP-SGD" if steps is not None else "Normal noise"
        raise InputError(f"{noise} has no finite epsilon at delta = 0. Give a delta above 0, such as 1e-6.")
    search = Search(PureDp(0), stopping, validation, candidates, subsample)

    def cost(run: Guarantee) -> float:
        return price(_releases(replace(search, privacy=run), rounds, also), delta).epsilon

    others = len(_releases(search, 1, also)) > 1 or isinstance(validation, Guarantee)
    if others and (fixed := cost(PureDp(0))) > epsilon:
        mend = "Raise delta." if fixed == math.inf else "Give them more noise, or raise epsilon."
        raise InputError(
            f"The validation scores and the other releases cost epsilon = {fixed:.4g} on their own, which is "
            f"above {epsilon:g}. {mend}"
        )
    if sample_rate is not None and steps is not None:
        run = DpSgd(1.0, sample_rate, steps)
        guess = 1 + 8 * run.sample_rate * math.sqrt(run.steps) / epsilon
        return nearest_that_fits(lambda noise: replace(run, noise_multiplier=noise), cost, epsilon, guess)
    if kind is Zcdp:
        return nearest_that_fits(Zcdp, cost, epsilon, (epsilon / 8) ** 2 / 2, cost_rises=True)
    if delta > 0 and kind is not PureDp:
        return nearest_that_fits(Gaussian, cost, epsilon, 8 / epsilon)
    return nearest_that_fits(PureDp, cost, epsilon, epsilon / 3, cost_rises=True)


def _releases(search: Search, rounds: int, also: Guarantees) -> list[Release]:
    others = also if isinstance(also, Sequence) and not isinstance(also, str) else [also]
    searches: list[Release] = [search] * count("rounds", rounds, at_most=_MOST_ROUNDS)
    return searches + [checked_guarantee("Each entry of also", other) for other in others]
