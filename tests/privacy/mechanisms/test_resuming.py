"""Adaptive searches with a name: charged once, and resumed after a kill."""

import functools
import itertools

import pytest

from peekless import (
    ClosedError,
    Fixed,
    InputError,
    PrivacyLedger,
    PrivateLadder,
    PrivateRounds,
    PureDp,
    private_score,
)

PURE = PureDp(0.01)
TERMS = {"name": "a", "validation": "public"}


def rounds(ledger, **more):
    return PrivateRounds(PURE, **{"rounds": 4, "stopping": Fixed(2), "ledger": ledger} | TERMS | more)


def ladder(ledger, **more):
    return PrivateLadder(PURE, 50, **{"releases": 4, "start": -1, "ledger": ledger} | TERMS | more)


@pytest.fixture
def ledger(tmp_path):
    return PrivacyLedger(tmp_path / "ledger", epsilon=60)


each_mechanism = pytest.mark.parametrize("make", [rounds, ladder])


@each_mechanism
def test_a_resumed_search_hears_the_stored_answers_and_makes_the_lost_run_again(make, ledger, tmp_path):
    runs, told, asked = [], [], itertools.count()

    def run(candidate):
        runs.append((candidate, private_score([1], privacy=PURE, rows=1)))
        if candidate == 2 and len(told) == 2:
            raise KeyboardInterrupt
        return f"model {candidate}", candidate

    with pytest.raises(KeyboardInterrupt):
        make(ledger).search(run, lambda: next(asked), lambda *heard: told.append(heard))
    secrets = [
        key
        for row in ledger._database._connection.execute("SELECT seed, sample_key FROM searches")
        for key in row
    ]
    before, resumed = len(runs), make(ledger)
    best = resumed.search(run, lambda: next(asked), lambda *heard: told.append(heard))
    assert told[2:5] == [*told[:2], (2, 2)]
    assert runs[before] == runs[before - 1]
    assert (best.output, resumed.closed, len(ledger.charges)) == (f"model {best.candidate}", True, 1)

    made = len(runs)
    assert make(ledger).search(run, lambda: 99, lambda *_: None).output == best.output
    assert len(runs) == made
    assert [path.name for path in tmp_path.iterdir()] == ["ledger"]
    assert not [secret for secret in secrets if secret in (tmp_path / "ledger").read_bytes()]


@each_mechanism
def test_two_objects_of_one_name_share_one_allowance(make, ledger):
    calls, both = [], [make(ledger), make(ledger)]
    for score, mechanism in itertools.product(range(4), both):
        given = score if make is ladder else [score]
        assert mechanism.submit(lambda c: (calls.append(c), c), given).score == score
    assert len(calls) == 4 * (2 if make is rounds else 1)
    with pytest.raises(ClosedError):
        both[0].submit(lambda c: (c, 9), [9])


@each_mechanism
def test_a_name_is_bound_to_its_settings_and_its_submissions(make, ledger):
    make(ledger).submit(lambda c: (c, 1), [1])
    with pytest.raises(InputError, match="submission 1 had other candidates"):
        make(ledger).submit(lambda c: (c, 2), [2])
    with pytest.raises(InputError, match="submission 1 had other candidates"):
        make(ledger).search(lambda c: (c, 2), lambda: 2, lambda *_: None)
    with pytest.raises(InputError, match="other settings: validation"):
        make(ledger, validation=None)
    with pytest.raises(InputError, match="only with a ledger"):
        make(None)


@each_mechanism
def test_a_mistake_that_closed_a_mechanism_closes_it_again(make, ledger, tmp_path):
    for run in (lambda _: 5), (lambda c: (c, 1)):
        mechanism = make(ledger)
        with pytest.raises(InputError, match="pair"):
            mechanism.submit(run, [1])
        assert mechanism.closed
        secrets = ledger._database._connection.execute("SELECT runs, started, seed, sample_key FROM searches")
        assert secrets.fetchall() == [(None,) * 4]
        assert [path.name for path in tmp_path.iterdir()] == ["ledger"]


@each_mechanism
def test_a_plain_score_ranks_and_is_withheld_also_when_it_is_replayed(make, ledger):
    for _ in range(2):
        mechanism = make(ledger, validation=None)
        winners = [mechanism.submit(lambda c: ("model", c), c if make is ladder else [c]) for c in (0.8, 0.7)]
        assert (winners[0].output, winners[0].score, mechanism.best.candidate) == ("model", None, 0.8)
        assert winners[1] is None if make is ladder else winners[1].score is None


@each_mechanism
def test_an_optimiser_never_hears_a_plain_score_and_the_mended_search_goes_on(make, ledger):
    told = []
    with pytest.raises(InputError, match="did not come from private_score"):
        make(ledger, validation=None).search(lambda c: (c, -0.5), int, lambda *heard: told.append(heard))
    make(ledger, validation=None).search(
        lambda c: (c, private_score([1] * 5000, privacy=PURE, rows=5000)),
        int,
        lambda *heard: told.append(heard),
        submissions=2,
    )
    assert told == [(0, None), (0, pytest.approx(1, abs=0.4))]


def test_a_resumed_ladder_keeps_its_secret_coin(ledger):
    make = functools.partial(PrivateLadder, PURE, 0.03, releases=1, start=0, ledger=ledger)
    assert make(name="a")._rarity == make(name="a")._rarity != make(name="b")._rarity
