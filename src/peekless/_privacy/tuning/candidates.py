"""The candidates of a search: a list, a grid or the list that a sampler gave."""

import copy
import itertools
import math
import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from peekless._errors import InputError
from peekless._privacy.execution.runs import check_callable
from peekless._privacy.sampling.noise import RandomSource
from peekless._shared.text import counted

MOST_LISTED = 1_000_000
# A sampler gives this many candidates for each run that is expected, within these limits.
_DRAWN_FOR_A_RUN, _FEWEST_DRAWN, _MOST_DRAWN = 10, 256, 10_000
_FORMS = "a list, a grid such as {'lr': [0.1, 1.0]}, or a sampler such as `lambda rng: rng.uniform(0, 1)`"
# Of a repr: a quoted string, the head of an enum's member, a separator, a plain stretch, or any one character.
_TOKEN = re.compile(r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*"|<[\w.|]+: |[,:] |[\w.]+|.""", re.DOTALL)


GivenCandidates = Iterable[Any] | Mapping[Any, Iterable[Any]] | Callable[[np.random.Generator], Any]


@dataclass(frozen=True)
class Listed:
    values: tuple[Any, ...]
    sorts_sets: bool = True

    @property
    def size(self) -> int:
        return len(self.values)

    def candidate(self, pick: int) -> Any:
        return self.values[pick]

    def summary(self) -> str:
        return f"a list of {self.size:,}"

    def identity(self) -> str:
        return stable_text(list(self.values), self.sorts_sets)


@dataclass(frozen=True)
class Grid:
    """Every combination of the axes, the last changing fastest."""

    axes: dict[Any, tuple[Any, ...]]
    sorts_sets: bool = True

    @property
    def size(self) -> int:
        return math.prod(map(len, self.axes.values()))

    def candidate(self, pick: int) -> dict[Any, Any]:
        chosen, block = {}, self.size
        for name, values in self.axes.items():
            block //= len(values)
            position, pick = divmod(pick, block)
            chosen[name] = values[position]
        return chosen

    def summary(self) -> str:
        return f"a grid of {counted(self.size, 'point')}"

    def identity(self) -> str:
        return stable_text(self.axes, self.sorts_sets)


@dataclass(frozen=True)
class Sampled:
    """A sampler's candidates, all drawn before any run. A pick is a copy of one, which a run may change."""

    values: tuple[Any, ...]
    size = None  # The plan does not depend on the list.

    def candidate(self, pick: Any) -> Any:
        return pick

    def summary(self) -> str:
        return "a list that a sampler gave before the search"

    def identity(self) -> str:
        return "sampler"


Candidates = Listed | Grid | Sampled


def read_candidates(given: Any, runs: float, source: RandomSource) -> Candidates:
    """`runs` is a public figure for the mean number of runs."""
    if isinstance(given, Mapping):
        if not given:
            raise InputError(f"The grid of candidates is empty. Give {_FORMS}.")
        return Grid(
            {name: _values(f"The grid's {name!r:.60}", axis, "a list") for name, axis in given.items()}
        )
    if callable(given) and not isinstance(given, Iterable):
        check_callable("candidates", given, "rng")
        return _drawn(given, round(min(max(_DRAWN_FOR_A_RUN * runs, _FEWEST_DRAWN), _MOST_DRAWN)), source)
    return Listed(_values("candidates", given, _FORMS))


def _drawn(sampler: Callable[[np.random.Generator], Any], size: int, source: RandomSource) -> Sampled:
    """Whatever state the sampler keeps, uniform picks from this list show nothing of a run's place (Lemma S1)."""
    generator = np.random.default_rng(source.bits(128))
    try:
        return Sampled(tuple([copy.deepcopy(sampler(generator)) for _ in range(size)]))
    except Exception as error:
        raise InputError(
            f"A sampler must give {size:,} candidates that can be copied, and this one raised {error!r:.200}. "
            "Mend it, or make the candidates first and pass them as a list. Nothing was spent."
        ) from error


def tickets(space: Candidates) -> int:
    return len(space.values) if isinstance(space, Sampled) else space.size


def pick_of(space: Candidates, ticket: int) -> Any:
    """What stands for the ticket's candidate: its position, or a copy of a sampled one."""
    return copy.deepcopy(space.values[ticket]) if isinstance(space, Sampled) else ticket


def some_picks(space: Candidates, most: int) -> list[Any]:
    """All of them, or `most` of them if there are more."""
    size, source = tickets(space), RandomSource(0)
    return [
        pick_of(space, ticket if size <= most else source.uniform(size)) for ticket in range(min(size, most))
    ]


def some_of(space: Candidates, most: int) -> list[Any]:
    return [space.candidate(pick) for pick in some_picks(space, most)]


def with_unsorted_sets(space: Candidates) -> Candidates:
    """The candidates as a search that began in ledger format 1 ordered and named them."""

    def former(values: tuple[Any, ...]) -> tuple[Any, ...]:
        key = partial(stable_text, sorts_sets=False)
        return tuple(sorted(values, key=key)) if isinstance(values, _FromSet) else values

    if isinstance(space, Grid):
        return Grid({name: former(axis) for name, axis in space.axes.items()}, sorts_sets=False)
    return Listed(former(space.values), sorts_sets=False) if isinstance(space, Listed) else space


class _FromSet(tuple[Any, ...]):
    """Values that came in no order of their own."""


def _values(name: str, given: Any, wanted: str) -> tuple[Any, ...]:
    # Text and tables can be iterated, but give letters and columns.
    if isinstance(given, str | bytes | Mapping) or not np.iterable(given) or hasattr(given, "columns"):
        raise InputError(f"{name} must be {wanted}; got a value of type {type(given).__name__}.")
    values = tuple(itertools.islice(given, MOST_LISTED + 1))
    if not 0 < len(values) <= MOST_LISTED:
        raise InputError(
            f"{name} must hold from 1 to {MOST_LISTED:,} values; got {'more' if values else 'none'}. "
            "For a large space, use a grid or a sampler."
        )
    # A set's order changes from one process to the next, and a resumed search must see the same one.
    return _FromSet(sorted(values, key=stable_text)) if isinstance(given, set | frozenset) else values


def stable_text(value: object, sorts_sets: bool = True) -> str:
    """The value's repr, without what differs between processes: memory addresses, and the order in a set."""
    text = re.sub(r" at 0x[0-9a-fA-F]+", "", repr(value))
    return _sets_sorted(text) if sorts_sets and "{" in text else text


def _sets_sorted(text: str) -> str:
    """This reads the text, so that it also finds a set inside a dataclass or any other object."""
    stack: list[tuple[str, list[list[str]]]] = [("", [[]])]  # each open bracket, and the tokens of its items
    for token in _TOKEN.findall(text):
        opener, items = stack[-1]
        if token in ("(", "[", "{"):
            stack.append((token, [[]]))
        elif token == ", ":
            items.append([])
        elif opener + token in ("()", "[]", "{}"):
            is_set, written = opener == "{" and ": " not in items[0], list(map("".join, items))
            stack.pop()
            stack[-1][1][-1].append(opener + ", ".join(sorted(written) if is_set else written) + token)
        else:
            items[-1].append(token)
    return "".join(opener + ", ".join(map("".join, items)) for opener, items in stack)
