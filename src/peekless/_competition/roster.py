"""Reads the teams' names from a host's list or spreadsheet: the column `team`, the only one, or one that is named."""

import re
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from peekless._shared.text import counted, quoted
from peekless._tables.columns.classes import likeness, plain
from peekless._tables.faults import examples
from peekless._tables.formats.files import File, Upload, open_file
from peekless._tables.sources import text_columns

MAX_ROSTER_BYTES = 10_000_000

_TEAM = re.compile(r"teams?( ?names?)?")
# A lone column's first line is its header if it is made of these words. Any other could be a team's name.
_HEADER = re.compile(
    r"((team|group|project|student|user|first|last|full|sur|name|e ?mail|address|id|number)s? ?)+"
)
_PEOPLE = re.compile(r"((student|user|first|last|full|sur|name)s? ?)*")
_NO_TEAM = re.compile(r"#?n/a|n\.?a\.?|nan|null|none|tb[acd]|unassigned|no (team|group)|[-–—?]*")
_TOTAL = re.compile("(grand )?totals?")
# What starts the rows of a Canvas gradebook that are no student's.
_GRADEBOOK_ROWS = ("points possible", "student, test")

_Column = tuple[str, list[str]]


@dataclass(frozen=True)
class Roster:
    """The teams in order, each once, and the column that held them: None for a list with no header."""

    teams: list[str]
    column: str | None


def roster_in(path: Path, column: str | None = None, *, has_header: bool = True) -> Roster:
    """The teams in a file, which may have a row for each student."""
    file = open_file(path)
    source = Upload(file.name, file.data, MAX_ROSTER_BYTES)
    columns = text_columns(source, (column or "team") if has_header else "\0")
    if has_header:
        (name, cells), left_out = _team_column(file, columns, column), _rows_of_no_student(file, columns)
    elif len(columns) == 1 and column is None:
        name, cells, left_out = "", [columns[0][0], *columns[0][1]], set()
    else:
        raise file.refusal("needs a header. --no-header is for a plain list of names, without --column.")
    teams = {row: plain(cell) for row, cell in enumerate(cells, 1) if row not in left_out}
    if not teams:
        raise file.refusal("names no team. Give one on each row.")
    if blank := [f"{row:,}" for row, team in teams.items() if _NO_TEAM.fullmatch(team.casefold())]:
        raise file.refusal(
            f"has {counted(len(blank), 'row')} with no team (row {examples(blank, str)} below the header). Fill "
            "those in, or take them out. If that is a team's real name, add it with `peekless team add`."
        )
    last = plain(columns[0][1][-1]) if columns[0][1] else ""
    if odd := [last] * bool(_TOTAL.fullmatch(_words(last))) + [it for it in teams.values() if it == name]:
        raise file.refusal(
            f"has a row {quoted(odd[0])}, which seems to be a total or a second header. Take it out."
        )
    _refuse_twins(file, list(teams.values()), are_people=bool(_PEOPLE.fullmatch(_words(name))))
    return Roster(list(dict.fromkeys(teams.values())), name or None)


def _team_column(file: File, columns: list[_Column], column: str | None) -> _Column:
    if column is not None:
        found = [it for it in columns if it[0].strip().casefold() == column.strip().casefold()]
    elif len(columns) > 1:
        found = [it for it in columns if _TEAM.fullmatch(_words(it[0]))]
    elif _HEADER.fullmatch(_words(columns[0][0])):
        found = columns
    else:
        first = quoted(columns[0][0])
        raise file.refusal(
            f"starts with {first}, which could be a header or a team. If it is the header, give --column {first}. "
            "If it is a team, give --no-header."
        )
    if len(found) == 1:
        return found[0]
    fault = "several columns that could be meant" if found else f"no column {quoted(column or 'team')}"
    raise file.refusal(
        f"has {fault}. Its columns are {examples([name for name, _ in columns], most=12)}. Name the one that "
        "holds the teams with --column."
    )


def _rows_of_no_student(file: File, columns: list[_Column]) -> set[int]:
    """A row is no student if it lacks two of the columns that tell the students apart, such as an id and a login."""
    lacked: dict[int, list[str]] = {}
    for name, cells in columns:
        filled = [cell for cell in cells if cell.strip()]
        if len(set(filled)) == len(filled) >= len(cells) / 2:
            for row in (row for row, cell in enumerate(cells, 1) if not cell.strip()):
                lacked.setdefault(row, []).append(name)
    starts = dict(enumerate((cell.strip() for cell in columns[0][1]), 1))
    odd = {row for row, names in lacked.items() if len(names) > 1}
    known = {row for row, start in starts.items() if start.casefold() in _GRADEBOOK_ROWS}
    for row in sorted(it for it in odd - known if starts[it]):
        raise file.refusal(
            f"has a row that may be no student: row {row:,} below the header, {quoted(starts[row])}, has nothing "
            f"under {examples(lacked[row])}. Take it out, or fill those in."
        )
    return odd | known


def _refuse_twins(file: File, teams: list[str], are_people: bool) -> None:
    """Names that differ only in case are one team. Two people of one name, or a stray full stop, leave a doubt."""
    first: dict[str, str] = {}
    for team in teams:
        twin = first.setdefault(likeness(team), team)
        if twin.casefold() != team.casefold():
            raise file.refusal(
                f"has both {quoted(twin)} and {quoted(team)}. Spell them alike if they are one team, or rename one."
            )
    rows = Counter(team.casefold() for team in teams)
    if are_people and (twice := [team for team in teams if rows[team.casefold()] > 1]):
        raise file.refusal(
            f"has {quoted(twice[0])} on several rows, which would share one token. If they are different people, "
            "tell them apart. If the rows hold teams, head the column 'team'."
        )


def _words(name: str) -> str:
    return " ".join(re.findall(r"[^\W_]+", name.casefold()))
