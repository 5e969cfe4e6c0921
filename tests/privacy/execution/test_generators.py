"""Every run gets generators that no other run has seen, and that nobody can read afterwards."""

import copy
import functools
import itertools
import multiprocessing
import os
import random
import types
from concurrent.futures import ProcessPoolExecutor

import numpy as np
import pytest
from scipy import stats

from peekless import Fixed, PercentileTest, PrivateLadder, PureDp, TwoStageSelection, private_score, tune
from peekless._privacy.execution.generators import reseed_globals
from peekless._privacy.sampling.noise import RandomSource

PURE = PureDp(0.01)


def searched(run):
    tune(run, [0], privacy=PURE, stopping=Fixed(4))


def walked(run):
    PercentileTest(0.5, PURE, 1).above(lambda: run(0))


def climbed(run):
    ladder = PrivateLadder(PURE, 1, releases=1, start=9)
    ladder.search(run, lambda: 0, lambda *_: None, submissions=4)


def staged(run):
    TwoStageSelection([9], PURE, 1).select(run, [0])


each_mechanism = pytest.mark.parametrize("mechanism", [searched, walked, climbed, staged])


@each_mechanism
def test_a_run_that_ends_by_seeding_does_not_fix_the_next_runs_noise(mechanism):
    draws = []

    def run(_):
        draws.extend([random.random(), np.random.random()])  # noqa: NPY002
        random.seed(0)
        np.random.seed(0)  # noqa: NPY002
        return None, 0

    mechanism(run)
    assert len(set(draws)) == len(draws) >= 8


@each_mechanism
def test_the_generators_are_not_left_where_the_runs_left_them(mechanism):
    """A checkpoint saves their states, from which the runs' noise can be worked back."""
    held, left = np.random.default_rng(), []

    def states():
        return random.getstate(), np.random.get_state()[1].tobytes(), held.bit_generator.state  # noqa: NPY002

    mechanism(lambda _: (left.append(states()), 0))
    assert all(now != then for now, then in zip(states(), left[-1], strict=True))


@pytest.mark.parametrize(
    "make",
    [
        np.random.default_rng,
        np.random.RandomState,
        lambda seed: np.random.RandomState(np.random.PCG64(seed)),
        random.Random,
    ],
)
def test_a_generator_of_any_kind_that_a_run_holds_is_reseeded(make):
    def first_draw():
        return tune(lambda _, held=make(0): (held.random(), 0), [0], privacy=PURE, stopping=Fixed(1)).output  # noqa: B008

    assert first_draw() != first_draw()


def in_a_module(rng):
    config = types.ModuleType("config")
    config.rng = rng
    return lambda: config.rng.random()


def in_a_class(rng):
    class Trainer:
        generator = rng

        def draw(self):
            return self.generator.random()

    return Trainer().draw


def behind_a_cache(_):
    get = functools.cache(lambda: np.random.default_rng(0))
    get()
    return lambda: get().random()


# Each makes, from a generator, a function that draws from it or from one that comes of it.
WAYS = {
    "spawn": lambda rng: lambda: rng.spawn(1)[0].random(),
    "spawn of bits": lambda rng: lambda bits=rng.bit_generator: bits.spawn(1)[0].random_raw(),
    "spawn of seeds": lambda rng: (
        lambda seeds=rng.bit_generator.seed_seq: seeds.spawn(1)[0].generate_state(2).sum()
    ),
    "seeds": lambda rng: lambda: np.random.default_rng(rng.bit_generator.seed_seq).random(),
    "jump": lambda rng: lambda: rng.bit_generator.jumped().random_raw(),
    "copy": lambda rng: lambda: copy.deepcopy(rng).spawn(1)[0].random(),
    "legacy spawn": lambda rng: functools.partial(
        lambda old: np.random.default_rng(old).spawn(1)[0].random(), np.random.RandomState(rng.bit_generator)
    ),
    "method": lambda rng: rng.random,
    "children": lambda rng: functools.partial(lambda children: children[-1].random(), rng.spawn(300)),
    "settings": lambda rng: functools.partial(
        lambda config: config["a"].rng.random(), {"a": types.SimpleNamespace(rng=rng)}
    ),
    "far down a list": lambda rng: functools.partial(lambda items: items[-1].random(), [*range(500), rng]),
    "after many objects": lambda rng: functools.partial(
        lambda items: items[-1][0].random(), [*([number] for number in range(6000)), [rng]]
    ),
    "scipy": lambda rng: functools.partial(stats.norm.rvs, random_state=rng),
    "module": in_a_module,
    "class": in_a_class,
    "cache": behind_a_cache,
}


@pytest.mark.parametrize("way", WAYS)
def test_no_way_of_using_a_held_generator_repeats_noise(way):
    if way == "legacy spawn" and np.lib.NumpyVersion(np.__version__) < "2.2.0":
        pytest.skip("default_rng takes a RandomState only from NumPy 2.2")
    draws = []
    for _ in range(2):
        draw = WAYS[way](np.random.default_rng(0))
        searched(lambda _, draw=draw: (draws.append(draw()), 0))
    assert len(set(draws)) == len(draws) == 8


@each_mechanism
def test_a_generator_does_not_count_the_runs_that_spawned_from_it(mechanism):
    held, seeds = np.random.default_rng(0), np.random.SeedSequence(0)
    first = held.bit_generator.seed_seq.state
    mechanism(lambda _: ((held.spawn(1), seeds.spawn(1)), 0))
    assert held.bit_generator.seed_seq.n_children_spawned == seeds.n_children_spawned == 0
    assert held.bit_generator.seed_seq.state != first


def test_generators_in_a_candidate_are_reseeded():
    def search():
        held = np.random.default_rng(0)
        inside = tune(lambda c: (c["rng"].random(), 0), {"rng": [held]}, privacy=PURE, stopping=Fixed(1))
        return inside.output, held.random()

    assert not set(search()) & set(search())


UNSEEDED = np.random.default_rng()


def logs_a_spawned_draw(log):
    with log.open("a") as file:
        print(UNSEEDED.spawn(1)[0].random(), file=file)
    return None, 0


def test_workers_that_spawn_from_copies_of_one_generator_differ(tmp_path):
    with ProcessPoolExecutor(2, multiprocessing.get_context("fork")) as pool:
        tune(logs_a_spawned_draw, [tmp_path / "log"], privacy=PURE, stopping=Fixed(10), executor=pool)
    assert len(set((tmp_path / "log").read_text().split())) == 10


def test_processes_that_a_run_forks_do_not_repeat_its_noise(tmp_path):
    def draw():
        with (tmp_path / "log").open("a") as file:
            print(UNSEEDED.random(), np.random.random(), private_score([], privacy=PURE, rows=1), file=file)  # noqa: NPY002

    def run(_):
        for _ in range(2):
            if not (child := os.fork()):
                draw()
                os._exit(0)
            os.waitpid(child, 0)
        return draw(), 0

    tune(run, [0], privacy=PURE, stopping=Fixed(1))
    assert len(set((tmp_path / "log").read_text().split())) == 9


@pytest.mark.slow
def test_a_torch_generator_that_a_run_holds_is_reseeded():
    import torch

    def first_draw():
        held = torch.Generator().manual_seed(0)
        return tune(
            lambda _: (torch.rand(2, generator=held).tolist(), 0), [0], privacy=PURE, stopping=Fixed(1)
        ).output

    assert first_draw() != first_draw()


@pytest.mark.slow
def test_torch_gets_more_than_the_32_bits_that_its_own_seeding_keeps(monkeypatch):
    import torch

    assert torch.rand(1, generator=torch.manual_seed(5)) == torch.rand(
        1, generator=torch.manual_seed(5 + 2**40)
    )
    source, high, draws = RandomSource(), itertools.count(1), []
    monkeypatch.setattr(source, "bits", lambda width: (next(high) << 40) % 2**width + 5)
    for _ in range(2):
        reseed_globals(source)
        draws.append(torch.rand(20_000))
    assert not (draws[0][:4] == draws[1][:4]).any()
    assert draws[0].mean() == pytest.approx(0.5, abs=0.01)
