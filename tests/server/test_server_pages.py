"""The forms, the cookie, and users' text in every place that shows it."""

import csv
import re

import pytest
from bs4 import BeautifulSoup

from peekless._competition.members import replace_token
from peekless._server import form_uploads
from tests.server.hosting import BROKEN, as_csv, bearer, cookie, csv_of

NAMES = [
    "<b>x",
    '"><script>alert(1)</script>',
    "=1+1",
    "@SUM(A1)",
    "\x1b[2Jclear",
    "a\u202eb",
    "{{ 7*7 }}",
    "');--",
]


def send(site, token, content, headers=None, filename="p.csv", **fields):
    headers = {**cookie(token), **(headers or {})}
    return site.http.post("/upload", headers=headers, data=fields, files={"file": (filename, content)})


def test_the_cookie_is_hidden_from_scripts_and_ends_with_its_token(site):
    token = site.add("ours")
    plain = site.http.post("/sign-in", data={"token": f" {token}\n"}).headers["set-cookie"]
    assert "HttpOnly" in plain and "SameSite=lax" in plain and "Secure" not in plain
    assert token not in site.http.get("/team").raise_for_status().text
    site.http.post("/sign-out")
    assert site.http.get("/team").status_code == 401
    proxied = site.http.post("/sign-in", data={"token": token}, headers={"X-Forwarded-Proto": "https"})
    assert "Secure" in proxied.headers["set-cookie"]
    replace_token(site.vault, "ours")
    assert site.page("/team", token).status_code == 401


def test_a_form_from_another_site_is_refused(site):
    token = site.add("ours")
    for headers in [
        {"Sec-Fetch-Site": "cross-site"},
        {"Sec-Fetch-Site": "same-site", "Origin": site.url},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "null"},
    ]:
        assert send(site, token, csv_of(70), headers).status_code == 403
        for path in ("/candidate", "/choice", "/sign-in", "/sign-out"):
            assert site.http.post(path, headers={**cookie(token), **headers}).status_code == 403
    assert site.spent() == (0, 0)
    assert send(site, token, csv_of(70), {"Origin": site.url}).status_code == 303


def test_a_double_click_is_one_entry_and_another_file_from_that_page_is_another(site):
    token = site.add("ours")
    places = [send(site, token, csv_of(score), key="nonce").headers["location"] for score in (70, 70, 80)]
    assert places == ["team?scored=1", "team?scored=1&replayed=1", "team?scored=2"]
    assert "the stored answer, replayed" in site.page(f"/{places[1]}", token).text
    assert "A new best" in site.page(f"/{places[2]}", token).text
    assert "A new best" not in site.page(f"/{places[2]}", site.add("others")).text


def test_the_forms_explain_refusals_and_save_a_choice(site):
    site.rules(daily_limit=1, max_upload_bytes=10_000)
    token = site.add("ours")

    def alert(response, status):
        assert response.status_code == status
        return BeautifulSoup(response.text, "html.parser").find(role="alert").text

    def choose(**form):
        return site.http.post("/choice", headers=cookie(token), data=form)

    assert "1 id is unknown ('stranger')" in alert(send(site, token, BROKEN), 422)
    assert "10,000 bytes" in alert(send(site, token, BROKEN * 200), 413)
    assert "Your own validation score must" in alert(send(site, token, csv_of(70), guess="85"), 422)
    send(site, token, csv_of(70), name="", guess="")
    assert "resets at" in alert(send(site, token, csv_of(80)), 429)
    assert "no submission number 9" in alert(choose(numbers=9), 422)
    choose(numbers=1)
    assert "by your choice" in site.page("/team", token).text
    choose(numbers=1, clear="true")
    assert "your best on the board" in site.page("/team", token).text


def test_a_held_file_is_scored_once_and_never_after_the_deadline(site, monkeypatch):
    ours, theirs, unusual = site.add("ours"), site.add("theirs"), csv_of(70).replace(b"prediction", b"age")

    def held(token):
        return BeautifulSoup(send(site, token, unusual).text, "html.parser").select_one("[role=alert] form")[
            "action"
        ]

    def confirm(action, token):
        return site.http.post(f"/{action}", headers=cookie(token))

    action = held(ours)
    assert "no longer holds" in confirm(action, theirs).text
    places = [confirm(action, ours).headers["location"] for _ in range(2)]
    assert places == ["team?scored=1", "team?scored=1&replayed=1"]

    monkeypatch.setattr(form_uploads, "MOST_HELD_BYTES", len(unusual))
    late = site.add("late")
    dropped, kept = held(theirs), held(late)
    assert "no longer holds" in confirm(dropped, theirs).text
    site.rules(deadline="now")
    assert (confirm(kept, late).status_code, site.spent()[0]) == (409, 1)


def test_a_notebook_is_refused_as_one_and_a_vault_of_items_suggests_its_own_header(site, host):
    notebook = b'{"cells": [{"cell_type": "code", "source": ["1"]}], "metadata": {}, "nbformat": 4}'
    assert "notebook" in send(site, site.add("ours"), notebook, filename="work.ipynb").text
    items = host(items=["a", "b", "c"])
    assert "id,score" in items.upload(items.add("ours"), b"1\n0\n1\n").json()["message"]


def test_head_and_a_final_slash_work_on_pages_and_in_the_api(site):
    headers = {**cookie(token := site.add("ours")), **bearer(token)}
    for path in ("/team", "/docs", "/health", "/standings.csv", "/api/v1/board", "/api/v1/team"):
        head = site.http.head(path, headers=headers)
        assert (head.status_code, head.content, int(head.headers["content-length"]) > 0) == (200, b"", True)
    assert site.http.head("/").is_success
    assert site.upload(token, csv_of(70), "submissions/").json()["improved"]
    assert site.http.get(f"{site.url}//api/v1/board").json()["holdout"]
    assert site.http.get(f"{site.url}//api/v1/absent").json()["error"] == "NoSuchRoute"
    for path in ("/docs/?a=b", "/docs//?a=b"):
        assert site.http.get(path, follow_redirects=True).url == f"{site.url}/docs?a=b"


def test_the_api_page_names_the_columns_and_the_required_fields(site):
    page = " ".join(BeautifulSoup(site.page("/docs").text, "html.parser").text.split())
    assert "the columns id, prediction" in page and "file (file, required)" in page
    assert "guess (number)" in page and "low (number or null) The least" in page
    assert not re.search(r"\b(None|True|False)\b|Attributes:|Examples:|>>>", page)
    assert site.http.get("/sample.csv", headers=bearer(site.add("ours"))).is_success
    site.rules(private=True)
    assert "the columns" not in site.page("/docs").text


def test_with_no_reserve_the_board_says_when_it_is_final(host):
    site = host(reserve=None)
    assert "No deadline is set" in site.page("/").text
    site.rules(deadline="2999-05-30 17:00")
    assert "become final at the deadline, <time>2999-05-30 17:00 UTC" in site.page("/").text
    site.rules(deadline="now")
    assert "these standings are final" in site.page("/").text


def test_no_page_loads_anything_from_elsewhere(site):
    token = site.add("ours")
    send(site, token, csv_of(70))
    for path, holder in [("/", token), ("/team", token), ("/team", None), ("/docs", None), ("/absent", None)]:
        page = BeautifulSoup(site.page(path, holder).text, "html.parser")
        assert not page.select("script, [src], [style]")
        links = [it.get("href") or it["action"] for it in page.select("[href], [action]")]
        assert not [link for link in links if link.startswith("/") or "//" in link]
    assert all(path in site.page("/docs").text for path in site.app.openapi()["paths"])


@pytest.mark.parametrize("name", NAMES)
def test_a_name_stays_text_everywhere(site, cli, tmp_path, name):
    vault, shown = site.folder, name.encode("unicode_escape").decode()
    with (tmp_path / "roster.csv").open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([["seat", "team"], [1, name]])
    printed = [cli("team", "import", vault, tmp_path / "roster.csv", "--out", tmp_path / "tokens.csv")]
    token = (tmp_path / "tokens.csv").read_text("utf-8").split(",")[-1].strip()
    printed.append(cli("competition", "set", vault, "--title", name))
    send(site, token, csv_of(70), name=name)
    pages = [send(site, token, as_csv({name.replace('"', ""): "cat"}), filename=name)]
    site.holdout.reveal()
    for response in [*pages, site.page("/", token), site.page("/team", token), site.page("/docs", token)]:
        page = BeautifulSoup(response.text, "html.parser")
        assert page.h1.text == page.select_one(".session bdi").text == shown
        assert not page.select("script, bdi *") and not re.search("[\x1b\u202e]|<b>x", response.text)
    assert site.get("board").json()["final"][0]["team"] == name

    printed += [cli(*command, vault) for command in (["team", "list"], ["status"], ["history"], ["reveal"])]
    printed += [cli("team", verb, vault, name) for verb in ("add", "replace", "revoke")]
    assert all(shown in ran.out + ran.err for ran in printed[1:])
    assert not any(re.search("[\x1b\u202e]", ran.out + ran.err) for ran in printed)

    cli("competition", "export", vault, tmp_path / "standings.csv")
    files = [(tmp_path / file).read_bytes() for file in ("tokens.csv", "standings.csv")]
    for content in [*files, site.page("/standings.csv").content]:
        _, row = csv.reader(content.decode("utf-8-sig").splitlines())
        assert row[0] == (f"'{shown}" if name[0] in "=@" else shown.replace(";-", ";'-"))
