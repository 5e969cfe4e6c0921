"""Where a walk starts: a vault with drawn options, or a frozen one."""

from dataclasses import replace

import numpy as np

from peekless import CustomMetric, Holdout, ItemScore
from tests.stateful.frozen import FROZEN, thaw
from tests.stateful.mirror import Mirror
from tests.stateful.population import ITEM_RANGES, SIZE, Population
from tests.stateful.sources import FILES, HARNESS, write
from tests.stateful.surfaces import Site, command, flags
from tests.stateful.twin import Twin, disguised

KINDS = ("classes", "chances", "numbers", "items", "custom")
_ROW = np.arange(SIZE)
_SORTED = [[0, 1], ["No", "Yes"], [3, 5, 8]]


def start(walk, kind):
    """`kind` is one of `KINDS` or of `FROZEN`."""
    folders = [walk.folder / name / "vault" for name in ("first", "twin")]
    (thaw if kind in FROZEN else _create)(walk, kind, folders)
    walk.mirror.learn_split(walk.site)
    if walk.processes and not walk.site.custom:
        walk.has_harness, harness = True, [*HARNESS, "{ids}", "{candidate}", "{log}"]
        for folder in folders:
            command("harness", "set", folder, "--allow-uploads", after=harness)


def _create(walk, kind, folders):
    population, count = _population(walk, kind), int(walk.random.integers(150, 300))
    options, masks = _options(walk, population, count), list(population.masks)[: walk.pick([0, 0, 2, 3])]
    custom, reserve = _custom(population), options.get("reserve")
    hidden = reserve if np.ndim(reserve) and walk.maybe() else None
    other = disguised(population, count, hidden, walk.random)
    columns = ["site"] if population.sites is not None and walk.maybe(0.7) else []
    seed, form = walk.seeder(), walk.pick(FILES)
    by_command = not (custom or masks or any(np.ndim(options.get(it)) for it in ("dev", "reserve")))
    shown = {name: "a mask" if np.size(it) > 9 else it for name, it in options.items()}
    walk.log.append(
        f"create {count} rows of {population.metrics} from {form}, {by_command=}: {shown} {masks}"
    )
    for folder, own in zip(folders, (population, other), strict=True):
        folder.parent.mkdir()
        file = write(own.solution(_ROW[:count]), folder.with_name(f"solution.{form}"))
        seed()
        if by_command and own is population:
            _init(folder, file, own, options, columns)
        else:
            given = {name: own.masks[name][:count] for name in masks}
            _make(folder, file, own, options, [*columns, given] if given else columns)
    walk.site, walk.twin = Site(folders[0], custom), Twin(Site(folders[1], custom), other, hidden is not None)
    walk.mirror = Mirror(population, count)
    walk.mirror.masks, walk.mirror.has_sites = masks, bool(columns)


def _population(walk, kind):
    random = walk.random
    ids = walk.pick([(_ROW * 7 + 3).tolist(), [f"é-{row:03}" for row in random.permutation(SIZE)]])
    custom = walk.pick(["near", "miss", "lenient"]) if kind == "custom" else None
    if kind == "items":
        population = _items(walk, ids)
    else:
        population = (_numbers if kind == "numbers" or custom in ("near", "miss") else _classes)(
            walk, ids, kind
        )
        metrics, declared = (
            [custom] * bool(custom) + random.permutation(population.metrics).tolist(),
            walk.pick([1, 3]),
        )
        if custom == "miss" and declared > 1 and walk.maybe():
            metrics[:2] = metrics[1::-1]
        population = replace(population, metrics=metrics[:declared], late=metrics[declared:])
    has_rows = custom not in ("near", "lenient")
    sites = np.where(random.random(SIZE) < 0.4, "north", np.where(_ROW % 5 + _ROW // 300 > 4, "new", "south"))
    return replace(
        population,
        groups=np.cumsum(random.random(SIZE) < 0.6) if has_rows and walk.maybe(0.3) else None,
        weights=random.choice([0.5, 1, 3], SIZE) if has_rows and walk.maybe(0.3) else None,
        sites=sites if walk.maybe(0.7) else None,
        masks={
            "long": random.random(SIZE) < 0.4,
            "lang=en": random.random(SIZE) < 0.7,
            "rare": _ROW % 40 == 0,
        },
    )


def _items(walk, ids):
    metrics = walk.pick(
        [["mean_score"], ["acc", "acc_norm"], ["acc", "cost"], ["cost", "rating"], ["rating"]]
    )
    binary, repeats = metrics[0] not in ITEM_RANGES and walk.maybe(0.7), walk.pick([1, 3])
    late = ["pass@2", "pass^2"] if binary and repeats > 1 else []
    return Population(ids, None, metrics, late=late, binary=binary, repeats=repeats)


def _numbers(walk, ids, kind):
    metrics = ["mae", "mse", "rmse", "rmsle", "r2", "rmse:2", "mae:2"]
    return Population(ids, walk.random.uniform(0, 10, SIZE).round(2), metrics)


def _classes(walk, ids, kind):
    classes = walk.pick([*_SORTED, ["spam", "ham"], ["cat", "dog", "NA"]])
    metrics = ["accuracy", "balanced_accuracy", "macro_f1", f"recall:{classes[0]}"]
    metrics += [] if classes[2:] else ["f1", "precision", "recall"]
    metrics += ["log_loss", "brier", "top_2" if classes[2:] else "auc"] * (kind == "chances")
    labels = np.minimum(walk.random.integers(0, len(classes) + 1, SIZE), len(classes) - 1)
    return Population(ids, labels, metrics, classes, chances=kind == "chances")


def _custom(population):
    name, whole = (
        "miss" if "miss" in population.metrics else population.metrics[0],
        {"higher_is_better": True, "score_range": (0, 1)},
    )
    if name == "miss":
        options = {"per_row": True, "higher_is_better": False, "score_range": (0, 10)}
        return CustomMetric(lambda labels, given: abs(given - labels), name=name, **options)
    functions = {
        "near": lambda labels, given: np.mean(abs(given - labels) < 1),
        "lenient": lambda labels, given: np.mean((given == labels) | (given == population.classes[0])),
    }
    if name not in functions:
        return None
    expects = "class" if population.classes else "number"
    return CustomMetric(
        functions[name], name=name, sensitivity=lambda rows: 1 / rows, expects=expects, **whole
    )


def _options(walk, population, count):
    units = _ROW[:count] if population.groups is None else population.groups[:count]
    lot = walk.random.random(SIZE + 1)[units]
    options = {
        "dev": walk.pick([None, 0.2, 0.2, lot < 0.2]),
        "reserve": walk.pick([None, 0.4, 0.4, 0.4, lot > 0.6, lot > 0.6]),
        "step": walk.pick([None, None, population.width() / 50]),
        "confidence": walk.pick([None, 0.9, 0.99]),
        "teams": walk.pick([None, None, 4]),
        "classes": None if population.classes in _SORTED and walk.maybe() else population.classes or None,
        "value_range": None if population.labels is None or population.classes else (0, 10),
        "binary": (population.binary and "cost" not in population.metrics) or None,
        "groups": None if population.groups is None else "patient",
        "weights": None if population.weights is None else "weight",
    }
    return {name: it for name, it in options.items() if it is not None}


def _make(folder, file, population, options, slices):
    main, *others = (_declared(population, name) for name in population.metrics)
    rows = {"items" if population.labels is None else "labels": file}
    Holdout.create(
        folder, **rows, metric=main, other_metrics=others, slices=slices or None, **options
    ).close()


def _declared(population, name):
    if name in ITEM_RANGES:
        return ItemScore(name, score_range=ITEM_RANGES[name], higher_is_better=population.sign(name) > 0)
    return _custom(population) if name in ("near", "miss", "lenient") else name


def _init(folder, file, population, options, columns):
    names = {"value_range": "range", "groups": "group", "weights": "weight"}
    words = flags(
        {names.get(k, k): ",".join(map(str, it)) if np.ndim(it) else it for k, it in options.items()}
    )
    for name in population.metrics:
        words += [f"--metric={name}", *["--lower-is-better=cost"] * (name == "cost")]
        words += ["--score-range={}={},{}".format(name, *ITEM_RANGES[name])] if name in ITEM_RANGES else []
    words += [f"--slice={name}" for name in columns]
    command("init", folder, "--items" if population.labels is None else "--solution", file, *words)
