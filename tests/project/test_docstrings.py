"""Every public call explains each of its arguments, and has an example that runs."""

import dataclasses
import doctest
import inspect
import re

import pytest

import peekless
import peekless.textbook
from tests.project.surface import FROM_SCIKIT_LEARN, ours

# Their examples import torch or an optimiser.
HEAVY = re.compile(r"torch|opacus|gepa|dspy", re.IGNORECASE)


def public():
    exported = {name: getattr(peekless, name) for name in [*peekless.__all__, "GuardedSearch"]}
    exported |= {f"textbook.{name}": getattr(peekless.textbook, name) for name in peekless.textbook.__all__}
    for name, thing in exported.items():
        if inspect.isfunction(thing) or ours(thing):
            yield name, thing
        # These two get their questions from a private base.
        classes = thing.__mro__ if name in ("Holdout", "Client") else [thing]
        for member in (it for kind in classes if ours(kind) for it in vars(kind)):
            value = getattr(thing, member, None)
            if not member.startswith("_") and member not in FROM_SCIKIT_LEARN and inspect.isroutine(value):
                yield f"{name}.{member}", value


PUBLIC = dict(public())
CALLS = {name: it for name, it in PUBLIC.items() if not (inspect.isclass(it) and issubclass(it, Exception))}


def text_of(name):
    return inspect.getdoc(PUBLIC[name]) or ""


@pytest.mark.parametrize("name", CALLS)
def test_every_argument_and_result_is_explained(name):
    thing, text = CALLS[name], text_of(name)
    wanted = [it for it in inspect.signature(thing).parameters if it not in ("self", "cls") and it[0] != "_"]
    if dataclasses.is_dataclass(thing):
        wanted = [field.name for field in dataclasses.fields(thing) if field.name[0] != "_"]
    assert [it for it in wanted if not re.search(rf"^\s+\**{it}:", text, re.MULTILINE)] == []
    if inspect.isroutine(thing) and inspect.signature(thing).return_annotation not in (None, "None"):
        assert "Returns:" in text


@pytest.mark.parametrize("name", CALLS)
def test_every_call_has_an_example_of_its_own_or_in_its_class(name):
    owner, _, member = name.rpartition(".")
    shown = ">>>" in text_of(name) or (owner in PUBLIC and f".{member}(" in text_of(owner))
    is_only_given_back = inspect.isclass(CALLS[name]) and "Args:" not in text_of(name)
    assert shown or is_only_given_back


@pytest.mark.parametrize(
    "name",
    [
        pytest.param(name, marks=[pytest.mark.slow] if HEAVY.search(text_of(name)) else [])
        for name in PUBLIC
        if ">>>" in text_of(name)
    ],
)
def test_examples_run(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    module = peekless.textbook if name.startswith("textbook.") else peekless
    names = {key: getattr(module, key) for key in module.__all__} | {"GuardedSearch": peekless.GuardedSearch}
    test = doctest.DocTestParser().get_doctest(text_of(name), names, name, None, 0)
    assert doctest.DocTestRunner(optionflags=doctest.ELLIPSIS).run(test).failed == 0
