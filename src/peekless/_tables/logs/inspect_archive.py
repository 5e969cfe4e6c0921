"""Unpacks from an Inspect `.eval` archive the little that scoring needs."""

import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from peekless._tables.formats.files import File
from peekless._tables.formats.json_text import documents
from peekless._tables.logs.fields import Record, records
from peekless._tables.logs.inspect_log import InspectLog

# Inspect splits a larger member into several Zstandard frames, and `zipfile` reads only the first.
_LARGEST_MEMBER = 200 * 2**20
_HEADERS = ("header.json", "_journal/start.json")  # The first is written when the run ends.
_SAMPLE = re.compile(r"samples/.*_epoch_\d+(/sample)?\.json", re.DOTALL)
_SUMMARY = "summaries.json"


def is_log(archive: File) -> bool:
    return not set(_HEADERS).isdisjoint(archive.members())


def read(archive: File) -> InspectLog:
    """Transcripts take long to parse, so the summary is read wherever it will do."""
    # An archive only ever grows at its end, and a later member replaces one of the same name.
    places = {entry.filename: at for at, entry in enumerate(archive.entries())}
    names = list(filter(_SAMPLE.fullmatch, places))
    bounded = replace(archive, max_bytes=min(archive.max_bytes, _LARGEST_MEMBER))

    def parsed(name: str) -> Any:
        member = replace(bounded.member(name), max_bytes=archive.max_bytes) if name in places else None
        return member and next(documents(member), None)

    def whole() -> Iterator[Record]:
        return map(parsed, names)

    [header] = records([parsed(next(name for name in _HEADERS if name in places))], "headers")
    log, summary = {"status": "started", **header, "reductions": parsed("reductions.json")}, parsed(_SUMMARY)
    is_up_to_date = isinstance(summary, list) and len(summary) >= len(names)
    # A summary does not say which samples were invalidated.
    if is_up_to_date and not any(
        places[name] > places[_SUMMARY] or header.get("invalidated") for name in names
    ):
        return InspectLog(log, summary, whole)
    if archive.unpacked_size() > archive.max_bytes:
        raise archive.too_large()
    return InspectLog(log, whole())
