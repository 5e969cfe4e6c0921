"""A plan as text, in 80 columns."""

import math
from textwrap import fill

from peekless._holdout.planning.forecast import CELLS_PER_LEADER
from peekless._holdout.planning.upkeep import SCATTER
from peekless._holdout.planning.ways import MOST_ROWS, RESERVE_SHARE, Plan, Way, WayName
from peekless._report.answers import percent
from peekless._report.table import table
from peekless._shared.text import counted

_WAYS: dict[WayName, tuple[str, str]] = {
    "ladder": ("Ladder", "an answer to every submission"),
    "ladder_with_guesses": ("Ladder with guesses", "the same, given validation scores"),
    "batch": ("One batch", "all models made before any answer"),
    "reserve": ("Reserve", "climb on half; score the rest once"),
    "splitting": ("Plain splitting", "fresh rows for each submission"),
    "textbook": ("Textbook Ladder", "the worst-case bound, to compare"),
}
_INIT = "peekless init vault --solution solution.csv"
_SUBMIT = "peekless submit vault model.csv"


def describe_plan(plan: Plan) -> str:
    each = f" from each of {counted(plan.teams, 'team')}" if plan.teams else ""
    heading = (
        f"Forecast half-width of the winner's {percent(plan.confidence)} interval, on {counted(plan.rows, 'row')} "
        f"after {counted(plan.submissions, 'submission')}{each}:"
    )
    parts = [
        _paragraph(heading),
        _team_table(plan) if plan.teams else _table(plan),
        _paragraph(f"Recommended: {_reason(plan)}{_shortage(plan)}"),
        "\n".join(f"    {command}" for command in _commands(plan)),
        _paragraph(_assumptions(plan)),
        _paragraph(_gate(plan)),
        *_upkeep(plan),
    ]
    return "\n\n".join(filter(None, parts))


def plus_or_minus(half_width: float | None) -> str:
    if half_width is None:
        return "none"
    return f"±{half_width:.{max(3, 1 - math.floor(math.log10(half_width)))}f}"


def _paragraph(text: str) -> str:
    return fill(text, 79, break_on_hyphens=False)


def _bits(way: Way) -> str:
    return "" if way.bits is None else f"{way.bits:,.0f}"


def _table(plan: Plan) -> str:
    rows = [
        [_WAYS[way.name][0], plus_or_minus(way.half_width), _WAYS[way.name][1], _bits(way)]
        for way in plan.ways
    ]
    return table(["Way", "Half-width", "How it works", "Bits"], rows, right=[1, 3])


def _team_table(plan: Plan) -> str:
    rows = [
        [
            _WAYS[way.name][0],
            plus_or_minus(way.half_width),
            plus_or_minus(way.per_team_half_width or way.half_width),
            _bits(way),
        ]
        for way in plan.ways
    ]
    note = (
        "Joint accounting adds up all teams' bits, and assumes nothing of them. Per-team accounting holds only "
        "if no team uses another's results. A batch is one for each team. The reserve is half the rows, and "
        "scores each team's leader once."
    )
    return f"{table(['Way', 'Joint', 'Per team', 'Joint bits'], rows, right=[1, 2, 3])}\n\n{_paragraph(note)}"


def _reason(plan: Plan) -> str:
    wanted = f"±{plan.wanted_half_width:g} (--half-width)"
    if (plan.teams or 1) > 1:
        return (
            "keep a reserve, and take the final standings from it. For narrower intervals on the way, add "
            f"--teams {plan.teams} to init, if you can trust the teams to share nothing."
        )
    if (plan.way(plan.recommended).half_width or 1) <= plan.wanted_half_width:
        if plan.recommended == "ladder":
            return f"the Ladder. It is within {wanted}, and the holdout stays open."
        if plan.recommended == "ladder_with_guesses":
            return f"the Ladder with guesses. It is within {wanted} if each comes with your validation score."
    narrowest = {
        "reserve": "keep a reserve. Climb on half the rows, then score the leader once on the other half, which "
        "closes the holdout.",
        "splitting": "score each model once, on rows of its own. So few submissions need no guard.",
        "batch": "one batch. Make all the models first, and submit them together.",
    }.get(plan.recommended, f"the {_WAYS[plan.recommended][0]}.")
    return f"{narrowest} That is the narrowest way, and the Ladder would not reach {wanted}."


def _shortage(plan: Plan) -> str:
    if (plan.way("ladder").half_width or 1) <= plan.wanted_half_width:
        return ""
    ladder = f"The Ladder without guesses would need {_rows(plan.rows_for_ladder)}"
    if (plan.way("reserve").half_width or 1) <= plan.wanted_half_width:
        return f" {ladder} for ±{plan.wanted_half_width:g}."
    return f" {ladder} for ±{plan.wanted_half_width:g}, and a reserve {_rows(plan.rows_for_reserve)} in all."


def _chance(chance: float) -> str:
    return "under 1%" if chance < 0.01 else "over 99%" if chance > 0.99 else f"{math.floor(chance * 100)}%"


def _rows(rows: int | None) -> str:
    return f"more than {MOST_ROWS:,} rows" if rows is None else f"about {rows:,} rows"


def _commands(plan: Plan) -> list[str]:
    init = _INIT + ("" if plan.confidence == 0.95 else f" --confidence {plan.confidence}")
    stepped = f"{init} --step {plan.step:g}"
    commands: dict[WayName, list[str]] = {
        "ladder": [stepped, _SUBMIT],
        "ladder_with_guesses": [stepped, f"{_SUBMIT} --guess VALIDATION_SCORE"],
        "batch": [stepped, "peekless submit vault models/*.csv"],
        "reserve": [f"{init} --reserve {RESERVE_SHARE}", _SUBMIT, "peekless reveal vault"],
    }
    return commands.get(plan.recommended, [])


def _assumptions(plan: Plan) -> str:
    return (
        f"Assumed: each row is right or wrong, and the best score ends near {plan.score:g} (--score). The search "
        f"makes {counted(plan.improvements, 'real improvement')} (--improvements), of up to {CELLS_PER_LEADER} "
        f"steps of {plan.step:g} each, and they grow rarer. Guesses come from as many other rows. More "
        "improvements widen the Ladder's intervals, and not the reserve's. All stay valid, however the search goes."
    )


def _gate(plan: Plan) -> str:
    gate, release = plan.gate, plan.gate.release
    standing = (
        f"truly {abs(release.ahead):g} {'ahead' if release.ahead > 0 else 'behind'}"
        if release.ahead
        else "truly just as good"
    )
    question = (
        f"Certified gate: to prove a model no worse than a baseline within {release.within:g} (--within), when it "
        f"is {standing} (--ahead), the two differ on {percent(release.disagreement)} of rows (--disagreement) "
        f"and {release.bits_spent:g} bits are spent (--bits-spent),"
    )
    if release.within + release.ahead <= 0:
        return f"{question} no number of rows is enough: there is no margin to prove."
    return (
        f"{question} you need {_rows(gate.rows_needed)} for a {percent(gate.power)} chance of a pass (--power). "
        f"On {counted(plan.rows, 'row')} the chance is {_chance(gate.chance)}."
    )


def _upkeep(plan: Plan) -> list[str]:
    upkeep, wanted = plan.upkeep, f"±{plan.wanted_half_width:g} (--half-width)"
    if upkeep.rows_a_month is None:
        advice = f"No number of new rows holds {wanted}. Try a finer --step, or fewer estimates."
    elif upkeep.rows_a_month:
        advice = (
            f"To hold typical ones to {wanted}, add about {upkeep.rows_a_month:,} new rows a month, with "
            "`peekless rows add`."
        )
    else:
        advice = f"The first is within {wanted}, so you need no new rows."
    question = (
        f"New rows: a vault instead gives {counted(upkeep.estimates_a_month, 'estimate')} a month "
        f"(--estimates-a-month), of models that scatter by {SCATTER:g} steps and with no guess, and "
        f"{upkeep.new_rows:,} rows come each month (--new-rows). After {counted(upkeep.months, 'month')} (--months):"
    )
    ways = {
        "No new rows": upkeep.half_width,
        "Added to the scored rows": upkeep.pooled_half_width,
        "Sealed and renewed yearly: first estimate": upkeep.renewed_half_width,
        "The same, at the end of a year": upkeep.before_renewal_half_width,
    }
    cells = [[way, plus_or_minus(half_width)] for way, half_width in ways.items()]
    habit = "Renewing pays most if routine estimates go to the dev rows, which are free."
    return [
        _paragraph(question),
        table(["Way", "Half-width"], cells, right=[1]),
        _paragraph(f"{advice} {habit}"),
    ]
