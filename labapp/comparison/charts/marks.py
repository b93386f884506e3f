"""What a chart of cost against isolation is drawn from."""

import math
import statistics
from collections.abc import Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class Spread:
    """The bounds are by nearest rank, as the bench's are, so each is a value that was observed."""

    median: float
    p5: float
    p95: float
    n: int

    @classmethod
    def of(cls, values: Sequence[float]) -> "Spread":
        p5, p95 = (sorted(values)[math.ceil(len(values) * percent / 100) - 1] for percent in (5, 95))
        return cls(statistics.median(values), p5, p95, len(values))


@dataclass(frozen=True)
class Axis:
    title: str
    unit: str

    def show(self, value: float) -> str:
        return f"{figure_text(value)}{self.unit}"


@dataclass(frozen=True)
class Level:
    """One measure of a provider's isolation. `job_done` is None until the honest work has been tried."""

    value: float
    text: str
    job_done: bool | None
    posture: str = ""


@dataclass(frozen=True)
class Mark:
    """One kind of sample of one provider. With two levels, an arrow leads from the first to the second."""

    title: str
    boundary: str
    cost: Spread
    source: str
    levels: tuple[Level, ...]
    note: str = ""
    own_alone: tuple[float, ...] = ()
    own_overlapped: tuple[float, ...] = ()
    start: str = "cold"
    cold: "Mark | None" = None  # The same sandbox's cold start, if this is another kind.


@dataclass(frozen=True)
class Point:
    mark: Mark
    level: Level


def figure_text(value: float) -> str:
    """Three significant digits, which is more than a timing can be trusted for, and never an exponent."""
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def frontier(marks: Sequence[Mark], *, higher_is_better: bool) -> list[Point]:
    """The points that did the honest work, and that no other such point beats on both axes. Cheapest first."""
    sign = 1 if higher_is_better else -1
    usable = [Point(mark, level) for mark in marks for level in mark.levels if level.job_done]
    best: list[Point] = []
    for point in sorted(usable, key=lambda point: (point.mark.cost.median, -sign * point.level.value)):
        if not best or sign * point.level.value > sign * best[-1].level.value:
            best.append(point)
    return best
