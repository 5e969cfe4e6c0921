"""No line of a rule is dropped in silence."""

import pytest

from peekless import InputError
from peekless._holdout.mechanisms.rules import Rule
from peekless._holdout.requests.rule_files import rules_of


@pytest.mark.parametrize("names", [("at-least", "at_least"), ("no_worse-than", "no-worse_than")])
def test_a_field_in_two_spellings_is_refused(tmp_path, names):
    (tmp_path / "rules.toml").write_text(f"[[rule]]\n{names[0]} = 0.9\n{names[1]} = 0.1\n")
    with pytest.raises(InputError, match=f"Rule 1 has {names[0].replace('-', '_')} twice"):
        rules_of(Rule(), tmp_path / "rules.toml")
