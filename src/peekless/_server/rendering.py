"""Fills the templates. Every page is at the top level and links relatively, so a proxy may add a prefix."""

import base64
import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from functools import partial
from importlib.resources import files
from typing import Any

from fastapi.responses import HTMLResponse
from markupsafe import Markup

from peekless._competition import clock, views
from peekless._competition.exports import sample_columns
from peekless._competition.members import Member
from peekless._competition.progress import Advance, team_advances
from peekless._competition.rules import house_rules
from peekless._competition.runs.launching import wake
from peekless._competition.views import About, Place
from peekless._holdout.mechanisms.account import HOST
from peekless._holdout.mechanisms.ladder import Submit
from peekless._report.html.chart import Line, Point, step_chart
from peekless._report.html.environment import environment
from peekless._report.standings import telling_step
from peekless._server.failures import Failure
from peekless._server.site import Site

BOARD_PAGE = 100
_SITE_STYLE = Markup(files("peekless._server").joinpath("templates/site.css").read_text(encoding="utf-8"))
SITE_STYLE_SOURCE = f"'sha256-{base64.b64encode(hashlib.sha256(_SITE_STYLE.encode()).digest()).decode()}'"
_templates = environment("peekless._server")


@dataclass(frozen=True)
class _Row:
    """`bar` has the place's low, score and high as percentages of the span of all that are shown."""

    team: str
    place: Place | None
    bar: Sequence[float] | None


def render(
    site: Site, member: Member | None, name: str, failure: Failure | None = None, **values: Any
) -> HTMLResponse:
    rules = house_rules(site.vault)
    html = _templates.get_template(name).render(
        title="peekless" if rules.private and member is None else rules.title,
        member=member,
        site_style=_SITE_STYLE,
        self_reported=views.SELF_REPORTED,
        refusal=failure and failure.refusal.message,
        local=partial(clock.shown, zone=rules.zone),
        deadline=rules.deadline and clock.shown_as_end(rules.deadline, rules.zone),
        **values,
    )
    return HTMLResponse(html, failure.status, failure.headers) if failure else HTMLResponse(html)


def failure_page(failure: Failure, path: str) -> HTMLResponse:
    """It reads nothing, since the vault may be what failed."""
    html = _templates.get_template("failure.html").render(
        status=failure.status, message=failure.refusal.message, home="../" * (path.count("/") - 1) or "./"
    )
    return HTMLResponse(html, failure.status, failure.headers)


def docs_page(site: Site, member: Member | None, openapi: Mapping[str, Any]) -> HTMLResponse:
    about = views.about(site.service)
    columns = None if about.rules.private and member is None else sample_columns(about.layout)
    return render(site, member, "docs.html", openapi=openapi, about=about, columns=columns)


def board_page(site: Site, member: Member | None, page: int) -> HTMLResponse:
    wake(site.vault)
    waiting, board = views.waiting_entries(site.vault), views.current_board(site.service)
    about = terms_near(
        site, member, min((place.score for place in board.holdout if place.rank), default=None)
    )
    teams = [*(place.team for place in board.holdout if place.team != HOST), *board.without_entry]
    holdout, final = (_listed(places or (), teams) for places in (board.holdout, board.final))
    pages = max(1, -(-len(holdout) // BOARD_PAGE))
    page = min(page, pages)
    shown = slice((page - 1) * BOARD_PAGE, page * BOARD_PAGE)
    own = member.name if member else None
    return render(
        site,
        member,
        "board.html",
        about=about,
        board=board,
        waiting=len(waiting),
        holdout=_rows(holdout[shown]),
        final=board.final and _rows(final[shown]),
        final_step=exact_step([place.score for place in board.final or ()], about),
        dev_step=exact_step([it.dev_score for it in board.holdout if it.dev_score is not None], about),
        own=own,
        own_place=next((place for place in board.final or board.holdout if place.team == own), None),
        teams=len(teams),
        page=page,
        pages=pages,
        chart=_chart(site, about, own),
    )


def terms_near(site: Site, member: Member | None, loss: float | None) -> About:
    """The terms to word a page by. Where steps shrink with the loss, their `step` is about the one at this loss."""
    about = views.about(site.service, member)
    if loss is None or about.spacing == "even":
        return about
    return replace(about, step=float(f"{site.service.scoring.grid.step_at(loss):.0e}"))


def exact_step(scores: Sequence[float], about: About) -> float:
    """What to round exact scores by: finer than the grid, and so that no two that differ look equal."""
    return telling_step(scores, float(f"{about.step / (10 if about.step < 1 else 100):.0e}"))


def _listed(places: Sequence[Place], teams: Sequence[str]) -> list[tuple[str, Place | None]]:
    """The places in order, and then the teams that have none."""
    by_team = {place.team: place for place in places}
    return [(team, by_team.get(team)) for team in dict.fromkeys([*by_team, *teams])]


def _rows(listed: Sequence[tuple[str, Place | None]]) -> list[_Row]:
    ends = [end for _, it in listed if it for end in (it.low, it.score, it.high) if end is not None]
    least, span = min(ends, default=0), max(ends, default=0) - min(ends, default=0)

    def bar(place: Place | None) -> list[float] | None:
        if place is None or place.low is None or place.high is None or not span:
            return None
        return [round(100 * (end - least) / span, 1) for end in (place.low, place.score, place.high)]

    return [_Row(team, place, bar(place)) for team, place in listed]


def _chart(site: Site, about: About, team: str | None) -> Markup:
    rules, lines = about.rules, [_line("Top of the board", site.progress.advances())]
    if team is not None:
        lines.append(_line("Your team", team_advances(site.vault, team)))
    latest = [] if about.phase == "open" else site.vault.events(kind=Submit.TAG, last=1)
    return step_chart(
        lines,
        end=(datetime.fromisoformat(latest[0].time) if latest else clock.now()).timestamp(),
        x_label=f"Time ({rules.time_zone})",
        description="The best score over time, with the interval for its true score",
        x_axis="time",
        zone=rules.zone,
    )


def _line(name: str, advances: Sequence[Advance]) -> Line:
    points = [
        Point(datetime.fromisoformat(it.time).timestamp(), it.score, it.low, it.high) for it in advances
    ]
    return Line(name, points)
