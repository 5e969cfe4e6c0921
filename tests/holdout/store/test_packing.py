import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays

from peekless._holdout.store.packing import pack, unpack


@given(arrays(st.sampled_from([np.float64, np.float32]), array_shapes(max_dims=3, min_side=0, max_side=12)))
def test_floats_come_back_as_they_were(array):
    again = unpack(pack(array))
    assert again.dtype == array.dtype and np.array_equal(again, array, equal_nan=True)


def test_a_table_that_is_mostly_one_value_takes_little_room():
    table = np.where(np.eye(1000), np.random.default_rng(0).random((1000, 1000)), 0)
    assert len(pack(table)) < table.nbytes / 400 and np.array_equal(unpack(pack(table)), table)
