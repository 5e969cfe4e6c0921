"""The process in which files are parsed: its limits, its crashes, and forks."""

import json
import os
import subprocess
import sys
import time
import warnings
from functools import partial

import psutil
import pytest

from peekless import InputError, PeeklessWarning
from peekless._shared.spelling import option, spelled_by
from peekless._tables.notices import kept_warnings, warn
from peekless._tables.worker import Limits, in_reading_process
from tests.tables.tables import labels, refusal, submitted

LIMITS = Limits(300 * 10**6, 60, InputError("Too much."))


def hoard():
    held = b"x" * 2**29
    time.sleep(60)
    return len(held)


def complain():
    os.write(1, b"SECRET")
    os.write(2, b"SECRET")
    warn("Careful.")
    return os.getpid()


@pytest.mark.parametrize(
    ("work", "limits"),
    [(hoard, LIMITS), (os.abort, LIMITS), (partial(time.sleep, 60), Limits(10**9, 0.1, LIMITS.refusal))],
    ids=["memory", "crash", "time"],
)
def test_work_that_passes_a_limit_or_crashes_is_refused_and_the_next_is_done(work, limits):
    assert refusal(in_reading_process, work, limits) == "Too much."
    assert in_reading_process(partial(int, "7"), LIMITS) == 7


def test_the_process_is_kept_and_only_its_warnings_come_back(capfd):
    with pytest.warns(PeeklessWarning, match="Careful"):
        first, second = in_reading_process(complain, LIMITS), in_reading_process(complain, LIMITS)
    assert first == second != os.getpid()
    assert capfd.readouterr() == ("", "")
    idle = psutil.Process(first)
    idle.kill()
    while idle.status() != psutil.STATUS_ZOMBIE or idle.num_threads() > 1:
        time.sleep(0.01)
    assert in_reading_process(os.getpid, LIMITS) != first


def test_warnings_can_be_kept_for_whoever_sent_the_file():
    with kept_warnings() as kept, warnings.catch_warnings(action="error"):
        in_reading_process(complain, LIMITS)
    assert kept == ["Careful."]


def refuse():
    raise InputError(f"Name it with {option('column')}, or set {option('only', repr('a=b'))}.")


def test_options_are_spelled_for_the_surface_that_asked():
    with spelled_by(lambda name, value: f"--{name} {value}"):
        assert (
            refusal(in_reading_process, refuse, LIMITS) == "Name it with --column None, or set --only 'a=b'."
        )


def test_what_cannot_be_sent_is_refused_in_words():
    assert "cannot be sent" in refusal(in_reading_process, lambda: 1, LIMITS)


FORKING = """
import multiprocessing, sys
import polars as pl
from peekless import Holdout

truth = {f"q{at}": "ab"[at % 2] for at in range(2000)}
frame = pl.DataFrame({"id": list(truth), "y": list(truth.values())})
frame.write_csv("p.csv")
frame.write_parquet("p.parquet")
inherited = Holdout.create("vault", labels="p.csv")
inherited.submit("p.csv")
in_pieces = pl.concat([frame[:9], frame[9:]], rechunk=False)

def scores(_):
    sources = ["p.csv", "p.parquet", truth, in_pieces]
    holdouts = [inherited, Holdout.open("vault"), Holdout.create(None, labels=truth)]
    return {holdout.submit(source).best_score for holdout in holdouts for source in sources}

with multiprocessing.get_context("fork").Pool(1) as pool:
    print(pool.map_async(scores, [0]).get(60), inherited.submit("p.parquet").best_score)
"""


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_a_forked_process_reads_tables_after_its_parent_has(tmp_path):
    assert (
        subprocess.check_output([sys.executable, "-c", FORKING], cwd=tmp_path, text=True) == "[{1.0}] 1.0\n"
    )


LATE = """
import pathlib, threading
from peekless import Holdout

pathlib.Path("p.csv").write_text("id,y,note\\n" + "".join(f"{at},{at % 2},{'x' * 5000}\\n" for at in range(1000)))
holdout = Holdout.create(None, labels="p.csv", id_column="id", target_column="y")

def late():
    threading.main_thread().join()
    print(holdout.submit("p.csv", column="y").best_score)

threading.Thread(target=late).start()
"""


def test_a_thread_reads_a_long_table_after_the_main_thread_has_ended(tmp_path):
    assert subprocess.check_output([sys.executable, "-c", LATE], cwd=tmp_path, text=True) == "1.0\n"


def long_lines(count=30_000):
    return [f'{{"id": {at}, "y": {at / 4}, "note": "some words"}}' for at in range(count)]


@pytest.mark.parametrize(
    "last",
    [
        '{"id": 30000, "y": 2.5, "note": "x"}',
        '{"y": "2.5", "id": "30000"}',
        '{"id": 30000, "y": 2.5, "note": null, "more": [1]}',
        '{"id": 30000,\n "y": 25e-1}',
    ],
)
def test_long_json_lines_are_read_like_short_ones(last):
    text = "\n".join([*long_lines(), last])
    assert submitted(text, 30_001, "number", wanted={"column": "y"}) == [at / 4 for at in range(30_000)] + [
        2.5
    ]


@pytest.mark.parametrize(
    ("last", "cause"),
    [
        ('{"id": 30000, "y": 1.5, "y": 2.5, "note": "x"}', "'y' repeated"),
        ('{"id": 30000, "y": NaN, "note": "x"}', "empty or NaN"),
        ('{"id": 30000, "y": ', "line 30,001"),
    ],
)
def test_a_fault_late_in_json_lines_is_found(last, cause):
    assert cause in refusal(
        submitted, "\n".join([*long_lines(), last]), 30_001, "number", wanted={"column": "y"}
    )


def test_long_ids_in_long_json_lines_are_not_rounded():
    ids = [10**22 + at for at in range(30_000)]
    assert list(labels("\n".join(json.dumps({"id": id, "y": 1}) for id in ids))) == list(map(str, ids))
