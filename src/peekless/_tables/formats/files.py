"""Gets at a file's bytes, text and archive members without ever holding more than the limits allow.

A library's exception may quote a cell, which may be a label. So, here and in the other readers, a call to
a library stands in `with suppress(...)`, and the refusal is raised after that block, with nothing chained.
"""

import io
import os
import re
import sys
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

from peekless._errors import InputError
from peekless._shared.text import quoted
from peekless._tables.worker import Limits

if TYPE_CHECKING:
    import polars as pl

MAX_BYTES = 2**30
MAX_COLUMNS = 20_000
MAX_MEMBERS = 200_000
MAX_WRAPPERS = 3

# A parsed cell costs memory however short its text, so a file's size limit also limits its cells.
_BYTES_PER_CELL = 10
# Python and polars, with room to work. Parsed JSON and xlsx take up to half of what is allowed for each byte.
_BASE_MEMORY = 350 * 10**6
_MEMORY_PER_BYTE = 60
_MEMORY_PER_SECOND = 30 * 10**6
_KEPT_UNMEASURED = 2**25
_COMPRESSED = re.compile(rb"\x1f\x8b|BZh[1-9](1AY&SY|\x17rE8P)|\xfd7zXZ\x00|\x28\xb5\x2f\xfd")
_CLUTTER = re.compile(r"(^|/)(__MACOSX/|\._|\.DS_Store$|Thumbs\.db$|desktop\.ini$)|/$")


@dataclass(frozen=True)
class ColumnRead:
    """The column that a submission's values came from, and the name that the holdout would give it."""

    name: str
    expected: str
    # The name is the expected one, or a usual one for predictions.
    is_usual: bool


@dataclass(frozen=True, repr=False)
class Upload:
    """A file that arrived as bytes. `max_bytes` limits its size, packed and unpacked.

    `on_column` is called once a submission is read from one named column, and may raise to refuse it.
    """

    name: str
    data: bytes
    max_bytes: int = MAX_BYTES
    on_column: Callable[[ColumnRead], None] | None = None


FileSource: TypeAlias = str | os.PathLike[str] | Upload


@dataclass(frozen=True, repr=False)
class File:
    """A file's content, out of its wrappers. A zip archive of several files is still packed."""

    name: str
    data: bytes
    max_bytes: int = MAX_BYTES

    def __reduce__(self) -> tuple[Any, ...]:
        return File, (self.name, self.data, self.max_bytes)

    @property
    def is_zip(self) -> bool:
        return self.data.startswith((b"PK\x03\x04", b"PK\x05\x06"))

    @property
    def max_cells(self) -> int:
        return max(self.max_bytes // _BYTES_PER_CELL, 100_000)

    def refusal(self, fault: str) -> InputError:
        """The error whose sentence starts with this file's name and goes on with `fault`."""
        return InputError(f"{quoted(self.name, 200)} {fault}")

    def too_large(self, limit: str | None = None) -> InputError:
        limit = limit or f"{self.max_bytes:,} bytes, packed or unpacked"
        return self.refusal(f"is past the limit of {limit}. Keep only the rows and columns that are needed.")

    def damaged(self, kind: str) -> InputError:
        return self.refusal(f"cannot be read as {kind}: it is damaged, cut short or locked. Save it again.")

    def limits(self, size: int, spare_bytes: int = 0) -> Limits:
        """What parsing `size` bytes of this file may take, with `spare_bytes` for what else is known to be due."""
        memory = _BASE_MEMORY + spare_bytes + min(_MEMORY_PER_BYTE * size, 8 * self.max_bytes)
        seconds = 20 + memory // _MEMORY_PER_SECOND
        refusal = self.refusal(
            f"is damaged, or unpacks past the limit of {memory // 10**6:,} MB of memory or {seconds:,} seconds. "
            "Keep only the rows and columns that are needed, and save it again, or as CSV."
        )
        return Limits(memory, seconds, refusal)

    def check_shape(self, rows: int, columns: int) -> None:
        if columns > MAX_COLUMNS:
            raise self.too_large(f"{MAX_COLUMNS:,} columns")
        if rows * max(columns, 2) > self.max_cells:
            raise self.too_large(f"{self.max_cells:,} cells")

    def check_unpacked(self, frame: "pl.DataFrame") -> None:
        """Rows share a repeated text until something is done with them, so it is counted for each."""
        import polars as pl

        def size(column: pl.Series) -> Any:
            if column.dtype in (pl.Categorical, pl.Enum):
                return column.cat.len_bytes().cast(pl.Int64).sum()
            is_text = column.dtype in (pl.String, pl.Binary)
            return (
                column.cast(pl.Binary).bin.size().cast(pl.Int64).sum() if is_text else column.estimated_size()
            )

        if sum(map(size, frame)) > self.max_bytes:
            raise self.too_large()

    def text(self) -> str:
        """The content as text, with every line ended by a line feed."""
        return self.utf8.decode()

    @property
    def utf8(self) -> bytes:
        """`text()` in UTF-8, which for most files is `data` itself."""
        return self._decoded[0]

    @property
    def encoding(self) -> str:
        """The encoding that was assumed."""
        return self._decoded[1]

    @cached_property
    def _decoded(self) -> tuple[bytes, str]:
        # ASCII is UTF-8 already, and a long file is spared two copies.
        data, encoding = self.data, "ascii"
        if not data.isascii():
            from bs4.dammit import UnicodeDammit

            decoded = UnicodeDammit(data, user_encodings=["utf-8", "windows-1252"])
            data = str(decoded.unicode_markup).encode(errors="replace")
            encoding = str(decoded.original_encoding)
        if b"\r" in data:
            data = data.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
        return data, encoding

    def members(self) -> list[str]:
        """The files in a zip archive, without folders and what operating systems leave in them."""
        return list(dict.fromkeys(name for name in self._archive.namelist() if not _CLUTTER.search(name)))

    def entries(self) -> list[Any]:
        """A zip archive's `ZipInfo`s in their order, with any name that is there twice."""
        return list(self._archive.infolist())

    def unpacked_size(self) -> int:
        """The size of all that a zip archive holds. No member is read past the size that it declares."""
        return sum(entry.file_size for entry in self.entries())

    def member(self, name: str) -> "File":
        """One of `members()`, if it is within the size limit."""
        size = self._archive.getinfo(name).file_size
        if size > self.max_bytes:
            raise self.too_large()
        with suppress(Exception), self._archive.open(name) as stream:
            # A read with no size would unpack all there is before it heeded the size that is declared.
            return replace(self, data=stream.read(size + 1))
        raise self.damaged("a zip archive")

    @cached_property
    def _archive(self) -> Any:
        if sys.version_info >= (3, 14):
            import zipfile
        else:
            from backports.zstd import zipfile

        if self.data.count(b"PK\x01\x02") > MAX_MEMBERS:
            raise self.too_large(f"{MAX_MEMBERS:,} files in an archive")
        archive = None
        with suppress(Exception):
            archive = zipfile.ZipFile(io.BytesIO(self.data))
        if archive is None:
            raise self.damaged("a zip archive")
        # zipfile puts no bound on what one block of these two methods unpacks to.
        if any(entry.compress_type in (zipfile.ZIP_BZIP2, zipfile.ZIP_LZMA) for entry in archive.infolist()):
            raise self.refusal(
                "is a zip archive packed with bzip2 or LZMA. Zip it the usual way, or use gzip."
            )
        return archive


def open_file(source: FileSource) -> File:
    """Read a path or an upload, and take off its compression or the zip archive around a single file."""
    file = File(source.name, source.data, source.max_bytes) if isinstance(source, Upload) else _read(source)
    if len(file.data) > file.max_bytes:
        raise file.too_large()
    for _ in range(MAX_WRAPPERS + 1):
        if _COMPRESSED.match(file.data):
            file = _decompressed(file)
        elif file.is_zip and len(names := file.members()) == 1:
            file = replace(file.member(names[0]), name=f"{file.name}/{names[0]}")
        else:
            return file
    raise file.refusal(f"is past the limit of {MAX_WRAPPERS} archives inside one another. Unpack it first.")


def _read(source: str | os.PathLike[str]) -> File:
    file = File(os.fspath(source), b"")
    try:
        with Path(source).open("rb") as stream:
            size = os.fstat(stream.fileno()).st_size
            # A pipe gives its size as 0.
            data = None if size > MAX_BYTES else stream.read((size or MAX_BYTES) + 1)
    except (OSError, ValueError) as error:
        reason = getattr(error, "strerror", None) or "not a valid path"
    else:
        if data is None:
            raise file.too_large()
        return replace(file, data=data)
    raise file.refusal(f"cannot be opened: {reason.lower()}. Give the path of a file that you may read.")


def _decompressed(file: File) -> File:
    """A long stream is measured before it is kept."""
    from xopen import xopen

    size = 0
    with suppress(Exception):
        with xopen(io.BytesIO(file.data), "rb", threads=0) as stream:
            data = stream.read(min(file.max_bytes, _KEPT_UNMEASURED) + 1)
            size = len(data)
            while size <= file.max_bytes and (more := stream.read(2**20)):
                size += len(more)
        if size == len(data) <= file.max_bytes:
            return replace(file, data=data)
        if size <= file.max_bytes:
            with xopen(io.BytesIO(file.data), "rb", threads=0) as stream:
                return replace(file, data=stream.read(size))
    raise file.too_large() if size > file.max_bytes else file.damaged("a compressed file")
