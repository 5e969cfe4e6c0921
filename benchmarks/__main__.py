"""Runs every benchmark, or those named, each in a process of its own."""

import os
import pkgutil
import platform
import subprocess
import sys
import time
from pathlib import Path


def main() -> int:
    folder = Path(__file__).parent
    every = [
        module.name
        for module in pkgutil.iter_modules([str(folder)])
        if not module.name.startswith("_") and "\ndef main(" in (folder / f"{module.name}.py").read_text()
    ]
    print(
        f"Python {platform.python_version()} on {platform.system()} {platform.machine()}, {os.cpu_count()} cores"
    )
    failed = []
    for name in sys.argv[1:] or every:
        print(f"\n== python -m benchmarks.{name}", flush=True)
        start = time.perf_counter()
        if subprocess.run(
            [sys.executable, "-m", f"benchmarks.{name}"], cwd=folder.parent, check=False
        ).returncode:
            failed.append(name)
        print(f"({time.perf_counter() - start:.0f} s)")
    if failed:
        print(f"\nFailed: {', '.join(failed)}")
    return len(failed)


if __name__ == "__main__":
    sys.exit(main())
