"""Every route: who may call it, and that what it says does not depend on a secret."""

import re
from itertools import product

import numpy as np
import pytest

from peekless._competition.members import revoke_token
from peekless._server import api, pages, questions
from peekless._tables.ids import Ids
from tests.server.hosting import BROKEN, IDS, ROWS, as_csv, bearer, cookie, csv_of

ROLES = ("visitor", "unknown", "revoked", "team", "ci", "host")
ANYONE = (200,) * 6
TEAMS = (401, 401, 401, 200, 403, 403)
TEAMS_AND_HOST = (401, 401, 401, 200, 403, 200)
TEAM_FORMS = (401, 401, 401, 303, 403, 403)
ANY_TOKEN = (401, 401, 401, 200, 200, 200)
# The host may ask, and is told that no file came.
IF_ALLOWED = (401, 401, 401, 403, 403, 422)
HOST = (401, 401, 401, 403, 403, 200)
BOARD = object()  # For anyone, or if it is private for any token.
STATUSES = {
    ("GET", "/health"): ANYONE,
    ("GET", "/openapi.json"): ANYONE,
    ("GET", "/docs"): ANYONE,
    ("GET", "/"): BOARD,
    ("GET", "/standings.csv"): BOARD,
    ("GET", "/sample.csv"): ANY_TOKEN,
    ("POST", "/sign-in"): TEAM_FORMS,
    ("POST", "/sign-out"): (303,) * 6,
    ("POST", "/upload"): TEAM_FORMS,
    ("POST", "/candidate"): (401, 401, 401, 422, 403, 403),
    ("POST", "/choice"): TEAM_FORMS,
    ("GET", "/team"): TEAMS,
    ("GET", "/api/v1/competition"): BOARD,
    ("GET", "/api/v1/board"): BOARD,
    ("GET", "/api/v1/standings.csv"): BOARD,
    ("GET", "/api/v1/progress"): BOARD,
    ("GET", "/api/v1/sample.csv"): ANY_TOKEN,
    ("POST", "/api/v1/submissions"): TEAMS_AND_HOST,
    ("POST", "/api/v1/gates"): (401, 401, 401, 403, 200, 200),
    ("POST", "/api/v1/baselines"): HOST,
    ("GET", "/api/v1/report"): HOST,
    ("POST", "/api/v1/estimates"): IF_ALLOWED,
    ("POST", "/api/v1/checks"): IF_ALLOWED,
    ("POST", "/api/v1/comparisons"): IF_ALLOWED,
    ("POST", "/api/v1/dev"): IF_ALLOWED,
    ("GET", "/api/v1/dev/ids"): HOST,
    # With no harness and no such run, whoever may ask is told so.
    ("POST", "/api/v1/runs"): (401, 401, 401, 422, 403, 422),
    ("GET", "/api/v1/runs/{number}"): (401, 401, 401, 422, 422, 422),
    ("GET", "/api/v1/status"): ANY_TOKEN,
    ("PUT", "/api/v1/team/choice"): TEAMS,
    ("GET", "/api/v1/team"): TEAMS_AND_HOST,
}


def tokens_of(site):
    tokens = [None, "peekless_0", site.add("gone"), site.add("ours"), site.add("robot", "ci")]
    tokens.append(site.add("me", "host"))
    revoke_token(site.vault, "gone")
    return dict(zip(ROLES, tokens, strict=True))


def call(site, method, path, token, content):
    file = {"files": {"file": ("p.csv", content)}}
    bodies = {
        "/sign-in": {"data": {"token": token or ""}},
        "/upload": file,
        "/api/v1/submissions": file,
        "/candidate": file,
        "/api/v1/runs": file,
        "/api/v1/baselines": {**file, "data": {"name": "prod"}},
        "/api/v1/gates": {**file, "data": {"at_least": 0.5}},
        "/api/v1/team/choice": {"json": {"numbers": []}},
    }
    site.http.cookies.clear()
    headers = bearer(token) if path.startswith("/api/") else cookie(token)
    return site.http.request(method, path, headers=headers, **bodies.get(path, {}))


def test_the_table_lists_every_route(site):
    routes = [*site.app.routes, *api.router.routes, *pages.router.routes, *questions.router.routes]
    found = {(method, it.path) for it in routes for method in getattr(it, "methods", None) or ()}
    assert {route for route in found if route[0] != "HEAD"} == set(STATUSES)
    assert {path for _, path in STATUSES} >= set(site.app.openapi()["paths"])


@pytest.mark.parametrize("private", [False, True])
def test_each_role_can_do_only_its_own_part(site, private):
    site.rules(private=private, title="Our course")
    tokens = tokens_of(site)
    for (method, path), statuses in STATUSES.items():
        statuses = (ANY_TOKEN if private else ANYONE) if statuses is BOARD else statuses
        for role, status in zip(ROLES, statuses, strict=True):
            before = site.spent()
            response = call(site, method, path, tokens[role], csv_of(70))
            assert response.status_code == status, (method, path, role)
            assert status < 400 or site.spent() == before
            assert "default-src 'none'" in response.headers["content-security-policy"]
            assert not (private and role == "visitor" and "Our course" in response.text)


def test_the_api_heeds_no_cookie_and_no_token_in_the_address(site):
    token = site.add("ours")
    assert site.http.get("/api/v1/team", headers=cookie(token)).status_code == 401
    assert site.http.get("/api/v1/team", params={"token": token}).status_code == 401


def test_the_vault_is_not_served_as_files(site):
    for path in ("/vault.sqlite", "/api/v1/vault.sqlite", "/templates/team.html"):
        assert site.page(path).status_code == 404


def everything_said(host, seed, ahead=0):
    """Every role's view of every route, in a world whose secrets all follow from the seed.

    The labels, the split, the rows' order, the files, a corrected label and the exact scores differ between
    seeds. The scores' cells are the same, unless the rival is `ahead`.
    """
    random = np.random.default_rng(seed)
    ids, labels = random.permutation(IDS), random.choice(["cat", "dog"], ROWS)
    reserve = random.permutation(ROWS) < ROWS // 2
    site = host(labels=labels, ids=ids, reserve=reserve, classes="text")

    def file(cell):
        right = random.random(ROWS) < random.random()
        right[~reserve] = random.permutation(100) < cell + seed
        return as_csv(dict(zip(ids, np.where(right, labels, "bird"), strict=True)))

    site.rules(daily_limit=20)
    tokens, rival = tokens_of(site), site.add("rival")
    site.upload(rival, file(80 + ahead), name="rivals-method").raise_for_status()
    site.holdout.correct_label(ids[0], labels[1])
    said = []
    uploads = [("POST", path) for path in ("/upload", "/api/v1/submissions", "/api/v1/gates")]
    for content, routes in ((file(70), uploads), (BROKEN, uploads), (file(20 + 5 * seed), STATUSES)):
        for (method, path), role in product(routes, ("visitor", "team", "ci")):
            response = call(site, method, path, tokens[role], content)
            text = f"{response.status_code} {response.headers.multi_items()} {response.text}"
            said.append(
                (path, re.sub(r"[0-9a-f]{32,}|\w+, \d+ \w+ [\d :]+ GMT", "token, nonce or date", text))
            )
    return site, said


def differences(one, other):
    return {ours[0] for ours, theirs in zip(one, other, strict=True) if ours != theirs}


def test_no_route_depends_on_labels_split_order_files_or_exact_scores(host, set_time):
    set_time("2031-05-01T12:00Z")
    (first, one), (second, other) = everything_said(host, 1), everything_said(host, 3)
    assert not differences(one, other)
    assert not any("rivals-method" in text for _, text in one)
    for site in (first, second):
        site.holdout.reveal()
    assert first.get("board").json()["final"] != second.get("board").json()["final"]


def test_that_comparison_catches_a_sample_in_the_hosts_order_and_a_changed_score(host, set_time, monkeypatch):
    set_time("2031-05-01T12:00Z")
    least = Ids.least
    monkeypatch.setattr(
        Ids, "least", lambda ids, count, rows=None: ids.texts() if count == ROWS else least(ids, count, rows)
    )
    found = differences(everything_said(host, 1)[1], everything_said(host, 3, ahead=5)[1])
    assert {"/sample.csv", "/api/v1/sample.csv", "/", "/api/v1/board", "/standings.csv"} <= found
