"""What the declared mode trusts, and what it never releases."""

import math
import pickle

import numpy as np
import pytest

from peekless import (
    Composed,
    DpSgd,
    EachOnce,
    Fixed,
    Gaussian,
    Geometric,
    InputError,
    PrivacyLedger,
    PrivateRounds,
    PureDp,
    Zcdp,
    calibrate,
    private_score,
    tune,
    tune_within,
    tuning_epsilon,
)

RIGHT, NOISE, TRAINING = [1] * 217 + [0] * 73, Gaussian(5.0), DpSgd(2.0, 0.1, 5)
EXACT = 217 / 290


def noisy(privacy=NOISE):
    return private_score(RIGHT, privacy=privacy, rows=290)


SLIPS = {
    "plain": lambda _: EXACT,
    "scored, and the plain one returned": lambda noise: (noisy(noise), EXACT)[1],
    "blended": lambda noise: (noisy(noise) + EXACT) / 2,
    "too little noise": lambda noise: noisy(Gaussian(noise.noise_multiplier * 0.999)),
    "twice": lambda noise: max(noisy(noise), noisy(noise)),
}
PLANNED = {
    "within": lambda score: tune_within(
        lambda c, noise: (c, score(noise.scoring)), [1, 2], epsilon=3, delta=1e-6, runs=2
    ),
    "separate rows": lambda score: tune(
        lambda c: (c, score(NOISE)), [1], privacy=TRAINING, validation=NOISE, stopping=Fixed(2)
    ),
    "training rows": lambda score: tune(
        lambda c: (c, score(NOISE)), [1], privacy=Composed(TRAINING, NOISE), stopping=Fixed(2)
    ),
    "rounds": lambda score: PrivateRounds(TRAINING, validation=NOISE, rounds=1, delta=1e-6).submit(
        lambda c: (c, score(NOISE)), [1]
    ),
}


@pytest.mark.parametrize("search", PLANNED)
def test_only_a_score_at_the_planned_noise_can_win(search):
    assert PLANNED[search](noisy).score == pytest.approx(EXACT, abs=0.2)
    for slip in SLIPS.values():
        with pytest.raises(InputError, match="just as private_score gave it") as refusal:
            PLANNED[search](slip)
        assert "0.74" not in str(refusal.value)


@pytest.mark.parametrize("stored", [False, True])
def test_a_score_that_the_guarantee_is_trusted_to_cover_ranks_its_run_and_is_withheld(stored):
    kept = {"ledger": PrivacyLedger(None, epsilon=2), "name": "a"} if stored else {}
    for _ in range(2):
        result = tune(lambda c: (None, c * EXACT), [0, 1], privacy=PureDp(1), stopping=EachOnce(), **kept)
        assert (result.candidate, result.score, result.empty) == (1, None, False)
        assert "withheld" in result.report() and "withheld" in repr(result)
        assert pickle.dumps(EXACT)[-9:-1] not in pickle.dumps(result)
    public = tune(lambda c: (None, EXACT), [0], privacy=PureDp(1), validation="public", stopping=Fixed(1))
    assert public.score == EXACT


def test_the_report_says_trusted_and_never_checked():
    for name in "within", "separate rows", "training rows":
        declared, _, trusted = PLANNED[name](noisy).report().partition("Trusted")
        assert "check" not in (declared + trusted).lower()
        assert "keeps its declared guarantee" in trusted


@pytest.mark.parametrize("count", range(2, 12))
@pytest.mark.parametrize("whole", [Gaussian(3.068), Gaussian(5.0), PureDp(0.7)])
def test_a_guarantee_can_be_shared_among_several_scores(whole, count):
    pure = isinstance(whole, PureDp)
    share = PureDp(whole.epsilon / count) if pure else Gaussian(whole.noise_multiplier * math.sqrt(count))

    def run(scores):
        return None, np.mean([noisy(share) for _ in range(scores)])

    how = {"privacy": whole, "validation": whole, "stopping": Fixed(1)}
    assert not tune(run, [count], **how).empty
    with pytest.raises(InputError, match="declared noise"):
        tune(run, [count + 1], **how)


def test_a_sample_of_repeated_ids_is_empty_and_its_run_cannot_win():
    masks = []

    def run(ids, sample):
        masks.append(sample(ids))
        sample([1, 2])
        return None, 0

    how = {"privacy": PureDp(1), "stopping": Fixed(1), "subsample": 0.9}
    assert not tune(run, [[*range(50), None, None]], **how).empty
    with pytest.raises(InputError, match="no id twice"):
        tune(run, [[*range(50), "7"]], **how)
    assert masks[0].any() and not masks[1].any()


def test_a_score_that_was_cast_to_single_precision_is_released_as_private_score_gave_it():
    given = []

    def run(_, noise):
        given.append(private_score([1] * 9, privacy=noise.scoring, rows=10))
        return None, np.float32(given[0])

    assert tune_within(run, [0], epsilon=1, delta=0, runs=1).score == given[0]


def test_a_subsampled_search_and_its_last_run_fit_the_ledger_that_they_were_priced_for():
    law, last = Geometric(10), Gaussian(2.0)
    each = calibrate(3, 1e-6, stopping=law, subsample=0.1, also=last)
    ledger, how = PrivacyLedger(None, epsilon=3, delta=1e-6), {"stopping": law, "subsample": 0.1, "name": "a"}

    def run(candidate, sample):
        return "searched", private_score(np.ones(100)[sample(range(100))], privacy=each, rows=10)

    result = tune(
        run, [7], privacy=each, final=lambda c: ("last", c), final_privacy=last, ledger=ledger, **how
    )
    assert result.output == ("last", 7)
    assert 2.99 < result.epsilon(1e-6) == tuning_epsilon(each, law, 1e-6, subsample=0.1, also=last) <= 3
    assert ledger.spent.epsilon == pytest.approx(3, abs=0.01)
    with pytest.raises(InputError, match="both final and final_privacy"):
        tune(run, [7], privacy=each, final=print, stopping=law, subsample=0.1)


def test_a_search_that_stops_at_a_threshold_makes_its_last_run():
    how = {"final": lambda c: "last", "final_privacy": PureDp(1), "threshold": 0}
    result = tune(lambda c: (c, 1), [0], privacy=PureDp(1), stopping=Fixed(3), **how)
    assert (result.output, result.epsilon()) == ("last", 4)


def test_calibrate_gives_the_greatest_rho_that_fits():
    law = Geometric(12)
    rho = calibrate(2, 1e-6, stopping=law, kind=Zcdp).rho
    assert tuning_epsilon(Zcdp(rho), law, 1e-6) <= 2 < tuning_epsilon(Zcdp(rho * 1.002), law, 1e-6)
    for wrong in {"delta": 0, "kind": Zcdp}, {"delta": 1e-6, "kind": "rho"}:
        with pytest.raises(InputError, match=r"delta|kind"):
            calibrate(2, stopping=law, **wrong)
