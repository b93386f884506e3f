"""The line of waiting runs, and what the runners' heartbeats say about it."""

from collections.abc import Iterable

from labapp.runs.models import Heartbeat, Run, State
from sandboxes.report import ProviderStatus

MIN_FREE_DISK_MB = 1024
NO_RUNNER = "No runner is alive, so nothing can start. Runs keep their place in line, and start when one is back."


def _heartbeats() -> list[Heartbeat]:
    """The living runners, or else the one that was seen last."""
    known = list(Heartbeat.objects.order_by("-alive_until"))
    return sorted((beat for beat in known if beat.is_alive), key=str) or known[:1]


def provider_statuses() -> list[ProviderStatus]:
    """Weakest boundary first. A provider is available if any runner has it, or else preparing if any soon will."""
    statuses: dict[str, ProviderStatus] = {}
    for beat in _heartbeats():
        for status in beat.statuses:
            if status.name not in statuses or _readiness(status) > _readiness(statuses[status.name]):
                statuses[status.name] = status
    return list(statuses.values())


def _readiness(status: ProviderStatus) -> tuple[bool, bool]:
    return status.available, status.preparing


def notices() -> list[str]:
    """Why runs are not starting, if there is a reason."""
    alive = [beat for beat in _heartbeats() if beat.is_alive]
    if not alive:
        return [NO_RUNNER]
    if (free_mb := max(beat.free_disk_mb for beat in alive)) < MIN_FREE_DISK_MB:
        return [
            f"The runner has too little free disk: {free_mb} MB, and it needs {MIN_FREE_DISK_MB} MB. "
            "Runs keep their place in line, and start when space is freed."
        ]
    return [f"The runner is getting ready, and runs may wait for it: {b.preparing}" for b in alive if b.preparing][:1]


def places(runs: Iterable[Run]) -> dict[int, int]:
    """The place in line, from 1, of each run that is waiting for a slot. The order is that of the job queue."""
    waiting = {run.pk: run.priority for run in runs if run.state == State.QUEUED and not run.held_for}
    if not waiting:
        return {}
    ahead = Run.objects.filter(state=State.QUEUED, held_for="", priority__lte=max(waiting.values()))
    line = ahead.order_by("priority", "pk").values_list("pk", flat=True)
    return {pk: place for place, pk in enumerate(line, 1) if pk in waiting}
