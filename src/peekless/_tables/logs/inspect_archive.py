"""Unpacks from an Inspect `.eval` archive the little that scoring needs."""

import re
from dataclasses import replace
from typing import Any

from peekless._tables.formats.files import File
from peekless._tables.formats.json_text import documents
from peekless._tables.logs.fields import Record, records
from peekless._tables.logs.inspect_log import thinned

# Inspect splits a larger member into several Zstandard frames, and `zipfile` reads only the first.
_LARGEST_MEMBER = 200 * 2**20
# Past this size, transcripts take long enough to parse that a summary which is up to date is read instead.
_LONG_BYTES = 2**24
_HEADERS = ("header.json", "_journal/start.json")  # The first is written when the run ends.
_SAMPLE = re.compile(r"samples/.*_epoch_\d+(/sample)?\.json", re.DOTALL)
_SUMMARY = "summaries.json"


def is_log(archive: File) -> bool:
    return not set(_HEADERS).isdisjoint(archive.members())


def unpack(archive: File) -> Record:
    """The log in the shape of its `.json` form, without the transcripts."""
    names = archive.members()
    bounded = replace(archive, max_bytes=min(archive.max_bytes, _LARGEST_MEMBER))

    def parsed(name: str) -> Any:
        return next(documents(replace(bounded.member(name), max_bytes=archive.max_bytes)), None)

    [header] = records([parsed(next(name for name in _HEADERS if name in names))], "headers")
    samples = list(filter(_SAMPLE.fullmatch, names))
    is_long = archive.unpacked_size() > min(_LONG_BYTES, archive.max_bytes)
    summary = parsed(_SUMMARY) if _SUMMARY in names and (is_long or not samples) else None
    # A summary does not say which samples were invalidated.
    if not _is_up_to_date(summary, archive) or (samples and header.get("invalidated")):
        if archive.unpacked_size() > archive.max_bytes:
            raise archive.too_large()
        summary = [thinned(*records([parsed(name)], "samples")) for name in samples]
    reductions = parsed("reductions.json") if "reductions.json" in names else []
    return {"status": "started", **header, "samples": summary, "reductions": reductions}


def _is_up_to_date(summary: object, archive: File) -> bool:
    """Whether it lists every sample, and none was written after it. An archive only ever grows at its end."""
    written = [entry.filename for entry in archive.entries()]
    samples = {name: at for at, name in enumerate(written) if _SAMPLE.fullmatch(name)}
    if not isinstance(summary, list) or len(summary) < len(samples):
        return False
    return _SUMMARY in written[max(samples.values(), default=0) :]
