"""Charging any release, and Gaussian accounting against an analyst who adapts."""

import json
import math
import shutil
from dataclasses import replace
from pathlib import Path

import pytest
from click.testing import CliRunner
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import special

from peekless import (
    Amount,
    ApproxDp,
    BudgetExhausted,
    ClosedError,
    DpSgd,
    Fixed,
    Gaussian,
    Geometric,
    InputError,
    NegativeBinomial,
    PrivacyLedger,
    PureDp,
    StorageError,
    Zcdp,
    calibrate,
    noisy_max,
    tune,
    tuning_epsilon,
)
from peekless._cli.ledger import show
from peekless._privacy.ledger import accounts
from peekless._privacy.ledger.accounts import GaussianAccount
from peekless._privacy.ledger.export import verify_export

FROZEN = Path(__file__).parents[2] / "frozen"


def gaussian_ledger(path=None):
    return PrivacyLedger(path, epsilon=3, delta=1e-6, accounting="gaussian")


def admitted(ledger, release):
    while True:
        try:
            ledger.charge(release)
        except BudgetExhausted:
            return len(ledger.charges)


def test_it_admits_nine_times_the_small_gaussian_releases_that_a_sum_does():
    ledger = gaussian_ledger()
    many = admitted(ledger, Gaussian(15))
    assert (many, admitted(PrivacyLedger(None, epsilon=3, delta=1e-6), Gaussian(15))) == (92, 10)
    assert tuning_epsilon(Gaussian(15 / many**0.5), Fixed(1), ledger.spent.delta) == pytest.approx(
        ledger.spent.epsilon
    )
    assert ledger.spent.epsilon <= 3


@settings(max_examples=25)
@given(st.lists(st.floats(1.5, 6), max_size=8))
def test_it_admits_exactly_the_normal_noise_that_fits_three_quarters_of_its_delta(noises):
    ledger = gaussian_ledger()
    precision = ledger.charge(Gaussian(50)).mu ** 2
    for noise in noises:
        if tuning_epsilon(Gaussian((precision + noise**-2) ** -0.5), Fixed(1), 7.5e-7) <= 3:
            precision += ledger.charge(Gaussian(noise)).mu ** 2
        else:
            with pytest.raises(BudgetExhausted, match="μ = ") as refusal:
                ledger.charge(Gaussian(noise))
            assert refusal.value.asked > refusal.value.left == ledger.left.epsilon


def test_what_is_left_can_be_spent():
    ledger = gaussian_ledger()
    ledger.charge(Gaussian(2))
    ledger.charge(calibrate(*ledger.left, stopping=Fixed(1)))
    assert ledger.spent.epsilon > 2.99


def worst_delta(account, menu, x, depth):
    """The exact δ at x of the worst analyst, who sees each answer and ends with all the normal noise left."""
    shift = math.sqrt(account._squares_left)
    worst = special.ndtr(shift / 2 - x / shift) - math.exp(x) * special.ndtr(-shift / 2 - x / shift)
    for release in menu if depth else ():
        try:
            after = replace(account, charges=[*account.charges, account.admit([release], "", None)])
        except BudgetExhausted:
            continue
        losses = (release.epsilon, -release.epsilon)
        rest = sum(special.expit(loss) * worst_delta(after, menu, x - loss, depth - 1) for loss in losses)
        worst = max(worst, release.delta + (1 - release.delta) * rest)
    return worst


def worst_over_the_total(*menu):
    menu = menu or [ApproxDp(0.6, 0), ApproxDp(0.02, 0.012)]
    return worst_delta(GaussianAccount(Amount(1.0, 0.05), ()), menu, 1, depth=2) / 0.05


def test_the_total_holds_when_each_release_is_chosen_from_the_answers_so_far():
    assert 0.95 < worst_over_the_total() <= 1


def test_setting_no_delta_aside_is_caught(monkeypatch):
    monkeypatch.setattr(GaussianAccount, "_main_delta", property(lambda self: self.total.delta))
    assert worst_over_the_total() > 1.1


def test_understating_a_shift_is_caught(monkeypatch):
    least_shift = accounts.least_shift
    monkeypatch.setattr(accounts, "least_shift", lambda *given: least_shift(*given) / 2)
    assert worst_over_the_total() > 1.1


TOO_LARGE = ApproxDp(0.9, 0), ApproxDp(0.3, 0.03), ApproxDp(0.1, 0)


def test_the_total_holds_after_releases_that_were_paid_by_their_epsilon():
    assert 0.6 < worst_over_the_total(*TOO_LARGE) <= 1


def test_forgetting_the_releases_that_were_paid_by_their_epsilon_is_caught(monkeypatch):
    monkeypatch.setattr(GaussianAccount, "_rest", property(lambda self: self.total))
    assert worst_over_the_total(*TOO_LARGE) > 1.1


def test_a_first_release_that_was_calibrated_to_the_whole_total_fits():
    ledger = gaussian_ledger()
    charge = ledger.charge(calibrate(3, 1e-6, stopping=Fixed(1)))
    assert charge.mu is None
    assert ledger.spent == (charge.epsilon, charge.delta)
    with pytest.raises(BudgetExhausted):
        ledger.charge(Gaussian(1000))


def test_small_releases_share_what_a_large_first_one_leaves(tmp_path):
    with gaussian_ledger(tmp_path / "ledger") as ledger:
        ledger.charge(PureDp(1))
        smaller = PrivacyLedger(None, epsilon=2, delta=1e-6, accounting="gaussian")
        assert admitted(ledger, Gaussian(6)) - 1 == admitted(smaller, Gaussian(6)) > 0
        assert ledger.spent.epsilon == pytest.approx(1 + smaller.spent.epsilon)
        with pytest.raises(BudgetExhausted, match="Alone it costs ε = 1,"):
            ledger.charge(PureDp(1))
        export = ledger.export()
    assert "A charge with no mu" in CliRunner().invoke(show, [str(tmp_path / "ledger")]).output
    assert verify_export(export)["spent"] == export["spent"]
    export["charges"].reverse()
    with pytest.raises(StorageError, match="does not verify"):
        verify_export(export)


def test_a_stored_export_with_a_large_first_release_and_a_search_verifies():
    export = json.loads((FROZEN / "privacy-export-1-large-first.json").read_text())
    assert verify_export(export)["charges"] == 3
    assert [each["mu"] is None for each in export["charges"]] == [True, False, False]


def test_a_search_is_charged_about_twice_its_epsilon():
    ledger = gaussian_ledger()
    search = {
        "privacy": Gaussian(12),
        "stopping": NegativeBinomial(45, 4),
        "ledger": ledger,
        "name": "search",
    }
    tune(lambda x: (x, x), [1], **search)
    assert ledger.charges[0].epsilon < ledger.spent.epsilon < 2.05 * ledger.charges[0].epsilon


def test_other_releases_pay_slack_until_a_quarter_of_delta_is_gone():
    ledger = gaussian_ledger()
    slacks = [ledger.charge(each).slack for each in (PureDp(0.1), Zcdp(0.002), DpSgd(2, 0.01, 500))]
    assert slacks[0] == 0 < min(slacks[1:]) <= max(slacks) < 2e-8
    ledger.charge(ApproxDp(0.01, 2e-7))
    with pytest.raises(BudgetExhausted, match="quarter of its total"):
        ledger.charge(ApproxDp(0.01, 1e-7))
    assert len(ledger.charges) == 4


def test_searches_and_mechanisms_are_charged_to_it_and_a_search_is_not_charged_twice(tmp_path):
    for _ in range(2):
        with gaussian_ledger(tmp_path / "ledger") as ledger:
            search = {"privacy": Gaussian(40), "stopping": Geometric(3), "ledger": ledger, "name": "search"}
            assert tune(lambda x: (x, x), [1], **search).epsilon(1e-6) == ledger.charges[0].epsilon
            noisy_max([1, 2], epsilon=0.1, sensitivity=1, ledger=ledger)
    assert [each.delta for each in PrivacyLedger(tmp_path / "ledger").charges] == [1e-6, 0, 0]


def test_the_accounting_is_kept_in_the_file_and_cannot_change(tmp_path):
    gaussian_ledger(tmp_path / "new").close()
    assert PrivacyLedger(tmp_path / "new", epsilon=3, delta=1e-6).accounting == "gaussian"
    old = shutil.copy(FROZEN / "privacy-ledger-1.sqlite", tmp_path)
    with pytest.raises(InputError, match='"sum", which cannot change'):
        gaussian_ledger(old)


@pytest.mark.parametrize("more", [{"accounting": "gaussian"}, {"accounting": "rdp"}, {"accounting": []}])
def test_impossible_accounting_makes_no_file(tmp_path, more):
    with pytest.raises(InputError, match="accounting"):
        PrivacyLedger(tmp_path / "ledger", epsilon=1, **more)
    assert not list(tmp_path.iterdir())


def test_a_charge_is_returned_and_a_name_may_be_used_again():
    ledger = PrivacyLedger(None, epsilon=3, delta=1e-6)
    made = [ledger.charge(PureDp(0.5), name="table"), ledger.charge(Gaussian(15), name="table", delta=1e-7)]
    assert list(ledger.charges) == made
    assert made[1].epsilon == tuning_epsilon(Gaussian(15), Fixed(1), 1e-7)
    assert ledger.charge(PureDp(0.5)).label == "PureDp(epsilon=0.5)"


@pytest.mark.parametrize(
    ("privacy", "more", "cause"),
    [
        (0.5, {}, r"PureDp\(0.5\)"),
        ([PureDp(0.1), PureDp(0.1)], {}, r"Composed\(a, b\)"),
        (PureDp(0.1), {"name": " "}, "name"),
        (PureDp(0.1), {"delta": 2}, "delta"),
    ],
)
def test_a_bad_charge_spends_nothing(privacy, more, cause):
    ledger = gaussian_ledger()
    with pytest.raises(InputError, match=cause):
        ledger.charge(privacy, **more)
    assert (ledger.spent, ledger.left) == ((0, 0), (3, 7.5e-7))


def test_leaving_a_with_block_closes_it():
    with gaussian_ledger() as ledger:
        pass
    with pytest.raises(ClosedError):
        ledger.charge(Gaussian(15))
