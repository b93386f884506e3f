"""Each provider as it is installed now: what it declares, and what was measured of it."""

from collections.abc import Sequence
from dataclasses import dataclass

from labapp.comparison.tradeoff.series import COSTS, Containment, Series
from labapp.comparison.tradeoff.table import Figure, figure_of
from sandboxes.report import KernelExposure, ProviderStatus, StartKind


@dataclass(frozen=True)
class Profile:
    status: ProviderStatus
    cold: Series | None = None
    restored: Series | None = None
    warm: Series | None = None

    def figure(self, cost: str) -> Figure | None:
        return _best_figure(self.cold, cost)

    @property
    def restored_start(self) -> Figure | None:
        return _best_figure(self.restored, "cold_start")

    @property
    def warm_start(self) -> Figure | None:
        return _best_figure(self.warm, "cold_start")

    @property
    def costs(self) -> list[tuple[Figure | None, bool]]:
        """Each figure, and whether the provider cannot do the work that it would time."""
        return [(self.figure(cost), bool(self.cold and self.cold.cannot_do(cost))) for cost in COSTS]

    @property
    def exposure(self) -> KernelExposure | None:
        return self.cold.exposure if self.cold else None

    @property
    def containment(self) -> dict[str, Containment]:
        return self.cold.containment if self.cold else {}


def profiles_of(statuses: Sequence[ProviderStatus], all_series: Sequence[Series]) -> list[Profile]:
    kinds: tuple[StartKind, ...] = ("cold", "restored", "warm")
    return [Profile(status, *(_current(status, kind, all_series) for kind in kinds)) for status in statuses]


def _current(status: ProviderStatus, start: StartKind, all_series: Sequence[Series]) -> Series | None:
    """Starts of the version and mode now installed, from the runner that has the most. Never a mixture."""
    current = [
        series
        for series in all_series
        if (series.kind.provider, series.kind.start) == (status.name, start)
        and (not status.available or (series.kind.version, series.kind.mode) == (status.version, status.mode))
    ]
    return max(current, key=lambda series: series.start_count, default=None)


def _best_figure(series: Series | None, cost: str) -> Figure | None:
    return figure_of(series, cost, series.best_source(cost)) if series else None
