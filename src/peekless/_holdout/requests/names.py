"""An entry with no name of its own is named after its file."""

import os
from collections.abc import Sequence
from pathlib import PurePath
from typing import TypeVar

from peekless._errors import InputError
from peekless._shared.checks import LONGEST_LABEL
from peekless._shared.text import quoted
from peekless._tables.formats.files import Upload

# The file name, with any ending, under which data that was never a file is sent.
UNNAMED = "unnamed"
_PACKINGS = (".gz", ".bz2", ".xz", ".zst", ".zip")
_FORMATS = (".csv", ".tsv", ".txt", ".parquet", ".jsonl", ".json", ".xlsx", ".eval", ".npy")

_File = TypeVar("_File")


def name_after(source: object) -> str | None:
    """A file's name, without the endings that only say how it is stored. None for anything but a file."""
    if not (path := _path_of(source)):
        return None
    name = PurePath(path).name
    for endings in (_PACKINGS, _FORMATS):
        if PurePath(name).suffix.lower() in endings:
            name = PurePath(name).stem
    return name[-LONGEST_LABEL:] if name.strip() and name != UNNAMED else None


def named_files(files: Sequence[_File]) -> dict[str, _File]:
    """The entries of a batch: named after their files, or by their whole paths where two would be alike."""
    names = [name_after(file) or "" for file in files]
    if len(set(names) - {""}) < len(files):
        names = [_path_of(file)[-LONGEST_LABEL:] for file in files]
    entries = dict(zip(names, files, strict=True))
    if len(entries) < len(files):
        twice = next(name for name in names if names.count(name) > 1)
        raise InputError(f"The batch has {quoted(twice, 200)} twice. Give each file a name of its own.")
    return entries


def _path_of(source: object) -> str:
    if isinstance(source, Upload):
        return source.name
    return os.fsdecode(source) if isinstance(source, str | os.PathLike) else ""
