"""Reads a data set once, into tensors with one entry for each person. No one row raises, warns or moves another."""

import itertools
import pickle
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch.utils._pytree import tree_flatten, tree_map, tree_unflatten

from peekless._errors import InputError
from peekless._integrations.torch.draws import drawing
from peekless._privacy.execution.holdings import generators_held_by
from peekless._privacy.mechanisms.people import spelled
from peekless._privacy.sampling.noise import RandomSource

# A person's rows, as one (input, target) for each shape of row that they have. Nothing is ever padded.
Rows = list[Any]
FAILURES = (Exception, SystemExit)  # Some losses call sys.exit when they meet a NaN.


@dataclass(frozen=True, repr=False)
class Group:
    """People whose rows are alike in number and shape. Each tensor has the person first, then the row."""

    rows: Rows
    size: int

    def of(self, members: NDArray[np.intp], device: Any) -> Rows:
        """A copy, so that a model which writes to its input reaches no later step or run."""
        index = torch.from_numpy(members)
        return list(tree_map(lambda tensor: tensor.index_select(0, index).to(device), self.rows))

    def one(self, member: int, device: Any) -> Rows:
        return list(tree_map(lambda tensor: tensor[member].to(device, copy=True), self.rows))


@dataclass(frozen=True, repr=False)
class People:
    ids: list[bytes]  # in the order of the groups
    groups: list[Group]

    def __getstate__(self) -> bytes:
        """A process pool would give each tensor a file in shared memory, and run out of both."""
        return pickle.dumps(vars(self))

    def __setstate__(self, state: bytes) -> None:
        vars(self).update(pickle.loads(state))

    def among(self, chosen: NDArray[np.bool_]) -> Iterator[tuple[Group, NDArray[np.intp]]]:
        """Each group, with the places in it of those who are chosen."""
        start = 0
        for group in self.groups:
            yield group, np.flatnonzero(chosen[start : start + group.size])
            start += group.size

    def made_up(self) -> Iterator["People"]:
        """For each form of row, commonest first, a person with one row and one with two. All values are 0, or 1."""

        def person(rows: Any, count: int, value: int) -> Group:
            return Group([tree_map(lambda each: each.new_full((1, count, *each.shape[2:]), value), rows)], 1)

        forms: dict[str, Any] = {}
        for group in sorted(self.groups, key=lambda each: -each.size):
            for rows in group.rows:
                forms.setdefault(str(tree_map(lambda each: f"{each.shape[2:]}{each.dtype}", rows)), rows)
        for rows, value in itertools.product(forms.values(), (0, 1)):
            yield People([b"1", b"2"], [person(rows, 1, value), person(rows, 2, value)])


def read_people(data: Any, ids: Any, source: RandomSource) -> People:
    """A row with no id is left out, and so is one that raises or is not a pair of tensors.

    A random transform draws from `source`. From a known seed, each row's numbers would depend on the rows before it.
    """
    ids = ids.to_list() if hasattr(ids, "to_list") else ids.tolist() if hasattr(ids, "tolist") else ids
    if not (hasattr(data, "__getitem__") and hasattr(data, "__len__")):
        raise InputError(f"data must be an indexed Dataset of (input, target); got a {type(data).__name__}.")
    if not isinstance(ids, Sequence) or isinstance(ids, str | bytes) or len(ids) != len(data):
        raise InputError(
            "people must be a column with the id of each row's person, as long as data. If nobody has two "
            "rows, pass range(len(data))."
        )
    forms: dict[Any, int] = {}
    rows_of: defaultdict[bytes, defaultdict[int, list[Any]]] = defaultdict(lambda: defaultdict(list))
    cause = "it has no row whose person has an id of text, a number or a UUID"
    known = [(position, person) for position, person in enumerate(map(spelled, ids)) if person is not None]
    with drawing(source, generators_held_by(data)):
        for position, person in known:
            try:
                given, target = data[position]
                leaves, layout = tree_flatten((_plain(given), _plain(target)))
                tensors = list(map(_dense, leaves))
                form = layout, *((tensor.shape, tensor.dtype) for tensor in tensors)
                place = forms.setdefault(form, len(forms))
                rows_of[person][place].append(tensors)
            except FAILURES as error:  # Its text may quote the row.
                cause = f"reading data[i] as a pair (input, target) of tensors raised {type(error).__name__}"
    if not rows_of:
        raise InputError(f"No row of data can be used: {cause}. Nothing was spent.")
    return _grouped(rows_of, [form[0] for form in forms])


def _plain(value: Any) -> Any:
    """A tokeniser gives a mapping of its own kind."""
    return dict(value) if isinstance(value, Mapping) else value


def _dense(leaf: Any) -> Any:
    """A copy that can be stacked. A row that failed later, among the others, would stop the reading."""
    tensor = torch.as_tensor(leaf).detach()
    if tensor.is_nested or tensor.is_quantized:
        raise TypeError
    dense = tensor.to_dense().to("cpu", copy=True)
    if type(dense) is not torch.Tensor:
        torch.stack([torch.zeros(dense.shape, dtype=dense.dtype), dense])
    return dense.as_subclass(torch.Tensor)


def _grouped(rows_of: dict[bytes, Any], layouts: list[Any]) -> People:
    alike: defaultdict[tuple[tuple[int, int], ...], list[bytes]] = defaultdict(list)
    for person in sorted(rows_of):
        alike[tuple((form, len(rows)) for form, rows in rows_of[person].items())].append(person)

    def stacked(members: list[bytes], form: int, count: int) -> Any:
        columns = zip(*(row for person in members for row in rows_of[person][form]), strict=True)
        leaves = [torch.stack(column).unflatten(0, (len(members), count)) for column in columns]
        return tree_unflatten(leaves, layouts[form])

    groups = [
        Group([stacked(members, *each) for each in key], len(members)) for key, members in alike.items()
    ]
    return People([person for members in alike.values() for person in members], groups)
