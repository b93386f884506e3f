"""The chart's data as rows: one for each kind of sample and each source."""

import csv
import io
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from labapp.comparison.charts.marks import Axis, Spread, figure_text
from labapp.comparison.tradeoff.series import COMPARED_POSTURES, COSTS, Kind, Series, Source
from labapp.courses.formulas import as_text
from sandboxes.report import EMULATED

COST_COLUMNS = {cost: f"{cost}_slow_down" for cost in COSTS} | {
    "cold_start": "cold_start_ms",
    "idle_memory": "idle_memory_mb",
}
_SPREAD_FIELDS = ("median", "p5", "p95", "n")
_CONTAINMENT_FIELDS = ("contained", "breached", "inconclusive", "not_applicable", "job_done")
COLUMNS = (
    *Kind._fields,
    "boundary",
    "source",
    *(f"{COST_COLUMNS[cost]}_{name}" for cost in COSTS for name in _SPREAD_FIELDS),
    "exposure_reached",
    "exposure_of",
    "exposure_note",
    *(f"{posture}_{name}" for posture in COMPARED_POSTURES for name in _CONTAINMENT_FIELDS),
    "host_surface_calls",
)


@dataclass(frozen=True)
class Figure:
    """A spread in its unit, for a table's cell."""

    axis: Axis
    spread: Spread
    source: Source
    is_emulated: bool

    @property
    def median(self) -> str:
        return self.axis.show(self.spread.median)

    @property
    def is_baseline(self) -> bool:
        return self.source == Source.BASELINE

    @property
    def in_words(self) -> str:
        """For a sentence, with all that qualifies it."""
        notes = [
            EMULATED * self.is_emulated,
            f"n\N{NO-BREAK SPACE}=\N{NO-BREAK SPACE}{self.spread.n}",
            "" if self.is_baseline else self.source,
        ]
        return f"{self.median} ({', '.join(filter(None, notes))})"

    @property
    def bounds(self) -> str:
        return f"{figure_text(self.spread.p5)}\N{EN DASH}{figure_text(self.spread.p95)}" if self.spread.n > 1 else ""


@dataclass(frozen=True)
class Row:
    series: Series
    source: Source

    @property
    def figures(self) -> list[Figure | None]:
        return [figure_of(self.series, cost, self.source) for cost in COSTS]


def figure_of(series: Series, cost: str, source: Source | None) -> Figure | None:
    spread = series.spread(cost, source) if source else None
    return Figure(COSTS[cost], spread, source, series.kind.is_emulated) if spread and source else None


def rows_of(all_series: Sequence[Series]) -> list[Row]:
    return [Row(series, source) for series in all_series for source in Source if source in series.samples]


def as_csv(all_series: Sequence[Series]) -> str:
    return csv_text([COLUMNS, *map(_values, rows_of(all_series))])


def csv_text(rows: Iterable[Iterable[object]]) -> str:
    text = io.StringIO()
    csv.writer(text).writerows(map(_cell, row) for row in rows)
    return text.getvalue()


def _values(row: Row) -> list[object]:
    series = row.series
    return [
        *series.kind,
        series.boundary,
        row.source.value,
        *(value for cost in COSTS for value in _fields(series.spread(cost, row.source), _SPREAD_FIELDS)),
        *_fields(series.exposure, ("reached", "of", "note")),
        *(value for name in COMPARED_POSTURES for value in _fields(series.containment.get(name), _CONTAINMENT_FIELDS)),
        *_fields(series.surface, ("calls",)),
    ]


def _fields(measured: object, names: Sequence[str]) -> list[object]:
    return [getattr(measured, name) if measured else None for name in names]


def _cell(value: object) -> object:
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, float):
        return round(value, 3)
    return as_text(value) if isinstance(value, str) else value
