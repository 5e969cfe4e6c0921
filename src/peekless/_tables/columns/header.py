"""Finds the row that names the columns: the first that holds the id's name, or else the first."""

import re
from collections.abc import Sequence

from peekless._errors import InputError
from peekless._shared.spelling import option
from peekless._shared.text import quoted
from peekless._tables.columns import names
from peekless._tables.columns.classes import is_number
from peekless._tables.formats.files import File
from peekless._tables.layout import Layout
from peekless._tables.table import Purpose

Row = Sequence[str]

MAX_TITLE_ROWS = 20
SAMPLE_ROWS = 60


def trimmed(row: Row) -> list[str]:
    """A row's cells, without spaces around them and without the empty cells at its end."""
    cells = [cell.strip() for cell in row]
    while cells and not cells[-1]:
        cells.pop()
    return cells


def has_digit(text: str) -> bool:
    return re.search("[0-9]", text) is not None


def named_row(rows: Sequence[Row], layout: Layout) -> int | None:
    """The first row that holds the id's name: the schema's, or else `id`, or else one such as `image_id`."""
    top = list(enumerate(rows[: MAX_TITLE_ROWS + 1]))
    found = [at for at, row in top if names.is_among(layout.id_column, row)]
    # A label may be called `id` too, so a row that starts like an item's is passed over.
    wide = [(at, row) for at, row in top if len(row) > 1 and not _starts_like_data(row)]
    found += [at for at, row in wide if names.is_among("id", row)]
    found += [at for at, row in wide if any(names.is_id(cell) and not has_digit(cell) for cell in row)]
    return found[0] if found else None


def _starts_like_data(row: Row) -> bool:
    return has_digit(row[0]) and not names.is_unnamed(row[0])


def header_of(file: File, rows: Sequence[Row], layout: Layout, purpose: Purpose) -> tuple[int, list[str]]:
    """How many of `rows` stand above the data, and the columns' names. The rows are trimmed and not blank."""
    at = named_row(rows, layout)
    if at is not None:
        if at and purpose in ("labels", "items") and not _is_below_a_title(rows[at - 1], rows[at], layout):
            raise file.refusal(
                "has several rows that could be its header. Make the header its first row, or name the column "
                f"of ids with {option('id_column')}."
            )
        return at + 1, list(rows[at])
    if purpose == "text":
        return 1, list(rows[0])
    wide = [at for at, row in enumerate(rows[: MAX_TITLE_ROWS + 1]) if len(row) > 1]
    if not wide:
        return _single_column(file, [row[0] for row in rows], layout, purpose)
    header, *below = rows[wide[0] : wide[0] + 2]
    has_ids_below = any(_starts_like_data(row) and not is_number(row[0]) for row in below)
    is_alike = has_ids_below and _starts_like_data(header)
    if is_alike or (any(map(is_number, header)) and not _numbers_columns(header, layout)):
        raise no_header(quoted(file.name, 200), layout, purpose)
    return wide[0] + 1, list(header)


def _is_below_a_title(above: Row, row: Row, layout: Layout) -> bool:
    """A row of data may hold `id` too, and the rows above it must not be lost as titles."""
    is_named = any(names.is_declared(cell, layout) or names.may_be_value(cell) for cell in row)
    is_named |= any(names.is_id(cell) and len(cell) > len("uuid") for cell in row)
    return is_named or sum(map(bool, above)) != sum(map(bool, row))


def _numbers_columns(row: Row, layout: Layout) -> bool:
    """Whether a row's numbers are names: the classes, or those that pandas gives an array's columns."""
    numbers = [cell for cell in row if is_number(cell)]
    is_counted = numbers == list(map(str, range(len(numbers))))
    if len(numbers) == len(layout.classes or ()) and layout.expects != "class":
        return is_counted or sorted(numbers) == sorted(layout.classes or ())
    return not row[0] and (is_counted or sorted(numbers) == sorted(layout.classes or ()))


def _single_column(file: File, cells: list[str], layout: Layout, purpose: Purpose) -> tuple[int, list[str]]:
    """A lone column has a header only if that is a known name."""
    is_usual = names.may_be_id if purpose == "items" else names.may_be_value
    for at, cell in enumerate(cells[: MAX_TITLE_ROWS + 1]):
        is_below_a_title = purpose != "labels" and all(map(has_digit, cells[at + 1 :] or [""]))
        is_above_data = not at or (is_below_a_title and not any(map(has_digit, cells[:at])))
        if names.is_declared(cell, layout) or (is_usual(cell) and not has_digit(cell) and is_above_data):
            return at + 1, [cell]
    first, *others = cells
    # pandas calls a column with no name `0`.
    if purpose == "items" and first == "0" and others and not any(map(is_number, others)):
        return 1, ["id"]
    is_unlike = len(others) > 1 and not has_digit(first) and all(map(has_digit, others))
    if purpose == "labels" or is_unlike or (purpose == "items" and re.search(r"[,;\t]", "".join(cells))):
        raise no_header(quoted(file.name, 200), layout, purpose)
    return 0, [names.UNNAMED]


def no_header(subject: str, layout: Layout, purpose: Purpose) -> InputError:
    example = layout.id_column or "id"
    if purpose != "items":
        example += f",{layout.value_column if purpose == 'predictions' else layout.target_column or 'label'}"
    named = "" if purpose == "predictions" else f" If it has one, name its ids with {option('id_column')}."
    return InputError(
        f"{subject} has no header that can be told from its rows. Start it with a row such as {quoted(example)}, "
        f"with commas, semicolons or tabs between the cells.{named}"
    )
