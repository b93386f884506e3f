"""The Tradeoff figure. Up is more isolated and left is cheaper, in every view.

Colours are CSS variables and labels have no offsets: the browser, which knows the theme and the room, settles both.
"""

import math
import textwrap
from collections.abc import Sequence
from dataclasses import dataclass
from html import escape
from typing import Any

import plotly.graph_objects as go

from labapp.charts.marks import Axis, Level, Mark, Point, frontier

TEXT, MUTED, GRID, PAPER = (f"var(--chart-{name})" for name in ("text", "muted", "grid", "paper"))
MARK, FAILED, OWN = (f"var(--chart-{name})" for name in ("mark", "failed", "own"))

LABEL_CHARS = 32
JOB_WORDS = {True: "honest work done", False: "honest work failed", None: "honest work not tried"}
# Hollow symbols are kept for published figures.
_JOB_STYLES = {True: ("circle", MARK), False: ("x", FAILED), None: ("square", MUTED)}


@dataclass(frozen=True)
class Scale:
    """The isolation axis, from 0 to `top`."""

    title: str
    top: float
    higher_is_better: bool
    suffix: str = ""


def tradeoff_figure(marks: Sequence[Mark], cost: Axis, scale: Scale) -> go.Figure:
    # Later traces lie on top. A cross over a dot would say that the dot's provider failed too.
    failed_first = sorted(marks, key=lambda mark: mark.levels[-1].job_done is not False)
    traces = [
        _frontier_trace(frontier(marks, higher_is_better=scale.higher_is_better)),
        *(trace for mark in marks for trace in _own_traces(mark, cost)),
        *(_mark_trace(mark, cost) for mark in failed_first),
    ]
    layout = {
        "template": {},
        "showlegend": False,
        "dragmode": False,
        "hovermode": "closest",
        "paper_bgcolor": PAPER,
        "plot_bgcolor": PAPER,
        "font": {"color": MUTED, "size": 13},
        "hoverlabel": {"bgcolor": PAPER, "bordercolor": MUTED, "font": {"color": TEXT}, "align": "left"},
        "margin": {"l": 62, "r": 8, "t": 8, "b": 52},
        "xaxis": _cost_axis(marks, cost),
        "yaxis": _isolation_axis(scale),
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


def _mark_trace(mark: Mark, cost: Axis) -> go.Scatter:
    spread, count = mark.cost, len(mark.levels)
    symbols, colours = zip(*(_JOB_STYLES[level.job_done] for level in mark.levels), strict=True)
    # A cross is the larger, so that its arms show from under a dot.
    sizes = [size + 4 * (symbol == "x") for size, symbol in zip([11, 17][-count:], symbols, strict=True)]
    rim = {"color": PAPER, "width": 1.5}
    return go.Scatter(
        name=_text(mark.title),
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
    job_done = mark.levels[-1].job_done
    details = [mark.boundary, f"{cost.show(mark.cost.median)}, n = {mark.cost.n}", mark.note]
    lines = [
        _text(line) for detail in details for line in textwrap.wrap(detail, LABEL_CHARS, max_lines=2, placeholder="…")
    ]
    if not job_done:
        lines.append(f'<b style="color:{_JOB_STYLES[job_done][1]}">{JOB_WORDS[job_done].capitalize()}</b>')
    return {
        "name": "label",
        "text": "<br>".join([f'<b style="color:{TEXT}">{_text(mark.title)}</b>', *lines]),
        "font": {"size": 12},
        "bgcolor": PAPER,
        "align": "left",
        "arrowhead": 0,
        "arrowwidth": 1,
        "arrowcolor": MUTED,
        "standoff": 10,
        **_at(mark),
    }


def _cost_axis(marks: Sequence[Mark], cost: Axis) -> dict[str, Any]:
    values = [x for mark in marks for x in (mark.cost.p5, mark.cost.p95, *mark.own_alone, *mark.own_overlapped)]
    low, high = math.log10(min(values)), math.log10(max(values))
    room = max(0.12 * (high - low), 0.2)
    steps = (1, 2, 5) if high - low < 1.5 else (1, 3)
    ticks = [step * 10.0**power for power in range(math.floor(low - room), math.ceil(high + room)) for step in steps]
    return {
        "type": "log",
        "title": {"text": f"{cost.title} ({cost.unit.strip()}, log scale)", "font": {"size": 13}},
        "range": [low - room, high + room],
        "tickvals": ticks,
        "ticktext": [f"{tick:,g}" for tick in ticks],
        "tickangle": 0,
        "gridcolor": GRID,
        "fixedrange": True,
    }


def _isolation_axis(scale: Scale) -> dict[str, Any]:
    # The strongest providers gather at the top, so their labels get room above them.
    bottom, top = (-0.1, 1.24) if scale.higher_is_better else (1.1, -0.24)
    return {
        "title": {"text": scale.title, "standoff": 6, "font": {"size": 13}},
        "range": [bottom * scale.top, top * scale.top],
        "tickvals": sorted({round(scale.top * quarter / 4) for quarter in range(5)}),
        "ticksuffix": scale.suffix,
        "gridcolor": GRID,
        "zeroline": False,
        "fixedrange": True,
    }
