"""`peekless ledger`, and `peekless verify` on what it exports."""

import json
import shutil
from pathlib import Path

import pytest

from peekless import Composed, Fixed, Gaussian, Geometric, PrivacyLedger, PureDp, Zcdp, tune

FROZEN = Path(__file__).parents[1] / "frozen"


def filled(path, accounting):
    with PrivacyLedger(path, epsilon=3, delta=1e-6, accounting=accounting) as ledger:
        ledger.charge(Gaussian(15), name="census \x1b[31mtable 4")
        ledger.charge(Composed(Zcdp(0.001), PureDp(0.1)), name="totals")
        search = {"privacy": Gaussian(40), "stopping": Geometric(3), "ledger": ledger, "name": "search"}
        tune(lambda _: ("secret model", 0.987654321), ["secret candidate"], **search)
    return path


@pytest.fixture(scope="module", params=["sum", "gaussian"])
def ledger(request, tmp_path_factory):
    return filled(tmp_path_factory.mktemp("ledger") / "privacy.db", request.param)


@pytest.fixture
def exported(cli, ledger):
    return json.loads(cli("ledger", "export", ledger).out)


def verified(cli, record, folder, encoding="utf-8"):
    (folder / "export.json").write_text(json.dumps(record), encoding)
    return cli("verify", folder / "export.json", "--json")


def test_show_lists_the_charges_and_spells_out_terminal_codes(cli, ledger):
    shown, opened = cli("ledger", "show", ledger, "--json").json, PrivacyLedger(ledger)
    assert [shown[name] for name in ("total", "spent", "left")] == [
        amount._asdict() for amount in (opened.total, opened.spent, opened.left)
    ]
    assert [each["epsilon"] for each in shown["charges"]] == [each.epsilon for each in opened.charges]
    text = cli("ledger", "show", ledger).out
    assert "census \\x1b[31mtable 4" in text
    assert opened.spent.epsilon <= float(text.split("Spent: epsilon = ")[1].split()[0])


def test_a_backup_is_whole_and_private_and_nothing_is_overwritten(cli, ledger, tmp_path):
    assert cli("ledger", "backup", ledger, tmp_path / "copy").status == 0
    assert (tmp_path / "copy").stat().st_mode & 0o077 == 0
    for command in ("backup", "export"):
        assert cli("ledger", command, ledger, tmp_path / "copy").status == 2
    assert PrivacyLedger(tmp_path / "copy").export() == PrivacyLedger(ledger).export()


def test_a_missing_ledger_is_not_made(cli, tmp_path):
    assert "no privacy ledger" in cli("ledger", "show", tmp_path / "none").err
    assert not list(tmp_path.iterdir())


def test_an_export_does_not_depend_on_what_a_search_did(tmp_path):
    def killed(candidate):
        raise KeyboardInterrupt

    unfinished, finished = (PrivacyLedger(None, epsilon=3) for _ in range(2))
    search = {"privacy": PureDp(0.1), "stopping": Geometric(30), "name": "search"}
    with pytest.raises(KeyboardInterrupt):
        tune(killed, ["a", "b"], ledger=unfinished, **search)
    tune(lambda x: ("model", x), [1, 2], ledger=finished, **search)
    assert unfinished.export() == finished.export()


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_an_export_verifies_however_it_was_saved(cli, exported, tmp_path, encoding):
    result = verified(cli, exported, tmp_path, encoding).json
    assert result["recomputed"] == pytest.approx([each["epsilon"] for each in exported["charges"]])
    assert (result["ok"], result["private"], result["spent"]) == (True, True, exported["spent"])


def test_the_ledger_itself_verifies_and_so_does_an_exported_file(cli, ledger, tmp_path):
    assert "no secret" in cli("ledger", "export", ledger, tmp_path / "out.json").out
    assert "secret" not in (tmp_path / "out.json").read_text()
    assert cli("verify", ledger).out == cli("verify", tmp_path / "out.json").out
    assert cli("verify", ledger).out.startswith("Verified: 3 charges.")


@pytest.mark.parametrize(
    ("place", "value", "words"),
    [
        (("charges", 2, "epsilon"), 0.01, "charge 3, 'search', states ε = 0.01"),
        (("charges", 0, "releases", 0, "noise_multiplier"), 14.9, "charge 1"),
        (("charges", 2, "releases", 0, "stopping", "mean"), 4, "charge 3"),
        (("charges", 0, "delta"), 1e-12, "charge 1"),
        (("charges",), [], "as spent"),
        (("total", "epsilon"), 0.3, "exceed its total"),
        (("spent", "epsilon"), 0.1, "as spent"),
        (("neighbours",), "replace one row", "neighbours"),
        (("format",), 2, "Upgrade"),
        (("accounting",), "other", "damaged"),
        (("charges", 0, "epsilon"), float("nan"), "damaged"),
        (("charges", 0, "releases"), [], "damaged"),
        (("charges", 0, "releases"), [{"tag": "fixed/1", "runs": 1}], "damaged"),
        (("charges", 1), None, "damaged"),
    ],
)
def test_a_changed_export_does_not_verify(cli, exported, tmp_path, place, value, words):
    inner = exported
    for key in place[:-1]:
        inner = inner[key]
    inner[place[-1]] = value
    ran = verified(cli, exported, tmp_path)
    assert ran.status == 2
    assert words in ran.json["message"]


def test_a_lowered_shift_does_not_verify(cli, tmp_path):
    ledger = PrivacyLedger(None, epsilon=3, delta=1e-6, accounting="gaussian")
    ledger.charge(Gaussian(15))
    record = ledger.export()
    record["charges"][0]["mu"] *= 0.999
    assert "states μ" in verified(cli, record, tmp_path).json["message"]


def test_a_seeded_release_does_not_verify(cli, tmp_path):
    ledger = PrivacyLedger(None, epsilon=3)
    tune(lambda x: (x, x), [1], privacy=PureDp(1), stopping=Fixed(1), ledger=ledger, name="test", seed=0)
    ran = verified(cli, ledger.export(), tmp_path)
    assert ran.status == 2
    assert "had a seed" in ran.json["message"]


@pytest.mark.parametrize(
    "name",
    [
        "privacy-ledger-1.sqlite",
        "privacy-ledger-2.sqlite",
        "privacy-ledger-3.sqlite",
        "privacy-export-1.json",
    ],
)
def test_every_stored_format_verifies(cli, tmp_path, name):
    assert cli("verify", shutil.copy(FROZEN / name, tmp_path), "--json").json["charges"] >= 2
