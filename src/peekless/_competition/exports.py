"""The CSV files that a competition gives out: the standings, the sample submission, and new tokens."""

import csv
import io
from collections.abc import Iterable, Mapping, Sequence

from peekless._competition.views import Place, current_board
from peekless._holdout.mechanisms.account import HOST
from peekless._holdout.service import Service
from peekless._shared.text import rounded, spreadsheet_cell
from peekless._tables.layout import Layout

# With a byte-order mark, which Excel needs to read accents.
_FOR_SPREADSHEETS = "utf-8-sig"
_SCORES = ("rank", "entry", "score", "low", "high")
_FINEST = 1e-7


def standings_csv(service: Service) -> bytes:
    """A row for each team, in final order once there is one. Teams with no entry come last."""
    with service.vault.database.reading():
        board, positions = current_board(service), service.standings().positions
        has_editions = service.vault.period.edition > 1
    on_holdout = {place.team: place for place in board.holdout}
    final = {place.team: place for place in board.final or ()}
    entries = {team or HOST: it.submissions for team, it in positions.items()}
    parts = {"final": final, "holdout": on_holdout} if board.final else {"holdout": on_holdout}
    header = ["team", *(f"{part}_{name}" for part in parts for name in _SCORES), "entries"]
    dev = {place.team: place.dev_score for place in board.holdout if place.dev_score is not None}
    earlier = {place.team: "yes" for place in board.holdout if place.on_earlier_rows}
    editions = {place.team: place.edition for place in board.holdout if has_editions}
    marks: dict[str, Mapping[str, object]] = {
        "unguarded_dev_score": dev,
        "on_earlier_rows": earlier,
        "holdout_edition": editions,
    }
    marks = {name: by_team for name, by_team in marks.items() if by_team}
    rows = [
        [
            spreadsheet_cell(team),
            *(cell for places in parts.values() for cell in _scores(places.get(team))),
            entries.get(team, 0),
            *(by_team.get(team) for by_team in marks.values()),
        ]
        for team in dict.fromkeys([*final, *on_holdout, *board.without_entry])
    ]
    return _csv([[*header, *marks], *rows], _FOR_SPREADSHEETS)


def tokens_csv(tokens: Mapping[str, str]) -> bytes:
    rows = [[spreadsheet_cell(team), token] for team, token in tokens.items()]
    return _csv([["team", "token"], *rows], _FOR_SPREADSHEETS)


def sample_csv(service: Service) -> bytes:
    """Every id with one public value. The ids are sorted, since the host's order can follow the labels."""
    ids, layout = service.ids, service.layout
    values = _constant(layout).values()
    # Ids and classes stand exactly as the host wrote them, or they would not match.
    return _csv([sample_columns(layout), *([id, *values] for id in ids.least(len(ids)))], "utf-8")


def sample_columns(layout: Layout) -> list[str]:
    return [layout.id_column or "id", *_constant(layout)]


def _constant(layout: Layout) -> dict[str, object]:
    classes = layout.classes or layout.usual_answers or ("0",)
    if layout.scores:
        names = layout.score_names if layout.scores[1:] else [layout.value_column]
        return {name: f"{it.score_range[0]:.17g}" for name, it in zip(names, layout.scores, strict=True)}
    if layout.expects == "probabilities":
        return dict.fromkeys(classes, 1 / len(classes))
    low, high = layout.limits or (0, 0)
    values = {"class": classes[0], "ranking": 0.5, "number": min(max(0, low), high)}
    return {layout.value_column: values[layout.expects]}


def _scores(place: Place | None) -> Sequence[object]:
    if place is None:
        return [None] * len(_SCORES)
    low = None if place.low is None else rounded(place.low, _FINEST, "down")
    high = None if place.high is None else rounded(place.high, _FINEST, "up")
    return [place.rank, place.number, place.score, low, high]


def _csv(rows: Iterable[Iterable[object]], encoding: str) -> bytes:
    text = io.StringIO()
    csv.writer(text).writerows(rows)
    return text.getvalue().encode(encoding)
