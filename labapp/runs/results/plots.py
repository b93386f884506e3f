"""A run's use of resources, as small line plots. They are plain SVG, so the Run page loads no charting library."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

from sandboxes.report import Report, Sample

WIDTH, HEIGHT = 300, 80
HEADROOM = 1.12
# The kernel adds CPU time in ticks, so a rate over a shorter span would be mostly noise.
CPU_SPAN_MS = 200

Points = list[tuple[float, float]]


@dataclass(frozen=True)
class Plot:
    title: str
    unit: str
    peak: float
    cap: float | None  # Only one that was enforced.
    cap_y: float
    line: str
    area: str
    start_ms: float
    end_ms: float


def resource_plots(report: Report) -> list[Plot]:
    samples = report.samples
    series = (
        ("CPU", "cores", "cpus", _cores(samples)),
        ("Memory", "MB", "memory_mb", [(sample.at_ms, sample.memory_mb) for sample in samples]),
        ("Processes", "", "pids", [(sample.at_ms, float(sample.processes)) for sample in samples]),
        ("Workspace", "MB", "disk_mb", [(sample.at_ms, sample.disk_mb) for sample in samples]),
    )
    return [
        _plot(title, unit, None if key in report.not_enforced else getattr(report.posture, key), points)
        for title, unit, key, points in series
        if len(points) > 1 and points[-1][0] > points[0][0]
    ]


def _cores(samples: Sequence[Sample]) -> Points:
    spaced = list(samples[:1])
    for sample in samples:
        if sample.at_ms - spaced[-1].at_ms >= CPU_SPAN_MS:
            spaced.append(sample)
    return [
        (at_ms, max(0, after.cpu_s - before.cpu_s) * 1000 / (after.at_ms - before.at_ms))
        for before, after in pairwise(spaced)
        for at_ms in (before.at_ms, after.at_ms)
    ]


def _plot(title: str, unit: str, cap: float | None, points: Points) -> Plot:
    start_ms, end_ms = points[0][0], points[-1][0]
    peak = max(value for _, value in points)
    top = max(peak, cap or 0, 1) * HEADROOM

    def y(value: float) -> float:
        return round(HEIGHT * (1 - value / top), 1)

    line = " ".join(f"{WIDTH * (at_ms - start_ms) / (end_ms - start_ms):.1f},{y(value)}" for at_ms, value in points)
    return Plot(title, unit, peak, cap, y(cap or 0), line, f"0,{HEIGHT} {line} {WIDTH},{HEIGHT}", start_ms, end_ms)
