"""What each question answers, through the public class."""

import math

import numpy as np
import pytest
from scipy import stats

from peekless import BudgetExhausted, ClosedError, CustomMetric, Holdout, InputError, PeeklessWarning
from tests.inner import as_team

ROWS = 2000


def right(hits, rows=ROWS, start=0):
    return np.roll(np.arange(rows) < hits, start)


@pytest.fixture
def holdout():
    return Holdout.create(None, items=ROWS, binary=True, step=0.01)


def test_the_leaders_interval_is_the_exact_one_at_an_eighth_of_the_failure_on_each_side(holdout):
    answer = holdout.submit(right(1615), name="first")
    level = 0.05 / 8
    assert (answer.improved, answer.best_score, answer.leader) == (True, 0.8, "first")
    assert answer.bits == pytest.approx(math.log2(6 / 0.75))  # One truth fits six cells at most.
    assert answer.low == pytest.approx(stats.beta.ppf(level, 1600, 401), abs=1e-7)
    assert answer.high == answer.ceiling == pytest.approx(stats.beta.isf(level, 1620, 381), abs=1e-7)


def test_no_better_keeps_the_leader_and_raises_the_ceiling(holdout):
    first, second = holdout.submit(right(1600), name="a"), holdout.submit(right(1619), name="b")
    assert (second.improved, second.leader, second.low, second.high) == (False, "a", first.low, first.high)
    level = math.exp(math.floor(8 * math.log(0.05 * 2**-second.bits)) / 8)
    assert second.ceiling == pytest.approx(stats.beta.isf(level, 1620, 381), abs=1e-7)
    assert holdout.submit(right(1620)).best_score == 0.81


@pytest.mark.parametrize("binary", [True, False])
def test_a_score_on_a_cells_edge_is_in_that_cell(binary):
    for hits in range(101):
        holdout = Holdout.create(None, items=100, binary=binary, step=0.01)
        assert holdout.estimate(right(hits, 100) if binary else np.full(100, hits / 100)).score == hits / 100


def test_a_perfect_score_ends_the_climb_for_free(holdout):
    top = holdout.submit(right(ROWS))
    assert (top.best_score, top.high) == (1, 1)
    assert holdout.submit(right(ROWS)).bits == top.bits


def test_scores_not_declared_binary_get_the_wider_bound_whatever_they_are():
    declared, undeclared = (
        Holdout.create(None, items=ROWS, binary=it).estimate(right(1600)) for it in (True, False)
    )
    assert undeclared.low < declared.low < declared.high < undeclared.high


def test_a_batch_names_the_first_of_the_exact_best(holdout):
    answer = holdout.submit_batch({"a": right(1600), "b": right(1601), "c": right(1601), "d": right(3)})
    assert (answer.leader, answer.best_score) == ("b", 0.8)
    assert answer.bits == pytest.approx(math.log2(6 / 0.5) + 2)
    assert answer.low == pytest.approx(stats.beta.ppf(0.05 / 4 / 4, 1600, 401), abs=1e-7)
    assert answer.high == pytest.approx(stats.beta.isf(0.05 / 4, 1620, 381), abs=1e-7)
    assert holdout.status().submissions == 4


def test_a_batch_lists_the_faults_of_every_entry_and_spends_nothing(holdout):
    with pytest.raises(InputError, match=r"(?s)In 'short'.*In 'nan'"):
        holdout.submit_batch({"good": right(5), "short": [1], "nan": np.full(ROWS, np.nan)})
    assert holdout.history() == []


def test_check_confirms_a_good_guess_and_corrects_a_bad_one_on_either_side(holdout):
    good = holdout.check(right(1600), guess=0.81, within=0.05)
    assert (good.confirmed, good.score, good.low, good.high) == (True, 0.81, 0.76, 0.86)
    for guess in (0.76, 0.84, 0.1):
        bad = holdout.check(right(1600), guess=guess, within=0.05)
        assert not bad.confirmed
        assert abs(bad.score - 0.8) <= 0.05 / 16 + 1e-12
        assert bad.low < 0.8 < bad.high


def test_check_tests_both_ends():
    """Near 1 the upper end is the easy one. A test of that end alone confirms a truth below the tolerance."""
    rows, guess, within, truth = 1000, 0.945, 0.05, 0.8949
    hits = np.arange(880, 961)
    confirmed = [
        Holdout.create(None, items=rows, binary=True)
        .check(right(it, rows), guess=guess, within=within)
        .confirmed
        for it in hits
    ]
    upper_end_only = stats.binom.cdf(hits, rows, guess + within) <= 0.025
    chances = stats.binom.pmf(hits, rows, truth)
    assert 0 < chances @ confirmed <= 0.025
    assert chances @ upper_end_only > 0.05


def test_the_plain_gate_follows_the_plain_rule_at_its_very_edge(holdout):
    holdout.set_baseline("prod", right(1700))
    assert holdout.status().bits == 0
    scoring = [
        ({"at_least": 0.85}, 1700),
        ({"beats": "prod"}, 1701),
        ({"no_worse_than": "prod", "within": 0}, 1700),
        ({"no_worse_than": "prod", "within": 0.01}, 1680),
    ]
    for rule, least in scoring:
        assert holdout.gate(right(least, start=500), **rule)
        assert not holdout.gate(right(least - 1), **rule)


def test_a_gate_against_a_bar_bounds_one_side(holdout):
    passed, failed = holdout.gate(right(1900), at_least=0.85), holdout.gate(right(100), at_least=0.85)
    assert passed.low == pytest.approx(stats.beta.ppf(0.05 * 2**-passed.bits, 1700, 301), abs=1e-7)
    assert failed.high == pytest.approx(stats.beta.isf(0.05 * 2**-failed.bits, 1700, 301), abs=1e-7)
    assert (passed.high, failed.low) == (None, None)
    assert "at least 0.85" in passed.compared
    assert "at least 0.83" in passed.proved


def test_a_certified_gate_needs_a_margin_and_gains_from_pairing(holdout):
    holdout.set_baseline("prod", right(1600))
    assert not holdout.gate(right(1710), at_least=0.85, certify=True)
    assert holdout.gate(right(1760), at_least=0.85, certify=True).low == 0.85
    assert not holdout.gate(right(1620, start=400), beats="prod", certify=True)
    paired = holdout.gate(right(1620), beats="prod", certify=True)
    assert paired.proved == "The true mean_score is better than that of 'prod'."


def test_a_gate_on_a_loss():
    holdout = Holdout.create(None, labels=np.zeros(ROWS), metric="mae", value_range=(0, 1))
    holdout.set_baseline("prod", np.full(ROWS, 0.3))
    assert holdout.gate(np.full(ROWS, 0.3), at_most=0.3).high > 0.3
    assert not holdout.gate(np.full(ROWS, 0.31), at_most=0.3)
    assert holdout.gate(np.full(ROWS, 0.31), no_worse_than="prod", within=0.01)
    assert holdout.gate(np.full(ROWS, 0.2), beats="prod", certify=True)
    assert holdout.gate(np.full(ROWS, 0.2), at_most=0.25, certify=True).high == 0.25


def test_a_new_baseline_replaces_the_old(holdout):
    for hits, passes in [(1000, True), (1500, False)]:
        holdout.set_baseline("prod", right(hits))
        assert holdout.gate(right(1200), beats="prod").passed == passes


@pytest.mark.parametrize("guess", [None, 0.5, 0.0])
def test_a_holdout_retires_before_an_estimate_is_too_wide(guess):
    holdout = Holdout.create(None, items=10_000, binary=True, retire_at=0.05)
    widths = []
    with pytest.raises(BudgetExhausted, match="retired") as refusal:
        for hits in np.random.default_rng(0).integers(4000, 6000, 1000):
            answer = holdout.estimate(right(hits, 10_000), guess=guess)
            widths.append((answer.high - answer.low) / 2)
    assert 0.04 < max(widths) <= 0.05
    assert refusal.value.asked > refusal.value.left
    with pytest.raises(BudgetExhausted):
        holdout.submit(right(1, 10_000))
    assert (holdout.status().retired, holdout.status().bits) == (True, answer.bits)


def test_teams_have_their_own_ladders_and_share_their_bits(holdout):
    first = as_team(holdout, "red").submit(right(1600))
    second = as_team(holdout, "blue").submit(right(1600))
    assert second.improved
    assert second.bits >= 2 * first.bits
    assert second.low == pytest.approx(stats.beta.ppf(0.05 * 2**-first.bits / 8, 1600, 401), abs=1e-7)
    assert [(row.rank, row.team) for row in holdout.status().board] == [(1, "red"), (1, "blue")]


def test_declared_teams_count_their_own_bits_at_a_share_of_the_failure():
    holdout = Holdout.create(None, items=ROWS, binary=True, step=0.01, teams=2)
    first, second = (as_team(holdout, team).submit(right(1600)) for team in ("red", "blue"))
    assert first == second
    assert first.low == pytest.approx(stats.beta.ppf(0.025 / 8, 1600, 401), abs=1e-7)
    with pytest.raises(BudgetExhausted, match="2 teams"):
        holdout.submit(right(1))
    assert "At most 2 teams" in holdout.status().assumptions[-1]
    assert holdout.verify().bits == pytest.approx(2 * first.bits)


def test_the_best_of_many_teams_is_covered_and_is_not_at_a_full_share_each():
    rows, teams = 400, 1000
    chances = stats.binom.pmf(np.arange(rows + 1), rows, 0.5)

    def overstated(declared):
        hits = range(200, 260)
        lows = [
            Holdout.create(None, items=rows, binary=True, teams=declared).submit(right(it, rows)).low
            for it in hits
        ]
        return 1 - (1 - chances[260:].sum() - chances[hits] @ np.greater(lows, 0.5)) ** teams

    assert overstated(teams) <= 0.05 < overstated(1)


REFUSED_SETTINGS = [
    ({"labels": None}, "either the labels"),
    ({"items": 5}, "either the labels"),
    ({"step": 0}, "step must be"),
    ({"step": math.nan}, "step must be"),
    ({"step": 2}, "step must be"),
    ({"confidence": 95}, "confidence must be"),
    ({"reserve": 1}, "reserve must be"),
    ({"reserve": 0.001}, "one side empty"),
    ({"reserve": [True]}, "1 value for 4 rows"),
    ({"reserve": [True] * 4}, "No row is left"),
    ({"reserve": [True, False] * 2, "groups": [1, 1, 2, 2]}, "cuts through 2"),
    ({"retire_at": 0.01}, "at once"),
    ({"retire_at": 0.5, "metric": "mae", "step": 1}, "has none"),
    ({"teams": 0}, "teams must be"),
    ({"choose": 3}, "KEY=VALUE"),
    ({"metric": "mae", "value_range": np.array([1, 1])}, "high end"),
    ({"metric": "acuracy"}, "no metric 'acuracy'"),
    ({"metric": len}, "CustomMetric"),
    ({"metric": "mae"}, "no range of its own"),
    ({"metric": "mae", "value_range": (1, 1)}, "high end"),
    ({"metric": "mae", "value_range": (2, 3)}, "range"),
    ({"metric": "mae", "value_range": (0, 1), "classes": [0, 1]}, "no classes"),
    ({"metric": "rmsle", "value_range": (-1, 1)}, "negative"),
    ({"value_range": (0, 1)}, "for regression"),
    ({"metric": "auc", "classes": [0, 1, 2]}, "two classes"),
    ({"metric": "auc", "labels": [1] * 4}, "both classes"),
    ({"metric": CustomMetric(np.dot, higher_is_better=True), "groups": [1, 1, 2, 2]}, "per_row=True"),
    ({"metric": "mae:0"}, "cap on the errors"),
    ({"metric": "f1:2"}, "no class '2'"),
    ({"metric": "pass@2"}, "is for items"),
    ({"metric": "f1", "labels": ["ok", "fraud"] * 2}, "positive one"),
    ({"metric": "top_2"}, "always 1"),
    ({"metric": "brier", "empty_is_wrong": True}, "no worst score"),
    ({"binary": True}, "per-item scores"),
]


@pytest.mark.parametrize(("settings", "words"), REFUSED_SETTINGS)
def test_a_bad_setting_is_refused_in_words(settings, words):
    with pytest.raises(InputError, match=words):
        Holdout.create(None, **{"labels": [0, 1, 1, 0], **settings})


def test_a_custom_metric_needs_a_direction():
    with pytest.raises(InputError, match="direction"):
        CustomMetric(len)


REFUSED_QUESTIONS = [
    ("submit", {"guess": 86.1}, "guess must be"),
    ("submit", {"guess": math.nan}, "guess must be"),
    ("submit", {"name": "x" * 300}, "255 characters"),
    ("submit", {"key": ""}, "key must have"),
    ("check", {"guess": 0.5, "within": 0}, "within must be"),
    ("check", {"guess": None, "within": 0.1}, "guess must be"),
    ("gate", {}, "exactly one"),
    ("gate", {"at_least": 0.5, "beats": "prod"}, "at_least and beats"),
    ("gate", {"at_most": 0.5}, "Use at_least"),
    ("gate", {"at_least": 85}, "For 85%, write 0.85"),
    ("gate", {"no_worse_than": "prod"}, "needs within"),
    ("gate", {"beats": "prod", "within": 0.1}, "no other rule"),
    ("gate", {"no_worse_than": "prod", "within": -0.1}, "within must be"),
    ("gate", {"beats": "prd"}, "no baseline named 'prd'.* There is 'prod'"),
    ("gate", {"beats": right(5)}, "beats must be text"),
]


@pytest.mark.parametrize(("method", "options", "words"), REFUSED_QUESTIONS)
def test_a_bad_question_is_refused_in_words_and_spends_nothing(holdout, method, options, words):
    holdout.set_baseline("prod", right(5))
    with pytest.raises(InputError, match=words):
        getattr(holdout, method)(right(5), **options)
    assert (holdout.status().events, holdout.status().bits) == (1, 0)


def test_an_f_score_has_every_kind_of_answer():
    labels = right(500).astype(int)
    holdout = Holdout.create(None, labels=labels, metric="f1")
    holdout.set_baseline("prod", labels * (np.arange(ROWS) % 2))
    assert 0.97 < holdout.submit(labels).low < 1
    assert holdout.gate(labels, at_least=0.9, certify=True).low == 0.9
    assert holdout.gate(labels, beats="prod", by=0.2, certify=True)
    assert holdout.check(labels, guess=0.95, within=0.1)
    assert 0.2 < holdout.compare(labels, against="prod").low < 1 / 3


def test_a_metric_with_no_interval_is_neither_checked_nor_certified():
    holdout = Holdout.create(None, labels=np.zeros(ROWS), metric="mae", step=0.1)
    with pytest.raises(InputError, match="cannot be certified"):
        holdout.gate(np.zeros(ROWS), at_most=1, certify=True)
    with pytest.raises(InputError, match="has none"):
        holdout.check(np.zeros(ROWS), guess=0.9, within=0.1)


def test_the_default_step_is_a_round_number():
    assert [Holdout.create(None, items=rows).status().step for rows in (500, 3000, 10_000)] == [
        0.02,
        0.01,
        0.005,
    ]


def test_too_few_rows_get_a_warning_that_says_what_to_do(recwarn):
    Holdout.create(None, items=10_000)
    Holdout.create(None, items=500, binary=True, reserve=0.5)
    assert not recwarn
    with pytest.warns(PeeklessWarning, match="Keep a reserve"):
        Holdout.create(None, items=500)
    with pytest.warns(PeeklessWarning, match="say nothing"):
        Holdout.create(None, labels=[0, 1, 1, 0])
    with pytest.warns(PeeklessWarning, match="smallest class"):
        Holdout.create(None, labels=right(20, 10_000), metric="auc")


def test_a_closed_holdout_answers_only_retries():
    holdout = Holdout.create(None, items=ROWS, reserve=0.5)
    answer = holdout.submit(right(5), key="k")
    holdout.reveal()
    assert holdout.submit(right(5), key="k") == answer
    for ask in (holdout.submit, holdout.estimate, lambda it: holdout.set_baseline("prod", it)):
        with pytest.raises(ClosedError):
            ask(right(5))


def test_a_slice_is_found_however_its_accents_are_spelled():
    holdout = Holdout.create(None, items=ROWS, binary=True, slices={"Z\u00fcrich": right(500)})
    assert holdout.estimate(right(1600), slice="Zu\u0308rich").slice == "Z\u00fcrich"


@pytest.mark.parametrize("members", [1, 10, 100])
def test_a_score_stays_near_the_samples_however_little_is_proved(members):
    holdout = Holdout.create(None, items=ROWS, binary=True, slices={"few": right(members)})
    for share in (0.97, 0.44, 0.13):
        scores = np.full((ROWS, 100), np.arange(100) < 100 * share)
        assert 0 <= share + 1e-9 - holdout.estimate(scores, slice="few").score <= 0.02
        assert abs(holdout.compare(scores, against=right(0), slice="few").difference - share) <= 0.0101


def test_a_winner_has_the_same_test_whichever_entry_of_its_batch_has_the_repeats():
    def answer(repeats):
        entries = {"best": np.c_[(right(1609),) * repeats], "other": np.c_[right(900), right(900)]}
        return Holdout.create(None, items=ROWS, binary=True).submit_batch(entries)

    assert answer(1) == answer(2)
