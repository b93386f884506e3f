"""What the runners' heartbeats say: which providers there are, and why runs are not starting."""

from functools import cached_property

from labapp.runs import outage
from labapp.runs.models import Heartbeat
from sandboxes.report import ProviderStatus

MIN_FREE_DISK_MB = 1024
NO_RUNNER = "No runner is alive, so nothing can start. Runs keep their place in line, and start when one is back."


class Runners:
    """One reading, which the parts of a request share."""

    def __init__(self) -> None:
        known = list(Heartbeat.objects.all())
        self._living = sorted((beat for beat in known if beat.is_alive), key=str)
        self._last_seen = sorted(known, key=lambda beat: beat.alive_until)[-1:]

    @cached_property
    def statuses(self) -> list[ProviderStatus]:
        """Weakest boundary first. A provider is available if any runner has it, or else preparing if any soon will."""
        statuses: dict[str, ProviderStatus] = {}
        for beat in self._living or self._last_seen:
            for status in beat.statuses:
                if status.name not in statuses or _readiness(status) > _readiness(statuses[status.name]):
                    statuses[status.name] = status
        return list(statuses.values())

    @property
    def by_name(self) -> dict[str, ProviderStatus]:
        return {status.name: status for status in self.statuses}

    @property
    def slots(self) -> int:
        return sum(beat.slots for beat in self._living)

    @property
    def model_name(self) -> str:
        """Empty if no runner has a model."""
        return next(filter(None, (beat.model_name for beat in self._living or self._last_seen)), "")

    @property
    def model_calls(self) -> int:
        return sum(beat.model_calls for beat in self._living)

    @property
    def notices(self) -> list[str]:
        """Why runs are not starting, if there is a reason."""
        if outage.disk_is_full():
            return [f"{outage.DISK_IS_FULL} Runs keep their place in line."]
        if not self._living:
            return [NO_RUNNER]
        if (free_mb := max(beat.free_disk_mb for beat in self._living)) < MIN_FREE_DISK_MB:
            return [
                f"The runner has too little free disk: {free_mb} MB, and it needs {MIN_FREE_DISK_MB} MB. "
                "Runs keep their place in line, and start when space is freed."
            ]
        notes = [beat.preparing for beat in self._living if beat.preparing]
        return [f"The runner is getting ready, and runs may wait for it: {note}" for note in notes[:1]]


def _readiness(status: ProviderStatus) -> tuple[bool, bool, int]:
    """One runner may keep warm pools, and another not."""
    return status.available, status.preparing, len(status.start_kinds)
