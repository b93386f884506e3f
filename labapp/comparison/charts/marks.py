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
    is_emulated: bool = False  # Its cost is a time that a real processor would not take.
    calls: tuple[str, ...] = ()  # Those that its level counts.


@dataclass(frozen=True)
class Point:
    mark: Mark
    level: Level


def figure_text(value: float) -> str:
    """Three significant digits, which is more than a timing can be trusted for, and never an exponent."""
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def frontiers(marks: Sequence[Mark], *, higher_is_better: bool, tie: float = 0) -> dict[str, list[Point]]:
    """For each kind of start, the points that did the honest work and that no other such point beats. Cheapest first.

    Costs whose spreads overlap are a tie, and so are levels within `tie`. An emulated time says nothing of a provider,
    so it has no part in this.
    """
    sign = 1 if higher_is_better else -1

    def beats(one: Point, other: Point) -> bool:
        gain = sign * (one.level.value - other.level.value)
        is_cheaper, is_dearer = one.mark.cost.p95 < other.mark.cost.p5, one.mark.cost.p5 > other.mark.cost.p95
        return (gain > tie and not is_dearer) or (abs(gain) <= tie and is_cheaper)

    by_start: dict[str, list[Point]] = {}
    for mark in sorted(marks, key=lambda mark: mark.cost.median):
        for level in mark.levels:
            if level.job_done and not mark.is_emulated:
                by_start.setdefault(mark.start, []).append(Point(mark, level))
    return {
        start: [point for point in points if not any(beats(other, point) for other in points)]
        for start, points in by_start.items()
    }
