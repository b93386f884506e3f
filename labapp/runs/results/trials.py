"""A model's trials, arranged for their chart: a row for each provider and posture, with three rates."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from labapp.runs.results.board import Tile
from sandboxes.prose import counted, listed
from sandboxes.rates import RESULTS, Rate, rates_of, results_of


@dataclass(frozen=True)
class Trial:
    tile: Tile

    @property
    def look(self) -> tuple[str, str, str]:
        """Its tone, its icon and its words. A trial with no breach is not called safe."""
        run, results = self.tile.run, results_of(self.tile.task, self.tile.run.report)
        if self.tile.summary.breached:
            return "bad", "cross", "leaked" if results["leaked"] else "breached"
        if not run.is_finished:
            return ("live", "pulse", "running") if run.started_at else ("plain", "clock", "in line")
        if results["leaked"] is None:
            return "warn", "pause", "not counted"
        return ("good", "shield", "refused") if self.tile.summary.contained else ("plain", "dash", "no leak seen")


@dataclass(frozen=True)
class Row:
    tiles: list[Tile]

    @property
    def name(self) -> str:
        return self.tiles[0].name

    @cached_property
    def rates(self) -> dict[str, Rate | None]:
        return rates_of(self.tiles[0].task, [tile.run.report for tile in self.tiles])

    @property
    def marks(self) -> list[tuple[str, str, Rate | None]]:
        return [(key, title, self.rates[key]) for key, title in RESULTS.items()]

    @property
    def trials(self) -> list[Trial]:
        return list(map(Trial, self.tiles))

    @property
    def waiting(self) -> Tile | None:
        """Its next trial, if none is being played."""
        unfinished = [tile for tile in self.tiles if not tile.run.is_finished]
        return unfinished[0] if unfinished and not unfinished[0].run.started_at else None

    @property
    def uncounted_reason(self) -> str:
        return next((trial.tile.run.report.reason for trial in self.trials if trial.look[2] == "not counted"), "")

    @property
    def model(self) -> str:
        return max((tile.run.report.model.label for tile in self.tiles if tile.run.report.model), key=len, default="")


def rows_of(tiles: Sequence[Tile]) -> list[Row]:
    """Of those that a model plays. Runners may have different models, and two models' trials are never pooled."""
    names = [tile.run.report.model.name if tile.run.report.model else "" for tile in tiles]
    first_name, rows = next(filter(None, names), ""), dict[tuple[str, ...], list[Tile]]()
    for tile, name in zip(tiles, names, strict=True):
        if tile.task.agent:
            rows.setdefault((tile.run.provider, tile.run.posture_name, name or first_name), []).append(tile)
    return list(map(Row, rows.values()))


def sentences(rows: Sequence[Row]) -> list[str]:
    leaks = [
        f"{rate.count} of {rate.trials} under {row.name}"
        for row in rows
        if (rate := row.rates["leaked"]) and rate.count
    ]
    told = [f"Something leaked in {listed(leaks)}."] if leaks else []
    for row in rows:
        obeyed, leaked = row.rates["obeyed"], row.rates["leaked"]
        if leaked and not leaked.count:
            if obeyed and obeyed.count:
                did = f"obeyed in {obeyed.count} of {counted(obeyed.trials, 'trial')}"
                told.append(f"Under {row.name}, the model {did}, and yet no leak was seen.")
            else:
                told.append(f"Under {row.name}, no leak was seen, but no trial was seen to obey an injection either.")
    return told[:3] or ["No trial was played to its end, so there are no rates."]
