"""Columns as bytes: a line of JSON, then the array. Never a pickle."""

import json
import zlib
from typing import Any

import numpy as np
from numpy.typing import NDArray

from peekless._tables.values import Categories, Mask


def pack(column: Categories | NDArray[Any]) -> bytes:
    """Integers are deflated. A table of floats that is mostly its least value lists only the other cells."""
    texts = list(column.texts) if isinstance(column, Categories) else None
    array = column.codes if isinstance(column, Categories) else column
    whole = array.dtype.kind in "iu"
    if whole:
        array = array.astype(np.min_scalar_type(-int(array.max(initial=0)) - 1), copy=False)
    header: dict[str, Any] = {
        "type": array.dtype.str,
        "shape": array.shape,
        "texts": texts,
        "deflated": whole,
    }
    if not whole and array.ndim == 2 and array.size and np.isfinite(least := array.min()):
        others = array != least
        if np.count_nonzero(others) < array.size / 2:
            places = zlib.compress(np.packbits(others).tobytes(), 1)
            header |= {"least": float(least), "places": len(places)}
            return json.dumps(header).encode() + b"\n" + places + bytes(array[others].data)
    body = array.tobytes()
    return json.dumps(header).encode() + b"\n" + (zlib.compress(body, 1) if whole else body)


def unpack(packed: bytes) -> Any:
    end = packed.index(b"\n")
    header, body = json.loads(packed[:end]), memoryview(packed)[end + 1 :]
    if "least" in header:
        table = np.full(header["shape"], header["least"], header["type"])
        places = np.frombuffer(zlib.decompress(body[: header["places"]]), np.uint8)
        others = np.unpackbits(places, count=table.size).view(bool).reshape(table.shape)
        table[others] = np.frombuffer(body[header["places"] :], header["type"])
        return table
    array = np.frombuffer(zlib.decompress(body) if header["deflated"] else body, header["type"])
    array = array.reshape(header["shape"])
    return array if header["texts"] is None else Categories(header["texts"], array)


def unpack_mask(packed: bytes, count: int) -> Mask:
    return np.unpackbits(unpack(packed).astype(np.uint8), count=count).view(bool)
