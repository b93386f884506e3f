import math

import pytest

from labapp.comparison.charts.log_scale import LogScale
from labapp.comparison.charts.marks import Axis, Level, Mark, Spread, figure_text, frontiers
from labapp.comparison.charts.tradeoff import Scale, tradeoff_figure
from sandboxes.bench import figures as bench

EXPOSURE = Scale("Calls", 20, higher_is_better=False)
CONTAINED = Scale("Probes", 100, higher_is_better=True)


def mark(title, cost, *values, job_done=True, **fields):
    levels = tuple(Level(value, f"level {value}", job_done) for value in values)
    return Mark(title, f"{title}'s boundary", Spread(cost, cost / 2, cost * 3, 9), "idle baseline", levels, **fields)


def figure(marks, scale=EXPOSURE):
    return tradeoff_figure(marks, Axis("Cold start", " ms"), scale, LogScale.around(marks))


def annotations(drawn, name):
    return [annotation for annotation in drawn.layout.annotations if annotation.name == name]


def frontier(marks, higher_is_better=False, start="cold"):
    return [point.mark.title for point in frontiers(marks, higher_is_better=higher_is_better)[start]]


def test_a_spread_is_the_median_and_the_middle_ninety_percent():
    assert Spread.of(range(101)) == Spread(50, 5, 95, 101)
    assert Spread.of([7]) == Spread(7, 7, 7, 1)
    assert Spread.of([10, 30]) == Spread(20, 10, 30, 2)


@pytest.mark.parametrize("count", [1, 2, 19, 20, 21, 100])
def test_the_chart_and_the_bench_agree_on_the_95th_percentile(count):
    values = [float(n * n) for n in range(count, 0, -1)]
    assert Spread.of(values).p95 == bench.Spread.of(values).p95


@pytest.mark.parametrize(("value", "text"), [(0.04321, "0.0432"), (1.0, "1"), (99.99, "100"), (12345.6, "12,346")])
def test_a_figure_has_no_exponent_and_no_false_precision(value, text):
    assert figure_text(value) == text


def test_the_frontier_leaves_out_what_is_beaten_on_both_axes():
    marks = [mark("slow", 9000, 8), mark("strong", 6000, 0), mark("cheap", 20, 20), mark("middle", 400, 8)]
    assert frontier(marks) == ["cheap", "middle", "strong"]
    assert frontier(marks, higher_is_better=True) == ["cheap"]


def test_costs_that_overlap_are_a_tie():
    assert frontier([mark("a", 5.3, 8), mark("b", 5.5, 8)]) == ["a", "b"]
    assert frontier([mark("weak", 5.3, 8), mark("strong", 5.5, 0)]) == ["strong"]
    [point] = frontiers([mark("cheap", 20, 142), mark("dear", 900, 140)], higher_is_better=False, tie=3)["cold"]
    assert point.mark.title == "cheap"


def test_a_frontier_joins_only_like_starts_and_no_emulated_time():
    marks = [mark("cold", 400, 8), mark("warm", 5, 0, start="warm"), mark("emulated", 9, 0, is_emulated=True)]
    assert (frontier(marks), frontier(marks, start="warm")) == (["cold"], ["warm"])


@pytest.mark.parametrize(("job_done", "expected"), [(True, ["best"]), (False, ["other"]), (None, ["other"])])
def test_only_what_did_the_honest_work_is_on_the_frontier(job_done, expected):
    marks = [mark("best", 2, 0, job_done=job_done), mark("other", 400, 8)]
    assert frontier(marks) == expected


def test_a_mark_is_its_median_on_a_log_axis_with_its_spread():
    drawn = figure([mark("box", 400, 8)])
    trace = next(drawn.select_traces({"name": "box"}))
    assert (trace.x, trace.y, trace.error_x.arrayminus, trace.error_x.array) == ((400,), (8,), (200,), (800,))
    assert drawn.layout.xaxis.type == "log"
    [label] = annotations(drawn, "label")
    assert (label.x, label.y) == (math.log10(400), 8)
    assert label.text.split("<br>")[1:] == ["400 ms"]
    assert "n = 9" in trace.hovertext[0]
    assert "box's boundary" in trace.hovertext[0]


def test_up_is_better_isolated_on_both_scales():
    bottom, top = figure([mark("box", 400, 8)], EXPOSURE).layout.yaxis.range
    assert top < 0 < 20 < bottom
    bottom, top = figure([mark("box", 400, 8)], CONTAINED).layout.yaxis.range
    assert bottom < 0 < 100 < top


def test_an_arrow_leads_from_the_first_level_to_the_second_where_they_differ():
    drawn = figure([mark("moves", 400, 20, 100), mark("stays", 2, 50, 50), mark("single", 9, 30)], CONTAINED)
    assert [(arrow.ay, arrow.y) for arrow in annotations(drawn, "arrow")] == [(20, 100)]


def test_failing_the_honest_work_shows_in_shape_and_words():
    drawn = figure([mark("useless", 2, 0, job_done=False), mark("useful", 400, 8)])
    assert [trace.marker.symbol for trace in drawn.data[1:]] == [("x",), ("circle",)]
    assert ["Honest work failed" in label.text for label in annotations(drawn, "label")] == [True, False]


def test_the_viewers_own_samples_lie_under_the_mark_and_within_the_axis():
    drawn = figure([mark("box", 400, 8, own_alone=(410, 420), own_overlapped=(90_000,))])
    assert [(trace.x, trace.y) for trace in drawn.data[1:]] == [((410, 420), (8, 8)), ((90_000,), (8,)), ((400,), (8,))]
    assert [(tie.x0, tie.x1, tie.y0) for tie in drawn.layout.shapes] == [(400, 90_000, 8)]
    assert drawn.layout.xaxis.range[1] > math.log10(90_000)


def test_markup_in_a_name_stays_text():
    text = str(figure([mark("<a href=x>", 400, 8, own_alone=(1,))]).to_plotly_json())
    assert "&lt;a href=x&gt;" in text
    assert "<a href" not in text


def test_a_cross_lies_under_a_dot_in_the_same_place_and_shows_around_it():
    cross, dot = figure([mark("useful", 65, 0), mark("useless", 65, 0, job_done=False)]).data[1:]
    assert (cross.name, dot.name) == ("useless", "useful")
    assert cross.marker.size[0] > dot.marker.size[0]


def test_a_restore_has_its_own_shape_and_an_arc_from_its_boot():
    boot = mark("boot", 4000, 0)
    drawn = figure([boot, mark("restore", 300, 0, start="restored", cold=boot)])
    [arc] = drawn.select_traces({"name": "arc"})
    assert (arc.x[0], arc.x[-1], arc.y[0], arc.y[-1]) == pytest.approx((4000, 300, 0, 0))
    assert max(arc.y) > 0
    assert [trace.marker.symbol for trace in drawn.data[3:]] == [("circle",), ("diamond",)]


def test_the_scale_makes_room_for_a_published_figure_unless_it_is_far_below_all_the_marks():
    span = LogScale.around([mark("box", 20, 8)], [0.005, 1, 9000])
    assert span.percent(0.005) < 0 < span.percent(1) < span.percent(9000) < 100
    assert span.ticks == [1, 10, 100, 1000, 10_000]
