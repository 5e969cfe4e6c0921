"""Tunes an Opacus model on Adult at a total of ε = 3, δ = 10⁻⁶, private scoring included.

    python -m examples.tune_opacus_adult adult.csv.gz [--ledger privacy.db]

With a ledger, kill it at any time and run it again: the search resumes.
"""

import argparse
import warnings
from pathlib import Path

import torch
from opacus import PrivacyEngine
from opacus.data_loader import wrap_collate_with_empty
from opacus.utils.uniform_sampler import UniformWithReplacementSampler
from torch.utils.data import DataLoader, TensorDataset, default_collate

import peekless
from examples.adult import FEATURES, People, read_adult

EPSILON, DELTA = 3.0, 1e-6
LEARNING_RATES = [0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1.0, 2.0, 5.0, 10.0, 20.0, 50.0]
STOPPING = peekless.Poisson(12)

# Public constants. None is computed from the number of rows, which adding a person changes.
SAMPLE_RATE, STEPS, BATCH = 0.025, 300, 1000
VALIDATION_SHARE, VALIDATION_ROWS = 0.2, 10_000


def train(people: People, learning_rate: float, privacy: peekless.DpSgd) -> torch.nn.Module:
    rows = TensorDataset(torch.from_numpy(people.features), torch.from_numpy(people.labels).long())
    # Left to itself, Opacus takes its rate and the gradient's divisor from len(rows).
    batches = UniformWithReplacementSampler(
        num_samples=len(rows), sample_rate=privacy.sample_rate, steps=privacy.steps
    )
    collate = wrap_collate_with_empty(collate_fn=default_collate)
    model = torch.nn.Linear(FEATURES, 2)
    engine = PrivacyEngine()
    private_model, optimizer, loader = engine.make_private(
        module=model,
        optimizer=torch.optim.SGD(model.parameters(), lr=learning_rate),
        data_loader=DataLoader(rows, batch_sampler=batches, collate_fn=collate),
        noise_multiplier=privacy.noise_multiplier,
        max_grad_norm=1.0,
        poisson_sampling=False,  # The batches are Poisson already.
    )
    optimizer.expected_batch_size = BATCH
    for features, labels in loader:
        optimizer.zero_grad()
        torch.nn.functional.cross_entropy(private_model(features), labels).backward()
        optimizer.step()
    peekless.dp_sgd_from_opacus(engine, optimizer, loader)  # Lets `tune` check what ran.
    return model


def search(people: People, ledger_path: Path | None) -> peekless.TuningResult:
    held_out = peekless.in_validation(people.ids, VALIDATION_SHARE)
    training, validation = people.where(~held_out), people.where(held_out)
    # A person is on one side only, so each side may spend the whole total.
    privacy = peekless.calibrate(EPSILON, DELTA, stopping=STOPPING, sample_rate=SAMPLE_RATE, steps=STEPS)
    scoring = peekless.calibrate(EPSILON, DELTA, stopping=STOPPING)

    def run(learning_rate: float) -> tuple[dict[str, list], float]:
        model = train(training, learning_rate, privacy)
        with torch.no_grad():
            predicted = model(torch.from_numpy(validation.features)).argmax(dim=1).numpy()
        score = peekless.private_score(predicted == validation.labels, privacy=scoring, rows=VALIDATION_ROWS)
        # The weights alone: Opacus leaves per-person gradients on the model's parameters.
        return {name: weights.tolist() for name, weights in model.state_dict().items()}, score

    return peekless.tune(
        run,
        LEARNING_RATES,
        privacy=privacy,
        validation=scoring,
        stopping=STOPPING,
        delta=DELTA,
        ledger=peekless.PrivacyLedger(ledger_path, epsilon=EPSILON, delta=DELTA),
        name="adult learning rate",
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path, help="the Adult data, as a CSV file with a header")
    parser.add_argument("--ledger", type=Path, help="a file to keep the budget and the search in")
    arguments = parser.parse_args()
    if not arguments.data.is_file():
        parser.error(f"there is no file at {arguments.data}. The data is UCI's Adult set; give its path.")
    warnings.filterwarnings("ignore", "Secure RNG turned off|Full backward hook")
    print(search(read_adult(arguments.data), arguments.ledger).report())


if __name__ == "__main__":
    main()
