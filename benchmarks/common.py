"""What the benchmarks share."""

import os
from pathlib import Path


def shared_file(name: str) -> Path | None:
    """A public data file that is not part of the repository. Says so, and gives None, if it is absent."""
    path = Path(os.environ.get("PEEKLESS_SHARED", Path(__file__).parents[2] / "shared")) / "data" / name
    if path.is_file():
        return path
    print(f"Skipped: {name} is absent. Set PEEKLESS_SHARED to a folder that holds data/{name}.")
    return None
