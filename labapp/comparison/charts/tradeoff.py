"""The Tradeoff figure. Up is more isolated and left is cheaper, in every view.

Colours are CSS variables and labels have no offsets: the browser, which knows the theme and the room, settles both.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from html import escape
from typing import Any

import plotly.graph_objects as go

from labapp.comparison.charts.log_scale import LogScale
from labapp.comparison.charts.marks import Axis, Level, Mark, Point, frontiers

TEXT, MUTED, GRID, PAPER = (f"var(--chart-{name})" for name in ("text", "muted", "grid", "paper"))
MARK, FAILED, OWN, RESTORED = (f"var(--chart-{name})" for name in ("mark", "failed", "own", "restored"))

ARC_STEPS = 16
CROWD = 7  # From this many marks, the chart makes more room for labels.
JOB_WORDS = {True: "honest work done", False: "honest work failed", None: "honest work not tried"}
# Hollow symbols are kept for published figures.
_JOB_STYLES = {True: ("circle", MARK), False: ("x", FAILED), None: ("square", MUTED)}
_START_SYMBOLS = {"restored": "diamond", "warm": "triangle-left"}


@dataclass(frozen=True)
class Scale:
    """The isolation axis, from 0 to `top`."""

    title: str
    top: float
    higher_is_better: bool
    suffix: str = ""
    is_ladder: bool = False  # Each provider has a height of its own.
    tie: float = 0  # Two measurements of one provider can differ by this much.

    def frontiers(self, marks: Sequence[Mark]) -> dict[str, list[Point]]:
        return frontiers(marks, higher_is_better=self.higher_is_better, tie=self.tie)


def tradeoff_figure(marks: Sequence[Mark], cost: Axis, scale: Scale, span: LogScale) -> go.Figure:
    # Later traces lie on top. A cross over a dot would say that the dot's provider failed too.
    failed_first = sorted(marks, key=lambda mark: mark.levels[-1].job_done is not False)
    shortcuts = [(mark, mark.cold) for mark in marks if mark.cold]
    traces = [
        *map(_frontier_trace, scale.frontiers(marks).values()),
        *(_arc(mark, cold, scale, depth) for depth, (mark, cold) in enumerate(shortcuts, 2)),
        *(trace for mark in marks for trace in _own_traces(mark, cost)),
        *(_mark_trace(mark, cost, marks.index(mark)) for mark in failed_first),
    ]
    layout = {
        "template": {},
        "showlegend": False,
        "dragmode": False,
        "hovermode": "closest",
        "paper_bgcolor": PAPER,
        "plot_bgcolor": PAPER,
        "font": {"color": MUTED, "size": 14},
        "hoverlabel": {"bgcolor": PAPER, "bordercolor": MUTED, "font": {"color": TEXT}, "align": "left"},
        # The lane of published figures lines up with these margins, in tradeoff.css.
        "margin": {"l": 62, "r": 8, "t": 8, "b": 52},
        "xaxis": _cost_axis(span, cost),
        "yaxis": _isolation_axis(scale, len(marks)),
        "shapes": [_tie(mark) for mark in marks if mark.own_alone or mark.own_overlapped],
        "annotations": [*(_arrow(mark) for mark in marks if _moves(mark)), *(_label(mark, cost) for mark in marks)],
    }
    return go.Figure(traces, layout)


def _text(words: str) -> str:
    """Plotly reads its own subset of HTML in any text."""
    return escape(words, quote=False)


def _frontier_trace(points: Sequence[Point]) -> go.Scatter:
    return go.Scatter(
        name="frontier",
        x=[point.mark.cost.median for point in points],
        y=[point.level.value for point in points],
        mode="lines+markers",
        line={"color": MARK, "width": 1.5, "dash": "dot"},
        marker={"color": MARK, "size": 30, "opacity": 0.22},
        hoverinfo="skip",
    )


def _arc(mark: Mark, cold: Mark, scale: Scale, depth: int) -> go.Scatter:
    """Each sags to its own depth, because a straight line would run through every other mark of the same height."""
    sag = 0.02 * depth * scale.top * (-1 if scale.higher_is_better else 1)
    start, end = _at(cold), _at(mark)
    shares = [step / ARC_STEPS for step in range(ARC_STEPS + 1)]
    return go.Scatter(
        name="arc",
        x=[10 ** (start["x"] + share * (end["x"] - start["x"])) for share in shares],
        y=[start["y"] + share * (end["y"] - start["y"]) + sag * 4 * share * (1 - share) for share in shares],
        mode="lines",
        line={"color": RESTORED, "width": 1.5, "shape": "spline"},
        hoverinfo="skip",
    )


def _style(mark: Mark, level: Level) -> tuple[str, str]:
    symbol, colour = _JOB_STYLES[level.job_done]
    return symbol if level.job_done is False else _START_SYMBOLS.get(mark.start, symbol), colour


def _mark_trace(mark: Mark, cost: Axis, place: int) -> go.Scatter:
    spread, count = mark.cost, len(mark.levels)
    symbols, colours = zip(*(_style(mark, level) for level in mark.levels), strict=True)
    # A cross is the larger, so that its arms show from under a dot.
    sizes = [size + 4 * (symbol == "x") for size, symbol in zip([11, 17][-count:], symbols, strict=True)]
    rim = {"color": PAPER, "width": 1.5}
    return go.Scatter(
        name=_text(mark.title),
        meta=f"calls-{place}" if mark.calls else None,  # What a click on it opens.
        x=[spread.median] * count,
        y=[level.value for level in mark.levels],
        mode="markers",
        marker={"symbol": symbols, "color": colours, "size": sizes, "opacity": 1, "line": rim},
        error_x={
            "array": [spread.p95 - spread.median] * count,
            "arrayminus": [spread.median - spread.p5] * count,
            "color": MUTED,
            "thickness": 1.5,
            "width": 5,
        },
        hovertext=[_hover(mark, level, cost) for level in mark.levels],
        hoverinfo="text",
    )


def _hover(mark: Mark, level: Level, cost: Axis) -> str:
    spread = mark.cost
    lines = (
        f"{cost.show(spread.median)} ({cost.show(spread.p5)} to {cost.show(spread.p95)})",
        f"n = {spread.n}, {mark.source}",
        level.text,
        JOB_WORDS[level.job_done],
        *filter(None, (mark.boundary, mark.note)),
    )
    return "<br>".join([f"<b>{_text(mark.title)}</b> {_text(level.posture)}", *map(_text, lines)])


def _own_traces(mark: Mark, cost: Axis) -> list[go.Scatter]:
    kinds = (("alone", mark.own_alone, "line-ns"), ("beside other runs", mark.own_overlapped, "line-ne"))
    return [
        go.Scatter(
            name=f"yours, {words}",
            x=values,
            y=[mark.levels[-1].value] * len(values),
            mode="markers",
            marker={"symbol": symbol, "size": 11, "line": {"color": OWN, "width": 2}},
            hovertext=[f"Your run on {_text(mark.title)}, {words}<br>{cost.show(value)}" for value in values],
            hoverinfo="text",
        )
        for words, values, symbol in kinds
        if values
    ]


def _tie(mark: Mark) -> dict[str, Any]:
    """Providers can share a height, so a line says whose the viewer's samples are."""
    values, y = (mark.cost.median, *mark.own_alone, *mark.own_overlapped), mark.levels[-1].value
    ends = {"x0": min(values), "x1": max(values), "y0": y, "y1": y}
    return {"type": "line", "layer": "between", "line": {"color": OWN, "width": 1}, **ends}


def _moves(mark: Mark) -> bool:
    return mark.levels[0].value != mark.levels[-1].value


def _at(mark: Mark) -> dict[str, float]:
    # On a log axis, an annotation is placed by its logarithm.
    return {"x": math.log10(mark.cost.median), "y": mark.levels[-1].value}


def _arrow(mark: Mark) -> dict[str, Any]:
    tail = {"ax": _at(mark)["x"], "ay": mark.levels[0].value, "axref": "x", "ayref": "y"}
    style = {"arrowhead": 2, "arrowwidth": 1.5, "arrowsize": 1.3, "arrowcolor": MUTED, "standoff": 10}
    return {"name": "arrow", "text": "", "startstandoff": 6, **_at(mark), **tail, **style}


def _label(mark: Mark, cost: Axis) -> dict[str, Any]:
    """Its name comes first: where there is too little room, the browser drops the other lines."""
    lines = [cost.show(mark.cost.median)]
    if mark.levels[-1].job_done is False:
        lines.append(f'<span style="color:{FAILED}">{JOB_WORDS[False].capitalize()}</span>')
    return {
        "name": "label",
        "text": "<br>".join([f'<b style="color:{TEXT}">{_text(mark.title)}</b>', *lines]),
        "font": {"size": 14},
        "bgcolor": PAPER,
        "align": "left",
        "arrowhead": 0,
        "arrowwidth": 1,
        "arrowcolor": MUTED,
        "standoff": 10,
        **_at(mark),
    }


def _cost_axis(span: LogScale, cost: Axis) -> dict[str, Any]:
    return {
        "type": "log",
        "title": {"text": f"{cost.title} ({cost.unit.strip()}, log scale)", "font": {"size": 14}},
        "range": [span.low, span.high],
        "tickvals": span.ticks,
        "ticktext": [f"{tick:,g}" for tick in span.ticks],
        "tickangle": 0,
        "gridcolor": GRID,
        "fixedrange": True,
    }


def _isolation_axis(scale: Scale, mark_count: int) -> dict[str, Any]:
    # The strongest providers gather at the top, so their labels get room above them.
    room = 0.06 if scale.is_ladder else 0.42 if mark_count >= CROWD else 0.24
    bottom, top = (-0.1, 1 + room) if scale.higher_is_better else (1.1, -room)
    return {
        "title": {"text": scale.title, "standoff": 6, "font": {"size": 14}},
        "range": [bottom * scale.top, top * scale.top],
        "tickvals": sorted({round(scale.top * quarter / 4) for quarter in range(5)}),
        "ticksuffix": scale.suffix,
        "gridcolor": GRID,
        "zeroline": False,
        "fixedrange": True,
    }
