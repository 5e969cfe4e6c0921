"""Dataclasses as JSON, with NumPy's numbers as Python's."""

import dataclasses
from typing import Any

import msgspec

encode = msgspec.json.Encoder(enc_hook=lambda value: value.tolist()).encode


def plain(value: object) -> Any:
    """`value` as it comes back from JSON, with every field.

    A dataclass that msgspec decoded holds only the fields that its JSON had, and `encode` and `vars` give no others.
    """
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        value = dataclasses.asdict(value)
    return msgspec.json.decode(encode(value))
