"""The public record as one JSON object, which `peekless history --json` prints and `peekless verify` takes."""

import json
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any

import msgspec

from peekless._errors import InputError, StorageError
from peekless._holdout.record.encoding import plain
from peekless._holdout.record.events import RECORD_FORMAT, Event, Record
from peekless._holdout.record.verify import MALFORMED, Replay, Verification


@dataclass(frozen=True)
class _Export:
    """Its events are left as text, and read one at a time."""

    format: int
    settings: dict[str, Any]
    events: list[msgspec.Raw]
    period: Any = None
    migrated: Any = None


def exported(record: Record, events: Iterable[Event]) -> Iterator[str]:
    """The parts of the text, with `events` in place of the record's own. It is ASCII, so any terminal is safe."""
    head = plain(replace(record, events=[]))
    del head["events"]
    yield json.dumps(head)[:-1] + ', "events": ['
    remaining = iter(events)
    while some := list(islice(remaining, 1000)):
        yield (", " if some[0].number > 1 else "") + json.dumps(some, default=vars)[1:-1]
    yield "]}\n"


def verify_export(text: bytes) -> Verification:
    try:
        export = msgspec.json.decode(text.decode(json.detect_encoding(text)), type=_Export)
        if export.format > RECORD_FORMAT:
            raise StorageError("This record is from a newer peekless. Upgrade to verify it.")
        events = (msgspec.json.decode(it, type=Event) for it in export.events)
        if export.format == RECORD_FORMAT:
            record = msgspec.convert(vars(export) | {"events": []}, Record)
        else:
            from peekless._holdout.migration.records import migrated_record

            record = migrated_record(export.settings, list(events))
    except (*MALFORMED, RecursionError):
        raise InputError(
            "This is not a public record. Export one with `peekless history VAULT --json` or `peekless ledger export`."
        ) from None
    return Replay(record, record.events or events).verification
