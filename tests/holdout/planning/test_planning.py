import csv
import gzip
from dataclasses import replace

import numpy as np
import pytest
from scipy.stats import binom, binomtest

from peekless import Holdout
from peekless._holdout.mechanisms.account import OWNER
from peekless._holdout.planning import forecast
from peekless._holdout.planning.gate_power import Release, chance_to_pass
from peekless._holdout.planning.ways import Options, make_plan
from tests.inner import as_team

pytestmark = pytest.mark.filterwarnings("ignore::peekless.PeeklessWarning")


def half_width(answer):
    return (answer.high - answer.low) / 2


def right_or_wrong(truths, rows, generator):
    """Models that find the same rows hard, so that two good ones differ on about 5% of them."""
    hardness = generator.random(rows)
    for truth in truths:
        yield np.where(generator.random(rows) < 0.08, generator.random(rows), hardness) < truth


def tuning(submissions, generator):
    return 0.8 - generator.exponential(0.03, submissions)


def progress(submissions, generator):
    return np.linspace(0.2, 0.8, submissions) - generator.exponential(0.05, submissions).clip(max=0.19)


def climbed(scores, guesses=None):
    """The last answer, and the options that describe the search to `plan`."""
    holdout = Holdout.create(None, items=len(scores[0]), binary=True)
    answers = [
        holdout.submit(row, guess=None if guesses is None else guesses[at]) for at, row in enumerate(scores)
    ]
    improvements = sum(answer.improved for answer in answers) - 1
    return answers[-1], Options(
        len(scores[0]), len(scores), improvements=improvements, score=answers[-1].best_score
    )


@pytest.mark.parametrize(("search", "rows", "submissions"), [(tuning, 5000, 200), (progress, 500, 134)])
@pytest.mark.parametrize(("way", "tolerance"), [("ladder", 0.15), ("ladder_with_guesses", 0.25)])
@pytest.mark.slow
def test_the_ladder_is_forecast_near_real_runs(search, rows, submissions, way, tolerance):
    ratios = []
    for seed in range(3):
        generator = np.random.default_rng(seed)
        truths = search(submissions, generator)
        guesses = [row.mean() for row in right_or_wrong(truths, rows, generator)]
        answer, options = climbed(
            list(right_or_wrong(truths, rows, generator)), None if way == "ladder" else guesses
        )
        ratios.append(make_plan(replace(options, within=0.5)).way(way).half_width / half_width(answer))
    assert np.median(ratios) == pytest.approx(1, abs=tolerance)


@pytest.mark.slow
def test_the_ladder_is_forecast_near_real_histories(shared):
    adult = np.unpackbits(np.load(shared / "data/adult_tuning.npz")["correct_bits"], axis=1)[:, :10_000]
    with gzip.open(shared / "data/swebench_verified_resolved.csv.gz", "rt") as file:
        swebench = np.array([row[1:] for row in csv.reader(file)][1:], float).T
    for scores in (adult, swebench):
        answer, options = climbed(scores)
        assert make_plan(options).way("ladder").half_width == pytest.approx(half_width(answer), rel=0.15)


def test_a_batch_and_a_reserve_are_forecast_exactly():
    plan, best = make_plan(Options(2000, 40)), np.arange(2000) % 10 >= 2
    entries = {f"worse-{at}": best & (np.arange(2000) > 100) for at in range(39)} | {"best": best}
    batch = Holdout.create(None, items=2000, binary=True).submit_batch(entries)
    assert (plan.way("batch").half_width, plan.way("batch").bits) == pytest.approx(
        (half_width(batch), batch.bits)
    )
    holdout = Holdout.create(None, items=2000, binary=True, reserve=np.arange(2000) < 1000)
    holdout.submit(best)
    assert plan.way("reserve").half_width == pytest.approx(half_width(holdout.reveal()))


def test_splitting_is_the_exact_interval_on_each_part():
    low, high = binomtest(80, 100).proportion_ci(1 - 0.05 / 20)
    assert make_plan(Options(2000, 20)).way("splitting").half_width == pytest.approx(
        (high - low) / 2, rel=1e-4
    )


@pytest.mark.parametrize("declared", [None, 5])
def test_teams_are_forecast_exactly_for_batches(declared):
    holdout = Holdout.create(None, items=2000, binary=True, teams=declared)
    for team in (OWNER, "a", "b", "c", "d"):
        answer = as_team(holdout, team).submit_batch(dict.fromkeys("xyz", np.arange(2000) < 1600))
    way = make_plan(Options(2000, 3, teams=5)).way("batch")
    assert (way.per_team_half_width if declared else way.half_width) == pytest.approx(half_width(answer))


@pytest.mark.slow
def test_a_long_search_is_extrapolated_near_playing_it_out(monkeypatch):
    options = Options(10_000, 8000, improvements=6)
    quick = make_plan(options)
    monkeypatch.setattr(forecast, "_PLAYED_OUT", 8000)
    assert quick.way("ladder").bits == pytest.approx(make_plan(options).way("ladder").bits, rel=0.1)


def test_the_rows_said_to_be_needed_are_about_enough():
    plan = make_plan(Options(500, 134, half_width=0.03))
    for way, rows in [("ladder", plan.rows_for_ladder), ("reserve", plan.rows_for_reserve)]:
        assert make_plan(Options(rows, 134)).way(way).half_width == pytest.approx(0.03, rel=0.1)


def bits_of_gates(gates):
    holdout = Holdout.create(None, items=10, binary=True)
    for kind in range(gates):
        holdout.gate(np.arange(10) % 2, at_least=kind % 2)
    return holdout.status().bits


def real_passes(release, rows, gates, runs):
    generator, passes = np.random.default_rng(0), 0
    losing, winning = (release.disagreement - release.ahead) / 2, (release.disagreement + release.ahead) / 2
    for _ in range(runs):
        holdout, draws = Holdout.create(None, items=rows, binary=True), generator.random(rows)
        for kind in range(gates):
            holdout.gate(draws < 0.5, at_least=kind % 2)
        assert holdout.status().bits == pytest.approx(release.bits_spent)
        holdout.set_baseline("prod", draws < 1 - winning)
        passes += holdout.gate(
            draws >= losing, no_worse_than="prod", within=release.within, certify=True
        ).passed
    return passes


@pytest.mark.parametrize("runs", [40, pytest.param(300, marks=pytest.mark.slow)])
@pytest.mark.parametrize(
    ("within", "ahead", "disagreement", "gates", "power"),
    [(0.02, 0, 0.05, 0, 0.9), (0, 0.03, 0.1, 8, 0.8), (0.02, 0, 0.002, 4, 0.8)],
)
def test_the_real_gate_has_the_stated_power_at_the_stated_size(
    within, ahead, disagreement, gates, power, runs
):
    spent = bits_of_gates(gates)
    options = Options(
        1000, 1, within=within, ahead=ahead, disagreement=disagreement, bits_spent=spent, power=power
    )
    gate = make_plan(options).gate
    chance = chance_to_pass(gate.release, gate.rows_needed, 0.95)
    assert power <= chance < power + 0.1
    least, most = binom.interval(0.999, runs, chance)
    assert least <= real_passes(gate.release, gate.rows_needed, gates, runs) <= most


def test_that_check_catches_a_size_that_forgets_the_bits_spent():
    forgetful = make_plan(Options(1000, 1, within=0.02)).gate
    release = Release(0.02, 0, 0.05, bits_of_gates(6))
    assert real_passes(release, forgetful.rows_needed, 6, 60) < binom.interval(0.999, 60, 0.9)[0]


def test_the_rows_a_month_said_to_be_needed_hold_the_width():
    plan = make_plan(Options(1000, 1, half_width=0.06, months=12))
    monthly, generator = plan.upkeep.rows_a_month, np.random.default_rng(1)
    holdout, rows = Holdout.create(None, items=1000, binary=True), 1000
    for _ in range(12):
        holdout.add_rows(items=list(range(rows, rows + monthly)))
        rows += monthly
        for score in generator.normal(0.8, 1.5 * plan.step, 4):
            answer = holdout.estimate(np.arange(rows) < score * rows)
    assert half_width(answer) == pytest.approx(0.06, rel=0.1)
    assert plan.upkeep.half_width > 0.15


def test_a_renewed_edition_is_forecast_near_a_real_one():
    plan, generator = make_plan(Options(6000, 1, new_rows=250)), np.random.default_rng(1)
    holdout = Holdout.create(None, items=6000, binary=True)
    holdout.add_rows(items=list(range(6000, 9000)), to="reserve")
    holdout.renew()
    scores = generator.normal(0.8, 1.5 * plan.step, 48)
    # The forecast is without guesses, so the dev rows are given scores that tell nothing.
    first, *_, last = (holdout.estimate(np.arange(9000) >= 9000 - score * 3000) for score in scores)
    assert half_width(first) == pytest.approx(plan.upkeep.renewed_half_width, rel=0.2)
    assert half_width(last) == pytest.approx(plan.upkeep.before_renewal_half_width, rel=0.25)
