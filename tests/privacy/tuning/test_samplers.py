"""A sampler's state must not show the winner's place in the search."""

import itertools
import threading

import pytest
from scipy import stats

from peekless import (
    Fixed,
    InputError,
    PrivacyLedger,
    PrivateRounds,
    PureDp,
    TwoStageSelection,
    tune,
    tune_within,
)

PURE = PureDp(0.01)
SEARCHES = {
    "tune": lambda run, sampler, **more: tune(run, sampler, privacy=PURE, stopping=Fixed(60), **more),
    "within": lambda run, sampler, **more: tune_within(
        lambda candidate, _: run(candidate), sampler, epsilon=1, delta=0, runs=60, good_share=0.05, **more
    ),
    "rounds": lambda run, sampler, **more: PrivateRounds(PURE, rounds=1, stopping=Fixed(60), **more).submit(
        run, sampler
    ),
}
each_search = pytest.mark.parametrize("search", SEARCHES.values(), ids=list(SEARCHES))
pytestmark = pytest.mark.filterwarnings("ignore:The search is empty")


def two_stages(run, sampler):
    return TwoStageSelection(range(1, 9), PURE, 1).select(run, sampler)


def named():
    return {"ledger": PrivacyLedger(None, epsilon=9), "name": "a"}


@pytest.mark.parametrize("search", [*SEARCHES.values(), two_stages], ids=[*SEARCHES, "two stages"])
def test_a_counter_shows_neither_a_runs_place_nor_the_number_of_runs(search):
    counter, seen, calls = itertools.count(), [], set()

    def run(candidate):
        seen.append(candidate)
        calls.add(repr(counter))
        return None, None

    search(run, lambda _: next(counter))
    assert calls == {repr(counter)}  # It is never called once a run has started.
    drawn = next(counter)
    assert drawn >= 600
    assert stats.kstest(seen[:60], stats.uniform(0, drawn).cdf).pvalue > 1e-4
    assert stats.kstest(range(60), stats.uniform(0, drawn).cdf).pvalue < 1e-4  # a call for each run


@each_search
def test_a_resumed_search_picks_from_its_first_list_and_then_erases_it(search):
    counter, seen, kept = itertools.count(), [], named()

    def run(candidate):
        seen.append(candidate)
        if len(seen) == 2:
            raise KeyboardInterrupt
        return None, None

    with pytest.raises(KeyboardInterrupt):
        search(run, lambda _: next(counter), **kept)
    first = next(counter)
    search(run, lambda _: next(counter), **kept)
    assert len(seen) > 3 and max(seen) < first
    with kept["ledger"]._database.reading() as connection:
        assert connection.execute("SELECT drawn FROM searches").fetchall() == [(None,)]


@pytest.mark.parametrize(
    ("make", "words"),
    [
        (lambda: lambda _, few=iter(range(200)): next(few), "pass them as a list"),  # noqa: B008
        (lambda: lambda _: threading.Lock(), "can be copied"),
        (lambda: lambda _: lambda: 1, "could not pickle"),
    ],
)
def test_a_sampler_that_cannot_fill_a_list_is_refused_before_the_charge(make, words):
    kept = named()
    with pytest.raises(InputError, match=words):
        SEARCHES["tune"](lambda c: (c, 0), make(), **kept)
    assert kept["ledger"].charges == ()


def test_each_run_gets_its_own_copy_of_a_drawn_candidate():
    class Model:
        def __init__(self, number):
            self.number, self.fits = number, []

    def run(model):
        model.fits.append(model.number)
        seen.append(model)
        return None, 0

    counter, seen = itertools.count(), []
    tune(run, lambda _: Model(next(counter)), privacy=PURE, stopping=Fixed(400))
    assert len({model.number for model in seen}) < len(seen) == 400
    assert all(model.fits == [model.number] for model in seen)
