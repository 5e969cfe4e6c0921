"""Reads the logs of evaluation tools."""

from pathlib import Path


def files_in(folder: Path) -> list[Path]:
    from peekless._tables.logs import finding

    return finding.files_in(folder)
