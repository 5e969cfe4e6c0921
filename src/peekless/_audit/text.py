"""The audit as text, in 80 columns."""

from textwrap import fill

from peekless._audit.run import Audit, Trial
from peekless._audit.targets import DECIMALS, Result
from peekless._report.answers import interval, percent
from peekless._report.table import table

_WIDTH = 79


def describe_audit(audit: Audit) -> str:
    opening = (
        f"{len(audit.attacks)} ways to overfit a test set of coin flips (seed {audit.seed}). Each is tried on "
        f"exact scores, on scores rounded to {DECIMALS} decimals, and on a guarded holdout. The first two show "
        f"the ordinary {percent(audit.confidence)} interval; the guard shows its own."
    )
    by_target = list(zip(*(trial.results for trial in audit.attacks), strict=True))
    tally = ", ".join(
        f"{runs[0].target} {sum(run.held for run in runs)} of {len(runs)}" for runs in by_target
    )
    closing = (
        "The guard does not make an attack impossible: a reported score can still be inflated. It widens the "
        f"interval to match, so that all its claims are true together in at least {percent(audit.confidence)} "
        "of runs. Quote the interval."
    )
    return "\n\n".join(
        [
            fill(opening, _WIDTH),
            *map(_describe_trial, audit.attacks),
            f"Intervals that held: {tally}.",
            fill(closing, _WIDTH),
        ]
    )


def shown_interval(low: float, high: float) -> str:
    """To three decimals, like the scores beside it."""
    return interval(low, high, step=0.01)


def _describe_trial(trial: Trial) -> str:
    header = ["Target", "Queries", "Reported", "True", "Interval", "", "Bits"]
    return "\n".join(
        [
            f"{trial.name.upper()} ({trial.metric}, {trial.rows:,} rows; the guard is asked by {trial.asks})",
            trial.recipe,
            table(header, map(_row, trial.results), right=[1, 2, 3, 6]),
        ]
    )


def _row(result: Result) -> list[str]:
    return [
        result.target,
        f"{result.queries:,}",
        f"{result.reported:.3f}",
        f"{result.true_score:.3f}",
        shown_interval(result.low, result.high),
        "held" if result.held else "FOOLED",
        "" if result.bits is None else f"{result.bits:.0f}",
    ]
