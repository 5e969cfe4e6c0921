"""Replay a search of 1,000 models on Adult through a holdout, and picture the top of its report.

    python -m examples.adult_report adult_tuning.npz docs/pictures/report.png

The file holds `correct_bits`, each model's right and wrong answers packed into bits, and `validation`, the
scores that steered the search. The picture needs Playwright, and Chromium on the PATH.
"""

import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from playwright.sync_api import sync_playwright

from peekless import Holdout

ROWS = 10_000


def replay(history: Path, vault: Path) -> None:
    with np.load(history) as search:
        right, guesses = np.unpackbits(search["correct_bits"], axis=1)[:, :ROWS], search["validation"]
    holdout = Holdout.create(vault, labels=np.ones(ROWS, int), classes=[0, 1], step=0.005)
    holdout.set_baseline("prod", right[0])
    for number, (predictions, guess) in enumerate(zip(right, guesses, strict=True), 1):
        if holdout.submit(predictions, name=f"trial-{number}", guess=guess).improved:
            best, name = predictions, f"trial-{number}"
    holdout.compare(best, against="prod", name=name)


def photograph(report: Path, picture: Path) -> None:
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": 860, "height": 600}, device_scale_factor=1.5)
        page.goto(report.as_uri())
        box = page.locator("#leader").bounding_box()
        clip = {"x": 0, "y": 0, "width": 860, "height": box["y"] + box["height"] + 14}
        page.screenshot(path=picture, clip=clip, full_page=True)


def main() -> None:
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    with tempfile.TemporaryDirectory() as folder:
        vault, report = Path(folder, "adult-income"), Path(folder, "report.html")
        replay(Path(sys.argv[1]), vault)
        subprocess.run([sys.executable, "-m", "peekless", "report", vault, "--output", report], check=True)
        photograph(report, Path(sys.argv[2]))


if __name__ == "__main__":
    main()
