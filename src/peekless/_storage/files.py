"""Files that appear whole or not at all. Failures raise `OSError`, for the caller to explain."""

import errno
import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

DRAFT_PREFIX = ".new-"


def write_file(path: Path, content: bytes, *, private: bool = False, replace: bool = False) -> None:
    """Write a file and sync it to disk. The options are those of `drafting`."""
    if replace and path.exists() and not path.is_file():  # A pipe or a device, as /dev/stdout is.
        path.write_bytes(content)
        return
    with drafting(
        Path(os.path.realpath(path)) if replace else path, private=private, replace=replace
    ) as draft:
        draft.write_bytes(content)


@contextmanager
def drafting(path: Path, *, private: bool, replace: bool = False) -> Iterator[Path]:
    """Yield an empty file to fill, which is then synced to disk and takes the name `path`.

    Args:
        path: Where it appears.
        private: Whether only its owner may read it.
        replace: Whether it may replace a file, whose permissions it then keeps unless it is private.

    Raises:
        FileExistsError: The name is taken, and `replace` is false.
    """
    draft = path.parent / f"{DRAFT_PREFIX}{secrets.token_hex(8)}"
    draft.touch(mode=0o600 if private else 0o666, exist_ok=False)
    try:
        yield draft
        _sync(draft, os.O_RDWR)
        if replace and path.exists() and not private:
            shutil.copymode(path, draft)
        (os.replace if replace else _name_once)(draft, path)
    finally:
        draft.unlink(missing_ok=True)
    _sync_folder(path.parent)


@contextmanager
def private_folder(folder: Path) -> Iterator[None]:
    """Make `folder` for its owner alone, with its parents. If the block fails, those that it made are removed."""
    missing = [it for it in (folder, *folder.parents) if not it.exists()]
    with ExitStack() as undo:
        for new in reversed(missing):
            new.mkdir(mode=0o700 if new == folder else 0o777, exist_ok=True)
            undo.callback(_remove_if_empty, new)
        folder.chmod(0o700)
        yield
    for new in missing:
        _sync_folder(new.parent)


def _name_once(draft: Path, path: Path) -> None:
    try:
        os.link(draft, path)  # Unlike a rename, this fails if the name is taken.
    except OSError:  # It is taken, or the disk has no links, as most memory sticks have none.
        if os.path.lexists(path):
            raise FileExistsError(errno.EEXIST, os.strerror(errno.EEXIST)) from None
        draft.rename(path)


def _remove_if_empty(folder: Path) -> None:
    with suppress(OSError):
        folder.rmdir()


def _sync(path: Path, flags: int) -> None:
    descriptor = os.open(path, flags)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def _sync_folder(folder: Path) -> None:
    """Make a folder's new names outlast a power cut, where the system lets a folder be synced."""
    with suppress(OSError):
        _sync(folder, os.O_RDONLY)
