"""The prices of an older format's outcomes, from made-up records."""

import math

import numpy as np
import pytest
from scipy import stats

from peekless import Holdout
from peekless._holdout.mechanisms.estimate import Estimate
from peekless._holdout.mechanisms.scoring import Scoring
from peekless._holdout.migration import pricing
from peekless._holdout.migration.records import migrated_record
from peekless._holdout.record.events import Event
from tests.inner import scoring_of

ROWS = 1000


def old_settings(metric="accuracy", **more):
    layout = {"expects": "ranking" if metric == "auc" else "class", "classes": ["0", "1"]}
    counts = {"rows": ROWS, "effective_rows": ROWS, "reserve_rows": 0, "split": None, "partly_scored": False}
    return (
        {"metric": metric, "layout": layout, "step": 0.01, "confidence": 0.95, "model": "surprise/2"}
        | counts
        | more
    )


def estimate(number, outcome, bits, team="", kind="estimate/1", **question):
    return Event(number, "", team, kind, {"name": None, "guess": None} | question, outcome, {"bits": bits})


def migrated(first, events):
    record = migrated_record(first, events)
    return record.period.settings, record.migrated["tally"]["bits"], record.migrated["positions"]


WITH_RESERVE = old_settings(reserve_rows=20, split="drawn", partly_scored=True)


@pytest.mark.parametrize("first", [old_settings(), WITH_RESERVE | {"model": "surprise/1"}])
def test_prices_that_hold_for_fresh_rows_stand(first):
    assert migrated(first, [estimate(1, 80, 3.5), estimate(2, 81, 6.25)])[1] == 6.25


def level_left(truth):
    """What the likely cells leave, as a share of the level. With so small a reserve, an old window had two cells."""
    chances = np.diff(stats.binom.cdf(np.arange(102) * 10 - 1, ROWS, truth))
    likely = np.flatnonzero((np.cumsum(chances) > 0.05 / 4) & (np.cumsum(chances[::-1])[::-1] > 0.05 / 4))
    return sum(2 ** -migrated(WITH_RESERVE, [estimate(1, int(cell), 2.0)])[1] for cell in likely)


def test_a_hypergeometric_window_is_priced_again_and_keeping_it_is_caught(monkeypatch):
    assert 0.25 < max(map(level_left, (0.5, 0.803, 0.97))) <= 0.5
    monkeypatch.setattr(pricing, "_other_bounds_from", lambda *_: math.inf)
    assert level_left(0.5) > 1


def test_a_vault_that_is_priced_again_pays_what_a_new_one_would_have():
    cells = np.random.default_rng(0).integers(78, 83, 30).tolist()
    settings, bits, _ = migrated(WITH_RESERVE, [estimate(at, cell, at) for at, cell in enumerate(cells, 1)])
    account = Scoring(settings).new_account()
    for cell in cells:
        account, _ = Estimate().charge(Scoring(settings), account, cell, 1)
    assert bits == pytest.approx(account.bits)
    assert settings.inherited.about_whole_file


def test_the_new_chances_of_other_outcomes_sum_to_at_most_one():
    def bits(outcomes):
        events = [estimate(at, it, 0.0, kind="compare/1") for at, it in enumerate(outcomes, 1)]
        return migrated(WITH_RESERVE, events)[1]

    before = [[1, 6], [0, 6]]
    left = sum(2 ** -bits([*before, [cell, spread]]) for cell in range(-6, 8) for spread in range(3, 10))
    assert 0.6 < left / 2 ** -bits(before) <= 1


def test_published_class_counts_are_paid_for_once_before_another_metric():
    settings, bits, _ = migrated(old_settings("auc", effective_rows=300), [estimate(1, 80, 4.0)])
    assert (bits, settings.inherited.owed_bits) == (5, math.log2(ROWS + 1))
    scoring, question = Scoring(settings), Estimate(metric="accuracy")
    fresh = scoring.new_account()
    assert Estimate().charge(scoring, fresh, [80, 50], 1)[0].has_paid is False
    first = question.charge(scoring, fresh, 40, 1)[0]
    second = question.charge(scoring, first, 40, 2)[0]
    assert second.bits - first.bits < 3 < 1 + math.log2(ROWS + 1) < first.bits


def test_a_team_that_used_a_baseline_pays_for_the_hosts_answers():
    gate = {"kind": "gate/1", "baseline": "prod"}
    events = [estimate(1, 80, 20.0), estimate(2, True, 1.0, "a", **gate), estimate(3, 80, 4.0, "b")]
    positions = migrated(old_settings(teams=3), events)[2]
    assert {team: it["bits"] for team, it in positions.items()} == {"": 20, "a": 22, "b": 4}


def test_a_custom_metrics_prices_stand_until_its_rows_change():
    custom = {"higher_is_better": True, "score_range": [0, 1], "sensitivities": [[ROWS, 1 / ROWS]]}
    first, asked = old_settings("custom:same", custom=custom), [estimate(1, 80, 50.0)]
    moved = Event(2, "", "", "rows-to-dev/1", {"count": 1, "after": {"rows": ROWS - 1}}, None, {})
    assert migrated(first, [*asked, moved])[1] == 50
    assert migrated(first, [*asked, moved, estimate(3, 80, 50.0)])[1] > 51


def test_a_vault_retires_by_the_present_bound():
    settings = migrated(WITH_RESERVE | {"retire_at": 0.07, "retire_bits": 300.0}, [])[0]
    new = Holdout.create(None, labels=[0, 1] * (ROWS // 2), step=0.01, retire_at=0.07)
    assert settings.retire_bits == scoring_of(new).settings.retire_bits < 20
