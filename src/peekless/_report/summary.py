"""A holdout's status as text."""

from dataclasses import replace

from peekless._holdout.mechanisms.account import HOST
from peekless._holdout.mechanisms.reveal import Reveal
from peekless._holdout.record.status import Status
from peekless._report.answers import ceiling_line, interval, metric_name, percent, released, truth
from peekless._report.standings import describe_winners, entry_title, fitted_step, rank_texts
from peekless._report.table import table
from peekless._shared.text import counted, quoted, rounded


def describe_setup(status: Status) -> str:
    reserve = f", {status.dev_rows:,} dev" if status.dev_rows else ""
    reserve += f" and {status.reserve_rows:,} in reserve" if status.reserve_rows else ""
    direction = "higher" if status.higher_is_better else "lower"
    return (
        f"{metric_name(status)} ({direction} is better) on {counted(status.rows, f'scored {_unit(status)}')}{reserve}, "
        f"in {steps(status)}, at {percent(status.confidence)} confidence"
    )


def steps(status: Status) -> str:
    if status.spacing == "even":
        return f"steps of {status.step:g}"
    return f"steps of up to {status.step:g}, which shrink with the loss"


def with_leaders_digits(status: Status) -> Status:
    """`status`, with the step that its leader's scores are rounded by."""
    return replace(status, step=fitted_step(status.low, status.high, status.step))


def describe_status(status: Status, reveal: Reveal | None = None) -> str:
    """After a `reveal`, its interval comes first: that is the one to quote."""
    lines = [
        *_final(status, reveal),
        *_leader(with_leaders_digits(status)),
        "",
        f"Holdout{f', edition {status.edition}' if status.edition > 1 else ''}: {describe_setup(status)}.",
    ]
    named = {"Other metrics": status.other_metrics, "Slices": status.slices, "Baselines": status.baselines}
    lines += [f"{title}: {', '.join(map(quoted, names))}." for title, names in named.items() if names]
    lines += [f"It has had {counted(status.submissions, 'submission')}."] if status.submissions else []
    if status.closed:
        todo = "shows the final standings" if reveal else "has not finished: run it again"
        lines.append(f"It is closed. `peekless reveal` {todo}.")
    elif status.retired:
        lines.append("It is retired, and answers no more questions.")
    elif status.next_half_width is not None:
        lines.append(
            f"The next estimate of that metric on all rows would have a half-width of about "
            f"{status.next_half_width:.2g} at most."
        )
    lines += ["", "Advice:", *(f"- {line}" for line in status.advice)] if status.advice else []
    lines += ["", "What this rests on:", *(f"- {line}" for line in status.assumptions), ""]
    whose = " to all teams together" if len(status.board) > 1 else ""
    return "\n".join([*lines, f"{released(status.bits)}{whose}"])


def _unit(status: Status) -> str:
    return "group" if status.grouped else "row"


def _final(status: Status, final: Reveal | None) -> list[str]:
    if final is None:
        return []
    units = f"{_unit(status)}s"
    return [
        *describe_winners(final, status),
        *([] if final.low is None else [f"That is for fresh {units}, and assumes independent {units}."]),
        "",
        "Before the reveal:",
    ]


def _leader(status: Status) -> list[str]:
    if status.best_score is None:
        return [
            "There is no leader yet. `peekless submit` makes one, and `peekless history` lists other answers."
        ]
    top = status.board[0]
    entry = entry_title(top.team, top.leader, top.number)
    lines = [
        truth(status, status.low, status.high, " of the leader"),
        f"Leader: {entry}, {rounded(status.best_score, status.step)} on the holdout.",
    ]
    if top.on_earlier_rows:
        rows = (
            f"edition {top.edition}" if top.edition < status.edition else "the rows before they last changed"
        )
        lines.append(f"That is about {rows}.")
    if status.ceiling is not None:
        lines.append(ceiling_line(status, status.best_score, status.ceiling))
    if any(row.team for row in status.board):
        cells = [
            [
                rank,
                (row.team or HOST) + (" (earlier rows)" if row.on_earlier_rows else ""),
                rounded(row.best_score, status.step),
                interval(row.low, row.high, status.step),
                f"{row.submissions:,}",
            ]
            for rank, row in zip(rank_texts([row.rank for row in status.board]), status.board, strict=True)
        ]
        lines += ["", table(["Rank", "Team", "Score", "True score", "Entries"], cells, right=[0, 4])]
    return lines
