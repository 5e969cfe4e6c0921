import pandas as pd
import pytest

from examples.team_year import live_a_year
from peekless import Holdout


@pytest.mark.slow
def test_a_teams_year_in_one_vault(shared, tmp_path):
    _, year = live_a_year(pd.read_csv(shared / "data" / "adult.csv.gz"), str(tmp_path / "vault"))
    assert len(year.claims) == 16
    assert [about for about, low, high, truth in year.claims if not low <= truth <= high] == []
    rules = {fault: [rule for it, rule in year.gates if it == fault] for fault in (None, "overconfident")}
    assert len(year.gates) == 250 and rules[None].count(None) > 200
    assert set(rules["overconfident"]) == {3}  # Its classes are as good as ever, and only log loss tells.
    assert year.errors_seen > 0
    holdout = Holdout.open(tmp_path / "vault")
    status = holdout.status()
    assert (status.rows, status.dev_rows) == (9000 * 0.8 - 200, 9000 * 0.2 + 200)
    assert holdout.verify().events == 250 + 12 * 3 + 1 + 4
    assert all(
        title in holdout.report() for title in ("Metrics and slices", "Comparisons", "changes of rows")
    )
