import re
from itertools import pairwise

import pytest
from bs4 import BeautifulSoup
from hypothesis import example, given
from hypothesis import strategies as st

from peekless._report.html.axes import across, upwards
from peekless._report.html.chart import Line, Point, step_chart


def drawn(points, **options):
    chart = step_chart([Line("a", points)], x_label="x", description="d", **options)
    return BeautifulSoup(chart, "html.parser")


@given(st.lists(st.floats(-1e150, 1e150), min_size=1, max_size=4))
def test_the_vertical_axis_holds_every_value_under_distinct_labels(values):
    axis = upwards(values)
    assert all(-1e-5 <= axis.share(value) <= 1 + 1e-5 for value in values)
    assert 2 <= len(axis.ticks) == len({text for _, text in axis.ticks}) <= 9


@given(st.sampled_from(["count", "log", "time"]), st.integers(1, 2 * 10**9), st.integers(0, 10**9))
def test_the_horizontal_axis_has_few_labels_and_all_on_it(kind, start, span):
    axis = across(kind, start, start + span)
    assert len(axis.ticks) <= 5
    assert all(-1e-5 <= axis.share(value) < 1 for value in [start, start + span, *dict(axis.ticks)])


@given(st.integers(1, 2 * 10**9), st.integers(1, 10**3) | st.integers(1, 10**9))
@example(1, 4)
@example(301, 250)
def test_the_time_axis_has_a_label_and_on_a_phone_none_touch(start, span):
    axis = across("time", start, start + span)
    places = [axis.share(tick) for tick, _ in axis.ticks]
    assert places and all(right - left > 0.3 for left, right in pairwise(places))


def test_points_are_drawn_at_the_height_of_their_labels():
    chart = drawn([Point(1, 0.2, 0.1, 0.3), Point(5, 0.6, 0.5, 0.7)], end=9)
    height = {label.text: label["y"].rstrip("%") for label in chart.select("text.y")}
    assert re.findall(r"V([\d.]+)", chart.select_one(".line")["d"]) == [height["0.2"], height["0.6"]]
    assert re.findall(r"V([\d.]+)", chart.select_one(".band")["d"]) == [
        height[f"0.{it}"] for it in (3, 7, 5, 1)
    ]


def test_thinning_never_narrows_a_band():
    points = [Point(x, 0.5, 0.0 if x == 5001 else 0.4, 0.6) for x in range(1, 10_001)]
    band = drawn(points, end=10_000).select_one(".band")["d"]
    assert "V100H" in band and len(band) < 12_000


@pytest.mark.parametrize("lines", [[], [Line("a", [])]])
def test_no_points_make_no_chart(lines):
    assert step_chart(lines, end=1, x_label="x", description="d") == ""
