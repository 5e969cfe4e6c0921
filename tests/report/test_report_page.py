import re
import shutil
from dataclasses import replace

import numpy as np
import pytest
from bs4 import BeautifulSoup

from peekless import Holdout
from peekless._holdout.holdout import service_of
from peekless._report.answers import interval
from peekless._report.html.page import report_page
from tests.report import vaults


@pytest.fixture
def report(cli, tmp_path):
    def make(build):
        holdout = build(tmp_path / "vault")
        assert cli("report", tmp_path / "vault", "--output", tmp_path / "page.html").status == 0
        return holdout, BeautifulSoup((tmp_path / "page.html").read_text("utf-8"), "html.parser")

    return make


def words(tag):
    return " ".join(tag.get_text().split())


@pytest.mark.parametrize("build", vaults.ALL)
def test_a_page_is_self_contained_and_states_its_assumptions(report, build):
    holdout, page = report(build)
    assert not page.select("script, link, img, [src], [style], [onerror]")
    assert all(link["href"].startswith("#") for link in page.select("[href]"))
    assert not re.search(r"url\(|@import|\bnan\b|\bNone\b|\u202e", str(page))
    status = holdout.status()
    assert all(line in words(page.select_one("#certificate")) for line in status.assumptions)
    assert f"{status.bits:.1f}" == words(page.select_one("#wear b"))


def test_every_kind_of_answer_is_shown_and_names_stay_text(report):
    holdout, page = report(vaults.mixed)
    status = holdout.status()
    assert words(page.select_one("#interval")) == interval(status.low, status.high, 0.01)
    assert len(page.select("#leader circle")) == 4
    plain, _, failed, _ = map(words, page.select("#gates tr")[1:])
    check, estimate = map(words, page.select("#estimates tr")[1:])
    assert "better than that of 'prod'" in words(page.select_one("#proved li"))
    assert "no claim" in plain and "at most" in failed and "0.750" in estimate
    assert '<img src=x onerror="alert(1)">{{7*7}}\\u202e' in check
    by_kind = [float(words(row.select("td")[-1])) for row in page.select("#wear tr")[1:]]
    assert sum(by_kind) == pytest.approx(status.bits, abs=0.2)


def test_a_loss_is_bounded_from_below(report):
    holdout, page = report(vaults.loss)
    shown = re.search(r"has a true mae below (\d+\.\d+)", words(page))
    assert 0 <= holdout.status().ceiling - float(shown[1]) < 0.01


def test_a_metric_with_no_interval_gets_no_certificate(report):
    _, page = report(vaults.no_interval)
    assert words(page.select_one("#certificate h2")) == "No certificate for mae"
    assert page.select("#leader .line") and not page.select(".band")
    assert "confidence" not in words(page.main)


def test_many_teams_are_all_ranked_and_the_best_are_drawn(report):
    holdout, page = report(vaults.teams)
    assert (len(page.select("#leader > .scroll tr")), len(page.select(".legend li"))) == (13, 6)
    assert float(words(page.select("#wear .y")[-1]).replace(",", "")) >= holdout.status().bits
    assert words(page).count("(") == words(page).count(")")


def test_final_standings_come_first(report):
    holdout, page = report(vaults.revealed)
    final = holdout.reveal()
    assert [section["id"] for section in page.select("section")[:2]] == ["summary", "final"]
    assert words(page.select_one("#interval")) == interval(final.low, final.high, holdout.status().step)


def test_samples_with_the_same_record_give_the_same_page():
    pages = []
    for share in (0.701, 0.709):
        holdout = vaults.empty(None)
        holdout.submit(vaults.scoring(share))
        status, record, standings = service_of(holdout).status_and_record()
        events = [replace(event, time="2026-01-01T00:00") for event in record.events]
        pages.append(report_page("vault", status, replace(record, events=events), standings))
    assert pages[0] == pages[1]


@pytest.mark.slow
def test_a_hundred_thousand_events_make_a_small_page():
    status, record, standings = service_of(vaults.mixed(None)).status_and_record()
    events = [replace(record.events[at % len(record.events)], number=at + 1) for at in range(100_000)]
    page = report_page("vault", replace(status, events=100_000), replace(record, events=events), standings)
    assert len(page) < 200_000
    assert "the latest 200 of" in page


def test_the_command_replaces_only_its_own_page_and_spends_nothing(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    holdout = vaults.mixed("vault")
    before = holdout.status()
    for _ in range(2):
        written = cli("report", "vault", "--json").json
        assert (written["output"], written["low"]) == ("report.html", before.low)
    for output, cause in [("vault/vault.sqlite", "not a peekless report"), ("no/x.html", "Cannot write")]:
        refused = cli("report", "vault", "--output", output)
        assert refused.status == 2 and cause in refused.err
    assert holdout.status() == before


@pytest.mark.slow
def test_in_a_browser_each_page_is_styled_and_fits_a_phone(cli, tmp_path):
    from playwright.sync_api import sync_playwright

    if not (chromium := shutil.which("chromium")):
        pytest.skip("Chromium is not on the PATH")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium)
        page = browser.new_page(viewport={"width": 360, "height": 700}, color_scheme="dark")
        for build in vaults.ALL:
            build(vault := tmp_path / build.__name__)
            cli("report", vault, "--output", tmp_path / "page.html")
            page.goto((tmp_path / "page.html").as_uri())
            assert page.evaluate("getComputedStyle(document.body).backgroundColor") == "rgb(16, 20, 27)"
            assert page.evaluate("document.documentElement.scrollWidth") <= 360


def test_the_ceiling_says_which_entries_it_leaves_out():
    holdout = Holdout.create(None, items=4000)
    holdout.submit(np.ones(4000))
    holdout.add_rows(items=[4000])
    holdout.submit(np.zeros(4001))
    certificate = words(BeautifulSoup(holdout.report(), "html.parser").find(id="certificate"))
    assert "No submission that was scored on the same rows as the leader has" in certificate
    assert "screened out, or scored on other rows, may be better" in certificate
