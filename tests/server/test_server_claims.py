"""The pages claim no more than is proved, and say what each interval is about."""

from urllib.parse import urljoin

import numpy as np
import pytest
from bs4 import BeautifulSoup

from tests.server.hosting import IDS, ROWS, as_csv, csv_of


def words(site, path, selector, token=None):
    return " ".join(
        BeautifulSoup(site.page(path, token).text, "html.parser").select_one(selector).text.split()
    )


def test_the_final_intervals_are_about_fresh_groups_and_the_boards_about_the_file(host):
    site = host(groups=np.arange(ROWS) // 2, reserve=0.5)
    site.upload(site.add("ours"), csv_of(70))
    site.holdout.reveal()
    final = words(site, "/", "section")
    assert "fresh groups" in final and "independent groups" in final
    assert "before the reveal" in words(site, "/", "summary")


def test_final_standings_with_no_interval_claim_none_and_show_a_large_loss_in_full(host):
    site = host(labels=np.zeros(ROWS), metric="mae", step=100)
    site.upload(site.add("ours"), as_csv(dict.fromkeys(IDS, 123456.5)))
    site.holdout.reveal()
    page = words(site, "/", "main")
    assert "confidence" not in page and "True score" not in page
    assert "123,456.5" in words(site, "/", "td b")


def test_a_teams_answer_states_the_condition_that_the_board_states(host):
    site = host(teams=2)
    token = site.add("ours")
    site.upload(token, csv_of(70))
    assert "if no team uses another's results" in words(site, "/team?scored=1", "[role=status]", token)


def test_uploaded_scores_come_with_the_warning_that_their_maker_has_seen_them(host):
    site = host(items=IDS)
    token = site.add("ours")
    for path in ("/", "/team"):
        assert "intervals hold only if" in words(site, path, ".notice", token)


def test_the_api_page_says_that_a_ceiling_is_the_teams_own(site):
    route = site.http.get("/openapi.json").json()["paths"]["/api/v1/submissions"]["post"]
    assert "`ceiling` covers your team's entries alone" in route["description"]


def test_an_error_page_leads_back_to_the_board_from_any_depth(site):
    for path in ("/nothing", "/a/b/c"):
        link = BeautifulSoup(site.page(path).text, "html.parser").a["href"]
        assert urljoin(f"http://host/prefix{path}", link) == "http://host/prefix/"


def test_steps_that_shrink_are_shown_at_the_size_that_they_have_near_the_score(host):
    site = host(labels=np.zeros(ROWS), metric="mae", value_range=(0, 1000), step=None)
    token = site.add("ours")
    score = site.upload(token, as_csv(dict.fromkeys(IDS, 3.3))).json()["best_score"]
    assert site.get("competition").json()["spacing"] == "shrinking"
    assert float(words(site, "/", "td b")) == pytest.approx(score, rel=0.02)
    assert "step of about" in words(site, "/", "#board") and "step of about" in words(
        site, "/team", "main", token
    )


def test_with_a_harness_the_page_takes_only_candidates_and_warns_of_no_self_report(host, cli):
    site = host(items=IDS)
    token = site.add("ours")
    assert cli("harness", "set", site.folder, "--", "cp", "{candidate}", "{log}").status == 0
    page = words(site, "/team", "main", token)
    assert "Send a candidate" in page and "reported by whoever" not in page
    assert 'action="upload"' not in site.page("/team", token).text


def test_other_questions_are_listed_among_a_teams_entries_as_what_they_are(site):
    token = site.add("ours")
    (
        site.upload(token, csv_of(70), "estimates"),
        site.upload(token, csv_of(70), "gates", at_least=0.9, certify=True),
    )
    listed = words(site, "/team", "tbody", token)
    assert "estimate: 0.7" in listed and "gate: not proved" in listed
