"""A team's own page: what its last form did, where it stands, the forms, its runs and its entries."""

import secrets
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import tzinfo
from typing import Literal, NamedTuple

from fastapi.responses import HTMLResponse

from peekless._competition import clock, views
from peekless._competition.exports import sample_columns
from peekless._competition.members import Member
from peekless._competition.runs.launching import wake
from peekless._competition.team_view import submission, team_view
from peekless._holdout.mechanisms.ladder import Submit
from peekless._holdout.record.events import Event
from peekless._holdout.record.period import Period
from peekless._report.history import event_cells
from peekless._server.failures import Failure
from peekless._server.form_uploads import UnusualColumn
from peekless._server.rendering import exact_step, render, terms_near
from peekless._server.site import Site
from peekless._shared.text import separated

_REFRESH_SECONDS = 5


@dataclass(frozen=True)
class Outcome:
    """What came of the form that was just sent. `typed` is what it held.

    A page that `is_still` does not reload itself while a run waits, since that would empty its form.
    """

    form: Literal["upload", "choice"] | None = None
    failure: Failure | None = None
    question: UnusualColumn | None = None
    scored: int | None = None
    replayed: bool = False
    saved: bool | None = None
    run: int | None = None
    is_still: bool = False
    typed: Mapping[str, str] = field(default_factory=dict)


class _Row(NamedTuple):
    number: int
    time: str
    is_batch: bool
    name: str
    answer: str
    claim: str
    dev_score: float | None
    rows: str


def team_page(site: Site, member: Member, outcome: Outcome, before: int | None = None) -> HTMLResponse:
    wake(site.vault)  # Looking is enough to start a run again whose worker has died.
    with site.vault.database.reading():
        view, period = team_view(site.service, member, before), site.vault.period
        about = terms_near(site, member, view.place.score if view.place else None)
    zone = about.rules.zone
    rows = [_row(event, about, period, zone) for event in reversed(view.record.history)]
    run = next((it for it in view.runs if it.run.number == outcome.run), None)
    scored = outcome.scored or (run and run.run.event)
    is_waiting = any(it.run.state not in ("answered", "refused") for it in view.runs)
    dev_scores = [it.dev_score for it in rows] + [it.dev_score for it in view.runs]
    listed = {row.number for row in rows}
    return render(
        site,
        member,
        "team.html",
        outcome.failure,
        about=about,
        view=view,
        sent=run,
        scored=submission(site.vault, member, number=scored) if scored else None,
        refresh=_REFRESH_SECONDS if is_waiting and not outcome.is_still else None,
        is_waiting=is_waiting,
        failed={event.number for event in view.record.history if event.answer.get("failed")},
        outcome=outcome,
        warnings=site.form_uploads.warnings(member, outcome.scored),
        rows=rows,
        columns=sample_columns(about.layout),
        final_step=exact_step([row.score for row in view.final], about),
        dev_step=exact_step([it for it in dev_scores if it is not None], about),
        chosen_elsewhere=[
            number for number in view.finals if number in view.record.chosen and number not in listed
        ],
        before=before,
        nonce=secrets.token_hex(16),
    )


def _row(event: Event, about: views.About, period: Period, zone: tzinfo) -> _Row:
    asked, name, verdict, claim, _ = event_cells(event, about)
    # What follows a bracket or a quote is a name that someone typed.
    figures = verdict.partition("(")[0].partition("'")[0]
    answer = separated(figures) + verdict.removeprefix(figures)
    rows, is_entry = "", event.kind == Submit.TAG
    if period.is_earlier(event.number):
        edition = period.edition_of(event.number)
        rows = f"edition {edition}" if edition < period.edition else "earlier rows"
    return _Row(
        event.number,
        clock.shown(event.time, zone),
        len(event.question.get("names", ())) > 1,
        name,
        answer.replace("new leader", "new best", 1) if is_entry else f"{asked}: {answer}",
        separated(claim),
        event.answer.get("dev_score") if is_entry else None,
        rows,
    )
