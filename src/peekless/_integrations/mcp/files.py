"""Turns what an agent sends into an upload. A path reaches only plain files inside the agent's own folder."""

import os
import stat
from contextlib import ExitStack
from pathlib import Path

from peekless._errors import InputError
from peekless._holdout.requests import UNNAMED
from peekless._shared.text import quoted
from peekless._tables.formats.files import Upload

MOST_BYTES = 100_000_000


class AgentFiles:
    """A vault does not know where its solution file is. So with no `folder`, no path is read at all."""

    def __init__(self, folder: Path | None, vault: Path | None) -> None:
        self.folder = None if folder is None else folder.resolve()
        if self.folder is not None and os.name != "posix":
            raise InputError(
                "--folder needs a POSIX system, such as Linux, to keep links from leading out of it. Leave it out, "
                "and the agent sends its files as text."
            )
        if self.folder is None or vault is None:
            return
        vault = vault.resolve()
        if vault.is_relative_to(self.folder) or self.folder.is_relative_to(vault):
            raise InputError(
                "--folder must neither hold the vault nor lie in it. Give the agent a folder of its own, with no "
                "copy of the solution in it."
            )

    def upload(self, file: str, content: str, prefix: str = "") -> Upload:
        """`prefix` is that of the two arguments' names."""
        if bool(file) == bool(content):
            raise InputError(f"Give either {prefix}file, a path, or {prefix}content, the text itself.")
        if content:
            return Upload(f"{UNNAMED}.txt", content.encode(errors="replace"), MOST_BYTES)
        if self.folder is None:
            raise InputError(
                f"This server reads no paths. Pass the text as {prefix}content, or ask its host to start it with "
                "--folder."
            )
        path = Path(os.path.normpath(self.folder / file))
        try:
            if not path.is_relative_to(self.folder):
                path = path.resolve()  # The agent may know its folder by another name.
            data = _read(self.folder, path.relative_to(self.folder).parts)
        except (OSError, ValueError, RuntimeError):
            # One message for every cause, so that it tells nothing of what lies outside the folder.
            raise InputError(
                f"{quoted(file, 200)} is not a readable file inside {quoted(str(self.folder), 200)}. Put the file "
                "itself there, and not a link to it."
            ) from None
        if len(data) > MOST_BYTES:
            raise InputError(f"{quoted(file, 200)} is past the limit of {MOST_BYTES:,} bytes.")
        return Upload(path.name, data, MOST_BYTES)


def _read(folder: Path, parts: tuple[str, ...]) -> bytes:
    """Each step is opened from the one before and follows no link, so none can be swapped for one meanwhile."""
    with ExitStack() as stack:
        opened = None
        for part in (str(folder), *parts):
            opened = os.open(part, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK, dir_fd=opened)
            stack.callback(os.close, opened)
        assert opened is not None
        status = os.fstat(opened)
        if not stat.S_ISREG(status.st_mode) or status.st_nlink > 1:
            raise ValueError("It is a folder, a pipe or a hard link.")
        with os.fdopen(opened, "rb", closefd=False) as stream:
            return stream.read(MOST_BYTES + 1)
