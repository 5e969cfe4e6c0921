"""The owned mode: what one person can move, what the noise is, and what is released."""

import copy
import functools
import itertools
import math
import multiprocessing
import os
import pickle
import random
import signal
import sqlite3
import subprocess
import sys
import threading
import time
from collections import UserDict
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import closing, suppress
from pathlib import Path

import numpy as np
import pytest
from scipy import stats

from peekless import (
    DpSgd,
    Fixed,
    Gaussian,
    InputError,
    JobExecutor,
    PeeklessWarning,
    PrivacyLedger,
    PrivateTrainer,
    calibrate,
    tune,
    tune_model,
    tune_within,
)
from peekless._privacy.execution.usage import recording_usage
from peekless._privacy.mechanisms.people import chosen
from peekless._privacy.sampling.noise import RandomSource
from tests.privacy.laws import fits, fits_curve

pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("ignore:With epsilon")]
ROOT = Path(__file__).parents[2]
ONE_STEP, NOISE = {"rate": 1.0, "steps": 1, "clip": 0.01}, Gaussian(2.0)


@pytest.fixture(autouse=True, scope="module")
def _torch():
    """Imported late, so that collecting the quick suite does not pay for it."""
    global torch, nn, descent, models
    import torch
    from torch import nn

    from peekless._integrations.torch import descent
    from tests.privacy import models


@pytest.fixture
def sums(monkeypatch):
    """Each step's sum before its noise, and the deviation of that noise."""
    seen, real = [], descent.with_noise
    monkeypatch.setattr(descent, "with_noise", lambda *given: (seen.append(given[1:]), real(*given))[1])
    return seen


@pytest.fixture
def scored(monkeypatch):
    """The values that each score was made from."""
    from peekless._integrations.torch import trainer

    seen, real = [], trainer.private_score
    monkeypatch.setattr(
        trainer, "private_score", lambda values, **how: (seen.append(values), real(values, **how))[1]
    )
    return seen


def trainer_of(model, rows, people, **more):
    terms = {"loss": nn.functional.cross_entropy, "score": models.right, "size": 100} | more
    return PrivateTrainer(lambda _: model, rows, people=people, **terms)


def small_search(grid=None, **more):
    given = models.small_task() | {"epsilon": 3.0, "delta": 1e-6, "runs": 4} | more
    return tune_model(candidates=grid or {"rate": [1e-9, 3], "steps": [5]}, **given)


KINDS = [
    "mlp",
    "cnn",
    "embedding",
    "attention",
    "lstm",
    "batch norm",
    "tied",
    "class weights",
    "tokens",
    "memory",
]


@pytest.mark.parametrize("kind", KINDS)
def test_no_person_moves_the_sum_or_the_score_by_more_than_was_priced(kind, sums, scored):
    model, draw, terms = models.case(kind)
    counts = [1] * 9 + [2, 2, 3]
    people = [person for person, count in enumerate(counts) for _ in range(count)]
    rows = [draw(1) for _ in people]

    def measured(added, ids):
        trainer = trainer_of(model, added + rows, ids + people, **terms)
        trainer._key = b"one split"
        trainer.train(ONE_STEP, NOISE)
        trainer.run(ONE_STEP | {"rate": 1e-30}, NOISE, NOISE)
        return sums[-2][0], sums[-1][0], np.clip(np.nan_to_num(scored[-1]), 0, 1).sum()

    without, names = measured([], []), np.array(list("abcdefghijklmnopqr"))
    side = chosen([name.encode() for name in names], 0.25, b"split" + b"one split")
    held_out, trained_on = names[side], names[~side]
    for person, added in zip(
        [*held_out[:2], *trained_on[:3]],
        [[draw(1)], [draw(1e4)], [draw(1)] * 8, [draw(3) for _ in "ab"], [draw(1)]],
        strict=True,
    ):
        whole, trained, score = (
            b - a for a, b in zip(without, measured(added, [person] * len(added)), strict=True)
        )
        assert whole.norm() <= 1 and trained.norm() <= 1 and -1e-5 <= score <= 1 + 1e-5
        assert trained.norm() < 1e-4 if person in held_out else abs(score) < 1e-5
        expected = models.clipped_gradient(model, terms.get("loss", nn.functional.cross_entropy), added, 0.01)
        assert torch.allclose(whole.float(), expected, atol=2e-3)
    # The broken variant clips rows, not people.
    assert (measured([draw(1)] * 8, list("stuvwxyz"))[0] - without[0]).norm() > 4


def test_a_person_who_raises_or_is_not_finite_gives_zero_and_moves_nobody(sums, capfd, recwarn):
    model, draw, _ = models.case("mlp")
    rows = [draw(1) for _ in range(60)]
    x, y = rows[0]
    odd = [(x * math.nan, y), (x * math.inf, y), (x, y + 99), (x[:2], y), (x.double(), y), None, ("text", y)]
    trainer_of(model, rows, range(60)).train(ONE_STEP, NOISE)
    trainer = trainer_of(model, [*rows, *odd, (x, y)], [*range(60 + len(odd)), None])
    trainer.train(ONE_STEP, NOISE)
    assert torch.allclose(sums[0][0], sums[1][0], atol=1e-4) and sums[0][0].norm() > 1
    assert math.isfinite(trainer.run(ONE_STEP, NOISE, NOISE)[1])
    assert capfd.readouterr() == ("", "") and not recwarn


@pytest.mark.filterwarnings("ignore:.*(nested|quantize|MaskedTensor)")
def test_a_sparse_row_is_read_as_dense_and_no_kind_of_tensor_stops_the_reading(sums):
    model, draw, _ = models.case("mlp")
    *rows, (x, y) = (draw(1) for _ in range(9))
    odd = (
        torch.nested.nested_tensor([x], layout=torch.jagged),
        torch.masked.masked_tensor(x, x > 0),
        torch.quantize_per_channel(x, torch.ones(5), torch.zeros(5).long(), 0, torch.qint8),
    )
    for added in [x], [x.to_sparse(), *odd]:
        given = rows + [(each, y) for each in added]
        trainer_of(model, given, range(len(given))).train(ONE_STEP, NOISE)
    assert torch.allclose(sums[0][0], sums[1][0], atol=1e-4)


def test_rows_of_unrelated_kinds_of_tensor_are_all_read(sums):
    model, draw, _ = models.case("mlp")
    rows = [draw(1) for _ in range(4)]
    for given in rows, [(x.as_subclass(type("Own", (torch.Tensor,), {})), y) for x, y in rows]:
        trainer_of(model, given, range(4)).train(ONE_STEP, NOISE)
    assert torch.allclose(sums[0][0], sums[1][0], atol=1e-4)


def summed_under_one_key(sums, model, rows, people, **terms):
    with recording_usage(RandomSource.keyed(b"key"), []):
        trainer_of(model, rows, people, **terms).train(ONE_STEP, NOISE)
    return sums[-1][0]


@pytest.mark.parametrize(
    "source",
    [
        "python",
        "numpy",
        "held numpy",
        "global numpy",
        "held torch",
        "new torch",
        "torch by place",
        "torch seed",
    ],
)
def test_a_draw_that_is_not_each_persons_own_does_not_depend_on_their_company(source, sums, monkeypatch):
    """The first newcomer shifts everyone's place. The second raises, and so splits a chunk."""
    model, rows = models.Drawing(40, source), [(x, 0) for x in torch.eye(40)]

    def loss(output, target):
        return output.sum() * torch.ones(1).index_select(0, target).sum()

    without = summed_under_one_key(sums, model, rows, range(1, 41), loss=loss)
    for target, moved in (0, 1), (7, 0):
        added = summed_under_one_key(sums, model, [(torch.ones(40), target), *rows], range(41), loss=loss)
        assert (added - without).norm() == pytest.approx(moved, abs=0.01) and without.norm() > 5
    if source in ("python", "numpy", "global numpy"):  # The broken variant lets each call draw on.
        from peekless._integrations.torch import gradients

        real = gradients.PerPerson._over
        monkeypatch.setattr(gradients.PerPerson, "_over", lambda *given: real(*given[:-1], lambda: None))
        whole, split = (
            summed_under_one_key(sums, model, added + rows, range(40 + len(added)), loss=loss)
            for added in ([], [(torch.ones(40), 7)])
        )
        assert (whole - split).norm() > 4


def test_a_call_that_seeds_only_a_gpus_generator_is_not_taken_in_company(monkeypatch):
    from peekless._integrations.torch.gradients import _Tape

    monkeypatch.setattr(torch.cuda, "default_generators", (stand_in := torch.Generator(),))
    with _Tape([], {}), pytest.raises(RuntimeError, match="alone"):
        stand_in.manual_seed(0), torch.rand(())


def test_dropout_is_drawn_for_each_person_apart(sums):
    model = nn.Sequential(nn.Dropout(), nn.Linear(200, 1, bias=False))
    total = summed_under_one_key(
        sums, model, [(x, 0) for x in torch.eye(200)], range(200), loss=models.summed
    )
    halves = summed_under_one_key(sums, model, [(torch.ones(200), 0)] * 200, range(200), loss=models.summed)
    assert 70 < total.sum() < 130 and halves.min() > 5 and len(halves.unique()) > 100


def test_a_scripts_seed_does_not_tie_a_random_transform_to_a_rows_position():
    def read():
        torch.manual_seed(0), random.seed(0)
        models._GENERATOR.bit_generator.state = np.random.PCG64(0).state
        data = models.Jittered(torch.ones(50, 1), torch.zeros(50))
        return trainer_of(nn.Linear(1, 1), data, range(50))._people.groups[0].rows[0][0]

    assert (read() != read()).all()


def test_a_layer_that_writes_to_a_frozen_parameter_reaches_no_other_call_nor_the_output(sums):
    trainer = trainer_of(models.Counting(), [(torch.zeros(1), 0)] * 40, range(40), loss=models.summed)
    assert trainer.train(ONE_STEP | {"clip": 100}, NOISE)["calls"] == 0
    assert sums[0][0][1] == pytest.approx(0.4, rel=0.01)


def test_a_loss_with_a_running_mean_carries_nothing_from_one_person_to_the_next(sums):
    rows = [(x, 0) for x in torch.eye(40)]

    def moved(loss_of):
        model = nn.Linear(40, 1, bias=False).apply(lambda layer: nn.init.ones_(layer.weight))
        without, added = (
            summed_under_one_key(sums, model, first + rows, range(len(first) + 40), loss=loss_of())
            for first in ([], [(torch.full([40], -1e9), 0)])
        )
        return (added - without).norm()

    assert moved(models.Centred) <= 1
    assert moved(lambda: models.Centred().forward) > 10  # The broken variant: a method is not copied.


def test_a_loss_that_exits_at_a_nan_drops_that_person_alone(sums):
    def loss(output, _):
        return output.sum() if output.isfinite().all() else sys.exit(1)

    rows = [(torch.ones(1), 0), (torch.ones(1) * math.nan, 0)]
    assert 0.99 < summed_under_one_key(sums, nn.Linear(1, 1), rows, range(2), loss=loss).norm() <= 1


def test_rounding_in_a_sum_over_many_people_stays_within_what_was_priced():
    from peekless._integrations.torch.gradients import _SHORTER, _clipped_sums

    ones = torch.ones(200_000, 1)
    totals = [
        next(_clipped_sums([(ones[:size], ones[:size])], 0.5)).item() for size in range(199_980, 200_000)
    ]
    assert np.diff(totals) == pytest.approx(_SHORTER, abs=1e-6)


@pytest.mark.parametrize("frozen", [False, True])
def test_an_embedding_that_rescales_what_it_looks_up_does_not_show_who_was_there(frozen, sums):
    model, draw, _ = models.case("embedding")
    model.embed.max_norm, rows = 0.1, [draw(1) for _ in range(6)]
    model.embed.requires_grad_(not frozen)
    for size in 5, 6:
        trainer = trainer_of(model, rows[:size], range(size))
        weights = trainer.train(ONE_STEP | {"rate": 1e-30}, NOISE)
        assert torch.equal(weights["embed.weight"], model.embed.weight)
    assert 0.99 < (sums[1][0] - sums[0][0]).norm() <= 1


def test_a_persons_rows_may_differ_in_shape_and_be_dicts(sums):
    model, _, _ = models.case("embedding")
    rows = [(torch.arange(length), 1) for length in (3, 5, 3)]
    trainer_of(models.Keyed(model), [(UserDict(tokens=x), y) for x, y in rows], ["a"] * 3).train(
        ONE_STEP, NOISE
    )
    expected = models.clipped_gradient(model, nn.functional.cross_entropy, rows, 0.01)
    assert torch.allclose(sums[0][0].float(), expected, atol=2e-3)


def test_batches_and_noise_have_their_laws_and_not_those_a_tenth_off(sums):
    model = nn.Linear(400, 1, bias=False)
    gradients = []
    optimizer = lambda weights, _: models.Recording(weights, gradients)  # noqa: E731
    trainer = trainer_of(
        model, [(x, 0) for x in torch.eye(400)], range(400), loss=models.summed, optimizer=optimizer
    )
    trainer.train({"rate": 1, "steps": 100, "batch": 30}, DpSgd(1.5, 0.3, 100))
    taken = torch.stack([total for total, _ in sums]).numpy()
    pairs = list(zip(taken[::2].round().flat, taken[1::2].round().flat, strict=True))
    noise = torch.stack(gradients).flatten(1).numpy() * 30 - taken

    def law(rate):
        return {(a, b): (rate if a else 1 - rate) * (rate if b else 1 - rate) for a in (0, 1) for b in (0, 1)}

    assert [fits(pairs, law(0.3 * off)) for off in (1, 0.9, 1.1)] == [True, False, False]
    assert [fits_curve(noise.flatten(), stats.norm(0, 1.5 * off)) for off in (1, 0.9, 1.1)] == [
        True,
        False,
        False,
    ]
    assert np.abs(np.corrcoef(noise) - np.eye(100)).max() < 0.3  # No step repeats another's.


def test_an_empty_batch_still_gets_its_noise(sums):
    model, draw, _ = models.case("mlp")
    weights = trainer_of(model, [draw(1)], [0]).train(ONE_STEP | {"batch": 1e-12}, NOISE)
    assert not sums[0][0].any() and not torch.equal(weights["0.weight"], model[0].weight)


@pytest.mark.parametrize("through", ["trainer", "tune_model"])
def test_an_audit_stays_under_epsilon_and_catches_halved_noise(through, monkeypatch):
    """Each of 500 people moves one weight, and nobody moves 500 others: so each pair of weights is two neighbours."""
    epsilon, delta = 1.0, 0.01
    terms = {"loss": models.summed, "score": models.summed, "people": range(500), "size": 500}
    given = models.zeros, torch.utils.data.TensorDataset(torch.eye(1000)[:500], torch.zeros(500))
    candidate, lone = {"rate": 1.0, "steps": 2}, calibrate(epsilon, delta, stopping=Fixed(1))
    trainer = PrivateTrainer(*given, **terms)

    def released():
        if through == "trainer":
            return trainer.train(candidate, lone)
        return tune_model(*given, [candidate], **terms, epsilon=epsilon, delta=delta, runs=1).output

    def least_epsilon():
        present, absent = -torch.stack([released()["weight"].view(2, 500) for _ in range(40)], 1).flatten(1)
        size, bounds = len(present), []
        for cut in absent.std() * torch.tensor([1.0, 1.5, 2.0]):
            hits, false = int((present > cut).sum()), int((absent > cut).sum())
            low, high = (
                stats.beta.ppf(1e-3, hits, size - hits + 1),
                stats.beta.isf(1e-3, false + 1, size - false),
            )
            bounds.append(math.log((low - delta) / high))
        return max(bounds)

    assert 0.3 < least_epsilon() <= epsilon
    real = descent.with_noise
    monkeypatch.setattr(descent, "with_noise", lambda source, total, size: real(source, total, size / 2))
    assert least_epsilon() > epsilon


@pytest.mark.parametrize("batch", [None, 250])
def test_the_noise_that_is_added_is_that_which_is_priced(batch, sums):
    result = small_search({"rate": [0.1, 3], "steps": [5], "batch": [batch]})
    assert 2.9 < result.epsilon(1e-6) <= 3
    settings, searched, last = result._settings, sums[0][1], sums[-1][1]
    longer = 15 if batch else 20
    assert [size for _, size in sums] == [searched] * 10 + [last] * longer
    for declared, ran in (settings.search.privacy, (searched, 5)), (settings.final, (last, longer)):
        if batch is None:
            assert ran[0] / math.sqrt(ran[1]) == pytest.approx(declared.noise_multiplier, rel=1e-12)
        else:
            from peekless._privacy.accountant.gaussian import least_shift

            shift = least_shift([DpSgd(ran[0], 0.25, ran[1])], declared.delta)
            assert 0.99 < shift * declared.noise_multiplier <= 1


def test_the_last_runs_rate_times_its_steps_rises_as_its_noise_falls(sums):
    gradients, task = [], models.small_task()
    grid = {"rate": range(1, 10), "steps": [1]}
    small_search(grid, optimizer=lambda weights, _: models.Recording(weights, gradients), runs=9, miss=1e-6)
    searched, (total, last) = sums[0][1], sums[-1]
    assert len(sums) == 9 + 8 and searched / (last / 8**0.5) == pytest.approx(27**0.5, rel=0.01)
    noisy = gradients[-1].flatten() * task["size"] / (27**0.75 / 8)
    assert torch.allclose(noisy, total[:6].float(), atol=6 * last)


def test_a_model_made_outside_is_never_changed_and_the_result_holds_plain_tensors_alone():
    model = nn.Sequential(models.Remembering(3, 4), nn.BatchNorm1d(4), nn.Linear(4, 4), nn.Linear(4, 2))
    model[2].requires_grad_(False)
    before = copy.deepcopy(model.state_dict())
    few = {"data": torch.utils.data.Subset(models.small_task()["data"], range(20)), "people": range(20)}
    result = small_search(
        {"rate": [0.1], "steps": [3]}, make_model=lambda _: model, optimizer=torch.optim.Adam, **few
    )
    assert all(torch.equal(before[name], each) for name, each in model.state_dict().items())
    assert model[0].last is None and type(result.output) is dict
    moved = {name for name, each in result.output.items() if not torch.equal(before[name], each)}
    assert moved == {f"{layer}.{part}" for layer in "013" for part in ("weight", "bias")}
    for each in result.output.values():
        assert type(each) is torch.Tensor and not each.requires_grad and not vars(each)
        assert each.untyped_storage().nbytes() == each.nbytes
    assert len(pickle.dumps(result)) < 8000


@pytest.mark.filterwarnings("ignore:.*torch.jit")
@pytest.mark.parametrize("reached", ["layer", "scripted layer", "method"])
def test_a_lambda_cannot_carry_rows_into_a_shared_frozen_layer_and_so_into_the_output(reached, monkeypatch):
    from peekless._integrations.torch import gradients

    backbone = nn.BatchNorm1d(1).requires_grad_(False)
    backbone = torch.jit.script(backbone) if reached == "scripted layer" else backbone
    method = "forward" if reached == "method" else "__call__"
    few = {"data": [(torch.arange(3.0) + 777, 0)] * 40, "people": range(40)}
    search = functools.partial(
        small_search, {"rate": [1], "steps": [1]}, make_model=lambda _: models.Headed(backbone, method), **few
    )
    with pytest.raises(InputError, match="names `self`"):
        search()
    assert backbone.num_batches_tracked == 0
    monkeypatch.setattr(gradients._Shunning, "check", lambda *_: None)  # As if the trial had missed it.
    assert search().output["0.running_mean"] == 0 == backbone.num_batches_tracked
    spare = gradients._with_spare_buffers
    monkeypatch.setattr(gradients, "_with_spare_buffers", lambda _: spare(nn.Module()))  # The broken variant.
    assert search().output["0.running_mean"] > 500


@pytest.mark.parametrize("start", [None, 0.0])
def test_a_hook_that_assigns_to_the_originals_buffer_carries_no_row_into_the_output(start):
    model = nn.Linear(3, 2)
    model.register_buffer("last", None if start is None else torch.tensor(start))
    model.register_forward_hook(
        lambda _, given, __: setattr(model, "last", torch.tensor(given[0].max().item()))
    )
    few = {"data": [(torch.arange(3.0) + 777, 0)] * 40, "people": range(40)}
    output = small_search({"rate": [1], "steps": [1]}, make_model=lambda _: model, **few).output
    assert output.get("last") == start == model.last


def test_it_learns_and_its_report_names_the_person_and_what_is_trusted():
    result, task = small_search(), models.small_task()
    model, (x, y) = task["make_model"](None), task["data"].tensors
    model.load_state_dict(result.output)
    assert result.candidate["rate"] == 3 and models.right(model(x), y).float().mean() > 0.9
    assert result.score != round(result.score * 250) / 250  # not an exact count
    report = " ".join(result.report().split())
    assert "one person, with all their rows" in report and "use no other person's data" in report
    assert "check" not in report.lower()


def test_a_score_may_be_a_plain_number_and_an_optimiser_a_partial_class():
    result = small_search(
        {"rate": [3], "steps": [5]},
        score=lambda output, target: models.right(output, target).numpy().mean(),
        optimizer=functools.partial(torch.optim.SGD, momentum=0.5),
    )
    assert result.score > 0.7


def test_an_optimiser_sees_only_noisy_sums_however_it_steps(sums):
    gradients = []
    model, draw, _ = models.case("mlp")
    optimizer = lambda weights, _: models.Recording(weights, gradients)  # noqa: E731
    trainer_of(model, [draw(1)], [0], optimizer=optimizer).train({"rate": 1, "steps": 4}, Gaussian(500))
    assert len(sums) == len(gradients) == 4 and all(each.std() > 5 for each in gradients)


def test_a_run_follows_its_seed_alone_even_on_threads_and_with_dropout():
    task = models.small_task(dropout=0.5)
    trainer = PrivateTrainer(**task)

    def trained(key):
        with recording_usage(RandomSource.keyed(key), [], b"search"):
            weights, score = trainer.run({"rate": 1, "steps": 20, "batch": 300}, NOISE, NOISE)
        return weights["1.weight"].tolist(), score

    with ThreadPoolExecutor(3) as pool:
        first, again, other = pool.map(trained, [b"a", b"a", b"b"])
    assert first == again == trained(b"a") != other


def test_a_seed_in_make_model_fixes_neither_the_noise_nor_the_dropout(sums):
    task = models.small_task(dropout=0.5)
    make = task.pop("make_model")
    trainer = PrivateTrainer(lambda c: (torch.manual_seed(0), make(c))[1], **task)
    first, second = (trainer.train(ONE_STEP, NOISE)["1.weight"] for _ in range(2))
    assert not torch.equal(first, second) and not torch.equal(sums[0][0], sums[1][0])


def test_a_searchs_runs_share_one_secret_split(scored):
    task = models.small_task() | {"score": lambda _, target: target / 1000, "loss": models.summed}
    task["data"] = torch.utils.data.TensorDataset(torch.randn(1000, 3), torch.arange(1000))
    trainer = PrivateTrainer(**task)
    for _ in range(2):
        tune(
            lambda c: trainer.run(c, NOISE, NOISE),
            [ONE_STEP],
            privacy=NOISE,
            validation=NOISE,
            stopping=Fixed(2),
        )
    first, again, other, _ = (set(each) for each in scored)
    assert first == again and 30 < len(first & other) < 100 and 190 < len(first) < 310


def test_a_sampler_that_keeps_a_position_is_drawn_before_any_run(sums):
    counter, during = itertools.count(1), set()

    def sampler(_):
        during.add(len(sums))
        return {"rate": next(counter), "steps": 1}

    assert not small_search(sampler, runs=45).empty
    assert (during, next(counter)) == ({0}, 451)


def test_reading_the_data_again_or_editing_a_candidate_changes_no_step(sums):
    def make_model(candidate):
        candidate.update(steps=180, clip=1e9)
        task["data"][0][0].mul_(1e6)
        return nn.Linear(3, 2)

    task = models.small_task()
    result = small_search({"rate": [1], "steps": [4]}, make_model=make_model, data=task["data"])
    assert (result.candidate, len(sums)) == ({"rate": 1, "steps": 4}, 4 + 8)


@pytest.mark.parametrize("kind", ["pool", "jobs"])
def test_other_processes_give_the_same_model(kind):
    how = {"grid": {"rate": [1], "steps": [3]}, "make_model": models.linear, "seed": 0}
    with (
        ProcessPoolExecutor(1, multiprocessing.get_context("spawn"))
        if kind == "pool"
        else JobExecutor() as executor
    ):
        there, here = small_search(executor=executor, **how), small_search(**how)
    assert there.score == here.score and torch.equal(there.output["weight"], here.output["weight"])


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux forks")
def test_a_forked_pool_works_after_torch_has_used_its_threads_and_with_rows_of_many_shapes():
    script = "from tests.privacy.models import forked; forked()"
    with subprocess.Popen([sys.executable, "-c", script], cwd=ROOT, start_new_session=True) as process:
        try:
            assert process.wait(timeout=120) == 0
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)


def test_the_trainer_serves_tune_within_with_batches():
    trainer = PrivateTrainer(**models.small_task())
    result = tune_within(
        lambda candidate, noise: trainer.run(candidate, noise.training, noise.scoring),
        [{"rate": 3, "steps": 10, "batch": 200}],
        **{"epsilon": 3, "delta": 1e-6, "runs": 1, "dp_sgd": trainer.schedule},
    )
    assert result.score > 0.7
    with pytest.raises(InputError, match="steps=10"):
        trainer.train(result.candidate, DpSgd(1.0, 0.2, 9))


def test_a_plan_that_is_likely_to_miss_says_so_before_the_charge_and_in_its_report():
    ledger, grid = PrivacyLedger(None, epsilon=3, delta=1e-6), {"rate": range(1, 31), "steps": [1]}
    with pytest.warns(PeeklessWarning, match="no good candidate with chance"):
        assert "no good candidate" in small_search(grid, ledger=ledger, name="a").report()


WRONG = {
    "needs a .rate.": lambda: {"grid": {"lr": [1], "steps": [5]}},
    "steps must be": lambda: {"grid": {"rate": [1], "steps": [5, 0.5]}},
    "clip must be": lambda: {"grid": {"rate": [1], "steps": [5], "clip": [0]}},
    "as long as data": lambda: {"people": range(999)},
    "has an id": lambda: {"people": [None] * 1000},
    "as a pair": lambda: {"data": [torch.zeros(3)] * 1000},
    "indexed": lambda: {"data": torch.utils.data.DataLoader([1])},
    "makes a model": lambda: {"make_model": nn.Linear(3, 2)},
    "must return a torch": lambda: {"make_model": lambda _: None},
    "cannot be multiplied": lambda: {"make_model": lambda _: nn.Linear(4, 2)},
    "KeyError": lambda: {"make_model": lambda candidate: nn.Linear(3, candidate["width"])},
    "made-up rows.*NoneType": lambda: {"score": lambda output, target: None},
    "made-up rows.*closure": lambda: {"optimizer": torch.optim.LBFGS},
    "one row or with several": lambda: {"score": lambda output, target: output.squeeze().argmax(1) == target},
    "names `self`": lambda: {"make_model": lambda _: models.Closing()},
    "score gave -": lambda: {"score": lambda output, target: -nn.functional.cross_entropy(output, target)},
    "delta above 0": lambda: {"delta": 0},
    "size": lambda: {"size": 0},
}


def test_a_trainer_alone_names_a_slip_in_place_of_training_on_noise():
    trainer = PrivateTrainer(**models.small_task() | {"make_model": lambda _: nn.Linear(4, 2)})
    with pytest.raises(InputError, match="cannot be multiplied"):
        trainer.train(ONE_STEP, NOISE)


def test_a_slip_that_only_the_workers_have_is_named_before_anything_is_spent():
    here, ledger = threading.get_ident(), PrivacyLedger(None, epsilon=3, delta=1e-6)
    how = {"make_model": lambda _: nn.Linear(3 + (threading.get_ident() != here), 2), "name": "a"}
    with ThreadPoolExecutor(1) as pool, pytest.raises(InputError, match="cannot be multiplied"):
        small_search(executor=pool, ledger=ledger, **how)
    assert ledger.charges == ()


def test_a_refusal_does_not_show_how_many_rows_anyone_has():
    with pytest.raises(InputError, match="1x3 and 4x2"):
        small_search(make_model=lambda _: nn.Linear(4, 2), people=[0] * 17 + [1] * 983)


@pytest.mark.parametrize("words", WRONG)
def test_a_slip_is_named_before_anything_is_spent(words):
    ledger = PrivacyLedger(None, epsilon=3, delta=1e-6)
    with pytest.raises(InputError, match=words):
        small_search(ledger=ledger, name="a", **WRONG[words]())
    assert ledger.charges == ()


def test_killed_on_dask_with_runs_in_flight_it_resumes_to_the_same_model_and_one_charge(tmp_path):
    command = [sys.executable, "-m", "tests.privacy.models", tmp_path]
    with subprocess.Popen(command, cwd=ROOT, start_new_session=True) as process:
        try:
            deadline = time.monotonic() + 120
            while len(list(tmp_path.glob("waiting-*"))) < 2:
                assert process.poll() is None and time.monotonic() < deadline
                time.sleep(0.05)
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
    with closing(sqlite3.connect(tmp_path / "ledger")) as connection:
        assert connection.execute("SELECT count(*) FROM flights").fetchone() == (2,)
    with PrivacyLedger(tmp_path / "ledger") as ledger:
        ledger.backup(tmp_path / "copy")
    resumed, alone = models.resumable(tmp_path / "ledger", on_dask=True), models.resumable(tmp_path / "copy")
    assert (resumed.candidate, resumed.score) == (alone.candidate, alone.score)
    assert all(torch.equal(each, alone.output[name]) for name, each in resumed.output.items())
    assert len(PrivacyLedger(tmp_path / "ledger").charges) == 1


def test_the_digits_are_learned_at_an_epsilon_of_one(shared):
    """The benchmark's mean needs many searches. One is within three of their deviations of it."""
    from benchmarks.private_tuning import SETTINGS, Task

    assert Task(SETTINGS["digits"], shared / "data" / "mnist_5k.csv.gz").tuned(seed=0) > 0.77


def test_the_adult_example_stays_within_its_total(shared, capsys):
    from examples import tune_adult

    tune_adult.main([str(shared / "data" / "adult.csv.gz")])
    report = " ".join(capsys.readouterr().out.split())
    assert 2.9 < float(report.split("ε = ")[1].split()[0]) <= 3
    assert float(report.split("score of ")[1].split()[0]) > 0.79
