import shutil
from pathlib import Path

import numpy as np

from peekless import Holdout

FROZEN = Path(__file__).parents[2] / "frozen" / "vault-1-absent-class"


def test_an_old_vault_whose_scored_rows_lack_a_class_verifies_and_is_corrected(tmp_path):
    """The first release made it. Its leader finds two classes and never the third, which only the reserve has."""
    predictions = np.repeat([0, 1], 200)
    with Holdout.open(shutil.copytree(FROZEN, tmp_path / "vault")) as holdout:
        assert holdout.verify().ok
        assert holdout.history()[0].answer["low"] > 0.9
        for answer in (holdout.status(), holdout.estimate(predictions), holdout.submit(predictions)):
            assert 0.6 < answer.low < 2 / 3
        assert holdout.verify().ok
