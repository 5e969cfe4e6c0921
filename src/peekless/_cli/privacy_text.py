"""What `peekless privacy` prints for people."""

from typing import Any

from peekless._privacy.figures import digits_up
from peekless._privacy.guarantees import NEIGHBOURS
from peekless._report.table import table
from peekless._shared.text import counted

_TITLES = {"noise_multiplier": "Noise multiplier", "score_noise": "Score noise", "run_epsilon": "Run epsilon"}


def describe_price(priced: dict[str, Any], unscored: bool) -> str:
    epsilon = digits_up(priced["epsilon"])
    lines = [
        f"epsilon = {epsilon:g} at delta = {priced['delta']:.15g}, for the whole search.",
        f"Bound: {priced['bound']}. Neighbours: {NEIGHBOURS}.",
        f"{priced['stopping']} misses the best of {counted(priced['candidates'], 'candidate')} with chance "
        f"{priced['chance_of_missing']:.1%}; 95% of searches make at most "
        f"{counted(priced['runs_95th_percentile'], 'run')}.",
    ]
    if unscored:
        lines.append("This assumes scores from public rows. For separate private rows, give --score-noise.")
    return "\n".join(lines)


def describe_laws(compared: dict[str, Any]) -> str:
    laws = compared["laws"]
    shown = [key for key in _TITLES if key in laws[0]]
    header = ["Law", *(_TITLES[key] for key in shown), "Misses the best", "Runs (95%)"]
    rows = [
        [
            law["law"],
            *(f"{law[key]:.15g}" for key in shown),
            f"{law['chance_of_missing']:.1%}",
            f"{law['runs_95th_percentile']:,}",
        ]
        for law in laws
    ]
    lines = [
        _heading(compared),
        table(header, rows, right=range(1, len(header))),
        f"\nMisses the best: the chance that the best of {laws[0]['candidates']:,} candidates is never run.",
    ]
    if "score_noise" in shown:
        lines.append("Score noise: the noise multiplier for each run's score, if on separate private rows.")
    return "\n".join(lines)


def describe_plan(plan: dict[str, Any]) -> str:
    chosen, compared = plan["recommended"], plan["compared"]
    noise = "run_epsilon" if "run_epsilon" in chosen else "noise_multiplier"
    rows = [
        [
            law["stopping"],
            f"{law[noise]:.15g}",
            f"{law['chance_of_missing']:.1%}",
            f"{law['mean_runs']:,.10g}",
            f"{law['runs_95th_percentile']:,}",
            "recommended"
            if law["stopping"] == chosen["stopping"]
            else ""
            if law["affordable"]
            else "too many runs",
        ]
        for law in compared
    ]
    header = ["Law", _TITLES[noise], "Misses", "Mean runs", "Runs (95%)", ""]
    lines = [
        _heading(plan),
        f"Recommended: {chosen['stopping']}",
        *(f"{title}: {chosen[key]:.15g}" for key, title in _TITLES.items() if key in chosen),
        f"It misses the best {100 * plan['good_share']:.3g}% of the candidates with chance "
        f"{chosen['chance_of_missing']:.1%}; 95% of searches make at most "
        f"{counted(chosen['runs_95th_percentile'], 'run')}.",
        "\nLaws at an equal chance of missing, for a run that is one noisy release:\n",
        table(header, rows, right=range(1, 5)),
        *(f"\n{sentence}" for sentence in plan["advice"]),
    ]
    return "\n".join(lines)


def _heading(answer: dict[str, Any]) -> str:
    return f"For epsilon = {answer['epsilon']:.15g} in total, at delta = {answer['delta']:.15g} ({NEIGHBOURS}):\n"
