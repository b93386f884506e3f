"""The Providers page: what each provider declares, beside what was measured."""

from dataclasses import dataclass
from typing import get_args

from django.http import HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe

from labapp.accounts.middleware import SignedInRequest
from labapp.runs import line
from labapp.runs.models import Heartbeat
from labapp.runs.tradeoff.series import COSTS, Series, measured_series
from labapp.runs.tradeoff.table import Figure, figure_of
from sandboxes.events import Signal
from sandboxes.policy.controls import CONTROLS
from sandboxes.report import ProviderStatus

MONITOR_SIGNALS = tuple(signal for signal in get_args(Signal) if signal != "lifecycle")


@dataclass(frozen=True)
class Column:
    status: ProviderStatus
    series: Series | None

    def figure(self, cost: str) -> Figure | None:
        return figure_of(self.series, cost, self.series.best_source(cost)) if self.series else None

    def cell(self, cost: str) -> tuple[Figure | None, bool]:
        """The figure, and whether the provider cannot do the work that it would time."""
        return self.figure(cost), bool(self.series and self.series.cannot_do(cost))


@require_safe
def providers(request: SignedInRequest) -> HttpResponse:
    statuses = line.provider_statuses()
    all_series = measured_series(request.user, statuses)
    columns = [Column(status, _current_series(status, all_series)) for status in statuses]
    context = {
        "columns": columns,
        "heartbeats": Heartbeat.objects.order_by("runner"),
        "notices": line.notices(),
        "costs": [(axis, [column.cell(cost) for column in columns]) for cost, axis in COSTS.items()],
        "signals": [(signal, [status.unseen_signals.get(signal) for status in statuses]) for signal in MONITOR_SIGNALS],
        "controls": CONTROLS.values(),
    }
    return render(request, "providers/page.html", context)


def _current_series(status: ProviderStatus, all_series: list[Series]) -> Series | None:
    """Cold starts of the version and mode now installed, from the runner that has the most. Never a mixture."""
    current = [
        series
        for series in all_series
        if (series.kind.provider, series.kind.start) == (status.name, "cold")
        and (not status.available or (series.kind.version, series.kind.mode) == (status.version, status.mode))
    ]
    return max(current, key=lambda series: series.start_count, default=None)
