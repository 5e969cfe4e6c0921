"""Ways to save one table, and short calls to the readers."""

import csv
import gzip
import io
import json
import zipfile

import numpy as np
import openpyxl
import polars as pl
import pytest

from peekless import InputError
from peekless._tables.formats.files import Upload
from peekless._tables.ids import Ids
from peekless._tables.layout import UNNAMED_SCORE, ItemScore, Layout, Wanted
from peekless._tables.solution import read_items, read_solution
from peekless._tables.submission import read_predictions
from peekless._tables.values import Categories


def upload(content, **limit):
    if isinstance(content, str):
        content = content.encode()
    return Upload("p", content, **limit) if isinstance(content, bytes) else content


def ids_of(texts):
    return read_items(list(texts), Layout("score")).ids


def plain(values):
    return (
        [values.texts[code] for code in values.codes] if isinstance(values, Categories) else values.tolist()
    )


def layout_of(expects="class", scores=(), binary=False, **settings):
    scores = scores or ([UNNAMED_SCORE] if expects == "score" else [])
    scores = [
        ItemScore(it, higher_is_better=True, binary=binary) if isinstance(it, str) else it for it in scores
    ]
    return Layout(expects, scores=tuple(scores), **settings)


def solved(content, expects="class", beside=None, **layout):
    return read_solution(upload(content), layout_of(expects, **layout), **beside or {})


def labels(content, expects="class", **layout):
    solution = solved(content, expects, **layout)
    return dict(zip(solution.ids.texts(), plain(solution.labels), strict=True))


def submitted(content, ids=("0", "1", "2"), expects="class", rows=None, wanted=None, **layout):
    """For a ranking, the ranks of the positive class."""
    ids = Ids.positions(ids) if isinstance(ids, int) else Ids.from_bytes(ids_of(ids).to_bytes())
    rows, wanted = rows and np.array(rows), Wanted(**wanted or {})
    values = read_predictions(upload(content), ids, layout_of(expects, **layout), rows, wanted)
    is_ranked = (wanted.forms or (expects,)) == ("ranking",) and values.shape[1:] == (2,)
    return plain(values[:, 1] if is_ranked else values)


def refusal(read, *arguments, **settings):
    with pytest.raises(InputError) as caught:
        read(*arguments, **settings)
    assert caught.value.__cause__ is None
    assert caught.value.__context__ is None
    return str(caught.value)


def delimited(rows, separator=",", ending="\n", quoting=csv.QUOTE_MINIMAL):
    def line(row):
        text = io.StringIO()
        csv.writer(text, delimiter=separator, quoting=quoting).writerow(row)
        return text.getvalue().removesuffix("\r\n")

    return "".join(line(row) + ending for row in rows)


def zipped(members, method=zipfile.ZIP_DEFLATED):
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w", method) as archive:
        for name, content in members.items():
            archive.writestr(zipfile.ZipInfo(name), content, method)
    return data.getvalue()


def workbook(*sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for rows in sheets:
        sheet = book.create_sheet()
        for row in rows:
            sheet.append(row)
    data = io.BytesIO()
    book.save(data)
    # Without the time of saving, the bytes are the same in every run.
    with zipfile.ZipFile(data) as archive:
        return zipped({name: archive.read(name) for name in archive.namelist() if "core" not in name})


def parquet(frame, **settings):
    data = io.BytesIO()
    frame.write_parquet(data, **settings)
    return data.getvalue()


def frame(rows):
    return pl.DataFrame(rows[1:], schema=rows[0], orient="row")


def records(rows):
    return [dict(zip(rows[0], row, strict=True)) for row in rows[1:]]


def with_index(rows):
    return [["", *rows[0]], *([at, *row] for at, row in enumerate(rows[1:]))]


def from_r(rows, separator):
    numbered = [[str(at), *row] for at, row in enumerate(rows[1:], 1)]
    return delimited([rows[0], *numbered], separator, quoting=csv.QUOTE_NONNUMERIC)


FORMS = {
    "clean": delimited,
    "no last line end": lambda rows: delimited(rows)[:-1],
    "BOM": lambda rows: delimited(rows).encode("utf-8-sig"),
    "CRLF": lambda rows: delimited(rows, ending="\r\n"),
    "CR": lambda rows: delimited(rows, ending="\r"),
    "CR CRLF": lambda rows: delimited(rows, ending="\r\r\n"),
    "UTF-16": lambda rows: delimited(rows, "\t", "\r\n").encode("utf-16"),
    "Windows-1252": lambda rows: delimited(rows).encode("windows-1252"),
    "tabs": lambda rows: delimited(rows, "\t"),
    "bars": lambda rows: delimited(rows, "|"),
    "decimal commas": lambda rows: delimited(rows, ";").replace(".", ","),
    "Excel's sep line": lambda rows: "sep=;\n" + delimited(rows, ";"),
    "all quoted": lambda rows: delimited(rows, quoting=csv.QUOTE_ALL),
    "spaces": lambda rows: delimited(rows, quoting=csv.QUOTE_ALL).replace('","', '" , "'),
    "title": lambda rows: "Results\n\n" + delimited(rows),
    "padded title": lambda rows: delimited([["Results", ""], ["", ""], *rows]),
    "title with commas": lambda rows: "Results, final\nMade on 3 May, 2026\n" + delimited(rows),
    "title above semicolons": lambda rows: "Results, final\nBy us, today\n" + delimited(rows, ";"),
    "blank rows": lambda rows: "\n" + delimited(rows, ending="\n\n , \n"),
    "trailing separators": lambda rows: delimited(rows, ending=",,\n"),
    "empty first column": lambda rows: delimited([["", *row] for row in rows]),
    "capitals": lambda rows: delimited([[f" {name.upper()} " for name in rows[0]], *rows[1:]]),
    "columns reversed": lambda rows: delimited([row[::-1] for row in rows]),
    "pandas' index": lambda rows: delimited(with_index(rows)),
    "gzip": lambda rows: gzip.compress(delimited(rows).encode(), mtime=0),
    "zip with a folder": lambda rows: zipped({"out/": "", "out/p.csv": delimited(rows)}),
    "zip from a Mac": lambda rows: zipped({"p.csv": delimited(rows), "__MACOSX/._p.csv": b"\0\5\26\7"}),
    "Parquet": lambda rows: parquet(frame(rows)),
    "JSON Lines": lambda rows: "\n\n".join(map(json.dumps, records(rows))),
    "JSON records": lambda rows: json.dumps(records(rows), indent=1),
    "JSON wrapped": lambda rows: json.dumps({"rows": records(rows)}),
    "JSON columns": lambda rows: json.dumps(frame(rows).to_dict(as_series=False)),
    "JSON split": lambda rows: json.dumps({"columns": rows[0], "data": rows[1:]}),
    "JSON with notes": lambda rows: json.dumps({"model": "m", "by": {"a": 1}, "predictions": records(rows)}),
    "R's write.table": lambda rows: from_r(rows, " "),
    "R's write.table with tabs": lambda rows: from_r(rows, "\t"),
    "R's write.table with no row names": lambda rows: delimited(rows, " ", quoting=csv.QUOTE_NONNUMERIC),
    "xlsx": workbook,
    "xlsx with a title and notes": lambda rows: workbook([["Notes"]], [[], ["Results"], [], *rows]),
    "polars": frame,
    "records": records,
}
