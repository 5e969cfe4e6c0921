"""Tunes and trains a model on Adult, at a total of ε = 3, δ = 10⁻⁶.

    python -m examples.tune_adult adult.csv.gz [--ledger privacy.db]

With a ledger, it resumes after a kill.
"""

import argparse
from pathlib import Path

import torch

import peekless
from examples.adult import FEATURES, read_adult

GRID = {"rate": [0.3, 3, 10], "steps": [20, 60], "batch": [4000]}
TOTAL = {"epsilon": 3.0, "delta": 1e-6}
PEOPLE = 50_000  # A public figure: the exact number is private.


def main(given=None):
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path, help="the Adult data, as a CSV file with a header")
    parser.add_argument("--ledger", type=Path, help="a file to keep the budget and the search in")
    arguments = parser.parse_args(given)
    if not arguments.data.is_file():
        parser.error(f"there is no file at {arguments.data}. The data is UCI's Adult set; give its path.")
    people = read_adult(arguments.data)
    result = peekless.tune_model(
        lambda candidate: torch.nn.Linear(FEATURES, 2),
        torch.utils.data.TensorDataset(torch.tensor(people.features), torch.tensor(people.labels).long()),
        GRID,
        loss=torch.nn.functional.cross_entropy,
        score=lambda output, target: output.argmax(1) == target,
        people=range(len(people.ids)),  # Each line is one person. The split is secret, so a position will do.
        size=PEOPLE,
        **TOTAL,
        ledger=peekless.PrivacyLedger(arguments.ledger, **TOTAL),
        name="adult",
    )
    print(result.report())


if __name__ == "__main__":
    main()
