"""Calibrates the noise of every run of a planned search, so that together they just fit the total."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import lru_cache
from typing import Literal

from peekless._privacy.accountant import price
from peekless._privacy.accountant.calibration import nearest_that_fits
from peekless._privacy.accountant.gaussian import least_shift
from peekless._privacy.accountant.pricing import calibrate
from peekless._privacy.figures import digits_down, digits_up
from peekless._privacy.guarantees import ApproxGaussian, DpSgd, Gaussian, Guarantee, PureDp
from peekless._privacy.planning.laws import Goal, LawChoice
from peekless._privacy.search import Guarantees, Search
from peekless._privacy.stopping import Fixed

Batches = tuple[float, int]  # DP-SGD's sample rate and steps
Trainings = tuple[Batches, ...] | Literal["any"] | None

# Beyond this many different batches, pricing each is slow, and one envelope covers them all.
_MOST_PRICED = 32
# The share of δ that an envelope sets aside for the tail in which DP-SGD is unlike normal noise.
_SLACK_SHARE = 0.1


def last_run(goal: Goal, lone: Gaussian | PureDp, trainings: Trainings, share: float) -> Guarantee:
    """A share of the total. It is fixed before the winner, and so the winner's batches, are known."""
    if isinstance(lone, PureDp):
        return PureDp(digits_down(goal.epsilon * share))
    noise = digits_up(lone.noise_multiplier * math.sqrt(1 / share))
    if trainings is None:
        return Gaussian(noise)
    envelope = ApproxGaussian(noise, digits_down(goal.delta * _SLACK_SHARE))
    return envelope if trainings == "any" or len(set(trainings)) > 1 else within(envelope, *trainings[0])


def beside(goal: Goal, choice: LawChoice, final: Guarantee) -> LawChoice:
    """The same law, with what one run may spend if the search shares the total with `final`."""
    run = calibrate(
        goal.epsilon, goal.delta, stopping=choice.stopping, candidates=goal.candidates, also=final
    )
    return replace(choice, run=run)


def calibrated(goal: Goal, choice: LawChoice, trainings: Trainings, final: Guarantee | None) -> Search:
    """The search with the least noise for training and for scoring. `choice` leaves room for `final`."""
    also, scoring = [] if final is None else [final], choice.run
    search = Search(scoring, choice.stopping, scoring, goal.candidates)
    if trainings is None:
        return search
    assert isinstance(scoring, Gaussian)
    run_delta = goal.delta / max(1.0, choice.mean_runs)
    start, training_at = _trainings_like(scoring, run_delta, trainings)

    def search_at(noise: float) -> Search:
        # A last run composes with the worse of training and scoring, so their noises rise together.
        scale = noise / start if also else 1
        validation = Gaussian(digits_up(scoring.noise_multiplier * scale))
        return replace(search, privacy=training_at(noise), validation=validation)

    def cost(trial: Search) -> float:
        # With no last run the scores are known to fit, and would hide how near the training is to the total.
        return price([trial, *also] if also else [replace(trial, validation=None)], goal.delta).epsilon

    return nearest_that_fits(search_at, cost, goal.epsilon, start)


def _trainings_like(
    gaussian: Gaussian, delta: float, trainings: Sequence[Batches] | Literal["any"]
) -> tuple[float, Callable[[float], Guarantees]]:
    """A function from one noise to every candidate's training, and where each costs about `gaussian`."""
    if trainings == "any" or len(set(trainings)) > _MOST_PRICED:
        slack = digits_down(delta * _SLACK_SHARE)
        return gaussian.noise_multiplier, lambda noise: ApproxGaussian(noise, slack)
    alike = {each: _as_dear_as(gaussian, delta, each) for each in dict.fromkeys(trainings)}
    first = alike[trainings[0]]

    def scaled(noise: float) -> Guarantees:
        runs = {each: DpSgd(digits_up(noise * (own / first)), *each) for each, own in alike.items()}
        return runs[trainings[0]] if len(runs) == 1 else [runs[each] for each in trainings]

    return first, scaled


@lru_cache(maxsize=4096)
def within(envelope: ApproxGaussian, sample_rate: float, steps: int) -> DpSgd:
    """The least noisy DP-SGD with these batches that was seen to be as private as `envelope`."""
    return nearest_that_fits(
        lambda noise: DpSgd(noise, sample_rate, steps),
        lambda run: least_shift([run], envelope.delta),
        1 / envelope.noise_multiplier,
        _guess(envelope.noise_multiplier, (sample_rate, steps)),
    )


def _as_dear_as(gaussian: Gaussian, delta: float, batches: Batches) -> float:
    """The noise at which one run of DP-SGD has the ε at `delta` that `gaussian` has."""
    epsilon = price([gaussian], delta).epsilon
    if epsilon == 0:
        return _guess(gaussian.noise_multiplier, batches)
    run = calibrate(epsilon, delta, stopping=Fixed(1), sample_rate=batches[0], steps=batches[1])
    return run.noise_multiplier


def _guess(gaussian_noise: float, batches: Batches) -> float:
    """By the central limit theorem, which is never more than a starting point."""
    rate, steps = batches
    return 1 / math.sqrt(math.log1p(1 / max(gaussian_noise * rate, 1e-100) ** 2 / steps))
