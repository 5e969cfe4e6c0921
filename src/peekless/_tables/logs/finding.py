"""Finds the logs in a file, a folder or a zip archive. A log is known by fields that only its tool writes."""

import os
import re
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from itertools import chain
from pathlib import Path, PurePath
from typing import Any

from peekless._errors import InputError
from peekless._shared.text import quoted
from peekless._tables.formats.files import File, open_file
from peekless._tables.formats.json_text import documents
from peekless._tables.logs import (
    agents,
    harbor,
    inspect_archive,
    inspect_log,
    lm_eval,
    lm_eval_results,
    promptfoo,
)
from peekless._tables.logs.choice import LM_EVAL
from peekless._tables.logs.fields import Record, dig, records
from peekless._tables.logs.inspect_log import InspectLog
from peekless._tables.logs.part import Part
from peekless._tables.logs.schema import LogSchema

MOST_FILES = 10_000

# Every log has one of these keys in its first object, so a table without them is never parsed here.
_TELLING_KEYS = (
    b'"doc_id"',
    b'"eval"',
    b'"results"',
    b'"testIdx"',
    b'"resolved_ids"',
    b'"trial_name"',
    b'"n_total_trials"',
)
_STARTS_AN_OBJECT = re.compile(rb"\s*\{")
_STARTS_AN_ARRAY = re.compile(rb"\s*+\[\s*+\{")
_FIRST_LINE = re.compile(rb"\s*+(\{[^\n]*\})\s*\n\{")
# Hidden files are passed over, and so is the summary that lm-evaluation-harness puts beside its samples.
_MAY_BE_LOG = re.compile(r"(?!\.|results_\d{4}-).*\.(jsonl?|eval)(\.\w+)?", re.DOTALL)
_WITH_SAMPLES = f"{LM_EVAL} writes one only with --log_samples: give its samples_<task>_<time>.jsonl file."


def files_in(folder: Path) -> list[Path]:
    """The ordinary files at any depth in a folder that should hold one evaluation's logs."""
    found: list[Path] = []
    for count, (place, folders, names) in enumerate(os.walk(folder)):
        folders[:] = [name for name in folders if not name.startswith(".")]
        # What an agent left in one of Harbor's trials is no log, and may be thousands of files.
        if (
            harbor.RESULT in names
            and Path(place) != folder
            and Path(place).with_name(harbor.RESULT).is_file()
        ):
            folders[:], names = [], [harbor.RESULT]
        found += [path for name in names if (path := Path(place, name)).is_file()]
        if max(count, len(found)) > MOST_FILES:
            raise InputError(
                f"The folder {quoted(str(folder), 200)} is past the limit of {MOST_FILES:,} files. "
                "Keep one run's logs in a folder."
            )
    return sorted(found)


@dataclass(repr=False)
class Finder:
    """`held` are the holdout's ids, of which there are none while it is being made."""

    logs: LogSchema
    held: Collection[str]
    is_scored: bool
    opener: Callable[[str], File] = open_file
    # The files around the one that is being read, and the first object of those that were looked at.
    _near: list[str] = field(default_factory=list)
    _opened: dict[str, Record] = field(default_factory=dict)

    def parts_of(self, source: File | Path, *, is_local: bool) -> list[Part]:
        """There are none in a file that holds something else. `is_local` says that a file's name is its path."""
        if isinstance(source, Path):
            self._near = list(map(str, files_in(source)))
            if parts := self._together():
                return parts
            raise InputError(
                f"The folder {quoted(str(source), 200)} holds no evaluation log. Name a file. {_WITH_SAMPLES}"
            )
        if source.is_zip and not inspect_archive.is_log(source):
            self._near, self.opener = _members(source)
            return self._together()
        if is_local and not source.is_zip and _has_telling_key(source):
            with suppress(OSError):
                folder = Path(source.name).parent
                trials = folder.glob(f"*/{harbor.RESULT}") if b'"n_total_trials"' in source.utf8 else ()
                self._near = [
                    str(path) for path in sorted([*folder.glob("*.json"), *trials]) if path.is_file()
                ]
        return self._parts(source, is_alone=True)

    def _together(self) -> list[Part]:
        parts: list[Part] = []
        jobs: set[PurePath] = set()
        for path in sorted(map(PurePath, self._near), key=lambda it: (len(it.parts), it)):
            if _MAY_BE_LOG.fullmatch(path.name) and jobs.isdisjoint(path.parents):
                parts += (found := self._parts(self.opener(str(path)), is_alone=False))
                jobs |= {path.parent for part in found if isinstance(part, harbor.Job)}
        return [part for part in parts if not _was_retried(part, parts)]

    def _parts(self, file: File, *, is_alone: bool) -> list[Part]:
        with placed(file.name):
            if file.is_zip:
                is_log = inspect_archive.is_log(file)
                parts: list[Part] = [InspectLog(inspect_archive.unpack(file))] if is_log else []
            else:
                parts = self._from_json(file, is_alone) if _has_telling_key(file) else []
        for part in parts:
            part.file = file.name
        return parts

    def _from_json(self, file: File, is_alone: bool) -> list[Part]:
        rest, is_first = documents(file), not (self.held or self.is_scored)
        first = next(rest)
        if isinstance(first, list):
            # Early releases of lm-evaluation-harness wrote their lines as one array.
            rest = chain(first, rest)
            first = next(rest)
        if lm_eval.wrote(first):
            results = self._first_object(lm_eval_results.name_beside(file.name, self._near))
            results = results if lm_eval_results.is_results(results) else {}
            return [lm_eval.Samples(chain([first], rest), file.name, self.logs.chosen("task"), results)]
        if "testIdx" in first and promptfoo.wrote(first):
            return [promptfoo.Results(records([first, *rest], "lines"), {}, self.logs, is_first=is_first)]
        if inspect_log.wrote(first):
            return [InspectLog(_alone(first, rest))]
        if isinstance(tests := dig(first, "results", "results"), list) and any(map(promptfoo.wrote, tests)):
            log = _alone(first, rest)
            return [promptfoo.Results(records(tests, "results"), log, self.logs, is_first=is_first)]
        if harbor.wrote(first):
            return harbor.read(_alone(first, rest), self._trials_of(file), self.held)
        if isinstance(first.get("resolved_ids"), list):
            return [agents.read(_alone(first, rest), file.name, is_scored=self.is_scored)]
        if is_alone and lm_eval_results.is_results(first):
            raise InputError(f"This is a summary, with no score for each item. {_WITH_SAMPLES}")
        if is_alone and harbor.is_trial(first):
            raise InputError("This is the result of one of Harbor's trials. Give the folder of its job.")
        return []

    def _trials_of(self, job: File) -> list[Record]:
        folder = PurePath(job.name).parent
        paths = [
            it for it in map(PurePath, self._near) if it.name == harbor.RESULT and it.parent.parent == folder
        ]
        return [it for path in paths if harbor.is_trial(it := self._first_object(str(path)))]

    def _first_object(self, name: str | None) -> Record:
        if name is None:
            return {}
        if name not in self._opened:
            found = next(documents(self.opener(name)), None)
            self._opened[name] = found if isinstance(found, dict) else {}
        return self._opened[name]


def _was_retried(part: Part, parts: list[Part]) -> bool:
    """Whether Inspect ran this log's task again, and left this one behind."""
    if not isinstance(part, InspectLog) or part.is_final or not part.task_id:
        return False
    tries = [it for it in parts if isinstance(it, InspectLog) and it.task_id == part.task_id]
    return part is not max(tries, key=lambda it: (it.is_final, it.created, it.file))


def _alone(first: Record, rest: Iterator[Any]) -> Record:
    for _ in rest:
        raise InputError("This file goes on after the end of its log. Give each log in a file of its own.")
    return first


def _has_telling_key(file: File) -> bool:
    if _STARTS_AN_ARRAY.match(file.utf8):
        return b'"filtered_resps"' in file.utf8
    if not _STARTS_AN_OBJECT.match(file.utf8):
        return False
    start = line[1] if (line := _FIRST_LINE.match(file.utf8)) else file.utf8
    return any(key in start for key in _TELLING_KEYS)


def _members(archive: File) -> tuple[list[str], Callable[[str], File]]:
    """The names of the files in a zip archive, and how to open one."""
    if archive.unpacked_size() > archive.max_bytes:
        raise archive.too_large()
    inside = {str(PurePath(f"{archive.name}/{name}")): name for name in archive.members()}
    # An archive inside it may unpack to its share of the limit, which bounds what they all do.
    share = archive.max_bytes // max(1, sum(name.endswith(".eval") for name in inside))

    def opener(name: str) -> File:
        member = replace(archive.member(inside[name]), name=name)
        if not member.is_zip:
            return member
        return replace(member, max_bytes=share) if name.endswith(".eval") else replace(member, data=b"")

    return list(inside), opener


@contextmanager
def placed(name: str) -> Iterator[None]:
    """Name the file in a refusal that does not name it yet."""
    try:
        yield
    except RecursionError:
        raise InputError(f"{quoted(name, 200)} is past the limit of levels of nesting for a log.") from None
    except InputError as error:
        place = quoted(name, 200)
        raise InputError(str(error) if place[:-1] in str(error) else f"In {place}: {error}") from None
