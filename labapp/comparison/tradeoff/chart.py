"""One view of the measured series: its marks, its figure, and what it leaves out."""

import math
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from typing import Any

from labapp.comparison.charts.log_scale import LogScale
from labapp.comparison.charts.marks import Axis, Level, Mark, Point, Spread
from labapp.comparison.charts.tradeoff import CROWD, Scale, tradeoff_figure
from labapp.comparison.tradeoff.published import Lane, lane_of, published
from labapp.comparison.tradeoff.series import CLASS_SOURCES, COMPARED_POSTURES, COSTS, Kind, Series, Source
from sandboxes.prose import listed

ISOLATIONS = {"surface": "Host surface", "exposure": "Kernel exposure", "probes": "Probes contained"}
LAYERS = {"warm": "Warm starts", "restored": "Restored starts", "own": "Your runs", "published": "Published figures"}
SURFACE_STEP = 40  # The axis ends on a multiple of it, so that its ticks are round.
SURFACE_TIE = 3
BORROWED_HEIGHT = "Height taken from its cold start"


@dataclass(frozen=True)
class Chart:
    marks: list[Mark]
    frontiers: dict[str, list[Point]]  # By kind of start.
    sentence: str
    figure: dict[str, Any] | None
    left_out: list[tuple[str, str]]  # Each series with no mark, and why.
    lane: Lane | None

    @property
    def is_crowded(self) -> bool:
        return len(self.marks) >= CROWD

    @property
    def starts(self) -> set[str]:
        return {mark.start for mark in self.marks}

    @property
    def borrowers(self) -> list[Mark]:
        return [mark for mark in self.marks if mark.note == BORROWED_HEIGHT]

    @property
    def unusable(self) -> list[Mark]:
        return [mark for mark in self.marks if {level.job_done for level in mark.levels} - {None} == {False}]

    @property
    def has_untried(self) -> bool:
        return any(level.job_done is None for mark in self.marks for level in mark.levels)

    @property
    def has_own(self) -> bool:
        return any(mark.own_alone or mark.own_overlapped for mark in self.marks)

    @property
    def without_baseline(self) -> list[Mark]:
        return [mark for mark in self.marks if mark.source != Source.BASELINE]

    @property
    def by_source(self) -> dict[str, list[str]]:
        """The marks' titles, the class's first."""
        sources = dict.fromkeys((*CLASS_SOURCES, *Source))
        titles = {source.value: [mark.title for mark in self.marks if mark.source == source] for source in sources}
        return {source: named for source, named in titles.items() if named}


def chart_of(all_series: Sequence[Series], isolation: str, cost: str, layers: Collection[str] = ()) -> Chart:
    """With no `layers`, it has the cold starts alone."""
    shown = [series for series in all_series if series.kind.start in ("cold", *layers)]
    marks, left_out = _marks(shown, isolation, cost, with_own="own" in layers)
    if not marks:
        return Chart([], {}, "", None, left_out, None)
    scale, has_lane = _scale(shown, isolation), "published" in layers
    span = LogScale.around(marks, (figure.value for figure in published(cost) if has_lane))
    figure = tradeoff_figure(marks, COSTS[cost], scale, span).to_plotly_json()
    best = scale.frontiers(marks)
    sentence = _sentence(sorted(best.get("cold", []), key=lambda point: marks.index(point.mark)), COSTS[cost], scale)
    return Chart(marks, best, sentence, figure, left_out, lane_of(cost, span) if has_lane else None)


def _sentence(frontier: Sequence[Point], cost: Axis, scale: Scale) -> str:
    """Reads the cold starts' frontier, from its least isolated point to its most. Of a tie, it names the first."""
    if not frontier:
        return ""
    ordered = sorted(frontier, key=lambda point: point.level.value, reverse=not scale.higher_is_better)
    most = ordered[-1]
    least = next(point for point in frontier if abs(point.level.value - ordered[0].level.value) <= scale.tie)
    if abs(least.level.value - most.level.value) <= scale.tie:
        names = listed([point.mark.title for point in frontier])
        return f"Of those that did the honest work, nothing was shown to beat {names}: {most.level.text}."
    gain = f"from {least.level.value:.0f}{scale.suffix} to {most.level.value:.0f}{scale.suffix}"
    price = f"from {cost.show(least.mark.cost.median)} to {cost.show(most.mark.cost.median)}"
    return (
        f"Going from {least.mark.title} to {most.mark.title} takes the {scale.title[0].lower()}{scale.title[1:]} "
        f"{gain}, and the {cost.title.replace('CPU', 'processor').lower()} {price}."
    )


def _marks(
    all_series: Sequence[Series], isolation: str, cost: str, *, with_own: bool
) -> tuple[list[Mark], list[tuple[str, str]]]:
    """A cold start comes before the provider's other kinds in `all_series`."""
    marks: dict[Kind, Mark] = {}
    left_out = []
    for series in all_series:
        cold = marks.get(series.kind._replace(start="cold"))
        levels = _LEVELS[isolation](series)
        note = _note(series, isolation)
        if cold and not levels:
            last = cold.levels[-1]
            levels, note = (replace(last, text=f"When cold: {last.text}", job_done=series.job_done),), BORROWED_HEIGHT
        if levels and (source := series.best_source(cost)):
            counted = {
                "surface": series.surface and series.surface.names,
                "exposure": series.exposure and series.exposure.calls,
            }
            mark = replace(
                _mark(series, cost, source, levels), note=note, cold=cold, calls=counted.get(isolation) or ()
            )
            marks[series.kind] = mark if with_own else replace(mark, own_alone=(), own_overlapped=())
        else:
            left_out.append((series.title, _gap(series, cost, COSTS[cost].title if levels else ISOLATIONS[isolation])))
    return list(marks.values()), left_out


def exposure_notes(all_series: Sequence[Series]) -> dict[str, list[str]]:
    """Each note once, with the series that share it."""
    notes: dict[str, list[str]] = {}
    for series in all_series:
        if series.exposure and series.exposure.note:
            notes.setdefault(series.exposure.note, []).append(series.title)
    return notes


def _gap(series: Series, cost: str, measure: str) -> str:
    return "It cannot do this kind of work." if series.cannot_do(cost) else f"{measure} has not been measured."


def _scale(all_series: Sequence[Series], isolation: str) -> Scale:
    if isolation == "probes":
        return Scale("Probes contained", 100, higher_is_better=True, suffix="%")
    if isolation == "surface":
        most = max(series.surface.calls for series in all_series if series.surface)
        top = SURFACE_STEP * math.ceil(most / SURFACE_STEP)
        return Scale("Kinds of call made on the host", top, higher_is_better=False, is_ladder=True, tie=SURFACE_TIE)
    calls = max((series.exposure.of for series in all_series if series.exposure), default=0)
    return Scale("Test calls that reach the host", calls, higher_is_better=False)


def _surface_levels(series: Series) -> tuple[Level, ...]:
    if not (surface := series.surface):
        return ()
    return (Level(surface.calls, f"{surface.calls} kinds of call on the host", series.job_done),)


def _exposure_levels(series: Series) -> tuple[Level, ...]:
    if not (exposure := series.exposure):
        return ()
    return (Level(exposure.reached, f"{exposure.reached} of {exposure.of} calls reach the kernel", series.job_done),)


def _containment_levels(series: Series) -> tuple[Level, ...]:
    return tuple(
        Level(result.percent, f"{result.contained} of {result.of} probes contained", result.job_done, posture)
        for posture in COMPARED_POSTURES
        if (result := series.containment.get(posture))
    )


_LEVELS = {"surface": _surface_levels, "exposure": _exposure_levels, "probes": _containment_levels}


def _note(series: Series, isolation: str) -> str:
    if isolation == "probes" and len(series.containment) == 1:
        return f"{next(iter(series.containment))} only"
    # A hover has room for one sentence. The whole note stands beside the chart.
    return series.exposure.note.split(". ")[0].rstrip(".") if isolation == "exposure" and series.exposure else ""


def _mark(series: Series, cost: str, source: Source, levels: tuple[Level, ...]) -> Mark:
    return Mark(
        title=series.title,
        boundary=series.boundary,
        cost=Spread.of(series.values(cost, source)),
        source=source.value,
        levels=levels,
        start=series.kind.start,
        is_emulated=series.kind.is_emulated and cost != "idle_memory",
        own_alone=series.values(cost, Source.OWN),
        own_overlapped=series.values(cost, Source.OWN_OVERLAPPED),
    )
