"""The privacy ledger: its sums, its validity under adaptive choice, and its file."""

import contextlib
import json
import math
import multiprocessing
import shutil
import sqlite3
from concurrent.futures import ProcessPoolExecutor
from fractions import Fraction
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from peekless import (
    ApproxDp,
    BudgetExhausted,
    DpSgd,
    EachOnce,
    Fixed,
    Gaussian,
    Geometric,
    InputError,
    Poisson,
    PrivacyLedger,
    PureDp,
    StorageError,
    calibrate,
    tune,
)
from peekless._privacy.accountant import price
from peekless._privacy.ledger.descriptions import from_json
from peekless._privacy.search import Search

FROZEN = Path(__file__).parents[2] / "frozen" / "privacy-ledger-1.sqlite"


def admits(ledger, release, delta=None):
    try:
        ledger._charge([release], "release", delta)
    except BudgetExhausted:
        return False
    return True


def test_amounts_add_as_they_were_written():
    ledger = PrivacyLedger(None, epsilon=0.3)
    assert [admits(ledger, PureDp(0.1)) for _ in range(4)] == [True, True, True, False]
    assert (ledger.total, ledger.spent, ledger.left) == ((0.3, 0), (0.3, 0), (0, 0))


@settings(max_examples=50)
@given(st.floats(0.01, 5), st.lists(st.floats(0, 2), max_size=8))
def test_it_admits_exactly_what_fits(total, asks):
    ledger, spent = PrivacyLedger(None, epsilon=total), Fraction()
    for ask in asks:
        cost = Fraction(repr(price([PureDp(ask)], 0).epsilon))
        fits = spent + cost <= Fraction(repr(total))
        assert admits(ledger, PureDp(ask)) == fits
        spent += cost * fits
        assert Fraction(repr(ledger.spent.epsilon)) >= spent
        assert Fraction(repr(ledger.left.epsilon)) <= Fraction(repr(total)) - spent


def test_a_refusal_gives_the_amounts_asked_and_left():
    ledger = PrivacyLedger(None, epsilon=1)
    ledger._charge([PureDp(0.75)], "first")
    with pytest.raises(BudgetExhausted, match=r"'second' asks for ε = 0\.5 .* ε = 0\.25 .* left") as refusal:
        ledger._charge([PureDp(0.5)], "second")
    assert (refusal.value.asked, refusal.value.left) == (0.5, 0.25)
    with pytest.raises(BudgetExhausted, match="more δ"):
        ledger._charge([Gaussian(50.0)], "third")
    with pytest.raises(BudgetExhausted, match="only pure runs"):
        ledger._charge([Gaussian(50.0)], "fourth", 1e-6)
    assert [charge.label for charge in ledger.charges] == ["first"]


def test_a_refusal_names_a_mend_that_can_help():
    ledger = PrivacyLedger(None, epsilon=2 / 3, delta=1e-6)
    with pytest.raises(BudgetExhausted, match="smaller delta") as refusal:
        ledger._charge([Gaussian(50.0)], "small", 1e-5)
    assert (refusal.value.asked, refusal.value.left) == (1e-5, 1e-6)
    with pytest.raises(BudgetExhausted, match=r"ε = 0\.6666 .* Add noise") as refusal:
        ledger._charge([Gaussian(1.0)], "large", 1e-5)
    assert refusal.value.asked > refusal.value.left == 2 / 3


def test_a_search_calibrated_to_the_total_fits_and_uses_it_up():
    privacy = calibrate(3, 1e-6, sample_rate=0.05, steps=100, stopping=Poisson(12))
    ledger = PrivacyLedger(None, epsilon=3, delta=1e-6)
    assert admits(ledger, Search(privacy, Poisson(12), "public"))
    assert ledger.left.epsilon < 0.01


def test_a_small_search_leaves_delta_for_the_next():
    ledger = PrivacyLedger(None, epsilon=3, delta=1e-6)
    search = Search(Gaussian(8.0), Geometric(10))
    assert [admits(ledger, search) for _ in range(4)] == [True, True, True, False]


def test_releases_declared_together_cost_less_than_their_sum():
    together, apart = (PrivacyLedger(None, epsilon=4, delta=1e-6) for _ in range(2))
    together._charge([DpSgd(2.0, 0.01, 2000)] * 10, "rounds")
    assert sum(admits(apart, DpSgd(2.0, 0.01, 2000)) for _ in range(5)) == 3


def worst_delta(first, follow_ups, epsilon):
    """The exact δ of randomised response at `first`, and then the follow-up that is worst for its answer."""

    def profile(guarantee, x):
        top = math.exp(guarantee.epsilon)
        pure = (max(top - math.exp(x), 0) + max(1 - top * math.exp(x), 0)) / (1 + top)
        return guarantee.delta + (1 - guarantee.delta) * pure

    follow_ups = [ApproxDp(0, 0), *follow_ups]
    return sum(
        max(profile(each, epsilon - answer) for each in follow_ups) / (1 + math.exp(-answer))
        for answer in (first, -first)
    )


def admitted_after(first, follow_ups, epsilon, delta):
    ledgers = [PrivacyLedger(None, epsilon=epsilon, delta=delta) for _ in follow_ups]
    assert all(admits(ledger, PureDp(first)) for ledger in ledgers)
    return [each for ledger, each in zip(ledgers, follow_ups, strict=True) if admits(ledger, each)]


@settings(max_examples=25)
@given(st.floats(0.1, 1), st.lists(st.tuples(st.floats(0, 1), st.floats(0, 0.05)), min_size=2, max_size=3))
def test_the_total_holds_when_the_next_release_is_chosen_from_the_last(first, asks):
    admitted = admitted_after(first, [ApproxDp(*ask) for ask in asks], 1, 0.05)
    assert worst_delta(first, admitted, 1) <= 0.05 + 1e-12


def test_a_ledger_that_composed_profiles_would_be_caught():
    follow_ups = [ApproxDp(0, 0.049), ApproxDp(0.13, 0)]
    assert all(price([PureDp(1), each], 0.05).epsilon <= 1 for each in follow_ups)
    assert worst_delta(1, follow_ups, 1) > 0.06
    assert worst_delta(1, admitted_after(1, follow_ups, 1, 0.05), 1) <= 0.05


def race(path):
    ledger = PrivacyLedger(path, epsilon=1)
    return sum(admits(ledger, PureDp(0.1)) for _ in range(6))


def test_processes_that_race_to_make_and_spend_it_never_overspend(tmp_path):
    with ProcessPoolExecutor(4, multiprocessing.get_context("fork")) as pool:
        assert sum(pool.map(race, [tmp_path / "ledger"] * 4)) == 10
    assert PrivacyLedger(tmp_path / "ledger").spent == (1, 0)


def test_the_file_is_private_and_its_total_is_fixed(tmp_path):
    path = tmp_path / "a ledger?.db"
    PrivacyLedger(str(path), epsilon=3, delta=1e-6).close()
    assert path.stat().st_mode & 0o077 == 0
    assert PrivacyLedger(path).total == (3, 1e-6)
    with pytest.raises(InputError, match="cannot change"):
        PrivacyLedger(path, epsilon=4, delta=1e-6)


@pytest.mark.parametrize(
    "total",
    [
        {"epsilon": math.nan},
        {"epsilon": 0},
        {"epsilon": math.inf},
        {"delta": 0.1},
        {"epsilon": 1, "delta": 1},
    ],
)
def test_an_impossible_total_makes_no_file(tmp_path, total):
    with pytest.raises(InputError):
        PrivacyLedger(tmp_path / "ledger", **total)
    assert not list(tmp_path.iterdir())


def test_a_missing_or_foreign_file_is_refused_and_left_alone(tmp_path):
    with pytest.raises(StorageError, match="no privacy ledger"):
        PrivacyLedger(tmp_path / "ledger")
    (tmp_path / "notes").write_text("some text\n" * 50)
    with pytest.raises(StorageError, match="not a privacy ledger"):
        PrivacyLedger(tmp_path / "notes", epsilon=1)
    assert (tmp_path / "notes").read_text() == "some text\n" * 50


@pytest.fixture
def frozen(tmp_path):
    return shutil.copy(FROZEN, tmp_path)


@pytest.mark.parametrize(
    ("edit", "words"),
    [
        ("PRAGMA user_version = 99", "Upgrade peekless"),
        ("UPDATE charges SET epsilon = -1", "damaged"),
        ("UPDATE charges SET delta = 'x'", "damaged"),
        ("DELETE FROM budget", "damaged"),
    ],
)
def test_a_newer_or_damaged_ledger_takes_no_charge(frozen, edit, words):
    with contextlib.closing(sqlite3.connect(frozen, isolation_level=None)) as connection:
        connection.execute(edit)
    with pytest.raises(StorageError, match=words):
        PrivacyLedger(frozen)._charge([PureDp(0.01)], "release")


def test_a_ledger_of_format_1_opens_returns_its_result_and_resumes(frozen):
    ledger, calls = PrivacyLedger(frozen), []

    def run(candidate):
        calls.append(candidate)
        return None, 0

    finished = tune(
        run, {"lr": [0.1, 1.0]}, privacy=PureDp(0.25), stopping=EachOnce(), ledger=ledger, name="finished"
    )
    assert (finished.candidate, finished.output, finished.score, calls) == (
        {"lr": 1.0},
        {"weights": [1.0]},
        1.0,
        [],
    )
    killed = tune(run, ["a"], privacy=Gaussian(20.0), stopping=Fixed(5), ledger=ledger, name="killed")
    assert (killed.output, killed.score, calls) == ("first", 0.5, ["a"] * 3)
    assert [charge.label for charge in ledger.charges] == ["finished", "killed"]
    assert (ledger.total, ledger.spent.delta) == ((3, 1e-6), 1e-7)
    with ledger._database.reading() as connection:
        (releases,) = connection.execute("SELECT releases FROM charges WHERE label = 'killed'").fetchone()
    assert from_json(json.loads(releases)) == [Search(Gaussian(20.0), Fixed(5), candidates=1)]


def test_an_upgraded_ledger_has_the_tables_of_a_new_one_and_keeps_its_charges(frozen):
    def contents(path, query):
        with contextlib.closing(sqlite3.connect(path)) as connection:
            return connection.execute(query).fetchall()

    old_columns = "SELECT id, label, epsilon, delta, bound, releases FROM charges"
    before = contents(frozen, old_columns)
    with PrivacyLedger(frozen) as ledger:
        ledger.charge(PureDp(0.01))
    assert contents(frozen, old_columns)[:-1] == before
    PrivacyLedger(f"{frozen}.new", epsilon=1).close()
    layout = "SELECT m.name, c.* FROM sqlite_master m, pragma_table_info(m.name) c ORDER BY 1, 2"
    assert contents(frozen, layout) == contents(f"{frozen}.new", layout)


def test_a_ledger_of_format_2_opens_exports_the_same_and_resumes(tmp_path):
    ledger, calls = PrivacyLedger(shutil.copy(FROZEN.with_name("privacy-ledger-2.sqlite"), tmp_path)), []

    def run(candidate):
        calls.append(candidate)
        return None, 0

    # It was killed in the third of five runs, which is made again.
    killed = tune(run, ["a"], privacy=Gaussian(20.0), stopping=Fixed(5), ledger=ledger, name="killed")
    assert (killed.output, killed.score, calls) == ("first", 0.5, ["a"] * 3)
    exported, stored = ledger.export(), json.loads(FROZEN.with_name("privacy-export-1.json").read_text())
    assert exported == stored | {"spent": pytest.approx(stored["spent"])}


def test_a_ledger_of_format_3_resumes_from_the_list_that_its_sampler_gave(tmp_path):
    ledger, calls = PrivacyLedger(shutil.copy(FROZEN.with_name("privacy-ledger-3.sqlite"), tmp_path)), []
    how = {"privacy": PureDp(0.1), "stopping": Fixed(5), "ledger": ledger, "name": "killed"}
    killed = tune(lambda c: (calls.append(c), 0), lambda _: "later", **how)
    assert (killed.output, killed.score, calls) == ("first", None, ["drawn"] * 3)
