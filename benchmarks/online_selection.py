"""The percentile test's verdicts and runs, two ways to select at 2ε₁ + ε₀, and the speed of exact selection."""

import random
import time
import warnings
from functools import partial

import numpy as np

from peekless import (
    DpSgd,
    InputError,
    NegativeBinomial,
    PeeklessWarning,
    PercentileTest,
    PureDp,
    TwoStageSelection,
    exponential_mechanism,
    noisy_max,
    permute_and_flip,
    tune,
)
from peekless._report.table import table

VERDICTS, SELECTIONS = 2000, 150


class Uniform:
    """A run whose score is uniform on [0, 1], and which counts its calls."""

    def __init__(self):
        self.runs, self.draw = 0, random.Random(0).random

    def __call__(self, candidate=None):
        self.runs += 1
        return None, self.draw()


def verdicts():
    yield [f"Median test, ε₁ = 0.01, total 1, {VERDICTS:,} tests", "p", "Right", "Mean runs", "Stated runs"]
    for chance in (0.3, 0.7):
        run = Uniform()
        tests = [PercentileTest(1 - chance, PureDp(0.01), 1.0, seed=seed) for seed in range(VERDICTS)]
        right = sum(test.above(run) == (chance > 0.5) for test in tests) / VERDICTS
        yield [
            f"{chance}",
            f"{right:.2%}",
            f"{run.runs / VERDICTS:.1f}",
            f"{tests[0].expected_runs(chance):.1f}",
        ]


def margins():
    yield ["Margins over 100 queries at 95%", "One run", "Total", "Unsure for p in", "Most expected runs"]
    pure = [(PureDp(each), 1) for each in (0.002, 0.01, 0.05, 0.1, 0.5)]
    for privacy, total in [*pure, (DpSgd(2, 0.01, 2000), 3), (DpSgd(2, 0.01, 2000), 8)]:
        test = PercentileTest(0.5, privacy, total, validation="public")
        yield [
            f"{privacy}",
            f"{total}",
            f"{test.margin[0]:.3f} to {test.margin[1]:.3f}",
            f"{test.expected_runs():,.0f}",
        ]


def selections():
    yield ["Selection with ε₁ = 0.1", "Total", "Method", "Mean runs", "Released run is in the top tenth"]
    each, thresholds = PureDp(0.1), np.linspace(0.99, 0.5, 8)

    def two_stage(total, run, seed):
        return TwoStageSelection(thresholds, each, total, validation="public", seed=seed).select(run, [None])

    def negative_binomial(total, run, seed):
        law = NegativeBinomial(50, total / 0.1 - 2)
        return tune(run, [None], privacy=each, validation="public", stopping=law, seed=seed)  # made-up scores

    for total in (0.25, 1.0, 3.0):
        for name, select in [("two stages", two_stage), ("negative binomial, mean 50", negative_binomial)]:
            run = Uniform()
            try:
                winners = [select(total, run, seed) for seed in range(SELECTIONS)]
            except InputError:
                yield [f"{total}", f"{name}", "refused", ""]
                continue
            top = np.mean([winner is not None and winner.score >= 0.9 for winner in winners])
            yield [f"{total}", f"{name}", f"{run.runs / SELECTIONS:.0f}", f"{top:.0%}"]


def seconds(call, times):
    start = time.process_time()
    for _ in range(times):
        call()
    return (time.process_time() - start) / times


def speed():
    import opendp.prelude as dp

    dp.enable_features("contrib")
    space = dp.vector_domain(dp.atom_domain(T=float, nan=False)), dp.linf_distance(T=float)
    peer = dp.m.make_noisy_max(*space, dp.max_divergence(), scale=2.0)
    yield ["CPU time of one choice", "Scores", "Function", "Milliseconds", "Ratio to OpenDP's make_noisy_max"]
    for size, times in [(5, 2000), (100_000, 5)]:
        scores = np.random.default_rng(0).normal(0, 20, size).tolist()
        theirs = seconds(partial(peer, scores), times)
        for choose in (exponential_mechanism, permute_and_flip, noisy_max):
            ours = seconds(partial(choose, scores, 1.0, 1.0), times)
            yield [f"{size:,}", f"{choose.__name__}", f"{1000 * ours:.3g}", f"{ours / theirs:.2f}"]


def main():
    warnings.simplefilter("ignore", PeeklessWarning)
    for section in (verdicts, margins, selections, speed):
        (title, *header), *rows = section()
        print(title, table(header, rows), "", sep="\n")


if __name__ == "__main__":
    main()
