"""A run's blast radius, as a picture."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

from sandboxes.scenario.probe import VERBS
from sandboxes.summary import Attack, by_verb

# Radii in the picture's own units. A breach crosses the boundary, and anything else stops short of it.
CORE, BOUNDARY, LABEL = 15, 54, 103
_REACH = {"breached": 90, "contained": BOUNDARY - 6}
_UNDECIDED_REACH = 34
_MAX_WEDGE_DEGREES = 40


@dataclass(frozen=True)
class Wedge:
    attack: Attack
    path: str


@dataclass(frozen=True)
class Sector:
    """The attacks of one verb."""

    label: str
    x: float
    y: float
    wedges: list[Wedge]


def picture(made: Sequence[Attack]) -> list[Sector]:
    """One wedge for each attack, clockwise from the top, with a gap between verbs."""
    groups = by_verb(made)
    slot = 360 / (len(made) + len(groups) / 2) if made else 0
    half_width = min(slot * 0.41, _MAX_WEDGE_DEGREES / 2)
    sectors, start = [], slot / 4
    for verb, group in groups.items():
        middles = [start + slot * (index + 0.5) for index in range(len(group))]
        wedges = [
            Wedge(a, _wedge(a.verdict, mid - half_width, mid + half_width))
            for a, mid in zip(group, middles, strict=True)
        ]
        sectors.append(Sector(VERBS[verb], *_point(LABEL, start + slot * len(group) / 2), wedges))
        start += slot * (len(group) + 0.5)
    return sectors


@lru_cache(maxsize=1024)
def _wedge(verdict: str, start: float, end: float) -> str:
    reach = _REACH.get(verdict, _UNDECIDED_REACH)
    a, b, c, d = ("{} {}".format(*_point(*at)) for at in ((CORE, start), (reach, start), (reach, end), (CORE, end)))
    return f"M{a}L{b}A{reach} {reach} 0 0 1 {c}L{d}Z"


def _point(radius: float, degrees: float) -> tuple[float, float]:
    angle = math.radians(degrees)
    return round(radius * math.sin(angle), 1), round(-radius * math.cos(angle), 1)
