"""Where a vault may be made or found."""

import os
from pathlib import Path

from peekless._errors import InputError, StorageError
from peekless._shared.text import quoted
from peekless._storage.files import DRAFT_PREFIX

FILE_NAME = "vault.sqlite"


def as_folder(path: object) -> Path:
    if not isinstance(path, str | os.PathLike) or not os.fspath(path) or "\0" in os.fspath(path):
        raise InputError('A vault is the path of a folder, as in "vault". Give one that is not empty.')
    return Path(path).expanduser()


def refuse_taken(folder: Path) -> None:
    """A new vault goes in a new or an empty folder."""
    shown = quoted(str(folder), 200)
    try:
        if (folder / FILE_NAME).exists():
            raise StorageError(
                f"The vault {shown} exists already, and is never overwritten. To mend a label, use `peekless "
                "correct`. To bring in new rows, use `peekless rows add`. A second vault from the same labels "
                "would not know what this one has released."
            )
        if folder.is_file() or (
            folder.is_dir() and any(not it.name.startswith(DRAFT_PREFIX) for it in folder.iterdir())
        ):
            raise StorageError(f"{shown} exists already and is not an empty folder. Choose a new path.")
    except OSError as error:
        raise StorageError(
            f"Cannot make the folder {shown}: {error.strerror}. Choose another path."
        ) from None


def refuse_other(path: Path) -> None:
    """Say what was given in place of a vault's folder, if that is plain to see."""
    shown = quoted(str(path), 200)
    try:
        (path / FILE_NAME).stat()
    except NotADirectoryError:
        raise StorageError(
            f"{shown} is the file inside a vault. Give its folder, {quoted(str(path.parent), 200)}."
            if path.name == FILE_NAME
            else f"{shown} is a file, and a vault is a folder. The vault comes first, before any file or name."
        ) from None
    except FileNotFoundError:
        raise StorageError(
            f"There is no vault at {quoted(str(path.absolute()), 200)}. Give the folder that `peekless init` made."
        ) from None
    except OSError:
        pass  # It may be there, under another owner. Opening it will say so.
