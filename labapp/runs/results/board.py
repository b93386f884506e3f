"""A launch's runs, arranged for its page: the grid and the table of verdicts."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby
from typing import Any

from labapp.runs.declared import provider_title
from labapp.runs.models import Launch, Run, Start
from labapp.runs.results import blast
from labapp.runs.scheduling import line
from labapp.runs.scheduling.runners import Runners
from labapp.runs.wording import A_FEW_S, duration
from sandboxes.report import Finding, ProviderStatus
from sandboxes.scenario.probe import VECTORS, Probe
from sandboxes.scenario.scenario import Scenario
from sandboxes.summary import Summary

# A waiting page's. Under the shorter, an estimate's words change no more, and the start itself wakes the page.
SHORTEST_REFRESH_GAP_S, LONGEST_REFRESH_GAP_S = A_FEW_S, 15


@dataclass(frozen=True)
class Tile:
    """One run, with what a page says about it."""

    run: Run
    task: Scenario
    status: ProviderStatus | None = None
    place: line.PlaceInLine | None = None

    @property
    def provider_title(self) -> str:
        return self.status.title if self.status else provider_title(self.run.provider)

    @property
    def provider_in_prose(self) -> str:
        """Without its quotes, "No sandbox stopped the attack" would say the opposite."""
        return f"“{self.provider_title}”" if self.provider_title.startswith("No ") else self.provider_title

    @property
    def name(self) -> str:
        return f"{self.provider_in_prose} {self.joint} {self.run.posture_name}"

    @property
    def joint(self) -> str:
        """A trial's name has a "with" of its own."""
        return "·" if self.run.trial_flag else "with"

    @property
    def step_title(self) -> str:
        if 0 < self.run.step <= len(titles := self.task.step_titles):
            return titles[self.run.step - 1]
        return "Restoring a snapshot" if self.run.start_kind == Start.RESTORED else "Starting the sandbox"

    @property
    def has_stage(self) -> bool:
        return self.status is None or self.status.has_stage

    @property
    def start_time(self) -> str:
        """As in "310 ms (restored, emulated)"."""
        tags = self.run.tags + ["contended"] * bool(self.run.report.overlapped)
        return duration(self.run.report.cold_start_ms) + (f" ({', '.join(tags)})" if tags else "")

    @property
    def summary(self) -> Summary:
        return self.run.summary

    @cached_property
    def picture(self) -> list[blast.Sector]:
        return blast.picture(self.summary.attacks)


@dataclass(frozen=True)
class VerdictRow:
    probe: Probe
    cells: list[tuple[Run, Finding | None]]


def tiles_of(launch: Launch, runs: Sequence[Run], runners: Runners) -> list[Tile]:
    statuses, places = runners.by_name, line.places(runs, runners.slots, runners.model_calls)
    return [Tile(run, launch.task(run.task_name), statuses.get(run.provider), places.get(run.pk)) for run in runs]


def refresh_gap_ms(tiles: Sequence[Tile]) -> int:
    """How long a page may go without asking, while all its runs wait in line. A start still wakes it."""
    waits_s = [(tile.place and tile.place.wait_s) or 0 for tile in tiles if not tile.run.is_finished]
    if not (soonest_s := min(waits_s, default=0)):
        return 0
    return round(min(max(soonest_s / 2, SHORTEST_REFRESH_GAP_S), LONGEST_REFRESH_GAP_S) * 1000)


def unmodelled_of(tiles: Sequence[Tile]) -> dict[str, Any]:
    """By the posture's name in quotes, what it leaves out of the container that it was read from."""
    return {f"“{tile.run.posture_name}”": tile.run.unmodelled for tile in tiles if tile.run.unmodelled}


def by_provider(tiles: Sequence[Tile]) -> list[list[Tile]]:
    return [list(group) for _, group in groupby(tiles, lambda tile: tile.run.provider)]


def verdict_rows(tiles: Sequence[Tile]) -> dict[str, list[VerdictRow]]:
    """By the title of each attack vector that has any."""
    played = {attack.probe.name: attack.probe for tile in tiles for attack in tile.summary.attacks}
    rows = [
        VerdictRow(probe, [(tile.run, tile.run.report.verdicts.get(probe.name)) for tile in tiles])
        for probe in sorted(played.values(), key=lambda probe: probe.rank)
    ]
    groups = {title: [row for row in rows if row.probe.vector == vector] for vector, title in VECTORS.items()}
    return {title: group for title, group in groups.items() if group}
