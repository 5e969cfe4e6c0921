"""Reads JSON and JSON Lines."""

import json
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from typing import Any

from peekless._shared.text import quoted
from peekless._tables.columns.names import INDEX
from peekless._tables.formats.files import File
from peekless._tables.formats.objects import read_object
from peekless._tables.layout import Layout
from peekless._tables.table import Table

# A parsed JSON value takes several times the memory of a CSV cell.
_CELLS_PER_VALUE = 4
_LONG_BYTES = 2**20
_SAMPLE_LINES = 50
_VISIBLE = re.compile(r"\S")


class _RepeatedKey(Exception):
    pass


def looks_like_json(file: File) -> bool:
    return re.match(rb'\s*+(\{\s*+["}]|\[\s*+(["\[\]{0-9-]|true|false|null|NaN))', file.utf8) is not None


def documents(file: File, *, exact: bool = False) -> Iterator[Any]:
    """The JSON values in a file, one after another: one for JSON, many for JSON Lines.

    With `exact`, numbers stay as they were written, so that a long id is not rounded, and a key may not repeat.
    """
    most = max(file.max_cells // _CELLS_PER_VALUE, 100_000)
    # Commas and brackets so many and so close together are not prose.
    if len(file.utf8) > most and sum(map(file.utf8.count, b",[{")) > max(most, len(file.utf8) // 5):
        raise file.too_large(f"{most:,} JSON values")
    as_written = {"object_pairs_hook": _object, "parse_int": str, "parse_float": str, "parse_constant": str}
    decoder = json.JSONDecoder(**as_written) if exact else json.JSONDecoder()  # type: ignore[arg-type]
    text, at = file.text(), 0
    try:
        while start := _VISIBLE.search(text, at):
            document, at = decoder.raw_decode(text, start.start())
            if exact and not isinstance(document, dict | list):
                raise ValueError
            yield document
        return
    except ValueError as error:
        line = text.count("\n", 0, getattr(error, "pos", at)) + 1
        refusal = file.refusal(
            f"is not valid JSON at line {line:,}. It may be cut short, or have a comment or a comma too many: "
            "write it again."
        )
    except RecursionError:
        refusal = file.too_large("about 1,000 levels of nesting")
    except _RepeatedKey as error:
        refusal = file.refusal(
            f"has the key {quoted(error.args[0])} repeated in one object. Keep one value for each."
        )
    raise refusal


def read_json(file: File, layout: Layout) -> Table:
    if len(file.utf8) > _LONG_BYTES and (frame := _regular_lines(file)) is not None:
        file.check_shape(*frame.shape)
        return replace(read_object(frame, layout), encoding=file.encoding, rows=len(frame))
    found = list(documents(file, exact=True))
    content = found[0] if len(found) == 1 and not _is_record(found[0], layout) else found
    if isinstance(content, dict) and isinstance(content.get("data"), list):
        content = _from_pandas(file, content)
    return replace(read_object(content, layout), encoding=file.encoding)


def _regular_lines(file: File) -> Any:
    """JSON Lines by polars, if every record has the first one's fields, each once and of one plain kind."""
    import polars as pl

    kinds: dict[frozenset[type], Any] = {
        frozenset([int]): pl.Int64,
        frozenset([float]): pl.Float64,
        frozenset([int, float]): pl.Float64,
        frozenset([bool]): pl.Boolean,
        frozenset([str]): pl.String,
        frozenset([list]): pl.List(pl.Float64),
    }
    text = file.utf8
    with suppress(Exception, pl.exceptions.PanicException):
        lines = text[:_LONG_BYTES].split(b"\n", _SAMPLE_LINES)[:-1]
        sample = [json.loads(line) for line in lines if line.strip()]
        schema = {key: kinds[frozenset(type(record[key]) for record in sample)] for key in sample[0].keys()}  # noqa: SIM118
        frame = pl.read_ndjson(text, schema=schema)
        # polars passes over a repeated or unknown key, and makes text of a list.
        lists = sum(column.dtype.is_nested() for column in frame)
        if (
            text.count(b'":') == frame.height * frame.width
            and (text.count(b"[") if b"[" in text else 0) == frame.height * lists
            and not any(column.null_count() for column in frame)
        ):
            return frame
    return None


def _is_record(document: Any, layout: Layout) -> bool:
    """Whether this is the only line of a JSON Lines file."""
    return isinstance(document, dict) and isinstance(document.get(layout.id_column or "id"), str)


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    content = dict(pairs)
    if len(content) < len(pairs):
        raise _RepeatedKey(Counter(key for key, _ in pairs).most_common(1)[0][0])
    return content


def _from_pandas(file: File, content: dict[str, Any]) -> object:
    """The rows of what pandas writes with orient='split' or 'table'. Any other content is left as it is."""
    others = content.keys() - {"data"}
    if others == {"schema"}:
        return content["data"]
    columns, rows = content.get("columns", ()), content["data"]
    if others == {"name", "index"} and not isinstance(content["name"], list):
        columns, rows = [content["name"] or "value"], [[value] for value in rows]
    elif others - {"index"} != {"columns"}:
        return content
    with suppress(TypeError, ValueError):
        if len(set(columns)) == len(columns) and all(isinstance(row, list) for row in rows):
            records = [dict(zip(columns, row, strict=True)) for row in rows]
            if "index" in content:
                return [{INDEX: id, **record} for id, record in zip(content["index"], records, strict=True)]
            return records
    raise file.refusal("has 'columns' and 'data' that do not fit each other. Write it again.")
