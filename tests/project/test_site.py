"""The manual as it is built, read from the disk in a browser."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import peekless
import peekless.textbook

pytestmark = pytest.mark.slow
ROOT = Path(__file__).parents[2]


def test_the_site_is_whole_and_its_search_works_from_the_disk(tmp_path):
    from playwright.sync_api import sync_playwright

    if not (chromium := shutil.which("chromium")):
        pytest.skip("Chromium is not on the PATH")
    subprocess.run([sys.executable, "-m", "mkdocs", "build", "-q", "-d", tmp_path], cwd=ROOT, check=True)
    api = (tmp_path / "reference/api.html").read_text()
    names = [*peekless.__all__, "GuardedSearch", *(f"textbook.{name}" for name in peekless.textbook.__all__)]
    assert [name for name in names if f'id="peekless.{name}"' not in api] == []
    assert "<code>guess</code>" in api.partition('id="peekless.Holdout.submit"')[2].partition("<h4")[0]

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium)
        for width, start in [(390, "index.html"), (1280, "how-to/pick-a-model.html")]:
            page = browser.new_page(viewport={"width": width, "height": 700})
            for typed in ("--slice", "guess=", "RENEW sealed"):
                page.goto((tmp_path / start).as_uri())
                page.evaluate("scrollTo(0, document.body.scrollHeight)")
                assert page.evaluate("document.documentElement.scrollWidth") <= width
                assert 0 <= page.locator("#search").bounding_box()["y"] < 50
                page.fill("#search", typed)
                page.locator("#results a").first.click()
                page.wait_for_url("**/*.html#*")
                assert page.locator(":target").count() == 1
                assert all(word in page.inner_text("main").lower() for word in typed.lower().split())
            page.fill("#search", "<img src=x>")
            assert page.inner_text("#results") == "No section has all of these words."
