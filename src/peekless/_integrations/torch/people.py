"""Reads a data set once, into tensors with one entry for each person. No one row raises, warns or moves another."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch.utils._pytree import tree_flatten, tree_map, tree_unflatten

from peekless._errors import InputError
from peekless._privacy.mechanisms.people import spelled

# A person's rows, as one (input, target) for each shape of row that they have. Nothing is ever padded.
Rows = list[Any]


@dataclass(frozen=True, repr=False)
class Group:
    """People whose rows are alike in number and shape. Each tensor has the person first, then the row."""

    rows: Rows
    size: int

    def of(self, members: NDArray[np.intp], device: Any) -> Rows:
        """A copy, so that a model which writes to its input reaches no later step or run."""
        index = torch.from_numpy(members)
        return list(tree_map(lambda tensor: tensor.index_select(0, index).to(device), self.rows))


@dataclass(frozen=True, repr=False)
class People:
    ids: list[bytes]  # in the order of the groups
    groups: list[Group]

    def among(self, chosen: NDArray[np.bool_]) -> Iterator[tuple[Group, NDArray[np.intp]]]:
        """Each group, with the places in it of those who are chosen."""
        start = 0
        for group in self.groups:
            yield group, np.flatnonzero(chosen[start : start + group.size])
            start += group.size

    def made_up(self) -> Iterator[Rows]:
        """People of each form that the data has, whose every value is 0, or 1."""
        for group in self.groups:
            yield tree_map(lambda tensor: torch.zeros_like(tensor[0]), group.rows)
            yield tree_map(lambda tensor: torch.ones_like(tensor[0]), group.rows)


def read_people(data: Any, ids: Any) -> People:
    """A row with no id is left out, and so is one that raises or is not a pair of tensors."""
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
    for position, person in enumerate(map(spelled, ids)):
        if person is None:
            continue
        try:
            given, target = data[position]
            leaves, layout = tree_flatten((given, target))
            tensors = [torch.as_tensor(leaf).detach().to("cpu", copy=True) for leaf in leaves]
            form = layout, *((tensor.shape, tensor.dtype) for tensor in tensors)
            place = forms.setdefault(form, len(forms))
            rows_of[person][place].append(tensors)
        except Exception as error:  # Its text may quote the row.
            cause = f"reading data[i] as a pair (input, target) of tensors raised {type(error).__name__}"
    if not rows_of:
        raise InputError(f"No row of data can be used: {cause}. Nothing was spent.")
    return _grouped(rows_of, [form[0] for form in forms])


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
