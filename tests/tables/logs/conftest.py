import itertools
from pathlib import Path

import pytest

from peekless import Holdout
from tests.tables.logs.log_samples import as_text


@pytest.fixture
def save(tmp_path):
    def write(name, content):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else as_text(content).encode())
        return path

    return write


@pytest.fixture
def folder(save, tmp_path):
    def write(name, files):
        for inside, content in files.items():
            save(f"{name}/{inside}", content)
        return tmp_path / name

    return write


@pytest.fixture
def made(save):
    """Makes a holdout of a log, and gives it with a function that estimates by a later one."""
    count = itertools.count()

    def path(content):
        return content if isinstance(content, Path) else save(f"{next(count)}/log.json", content)

    def make(first, **options):
        holdout = Holdout.create(None, items=path(first), step=0.005, **options)
        return holdout, lambda later, **question: holdout.estimate(path(later), **question).score

    return make
