"""Gathers a gate's rules: from its keywords, from a list, or from a TOML file."""

import os
import tomllib
from collections.abc import Iterable, Mapping

from peekless._errors import InputError
from peekless._holdout.mechanisms.rules import RULE_FIELDS, Rule
from peekless._shared.spelling import named
from peekless._shared.text import printable, quoted
from peekless._tables.formats.files import open_file

_MOST_BYTES = 2**20
_SHAPE = "Begin each rule with a line [[rule]], and follow it with lines such as at_least = 0.8."


def rules_of(one: Rule, rules: object) -> list[Rule]:
    """`one` is the rule that the gate's own keywords make. It must be empty if there are `rules`."""
    if rules is None:
        return [one]
    if given := [name for name in RULE_FIELDS if getattr(one, name) is not None]:
        raise InputError(f"With a list of rules, {named(given[0])} belongs inside a rule. Move it there.")
    if isinstance(rules, str | os.PathLike):
        return read_rules(rules)
    listed = list(rules) if isinstance(rules, Iterable) and not isinstance(rules, Mapping) else [rules]
    return [as_rule(rule, place) for place, rule in enumerate(listed, 1)]


def as_rule(rule: object, place: int) -> Rule:
    """A `Rule`, or a mapping of its fields, whose names may be spelled as flags are."""
    if isinstance(rule, Rule):
        return rule
    if not isinstance(rule, Mapping):
        raise InputError(f"Rule {place} is a {type(rule).__name__}. Give a Rule, as in Rule(at_least=0.8).")
    names = [str(name).replace("-", "_") for name in rule]
    if unknown := [name for name in names if name not in RULE_FIELDS]:
        raise InputError(f"Rule {place} has {quoted(unknown[0])}, which is none of {', '.join(RULE_FIELDS)}.")
    if twice := [name for name in names if names.count(name) > 1]:
        raise InputError(f"Rule {place} has {twice[0]} twice, with hyphens and with underscores. Keep one.")
    return Rule(**dict(zip(names, rule.values(), strict=True)))


def read_rules(path: str | os.PathLike[str]) -> list[Rule]:
    file = open_file(path)
    if len(file.data) > _MOST_BYTES:
        raise file.refusal(f"is past the limit of {_MOST_BYTES:,} bytes for a file of rules. {_SHAPE}")
    try:
        content = tomllib.loads(file.data.decode("utf-8-sig"))
    except UnicodeDecodeError:
        raise file.refusal("is not UTF-8 text, which TOML must be. Save it as UTF-8.") from None
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise file.refusal(f"is not TOML: {printable(str(error))}. {_SHAPE}") from None
    if others := [name for name in content if name not in ("rule", "rules")]:
        raise file.refusal(f"has {quoted(others[0])} outside any rule. {_SHAPE}")
    if len(content) != 1 or not isinstance(listed := next(iter(content.values())), list):
        raise file.refusal(f"has no one list of rules. {_SHAPE}")
    return [as_rule(rule, place) for place, rule in enumerate(listed, 1)]
