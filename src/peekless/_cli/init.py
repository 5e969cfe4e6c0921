"""`peekless init`."""

import csv
import warnings
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

import click

from peekless._cli.options import choose_option, vault_argument
from peekless._cli.output import emit, json_option, say
from peekless._errors import PeeklessWarning
from peekless._holdout.holdout import Holdout, service_of
from peekless._holdout.metrics import NAMES
from peekless._holdout.record.settings import Settings
from peekless._report.summary import describe_setup
from peekless._shared.text import counted, quoted
from peekless._tables.faults import examples
from peekless._tables.layout import UNNAMED_SCORE, ItemScore

_MOST_LISTED = 12


def _classes(context: click.Context, option: click.Parameter, text: str | None) -> list[str] | str | None:
    if text is None or text.strip().lower() in ("auto", "exact", "text"):
        return text
    return next(csv.reader([text.replace("\n", " ")], skipinitialspace=True), [])


def _range(context: click.Context, option: click.Parameter, text: str | None) -> tuple[float, float] | None:
    if text is None:
        return None
    try:
        low, high = map(float, text.split(","))
    except ValueError:
        raise click.BadParameter("give two numbers with a comma between them, as in 0,100.") from None
    return low, high


def _score_ranges(context: click.Context, option: click.Parameter, texts: tuple[str, ...]) -> dict[str, Any]:
    return {
        name.strip(): _range(context, option, pair) for name, _, pair in (it.rpartition("=") for it in texts)
    }


def _scored(
    names: Sequence[str], ranges: dict[str, Any], lower: Sequence[str], higher: Sequence[str]
) -> list[Any]:
    """The metrics of items, with what the flags say of each. A flag with no name is about the main one."""
    names = list(dict.fromkeys([*(names or [""]), *filter(None, [*ranges, *lower, *higher])]))
    if len(names) == 2 and not names[0] and "" not in (*ranges, *lower, *higher):
        names.pop(0)
    metrics: list[Any] = []
    for name in names:
        own = {name, "" if name == names[0] else name}
        if own & {*lower} and own & {*higher}:
            raise click.UsageError("A score cannot be better both when lower and when higher.")
        direction = False if own & {*lower} else True if own & {*higher} else None
        limits = next((ranges[it] for it in own if it in ranges), None)
        name = name or ("score" if names[1:] else UNNAMED_SCORE)
        is_plain = limits is None and direction is None
        metrics.append(
            name if is_plain else ItemScore(name, score_range=limits or (0, 1), higher_is_better=direction)
        )
    return metrics


def _as_read(settings: Settings) -> Iterator[str]:
    """The schema, so that a host can catch a wrong column, class or direction before anything is spent."""
    layout = settings.layout
    roles = {
        "ids": layout.id_column,
        "labels": layout.target_column,
        "groups": layout.group_column,
        "weights": layout.weighted and layout.weight_column,
    }
    if found := [f"{role} {quoted(name)}" for role, name in roles.items() if isinstance(name, str)]:
        yield f"Columns: {', '.join(found)}."
    if layout.target_column and not layout.id_column:
        yield "No column is named as the ids, so they are the table's index, or else its rows' numbers from 0."
    if layout.only not in (None, "all"):
        yield f"Only the rows with {quoted(layout.only)} are in it."
    if layout.classes:
        positive = f", and {quoted(layout.classes[-1])} is the positive one"
        source = " They were read from the labels, so their list is taken to be public."
        yield (
            f"The classes are {examples(layout.classes, most=_MOST_LISTED)}"
            f"{positive * (len(layout.classes) == 2 and layout.has_positive)}.{source * settings.classes_from_labels}"
        )
    elif layout.expects == "class":
        how = "exactly" if layout.exact_spelling else "but for letter case and the spelling of a number"
        yield f"The labels are open-ended text, which a prediction must match {how}."
    for score in layout.scores:
        (low, high), way = score.score_range, "higher" if score.higher_is_better else "lower"
        name = "Each item's score" if score.name == UNNAMED_SCORE else f"The score {quoted(score.name)}"
        yield f"{name} is {'0 or 1' if score.binary else f'from {low:g} to {high:g}'}, and {way} is better."
    yield from layout.logs.described()
    if settings.other_metrics and not layout.scores:
        yield f"With --metric, a question may also name {examples(settings.other_metrics, most=_MOST_LISTED)}."
    if settings.slices:
        names = examples(settings.slices, most=_MOST_LISTED)
        yield f"With --slice, a question may name any of {counted(len(settings.slices), 'slice')}: {names}."
    if settings.dev_rows:
        rows = counted(settings.dev_rows, "dev group" if layout.grouped else "dev row")
        shown = "" if layout.scores else ", labels included,"
        yield f"`peekless dev` shows a model's errors on the {rows}{shown} at no cost."


@click.command()
@vault_argument
@click.option("--solution", "labels", type=click.Path(path_type=Path), help="A table of ids and labels.")
@click.option("--items", type=click.Path(path_type=Path), help="A list of ids, or an evaluation log.")
@click.option(
    "--metric",
    multiple=True,
    help=f"One of {NAMES}. Default: accuracy. Repeat it for several: the first is the main one. With --items, "
    "they name the scores.",
)
@click.option(
    "--score-range",
    multiple=True,
    callback=_score_ranges,
    metavar="NAME=LOW,HIGH",
    help="An item score's range. Default: 0,1. Without NAME=, it is the main score's.",
)
@click.option(
    "--higher-is-better",
    multiple=True,
    is_flag=False,
    flag_value="",
    metavar="[NAME]",
    help="This item score should rise, as it does unless a log says otherwise.",
)
@click.option(
    "--lower-is-better",
    multiple=True,
    is_flag=False,
    flag_value="",
    metavar="[NAME]",
    help="This item score should fall.",
)
@click.option(
    "--slice",
    "slices",
    multiple=True,
    metavar="COLUMN",
    help="Make a slice COLUMN=VALUE for each value in this column. Repeat it for several.",
)
@click.option("--step", type=float, help="The grid of released scores. Default: near 0.5/√rows of the range.")
@click.option("--id", "id_column", metavar="COLUMN", help="The column of ids.")
@click.option("--target", "target_column", metavar="COLUMN", help="The column of labels.")
@click.option(
    "--classes",
    callback=_classes,
    metavar="A,B",
    help="All the classes, the positive one last. Default: read them from the labels. `exact` keeps every spelling "
    "apart, and `text` takes open-ended answers.",
)
@click.option(
    "--range", "value_range", callback=_range, metavar="LOW,HIGH", help="The labels' range, for regression."
)
@click.option("--group", "groups", metavar="COLUMN", help="Rows with the same value here count as one unit.")
@click.option("--weight", "weights", metavar="COLUMN", help="Weigh each row by this column.")
@click.option("--no-weight", is_flag=True, help="A column called `weight` holds no weights.")
@click.option(
    "--input",
    "inputs",
    multiple=True,
    metavar="COLUMN",
    help="Show this column with the dev rows. Repeat it for several.",
)
@click.option("--only", metavar="COLUMN=VALUE", help="Take just these rows, as in split=test; or `all`.")
@click.option("--binary", is_flag=True, help="Every per-item score is 0 or 1, which gives tighter intervals.")
@click.option(
    "--dev", type=float, metavar="SHARE", help="Open this share of the rows to everyone, as in 0.3."
)
@click.option(
    "--reserve",
    type=float,
    metavar="SHARE",
    help="Keep this secret share of the rows for `reveal` or `renew`, as in 0.5.",
)
@click.option("--confidence", type=float, default=0.95, show_default=True, help="For all claims together.")
@click.option(
    "--retire-at", type=float, metavar="WIDTH", help="Stop before an estimate's half-width could pass this."
)
@click.option(
    "--teams",
    type=int,
    metavar="T",
    help="At most T teams, which share no results, each count their own bits.",
)
@click.option("--empty-is-wrong", is_flag=True, help="An empty prediction is wrong, not refused.")
@click.option("--absent-is-worst", is_flag=True, help="An item with no score scores 0, and is not refused.")
@choose_option
@json_option
def init(vault: str, metric: Sequence[Any], no_weight: bool, as_json: bool, **settings: Any) -> None:
    """Make a guarded holdout in the new folder VAULT, and print how it reads its input."""
    of_scores = [settings.pop(name) for name in ("score_range", "lower_is_better", "higher_is_better")]
    if (settings["labels"] is None) == (settings["items"] is None):
        raise click.UsageError("Give either --solution FILE or --items FILE.")
    if any(of_scores) and settings["items"] is None:
        raise click.UsageError("Only an item's score takes a range and a direction. For labels, see --range.")
    if no_weight and settings["weights"]:
        raise click.UsageError("Give either --weight or --no-weight.")
    if settings["labels"] is not None:  # An item's score, unlike a metric, may have a comma in its name.
        metric = [name.strip() for names in metric for name in names.split(",")]
    metric = _scored(metric, *of_scores) if any(of_scores) else metric
    settings = {name: it for name, it in settings.items() if it not in (None, ())}
    settings.update({"weights": False} if no_weight else {})
    with warnings.catch_warnings(record=True) as caught:
        holdout = Holdout.create(
            vault,
            metric=next(iter(metric), None),
            other_metrics=metric[1:],
            **settings,
        )
    with holdout:
        status, made = holdout.status(), service_of(holdout).settings
    advice = [str(warning.message) for warning in caught if warning.category is PeeklessWarning]
    emit(
        {"vault": vault, **asdict(status), "schema": asdict(made.layout), "warnings": advice},
        as_json,
        lambda: "\n".join(
            [
                f"Made the vault {quoted(vault, 200)}: {describe_setup(status)}.",
                *_as_read(made),
                "It holds its own copy of the data. Keep it, and the file it came from, away from whoever submits.",
            ]
        ),
    )
    for line in advice:
        say(f"Warning: {line}", err=True)
