"""Finds the random generators that a function can reach, so that they can be reseeded."""

import gc
import inspect
import logging
import random
import sys
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Any

import numpy as np

_PLAIN = frozenset({int, float, bool, str, bytes, type(None), np.ndarray, np.float64, np.int64, np.bool_})
_CONTAINERS = frozenset({dict, list, tuple, set, frozenset})
# Their code keeps no generator but the global ones, which are reseeded anyway. Their objects are searched.
_LIBRARIES = sys.stdlib_module_names | {
    *("numpy", "scipy", "pandas", "polars", "sklearn", "torch", "opacus", "optuna", "peekless")
}


def generators_held_by(*holders: object) -> list[Any]:
    """Search all closures, defaults, named globals, attributes, methods and containers."""
    kinds = _generator_kinds()
    # Each is kept, so that no other object takes its id.
    seen = {id(each): each for each in (random.random.__self__, np.random.mtrand._rand)}  # type: ignore[attr-defined]
    found: list[Any] = []
    level = list(holders)
    while not _PLAIN.issuperset(map(type, level)):  # A level at a time, since rows can be many.
        fresh = {id(each): each for each in level if type(each) not in _PLAIN and id(each) not in seen}
        seen |= fresh
        level = gc.get_referents(*(each for each in fresh.values() if type(each) in _CONTAINERS))
        for holder in [each for each in fresh.values() if type(each) not in _CONTAINERS]:
            if issubclass(type(holder), kinds):
                found.append(holder)
                continue
            with suppress(Exception):  # Another thread may be changing it.
                level.extend(_held_by(holder))
    return found


def _generator_kinds() -> tuple[type, ...]:
    from_torch = getattr(sys.modules.get("torch"), "Generator", None)
    from_numpy = np.random.Generator, np.random.RandomState, np.random.BitGenerator, np.random.SeedSequence
    return (random.Random, *from_numpy, *([] if from_torch is None else [from_torch]))


def _held_by(holder: Any) -> Iterable[object]:
    if inspect.isfunction(holder):
        return _held_by_function(holder)
    if inspect.isclass(holder):
        return [] if _is_library(holder.__module__) else [*vars(holder).values(), *holder.__bases__]
    if inspect.ismodule(holder) or inspect.isframe(holder) or isinstance(holder, logging.Logger):
        return []
    # This library's own objects hold its sources of noise, which a test's seed must keep.
    return [] if type(holder).__module__.startswith("peekless.") else gc.get_referents(holder)


def _held_by_function(function: Any) -> Iterator[object]:
    yield from (function.__closure__, function.__defaults__, function.__kwdefaults__, vars(function))
    if _is_library(function.__globals__.get("__name__")):
        return
    names = list(dict.fromkeys(_names(function.__code__)))
    # `config.rng` is in no closure or global of its own, so each name is tried on each module that is named.
    spaces = [function.__globals__]
    named = [sys.modules.get(name) for name in names]
    for cell in function.__closure__ or ():
        with suppress(ValueError):  # The variable has no value yet.
            named.append(cell.cell_contents)
    _add_modules(named, spaces)
    for space in spaces:
        named = [space.get(name) for name in names]
        _add_modules(named, spaces)
        yield from named


def _add_modules(named: list[Any], spaces: list[dict[str, Any]]) -> None:
    for module in filter(inspect.ismodule, named):
        if not _is_library(module.__name__) and not any(vars(module) is space for space in spaces):
            spaces.append(vars(module))


def _is_library(module: object) -> bool:
    return str(module).partition(".")[0] in _LIBRARIES


def _names(code: Any) -> Iterator[str]:
    yield from code.co_names
    for inner in filter(inspect.iscode, code.co_consts):
        yield from _names(inner)
