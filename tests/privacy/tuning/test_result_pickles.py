"""Results that earlier versions pickled still load, price and report."""

import math
import pickle
from pathlib import Path

import pytest

FROZEN = Path(__file__).parents[2] / "frozen"


def facts(report):
    """All that it says of the search, up to what one run may spend."""
    return report.partition("Checked")[0].partition("Trusted")[0]


@pytest.mark.parametrize(
    "name", ["tuning-results-1.pickle", "tuning-results-2.pickle", "tuning-results-3.pickle"]
)
def test_stored_results_report_what_they_did_then(name):
    stored = pickle.loads((FROZEN / name).read_bytes())
    for result, report, epsilon in zip(stored["results"], stored["reports"], stored["epsilons"], strict=True):
        for each in result, pickle.loads(pickle.dumps(result)):
            assert facts(each.report()) == facts(report)
            assert "Checked" not in each.report()
            assert each.empty == ("Nothing: no run won" in report)
            assert each.epsilon(1e-6) == (pytest.approx(epsilon, rel=1e-3) if each.private else math.inf)


def test_a_stored_output_and_winner_are_whole():
    stored = pickle.loads((FROZEN / "tuning-results-1.pickle").read_bytes())
    assert (stored["results"][0].output, stored["winner"].candidate) == ({"weights": [0.2, 1.5]}, 0.4)
