"""Reads the UCI Adult census data (Becker and Kohavi, CC BY 4.0) for the private examples.

Nothing here is learned from the data: a vocabulary, a mean or a maximum would be a release of its own.
"""

import zlib
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl

# Each number is divided by a round figure that is known without looking.
SCALES = {"age": 50, "education_num": 8, "capital_gain": 5000, "capital_loss": 2000, "hours_per_week": 50}
CATEGORIES = ["workclass", "marital_status", "occupation", "relationship", "race", "sex"]
BUCKETS = 128
FEATURES = len(SCALES) + BUCKETS


class People(NamedTuple):
    ids: np.ndarray
    features: np.ndarray
    labels: np.ndarray

    def where(self, mask: np.ndarray) -> "People":
        return People(*(column[mask] for column in self))


def read_adult(path: Path) -> People:
    """A CSV file, gzipped or not, whose header names `income`, the keys of SCALES and the CATEGORIES."""
    wanted = ["income", *SCALES, *CATEGORIES]
    try:
        table = pl.read_csv(path, columns=wanted, infer_schema=False).drop_nulls()
        table = table.select(pl.all().str.strip_chars()).cast(dict.fromkeys(SCALES, pl.Float64))
    except pl.exceptions.PolarsError:
        raise SystemExit(
            f"{path} must be comma-separated UTF-8 with plain numbers, and its first line must name the "
            f"columns {', '.join(wanted)}."
        ) from None
    features = np.zeros((len(table), FEATURES), dtype=np.float32)
    for position, (name, scale) in enumerate(SCALES.items()):
        features[:, position] = np.minimum(table[name].to_numpy() / scale, 2) - 0.5
    for name in CATEGORIES:
        buckets = [zlib.crc32(f"{name}={value}".encode()) % BUCKETS for value in table[name]]
        features[np.arange(len(table)), len(SCALES) + np.array(buckets, dtype=int)] += 1
    labels = table["income"].str.starts_with(">").to_numpy()
    # Adult has no ids. A line's number would not do, as it changes when an earlier line is deleted. Its text does
    # not, and lines that are alike then fall on the same side of a split.
    lines = table.select(pl.concat_str(pl.all(), separator=",")).to_series()
    return People(lines.to_numpy(), features, labels)
