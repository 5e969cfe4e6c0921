"""Runs on real thread pools, forked process pools and a Dask cluster of worker processes."""

import functools
import multiprocessing
import os
import random
import threading
import time
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor

import numpy as np
import pytest

from peekless import EachOnce, Fixed, InputError, PrivacyLedger, PureDp, private_score, tune, tune_within

PURE = PureDp(0.1)
SHARED = np.random.default_rng(0)


def logs_noise(log, candidate):
    draws = [random.random(), np.random.random(), SHARED.random()]  # noqa: NPY002
    score = private_score([1], privacy=PURE, rows=1)
    with log.open("a") as file:
        print(*draws, score, file=file)
    return os.getpid(), score


def returns_a_lambda_at_nine(log, candidate):
    with log.open("a") as file:
        print(candidate, file=file)
    return (lambda: 9) if candidate == 9 else None, candidate


def check_a_dead_workers_run_is_made_again(executor, log):
    def run(candidate, noise):
        draw = noise.rng.random()
        with log.open("a") as file:
            print(candidate, draw, file=file)
        if log.read_text().count(str(draw)) == 1:
            os._exit(1)
        return draw, private_score([1], privacy=noise.scoring, rows=1)

    result = tune_within(run, [5, 9], epsilon=1, delta=0, runs=2, executor=executor, in_flight=2)
    assert log.read_text().splitlines().count(f"{result.candidate} {result.output}") == 2


def check_fresh_noise(executor, log):
    result = tune(
        functools.partial(logs_noise, log), [0], privacy=PURE, stopping=Fixed(20), executor=executor
    )
    draws = np.loadtxt(log)
    assert len(set(draws.flat)) == 80
    assert result.score == draws[:, 3].max()
    assert result.output != os.getpid()


def forked():
    return ProcessPoolExecutor(2, multiprocessing.get_context("fork"))


def test_forked_workers_do_not_repeat_one_anothers_noise(tmp_path):
    np.random.seed(0)  # noqa: NPY002
    with forked() as pool:
        check_fresh_noise(pool, tmp_path / "log")


def test_a_seed_gives_the_same_result_in_any_process(tmp_path):
    run, fixed = (
        functools.partial(logs_noise, tmp_path / "log"),
        {"privacy": PURE, "stopping": Fixed(6), "seed": 3},
    )
    with forked() as pool:
        there, here = tune(run, range(50), executor=pool, **fixed), tune(run, range(50), **fixed)
    assert (there.candidate, there.score) == (here.candidate, here.score)


def test_a_run_that_cannot_reach_the_workers_is_refused_before_the_charge():
    ledger = PrivacyLedger(None, epsilon=1)
    with forked() as pool, pytest.raises(InputError, match="not a lambda"):
        tune(lambda c: (c, c), [1], privacy=PURE, stopping=Fixed(1), executor=pool, ledger=ledger, name="a")
    assert ledger.charges == ()


def test_an_output_that_cannot_come_back_is_a_crash_and_is_not_made_again(tmp_path):
    run = functools.partial(returns_a_lambda_at_nine, tmp_path / "log")
    with forked() as pool:
        assert tune(run, [5, 9], privacy=PURE, stopping=EachOnce(), executor=pool).candidate == 5
    assert sorted((tmp_path / "log").read_text().split()) == ["5", "9"]


class Refuses:
    def __init__(self, error):
        self.error = error

    def __reduce__(self):
        raise self.error


def returns_what_refuses(log, error):
    with log.open("a") as file:
        print(error.__name__, file=file)
    return Refuses(error), 1


@pytest.mark.parametrize(("error", "tries"), [(RuntimeError, 1), (ValueError, 1), (MemoryError, 6)])
@pytest.mark.filterwarnings("ignore:The search is empty")
def test_an_output_may_refuse_to_pickle_with_any_error_that_is_no_accident(tmp_path, error, tries):
    run = functools.partial(returns_what_refuses, tmp_path / "log")
    with forked() as pool:
        assert tune(run, [error], privacy=PURE, stopping=Fixed(1), executor=pool).empty
    assert len((tmp_path / "log").read_text().split()) == tries


def finds_no_room_once(log, words):
    if log.exists():
        return None, 1
    log.touch()
    return Refuses(RuntimeError(words)), 1


@pytest.mark.parametrize(
    "words",
    [
        "unable to resize file </torch_31_18_0> to the right size: File too large (27)",
        "unable to write to file </torch_31_18_0>: No space left on device (28)",
        "Shared memory manager connection has timed out",
    ],
)
def test_a_run_whose_tensors_find_no_shared_memory_is_lost_and_made_again(tmp_path, words):
    run = functools.partial(finds_no_room_once, tmp_path / "log")
    with forked() as pool:
        assert not tune(run, [words], privacy=PURE, stopping=Fixed(1), executor=pool).empty


def test_a_rehearsal_refuses_an_output_only_if_the_executor_cannot_carry_it(tmp_path):
    run = functools.partial(returns_a_lambda_at_nine, tmp_path / "log")
    search = functools.partial(tune, run, privacy=PURE, stopping=Fixed(1), rehearsal=lambda c: run(c))
    with forked() as pool:
        with pytest.raises(InputError, match="executor could not pickle"):
            search([9], executor=pool)
        assert search([5], executor=pool).candidate == 5
    with ThreadPoolExecutor(1) as pool:
        assert search([9], executor=pool).output() == search([9]).output() == 9


def test_as_many_runs_as_asked_are_in_flight_and_no_more():
    barrier, running, most = threading.Barrier(3, timeout=30), set(), []

    def run(candidate):
        running.add(candidate)
        barrier.wait()
        most.append(len(running))
        running.remove(candidate)
        return None, 0

    with ThreadPoolExecutor(8) as pool:
        tune(run, range(9), privacy=PURE, stopping=EachOnce(), executor=pool, in_flight=3)
    assert (max(most), len(most)) == (3, 9)


def test_the_first_run_to_start_and_reach_a_threshold_wins_however_slow():
    def run(seconds):
        time.sleep(seconds)
        return None, 1 - seconds

    with ThreadPoolExecutor(2) as pool:
        fixed = {"privacy": PURE, "stopping": EachOnce(), "threshold": 0, "in_flight": 2}
        assert tune(run, [0.2, 0], executor=pool, **fixed).candidate == 0.2


@pytest.fixture(scope="module")
def client():
    from distributed import Client, LocalCluster

    shape = {"n_workers": 2, "threads_per_worker": 1, "processes": True}
    quiet = {
        "host": "127.0.0.1",
        "dashboard_address": None,
        "scheduler_kwargs": {"dashboard_address": "127.0.0.1:0"},
    }
    with LocalCluster(**shape, **quiet) as cluster, Client(cluster) as client:
        yield client


@pytest.mark.slow
def test_dask_merges_equal_calls_but_not_our_runs(client, tmp_path):
    executor, held = client.get_executor(), np.random.default_rng(0)
    plain = [executor.submit(os.urandom, 8) for _ in range(20)]
    assert len({future.result() for future in plain}) < 20
    check_fresh_noise(executor, tmp_path / "log")

    def run(_):
        with (tmp_path / "closure").open("a") as file:
            print(held.random(), file=file)
        return None, 0

    tune(run, [0], privacy=PURE, stopping=Fixed(20), executor=executor)
    assert len(set(np.loadtxt(tmp_path / "closure"))) == 20


@pytest.mark.slow
def test_dask_never_logs_an_exceptions_text(client):
    def run(candidate):
        if candidate:
            raise ValueError("row " + str(17 * candidate))
        return None, 0

    executor = client.get_executor()
    assert tune(run, [1, 0], privacy=PURE, stopping=EachOnce(), executor=executor).candidate == 0
    executor.submit(run, 2).exception()
    logs = str([client.get_worker_logs(), client.get_scheduler_logs(), client.get_events()])
    assert "row 34" in logs
    assert "row 17" not in logs


@pytest.mark.slow
def test_dask_makes_a_dead_workers_run_again(client, tmp_path):
    check_a_dead_workers_run_is_made_again(client.get_executor(), tmp_path / "log")


@pytest.mark.slow
def test_ray_makes_a_dead_workers_run_again(tmp_path, monkeypatch):
    # These keep Ray on the loopback address, and stop it from sending statistics.
    monkeypatch.setenv("RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER", "0")
    monkeypatch.setenv("RAY_USAGE_STATS_ENABLED", "0")
    monkeypatch.setenv("HOME", str(tmp_path))  # It writes a file there.
    import ray

    from examples.ray_executor import RayExecutor

    assert not ray._private.ray_constants.ENABLE_RAY_CLUSTER
    # Even with statistics off, this process asks the clouds' metadata addresses where it is running.
    monkeypatch.setattr(ray._private.node.Node, "start_api_server", lambda *_, **__: None)
    ray.init(
        "local", num_cpus=2, object_store_memory=10**8, include_dashboard=False, _node_ip_address="127.0.0.1"
    )
    try:
        assert [node["NodeManagerAddress"] for node in ray.nodes()] == ["127.0.0.1"]
        check_a_dead_workers_run_is_made_again(RayExecutor(), tmp_path / "log")
    finally:
        ray.shutdown()
