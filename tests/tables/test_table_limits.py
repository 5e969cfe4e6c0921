"""A file past a limit is refused before it can take the memory that it asks for."""

import bz2
import gzip
import io
import lzma
import os
import struct
import subprocess
import sys
import zipfile

import polars as pl
import pytest

from tests.tables.tables import FORMS, labels, parquet, refusal, submitted, upload, workbook, zipped

SMALL = 10**6


def sheet_with(cells, shared="<sst/>"):
    with zipfile.ZipFile(io.BytesIO(workbook([["id"]]))) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    sheet = f"<worksheet><sheetData><row>{cells}</row></sheetData></worksheet>"
    return zipped(members | {"xl/worksheets/sheet1.xml": sheet, "xl/sharedStrings.xml": shared})


def understated_zip(size):
    data = bytearray(zipped({"p.csv": b"0" * size}))
    struct.pack_into("<I", data, data.rindex(b"PK\1\2") + 24, 100)
    return bytes(data)


def wrapped(times):
    return gzip.compress(wrapped(times - 1)) if times else b"id,y\n1,a\n"


def repeated(text, rows):
    return pl.DataFrame({"id": range(rows), "y": pl.Series([text], dtype=pl.Categorical).gather([0] * rows)})


FAR_CELL = '<c r="A1"><v>1</v></c><c r="XFD1048576"><v>1</v></c>'
PAST_A_SMALL_LIMIT = {
    "plain": (lambda: b"0" * (SMALL + 1), "1,000,000 bytes"),
    "gzip": (lambda: gzip.compress(b"0" * 2 * SMALL), "1,000,000 bytes"),
    "bzip2": (lambda: bz2.compress(b"0" * 2 * SMALL), "1,000,000 bytes"),
    "xz": (lambda: lzma.compress(b"0" * 2 * SMALL), "1,000,000 bytes"),
    "zip": (lambda: zipped({"p.csv": b"0" * 2 * SMALL}), "1,000,000 bytes"),
    "zip that understates": (lambda: understated_zip(2 * SMALL), "damaged"),
    "zip with bzip2": (lambda: zipped({"p.csv": "0"}, zipfile.ZIP_BZIP2), "bzip2"),
    "wrappers": (lambda: wrapped(4), "3 archives"),
    "rows": (lambda: "id,y\n" + "0,0\n" * 60_000, "100,000 cells"),
    "columns": (lambda: "id" + ",y" * 20_000 + "\n", "20,000 columns"),
    "short rows under a wide header": (lambda: "id,y" + "," * 999 + "\n" + "0,0\n" * 999, "100,000 cells"),
    # From Python 3.14 the parser goes this deep, and the result is refused as no table.
    "JSON nesting": (
        lambda: "[" * 50_000 + "]" * 50_000,
        "levels of nesting" if sys.version_info < (3, 14) else "column",
    ),
    "JSON values": (lambda: "[" + "{}," * 60_000 + "{}]", "JSON values"),
    "JSON fields": (lambda: "\n".join(f'{{"k{at}": 1}}' for at in range(2_000)), "different fields"),
    "Parquet rows": (lambda: parquet(pl.DataFrame({"y": [0] * SMALL})), "100,000 cells"),
    "Parquet lists": (lambda: parquet(pl.DataFrame({"id": [0], "y": [[0] * SMALL]})), "1,000,000 bytes"),
    "Parquet page": (
        lambda: parquet(pl.DataFrame({"y": ["0" * 2 * SMALL]}), statistics=False),
        "1,000,000 bytes",
    ),
    "Parquet dictionary": (lambda: parquet(repeated("x" * 5_000, 5_000)), "1,000,000 bytes"),
    "xlsx size": (lambda: sheet_with("<c/>" * SMALL), "1,000,000 bytes"),
    "xlsx far cell": (lambda: sheet_with(FAR_CELL), "MB of memory"),
    "xlsx promised texts": (lambda: sheet_with("", f'<sst uniqueCount="{10**12}"/>'), "MB of memory"),
    "xlsx shared text": (
        lambda: sheet_with('<c t="s"><v>0</v></c>' * 999, f"<sst><si><t>{'x' * 9_999}</t></si></sst>"),
        "1,000,000 bytes",
    ),
    "xlsx entities": (lambda: sheet_with("", '<!DOCTYPE a [<!ENTITY b "c">]><sst/>'), "empty"),
}


@pytest.mark.parametrize("kind", PAST_A_SMALL_LIMIT)
def test_a_file_past_a_limit_is_refused(kind):
    make, limit = PAST_A_SMALL_LIMIT[kind]
    assert limit in refusal(labels, upload(make(), max_bytes=SMALL))


def test_files_just_within_the_limits_are_read():
    assert labels(wrapped(3)) == labels(upload("id,y\n1,a\n", max_bytes=9)) == {"1": "a"}
    assert labels('{"id": "1", "y": "%s"}' % ('[\\"\\\\' * 200)) == {"1": '["\\' * 200}
    assert labels("id,y\n1," + "a" * 200_000) == {"1": "a" * 200_000}


def test_a_chart_is_not_taken_for_cells():
    with zipfile.ZipFile(io.BytesIO(workbook([["id", "y"], [1, "a"]]))) as archive:
        members = {
            name: archive.read(name) for name in sorted(archive.namelist(), key=lambda name: "sheet" in name)
        }
    assert labels(zipped(members | {"xl/charts/chart1.xml": "<c:chart><c:v>Title</c:v></c:chart>"})) == {
        "1": "a"
    }


@pytest.mark.parametrize("form", ["clean", "all quoted", "Parquet", "JSON Lines", "JSON columns"])
def test_far_too_many_rows_are_refused_as_such(form):
    saved = FORMS[form]([["id", "y"], *([at, 1] for at in range(50_010))])
    assert "limit of 50,006 rows, as the holdout has 3 items" in refusal(submitted, saved)


def write_zip(path, names=("p",), blocks=65, small=None):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for name, content in (small or {}).items():
            archive.writestr(name, content)
        for name in names:
            with archive.open(name, "w") as member:
                for _ in range(blocks):
                    member.write(b"0" * 2**24)


def write_sparse(path):
    with path.open("wb") as stream:
        stream.truncate(2**33)


PAST_THE_STATED_LIMITS = {
    "plain": write_sparse,
    "gzip": lambda path: path.write_bytes(gzip.compress(b"0,0\n" * 2**22) * 1_000),
    "xz": lambda path: path.write_bytes(lzma.compress(b"0,0\n" * 2**22, preset=0) * 1_000),
    "zip": write_zip,
    "JSON": lambda path: path.write_bytes(gzip.compress(b"[" + b"[]," * 20_000_000, 1)),
    "Parquet rows": lambda path: pl.select(y=pl.repeat(True, 200_000_000)).write_parquet(path),
    "Parquet dictionary": lambda path: repeated("x" * 10**5, 11_000).write_parquet(path, statistics=False),
    "Parquet texts": lambda path: pl.DataFrame(
        {"y": pl.Series(["x" * 10**5]).gather([0] * 11_000), "id": range(11_000)}
    ).write_parquet(path, statistics=False, compression="lz4"),
    "xlsx": lambda path: path.write_bytes(sheet_with(FAR_CELL)),
}

EVAL_HEADER = {"header.json": '{"eval": {}}'}
LOGS_PAST_THE_STATED_LIMITS = {
    "gzip": lambda path: path.write_bytes(gzip.compress(b'{"doc_id": 1, "metrics": []}\n' * 2**19) * 100),
    "values": lambda path: path.write_bytes(gzip.compress(b'{"resolved_ids": [' + b"[]," * 20_000_000, 1)),
    "nesting": lambda path: path.write_bytes(b'{"eval": ' * 10**6),
    "Inspect's summaries": lambda path: write_zip(path, ["summaries.json"], 13, EVAL_HEADER),
    "Inspect's samples": lambda path: write_zip(
        path, [f"samples/{item}_epoch_1.json" for item in range(13)], 5, EVAL_HEADER
    ),
    "zip of logs": lambda path: write_zip(path, [f"{task}.jsonl" for task in range(13)], 5),
}
BOMBS = {"table": PAST_THE_STATED_LIMITS, "log": LOGS_PAST_THE_STATED_LIMITS}

# The cap on memory is half the size limit, so nothing that is past that limit can be held.
CAPPED = """
import re, resource, sys
resource.setrlimit(resource.RLIMIT_DATA, (2**29, 2**29))
resource.setrlimit(resource.RLIMIT_CPU, (20, 20))
import peekless
try:
    if sys.argv[2] == "table":
        peekless.Holdout.create(None, labels=sys.argv[1])
    else:
        peekless.Holdout.create(None, items=1000).submit(sys.argv[1])
except peekless.InputError as error:
    print(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1], error)
"""


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="reads the peak memory from /proc")
@pytest.mark.parametrize(("role", "kind"), [(role, kind) for role in BOMBS for kind in BOMBS[role]])
def test_a_bomb_is_refused_under_caps_on_memory_and_time(role, kind, tmp_path):
    BOMBS[role][kind](tmp_path / "p")
    # Each thread's stack and buffers count against the cap, and their number follows the machine's cores.
    threads = dict.fromkeys(["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "POLARS_MAX_THREADS"], "1")
    command = [sys.executable, "-c", CAPPED, tmp_path / "p", role]
    told = subprocess.check_output(command, text=True, env=os.environ | threads)
    kilobytes, message = told.split(" ", 1)
    assert "past the limit" in message
    assert int(kilobytes) < 300_000
