"""Where a walk starts: a vault with drawn options, or a frozen one."""

import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np

from peekless import CustomMetric, Holdout
from tests.stateful.mirror import Entry, Mirror
from tests.stateful.population import SIZE, Population
from tests.stateful.sources import FILES, HARNESS, write
from tests.stateful.surfaces import Site, command, flags
from tests.stateful.twin import Twin, disguised

ROW = np.arange(SIZE)
MEANS = {"accuracy", "log_loss", "brier", "top_2", "mae", "mse", "rmse", "rmsle"}
CUSTOM = {
    "near": CustomMetric(
        lambda labels, given: np.mean(abs(given - labels) < 1),
        higher_is_better=True,
        score_range=(0, 1),
        sensitivity=lambda rows: 1 / rows,
        name="near",
    ),
}
_NAMES = [f"é-{row:03}" for row in ROW]
_ANIMALS = ["cat", "dog", "NA", "eel"]
# Each frozen vault's folder, with how many rows it has and what they are.
FROZEN = {
    "vault-1/classes": (60, Population(_NAMES, np.where(ROW % 60 < 30, ROW % 3, 1), ["accuracy"], _ANIMALS)),
    "vault-1/items": (60, Population(ROW.tolist(), None, ["mean_score"], binary=True)),
    "vault-1/sampled": (500, Population(ROW.tolist(), None, ["mean_score"], binary=True)),
    "vault-2/items": (60, Population(_NAMES, None, ["acc", "acc_norm"], binary=True)),
    "vault-2/sizes": (
        90,
        Population(ROW.tolist(), (ROW % 3 == 0) * 1, ["balanced_accuracy", "accuracy"], [0, 1]),
    ),
    "vault-2/team": (
        72,
        Population(
            ROW.tolist(),
            ROW % 2,
            ["accuracy", "log_loss", "precision", "balanced_accuracy"],
            [0, 1],
            chances=True,
            slices={"early": ROW < 30},
        ),
    ),
}
KINDS = ("classes", "chances", "numbers", "items", "custom")


def start(walk, kind):
    """`kind` is one of `KINDS` or of `FROZEN`."""
    folders = [walk.folder / name / "vault" for name in ("first", "twin")]
    (_thaw if kind in FROZEN else _create)(walk, kind, folders)
    walk.mirror.learn_split(walk.site)
    if walk.processes and not walk.site.custom and walk.maybe():
        walk.has_harness = True
        for folder in folders:
            harness = [*HARNESS, "{ids}", "{candidate}", "{log}"]
            command("harness", "set", folder, "--allow-uploads", after=harness)


def _thaw(walk, name, folders):
    count, population = FROZEN[name]
    first, twin = (Site(shutil.copytree(Path(__file__).parents[1] / "frozen" / name, it)) for it in folders)
    walk.site, walk.twin, walk.mirror = first, Twin(twin, population), Mirror(population, count)
    history = first.holdout.history()
    walk.mirror.versions.update(it.question["name"] for it in history if it.kind.startswith("baseline"))
    if name == "vault-1/classes":
        walk.mirror.corrected[57], walk.mirror.is_open_ended = _ANIMALS.index("eel"), True
    for row in first.holdout.status().board:
        walk.mirror.leaders[row.team] = Entry(row.leader, None, count, "function", row.team, row.number)
        if row.on_earlier_rows:
            walk.mirror.rows_since = max(walk.mirror.rows_since, row.number)


def _create(walk, kind, folders):
    population, count = _population(walk, kind), int(walk.random.integers(150, 300))
    walk.options = options = _options(walk, population, count)
    custom, reserve = CUSTOM.get(population.metrics[0]), options.get("reserve")
    hidden = reserve if np.ndim(reserve) and walk.maybe() else None
    other = disguised(population, count, hidden, walk.random)
    seed, form = walk.seeder(), walk.pick(FILES)
    has_masks = any(np.ndim(options.get(it)) for it in ("dev", "reserve")) or population.sites is None
    by_command = not custom and not has_masks and walk.maybe()
    shown = {name: "a mask" if np.size(it) > 9 else it for name, it in options.items()}
    walk.log.append(f"create {count} rows of {population.metrics} from {form}, {by_command=}: {shown}")
    for folder, own in zip(folders, (population, other), strict=True):
        folder.parent.mkdir()
        file = write(own.solution(ROW[:count]), folder.with_name(f"solution.{form}"))
        seed()
        (_init if by_command and own is population else _make)(folder, file, own, count, options)
    walk.site, walk.twin = Site(folders[0], custom), Twin(Site(folders[1], custom), other, hidden is not None)
    walk.mirror = Mirror(population, count)


def _population(walk, kind):
    random = walk.random
    ids = walk.pick([(ROW * 7 + 3).tolist(), [f"é-{row:03}" for row in random.permutation(SIZE)]])
    if kind == "items":
        metrics = walk.pick([["mean_score"], ["acc", "acc_norm"]])
        population = Population(ids, None, metrics, binary=walk.maybe())
    elif kind == "custom":
        population = Population(ids, random.uniform(0, 10, SIZE).round(2), ["near", "mae"])
    elif kind == "numbers":
        metrics = random.permutation(["mae", "mse", "rmse", "rmsle", "r2"]).tolist()[:3]
        population = Population(ids, random.uniform(0, 10, SIZE).round(2), metrics)
    else:
        classes = walk.pick([[0, 1], ["no", "yes"], ["spam", "ham"], ["cat", "dog", "NA"], [3, 5, 8]])
        hard = [
            "accuracy",
            "balanced_accuracy",
            "macro_f1",
            *(() if classes[2:] else ("f1", "precision", "recall")),
        ]
        metrics = random.permutation(hard).tolist()[:3]
        if kind == "chances":
            soft = [walk.pick(["log_loss", "brier"]), "top_2" if classes[2:] else "auc"]
            metrics = random.permutation([*soft, *metrics[:2]]).tolist()
        labels = np.minimum(random.integers(0, len(classes) + 1, SIZE), len(classes) - 1)
        population = Population(ids, labels, metrics, classes, chances=kind == "chances")
    means = [it for it in population.metrics if it in MEANS or kind == "items"]
    if means and kind != "custom" and walk.maybe(0.3):
        population = replace(population, metrics=means, groups=np.cumsum(random.random(SIZE) < 0.6))
    if walk.maybe():
        sites = np.where(
            random.random(SIZE) < 0.4, "north", np.where(ROW % 5 + ROW // 300 > 4, "new", "south")
        )
        return replace(population, sites=sites, slices={f"site={it}": sites == it for it in np.unique(sites)})
    return replace(population, slices={"long": random.random(SIZE) < 0.4, "rare": ROW % 40 == 0})


def _options(walk, population, count):
    units = ROW[:count] if population.groups is None else population.groups[:count]
    lot = walk.random.random(SIZE + 1)[units]
    options = {
        "dev": walk.pick([None, 0.2, lot < 0.2]),
        "reserve": walk.pick([None, 0.3, 0.3, lot > 0.7, lot > 0.7]),
        "step": walk.pick([None, None, population.limits()[1] / 50]),
        "confidence": walk.pick([None, 0.9, 0.99]),
        "teams": walk.pick([None, None, 4]),
        "classes": population.classes or None,
        "value_range": None if population.labels is None or population.classes else (0, 10),
        "binary": population.binary or None,
        "groups": None if population.groups is None else "patient",
    }
    return {name: it for name, it in options.items() if it is not None}


def slices_of(population, rows):
    return ["site"] if population.sites is not None else {k: it[rows] for k, it in population.slices.items()}


def _make(folder, file, population, count, options):
    main, *others = population.metrics
    rows = {"items" if population.labels is None else "labels": file}
    slices = slices_of(population, ROW[:count])
    Holdout.create(
        folder, **rows, metric=CUSTOM.get(main, main), other_metrics=others, slices=slices, **options
    ).close()


def _init(folder, file, population, count, options):
    names = {"value_range": "range", "groups": "group"}
    spelled = {names.get(k, k): ",".join(map(str, it)) if np.ndim(it) else it for k, it in options.items()}
    rows = "--items" if population.labels is None else "--solution"
    metrics = [f"--metric={it}" for it in population.metrics]
    command("init", folder, rows, file, *metrics, "--slice=site", *flags(spelled))
