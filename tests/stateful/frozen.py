"""Frozen vaults to start from, and the rows that they were made of."""

import shutil
from pathlib import Path

import numpy as np

from tests.stateful.mirror import Entry, Mirror
from tests.stateful.population import SIZE, Population
from tests.stateful.surfaces import Site
from tests.stateful.twin import Twin

_ROW = np.arange(SIZE)
_PLACES, _NAMES = _ROW.tolist(), [f"é-{row:03}" for row in _ROW]
_MASKS = {"early": _ROW < 30, "odd": _ROW % 7 % 2 == 1}
_ANIMALS, _OF_TEAM = ["cat", "dog", "NA", "eel"], ["accuracy", "log_loss", "precision", "balanced_accuracy"]


def _rows(count, *arguments, **options):
    return count, Population(*arguments, masks=_MASKS, **options)


FROZEN = {
    "vault-1/classes": _rows(60, _NAMES, np.where(_ROW % 60 < 30, _ROW % 3, 1), ["accuracy"], _ANIMALS),
    "vault-1/items": _rows(60, _PLACES, None, ["mean_score"], binary=True),
    "vault-1/sampled": _rows(500, _PLACES, None, ["mean_score"], binary=True),
    "vault-2/items": _rows(60, _NAMES, None, ["acc", "acc_norm"], binary=True),
    "vault-2/sizes": _rows(
        90, _PLACES, (_ROW % 3 == 0) * 1, ["balanced_accuracy", "accuracy"], [0, 1], ["f1"]
    ),
    "vault-2/team": _rows(72, _PLACES, _ROW % 2, _OF_TEAM, [0, 1], ["auc", "f1"], chances=True),
}


def thaw(walk, name, folders):
    count, population = FROZEN[name]
    first, twin = (Site(shutil.copytree(Path(__file__).parents[1] / "frozen" / name, it)) for it in folders)
    walk.site, walk.twin, walk.mirror = first, Twin(twin, population), Mirror(population, count)
    mirror, history, status = walk.mirror, first.holdout.history(), first.holdout.status()
    mirror.masks = list(status.slices)
    mirror.versions.update(it.question["name"] for it in history if it.kind.startswith("baseline"))
    mirror.rows_since = max((it.number for it in history if it.kind.startswith("rows")), default=0)
    for row in status.board:
        entry = Entry(row.leader, None, np.arange(0), row.number, "function", row.team, row.number)
        mirror.led[row.team].append(entry)
    if name == "vault-1/classes":
        mirror.corrections[57], mirror.is_open_ended = _ANIMALS.index("eel"), True
        mirror.most_bits = 35  # It retires at 44, less the dearest claim of whoever asks next.
