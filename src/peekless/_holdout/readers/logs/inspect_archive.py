"""Unpacks from an Inspect `.eval` archive the little that scoring needs."""

import re
from collections.abc import Iterator
from typing import Any

from peekless._holdout.readers.files import File
from peekless._holdout.readers.logs.documents import Record, documents, members_of, records

_HEADERS = ("header.json", "_journal/start.json")  # The first is written when the run ends.
_SAMPLE = re.compile(r"samples/.*_epoch_\d+(/sample)?\.json", re.DOTALL)


def unpack(archive: File) -> Record | None:
    """The log in the shape of its `.json` form, without the transcripts. None for any other archive."""
    names = archive.members()
    header = next((name for name in _HEADERS if name in names), None)
    if header is None:
        return None
    # A finished log has every sample's scores in one small member.
    summarised = "summaries.json" in names
    return {
        "status": "started",
        **records([_parsed(archive.member(header))], "headers")[0],
        "samples": _parsed(archive.member("summaries.json")) if summarised else list(_samples(archive)),
        "reductions": _parsed(archive.member("reductions.json")) if "reductions.json" in names else [],
    }


def _parsed(member: File) -> Any:
    return next(documents(member), None)


def _samples(archive: File) -> Iterator[Record]:
    for member in members_of(archive, _SAMPLE.fullmatch):
        [sample] = records([_parsed(member)], "samples")
        yield {key: sample.get(key) for key in ("id", "epoch", "scores", "error")}
