"""The forms in which a user hands over a table."""

import csv
import json

import pandas as pd

FILES = ("csv", "tsv", "jsonl", "parquet")
RUNS = ("function", "command", "candidate")
# Copies the header of the table $2, and its rows whose ids are listed in $1, to $3.
HARNESS = ["sh", "-c", """awk -F, 'NR==FNR {w[$0]; next} FNR==1 || $1 in w' "$1" "$2" > "$3.csv" """, "-"]


def write(table, path):
    rows = list(zip(*table.values(), strict=True))
    if path.suffix == ".parquet":
        pd.DataFrame(table).to_parquet(path)
    elif path.suffix == ".jsonl":
        path.write_text("".join(json.dumps(dict(zip(table, row, strict=True))) + "\n" for row in rows))
    else:
        with path.open("w", newline="", encoding="utf-8") as file:
            separator = "\t" if path.suffix == ".tsv" else ","
            csv.writer(file, delimiter=separator, lineterminator="\n").writerows([list(table), *rows])
    return path


def by_id(table):
    """An id that has several rows gets a list of its repeats."""
    (_, *names), found = table, {}
    for id, *values in zip(*table.values(), strict=True):
        found.setdefault(id, []).append(values)
    for id, rows in found.items():
        values = [list(repeats) for repeats in zip(*rows, strict=True)] if rows[1:] else rows[0]
        found[id] = dict(zip(names, values, strict=True)) if names[1:] else values[0]
    return found


def source(table, form, path):
    """`path` has no ending. A command or a candidate reads the file that this gives."""
    if form == "dict":
        return by_id(table)
    if form == "list":
        return [values if values[1:] else values[0] for _, *values in zip(*table.values(), strict=True)]
    if form == "function":
        values = by_id(table)
        return lambda ids: {id: values[id] for id in ids}
    backwards = {name: column[::-1] for name, column in table.items()}
    if form == "frame":
        return pd.DataFrame(backwards)
    return write(backwards, path.with_name(f"{path.name}.{form if form in FILES else 'csv'}"))
