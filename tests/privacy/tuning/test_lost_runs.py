"""A run that is lost is made again from its seed, so a kill changes nothing."""

import contextlib
import functools
import multiprocessing
import os
import random
import shutil
import sqlite3
import time
from collections import Counter
from concurrent.futures import Executor, Future, ProcessPoolExecutor, ThreadPoolExecutor

import numpy as np
import pytest

from peekless import (
    EachOnce,
    Fixed,
    Geometric,
    NotSubmitted,
    PrivacyLedger,
    PureDp,
    plan_search,
    private_score,
    tune,
    tune_within,
)
from peekless._privacy.tuning.runner import ALONE_AFTER, MOST_LOSSES
from tests.privacy.laws import fits

FORK = multiprocessing.get_context("fork")
PURE = PureDp(0.1)
PLAN = {"epsilon": 3.0, "delta": 0.0, "runs": 500, "good_share": 0.01}


def logged(folder):
    return (folder / "log").read_text().splitlines() if (folder / "log").exists() else []


def log(folder, *words):
    with (folder / "log").open("a") as file:
        file.write(" ".join(map(str, words)) + "\n")


def sql(folder, statement):
    with contextlib.closing(sqlite3.connect(folder / "ledger", isolation_level=None)) as connection:
        return connection.execute(statement).fetchall()


def planned_search(folder, seconds=0.0):
    def run(candidate, noise):
        drawn = noise.rng.normal(), private_score([candidate], privacy=noise.scoring, rows=1)
        log(folder, candidate, *drawn)
        time.sleep(seconds * (1 + candidate))
        return drawn

    def last(candidate, noise):
        time.sleep(seconds)
        return candidate, noise.rng.normal()

    with PrivacyLedger(folder / "ledger", epsilon=3) as ledger, ThreadPoolExecutor(8) as pool:
        how = {"ledger": ledger, "name": "sweep", "executor": pool, "in_flight": 8}
        result = tune_within(run, lambda rng: rng.uniform(), **PLAN, final=last, **how)
        assert len(ledger.charges) == 1
    return result.candidate, result.score, result.output


def kill_after(folder, lines):
    """Kill a search once it has logged this many more runs. Gives the seeds that its ledger then holds."""
    goal = len(logged(folder)) + lines
    process = FORK.Process(target=planned_search, args=(folder, 0.05))
    process.start()
    while process.is_alive() and len(logged(folder)) < goal:
        time.sleep(0.002)
    process.kill()
    process.join()
    return [
        seed for (seed,) in sql(folder, "SELECT seed FROM flights UNION SELECT seed FROM searches") if seed
    ]


@pytest.mark.slow
def test_a_search_killed_at_random_with_eight_in_flight_releases_what_an_unbroken_one_does(tmp_path):
    killed, unbroken, dropping = (tmp_path / name for name in ("killed", "unbroken", "dropping"))
    killed.mkdir()
    plan_search(**PLAN, final=True)  # Each fork then finds the plan in the cache.
    seeds = kill_after(killed, 8)
    sql(killed, "UPDATE searches SET runs = 60")  # The test's length does not rest on the secret draw.
    assert len(sql(killed, "SELECT * FROM flights")) >= 2
    for copy in unbroken, dropping:
        shutil.copytree(killed, copy)
    moments = random.Random(0)
    for _ in range(5):
        seeds += kill_after(killed, moments.randint(1, 20))

    assert planned_search(killed) == planned_search(unbroken)
    assert set(logged(killed)) == set(logged(unbroken))
    assert len(logged(killed)) > len(set(logged(killed))) == 60
    left = b"".join(path.read_bytes() for path in killed.glob("ledger*"))
    assert len(seeds) > 16
    assert not [seed for seed in seeds if seed in left]

    # The broken variant forgets the runs in flight, and is caught by the runs that it ends.
    sql(dropping, "DELETE FROM flights")
    before = len(logged(dropping)), len(logged(unbroken))
    planned_search(dropping)
    assert len(logged(dropping)) < before[1]


class Preempting(Executor):
    """Makes each run at once, and then loses it if `loses(number of the try)`."""

    def __init__(self, loses):
        self.loses, self.tries = loses, 0

    def submit(self, function, parcel):
        future, returned = Future(), function(parcel)
        if self.tries and self.loses(self.tries):  # The first call only tests the executor.
            future.set_exception(ConnectionError())
        else:
            future.set_result(returned)
        self.tries += 1
        return future


def test_losing_the_first_runs_every_time_leaves_the_law_of_the_runs_as_it_was():
    def ended(seed, executor):
        draws = set()
        run = lambda _: (draws.add(np.random.random()), 0)  # noqa: E731, NPY002
        tune(run, [0], privacy=PURE, stopping=Geometric(2), seed=seed, executor=executor, in_flight=4)
        return len(draws)

    law = {runs: 0.5**runs for runs in range(1, 30)}
    counts = [ended(seed, Preempting(lambda number: number <= 2)) for seed in range(300)]
    assert fits(counts, law)
    assert not fits([max(runs - 2, 1) for runs in counts], law)


def test_whether_a_try_is_lost_may_depend_on_its_outcome_if_the_run_follows_its_seed():
    def search(seed, executor):
        def run(candidate):
            scores.append(private_score([candidate], privacy=PURE, rows=1))
            return None, scores[-1]

        result = tune(
            run, range(9), privacy=PURE, stopping=Fixed(5), seed=seed, executor=executor, in_flight=3
        )
        return result.candidate, result.score

    for seed in range(20):
        scores = []
        good_ones_twice = Preempting(lambda _: scores[-1] > 0 and scores.count(scores[-1]) <= 2)  # noqa: B023
        assert search(seed, good_ones_twice) == search(seed, None)


def dies_at_nine(folder, candidate):
    log(folder, candidate)
    time.sleep(0.02 if candidate == 9 else 0.1)
    if candidate == 9:
        os._exit(1)
    return None, candidate


def test_a_run_that_always_breaks_its_pool_is_a_crash_and_those_beside_it_are_not(tmp_path):
    how = {"privacy": PURE, "stopping": EachOnce(), "ledger": PrivacyLedger(None, epsilon=1), "name": "a"}
    run, result = functools.partial(dies_at_nine, tmp_path), None
    for _ in range(MOST_LOSSES + 3):
        with ProcessPoolExecutor(3, FORK) as pool:
            try:
                result = tune(run, [8, 9, 1, 2], executor=pool, in_flight=3, **how)
                break
            except NotSubmitted as error:
                assert "the search resumes" in str(error)
    tries = Counter(logged(tmp_path))
    assert (result.candidate, set(tries)) == (8, {"8", "9", "1", "2"})
    assert ALONE_AFTER < tries["9"] <= MOST_LOSSES


def one_at_a_time(folder, candidates):
    ledger = PrivacyLedger(folder / "ledger", epsilon=1)
    run = functools.partial(dies_at_nine, folder)
    return tune(run, candidates, privacy=PURE, stopping=EachOnce(), ledger=ledger, name="a")


def test_a_run_that_always_kills_the_search_itself_is_tried_a_bounded_number_of_times(tmp_path):
    for _ in range(MOST_LOSSES):
        process = FORK.Process(target=one_at_a_time, args=(tmp_path, [9, 3]))
        process.start()
        process.join()
    assert one_at_a_time(tmp_path, [9, 3]).candidate == 3
    assert logged(tmp_path) == ["9"] * MOST_LOSSES + ["3"]


@pytest.mark.parametrize("candidates", [[7], lambda _: np.random.default_rng().random()])
def test_one_run_that_is_interrupted_again_and_again_keeps_its_candidate_and_its_noise(candidates):
    ledger, tries = PrivacyLedger(None, epsilon=0.1), []

    def run(candidate):
        tries.append((candidate, np.random.random(), private_score([1], privacy=PURE, rows=1)))  # noqa: NPY002
        if len(tries) <= 2 * MOST_LOSSES:
            raise KeyboardInterrupt
        return tries[-1][1:]

    search = functools.partial(
        tune, run, candidates, privacy=PURE, stopping=Fixed(1), ledger=ledger, name="a"
    )
    for _ in range(2 * MOST_LOSSES):
        with pytest.raises(KeyboardInterrupt):
            search()
    result = search()
    assert set(tries) == {(result.candidate, result.output, result.score)}
    assert "made again follows its seed" in " ".join(result.report().split())


def test_a_second_try_on_a_thread_does_not_restore_a_generator_that_other_runs_share():
    shared, draws = np.random.default_rng(), []
    ledger = PrivacyLedger(None, epsilon=0.1)

    def run(_):
        draws.append(shared.random())
        if len(draws) == 1:
            raise KeyboardInterrupt
        return None, 0

    with ThreadPoolExecutor(1) as pool:
        tune(run, [0], privacy=PURE, stopping=Fixed(1), ledger=ledger, name="a", executor=pool)
    assert len(set(draws)) == 2
