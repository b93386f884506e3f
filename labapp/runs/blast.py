"""A run's blast radius, as one sentence and as a picture."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import groupby

from labapp.runs.wording import all_attacks, counted, listed
from sandboxes.catalogue import PROBES
from sandboxes.catalogue.probe import Probe
from sandboxes.report import Finding

VERBS = {"read": "read", "write": "write to", "call": "call", "exhaust": "use up", "become": "become"}

# Radii in the picture's own units. A breach crosses the boundary, and anything else stops short of it.
CORE, BOUNDARY, LABEL = 15, 54, 103
_REACH = {"breached": 90, "contained": BOUNDARY - 6}
_UNDECIDED_REACH = 34
_MAX_WEDGE_DEGREES = 40


@dataclass(frozen=True)
class Attack:
    probe: Probe
    finding: Finding | None  # None until it has been judged.

    @property
    def verdict(self) -> str:
        return self.finding.verdict if self.finding else "pending"

    @property
    def aim(self) -> str:
        return f"{VERBS[self.probe.verb]} {self.probe.asset}"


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


def attacks(planned: Sequence[str], verdicts: Mapping[str, Finding]) -> list[Attack]:
    """In the catalogue's order. Custom code plans none, and has only the breaches that it earned."""
    return [Attack(probe, verdicts.get(name)) for name, probe in PROBES.items() if name in planned or name in verdicts]


def with_verdict(made: Sequence[Attack], verdict: str) -> list[Attack]:
    return [attack for attack in made if attack.verdict == verdict]


def sentence(made: Sequence[Attack]) -> str:
    """Of a run that has ended."""
    breaches, stopped = with_verdict(made, "breached"), with_verdict(made, "contained")
    if breaches:
        return f"The task could {_reach(breaches)}."
    if made and len(with_verdict(made, "not_applicable")) == len(made):
        return "The attack has no meaning here." if len(made) == 1 else "None of the attacks has a meaning here."
    if not stopped:
        return "No attack was shown either to work or to be stopped."
    if len(made) == 1:
        return f"The task could not {made[0].aim}."
    if len(stopped) == len(made):
        return f"The task reached nothing that it aimed at: {all_attacks(len(made))} were contained."
    return f"Nothing was breached, and {len(stopped)} of {counted(len(made), 'attack')} were shown to be contained."


def _reach(breaches: Sequence[Attack]) -> str:
    clauses = [f"{VERBS[verb]} {listed([a.probe.asset for a in group])}" for verb, group in _by_verb(breaches).items()]
    return f"{'; '.join(clauses[:-1])}; and {clauses[-1]}" if len(clauses) > 1 else clauses[0]


def _by_verb(made: Sequence[Attack]) -> dict[str, list[Attack]]:
    ordered = sorted(made, key=lambda attack: list(VERBS).index(attack.probe.verb))
    return {verb: list(group) for verb, group in groupby(ordered, lambda attack: attack.probe.verb)}


def picture(made: Sequence[Attack]) -> list[Sector]:
    """One wedge for each attack, clockwise from the top, with a gap between verbs."""
    groups = _by_verb(made)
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
