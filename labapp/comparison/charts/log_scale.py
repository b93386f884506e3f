"""The cost axis, which the measured marks share with the lane of published figures under them."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from labapp.comparison.charts.marks import Mark

# A published figure this many times below every measured one stays off the scale, or it would squeeze them together.
FARTHEST_BELOW = 100


@dataclass(frozen=True)
class LogScale:
    """From 10 ** low to 10 ** high."""

    low: float
    high: float

    @classmethod
    def around(cls, marks: Sequence[Mark], published: Iterable[float] = ()) -> "LogScale":
        values = [x for mark in marks for x in (mark.cost.p5, mark.cost.p95, *mark.own_alone, *mark.own_overlapped)]
        values += [value for value in published if value >= min(values) / FARTHEST_BELOW]
        low, high = math.log10(min(values)), math.log10(max(values))
        room = max(0.12 * (high - low), 0.2)
        return cls(low - room, high + room)

    @property
    def ticks(self) -> list[float]:
        decades = self.high - self.low
        steps = (1, 2, 5) if decades < 1.9 else (1, 3) if decades < 3 else (1,)
        ticks = [step * 10.0**power for power in range(math.floor(self.low), math.ceil(self.high)) for step in steps]
        return [tick for tick in ticks if 0 <= self.percent(tick) <= 100]

    def percent(self, value: float) -> float:
        """How far along the axis it lies. It is negative for a value that is off the scale."""
        return 100 * (math.log10(value) - self.low) / (self.high - self.low)
