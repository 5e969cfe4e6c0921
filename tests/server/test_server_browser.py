"""A team's whole visit in headless Chromium."""

import shutil

import pytest

from tests.server.hosting import BROKEN, csv_of

pytestmark = pytest.mark.slow
NAME = "<img src=x onerror=alert(1)>"


@pytest.fixture
def page():
    playwright = pytest.importorskip("playwright.sync_api")
    if not (chromium := shutil.which("chromium")):
        pytest.skip("chromium is not on the PATH")
    with playwright.sync_playwright() as driver, driver.chromium.launch(executable_path=chromium) as browser:
        yield browser.new_page()


@pytest.mark.parametrize("width", [1100, 360])
def test_a_team_uploads_a_bad_file_reads_why_uploads_a_good_one_and_sees_the_board(
    site, page, tmp_path, width
):
    from playwright.sync_api import expect

    def look(name):
        page.screenshot(path=tmp_path / f"{name}.png", full_page=True)
        overflowing = (
            "[...document.querySelectorAll('html, .scroll')].some(it => it.scrollWidth > it.clientWidth)"
        )
        assert not page.evaluate(overflowing)

    def upload(content):
        (tmp_path / "mine.csv").write_bytes(content)
        page.get_by_label("Predictions").set_input_files(tmp_path / "mine.csv")
        page.get_by_role("button", name="Upload").press("Enter")

    token, requests, complaints = site.add(NAME), [], []
    site.upload(site.add("A rival with a rather long name"), csv_of(80))
    page.set_viewport_size({"width": width, "height": 700})
    page.on("request", lambda request: requests.append(request.url))
    page.on("console", lambda message: complaints.append(message.text))

    page.goto(site.url)
    for key in ("Tab", "Tab", "Enter"):
        page.keyboard.press(key)
    expect(page.get_by_label("Your team's token")).to_be_focused()
    page.keyboard.type(f"{token}\n")
    upload(BROKEN)
    expect(page.get_by_role("alert")).to_contain_text("2 of 200 ids are missing ('r000', 'r001')")
    look("refused")
    upload(csv_of(72))
    expect(page.get_by_role("status")).to_contain_text("On the board it is 0.700")
    page.reload()
    page.get_by_label("Choose entry 2").press("Space")
    page.get_by_role("button", name="Save choice").press("Enter")
    expect(page.get_by_role("status")).to_contain_text("Your choice is saved")
    look("chosen")
    page.get_by_role("link", name="Standings", exact=True).press("Enter")
    expect(page.locator("tr.own")).to_contain_text(f"2 {NAME} you 0.700")
    expect(page.get_by_role("img", name="The best score over time")).to_be_visible()
    look("board")
    page.get_by_role("button", name="Sign out").press("Enter")
    expect(page.locator("tr.own")).to_have_count(0)

    assert site.spent()[0] == 2
    assert all(url.startswith(site.url) and token not in url for url in requests)
    assert not [text for text in complaints if "Content Security Policy" in text]
