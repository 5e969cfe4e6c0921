"""Students' visits in headless Chromium. They share one browser, which closes with this module."""

import os
import re
import shutil
import signal
import subprocess
import time

import numpy as np
import pytest

from peekless._competition import team_view
from peekless._competition.members import replace_token
from peekless._server import rendering, team_page
from tests.cli.harnesses import is_locked, wait_until
from tests.server.candidates import GOOD, SETTINGS, give_harness, on_scored, wait_for_rest, work_through
from tests.server.hosting import BROKEN, IDS, LABELS, ROWS, as_csv, csv_of
from tests.server.visiting import Visit, tls_proxy

pytestmark = pytest.mark.slow
NAME = "<img src=x onerror=alert(1)>"
PHONE = {"width": 390, "height": 664}


@pytest.fixture(scope="module")
def browser():
    playwright = pytest.importorskip("playwright.sync_api")
    if not (chromium := shutil.which("chromium")):
        pytest.skip("chromium is not on the PATH")
    # As in students' browsers, Back may restore a page from memory. Playwright turns that off unless told.
    options = {"ignore_default_args": ["--disable-back-forward-cache"]}
    with (
        playwright.sync_playwright() as driver,
        driver.chromium.launch(executable_path=chromium, **options) as browser,
    ):
        yield browser


@pytest.fixture
def page(browser):
    # The proxy's certificate is made by the test, and signed by nobody.
    with browser.new_context(viewport=PHONE, ignore_https_errors=True) as context:
        yield context.new_page()


@pytest.fixture
def visit(site, page):
    return Visit(page, site.url)


def test_a_team_signs_in_and_uploads_by_keyboard_and_nothing_is_fetched_from_elsewhere(site, visit, page):
    token, requests, complaints = site.add(NAME), [], []
    site.upload(site.add("rival"), csv_of(80))
    page.on("request", lambda request: requests.append(request.url))
    page.on("console", lambda message: complaints.append(message.text))
    visit.go()
    for key in ("Tab", "Tab", "Enter"):
        page.keyboard.press(key)
    page.locator("[name=token]:focus").wait_for()
    page.keyboard.type(f"{token}\n")
    visit.upload(csv_of(72))
    page.reload()
    assert "On the board it is 0.700" in visit.text("[role=status]")
    visit.press("Standings", "link")
    assert visit.text("tr.own").startswith(f"2 {NAME} you 0.700")
    visit.press("Sign out")
    assert (page.locator("tr.own").count(), site.spent()[0]) == (0, 2)
    assert all(url.startswith(site.url) and token not in url for url in requests)
    assert not [text for text in complaints if "Content Security Policy" in text]


def test_the_hosts_trial_entry_takes_no_rank(site, visit):
    tokens = [site.add(name) for name in ("red", "blue")]
    site.holdout.submit(LABELS, name="trial")
    assert visit.go().rows("#board")[0].startswith("– (host) 1.000")
    site.upload(tokens[0], csv_of(80)), site.upload(tokens[1], csv_of(70))
    site.holdout.reveal([1, 2, 3])
    for table in ("#final", "#board"):
        assert [row.split()[:2] for row in visit.go().rows(table)] == [
            ["1", "red"],
            ["2", "blue"],
            ["–", "(host)"],
        ]
    assert "finished at rank 1 of 2" in visit.sign_in(tokens[0]).text()


def test_an_unusual_column_is_asked_about_before_it_is_scored(host, page, tmp_path):
    (tmp_path / "solution.csv").write_bytes(
        as_csv(dict(zip(IDS, LABELS, strict=True))).replace(b"prediction", b"label")
    )
    site = host(labels=tmp_path / "solution.csv", ids=None, reserve=0.5)
    visit = Visit(page, site.url).sign_in(site.add("ours"))
    page.get_by_label("Name").fill("forest")
    visit.upload(csv_of(70).replace(b"prediction", b"is_smoker"))
    assert "column is_smoker, where the sample submission has label" in visit.text("[role=alert]")
    assert site.spent() == (0, 0)
    visit.press("Yes, score it")
    assert "A new best" in visit.text("[role=status]")
    for usual in (b"label", b"prediction"):
        visit.upload(csv_of(20).replace(b"prediction", usual))
    assert [event.question["names"] for event in site.holdout.history()] == [["forest"], *[["mine"]] * 2]


@pytest.mark.parametrize("final_entries", [1, 2])
def test_saving_no_choice_keeps_the_final_entry_even_from_another_page(
    site, visit, monkeypatch, final_entries
):
    monkeypatch.setattr(team_view, "HISTORY_PAGE", 8)
    site.rules(final_entries=final_entries)
    token = site.add("ours")
    for _ in range(10):
        site.upload(token, csv_of(70))
    visit.sign_in(token).choose()
    assert "Nothing was ticked" in visit.text("[role=alert]")
    visit.press("Earlier", "link")
    visit.choose(2)
    assert visit.text("[role=status]") == "Your choice is saved Your final entry is entry 2, by your choice."
    box = visit.page.get_by_role("status").bounding_box()
    assert 0 < box["y"] < box["y"] + box["height"] < PHONE["height"]
    visit.choose()
    if final_entries > 1:
        visit.page.get_by_label("Keep entry 2").uncheck()
        visit.choose()
        assert "still entry 2" in visit.text("[role=alert]")
    assert site.get("team", token).json()["chosen"] == [2]
    visit.press("Use my best instead")
    assert site.get("team", token).json()["chosen"] == []


def test_a_page_for_one_team_does_nothing_as_another(site, visit):
    five, six = site.add("team 5"), site.add("team 6")
    site.upload(five, csv_of(70)), site.upload(six, csv_of(70)), site.choose(six, 2)
    choosing, other = visit.sign_in(five).new_tab().go("team"), visit.new_tab().go("team")
    other.press("Sign out")
    other.sign_in(six)
    visit.upload(csv_of(90))
    choosing.choose(1)
    for tab in (visit, choosing):
        assert "for 'team 5', and this browser has since signed in as 'team 6'" in tab.text("[role=alert]")
    assert (site.spent()[0], site.get("team", six).json()["chosen"]) == (2, [2])


def test_a_form_sent_after_the_token_was_replaced_says_that_it_was_dropped(site, visit):
    token = site.add("ours")
    site.upload(token, csv_of(70))
    choosing = visit.sign_in(token).new_tab().go("team")
    _, new = replace_token(site.vault, "ours")
    visit.upload(csv_of(90))
    choosing.choose(1)
    for tab in (visit, choosing):
        assert "Nothing was scored or saved" in tab.text("[role=alert]")
    assert "entry 1, your best on the board" in visit.sign_in(new).text()


def test_two_competitions_on_one_host_keep_their_own_sign_ins(site, host, visit):
    other = host()
    visit.sign_in(site.add("red"))
    second = visit.new_tab(other.url).sign_in(other.add("blue"))
    assert [tab.go("team").text(".session bdi") for tab in (visit, second)] == ["red", "blue"]
    second.press("Sign out")
    assert visit.go("team").text(".session bdi") == "red"


def test_the_last_day_promises_no_reset(site, visit, set_time):
    site.rules(daily_limit=1, deadline="2031-05-30 17:00")
    set_time("2031-05-29T12:00Z")
    visit.sign_in(site.add("ours")).upload(csv_of(60))
    assert "upload again at 2031-05-30 00:00 UTC" in visit.text("#upload p")
    set_time("2031-05-30T12:00Z")
    visit.upload(csv_of(70))
    assert visit.text("#upload p").startswith("No entries left today. This is the last day")
    visit.upload(csv_of(80))
    assert "does not reset before the deadline" in visit.text("[role=alert]")
    assert "05-31" not in visit.text()
    site.rules(daily_limit=5, total_limit=2)
    assert visit.go("team").text("#upload p").startswith("No entries left. ")
    assert "left today" not in visit.text()


def test_ranks_agree_and_the_team_page_names_what_was_scored(site, visit, cli, tmp_path):
    site.rules(final_entries=2)
    tokens = {name: site.add(name) for name in ("red", "blue", "green", "left out")}
    for name, scores in [("red", (60, 90)), ("red", (80, 85)), ("blue", (70, 80)), ("green", (70, 80))]:
        site.upload(tokens[name], csv_of(*scores))
    site.upload(tokens["blue"], csv_of(90, 50)), site.upload(tokens["left out"], csv_of(50))
    revealed = cli(
        "reveal", site.folder, *(word for it in (1, 2, 3, 4) for word in ("--number", it)), "--json"
    )
    assert {it["team"]: it["rank"] for it in revealed.json["standings"]} == {"red": 1, "blue": 2, "green": 2}
    assert [row.split()[:2] for row in visit.go().rows("#final")] == [
        ["1", "red"],
        ["2=", "blue"],
        ["2=", "green"],
        ["–", "left"],
    ]
    assert visit.rows("#final")[-1].strip().endswith("not scored")
    assert "3 teams ranked" in cli("competition", "export", site.folder, tmp_path / "out.csv").out
    assert "tied at rank 2 of 3. Entry 3 scored 0.8000" in visit.sign_in(tokens["blue"]).text("#standing")
    assert ["final" in row for row in visit.rows("#entries")] == [False, True]
    visit.press("Sign out")
    assert "no final rank" in visit.sign_in(tokens["left out"]).text("#standing")


def test_the_curl_example_scores_each_new_file(site, visit, tmp_path):
    command = visit.go("docs").page.locator("pre").inner_text()
    variables = {"URL": site.url, "PEEKLESS_TOKEN": site.add("ours")}
    for score in (60, 80):
        (tmp_path / "predictions.csv").write_bytes(csv_of(score))
        subprocess.run(command, shell=True, cwd=tmp_path, env=variables, check=True, capture_output=True)
    assert [event.answer["best_score"] for event in site.holdout.history()] == [0.6, 0.8]


def test_back_and_an_old_address_show_the_present_best(site, visit, page):
    visit.sign_in(site.add("ours")).upload(csv_of(60))
    old = page.url
    visit.upload(csv_of(80))
    for revisit in (page.go_back, lambda: page.goto(old)):
        revisit()
        assert page.url == old
        assert "Entry 1 has since been replaced by entry 2" in visit.text("[role=status]")
        assert "On the board it is 0.800" in visit.text("[role=status]")


def test_a_refusal_keeps_what_was_typed_and_its_address_leads_back(site, visit, page):
    visit.sign_in(site.add("ours"))
    page.get_by_label("Name").fill('my "best"')
    page.get_by_label("Your own validation score").fill("0.71")
    visit.upload(BROKEN)
    assert "2 of 200 ids are missing ('r000', 'r001')" in visit.text("[role=alert]")
    visit.upload(b"\x89PNG\r\n\x1a\n" + bytes(99), "plot.png")
    assert "a picture" in visit.text("[role=alert]")
    site.rules(max_upload_bytes=10_000)
    for size in (20_000, 30_000_000):
        visit.upload(b"1" * size)
        assert "past the limit of 10,000 bytes" in visit.text("[role=alert]")
    assert [page.locator(f"[name={it}]").input_value() for it in ("name", "guess")] == ['my "best"', "0.71"]
    assert page.goto(page.url).ok and page.url.endswith("/team")


def test_behind_a_tls_proxy_with_a_prefix_the_cookie_is_secure_and_expires(site, page, tmp_path):
    with tls_proxy(tmp_path, site.url) as url:
        visit = Visit(page, url).sign_in(site.add("ours"))
        (cookie,) = page.context.cookies()
        assert (cookie["secure"], cookie["httpOnly"], url.endswith(cookie["path"])) == (True, True, True)
        assert cookie["expires"] - time.time() == pytest.approx(30 * 86400, abs=3600)
        visit.upload(csv_of(70).replace(b"prediction", b"other"))
        visit.press("Yes, score it")
        visit.choose(1)
        assert page.url == f"{url}/team?saved=1"
        assert visit.go("docs/").page.url == f"{url}/docs"
        assert visit.go("upload").page.url == f"{url}/team"
        visit.press("Sign out")
        assert page.url == f"{url}/"
        assert cookie["name"] not in [it["name"] for it in page.context.cookies()]

        visit.sign_in(cookie["value"])
        page.context.add_cookies([{**cookie, "expires": time.time() + 1}])
        while page.context.cookies():
            page.wait_for_timeout(100)
        visit.upload(csv_of(90))
        assert "sign-in has ended" in visit.text("[role=alert]")
        assert site.spent()[0] == 1


def test_a_chart_of_weeks_has_dates_that_do_not_touch(site, visit, set_time):
    site.rules(time_zone="Pacific/Auckland")
    token = site.add("ours")
    for day, score in [("03-10", 50), ("03-25", 60), ("04-18", 80)]:
        set_time(f"2031-{day}T00:00Z")
        site.upload(token, csv_of(score))
    labels = visit.go().page.locator(".chart > svg > text:not(.y)").all()
    assert [it.text_content() for it in labels] == ["20 Mar", "03 Apr", "17 Apr", "Time (Pacific/Auckland)"]
    first, second, third = (it.bounding_box() for it in labels[:3])
    assert first["x"] + first["width"] < second["x"] < third["x"] - second["width"]


def test_every_page_fits_a_phone_and_a_desk_before_and_after_the_reveal(host, page, tmp_path, monkeypatch):
    """It leaves a picture of each in its folder. House prices make the widest figures."""
    random = np.random.default_rng(0)
    prices = random.uniform(1e5, 9e5, 10 * ROWS).round()
    kind = np.arange(len(prices)) % 5
    site = host(
        labels=prices,
        ids=None,
        metric="mae",
        value_range=(1e5, 9e5),
        reserve=kind < 2,
        dev=kind == 2,
        step=5000,
    )
    site.rules(title="House prices, spring term", daily_limit=4, deadline="2999-05-30 17:00")
    visit = Visit(page, site.url)

    def guesses(error):
        return as_csv(dict(enumerate(prices + random.normal(0, error, len(prices)))))

    def look(name):
        visit.look(tmp_path, name)
        most_lines = """Math.max(1, ...[...document.querySelectorAll('td.range')].map(cell => {
            const text = new Range(); text.selectNodeContents(cell);
            return new Set([...text.getClientRects()].map(it => Math.round(it.top))).size }))"""
        assert page.evaluate(most_lines) <= 2

    for name, error in [("A rival with a rather long name", 1.2e5), ("red", 1.5e5), ("blue", 1.5e5)]:
        site.upload(site.add(name), guesses(error))
    site.add("idle")
    visit.go("team"), look("sign-in")
    visit.sign_in(site.add("ours")).upload(BROKEN), look("refused")
    visit.upload(guesses(2e5).replace(b"prediction", b"age")), look("asked")
    for error in (2e5, 1.4e5, 1.45e5):
        visit.upload(guesses(error))
    visit.choose(6), look("team")
    visit.go(), look("board")
    visit.go("docs"), look("docs")
    visit.go("absent"), look("absent")
    site.rules(deadline="now")
    site.holdout.reveal()
    visit.go("team"), look("team-revealed")
    visit.go(), look("board-revealed")
    visit.go("docs"), look("docs-revealed")
    monkeypatch.setattr(rendering, "BOARD_PAGE", 2)
    visit.go("?page=2"), look("pager")
    visit.press("Sign out")
    visit.go("team"), look("sign-in-revealed")
    site.rules(private=True)
    visit.go(), look("private")


def test_with_dev_rows_an_interval_stays_on_one_line_of_a_phone(host, page, tmp_path):
    site = host(reserve=0.3, dev=0.2)
    site.upload(site.add("A team with a long name"), csv_of(70))
    visit = Visit(page, site.url).go()
    visit.look(tmp_path, "board")
    assert page.locator("td.range").evaluate(
        "cell => { const it = new Range(); it.selectNodeContents(cell); return it.getBoundingClientRect().height < 20 }"
    )
    assert "dev 0." in visit.text("td.name")


@pytest.fixture
def hosted(host, page):
    """A site whose host runs the harness, and a team that has signed in to it."""
    site = host(**SETTINGS)
    give_harness(site.holdout)
    return site, Visit(page, site.url).sign_in(site.add("ours"))


def test_a_team_sends_candidates_and_its_page_follows_their_runs(hosted, idle, monkeypatch, tmp_path):
    site, visit = hosted
    visit.look(tmp_path, "empty")
    assert "URL" not in visit.text()
    visit.send(GOOD, "first try.txt", "Try it on the dev items, free")
    visit.press("Send another", "link")
    visit.page.get_by_label("Name").fill(NAME)
    visit.send(GOOD)
    submitted, tried = visit.rows("#runs")
    assert re.fullmatch(rf"2 {re.escape(NAME)} \d{{4}}-\d\d-\d\d \d\d:\d\d UTC queued", submitted)
    assert tried.startswith("1 first try dev ") and visit.text("[role=status]").startswith("Run 2 is queued")
    visit.look(tmp_path, "waiting")
    monkeypatch.setattr(team_page, "_REFRESH_SECONDS", 1)
    visit.page.reload()
    work_through(site.holdout)
    visit.page.get_by_text("A new best for your team: entry 1").wait_for()
    submitted, tried = visit.rows("#runs")
    assert submitted.endswith("answered, as entry 1") and tried.endswith("dev score 0.7500")
    assert not visit.page.locator("meta[http-equiv=refresh]").count() and site.spent()[0] == 1
    visit.look(tmp_path, "answered")


def test_after_the_deadline_a_waiting_run_is_listed_and_no_final_entry_is_named(hosted, idle, tmp_path):
    site, visit = hosted
    visit.send(GOOD), work_through(site.holdout)
    visit.go("team").send(b"write(lambda n: 1)", "better.txt")
    site.rules(deadline="now")
    assert visit.go("team").rows("#runs")[0].endswith("queued")
    assert "final entry is not settled yet" in visit.text("#standing") and "final" not in visit.text(
        "#entries tbody"
    )
    visit.look(tmp_path, "late")
    work_through(site.holdout)
    assert "Your final entry is entry 2" in visit.go("team").text("#standing")


def test_a_run_that_fails_on_the_dev_items_stays_listed_with_the_reason(hosted, idle, tmp_path):
    site, visit = hosted
    visit.send(b"sys.exit(3)"), work_through(site.holdout)
    visit.page.reload()
    assert "failed on the dev items" in visit.text("[role=alert]")
    visit.look(tmp_path, "refused")
    state, reason = visit.go("team").rows("#runs")
    assert state.endswith("not scored") and "failed on the dev items" in reason and site.spent() == (0, 0)


@pytest.mark.filterwarnings("ignore:The harness failed")
def test_an_entry_that_failed_cannot_be_chosen_and_the_reveal_goes_through(hosted, idle, tmp_path):
    site, visit = hosted
    visit.send(GOOD), work_through(site.holdout)
    visit.go("team").send(on_scored("sys.exit(3)")), work_through(site.holdout)
    visit.page.reload()
    assert "cannot be final" in visit.text("[role=alert]") and "failed" in visit.rows("#runs")[0]
    assert [it.get_attribute("value") for it in visit.page.get_by_role("radio").all()] == ["1"]
    visit.look(tmp_path, "failed")
    assert site.holdout.reveal().score == 0.75


def test_reloading_the_page_restarts_a_run_whose_worker_died(hosted, tmp_path):
    site, visit = hosted
    mark = tmp_path / "worker"
    once = f"if not os.path.exists({str(mark)!r}): Path({str(mark)!r}).write_text(str(os.getppid())); time.sleep(5)"
    visit.send(on_scored(f"\n  {once}\n  {GOOD.decode()}"))
    visit.page.goto("about:blank")
    wait_until(lambda: mark.exists() and mark.read_text())
    os.kill(int(mark.read_text()), signal.SIGKILL)
    wait_until(lambda: not is_locked(site.folder / "worker.lock"))
    assert visit.go("team").rows("#runs")[0].endswith("running")
    wait_for_rest(site.vault)
    assert "0.750 from entry 1" in visit.go("team").text("#standing") and site.spent()[0] == 1
