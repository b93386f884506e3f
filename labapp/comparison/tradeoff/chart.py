"""One view of the measured series: its marks, its figure, and what it leaves out."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from labapp.comparison.charts.log_scale import LogScale
from labapp.comparison.charts.marks import Level, Mark, Point, Spread, frontier
from labapp.comparison.charts.tradeoff import CROWD, Scale, tradeoff_figure
from labapp.comparison.tradeoff.published import Lane, lane_of, published
from labapp.comparison.tradeoff.series import CLASS_SOURCES, COMPARED_POSTURES, COSTS, Kind, Series, Source

ISOLATIONS = {"exposure": "Kernel exposure", "probes": "Probes contained"}
BORROWED_HEIGHT = "Height taken from its cold start"


@dataclass(frozen=True)
class Chart:
    marks: list[Mark]
    frontier: list[Point]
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


def chart_of(all_series: Sequence[Series], isolation: str, cost: str) -> Chart:
    marks, left_out = _marks(all_series, isolation, cost)
    if not marks:
        return Chart([], [], None, left_out, None)
    scale = _scale(all_series, isolation)
    span = LogScale.around(marks, (figure.value for figure in published(cost)))
    figure = tradeoff_figure(marks, COSTS[cost], scale, span).to_plotly_json()
    return Chart(marks, frontier(marks, higher_is_better=scale.higher_is_better), figure, left_out, lane_of(cost, span))


def _marks(all_series: Sequence[Series], isolation: str, cost: str) -> tuple[list[Mark], list[tuple[str, str]]]:
    """A cold start comes before the provider's other kinds in `all_series`."""
    marks: dict[Kind, Mark] = {}
    left_out = []
    for series in all_series:
        cold = marks.get(series.kind._replace(start="cold"))
        levels = _exposure_levels(series) if isolation == "exposure" else _containment_levels(series)
        note = _note(series, isolation)
        if cold and not levels:
            last = cold.levels[-1]
            levels, note = (replace(last, text=f"When cold: {last.text}", job_done=series.job_done),), BORROWED_HEIGHT
        if levels and (source := series.best_source(cost)):
            marks[series.kind] = replace(_mark(series, cost, source, levels), note=note, cold=cold)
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
    calls = max((series.exposure.of for series in all_series if series.exposure), default=0)
    return Scale(f"Calls that reach the host kernel, of {calls}", calls, higher_is_better=False)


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


def _note(series: Series, isolation: str) -> str:
    if isolation == "probes" and len(series.containment) == 1:
        return f"{next(iter(series.containment))} only"
    # A label has room for one sentence. The whole note stands beside the chart.
    return series.exposure.note.split(". ")[0].rstrip(".") if isolation == "exposure" and series.exposure else ""


def _mark(series: Series, cost: str, source: Source, levels: tuple[Level, ...]) -> Mark:
    return Mark(
        title=series.title,
        boundary=series.boundary,
        cost=Spread.of(series.values(cost, source)),
        source=source.value,
        levels=levels,
        start=series.kind.start,
        own_alone=series.values(cost, Source.OWN),
        own_overlapped=series.values(cost, Source.OWN_OVERLAPPED),
    )
