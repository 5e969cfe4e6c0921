"""Takes one walk from its start to its end."""

import shutil
import warnings
import zlib

import numpy as np

from peekless import PeeklessWarning
from tests.stateful import entries, questions, rows
from tests.stateful.reveal import reveal
from tests.stateful.starts import start
from tests.stateful.surfaces import command, printed
from tests.stateful.views import check_everything
from tests.stateful.walk import Walk


def reopen(walk):
    """Everything is closed and opened again, perhaps from a backup. The exported record must verify by itself."""
    site, from_backup = walk.site, walk.maybe()
    walk.log.append(f"reopen, {from_backup=}")
    site.close()
    if from_backup:
        command("backup", site.folder, site.files / "backup")
        shutil.rmtree(site.folder)
        shutil.move(site.files / "backup", site.folder)
    (site.files / "record.json").write_text(printed("history", site.folder, "--json"))
    assert command("verify", site.files / "record.json")["events"] == site.holdout.status().events
    walk.done["reopen"] += 1


WEIGHTS = {
    questions.ask: 20,
    questions.retry: 2,
    questions.slip: 2,
    questions.fail: 1,
    rows.add_rows: 2,
    rows.move_to_dev: 1,
    rows.renew: 1,
    rows.add_slices: 1,
    rows.add_column: 0.5,
    rows.correct_label: 0.5,
    entries.add_team: 1,
    entries.choose: 2,
    entries.withdraw: 1.5,
    reopen: 1,
}
CHARGED = (questions.ask, questions.submit, questions.fail)


def take_walk(folder, kind, seed, length, processes=False):
    """How often each thing was done. A failure's notes list the steps that led to it."""
    folder.mkdir(exist_ok=True)
    walk = Walk(folder, np.random.default_rng([seed, zlib.crc32(kind.encode())]), processes)
    chances = np.array(list(WEIGHTS.values())) / sum(WEIGHTS.values())
    middle = walk.random.choice(list(WEIGHTS), length + 3, p=chances)
    teams = [entries.add_team] * walk.pick([0, 0, 2, 3])
    ending = [questions.submit, reveal, reveal, rows.correct_label]
    try:
        with warnings.catch_warnings(action="ignore", category=PeeklessWarning):
            start(walk, kind)
            for step in (*teams, *middle[3:], *ending, *middle[:3]):
                logged, bits = len(walk.log), walk.site.holdout.status().bits
                step(walk)
                spent = walk.site.holdout.status().bits - bits
                assert step is rows.renew or (spent >= 0 if step in CHARGED else spent == 0), (
                    f"{spent} bits were spent"
                )
                if len(walk.log) > logged:
                    check_everything(walk)
                    walk.done["steps"] += 1
                if walk.site.holdout.status().bits > walk.mirror.most_bits:
                    break
    except Exception as error:
        error.add_note(f"take_walk(folder, {kind!r}, {seed}, {length}, {processes})\n" + "\n".join(walk.log))
        raise
    finally:
        walk.close()
    return walk.done
