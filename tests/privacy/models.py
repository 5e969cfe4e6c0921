"""Small torch models and tasks. `python -m tests.privacy.models FOLDER` is a search on Dask, for a test to kill."""

import contextlib
import copy
import multiprocessing
import os
import random
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
import torch
from torch import nn

from peekless import PrivacyLedger, tune_model

_GENERATOR, _TORCH_GENERATOR = np.random.default_rng(0), torch.Generator()


def right(output, target):
    return output.argmax(1) == target


def summed(output, _):
    return output.sum()


def linear(_):
    return nn.Linear(3, 2)


def zeros(_):
    return nn.Linear(1000, 1, bias=False).apply(lambda layer: nn.init.zeros_(layer.weight))


class Remembering(nn.Linear):
    """Mixes each call's rows into the next call, and keeps them in a buffer."""

    def __init__(self, *sizes):
        super().__init__(*sizes)
        self.last = None
        self.register_buffer("seen", torch.zeros(()))

    def forward(self, x):
        before, self.last = self.last, x.detach().mean()
        self.seen += self.last
        return super().forward(x if before is None else x + 100 * before)


class Drawing(nn.Linear):
    """Multiplies its rows by a random number, from one of the places that models get theirs."""

    def __init__(self, size, source):
        super().__init__(size, 1, bias=False)
        self.source, self.numpy = source, np.random.default_rng(0)
        if source == "held torch":  # Copying it fails under vmap, which would hide what the others test.
            self.torch = torch.Generator()

    def forward(self, x):
        draws = {
            "python": lambda: random.gauss(),
            "numpy": lambda: np.random.normal(),  # noqa: NPY002
            "held numpy": lambda: self.numpy.normal(),
            "global numpy": lambda: _GENERATOR.normal(),
            "held torch": lambda: torch.randn((), generator=self.torch),
            "new torch": lambda: torch.randn((), generator=torch.Generator().manual_seed(0)),
            "torch by place": lambda: torch.poisson(torch.tensor(100.0), _TORCH_GENERATOR) - 100.5,
            "torch seed": lambda: (torch.manual_seed(0), torch.randn(()))[1],
        }
        return super().forward(x * draws[self.source]())


class Counting(nn.Linear):
    """Counts its calls in a frozen parameter, as a teacher's moving average does."""

    def __init__(self):
        super().__init__(1, 1)
        self.calls = nn.Parameter(torch.zeros(()), requires_grad=False)

    def forward(self, x):
        self.calls.data = self.calls.data + 1
        return super().forward(x) * self.calls


class Centred(nn.Module):
    """A loss that pulls each output towards a running mean of those before it."""

    mean = 0.0

    def forward(self, output, _):
        before, self.mean = self.mean, 0.9 * self.mean + 0.1 * output.mean().item()
        return (output - before) ** 2 - 4 * output


class Closing(nn.Sequential):
    def __init__(self):
        super().__init__(nn.Linear(3, 3), nn.Linear(3, 2))
        self.first = lambda x: self[0](x).relu()

    def forward(self, x):
        return self[1](self.first(x))


class Headed(nn.Sequential):
    """A new head on a frozen backbone that every candidate shares."""

    def __init__(self, backbone, method):
        super().__init__(backbone, nn.Linear(3, 2))
        self.features = lambda x: getattr(self[0], method)(x[:, None]).flatten(1)

    def forward(self, x):
        return self[1](self.features(x))


class Averaging(nn.Linear):
    def forward(self, x):
        return super().forward(x.mean(1))


class Jittered(torch.utils.data.TensorDataset):
    def __getitem__(self, position):
        x, y = super().__getitem__(position)
        return x * (1 + torch.rand(()) + random.random() + _GENERATOR.random()), y


class Pooled(nn.Module):
    def __init__(self, middle, pool=True):
        super().__init__()
        self.embed, self.middle, self.head, self.pool = nn.Embedding(20, 8), middle, nn.Linear(8, 3), pool

    def forward(self, tokens):
        hidden = self.middle(self.embed(tokens))
        hidden = hidden[0] if isinstance(hidden, tuple) else hidden
        return self.head(hidden.mean(1) if self.pool else hidden.reshape(-1, 8))


class Tied(nn.Linear):
    def forward(self, x):
        return super().forward(super().forward(x).tanh()) @ self.weight


class Keyed(nn.Module):
    def __init__(self, inner):
        super().__init__()
        self.inner = inner

    def forward(self, given):
        return self.inner(given["tokens"])


class Recording(torch.optim.SGD):
    def __init__(self, weights, gradients):
        super().__init__(weights, lr=0.0)
        self.gradients = gradients

    def step(self):
        self.gradients.append(self.param_groups[0]["params"][0].grad.clone())


def case(kind):
    """A model, a function that draws a row of some size, and any loss or score of its own."""

    def label():
        return torch.randint(3, ())

    def numbers(*shape):
        return lambda size: (torch.randn(shape) * size, label())

    def tokens(_):
        return torch.randint(20, (6,)), label()

    mlp = nn.Sequential(nn.Linear(5, 8), nn.ReLU(inplace=True), nn.Linear(8, 3))
    convolution = nn.Conv2d(1, 4, 3), nn.Tanh(), nn.MaxPool2d(2), nn.Flatten(), nn.Linear(16, 3)
    weighted = nn.CrossEntropyLoss(weight=torch.tensor([1.0, 30.0, 0.1]))
    by_token = {
        "loss": lambda output, target: nn.functional.cross_entropy(output, target.flatten()),
        "score": lambda output, target: 5.0 * right(output, target.flatten()),
    }
    return {
        "mlp": (mlp, numbers(5), {}),
        "cnn": (nn.Sequential(*convolution), numbers(1, 6, 6), {}),
        "embedding": (Pooled(nn.Identity()), tokens, {}),
        "attention": (Pooled(nn.TransformerEncoderLayer(8, 2, 16, 0.0, batch_first=True)), tokens, {}),
        "lstm": (Pooled(nn.LSTM(8, 8, batch_first=True)), tokens, {}),
        "batch norm": (nn.Sequential(nn.BatchNorm1d(5), mlp), numbers(5), {}),
        "tied": (Tied(3, 3), numbers(3), {}),
        "class weights": (mlp, numbers(5), {"loss": weighted}),
        "tokens": (Pooled(nn.Identity(), False), lambda _: (tokens(1)[0], torch.randint(3, (6,))), by_token),
        "memory": (Remembering(5, 3), numbers(5), {}),
    }[kind]


def clipped_gradient(model, loss, rows, clip):
    """One person's, by plain autograd."""
    model = copy.deepcopy(model).eval()
    alike = len({x.shape for x, _ in rows}) == 1
    batches = list(torch.utils.data.DataLoader(rows, batch_size=len(rows) if alike else 1))
    (sum(loss(model(x), y) for x, y in batches) / len(batches)).backward()
    gradient = torch.cat([each.grad.flatten() for each in model.parameters()])
    return gradient / max(clip, gradient.norm())


def small_task(dropout=0.0):
    x = torch.randn(1000, 3, generator=torch.Generator().manual_seed(0))
    return {
        "make_model": lambda _: nn.Sequential(nn.Dropout(dropout), nn.Linear(3, 2)),
        "data": torch.utils.data.TensorDataset(x, (x[:, 0] > 0).long()),
        "loss": nn.functional.cross_entropy,
        "score": right,
        "people": torch.arange(1000),
        "size": 1000,
    }


def averaging(_):
    return Averaging(2000, 2)


def forked():
    import resource

    resource.setrlimit(resource.RLIMIT_NOFILE, (100, 100))
    torch.set_num_threads(2)
    rows = [(torch.randn(length, 2000).tanh(), 0) for length in range(1, 61)]
    terms = {"loss": nn.functional.cross_entropy, "score": right, "people": range(60), "size": 1000}
    with ProcessPoolExecutor(1, multiprocessing.get_context("fork")) as pool:
        total = {"epsilon": 3, "delta": 1e-6, "runs": 1, "executor": pool}
        assert not tune_model(averaging, rows, [{"rate": 1, "steps": 1}], **terms, **total).empty


def resumable(path, on_dask=False, stops=False):
    """If it `stops`, each run but the first two waits to be killed after some of its steps."""
    parent = os.getpid()

    def optimizer(weights, candidate):
        def wait(*_):
            if stops and os.getpid() != parent and candidate["rate"] > 2 and len(steps) > 2:
                (path.parent / f"waiting-{candidate['rate']}").touch()
                time.sleep(300)
            steps.append(None)

        made, steps = torch.optim.SGD(weights, lr=candidate["rate"] / 4, momentum=0.5), []
        made.register_step_post_hook(wait)
        return made

    with contextlib.ExitStack() as stack:
        how = {"ledger": stack.enter_context(PrivacyLedger(path, epsilon=3, delta=1e-6)), "name": "model"}
        if on_dask:
            from distributed import Client, LocalCluster

            quiet = {"host": "127.0.0.1", "dashboard_address": None}
            quiet["scheduler_kwargs"] = {"dashboard_address": "127.0.0.1:0"}
            cluster = stack.enter_context(LocalCluster(n_workers=2, threads_per_worker=1, **quiet))
            how |= {"executor": stack.enter_context(Client(cluster)).get_executor(), "in_flight": 2}
        grid, total = (
            {"rate": [1, 2, 3, 4], "steps": [8]},
            {"epsilon": 3, "delta": 1e-6, "runs": 4, "miss": 0.01},
        )
        task = small_task(0.2)
        task["data"] = Jittered(*task["data"].tensors)
        return tune_model(candidates=grid, optimizer=optimizer, **task, **total, **how)


if __name__ == "__main__":
    resumable(Path(sys.argv[1]) / "ledger", on_dask=True, stops=True)
