"""A step chart with interval bands, as inline SVG. The plot stretches to any width, and its text keeps its size."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, tzinfo
from itertools import groupby

from markupsafe import Markup

from peekless._report.html.axes import Axis, Kind, across, upwards
from peekless._report.html.environment import environment

MOST_LINES = 6  # The stylesheet has this many colours.
_MOST_BANDS = 3
_COLUMNS = 400
_MOST_DOTS = 40


@dataclass(frozen=True)
class Point:
    """From `x` on, the value is `y`, in the band from `low` to `high`."""

    x: float
    y: float
    low: float | None = None
    high: float | None = None


@dataclass(frozen=True)
class Line:
    """`points` are in the order of x."""

    name: str
    points: Sequence[Point]


@dataclass(frozen=True)
class _Drawn:
    name: str
    path: str
    band: str
    dots: list[tuple[str, str]]


def step_chart(
    lines: Sequence[Line],
    *,
    end: float,
    x_label: str,
    description: str,
    x_axis: Kind = "count",
    zone: tzinfo = UTC,
    from_zero: bool = False,
    short: bool = False,
    shaded_to: float = 0,
) -> Markup:
    """Draw the first `MOST_LINES` lines that have points, each up to x = `end`. Its size is bounded.

    x is a count from 1, or for "time" a POSIX time, labelled in `zone`. Past three lines only the first has
    its band. `description` is for screen readers. The plot is grey up to x = `shaded_to`.
    With nothing to draw, the result is empty.
    """
    shown = [line for line in lines if line.points][:MOST_LINES]
    if not shown:
        return Markup()
    xs = [point.x for line in shown for point in (line.points[0], line.points[-1])]
    x = across(x_axis, min(xs), max(end, *xs), zone)
    bands = len(shown) if len(shown) <= _MOST_BANDS else 1
    thinned = [_thinned(line.points, x, banded=place < bands) for place, line in enumerate(shown)]
    values = [it for points in thinned for point in points for it in (point.y, point.low, point.high)]
    y = upwards([value for value in values if value is not None] + [0.0] * from_zero)
    drawn = [_draw(line.name, points, x, y) for line, points in zip(shown, thinned, strict=True)]
    chart = environment().get_template("chart.html")
    return Markup(
        chart.render(
            lines=drawn,
            x_ticks=[(_percent(x.share(tick)), text) for tick, text in x.ticks],
            y_ticks=[(_percent(1 - y.share(tick)), text) for tick, text in y.ticks],
            x_label=x_label,
            description=description,
            short=short,
            shaded=_percent(x.share(shaded_to)) if shaded_to > x.start else None,
        )
    )


def _thinned(points: Sequence[Point], x: Axis, banded: bool) -> list[Point]:
    """The last point of each narrow column, with a band that covers all of that column's."""
    kept = []
    for _, column in groupby(points, lambda point: int(x.share(point.x) * _COLUMNS)):
        together = list(column)
        lows = [point.low for point in together if banded and point.low is not None]
        highs = [point.high for point in together if banded and point.high is not None]
        kept.append(Point(together[-1].x, together[-1].y, min(lows, default=None), max(highs, default=None)))
    return kept


def _draw(name: str, points: list[Point], x: Axis, y: Axis) -> _Drawn:
    edges = [_percent(x.share(point.x)) for point in points] + ["100"]

    def steps(values: Sequence[float], ends: list[str]) -> str:
        heights = [_percent(1 - y.share(value)) for value in values]
        return f"{ends[0]} {heights[0]}" + "".join(
            f"V{up}H{to}" for up, to in zip(heights, ends[1:], strict=True)
        )

    lows = [point.low for point in points if point.low is not None]
    highs = [point.high for point in points if point.high is not None]
    banded = len(lows) == len(highs) == len(points)
    band = f"M{steps(highs, edges)}L{steps(lows[::-1], edges[::-1])}Z" if banded else ""
    dots = [(edge, _percent(1 - y.share(point.y))) for edge, point in zip(edges, points, strict=False)]
    path = "M" + steps([point.y for point in points], edges)
    return _Drawn(name, path, band, dots if len(dots) <= _MOST_DOTS else [])


def _percent(share: float) -> str:
    return f"{round(share * 100, 2) + 0.0:g}"
