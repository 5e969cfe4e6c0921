"""A class with dev rows, and with rows that the host adds while it runs."""

import csv

import numpy as np
import pytest
from bs4 import BeautifulSoup

from peekless import AccessDenied
from tests.server.hosting import IDS, LABELS, RESERVE, ROWS, as_csv, csv_of, predictions

# The last 20 of the rows that would be scored. `predictions(n)` is right on n - 80 of them.
DEV = ~RESERVE & (np.arange(ROWS) >= 160)


def rows(site, path, token=None):
    page = BeautifulSoup(site.page(path, token).text, "html.parser")
    return [" ".join(row.get_text(" ").split()) for row in page.select("tr")]


def test_each_entry_shows_its_exact_dev_score_and_the_labels_stay_hidden(host, cli, tmp_path):
    site = host(dev=DEV)
    (tmp_path / "roster.csv").write_text("team\nours\n")
    imported = cli("team", "import", site.folder, tmp_path / "roster.csv", "--json")
    assert "can see the dev rows' labels" in imported.err
    token = imported.json["teams"][0]["token"]
    site.rules(title="Spring")
    site.upload(site.add("first"), csv_of(81))
    for right in (85, 93, 91):
        site.upload(token, csv_of(right))

    header, *entries = rows(site, "/team", token)
    assert header.endswith("Dev score unguarded")
    assert [(it.split()[0], "no better" in it, it.split()[-1]) for it in entries] == [
        ("4", True, "0.5500"),
        ("3", True, "0.6500"),
        ("2", False, "0.2500"),
    ]
    assert "dev score is <b>0.6500</b> (exact, but unguarded)" in site.page("/team?scored=3", token).text
    assert [(it["rank"], it["dev_score"]) for it in site.get("board").json()["holdout"]] == [
        (1, 0.05),
        (1, 0.65),
    ]
    exported = csv.DictReader(site.page("/standings.csv").text.splitlines())
    assert [row["unguarded_dev_score"] for row in exported] == ["0.05", "0.65"]

    with site.client(token) as client:
        with pytest.raises(AccessDenied):
            client.dev(predictions(90))
        cli("competition", "set", site.folder, "--open-dev")
        assert list(client.dev(predictions(90)).labels) == list(LABELS[DEV])


def test_a_batchs_dev_score_is_not_said_to_be_its_winners(host):
    site = host(dev=DEV)
    token = site.add("ours")
    fits_dev = predictions(0) | {IDS[row]: LABELS[row] for row in np.flatnonzero(DEV)}
    site.upload(token, [as_csv(fits_dev), csv_of(70)], name=["fitted", "good"])
    assert "Of all its files, the best dev score is <b>1.0000" in site.page("/team?scored=1", token).text
    assert rows(site, "/team", token)[1].endswith("1.0000 best of any file")


def test_the_pages_and_the_sample_follow_added_rows(host):
    site = host(reserve=0.5)
    ours, theirs = site.add("ours"), site.add("theirs")
    site.upload(ours, csv_of(100)), site.upload(theirs, csv_of(70)), site.choose(ours, 1)
    assert len(site.page("/sample.csv", ours).text.splitlines()) == ROWS + 1
    more = [f"new{row}" for row in range(20)]
    site.holdout.add_rows(labels=["cat", "dog"] * 10, ids=more)

    sample = site.page("/sample.csv", ours)
    assert {line.split(",")[0] for line in sample.text.splitlines()[1:]} == {*IDS, *more}
    assert all("earlier rows" in row for row in rows(site, "/")[1:])
    assert "<dd>110</dd>" in site.page("/").text
    page = site.page("/team", ours).text
    assert "upload again" in page and "which you chose, lacks" in page and 'type="radio"' not in page
    assert "lacks the rows" in site.choose(theirs, 2).json()["message"]

    site.upload(ours, as_csv(predictions(10) | dict.fromkeys(more, "cat"))).raise_for_status()
    assert site.get("team", ours).json()["can_be_final"] == [4]
    assert [it["team"] for it in site.get("progress").json()] == ["ours", "theirs"]
    assert ["earlier rows" in row for row in rows(site, "/")[1:]] == [True, False]
