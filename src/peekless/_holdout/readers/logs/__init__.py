"""Per-item scores from the logs of lm-evaluation-harness, Inspect, promptfoo and SWE-bench.

A log is recognised by its contents. `choose` holds `KEY=VALUE` texts that say which metric, filter,
prompt or model is meant. With `scored=False`, only the log's ids are read.
"""

import re
from collections.abc import Iterator, Sequence
from itertools import chain
from typing import Any

from peekless._errors import InputError
from peekless._holdout.readers.files import File
from peekless._holdout.readers.logs import inspect_archive, inspect_log, lm_eval, promptfoo, swebench
from peekless._holdout.readers.logs.choice import Choice, parse_choices
from peekless._holdout.readers.logs.documents import Record, documents, records, take
from peekless._holdout.readers.logs.log import Log, merged
from peekless._text import quoted

__all__ = ["Log", "merged", "parse_choices", "read_log"]

# Every log has one of these keys, so a table without them is never parsed here.
_TELLING_KEYS = (b'"doc_id"', b'"eval"', b'"results"', b'"testIdx"', b'"resolved_ids"')
_STARTS_AN_OBJECT = re.compile(rb"\s*\{")


def read_log(file: File, choose: Sequence[str] = (), *, scored: bool = True) -> Log | None:
    """Read the log in `file`, or return None if it holds something else, such as a table."""
    try:
        if file.is_zip:
            log = inspect_archive.unpack(file)
            return None if log is None else inspect_log.read(log, Choice(choose, scored))
        if _STARTS_AN_OBJECT.match(file.utf8) and any(key in file.utf8 for key in _TELLING_KEYS):
            return _read_json(file, Choice(choose, scored))
    except InputError as error:
        place = quoted(file.name, 200)
        raise InputError(str(error) if place in str(error) else f"In {place}: {error}") from None
    return None


def _read_json(file: File, choice: Choice) -> Log | None:
    rest = documents(file.text())
    first: Record = next(rest)
    if "doc_id" in first and first.keys() & {"metrics", "filtered_resps", "doc_hash"}:
        return lm_eval.read(chain([first], rest), file.name, choice)
    if "testIdx" in first and "success" in first:
        return promptfoo.read(records([first, *rest], "lines"), choice)
    if "resolved_ids" in first:
        return swebench.read(_alone(first, rest), choice)
    if isinstance(first.get("eval"), dict) and first.keys() & {"version", "status", "samples"}:
        return inspect_log.read(_alone(first, rest), choice)
    if isinstance(first.get("results"), dict) and "results" in first["results"]:
        results = take(_alone(first, rest)["results"], "results", list)
        return promptfoo.read(records(results, "results"), choice)
    if first.keys() >= {"results", "configs", "versions"}:
        raise InputError(
            f"This is a summary from {lm_eval.TOOL}, with no score for each item. "
            "Run it with --log_samples, and give the samples_<task>_<time>.jsonl file."
        )
    return None


def _alone(first: Record, rest: Iterator[Any]) -> Record:
    for _ in rest:
        raise InputError("This file goes on after the end of its log. Give each log in a file of its own.")
    return first
