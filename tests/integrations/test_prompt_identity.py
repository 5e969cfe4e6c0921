"""A hidden item is known again in a copy that was put together otherwise."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import pytest

from peekless._integrations.prompts.identity import identity_of


@dataclass
class Record:
    content: object


class Plain:
    def __init__(self, content):
        self.content, self.itself = content, None


@pytest.mark.parametrize("wrap", [dict, lambda it: [it], Record, Plain, pd.Series])
def test_equal_items_have_one_mark_and_others_another(wrap):
    long = np.arange(2000)
    item = {"a": {1: np.int64(2), "b": (1.0, np.nan)}, "long": long}
    same = {"long": long.tolist(), "a": {"b": [1, float("nan")], "1": 2}}
    other = {**item, "long": np.where(long == 1000, 0, long)}
    assert len({identity_of(wrap(it)) for it in (item, same)}) == 1
    assert identity_of(wrap(item)) != identity_of(wrap(other))


def test_an_item_may_hold_itself():
    loop, plain = [], Plain(1)
    loop.append(loop)
    plain.itself = plain
    assert identity_of(loop) == identity_of(loop) != identity_of(plain) == identity_of(plain)
