"""An error names an option as its reader would type it."""

from functools import partial
from pathlib import Path

import pytest

from peekless import Holdout, InputError
from peekless._cli.flags import as_flag
from peekless._cli.main import _command
from peekless._shared.spelling import option, spelled_by


@pytest.fixture(autouse=True)
def holdout(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("model.csv").write_text("id,score\n" + "".join(f"{n},1\n" for n in range(5000)))
    with Holdout.create("vault", items=5000) as holdout:
        yield holdout


def test_one_fault_is_spelled_for_python_for_a_command_and_for_a_file_of_rules(holdout, cli):
    with pytest.raises(InputError, match=r"^at_least must be .* For 85%, write 0\.85\."):
        holdout.gate("model.csv", at_least=85)
    assert "Error: --at-least must be" in cli("gate", "vault", "model.csv", "--at-least", 85).err
    for rule, words in [("at_least = 85", "at_least must be"), ("at_most = 0.2", "Use at_least")]:
        Path("rules.toml").write_text(f"[[rule]]\n{rule}")
        said = cli("gate", "vault", "model.csv", "--rules", "rules.toml").err
        assert words in said and "--at" not in said


def test_a_flag_beside_a_file_of_rules_is_still_a_flag(cli):
    Path("rules.toml").write_text("[[rule]]\nat_least = 0.5")
    assert "--guess must be" in cli("gate", "vault", "model.csv", "--rules", "rules.toml", "--guess", 85).err


@pytest.mark.parametrize(
    ("name", "value", "flag"),
    [
        ("value_range", "(0, 100)", "--range 0,100"),
        ("id_column", "COLUMN", "--id COLUMN"),
        ("classes", '"auto"', "--classes auto"),
        ("binary", "True", "--binary"),
        ("labels", None, "--solution"),
        ("no_such_flag", None, "no_such_flag"),
    ],
)
def test_a_setting_is_spelled_as_init_takes_it(name, value, flag):
    with spelled_by(partial(as_flag, _command)):
        assert option(name, value) == flag
