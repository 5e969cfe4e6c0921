"""Finds the logs in a file, a folder or a zip archive. A log is known by fields that only its tool writes."""

import os
import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field, replace
from itertools import chain
from pathlib import Path, PurePath
from typing import Any

from peekless._errors import InputError
from peekless._shared.text import quoted
from peekless._tables.formats.files import File, open_file
from peekless._tables.formats.json_text import documents
from peekless._tables.logs import agents, harbor, inspect_archive, inspect_log, lm_eval, promptfoo
from peekless._tables.logs.choice import LM_EVAL
from peekless._tables.logs.fields import Record, dig, entries, placed, records, take
from peekless._tables.logs.inspect_log import InspectLog
from peekless._tables.logs.lm_eval_results import Results, beside, is_results
from peekless._tables.logs.part import Part
from peekless._tables.logs.schema import LogSchema

MOST_FILES = 10_000

# Every log has one of these keys in its first object, so a table without them is never parsed here.
_TELLING_KEYS = b'"doc_id" "eval" "results" "testIdx" "resolved_ids" "trial_name" "n_total_trials"'.split()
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
        if count and harbor.RESULT in names and Path(place).with_name(harbor.RESULT).is_file():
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
    """`held` are the holdout's ids, if it has any yet. `is_local` says that a file's name is its path."""

    logs: LogSchema
    held: Collection[str]
    is_scored: bool
    is_local: bool = True
    # A zip archive of logs stands in for the disk.
    _archive: File | None = None
    _members: dict[PurePath, str] = field(default_factory=dict)
    _results: dict[PurePath | None, Results] = field(default_factory=dict)

    def parts_of(self, source: File | Path) -> list[Part]:
        """There are none in a file that holds something else."""
        if isinstance(source, Path):
            if parts := self._together(files_in(source)):
                return parts
            raise InputError(
                f"The folder {quoted(str(source), 200)} holds no evaluation log. Name a file. {_WITH_SAMPLES}"
            )
        if not source.is_zip or inspect_archive.is_log(source):
            return self._parts(source, is_alone=True)
        if source.unpacked_size() > source.max_bytes:
            raise source.too_large()
        self._members, self.is_local = {PurePath(f"{source.name}/{it}"): it for it in source.members()}, False
        self._archive = source
        return self._together(self._members)

    def _together(self, paths: Collection[PurePath]) -> list[Part]:
        parts: list[Part] = []
        jobs: set[PurePath] = set()
        for path in sorted(paths, key=lambda it: (len(it.parts), it)):
            if _MAY_BE_LOG.fullmatch(path.name) and jobs.isdisjoint(path.parents):
                parts += (found := self._parts(self._open(path), is_alone=False))
                jobs |= {path.parent for part in found if isinstance(part, harbor.Job)}
        return [part for part in parts if not _was_retried(part, parts)]

    def _parts(self, file: File, *, is_alone: bool) -> list[Part]:
        with placed(file.name):
            if file.is_zip:
                parts: list[Part] = [inspect_archive.read(file)] if inspect_archive.is_log(file) else []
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
            path, task = (
                beside(PurePath(file.name).name, self._near(file, "*.json")),
                self.logs.chosen("task"),
            )
            if path not in self._results:
                self._results[path] = Results(self._first_object(path) if path else {})
            return [lm_eval.Samples(chain([first], rest), file.name, task, self._results[path])]
        if "testIdx" in first and promptfoo.wrote(first):
            return [promptfoo.Results(records([first, *rest], "lines"), {}, self.logs, is_first=is_first)]
        if inspect_log.wrote(first):
            return [InspectLog(_alone(first, rest), take(first, "samples", list, []))]
        if isinstance(tests := dig(first, "results", "results"), list) and any(map(promptfoo.wrote, tests)):
            return [
                promptfoo.Results(
                    records(tests, "results"), _alone(first, rest), self.logs, is_first=is_first
                )
            ]
        if harbor.wrote(first):
            trials = filter(harbor.is_trial, map(self._first_object, self._near(file, f"*/{harbor.RESULT}")))
            return harbor.read(_alone(first, rest), list(trials), self.held)
        if isinstance(first.get("resolved_ids"), list):
            return [agents.read(_alone(first, rest), file.name, is_scored=self.is_scored)]
        if is_alone and is_results(first):
            raise InputError(f"This is a summary, with no score for each item. {_WITH_SAMPLES}")
        if is_alone and harbor.is_trial(first):
            raise InputError("This is the result of one of Harbor's trials. Give the folder of its job.")
        return []

    def _near(self, file: File, pattern: str) -> list[PurePath]:
        """The files that match `pattern` from the folder of this one. A lone upload has none."""
        folder = Path(file.name).parent
        if self.is_local:
            return sorted(path for path in folder.glob(pattern) if os.path.isfile(path))  # noqa: PTH113
        depth = pattern.count("/")
        return [
            it for it in self._members if it.match(pattern) and it.parents[depth : depth + 1] == (folder,)
        ]

    def _open(self, path: PurePath) -> File:
        if self._archive is None:
            return open_file(path)
        member = replace(self._archive.member(self._members[path]), name=str(path))
        if not member.is_zip:
            return member
        if path.suffix != ".eval":
            return replace(member, data=b"")
        # An archive inside it may unpack to its share of the limit, which bounds what they all do.
        return replace(
            member, max_bytes=member.max_bytes // sum(it.suffix == ".eval" for it in self._members)
        )

    def _first_object(self, path: PurePath) -> Record:
        return entries(next(documents(self._open(path)), None))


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
