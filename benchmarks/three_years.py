"""A team keeps one test set for three years: how wide is each year's closing comparison, and what can it certify?

The vault starts with 6,000 rows, a fifth of them dev rows, and 250 more come each month. Each month 15 pull requests
are gated, and a dashboard shows two scores. Each year ends with a certified gate and a comparison against production.
The rows are made up, so the true gain is known. Two models that are level differ on 3% of them, as tuned models on
Adult do, or on 5%.
"""

from statistics import median

import numpy as np

from peekless import Holdout
from peekless._report.table import table

FIRST_ROWS, NEW_ROWS, YEARS, GATES, DASHBOARDS = 6000, 250, 3, 15, 2
ACCURACY, VAULTS = 0.85, 20


def live(renews: bool, disagreement: float, gain: float, seed: int) -> list[tuple[float, bool, bool]]:
    """For each year: the comparison's half-width, whether it held the gain, and whether the gate certified one.

    A team that `renews` seals its new rows, keeps its dashboard on the dev rows, and renews before it closes a year.
    """
    random = np.random.default_rng(seed)
    production = random.random(FIRST_ROWS + YEARS * 12 * NEW_ROWS) < ACCURACY

    def model(ahead: float) -> np.ndarray:
        lost, won = disagreement / 2 + max(0, -ahead), disagreement / 2 + max(0, ahead)
        luck = random.random(rows)
        return np.where(production[:rows], luck >= lost / ACCURACY, luck < won / (1 - ACCURACY))

    rows, years = FIRST_ROWS, []
    holdout = Holdout.create(None, items=rows, binary=True, dev=np.arange(rows) % 5 == 0)
    for month in range(1, YEARS * 12 + 1):
        holdout.add_rows(items=list(range(rows, rows + NEW_ROWS)), **({"to": "reserve"} if renews else {}))
        rows += NEW_ROWS
        holdout.set_baseline("prod", production[:rows])
        for _ in range(GATES):
            holdout.gate(model(random.normal(-0.003, 0.005)), no_worse_than="prod", within=0.01)
        for _ in range(DASHBOARDS):
            (holdout.dev if renews else holdout.estimate)(model(random.normal(0, 0.005)))
        if month % 12 == 0:
            if renews:
                holdout.renew()
            release = model(gain)
            certified = holdout.gate(release, beats="prod", certify=True).passed
            answer = holdout.compare(release, against="prod")
            years.append(((answer.high - answer.low) / 2, answer.low <= gain <= answer.high, certified))
    return years


def main() -> None:
    lines = []
    for renews, disagreement in [(False, 0.03), (True, 0.03), (True, 0.05)]:
        for gain in (0, 0.02):
            widths, held, certified = zip(
                *(year for seed in range(VAULTS) for year in live(renews, disagreement, gain, seed)),
                strict=True,
            )
            counts = [f"{sum(it)} of {len(it)}" for it in (certified, held)]
            setting = ["Renewed" if renews else "Pooled", f"{disagreement:.0%}", f"{gain:g}"]
            lines.append([*setting, f"{median(widths):.4f}", f"{max(widths):.4f}", *counts])
    print(
        table(
            ["New rows", "Differ on", "True gain", "Median ±", "Widest ±", "Certified", "Intervals held"],
            lines,
        )
    )


if __name__ == "__main__":
    main()
