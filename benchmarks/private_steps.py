"""The time and memory of one private step, beside Opacus's default and its ghost clipping.

Each is measured in a process of its own, on one thread. peekless's figure includes its cryptographic noise and its
setting up. Opacus is given a batch that is already loaded, and its ordinary generator. Memory is the rise in the
process's peak, from a warm-up on two rows.
"""

import multiprocessing
import resource
import time
import warnings
from concurrent.futures import ProcessPoolExecutor

from peekless._report.table import table

BATCH, STEPS = 512, 15


def model_of(name):
    from torch import nn

    if name == "MLP":
        return nn.Sequential(
            nn.Flatten(), nn.Linear(784, 128), nn.ReLU(), nn.Linear(128, 64), nn.ReLU(), nn.Linear(64, 10)
        )
    return nn.Sequential(
        *(nn.Conv2d(1, 16, 8, 2, padding=3), nn.ReLU(), nn.MaxPool2d(2, 1)),
        *(nn.Conv2d(16, 32, 4, 2), nn.ReLU(), nn.MaxPool2d(2, 1)),
        *(nn.Flatten(), nn.Linear(512, 32), nn.ReLU(), nn.Linear(32, 10)),
    )


def by_peekless(name, rows):
    import torch

    import peekless

    terms = {"loss": torch.nn.functional.cross_entropy, "score": lambda *_: 0.0, "size": len(rows)}
    trainer = peekless.PrivateTrainer(lambda _: model_of(name), rows, people=range(len(rows)), **terms)
    return lambda steps: trainer.train({"rate": 0.1, "steps": steps}, peekless.Gaussian(1.0))


def by_opacus(name, rows, mode="hooks"):
    import opacus
    import torch

    model, loss = model_of(name), torch.nn.CrossEntropyLoss()
    model, optimizer, *rest = opacus.PrivacyEngine().make_private(
        module=model,
        optimizer=torch.optim.SGD(model.parameters(), lr=0.1),
        criterion=loss,
        data_loader=torch.utils.data.DataLoader(rows, batch_size=len(rows)),
        noise_multiplier=1.0,
        max_grad_norm=1.0,
        grad_sample_mode=mode,
    )
    loss = rest[0] if mode == "ghost" else loss

    def train(steps):
        for _ in range(steps):
            optimizer.zero_grad()
            loss(model(rows.tensors[0]), rows.tensors[1]).backward()
            optimizer.step()

    return train


def by_ghost(name, rows):
    return by_opacus(name, rows, "ghost")


def measure(way, name):
    """CPU milliseconds a step, and megabytes."""
    import torch

    warnings.simplefilter("ignore")
    torch.set_num_threads(1)
    small, whole = (
        way(name, torch.utils.data.TensorDataset(torch.randn(size, 1, 28, 28), torch.randint(10, (size,))))
        for size in (2, BATCH)
    )
    small(1)
    before = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    whole(2)
    start = time.process_time()
    whole(STEPS)
    taken = (time.process_time() - start) / STEPS
    return 1000 * taken, (resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before) / 1024


def main() -> None:
    rows = []
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), max_tasks_per_child=1) as pool:
        for name in "MLP", "CNN":
            ways = {"Opacus": by_opacus, "Opacus, ghost clipping": by_ghost, "peekless": by_peekless}
            found = {label: pool.submit(measure, way, name).result() for label, way in ways.items()}
            rows += [
                [name, label, f"{taken:.1f}", f"{taken / found['Opacus'][0]:.2f}", f"{memory:.0f}"]
                for label, (taken, memory) in found.items()
            ]
    print(
        f"One step on {BATCH} people\n"
        + table(["Model", "By", "CPU ms", "Ratio", "MB"], rows, right=[2, 3, 4])
    )


if __name__ == "__main__":
    main()
