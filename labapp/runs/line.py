"""The line of waiting runs, and what the runners' heartbeats say about it."""

from collections.abc import Iterable
from typing import NamedTuple

from django.db.models import Q

from labapp.runs import outage
from labapp.runs.durations import recent_durations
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


def _readiness(status: ProviderStatus) -> tuple[bool, bool, int]:
    """One runner may keep warm pools, and another not."""
    return status.available, status.preparing, len(status.start_kinds)


def notices() -> list[str]:
    """Why runs are not starting, if there is a reason."""
    if outage.disk_is_full():
        return [f"{outage.DISK_IS_FULL} Runs keep their place in line."]
    alive = [beat for beat in _heartbeats() if beat.is_alive]
    if not alive:
        return [NO_RUNNER]
    if (free_mb := max(beat.free_disk_mb for beat in alive)) < MIN_FREE_DISK_MB:
        return [
            f"The runner has too little free disk: {free_mb} MB, and it needs {MIN_FREE_DISK_MB} MB. "
            "Runs keep their place in line, and start when space is freed."
        ]
    return [f"The runner is getting ready, and runs may wait for it: {b.preparing}" for b in alive if b.preparing][:1]


class Place(NamedTuple):
    number: int  # From 1.
    wait_s: float | None  # None if no run has been measured, or no runner is alive.


def places(runs: Iterable[Run]) -> dict[int, Place]:
    """Of each run that is waiting for a slot. Someone who has had no turn yet may still go ahead of it."""
    waiting = {run.pk: run.priority for run in runs if run.state == State.QUEUED and not run.held_for}
    if not waiting:
        return {}
    is_ahead = Q(state=State.QUEUED, held_for="", priority__lte=max(waiting.values()))
    unfinished = Run.objects.filter(is_ahead | Q(state=State.RUNNING)).order_by("priority", "pk")
    rows = list(unfinished.values_list("pk", "state", "task_name", "provider"))
    durations = recent_durations()
    slots = sum(Heartbeat.living().values_list("slots", flat=True))
    # On average, an open run is half done.
    work_s = sum(durations.expected_s(task, provider) for _, state, task, provider in rows if state == "running") / 2
    found = {}
    for number, (pk, _, task, provider) in enumerate((row for row in rows if row[1] == "queued"), 1):
        if pk in waiting:
            found[pk] = Place(number, work_s / slots if durations and slots else None)
        work_s += durations.expected_s(task, provider)
    return found
